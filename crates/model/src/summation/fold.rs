//! Terms with one integer fixed, simplified until the values that the data rule out show as such.

use mcmc_graph::{Expr, Op, linear_parts};
use rustc_hash::FxHashMap;

use crate::library::is_non_negative;

/// How far into a term's sums to look for a part that rules it out.
const DEPTH: usize = 6;

/// The `terms` where `input` is `value`. The `nodes` are all that depend on it, operands first.
pub fn fixed(terms: &[Expr], nodes: &[Expr], input: Expr, value: f64) -> Vec<Expr> {
    let mut images = FxHashMap::with_capacity_and_hasher(nodes.len(), Default::default());
    let mut operands = Vec::new();
    for &node in nodes {
        let op = node.open(&mut operands);
        operands.iter_mut().for_each(|x| *x = images.get(x).copied().unwrap_or(*x));
        let known = if node == input {
            Some(value.into())
        } else {
            op.and_then(|op| decided(op, &operands))
        };
        images.insert(node, known.unwrap_or_else(|| node.with_operands(&operands)));
    }
    terms.iter().map(|term| images.get(term).copied().unwrap_or(*term)).collect()
}

/// What the graph does not fold, because it would be wrong for a NaN.
fn decided(op: Op, operands: &[Expr]) -> Option<Expr> {
    let (result, given) = match (op, operands) {
        (Op::Mul, &[zero, x] | &[x, zero]) if zero.is(0.0) => (Expr::ZERO, x),
        (Op::Equal, &[x, y]) if x == y => (Expr::ONE, x),
        (Op::LessOrEqual, &[zero, x]) if zero.is(0.0) && is_non_negative(x).is(1.0) => {
            (Expr::ONE, x)
        }
        (Op::LessOrEqual, &[x, one]) if one.is(1.0) && x.op() == Some(Op::InvLogit) => {
            (Expr::ONE, x)
        }
        _ => return None,
    };
    (!given.may_fail()).then_some(result)
}

/// Whether a term is sure to be -∞ or NaN.
pub fn is_impossible(term: Expr) -> bool {
    rules_out(term, DEPTH)
}

fn rules_out(term: Expr, depth: usize) -> bool {
    if let Some(value) = term.as_constant() {
        return value.is_nan() || value == f64::NEG_INFINITY;
    } else if depth == 0 || !term.may_fail() {
        return false;
    }
    let mut added = Vec::new();
    linear_parts(term, |weight, part| added.extend((weight > 0.0).then_some(part)));
    match (term.op(), &term.operands()[..]) {
        (Some(Op::Log), &[x]) => match (x.op(), &x.operands()[..]) {
            (Some(Op::Mul), [a, b]) => a.is(0.0) || b.is(0.0),
            (Some(Op::Div), [a, _]) => a.is(0.0),
            _ => false,
        },
        (Some(Op::Select), &[_, yes, no]) => rules_out(yes, depth - 1) && rules_out(no, depth - 1),
        _ => added.into_iter().any(|part| rules_out(part, depth - 1)),
    }
}
