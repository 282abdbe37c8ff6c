//! The distinct sums that are left as the integers are fixed, from the roots of their tree down.

use mcmc_graph::Expr;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::{fixed, is_impossible};
use super::growth::{Growth, least_possible};
use super::reach::Reach;
use super::series::{Routines, Series};
use super::tree::Tree;
use super::{Allowance, Integer, Obstacle};

/// An integer with more values is summed as a series, if its terms make one.
const MOST_LISTED: f64 = 24.0;

/// The sum over one integer and its descendants, given what their ancestors have left of the terms.
pub struct State {
    pub coordinate: usize,
    /// Those that may have mass.
    pub branches: Vec<Branch>,
    /// The logarithm of the sum.
    pub total: Expr,
}

/// One value of a state's integer, or all from that one on.
pub struct Branch {
    pub value: f64,
    pub series: Option<Series>,
    /// The logarithm of its part of the sum.
    pub weight: Expr,
    /// The states of the integer's children, which are later ones.
    pub next: Vec<usize>,
    /// The terms that it leaves without integers.
    closed: Vec<Expr>,
}

pub struct Trellis {
    pub states: Vec<State>,
    pub roots: Vec<usize>,
}

impl Trellis {
    pub fn new(tree: &Tree, terms: &[Expr], allowance: &mut Allowance) -> Result<Self, Obstacle> {
        let mut search = Search {
            tree,
            allowance,
            reach: Reach::new(tree.integers.iter().map(|one| one.coordinate)),
            waiting: vec![FxHashMap::default(); tree.integers.len()],
            states: Vec::new(),
            routines: Routines::default(),
        };
        let mut own = vec![Vec::new(); tree.integers.len()];
        for &term in terms {
            own[search.reach.of(term).expect("the terms are tied").0].push(term);
        }
        let roots = tree.roots.iter().map(|&rank| search.state(rank, Vec::new())).collect();
        for (rank, own) in own.iter().enumerate() {
            let mut waiting = Vec::from_iter(std::mem::take(&mut search.waiting[rank]));
            waiting.sort_unstable_by_key(|&(_, state)| state);
            for (inherited, state) in waiting {
                search.states[state].branches =
                    search.branches(rank, &[own, &inherited[..]].concat())?;
            }
        }
        let mut trellis = Self { states: search.states, roots };
        (0..trellis.states.len()).rev().for_each(|state| trellis.add_up(state));
        Ok(trellis)
    }

    /// The logarithm of each root's sum.
    pub fn totals(&self) -> Result<Vec<Expr>, Obstacle> {
        let mut branches = self.states.iter().flat_map(|state| &state.branches);
        let may_give_up = branches.any(|branch| branch.series.is_some());
        let total = |&root: &usize| match &self.states[root] {
            state if state.branches.is_empty() => Err(Obstacle::Impossible),
            // Until here that is +∞, since a NaN would only have ruled out its own branch.
            &State { total, .. } if may_give_up => {
                Ok(total.lt(f64::INFINITY).select(total, f64::NAN))
            }
            state => Ok(state.total),
        };
        self.roots.iter().map(total).collect()
    }

    /// The coordinates of the integers that the data leave a choice.
    pub fn uncertain(&self) -> FxHashSet<usize> {
        let is_open = |state: &&State| {
            state.branches.len() > 1 || state.branches.iter().any(|one| one.series.is_some())
        };
        self.states.iter().filter(is_open).map(|state| state.coordinate).collect()
    }

    fn add_up(&mut self, state: usize) {
        let mut branches = std::mem::take(&mut self.states[state].branches);
        branches.retain(|one| one.next.iter().all(|&next| !self.states[next].branches.is_empty()));
        let has_choice = branches.len() > 1;
        for branch in &mut branches {
            let mut parts = std::mem::take(&mut branch.closed);
            parts.extend(branch.next.iter().map(|&next| self.states[next].total));
            parts.extend(branch.series.as_ref().map(|series| series.log_sum));
            // Histories that differ only in their order then have the same node.
            parts.sort_by_key(|part| part.index());
            let weight = Expr::sum(parts);
            // A value without mass must spoil neither the sum of the others nor its gradient.
            branch.weight = if has_choice && weight.may_fail() {
                weight.gt(f64::NEG_INFINITY).select(weight, f64::NEG_INFINITY)
            } else {
                weight
            };
        }
        self.states[state].total = Expr::log_sum_exp(branches.iter().map(|one| one.weight));
        self.states[state].branches = branches;
    }
}

struct Search<'a> {
    tree: &'a Tree,
    allowance: &'a mut Allowance,
    /// By rank, so that a node's least integer is the next to be fixed.
    reach: Reach,
    /// For each rank, the state for each list of terms that its ancestors have left.
    waiting: Vec<FxHashMap<Vec<Expr>, usize>>,
    states: Vec<State>,
    routines: Routines,
}

impl Search<'_> {
    fn state(&mut self, rank: usize, inherited: Vec<Expr>) -> usize {
        *self.waiting[rank].entry(inherited).or_insert_with(|| {
            let coordinate = self.tree.integers[rank].coordinate;
            self.states.push(State { coordinate, branches: Vec::new(), total: Expr::ZERO });
            self.states.len() - 1
        })
    }

    fn branches(&mut self, rank: usize, terms: &[Expr]) -> Result<Vec<Branch>, Obstacle> {
        let Integer { coordinate, least, most } = self.tree.integers[rank];
        let (input, children) = (Expr::input(coordinate), self.tree.children[rank].len());
        let least = terms.iter().map(|&term| least_possible(term, input)).fold(least, f64::max);
        let is_long = most - least >= MOST_LISTED && least.is_finite() && children == 0;
        let growth = is_long.then(|| Growth::of(terms, input, least, &mut self.reach)).flatten();
        let tail = growth.and_then(|growth| growth.series(most, &mut self.routines));
        let last = tail.as_ref().map_or(most, |&(first, _)| first);
        if !(last - least).is_finite() {
            return Err(Obstacle::Unbounded);
        }

        let (nodes, size) = self.reach.behind(terms, |(first, _)| first == rank);
        let work = size + (1 + terms.len() + children) as f64;
        self.allowance.spend((last - least + 1.0).max(0.0) * work)?;
        let values = (least as i64..=last as i64).map(|value| value as f64);
        let branch = |value| self.branch(rank, value, fixed(terms, &nodes, input, value));
        let mut branches: Vec<Branch> = values.filter_map(branch).collect();
        if let Some(branch) = branches.last_mut().filter(|branch| branch.value == last) {
            branch.series = tail.and_then(|(_, series)| series);
        }
        Ok(branches)
    }

    /// Hands each term that still has integers to the child among whose descendants they are.
    fn branch(&mut self, rank: usize, value: f64, terms: Vec<Expr>) -> Option<Branch> {
        if terms.iter().any(|&term| is_impossible(term)) {
            return None;
        }
        let children = &self.tree.children[rank];
        let (mut closed, mut inherited) = (Vec::new(), vec![Vec::new(); children.len()]);
        for term in terms {
            match self.reach.of(term) {
                Some((first, _)) => {
                    inherited[children.partition_point(|&child| child <= first) - 1].push(term);
                }
                None => closed.push(term),
            }
        }
        let next = children.iter().zip(inherited).map(|(&child, terms)| self.state(child, terms));
        Some(Branch { value, series: None, weight: Expr::ZERO, next: next.collect(), closed })
    }
}
