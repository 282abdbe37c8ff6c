//! Which nodes and terms depend on which unknowns.

use std::collections::BTreeMap;

use mcmc_graph::{Expr, Graph, ancestors};

use super::terms::Term;

/// The most operands that may be visited in search of full conditionals.
pub const MAX_WORK: usize = 200_000_000;

/// The unknowns depend on too much of the model to be updated one at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the model is too large to update one parameter at a time: its full conditionals come to more \
     than {} million operations; use NUTS, after summing out any integer parameters",
    MAX_WORK / 1_000_000
)]
pub struct TooLarge;

/// Terms, and the users of each node behind them.
pub struct Network {
    terms: Vec<Term>,
    /// Each node and its number of operands, by index. Nodes behind no term are constants here.
    nodes: Vec<(Expr, usize)>,
    /// Pairs of a node and a user, sorted. Users from `nodes.len()` on stand for terms.
    edges: Vec<(u32, u32)>,
    first_edge: Vec<usize>,
    /// The search that last reached each node and term.
    reached: Vec<u32>,
    searches: u32,
    work: usize,
}

/// Everything that changes with some unknowns.
pub struct Cone {
    /// Operands first.
    pub nodes: Vec<Expr>,
    /// Places among the network's terms, in order.
    pub terms: Vec<usize>,
    /// The operands of its nodes.
    pub size: usize,
}

impl Cone {
    pub fn position(&self, expr: Expr) -> Option<usize> {
        self.nodes.binary_search_by_key(&Some(expr.index()?), |node| node.index()).ok()
    }

    pub fn contains(&self, expr: Expr) -> bool {
        self.position(expr).is_some()
    }
}

impl Network {
    pub fn new(terms: Vec<Term>) -> Self {
        let behind = ancestors(&terms.iter().map(|term| term.body).collect::<Vec<_>>());
        let count = behind.last().and_then(|node| node.index()).map_or(0, |last| last + 1);
        let (mut nodes, mut edges) = (vec![(Expr::ZERO, 0); count], Vec::new());
        let mut link = |from: &Expr, to: usize| {
            edges.extend(from.index().map(|from| (from as u32, to as u32)))
        };
        for (node, index) in behind.into_iter().filter_map(|node| Some((node, node.index()?))) {
            let operands = node.operands();
            nodes[index] = (node, operands.len());
            operands.iter().for_each(|operand| link(operand, index));
        }
        terms.iter().enumerate().for_each(|(place, term)| link(&term.body, count + place));
        edges.sort_unstable();
        let mut first_edge = vec![0; count + 1];
        edges.iter().for_each(|&(from, _)| first_edge[from as usize + 1] += 1);
        (0..count).for_each(|index| first_edge[index + 1] += first_edge[index]);
        let reached = vec![0; count + terms.len()];
        Self { terms, nodes, edges, first_edge, reached, searches: 0, work: 0 }
    }

    /// The same with more terms, and the place of the first of them.
    pub fn with(&self, more: impl Iterator<Item = Term>) -> (Self, usize) {
        (Self::new(self.terms.iter().copied().chain(more).collect()), self.terms.len())
    }

    pub fn terms_of(&self, cone: &Cone) -> impl Iterator<Item = Term> {
        cone.terms.iter().map(|&place| self.terms[place])
    }

    /// Whether the node is behind some term, so that a cone would hold it if it changed.
    pub fn contains(&self, node: Expr) -> bool {
        node.index().and_then(|index| self.nodes.get(index)).is_some_and(|known| known.0 == node)
    }

    pub fn cone(&mut self, values: &[Expr]) -> Result<Cone, TooLarge> {
        self.searches += 1;
        let mut cone = Cone { nodes: values.to_vec(), terms: Vec::new(), size: 0 };
        let known = values.iter().filter(|&&value| self.contains(value));
        let mut frontier: Vec<usize> = known.filter_map(|value| value.index()).collect();
        while let Some(index) = frontier.pop() {
            for &(_, user) in &self.edges[self.first_edge[index]..self.first_edge[index + 1]] {
                let user = user as usize;
                if std::mem::replace(&mut self.reached[user], self.searches) == self.searches {
                    continue;
                }
                if let Some(&(node, operands)) = self.nodes.get(user) {
                    cone.nodes.push(node);
                    cone.size += operands;
                    frontier.push(user);
                } else {
                    cone.terms.push(user - self.nodes.len());
                }
            }
        }
        self.work += cone.size;
        if self.work > MAX_WORK || Graph::is_full() {
            return Err(TooLarge);
        }
        cone.nodes.sort_unstable_by_key(|node| node.index());
        cone.terms.sort_unstable();
        Ok(cone)
    }

    /// The cone of more terms, which no other cone will hold. Of the network's nodes, those in
    /// `changing` change with it.
    pub fn adopt(&mut self, terms: Vec<Term>, changing: &Cone) -> Cone {
        let mut frontier = Vec::from_iter(terms.iter().map(|term| term.body));
        let (mut nodes, mut size) = (BTreeMap::new(), 0);
        while let Some(node) = frontier.pop() {
            let may_change =
                !node.is_constant() && (!self.contains(node) || changing.contains(node));
            if may_change && nodes.insert(node.index(), node).is_none() {
                let operands = node.operands();
                size += operands.len();
                frontier.extend(operands);
            }
        }
        let first = self.terms.len();
        self.terms.extend(terms);
        let terms = (first..self.terms.len()).collect();
        Cone { nodes: nodes.into_values().collect(), terms, size }
    }

    /// Groups `items` so that those in a group share no term. They are then independent given
    /// all other unknowns, and can be updated at once.
    pub fn colour<T>(&self, items: Vec<T>, cone: impl Fn(&T) -> &Cone) -> Vec<Vec<T>> {
        const SHARED_COLOURS: usize = u64::BITS as usize;
        let mut groups: Vec<Vec<T>> =
            std::iter::repeat_with(Vec::new).take(SHARED_COLOURS).collect();
        let mut colours_of_term = vec![0u64; self.terms.len()];
        for item in items {
            let terms = &cone(&item).terms;
            let taken = terms.iter().fold(0, |taken, &term| taken | colours_of_term[term]);
            match taken.trailing_ones() as usize {
                SHARED_COLOURS => groups.push(vec![item]),
                colour => {
                    terms.iter().for_each(|&term| colours_of_term[term] |= 1 << colour);
                    groups[colour].push(item);
                }
            }
        }
        groups.retain(|group| !group.is_empty());
        groups
    }
}
