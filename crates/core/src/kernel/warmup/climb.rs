//! Brings chains from their starting points towards the bulk by L-BFGS, which takes far fewer
//! gradients than sampling would.
//!
//! Height is not mass: the highest points may lie in a spike, or deep in a funnel's neck. So a climb
//! also measures how the volume around it shrinks, and a gain in height counts only as far as it
//! outweighs that. The chain then starts from the earliest point that is about as good as the best,
//! which for a start in the typical set is the start itself.

use std::collections::VecDeque;

use super::lbfgs::{Lbfgs, Site};
use super::policy::climb as policy;
use crate::kernel::chains::{lane_of, set_lane};
use crate::lanes::{LANES, Lanes, Mask};
use crate::target::{Evaluator, Fault};

/// Where a climb has ended.
#[derive(Default)]
pub(in crate::kernel) struct Initialisation {
    pub position: Vec<Lanes>,
    /// A guess at each coordinate's scale.
    pub scales: Vec<Lanes>,
    /// The highest log density that was reached.
    pub height: Lanes,
}

impl Initialisation {
    /// Takes those of `lanes` from `other` in which it is higher.
    pub fn keep_higher(&mut self, lanes: Mask, other: &Self) {
        for lane in lanes.iter() {
            if other.height[lane] > self.height[lane] {
                let own = self.position.iter_mut().chain(&mut self.scales);
                own.zip(other.position.iter().chain(&other.scales))
                    .for_each(|(own, new)| own[lane] = new[lane]);
                self.height[lane] = other.height[lane];
            }
        }
    }
}

/// Goes from `position` to the edge of the bulk in the active lanes.
pub(in crate::kernel) fn climb(
    evaluator: &mut dyn Evaluator,
    position: Vec<Lanes>,
    active: Mask,
) -> Result<Initialisation, Fault> {
    climb_by(|at, lanes, gradient| evaluator.gradient(at, lanes, gradient), position, active)
}

/// The same on the log density and gradient that `evaluate` gives.
pub(in crate::kernel) fn climb_by(
    mut evaluate: impl FnMut(&[Lanes], Mask, &mut [Lanes]) -> Result<Lanes, Fault>,
    mut position: Vec<Lanes>,
    active: Mask,
) -> Result<Initialisation, Fault> {
    let mut climbers = Climbers::new(position.len());
    for lane in active.iter() {
        let start = lane_of(&position, lane).collect();
        climbers.lanes[lane] = Some(Climber::new(start, 1.0, f64::NEG_INFINITY));
    }
    let (mut scales, mut height) = (vec![Lanes::splat(1.0); position.len()], Lanes::ZERO);
    while climbers.active().any() {
        climbers.advance(&mut evaluate)?;
        for (lane, slot) in climbers.lanes.iter_mut().enumerate() {
            let Some(climber) = slot.take_if(|climber| climber.has_stalled()) else { continue };
            let edge = climber.trail.front().map_or(climber.position(), |at| &at.position);
            set_lane(&mut position, lane, edge);
            for ((scale, variance), x) in scales.iter_mut().zip(climber.variances()).zip(edge) {
                // A step that is lost in rounding could never show that the guess was too small.
                scale[lane] = variance.sqrt().max(1e-12 * x.abs());
            }
            height[lane] = climber.height();
        }
    }
    Ok(Initialisation { position, scales, height })
}

/// Climbers that share their evaluations, one in each lane.
pub(in crate::kernel) struct Climbers {
    pub lanes: [Option<Climber>; LANES],
    position: Vec<Lanes>,
    gradient: Vec<Lanes>,
}

impl Climbers {
    pub fn new(dim: usize) -> Self {
        let position = vec![Lanes::ZERO; dim];
        Self { lanes: Default::default(), gradient: position.clone(), position }
    }

    pub fn active(&self) -> Mask {
        Mask::from_fn(|lane| self.lanes[lane].is_some())
    }

    /// Gives each climber the log density and gradient at the point that it asks for.
    pub fn advance(
        &mut self,
        evaluate: impl FnOnce(&[Lanes], Mask, &mut [Lanes]) -> Result<Lanes, Fault>,
    ) -> Result<(), Fault> {
        let lanes = self.active();
        let asked = self.lanes.each_ref().map(|climber| climber.as_ref().map(Climber::request));
        for (lane, point) in asked.iter().enumerate() {
            set_lane(&mut self.position, lane, point.as_deref().unwrap_or_default());
        }
        let density = evaluate(&self.position, lanes, &mut self.gradient)?;
        for (lane, pair) in self.lanes.iter_mut().zip(asked).enumerate() {
            let (Some(climber), Some(position)) = pair else { continue };
            let gradient = lane_of(&self.gradient, lane).collect();
            climber.observe(Site { position, gradient, density: density[lane] });
        }
        Ok(())
    }
}

/// A point of a climb at which the volume was measured.
pub(in crate::kernel) struct Waypoint {
    pub position: Vec<f64>,
    pub density: f64,
    /// The sum of the logarithms of the scales there.
    pub log_volume: f64,
}

fn merit(density: f64, log_volume: f64) -> f64 {
    density + policy::VOLUME_WEIGHT * log_volume
}

