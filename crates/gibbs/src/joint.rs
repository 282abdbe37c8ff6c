//! The unknowns of a distribution, and the values that each may take.

use std::ops::Range;

use mcmc_graph::Expr;
use mcmc_model::linear::{cholesky, from_triangle, succeeded};
use mcmc_model::value::Matrix;

/// The unknowns of a joint distribution, which are the inputs of the current graph in the order
/// of their declaration. Together their values are a chain's *state*.
///
/// Consecutive declarations of one name form one parameter. A bound may be infinite, and may
/// depend on earlier unknowns. The log density is that of the values themselves, with no Jacobian.
#[derive(Clone, Debug, Default)]
pub struct Joint {
    pub(crate) names: Vec<String>,
    pub(crate) unknowns: Vec<Unknown>,
}

/// A number, a simplex or a positive definite matrix.
#[derive(Clone, Debug)]
pub(crate) struct Unknown {
    /// The place of its name.
    pub parameter: usize,
    /// Where it is in the state.
    pub places: Range<usize>,
    pub domain: Domain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Domain {
    /// The bounds are excluded.
    Real(Expr, Expr),
    /// The bounds are included.
    Integer(Expr, Expr),
    Simplex,
    /// The lower triangle, row by row, of a matrix with so many rows.
    PositiveDefinite(usize),
}

impl Joint {
    /// No unknowns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of scalars in the state.
    pub fn dim(&self) -> usize {
        self.unknowns.last().map_or(0, |unknown| unknown.places.end)
    }

    /// Declares a real number strictly between the bounds.
    pub fn real(&mut self, name: &str, lower: impl Into<Expr>, upper: impl Into<Expr>) -> Expr {
        self.declare(name, 1, Domain::Real(lower.into(), upper.into()))[0]
    }

    /// Declares a 32-bit integer from `lower` to `upper`.
    pub fn integer(&mut self, name: &str, lower: impl Into<Expr>, upper: impl Into<Expr>) -> Expr {
        let lower = lower.into().max(f64::from(i32::MIN));
        self.declare(name, 1, Domain::Integer(lower, upper.into().min(f64::from(i32::MAX))))[0]
    }

    /// Declares `size` positive numbers that sum to 1.
    pub fn simplex(&mut self, name: &str, size: usize) -> Vec<Expr> {
        if size == 0 { Vec::new() } else { self.declare(name, size, Domain::Simplex) }
    }

    /// Declares a symmetric positive definite matrix. The state has its lower triangle, row by row.
    pub fn positive_definite(&mut self, name: &str, size: usize) -> Matrix {
        let (count, domain) = (size * (size + 1) / 2, Domain::PositiveDefinite(size));
        from_triangle(size, &if size == 0 { Vec::new() } else { self.declare(name, count, domain) })
    }

    /// The unknown that has this place in the state.
    pub(crate) fn unknown_at(&self, place: usize) -> &Unknown {
        &self.unknowns[self.unknowns.partition_point(|one| one.places.end <= place)]
    }

    fn declare(&mut self, name: &str, size: usize, domain: Domain) -> Vec<Expr> {
        if self.names.last().is_none_or(|last| last != name) {
            self.names.push(name.into());
        }
        let places = self.dim()..self.dim() + size;
        let unknown = Unknown { parameter: self.names.len() - 1, places, domain };
        let values = unknown.values();
        self.unknowns.push(unknown);
        values
    }
}

impl Unknown {
    pub fn values(&self) -> Vec<Expr> {
        self.places.clone().map(Expr::input).collect()
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.domain, Domain::Integer(..))
    }

    pub fn is_real_between(&self, lower: f64, upper: f64) -> bool {
        matches!(self.domain, Domain::Real(a, b) if a.is(lower) && b.is(upper))
    }

    pub fn is_unbounded(&self) -> bool {
        self.is_real_between(f64::NEG_INFINITY, f64::INFINITY)
    }

    /// Whether a bound depends on other unknowns.
    pub fn has_moving_bound(&self) -> bool {
        match self.domain {
            Domain::Real(lower, upper) | Domain::Integer(lower, upper) => {
                !(lower.is_constant() && upper.is_constant())
            }
            Domain::Simplex | Domain::PositiveDefinite(_) => false,
        }
    }
}

impl Domain {
    /// The same domain with `change` applied to its bounds.
    pub fn map(self, mut change: impl FnMut(Expr) -> Expr) -> Self {
        match self {
            Domain::Real(lower, upper) => Domain::Real(change(lower), change(upper)),
            Domain::Integer(lower, upper) => Domain::Integer(change(lower), change(upper)),
            Domain::Simplex | Domain::PositiveDefinite(_) => self,
        }
    }

    /// A term of a log density: 0 if `values` are within the bounds, and otherwise -∞.
    pub fn barrier(self, values: &[Expr]) -> Expr {
        let each = |inside: &dyn Fn(Expr) -> Expr| values.iter().map(|&x| inside(x)).collect();
        let conditions: Vec<Expr> = match self {
            Domain::Real(lower, upper) => each(&|x| lower.lt(x).and(x.lt(upper))),
            Domain::Integer(lower, upper) => each(&|x| lower.le(x).and(x.le(upper))),
            Domain::Simplex => each(&|x| x.gt(0.0)),
            Domain::PositiveDefinite(size) => {
                vec![succeeded(&cholesky(&from_triangle(size, values)))]
            }
        };
        Expr::sum(conditions.into_iter().map(|holds| holds.select(0.0, f64::NEG_INFINITY)))
    }
}
