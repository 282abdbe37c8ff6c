//! The order in which the integers are fixed: an elimination tree, by least degree.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Allowance, Integer, Obstacle};

/// More integers than this never act together affordably, even if most of their values merge.
const WIDEST: usize = 64;

/// Each term lies on one path from a root. An integer's *rank* is its place in preorder.
pub struct Tree {
    /// By rank.
    pub integers: Vec<Integer>,
    /// The ranks of each one's children, ascending.
    pub children: Vec<Vec<usize>>,
    pub roots: Vec<usize>,
}

impl Tree {
    pub fn new(
        integers: &[Integer],
        scopes: &[Vec<usize>],
        allowance: &mut Allowance,
    ) -> Result<Self, Obstacle> {
        let parents = parents(integers, scopes, allowance)?;
        let (mut below, mut pending) = (vec![Vec::new(); integers.len()], Vec::new());
        for (at, parent) in parents.into_iter().enumerate().rev() {
            match parent {
                Some(parent) => below[parent].push(at),
                None => pending.push((at, None)),
            }
        }
        let children = vec![Vec::new(); integers.len()];
        let mut tree = Self { integers: Vec::new(), children, roots: Vec::new() };
        while let Some((at, parent)) = pending.pop() {
            let rank = tree.integers.len();
            tree.integers.push(integers[at]);
            parent.map_or(&mut tree.roots, |parent: usize| &mut tree.children[parent]).push(rank);
            pending.extend(below[at].iter().map(|&child| (child, Some(rank))));
        }
        Ok(tree)
    }
}

/// Each integer's parent is the first of its neighbours to be eliminated after it.
fn parents(
    integers: &[Integer],
    scopes: &[Vec<usize>],
    allowance: &mut Allowance,
) -> Result<Vec<Option<usize>>, Obstacle> {
    let mut neighbours = vec![BTreeSet::new(); integers.len()];
    let mut tie = |neighbours: &mut [BTreeSet<usize>], scope: &[usize]| {
        allowance.spend(if scope.len() > WIDEST { f64::INFINITY } else { 0.0 })?;
        for &one in scope {
            neighbours[one].extend(scope.iter().filter(|&&other| other != one));
        }
        allowance.spend((scope.len() * scope.len()) as f64)
    };
    scopes.iter().try_for_each(|scope| tie(&mut neighbours, scope))?;

    // An endless sum must be a leaf. Among equals the latest goes first, so that a history is fixed
    // in the order of time.
    let urgency = |neighbours: &[BTreeSet<usize>], at: usize| {
        let range = integers[at].most - integers[at].least;
        (range.is_finite(), neighbours[at].len(), Reverse((range as u64, at)))
    };
    let mut queue: BTreeSet<_> = (0..integers.len()).map(|at| urgency(&neighbours, at)).collect();
    let (mut turns, mut left) = (vec![0; integers.len()], Vec::new());
    while let Some((.., Reverse((_, at)))) = queue.pop_first() {
        let others = Vec::from_iter(std::mem::take(&mut neighbours[at]));
        for &other in &others {
            queue.remove(&urgency(&neighbours, other));
            neighbours[other].remove(&at);
        }
        tie(&mut neighbours, &others)?;
        queue.extend(others.iter().map(|&other| urgency(&neighbours, other)));
        turns[at] = left.len();
        left.push(others);
    }
    let parent = |&turn: &usize| left[turn].iter().copied().min_by_key(|&other| turns[other]);
    Ok(turns.iter().map(parent).collect())
}
