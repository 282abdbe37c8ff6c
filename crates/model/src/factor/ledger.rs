//! What is noted of each distribution and each addition while a program runs for its factors.

use std::sync::Arc;

use mcmc_graph::{Expr, Graph};
use rustc_hash::{FxHashMap, FxHashSet};

use super::marks::{Mark, Subject, eraser, marked};
use super::{Distribution, Factor, Factors, Form, roles};
use crate::context::{Context, Demands, Outcome};
use crate::library::Function;
use crate::span::Span;
use crate::value::Value;

/// What an expression is computed from, as far as the program's text shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Whether it reads data, other than as indices and sizes.
    pub data: bool,
    /// Whether it reads parameters.
    pub parameters: bool,
}

/// What a statement adds to the log density.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addend {
    /// Any value.
    Term,
    /// What the truncation of the previous term adds.
    Truncation,
    /// A log Jacobian.
    Jacobian,
}

pub(super) struct Addition {
    pub term: Expr,
    /// The lanes that add it.
    pub lanes: Expr,
    pub addend: Addend,
    pub origin: Origin,
    pub span: Span,
}

/// One outcome of a call.
struct Row {
    /// The outcome, and then the parameters.
    arguments: Vec<Value>,
    varying: Expr,
    constant: f64,
}

/// The notes of one run. Put it in the `Context` before the parameters are bound.
#[derive(Default)]
pub struct Ledger {
    pub(super) marks: Vec<Mark>,
    pub(super) additions: Vec<Addition>,
    /// The scalars of the parameters.
    parameters: FxHashSet<Expr>,
    families: FxHashSet<Arc<str>>,
    /// The rows of the current call of the library.
    rows: Vec<Row>,
    /// What the distributions of data demand, which the prior alone need not meet.
    observed: Demands,
}

/// The state of a ledger before a call.
#[derive(Clone, Copy)]
pub struct Bookmark {
    marks: usize,
    conditions: usize,
    watched: usize,
}

/// The family and the form of the function with this name, if it is the logarithm of one.
fn distribution_of(name: &str) -> Option<(&str, Form)> {
    let (family, suffix) = name.trim_end_matches("_unnorm").rsplit_once('_')?;
    match suffix {
        "lpdf" | "lpmf" => Some((family, Form::Density)),
        "lcdf" => Some((family, Form::LowerTail)),
        "lccdf" => Some((family, Form::UpperTail)),
        _ => None,
    }
}

impl Ledger {
    /// Notes the value of a parameter.
    pub fn declare(&mut self, parameter: &Value) {
        self.parameters.extend(parameter.scalars());
    }

    /// Notes that the statement at `span` adds `term` in some `lanes`.
    pub fn add(&mut self, term: Expr, lanes: Expr, addend: Addend, origin: Origin, span: Span) {
        self.additions.push(Addition { term, lanes, addend, origin, span });
    }

    fn subject(&self, outcome: &Value, form: Form, origin: Origin) -> Subject {
        let scalars = outcome.scalars();
        let is_known = scalars.iter().all(|x| x.is_constant());
        let is_parameter = scalars.iter().all(|x| self.parameters.contains(x));
        match (form, origin) {
            (_, Origin { data: false, parameters: false }) if is_known => Subject::Literal,
            (Form::Density, Origin { data: false, .. }) => Subject::Parameter,
            (Form::Density, _) if is_known => Subject::Datum,
            (Form::Density, _) if is_parameter => Subject::Parameter,
            (Form::Density, _) => Subject::Residual,
            (_, Origin { data: true, .. }) if is_known => Subject::Censored,
            _ => Subject::Link,
        }
    }

    fn mark(&mut self, (family, form): (&str, Form), row: Row, origin: Origin, span: Span) -> Expr {
        let Row { mut arguments, varying: sampled, constant: dropped } = row;
        if !self.families.contains(family) {
            self.families.insert(family.into());
        }
        let family = Arc::clone(self.families.get(family).expect("it was just added"));
        let outcome = arguments.remove(0);
        let subject = self.subject(&outcome, form, origin);
        let distribution = Distribution { family, form, outcome, arguments };
        self.marks.push(Mark { distribution, subject, span, sampled, dropped });
        marked(self.marks.len() - 1, sampled)
    }
}

