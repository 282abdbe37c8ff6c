//! What a pass outside this crate needs to keep tables of nodes and to copy them.

use crate::{Expr, Op, graph};

impl Expr {
    /// The node's place in its graph, unless this is a constant. Operands come before their users.
    #[inline]
    pub fn index(self) -> Option<usize> {
        self.id().map(|id| id as usize)
    }

    /// The operation, with its operands written over `operands`. A constant has neither.
    #[inline]
    pub fn open(self, operands: &mut Vec<Expr>) -> Option<Op> {
        operands.clear();
        let id = self.id()?;
        graph::read(|graph| {
            operands.extend_from_slice(graph.operands(id));
            Some(graph.op(id))
        })
    }

    /// A node that equals no other and may hold any number, to be a leaf of [`Tape::between`].
    ///
    /// [`Tape::between`]: crate::Tape::between
    pub fn placeholder() -> Expr {
        graph::write(|graph| graph.push(Op::Gap, 0, &[Expr::NAN; 2]))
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
