//! Finds sums over observations that are not simply added to the density, as in
//! `-precision * sum(square(residuals))` or under a mask.

use rustc_hash::FxHashSet;

use crate::graph::{self, Graph};
use crate::{Expr, Op};

const MIN_TERMS: usize = 64;
/// How many operations may lie between a term and such a sum.
const MAX_DEPTH: usize = 6;
/// With more terms than this, the sums are each one row's own.
const MAX_TERMS_SEARCHED: usize = 1_000;

/// The long sums close beneath `terms`, each once.
pub(super) fn long_sums(terms: &[Expr]) -> Vec<Expr> {
    if terms.len() > MAX_TERMS_SEARCHED {
        return Vec::new();
    }
    graph::read(|graph| {
        let (mut sums, mut seen, mut level) = (Vec::new(), FxHashSet::default(), terms.to_vec());
        for _ in 0..MAX_DEPTH {
            for id in std::mem::take(&mut level).into_iter().filter_map(Expr::id) {
                if !seen.insert(id) {
                    continue;
                }
                match (graph.op(id), graph.operands(id)) {
                    (op, operands) if runs_over_rows(graph, op, operands) => {
                        sums.push(Expr::node(id))
                    }
                    (Op::Output, _) => {}
                    (_, operands) => level.extend(operands.iter().take(MIN_TERMS)),
                }
            }
        }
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
