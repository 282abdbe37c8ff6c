//! Breaks composite operations into parts that a value and its derivatives can share.

use rustc_hash::FxHashMap;

use crate::graph::{self, NodeId};
use crate::matrix::Product;
use crate::node_map::NodeMap;
use crate::rewrite::Rewriter;
use crate::{Expr, Op};

/// `outputs` in the operations that a machine has. Nothing behind `leaves` is touched.
pub(crate) fn lower(leaves: &[Expr], outputs: &[Expr]) -> Vec<Expr> {
    let mut is_leaf = NodeMap::new(false);
    leaves.iter().filter_map(|leaf| leaf.id()).for_each(|id| is_leaf[id] = true);
    let mut inverted = NodeMap::new(false);
    let mut products = Products::default();
    graph::read(|graph| {
        for id in graph.cone(outputs.iter().copied(), |id| is_leaf[id]) {
            if graph.op(id) == Op::Recip && !is_leaf[id] {
                graph.children(id).for_each(|divisor| inverted[divisor] = true);
            } else if graph.op(id) == Op::DataRow && !is_leaf[id] {
                products.0.entry(graph.data_row(id).0).or_default().0.push(graph.detail(id));
            }
        }
    });

    let mut rewriter = Rewriter::new();
    leaves.iter().for_each(|&leaf| rewriter.replace(leaf, leaf));
    // Simplifying would look behind a leaf that is a negation.
    let small = |x: Expr| match x.id() {
        Some(id) if is_leaf[id] => Expr::intern(Op::ExpNegAbs, &[x]),
        _ => Expr::apply(Op::ExpNegAbs, [x]),
    };
    rewriter.rewrite(outputs, |old, op, operands| match (op, operands) {
        (Op::Log1pExp, &[x]) => Some(x.max(0.0) + small(x).log1p()),
        (Op::InvLogit, &[x]) => {
            Some(Expr::apply(Op::ScaleIfNegative, [x, small(x), (1.0 + small(x)).recip()]))
        }
        (Op::LogSumExp, &[a, b]) => Some(a.max(b) + small(Expr::apply(Op::Gap, [a, b])).log1p()),
        // The reciprocal is there for the gradient anyway, and a product is far cheaper.
        (Op::Div, &[a, b]) => inverted[old.split::<2>(op)?[1].id()?].then(|| a * b.recip()),
        (Op::DataRow, &[bundle]) => Some(products.element(old.id()?, bundle)),
        _ => None,
    })
}

/// For each bundle, the numbers of the data rows that multiply it, and the results once made.
#[derive(Default)]
struct Products(FxHashMap<NodeId, (Vec<u32>, Vec<Expr>)>);

impl Products {
    /// What stands for a data row, whose bundle has been lowered to `bundle`.
    fn element(&mut self, id: NodeId, bundle: Expr) -> Expr {
        let (old, row) = graph::read(|graph| (graph.data_row(id).0, graph.detail(id)));
        let (rows, results) = self.0.get_mut(&old).expect("every data row was noted");
        if results.is_empty() {
            let vector = bundle.operands();
            rows.sort_unstable();
            *results = Product::new(rows.clone(), vector.len()).times(&vector);
        }
        results[rows.partition_point(|&other| other < row)]
    }
}
