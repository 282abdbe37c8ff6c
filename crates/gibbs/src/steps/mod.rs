//! The steps of a sweep. Each updates some unknowns of eight chains, given all the others.

mod enumerate;
mod gamma;
mod local;
mod normal;
mod nuts;
mod search;
mod stage;
mod tallied;
mod wishart;

pub use enumerate::{Alternatives, Enumeration};
pub use gamma::{EdgeTerm, GammaConditional, GammaDraws};
pub use local::{Local, Site};
pub use normal::{NormalBlock, Quadratic};
pub use nuts::{Block as RealBlock, Findings, Hierarchy, Lessons, Meeting, NutsStep, memory};
pub use search::{RandomWalk, SliceSearch};
pub use tallied::{Member, Tallied};
pub use wishart::WishartDraw;

use mcmc_core::algorithm::{AlgorithmError, Approach, Rejections};
use mcmc_core::internal::{Limits, Phase, Transition};
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_core::target::{Cause, Fault, Ground, LaneTarget};

/// What a run asks of its steps.
#[derive(Clone, Copy)]
pub struct Options {
    pub simd: SimdLevel,
    pub warmup: u64,
    pub limits: Limits,
}

/// A compiled step, which all groups of chains share.
pub trait Step: Send + Sync {
    /// The step's workspace and tuning for one group.
    fn runner(&self, options: Options) -> Box<dyn Runner + '_>;

    /// Roughly how many vector operations one evaluation of its tapes takes.
    fn cost(&self) -> usize;

    fn as_nuts(&self) -> Option<&NutsStep> {
        None
    }
}

pub trait Runner: Send {
    fn update(&mut self, chains: &mut Chains) -> Result<(), Fault>;

    /// Takes up what the chains have learnt together, for the next window.
    fn follow(&mut self, _lessons: &Lessons) -> Result<(), AlgorithmError> {
        Ok(())
    }

    /// What a chain has to add to that.
    fn findings(&self, _lane: usize) -> Option<Findings> {
        None
    }

    /// What warm-up has tuned.
    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _saved: &[u8]) -> Result<(), AlgorithmError> {
        Ok(())
    }
}

/// A group of chains during a sweep. Nothing but the active lanes' streams and states may change.
pub struct Chains<'a> {
    pub state: Vec<Lanes>,
    pub streams: [Stream; LANES],
    pub active: Mask,
    pub phase: Phase,
    pub report: Report,
    /// What explains the rejections, as a function of the state.
    pub target: Option<&'a dyn LaneTarget>,
    pub rejections: Rejections,
}

impl Chains<'_> {
    /// Counts states without a finite density in `lane`. When asked, `witness` turns the chain's
    /// state into one of them, and returns its log density.
    #[inline]
    fn reject(
        &mut self,
        lane: usize,
        approach: Approach,
        count: u64,
        witness: impl FnOnce(&mut [f64]) -> f64,
    ) {
        self.rejections.add(lane, approach, count, || {
            let mut point: Vec<f64> = self.state.iter().map(|value| value[lane]).collect();
            let log_density = witness(&mut point);
            let unexplained = Cause::from_value(log_density);
            match self.target.map(|target| target.cause_of_rejection(&point, log_density)) {
                Some(cause) if cause != unexplained => cause,
                // What no statement rules out is past a bound, or has been rounded onto it.
                _ if log_density == f64::NEG_INFINITY => {
                    Cause::new("", &unexplained.message, Ground::Declaration)
                }
                _ => unexplained,
            }
        });
    }
}

/// What the steps of one sweep have to tell.
#[derive(Default)]
pub struct Report {
    /// The sum of the terms that the last enumeration weighed, at the values that it drew.
    pub enumerated_terms: Lanes,
    /// The same with its integers summed out.
    pub summed_terms: Lanes,
    /// The number of Metropolis proposals, and the sum of their acceptance probabilities.
    pub proposals: Lanes,
    pub acceptance: Lanes,
    pub nuts: Option<Transition>,
}

fn improper(name: &str, lane: usize) -> Fault {
    let message = format!(
        "the distribution of `{name}` given the other parameters is improper; give it a proper prior"
    );
    Fault { lane, message }
}
