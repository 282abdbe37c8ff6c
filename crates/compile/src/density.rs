//! The log density and its gradient.

use std::sync::OnceLock;

use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::Fault;
use mcmc_core::work;
use mcmc_graph::{Expr, Graph, Machine, Substitution, Tape, gradient, optimise};
use mcmc_model::context::Halt;
use mcmc_model::formulas::Formulas;
use mcmc_model::span::{Located, Span, Stop};
use mcmc_model::stack::on_large_stack;

use crate::ModelError;
use crate::instance::{Instance, Trace};
use crate::outputs::point_of;

const FATAL: f64 = 2.0;

pub enum Density {
    Compiled {
        tapes: Box<Tapes>,
        /// If those hold quick formulas: the careful ones, compiled when a point first needs them.
        careful: Option<OnceLock<Box<Tapes>>>,
    },
    /// The run that the graph records depends on the point, because of what is at this place.
    Interpreted(Span),
}

/// Each tape ends with the log density, and then 1 in the lanes that reach a `print` and
/// [`FATAL`] in those that reach a fatal error. The interpreter replays both.
pub struct Tapes {
    value: Tape,
    with_gradient: Tape,
}

impl Tapes {
    fn compile(trace: &Trace) -> Box<Tapes> {
        let Trace { context, journal, .. } = trace;
        let conditions = [&context.conditions[..], &context.limits].concat();
        let sum = Expr::sum(context.terms.iter().copied());
        let (sum, conditions) = context.factorisations.fuse(sum, conditions);
        let log_density = optimise(sum, &conditions);
        let results = [log_density, journal.fatal.select(FATAL, journal.printing)];
        let inputs: Vec<Expr> = (0..trace.dim).map(Expr::input).collect();
        let mut outputs = gradient(log_density, &inputs);
        outputs.extend(results);
        Box::new(Tapes { value: Tape::compile(&results), with_gradient: Tape::compile(&outputs) })
    }
}

/// Without the gradient and with it. Most kernels need only one.
#[derive(Default)]
struct Machines<'a>([Option<Machine<'a>>; 2]);

impl<'a> Machines<'a> {
    /// The last two outputs of the tape.
    fn run(
        &mut self,
        (tapes, simd): (&'a Tapes, SimdLevel),
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> [Lanes; 2] {
        let which = usize::from(!gradient.is_empty());
        let tape = [&tapes.value, &tapes.with_gradient][which];
        let machine = self.0[which].get_or_insert_with(|| tape.machine(simd));
        machine.run(position, gradient, active);
        [machine.output(gradient.len()), machine.output(gradient.len() + 1)]
    }
}

impl Density {
    pub fn compile(trace: &Trace) -> Density {
        if let Some(cause) = trace.density_needs_values {
            return Density::Interpreted(cause);
        }
        let has_limits = !trace.context.limits.is_empty();
        Density::Compiled { tapes: Tapes::compile(trace), careful: has_limits.then(OnceLock::new) }
    }

    pub fn interpreted_because(&self) -> Option<Span> {
        if let Density::Interpreted(cause) = self { Some(*cause) } else { None }
    }

    pub fn gradient_tape(&self) -> Option<&Tape> {
        match self {
            Density::Compiled { tapes, .. } => Some(&tapes.with_gradient),
            Density::Interpreted(_) => None,
        }
    }

    pub fn evaluator<'a>(
        &'a self,
        instance: &'a Instance,
        simd: SimdLevel,
    ) -> DensityEvaluator<'a> {
        DensityEvaluator {
            density: self,
            instance,
            simd,
            machines: Machines::default(),
            careful_machines: Machines::default(),
            limit: None,
            work: Lanes::ZERO,
        }
    }
}

pub struct DensityEvaluator<'a> {
    density: &'a Density,
    instance: &'a Instance,
    simd: SimdLevel,
    machines: Machines<'a>,
    careful_machines: Machines<'a>,
    /// The most steps that each lane may take, and those that it took last.
    pub limit: Option<Lanes>,
    pub work: Lanes,
}

impl<'a> DensityEvaluator<'a> {
    /// The log density, and its gradient unless `gradient` is empty.
    pub fn evaluate(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let Some(limit) = self.limit else { return self.compute(position, active, gradient) };
        let (result, work) = work::metered(limit, || self.compute(position, active, gradient));
        self.work = work;
        let log_density = result?;
        Ok(Lanes::from_fn(|lane| {
            if work[lane] > limit[lane] { f64::NEG_INFINITY } else { log_density[lane] }
        }))
    }

