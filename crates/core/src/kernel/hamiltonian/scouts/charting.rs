//! Turns peaks into an atlas, by sampling each mode and trying the jumps between them.

use mcmc_numerics::linear::Matrix;

use super::group::Scouts;
use super::peaks::{Peak, heavy};
use crate::kernel::dynamics::{Point, Trees};
use crate::kernel::hamiltonian::atlas::{Atlas, Chart, Traveller};
use crate::kernel::hamiltonian::step_size::{damped, own_step, step_factor};
use crate::kernel::shape::Shape;
use crate::kernel::warmup::policy::atlas as policy;
use crate::kernel::warmup::{Region, Stack};
use crate::lanes::{LANES, Lanes, Mask};
use crate::target::Fault;

/// A mode that has been sampled.
pub(super) struct Site {
    pub chart: Chart,
    pub region: Region,
    /// Its last window.
    pub draws: Matrix,
    /// Whether its draws seldom belong to another chart too.
    pub is_apart: bool,
    /// The log density at its top.
    pub height: f64,
    point: Point,
}

/// What a closer search has shown.
pub(super) struct Charting {
    /// The heaviest first.
    pub sites: Vec<Site>,
    /// Whether further modes are unlikely.
    pub is_complete: bool,
}

/// What a window has shown of one mode.
struct Window {
    draws: Matrix,
    forces: Matrix,
    log_densities: Vec<f64>,
}

impl Window {
    fn new(dim: usize) -> Self {
        let empty = Matrix::zeros(0, dim);
        Self { draws: empty.clone(), forces: empty, log_densities: Vec::new() }
    }

    fn add(&mut self, point: &Point, lane: usize) {
        self.draws.push(point.of_chain(lane));
        self.forces.push(point.force().iter().map(|slope| slope[lane]));
        self.log_densities.push(point.log_density[lane]);
    }
}

