//! Holds integers at other values in a copy of the chains, lets the rest of the state adapt, and
//! times how long they then stay.

use mcmc_core::lanes::{LANES, Mask, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_core::target::Fault;

use crate::Sweep;
use crate::steps::{Chains, Report, Runner};

/// A copy that stays this far below its chain's log density, plus what each number could gain by
/// being spread more widely there, is in a trap without mass.
const TRAP_DEPTH: f64 = 25.0;
const ROOM_OF_REAL: f64 = 10.0;
const ROOM_OF_INTEGER: f64 = 3.0;

/// The sweeps of a round.
#[derive(Clone, Copy)]
pub struct Lengths {
    pub held: u64,
    pub watched: u64,
}

/// One integer of one chain, put at one value.
#[derive(Clone, Copy)]
pub struct Trial {
    lane: usize,
    /// Its position among the integers.
    pub integer: usize,
    pub value: i32,
    /// The chance of the value against the chain's own, by the full conditional.
    pub chance: f64,
    /// The sweeps in which it was free to leave: none if the trial could not be made.
    pub watched: u64,
    pub has_left: bool,
}

impl Trial {
    pub fn new(lane: usize, integer: usize, value: i32) -> Self {
        Self { lane, integer, value, chance: 0.0, watched: 0, has_left: false }
    }
}

/// A group's chains and steps, on loan. No step may be tuning itself.
pub struct Bench<'b, 'a> {
    pub sweep: &'a Sweep,
    pub runners: &'b mut [Box<dyn Runner + 'a>],
    pub chains: &'b mut Chains<'a>,
    pub simd: SimdLevel,
}

impl Bench<'_, '_> {
    /// Makes the trials together, and leaves the chains as they were.
    pub fn run(&mut self, trials: &mut [Trial], lengths: Lengths, streams: &mut [Stream; LANES]) {
        let mut copy = Chains {
            state: self.chains.state.clone(),
            streams: streams.clone(),
            target: None,
            rejections: Default::default(),
            report: Report::default(),
            ..*self.chains
        };
        // A state that no chain has reached, such as an empty component, must not end the run.
        if self.try_out(&mut copy, trials, lengths).is_err() {
            trials.iter_mut().for_each(|trial| trial.watched = 0);
        }
        *streams = copy.streams;
    }

    fn try_out(
        &mut self,
        copy: &mut Chains<'_>,
        trials: &mut [Trial],
        lengths: Lengths,
    ) -> Result<(), Fault> {
        let (integers, own) = (self.sweep.start.integers(), &self.chains.state);
        let place = |trial: &Trial| integers[trial.integer].place;
        let hold = |copy: &mut Chains<'_>, trials: &[&mut Trial]| {
            trials.iter().for_each(|one| copy.state[place(one)][one.lane] = one.value.into());
        };
        let mut staying: Vec<_> =
            trials.iter_mut().filter(|one| own[place(one)][one.lane] != one.value.into()).collect();

        let mut judge = self.sweep.start.densities().machine(self.simd);
        judge.run(own, &mut [], copy.active);
        let height = judge.output(0);
        staying.iter_mut().for_each(|one| one.chance = judge.output(1 + one.integer)[one.lane]);
        hold(copy, &staying);
        judge.run(&copy.state, &mut [], copy.active);
        staying.retain_mut(|one| {
            let log_odds = judge.output(1 + one.integer)[one.lane] - one.chance;
            one.chance = (1.0 + libm::exp(-log_odds)).recip();
            log_odds.is_finite()
        });
        copy.state.copy_from_slice(own);
        hold(copy, &staying);
        judge.run(&copy.state, &mut [], copy.active);
        staying.retain(|one| judge.output(0)[one.lane].is_finite());

        for sweep in 0..lengths.held + lengths.watched {
            copy.active = staying.iter().fold(Mask::NONE, |all, one| all | Mask::lane(one.lane));
            if staying.is_empty() {
                return Ok(());
            }
            for runner in self.runners.iter_mut() {
                runner.update(copy)?;
                if sweep < lengths.held {
                    hold(copy, &staying);
                }
            }
            if sweep >= lengths.held {
                staying.retain_mut(|one| {
                    one.watched += 1;
                    one.has_left = copy.state[place(one)][one.lane] != one.value.into();
                    !one.has_left
                });
            }
        }

        let (whole, real) = (integers.len() as f64, (own.len() - integers.len()) as f64);
        let depth = TRAP_DEPTH + ROOM_OF_REAL * real + ROOM_OF_INTEGER * whole;
        judge.run(&copy.state, &mut [], copy.active);
        for one in staying {
            if judge.output(0)[one.lane] < height[one.lane] - depth {
                (one.watched, one.has_left) = (1, true);
            }
        }
        Ok(())
    }

    /// The name under which the number at `place` is stored.
    pub fn name_of(&self, place: usize) -> String {
        let (flat, mut offset) = self.sweep.parameter_at(place);
        let stored = self.chains.target.map(|target| target.variables()).unwrap_or_default();
        let Some(stored) = stored.iter().find(|one| one.name == flat.name) else {
            return flat.element_name(offset);
        };
        // The state has the last index fastest, and the draws the first.
        let transposed = stored.shape.iter().rev().fold(0, |transposed, &size| {
            let index = offset % size;
            offset /= size;
            transposed * size + index
        });
        stored.element_name(transposed)
    }
}
