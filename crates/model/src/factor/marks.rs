//! Marks on the results of distributions, by which they are found again in the log density.
//!
//! A result may pass through variables and functions before it is added, and equal computations
//! are one node. So each gets a node of its own: `switch ? result : NaN`, where the switch is an
//! input that nothing else has. With every switch set to 1, the marks fold away.

use std::collections::BTreeMap;

use mcmc_graph::{Expr, Op, Substitution, ancestors, linear_parts};
use rustc_hash::FxHashMap;

use super::Distribution;
use crate::span::Span;

/// The number of the first switch, far beyond any model's coordinates.
const FIRST_SWITCH: usize = 1 << 31;

/// What a distribution was applied to. Where a term mixes several, the last of these decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    /// A tail at a point that varies, which is a link function and no probability of an event.
    Link,
    /// A number that stands in the program, as in `1 ~ bernoulli(p)`.
    Literal,
    /// A tail at a datum.
    Censored,
    Parameter,
    /// A value made of data and parameters.
    Residual,
    Datum,
}

pub(super) struct Mark {
    pub distribution: Distribution,
    pub subject: Subject,
    pub span: Span,
    pub sampled: Expr,
    pub dropped: f64,
}

/// The marked result of the mark with this number.
pub(super) fn marked(number: usize, result: Expr) -> Expr {
    Expr::input(FIRST_SWITCH + number).select(result, Expr::NAN)
}

/// The substitution that removes the first `count` marks.
pub(super) fn eraser(count: usize) -> Substitution {
    Substitution::new((0..count).map(|number| (Expr::input(FIRST_SWITCH + number), Expr::ONE)))
}

/// A part of a sum that holds a mark.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub weight: f64,
    pub node: Expr,
    /// The mark that decides: of those with the weightiest subject, the latest.
    pub mark: usize,
    /// Whether the node is that mark's own, and not a function of it.
    pub is_direct: bool,
}

/// The nodes that hold marks, each with its place in the order of the graph.
pub(super) struct Holders(FxHashMap<Expr, (usize, Part)>);

impl Holders {
    pub fn find(roots: &[Expr], marks: &[Mark]) -> Self {
        let mut holders = FxHashMap::<Expr, (usize, Part)>::default();
        for (place, node) in ancestors(roots).into_iter().enumerate() {
            let operands = node.operands();
            let own = || operands[0].as_input()?.checked_sub(FIRST_SWITCH);
            let own = (node.op() == Some(Op::Select)).then(own).flatten();
            let inner = operands.iter().filter_map(|operand| Some(holders.get(operand)?.1.mark));
            if let Some(mark) = own.or_else(|| inner.max_by_key(|&at| (marks[at].subject, at))) {
                holders.insert(
                    node,
                    (place, Part { weight: 0.0, node, mark, is_direct: own.is_some() }),
                );
            }
        }
        Holders(holders)
    }

    /// Opens sums and constant multiples. Returns the parts that hold marks, the oldest first, and
    /// the weighted rest.
    pub fn open(&self, sum: Expr) -> (Vec<Part>, Vec<(Expr, Expr)>) {
        let (mut pending, mut parts, mut rest) = (BTreeMap::new(), Vec::new(), Vec::new());
        let mut reached = vec![(1.0, sum)];
        loop {
            for (weight, node) in reached.drain(..) {
                match self.0.get(&node) {
                    Some(&(place, part)) => pending.entry(place).or_insert(part).weight += weight,
                    None => rest.push((Expr::constant(weight), node)),
                }
            }
            // The newest node has its whole weight, since only newer ones can lead to it.
            let Some((_, part)) = pending.pop_last() else { break };
            if !linear_parts(part.node, |factor, node| reached.push((part.weight * factor, node))) {
                parts.push(part);
            }
        }
        parts.reverse();
        (parts, rest)
    }
}
