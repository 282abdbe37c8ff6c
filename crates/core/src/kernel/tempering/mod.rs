//! Non-reversible parallel tempering (Syed, Bouchard-Côté, Deligiannidis and Doucet 2022).
//!
//! Each chain owns a ladder of densities `reference^(1 - β) target^β`, from β = 0 to 1. A scan moves
//! the replica on every rung, and then offers swaps to the even or the odd pairs of neighbours.

mod census;
mod group;
mod ladder;
mod modes;
mod policy;
mod reference;
mod rung;
mod schedule;
mod summary;

use std::ops::Range;

use group::LadderGroup;
use schedule::{Report, Warmup};
pub use summary::LadderSummary;

use super::start::Starts;
use crate::algorithm::{Adapt, Algorithm, AlgorithmError, DrawLayout, Setup, Tuning};
use crate::target::LaneTarget;

/// Parallel tempering, for a target with several modes. Rungs make NUTS transitions if it has a
/// gradient, and slice steps if not. Warm-up fits the ladder and its length. With a gradient it also
/// sends the scouts of [`Auto`](super::Auto), and the target's rung jumps between the modes that
/// they chart. The statistic `mode__` numbers each draw's mode.
///
/// [`LadderSummary`] reads the round trips and the log evidence from a run's totals.
#[derive(Clone)]
pub struct Tempering<'t> {
    target: &'t dyn LaneTarget,
    starts: Starts,
}

impl<'t> Tempering<'t> {
    /// A sampler that tunes everything itself.
    pub fn new(target: &'t dyn LaneTarget) -> Self {
        Self { target, starts: Starts::default() }
    }

    /// As [`GradientFree::starts`](super::GradientFree::starts). All of a chain's rungs start there.
    #[must_use]
    pub fn starts(self, points: Vec<Vec<Option<f64>>>) -> Self {
        Self { starts: Starts { points, ..self.starts }, ..self }
    }

    /// As [`GradientFree::start_radius`](super::GradientFree::start_radius).
    #[must_use]
    pub fn start_radius(self, radius: f64) -> Self {
        Self { starts: Starts { radius, ..self.starts }, ..self }
    }

    fn uses_gradient(&self) -> bool {
        self.target.has_gradient() && self.target.dim() > 0
    }
}

impl Algorithm for Tempering<'_> {
    type Shared = Warmup;
    type Report = Report;
    type Group<'a>
        = LadderGroup<'a>
    where
        Self: 'a;

    fn layout(&self) -> DrawLayout {
        let layout = DrawLayout::for_target(self.target, summary::statistics());
        DrawLayout { max_draws: policy::MOST_SCANS, has_cheap_iterations: false, ..layout }
    }

    fn plan(&self, setup: &Setup) -> Result<Warmup, AlgorithmError> {
        if setup.adapt == Adapt::Independent {
            let reason = "tempering fits one ladder for all chains, so its warm-up must be pooled";
            return Err(AlgorithmError::Settings(reason.into()));
        }
        self.starts.check(self.target.dim())?;
        Ok(Warmup::new(self, setup))
    }

    fn start<'a>(
        &'a self,
        setup: &Setup,
        shared: &Warmup,
        chains: Range<u64>,
    ) -> Result<LadderGroup<'a>, AlgorithmError> {
        LadderGroup::start(self, setup, shared, &chains)
    }

    fn restore<'a>(
        &'a self,
        setup: &Setup,
        shared: &Warmup,
        chains: Range<u64>,
        saved: &[u8],
    ) -> Result<LadderGroup<'a>, AlgorithmError> {
        LadderGroup::restore(self.target, setup, shared, &chains, saved)
    }

    fn window(&self, shared: &Warmup) -> Option<u64> {
        shared.progress.window
    }

    fn meet(&self, setup: &Setup, shared: &mut Warmup, reports: Vec<Report>) {
        shared.meet(self, setup, &reports);
    }

    fn tuning(&self, shared: &Warmup) -> Tuning {
        shared.tuning()
    }
}
