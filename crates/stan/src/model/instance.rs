//! A program with its data and transformed data in place, and the ways to run the rest of it.

use std::sync::Mutex;

use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Cause, Fault, Ground};
use mcmc_core::work;
use mcmc_data::{Coding, Remark};
use mcmc_graph::{Expr, Graph};
use mcmc_model::context::Halt;
use mcmc_model::factor::starts::{Priors, Unbinder};
use mcmc_model::formulas::Formulas;
use mcmc_model::span::{Located, Span, Stop};
use mcmc_model::stack::on_large_stack;
use mcmc_model::value::Value;

use super::{ModelError, variables};
use crate::interpret::{Binder, Interpreter, MAX_NESTING, Parameter, unconstrained};
use crate::{Data, Program, data};

/// A program no deeper than this fits well inside the stack that any thread has.
const SHALLOW: usize = 100;

pub struct Instance {
    pub program: Program,
    globals: Vec<Value>,
    pub binder: Binder,
    pub labels: Vec<Coding>,
    /// What has been said of the data, and of starting values, whose sets are mostly alike.
    remarked: Mutex<Vec<Remark>>,
}

/// The record, in the current graph, of a run through the `model` block.
pub struct Trace<'a> {
    pub interpreter: Interpreter<'a>,
    pub parameters: Vec<Parameter<'a>>,
    /// The number of coordinates, which are the graph's inputs.
    pub dim: usize,
    /// What kept the transformed parameters or the `model` block from being recorded, if anything
    /// did. The terms and conditions are then incomplete.
    pub density_needs_values: Option<Span>,
}

impl Trace<'_> {
    /// Hands over the priors, as draws of the coordinates that `unbind` gives.
    pub fn take_priors(&mut self, unbind: Unbinder) -> Priors {
        std::mem::take(&mut self.interpreter.context.priors).finish(unbind)
    }
}

impl Instance {
    pub fn new(
        program: &Program,
        data: &Data,
        seed: u64,
        binder: Binder,
    ) -> Result<Self, ModelError> {
        let data = &data.completed(&data::declared(program, &program.data))?;
        data.remarks().iter().for_each(Remark::emit);
        let stored = data::declared(program, variables::declarations(program).map(|pair| pair.1));
        let labels = data.codings().iter().map(|one| one.clone().applied_to(&stored)).collect();
        let mut interpreter = Interpreter::new(program, &[]);
        interpreter.context.stream = Some(Stream::new(seed, 0, Purpose::Shared));
        interpreter.prints = true;
        let located = |stop: Box<Stop>| locate(program, &stop);
        for declaration in &program.data {
            let shape = interpreter.shape(declaration).map_err(located)?;
            let transform = interpreter.transform(&declaration.sized).map_err(located)?;
            interpreter
                .set(declaration.slot, data::bind(data, &declaration.name, &shape, &transform)?);
        }
        interpreter.run_block(&program.transformed_data).map_err(located)?;
        let instance = Instance {
            program: program.clone(),
            globals: interpreter.into_globals(),
            // A prior is examined in the same coordinates for every kernel.
            binder: unconstrained,
            labels,
            remarked: Mutex::default(),
        };
        let guesses = if program.is_prior_only { instance.examine_prior()? } else { Vec::new() };
        guesses.iter().for_each(Remark::emit);
        Ok(Instance { binder, remarked: [data.remarks(), &guesses].concat().into(), ..instance })
    }

    pub fn remarks(&self) -> Vec<Remark> {
        self.remarked.lock().expect("no holder panics").clone()
    }

