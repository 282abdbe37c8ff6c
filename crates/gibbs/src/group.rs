//! Eight chains that make each sweep together.

use mcmc_core::algorithm::{AlgorithmError, Dwell, Evaluations, Group, Stretch, encode};
use mcmc_core::internal::{Phase, Region};
use mcmc_core::lanes::{LANES, Lanes, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_core::target::{Evaluator, Fault};
use mcmc_graph::Machine;
use serde::{Deserialize, Serialize};

use crate::Sweep;
use crate::spreads::{Spreads, Watched};
use crate::steps::{Chains, Report, Runner};
use crate::sticky::{Bench, Probe};
use crate::warmup::Warmup;

/// All that a checkpoint holds, beside what each step has tuned.
#[derive(Serialize, Deserialize)]
pub struct Position {
    pub state: Vec<Lanes>,
    pub streams: [Stream; LANES],
    pub output_streams: [Stream; LANES],
    pub iteration: u64,
    pub probe: Probe,
    pub spreads: Spreads,
}

/// The chains of a [`Gibbs`](crate::Gibbs) sampler that share a thread.
pub struct GibbsGroup<'a> {
    pub(crate) runners: Vec<Box<dyn Runner + 'a>>,
    pub(crate) chains: Chains<'a>,
    pub(crate) sweep: &'a Sweep,
    pub(crate) simd: SimdLevel,
    pub(crate) probe: Probe,
    pub(crate) output_streams: [Stream; LANES],
    pub(crate) iteration: u64,
    pub(crate) warmup: u64,
    /// The positions of the group's chains among those of the run.
    pub(crate) indices: std::ops::Range<usize>,
    pub(crate) measured: std::ops::Range<u64>,
    pub(crate) watched: &'a [Watched],
    pub(crate) spreads: Spreads,
    pub(crate) other_terms: Machine<'a>,
    pub(crate) checks_target: bool,
    pub(crate) evaluator: Option<Box<dyn Evaluator + 'a>>,
    pub(crate) outputs: Vec<Lanes>,
    pub(crate) statistics: Vec<Lanes>,
    pub(crate) walks: bool,
    pub(crate) evaluations: Evaluations,
}

impl GibbsGroup<'_> {
    fn sweep(&mut self) -> Result<(), Fault> {
        let chains = &mut self.chains;
        (chains.phase, chains.report) = (Phase::of(self.iteration, self.warmup), Report::default());
        self.runners.iter_mut().try_for_each(|runner| runner.update(chains))?;

        if let Some(evaluator) = self.evaluator.as_mut().filter(|_| self.checks_target) {
            evaluator.log_density(&chains.state, chains.active)?;
        }
        self.other_terms.run(&chains.state, &mut [], chains.active);
        let Report { enumerated_terms, summed_terms, proposals, acceptance, nuts } = &chains.report;
        let other_terms = self.other_terms.output(0);
        if self.measured.contains(&self.iteration) {
            let marginal = Lanes::from_fn(|lane| other_terms[lane] + summed_terms[lane]);
            self.spreads.observe(marginal, &chains.state, self.watched);
        }
        self.iteration += 1;
        self.evaluations.log_density += chains.active.count() as u64;
        self.statistics.clear();
        self.statistics.push(Lanes::from_fn(|lane| other_terms[lane] + enumerated_terms[lane]));
        if self.walks {
            self.statistics.push(Lanes::from_fn(|lane| acceptance[lane] / proposals[lane]));
        } else if let Some(nuts) = nuts {
            self.statistics.extend([
                nuts.accept,
                nuts.step_size,
                nuts.depth,
                nuts.steps,
                nuts.diverged(),
            ]);
            self.evaluations.gradient +=
                chains.active.iter().map(|lane| nuts.steps[lane] as u64 + 1).sum::<u64>();
        }
        if chains.phase == Phase::Sampling {
            let (sweep, simd) = (self.sweep, self.simd);
            self.probe.observe(&mut Bench { sweep, runners: &mut self.runners, chains, simd });
        }
        Ok(())
    }
}

impl Group for GibbsGroup<'_> {
    type Shared = Warmup;
    type Report = Option<Region>;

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

    fn reports(&self) -> Vec<Option<Region>> {
        let region = |lane| self.spreads.region(lane, &self.chains.state, self.watched);
        self.chains.active.iter().map(region).collect()
    }

    fn apply(&mut self, warmup: &Warmup) -> Result<(), Fault> {
        self.spreads = Spreads::default();
        warmup.restarts.apply(&self.indices, &mut self.chains.state);
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        let position = Position {
            state: self.chains.state.clone(),
            streams: self.chains.streams.clone(),
            output_streams: self.output_streams.clone(),
            iteration: self.iteration,
            probe: self.probe.clone(),
            spreads: self.spreads.clone(),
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
