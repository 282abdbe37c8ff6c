//! The sampler that needs the fewest calls of a density without a gradient.

mod chart;
mod climb;
mod fit;
mod group;
mod mixture;
mod outposts;
mod peaks;
mod policy;
mod pool;
mod proposals;
mod sample;
mod schedule;
mod search;

use std::ops::Range;

use chart::Chart;
use group::EnsembleGroup;
use pool::Report;
use schedule::Warmup;

use super::start::Starts;
use crate::algorithm::{Algorithm, AlgorithmError, DrawLayout, Setup, Statistic, Tuning};
use crate::target::LaneTarget;

/// Metropolis-Hastings with proposals from all that the chains have seen in warm-up: a fitted
/// mixture with heavy tails, and differences of archived draws. After warm-up neither changes, so
/// the chains are independent and exact.
#[derive(Clone)]
pub struct Ensemble<'t> {
    target: &'t dyn LaneTarget,
    starts: Starts,
}

impl<'t> Ensemble<'t> {
    /// A sampler that tunes everything itself.
    pub fn new(target: &'t dyn LaneTarget) -> Self {
        Self { target, starts: Starts::default() }
    }

    /// Whether the target has few enough coordinates for this to beat [`Metropolis`](super::Metropolis).
    pub fn suits(target: &dyn LaneTarget) -> bool {
        (1..=policy::SUITED_DIMENSIONS).contains(&target.dim())
    }

    /// See [`GradientFree::starts`](super::GradientFree::starts).
    #[must_use]
    pub fn starts(mut self, points: Vec<Vec<Option<f64>>>) -> Self {
        self.starts.points = points;
        self
    }

    /// See [`GradientFree::start_radius`](super::GradientFree::start_radius).
    #[must_use]
    pub fn start_radius(mut self, radius: f64) -> Self {
        self.starts.radius = radius;
        self
    }
}

impl Algorithm for Ensemble<'_> {
    type Shared = Warmup;
    type Report = Report;
    type Group<'a>
        = EnsembleGroup<'a>
    where
        Self: 'a;

    fn layout(&self) -> DrawLayout {
        let statistics = ["lp__", "accept_stat__"].map(Statistic::real).into();
        // A trial for thinning would spend calls of a density that may take a minute each.
        let has_cheap_iterations = self.target.gradient_cost().is_some();
        DrawLayout { has_cheap_iterations, ..DrawLayout::for_target(self.target, statistics) }
    }

    fn plan(&self, setup: &Setup) -> Result<Warmup, AlgorithmError> {
        let (dim, most) = (self.target.dim(), policy::MOST_DIMENSIONS);
        if !(1..=most).contains(&dim) {
            return Err(AlgorithmError::Settings(format!(
                "the ensemble samples from 1 to {most} parameters, and there are {dim}; choose another kernel"
            )));
        }
        self.starts.check(dim)?;
        Ok(Warmup::new(Chart((0..dim).map(|at| self.target.probit(at)).collect()), setup))
    }

    fn start<'a>(
        &'a self,
        setup: &Setup,
        shared: &Warmup,
        chains: Range<u64>,
    ) -> Result<EnsembleGroup<'a>, AlgorithmError> {
        EnsembleGroup::start(self, setup, shared, chains)
    }

    fn restore<'a>(
        &'a self,
        setup: &Setup,
        shared: &Warmup,
        chains: Range<u64>,
        saved: &[u8],
    ) -> Result<EnsembleGroup<'a>, AlgorithmError> {
        EnsembleGroup::restore(self.target, setup, shared, &chains, saved)
    }

    fn window(&self, shared: &Warmup) -> Option<u64> {
        shared.progress.window
    }

    fn meet(&self, setup: &Setup, shared: &mut Warmup, reports: Vec<Report>) {
        shared.meet(setup, &reports);
    }

    fn tuning(&self, shared: &Warmup) -> Tuning {
        shared.tuning()
    }
}
