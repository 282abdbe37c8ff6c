//! The powers of the rungs, and how they are spaced for equal rejection of swaps.

use serde::{Deserialize, Serialize};

use super::policy;

/// The powers β, which rise from 0 to 1.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ladder(pub Vec<f64>);

impl Ladder {
    pub fn first() -> Self {
        let powers = (-policy::FIRST_DECADES..=0).map(|decade| libm::exp10(decade.into()));
        Self(std::iter::once(0.0).chain(powers).collect())
    }

    /// How many pairs suit the barrier that these `rejections` of each pair's swaps add up to.
    fn pairs_for(rejections: &[f64]) -> usize {
        let pairs = policy::PAIRS_PER_BARRIER * rejections.iter().sum::<f64>();
        (pairs.ceil() as usize).clamp(policy::FEWEST_PAIRS, policy::MOST_PAIRS)
    }

    /// Whether another ladder would do little better than the one that had these `rejections`.
    pub fn is_good(rejections: &[f64]) -> bool {
        rejections.iter().all(|&rate| rate <= policy::MOST_REJECTION)
            && rejections.len() as f64 <= policy::MOST_EXCESS * Self::pairs_for(rejections) as f64
    }

    /// The ladder whose pairs share the barrier equally, and for each of its rungs above the
    /// reference, the nearest such rung of this one, counted from 0.
    pub fn refitted(&self, rejections: &[f64]) -> (Self, Vec<usize>) {
        let (pairs, barrier) = (Self::pairs_for(rejections), rejections.iter().sum::<f64>());
        let (mut powers, mut parents) = (vec![0.0], Vec::new());
        let (mut pair, mut below) = (0, 0.0);
        for rung in 1..pairs {
            let level = barrier * rung as f64 / pairs as f64;
            while pair + 1 < rejections.len() && below + rejections[pair] < level {
                (pair, below) = (pair + 1, below + rejections[pair]);
            }
            let rate = rejections[pair];
            let part = if rate > 0.0 { ((level - below) / rate).min(1.0) } else { 1.0 };
            let (low, high) = (self.0[pair], self.0[pair + 1]);
            let power = if pair == 0 {
                // A rate near 1 hides how many powers of ten lie beneath the first rung.
                high * libm::pow(part, libm::pow(1.0 - rate, -2.0).min(policy::STEEPEST))
            } else {
                low * libm::pow(high / low, part)
            };
            powers.push(power.clamp(policy::LEAST_POWER, 1.0));
            parents.push(if part < 0.5 { pair.saturating_sub(1) } else { pair });
        }
        powers.push(1.0);
        parents.push(rejections.len() - 1);
        (Self(powers), parents)
    }
}

#[test]
fn rungs_go_where_swaps_are_rejected() {
    let (ladder, parents) = Ladder(vec![0.0, 0.01, 0.1, 1.0]).refitted(&[0.0, 0.8, 0.8]);
    let expected = [0.0, libm::sqrt(0.001), 0.1, libm::sqrt(0.1), 1.0];
    assert_eq!((ladder.0.len(), parents[1], parents[3]), (5, 1, 2));
    assert!(ladder.0.iter().zip(expected).all(|(got, want)| (got - want).abs() < 1e-12));
}
