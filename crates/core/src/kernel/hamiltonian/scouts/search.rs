//! The climbs of scouts, and which of their ends are worth weighing.

use mcmc_numerics::linear::add_scaled;

use super::group::Scouts;
use super::weighing::weigh;
use crate::kernel::chains::lane_of;
use crate::kernel::dynamics::{Point, System};
use crate::kernel::hamiltonian::report::Finding;
use crate::kernel::metric::Metric;
use crate::kernel::shape::Shape;
use crate::kernel::warmup::policy::scouts as policy;
use crate::kernel::warmup::{Climber, Climbers, Waypoint, harmless_deficit, longest, window_error};
use crate::lanes::{LANES, Lanes, Mask};
use crate::target::Fault;

impl Scouts<'_> {
    /// What lies where restarts took chains from.
    pub fn revisit(
        &mut self,
        places: [Option<Vec<f64>>; LANES],
    ) -> Result<Vec<(usize, Finding)>, Fault> {
        self.explore(places, true)
    }

    /// What the scouts find, of the chains that are at `position`.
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
        let mut climbers = Climbers::new(dim);
        climbers.lanes = starts.map(|start| Some(self.climber(start?)));
        // A chain's own climb goes on to the top, since a spike may stand in the middle of home.
        let mut from_home = if was_left { Mask::NONE } else { climbers.active() };
        let (mut spent, mut point) = (Lanes::ZERO, Point::zeros(Shape::lanes(dim)));
        let mut best: [Option<Find>; LANES] = Default::default();
        let mut findings = Vec::new();
        while climbers.active().any() {
            let climbing = climbers.active();
            climbers
                .advance(|offset, lanes, force| self.evaluate(&mut point, offset, lanes, force))?;
            for lane in climbing.iter() {
                spent[lane] += self.target.cost(lane);
                let Some(climber) = climbers.lanes[lane].take() else { continue };
                let is_home = self.is_home(climber.position());
                let has_ended = climber.has_ended(policy::MOST_TRIALS);
                if !has_ended && (from_home.contains(lane) || !is_home) {
                    climbers.lanes[lane] = Some(climber);
                    continue;
                }
                if from_home.contains(lane) && climber.has_converged() {
                    findings.push((lane, Finding::Top(self.place(climber.position()))));
                }
                if let Some(find) = self.judge(climber)
                    && best[lane].as_ref().is_none_or(|best| find.log_mass > best.log_mass)
                {
                    best[lane] = Some(find);
                }
                from_home.set(lane, false);
                if spent[lane] < evaluations {
                    let start = self.start(lane, &self.home.centre, &self.pool.metric);
                    climbers.lanes[lane] = Some(self.climber(start));
                }
            }
        }
        let apart = self.beyond_valleys(&best, &mut point)?;
        let start = |lane: usize| best[lane].as_ref().filter(|_| apart.contains(lane));
        let starts: [_; LANES] =
            std::array::from_fn(|lane| start(lane).map(|find| self.place(&find.offset)));
        let tops = apart.iter().filter(|&lane| start(lane).is_some_and(|find| find.is_top));
        findings.extend(tops.filter_map(|lane| Some((lane, Finding::Top(starts[lane].clone()?)))));
        findings.extend(weigh(self, &starts, was_left)?);
        Ok(findings)
    }

    fn is_home(&self, offset: &[f64]) -> bool {
        longest(offset) < policy::OUT_OF_SIGHT && self.home.surrounds(&self.place(offset))
    }

    /// What a climb has found, if it is not the chains' region and may have some mass.
    fn judge(&self, climber: Climber) -> Option<Find> {
        let is_top = climber.has_converged();
        let is_spike = is_top && climber.height() > self.home.ceiling();
        let Waypoint { position: offset, density, log_volume } = climber.into_best();
        let (log_mass, dim) = (density + log_volume, offset.len());
        // A spike is close to normal, or else it is only the top of a hierarchy's own ridge.
        let error = if is_spike { (dim as f64).sqrt() } else { 2.0 * window_error(dim) };
        (log_mass + error > self.least_mass() && (is_spike || !self.is_home(&offset)))
            .then_some(Find { offset, density, log_mass, is_top, is_spike })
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
        for station in 0..policy::STATIONS {
            let open = is(false) & !apart;
            if open.is_empty() {
                break;
            }
            let found = || open.iter().filter_map(|lane| Some((lane, finds[lane].as_ref()?)));
            let share = f64::from(station) / f64::from(policy::STATIONS);
            for (lane, find) in found() {
                offset.iter_mut().zip(&find.offset).for_each(|(x, end)| x[lane] = share * end);
            }
            let density = self.evaluate(point, &offset, open, &mut force)?;
            for (lane, find) in found() {
                if station == 0 {
                    lowest[lane] = density[lane].min(find.density) - policy::VALLEY;
                }
                apart.set(lane, !density[lane].is_finite() || density[lane] < lowest[lane]);
            }
        }
        Ok(apart)
    }

    /// The rough log mass, in standard coordinates, below which a find is not worth weighing.
    pub(super) fn least_mass(&self) -> f64 {
        self.home.region.least - self.pool.metric.log_determinant() - harmless_deficit()
    }

    pub(super) fn climber(&self, mut start: Vec<f64>) -> Climber {
        add_scaled(&mut start, -1.0, &self.home.centre);
        self.pool.metric.standardise(&mut start);
        // A first step all the way home would jump over what lies between.
        let reach = (longest(&start) / 8.0).max(1.0);
        let floor = self.least_mass() - 4.0 * start.len() as f64;
        Climber::new(start, reach, floor)
    }

    /// A random point for a scout to start from, given the `centre` and `metric` of a known mode.
    pub(super) fn start(&mut self, lane: usize, centre: &[f64], metric: &Metric) -> Vec<f64> {
        let (stream, mut point) = (&mut self.streams[lane], centre.to_vec());
        let kind = stream.below(4);
        if kind == 0 && self.settings.target.draw_from_prior(stream, &mut point) {
            return point;
        }
        let scale =
            policy::SCALES[0] * libm::pow(policy::SCALES[1] / policy::SCALES[0], stream.uniform());
        // Modes often differ in a few coordinates, and a point that is far out in all is hopeless.
        let chance = if stream.below(2) == 0 { 1.0 } else { 2.0 / point.len() as f64 };
        for (x, deviation) in point.iter_mut().zip(&metric.scales) {
            let offset = scale * (2.0 * stream.uniform() - 1.0);
            if stream.uniform() < chance {
                *x = if kind == 1 { *x + deviation * offset } else { offset };
            }
        }
        point
    }

    pub(super) fn place(&self, offset: &[f64]) -> Vec<f64> {
        let mut point = offset.to_vec();
        self.pool.metric.unstandardise(&mut point);
        add_scaled(&mut point, 1.0, &self.home.centre);
        point
    }

    pub(super) fn evaluate(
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
        self.evaluate_at(point, lanes)?;
        force.copy_from_slice(point.force());
        Ok(point.log_density)
    }

    pub(super) fn evaluate_at(&mut self, point: &mut Point, lanes: Mask) -> Result<(), Fault> {
        System { simd: self.simd, evaluator: &mut self.target, metric: self.metric }
            .evaluate(point, lanes)
    }
}

/// Where a scout ended, in standard coordinates.
struct Find {
    offset: Vec<f64>,
    density: f64,
    /// From the curvature at that one point.
    log_mass: f64,
    /// Whether the climb converged.
    is_top: bool,
    /// Whether it is a peak above any that the chains' draws lead one to expect.
    is_spike: bool,
}
