//! A program joined with its data and compiled for lanes.

use std::sync::OnceLock;

use mcmc_core::internal::Whitener;
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_core::target::{Cause, Evaluator, Fault, LaneTarget, Variable};
use mcmc_data::Data;
use mcmc_graph::{Graph, Tape};
use mcmc_model::constraint::Transform;
use mcmc_model::factor::starts::Priors;
use mcmc_model::factor::{Checks, Compiled, Factors, Joint, Observations};
use mcmc_model::formulas::Formulas;
use mcmc_model::span::Span;
use mcmc_model::stack::on_large_stack;

use crate::binding::{Binder, unconstrained};
use crate::density::{Density, DensityEvaluator};
use crate::language::Checked;
use crate::outputs::{Outputs, OutputsEvaluator};
use crate::repair::Repair;
use crate::summed::{Completer, SummedIntegers};
use crate::whitening::Latent;
use crate::{Aim, Instance, ModelError, intervals, recovery};

/// A model with continuous parameters, ready to sample.
pub struct Model {
    pub(crate) instance: Instance,
    pub(crate) dim: usize,
    pub(crate) density: Density,
    pub(crate) outputs: Outputs,
    pub(crate) priors: Priors,
    pub(crate) latent: Option<Latent>,
    /// Whether integers are the floors of reals.
    pub(crate) has_intervals: bool,
    pub(crate) integers: Option<SummedIntegers>,
    /// Compiled if random starts fail.
    pub(crate) repair: OnceLock<Option<Repair>>,
}

impl Model {
    /// Checks the data, runs `transformed data` with random numbers from `seed`, and compiles the
    /// rest of the program for those values.
    pub fn compile(program: &dyn Checked, data: &Data, seed: u64) -> Result<Model, ModelError> {
        Self::new(Instance::new(program, data, seed, Aim::default())?)
    }

    /// Compiles a program that has its data. Integer parameters are refused.
    pub fn new(instance: Instance) -> Result<Model, ModelError> {
        if let Some((name, span)) = instance.joined.integer_parameter() {
            let message = format!("`{name}` is an integer, which needs a Gibbs kernel");
            return Err(instance.sources().error(span, message).into());
        }
        Self::bound(instance, false)
    }

    /// The same with integer parameters too. Each is the floor of a real that has a coordinate like
    /// any other. The density then has steps, so the model offers no gradient.
    pub fn with_integers(instance: Instance) -> Result<Model, ModelError> {
        let has_intervals = instance.has_integer_parameters();
        Self::bound(instance, has_intervals)
    }

    /// The same, but each integer is its own coordinate. No kernel can sample such a model: it
    /// serves for [`Model::joint`], which sums them out.
    pub fn for_evidence(instance: Instance) -> Result<Model, ModelError> {
        Self::bound(instance, false)
    }

    fn bound(instance: Instance, has_intervals: bool) -> Result<Model, ModelError> {
        let binder: Binder = if has_intervals { intervals::bind } else { unconstrained };
        on_large_stack(|| {
            let instance = instance.with_binder(binder);
            let (dim, density, priors, latent) = Graph::new().record(|| {
                let mut trace = instance.trace(Formulas::Quick)?;
                let priors = trace.take_priors(Transform::unconstrain);
                let latent =
                    if instance.has_integer_parameters() { None } else { Latent::of(&trace) };
                Ok::<_, ModelError>((trace.dim, Density::compile(&trace), priors, latent))
            })?;
            let outputs = Outputs::compile(&instance)?;
            Ok(Model {
                instance,
                dim,
                density,
                outputs,
                priors,
                latent,
                has_intervals,
                integers: None,
                repair: OnceLock::new(),
            })
        })
    }

    /// The unconstrained coordinates of the parameters that `values` has, and `None` for the rest.
    /// Elements may be named one by one, as `b[1]`. Any other name brings a `tracing` warning.
    pub fn unconstrain(&self, values: &Data) -> Result<Vec<Option<f64>>, ModelError> {
        let declared = on_large_stack(|| self.instance.coordinates(values, intervals::coordinates));
        Ok(self.sampled(declared?))
    }

    /// The point that gave a draw, if the draw's parameters determine it to many digits.
    pub fn point_of(&self, draw: &Data) -> Option<Vec<f64>> {
        // A draw does not tell where in its interval an integer was.
        let point = recovery::point(&self.instance, draw, recovery::coordinates);
        point.filter(|_| !self.has_intervals).map(|point| self.sampled(point))
    }

    /// The map from many draws to their points. It takes the scalars of the `parameters` block in
    /// the order of [`LaneTarget::variables`], and gives NaN if they break a constraint. A value on
    /// a bound has an infinite coordinate, and a unit vector is taken to have had length 1.
    pub fn unconstraining(&self) -> Result<Compiled, ModelError> {
        self.instance.unconstraining()
    }

    /// The log density as factors. This runs the program again, and fails on the slow path.
    pub fn factors(&self) -> Result<Factors, ModelError> {
        self.instance.factors(Formulas::Careful)
    }

    /// The density whose integral is the evidence, or why there is none. The `draws` are points of
    /// the posterior, as [`Model::unconstraining`] gives them, and there must be some.
    pub fn joint(&self, draws: &[&[f64]]) -> Result<Joint, ModelError> {
        self.instance.joint(draws)
    }

