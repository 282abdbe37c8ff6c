//! Measures how well chains mix, and picks the length of a fixed trajectory.
//!
//! A survey notes the position at several points along each trajectory. That gives, for every
//! length at once, the autocorrelation that HMC would have in each coordinate and in its distance
//! from the centre. ChEES (Hoffman, Radul and Sountsov 2021) climbs a related criterion by
//! gradient steps, which takes many more iterations.

use serde::{Deserialize, Serialize};

use crate::kernel::linear::{Matrix, mean};
use crate::lanes::Lanes;

/// How many coordinates are watched.
const WATCHED: usize = 32;
const MOST_STOPS: u32 = 12;

/// The largest lag-one autocorrelations among the watched coordinates.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Mixing {
    pub location: f64,
    pub spread: f64,
}

/// The effective draws for each draw of an AR(1) process.
fn efficiency(correlation: f64) -> f64 {
    let correlation = correlation.clamp(-0.6, 0.999);
    (1.0 - correlation) / (1.0 + correlation)
}

impl Mixing {
    /// Of consecutive draws, about the mean of all chains.
    pub fn of_draws(chains: &[&Matrix], watched: &[usize]) -> Self {
        let pairs = || chains.iter().flat_map(|draws| draws.rows().zip(draws.rows().skip(1)));
        let coordinate = |&i: &usize| {
            correlations(
                &pairs()
                    .map(|(from, to)| Move { from: from[i], to: to[i], weight: 1.0 })
                    .collect::<Vec<_>>(),
            )
        };
        Self::worst(&watched.iter().map(coordinate).collect::<Vec<_>>(), pairs().count())
    }

    /// The largest of noisy estimates overstates the truth, so it is drawn towards their mean.
    fn worst(coordinates: &[[f64; 2]], pairs: usize) -> Self {
        let excess = (libm::log(coordinates.len().max(1) as f64) / pairs.max(1) as f64).sqrt();
        let [location, spread] = [0, 1].map(|moment| {
            let values = || coordinates.iter().map(|both| both[moment]);
            let largest = values().fold(-1.0, f64::max);
            (largest - excess * (1.0 - largest * largest)).max(mean(values()))
        });
        Self { location, spread }
    }

    /// The effective draws for each draw that a choice of kernel goes by: those of the locations,
    /// up to a multiple of those of the spreads. Without that limit the best trajectory would
    /// mirror each draw, and never change its distance from the centre.
    pub fn worth(self) -> f64 {
        let location = efficiency(self.location);
        location.min(1.5 * (1.0 + location) * efficiency(self.spread))
    }

    /// The effective draws for each draw of the spreads, and so of the tails.
    pub fn tail_worth(self) -> f64 {
        efficiency(self.spread.max(self.location))
    }

    /// The iterations that the slowest location takes to forget where it was.
    pub fn memory(self) -> f64 {
        1.0 / efficiency(self.location)
    }
}

/// A proposal in one coordinate, with its chance of acceptance.
struct Move {
    from: f64,
    to: f64,
    weight: f64,
}

/// The autocorrelation of a coordinate, and that of its distance from the mean.
fn correlations(moves: &[Move]) -> [f64; 2] {
    let centre = expectation(moves, |x| x);
    [correlation(moves, |x| x - centre), correlation(moves, |x| (x - centre).abs())]
}

/// The mean over both ends of the moves.
fn expectation(moves: &[Move], f: impl Fn(f64) -> f64) -> f64 {
    mean(moves.iter().map(|step| f(step.from) + step.weight * (f(step.to) - f(step.from)) / 2.0))
}

fn correlation(moves: &[Move], f: impl Fn(f64) -> f64) -> f64 {
    let (square, centre) = (|x: f64| x * x, expectation(moves, &f));
    let jump = mean(moves.iter().map(|step| step.weight * square(f(step.to) - f(step.from))));
    let variance = expectation(moves, |x| square(f(x) - centre));
    if variance > 0.0 { 1.0 - jump / (2.0 * variance) } else { 1.0 }
}

/// The coordinates to watch: mostly those that are widest for the metric's `variances`, since they
/// move slowest, and a few of the narrowest, which a long trajectory can bring back to the start.
pub(super) fn watch_list(chains: &[&Matrix], variances: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..variances.len()).collect();
    if order.len() > WATCHED {
        let squares = Matrix::stacked(chains.iter().copied()).centred().column_squares();
        order.sort_by(|&a, &b| (squares[a] / variances[a]).total_cmp(&(squares[b] / variances[b])));
        order.drain(WATCHED / 4..order.len() - 3 * WATCHED / 4);
    }
    order
}

