//! Comparisons that are linear in real unknowns, as most walls and change points are.

use mcmc_graph::{Expr, Op};

use super::intervals::Intervals;
use super::terms::linear_parts;
use crate::joint::{Domain, Joint};

/// Shared nodes are visited once for each use, so the visits are limited.
const MOST_VISITS: usize = 256;

/// How far the greater side of a comparison is above the lesser.
pub struct Gap {
    pub offset: f64,
    /// Each with its place in the state.
    pub slopes: Vec<(f64, usize)>,
}

impl Gap {
    /// `None` also if the domains decide the `test`, or may: where it reads an unknown whose
    /// bounds move.
    pub fn of(test: Expr, joint: &Joint, intervals: &mut Intervals) -> Option<Self> {
        if !matches!(test.op(), Some(Op::Less | Op::LessOrEqual)) {
            return None;
        }
        let mut gap = Self { offset: 0.0, slopes: Vec::new() };
        let mut pending = Vec::from_iter([-1.0, 1.0].into_iter().zip(test.operands()));
        for _ in 0..MOST_VISITS {
            let Some((weight, node)) = pending.pop() else {
                let truth = intervals.of(test);
                return (truth.low != truth.high && gap.offset.is_finite()).then_some(gap);
            };
            if let Some(value) = node.as_constant() {
                gap.offset += weight * value;
            } else if let Some(place) = node.as_input() {
                let unknown = joint.unknown_at(place);
                if !matches!(unknown.domain, Domain::Real(..)) || unknown.has_moving_bound() {
                    return None;
                }
                gap.slopes.push((weight, place));
            } else {
                let parts = linear_parts(node.op()?, &node.operands())?;
                pending.extend(parts.into_iter().map(|(factor, part)| (weight * factor, part)));
            }
        }
        None
    }

    /// Its size, given the value at each place of the state.
    pub fn at(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.slopes.iter().fold(self.offset, |sum, &(slope, place)| sum + slope * value(place))
    }
}

/// The gaps that must stay open for the density to be positive, beside the unknowns' own bounds.
pub fn walls(joint: &Joint, log_density: Expr) -> Vec<Gap> {
    let condition = |(_, term): (f64, Expr)| match (term.op(), &term.operands()[..]) {
        (Some(Op::Select), &[holds, _, no]) if no.is(f64::NEG_INFINITY) => Some(holds),
        _ => None,
    };
    let terms = mcmc_graph::terms(log_density).1.into_iter();
    let mut pending: Vec<Expr> = terms.filter_map(condition).collect();
    let (mut intervals, mut found) = (Intervals::new(&joint.unknowns), Vec::new());
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(holds) = pending.pop() {
        match (holds.op(), &holds.operands()[..]) {
            _ if !seen.insert(holds) => {}
            (Some(Op::Select), &[a, b, no]) if no.is(0.0) => pending.extend([a, b]),
            _ => found.extend(Gap::of(holds, joint, &mut intervals)),
        }
    }
    found
}
