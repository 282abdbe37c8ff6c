//! What a scout's draws say: where it is, whether it has settled, and how much mass lies there.
//!
//! The numbers may be bounded or span hundreds of orders of magnitude, so all of it rests on their
//! order and none on their variance.

use mcmc_numerics::linear::{Matrix, mean, median};
use serde::{Deserialize, Serialize};

use crate::kernel::chains::lane_of;
use crate::kernel::warmup::Region;
use crate::kernel::warmup::policy::walking_scouts as policy;
use crate::lanes::Lanes;

/// A place in the state that is not summed out, and whether it holds an integer.
pub type Watched = (usize, bool);

/// The lowest and the highest value at each place in the state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Extent(pub Vec<[f64; 2]>);

impl Extent {
    pub(in crate::kernel) fn of(draws: &Matrix) -> Self {
        let mut extent = Self::default();
        draws.rows().for_each(|row| extent.include(row.iter().map(|&x| [x, x])));
        extent
    }

    /// The least extent that holds all the `parts`.
    pub fn union<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut extent = Self::default();
        parts.into_iter().for_each(|part| extent.include(part.0.iter().copied()));
        extent
    }

    fn include(&mut self, ranges: impl ExactSizeIterator<Item = [f64; 2]>) {
        self.0.resize(ranges.len().max(self.0.len()), [f64::INFINITY, f64::NEG_INFINITY]);
        for (own, [low, high]) in self.0.iter_mut().zip(ranges) {
            *own = [own[0].min(low), own[1].max(high)];
        }
    }

    pub(super) fn width(&self, place: usize) -> f64 {
        self.0[place][1] - self.0[place][0]
    }

    fn misses_at(&self, other: &Self, place: usize) -> bool {
        self.0[place][0] > other.0[place][1] || self.0[place][1] < other.0[place][0]
    }

    /// Whether some real number has no value in common with `other`.
    pub(super) fn misses(&self, other: &Self, watched: &[Watched]) -> bool {
        watched.iter().any(|&(place, is_integer)| !is_integer && self.misses_at(other, place))
    }
}

/// How far apart the kept draws are, of so many states of `dim` numbers.
pub(super) fn spacing(states: u64, dim: usize) -> u64 {
    states
        .div_ceil((policy::MEMORY / dim.max(1)).clamp(policy::KEPT[0], policy::KEPT[1]) as u64)
        .max(1)
}

pub(super) struct Trail {
    pub region: Region,
    pub extent: Extent,
    /// The steps that its last sweep took.
    pub work: f64,
    log_densities: Vec<f64>,
    /// A row for each place in the state.
    series: Matrix,
}

impl Trail {
    /// From one lane of some log densities and states.
    pub fn new(draws: &[(Lanes, Vec<Lanes>)], lane: usize, watched: &[Watched], work: f64) -> Self {
        let log_densities: Vec<f64> = draws.iter().map(|(density, _)| density[lane]).collect();
        let states = Matrix::from_rows(
            draws[0].1.len(),
            draws.iter().map(|(_, state)| lane_of(state, lane)),
        );
        let (log_density, series) = (mean(log_densities.iter().copied()), states.transposed());
        let entropies =
            watched.iter().map(|&(place, is_integer)| entropy(series.row(place), is_integer));
        let log_mass = log_density + entropies.sum::<f64>();
        // Each entropy has its noise, and their sum ignores how the numbers depend on each other.
        let error = 0.5 * (watched.len() as f64).sqrt();
        let region =
            Region::new(log_density, log_mass, error, states.row(draws.len() - 1).to_vec());
        Self { region, extent: Extent::of(&states), work, log_densities, series }
    }

    /// Whether the log density mixes, and so does every number that keeps away from `home`.
    pub fn has_settled(&self, home: &Extent, watched: &[Watched]) -> bool {
        let apart = watched.iter().filter(|&&(place, _)| self.extent.misses_at(home, place));
        apart.map(|&(place, _)| self.series.row(place)).chain([&self.log_densities[..]]).all(mixes)
    }

    pub fn centre(&self) -> Vec<f64> {
        self.series.rows().map(|values| median(values.iter().copied())).collect()
    }

    pub fn examples(&self) -> Vec<Vec<f64>> {
        let count = self.series.width();
        let state = |draw: usize| self.series.rows().map(|values| values[draw]).collect();
        (0..count).step_by(count.div_ceil(policy::EXAMPLES)).map(state).collect()
    }
}

/// Whether a series crosses its median often. Values at the median say nothing.
fn mixes(series: &[f64]) -> bool {
    let middle = median(series.iter().copied());
    let sides: Vec<bool> = series.iter().filter(|&&x| x != middle).map(|&x| x > middle).collect();
    let crossings = sides.windows(2).filter(|pair| pair[0] != pair[1]).count();
    sides.len() < series.len() / 2 || policy::STEPS_PER_CROSSING * crossings >= sides.len()
}

/// From the frequencies of an integer, or up to a constant from the spacings of a real number
/// (Vasicek 1976). A real number that hardly moves has no volume.
fn entropy(series: &[f64], is_integer: bool) -> f64 {
    let mut sorted = series.to_vec();
    sorted.sort_by(f64::total_cmp);
    if is_integer {
        let shares =
            sorted.chunk_by(|a, b| a == b).map(|run| run.len() as f64 / series.len() as f64);
        return -shares.map(|share| share * libm::log(share)).sum::<f64>();
    }
    sorted.dedup();
    if sorted.len() < 3 {
        return f64::NEG_INFINITY;
    }
    mean(sorted.windows(3).map(|near| libm::log(sorted.len() as f64 * (near[2] - near[0]))))
}
