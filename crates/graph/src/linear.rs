//! The linear part of a graph: sums, differences and constant multiples.

use crate::graph::{self, Graph, NodeId};
use crate::node_map::NodeMap;
use crate::{Expr, Op};

/// A greater weight is not spread over the parts of a difference. As a penalty, `1e20 * (1 - ok)`
/// is exactly zero, but its two parts would swamp every other term.
pub const MAX_SPREAD_WEIGHT: f64 = 1e6;

impl Graph {
    /// Whether the node is linear, and `weight` times it may be spread over its operands.
    #[inline]
    pub(crate) fn spreads(&self, id: NodeId, weight: f64) -> bool {
        let may_cancel = || matches!(self.op(id), Op::Add | Op::Sub);
        self.is_linear(id) && !(weight.abs() > MAX_SPREAD_WEIGHT && may_cancel())
    }

    /// Whether the node is a sum of finite multiples of its operands.
    #[inline]
    pub(crate) fn is_linear(&self, id: NodeId) -> bool {
        let finite = |x: &Expr| x.as_constant().is_some_and(f64::is_finite);
        match self.op(id) {
            Op::Neg | Op::Add | Op::Sub | Op::Sum | Op::Linear => true,
            Op::Mul => finite(&self.operands(id)[0]),
            Op::Div => self.operands(id)[1].as_constant().is_some_and(f64::is_normal),
            _ => false,
        }
    }

    /// How many nodes that are not linear each linear node of `cone` adds up, capped at 255.
    pub(crate) fn linear_widths(&self, cone: impl Iterator<Item = NodeId>) -> NodeMap<u8> {
        let mut widths = NodeMap::new(1);
        for id in cone.filter(|&id| self.is_linear(id)) {
            widths[id] = self.children(id).map(|child| widths[child]).fold(0, u8::saturating_add);
        }
        widths
    }

    /// Visits each operand of a linear node, constants too, with its coefficient.
    #[inline]
    pub(crate) fn linear_parts(&self, id: NodeId, mut visit: impl FnMut(f64, Expr)) {
        let number = |x: Expr| f64::from_bits(x.bits());
        match (self.op(id), self.operands(id)) {
            (Op::Neg, &[x]) => visit(-1.0, x),
            (Op::Sub, &[a, b]) => {
                visit(1.0, a);
                visit(-1.0, b);
            }
            (Op::Mul, &[factor, x]) => visit(number(factor), x),
            (Op::Div, &[x, divisor]) => visit(1.0 / number(divisor), x),
            (Op::Linear, [constant, pairs @ ..]) => {
                visit(1.0, *constant);
                pairs.chunks_exact(2).for_each(|pair| visit(number(pair[0]), pair[1]));
            }
            (_, terms) => terms.iter().for_each(|&term| visit(1.0, term)),
        }
    }
}

/// If `expr` is a sum of finite multiples of its operands, visits each with its coefficient and
/// returns true. For an [`Op::DataRow`], those are the elements of its vector.
/// `visit` must not build expressions.
pub fn linear_parts(expr: Expr, visit: impl FnMut(f64, Expr)) -> bool {
    let parts = |id| {
        graph::read(|graph| match graph.op(id) {
            Op::DataRow => {
                graph.data_row_parts(id, visit);
                Some(())
            }
            _ => graph.is_linear(id).then(|| graph.linear_parts(id, visit)),
        })
    };
    expr.id().and_then(parts).is_some()
}

/// Writes `expr` as a constant plus weighted terms, by opening sums and constant multiples.
/// Each term appears once, in the order of the graph. One that cancels leaves a term that is -∞
/// where it is not finite.
pub fn terms(expr: Expr) -> (f64, Vec<(f64, Expr)>) {
    let Some(root) = expr.id() else {
        return (f64::from_bits(expr.bits()), Vec::new());
    };
    let (mut constant, mut terms) = (0.0, Vec::new());
    graph::read(|graph| {
        let mut weights = NodeMap::new(None);
        weights[root] = Some(1.0);
        for id in graph.cone([expr], |id| !graph.is_linear(id)).into_iter().rev() {
            let Some(weight) = weights[id] else { continue };
            if graph.spreads(id, weight) {
                graph.linear_parts(id, |factor, part| match part.id() {
                    Some(part) => *weights[part].get_or_insert(0.0) += weight * factor,
                    None => constant += weight * factor * f64::from_bits(part.bits()),
                });
            } else if weight != 0.0 || graph.may_fail(Expr::node(id)) {
                terms.push((weight, Expr::node(id)));
            }
        }
    });
    terms.reverse();
    for term in terms.iter_mut().filter(|term| term.0 == 0.0) {
        *term = (1.0, term.1.is_finite().select(0.0, f64::NEG_INFINITY));
    }
    (constant, terms)
}
