//! How scouts move: by the chains' own steps, tuned afresh.

use mcmc_core::internal::{Explorer, Limits, Phase};
use mcmc_core::lanes::{LANES, Lanes, Mask};
use mcmc_core::random::Stream;
use mcmc_core::target::{Evaluator, Fault};
use mcmc_graph::Machine;

use crate::steps::{Chains, Options, Report, Runner};
use crate::{Method, Sweep};

/// Far out, every trajectory of a NUTS block would run to its limit.
const DEPTH: u32 = 6;
/// So many Metropolis steps cost about as much as a slice step, and go about as far.
const WALKS: u64 = 4;

/// The iterations that make one sweep of a scout.
pub fn stride(sweep: &Sweep) -> u64 {
    if sweep.method == Method::Metropolis { WALKS } else { 1 }
}

pub struct Sweeper<'a> {
    sweep: &'a Sweep,
    options: Options,
    /// The target, if it has faults that the sweep's own density does not show.
    check: Option<Box<dyn Evaluator + 'a>>,
    densities: Machine<'a>,
    other_terms: Machine<'a>,
    runners: Vec<Box<dyn Runner + 'a>>,
    is_new: bool,
}

impl<'a> Sweeper<'a> {
    pub fn new(sweep: &'a Sweep, options: Options, check: Option<Box<dyn Evaluator + 'a>>) -> Self {
        let limits = Limits { max_depth: options.limits.max_depth.min(DEPTH), ..options.limits };
        Self {
            sweep,
            options: Options { warmup: u64::MAX, limits, ..options },
            check,
            densities: sweep.start.densities().machine(options.simd),
            other_terms: sweep.other_terms.machine(options.simd),
            runners: Vec::new(),
            is_new: true,
        }
    }
}

impl Explorer for Sweeper<'_> {
    fn fill(&mut self, point: &mut [f64], radius: f64, stream: &mut Stream) {
        self.sweep.start.fill(self.options.simd, point, || radius * (2.0 * stream.uniform() - 1.0));
    }

    fn log_density(&mut self, state: &[Lanes], lanes: Mask) -> Result<Lanes, Fault> {
        if let Some(check) = &mut self.check {
            check.log_density(state, lanes)?;
        }
        self.densities.run(state, &mut [], lanes);
        Ok(self.densities.output(0))
    }

    fn reset(&mut self) {
        self.runners = self.sweep.steps.iter().map(|step| step.runner(self.options)).collect();
        self.is_new = true;
    }

    fn sweep(
        &mut self,
        state: &mut Vec<Lanes>,
        active: Mask,
        streams: &mut [Stream; LANES],
    ) -> Result<Lanes, Fault> {
        let mut chains = Chains {
            state: std::mem::take(state),
            streams: streams.clone(),
            active,
            phase: Phase::Shaping,
            report: Report::default(),
            target: None,
            rejections: Default::default(),
        };
        // The integers follow a start first, or the reals would go straight back to them.
        if std::mem::take(&mut self.is_new) {
            let integers = &mut self.runners[self.sweep.first_integer_step..];
            integers.iter_mut().try_for_each(|runner| runner.update(&mut chains))?;
        }
        for _ in 0..stride(self.sweep) {
            self.runners.iter_mut().try_for_each(|runner| runner.update(&mut chains))?;
        }
        self.other_terms.run(&chains.state, &mut [], active);
        let (others, summed) = (self.other_terms.output(0), chains.report.summed_terms);
        (*state, *streams) = (chains.state, chains.streams);
        Ok(Lanes::from_fn(|lane| others[lane] + summed[lane]))
    }
}
