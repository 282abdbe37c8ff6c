//! Looks for modes that the chains have missed.
//!
//! Once warm-up knows the chains' own region, each chain sends out climbers from its position, from
//! the prior, and from several scales. Nearly all of them come home. The best that does not is
//! [weighed](super::weighing) by sampling there.

use mcmc_numerics::linear::add_scaled;
use serde::{Deserialize, Serialize};

use super::Settings;
use super::home::Home;
use super::pool::Pool;
use super::weighing::{Finding, weigh};
use crate::kernel::chains::lane_of;
use crate::kernel::dynamics::{Point, System};
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::warmup::{Climber, Party, Waypoint, harmless_deficit, longest, window_error};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::target::{Evaluator, Fault};

/// The share of warm-up's work so far that scouts may add.
const SHARE_OF_WORK: f64 = 0.15;
/// Vector operations that nobody notices, under a millisecond. Small models get hundreds of scouts
/// from them.
const FREE_WORK: f64 = 1.5e6;
/// Enough evaluations for a chain's own peak and for one scout from elsewhere.
const FEWEST_EVALUATIONS: f64 = 30.0;
/// A scout that is neither home nor on a peak after so many trials is taken where it is.
const MOST_TRIALS: usize = 40;
/// An evaluation far out, as of a stiff ODE, may take this many times the steps of one at home.
const SLOWEST: f64 = 10.0;
/// Fewer steps than this count as this many, since they are not worth capping.
const TRIFLING_WORK: f64 = 200.0;
/// Each scout's scale is drawn, evenly in its logarithm, between these numbers: of units from the
/// origin, or of the chains' standard deviations from their centre.
const SCALES: [f64; 2] = [2.0, 300.0];
/// No draw of the chains lies this many of the metric's standard deviations from their centre.
const OUT_OF_SIGHT: f64 = 30.0;
/// The points between the chains' centre and a find at which a valley is looked for, and its depth.
const STATIONS: u32 = 8;
const VALLEY: f64 = 0.5;

/// What each chain's scouts may spend.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Budget {
    /// For climbs from new starts.
    pub evaluations: f64,
    /// For sampling in one place that they find.
    pub iterations: u64,
}

/// The evaluations that a chain's scouts may make after it has taken so many leapfrog `steps`.
pub(super) fn affordable_evaluations(settings: &Settings<'_>, pool: &Pool, steps: f64) -> f64 {
    let step_cost = pool.step_cost(settings);
    let lbfgs_cost = 4000.0 + 500.0 * settings.target.dim() as f64;
    // A target that does not tell its cost may be a simulator.
    let free = settings.target.gradient_cost().map_or(0.0, |_| FREE_WORK);
    ((SHARE_OF_WORK * steps * step_cost + free) / (step_cost + lbfgs_cost)).max(FEWEST_EVALUATIONS)
}

/// The target as scouts see it. They go where no chain would, so a fault or an endless evaluation
/// there only rejects the point.
pub(super) struct Remote<'a> {
    evaluator: &'a mut dyn Evaluator,
    usual_work: Lanes,
}

impl<'a> Remote<'a> {
    /// Caps the work by what it is at `home`.
    pub fn new(
        evaluator: &'a mut dyn Evaluator,
        home: &[Lanes],
        lanes: Mask,
    ) -> Result<Self, Fault> {
        evaluator.limit_work(Some(crate::work::UNLIMITED));
        evaluator.gradient(home, lanes, &mut home.to_vec())?;
        let usual_work = evaluator.work().map(|work| work.max(TRIFLING_WORK));
        evaluator.limit_work(Some(usual_work.map(|work| SLOWEST * work)));
        Ok(Self { evaluator, usual_work })
    }

    /// What the last evaluation cost in a lane, in evaluations at home.
    fn cost(&self, lane: usize) -> f64 {
        (self.evaluator.work()[lane] / self.usual_work[lane]).clamp(1.0, SLOWEST)
    }
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        self.evaluator.limit_work(None);
    }
}

