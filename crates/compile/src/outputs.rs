//! What is stored with each draw: parameters, transformed parameters and generated quantities.
//!
//! The last two are computed from the stored parameters, in a graph that knows no transform. So
//! they can be computed again later to the same bits, where `log(exp(u))` would have folded to `u`.

use std::cell::Cell;
use std::sync::Once;

use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Block, Fault, Variable};
use mcmc_graph::{Expr, Graph, Machine, Tape};
use mcmc_model::constraint::Transform;
use mcmc_model::context::Halt;
use mcmc_model::span::{Located, Span, Stop};

use crate::ModelError;
use crate::binding::bind_stored;
use crate::instance::Instance;
use crate::language::{Manner, Run, Stage};

/// The outputs as a function of the sampler's coordinates.
pub struct Outputs {
    /// From the coordinates to the stored parameters.
    constraining: Tape,
    pub derived: Derived,
}

impl Outputs {
    pub fn compile(instance: &Instance) -> Result<Outputs, ModelError> {
        let constraining = Graph::new().record(|| {
            let mut run = instance.start();
            instance.bind(&mut *run, Expr::input)?;
            Ok(Tape::compile(&run.scalars(Block::Parameters)?))
        });
        let constraining = constraining.map_err(|stop: Box<Stop>| instance.error(&stop))?;
        Ok(Outputs { constraining, derived: Derived::compile(instance)? })
    }

    pub fn interpreted_because(&self) -> Option<Span> {
        self.derived.interpreted_because()
    }

    /// Interpreted outputs may print, which must happen in the order of the draws.
    pub fn cost(&self) -> Option<usize> {
        self.derived.tape.as_ref().ok().map(|tape| tape.cost() + self.constraining.cost())
    }

    pub fn evaluator<'a>(
        &'a self,
        instance: &'a Instance,
        simd: SimdLevel,
    ) -> OutputsEvaluator<'a> {
        let deriving = self.derived.evaluator(instance, simd, false);
        OutputsEvaluator { tape: &self.constraining, machine: None, stored: Vec::new(), deriving }
    }
}

pub struct OutputsEvaluator<'a> {
    tape: &'a Tape,
    machine: Option<Machine<'a>>,
    stored: Vec<Lanes>,
    deriving: Deriving<'a>,
}

impl OutputsEvaluator<'_> {
    /// The scalars of the parameters.
    pub fn constrain(&mut self, position: &[Lanes], active: Mask, out: &mut [Lanes]) {
        let machine = self.machine.get_or_insert_with(|| self.tape.machine(self.deriving.simd));
        machine.run(position, out, active);
    }

    pub fn evaluate(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        let parameters = self.deriving.outputs.parameters;
        self.constrain(position, active, &mut out[..parameters]);
        if parameters == out.len() && self.deriving.instance.joined.generated_span().is_none() {
            self.deriving.own_streams(streams, active);
            return Ok(());
        }
        self.stored.clear();
        self.stored.extend_from_slice(&out[..parameters]);
        self.deriving.evaluate(&self.stored, active, streams, out)
    }
}

/// The outputs as a function of the stored parameters.
pub struct Derived {
    pub variables: Vec<Variable>,
    /// The scalars of the parameters.
    parameters: usize,
    /// Whether each of them is sampled. A BUGS variable may have data and gaps among its unknowns.
    pub is_sampled: Vec<bool>,
    /// Where the generated quantities begin among the scalars.
    first_generated: usize,
    /// The tape ends with the number of failed conditions, the lanes with a fatal error, and the
    /// number of conditions that failed before the generated quantities.
    /// Without one, this says what in the source could not be recorded.
    tape: Result<Tape, Span>,
    warned: Once,
}

impl Derived {
    pub fn compile(instance: &Instance) -> Result<Derived, ModelError> {
        Graph::new().record(|| Self::record(instance)).map_err(|stop| instance.error(&stop))
    }