    pub fn interpreter(&self) -> Interpreter<'_> {
        Interpreter::new(&self.program, &self.globals)
    }

    pub fn error(&self, stop: &Stop) -> ModelError {
        locate(&self.program, stop)
    }

    pub fn slow_path_note(&self, cause: Span) -> crate::SourceError {
        let message = "this needs values that vary from draw to draw, so its block is interpreted \
                       for each chain and runs far slower";
        self.program.sources.error(cause, message).into_note()
    }

    pub fn fault(&self, lane: usize, stop: &Stop) -> Fault {
        Fault { lane, message: self.error(stop).to_string() }
    }

    /// Records the log density as a function of the current graph's inputs.
    pub fn trace(&self, formulas: Formulas) -> Result<Trace<'_>, ModelError> {
        let mut interpreter = self.interpreter();
        (interpreter.drops_constants, interpreter.context.formulas) = (true, formulas);
        // A Gibbs sampler evaluates only terms, and so would not see an endless loop that adds none.
        interpreter.lane_loops = if formulas == Formulas::Conjugate { 0 } else { MAX_NESTING };
        if self.program.is_prior_only {
            interpreter.keep_ledger();
        }
        let parameters = interpreter.bind_parameters(self.binder, Expr::input);
        let parameters = parameters.map_err(|stop| self.error(&stop))?;
        for Parameter { declaration, transform, coordinates, .. } in &parameters {
            if !declaration.sized.unsized_type().is_integral() {
                let value = interpreter.get(declaration.slot).clone();
                interpreter.context.priors.watch(&value, transform, coordinates.clone());
            }
        }
        let needs_values = |run: Located<()>| match run {
            Ok(()) => Ok(None),
            Err(stop) if stop.halt == Halt::NeedsValues => Ok(Some(stop.span)),
            Err(stop) => Err(self.error(&stop)),
        };
        let transformed =
            needs_values(interpreter.run_block(&self.program.transformed_parameters))?;
        let density_needs_values = match transformed {
            None => needs_values(interpreter.run_block(&self.program.model))?,
            cause => cause,
        };
        if self.program.is_prior_only {
            if let Some(span) = density_needs_values {
                return Err(self.error(&Halt::NeedsValues.at(span)));
            }
            self.drop_likelihood(&mut interpreter);
        }
        interpreter.context.settle_density();
        Ok(Trace {
            interpreter,
            dim: parameters.last().map_or(0, |last| last.coordinates.end),
            parameters,
            density_needs_values,
        })
    }

    /// Runs the parameters and the transformed parameters.
    pub fn run_parameters<'a>(
        &self,
        interpreter: &mut Interpreter<'a>,
        coordinate: impl Fn(usize) -> Expr,
    ) -> Located<Vec<Parameter<'a>>> {
        let parameters = interpreter.bind_parameters(self.binder, coordinate)?;
        interpreter.run_block(&self.program.transformed_parameters).map(|()| parameters)
    }

    /// As [`on_large_stack`], for work at each draw, which starts a thread only if it must.
    pub fn with_stack<T: Send>(
        &self,
        job: impl FnOnce() -> Result<T, ModelError> + Send,
    ) -> Result<T, ModelError> {
        if self.program.depth <= SHALLOW { job() } else { on_large_stack(job) }
    }

    /// Runs the log density on plain numbers, for its messages.
    pub fn replay(&self, point: &[f64], prints: bool) -> Result<Option<Box<Stop>>, ModelError> {
        let job = || {
            let mut interpreter = self.interpreter();
            (interpreter.prints, interpreter.demands_finite_terms) = (prints, !prints);
            let run = self.run_parameters(&mut interpreter, |i| point[i].into());
            run.and_then(|_| interpreter.run(&self.program.model)).err()
        };
        // One lane's messages must not count as the work of the others.
        self.with_stack(|| Ok(work::metered(work::UNLIMITED, job).0))
    }

    pub fn explain_rejection(&self, point: &[f64]) -> Option<String> {
        self.cause_of_rejection(point).map(|cause| cause.message)
    }

    /// The statement that rejects `point`, if the interpreter finds one.
    pub fn cause_of_rejection(&self, point: &[f64]) -> Option<Cause> {
        let stop = self.replay(point, false).ok()??;
        let ground = if self.program.parameters.iter().any(|one| one.span == stop.span) {
            Ground::Declaration
        } else if tells_of_breakdown(message(&stop.halt)) {
            Ground::Breakdown
        } else {
            Ground::Support
        };
        Some(Cause::new(
            format!("{:?}", stop.span),
            &self.quote(message(&stop.halt), stop.span),
            ground,
        ))
    }

    /// A message with its position, and the first line of what stands there.
    pub fn quote(&self, message: &str, span: Span) -> String {
        let sources = &self.program.sources;
        let statement = sources.text(span).lines().next().unwrap_or_default();
        format!("{}, in `{statement}`", sources.error(span, message))
    }

    /// The coordinates of the parameters that `values` has, by the inverse of the binder.
    pub fn coordinates(
        &self,
        values: &Data,
        unbind: Unbinder,
    ) -> Result<Vec<Option<f64>>, ModelError> {
        let located = |stop: Box<Stop>| self.error(&stop);
        let names: Vec<&str> = self.program.parameters.iter().map(|one| &*one.name).collect();
        let values = &values.for_parameters(&names);
        let mut remarked = self.remarked.lock().expect("no holder panics");
        for remark in values.remarks() {
            if !remarked.contains(remark) {
                remark.emit();
                remarked.push(remark.clone());
            }
        }
        drop(remarked);
        Graph::new().record(|| {
            let (mut interpreter, mut point) = (self.interpreter(), Vec::new());
            // A parameter that is not given stays a node, which shows if a bound depends on it.
            let parameters =
                interpreter.bind_parameters(self.binder, Expr::input).map_err(located)?;
            for Parameter { declaration, shape, coordinates, .. } in parameters {
                let name = &declaration.name;
                if !values.contains(name) {
                    point.extend(coordinates.map(|_| None));
                    continue;
                }
                let transform = interpreter.transform(&declaration.sized).map_err(located)?;
                let value = data::bind(values, name, &shape, &transform)?;
                let invalid = |reason: &str| {
                    let message = format!("the starting value of `{name}` {reason}");
                    ModelError::from(self.program.sources.error(declaration.span, message))
                };
                let free = unbind(&transform, &value).map_err(|halt| match halt {
                    Halt::NeedsValues => invalid("needs those of the parameters in its constraint"),
                    halt => located(halt.at(declaration.span)),
                })?;
                if !free.iter().all(|x| x.is_finite()) {
                    return Err(invalid("must be finite and strictly inside its constraint"));
                }
                point.extend(free.into_iter().map(Some));
                interpreter.set(declaration.slot, value);
            }
            Ok(point)
        })
    }
}

/// Whether a message ends in a value that has overflowed, shows a NaN, or is a solver's. A term of
/// minus infinity is only a point without mass.
fn tells_of_breakdown(message: &str) -> bool {
    message.ends_with("inf") || ["NaN", "adds inf", "gave up"].iter().any(|s| message.contains(s))
}

fn locate(program: &Program, stop: &Stop) -> ModelError {
    program.sources.error(stop.span, message(&stop.halt)).into()
}

fn message(halt: &Halt) -> &str {
    match halt {
        Halt::Reject(message) | Halt::Invalid(message) | Halt::Limit(message) => message,
        Halt::NeedsValues => "this must not depend on parameters here",
    }
}
