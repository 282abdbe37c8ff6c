//! A model's log likelihood by observation, and its density, at many points at once.

use std::ops::Range;
use std::sync::Mutex;

use mcmc_compile::Model;
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{LaneTarget, Variable};
use mcmc_diag::words::{count, list};
use mcmc_model::factor::{Compiled, Observations, Role, Span};
use ndarray::{Array2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::{FEWEST, NAMED, VARIABLE};
use crate::{Error, Result, Warning};

/// The draws that one thread takes at a time.
const SHARE: usize = 32 * LANES;
/// The vector operations that an interpreted block is taken to cost.
const INTERPRETED_COST: usize = 10_000_000;

pub struct Likelihood {
    pub model: Model,
    terms: Terms,
    pub observations: usize,
    /// The observed numbers, in order, if the model shows them.
    pub outcomes: Option<Vec<f64>>,
    pub notes: Vec<Warning>,
}

enum Terms {
    /// The model's own variable, and where it starts among the outputs.
    Declared(Variable, usize),
    Factors(Box<Mutex<Observations>>),
}

/// Some numbers for each point.
pub enum Function {
    Density,
    Outputs(Range<usize>),
    Compiled(Box<Compiled>),
}

impl Likelihood {
    pub fn of(model: Model) -> Result<Self> {
        let variables = model.variables();
        let is_pointwise = |one: &Variable| one.name == VARIABLE && one.len() >= FEWEST;
        if let Some(at) = variables.iter().position(is_pointwise) {
            let (variable, first) =
                (&variables[at], variables[..at].iter().map(Variable::len).sum());
            let (observations, terms) = (variable.len(), Terms::Declared(variable.clone(), first));
            return Ok(Self { model, terms, observations, outcomes: None, notes: Vec::new() });
        }
        let help = format!("compute the log likelihood of each observation as `{VARIABLE}`");
        let refusal = |error: Error| error.with_help(&help);
        let mut all = model.observations().map_err(Error::located).map_err(refusal)?;
        if let [span] = all.spans[..] {
            let message = "the likelihood does not split: this is its only observation";
            return Err(refusal(Error::located(model.locate(span, message))));
        }
        if all.outcomes.is_none()
            && let Some(span) = doubtful_prior(&model)?
        {
            let message =
                "this may be a prior, or the Jacobian of an outcome that the model transforms";
            return Err(refusal(Error::located(model.locate(span, message))));
        }
        Ok(Self {
            notes: notes(&model, &all),
            observations: all.spans.len(),
            outcomes: all.outcomes.take(),
            terms: Terms::Factors(Box::new(all.into())),
            model,
        })
    }

    pub fn is_declared(&self) -> bool {
        matches!(self.terms, Terms::Declared(..))
    }

    /// What a message calls an observation.
    pub fn name(&self, observation: usize) -> String {
        match &self.terms {
            Terms::Declared(variable, _) => format!("`{}`", variable.element_name(observation)),
            Terms::Factors(_) => format!("observation {}", observation + 1),
        }
    }

    /// The log likelihood of some observations.
    pub fn function(&self, observations: Range<usize>) -> Function {
        match &self.terms {
            Terms::Declared(_, at) => {
                Function::Outputs(at + observations.start..at + observations.end)
            }
            Terms::Factors(all) => Function::Compiled(
                all.lock().expect("no holder panics").compile(observations).into(),
            ),
        }
    }

    /// Roughly how many vector operations a group of points takes.
    pub fn cost(&self, function: &Function) -> usize {
        match function {
            Function::Density => self.model.gradient_cost().unwrap_or(INTERPRETED_COST),
            Function::Outputs(_) => self.model.output_cost().unwrap_or(INTERPRETED_COST),
            Function::Compiled(compiled) => compiled.tape().cost(),
        }
    }

    /// A column of values for each of the points that `place` writes. A failure gives NaN.
    pub fn evaluate(
        &self,
        function: &Function,
        points: usize,
        place: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Array2<f64> {
        let (width, rows) = match function {
            Function::Density => (1, 0..1),
            Function::Outputs(rows) => {
                (self.model.variables().iter().map(Variable::len).sum(), rows.clone())
            }
            Function::Compiled(compiled) => (compiled.outputs(), 0..compiled.outputs()),
        };
        let fill = |(share, mut values): (usize, ArrayViewMut2<f64>)| {
            let (mut run, dim) = (self.runner(function), self.model.dim());
            let (mut point, mut position) = (vec![0.0; dim], vec![Lanes::ZERO; dim]);
            let mut outputs = vec![Lanes::ZERO; width];
            for (group, mut values) in values.axis_chunks_iter_mut(Axis(1), LANES).enumerate() {
                let lanes = values.ncols();
                for lane in 0..lanes {
                    place(share * SHARE + group * LANES + lane, &mut point);
                    position.iter_mut().zip(&point).for_each(|(all, &x)| all[lane] = x);
                }
                if !run(&position, Mask::first(lanes), &mut outputs) {
                    outputs.fill(Lanes([f64::NAN; LANES]));
                }
                for (row, output) in values.rows_mut().into_iter().zip(&outputs[rows.clone()]) {
                    row.into_slice()
                        .expect("a row is adjacent")
                        .copy_from_slice(&output.0[..lanes]);
                }
            }
        };
        let mut values = Array2::zeros((rows.len(), points));
        let shares = Vec::from_iter(values.axis_chunks_iter_mut(Axis(1), SHARE));
        shares.into_par_iter().enumerate().for_each(fill);
        values
    }

    fn runner<'a>(&'a self, function: &'a Function) -> Runner<'a> {
        let simd = SimdLevel::detect();
        match function {
            Function::Density => {
                let mut evaluator = self.model.evaluator(simd);
                Box::new(move |position, active, out| {
                    evaluator.log_density(position, active).map(|value| out[0] = value).is_ok()
                })
            }
            Function::Outputs(_) => {
                let mut evaluator = self.model.evaluator(simd);
                let mut streams = Stream::group(0, 0, Purpose::Output);
                Box::new(move |position, active, out| {
                    evaluator.outputs(position, active, &mut streams, out).is_ok()
                })
            }
            Function::Compiled(compiled) => {
                let mut machine = compiled.tape().machine(simd);
                Box::new(move |position, active, out| {
                    machine.run(position, out, active);
                    true
                })
            }
        }
    }
}

/// Evaluates a group of points, and says whether it could.
type Runner<'a> = Box<dyn FnMut(&[Lanes], Mask, &mut [Lanes]) -> bool + 'a>;

/// A formula that was guessed to be prior, in a model whose likelihood is a guess too. After
/// `(y - mu) / s ~ std_normal()`, the term `-N * log(s)` belongs to the observations.
fn doubtful_prior(model: &Model) -> Result<Option<Span>> {
    let guesses = model.factors().map_err(Error::located)?.guesses();
    let first = |role| guesses.iter().find(|guess| guess.1 == role).map(|guess| guess.0);
    Ok(first(Role::Likelihood).and(first(Role::Prior)))
}

/// Says what was taken for an observation, where that is not plain.
fn notes(model: &Model, all: &Observations) -> Vec<Warning> {
    let mut statements: Vec<(Span, usize)> = Vec::new();
    for &span in &all.spans {
        match statements.iter_mut().find(|known| known.0 == span) {
            Some(known) => known.1 += 1,
            None => statements.push((span, 1)),
        }
    }
    let mut notes = Vec::new();
    if statements.len() > 1 {
        let describe = |&(span, size): &(Span, usize)| {
            format!("{} at {}", count(size, "observation"), model.locate(span, "").position())
        };
        let message = format!(
            "The model has {}, numbered in the order in which it adds them.",
            list(&statements, NAMED, describe)
        );
        notes.push(Warning::new("observations", message));
    }
    if !all.summed_out.is_empty() {
        let names = list(&all.summed_out, NAMED, |name| format!("`{name}`"));
        let message = format!("Each observation's own values of {names} were summed out.");
        notes.push(Warning::new("summed_out", message));
    }
    notes
}
