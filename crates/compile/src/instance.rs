//! A program with its data in place, and the ways to run the rest of it.

use std::sync::Mutex;

use mcmc_core::target::{Cause, Fault, Ground};
use mcmc_core::work;
use mcmc_data::{Data, Remark};
use mcmc_graph::{Expr, Graph};
use mcmc_model::constraint::{Transform, is_integral};
use mcmc_model::context::{Context, Halt, Outcome};
use mcmc_model::factor::starts::{Priors, Unbinder};
use mcmc_model::formulas::Formulas;
use mcmc_model::span::{Located, Span, Stop};
use mcmc_model::stack::on_large_stack;
use mcmc_model::value::Value;

use crate::ModelError;
use crate::binding::{self, Binder, Parameter, unconstrained};
use crate::language::{Checked, Declaration, Joined, Journal, Manner, Run, Stage};
use crate::source::{SourceMap, message};
use crate::summed::Layout;

/// Which density of a program is wanted, and the room that there is for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Aim {
    /// Whether the likelihood is left out. A prior that is improper is then refused.
    pub is_prior_only: bool,
    /// Whether every log Jacobian is left out, so that the mode is that of the constrained parameters.
    pub omits_jacobian: bool,
    /// A model is refused, before it is compiled, if its chains cannot run within so many bytes.
    pub memory_cap: Option<u64>,
}

/// A program with its data, ready to be compiled.
pub struct Instance {
    pub(crate) joined: Box<dyn Joined>,
    aim: Aim,
    pub(crate) binder: Binder,
    /// How the inputs of its traces are numbered, if those have the integers summed out.
    pub(crate) summed: Option<Layout>,
    /// What has been said of the data, and of starting values, whose sets are mostly alike.
    remarked: Mutex<Vec<Remark>>,
}

/// The record, in the current graph, of a run through the log density.
pub struct Trace {
    pub context: Context,
    pub journal: Journal,
    pub parameters: Vec<Parameter>,
    /// The number of coordinates, which are the graph's inputs.
    pub dim: usize,
    /// What kept the log density from being recorded, if anything did. The terms and conditions are
    /// then incomplete.
    pub density_needs_values: Option<Span>,
}

impl Trace {
    /// Hands over the priors, as draws of the coordinates that `unbind` gives.
    pub fn take_priors(&mut self, unbind: Unbinder) -> Priors {
        std::mem::take(&mut self.context.priors).finish(unbind)
    }
}

impl Instance {
    /// Checks the data, and computes what follows from them with random numbers from `seed`.
    pub fn new(
        program: &dyn Checked,
        data: &Data,
        seed: u64,
        aim: Aim,
    ) -> Result<Self, ModelError> {
        on_large_stack(|| {
            let joined = program.join(data, seed, aim)?;
            // A prior is examined in the same coordinates for every kernel.
            let instance = Self {
                joined,
                aim,
                binder: unconstrained,
                summed: None,
                remarked: Mutex::default(),
            };
            let guesses = if aim.is_prior_only { instance.examine_prior()? } else { Vec::new() };
            guesses.iter().for_each(Remark::emit);
            Ok(Self { remarked: [instance.joined.remarks(), &guesses].concat().into(), ..instance })
        })
    }

    /// Whether some parameter is an integer, or holds one.
    pub fn has_integer_parameters(&self) -> bool {
        self.joined.integer_parameter().is_some()
    }

    pub(crate) fn with_binder(self, binder: Binder) -> Self {
        Self { binder, ..self }
    }

    pub(crate) fn remarks(&self) -> Vec<Remark> {
        self.remarked.lock().expect("no holder panics").clone()
    }

    pub(crate) fn sources(&self) -> &SourceMap {
        self.joined.sources()
    }

