//! What a pass outside this crate needs to keep tables of nodes and to copy them.

use crate::{Expr, Op, graph};

impl Expr {
    /// The node's place in its graph, unless this is a constant. Operands come before their users.
    #[inline]
    pub fn index(self) -> Option<usize> {
        self.id().map(|id| id as usize)
    }

    /// The same operation on as many other operands, folded where it becomes constant.
    #[must_use]
    pub fn with_operands(self, operands: &[Expr]) -> Expr {
        let Some(id) = self.id() else { return self };
        match graph::read(|graph| (graph.op(id), graph.detail(id))) {
            (op @ (Op::Call | Op::Output), detail) => {
                graph::write(|graph| graph.intern(op, detail, operands))
            }
            (op, detail) => Expr::build(op, detail, operands),
        }
    }
}