impl Context {
    fn ledger(&mut self) -> &mut Ledger {
        self.ledger.as_mut().expect("the caller keeps a ledger")
    }

    /// Notes one outcome of a vectorised distribution, if a ledger is kept.
    #[inline]
    pub(crate) fn note_row(
        &mut self,
        (varying, constant): (Expr, f64),
        arguments: impl FnOnce() -> Vec<Value>,
    ) {
        if let Some(ledger) = &mut self.ledger {
            ledger.rows.push(Row { arguments: arguments(), varying, constant });
        }
    }

    /// Where the ledger stands, for [`Context::note_user_call`]. Panics if none is kept.
    pub fn bookmark(&mut self) -> Bookmark {
        let marks = self.ledger().marks.len();
        Bookmark { marks, conditions: self.conditions.len(), watched: self.watched.len() }
    }

    /// As [`Function::call`], with a ledger. `origin` is that of the first argument.
    pub fn call_noted(
        &mut self,
        function: Function,
        arguments: &[Value],
        origin: Origin,
        span: Span,
    ) -> Outcome {
        let (before, terms) = (self.bookmark(), self.terms.len());
        let Some((family, form)) = distribution_of(function.name()) else {
            let result = function.call(self, arguments);
            // Only a transform adds to the log density from within the library.
            for at in terms..self.terms.len() {
                let term = self.terms[at];
                self.ledger().add(term, Expr::ONE, Addend::Jacobian, origin, span);
            }
            return result;
        };
        let rows = self.rows_of(function, arguments)?;
        let drops = self.unnormalised;
        let total = |row: &Row| row.varying + row.constant;
        // A constant may steer the program, so it stays one unless it is an observation's term.
        let is_wanted = self.is_term && (form == Form::Density || origin.data);
        if !is_wanted && rows.iter().all(|row| row.varying.is_constant()) {
            return Ok(Expr::sum(rows.iter().map(total)).into());
        }
        let family = family.trim_end_matches("_glm").trim_end_matches("_id");
        let ledger = self.ledger();
        let mark = |row: Row| {
            let row = if drops { row } else { Row { varying: total(&row), constant: 0.0, ..row } };
            ledger.mark((family, form), row, origin, span)
        };
        let result = Expr::sum(rows.into_iter().map(mark).collect::<Vec<_>>());
        self.set_aside_demands(before);
        Ok(result.into())
    }

    fn rows_of(&mut self, function: Function, arguments: &[Value]) -> Outcome<Vec<Row>> {
        let vectors = |x: &Value| match x {
            Value::Array(items) if items.first()?.as_scalar().is_none() => Some(items.len()),
            _ => None,
        };
        if vectors(&arguments[0]).is_some()
            && let Some(count @ 2..) = arguments.iter().filter_map(vectors).max()
        {
            let mut rows = Vec::new();
            for row in 0..count {
                let own = |x: &Value| vectors(x).map_or(x, |size| &x.items()[row % size]).clone();
                rows.extend(
                    self.rows_of(function, &arguments.iter().map(own).collect::<Vec<_>>())?,
                );
            }
            return Ok(rows);
        }
        self.ledger().rows.clear();
        self.dropped = 0.0;
        let varying = function.call(self, arguments)?.scalar();
        let mut rows = std::mem::take(&mut self.ledger().rows);
        if rows.is_empty() && !(varying.is(0.0) && self.dropped == 0.0) {
            rows.push(Row { arguments: arguments.to_vec(), varying, constant: self.dropped });
        }
        Ok(rows)
    }

    /// Marks a term that a front end has computed by its own formula, with the constant that it
    /// dropped. `origin` is that of the outcome.
    pub fn note_distribution(
        &mut self,
        before: Bookmark,
        Distribution { family, form, outcome, mut arguments }: Distribution,
        (varying, constant): (Expr, f64),
        origin: Origin,
        span: Span,
    ) -> Expr {
        arguments.insert(0, outcome);
        let row = Row { arguments, varying, constant };
        let marked = self.ledger().mark((&family, form), row, origin, span);
        self.set_aside_demands(before);
        marked
    }