    /// A run with the careful formulas, which drops no constant.
    pub(crate) fn start(&self) -> Box<dyn Run + '_> {
        self.start_with(Manner::default())
    }

    pub(crate) fn start_with(&self, manner: Manner) -> Box<dyn Run + '_> {
        self.start_recording(Formulas::Careful, false, manner)
    }

    pub(crate) fn start_recording(
        &self,
        formulas: Formulas,
        keeps_ledger: bool,
        manner: Manner,
    ) -> Box<dyn Run + '_> {
        let mut context = Context::default();
        (context.formulas, context.ledger) = (formulas, keeps_ledger.then(Box::default));
        self.joined.start(context, Manner { omits_jacobian: self.aim.omits_jacobian, ..manner })
    }

    pub(crate) fn error(&self, stop: &Stop) -> ModelError {
        self.sources().stopped(stop).into()
    }

    pub(crate) fn slow_path_note(&self, cause: Span) -> crate::SourceError {
        let message = "this needs values that vary from draw to draw, so its block is interpreted \
                       for each chain and runs far slower";
        self.sources().error(cause, message).into_note()
    }

    pub(crate) fn fault(&self, lane: usize, stop: &Stop) -> Fault {
        Fault { lane, message: self.error(stop).to_string() }
    }

    /// Records the log density as a function of the current graph's inputs.
    pub(crate) fn trace(&self, formulas: Formulas) -> Result<Trace, ModelError> {
        let plain = || self.trace_on(formulas, Expr::input);
        self.summed.as_ref().map_or_else(plain, |layout| layout.trace(self))
    }

    /// The same with this `input` for each coordinate.
    pub(crate) fn trace_on(
        &self,
        formulas: Formulas,
        input: impl Fn(usize) -> Expr,
    ) -> Result<Trace, ModelError> {
        // A Gibbs sampler evaluates only terms, and so would not see an endless loop that adds none.
        let records_loops = formulas != Formulas::Conjugate;
        let manner = Manner { drops_constants: true, records_loops, ..Manner::default() };
        let mut run = self.start_recording(formulas, self.aim.is_prior_only, manner);
        let parameters = self.bind(&mut *run, input).map_err(|stop| self.error(&stop))?;
        for one in parameters.iter().filter(|one| !one.is_integer()) {
            let priors = &mut run.state().0.priors;
            priors.watch(&one.value, &one.declaration.transform, one.coordinates.clone());
        }
        let density_needs_values =
            match run.run(Stage::Transformed).and_then(|()| run.run(Stage::Density)) {
                Ok(()) => None,
                Err(stop) if stop.halt == Halt::NeedsValues && !self.aim.is_prior_only => {
                    Some(stop.span)
                }
                Err(stop) => return Err(self.error(&stop)),
            };
        let (context, journal) = run.state();
        let (mut context, mut journal) = (std::mem::take(context), std::mem::take(journal));
        if self.aim.is_prior_only {
            let mut eraser = context.leave_out_likelihood();
            for lanes in [&mut journal.fatal, &mut journal.printing] {
                *lanes = eraser.apply(&[*lanes])[0];
            }
        }
        context.settle_density();
        let dim = binding::dim(&parameters);
        Ok(Trace { context, journal, parameters, dim, density_needs_values })
    }

    /// Gives a run's parameters their values.
    pub(crate) fn bind(
        &self,
        run: &mut dyn Run,
        coordinate: impl Fn(usize) -> Expr,
    ) -> Located<Vec<Parameter>> {
        binding::bind(run, self.binder, self.aim.memory_cap, coordinate)
    }

    /// Runs the whole log density.
    pub(crate) fn run_density(
        &self,
        run: &mut dyn Run,
        coordinate: impl Fn(usize) -> Expr,
    ) -> Located<Vec<Parameter>> {
        let parameters = self.bind(run, coordinate)?;
        run.run(Stage::Transformed)?;
        run.run(Stage::Density).map(|()| parameters)
    }

    /// As [`on_large_stack`], for work at each draw, which starts a thread only if it must.
    pub(crate) fn with_stack<T: Send>(
        &self,
        job: impl FnOnce() -> Result<T, ModelError> + Send,
    ) -> Result<T, ModelError> {
        if self.joined.is_shallow() { job() } else { on_large_stack(job) }
    }

    /// Runs the log density on plain numbers, for its messages.
    pub(crate) fn replay(
        &self,
        point: &[f64],
        prints: bool,
    ) -> Result<Option<Box<Stop>>, ModelError> {
        let job = || {
            let manner = Manner { prints, demands_finite_terms: !prints, ..Manner::default() };
            self.run_density(&mut *self.start_with(manner), |i| point[i].into()).err()
        };
        // One lane's messages must not count as the work of the others.
        self.with_stack(|| Ok(work::metered(work::UNLIMITED, job).0))
    }

    pub(crate) fn explain_rejection(&self, point: &[f64]) -> Option<String> {
        self.cause_of_rejection(point).map(|cause| cause.message)
    }

    /// The statement that rejects `point`, if the interpreter finds one.
    pub(crate) fn cause_of_rejection(&self, point: &[f64]) -> Option<Cause> {
        let stop = self.replay(point, false).ok()??;
        let ground = if self.joined.declares_parameter(stop.span) {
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
    pub(crate) fn quote(&self, message: &str, span: Span) -> String {
        let sources = self.sources();
        let statement = sources.text(span).lines().next().unwrap_or_default();
        format!("{}, in `{statement}`", sources.error(span, message))
    }

    /// The coordinates of the parameters that `values` has, by the inverse of the binder.
    pub(crate) fn coordinates(
        &self,
        values: &Data,
        unbind: Unbinder,
    ) -> Result<Vec<Option<f64>>, ModelError> {
        let located = |stop: Box<Stop>| self.error(&stop);
        let values = &self.joined.gather_starts(values);
        let mut remarked = self.remarked.lock().expect("no holder panics");
        for remark in values.remarks() {
            if !remarked.contains(remark) {
                remark.emit();
                remarked.push(remark.clone());
            }
        }
        drop(remarked);
        Graph::new().record(|| {
            let (mut run, mut point) = (self.start(), Vec::new());
            for number in 0.. {
                let Some(declaration) = run.declare(number).map_err(located)? else { break };
                let Some(value) = self.joined.starting_value(values, &declaration)? else {
                    // It stays a node, which shows if a bound depends on it.
                    let first = point.len();
                    let bound =
                        binding::bind_one(&mut *run, declaration, self.binder, first, Expr::input);
                    point.resize(bound.map_err(located)?.coordinates.end, None);
                    continue;
                };
                let name = &declaration.name;
                let invalid = |reason: &str| {
                    let message = format!("the starting value of `{name}` {reason}");
                    ModelError::from(self.sources().error(declaration.span, message))
                };
                let free =
                    unbind_given(unbind, &declaration, &value).map_err(|halt| match halt {
                        Halt::NeedsValues => {
                            invalid("needs those of the parameters in its constraint")
                        }
                        halt => located(halt.at(declaration.span)),
                    })?;
                if !free.iter().flatten().all(|x| x.is_finite()) {
                    return Err(invalid("must be finite and strictly inside its constraint"));
                }
                point.extend(free);
                run.assign(number, value);
            }
            Ok(point)
        })
    }
}

/// The coordinates of a starting value, and `None` for each scalar that it leaves open.
fn unbind_given(
    unbind: Unbinder,
    declaration: &Declaration,
    value: &Value,
) -> Outcome<Vec<Option<f64>>> {
    let scalars = value.scalars();
    if scalars.iter().all(|x| x.is_constant()) {
        return Ok(unbind(&declaration.transform, value)?.into_iter().map(Some).collect());
    }
    let scalar = if is_integral(&declaration.shape) { Value::Int } else { Value::Real };
    let coordinate = |(x, bounds): (Expr, [Expr; 2])| {
        if !x.is_constant() {
            return Ok(None);
        }
        let [lower, upper] = bounds.map(|end| end.is_finite().is(1.0).then(|| end.into()));
        Ok(unbind(&Transform::Bounds { lower, upper }, &scalar(x))?.pop())
    };
    scalars.into_iter().zip(declaration.bounds()).map(coordinate).collect()
}

/// Whether a message ends in a value that has overflowed, shows a NaN, or is a solver's. A term of
/// minus infinity is only a point without mass.
fn tells_of_breakdown(message: &str) -> bool {
    message.ends_with("inf") || ["NaN", "adds inf", "gave up"].iter().any(|s| message.contains(s))
}