    /// Draws of the prior, replicates of the data, and the densities for power-scaling. The `wanted`
    /// scalars are counted as [`Model::unconstraining`] takes them.
    pub fn checks(&self, wanted: &[usize]) -> Result<Checks, ModelError> {
        self.instance.checks(wanted)
    }

    /// The text at the place of a factor, in one line.
    pub fn excerpt(&self, span: Span) -> String {
        Vec::from_iter(self.instance.sources().text(span).split_whitespace()).join(" ")
    }

    /// The likelihood by observation, or why it does not split so.
    pub fn observations(&self) -> Result<Observations, ModelError> {
        self.instance.observations()
    }

    /// The coordinates in which the points of [`Model::unconstraining`] have a density: all but
    /// those of integers and of unit vectors.
    pub fn continuous_coordinates(&self) -> Result<Vec<usize>, ModelError> {
        self.instance.continuous_coordinates()
    }

    /// A message about the place of a factor, with its file, line and text.
    pub fn locate(&self, span: Span, message: &str) -> crate::SourceError {
        self.instance.sources().error(span, message)
    }

    /// What was said of the data, and of the starting values so far.
    pub fn remarks(&self) -> Vec<mcmc_data::Remark> {
        self.instance.remarks()
    }

    /// The labels in the data that were coded as indices, and the variables that they name.
    pub fn labels(&self) -> &[mcmc_data::Coding] {
        self.instance.joined.labels()
    }

    /// Why the model has to be interpreted anew at each point, which is far slower, if it has.
    pub fn slow_path_notes(&self) -> impl Iterator<Item = crate::SourceError> {
        let causes = [self.density.interpreted_because(), self.outputs.interpreted_because()];
        causes.into_iter().flatten().take(1).map(|at| self.instance.slow_path_note(at))
    }
}

impl LaneTarget for Model {
    fn has_automatic_gradient(&self) -> bool {
        true
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn variables(&self) -> Vec<Variable> {
        self.outputs.derived.variables.clone()
    }

    fn evaluator(&self, simd: SimdLevel) -> Box<dyn Evaluator + '_> {
        Box::new(ModelEvaluator {
            density: self.density.evaluator(&self.instance, simd),
            outputs: self.outputs.evaluator(&self.instance, simd),
            integers: self.integers.as_ref().map(|summed| summed.completer(simd)),
        })
    }

    fn explain_rejection(&self, point: &[f64]) -> Option<String> {
        self.instance.explain_rejection(&self.completed(point))
    }

    fn cause_of_rejection(&self, point: &[f64], log_density: f64) -> Cause {
        let cause = self.instance.cause_of_rejection(&self.completed(point));
        cause.unwrap_or_else(|| self.unexplained(log_density))
    }

    fn explain_gradient(&self, point: &[f64], coordinate: usize) -> Option<String> {
        self.instance.explain_gradient(&self.completed(point), self.declared(coordinate))
    }

    fn repair(
        &self,
        simd: SimdLevel,
        position: &mut [Lanes],
        given: &[Lanes],
        lanes: Mask,
        streams: &mut [Stream; LANES],
    ) -> Mask {
        let repair = self.repair.get_or_init(|| Repair::of(self));
        repair.as_ref().map_or(Mask::NONE, |one| one.run(simd, position, given, lanes, streams))
    }

    fn draw_from_prior(&self, stream: &mut Stream, point: &mut [f64]) -> bool {
        let mut declared = self.completed(point);
        let has_priors = self.priors.draw(stream, &mut declared);
        point.copy_from_slice(&self.sampled(declared));
        has_priors
    }

    fn lanes_per_group(&self) -> usize {
        if self.density.interpreted_because().is_some() { 1 } else { LANES }
    }

    fn has_gradient(&self) -> bool {
        !self.has_intervals
    }

    fn gradient_cost(&self) -> Option<usize> {
        self.density.gradient_tape().map(Tape::cost)
    }

    fn output_cost(&self) -> Option<usize> {
        Some(self.outputs.cost()? + self.integers.as_ref().map_or(0, SummedIntegers::cost))
    }

    fn threads_per_group(&self) -> usize {
        self.density.gradient_tape().map_or(1, Tape::threads)
    }

    fn whitener(&self) -> Option<&dyn Whitener> {
        self.latent.as_ref().map(|_| self as &dyn Whitener)
    }
}

struct ModelEvaluator<'a> {
    density: DensityEvaluator<'a>,
    outputs: OutputsEvaluator<'a>,
    integers: Option<Completer<'a>>,
}

impl Evaluator for ModelEvaluator<'_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        self.density.evaluate(position, active, &mut [])
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        self.density.evaluate(position, active, gradient)
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        let drawn = self.integers.as_mut().map(|integers| integers.draw(position, active, streams));
        self.outputs.evaluate(drawn.unwrap_or(position), active, streams, out)
    }

    fn parameters(&mut self, position: &[Lanes], active: Mask, out: &mut [Lanes]) -> bool {
        let filled = self.integers.as_mut().map(|integers| integers.fill(position));
        self.outputs.constrain(filled.unwrap_or(position), active, out);
        true
    }

    fn limit_work(&mut self, limit: Option<Lanes>) {
        self.density.limit = limit;
    }

    fn work(&self) -> Lanes {
        self.density.work
    }
}
