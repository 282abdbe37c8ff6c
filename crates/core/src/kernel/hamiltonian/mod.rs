//! The gradient-based samplers, which share their settings and their warm-up.

mod atlas;
mod backlog;
mod frame;
mod group;
mod integration;
mod mixing;
mod notes;
mod opening;
mod pilot;
mod pool;
mod redraw;
mod report;
mod schedule;
mod scouts;
mod settings;
mod step_size;
mod survey;
mod trajectory;

use std::marker::PhantomData;
use std::ops::Range;

pub(super) use atlas::{Atlas, Chart, Traveller};
use group::HamiltonianGroup;
pub(super) use notes::kept_draws;
pub(super) use pilot::Pilot;
use report::Report;
use schedule::Warmup;
use settings::{Ending, HamiltonianSettings};

use super::MetricKind;
use super::limits::Limits;
use super::start::Starts;
use crate::algorithm::{Algorithm, AlgorithmError, DrawLayout, Setup, Tuning};
use crate::target::LaneTarget;

/// The No-U-Turn sampler, which finds the length of each trajectory as it goes.
pub type Nuts<'t> = Hamiltonian<'t, rules::NoUTurn>;

/// Hamiltonian Monte Carlo with one jittered trajectory length, which warm-up learns from all
/// chains. No lane idles, and no gradient is spent on finding out where to stop.
pub type Hmc<'t> = Hamiltonian<'t, rules::Fixed>;

/// [`Hmc`] where warm-up shows that it mixes better for its cost, in the spread of each coordinate
/// as well as its location, and [`Nuts`] otherwise. Where warm-up finds several modes, it also jumps
/// between them.
pub type Auto<'t> = Hamiltonian<'t, rules::Either>;

/// How a [`Hamiltonian`] sampler ends its trajectories. Only this crate implements it.
pub trait Rule: rules::Sealed + Sync {}

mod rules {
    use super::Ending;

    pub trait Sealed {
        const ENDING: Ending;
    }

    macro_rules! rules {
        ($($name:ident),*) => {$(
            #[derive(Clone, Copy)]
            pub struct $name;

            impl Sealed for $name {
                const ENDING: Ending = Ending::$name;
            }

            impl super::Rule for $name {}
        )*};
    }

    rules!(NoUTurn, Fixed, Either);
}

/// A gradient-based sampler: [`Nuts`], [`Hmc`] or [`Auto`].
#[derive(Clone)]
pub struct Hamiltonian<'t, R> {
    settings: HamiltonianSettings<'t>,
    rule: PhantomData<R>,
}

impl<'t, R: Rule> Hamiltonian<'t, R> {
    /// A sampler that tunes everything itself.
    pub fn new(target: &'t dyn LaneTarget) -> Self {
        let settings = HamiltonianSettings {
            target,
            ending: R::ENDING,
            starts: Starts::default(),
            limits: Limits::default(),
            step_size: None,
            metric: MetricKind::Auto,
            whitens: true,
        };
        Self { settings, rule: PhantomData }
    }

    /// Unconstrained starting points that the chains, or the superchains, cycle through. A
    /// coordinate that is `None` is drawn at random.
    #[must_use]
    pub fn starts(mut self, points: Vec<Vec<Option<f64>>>) -> Self {
        self.settings.starts.points = points;
        self
    }

    /// Draws the coordinates that are not given between `-radius` and `radius`, instead of -2 and 2.
    /// With 0 they are zero.
    #[must_use]
    pub fn start_radius(mut self, radius: f64) -> Self {
        self.settings.starts.radius = radius;
        self
    }

    /// The mean acceptance probability that the step size is tuned for. If unset it is at least
    /// 0.8, and higher where the posterior is far from normal.
    #[must_use]
    pub fn target_accept(mut self, probability: f64) -> Self {
        self.settings.limits.target_accept = Some(probability);
        self
    }

    /// Limits a trajectory to 2^`depth` steps of the full size. The default is 10.
    #[must_use]
    pub fn max_depth(mut self, depth: u32) -> Self {
        self.settings.limits.max_depth = depth;
        self
    }

    /// Fixes the step size, which is then neither tuned nor halved where the curvature is high.
    #[must_use]
    pub fn step_size(mut self, size: f64) -> Self {
        self.settings.step_size = Some(size);
        self
    }

    /// Which correlations warm-up may learn.
    #[must_use]
    pub fn metric(mut self, kind: MetricKind) -> Self {
        self.settings.metric = kind;
        self
    }

    /// Whether warm-up may whiten a model's latent normal blocks, as it does by default.
    #[must_use]
    pub fn whiten(mut self, allowed: bool) -> Self {
        self.settings.whitens = allowed;
        self
    }
}

impl<R: Rule> Algorithm for Hamiltonian<'_, R> {
    type Shared = Warmup;
    type Report = Report;
    type Group<'a>
        = HamiltonianGroup<'a>
    where
        Self: 'a;

    fn layout(&self) -> DrawLayout {
        self.settings.layout()
    }

    fn plan(&self, setup: &Setup) -> Result<Warmup, AlgorithmError> {
        self.settings.check()?;
        Ok(Warmup::new(&self.settings, setup))
    }

    fn start<'a>(
        &'a self,
        setup: &Setup,
        shared: &Warmup,
        chains: Range<u64>,
    ) -> Result<HamiltonianGroup<'a>, AlgorithmError> {
        HamiltonianGroup::start(&self.settings, setup, shared, chains)
    }

    fn restore<'a>(
        &'a self,
        setup: &Setup,
        shared: &Warmup,
        chains: Range<u64>,
        saved: &[u8],
    ) -> Result<HamiltonianGroup<'a>, AlgorithmError> {
        HamiltonianGroup::restore(&self.settings, setup, shared, &chains, saved)
    }

    fn window(&self, shared: &Warmup) -> Option<u64> {
        shared.progress.window
    }

    fn meet(&self, setup: &Setup, shared: &mut Warmup, reports: Vec<Report>) {
        shared.meet(&self.settings, setup, &reports);
    }

    fn tuning(&self, shared: &Warmup) -> Tuning {
        shared.tuning(&self.settings)
    }
}
