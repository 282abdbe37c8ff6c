//! Integers that switch real parameters on and off. Their sum leaves each such parameter a spike
//! on a slab, which gradients cross badly and may miss unnoticed.

use mcmc_graph::{Expr, Op, ancestors, linear_parts};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Ties;

/// A mixture of data has at least so many labels for each parameter of its components.
const LABELS_PER_PARAMETER: usize = 2;

impl Ties {
    /// Whether some real is multiplied by one binary integer alone, as in variable selection.
    pub(super) fn has_indicators(&mut self) -> bool {
        let (mut switches, mut operands) = (FxHashMap::default(), Vec::new());
        for node in ancestors(&self.tied) {
            let pairs = match (node.open(&mut operands), &operands[..]) {
                (Some(Op::Mul), pair) => pair,
                (Some(Op::Select), [.., no]) if no.is(0.0) => &operands[..2],
                (Some(Op::Dot), [_, pairs @ ..]) => pairs,
                _ => continue,
            };
            for (a, b) in pairs.chunks(2).flat_map(|pair| [(pair[0], pair[1]), (pair[1], pair[0])])
            {
                let Some((first, last)) = self.reach.of(a).filter(|_| self.reach.of(b).is_none())
                else {
                    continue;
                };
                let is_binary = self.integers[first].most - self.integers[first].least == 1.0;
                let is_switch = matches!(unscaled(a).op(), Some(Op::Input | Op::Equal));
                if first == last && is_binary && is_switch && unscaled(b).as_input().is_some() {
                    let known = switches.entry(unscaled(b)).or_insert(Some(first));
                    *known = known.filter(|&known| known == first);
                }
            }
        }
        switches.values().any(Option::is_some)
    }

    /// Whether the integers in densities like the normal are too few for the reals in them, as
    /// when each chooses the prior of its own effect. Only the `uncertain` coordinates count.
    pub(super) fn mixes_parameters(&mut self, uncertain: &FxHashSet<usize>) -> bool {
        let is_uncertain = |&at: &usize| uncertain.contains(&self.integers[at].coordinate);
        let terms = self.scopes().filter(|(_, scope)| scope.iter().any(is_uncertain));
        let mut terms = Vec::from_iter(terms.map(|(term, _)| term));
        let (mut peaked, mut operands) = (FxHashSet::default(), Vec::new());
        for node in ancestors(&terms) {
            use Op::*;
            let is_peaked = match node.open(&mut operands) {
                Some(Square | Abs) => true,
                Some(Dot) if operands[1..].chunks(2).any(|pair| pair[0] == pair[1]) => true,
                Some(
                    Neg | Add | Sub | Sum | Linear | Dot | Mul | MulOrZero | Div | Log1p | Select
                    | Pick,
                ) => operands.iter().any(|operand| peaked.contains(operand)),
                _ => false,
            };
            peaked.extend(is_peaked.then_some(node));
        }
        terms.retain(|term| peaked.contains(term));
        let mut inputs = ancestors(&terms);
        inputs.retain(|node| node.as_input().is_some());
        let labels = self.reach.integers_among(&inputs).len();
        labels < LABELS_PER_PARAMETER * (inputs.len() - labels)
    }
}

/// `x` without a constant factor.
fn unscaled(x: Expr) -> Expr {
    let mut inner = x;
    if matches!(x.op(), Some(Op::Mul | Op::Neg)) {
        linear_parts(x, |_, part| inner = part);
    }
    inner
}
