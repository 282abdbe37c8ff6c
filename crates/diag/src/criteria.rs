//! The judgement of one variable, which a stopping rule and a report's verdict share.

use std::fmt;

use crate::summary::Summary;
use crate::variable::Degeneracy;
use crate::words::count;

/// What a variable must reach to count as converged.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Criteria {
    /// The highest R-hat: nested with superchains, else split.
    pub max_rhat: f64,
    /// The lowest bulk ESS.
    pub min_ess_bulk: f64,
    /// The lowest tail ESS, where that is defined.
    pub min_ess_tail: f64,
}

/// The ESS that Vehtari et al. (2021) ask for before trusting any diagnostic.
const RELIABLE_ESS: f64 = 400.0;

/// Nested R-hat cannot see chains that part ways after a shared start, as on an improper posterior.
/// Split R-hat can, and is below this once a half-chain has about three effective draws.
const MAX_SPLIT_RHAT_IN_SUPERCHAINS: f64 = 1.2;

impl Default for Criteria {
    /// R-hat at most 1.01, and bulk and tail ESS of at least 400.
    fn default() -> Self {
        Self::new(RELIABLE_ESS)
    }
}

impl Criteria {
    /// R-hat at most 1.01, bulk ESS of `target_ess`, and tail ESS of 400 or the target if lower.
    pub fn new(target_ess: f64) -> Self {
        Self {
            max_rhat: 1.01,
            min_ess_bulk: target_ess,
            min_ess_tail: target_ess.min(RELIABLE_ESS),
        }
    }

    /// The gravest way in which a variable falls short, if any.
    ///
    /// Constants pass. So do variables with a NaN or infinite draw, which more draws cannot mend.
    /// An integer that moves too seldom for R-hat and ESS passes when its mean is as precise as a
    /// fair coin's at the target ESS, unless chains are frozen at different values, or its rare
    /// values last so long that the MCSE rests on too few of them.
    pub fn shortfall(&self, summary: &Summary) -> Option<Shortfall> {
        match summary.degeneracy {
            Some(Degeneracy::Constant | Degeneracy::NotFinite) => None,
            Some(Degeneracy::Frozen) => Some(Shortfall::Frozen),
            Some(Degeneracy::TooShort) => Some(Shortfall::TooShort),
            None if self.is_settled_label(summary) => None,
            None => self.missed_threshold(summary),
        }
    }

    fn is_settled_label(&self, summary: &Summary) -> bool {
        // Only a label that moves in the one draw that splitting drops has no MCSE.
        let error = if summary.mcse_mean.is_nan() { summary.sd } else { summary.mcse_mean };
        // With more spread than a coin, a small error means a large ESS: the usual rule applies.
        summary.integer
            && !summary.frozen_apart
            && summary.sd < 0.5
            && summary.room_for_stays >= self.min_ess_tail
            && error <= 0.5 / self.min_ess_bulk.sqrt()
    }

    fn missed_threshold(&self, summary: &Summary) -> Option<Shortfall> {
        if summary.judged_rhat() > self.max_rhat {
            Some(Shortfall::Rhat(summary.judged_rhat()))
        } else if summary.rhat > MAX_SPLIT_RHAT_IN_SUPERCHAINS.max(self.max_rhat) {
            Some(Shortfall::Rhat(summary.rhat))
        } else if summary.ess_bulk.is_nan() {
            Some(Shortfall::TooShort)
        } else if summary.ess_bulk < self.min_ess_bulk {
            Some(Shortfall::BulkEss(summary.ess_bulk))
        } else if summary.ess_tail < self.min_ess_tail {
            Some(Shortfall::TailEss(summary.ess_tail))
        } else {
            None
        }
    }
}

/// How a variable falls short of the [`Criteria`], with the value that it has.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shortfall {
    /// No chain moves, and they are not all at one value.
    Frozen,
    /// The chains are too short to judge.
    TooShort,
    /// The chains have not mixed.
    Rhat(f64),
    /// There are too few effective draws for the centre of the distribution.
    BulkEss(f64),
    /// There are too few effective draws for its tails.
    TailEss(f64),
    /// An integer has a [sticky value](crate::StickyValue), with only so many visits.
    Sticky(u64),
}

impl Shortfall {
    /// Orders shortfalls with the gravest first.
    pub fn gravest_first(&self, other: &Self) -> std::cmp::Ordering {
        let key = |shortfall: &Self| match *shortfall {
            Self::Frozen => (0, 0.0),
            Self::TooShort => (1, 0.0),
            Self::Rhat(rhat) => (2, -rhat),
            Self::BulkEss(ess) => (3, ess),
            Self::TailEss(ess) => (4, ess),
            Self::Sticky(visits) => (5, visits as f64),
        };
        let (left, right) = (key(self), key(other));
        left.0.cmp(&right.0).then(left.1.total_cmp(&right.1))
    }
}

impl fmt::Display for Shortfall {
    /// Rounds away from the threshold, so that a miss never reads as a pass.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Frozen => formatter.write_str("chains frozen at different values"),
            Self::TooShort => formatter.write_str("too few draws"),
            Self::Rhat(rhat) => write!(formatter, "R-hat {:.3}", (rhat * 1e3).ceil() / 1e3),
            Self::BulkEss(ess) => write!(formatter, "bulk ESS {}", ess.floor()),
            Self::TailEss(ess) => write!(formatter, "tail ESS {}", ess.floor()),
            Self::Sticky(visits) => {
                write!(formatter, "{} to a sticky value", count(visits as usize, "visit"))
            }
        }
    }
}
