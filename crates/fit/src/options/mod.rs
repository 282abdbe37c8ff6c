//! Every option, declared once.
//!
//! A declaration gives the field, the command's argument, the name that [`Options::set`] knows and,
//! for [`Options`], the entry in `run.json`. A new one is unset or false by default, which is how
//! earlier runs are read.

pub(crate) mod declare;
mod stored;
pub mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

#[cfg(feature = "clap")]
use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use mcmc_core::algorithm::Adapt;
use mcmc_core::lanes::SimdLevel;
use serde::Serialize;

use self::declare::declare;
use self::values::{
    count, flag, one_of, parsed, positive, positive_count, seconds, some_masses, some_names, text,
};

declare! {
    /// The options that decide the draws.
    #[derive(PartialEq, Serialize)]
    pub struct Options {
        /// The variables to store [default: all]
        #[arg(value_name = "NAME,...")]
        keep: Vec<String>, by some_names;

        /// Leave the likelihood out, and so sample the prior
        #[arg()]
        prior_only: bool, by flag;

        /// The seed of all random numbers [default: random, and printed]
        #[arg(value_name = "S")]
        seed: Option<u64>, by count;

        /// Start within R of zero, unconstrained; or from the constrained values in a file, or in a.R,b.R [default: 2]
        #[arg(value_name = "R|FILE", allow_negative_numbers = true, value_parser = OsStringValueParser::new().try_map(Init::parse))]
        init: Option<Init>, by |text: &str| Init::parse(text.into());

        /// The number of chains, or `auto` for as many as fill the threads
        #[arg(value_name = "N", help_heading = "Chains")]
        chains: Chains = "16", by Chains::parse;

        /// Groups of consecutive chains that share a start [default: none up to 64 chains]
        #[arg(value_name = "K", help_heading = "Chains")]
        superchains: Option<u64>, by positive_count;

        /// With `independent`, a chain depends on the seed and its own number alone
        #[arg(value_name = "HOW", value_parser = choices(&ADAPT), ignore_case = true, help_heading = "Chains")]
        adapt: Adapt = "pooled", by one_of(&ADAPT);

        /// The number of the first chain, for job arrays [default: 1]
        #[arg(value_name = "K", requires = "seed", help_heading = "Chains")]
        first_chain: Option<u64>, by positive_count;

        /// Burn-in iterations of each chain [default: by kernel and model]
        #[arg(value_name = "N", help_heading = "Length")]
        warmup: Option<u64>, by count;

        /// Keep warm-up too, apart from the draws
        #[arg(help_heading = "Length")]
        save_warmup: bool, by flag;

        /// Iterations of each chain after warm-up [default: until converged]
        #[arg(value_name = "N", help_heading = "Length")]
        draws: Option<u64>, by count;

        /// Keep every K-th iteration [default: 1, or by how slowly the chains mix]
        #[arg(value_name = "K", help_heading = "Length")]
        thin: Option<u64>, by positive_count;

        /// Without a number of draws, stop at this bulk ESS
        #[arg(value_name = "N", help_heading = "Length")]
        target_ess: f64 = "1000", by positive;

        /// Without a number of draws, give up after this many iterations [default: by kernel]
        #[arg(value_name = "N", help_heading = "Length")]
        max_draws: Option<u64>, by positive_count;

        /// The kernel
        #[arg(value_parser = Kernel::parser(), ignore_case = true, help_heading = "Kernel")]
        kernel: Kernel = "auto", by one_of(&KERNELS);

        /// The acceptance rate that warm-up aims at [default: tuned]
        #[arg(value_name = "RATE", help_heading = "Kernel")]
        target_accept: Option<f64>, by positive;

        /// A trajectory has fewer than 2^DEPTH steps [default: 10]
        #[arg(value_name = "DEPTH", help_heading = "Kernel")]
        max_depth: Option<u32>, by parsed::<u32>;

        /// A fixed step size [default: tuned]
        #[arg(value_name = "SIZE", help_heading = "Kernel")]
        step_size: Option<f64>, by positive;

        /// auto, unit, diagonal, low-rank or dense; Stan's names work too [default: auto]
        #[arg(value_name = "KIND", help_heading = "Kernel")]
        metric: Option<String>, by text;

        /// Leave latent normal blocks in the coordinates that the model gives them
        #[arg(help_heading = "Kernel")]
        no_whitening: bool, by flag;

        /// Update integer parameters in a sweep, where `auto` would sum them out
        #[arg(help_heading = "Kernel")]
        no_summing: bool, by flag;
    }
}

declare! {
    /// The options that leave the draws as they are.
    pub struct Execution {
        /// The threads of each process [default: the cores allowed]
        #[arg(value_name = "N")]
        threads: Option<u64>, by positive_count;

        /// The instruction set: auto, avx512, avx2 or baseline
        #[arg(value_name = "LEVEL")]
        simd: SimdLevel = "auto", by parsed::<SimdLevel>;

        /// The seconds between checkpoints [default: 60, or as the run had it]
        #[arg(value_name = "S")]
        checkpoint_every: Option<Duration>, by seconds;

        /// Save the run and exit with status 75 after this time, such as 3400, 55m or 0:55:00
        #[arg(value_name = "S")]
        max_time: Option<Duration>, by seconds;
    }
}

