//! A program compiled for updates of one parameter or block at a time, integers included.

pub(super) mod state;

use std::sync::Arc;

use mcmc_core::lanes::{Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_data::Data;
use mcmc_gibbs::{Gibbs, Joint, Method, Sweep, Update};
use mcmc_graph::{Expr, Graph, Routine, Runner};
use mcmc_model::constraint::Transform;
use mcmc_model::factor::Factors;
use mcmc_model::formulas::Formulas;
use mcmc_model::span::Span;
use mcmc_model::stack::on_large_stack;

use crate::binding::unconstrained;
use crate::density::Density;
use crate::instance::{Instance, Trace};
use crate::language::Checked;
use crate::outputs::Outputs;
use crate::recovery;
use crate::{Aim, SourceError};
use crate::{Model, ModelError};

/// A model with an update for each of its parameters, which may be integers.
pub struct GibbsModel {
    /// Its coordinates are the sweep's state.
    model: Arc<Model>,
    sweep: Sweep,
    /// Whether the log density may print or end the run.
    has_effects: bool,
}

impl GibbsModel {
    /// As [`Model::compile`], and then finds each parameter's full conditional.
    pub fn compile(
        program: &dyn Checked,
        data: &Data,
        seed: u64,
        method: Method,
    ) -> Result<Self, ModelError> {
        Self::new(Instance::new(program, data, seed, Aim::default())?, method)
    }

    /// The same for a program that has its data.
    pub fn new(instance: Instance, method: Method) -> Result<Self, ModelError> {
        on_large_stack(|| {
            let instance = instance.with_binder(state::bind);
            Graph::new().record(|| {
                let (trace, joint, mut log_density) = record(&instance)?;
                let (model, has_effects) = model_of(instance, trace)?;
                if model.density.interpreted_because().is_some() {
                    let state: Vec<Expr> = (0..model.dim).map(Expr::input).collect();
                    log_density = Expr::call(Arc::new(Interpreted(model.clone())), &state)[0];
                }
                Ok(GibbsModel { sweep: joint.compile(log_density, method)?, model, has_effects })
            })
        })
    }

    /// For real parameters alone: the model, if its sweep promises to be quicker than NUTS, and
    /// otherwise the instance again. See [`Joint::compile_if_quicker`].
    pub fn if_quicker(instance: Instance) -> Result<Result<Self, Instance>, ModelError> {
        on_large_stack(|| {
            let instance = instance.with_binder(state::bind);
            Graph::new().record(|| {
                // What is wrong with the model is reported when it is compiled for NUTS.
                let found = record(&instance).ok().and_then(|(trace, joint, log_density)| {
                    let is_one_graph = trace.density_needs_values.is_none();
                    Some((is_one_graph.then(|| joint.compile_if_quicker(log_density))??, trace))
                });
                let Some((sweep, trace)) = found else {
                    return Ok(Err(instance.with_binder(unconstrained)));
                };
                let (model, has_effects) = model_of(instance, trace)?;
                Ok(Ok(GibbsModel { sweep, model, has_effects }))
            })
        })
    }

    /// The distinct updates that the elements of a parameter get.
    pub fn updates(&self, parameter: &str) -> &[Update] {
        self.sweep
            .updates()
            .find(|&(name, _)| name == parameter)
            .map_or(&[], |(_, updates)| updates)
    }

    /// See [`Sweep::latent_block`].
    pub fn latent_block(&self) -> Option<String> {
        self.sweep.latent_block()
    }

    /// The algorithm, with chains that cycle through the constrained values in `starts`.
    pub fn sampler(&self, starts: &[Data]) -> Result<Gibbs<'_>, ModelError> {
        let state =
            |values| on_large_stack(|| self.model.instance.coordinates(values, state::numbers));
        let starts = starts.iter().map(state).collect::<Result<_, _>>()?;
        Ok(Gibbs::new(&self.sweep)
            .outputs(&*self.model)
            .check_target(self.has_effects)
            .starts(starts))
    }

    /// Roughly how many vector operations an iteration takes. See [`Sweep::cost`].
    pub fn cost(&self) -> usize {
        self.sweep.cost()
    }

    /// The model as a function of the sampler's state, whose integers are coordinates too.
    pub fn target(&self) -> &dyn LaneTarget {
        &*self.model
    }

    /// See [`Model::point_of`].
    pub fn point_of(&self, draw: &Data) -> Option<Vec<f64>> {
        recovery::point(&self.model.instance, draw, |transform, value| {
            if matches!(transform, Transform::Structure(_) | Transform::Tuple(_)) {
                recovery::coordinates(transform, value)?;
            }
            state::numbers(transform, value)
        })
    }

    /// As [`Model::factors`], with the sampler's state for coordinates.
    pub fn factors(&self) -> Result<Factors, ModelError> {
        self.model.instance.factors(Formulas::Conjugate)
    }

    /// See [`Model::locate`].
    pub fn locate(&self, span: Span, message: &str) -> SourceError {
        self.model.locate(span, message)
    }

    /// See [`Model::remarks`].
    pub fn remarks(&self) -> Vec<mcmc_data::Remark> {
        self.model.remarks()
    }

    /// See [`Model::labels`].
    pub fn labels(&self) -> &[mcmc_data::Coding] {
        self.model.labels()
    }

    /// See [`Model::slow_path_notes`].
    pub fn slow_path_notes(&self) -> impl Iterator<Item = SourceError> {
        self.model.slow_path_notes()
    }
}

