//! A weighted part of a log density.

use crate::Expr;

#[derive(Clone, Copy)]
pub(super) struct Term {
    pub weight: f64,
    pub node: Expr,
    /// Terms from one observation have the same row.
    pub row: u32,
}
