//! What is stored with each draw: parameters, transformed parameters and generated quantities.

use std::sync::Once;

use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_core::target::{Block, Fault, Variable};
use mcmc_graph::{Expr, Machine, Tape};
use mcmc_model::context::Halt;
use mcmc_model::span::{Span, Stop};

use super::instance::{Instance, Trace};
use super::{ModelError, point_of, variables};
use crate::interpret::Interpreter;

pub struct Outputs {
    pub variables: Vec<Variable>,
    /// Where the generated quantities begin among the scalars.
    first_generated: usize,
    /// The tape ends with the number of failed conditions and the lanes with a fatal error.
    /// Without one, this says what in the source could not be recorded.
    tape: Result<Tape, Span>,
    warned: Once,
}

impl Outputs {
    /// Carries `trace` on through the generated quantities.
    pub fn compile(instance: &Instance, trace: &mut Trace<'_>) -> Result<Outputs, ModelError> {
        let variables = variables::declared(instance).map_err(|stop| instance.error(&stop))?;
        let fixed =
            variables.iter().filter(|variable| variable.block != Block::GeneratedQuantities);
        let first_generated = fixed.map(Variable::len).sum();
        let tape = match trace.transformed_needs_values {
            Some(cause) => Err(cause),
            None => match record(instance, &trace.interpreter) {
                Ok(outputs) => Ok(Tape::compile(&outputs)),
                Err(stop) if stop.halt == Halt::NeedsValues => Err(stop.span),
                Err(stop) if matches!(stop.halt, Halt::Reject(_)) => {
                    // The posterior is sound, and Stan would sample it.
                    let cause = instance.error(&stop);
                    tracing::warn!("the generated quantities of every draw are NaN: {cause}");
                    let mut outputs =
                        variables::scalars(&instance.program, &trace.interpreter, false);
                    outputs.resize(variables.iter().map(Variable::len).sum(), Expr::NAN);
                    outputs.extend([Expr::ZERO; 2]);
                    Ok(Tape::compile(&outputs))
                }
                Err(stop) => return Err(instance.error(&stop)),
            },
        };
        Ok(Outputs { variables, first_generated, tape, warned: Once::new() })
    }

    pub fn interpreted_because(&self) -> Option<Span> {
        self.tape.as_ref().err().copied()
    }

    /// Interpreted outputs may print, which must happen in the order of the draws.
    pub fn cost(&self) -> Option<usize> {
        self.tape.as_ref().ok().map(Tape::cost)
    }

    pub fn evaluator<'a>(
        &'a self,
        instance: &'a Instance,
        simd: SimdLevel,
    ) -> OutputsEvaluator<'a> {
        OutputsEvaluator { outputs: self, instance, simd, machine: None }
    }
}

fn record(instance: &Instance, traced: &Interpreter<'_>) -> Result<Vec<Expr>, Box<Stop>> {
    let block = &instance.program.generated_quantities;
    let mut run = traced.next_block();
    run.run_block(block)?;
    if !run.printing.is(0.0) {
        // A replay would print other random numbers than the tape drew.
        return Err(Halt::NeedsValues.at(block[0].span));
    }
    let mut outputs = variables::scalars(&instance.program, &run, true);
    run.context.settle_numbers(&outputs);
    let failures: Expr = run.context.conditions.iter().map(|holds| holds.is_zero()).sum();
    outputs.extend([failures + run.fatal, run.fatal]);
    Ok(outputs)
}

pub struct OutputsEvaluator<'a> {
    outputs: &'a Outputs,
    instance: &'a Instance,
    simd: SimdLevel,
    machine: Option<Machine<'a>>,
}

impl OutputsEvaluator<'_> {
    /// As in Stan, a draw whose generated quantities are rejected has NaN for all of them. So has
    /// an int that was never assigned, or has overflowed.
    pub fn evaluate(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        self.compute(position, active, streams, out)?;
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

    fn compute(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        let Ok(tape) = &self.outputs.tape else {
            return active.iter().try_for_each(|lane| {
                let (values, stop) = self.interpret(position, lane, &mut streams[lane], true)?;
                out.iter_mut().zip(values).for_each(|(out, value)| out[lane] = value);
                stop.map_or(Ok(()), |stop| self.fail(lane, &stop, out))
            });
        };
        let machine = self.machine.get_or_insert_with(|| tape.machine(self.simd));
        let mut unused = streams.clone();
        machine.run_drawing(position, out, active, streams);
        let (failures, fatal) = (machine.output(out.len()), machine.output(out.len() + 1));
        for lane in active.iter().filter(|&lane| failures[lane] != 0.0) {
            let is_fatal = fatal[lane] != 0.0;
            let message = "a condition failed for some random numbers".to_owned();
            let halt = if is_fatal { Halt::Invalid(message) } else { Halt::Reject(message) };
            let mut stop = halt.at(self.instance.program.generated_quantities[0].span);
            if is_fatal || !self.outputs.warned.is_completed() {
                // The interpreter may draw in another order, so it supplies only the words.
                let (_, replayed) = self.interpret(position, lane, &mut unused[lane], false)?;
                let alike = |other: &Stop| matches!(other.halt, Halt::Reject(_)) != is_fatal;
                stop = replayed.filter(|other| alike(other)).unwrap_or(stop);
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
        position: &[Lanes],
        lane: usize,
        stream: &mut Stream,
        prints: bool,
    ) -> Result<(Vec<f64>, Option<Box<Stop>>), Fault> {
        let (instance, point) = (self.instance, point_of(position, lane));
        let job = || {
            let mut run = instance.interpreter();
            let started = instance.run_parameters(&mut run, |i| point[i].into()).map(drop);
            started.map_err(|stop| instance.error(&stop))?;
            (run.context.stream, run.prints) = (Some(stream.clone()), prints);
            run.context.indices_vary = self.outputs.tape.is_err();
            let stop = run.run_block(&instance.program.generated_quantities).err();
            *stream = run.context.stream.take().expect("it was just set");
            let scalars = variables::scalars(&instance.program, &run, stop.is_none());
            Ok((scalars.iter().map(|x| x.as_constant().unwrap_or(f64::NAN)).collect(), stop))
        };
        instance.with_stack(job).map_err(|error| Fault { lane, message: error.to_string() })
    }
}
