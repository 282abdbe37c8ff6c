//! The choice of steps, which each lane makes for itself.
//!
//! As in Stan, the sensitivities are held to the tolerances too. Users choose tolerances with that
//! in mind, and steps that suit the states alone can leave the gradient without a correct digit.

use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::simd::{Simd, dispatch, f64x8};
use mcmc_numerics::{math, work};

use super::equations::{Entry, Equations};
use super::problem::Problem;
use super::radau::Radau;
use super::rosenbrock::Rosenbrock;
use super::stages::{Stages, copy_lanes};
use super::switches::Switches;
use super::{Method, dormand_prince};
use crate::callback::wanted;

pub struct Solver<'a> {
    problem: &'a Problem,
    simd: SimdLevel,
    stages: Stages,
    stepper: Stepper<'a>,
    /// The unknowns at each time.
    solution: Vec<Lanes>,
    interpolated: Vec<Lanes>,
    switches: Switches,
}

/// A method with its workspace.
enum Stepper<'a> {
    DormandPrince,
    Rosenbrock(Rosenbrock<'a>),
    Radau(Radau<'a>),
}

/// Where each lane is among the times.
struct Schedule<'a> {
    times: &'a [Lanes],
    next: [usize; LANES],
    /// The time at `next`, or infinity after the last.
    due: Lanes,
    steps_since_output: Lanes,
}

impl<'a> Solver<'a> {
    /// A solver for the states and, if `sensitive`, their derivatives.
    pub fn new(
        problem: &'a Problem,
        sensitive: bool,
        entries: &'a [Entry],
        simd: SimdLevel,
    ) -> Self {
        let unknowns = problem.states * if sensitive { 1 + problem.varied.len() } else { 1 };
        let Problem { states, controls, .. } = *problem;
        let stepper = match problem.method {
            Method::DormandPrince => Stepper::DormandPrince,
            Method::Rosenbrock => Stepper::Rosenbrock(Rosenbrock::new(states, unknowns, entries)),
            Method::Radau => Stepper::Radau(Radau::new(states, unknowns, entries, controls)),
        };
        Self {
            problem,
            simd,
            stages: Stages::new(problem.parameters, unknowns),
            stepper,
            solution: vec![Lanes::ZERO; unknowns * problem.times],
            interpolated: vec![Lanes::ZERO; unknowns],
            switches: Switches::default(),
        }
    }

    /// Computes a [`Problem`]'s outputs. They are NaN in a lane that fails or is not wanted.
    pub fn solve(
        &mut self,
        equations: &mut dyn Equations,
        inputs: &[Lanes],
        outputs: &mut [Lanes],
        lanes: Mask,
    ) {
        let (problem, unknowns) = (self.problem, self.interpolated.len());
        let (states, times) = (problem.states, &inputs[problem.first_time()..]);
        let in_order = |lane: usize| {
            let all = || [&inputs[Problem::INITIAL_TIME]].into_iter().chain(times).map(|t| t[lane]);
            all().all(f64::is_finite) && all().is_sorted()
        };
        let lanes = wanted(inputs, lanes) & Mask::from_fn(in_order);
        self.start(equations, inputs, lanes);
        self.switches.find(equations, &mut self.stages.point, times[times.len() - 1], lanes);
        let sound =
            dispatch!(self.simd.level(), simd => self.march(simd, equations, inputs, lanes));

        let rows = self.solution.chunks_exact(unknowns);
        let values = rows.clone().flat_map(|row| &row[..states]);
        let (known, rates) = outputs.split_at_mut(self.solution.len().min(outputs.len()));
        publish(values.chain(rows.flat_map(|row| &row[states..])), known, sound);

        let rows = self.solution.chunks_exact(unknowns).zip(times);
        for ((row, &time), rates) in rows.zip(rates.chunks_mut(states)) {
            self.stages.current.copy_from_slice(row);
            self.stages.stay(time);
            self.stages.evaluate(equations, 0, sound);
            publish(self.stages.slopes[0].iter(), rates, sound);
        }
    }