/// Records the log density as a function of the state.
fn record(instance: &Instance) -> Result<(Trace, Joint, Expr), ModelError> {
    let (trace, mut joint) = (instance.trace(Formulas::Conjugate)?, Joint::new());
    for one in trace.parameters.iter().map(|one| &one.declaration) {
        state::declare(&mut joint, &one.name, &one.shape, &one.transform);
    }
    let context = &trace.context;
    let required = context.conditions.iter().map(|holds| holds.select(0.0, f64::NEG_INFINITY));
    let log_density = Expr::sum(context.terms.iter().copied().chain(required));
    Ok((trace, joint, log_density))
}

/// The model on the state, and whether its log density may print or end the run.
fn model_of(instance: Instance, mut trace: Trace) -> Result<(Arc<Model>, bool), ModelError> {
    let priors = trace.take_priors(state::numbers);
    let effects = trace.journal.printing.or(trace.journal.fatal);
    let has_effects = !effects.is(0.0) || trace.density_needs_values.is_some();
    let (dim, density) = (trace.dim, Density::compile(&trace));
    let outputs = Outputs::compile(&instance)?;
    let model = Model {
        instance,
        dim,
        density,
        outputs,
        priors,
        latent: None,
        has_intervals: false,
        integers: None,
        repair: Default::default(),
    };
    Ok((Arc::new(model), has_effects))
}

/// The log density at a fatal error. It draws the chain there, and the check after the sweep then
/// ends the run with the error's message.
const LURE: f64 = 1e100;

/// The log density and its gradient as one opaque operation, for a model with no single graph.
struct Interpreted(Arc<Model>);

impl Routine for Interpreted {
    fn outputs(&self) -> usize {
        1 + self.0.dim
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let mut density = self.0.density.evaluator(&self.0.instance, simd);
        Box::new(move |state, outputs, active| {
            let (value, gradient) = outputs.split_at_mut(1);
            for lane in active.iter() {
                let result = density.evaluate(state, Mask::lane(lane), gradient);
                value[0][lane] = result.map_or(LURE, |values| values[lane]);
            }
        })
    }

    fn adjoints(&self, _: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        outputs[1..].iter().map(|&slope| output_adjoints[0].mul_or_zero(slope)).collect()
    }
}
