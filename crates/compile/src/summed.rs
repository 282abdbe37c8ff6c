//! A model whose integer parameters are summed out of its density, and drawn afresh with each draw.

use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Cause, Ground};
use mcmc_graph::{Expr, Graph};
use mcmc_model::constraint::Transform;
use mcmc_model::formulas::Formulas;
use mcmc_model::stack::on_large_stack;
use mcmc_model::summation::{Conditional, Drawer, Effort, Obstacle, Summation, Ties};
use mcmc_model::value::Shape;

use crate::binding::unconstrained;
use crate::density::Density;
use crate::factors::into_declared;
use crate::instance::Trace;
use crate::outputs::{Outputs, offshoots};
use crate::whitening::Latent;
use crate::{Instance, Model, ModelError};

/// Fewer integers than this are mostly choices between whole models, whose sum has several modes.
/// A sweep draws them cheaply, and tests whether they stick.
const FEWEST_INTEGERS: usize = 8;

/// Why a model's integers were not summed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    /// The sum cannot be made.
    #[error(transparent)]
    Sum(#[from] Obstacle),
    /// The model does something that a sum cannot.
    #[error("the model prints, can end the run, has sizes that vary or has integers in a tuple")]
    Form,
    /// It can, but a sweep is likely to do better.
    #[error("a sweep suits them better")]
    Unsuited,
}

/// What came of an attempt to sum a model's integers out.
pub enum Attempt {
    /// The model, whose coordinates are those of its real parameters.
    Summed(Box<Model>),
    /// The instance, which can still be compiled in another way.
    Declined(Instance, Reason),
}

/// The graph's inputs are the real coordinates, and then the integers.
#[derive(Clone)]
pub struct Layout {
    /// The input of each coordinate, as they are declared.
    inputs: Vec<usize>,
    reals: usize,
}

impl Layout {
    /// `None` if an integer is part of a tuple.
    fn of(instance: &Instance) -> Result<Option<Self>, ModelError> {
        let parameters = Graph::new().record(|| instance.bind(&mut *instance.start(), Expr::input));
        let parameters = parameters.map_err(|stop| instance.error(&stop))?;
        let reals = parameters.iter().filter(|one| !one.is_integer());
        let has_tuples = reals.clone().any(|one| holds_ints(&one.declaration.shape));
        let reals = reals.map(|one| one.coordinates.len()).sum();
        let (mut inputs, mut next) = (Vec::new(), [0, reals]);
        for one in &parameters {
            let next = &mut next[usize::from(one.is_integer())];
            inputs.extend(*next..*next + one.coordinates.len());
            *next += one.coordinates.len();
        }
        Ok((!has_tuples).then_some(Self { inputs, reals }))
    }

    /// The trace of the real parameters alone. Quick formulas are of no use, since their limits
    /// would have to hold for every value of the integers.
    fn sum(
        &self,
        instance: &Instance,
        effort: Effort,
    ) -> Result<Result<(Trace, Summation), Reason>, ModelError> {
        let mut trace = instance.trace_on(Formulas::Careful, |at| Expr::input(self.inputs[at]))?;
        let (context, journal) = (&mut trace.context, &trace.journal);
        if trace.density_needs_values.is_some() || !journal.printing.or(journal.fatal).is(0.0) {
            return Ok(Err(Reason::Form));
        }
        let mut integers = Vec::new();
        for one in trace.parameters.extract_if(.., |one| one.is_integer()) {
            integers.extend(into_declared(one).integers(&mut context.conditions));
        }
        for one in &mut integers {
            let hull = context.intervals.get(&Expr::input(one.coordinate));
            if let Some(&(least, most)) = hull {
                (one.least, one.most) = (one.least.max(least.ceil()), one.most.min(most.floor()));
            }
        }
        let summation = Ties::new(&context.terms, &context.conditions, &integers);
        let summation = summation.and_then(|ties| ties.sum(effort)).map_err(Reason::from);
        Ok(summation.map(|mut summation| {
            trace.context.terms = std::mem::take(&mut summation.terms);
            trace.context.conditions = std::mem::take(&mut summation.conditions);
            trace.dim = 0;
            for one in &mut trace.parameters {
                one.coordinates = trace.dim..trace.dim + one.coordinates.len();
                trace.dim = one.coordinates.end;
            }
            (trace, summation)
        }))
    }

    /// [`Instance::trace`], for an instance whose integers were summed out before.
    pub fn trace(&self, instance: &Instance) -> Result<Trace, ModelError> {
        Ok(self.sum(instance, Effort::Utmost)?.expect("the same sum was made before").0)
    }
}

fn holds_ints(shape: &Shape) -> bool {
    match shape {
        Shape::Array(_, element) => holds_ints(element),
        Shape::Tuple(members) => members.iter().any(holds_ints),
        _ => *shape == Shape::Int,
    }
}

