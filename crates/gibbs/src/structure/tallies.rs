//! Long sums of whole numbers, such as `sum(z)`, which a sweep keeps as running totals.
//!
//! An integer then sees such a sum as its own share plus the rest, which is an input past the end of
//! the state. Whole numbers add exactly, so the totals do not drift.

use std::collections::BTreeMap;

use mcmc_graph::{Expr, ancestors};
use rustc_hash::{FxHashMap, FxHashSet};

use super::intervals::{Interval, Intervals};
use super::network::{Cone, Network, TooLarge};
use super::rewrite::Rewrite;
use super::terms::{Term, linear_parts, total};
use crate::joint::{Joint, Unknown};

/// A shorter sum costs less to add up again than to keep.
const SHORTEST: usize = 32;
/// Whole numbers up to this size, and their differences, are exact.
const EXACT: f64 = (1u64 << 52) as f64;

/// The terms of a log density, with an input in the place of each long sum.
pub struct Tallies {
    /// The terms, and after them the parts of the sums.
    pub network: Network,
    pub intervals: Intervals,
    /// The sums, whose inputs follow the state in this order.
    pub sums: Vec<Expr>,
    written: Vec<Term>,
    /// The input of the sum that each part belongs to.
    owners: Vec<usize>,
}

/// What an integer adds to the sums, and its full conditional given the rest of them.
pub struct Share {
    /// By the inputs of the sums.
    pub parts: BTreeMap<usize, Expr>,
    pub cone: Cone,
    /// The same terms as a function of the state alone.
    pub own_terms: Expr,
}

impl Tallies {
    /// `None` if there is no long sum.
    pub fn find(joint: &Joint, written: &[Term], known: &mut Intervals) -> Option<Self> {
        let found = long_sums(written, known);
        if found.is_empty() {
            return None;
        }
        let (mut intervals, mut rewrite) = (Intervals::new(&joint.unknowns), Rewrite::default());
        let (mut sums, mut parts, mut owners) = (Vec::new(), Vec::new(), Vec::new());
        for ((sum, own), place) in found.into_iter().zip(joint.dim()..) {
            let input = Expr::input(place);
            intervals.assume(input, Interval { low: -EXACT, high: EXACT, whole: true });
            rewrite.replace(sum, input);
            sums.push(sum);
            parts.extend(own);
            owners.resize(parts.len(), place);
        }
        let terms = written
            .iter()
            .map(|&term| Term { body: rewrite.apply(term.body, &mut intervals, |_| true), ..term });
        let network = Network::new(terms.chain(parts).collect());
        Some(Self { network, intervals, sums, written: written.to_vec(), owners })
    }

    /// `None` for an integer that is in none of the sums.
    pub fn share(&mut self, integer: &Unknown) -> Result<Option<Share>, TooLarge> {
        let Self { network, intervals, written, owners, .. } = self;
        let direct = network.cone(&integer.values())?;
        let mut by_sum = BTreeMap::<usize, Vec<Term>>::new();
        for (place, term) in direct.terms.iter().zip(network.terms_of(&direct)) {
            if let Some(part) = place.checked_sub(written.len()) {
                by_sum.entry(owners[part]).or_default().push(term);
            }
        }
        if by_sum.is_empty() {
            return Ok(None);
        }
        let parts = BTreeMap::from_iter(by_sum.into_iter().map(|(sum, own)| (sum, total(own))));

        let (mut moving, mut rewrite) = (integer.values(), Rewrite::default());
        for (&sum, &part) in &parts {
            moving.push(Expr::input(sum));
            rewrite.replace(Expr::input(sum), Expr::input(sum) + part);
        }
        let mut whole = network.cone(&moving)?;
        whole.terms.retain(|&place| place < written.len());
        let own_terms = total(whole.terms.iter().map(|&place| written[place]));
        let terms = network.terms_of(&whole).map(|term| Term {
            body: rewrite.apply(term.body, intervals, |node| whole.contains(node)),
            ..term
        });
        let terms = terms.collect();
        Ok(Some(Share { parts, cone: network.adopt(terms, &direct), own_terms }))
    }
}

/// Each long sum that is not behind another, with its parts that vary.
fn long_sums(terms: &[Term], intervals: &mut Intervals) -> Vec<(Expr, Vec<Term>)> {
    let bodies = Vec::from_iter(terms.iter().map(|term| term.body));
    let nodes = ancestors(&bodies);
    // A loop that accumulates leaves a chain of short sums, each of which serves only the next.
    let (mut sums, mut added) = (FxHashMap::default(), FxHashSet::default());
    let mut is_shared = FxHashSet::from_iter(bodies);
    for &node in &nodes {
        let operands = node.operands();
        let parts = exact_parts(node, &operands, intervals);
        for operand in operands.into_iter().filter(|operand| sums.contains_key(operand)) {
            is_shared.extend((parts.is_none() || !added.insert(operand)).then_some(operand));
        }
        sums.extend(parts.map(|parts| (node, parts)));
    }
    let is_link = |node: Expr| {
        sums.get(&node).is_some_and(|parts| parts.len() < SHORTEST) && !is_shared.contains(&node)
    };

    let (mut found, mut tallied) = (Vec::new(), FxHashSet::default());
    for node in nodes {
        if !found.is_empty() && node.operands().iter().any(|operand| tallied.contains(operand)) {
            tallied.insert(node);
        } else if let Some(parts) = sums.get(&node).filter(|_| !is_link(node)) {
            let (mut pending, mut own) = (parts.clone(), Vec::new());
            while let Some((weight, body)) = pending.pop() {
                if is_link(body) {
                    pending.extend(sums[&body].iter().map(|&(k, part)| (weight * k, part)));
                } else if !body.is_constant() {
                    own.push(Term { weight, guard: Expr::ONE, body });
                }
            }
            if own.len() >= SHORTEST {
                tallied.insert(node);
                found.push((node, own));
            }
        }
    }
    found
}

/// The parts of a sum that is computed without rounding.
fn exact_parts(
    node: Expr,
    operands: &[Expr],
    intervals: &mut Intervals,
) -> Option<Vec<(f64, Expr)>> {
    let Interval { low, high, whole } = intervals.of(node);
    (whole && -EXACT < low && high < EXACT).then(|| linear_parts(node.op()?, operands))?
}
