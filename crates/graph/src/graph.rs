//! The store of nodes, in which equal computations are one node.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

use crate::matrix::Matrices;
use crate::node_map::NodeMap;
use crate::validity::Range;
use crate::{DrawFunction, Expr, Op, Routine, Special};

/// A node's place in its graph. Operands come before the nodes that use them.
pub(crate) type NodeId = u32;

const NO_NODE: NodeId = NodeId::MAX;

thread_local! {
    static CURRENT: RefCell<Graph> = RefCell::default();
}

/// Reads the thread's current graph. `read` must not build expressions.
#[inline]
pub(crate) fn read<R>(read: impl FnOnce(&Graph) -> R) -> R {
    CURRENT.with_borrow(read)
}

#[inline]
pub(crate) fn write<R>(write: impl FnOnce(&mut Graph) -> R) -> R {
    CURRENT.with_borrow_mut(write)
}

/// Tables keep half of each hash, and read both ends of the whole.
#[inline]
pub(crate) fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[derive(Clone, Copy)]
struct Node {
    op: Op,
    range: Range,
    /// How many multiples of this node in a row were sought and not found.
    misses: u16,
    /// The number of an input or an output, or the place of an attachment or a data row.
    detail: u32,
    /// Where the operands end in `Graph::operands`.
    end: u32,
    /// The first node whose newest operand is this one. Most nodes are found or ruled out here,
    /// without a cache miss in the hash table.
    first_user: NodeId,
}

#[derive(Clone)]
pub(crate) enum Attachment {
    Special(&'static Special),
    DrawFunction(DrawFunction),
    Routine(Arc<dyn Routine>),
}

/// The nodes that [`Expr`]s refer to.
///
/// Operators on expressions add to the thread's current graph, which [`Graph::record`] sets.
/// An expression that is not constant means nothing outside its graph.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    operands: Vec<Expr>,
    later_users: HashTable<(u32, NodeId)>,
    attachments: Vec<Attachment>,
    pub(crate) matrices: Matrices,
    full: bool,
}