    /// Takes the `result` of a user's function for one distribution, if its name says so. One of
    /// many outcomes that calls other distributions is left as their sum.
    pub fn note_user_call(
        &mut self,
        before: Bookmark,
        (name, arguments): (&str, Vec<Value>),
        result: Value,
        origin: Origin,
        span: Span,
    ) -> Value {
        let (Some(kind), Some(varying)) = (distribution_of(name), result.as_scalar()) else {
            return result;
        };
        let is_one = match &arguments[0] {
            Value::Complex(parts) => parts[0].as_scalar().is_some(),
            outcome => outcome.as_scalar().is_some(),
        };
        let is_whole = is_one || self.ledger().marks.len() == before.marks;
        if !is_whole || varying.is_constant() {
            return result;
        }
        let result =
            self.ledger().mark(kind, Row { arguments, varying, constant: 0.0 }, origin, span);
        // Its own mark decides, and not those of the distributions within it.
        let marks = self.ledger().marks.len() - 1;
        self.set_aside_demands(Bookmark { marks, ..before });
        result.into()
    }

    /// Moves what a call has demanded to the ledger, if it was a distribution of data.
    fn set_aside_demands(&mut self, before: Bookmark) {
        let ledger = self.ledger.as_mut().expect("the caller keeps a ledger");
        let is_observed = |mark: &Mark| !matches!(mark.subject, Subject::Parameter | Subject::Link);
        if ledger.marks[before.marks..].iter().any(is_observed) {
            ledger.observed.conditions.extend(self.conditions.drain(before.conditions..));
            ledger.observed.watched.extend(self.watched.drain(before.watched..));
            self.conditions_before_call = self.conditions_before_call.min(before.conditions);
        }
    }
}

impl Factors {
    /// The factors that `run` records in a new graph. It returns its context, which has a
    /// [`Ledger`], and the number of coordinates.
    pub fn record<E>(run: impl FnOnce() -> Result<(Context, usize), E>) -> Result<Factors, E> {
        let mut graph = Graph::new();
        let (dim, factors, observations, demands) = graph.record(|| {
            let (mut context, dim) = run()?;
            let Ledger { marks, additions, observed, .. } = std::mem::take(context.ledger());
            let mut demands =
                [Demands { conditions: context.conditions, watched: context.watched }, observed];
            let count = marks.len();
            let (mut factors, observations) = roles::assign(marks, &additions);
            erase_marks(count, &mut factors, &mut demands);
            Ok((dim, factors, observations, demands))
        })?;
        Ok(Factors { graph, dim, factors, observations, demands })
    }
}

fn erase_marks(count: usize, factors: &mut [Factor], demands: &mut [Demands]) {
    fn values(factor: &mut Factor) -> impl Iterator<Item = &mut Value> {
        let own = factor.distribution.iter_mut();
        own.flat_map(|one| std::iter::once(&mut one.outcome).chain(&mut one.arguments))
    }
    let mut eraser = eraser(count);
    let mut places: Vec<&mut Expr> = factors.iter_mut().map(|one| &mut one.sampled).collect();
    places.extend(demands.iter_mut().flat_map(Demands::expressions));
    let erased = eraser.apply(&places.iter().map(|place| **place).collect::<Vec<_>>());
    places.into_iter().zip(erased).for_each(|(place, erased)| *place = erased);

    // Arguments seldom hold a mark, and a copy would cost each row its share of a matrix.
    let mut nodes = FxHashSet::default();
    for value in factors.iter_mut().flat_map(values) {
        value.for_each(&mut |x| nodes.extend((!x.is_constant()).then_some(x)));
    }
    let nodes = Vec::from_iter(nodes);
    let pairs = nodes.iter().copied().zip(eraser.apply(&nodes));
    let changed: FxHashMap<Expr, Expr> = pairs.filter(|(old, new)| old != new).collect();
    for value in factors.iter_mut().flat_map(values).filter(|_| !changed.is_empty()) {
        if value.scalars().iter().any(|x| changed.contains_key(x)) {
            *value = value.map_keeping_type(&mut |x| changed.get(&x).copied().unwrap_or(x));
        }
    }
}
