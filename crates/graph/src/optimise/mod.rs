//! Rewrites a log density so that it is cheap to evaluate and to differentiate.

use crate::{Expr, Op};

/// `log_density` where all `conditions` hold, and otherwise -∞ or NaN.
pub fn optimise(log_density: Expr, conditions: &[Expr]) -> Expr {
    log_density + Expr::sum(conditions.iter().map(|&holds| Expr::apply(Op::Require, [holds])))
}
