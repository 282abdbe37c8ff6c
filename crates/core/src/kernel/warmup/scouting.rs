//! Looks for other modes on behalf of kernels that cannot climb.
//!
//! A scout is an extra chain, off the record. Each chain sends out several from afar, and lets the
//! best that does not come home run on. It has found a mode if it stays apart from every chain and
//! mixes where it is: one that lags in a tail or along a ridge drifts instead.

mod trail;

use serde::{Deserialize, Serialize};
use trail::Trail;
pub use trail::{Extent, Watched};

use super::modes::{Find, Mode, harmless_deficit};
use super::policy::walking_scouts as policy;
use crate::kernel::chains::{lane_of, set_lane};
use crate::lanes::{LANES, Lanes, Mask};
use crate::random::Stream;
use crate::target::{Fault, LaneTarget};
use crate::work;

/// A kernel that scouts move by. No lane's result may depend on another lane.
pub trait Explorer {
    /// Makes a state from `point`, whose NaNs stand for unconstrained coordinates within `radius`.
    fn fill(&mut self, point: &mut [f64], radius: f64, stream: &mut Stream);

    /// The log density.
    fn log_density(&mut self, state: &[Lanes], lanes: Mask) -> Result<Lanes, Fault>;

    /// Forgets all tuning.
    fn reset(&mut self);

    /// Updates every number and tunes itself. Returns the log density of the watched numbers.
    fn sweep(
        &mut self,
        state: &mut Vec<Lanes>,
        lanes: Mask,
        streams: &mut [Stream; LANES],
    ) -> Result<Lanes, Fault>;
}

/// What a meeting tells the scouts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScoutPlan {
    /// Where the chains have been.
    home: Extent,
    /// The scouts of each chain.
    trips: u64,
    longest_leg: u64,
}

impl ScoutPlan {
    /// After a warm-up that took the work of so many `sweeps`, each of `cost` vector operations.
    /// A target that does not tell its cost may be a simulator.
    pub fn new(home: Extent, sweeps: f64, cost: Option<f64>) -> Self {
        let free = cost.map_or(0.0, |cost| policy::FREE_WORK / cost);
        let trips = ((policy::SHARE_OF_WORK * sweeps + free) as u64)
            .saturating_sub(policy::LEGS[0])
            / policy::TRIP;
        let longest_leg = ((3.0 * sweeps + free) as u64).max(policy::LEGS[1]);
        Self { home, trips: trips.clamp(1, policy::MOST_TRIPS), longest_leg }
    }
}

/// The scouts of one group of chains.
pub struct ScoutGroup<'a> {
    /// What moves them.
    pub explorer: &'a mut dyn Explorer,
    /// Their orders.
    pub mission: &'a ScoutPlan,
    /// What knows the prior, if anything does.
    pub target: Option<&'a dyn LaneTarget>,
    /// The numbers that a region's volume is made of.
    pub watched: &'a [Watched],
    /// The places in the state that a start may change one by one.
    pub movable: &'a [usize],
    /// The scouts' own, so that they do not shift the draws.
    pub streams: [Stream; LANES],
}

type Trails = [Option<Trail>; LANES];

fn lanes_of(trails: &Trails) -> Mask {
    Mask::from_fn(|lane| trails[lane].is_some())
}