    /// Sets the unknowns and stage 0 to their values at the initial time.
    fn start(&mut self, equations: &mut dyn Equations, inputs: &[Lanes], lanes: Mask) {
        let (problem, stages) = (self.problem, &mut self.stages);
        let (states, time) = (problem.states, inputs[Problem::INITIAL_TIME]);
        let parameters = &inputs[problem.first_parameter()..problem.first_time()];
        stages.point[1..=problem.parameters].copy_from_slice(parameters);
        stages.current.fill(Lanes::ZERO);
        stages.current[..states].copy_from_slice(&inputs[Problem::FIRST_STATE..][..states]);
        for (column, &input) in (1..stages.current.len() / states).zip(&problem.varied) {
            if input == Problem::INITIAL_TIME {
                // To start later is to start from where the flow would have come from.
                stages.stay(time);
                stages.evaluate(equations, 0, lanes);
                let backwards = stages.slopes[0][..states].iter().map(|rate| rate.map(|x| -x));
                stages.current[column * states..]
                    .iter_mut()
                    .zip(backwards)
                    .for_each(|(s, x)| *s = x);
            } else if input < problem.first_parameter() {
                stages.current[column * states + input - Problem::FIRST_STATE] = Lanes::splat(1.0);
            }
        }
        stages.stay(time);
        stages.evaluate(equations, 0, lanes);
    }

    /// Fills the solution of the `running` lanes, and returns those that reach the last time.
    #[inline(always)]
    fn march<S: Simd>(
        &mut self,
        simd: S,
        equations: &mut dyn Equations,
        inputs: &[Lanes],
        mut running: Mask,
    ) -> Mask {
        let times = &inputs[self.problem.first_time()..];
        let mut schedule =
            Schedule { times, next: [0; LANES], due: times[0], steps_since_output: Lanes::ZERO };
        let mut time = inputs[Problem::INITIAL_TIME].load(simd);
        let last = times[times.len() - 1].load(simd);
        let (zero, span) = (f64x8::splat(simd, 0.0), last - time);
        let mut proposed = (times[0].load(simd) - time) * 0.01;
        let (mut finished, mut just_rejected) = (Mask::NONE, Mask::NONE);
        let (allowed, mut attempts) = (work::allowance().load(simd), zero);
        let mut switch = self.switches.pass(Mask::NONE);

        while running.any() {
            work::poll();
            attempts = running.load(simd).select(attempts + 1.0, attempts);
            // An interpolant is unreliable for stiff components, so those methods visit each time.
            let stop = if self.problem.method.is_stiff() { schedule.due.load(simd) } else { last };
            let (before_switch, after_switch) = (switch[0].load(simd), switch[1].load(simd));
            let switches_first = before_switch.simd_le(stop);
            let stop = switches_first.select(before_switch, stop);
            let least = time.abs() * (4.0 * f64::EPSILON) + span * 1e-30;
            proposed = greater(proposed, least);
            let arrives = (time + proposed).simd_ge(stop);
            let rest = greater(stop - time, zero);
            let step = running.load(simd).select(arrives.select(rest, proposed), zero);
            let end = arrives.select(switches_first.select(after_switch, stop), time + step);
            let stages = &mut self.stages;
            match &mut self.stepper {
                Stepper::DormandPrince => {
                    dormand_prince::attempt(stages, equations, time, step, running)
                }
                Stepper::Rosenbrock(method) => {
                    method.attempt(stages, equations, time, step, running)
                }
                Stepper::Radau(method) => method.attempt(stages, equations, time, step, running),
            }

            let error = self.error(simd);
            let accepted = running & error.simd_le(1.0).into();
            let steps = schedule.steps_since_output.load(simd);
            schedule.steps_since_output = accepted.load(simd).select(steps + 1.0, steps).into();
            self.record(&mut schedule, [time, step, end], accepted);
            self.accept(simd, accepted);
            time = accepted.load(simd).select(end, time);
            let switched = accepted & (arrives & switches_first).into();
            if switched.any() {
                switch = self.switches.pass(switched);
                self.restart(equations, time, switched);
            }

            let mut next = step * growth(error);
            next = just_rejected.load(simd).select(-greater(-next, -step), next);
            // A step that was cut short says nothing against the longer one.
            proposed = (accepted.load(simd) & arrives).select(greater(next, proposed), next);
            just_rejected = !accepted;

            finished |= accepted & schedule.due.load(simd).simd_eq(f64::INFINITY).into();
            let stuck = !accepted & !Mask::from(step.simd_gt(least));
            let max_steps = self.problem.controls.max_steps as f64;
            let spent = Mask::from(schedule.steps_since_output.load(simd).simd_ge(max_steps));
            running &= !(finished | stuck | spent | attempts.simd_gt(allowed).into());
        }
        work::spend(attempts.into());
        finished
    }

