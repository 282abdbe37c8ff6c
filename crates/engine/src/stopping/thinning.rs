//! Choosing how many iterations to keep, from warm-up or from a short trial after it.
//!
//! Copies of the chains make the trial, so the run that follows is the one that the same thinning,
//! given by hand, would have made.

use mcmc_core::algorithm::{Adapt, Recording};
use mcmc_diag::rhat;
use ndarray::Array2;

use super::rule::Rule;
use super::screen::MIN_DRAWS;

/// The trial's iterations. R-hat tells an autocorrelation time that is longer than the chains,
/// since it compares how far they move with how far apart they are.
pub(crate) const TRIAL: u64 = 32;

/// With fewer chains the trial's estimate is too rough.
const FEWEST_CHAINS: u64 = 4;

/// Draws to keep in the longest autocorrelation time that the trial finds, which may be twice the true
/// one. Four in the true time lose 2% of a first-order process's effective draws, and two lose 8%.
const DRAWS_IN_A_TIME: f64 = 4.0;

/// Where iterations are costly, only an autocorrelation time this long is worth thinning for.
const SLOW: f64 = 12.0;

impl Rule<'_> {
    /// Superchains are too short to thin, and an independent chain must not depend on the others.
    fn may_thin(&self) -> bool {
        let settings = &self.plan.settings;
        settings.auto_thin
            && settings.adapt == Adapt::Pooled
            && settings.draws.is_none()
            && settings.chains >= FEWEST_CHAINS
            && self.plan.superchains.is_none()
    }

    /// The thinning of a kernel whose warm-up has measured its `memory`, if that is long.
    pub fn thinning_by(&self, memory: Option<f64>) -> Option<u64> {
        memory.filter(|&time| self.may_thin() && time >= SLOW).map(|time| self.keeping(time))
    }

    fn keeping(&self, time: f64) -> u64 {
        ((time / DRAWS_IN_A_TIME) as u64).min(self.plan.max_iterations / MIN_DRAWS).max(1)
    }

    /// What a trial records, if the run is to choose its thinning by one. An integer that seldom
    /// moves says nothing of how long the run will be.
    pub fn trial(&self) -> Option<Recording> {
        let plan = self.plan;
        let reals = self.watched().into_iter().filter(|&column| !self.integer[column]);
        let output = |column: usize| plan.recording.outputs[column - plan.statistics.len()];
        let outputs = Vec::from_iter(reals.map(output));
        let chooses = self.may_thin() && plan.layout.has_cheap_iterations && !outputs.is_empty();
        chooses.then_some(Recording { thin: Some(1), statistics: Vec::new(), outputs })
    }

    /// The thinning for the trial's `groups`, each with its draws by column, chain and iteration.
    pub fn thinning(&self, groups: &[Vec<f64>], columns: usize) -> u64 {
        let shape = (self.plan.settings.chains as usize, TRIAL as usize);
        let time = |column: usize| {
            let own = groups.iter().flat_map(|all| all.chunks(all.len() / columns).nth(column));
            let draws = Array2::from_shape_vec(shape, Vec::from_iter(own).concat());
            let rhat = rhat(draws.expect("every chain made the trial").view());
            1.0 + (TRIAL / 2) as f64 * (rhat * rhat - 1.0)
        };
        let longest = (0..columns).map(time).filter(|time| time.is_finite()).fold(1.0, f64::max);
        self.keeping(longest)
    }
}