declare! {
    /// How far a stored run is to go. By default it keeps its aim.
    #[derive(PartialEq, Serialize)]
    pub struct Length {
        /// Extend each chain to this total of iterations after warm-up
        #[arg(value_name = "N", conflicts_with_all = ["target_ess", "max_draws"])]
        draws: Option<u64>, by count;

        /// Extend the run until it has this bulk ESS
        #[arg(value_name = "N")]
        target_ess: Option<f64>, by positive;

        /// Run until converged, and give up at this total of iterations
        #[arg(value_name = "N")]
        max_draws: Option<u64>, by positive_count;
    }
}

declare! {
    /// Which draws are looked at, and how they are judged.
    pub struct Selection {
        /// The variables to show, such as mu,beta[2],theta*
        #[arg(value_name = "NAME,...")]
        vars: Vec<String>, by text;

        /// The central intervals to show, such as 95 or 50,89 [default: 90]
        #[arg(value_name = "PERCENT,...")]
        interval: Vec<String>, by some_masses;

        /// Drop the first N draws of each chain
        #[arg(value_name = "N")]
        burn_in: u64 = "0", by count;

        /// Judge by nested R-hat, over K groups of consecutive chains [default: as the run had them]
        #[arg(value_name = "K")]
        superchains: Option<u64>, by positive_count;

        /// The bulk ESS that the verdict asks for [default: the run's target, or 400]
        #[arg(value_name = "N")]
        target_ess: Option<f64>, by positive;

        /// The threads to use [default: the cores allowed]
        #[arg(value_name = "N")]
        threads: Option<u64>, by positive_count;
    }
}

declare! {
    /// How a mode is searched for.
    pub struct Optimization {
        /// Include the log Jacobian, for the mode of the unconstrained parameters
        #[arg()]
        jacobian: bool, by flag;

        /// Also make N draws from the normal approximation at the mode
        #[arg(value_name = "N")]
        laplace: Option<u64>, by positive_count;

        /// The number of starting points
        #[arg(value_name = "N")]
        starts: u64 = "16", by positive_count;

        /// A start gives up after this many gradients
        #[arg(value_name = "N")]
        max_iterations: u64 = "10000", by positive_count;
    }
}

const ADAPT: [(&str, Adapt); 2] = [("pooled", Adapt::Pooled), ("independent", Adapt::Independent)];

const KERNELS: [(&str, Kernel); 7] = [
    ("auto", Kernel::Auto),
    ("nuts", Kernel::Nuts),
    ("hmc", Kernel::Hmc),
    ("mh", Kernel::Mh),
    ("ensemble", Kernel::Ensemble),
    ("gibbs", Kernel::Gibbs),
    ("tempering", Kernel::Tempering),
];

/// How many chains there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Chains {
    /// As many as fill the threads. A run that goes on keeps its number.
    #[default]
    Auto,
    /// So many.
    #[serde(untagged)]
    Count(u64),
}

impl Chains {
    fn parse(text: &str) -> Result<Self, String> {
        match positive_count(text) {
            _ if text.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            count => count.map(Self::Count).map_err(|expected| expected + ", or auto"),
        }
    }

    /// The number, unless it is still to be chosen.
    pub fn count(self) -> Option<u64> {
        if let Self::Count(count) = self { Some(count) } else { None }
    }
}

/// How the chains move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kernel {
    /// What suits the model.
    #[default]
    Auto,
    /// The no-U-turn sampler.
    Nuts,
    /// Hamiltonian Monte Carlo with a tuned trajectory length.
    Hmc,
    /// Random-walk Metropolis.
    Mh,
    /// One parameter, or a few, at a time.
    Gibbs,
    /// Parallel tempering, for several modes.
    Tempering,
    /// Proposals fitted to all chains, for the fewest calls without a gradient.
    Ensemble,
}

impl Kernel {
    /// The name by which it is chosen.
    pub fn name(self) -> &'static str {
        KERNELS.iter().find(|(_, kernel)| *kernel == self).expect("each is listed").0
    }

    /// Reads an argument, and lists the names in the help.
    #[cfg(feature = "clap")]
    pub fn parser() -> impl TypedValueParser<Value = Self> {
        choices(&KERNELS)
    }
}

#[cfg(feature = "clap")]
fn choices<T: Copy + Send + Sync>(all: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|(name, _)| name)).try_map(|name| one_of(all)(&name))
}

/// Where the chains start.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Init {
    /// Within this distance of zero in each unconstrained coordinate.
    Radius(f64),
    /// At the values in a file: constrained ones for a model, and a JSON array of points for a target.
    /// Unless there is such a file, it may list several, with commas between them.
    File(PathBuf),
}

impl Init {
    fn parse(word: OsString) -> Result<Self, String> {
        match word.to_str().and_then(|text| text.parse::<f64>().ok()) {
            Some(radius) if radius >= 0.0 && radius.is_finite() => Ok(Self::Radius(radius)),
            Some(_) => Err("expected a radius from 0 up, or a file".into()),
            None => Ok(Self::File(word.into())),
        }
    }
}
