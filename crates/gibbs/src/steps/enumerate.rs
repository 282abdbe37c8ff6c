//! Exact draws of integers with few values, from the density at each of them.

use mcmc_core::algorithm::Approach;
use mcmc_core::lanes::{Lanes, SimdLevel};
use mcmc_core::math::{exp_nonpositive, log};
use mcmc_core::simd::{Simd, f64x8};
use mcmc_core::target::Fault;
use mcmc_graph::{Expr, Machine, Tape};

use super::{Chains, Options, Runner, Step};
use crate::structure::{Cone, Intervals, Network, Rewrite, flatten, total};

/// A sum of weights is at most the number of values, so this many can be multiplied safely.
const SUMS_PER_LOGARITHM: usize = 64;

/// One integer's log density at each value from `lowest` on.
pub struct Alternatives {
    place: usize,
    lowest: f64,
    log_weights: Vec<Expr>,
}

impl Alternatives {
    pub fn new(place: usize, network: &Network, cone: &Cone, intervals: &mut Intervals) -> Self {
        let value = Expr::input(place);
        let range = intervals.of(value);
        let log_weights = (range.low as i64..=range.high as i64).map(|candidate| {
            let mut rewrite = Rewrite::of(value, Expr::constant(candidate as f64));
            let terms = network.terms_of(cone).map(|term| {
                (term.weight, rewrite.apply(term.body, intervals, |node| cone.contains(node)))
            });
            total(flatten(terms))
        });
        Self { place, lowest: range.low, log_weights: log_weights.collect() }
    }
}

/// Draws integers that are independent given the rest of the state.
pub struct Enumeration {
    log_weights: Tape,
    /// Each integer's place, lowest value and number of values.
    integers: Vec<(usize, f64, usize)>,
}

impl Enumeration {
    pub fn new(integers: &[Alternatives]) -> Self {
        let all: Vec<Expr> = integers.iter().flat_map(|one| one.log_weights.clone()).collect();
        let integers = integers.iter().map(|one| (one.place, one.lowest, one.log_weights.len()));
        Self { log_weights: Tape::in_order_of_use(&all), integers: integers.collect() }
    }
}

impl Step for Enumeration {
    fn runner(&self, Options { simd, .. }: Options) -> Box<dyn Runner + '_> {
        let most = self.integers.iter().map(|&(.., count)| count).max().unwrap_or(0);
        let machine = self.log_weights.machine(simd);
        Box::new(Running { step: self, machine, simd, weights: vec![Lanes::ZERO; most] })
    }

    fn cost(&self) -> usize {
        self.log_weights.cost()
    }
}

struct Running<'a> {
    step: &'a Enumeration,
    machine: Machine<'a>,
    simd: SimdLevel,
    weights: Vec<Lanes>,
}

impl Runner for Running<'_> {
    fn update(&mut self, chains: &mut Chains) -> Result<(), Fault> {
        self.machine.run(&chains.state, &mut [], chains.active);
        let ruled_out =
            mcmc_core::simd::dispatch!(self.simd.level(), simd => self.draw(simd, chains));
        for lane in chains.active.iter().filter(|&lane| ruled_out[lane] > 0.0) {
            // A copy, because the chain's own numbers must not depend on what is explained.
            let (count, mut stream) = (ruled_out[lane] as usize, chains.streams[lane].clone());
            chains.reject(lane, Approach::Proposal, count as u64, |state| {
                self.witness(lane, stream.below(count), state)
            });
        }
        Ok(())
    }
}

impl Running<'_> {
    /// Puts one of the values that have no finite weight into `state`, and returns that weight.
    fn witness(&self, lane: usize, which: usize, state: &mut [f64]) -> f64 {
        let values = self.step.integers.iter().flat_map(|&(place, lowest, count)| {
            (0..count).map(move |offset| (place, lowest + offset as f64))
        });
        let weighed = values.zip((0..).map(|output| self.machine.output(output)[lane]));
        let ((place, value), log_weight) = weighed
            .filter(|(_, weight)| !weight.is_finite())
            .nth(which)
            .expect("they were counted");
        state[place] = value;
        log_weight
    }

    /// Returns how many values had no finite weight.
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, chains: &mut Chains) -> Lanes {
        let splat = |value: f64| f64x8::splat(simd, value);
        let (never, active) = (splat(f64::NEG_INFINITY), chains.active.load(simd));
        let (mut first, mut log_density, mut ruled_out) = (0, splat(0.0), splat(0.0));
        let (mut log_marginal, mut sums) = (splat(0.0), splat(1.0));
        for (number, &(place, lowest, count)) in self.step.integers.iter().enumerate() {
            let mut uniform = Lanes::ZERO;
            for lane in chains.active.iter() {
                uniform[lane] = chains.streams[lane].uniform();
            }
            let weights = &mut self.weights[..count];
            let mut highest = never;
            for (output, weight) in (first..).zip(weights.iter_mut()) {
                let log_weight = self.machine.output(output).load(simd);
                let log_weight = log_weight.simd_lt(f64::INFINITY).select(log_weight, never);
                ruled_out += log_weight.simd_gt(never).select(splat(0.0), splat(1.0));
                highest = log_weight.simd_gt(highest).select(log_weight, highest);
                *weight = log_weight.into();
            }
            let is_possible = highest.simd_gt(never);
            let (shift, mut sum) = (is_possible.select(highest, splat(0.0)), splat(0.0));
            for weight in weights.iter_mut() {
                sum += exp_nonpositive(weight.load(simd) - shift);
                *weight = sum.into();
            }
            let (threshold, mut drawn) = (uniform.load(simd) * sum, splat(lowest));
            let (mut is_further, mut own_terms) = (is_possible, never);
            for (output, cumulative) in (first..).zip(weights.iter()) {
                own_terms = is_further.select(self.machine.output(output).load(simd), own_terms);
                is_further = cumulative.load(simd).simd_lt(threshold);
                drawn = is_further.select(drawn + 1.0, drawn);
            }
            first += count;
            log_density += own_terms;
            (log_marginal, sums) = (log_marginal + shift, sums * sum);
            if number % SUMS_PER_LOGARITHM == 0 {
                (log_marginal, sums) = (log_marginal + log(sums), splat(1.0));
            }
            let value = &mut chains.state[place];
            *value = (active & is_possible).select(drawn, value.load(simd)).into();
        }
        chains.report.enumerated_terms = log_density.into();
        chains.report.summed_terms = (log_marginal + log(sums)).into();
        ruled_out.into()
    }
}
