//! Distributions of vectors and matrices, and models with hidden states.

pub mod covariance;
pub mod elliptical;
pub mod simplex;
pub mod state_space;

use std::sync::Arc;

use mcmc_graph::Expr;

use super::sizes::{require_equal, require_square};
use crate::constraint::Structure;
use crate::constraint::require_structure;
use crate::context::{Context, Outcome};
use crate::formulas::Formulas;
use crate::value::{Matrix, Value};

const LN_PI: f64 = 1.1447298858494002;

/// The sum of a density's terms. As in Stan, finite constants are left out after `~`.
fn density(context: &mut Context, terms: impl IntoIterator<Item = Expr>) -> Outcome {
    let needed = |term: &Expr| {
        let dropped = term.as_constant().filter(|x| context.unnormalised && x.is_finite());
        context.dropped += dropped.unwrap_or(0.0);
        dropped.is_none()
    };
    Ok(Expr::sum(terms.into_iter().filter(needed)).into())
}

/// The vectors in an argument of the type `vectors`.
fn vectors(x: &Value) -> &[Value] {
    if let Value::Array(items) = x { items } else { std::slice::from_ref(x) }
}

/// Pairs the vectors of two arguments, of which a lone one goes with each of the other's.
fn paired<'a>(a: &'a Value, b: &'a Value) -> Outcome<Vec<[&'a [Expr]; 2]>> {
    let (firsts, seconds) = (vectors(a), vectors(b));
    if firsts.len() != 1 && seconds.len() != 1 {
        let given = ("the number of parameter vectors", seconds.len());
        require_equal(("the number of outcomes", firsts.len()), given)?;
    }
    let count = if firsts.len() == 1 { seconds.len() } else { firsts.len() };
    let pair = |(a, b): (&'a Value, &'a Value)| {
        let (a, b) = (a.elements(), b.elements());
        require_equal(("the size of the outcome", a.len()), ("that of the parameter", b.len()))?;
        Ok([a, b])
    };
    firsts.iter().cycle().zip(seconds.iter().cycle()).take(count).map(pair).collect()
}

/// An argument that must be a square Cholesky factor.
fn given_factor(context: &mut Context, name: &str, x: &Value) -> Outcome<Arc<Matrix>> {
    require_square(&x.matrix())?;
    require_structure(context, name, Structure::CholeskyFactorCov, x)?;
    Ok(x.matrix())
}

/// The Cholesky factor of an argument that must be positive definite.
fn found_factor(context: &mut Context, name: &str, x: &Value) -> Outcome<Arc<Matrix>> {
    super::algebra::checked_cholesky(context, name, &x.matrix()).map(Arc::new)
}

/// Whether a density is to be written as linear in this matrix, since a sweep may then draw it exactly.
fn shows_conjugacy(context: &Context, a: &Matrix) -> bool {
    context.formulas == Formulas::Conjugate && a.elements.iter().any(|x| x.as_input().is_some())
}

/// [`given_factor`] or [`found_factor`].
type Factoring = fn(&mut Context, &str, &Value) -> Outcome<Arc<Matrix>>;

fn normal_draw(context: &mut Context) -> Expr {
    context.random(|stream, _| stream.normal(), &[])
}

/// The logarithm of a gamma draw with rate 1, which does not underflow for a small shape.
fn log_gamma_draw(context: &mut Context, shape: Expr) -> Expr {
    context.random(|stream, shape| stream.log_gamma(shape[0]), &[shape])
}

/// The square root of a chi-squared draw.
fn chi_draw(context: &mut Context, freedom: Expr) -> Expr {
    std::f64::consts::SQRT_2 * (0.5 * log_gamma_draw(context, 0.5 * freedom)).exp()
}
