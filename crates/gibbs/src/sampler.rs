//! A sweep as an algorithm that an engine can run.

use std::ops::Range;

use mcmc_core::algorithm::{
    Algorithm, AlgorithmError, Choice, DrawLayout, Evaluations, Rejections, Setup, Statistic,
    Tuning, decode,
};
use mcmc_core::internal::{Limits, Phase, Starts, Trial};
use mcmc_core::lanes::{LANES, Lanes, Mask};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Evaluator, LaneTarget, Variable};

use crate::group::{GibbsGroup, Position};
use crate::spreads::{Ranges, Spreads};
use crate::steps::{Chains, Options, Report};
use crate::sticky::Probe;
use crate::warmup::{self, Warmup};
use crate::{Method, Sweep, Update};

/// Runs a [`Sweep`] on eight chains at a time. A pooled warm-up tunes and whitens the NUTS block,
/// restarts chains that are stuck in a region of negligible mass, and looks for other modes.
///
/// The statistic `lp__` is the log density of the state itself, with no Jacobian.
pub struct Gibbs<'t> {
    sweep: &'t Sweep,
    target: Option<&'t dyn LaneTarget>,
    checks_target: bool,
    starts: Starts,
    limits: Limits,
    whitens: bool,
}

impl<'t> Gibbs<'t> {
    /// Chains from random starts, whose draws are their states.
    pub fn new(sweep: &'t Sweep) -> Self {
        Self {
            sweep,
            target: None,
            checks_target: false,
            starts: Starts::default(),
            limits: Limits::default(),
            whitens: true,
        }
    }

    /// Stores the outputs of `target` instead, whose coordinates must be the state.
    #[must_use]
    pub fn outputs(self, target: &'t dyn LaneTarget) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Whether to evaluate that target's log density after each sweep, for its messages and faults.
    #[must_use]
    pub fn check_target(self, checks_target: bool) -> Self {
        Self { checks_target, ..self }
    }

    /// Partial states that the chains cycle through. What is missing is drawn at random.
    #[must_use]
    pub fn starts(mut self, points: Vec<Vec<Option<f64>>>) -> Self {
        self.starts.points = points;
        self
    }

    /// Draws the unconstrained coordinates of reals between `-radius` and `radius`, instead of -2
    /// and 2. With 0 they are zero, and only integers are drawn.
    #[must_use]
    pub fn start_radius(mut self, radius: f64) -> Self {
        self.starts.radius = radius;
        self
    }

    /// The mean acceptance probability that warm-up aims for in the NUTS block; 0.9 unless set.
    #[must_use]
    pub fn target_accept(self, probability: f64) -> Self {
        Self { limits: Limits { target_accept: Some(probability), ..self.limits }, ..self }
    }

    /// How many times a trajectory of the NUTS block may double; 10 unless set.
    #[must_use]
    pub fn max_depth(self, depth: u32) -> Self {
        Self { limits: Limits { max_depth: depth, ..self.limits }, ..self }
    }

    /// Whether warm-up may whiten a latent normal block, as it does by default.
    #[must_use]
    pub fn whiten(self, allowed: bool) -> Self {
        Self { whitens: allowed, ..self }
    }

    fn check(&self) -> Result<(), AlgorithmError> {
        let mut sizes =
            self.starts.points.iter().map(Vec::len).chain(self.target.map(LaneTarget::dim));
        if let Some(size) = sizes.find(|&size| size != self.sweep.dim) {
            let problem =
                format!("the state has {} numbers, but {size} were given", self.sweep.dim);
            return Err(AlgorithmError::Settings(problem));
        }
        self.limits.check().and_then(|()| self.starts.check(self.sweep.dim))
    }

    fn variables(&self) -> Vec<Variable> {
        self.target.map_or_else(|| self.sweep.variables(), LaneTarget::variables)
    }

    /// The target, and the places in the state that only NUTS moves, if there are any.
    fn slopes(&self, setup: &Setup) -> Option<(Box<dyn Evaluator + 't>, Vec<usize>)> {
        let by_place = self.sweep.parameters.iter().flat_map(|(variable, updates)| {
            std::iter::repeat_n(updates[..] == [Update::Nuts], variable.len())
        });
        let places: Vec<_> =
            (0..).zip(by_place).filter_map(|(at, nuts)| nuts.then_some(at)).collect();
        let target = self.target.filter(|target| target.has_gradient() && !places.is_empty())?;
        Some((target.evaluator(setup.simd), places))
    }

    fn group(
        &self,
        setup: &Setup,
        warmup: &Warmup,
        chains: &Range<u64>,
        saved: Position,
    ) -> GibbsGroup<'_> {
        let Position { state, streams, output_streams, iteration, probe, spreads, ranges, finds } =
            saved;
        let active = Mask::first((chains.end - chains.start) as usize);
        let options =
            Options { simd: setup.simd, warmup: warmup.schedule.length, limits: self.limits };
        GibbsGroup {
            runners: self.sweep.steps.iter().map(|step| step.runner(options)).collect(),
            chains: Chains {
                state,
                streams,
                active,
                phase: Phase::Sampling,
                report: Report::default(),
                target: self.target,
                rejections: Rejections::default(),
            },
            sweep: self.sweep,
            setup: setup.clone(),
            options,
            probe,
            output_streams,
            iteration,
            indices: setup.indices(chains),
            measures: warmup.measures(),
            watched: &self.sweep.watched,
            spreads,
            charts: warmup.charts(),
            ranges,
            finds,
            other_terms: self.sweep.other_terms.machine(setup.simd),
            jumps: warmup.jumps.clone(),
            densities: None,
            checks_target: self.checks_target,
            evaluator: self.target.map(|target| target.evaluator(setup.simd)),
            outputs: vec![Lanes::ZERO; self.variables().iter().map(Variable::len).sum()],
            statistics: Vec::new(),
            walks: self.sweep.method == Method::Metropolis,
            shows_trees: self.sweep.uses(Update::Nuts),
            evaluations: Evaluations::default(),
        }
    }
}

