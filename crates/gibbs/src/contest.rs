//! Whether a sweep is quicker than NUTS for a model with real unknowns alone.
//!
//! It is where gradients fail: at steps in the density, and under a prior with a tiny shape that the
//! data leave much of its mass near zero. Otherwise every draw must be exact, and a short trial must show
//! that the chains mix. The trial has a seed of its own, so the choice depends on the model and the data alone.

use mcmc_core::algorithm::{Setup, sample_serially};
use mcmc_core::internal::policy::{contest as policy, cost, gibbs};
use mcmc_core::lanes::LANES;
use mcmc_graph::{Expr, Op};
use mcmc_numerics::linear::mean;

use crate::joint::{Domain, Joint, Unknown};
use crate::plan::{Need, compile};
use crate::steps::{GammaConditional, Hierarchy, memory};
use crate::structure::{parameters_with_steps, plateaus};
use crate::{Gibbs, Method, Sweep, Update};

/// With more nodes, seeking exact draws costs about as much as they could save.
const MOST_NODES: usize = 20_000;

impl Joint {
    /// The sweep of [`Method::GibbsAndNuts`], if it promises an answer for less work than NUTS on all
    /// the unknowns. The graph of `log_density` must be the current one.
    pub fn compile_if_quicker(&self, log_density: Expr) -> Option<Sweep> {
        if self.unknowns.is_empty() {
            return None;
        }
        let sweep = |need| compile(self, log_density, Method::GibbsAndNuts, need).ok()?;
        if !parameters_with_steps(self, log_density).is_empty()
            || !plateaus(self, log_density).is_empty()
        {
            return sweep(Need::AnySweep);
        }
        // Whitening mixes a hierarchy as well as exact draws do at best, and knows no funnel.
        let may_be_exact = log_density.index().is_some_and(|last| last < MOST_NODES)
            && self.unknowns.iter().all(may_be_exact)
            && !Hierarchy::is_among(self, log_density);
        let need = match may_be_exact {
            true => Need::ExactOrTinyShape,
            false => may_have_tiny_shape(log_density).then_some(Need::TinyShape)?,
        };
        sweep(need).filter(|sweep| sweep.has_tiny_shape || beats_nuts(sweep))
    }
}

fn may_be_exact(unknown: &Unknown) -> bool {
    unknown.is_unbounded()
        || GammaConditional::suits(unknown)
        || matches!(unknown.domain, Domain::PositiveDefinite(_))
}

/// A first look, which misses the logarithms that are part of other terms.
fn may_have_tiny_shape(log_density: Expr) -> bool {
    let is_of_an_unknown = |term: Expr| match term.op() {
        Some(Op::Log) => term.operands()[0].as_input().is_some(),
        op => op == Some(Op::Log1p),
    };
    let shapes = -1.0..policy::TINY_SHAPE - 1.0;
    let terms = mcmc_graph::terms(log_density).1;
    terms
        .into_iter()
        .any(|(weight, term)| weight != -1.0 && shapes.contains(&weight) && is_of_an_unknown(term))
}

/// Compares the vector operations of whole runs.
fn beats_nuts(sweep: &Sweep) -> bool {
    debug_assert!(!sweep.uses(Update::Nuts));
    let Some(memory) = longest_memory(sweep) else { return false };
    let (dim, storing) = (sweep.dim, cost::DRAW.of(sweep.dim) as f64);
    let stretch = (memory / policy::FREE_MEMORY).max(1.0);
    let one_sweep = (sweep.cost() + policy::RANDOM_NUMBERS.of(dim)) as f64 + gibbs::OVERHEAD;
    let by_sweeps = one_sweep * (policy::WARMUP + policy::DRAWS * stretch)
        + storing * policy::DRAWS * stretch.min(policy::MOST_STORED);
    let gradient = policy::DENSITIES_IN_A_GRADIENT * sweep.other_terms.cost();
    let trajectory = (policy::STEPS * (gradient + cost::LEAPFROG.of(dim))) as f64;
    let by_nuts =
        policy::TUNING + trajectory * (policy::WARMUP + policy::DRAWS) + storing * policy::DRAWS;
    memory < policy::LONGEST_MEMORY && by_sweeps < by_nuts
}

/// The longest autocorrelation time in a trial, which is very long if its chains disagree.
fn longest_memory(sweep: &Sweep) -> Option<f64> {
    let mut setup = Setup::new(0, LANES as u64);
    setup.warmup = Some(policy::TRIAL[0]);
    let run = sample_serially(&Gibbs::new(sweep), &setup, policy::TRIAL[1], None).ok()?;
    let of_column = |chains: &Vec<Vec<f64>>| {
        let square = |x: f64| x * x;
        let centre = mean(chains.iter().flatten().copied());
        let jumps = chains.iter().flat_map(|chain| chain.windows(2).map(|x| square(x[1] - x[0])));
        memory(mean(chains.iter().flatten().map(|x| square(x - centre))), mean(jumps))
    };
    Some(run.draws.iter().map(of_column).fold(1.0, f64::max))
}
