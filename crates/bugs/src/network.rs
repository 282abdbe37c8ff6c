//! A model unrolled: one node for each turn of each relation.

use std::ops::Range;

use mcmc_graph::Expr;

use crate::library::{Array, Distribution, Law, Limits};
use crate::syntax::{Relation, Tree};
use crate::table::Table;

#[derive(Default)]
pub struct Network {
    pub nodes: Vec<Node>,
    /// The values of the counters, node after node.
    pub counters: Vec<i32>,
    /// Offsets of elements within their variables, node after node.
    pub offsets: Vec<u32>,
}

#[derive(Clone)]
pub struct Node {
    pub relation: u32,
    /// Where its counters and its elements are in the [`Network`].
    pub counters: Range<u32>,
    pub elements: Range<u32>,
    /// Whether its density is divided by its mass within its limits.
    pub renormalises: bool,
    /// Whether each limit depends on the node itself, and so cannot be a bound of its own.
    pub is_circular: [bool; 2],
}

/// A run of a pool, such as [`Network::offsets`].
pub fn part<'a, T>(pool: &'a [T], range: &Range<u32>) -> &'a [T] {
    &pool[range.start as usize..range.end as usize]
}

impl Network {
    pub fn counters(&self, node: usize) -> &[i32] {
        part(&self.counters, &self.nodes[node].counters)
    }

    pub fn offsets(&self, node: usize) -> &[u32] {
        part(&self.offsets, &self.nodes[node].elements)
    }

    pub fn relation<'a>(&self, relations: &'a [Relation], node: usize) -> &'a Relation {
        &relations[self.nodes[node].relation as usize]
    }

    /// The node's elements in words, from the `table` of its variable.
    pub fn name(&self, node: usize, tree: &Tree, variable: usize, table: &Table) -> String {
        let name = |offset: &u32| table.element_name(&tree.names[variable], *offset as usize);
        match self.offsets(node) {
            [only] => name(only),
            [first, .., last] if self.offsets(node).len() < table.values.len() => {
                format!("{} to {}", name(first), name(last))
            }
            _ => format!("`{}`", tree.names[variable]),
        }
    }
}

/// Whether the distribution tells only an interval in which its first argument lies.
pub fn is_window(distribution: Distribution) -> bool {
    matches!(distribution.name(), "dinterval" | "dround")
}

/// That interval, from the distribution's `outcome` and `second` argument. Both ends belong to it.
pub fn window(
    distribution: Distribution,
    outcome: f64,
    second: Array,
    is_discrete: bool,
) -> [Expr; 2] {
    let arguments = &[Array::scalar(Expr::NAN), second];
    let law = Law { distribution, arguments, limits: Limits::default() };
    let (lower, upper) = law.bounds_of_first(outcome).unwrap_or((Expr::NAN, Expr::NAN));
    if is_discrete { [lower.floor() + 1.0, upper.floor()] } else { [lower, upper] }
}