    fn record(instance: &Instance) -> Located<Derived> {
        let variables = instance.joined.variables()?;
        let count = |block| -> usize {
            variables.iter().filter(|one| one.block == block).map(Variable::len).sum()
        };
        let parameters = count(Block::Parameters);
        let first_generated = parameters + count(Block::TransformedParameters);
        let mut run = instance.start_with(Manner { records_loops: true, ..Manner::default() });
        let mut is_sampled = vec![false; parameters];
        let marks = Cell::from_mut(&mut is_sampled[..]).as_slice_of_cells();
        let input = |at: usize| {
            marks[at].set(true);
            Expr::input(at)
        };
        let recorded = run_stored(&mut *run, input).and_then(|()| {
            let mut outputs = match generated(instance, &*run) {
                Err(stop) if matches!(stop.halt, Halt::Reject(_)) => {
                    // The posterior is sound, and Stan would sample it.
                    let cause = instance.error(&stop);
                    tracing::warn!("the generated quantities of every draw are NaN: {cause}");
                    let mut outputs = scalars(&mut *run, false)?;
                    outputs.resize(first_generated + count(Block::GeneratedQuantities), Expr::NAN);
                    outputs.extend([Expr::ZERO; 2]);
                    outputs
                }
                outputs => outputs?,
            };
            outputs.push(failures(&mut *run));
            Ok(Tape::compile(&outputs))
        });
        let tape = match recorded {
            Err(stop) if stop.halt == Halt::NeedsValues => Err(stop.span),
            tape => Ok(tape?),
        };
        Ok(Derived {
            variables,
            parameters,
            is_sampled,
            first_generated,
            tape,
            warned: Once::new(),
        })
    }

    pub fn interpreted_because(&self) -> Option<Span> {
        self.tape.as_ref().err().copied()
    }

    /// One that `checks` fails at parameters that the model cannot have.
    pub fn evaluator<'a>(
        &'a self,
        instance: &'a Instance,
        simd: SimdLevel,
        checks: bool,
    ) -> Deriving<'a> {
        let has_integers = instance.has_integer_parameters();
        Deriving { outputs: self, instance, simd, checks, has_integers, machine: None }
    }
}

/// Runs the transformed parameters on the `stored` ones. Only bounds are checked, since a simplex
/// that was written to a few digits no longer sums to 1.
fn run_stored(run: &mut dyn Run, stored: impl Fn(usize) -> Expr) -> Located<()> {
    bind_stored(run, stored, |context, transform, value| match transform {
        Transform::Bounds { .. } => transform.check(context, "the value", value),
        _ => Ok(()),
    })?;
    run.run(Stage::Transformed)
}

/// The stored scalars of a finished run.
fn scalars(run: &mut dyn Run, with_generated: bool) -> Located<Vec<Expr>> {
    let mut scalars = run.scalars(Block::Parameters)?;
    scalars.extend(run.scalars(Block::TransformedParameters)?);
    if with_generated {
        scalars.extend(run.scalars(Block::GeneratedQuantities)?);
    }
    Ok(scalars)
}

fn failures(run: &mut dyn Run) -> Expr {
    let (context, journal) = run.state();
    context.conditions.iter().map(|holds| holds.is_zero()).sum::<Expr>() + journal.fatal
}

fn generated(instance: &Instance, traced: &dyn Run) -> Located<Vec<Expr>> {
    let mut run = traced.continued();
    run.run(Stage::Generated)?;
    let mut outputs = scalars(&mut *run, true)?;
    let (context, journal) = run.state();
    if !journal.printing.is(0.0) {
        // A replay would print other random numbers than the tape drew.
        return Err(Halt::NeedsValues.at(instance.joined.generated_span().unwrap_or_default()));
    }
    context.settle_numbers(&outputs);
    let fatal = journal.fatal;
    outputs.extend([failures(&mut *run), fatal]);
    Ok(outputs)
}

/// New streams, each seeded by the next number of one of the `streams`.
pub fn offshoots(streams: &mut [Stream; LANES], active: Mask, purpose: Purpose) -> [Stream; LANES] {
    let mut offshoots = streams.clone();
    for lane in active.iter() {
        offshoots[lane] = Stream::new(streams[lane].uniform().to_bits(), 0, purpose);
    }
    offshoots
}

/// One lane's numbers.
pub fn point_of(position: &[Lanes], lane: usize) -> Vec<f64> {
    position.iter().map(|coordinate| coordinate[lane]).collect()
}

/// Computes the outputs of one group's draws from their stored parameters.
pub struct Deriving<'a> {
    outputs: &'a Derived,
    instance: &'a Instance,
    simd: SimdLevel,
    checks: bool,
    has_integers: bool,
    machine: Option<Machine<'a>>,
}