/// One lane's climb.
pub(in crate::kernel) struct Climber {
    start: Vec<f64>,
    reach: f64,
    /// There is none until the start has been evaluated.
    search: Option<Lbfgs>,
    /// The height from which the next evaluation measures the volume.
    probe_height: f64,
    log_volume: f64,
    /// The waypoints that are not far below the best, oldest first.
    trail: VecDeque<Waypoint>,
    /// The best merit so far, after each trial.
    record: Vec<f64>,
}

impl Climber {
    /// The first step moves no coordinate by more than `reach`. Volumes below the height `floor`
    /// are of no interest.
    pub fn new(start: Vec<f64>, reach: f64, floor: f64) -> Self {
        let (trail, record) = Default::default();
        Self { start, reach, search: None, probe_height: floor, log_volume: 0.0, trail, record }
    }

    pub fn position(&self) -> &[f64] {
        self.search.as_ref().map_or(&self.start, |search| &search.best.position)
    }

    pub fn height(&self) -> f64 {
        self.search.as_ref().map_or(f64::NEG_INFINITY, |search| search.best.density)
    }

    pub fn trials(&self) -> usize {
        self.record.len()
    }

    fn variances(&self) -> &[f64] {
        self.search.as_ref().map_or(&[], |search| &search.variances)
    }

    fn is_probing(&self) -> bool {
        self.search.is_some() && self.height() >= self.probe_height
    }

    /// Whether the start was rejected, or there is no slope to follow.
    pub fn is_lost(&self) -> bool {
        !self.is_probing()
            && !self.search.as_ref().is_some_and(|search| search.expected_gain().is_normal())
    }

    /// Whether it is at the top of a peak.
    pub fn has_converged(&self) -> bool {
        let is_level =
            |search: &Lbfgs| search.is_curved() && search.expected_gain() < policy::CONVERGED_GAIN;
        !self.is_probing() && self.search.as_ref().is_some_and(is_level)
    }

    /// Whether it is lost, on a peak, or out of trials.
    pub fn has_ended(&self, most_trials: usize) -> bool {
        self.is_lost() || self.has_converged() || self.trials() >= most_trials
    }

    /// Whether its gains are no larger than a sampler's own fluctuations.
    pub fn has_stalled(&self) -> bool {
        let fluctuation = 1.0 + self.start.len() as f64 / 2.0;
        let gain = self.record.iter().rev().nth(policy::PATIENCE).zip(self.record.last());
        let is_slow = gain.is_some_and(|(then, now)| now - then < fluctuation);
        self.is_lost() || (!self.is_probing() && (is_slow || self.trials() >= policy::MOST_TRIALS))
    }

    /// The top of its peak, or else the best point on its way.
    pub fn into_best(self) -> Waypoint {
        let (position, density) = (self.position().to_vec(), self.height());
        let end = Waypoint { position, density, log_volume: self.log_volume };
        if self.has_converged() {
            return end;
        }
        let merit = |at: &Waypoint| merit(at.density, at.log_volume);
        self.trail.into_iter().max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(end)
    }

    fn request(&self) -> Vec<f64> {
        let from = self.position().iter();
        match &self.search {
            None => self.start.clone(),
            Some(_) if self.is_probing() => from.enumerate().map(|(i, x)| x + probe(i)).collect(),
            Some(search) => search.trial(),
        }
    }

    fn observe(&mut self, site: Site) {
        let is_probe = self.is_probing();
        match &mut self.search {
            None if site.is_finite() => self.search = Some(Lbfgs::new(site, self.reach)),
            None => return,
            Some(search) if is_probe => {
                if site.is_finite() {
                    self.log_volume = log_volume(&search.best.gradient, &site.gradient);
                }
                self.mark_trail();
            }
            Some(search) => search.observe(site),
        }
        if !self.is_probing() {
            let earlier = self.record.last().copied().unwrap_or(f64::NEG_INFINITY);
            self.record.push(earlier.max(merit(self.height(), self.log_volume)));
        }
    }

    fn mark_trail(&mut self) {
        let (density, dim) = (self.height(), self.start.len() as f64);
        self.probe_height = (density + policy::PROBE_SPACING * dim).next_up();
        let position = self.position().to_vec();
        self.trail.push_back(Waypoint { position, density, log_volume: self.log_volume });
        let merit = |at: &Waypoint| merit(at.density, at.log_volume);
        let best = self.trail.iter().map(merit).fold(f64::NEG_INFINITY, f64::max);
        self.trail.retain(|at| merit(at) >= best - policy::ALLOWANCE * dim);
    }
}

/// One coordinate of the probing step. It is the same all along a climb, so that correlations
/// spoil each measurement alike, and irregular, so that differences of coordinates do not cancel.
fn probe(coordinate: usize) -> f64 {
    let bits = (coordinate as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let fraction = (bits >> 32) as f64 / 4_294_967_296.0;
    policy::PROBE * if fraction < 0.5 { 2.0 * fraction - 1.5 } else { 2.0 * fraction - 0.5 }
}

/// From the change of the gradient over the probing step.
fn log_volume(before: &[f64], after: &[f64]) -> f64 {
    let curvature = |(i, (before, after)): (usize, (&f64, &f64))| (before - after) / probe(i);
    let curvatures = before.iter().zip(after).enumerate().map(curvature);
    -0.5 * curvatures
        .map(|curvature| libm::log(curvature.abs().max(policy::LEAST_CURVATURE)))
        .sum::<f64>()
}