impl Graph {
    /// The most operands that a graph holds, which keeps compilation within about 8 GB.
    pub const MAX_OPERANDS: usize = 150_000_000;

    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `work` with this as the thread's current graph. Recordings may nest.
    pub fn record<R>(&mut self, work: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a mut Graph);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                write(|current| std::mem::swap(current, self.0));
            }
        }
        write(|current| std::mem::swap(current, self));
        let _restore = Restore(self);
        work()
    }

    /// Whether the current graph has passed [`Graph::MAX_OPERANDS`]. New nodes are NaN since then.
    pub fn is_full() -> bool {
        read(|graph| graph.full)
    }

    /// How many operands the current graph holds.
    pub fn operands_held() -> usize {
        read(|graph| graph.operands.len())
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub(crate) fn op(&self, id: NodeId) -> Op {
        self.nodes[id as usize].op
    }

    #[inline]
    pub(crate) fn range_of_node(&self, id: NodeId) -> Range {
        self.nodes[id as usize].range
    }

    #[inline]
    pub(crate) fn detail(&self, id: NodeId) -> u32 {
        self.nodes[id as usize].detail
    }

    #[inline]
    pub(crate) fn operands(&self, id: NodeId) -> &[Expr] {
        let start = id.checked_sub(1).map_or(0, |before| self.nodes[before as usize].end);
        &self.operands[start as usize..self.nodes[id as usize].end as usize]
    }

    /// The operands that are not constant.
    #[inline]
    pub(crate) fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.operands(id).iter().filter_map(|operand| operand.id())
    }

    pub(crate) fn attached(&self, detail: u32) -> &Attachment {
        &self.attachments[detail as usize]
    }

    /// The `detail` of a node that carries `attachment`.
    pub(crate) fn attach(&mut self, attachment: Attachment) -> u32 {
        let same = |known: &Attachment| match (known, &attachment) {
            (Attachment::Special(a), Attachment::Special(b)) => std::ptr::eq(*a, *b),
            (Attachment::DrawFunction(a), Attachment::DrawFunction(b)) => {
                std::ptr::fn_addr_eq(*a, *b)
            }
            (Attachment::Routine(a), Attachment::Routine(b)) => Arc::ptr_eq(a, b),
            _ => false,
        };
        // Missing an old twin costs a shared node at most, so the search is kept short.
        let recent = self.attachments.iter().enumerate().rev().take(64).find(|(_, a)| same(a));
        recent.map(|(place, _)| place).unwrap_or_else(|| {
            self.attachments.push(attachment);
            self.attachments.len() - 1
        }) as u32
    }

    /// The node for this computation, added unless it is there already.
    #[inline]
    pub(crate) fn intern(&mut self, op: Op, detail: u32, operands: &[Expr]) -> Expr {
        let matches = |graph: &Self, id| {
            graph.op(id) == op
                && graph.detail(id) == detail
                && graph.operands(id).iter().map(|x| x.bits()).eq(operands.iter().map(|x| x.bits()))
        };
        let newest = operands.iter().filter_map(|operand| operand.id()).max();
        if let Some(newest) = newest {
            let first_user = self.nodes[newest as usize].first_user;
            if first_user == NO_NODE {
                let node = self.push(op, detail, operands);
                self.nodes[newest as usize].first_user = node.id().unwrap_or(NO_NODE);
                return node;
            } else if matches(self, first_user) {
                return Expr::node(first_user);
            }
        }

        // Products with data that never repeat would fill the table for nothing.
        let scaled =
            newest.filter(|_| matches!(op, Op::Mul | Op::Linear) && operands[0].is_constant());
        if let Some(misses) = scaled.map(|id| &mut self.nodes[id as usize].misses) {
            match misses.checked_add(1) {
                Some(more) => *misses = more,
                None => return self.push(op, detail, operands),
            }
        }

        let mut hasher = FxHasher::default();
        (op, detail).hash(&mut hasher);
        // Round numbers differ in their high bits alone, which a multiplication would lose.
        operands.iter().for_each(|x| hasher.write_u64(x.bits() ^ (x.bits() >> 32)));
        let hash = hasher.finish() as u32;
        let twin = |&(known, id): &(u32, NodeId)| known == hash && matches(self, id);
        if let Some(&(_, id)) = self.later_users.find(widen(hash), twin) {
            scaled.into_iter().for_each(|id| self.nodes[id as usize].misses = 0);
            return Expr::node(id);
        }
        let node = self.push(op, detail, operands);
        if let Some(id) = node.id() {
            self.later_users.insert_unique(widen(hash), (hash, id), |&(hash, _)| widen(hash));
        }
        node
    }

    /// Adds a node that equals no other.
    #[inline]
    pub(crate) fn push(&mut self, op: Op, detail: u32, operands: &[Expr]) -> Expr {
        if self.full || self.operands.len() + operands.len() > Self::MAX_OPERANDS {
            self.full = true;
            return Expr::NAN;
        }
        // A call of `memmove` would cost more than copying the usual one or two.
        match *operands {
            [x] => self.operands.push(x),
            [a, b] => self.operands.extend([a, b]),
            _ => self.operands.extend_from_slice(operands),
        }
        let (end, range) = (self.operands.len() as u32, self.derive_range(op, operands));
        self.nodes.push(Node { op, range, misses: 0, detail, end, first_user: NO_NODE });
        Expr::node(self.nodes.len() as NodeId - 1)
    }

    /// The nodes that `roots` are computed from, operands first. Nothing is sought behind a node
    /// for which `is_leaf` holds.
    pub(crate) fn cone(
        &self,
        roots: impl IntoIterator<Item = Expr>,
        is_leaf: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let mut reached = NodeMap::new(false);
        roots.into_iter().filter_map(Expr::id).for_each(|root| reached[root] = true);
        let mut cone = Vec::new();
        reached.sweep_back(self.len() as NodeId, |reached, id| {
            cone.push(id);
            if !is_leaf(id) {
                self.children(id).for_each(|child| reached[child] = true);
            }
        });
        cone.reverse();
        cone
    }
}
