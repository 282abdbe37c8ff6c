//! The choice between a density's plain formula and one that keeps its digits at extreme arguments.
//!
//! The careful formulas are slower, and hide sufficient statistics and conjugacy. So the log density
//! is recorded with the plain ones and the limits within which they hold, and a point outside those
//! limits is evaluated again by a second record.

use mcmc_graph::Expr;

use crate::context::Context;
use crate::library::branch;

/// Terms like `shape * log(shape)` cancel, and up to this shape they leave nine decimals.
const LARGE_SHAPE: f64 = 1e5;
/// Up to this one they leave four, which is worth less than an exact Gibbs draw.
const LARGE_CONJUGATE_SHAPE: f64 = 1e10;

/// Which of its formulas a density uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Formulas {
    /// Right for all arguments.
    Careful,
    /// Right where the context's `limits` hold.
    Quick,
    /// Careful, but for those that would hide a conjugate form.
    Conjugate,
}

impl Context {
    /// Whether to use a formula that is right only where `limit` holds.
    pub fn may_assume(&mut self, limit: impl FnOnce() -> Expr) -> bool {
        let limit = if self.formulas == Formulas::Quick { limit() } else { Expr::ZERO };
        if !limit.is_constant() {
            let limit = self.running.select(limit, Expr::ONE);
            self.limits.extend((self.limits.last() != Some(&limit)).then_some(limit));
        }
        !limit.is(0.0)
    }

    /// A log density whose `plain` formula cancels at a large `shape`, or `None` if that will do.
    /// The result has all its constants, so that both records agree.
    pub fn at_any_shape(
        &mut self,
        shape: Expr,
        is_conjugate: bool,
        plain: impl FnOnce() -> Expr,
        careful: impl FnOnce() -> Expr,
    ) -> Option<Expr> {
        match (self.formulas, shape.as_constant()) {
            (Formulas::Conjugate, shape) if is_conjugate => {
                (shape? > LARGE_CONJUGATE_SHAPE).then(careful)
            }
            (_, Some(shape)) => (shape > LARGE_SHAPE).then(careful),
            _ if self.may_assume(|| shape.le(LARGE_SHAPE)) => Some(plain()),
            _ => Some(branch(shape.le(LARGE_SHAPE), plain, careful)),
        }
    }
}
