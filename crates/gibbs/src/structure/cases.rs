//! Splits terms into a case for each value of the integers that choose among real unknowns.
//!
//! The term `f(mu[z])` has no useful form as a function of `mu[1]`. The terms `[z = k] f(mu[k])`
//! have, and all but one of them leave `mu[1]` out.

use mcmc_graph::{Expr, Op};
use rustc_hash::FxHashMap;

use super::intervals::Intervals;
use super::rewrite::Rewrite;
use super::terms::{Term, flatten};
use super::traversal::{Table, bottom_up};
use crate::joint::Unknown;

/// A term with more selectors or cases stays whole, as do all once there are this many terms.
const MAX_SELECTORS: usize = 3;
const MAX_CASES: f64 = 1024.0;
const MAX_TERMS: usize = 10_000_000;

/// What a node depends on.
#[derive(Clone, Copy, Default)]
struct Dependence {
    on_reals: bool,
    /// Indices, conditions and 0/1 factors that depend on integers alone. Spare places hold 0.
    selectors: [Expr; MAX_SELECTORS],
    too_many: bool,
}

impl Dependence {
    fn selectors(&self) -> impl Iterator<Item = Expr> {
        self.selectors.into_iter().filter(|selector| !selector.is_constant())
    }

    fn add(&mut self, selector: Expr) {
        match self.selectors.iter_mut().find(|known| known.is_constant() || **known == selector) {
            Some(place) => *place = selector,
            None => self.too_many = true,
        }
    }

    fn merge(&mut self, other: Self) {
        self.on_reals |= other.on_reals;
        self.too_many |= other.too_many;
        other.selectors().for_each(|selector| self.add(selector));
    }
}

/// The terms that depend on real unknowns, split wherever that is affordable.
pub fn split_cases(terms: &[Term], unknowns: &[Unknown], intervals: &mut Intervals) -> Vec<Term> {
    let mut table = Table(Vec::new());
    for unknown in unknowns {
        for value in unknown.values() {
            let mut dependence =
                Dependence { on_reals: !unknown.is_integer(), ..Default::default() };
            if intervals.of(value).is_truth_value() {
                dependence.add(value);
            }
            table.set(value, dependence);
        }
    }

    let mut rewrites: FxHashMap<(Expr, i64), Rewrite> = FxHashMap::default();
    let mut pending: Vec<(Term, f64)> = terms.iter().rev().map(|&term| (term, 1.0)).collect();
    let mut split = Vec::new();
    while let Some((term, cases_so_far)) = pending.pop() {
        let dependence = dependence(&mut table, term.body, intervals);
        if !dependence.on_reals {
            continue;
        }
        let cases: f64 =
            dependence.selectors().map(|selector| count(selector, intervals)).product();
        let affordable = cases * cases_so_far <= MAX_CASES && split.len() < MAX_TERMS;
        // The earliest selector may settle the later ones.
        let earliest = dependence.selectors().min_by_key(|selector| selector.index());
        let Some(selector) = earliest.filter(|_| affordable && !dependence.too_many) else {
            split.push(term);
            continue;
        };
        let (range, cases) = (intervals.of(selector), cases_so_far * count(selector, intervals));
        for value in (range.low as i64..=range.high as i64).rev() {
            let constant = Expr::constant(value as f64);
            let rewrite = rewrites.entry((selector, value));
            let rewrite = rewrite.or_insert_with(|| Rewrite::of(selector, constant));
            let is_affected =
                |node| table.get(node).is_some_and(|d| d.selectors.contains(&selector));
            let body = rewrite.apply(term.body, intervals, is_affected);
            let is_itself = value == 1 && range.is_truth_value();
            let guard =
                term.guard.and(if is_itself { selector } else { selector.equals(constant) });
            let parts = flatten([(term.weight, body)]).into_iter().rev();
            pending.extend(parts.map(|part| (Term { guard, ..part }, cases)));
        }
    }
    split
}

/// How many values a selector takes, counted as at least two so that splitting comes to an end.
fn count(selector: Expr, intervals: &mut Intervals) -> f64 {
    let range = intervals.of(selector);
    if range.whole { (range.high - range.low + 1.0).max(2.0) } else { f64::INFINITY }
}

fn dependence(table: &mut Table<Dependence>, root: Expr, intervals: &mut Intervals) -> Dependence {
    let is_done = |table: &Table<_>, node| table.get(node).is_some();
    bottom_up(table, root, is_done, |table, node, operands| {
        let of = |operand: &Expr| table.get(*operand).unwrap_or_default();
        let mut dependence = Dependence::default();
        operands.iter().skip(1).for_each(|operand| dependence.merge(of(operand)));
        if let Some(first) = operands.first() {
            let chooses = matches!(node.op(), Some(Op::Pick | Op::Select)) && dependence.on_reals;
            if chooses && !of(first).on_reals && count(*first, intervals) <= MAX_CASES {
                dependence.add(*first);
            } else {
                dependence.merge(of(first));
            }
        }
        table.set(node, dependence);
    });
    table.get(root).unwrap_or_default()
}
