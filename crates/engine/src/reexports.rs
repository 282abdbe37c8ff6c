//! What users get of the crates beneath the engine. A name that is not listed here may change freely.

/// The general-purpose kernels, each with its warm-up.
pub mod kernel {
    pub use mcmc_core::kernel::{
        Auto, Ensemble, GradientFree, Hamiltonian, Hmc, LadderSummary, MetricKind, Metropolis,
        Nuts, Rule, Slice, Tempering, UnknownMetric,
    };
}

/// The distributions that kernels sample: a closure in a [`Density`](target::Density), a
/// [`Target`](target::Target) for one chain, or a [`LaneTarget`](target::LaneTarget) for eight.
pub mod target {
    pub use mcmc_core::target::{
        Block, Cause, Declared, Density, DensityValue, Deriving, Differentiable, Evaluator,
        Failure, Fault, Ground, LaneTarget, Memo, Parameter, Prior, Target, Variable,
    };

    /// Targets with known answers, for trying kernels out.
    pub mod builtin {
        pub use mcmc_core::target::builtin::{
            Banana, Component, CorrelatedNormal, Funnel, Mixture,
        };
    }
}

/// Metropolis-Hastings and Gibbs updates of any state. A [`Move`](moves::Move) keeps the target
/// invariant, and a [`MarkovChain`](moves::MarkovChain) adds where to start and what to record.
///
/// Each chain works on its own clone of a move's closures, so share large data by reference. What
/// a closure keeps between calls is not saved with a checkpoint, and must not affect its results.
pub mod moves {
    pub use mcmc_core::moves::{
        MarkovChain, Move, Proposed, Scan, Walk, differentiable_posterior, posterior,
    };
}

/// What a kernel of your own implements, and what a run reports of it.
pub mod algorithm {
    pub use mcmc_core::algorithm::{
        Algorithm, AlgorithmError, Approach, Choice, DrawLayout, Dwell, Evaluations, Group, Notice,
        Rejected, Rejections, SerialRun, Setup, Statistic, Stretch, Tally, Tuning, decode, encode,
        sample_serially,
    };
}

/// Markov chains that are given by a transition matrix.
pub mod finite {
    pub use mcmc_core::finite::{Class, FiniteChain, NotStochastic};
}

/// One number for each of the eight chains of a group.
pub mod lanes {
    pub use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel, UnavailableSimdLevel};
}

/// Arithmetic on lanes, with the best instructions that the CPU has.
pub mod simd {
    pub use mcmc_core::simd::{Simd, dispatch, f64x8};
}

/// Functions of lanes that give the same bits on every CPU.
pub mod math {
    pub use mcmc_core::math::{digamma, exp, expm1, fma, lgamma, log, log_phi, log1p, tanh};
}

/// Random numbers that depend on the seed and the chain alone.
pub mod random {
    pub use mcmc_core::random::{Purpose, Stream};
}

/// Lets a slow target be stopped in the middle of an evaluation.
pub mod work {
    pub use mcmc_core::work::poll;
}
