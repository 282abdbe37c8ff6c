//! Which nodes of a loop's body differ from row to row, and which are *uniform*.

use crate::graph;
use crate::node_map::NodeMap;
use crate::{Expr, Op};

pub(super) struct Variation {
    varies: NodeMap<bool>,
    examined: u32,
}

impl Variation {
    pub fn new(varying: &[Expr]) -> Self {
        let mut varies = NodeMap::new(false);
        varying.iter().filter_map(|leaf| leaf.id()).for_each(|id| varies[id] = true);
        Variation { varies, examined: 0 }
    }

    pub fn varies(&mut self, expr: Expr) -> bool {
        let Some(id) = expr.id() else { return false };
        for next in self.examined..=id {
            let inherited = graph::read(|g| g.children(next).any(|child| self.varies[child]));
            self.varies[next] |= inherited;
        }
        self.examined = self.examined.max(id + 1);
        self.varies[id]
    }

    /// The uniform and the varying factor, if `expr` is a product of the two.
    pub fn factors(&mut self, expr: Expr) -> Option<(Expr, Expr)> {
        let [a, b] = expr.split(Op::Mul)?;
        match (self.varies(a), self.varies(b)) {
            (false, true) => Some((a, b)),
            (true, false) => Some((b, a)),
            _ => None,
        }
    }

    /// `a * b`, with uniform factors multiplied first, so that a row is scaled once.
    pub fn product(&mut self, a: Expr, b: Expr) -> Expr {
        match (self.factors(a), self.factors(b)) {
            (Some((uniform, rest)), _) if !self.varies(b) => uniform * b * rest,
            (_, Some((uniform, rest))) if !self.varies(a) => uniform * a * rest,
            _ => a * b,
        }
    }

    /// The nodes that are the same in all rows, and are among `roots` or feed a node that is not.
    pub fn uniform_operands(&mut self, roots: &[Expr]) -> Vec<Expr> {
        roots.iter().for_each(|&root| _ = self.varies(root));
        let cone = graph::read(|graph| graph.cone(roots.iter().copied(), |id| !self.varies[id]));
        cone.into_iter().filter(|&id| !self.varies[id]).map(Expr::node).collect()
    }
}
