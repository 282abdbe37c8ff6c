//! What a function may do besides returning a value: reject, draw, and add to the log density.
//!
//! The same code runs on constants (transformed data, or one draw at a time) and on nodes of the
//! graph. Under a branch that depends on parameters, these effects apply to some lanes only.

use mcmc_graph::{DrawFunction, Expr, Substitution, spoilers};
use mcmc_numerics::random::Stream;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::factor::Ledger;
use crate::factor::starts::Recorder;
use crate::formulas::Formulas;
use crate::linear::{DataMatrices, Factorisations};
use crate::ranges::Interval;
use crate::types::Type;
use crate::value::Value;

/// The most scalars in one value.
pub const MAX_SCALARS: usize = 200_000_000;

/// Why an evaluation stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// A value is outside its domain. In the log density this rejects the proposal.
    Reject(String),
    /// A mistake that no parameter value mends, such as sizes that do not match. It ends the run.
    Invalid(String),
    /// A stated limit was passed.
    Limit(String),
    /// The computation cannot be recorded once for all parameter values, as when a size or the
    /// length of a loop depends on them. The model is then run again for each point.
    NeedsValues,
}

/// A result, or why there is none.
pub type Outcome<T = Value> = Result<T, Halt>;

/// A value that must not be NaN in some lanes, unless its `source` is NaN too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Watched {
    lanes: Expr,
    value: Expr,
    source: Expr,
}

/// A condition for each of the `watched` values, unless a NaN in it spoils `results`.
fn unless_shown(watched: &[Watched], results: &[Expr]) -> Vec<Expr> {
    if watched.is_empty() {
        return Vec::new();
    }
    let (spoils, mut seen) = (spoilers(results), FxHashSet::default());
    let hidden = watched.iter().filter(|&&one| !spoils(one.value) && seen.insert(one));
    let condition = |&Watched { lanes, value, source }: &Watched| {
        let is_excused = if source.may_fail() { source.is_nan() } else { Expr::ZERO };
        lanes.select(value.equals(value).or(is_excused), Expr::ONE)
    };
    hidden.map(condition).collect()
}

/// What a part of a finished run demands of a point.
#[derive(Default)]
pub(crate) struct Demands {
    pub conditions: Vec<Expr>,
    pub watched: Vec<Watched>,
}

impl Demands {
    /// What must hold, besides that `results` are not NaN.
    pub fn conditions(&self, results: &[Expr]) -> Vec<Expr> {
        [&self.conditions[..], &unless_shown(&self.watched, results)].concat()
    }

    pub fn expressions(&mut self) -> impl Iterator<Item = &mut Expr> {
        let watched = self.watched.iter_mut();
        let parts = watched.flat_map(|Watched { lanes, value, source }| [lanes, value, source]);
        self.conditions.iter_mut().chain(parts)
    }
}

/// The state of an evaluation. The default suits tests on constants and on inputs of a graph.
pub struct Context {
    /// The type that the checker gave to the current call.
    pub result_type: Type,
    /// Whether the current call may drop terms that are constant, as after `~`.
    pub unnormalised: bool,
    /// Whether the current call's result goes straight into the log density, where a NaN rejects.
    pub is_term: bool,
    /// Whether an index out of range rejects, since it may follow from the parameters.
    pub indices_vary: bool,
    /// The lanes that reach a mistake in a solver's function, on their way to its caller.
    pub fatal: Expr,
    pub(crate) watched: Vec<Watched>,
    /// Which formulas the densities use.
    pub formulas: Formulas,
    /// What must hold for the quick formulas to be right.
    pub limits: Vec<Expr>,
    /// 1 in the lanes that run the current statement.
    pub running: Expr,
    /// What has been added to the log density.
    pub terms: Vec<Expr>,
    /// What must hold for the evaluation to be valid.
    pub conditions: Vec<Expr>,
    /// How many of the conditions are older than the current call.
    pub conditions_before_call: usize,
    /// With a stream, draws are made at once; without, they are recorded in the graph.
    pub stream: Option<Stream>,
    /// The values of the inputs, when the graph is recorded for one point only.
    pub point: Option<Substitution>,
    /// The nodes whose values at that point have steered the run.
    pub decisions: Vec<(Expr, f64)>,
    /// What is known of the integers that depend on parameters.
    pub intervals: FxHashMap<Expr, Interval>,
    /// The large data matrices.
    pub matrices: DataMatrices,
    /// The densities on parameters, for starting points.
    pub priors: Recorder,
    /// The large factorisations, and the densities on them.
    pub factorisations: Factorisations,
    /// The notes of a run that is made for its factors.
    pub ledger: Option<Box<Ledger>>,
    /// The constants that a multivariate density has left out.
    pub(crate) dropped: f64,
}

