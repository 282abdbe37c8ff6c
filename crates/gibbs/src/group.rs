//! Eight chains that make each sweep together.

use mcmc_core::algorithm::{AlgorithmError, Dwell, Evaluations, Group, Setup, Stretch, encode};
use mcmc_core::internal::{Find, Phase, ScoutGroup, ScoutPlan, Starts, Watched};
use mcmc_core::lanes::{LANES, Lanes, Mask};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Evaluator, Fault};
use mcmc_graph::Machine;
use serde::{Deserialize, Serialize};

use crate::Sweep;
use crate::jumps::Jumps;
use crate::scouts::Sweeper;
use crate::spreads::{Ranges, Spreads};
use crate::steps::{Chains, Options, Report, Runner};
use crate::sticky::{Bench, Probe};
use crate::warmup::{self, Warmup};

/// All that a checkpoint holds, beside what each step has tuned.
#[derive(Serialize, Deserialize)]
pub struct Position {
    pub state: Vec<Lanes>,
    pub streams: [Stream; LANES],
    pub output_streams: [Stream; LANES],
    pub iteration: u64,
    pub probe: Probe,
    pub spreads: Spreads,
    pub ranges: Ranges,
    pub finds: [Option<Find>; LANES],
}

/// The chains of a [`Gibbs`](crate::Gibbs) sampler that share a thread.
pub struct GibbsGroup<'a> {
    pub(crate) runners: Vec<Box<dyn Runner + 'a>>,
    pub(crate) chains: Chains<'a>,
    pub(crate) sweep: &'a Sweep,
    pub(crate) setup: Setup,
    pub(crate) options: Options,
    pub(crate) probe: Probe,
    pub(crate) output_streams: [Stream; LANES],
    pub(crate) iteration: u64,
    /// The positions of the group's chains among those of the run.
    pub(crate) indices: std::ops::Range<usize>,
    pub(crate) measures: bool,
    pub(crate) watched: &'a [Watched],
    pub(crate) spreads: Spreads,
    pub(crate) charts: bool,
    pub(crate) ranges: Ranges,
    pub(crate) finds: [Option<Find>; LANES],
    pub(crate) other_terms: Machine<'a>,
    pub(crate) jumps: Jumps,
    /// The whole log density, once a jump has needed it.
    pub(crate) densities: Option<Machine<'a>>,
    pub(crate) checks_target: bool,
    pub(crate) evaluator: Option<Box<dyn Evaluator + 'a>>,
    pub(crate) outputs: Vec<Lanes>,
    pub(crate) statistics: Vec<Lanes>,
    pub(crate) walks: bool,
    /// Whether NUTS has statistics, as it does if some unknown relies on it.
    pub(crate) shows_trees: bool,
    pub(crate) evaluations: Evaluations,
}