/// Trajectories of one length, with stops at which the watched coordinates are noted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Survey {
    watched: Vec<usize>,
    stops: u32,
    /// The strides from one stop to the next.
    spacing: u32,
}

impl Survey {
    pub fn new(watched: Vec<usize>, strides: u32) -> Self {
        let spacing = strides.div_ceil(MOST_STOPS).max(1);
        Self { watched, stops: (strides / spacing).max(1), spacing }
    }

    pub fn strides(&self) -> u32 {
        self.stops * self.spacing
    }

    /// The numbers for one stop: its weight, then the coordinates.
    fn stop_len(&self) -> usize {
        1 + self.watched.len()
    }

    /// Adds a path on which every stop is still the start, with no weight.
    pub fn set_out(&self, paths: &mut Vec<f64>, position: &[Lanes], lane: usize) {
        for _ in 0..=self.stops {
            paths.push(0.0);
            paths.extend(self.watched.iter().map(|&i| position[i][lane]));
        }
    }

    /// Fills in the last path's stop, if this stride ends at one.
    pub fn pass(
        &self,
        paths: &mut [f64],
        stride: u32,
        position: &[Lanes],
        weight: f64,
        lane: usize,
    ) {
        if stride.is_multiple_of(self.spacing) {
            let from_end = (self.stops + 1 - stride / self.spacing) as usize * self.stop_len();
            let start = paths.len() - from_end;
            paths[start] = weight.min(1.0);
            let slots = paths[start + 1..].iter_mut();
            slots.zip(&self.watched).for_each(|(slot, &i)| *slot = position[i][lane]);
        }
    }

    /// Evaluates all chains' paths, which were flown with this step size.
    pub fn chart(&self, chains: &[&[f64]], step_size: f64) -> Chart {
        let path_len = (self.stops as usize + 1) * self.stop_len();
        let paths: Vec<&[f64]> =
            chains.iter().flat_map(|paths| paths.chunks_exact(path_len)).collect();
        let at = |column: usize, stop: usize| {
            let offset = stop * self.stop_len();
            let step = |path: &&[f64]| Move {
                from: path[column],
                to: path[offset + column],
                weight: path[offset],
            };
            correlations(&paths.iter().map(step).collect::<Vec<_>>())
        };
        let curve = |column| (0..=self.stops as usize).map(|stop| at(column, stop)).collect();
        Chart {
            curves: (1..self.stop_len()).map(curve).collect(),
            interval: 2.0 * step_size * f64::from(self.spacing),
            paths: paths.len(),
        }
    }
}

/// Each watched coordinate's two autocorrelations at each stop.
pub(super) struct Chart {
    curves: Vec<Vec<[f64; 2]>>,
    /// The time between stops.
    interval: f64,
    paths: usize,
}

impl Chart {
    /// The longest duration that the chart covers.
    pub fn horizon(&self) -> f64 {
        self.interval * self.curves.first().map_or(0, |curve| curve.len() - 1) as f64
    }

    /// The mixing of trajectories whose duration is uniform within `duration * (1 ± variation)`.
    pub fn mixing(&self, duration: f64, variation: f64) -> Mixing {
        const NODES: [f64; 5] = [-0.8, -0.4, 0.0, 0.4, 0.8];
        let stop = |node: f64| duration * (1.0 + variation * node) / self.interval;
        let average = |curve: &Vec<[f64; 2]>| {
            [0, 1].map(|moment| mean(NODES.map(|node| interpolate(curve, moment, stop(node)))))
        };
        Mixing::worst(&self.curves.iter().map(average).collect::<Vec<_>>(), self.paths)
    }
}

/// The parabola through the three nearest stops. Autocorrelation is even in time.
fn interpolate(curve: &[[f64; 2]], moment: usize, stop: f64) -> f64 {
    let stop = stop.min((curve.len() - 1) as f64);
    let middle = ((stop + 0.5) as usize).min(curve.len() - 2);
    let [before, here, after] =
        [middle.abs_diff(1), middle, middle + 1].map(|at| curve[at][moment]);
    let offset = stop - middle as f64;
    here + offset * (after - before + offset * (after - 2.0 * here + before)) / 2.0
}
