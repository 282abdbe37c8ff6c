//! Whether a sweep is quicker than NUTS for a model with real unknowns alone.
//!
//! It is where gradients fail: at steps in the density, at walls that the posterior leans on, and under
//! a prior with a tiny shape that the data leave much of its mass near zero. Otherwise every draw must be
//! exact, and a short trial must show that the chains mix. A trial has a seed of its own, so the choice
//! depends on the model and the data alone.

use mcmc_core::algorithm::{Setup, sample_serially};
use mcmc_core::internal::policy::{contest as policy, cost, gibbs};
use mcmc_core::lanes::LANES;
use mcmc_graph::{Expr, Op};
use mcmc_numerics::linear::mean;

use crate::joint::{Domain, Joint, Unknown};
use crate::plan::{Need, compile};
use crate::steps::{GammaConditional, Hierarchy, memory};
use crate::structure::{Gap, parameters_with_steps, plateaus, walls};
use crate::{Gibbs, Method, Sweep, Update};

/// With more nodes, seeking exact draws costs about as much as they could save.
const MOST_NODES: usize = 20_000;
/// The sweeps of the trial for walls that are dropped, and those that are watched.
const WALL_TRIAL: [u64; 2] = [40, 60];
/// A wall is near within so many standard deviations, as each end of a uniform is to 14% of its draws.
const NEAR: f64 = 0.5;
/// With more near walls for each draw, too many trajectories end at one.
const MOST_NEAR_WALLS: f64 = 0.05;
/// With fewer, something else has kept a trial from starting.
const MANY_WALLS: usize = 4;

impl Joint {
    /// A sweep, if it promises an answer for less work than NUTS on all the unknowns. The graph of
    /// `log_density` must be the current one.
    pub fn compile_if_quicker(&self, log_density: Expr) -> Option<Sweep> {
        if self.unknowns.is_empty() {
            return None;
        }
        let walls = walls(self, log_density);
        if !walls.is_empty()
            && let Ok(sweep) = self.compile(log_density, Method::Gibbs)
            && leans_on(&sweep, &walls)
        {
            return Some(sweep);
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

/// For each place of the state, the draws of each chain. The statistics are left out.
fn trial(sweep: &Sweep, [dropped, watched]: [u64; 2]) -> Option<Vec<Vec<Vec<f64>>>> {
    let mut setup = Setup::new(0, LANES as u64);
    setup.warmup = Some(dropped);
    let mut columns = sample_serially(&Gibbs::new(sweep), &setup, watched, None).ok()?.draws;
    Some(columns.split_off(columns.len() - sweep.dim))
}

/// Whether the draws of a trial often come near the `walls`.
fn leans_on(sweep: &Sweep, walls: &[Gap]) -> bool {
    let Some(draws) = trial(sweep, WALL_TRIAL) else {
        // No random start is on the right side of many walls that each limit one number.
        return walls.iter().filter(|wall| wall.slopes.len() == 1).count() >= MANY_WALLS;
    };
    let near_share = |wall: &Gap, chain: usize| {
        let gap = |draw: usize| wall.at(|place| draws[place][chain][draw]);
        let gaps = Vec::from_iter((0..draws[0][chain].len()).map(gap));
        let centre = mean(gaps.iter().copied());
        let spread = mean(gaps.iter().map(|gap| (gap - centre) * (gap - centre))).sqrt();
        mean(gaps.iter().map(|&gap| f64::from(u8::from(gap < NEAR * spread))))
    };
    let near_walls = |chain| walls.iter().map(|wall| near_share(wall, chain)).sum::<f64>();
    mean((0..LANES).map(near_walls)) > MOST_NEAR_WALLS
}

/// The longest autocorrelation time in a trial, which is very long if its chains disagree.
fn longest_memory(sweep: &Sweep) -> Option<f64> {
    let draws = trial(sweep, policy::TRIAL)?;
    let of_column = |chains: &Vec<Vec<f64>>| {
        let square = |x: f64| x * x;
        let centre = mean(chains.iter().flatten().copied());
        let jumps = chains.iter().flat_map(|chain| chain.windows(2).map(|x| square(x[1] - x[0])));
        memory(mean(chains.iter().flatten().map(|x| square(x - centre))), mean(jumps))
    };
    Some(draws.iter().map(of_column).fold(1.0, f64::max))
}
