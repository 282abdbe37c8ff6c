//! Which integers each node depends on.

use mcmc_graph::Expr;
use rustc_hash::{FxHashMap, FxHashSet};

/// The least and the greatest number among some integers.
pub type Extent = (usize, usize);

/// Tables are hashed, since cross-validation makes many small sums in one large graph.
pub struct Reach {
    known: FxHashMap<Expr, Option<(u32, u32)>>,
    operands: Vec<Expr>,
    pending: Vec<Expr>,
    seen: FxHashSet<Expr>,
}

impl Reach {
    /// The integers are numbered in the order of their `coordinates`.
    pub fn new(coordinates: impl Iterator<Item = usize>) -> Self {
        let known = coordinates.zip(0..).map(|(at, own)| (Expr::input(at), Some((own, own))));
        let (operands, pending, seen) = Default::default();
        Self { known: known.collect(), operands, pending, seen }
    }

    /// `None` for an expression that is free of the integers.
    pub fn of(&mut self, x: Expr) -> Option<Extent> {
        self.pending.extend((!x.is_constant()).then_some(x));
        let mut extent = None;
        while let Some(&node) = self.pending.last() {
            if let Some(&known) = self.known.get(&node) {
                extent = known;
                self.pending.pop();
                continue;
            }
            node.open(&mut self.operands);
            let (height, mut joined) = (self.pending.len(), None);
            for operand in self.operands.iter().filter(|operand| !operand.is_constant()) {
                match self.known.get(operand) {
                    None => self.pending.push(*operand),
                    Some(None) => {}
                    Some(&Some((low, high))) => {
                        let (least, most) = joined.unwrap_or((low, high));
                        joined = Some((low.min(least), high.max(most)));
                    }
                }
            }
            if self.pending.len() == height {
                self.known.insert(node, joined);
            }
        }
        extent.map(|(least, most)| (least as usize, most as usize))
    }

    /// The nodes behind `roots` whose extent is `wanted`, operands first, and the number of their
    /// operands. Nothing is sought behind any other node.
    pub fn behind(&mut self, roots: &[Expr], wanted: impl Fn(Extent) -> bool) -> (Vec<Expr>, f64) {
        let (mut nodes, mut frontier, mut operands) = (Vec::new(), roots.to_vec(), Vec::new());
        let mut size = 0;
        while let Some(node) = frontier.pop() {
            if self.of(node).is_some_and(&wanted) && self.seen.insert(node) {
                node.open(&mut operands);
                size += operands.len();
                frontier.extend(&operands);
                nodes.push(node);
            }
        }
        // Clearing would cost the table's whole capacity each time.
        nodes.iter().for_each(|node| _ = self.seen.remove(node));
        nodes.sort_unstable_by_key(|node| node.index());
        (nodes, size as f64)
    }

    /// The numbers of the integers among `nodes`.
    pub fn integers_among(&mut self, nodes: &[Expr]) -> Vec<usize> {
        let inputs = nodes.iter().filter(|node| node.as_input().is_some());
        inputs.filter_map(|&input| Some(self.of(input)?.0)).collect()
    }
}
