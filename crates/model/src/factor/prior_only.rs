//! The prior as a density of its own, which any kernel can sample.

use mcmc_graph::{Expr, Substitution};

use super::ledger::Ledger;
use super::marks::eraser;
use super::prior_mass::Survey;
use super::{Declared, Factor, Factors, Role, roles};
use crate::constraint::{Structure, Transform};
use crate::context::{Context, Demands};
use crate::span::Span;

impl Context {
    /// Ends a run with a [`Ledger`], as if its likelihood had added and demanded nothing. Whatever
    /// else the caller keeps of the run must pass through the substitution that is returned.
    pub fn leave_out_likelihood(&mut self) -> Substitution {
        let Ledger { marks, additions, .. } = *self.ledger.take().expect("a ledger is kept");
        let mut eraser = eraser(marks.len());
        let factors = roles::assign(marks, &additions).0;
        let kept = factors.iter().filter(|factor| factor.role != Role::Likelihood);
        self.terms = eraser.apply(&kept.map(|factor| factor.sampled).collect::<Vec<_>>());
        self.limits = eraser.apply(&self.limits);
        let mut demands = Demands {
            conditions: std::mem::take(&mut self.conditions),
            watched: std::mem::take(&mut self.watched),
        };
        let erased = eraser.apply(&demands.expressions().map(|x| *x).collect::<Vec<_>>());
        demands.expressions().zip(erased).for_each(|(place, erased)| *place = erased);
        (self.conditions, self.watched) = (demands.conditions, demands.watched);
        // They have notes on densities that are gone.
        self.factorisations = Default::default();
        eraser
    }
}

impl Factors {
    /// The parameters whose prior is plainly improper: it is flat on an unbounded range, or is a
    /// formula that does not fall far out.
    pub fn improper<'a>(&mut self, declared: &'a [Declared]) -> Vec<&'a Declared> {
        let Self { graph, factors, dim, .. } = self;
        graph.record(|| {
            let mut survey = Survey::new(factors, declared);
            let flat: Vec<_> = declared.iter().filter(|one| is_flat(&survey, one)).collect();
            if !flat.is_empty() {
                return flat;
            }
            let mut point = vec![0.0; *dim];
            for (at, parameter) in declared.iter().enumerate() {
                if matches!(parameter.transform, Transform::Structure(_) | Transform::Tuple(_)) {
                    continue;
                }
                for (x, coordinate, (lower, _)) in parameter.numbers() {
                    if parameter.is_integer {
                        let least = lower.as_constant().filter(|least| least.is_finite());
                        point[coordinate] = least.unwrap_or(1.0);
                    } else if !survey.densities.contains_key(&x) {
                        survey.unnamed.push((at, coordinate));
                    }
                }
            }
            Vec::from_iter(survey.improper_formula(factors, declared, &point))
        })
    }

    /// The places whose role is a guess and makes a difference, each once.
    pub fn guesses(&mut self) -> Vec<(Span, Role)> {
        let is_felt = |one: &&Factor| {
            one.role_is_guessed && !one.sampled.is_constant() && !roles::is_wall(one.sampled)
        };
        let mut seen = rustc_hash::FxHashSet::default();
        self.graph.record(|| {
            let first = self.factors.iter().filter(is_felt).filter(|one| seen.insert(one.span));
            first.map(|one| (one.span, one.role)).collect()
        })
    }
}

/// Whether some of a parameter has neither a prior nor bounds.
fn is_flat(survey: &Survey<'_>, parameter: &Declared) -> bool {
    use Structure::{Ordered, PositiveOrdered};
    let has_density = |x: &Expr| survey.has_density(x);
    match parameter.transform {
        Transform::Structure(Ordered | PositiveOrdered)
        | Transform::None
        | Transform::Affine { .. }
        | Transform::Bounds { .. } => parameter.numbers().any(|(x, coordinate, (lower, upper))| {
            let is_open = lower.is(f64::NEG_INFINITY) || upper.is(f64::INFINITY);
            is_open && !has_density(&x) && !survey.mentions(coordinate)
        }),
        Transform::Structure(_) | Transform::Tuple(_) => {
            !parameter.coordinates.is_empty()
                && !is_bounded(&parameter.transform)
                && !parameter.value.scalars().iter().any(has_density)
                && !parameter.coordinates.clone().any(|at| survey.mentions(at))
        }
    }
}

fn is_bounded(transform: &Transform) -> bool {
    use Structure::*;
    match transform {
        Transform::Bounds { lower, upper } => lower.is_some() && upper.is_some(),
        Transform::Tuple(members) => members.iter().all(is_bounded),
        Transform::Structure(structure) => matches!(
            structure,
            Simplex
                | RowStochasticMatrix
                | ColumnStochasticMatrix
                | UnitVector
                | CorrMatrix
                | CholeskyFactorCorr
        ),
        Transform::None | Transform::Affine { .. } => false,
    }
}
