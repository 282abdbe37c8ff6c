//! The iterations at which the chains pause to be judged.

use serde::{Deserialize, Serialize};

use super::rule::Rule;
use super::screen::MIN_DRAWS;

/// The running statistics are shown from this many draws on.
const MIN_DRAWS_TO_SHOW: u64 = 16;

/// Chains wait for each other at a look, so looks are this many iterations apart, or doublings.
const LOOK_SPACING: u64 = 256;

/// What earlier checks have found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct History {
    /// The next check is the first at or after this iteration.
    pub resume_at: u64,
    /// The columns that have failed an exact check, the latest first.
    pub suspects: Vec<usize>,
}

impl History {
    pub fn from_iteration(iteration: u64) -> Self {
        Self { resume_at: iteration, suspects: Vec::new() }
    }
}

impl Rule<'_> {
    /// The iteration of the next check: 64, 80, 96, 112, 128, 160, ... kept draws, or the cap, or
    /// halfway between two if the last check asked for that. It comes before `earliest` only at the
    /// cap. A run of fixed length has none.
    pub fn next_check(&self, history: &History, thin: u64, earliest: u64) -> Option<u64> {
        let settings = &self.plan.settings;
        // Fewer draws than the target ESS could pass only by a fluke, or by never moving.
        let fewest = ((settings.target_ess / settings.chains as f64).ceil() as u64).max(MIN_DRAWS);
        let at = match history.resume_at {
            at if at < earliest => first_even_split(earliest, fewest, thin),
            at if is_halfway(at, thin) && at / thin >= fewest => at,
            at => first_even_split(at, fewest, thin),
        };
        settings.draws.is_none().then_some(at.min(self.plan.max_iterations))
    }

    /// The iteration of the next look, at least `gap` after `now`, or the cap.
    pub fn next_look(&self, now: u64, gap: u64, thin: u64) -> u64 {
        let earliest = now.saturating_add(gap.max(now.clamp(1, LOOK_SPACING)));
        first_even_split(earliest, MIN_DRAWS_TO_SHOW, thin).min(self.plan.max_iterations)
    }
}

/// Where the screen's batches next make two equal halves.
pub(super) fn first_even_split(earliest: u64, fewest_draws: u64, thin: u64) -> u64 {
    let draws = earliest.div_ceil(thin).max(fewest_draws).min(1 << 62);
    draws.next_multiple_of(spacing(draws)).saturating_mul(thin)
}

/// The first iteration after `now` that is an even split, or halfway between two.
pub(super) fn half_a_step_after(now: u64, thin: u64) -> u64 {
    let draws = now / thin + 1;
    draws.next_multiple_of(spacing(draws) / 2).saturating_mul(thin)
}

/// Whether the iteration lies halfway between two even splits, where the screen has nothing to say.
pub(super) fn is_halfway(iteration: u64, thin: u64) -> bool {
    let draws = iteration / thin;
    iteration.is_multiple_of(thin)
        && draws > MIN_DRAWS
        && draws % spacing(draws) == spacing(draws) / 2
}

/// The draws between even splits, of which there are four to a doubling.
fn spacing(draws: u64) -> u64 {
    1 << (draws.ilog2() - 2)
}
