//! Breaks composite operations into parts that a value and its derivatives can share.

use crate::graph;
use crate::node_map::NodeMap;
use crate::rewrite::Rewriter;
use crate::{Expr, Op};

/// `outputs` in the operations that a machine has. Nothing behind `leaves` is touched.
pub(crate) fn lower(leaves: &[Expr], outputs: &[Expr]) -> Vec<Expr> {
    let mut is_leaf = NodeMap::new(false);
    leaves.iter().filter_map(|leaf| leaf.id()).for_each(|id| is_leaf[id] = true);
    let mut inverted = NodeMap::new(false);
    graph::read(|graph| {
        for id in graph.cone(outputs.iter().copied(), |id| is_leaf[id]) {
            if graph.op(id) == Op::Recip && !is_leaf[id] {
                graph.children(id).for_each(|divisor| inverted[divisor] = true);
            }
        }
    });

    let mut rewriter = Rewriter::new();
    leaves.iter().for_each(|&leaf| rewriter.replace(leaf, leaf));
    let small = |x: Expr| Expr::apply(Op::ExpNegAbs, [x]);
    rewriter.rewrite(outputs, |old, op, operands| match (op, operands) {
        (Op::Log1pExp, &[x]) => Some(x.max(0.0) + small(x).log1p()),
        (Op::InvLogit, &[x]) => {
            Some(Expr::apply(Op::ScaleIfNegative, [x, small(x), (1.0 + small(x)).recip()]))
        }
        (Op::LogSumExp, &[a, b]) => Some(a.max(b) + small(Expr::apply(Op::Gap, [a, b])).log1p()),
        // The reciprocal is there for the gradient anyway, and a product is far cheaper.
        (Op::Div, &[a, b]) => inverted[old.split::<2>(op)?[1].id()?].then(|| a * b.recip()),
        _ => None,
    })
}