impl ScoutGroup<'_> {
    /// At most one other mode for each of the chains that are at `position`.
    pub fn search(mut self, position: &[Lanes], lanes: Mask) -> [Option<Find>; LANES] {
        if self.movable.is_empty() {
            return Default::default();
        }
        let own = self.travel(position, lanes, 1, work::UNLIMITED);
        let limit = Lanes::from_fn(|lane| {
            policy::SLOWEST
                * own[lane].as_ref().map_or(0.0, |own| own.work).max(policy::TRIFLING_WORK)
        });
        let mut best = Trails::default();
        for _ in 0..self.mission.trips {
            let (start, ready) = self.starts(position, lanes_of(&own), limit);
            for (lane, trail) in
                self.travel(&start, ready, policy::TRIP, limit).into_iter().enumerate()
            {
                let (Some(trail), Some(own)) = (trail, &own[lane]) else { continue };
                let depth = own.region.log_density - trail.region.log_density;
                let to_beat = best[lane].as_ref().map_or(f64::MIN, |best| best.region.log_mass);
                if trail.region.log_mass > to_beat
                    && depth < harmless_deficit() + policy::ROOM * self.watched.len() as f64
                    && trail.extent.misses(&self.mission.home, self.watched)
                {
                    best[lane] = Some(trail);
                }
            }
        }
        self.weigh(position, best, limit)
    }

    /// Runs each scout on, beside a copy of its chain whose estimate of mass has the same biases.
    fn weigh(
        &mut self,
        position: &[Lanes],
        mut scouts: Trails,
        limit: Lanes,
    ) -> [Option<Find>; LANES] {
        let (mut finds, mut start) = (<[Option<Find>; LANES]>::default(), position.to_vec());
        let (mission, watched) = (self.mission, self.watched);
        for sweeps in policy::LEGS.into_iter().filter(|&sweeps| sweeps <= mission.longest_leg) {
            for (lane, scout) in scouts.iter().enumerate() {
                scout.iter().for_each(|scout| set_lane(&mut start, lane, &scout.region.state));
            }
            scouts = self
                .travel(&start, lanes_of(&scouts), sweeps, limit)
                .map(|scout| scout.filter(|scout| scout.extent.misses(&mission.home, watched)));
            let copies = self.travel(position, lanes_of(&scouts), sweeps, limit);
            for (lane, copy) in copies.into_iter().enumerate() {
                let (Some(scout), Some(copy)) = (scouts[lane].take(), copy) else { continue };
                let home = Extent::union([&mission.home, &copy.extent]);
                let deficit = copy.region.least - scout.region.most;
                let may_count = deficit.is_finite() && deficit < harmless_deficit();
                if !(may_count && scout.extent.misses(&home, watched)) {
                    continue;
                }
                if sweeps > policy::LEGS[0] && scout.has_settled(&home, watched) {
                    let centre = scout.centre();
                    let mode = Mode { region: scout.region, centre, was_left: false };
                    finds[lane] = Some(Find { mode, examples: copy.examples(), home: copy.region });
                } else {
                    scouts[lane] = Some(scout);
                }
            }
        }
        finds
    }

    /// A random state for each lane, and the lanes in which it has a finite density.
    fn starts(&mut self, position: &[Lanes], lanes: Mask, limit: Lanes) -> (Vec<Lanes>, Mask) {
        let (mut state, mut open) = (position.to_vec(), lanes);
        for _ in 0..policy::ATTEMPTS {
            for lane in open.iter() {
                set_lane(&mut state, lane, &self.start(lane_of(position, lane).collect(), lane));
            }
            open &= !self.sound(&state, open, limit);
        }
        (state, lanes & !open)
    }

    fn start(&mut self, mut point: Vec<f64>, lane: usize) -> Vec<f64> {
        let stream = &mut self.streams[lane];
        let kind = stream.below(3);
        if kind == 0 && self.target.is_some_and(|one| one.draw_from_prior(stream, &mut point)) {
            return point;
        }
        let scale =
            policy::SCALES[0] * libm::pow(policy::SCALES[1] / policy::SCALES[0], stream.uniform());
        // Modes often differ in a few numbers, and a point that is far out in all is hopeless.
        let chance = if stream.below(2) == 0 { 1.0 } else { 2.0 / self.movable.len() as f64 };
        for &place in self.movable {
            let offset = self.mission.home.width(place) * scale * (stream.uniform() - 0.5);
            if stream.uniform() < chance {
                point[place] += if kind == 1 { offset } else { f64::NAN };
            }
        }
        self.explorer.fill(&mut point, scale, stream);
        point
    }

    /// Those of `lanes` whose density is finite. Scouts go where no chain would, so a fault or an
    /// endless evaluation there only rejects the point.
    fn sound(&mut self, state: &[Lanes], mut lanes: Mask, limit: Lanes) -> Mask {
        while lanes.any() {
            match work::metered(limit, || self.explorer.log_density(state, lanes)) {
                (Ok(density), work) => return lanes & passed(density, work, limit),
                (Err(fault), _) => lanes = without(lanes, &fault),
            }
        }
        lanes
    }

    /// The second half of so many sweeps from `start`, in the lanes that last.
    fn travel(&mut self, start: &[Lanes], mut lanes: Mask, sweeps: u64, limit: Lanes) -> Trails {
        while lanes.any() {
            let mut streams = self.streams.clone();
            match self.try_to_travel(start, lanes, &mut streams, sweeps, limit) {
                Ok(trails) => {
                    self.streams = streams;
                    return trails;
                }
                // A fault stops the other lanes in mid-sweep, so they begin again.
                Err(fault) => lanes = without(lanes, &fault),
            }
        }
        Trails::default()
    }

    fn try_to_travel(
        &mut self,
        start: &[Lanes],
        mut lanes: Mask,
        streams: &mut [Stream; LANES],
        sweeps: u64,
        limit: Lanes,
    ) -> Result<Trails, Fault> {
        let (mut state, mut draws, mut work) = (start.to_vec(), Vec::new(), Lanes::ZERO);
        let spacing = trail::spacing(sweeps / 2, state.len());
        self.explorer.reset();
        for left in (0..sweeps).rev() {
            if lanes.is_empty() {
                break;
            }
            work::poll();
            let density;
            (density, work) =
                work::metered(limit, || self.explorer.sweep(&mut state, lanes, streams));
            let density = density?;
            lanes &= passed(density, work, limit);
            if left < sweeps.div_ceil(2) && left % spacing == 0 {
                draws.push((density, state.clone()));
            }
        }
        let lanes = self.sound(&state, lanes, limit);
        Ok(std::array::from_fn(|lane| {
            lanes.contains(lane).then(|| Trail::new(&draws, lane, self.watched, work[lane]))
        }))
    }
}

fn passed(density: Lanes, work: Lanes, limit: Lanes) -> Mask {
    Mask::from_fn(|lane| density[lane].is_finite() && work[lane] <= limit[lane])
}

fn without(lanes: Mask, fault: &Fault) -> Mask {
    if lanes.contains(fault.lane) { lanes & !Mask::lane(fault.lane) } else { Mask::NONE }
}
