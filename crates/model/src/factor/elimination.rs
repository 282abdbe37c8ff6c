//! Sums integer parameters out of a log density, by bucket elimination (Dechter 1999).
//!
//! Labels that are independent given the rest cost one term for each value, and a hidden Markov
//! chain becomes its forward pass.

use std::collections::BTreeMap;
use std::rc::Rc;

use mcmc_graph::{Expr, Substitution, ancestors};
use rustc_hash::FxHashMap;

/// The nodes that may be visited or made. More would take minutes to compile.
const MOST_WORK: usize = 20_000_000;
/// More integers than this in one term are past that, even if each has two values.
const WIDEST_SCOPE: usize = 24;

/// An integer coordinate, and the consecutive values to sum it over.
#[derive(Clone, Copy)]
pub(super) struct Integer {
    pub coordinate: usize,
    pub least: f64,
    pub count: usize,
}

/// A term at all values of some integers, of which the first runs fastest.
struct Table {
    scope: Vec<usize>,
    entries: Vec<Expr>,
}

/// The logarithm of the sum of `exp(Σ terms)` over the integers, unless that is too much work.
pub(super) fn sum_out(terms: &[Expr], integers: &[Integer]) -> Option<Expr> {
    let integers = in_order(terms, integers)?;
    let mut alike = BTreeMap::<Vec<usize>, Vec<Expr>>::new();
    for (scope, &term) in scopes(terms, &integers)?.into_iter().zip(terms) {
        alike.entry(scope).or_default().push(term);
    }
    let mut free = alike.remove(&Vec::new()).unwrap_or_default();
    let mut elimination =
        Elimination { values: vec![0; integers.len()], integers: &integers, allowance: MOST_WORK };
    let mut buckets: Vec<Vec<Table>> = integers.iter().map(|_| Vec::new()).collect();
    for (scope, terms) in alike {
        buckets[scope[0]].push(elimination.tabulate(scope.clone(), Expr::sum(terms))?);
    }
    for integer in 0..integers.len() {
        let message = elimination.eliminate(integer, &std::mem::take(&mut buckets[integer]))?;
        match message.scope.first() {
            Some(&next) => buckets[next].push(message),
            None => free.push(message.entries[0]),
        }
    }
    Some(Expr::sum(free))
}

/// Those with the fewest ties come first, which suits chains and hierarchies.
fn in_order(terms: &[Expr], integers: &[Integer]) -> Option<Vec<Integer>> {
    let mut tied = scopes(terms, integers)?;
    tied.sort();
    tied.dedup();
    let mut ranked: Vec<(usize, Integer)> = integers.iter().map(|&one| (0, one)).collect();
    for scope in &tied {
        scope.iter().for_each(|&integer| ranked[integer].0 += scope.len() - 1);
    }
    ranked.sort_by_key(|pair| pair.0);
    Some(ranked.into_iter().map(|pair| pair.1).collect())
}

/// For each term, the places of the integers that it depends on, in ascending order.
pub(super) fn scopes(terms: &[Expr], integers: &[Integer]) -> Option<Vec<Vec<usize>>> {
    let own = |(at, one): (usize, &Integer)| (Expr::input(one.coordinate), Rc::from([at]));
    let mut known: FxHashMap<Expr, Rc<[usize]>> = integers.iter().enumerate().map(own).collect();
    for node in ancestors(terms) {
        let operands = node.operands();
        let inherited = operands.iter().filter_map(|operand| known.get(operand));
        let mut scope: Vec<usize> = inherited.flat_map(|scope| scope.iter().copied()).collect();
        scope.sort_unstable();
        scope.dedup();
        if scope.len() > WIDEST_SCOPE {
            return None;
        } else if !scope.is_empty() {
            known.insert(node, scope.into());
        }
    }
    Some(terms.iter().map(|term| known.get(term).map_or(Vec::new(), |x| x.to_vec())).collect())
}

struct Elimination<'a> {
    integers: &'a [Integer],
    /// How far each integer now stands above its least value.
    values: Vec<usize>,
    allowance: usize,
}

impl Elimination<'_> {
    /// A table whose `entry` takes this much `work`.
    fn fill(
        &mut self,
        scope: Vec<usize>,
        work: usize,
        entry: impl Fn(&mut [usize]) -> Expr,
    ) -> Option<Table> {
        let size =
            scope.iter().try_fold(1, |size, &at| self.integers[at].count.checked_mul(size))?;
        self.allowance = self.allowance.checked_sub(size.checked_mul(work)?)?;
        let at_place = |mut place: usize| {
            for &at in &scope {
                let count = self.integers[at].count;
                (self.values[at], place) = (place % count, place / count);
            }
            entry(&mut self.values)
        };
        let entries = (0..size).map(at_place).collect();
        Some(Table { scope, entries })
    }

    fn tabulate(&mut self, scope: Vec<usize>, term: Expr) -> Option<Table> {
        let integers = self.integers;
        self.fill(scope.clone(), ancestors(&[term]).len(), |values| {
            let fixed = |&at: &usize| {
                let Integer { coordinate, least, .. } = integers[at];
                (Expr::input(coordinate), Expr::constant(least + values[at] as f64))
            };
            let entry = Substitution::new(scope.iter().map(fixed)).apply(&[term])[0];
            // A NaN rejects these values alone, and must not spoil the sum.
            entry.is_nan().select(Expr::NEG_INFINITY, entry)
        })
    }

    fn eliminate(&mut self, integer: usize, tables: &[Table]) -> Option<Table> {
        let mut scope: Vec<usize> =
            tables.iter().flat_map(|one| &one.scope[1..]).copied().collect();
        scope.sort_unstable();
        scope.dedup();
        let (integers, count) = (self.integers, self.integers[integer].count);
        self.fill(scope, count * (1 + tables.len()), |values| {
            let case = |value: usize| {
                values[integer] = value;
                let step = |place: usize, &at: &usize| place * integers[at].count + values[at];
                let parts = tables.iter().map(|one| one.entries[one.scope.iter().rfold(0, step)]);
                let parts: Vec<Expr> = parts.collect();
                (!parts.iter().any(|part| part.is(f64::NEG_INFINITY))).then(|| Expr::sum(parts))
            };
            let cases: Vec<Expr> = (0..count).filter_map(case).collect();
            if cases.is_empty() { Expr::NEG_INFINITY } else { Expr::log_sum_exp(cases) }
        })
    }
}
