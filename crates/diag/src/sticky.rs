//! Integers that stay long at a value that they seldom take.
//!
//! A few visits to such a value, or none, give a small MCSE whatever its mass is. But a run that
//! has room for many stays, and still spent little time there, shows that the mass is small.

use serde::{Deserialize, Serialize};

use crate::words::{count, grouped, label, list};
use crate::{Criteria, Shortfall, Summary};

/// So many visits tell a value's mass, and what it does to other variables, to about a fifth.
const ENOUGH_VISITS: u64 = 50;

/// With fewer visits the run must be this much longer, because the other parameters differ at a
/// sticky value, and a mass of a hundredth there can still change their spread.
const LONGER_IF_UNSEEN: f64 = 10.0;

/// Unless there was no visit, and the full conditional puts the mass below this. Its estimate tends
/// to be far too low, since rare states carry most of the chance of a move.
const NEGLIGIBLE_MASS: f64 = 1e-6;

/// A value at which an integer stays long, as a sampler has found by putting it there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StickyValue {
    /// The scalar, such as `z[3]`.
    pub name: String,
    /// The value.
    pub value: i32,
    /// The chance that a transition comes to the value, by the full conditional.
    pub entering: f64,
    /// The chance that a transition leaves it.
    pub leaving: f64,
    /// How often the chains were seen to come to it.
    pub visits: u64,
    /// The transitions of all chains after warm-up.
    pub transitions: u64,
}

impl StickyValue {
    /// How many stays of the mean length the run has room for.
    fn stays(&self) -> f64 {
        self.transitions as f64 * self.leaving
    }

    /// The factor by which the run must grow before the value's mass is known.
    pub fn growth(&self, criteria: &Criteria) -> f64 {
        let is_negligible = self.visits == 0 && self.entering < NEGLIGIBLE_MASS * self.leaving;
        let is_known = is_negligible || self.visits >= ENOUGH_VISITS;
        criteria.min_ess_tail * if is_known { 1.0 } else { LONGER_IF_UNSEEN } / self.stays()
    }

    /// How the integer falls short, if the run must grow.
    pub fn shortfall(&self, criteria: &Criteria) -> Option<Shortfall> {
        (self.growth(criteria) > 1.0).then_some(Shortfall::Sticky(self.visits))
    }

    /// Adds what one more visit would change to the MCSE of the mean, if some of `values` are its.
    pub fn widen(values: &[Self], summary: &mut Summary) {
        for one in values.iter().filter(|one| one.name == summary.name) {
            let one_visit = (f64::from(one.value) - summary.q50).abs() / one.stays().max(1.0);
            summary.mcse_mean = libm::hypot(summary.mcse_mean.max(0.0), one_visit);
        }
    }

    /// The warning for those of `values` that fall short, if any do.
    pub fn warning(values: &[Self], criteria: &Criteria) -> Option<String> {
        let mut short: Vec<&Self> =
            values.iter().filter(|one| one.shortfall(criteria).is_some()).collect();
        short.sort_by(|a, b| b.growth(criteria).total_cmp(&a.growth(criteria)));
        let growth = short.first()?.growth(criteria);
        let describe = |one: &&Self| {
            let stay = match one.leaving {
                0.0 => "never seen to end".into(),
                leaving => format!("of about {} transitions", grouped(leaving.recip() as u64)),
            };
            let visits = count(one.visits as usize, "visit");
            format!("{} = {} ({visits}, a stay {stay})", label(&one.name), one.value)
        };
        let or_longer = match growth {
            f64::INFINITY => String::new(),
            _ => format!(", or run up to {} times as long", grouped(growth.ceil() as u64)),
        };
        Some(format!(
            "The chains come and go too seldom to tell the mass of {}, which can bias every \
             estimate. Sum the integer out of the model, or narrow the priors of the parameters \
             that it switches off{or_longer}.",
            list(&short, 3, describe),
        ))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn one_long_visit_is_not_as_good_as_many_short_ones() {
        let passes = |is_away: fn(usize) -> bool| {
            let draws = Array2::from_shape_fn((16, 80), |(c, d)| f64::from(is_away(80 * c + d)));
            Criteria::default().shortfall(&Summary::new("z", draws.view(), None)).is_none()
        };
        assert!(passes(|draw| draw % 53 == 7));
        assert!(!passes(|draw| (100..124).contains(&draw)));
    }

    #[test]
    fn a_value_that_was_never_seen_has_an_error_and_needs_a_long_run() {
        let (name, criteria) = (String::from("z"), Criteria::default());
        let unseen = StickyValue {
            name,
            value: 0,
            entering: 1e-4,
            leaving: 0.01,
            visits: 0,
            transitions: 50_000,
        };
        assert_eq!(unseen.shortfall(&criteria), Some(Shortfall::Sticky(0)));
        assert_eq!(StickyValue { entering: 1e-12, ..unseen.clone() }.shortfall(&criteria), None);
        assert_eq!(StickyValue { visits: 50, ..unseen.clone() }.shortfall(&criteria), None);
        let mut summary = Summary::new("z", Array2::ones((4, 100)).view(), None);
        StickyValue::widen(&[unseen], &mut summary);
        assert_eq!(summary.mcse_mean, 100.0 / 50_000.0);
    }
}