impl Evaluator for Remote<'_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        self.gradient(position, active, &mut position.to_vec())
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        mut active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let density = loop {
            match self.evaluator.gradient(position, active, gradient) {
                Ok(density) => break density,
                Err(fault) if active.contains(fault.lane) => active.set(fault.lane, false),
                Err(fault) => return Err(fault),
            }
        };
        Ok(Lanes::from_fn(
            |lane| if active.contains(lane) { density[lane] } else { f64::NEG_INFINITY },
        ))
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        self.evaluator.outputs(position, active, streams, out)
    }
}

/// The scouts of one group. They climb in the standard coordinates of the pool's metric, with
/// their origin at the chains' centre.
pub(super) struct Scouts<'a> {
    pub settings: &'a Settings<'a>,
    pub simd: SimdLevel,
    pub target: Remote<'a>,
    pub streams: &'a mut [Stream; LANES],
    pub home: &'a Home,
    pub pool: &'a Pool,
    pub metric: &'a LaneMetric,
    pub budget: Budget,
}

impl Scouts<'_> {
    /// What lies where restarts took chains from.
    pub fn revisit(
        &mut self,
        places: [Option<Vec<f64>>; LANES],
    ) -> Result<Vec<(usize, Finding)>, Fault> {
        self.explore(places, true)
    }

    /// At most one finding for each of the chains that are at `position`.
    pub fn search(
        &mut self,
        position: &[Lanes],
        lanes: Mask,
    ) -> Result<Vec<(usize, Finding)>, Fault> {
        let own = |lane| lanes.contains(lane).then(|| lane_of(position, lane).collect());
        self.explore(std::array::from_fn(own), false)
    }

    fn explore(
        &mut self,
        starts: [Option<Vec<f64>>; LANES],
        was_left: bool,
    ) -> Result<Vec<(usize, Finding)>, Fault> {
        let (dim, evaluations) =
            (self.home.centre.len(), if was_left { 0.0 } else { self.budget.evaluations });
        let mut party = Party::new(dim);
        party.climbers = starts.map(|start| Some(self.climber(start?)));
        // A chain's own climb goes on to the top, since a spike may stand in the middle of home.
        let mut from_home = if was_left { Mask::NONE } else { party.lanes() };
        let (mut spent, mut point) = (Lanes::ZERO, Point::zeros(dim));
        let mut best: [Option<Find>; LANES] = Default::default();
        while party.lanes().any() {
            let climbing = party.lanes();
            party
                .advance(|offset, lanes, force| self.evaluate(&mut point, offset, lanes, force))?;
            for lane in climbing.iter() {
                spent[lane] += self.target.cost(lane);
                let Some(climber) = party.climbers[lane].take() else { continue };
                let is_home = self.is_home(climber.position());
                let has_ended =
                    climber.is_lost() || climber.has_converged() || climber.trials() >= MOST_TRIALS;
                if !has_ended && (from_home.contains(lane) || !is_home) {
                    party.climbers[lane] = Some(climber);
                    continue;
                }
                if let Some(find) = self.judge(climber)
                    && best[lane].as_ref().is_none_or(|best| find.log_mass > best.log_mass)
                {
                    best[lane] = Some(find);
                }
                from_home.set(lane, false);
                if spent[lane] < evaluations {
                    let start = self.start(lane);
                    party.climbers[lane] = Some(self.climber(start));
                }
            }
        }
        let apart = self.beyond_valleys(&best, &mut point)?;
        let start = |lane: usize| best[lane].as_ref().filter(|_| apart.contains(lane));
        let starts = std::array::from_fn(|lane| start(lane).map(|find| self.place(&find.offset)));
        weigh(self, &starts, was_left)
    }

    fn is_home(&self, offset: &[f64]) -> bool {
        longest(offset) < OUT_OF_SIGHT && self.home.surrounds(&self.place(offset))
    }

    /// What a climb has found, if it is not the chains' region and may have some mass.
    fn judge(&self, climber: Climber) -> Option<Find> {
        let is_spike = climber.has_converged() && climber.height() > self.home.ceiling();
        let Waypoint { position: offset, density, log_volume } = climber.into_best();
        let (log_mass, dim) = (density + log_volume, offset.len());
        // A spike is close to normal, or else it is only the top of a hierarchy's own ridge.
        let error = if is_spike { (dim as f64).sqrt() } else { 2.0 * window_error(dim) };
        (log_mass + error > self.least_mass() && (is_spike || !self.is_home(&offset)))
            .then_some(Find { offset, density, log_mass, is_spike })
    }

    /// The lanes whose find is a spike, or is cut off from the chains' centre by a dip in the
    /// density. The rest are only on their way home.
    fn beyond_valleys(
        &mut self,
        finds: &[Option<Find>; LANES],
        point: &mut Point,
    ) -> Result<Mask, Fault> {
        let is = |spike| {
            Mask::from_fn(|lane| finds[lane].as_ref().is_some_and(|find| find.is_spike == spike))
        };
        let (mut apart, mut offset) = (is(true), vec![Lanes::ZERO; self.home.centre.len()]);
        let (mut force, mut lowest) = (offset.clone(), Lanes::ZERO);
        for station in 0..STATIONS {
            let open = is(false) & !apart;
            if open.is_empty() {
                break;
            }
            let found = || open.iter().filter_map(|lane| Some((lane, finds[lane].as_ref()?)));
            let share = f64::from(station) / f64::from(STATIONS);
            for (lane, find) in found() {
                offset.iter_mut().zip(&find.offset).for_each(|(x, end)| x[lane] = share * end);
            }
            let density = self.evaluate(point, &offset, open, &mut force)?;
            for (lane, find) in found() {
                if station == 0 {
                    lowest[lane] = density[lane].min(find.density) - VALLEY;
                }
                apart.set(lane, !density[lane].is_finite() || density[lane] < lowest[lane]);
            }
        }
        Ok(apart)
    }

    /// The rough log mass, in standard coordinates, below which a find is not worth weighing.
    fn least_mass(&self) -> f64 {
        self.home.region.least - self.pool.metric.log_determinant() - harmless_deficit()
    }

    fn climber(&self, mut start: Vec<f64>) -> Climber {
        add_scaled(&mut start, -1.0, &self.home.centre);
        self.pool.metric.standardise(&mut start);
        // A first step all the way home would jump over what lies between.
        let reach = (longest(&start) / 8.0).max(1.0);
        let floor = self.least_mass() - 4.0 * start.len() as f64;
        Climber::new(start, reach, floor)
    }

    /// A random point for a scout to start from.
    fn start(&mut self, lane: usize) -> Vec<f64> {
        let (stream, mut point) = (&mut self.streams[lane], self.home.centre.clone());
        let kind = stream.below(4);
        if kind == 0 && self.settings.target.draw_from_prior(stream, &mut point) {
            return point;
        }
        let scale = SCALES[0] * libm::pow(SCALES[1] / SCALES[0], stream.uniform());
        // Modes often differ in a few coordinates, and a point that is far out in all is hopeless.
        let chance = if stream.below(2) == 0 { 1.0 } else { 2.0 / point.len() as f64 };
        for (x, deviation) in point.iter_mut().zip(&self.pool.metric.scales) {
            let offset = scale * (2.0 * stream.uniform() - 1.0);
            if stream.uniform() < chance {
                *x = if kind == 1 { *x + deviation * offset } else { offset };
            }
        }
        point
    }

    fn place(&self, offset: &[f64]) -> Vec<f64> {
        let mut point = offset.to_vec();
        self.pool.metric.unstandardise(&mut point);
        add_scaled(&mut point, 1.0, &self.home.centre);
        point
    }

    fn evaluate(
        &mut self,
        point: &mut Point,
        offset: &[Lanes],
        lanes: Mask,
        force: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let position = point.parts().0;
        position.copy_from_slice(offset);
        self.metric.mix(self.simd, position);
        for ((x, scale), centre) in
            position.iter_mut().zip(&self.pool.metric.scales).zip(&self.home.centre)
        {
            *x = x.map(|x| centre + scale * x);
        }
        System { simd: self.simd, evaluator: &mut self.target, metric: self.metric }
            .evaluate(point, lanes)?;
        force.copy_from_slice(point.force());
        Ok(point.log_density)
    }
}

/// Where a scout ended, in standard coordinates.
struct Find {
    offset: Vec<f64>,
    density: f64,
    /// From the curvature at that one point.
    log_mass: f64,
    /// Whether it is a peak above any that the chains' draws lead one to expect.
    is_spike: bool,
}