    /// Replaces stage 0, which the step before a switch has left, by the rates after it.
    #[inline(always)]
    fn restart<S: Simd>(&mut self, equations: &mut dyn Equations, time: f64x8<S>, lanes: Mask) {
        self.stages.stay(time.into());
        self.stages.evaluate(equations, 1, lanes);
        let [first, second, ..] = &mut self.stages.slopes;
        copy_lanes(time.simd, lanes, second, first);
    }

    /// The greatest error as a multiple of its tolerance, or NaN if something is not finite.
    #[inline(always)]
    fn error<S: Simd>(&self, simd: S) -> f64x8<S> {
        let (controls, stages) = (self.problem.controls, &self.stages);
        let (mut worst, mut poison) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for (unknown, end) in stages.proposal().iter().enumerate() {
            let (end, error) = (end.load(simd), stages.errors[unknown].load(simd));
            let size = greater(end.abs(), stages.current[unknown].load(simd).abs());
            worst = greater(worst, error.abs() / (size * controls.relative + controls.absolute));
            poison += (end + error) * 0.0;
        }
        worst + poison
    }

    /// Stores the unknowns at each time that an accepted step from `start` to `end` has reached.
    #[inline(always)]
    fn record<S: Simd>(
        &mut self,
        schedule: &mut Schedule,
        [start, step, end]: [f64x8<S>; 3],
        accepted: Mask,
    ) {
        loop {
            let due = schedule.due.load(start.simd);
            let reached = accepted & due.simd_le(end).into();
            if reached.is_empty() {
                return;
            }
            let unknowns = if self.problem.method.is_stiff() {
                self.stages.proposal()
            } else {
                // A time within the rounding of a switch lies just beyond the step.
                let fraction = (due - start) / step;
                let fraction = fraction.simd_lt(1.0).select(fraction, f64x8::splat(due.simd, 1.0));
                dormand_prince::interpolate(&self.stages, step, fraction, &mut self.interpolated);
                &self.interpolated
            };
            for lane in reached.iter() {
                let row = &mut self.solution[schedule.next[lane] * unknowns.len()..];
                row.iter_mut().zip(unknowns).for_each(|(to, from)| to[lane] = from[lane]);
                schedule.next[lane] += 1;
                let next = schedule.times.get(schedule.next[lane]);
                schedule.due[lane] = next.map_or(f64::INFINITY, |time| time[lane]);
                schedule.steps_since_output[lane] = 0.0;
            }
        }
    }

    #[inline(always)]
    fn accept<S: Simd>(&mut self, simd: S, accepted: Mask) {
        let stages = &mut self.stages;
        copy_lanes(
            simd,
            accepted,
            &stages.point[1 + self.problem.parameters..],
            &mut stages.current,
        );
        if !self.problem.method.is_stiff() {
            dormand_prince::carry_over(simd, stages, accepted);
        }
    }
}

/// The greater of two, or `a` if either is NaN, on every instruction set.
#[inline(always)]
fn greater<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    b.simd_gt(a).select(b, a)
}

/// The factor, from 0.14 to 9, that would bring a fifth-order error just within its tolerance.
#[inline(always)]
fn growth<S: Simd>(error: f64x8<S>) -> f64x8<S> {
    let (least, most) = (f64x8::splat(error.simd, 1e-5), f64x8::splat(error.simd, 1e4));
    let error = error.simd_lt(most).select(greater(error, least), most);
    math::exp(math::log(error) * -0.2) * 0.9
}

/// Copies `from`, with NaN in the lanes that are not `sound`.
fn publish<'a>(from: impl Iterator<Item = &'a Lanes>, to: &mut [Lanes], sound: Mask) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = *from;
        (!sound).iter().for_each(|lane| to[lane] = f64::NAN);
    }
}