impl Deriving<'_> {
    /// As in Stan, a draw whose generated quantities are rejected has NaN for all of them. So has
    /// an int that was never assigned, or has overflowed.
    pub fn evaluate(
        &mut self,
        stored: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        let mut own = self.own_streams(streams, active);
        self.compute(stored, active, own.as_mut().unwrap_or(streams), out)?;
        let mut start = 0;
        for variable in &self.outputs.variables {
            let scalars = &mut out[start..][..variable.len()];
            start += scalars.len();
            for ints in scalars.iter_mut().filter(|_| variable.integer) {
                *ints = ints.map(|x| if x.abs() <= f64::from(i32::MAX) { x } else { f64::NAN });
            }
        }
        Ok(())
    }

    /// Summed integers are drawn from the output streams too. So that neither use shifts the other's
    /// numbers, each has offshoots, and the streams themselves advance by one number for each draw.
    fn own_streams(&self, streams: &mut [Stream; LANES], active: Mask) -> Option<[Stream; LANES]> {
        self.has_integers.then(|| offshoots(streams, active, Purpose::Output))
    }

    fn compute(
        &mut self,
        stored: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        let Ok(tape) = &self.outputs.tape else {
            return active.iter().try_for_each(|lane| {
                let (values, stop) = self.interpret(stored, lane, &mut streams[lane], true)?;
                out.iter_mut().zip(values).for_each(|(out, value)| out[lane] = value);
                stop.map_or(Ok(()), |stop| self.fail(lane, &stop, out))
            });
        };
        let machine = self.machine.get_or_insert_with(|| tape.machine(self.simd));
        let mut unused = streams.clone();
        machine.run_drawing(stored, out, active, streams);
        let [failures, fatal, invalid] = [0, 1, 2].map(|at| machine.output(out.len() + at));
        for lane in active.iter().filter(|&lane| self.checks && invalid[lane] != 0.0) {
            self.interpret(stored, lane, &mut unused[lane].clone(), false)?;
        }
        for lane in active.iter().filter(|&lane| failures[lane] != 0.0) {
            let is_fatal = fatal[lane] != 0.0;
            let message = "a condition failed for some random numbers".to_owned();
            let halt = if is_fatal { Halt::Invalid(message) } else { Halt::Reject(message) };
            let mut stop = halt.at(self.instance.joined.generated_span().unwrap_or_default());
            if is_fatal || !self.outputs.warned.is_completed() {
                // The interpreter may draw in another order, so it supplies only the words.
                let replayed = self.interpret(stored, lane, &mut unused[lane], false).ok();
                let alike = |other: &Stop| matches!(other.halt, Halt::Reject(_)) != is_fatal;
                stop = replayed.and_then(|run| run.1).filter(|other| alike(other)).unwrap_or(stop);
            }
            self.fail(lane, &stop, out)?;
        }
        Ok(())
    }

    fn fail(&self, lane: usize, stop: &Stop, out: &mut [Lanes]) -> Result<(), Fault> {
        if !matches!(stop.halt, Halt::Reject(_)) {
            return Err(self.instance.fault(lane, stop));
        }
        self.outputs.warned.call_once(|| {
            let cause = self.instance.error(stop);
            tracing::warn!("the generated quantities of some draws are NaN: {cause}");
        });
        out[self.outputs.first_generated..].iter_mut().for_each(|out| out[lane] = f64::NAN);
        Ok(())
    }

    /// One lane's scalars, which lack the generated quantities if the run stopped.
    fn interpret(
        &self,
        stored: &[Lanes],
        lane: usize,
        stream: &mut Stream,
        prints: bool,
    ) -> Result<(Vec<f64>, Option<Box<Stop>>), Fault> {
        let (instance, point) = (self.instance, point_of(stored, lane));
        let job = || {
            let (mut run, located) = (instance.start(), |stop: Box<Stop>| instance.error(&stop));
            run_stored(&mut *run, |i| point[i].into()).map_err(located)?;
            let (context, journal) = run.state();
            (context.stream, journal.manner.prints) = (Some(stream.clone()), prints);
            context.indices_vary = self.outputs.tape.is_err();
            let stop = run.run(Stage::Generated).err();
            *stream = run.state().0.stream.take().expect("it was just set");
            let scalars = scalars(&mut *run, stop.is_none()).map_err(located)?;
            Ok((scalars.iter().map(|x| x.as_constant().unwrap_or(f64::NAN)).collect(), stop))
        };
        instance.with_stack(job).map_err(|error| Fault { lane, message: error.to_string() })
    }
}