impl Scouts<'_> {
    /// The modes, if `places` lead to several. `is_split` says that some are known to lie apart.
    pub(super) fn chart(
        &mut self,
        places: &[Vec<f64>],
        is_split: bool,
    ) -> Result<Option<Charting>, Fault> {
        let mut peaks = Vec::new();
        self.climb_to_peaks(&mut peaks, places.to_vec(), true)?;
        for place in places.iter().filter(|_| is_split) {
            if peaks.len() <= policy::MOST_CHARTS && !peaks.iter().any(|one| one.chart.holds(place))
            {
                peaks.extend(self.shoulder(place)?);
            }
        }
        if peaks.len() < 2 || (heavy(&peaks).count() < 2 && !is_split) {
            return Ok(None);
        }
        // Many peaks that chains pass between are a rough surface, as under a spike-and-slab prior.
        let is_stuck = is_split || self.pool.trees.mixing.location > policy::STUCK;
        if !is_stuck && heavy(&peaks).count() > policy::MOST_BUMPS {
            return Ok(None);
        }
        let Some(is_complete) = self.search_closely(&mut peaks)? else { return Ok(None) };
        peaks.sort_by(|a, b| b.chart.log_mass.total_cmp(&a.chart.log_mass));
        let least = peaks[0].chart.log_mass + libm::log(policy::WORTH_SAMPLING);
        peaks.retain(|peak| peak.was_known || peak.chart.log_mass > least);
        peaks.truncate(policy::MOST_CHARTS);
        let mut sites: Vec<Site> = peaks.into_iter().map(Site::new).collect();
        for (number, length) in policy::WINDOWS.into_iter().enumerate() {
            let atlas = atlas_of(&sites);
            for (label, site) in sites.iter_mut().enumerate() {
                self.sample(&atlas, label, site, length, number + 1 == policy::WINDOWS.len())?;
            }
        }
        sites.sort_by(|a, b| b.chart.log_mass.total_cmp(&a.chart.log_mass));
        Ok(Some(Charting { sites, is_complete }))
    }

    /// Runs a window in the part of the posterior that belongs to one chart, and refits that.
    fn sample(
        &mut self,
        atlas: &Atlas,
        label: usize,
        site: &mut Site,
        length: u64,
        is_last: bool,
    ) -> Result<(), Fault> {
        let Site { chart, point, .. } = site;
        let mut traveller = Traveller::new(atlas, label, point.shape, self.simd, Mask::ALL);
        let (mut trees, mut step_size) = (Trees::new(point.shape), traveller.step_size());
        let [mut all, mut own] = [(); 2].map(|()| Window::new(point.shape.dim));
        let depth = self.settings.limits.max_depth.min(policy::DEPTH);
        let (mut accept, mut used) = (0.0, 0.0);
        for _ in 0..length {
            traveller.wander(
                &mut self.target,
                (&mut trees, depth, &step_size),
                point,
                self.streams,
            )?;
            for lane in (0..LANES).filter(|&lane| point.is_sound(lane)) {
                all.add(point, lane);
                // Where charts overlap, the forces may be those of a far narrower mode.
                if atlas.responsibilities(&point.of_chain(lane))[label] > policy::OWN {
                    own.add(point, lane);
                }
                accept += trees.transition.accept[lane];
                used += step_size[lane];
            }
            if !is_last {
                step_size =
                    Lanes::from_fn(|at| own_step(step_size[at], trees.transition.accept[at]));
            }
        }
        let count = all.draws.height();
        if count == 0 {
            return Ok(());
        }
        site.is_apart = 2 * own.draws.height() > count;
        let Window { draws, forces, log_densities } = if site.is_apart { &own } else { &all };
        site.region =
            Region::weigh(&Stack::of([draws]), &Stack::of([forces]), log_densities, &chart.metric);
        let goal = self.settings.limits.target_accept.unwrap_or(policy::TARGET_ACCEPT);
        chart.step_size = used / count as f64 * damped(step_factor(accept / count as f64, goal));
        if site.region.least.is_finite() {
            // In a normal mode the mean force undoes the error of the mean, which many coordinates
            // would add up to a low rate of jumps.
            chart.centre = draws.column_means();
            chart.centre = chart.place(forces.column_means());
            chart.log_mass = site.region.log_mass;
            if !is_last {
                chart.metric = self.fit_metric(draws, forces, &chart.metric).0;
            }
        }
        site.draws = all.draws;
        Ok(())
    }

    /// Whether jumps from each of the `sites` to the first are accepted often enough.
    pub(super) fn can_jump(&mut self, sites: &[Site]) -> Result<bool, Fault> {
        let atlas = atlas_of(sites);
        for (label, site) in sites.iter().enumerate().skip(1) {
            let mut point = site.point.clone();
            let mut traveller = Traveller::new(&atlas, label, point.shape, self.simd, Mask::ALL);
            let (rows, mut total): (Vec<&[f64]>, _) = (site.draws.rows().collect(), 0.0);
            for draws in rows.chunks_exact(LANES) {
                draws.iter().enumerate().for_each(|(lane, draw)| point.set_chain(lane, draw));
                self.evaluate_at(&mut point, Mask::ALL)?;
                let chances =
                    traveller.propose(&mut self.target, &point, [0; LANES], self.streams)?;
                total += chances.0.iter().sum::<f64>();
            }
            if total <= policy::LEAST_ACCEPTANCE * rows.len() as f64 {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Site {
    fn new(Peak { chart, height, start, .. }: Peak) -> Self {
        let dim = chart.centre.len();
        let mut point = Point::zeros(Shape::lanes(dim));
        (0..LANES).for_each(|lane| point.set_chain(lane, &start));
        let region = Region::new(height, chart.log_mass, 0.0, chart.centre.clone());
        let draws = Matrix::from_rows(dim, [chart.centre.iter().copied()]);
        Self { chart, region, draws, is_apart: false, height, point }
    }
}

pub(super) fn atlas_of(sites: &[Site]) -> Atlas {
    Atlas::new(sites.iter().map(|site| site.chart.clone()).collect())
}
