//! Which nodes serve one row alone, and so can move into the body of a loop.

use super::term::Term;
use crate::graph::{Graph, NodeId};
use crate::node_map::NodeMap;
use crate::{Expr, Op};

/// A row of more nodes than this is no loop body: its tile would not fit in a cache.
const MAX_ROW_NODES: u32 = 600;

const UNUSED: u32 = u32::MAX;
const SHARED: u32 = u32::MAX - 1;

pub(super) struct Ownership {
    /// Every node that some term needs, operands first.
    pub cone: Vec<NodeId>,
    owners: NodeMap<u32>,
    sizes: Vec<u32>,
}

fn join(a: u32, b: u32) -> u32 {
    match (a, b) {
        (UNUSED, row) | (row, UNUSED) => row,
        _ if a == b => a,
        _ => SHARED,
    }
}

impl Ownership {
    pub fn new(graph: &Graph, terms: &[Term], rows: u32) -> Self {
        let (mut owners, mut sizes) = (NodeMap::new(UNUSED), vec![0; rows as usize]);
        for term in terms {
            term.node.id().into_iter().for_each(|id| owners[id] = join(owners[id], term.row));
        }
        let mut cone = Vec::new();
        owners.sweep_back(graph.len() as NodeId, |owners, id| {
            if matches!(graph.op(id), Op::Input | Op::Output | Op::Random | Op::Bundle) {
                owners[id] = SHARED;
            }
            let owner = owners[id];
            sizes.get_mut(owner as usize).into_iter().for_each(|size| *size += 1);
            for child in graph.children(id) {
                let known = &mut owners[child];
                *known = join(*known, owner);
            }
            cone.push(id);
        });
        cone.reverse();
        Ownership { cone, owners, sizes }
    }

    /// Whether one row, of a size that can be rolled, is all that uses the node.
    #[inline]
    pub fn is_private(&self, id: NodeId) -> bool {
        self.sizes.get(self.owners[id] as usize).is_some_and(|&size| size <= MAX_ROW_NODES)
    }

    /// For each of `checks`, the one row whose private nodes it reads, if there is such a row.
    pub fn rows_checked(&self, graph: &Graph, checks: &[Expr]) -> Vec<Option<u32>> {
        let mut touched = NodeMap::new(UNUSED);
        for id in graph.cone(checks.iter().copied(), |id| self.owners[id] != UNUSED) {
            touched[id] = match self.owners[id] {
                UNUSED => graph.children(id).map(|child| touched[child]).fold(UNUSED, join),
                SHARED => UNUSED,
                row => row,
            };
        }
        checks
            .iter()
            .map(|check| check.id().map(|id| touched[id]).filter(|&x| x < SHARED))
            .collect()
    }
}
