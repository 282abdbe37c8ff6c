//! Finds the sums that must be added up in the order in which they were written.
//!
//! Regrouping a sum changes it by a rounding error of its largest part. That is harmless in a
//! residual or a linear predictor, but it turns `log(1 - p + 1e-20)` into `log(1 - p)`.

use crate::Op;
use crate::graph::{Graph, NodeId};
use crate::node_map::NodeMap;

/// How much a node's last digits matter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Care {
    None,
    /// It must be accurate relative to its own size, however small.
    Needed,
    /// The same, and it is part of a sum or a multiple.
    NeededInside,
}

pub(super) struct Delicate(NodeMap<Care>);

impl Delicate {
    pub fn none() -> Self {
        Delicate(NodeMap::new(Care::None))
    }

    /// `cone` has operands first.
    pub fn among(graph: &Graph, cone: &[NodeId]) -> Self {
        let mut care = Self::none().0;
        for &id in cone.iter().rev() {
            let is_delicate = care[id] != Care::None;
            let level = if graph.is_linear(id) { Care::NeededInside } else { Care::Needed };
            for (place, operand) in graph.operands(id).iter().enumerate() {
                if let Some(child) = operand.id()
                    && needs_digits(graph, id, is_delicate, place)
                {
                    care[child] = care[child].max(level);
                }
            }
        }
        Delicate(care)
    }

    /// Whether a linear node must not be merged into its users.
    pub fn contains(&self, graph: &Graph, id: NodeId) -> bool {
        match graph.op(id) {
            Op::Neg | Op::Mul => false,
            // 49 times the reciprocal of 49 is less than 1.
            Op::Div => self.0[id] != Care::None,
            _ => self.0[id] == Care::NeededInside,
        }
    }
}

/// Whether a node's operand at `place` must be accurate relative to its own size.
pub(super) fn needs_digits(graph: &Graph, id: NodeId, is_delicate: bool, place: usize) -> bool {
    match (graph.op(id), graph.operands(id)) {
        (Op::Equal, [a, b]) if a == b => false,
        (op, _) => is_steep(op, place) || is_delicate && keeps_small_values(op),
    }
}

/// Whether the operation has a pole or a jump in the operand at `place`.
fn is_steep(op: Op, place: usize) -> bool {
    use Op::*;
    match op {
        Log | Sqrt | Recip | Lgamma | Digamma | NonNegative | Special => true,
        Floor | Quotient | Less | LessOrEqual | Equal => true,
        Pow | Select | Pick | MulOrZero => place == 0,
        Div => place == 1,
        _ => false,
    }
}

/// Whether the result can be small because an operand is.
fn keeps_small_values(op: Op) -> bool {
    !matches!(
        op,
        Op::Exp | Op::ExpNegAbs | Op::InvLogit | Op::Log1pExp | Op::LogPhi | Op::LogSumExp
    )
}
