//! What follows from which transitions are possible: classes, recurrence and periods.

use std::collections::VecDeque;

use super::FiniteChain;

/// A communicating class: a largest set of states that can all reach one another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Class {
    /// Its states, in increasing order.
    pub states: Vec<usize>,
    /// Whether the chain never leaves it. In a finite chain the closed classes are the recurrent ones.
    pub recurrent: bool,
    /// The greatest common divisor of its return times, or `None` if the chain never returns.
    pub period: Option<usize>,
}

impl FiniteChain {
    /// The communicating classes, in the order of their first states.
    pub fn classes(&self) -> Vec<Class> {
        let mut class_of = vec![None; self.states()];
        let mut classes = Vec::new();
        // Kosaraju's algorithm: search the reversed graph in the reverse order of finishing.
        for root in self.finishing_order().into_iter().rev() {
            if class_of[root].is_some() {
                continue;
            }
            let label = Some(classes.len());
            class_of[root] = label;
            let (mut states, mut pending) = (Vec::new(), vec![root]);
            while let Some(state) = pending.pop() {
                states.push(state);
                for (source, class) in class_of.iter_mut().enumerate() {
                    if class.is_none() && self.rows[source][state] > 0.0 {
                        *class = label;
                        pending.push(source);
                    }
                }
            }
            states.sort_unstable();
            let inside = |state: usize| class_of[state] == label;
            let recurrent = states.iter().all(|&state| self.successors(state).all(inside));
            classes.push(Class { states, recurrent, period: self.period_within(root, inside) });
        }
        classes.sort_unstable_by_key(|class| class.states[0]);
        classes
    }

    /// Whether every state can reach every other.
    pub fn is_irreducible(&self) -> bool {
        self.classes().len() == 1
    }

    /// The period of the recurrent classes, or `None` if their periods differ.
    pub fn period(&self) -> Option<usize> {
        let mut periods = self.recurrent_classes().map(|class| class.period);
        let first = periods.next()?;
        first.filter(|_| periods.all(|period| period == first))
    }

    pub(super) fn recurrent_classes(&self) -> impl Iterator<Item = Class> {
        self.classes().into_iter().filter(|class| class.recurrent)
    }

    /// The states in the order in which a depth-first search is done with them.
    fn finishing_order(&self) -> Vec<usize> {
        let mut seen = vec![false; self.states()];
        let mut finished = Vec::with_capacity(self.states());
        for root in 0..self.states() {
            if std::mem::replace(&mut seen[root], true) {
                continue;
            }
            let mut stack = vec![(root, self.successors(root))];
            while let Some((state, successors)) = stack.last_mut() {
                if let Some(next) = successors.find(|&next| !seen[next]) {
                    seen[next] = true;
                    stack.push((next, self.successors(next)));
                } else {
                    finished.push(*state);
                    stack.pop();
                }
            }
        }
        finished
    }

    /// The gcd, over the edges of a class, of their departures from breadth-first depth
    /// (Denardo 1977).
    fn period_within(&self, root: usize, inside: impl Fn(usize) -> bool) -> Option<usize> {
        let mut depths = vec![None; self.states()];
        depths[root] = Some(0);
        let mut queue = VecDeque::from([(root, 0)]);
        let mut period = 0;
        while let Some((state, depth)) = queue.pop_front() {
            for next in self.successors(state).filter(|&next| inside(next)) {
                if let Some(known) = depths[next] {
                    period = gcd(period, depth + 1 - known);
                } else {
                    depths[next] = Some(depth + 1);
                    queue.push_back((next, depth + 1));
                }
            }
        }
        (period > 0).then_some(period)
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