impl Default for Context {
    fn default() -> Self {
        Context {
            result_type: Type::Real,
            unnormalised: false,
            is_term: false,
            indices_vary: false,
            fatal: Expr::ZERO,
            watched: Vec::new(),
            formulas: Formulas::Careful,
            limits: Vec::new(),
            running: Expr::ONE,
            terms: Vec::new(),
            conditions: Vec::new(),
            conditions_before_call: 0,
            stream: None,
            point: None,
            decisions: Vec::new(),
            intervals: FxHashMap::default(),
            matrices: DataMatrices::default(),
            priors: Recorder::default(),
            factorisations: Factorisations::default(),
            ledger: None,
            dropped: 0.0,
        }
    }
}

impl Context {
    /// Rejects unless `condition` (0 or 1) holds.
    ///
    /// A condition on parameters is checked at each evaluation, so state only those whose failure
    /// could leave the log density finite. The message is made from constants, when needed.
    #[inline]
    pub fn require(&mut self, condition: Expr, message: impl FnOnce() -> String) -> Outcome<()> {
        if condition.is(0.0) {
            return Err(Halt::Reject(message()));
        }
        if !condition.is_constant() {
            self.record_condition(condition);
        }
        Ok(())
    }

    /// Rejects the running lanes in which `condition` fails.
    pub fn record_condition(&mut self, condition: Expr) {
        let condition = self.running.select(condition, Expr::ONE);
        if self.conditions[self.conditions_before_call..].last() != Some(&condition) {
            self.conditions.push(condition);
        }
    }

    /// Rejects where a node is NaN. This costs nothing if the NaN would show anyway.
    #[inline]
    pub fn require_number(&mut self, value: Expr) {
        self.require_defined(value, Expr::ONE);
    }

    /// Rejects where a function has made a NaN out of the number `source`.
    #[inline]
    pub fn require_defined(&mut self, value: Expr, source: Expr) {
        let watched = Watched { lanes: self.running, value, source };
        let is_new = !self.is_term && !value.is_constant() && self.watched.last() != Some(&watched);
        if is_new && value.may_fail() {
            self.watched.push(watched);
        }
    }

    /// Adds a condition for each value that must be a number, unless a NaN in it spoils `results`.
    pub fn settle_numbers(&mut self, results: &[Expr]) {
        self.conditions.extend(unless_shown(&std::mem::take(&mut self.watched), results));
    }

    /// [`Context::settle_numbers`], once the log density is complete.
    pub fn settle_density(&mut self) {
        self.settle_numbers(&self.terms.clone());
    }

    /// Adds to the log density.
    pub fn add_to_target(&mut self, term: Expr) {
        self.terms.push(self.running.select(term, Expr::ZERO));
    }

    /// A random draw. The sampler is not run with a NaN, nor where one of the last few conditions
    /// that this call required has failed.
    pub fn random(&mut self, sampler: DrawFunction, parameters: &[Expr]) -> Expr {
        let Some(stream) = &mut self.stream else {
            let recent = self.conditions[self.conditions_before_call..].iter().rev().take(4);
            let wanted = recent.fold(self.running, |all, &condition| all.and(condition));
            return Expr::random(sampler, wanted, parameters);
        };
        let number = |x: &Expr| x.as_constant().filter(|x| !x.is_nan());
        let parameters: Option<Vec<f64>> = parameters.iter().map(number).collect();
        parameters.map_or(Expr::NAN, |parameters| sampler(stream, &parameters).into())
    }

    /// The value of a number that steers the computation itself. Prefer [`Expr::select`]: asking
    /// for one that depends on parameters makes the whole model much slower.
    #[inline]
    pub fn known(&mut self, x: Expr) -> Outcome<f64> {
        let at_point = || {
            let value = self.point.as_mut()?.apply(&[x])[0].as_constant()?;
            self.decisions.push((x, value));
            self.indices_vary = true;
            Some(value)
        };
        x.as_constant().or_else(at_point).ok_or(Halt::NeedsValues)
    }

    /// An `int` as the size of a container.
    pub fn size(&mut self, size: &Value) -> Outcome<usize> {
        match self.known(size.scalar())? {
            size if size >= 0.0 => check_size(&[size as usize]),
            size => Err(Halt::Invalid(format!("a size must not be negative, but is {size}"))),
        }
    }
}

/// The number of scalars in a value with these sizes, unless it is too large to make.
pub fn check_size(sizes: &[usize]) -> Outcome<usize> {
    match sizes.iter().copied().fold(1, usize::saturating_mul) {
        count @ ..=MAX_SCALARS => Ok(count),
        _ => Err(Halt::Limit(format!("a value may hold at most {MAX_SCALARS} numbers"))),
    }
}