impl GibbsGroup<'_> {
    fn sweep(&mut self) -> Result<(), Fault> {
        let chains = &mut self.chains;
        (chains.phase, chains.report) =
            (Phase::of(self.iteration, self.options.warmup), Report::default());
        let (sweep, simd) = (self.sweep, self.options.simd);
        let densities = || sweep.start.densities().machine(simd);
        if let Jumps::Relabelling(relabelling) = &self.jumps {
            relabelling.step(chains, self.densities.get_or_insert_with(densities));
        }
        self.runners.iter_mut().try_for_each(|runner| runner.update(chains))?;
        if let Jumps::Shifts(shifts) = &self.jumps {
            let machines = [self.densities.get_or_insert_with(densities), &mut self.other_terms];
            shifts.step(sweep, chains, &mut self.runners, machines)?;
        }

        if let Some(evaluator) = self.evaluator.as_mut().filter(|_| self.checks_target) {
            evaluator.log_density(&chains.state, chains.active)?;
        }
        self.other_terms.run(&chains.state, &mut [], chains.active);
        let Report { enumerated_terms, summed_terms, proposals, acceptance, nuts } = &chains.report;
        let other_terms = self.other_terms.output(0);
        if self.measures {
            let marginal = Lanes::from_fn(|lane| other_terms[lane] + summed_terms[lane]);
            self.spreads.observe(marginal, &chains.state, self.watched);
        }
        if self.charts {
            self.ranges.observe(&chains.state);
        }
        self.iteration += 1;
        self.evaluations.log_density += chains.active.count() as u64;
        self.statistics.clear();
        self.statistics.push(Lanes::from_fn(|lane| other_terms[lane] + enumerated_terms[lane]));
        if self.walks {
            self.statistics.push(Lanes::from_fn(|lane| acceptance[lane] / proposals[lane]));
        } else if let Some(nuts) = nuts {
            if self.shows_trees {
                let columns = [nuts.accept, nuts.step_size, nuts.depth, nuts.steps];
                self.statistics.extend(columns.into_iter().chain([nuts.diverged()]));
            }
            self.evaluations.gradient +=
                chains.active.iter().map(|lane| nuts.steps[lane] as u64 + 1).sum::<u64>();
        }
        if chains.phase == Phase::Sampling {
            self.probe.observe(&mut Bench { sweep, runners: &mut self.runners, chains, simd });
        }
        Ok(())
    }

    pub(crate) fn follow(&mut self, warmup: &Warmup) -> Result<(), AlgorithmError> {
        let Some(lessons) = &warmup.lessons else { return Ok(()) };
        self.runners.iter_mut().try_for_each(|runner| runner.follow(lessons))
    }

    fn first_chain(&self) -> u64 {
        self.setup.chains.start + self.indices.start as u64
    }

    /// Moves a chain to a random state, if one can be found.
    fn start_afresh(&mut self, lane: usize) {
        let numbers = self.first_chain()..self.first_chain() + self.indices.len() as u64;
        let mut search =
            Starts::default().search_states(self.sweep.dim, None, &self.setup, &numbers);
        search.trial.streams = self.chains.streams.clone();
        let mut judge = self.sweep.start.judge(self.options.simd, None);
        if let Ok(state) = search.find_by(&mut judge, Mask::lane(lane)) {
            self.chains.state.iter_mut().zip(state).for_each(|(x, new)| x[lane] = new[lane]);
        }
        self.chains.streams[lane] = search.trial.streams[lane].clone();
    }

    fn scout(&self, mission: &ScoutPlan) -> [Option<Find>; LANES] {
        let Chains { state, active, target, .. } = &self.chains;
        let check =
            target.filter(|_| self.checks_target).map(|one| one.evaluator(self.options.simd));
        let expedition = ScoutGroup {
            explorer: &mut Sweeper::new(self.sweep, self.options, check),
            mission,
            target: *target,
            watched: self.watched,
            movable: &self.sweep.start.reals,
            streams: Stream::group(self.setup.seed, self.first_chain(), Purpose::Scout),
        };
        expedition.search(state, *active)
    }
}

impl Group for GibbsGroup<'_> {
    type Shared = Warmup;
    type Report = warmup::Report;

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        std::mem::swap(&mut self.chains.rejections, &mut stretch.rejections);
        while stretch.begin_all() {
            self.sweep()?;
            let Some(row) = stretch.finish_all(&self.statistics) else { continue };
            let Chains { state, active, .. } = &self.chains;
            if let Some(evaluator) = &mut self.evaluator {
                evaluator.outputs(state, *active, &mut self.output_streams, &mut self.outputs)?;
                stretch.set_outputs(row, &self.outputs);
            } else {
                stretch.set_outputs(row, state);
            }
        }
        std::mem::swap(&mut self.chains.rejections, &mut stretch.rejections);
        Ok(())
    }

    fn reports(&self) -> Vec<warmup::Report> {
        let report = |lane: usize| warmup::Report {
            region: self.spreads.region(lane, &self.chains.state, self.watched),
            moments: self.spreads.moments(lane),
            extent: self.ranges.extent(lane),
            find: self.finds[lane].clone(),
            nuts: self.runners.iter().find_map(|runner| runner.findings(lane)).unwrap_or_default(),
        };
        self.chains.active.iter().map(report).collect()
    }

    fn apply(&mut self, warmup: &Warmup) -> Result<(), Fault> {
        (self.spreads, self.ranges) = Default::default();
        (self.measures, self.charts) = (warmup.measures(), warmup.charts());
        self.options.warmup = warmup.schedule.length;
        self.jumps = warmup.jumps.clone();
        let (_, stranded) = warmup.restarts.apply(&self.indices, &mut self.chains.state);
        stranded.iter().for_each(|lane| self.start_afresh(lane));
        self.finds = warmup.mission.as_ref().map(|one| self.scout(one)).unwrap_or_default();
        self.follow(warmup).map_err(|error| Fault { lane: 0, message: error.to_string() })
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        let position = Position {
            state: self.chains.state.clone(),
            streams: self.chains.streams.clone(),
            output_streams: self.output_streams.clone(),
            iteration: self.iteration,
            probe: self.probe.clone(),
            spreads: self.spreads.clone(),
            ranges: self.ranges.clone(),
            finds: self.finds.clone(),
        };
        let tunings: Result<Vec<_>, _> = self.runners.iter().map(|runner| runner.save()).collect();
        encode(&(position, tunings?))
    }

    fn evaluations(&self) -> Evaluations {
        self.evaluations
    }

    fn dwells(&self) -> Vec<Dwell> {
        self.probe.dwells()
    }
}