    fn compute(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let Density::Compiled { tapes, careful } = self.density else {
            return self.interpret(position, active, gradient);
        };
        let mut results = self.machines.run((tapes, self.simd), position, active, gradient);
        if let Some(careful) = careful
            && let again = active & Mask::from_fn(|lane| !results[0][lane].is_finite())
            && let Some(lane) = again.iter().next()
        {
            let tapes = self
                .careful(careful)
                .map_err(|error| Fault { lane, message: error.to_string() })?;
            let mut slopes = gradient.to_vec();
            let better =
                self.careful_machines.run((tapes, self.simd), position, again, &mut slopes);
            for (old, new) in results.iter_mut().chain(gradient).zip(better.iter().chain(&slopes)) {
                again.iter().for_each(|lane| old[lane] = new[lane]);
            }
        }
        let [log_density, replayed] = results;
        if replayed != Lanes::ZERO {
            let allowance = work::allowance();
            for lane in
                active.iter().filter(|&lane| replayed[lane] != 0.0 && allowance[lane] >= 0.0)
            {
                self.replay(lane, &point_of(position, lane), replayed[lane] == FATAL)?;
            }
        }
        Ok(log_density)
    }

    fn careful(&self, cell: &'a OnceLock<Box<Tapes>>) -> Result<&'a Tapes, ModelError> {
        if let Some(tapes) = cell.get() {
            return Ok(tapes);
        }
        let instance = self.instance;
        let compile = || instance.trace(Formulas::Careful).map(|trace| Tapes::compile(&trace));
        let tapes = on_large_stack(|| Graph::new().record(compile))?;
        Ok(cell.get_or_init(|| tapes))
    }

    /// On plain numbers any bad index looks fatal, so the caller says whether the lane may be.
    fn replay(&self, lane: usize, point: &[f64], may_be_fatal: bool) -> Result<(), Fault> {
        match self.instance.replay(point, true) {
            Ok(Some(stop)) if may_be_fatal => self.unless_fatal(lane, &stop),
            Ok(_) => Ok(()),
            Err(error) => Err(Fault { lane, message: error.to_string() }),
        }
    }

    fn unless_fatal(&self, lane: usize, stop: &Stop) -> Result<(), Fault> {
        if let Halt::Reject(_) = stop.halt { Ok(()) } else { Err(self.instance.fault(lane, stop)) }
    }

    fn interpret(
        &self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let mut log_density = Lanes::splat(f64::NEG_INFINITY);
        let (instance, derivatives) = (self.instance, gradient.len());
        for lane in active.iter() {
            let point = point_of(position, lane);
            if !point.iter().all(|x| x.is_finite()) {
                continue;
            }
            let limit = work::allowance()[lane];
            let job = || Graph::new().record(|| at_point(instance, &point, derivatives));
            let (result, work) = instance
                .with_stack(|| Ok(work::metered(Lanes::splat(limit), job)))
                .map_err(|error| Fault { lane, message: error.to_string() })?;
            work::spend(Lanes::from_fn(|other| if other == lane { work[0] } else { 0.0 }));
            match result {
                _ if work[0] > limit => {}
                Ok((values, prints)) => {
                    log_density[lane] = values[derivatives];
                    gradient.iter_mut().zip(values).for_each(|(slope, x)| slope[lane] = x);
                    if prints {
                        self.replay(lane, &point, false)?;
                    }
                }
                Err(stop) => {
                    // On plain numbers the message has its values, and an earlier rejection shows.
                    if !matches!(stop.halt, Halt::Reject(_)) {
                        self.replay(lane, &point, true)?;
                    }
                }
            }
        }
        Ok(log_density)
    }
}

/// Records the path that `point` takes. Returns the first derivatives and then the log density,
/// and whether the path prints.
fn at_point(instance: &Instance, point: &[f64], derivatives: usize) -> Located<(Vec<f64>, bool)> {
    let inputs: Vec<Expr> = (0..point.len()).map(Expr::input).collect();
    let mut run = instance.start();
    let values = point.iter().copied().map(Expr::constant);
    run.state().0.point = Some(Substitution::new(inputs.iter().copied().zip(values)));
    instance.run_density(&mut *run, |i| inputs[i])?;

    let (context, journal) = run.state();
    context.settle_density();
    let required = context.conditions.iter().map(|holds| holds.select(0.0, f64::NEG_INFINITY));
    let log_density = Expr::sum(context.terms.iter().copied().chain(required));
    let mut results = gradient(log_density, &inputs[..derivatives]);
    results.push(log_density);
    let results = context.point.as_mut().expect("it was just set").apply(&results);
    let number = |x: &Expr| x.as_constant().unwrap_or(f64::NAN);
    Ok((results.iter().map(number).collect(), !journal.printing.is(0.0)))
}
