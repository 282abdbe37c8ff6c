//! The samplers that need no gradient, which share their warm-up.

mod group;
mod metropolis;
mod report;
mod schedule;
mod scouts;
mod settings;
pub(super) mod slice;

use std::ops::Range;

use group::WalkGroup;
use report::Report;
use schedule::Warmup;
use settings::WalkSettings;

use super::start::Starts;
use crate::algorithm::{Algorithm, AlgorithmError, DrawLayout, Setup, Statistic, Tuning};
use crate::target::LaneTarget;

/// Random-walk Metropolis, with a normal proposal whose covariance warm-up learns.
pub type Metropolis<'t> = GradientFree<'t, false>;

/// Gibbs sampling by a slice update of each coordinate in turn, with widths that warm-up learns.
pub type Slice<'t> = GradientFree<'t, true>;

/// A sampler that needs no gradient: [`Metropolis`] or [`Slice`].
#[derive(Clone)]
pub struct GradientFree<'t, const SLICE: bool>(WalkSettings<'t>);

impl<'t, const SLICE: bool> GradientFree<'t, SLICE> {
    /// A sampler that tunes everything itself.
    pub fn new(target: &'t dyn LaneTarget) -> Self {
        Self(WalkSettings { target, starts: Starts::default(), slice: SLICE })
    }

    /// Unconstrained starting points that the chains, or the superchains, cycle through. A
    /// coordinate that is `None` is drawn at random.
    #[must_use]
    pub fn starts(mut self, points: Vec<Vec<Option<f64>>>) -> Self {
        self.0.starts.points = points;
        self
    }

    /// Draws the coordinates that are not given between `-radius` and `radius`, instead of -2 and 2.
    /// With 0 they are zero.
    #[must_use]
    pub fn start_radius(mut self, radius: f64) -> Self {
        self.0.starts.radius = radius;
        self
    }
}

impl<const SLICE: bool> Algorithm for GradientFree<'_, SLICE> {
    type Shared = Warmup;
    type Report = Report;
    type Group<'a>
        = WalkGroup<'a>
    where
        Self: 'a;

    fn layout(&self) -> DrawLayout {
        let mut statistics = vec![Statistic::real("lp__")];
        statistics.extend((!SLICE).then(|| Statistic::real("accept_stat__")));
        DrawLayout::for_target(self.0.target, statistics)
    }

    fn plan(&self, setup: &Setup) -> Result<Warmup, AlgorithmError> {
        self.0.starts.check(self.0.target.dim())?;
        Ok(Warmup::new(&self.0, setup))
    }

    fn start<'a>(
        &'a self,
        setup: &Setup,
        shared: &Warmup,
        chains: Range<u64>,
    ) -> Result<WalkGroup<'a>, AlgorithmError> {
        WalkGroup::start(&self.0, setup, shared, chains)
    }

    fn restore<'a>(
        &'a self,
        setup: &Setup,
        shared: &Warmup,
        chains: Range<u64>,
        saved: &[u8],
    ) -> Result<WalkGroup<'a>, AlgorithmError> {
        WalkGroup::restore(&self.0, setup, shared, &chains, saved)
    }

    fn window(&self, shared: &Warmup) -> Option<u64> {
        shared.progress.window
    }

    fn meet(&self, setup: &Setup, shared: &mut Warmup, reports: Vec<Report>) {
        shared.meet(&self.0, setup, &reports);
    }

    fn tuning(&self, shared: &Warmup) -> Tuning {
        shared.tuning(&self.0)
    }
}
