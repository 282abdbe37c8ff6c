//! Effective draws per CPU second on a closure with a gradient, beside nuts-rs:
//! `cargo run --release --manifest-path benches/peer/Cargo.toml [-- DIMENSION...]`.
//!
//! Each sampler makes 4,000 draws on one thread with its default warm-up, `Auto` in its sixteen
//! chains and nuts-rs in four. The time includes warm-up and keeping the draws in memory. The ESS is
//! the least, bulk or tail, of up to 100 evenly spaced coordinates.

use std::collections::HashMap;

use mcmc_engine::kernel::Auto;
use mcmc_engine::target::Differentiable;
use mcmc_engine::{Memory, Sampler, Sink};
use ndarray::{Array3, Axis};
use nuts_rs::{
    Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings,
};
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};
use rustix::time::{ClockId, clock_gettime};

const DRAWS: usize = 4000;
const PEER_CHAINS: usize = 4;
const JUDGED: usize = 100;
const SEED: u64 = 1;

/// A normal whose scales run from 0.1 to 10, and whose neighbours have the correlation `rho`.
#[derive(Clone)]
struct Normal {
    inverse_scales: Vec<f64>,
    rho: f64,
}

impl Normal {
    fn new(dim: usize, rho: f64) -> Self {
        let inverse_scale = |i| 10_f64.powf(1.0 - 2.0 * i as f64 / dim as f64);
        Self { inverse_scales: (0..dim).map(inverse_scale).collect(), rho }
    }

    #[inline(never)]
    fn evaluate(&self, x: &[f64], gradient: &mut [f64]) -> f64 {
        let (mut sum, mut earlier) = (0.0, 0.0);
        for i in 0..x.len() {
            let standard = x[i] * self.inverse_scales[i];
            let innovation = standard - self.rho * earlier;
            sum += innovation * innovation;
            gradient[i] = -innovation * self.inverse_scales[i];
            if i > 0 {
                gradient[i - 1] += self.rho * innovation * self.inverse_scales[i - 1];
            }
            earlier = standard;
        }
        -0.5 * sum
    }

    fn judged(&self) -> impl Iterator<Item = usize> {
        (0..self.dim()).step_by(self.dim().div_ceil(JUDGED))
    }
}

#[derive(Debug, thiserror::Error)]
enum Never {}

impl LogpError for Never {
    fn is_recoverable(&self) -> bool {
        false
    }
}

impl HasDims for Normal {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        [("unconstrained_parameter".into(), self.dim() as u64)].into()
    }
}

impl CpuLogpFunc for Normal {
    type LogpError = Never;
    type ExpandedVector = Vec<f64>;
    type FlowParameters = ();

    fn dim(&self) -> usize {
        self.inverse_scales.len()
    }

    fn logp(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Never> {
        Ok(self.evaluate(x, gradient))
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        x: &[f64],
    ) -> Result<Vec<f64>, CpuMathError> {
        Ok(x.to_vec())
    }
}

struct Measurement {
    seconds: f64,
    gradients: u64,
    /// By judged coordinate, chain and draw.
    draws: Array3<f64>,
}

impl Measurement {
    /// Prints a line, and returns the ESS per second.
    fn report(&self, name: &str) -> f64 {
        let least = |draws| mcmc_diag::ess_bulk(draws).min(mcmc_diag::ess_tail(draws));
        let ess = self.draws.axis_iter(Axis(0)).map(least).fold(f64::INFINITY, f64::min);
        let Self { seconds, gradients, .. } = *self;
        let each = 1e6 * seconds / gradients as f64;
        println!(
            "  {name:8}{seconds:8.3} s, {gradients:7} gradients of {each:6.2} µs, ESS {ess:.0}"
        );
        ess / seconds
    }
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64
}

fn engine(normal: &Normal) -> Measurement {
    let began = cpu_seconds();
    let target = Differentiable::new(normal.dim(), |x, gradient| normal.evaluate(x, gradient));
    let (kernel, mut memory) = (Auto::new(&target), Memory::default());
    let sampler = Sampler::new(SEED).threads(1);
    let each = DRAWS as u64 / sampler.settings().chains;
    let sampler = sampler.draws(each);
    let outcome = sampler.run_into(&kernel, &mut memory).expect("a healthy target");
    let seconds = cpu_seconds() - began;
    let statistics = sampler.plan(&kernel).expect("it has run").statistics.len();
    let columns: Vec<usize> = normal.judged().map(|i| statistics + i).collect();
    let gradients = outcome.evaluations.warmup.gradient + outcome.evaluations.sampling.gradient;
    Measurement { seconds, gradients, draws: memory.read(&columns).expect("there is room") }
}

fn peer(normal: &Normal) -> Measurement {
    let began = cpu_seconds();
    let (settings, mut rng) = (DiagNutsSettings::default(), StdRng::seed_from_u64(SEED));
    let (mut kept, mut gradients, each) = (Vec::new(), 0, DRAWS / PEER_CHAINS);
    for number in 0..PEER_CHAINS as u64 {
        let math = CpuMath::new(normal.clone());
        let mut chain = settings.new_chain(number, math, &mut rng).expect("valid settings");
        let start: Vec<f64> = (0..normal.dim()).map(|_| rng.random_range(-2.0..2.0)).collect();
        chain.set_position(&start).expect("a healthy target");
        for iteration in 0..settings.num_tune + each as u64 {
            let (draw, progress) = chain.draw().expect("a healthy target");
            gradients += progress.num_steps;
            if iteration >= settings.num_tune {
                kept.push(draw);
            }
        }
    }
    let seconds = cpu_seconds() - began;
    let judged: Vec<usize> = normal.judged().collect();
    let value = |(at, chain, draw): (usize, usize, usize)| kept[chain * each + draw][judged[at]];
    let draws = Array3::from_shape_fn((judged.len(), PEER_CHAINS, each), value);
    Measurement { seconds, gradients, draws }
}

fn main() {
    let given: Vec<usize> =
        std::env::args().skip(1).map(|word| word.parse().expect("a dimension")).collect();
    for dim in if given.is_empty() { vec![100, 10_000] } else { given } {
        for rho in [0.0, 0.5] {
            println!("{dim} dimensions, correlation {rho}");
            let normal = Normal::new(dim, rho);
            let ratio = engine(&normal).report("Auto") / peer(&normal).report("nuts-rs");
            println!("  {ratio:.2} times the ESS per CPU second");
        }
    }
}