impl Model {
    /// Compiles a model with its integers summed out. With [`Effort::Modest`], that is done only
    /// where it is likely to beat a sweep.
    pub fn summed(instance: Instance, effort: Effort) -> Result<Attempt, ModelError> {
        on_large_stack(|| {
            let mut instance = instance.with_binder(unconstrained);
            let Some(layout) = Layout::of(&instance)? else {
                return Ok(Attempt::Declined(instance, Reason::Form));
            };
            let are_few = layout.reals > 0 && layout.inputs.len() - layout.reals < FEWEST_INTEGERS;
            if effort == Effort::Modest && are_few {
                return Ok(Attempt::Declined(instance, Reason::Unsuited));
            }
            Graph::new().record(|| {
                let (mut trace, summation) = match layout.sum(&instance, effort)? {
                    Ok(both) => both,
                    Err(reason) => return Ok(Attempt::Declined(instance, reason)),
                };
                let (priors, latent) =
                    (trace.take_priors(Transform::unconstrain), Latent::of(&trace));
                let (density, conditional) = (Density::compile(&trace), summation.conditional());
                if Graph::is_full() {
                    return Ok(Attempt::Declined(instance, Obstacle::Work.into()));
                }
                instance.summed = Some(layout.clone());
                Ok(Attempt::Summed(Box::new(Model {
                    dim: layout.reals,
                    outputs: Outputs::compile(&instance)?,
                    integers: Some(SummedIntegers { layout, conditional }),
                    has_intervals: false,
                    repair: Default::default(),
                    instance,
                    density,
                    priors,
                    latent,
                })))
            })
        })
    }

    /// Whether its integer parameters are summed out.
    pub fn is_summed(&self) -> bool {
        self.integers.is_some()
    }

    /// A point with all the declared coordinates. Summed integers get values that the data allow.
    pub(crate) fn completed(&self, point: &[f64]) -> Vec<f64> {
        self.integers.as_ref().map_or_else(|| point.to_vec(), |summed| summed.completed(point))
    }

    /// The inverse of [`Model::completed`].
    pub(crate) fn sampled<T>(&self, declared: Vec<T>) -> Vec<T> {
        let Some(SummedIntegers { layout, .. }) = &self.integers else { return declared };
        let pairs = declared.into_iter().zip(&layout.inputs);
        pairs.filter(|pair| *pair.1 < layout.reals).map(|pair| pair.0).collect()
    }

    /// The place of a sampled coordinate among the declared ones.
    pub(crate) fn declared(&self, coordinate: usize) -> usize {
        let place =
            |summed: &SummedIntegers| summed.layout.inputs.iter().position(|&at| at == coordinate);
        self.integers.as_ref().and_then(place).unwrap_or(coordinate)
    }

    /// Why a point is rejected, if no statement is to blame.
    pub(crate) fn unexplained(&self, log_density: f64) -> Cause {
        if !(self.is_summed() && log_density.is_nan()) {
            return Cause::from_value(log_density);
        }
        let message = "the sum over an integer parameter gave up, as it does on very large counts";
        Cause::new(message, message, Ground::Breakdown)
    }
}

/// The integers that a model's density is the sum over.
pub struct SummedIntegers {
    layout: Layout,
    conditional: Conditional,
}

impl SummedIntegers {
    fn completed(&self, point: &[f64]) -> Vec<f64> {
        let mut inputs = point.to_vec();
        inputs.resize(self.layout.inputs.len(), 0.0);
        self.conditional.fill_possible(&mut inputs);
        self.layout.inputs.iter().map(|&at| inputs[at]).collect()
    }

    pub fn cost(&self) -> usize {
        self.conditional.cost()
    }

    pub fn completer(&self, simd: SimdLevel) -> Completer<'_> {
        Completer { summed: self, simd, drawer: None, inputs: Vec::new(), declared: Vec::new() }
    }
}

/// Adds the integers to the positions of one group of chains.
pub struct Completer<'a> {
    summed: &'a SummedIntegers,
    simd: SimdLevel,
    drawer: Option<Drawer<'a>>,
    inputs: Vec<Lanes>,
    declared: Vec<Lanes>,
}

impl Completer<'_> {
    /// All declared coordinates, with the integers drawn given the `position`. The outputs that
    /// follow advance the `streams`.
    pub fn draw(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &[Stream; LANES],
    ) -> &[Lanes] {
        self.load(position);
        let drawer = self.drawer.get_or_insert_with(|| self.summed.conditional.drawer(self.simd));
        let mut own = offshoots(&mut streams.clone(), active, Purpose::Kernel);
        drawer.draw(&mut self.inputs, active, &mut own);
        self.gather()
    }

    /// The same with fixed values that the data allow.
    pub fn fill(&mut self, position: &[Lanes]) -> &[Lanes] {
        let mut possible = vec![0.0; self.summed.layout.inputs.len()];
        self.summed.conditional.fill_possible(&mut possible);
        self.inputs = possible.into_iter().map(Lanes::splat).collect();
        self.load(position);
        self.gather()
    }

    fn load(&mut self, position: &[Lanes]) {
        self.inputs.resize(self.summed.layout.inputs.len(), Lanes::ZERO);
        self.inputs[..position.len()].copy_from_slice(position);
    }

    fn gather(&mut self) -> &[Lanes] {
        self.declared.clear();
        self.declared.extend(self.summed.layout.inputs.iter().map(|&at| self.inputs[at]));
        &self.declared
    }
}