impl Algorithm for Gibbs<'_> {
    type Shared = Warmup;
    type Report = warmup::Report;
    type Group<'a>
        = GibbsGroup<'a>
    where
        Self: 'a;

    fn layout(&self) -> DrawLayout {
        let mut statistics = vec![Statistic::real("lp__")];
        if self.sweep.method == Method::Metropolis {
            statistics.push(Statistic::real("accept_stat__"));
        } else if self.sweep.uses(Update::Nuts) {
            statistics.extend(["accept_stat__", "stepsize__"].map(Statistic::real));
            statistics
                .extend(["treedepth__", "n_leapfrog__", "divergent__"].map(Statistic::integer));
        }
        DrawLayout::new(LANES, statistics, self.variables())
    }

    fn plan(&self, setup: &Setup) -> Result<Warmup, AlgorithmError> {
        self.check()?;
        Ok(Warmup::new(setup, self.sweep, self.whitens))
    }

    fn start(
        &self,
        setup: &Setup,
        warmup: &Warmup,
        chains: Range<u64>,
    ) -> Result<GibbsGroup<'_>, AlgorithmError> {
        let active = Mask::first((chains.end - chains.start) as usize);
        let lane_of = |state: &[Lanes], lane| state.iter().map(|x| x[lane]).collect::<Vec<f64>>();
        let mut search = self.starts.search_states(self.sweep.dim, self.target, setup, &chains);
        let state =
            search.find_by(&mut self.sweep.start.judge(setup.simd, self.slopes(setup)), active)?;
        let Trial { given, streams, .. } = search.trial;
        let output_streams = Stream::group(setup.seed, chains.start, Purpose::Output);
        let mut group = self.group(
            setup,
            warmup,
            &chains,
            Position {
                state,
                streams,
                output_streams,
                iteration: 0,
                probe: Probe::new(setup.seed, chains.start),
                spreads: Spreads::default(),
                ranges: Ranges::default(),
                finds: Default::default(),
            },
        );

        group.follow(warmup)?;

        // A sweep begins with the reals, which would forget their given values among random labels.
        group.chains.active &=
            Mask::from_fn(|lane| self.sweep.start.lacks_only_integers(&lane_of(&given, lane)));
        for runner in &mut group.runners[self.sweep.first_integer_step..] {
            runner
                .update(&mut group.chains)
                .map_err(|fault| AlgorithmError::from_fault(chains.start, fault))?;
        }
        group.chains.active = active;
        group.chains.streams = Stream::group(setup.seed, chains.start, Purpose::Kernel);
        Ok(group)
    }

    fn restore(
        &self,
        setup: &Setup,
        warmup: &Warmup,
        chains: Range<u64>,
        saved: &[u8],
    ) -> Result<GibbsGroup<'_>, AlgorithmError> {
        let (position, tunings): (Position, Vec<Vec<u8>>) = decode(saved)?;
        if position.state.len() != self.sweep.dim || tunings.len() != self.sweep.steps.len() {
            return Err(AlgorithmError::State("the saved chains had other steps".into()));
        }
        let mut group = self.group(setup, warmup, &chains, position);
        group.follow(warmup)?;
        group
            .runners
            .iter_mut()
            .zip(tunings)
            .try_for_each(|(runner, saved)| runner.restore(&saved))?;
        Ok(group)
    }

    fn window(&self, warmup: &Warmup) -> Option<u64> {
        warmup.schedule.next_window()
    }

    fn meet(&self, setup: &Setup, warmup: &mut Warmup, reports: Vec<warmup::Report>) {
        let knows_cost = self.target.is_none_or(|target| target.gradient_cost().is_some());
        warmup.meet(setup, &reports, self.sweep, knows_cost);
    }

    fn tuning(&self, warmup: &Warmup) -> Tuning {
        let mut tuning =
            Tuning::new(if self.sweep.method == Method::Metropolis { "mh" } else { "gibbs" });
        for (name, updates) in self.sweep.updates() {
            let updates: Vec<String> = updates.iter().map(Update::to_string).collect();
            tuning = tuning.with(&format!("update_{name}"), Choice::Text(updates.join("; ")));
        }
        if self.sweep.uses(Update::Nuts) {
            tuning = tuning.with("max_depth", Choice::Number(self.limits.max_depth.into()));
        }
        if let Some(lessons) = &warmup.lessons {
            tuning = lessons.describe(tuning);
        }
        tuning.notices = warmup.notices(self.sweep);
        tuning
    }
}
