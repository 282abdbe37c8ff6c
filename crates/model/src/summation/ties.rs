//! A log density as terms that each tie as few integers as possible.

use mcmc_graph::{Expr, MAX_SPREAD_WEIGHT, Op, linear_parts};

use super::reach::Reach;
use super::tree::Tree;
use super::trellis::Trellis;
use super::{Allowance, Effort, Integer, Obstacle, Summation};

/// A modest sum visits the terms so many times over, which allows a chain with ten states.
const MODEST_PASSES: f64 = 100.0;
/// A large model gets fewer, or a sum that fails would take minutes and gigabytes to do so.
const PASSES_WHEN_LARGE: f64 = 16.0;
/// Opening sums and finding the terms' integers takes a few passes, unless a recurrence ties them all.
const PASSES_FOR_SCOPES: f64 = 32.0;
/// This much work is too little to matter, and that much takes seconds to compile.
const TRIFLING_WORK: f64 = 1e5;
const UTMOST_WORK: f64 = 4e7;

/// The terms of a log density, and the integers that each depends on.
pub struct Ties {
    pub(super) integers: Vec<Integer>,
    pub(super) reach: Reach,
    pub(super) tied: Vec<Expr>,
    scopes: Vec<Vec<usize>>,
    free: Vec<Expr>,
    conditions: Vec<Expr>,
    /// The operands of the nodes that depend on integers.
    size: f64,
}

impl Ties {
    /// Of the sum of `terms`, where the `conditions` hold.
    pub fn new(
        terms: &[Expr],
        conditions: &[Expr],
        integers: &[Integer],
    ) -> Result<Self, Obstacle> {
        let mut reach = Reach::new(integers.iter().map(|one| one.coordinate));
        let (walls, conditions): (Vec<Expr>, _) =
            conditions.iter().partition(|&&holds| reach.of(holds).is_some());
        let walls = walls.into_iter().map(|holds| holds.select(0.0, f64::NEG_INFINITY));
        let terms: Vec<Expr> = terms.iter().copied().chain(walls).collect();
        let size = reach.behind(&terms, |_| true).1 + terms.len() as f64;
        let mut allowance = Allowance(TRIFLING_WORK + PASSES_FOR_SCOPES * size);

        let (mut tied, mut scopes, mut free) = (Vec::new(), Vec::new(), Vec::new());
        let mut pending: Vec<Part> = terms.into_iter().rev().map(Part::whole).collect();
        while let Some(part) = pending.pop() {
            allowance.spend(1.0)?;
            let ties_several = reach.of(part.body).is_some_and(|(least, most)| least < most);
            if let Some(parts) = ties_several.then(|| part.opened(&mut reach)).flatten() {
                pending.extend(parts.into_iter().rev());
                continue;
            }
            let term = part.guard.select(part.factor * part.body, 0.0);
            let (nodes, work) = reach.behind(&[term], |_| true);
            allowance.spend(work)?;
            if nodes.is_empty() {
                free.push(term);
            } else {
                tied.push(term);
                scopes.push(reach.integers_among(&nodes));
            }
        }
        Ok(Self { integers: integers.to_vec(), reach, tied, scopes, free, conditions, size })
    }

    /// Each term that depends on integers, with their places in the list.
    pub fn scopes(&self) -> impl Iterator<Item = (Expr, &[usize])> {
        self.tied.iter().copied().zip(self.scopes.iter().map(Vec::as_slice))
    }

    /// Sums the integers out.
    pub fn sum(mut self, effort: Effort) -> Result<Summation, Obstacle> {
        let is_modest = effort == Effort::Modest;
        let utmost = UTMOST_WORK + PASSES_WHEN_LARGE * self.size;
        let modest = (TRIFLING_WORK + MODEST_PASSES * self.size).min(utmost);
        let mut allowance = Allowance(if is_modest { modest } else { utmost });
        let tree = Tree::new(&self.integers, &self.scopes, &mut allowance)?;
        if is_modest && self.has_indicators() {
            return Err(Obstacle::Spikes);
        }
        let trellis = Trellis::new(&tree, &self.tied, &mut allowance)?;
        self.free.extend(trellis.totals()?);
        if is_modest && self.mixes_parameters(&trellis.uncertain()) {
            return Err(Obstacle::Spikes);
        }
        Ok(Summation { terms: self.free, conditions: self.conditions, trellis })
    }
}

/// `factor * body` where `guard` holds, and 0 elsewhere. The factor is free of the integers.
#[derive(Clone, Copy)]
struct Part {
    guard: Expr,
    factor: Expr,
    body: Expr,
}

impl Part {
    fn whole(body: Expr) -> Self {
        Self { guard: Expr::ONE, factor: Expr::ONE, body }
    }

    /// The parts that this one adds up, if it is a sum.
    fn opened(self, reach: &mut Reach) -> Option<Vec<Part>> {
        let times = |factor: Expr, body| Part { factor: self.factor * factor, body, ..self };
        let under = |test: Expr, body| Part { guard: self.guard.select(test, 0.0), body, ..self };
        let op = self.body.op()?;
        // A penalty such as `1e20 * (1 - ok)` is exactly zero, but its parts would swamp the rest.
        let is_moderate = self.factor.as_constant().is_none_or(|k| k.abs() <= MAX_SPREAD_WEIGHT);
        let mut linear = Vec::new();
        if linear_parts(self.body, |weight, part| linear.push((weight, part))) {
            let parts = linear.into_iter().map(|(weight, part)| times(weight.into(), part));
            return (is_moderate || !matches!(op, Op::Add | Op::Sub)).then(|| parts.collect());
        }
        let mut is_free = |x| reach.of(x).is_none();
        Some(match (op, &self.body.operands()[..]) {
            (Op::Mul, &[a, b]) if is_free(a) => vec![times(a, b)],
            (Op::Mul, &[a, b]) if is_free(b) => vec![times(b, a)],
            (Op::Div, &[a, b]) if is_free(b) => vec![times(b.recip(), a)],
            (Op::Dot, [offset, pairs @ ..]) => {
                let products = pairs.chunks(2).map(|pair| pair[0] * pair[1]);
                products.chain([*offset]).map(|body| Part { body, ..self }).collect()
            }
            (Op::Select, &[test, yes, no]) if is_sum(yes) || is_sum(no) => {
                vec![under(test, yes), under(test.is_zero(), no)]
            }
            _ => return None,
        })
    }
}

/// Whether a branch may hold the terms of many rows.
fn is_sum(x: Expr) -> bool {
    matches!(x.op(), Some(Op::Sum | Op::Add | Op::Sub | Op::Linear | Op::Dot | Op::Mul))
}
