//! The points that the target has rejected, counted by cause.
//!
//! Finding a cause can cost as much as hundreds of evaluations. So a chain asks at growing
//! intervals, and books the rejections in between to the last answer. The total is exact, the time
//! and memory grow as its logarithm, and nothing depends on other chains or on where stretches end.

use serde::{Deserialize, Serialize};

use crate::lanes::LANES;
use crate::target::Cause;

/// How a kernel came to a rejected point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Approach {
    /// It tried the point blindly, as Metropolis, slice sampling and enumeration do.
    Proposal,
    /// A Hamiltonian trajectory that was sound until then ended there.
    Trajectory,
}

/// The rejections by one statement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rejected {
    /// The first that was explained.
    pub cause: Cause,
    /// How the kernel came to the points.
    pub approach: Approach,
    /// How many there were: an estimate if there are several causes.
    pub count: u64,
}

impl Rejected {
    /// Adds these to the entry of their statement in `all`, and returns its position.
    pub fn add_to(self, all: &mut Vec<Self>) -> usize {
        let key = |one: &Self| (one.approach, one.cause.ground);
        let is_same =
            |one: &Self| key(one) == key(&self) && one.cause.statement == self.cause.statement;
        if let Some(known) = all.iter().position(is_same) {
            all[known].count += self.count;
            return known;
        }
        all.push(self);
        all.len() - 1
    }
}

/// The rejections of a group's chains.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rejections {
    is_sparing: bool,
    chains: [Chain; LANES],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Chain {
    causes: Vec<Rejected>,
    /// One for each [`Approach`].
    counters: [Counter; 2],
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Counter {
    total: u64,
    /// The total from which the next rejection is explained.
    due: u64,
    /// The position of the last answer among the causes.
    latest: usize,
}

impl Rejections {
    /// Counts that ask for very few causes, for a phase in which they matter little.
    pub fn sparing() -> Self {
        Self { is_sparing: true, ..Self::default() }
    }

    /// Counts `count` rejections, at least one, in `lane`. Now and then it asks for the cause of one.
    #[inline]
    pub fn add(
        &mut self,
        lane: usize,
        approach: Approach,
        count: u64,
        explain: impl FnOnce() -> Cause,
    ) {
        let Chain { causes, counters } = &mut self.chains[lane];
        let counter = &mut counters[approach as usize];
        counter.total += count;
        if counter.total < counter.due {
            causes[counter.latest].count += count;
            return;
        }
        counter.latest = Rejected { cause: explain(), approach, count }.add_to(causes);
        let gap =
            if self.is_sparing { counter.total.saturating_mul(100) } else { counter.total / 2 };
        counter.due = counter.total.saturating_add(gap);
    }

    /// Each chain's rejections by each statement, in chain order.
    pub fn iter(&self) -> impl Iterator<Item = &Rejected> {
        self.chains.iter().flat_map(|chain| &chain.causes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_million_rejections_are_all_counted_and_few_explained() {
        let (mut rejections, mut asked) = (Rejections::default(), 0);
        for number in 0..1_000_000 {
            rejections.add(3, Approach::Proposal, 1, || {
                asked += 1;
                Cause::from_message(&format!("x is {:e}", f64::from(number) - 7.5))
            });
        }
        assert_eq!(Vec::from_iter(rejections.iter().map(|one| one.count)), [1_000_000]);
        assert!(asked < 40, "{asked}");
    }
}
