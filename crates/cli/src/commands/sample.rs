//! `sample`: run chains and write a run directory.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use mcmc_core::algorithm::Adapt;
use mcmc_store::{RunDirectory, Settings, holds_run};

use crate::execution::{Execution, Job};
use crate::failure::{Failure, Result};
use crate::model::ModelFiles;
use crate::{kernel, values};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: ModelFiles,

    /// The run directory [default: a new folder named after the model]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Replace a run that is there
    #[arg(long, requires = "output")]
    overwrite: bool,

    /// Continue the run that is there, or else start it
    #[arg(long, requires = "output", conflicts_with = "overwrite")]
    resume: bool,

    /// The variables to store [default: all]
    #[arg(long, value_name = "NAME,...", value_parser = values::some_names)]
    keep: Vec<String>,

    /// The seed of all random numbers [default: random, and printed]
    #[arg(long, value_name = "S", value_parser = values::count)]
    seed: Option<u64>,

    /// Start within R of zero, unconstrained; or from the constrained values in a file [default: 2]
    #[arg(long, value_name = "R|FILE", allow_negative_numbers = true, value_parser = OsStringValueParser::new().try_map(Init::parse))]
    init: Option<Init>,

    /// The number of chains
    #[arg(long, value_name = "N", default_value_t = Settings::default().chains, value_parser = values::positive_count, help_heading = "Chains")]
    chains: u64,

    /// Groups of consecutive chains that share a start [default: none up to 64 chains]
    #[arg(long, value_name = "K", value_parser = values::positive_count, help_heading = "Chains")]
    superchains: Option<u64>,

    /// With `independent`, a chain depends on the seed and its own number alone
    #[arg(long, value_name = "HOW", default_value = "pooled", value_parser = ["pooled", "independent"], ignore_case = true, help_heading = "Chains")]
    adapt: String,

    /// The number of the first chain, for job arrays [default: 1]
    #[arg(long, value_name = "K", requires = "seed", value_parser = values::positive_count, help_heading = "Chains")]
    first_chain: Option<u64>,

    /// Burn-in iterations of each chain [default: by kernel and model]
    #[arg(long, value_name = "N", value_parser = values::count, help_heading = "Length")]
    warmup: Option<u64>,

    /// Keep warm-up too, apart from the draws
    #[arg(long, help_heading = "Length")]
    save_warmup: bool,

    /// Iterations of each chain after warm-up [default: until converged]
    #[arg(long, value_name = "N", value_parser = values::count, help_heading = "Length")]
    draws: Option<u64>,

    /// Keep every K-th iteration
    #[arg(long, value_name = "K", default_value = "1", value_parser = values::positive_count, help_heading = "Length")]
    thin: u64,

    /// Without --draws, stop at this bulk ESS
    #[arg(long, value_name = "N", default_value_t = Settings::default().target_ess, value_parser = values::positive, help_heading = "Length")]
    target_ess: f64,

    /// Without --draws, give up after this many iterations [default: by kernel]
    #[arg(long, value_name = "N", value_parser = values::positive_count, help_heading = "Length")]
    max_draws: Option<u64>,

    /// The kernel
    #[arg(long, default_value = "auto", value_parser = kernel::NAMES, ignore_case = true, help_heading = "Kernel")]
    kernel: String,

    /// The acceptance rate that warm-up aims at [default: tuned]
    #[arg(long, value_name = "RATE", value_parser = values::positive, help_heading = "Kernel")]
    target_accept: Option<f64>,

    /// A trajectory has fewer than 2^DEPTH steps [default: 10]
    #[arg(long, value_name = "DEPTH", help_heading = "Kernel")]
    max_depth: Option<u32>,

    /// A fixed step size [default: tuned]
    #[arg(long, value_name = "SIZE", value_parser = values::positive, help_heading = "Kernel")]
    step_size: Option<f64>,

    /// auto, unit, diagonal, low-rank or dense; Stan's names work too [default: auto]
    #[arg(long, value_name = "KIND", help_heading = "Kernel")]
    metric: Option<String>,

    #[command(flatten)]
    execution: Execution,
}

#[derive(Clone)]
enum Init {
    Radius(f64),
    File(PathBuf),
}

impl Init {
    fn parse(word: OsString) -> std::result::Result<Self, &'static str> {
        match word.to_str().and_then(|text| text.parse::<f64>().ok()) {
            Some(radius) if radius >= 0.0 && radius.is_finite() => Ok(Self::Radius(radius)),
            Some(_) => Err("expected a radius from 0 up, or a file"),
            None => Ok(Self::File(word.into())),
        }
    }
}

pub fn run(arguments: Arguments) -> Result {
    let mut made = None;
    let result =
        arguments.execution.run(arguments.first_chain.is_some(), || arguments.job(&mut made));
    if let (Err(_), Some(folder)) = (&result, made) {
        // This succeeds only if the run never began.
        std::fs::remove_dir(folder).ok();
    }
    result
}

impl Arguments {
    /// Sets `made` to the folder that it makes when the user names none.
    fn job(&self, made: &mut Option<PathBuf>) -> Result<Job> {
        let init = if let Some(Init::File(path)) = &self.init { Some(&**path) } else { None };
        let (settings, sources) = (self.settings(), self.files.read(init)?);
        let folder = match &self.output {
            Some(folder) => folder.clone(),
            None => made.insert(new_folder(&self.files.model)?).clone(),
        };
        if self.resume && holds_run(&folder) {
            let run = RunDirectory::open(&folder)?;
            run.check_same(self.seed.unwrap_or(run.manifest().seed), &settings, &sources.inputs)?;
            return Job::resume(run, &settings);
        }
        // Short enough to type, and for Stan's tools to read.
        let seed = self.seed.unwrap_or_else(|| rand::random_range(0..1 << 31));
        let inputs = sources.inputs.clone();
        let directory = RunDirectory::create(&folder, seed, settings, inputs, self.overwrite)?;
        Ok(Job { directory, sources })
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.kernel = self.kernel.to_ascii_lowercase();
        settings.chains = self.chains;
        settings.first_chain = self.first_chain.unwrap_or(1);
        settings.superchains = self.superchains;
        let is_pooled = self.adapt.eq_ignore_ascii_case("pooled");
        settings.adapt = if is_pooled { Adapt::Pooled } else { Adapt::Independent };
        settings.init =
            if let Some(Init::Radius(radius)) = self.init { Some(radius) } else { None };
        settings.warmup = self.warmup;
        settings.save_warmup = self.save_warmup;
        settings.draws = self.draws;
        settings.target_ess = self.target_ess;
        // A cap that has no effect now must not hold back a later `resume --target-ess`.
        settings.max_draws = self.max_draws.filter(|_| self.draws.is_none());
        settings.thin = self.thin;
        settings.keep = (!self.keep.is_empty()).then(|| values::names(&self.keep));
        settings.target_accept = self.target_accept;
        settings.max_depth = self.max_depth;
        settings.step_size = self.step_size;
        settings.metric.clone_from(&self.metric);
        settings.set.clone_from(&self.files.set);
        settings
    }
}

/// Makes the first of `MODEL-run-1`, `MODEL-run-2`, … that does not exist.
fn new_folder(model: &Path) -> Result<PathBuf> {
    let stem = model.file_stem().unwrap_or_default().to_string_lossy();
    let mut number = 1;
    loop {
        let folder = PathBuf::from(format!("{stem}-run-{number}"));
        match std::fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(Failure::writing(&folder)(error)),
        }
    }
}
