//! Finds sums over observations that are not simply added to the density, as in
//! `-precision * sum(square(residuals))` or under a mask.

use rustc_hash::FxHashSet;

use super::delicate::needs_digits;
use crate::graph::{self, Graph};
use crate::validity::Range;
use crate::{Expr, Op};

const MIN_TERMS: usize = 64;
/// How many operations may lie between a term and such a sum.
const MAX_DEPTH: usize = 6;
/// With more terms than this, the sums are each one row's own.
const MAX_TERMS_SEARCHED: usize = 1_000;

/// The long sums close beneath `terms`, each once, but for those whose order may be a guard.
pub(super) fn long_sums(terms: &[Expr]) -> Vec<Expr> {
    if terms.len() > MAX_TERMS_SEARCHED {
        return Vec::new();
    }
    graph::read(|graph| {
        let (mut sums, mut seen, mut spared) = (Vec::new(), FxHashSet::default(), Vec::new());
        let mut level: Vec<(Expr, bool)> = terms.iter().map(|&term| (term, false)).collect();
        for _ in 0..MAX_DEPTH {
            for (node, is_delicate) in std::mem::take(&mut level) {
                let Some(id) = node.id().filter(|&id| seen.insert((id, is_delicate))) else {
                    continue;
                };
                match (graph.op(id), graph.operands(id)) {
                    (op, operands) if runs_over_rows(graph, op, operands) => {
                        let may_cancel = op == Op::Sum && graph.range(node) > Range::NonNegative;
                        spared.extend((is_delicate && may_cancel).then_some(node));
                        sums.extend((!seen.contains(&(id, !is_delicate))).then_some(node));
                    }
                    (Op::Output, _) => {}
                    (_, operands) => {
                        let needs =
                            (0..MIN_TERMS).map(|at| needs_digits(graph, id, is_delicate, at));
                        level.extend(operands.iter().copied().zip(needs));
                    }
                }
            }
        }
        sums.retain(|sum| !spared.contains(sum));
        sums
    })
}

fn runs_over_rows(graph: &Graph, op: Op, operands: &[Expr]) -> bool {
    let is_computed = |x: &Expr| x.id().is_some_and(|id| graph.op(id) != Op::Input);
    match op {
        Op::Sum => operands.len() >= MIN_TERMS && operands.iter().all(is_computed),
        Op::Dot => {
            operands.len() > 2 * MIN_TERMS && operands[1..].chunks(2).all(|pair| pair[0] == pair[1])
        }
        _ => false,
    }
}
