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
    /// The iteration of the next check: 64, 80, 96, 112, 128, 160, ... kept draws, or the cap.
    /// A run of fixed length has none.
    pub fn next_check(&self, history: &History) -> Option<u64> {
        let settings = &self.plan.settings;
        // Fewer draws than the target ESS could pass only by a fluke, or by never moving.
        let fewest = (settings.target_ess / settings.chains as f64).ceil() as u64;
        let at = self.first_even_split(history.resume_at, fewest.max(MIN_DRAWS));
        settings.draws.is_none().then_some(at)
    }

    /// The iteration of the next look, at least `gap` after `now`, or the cap.
    pub fn next_look(&self, now: u64, gap: u64) -> u64 {
        let earliest = now.saturating_add(gap.max(now.clamp(1, LOOK_SPACING)));
        self.first_even_split(earliest, MIN_DRAWS_TO_SHOW)
    }

    /// Where the screen's batches next make two equal halves, or the cap.
    fn first_even_split(&self, earliest: u64, fewest_draws: u64) -> u64 {
        let thin = self.plan.settings.thin;
        let draws = earliest.div_ceil(thin).max(fewest_draws).min(1 << 62);
        let step = 1 << (draws.ilog2() - 2);
        draws.next_multiple_of(step).saturating_mul(thin).min(self.plan.max_iterations)
    }
}
