//! An order of evaluation for nodes that were recorded long before their use.

use crate::Expr;
use crate::graph::{Graph, NodeId};
use crate::node_map::NodeMap;

impl Graph {
    /// The nodes behind `outputs`, each as late as possible before its first user.
    pub(super) fn in_order_of_use(&self, outputs: &[Expr]) -> Vec<NodeId> {
        let (mut seen, mut order) = (NodeMap::new(false), Vec::new());
        // A node is first opened, and taken once all that was put above it has been.
        let mut pending: Vec<_> =
            outputs.iter().rev().filter_map(|output| Some((output.id()?, false))).collect();
        while let Some((id, is_opened)) = pending.pop() {
            if is_opened {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id], true) {
                pending.push((id, true));
                let children = self.operands(id).iter().rev().filter_map(|operand| operand.id());
                pending.extend(children.filter(|&child| !seen[child]).map(|child| (child, false)));
            }
        }
        order
    }
}
