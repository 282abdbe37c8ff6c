//! Every way to end with another exit status than 0.

use std::fmt::Display;
use std::io;
use std::path::Path;

use mcmc_core::algorithm::AlgorithmError;
use miette::{Diagnostic, Report, miette};

use crate::log;

pub const STATUS_HELP: &str = "\
Exit status:
  0   Done, perhaps with warnings
  1   The run failed
  2   Bad arguments, model or data, or a run that is locked or does not match; nothing was written
  3   The convergence target was not reached; the draws are kept
  75  Stopped by a signal or --max-time; `resume` continues the run";

pub const FAILED: u8 = 1;
pub const REFUSED: u8 = 2;
pub const NOT_CONVERGED: u8 = 3;
pub const STOPPED: u8 = 75;

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// An exit status, and what the user has yet to be told.
#[derive(Debug)]
pub struct Failure {
    pub status: u8,
    report: Option<Report>,
    help: Option<String>,
}

impl Failure {
    /// Bad input, found before anything was written.
    pub fn refused(message: impl Display) -> Self {
        Self { report: Some(miette!("{message}")), ..Self::silent(REFUSED) }
    }

    /// A mistake in a model, with its place in the source.
    pub fn located(error: impl Diagnostic + Send + Sync + 'static) -> Self {
        Self { report: Some(Report::new(error)), ..Self::silent(REFUSED) }
    }

    pub fn failed(message: impl Display) -> Self {
        Self { status: FAILED, ..Self::refused(message) }
    }

    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::failed(format!("cannot write {}: {cause}", path.display()))
    }

    /// For an end that has been reported already.
    pub fn silent(status: u8) -> Self {
        Self { status, report: None, help: None }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The same for a run that has written something, which is never called refused.
    pub fn late(self, help: String) -> Self {
        Self { status: FAILED, ..self.with_help(help) }
    }

    /// The failure of a run, with a remedy if it found no start.
    pub fn of_run(error: mcmc_store::Error, has_init: bool) -> Self {
        use mcmc_engine::Error::Algorithm;
        let mcmc_store::Error::Sampling(error) = error else { return error.into() };
        let help = match error {
            Algorithm(AlgorithmError::NoGradient { .. }) => {
                "look there for an infinite step on the way, such as log(0), and treat that case \
                 apart; or use --kernel mh or gibbs, which need no gradient"
            }
            Algorithm(AlgorithmError::NoStart { .. }) if has_init => {
                "start where the model allows, and declare on each parameter the bounds that it needs"
            }
            Algorithm(AlgorithmError::NoStart { .. }) => {
                "declare on each parameter the bounds that it needs, or give starting values with --init FILE"
            }
            _ => return error.into(),
        };
        Self::from(error).with_help(help)
    }

    /// Tells the user, and returns the status.
    pub fn report(self) -> u8 {
        if let Some(report) = &self.report {
            log::error(report.as_ref(), self.help.as_deref());
        }
        self.status
    }
}

impl From<mcmc_store::Error> for Failure {
    fn from(error: mcmc_store::Error) -> Self {
        use mcmc_store::Error::{Exists, IntegerRange, OutputExists, Sampling, Write};
        match error {
            Sampling(error) => error.into(),
            Write { .. } | IntegerRange { .. } => Self::failed(error),
            Exists { .. } => Self::refused(error)
                .with_help("continue it with --resume, or replace it with --overwrite"),
            OutputExists { .. } => Self::refused(error).with_help("replace it with --overwrite"),
            _ => Self::refused(error),
        }
    }
}

impl From<mcmc_engine::Error> for Failure {
    fn from(error: mcmc_engine::Error) -> Self {
        use mcmc_engine::Error::{Algorithm, Checkpoint, Mismatch, Settings};
        match &error {
            Algorithm(AlgorithmError::NoStart { .. } | AlgorithmError::NoGradient { .. }) => {
                Self::refused(error)
            }
            Settings(_) | Mismatch(_) | Checkpoint(_) | Algorithm(AlgorithmError::Settings(_)) => {
                Self::refused(error)
            }
            _ => Self::failed(error),
        }
    }
}

impl From<mcmc_report::Error> for Failure {
    fn from(error: mcmc_report::Error) -> Self {
        match error {
            mcmc_report::Error::Read(_) => Self::failed(error),
            _ => Self::refused(error),
        }
    }
}

impl From<mcmc_stan::DataError> for Failure {
    fn from(error: mcmc_stan::DataError) -> Self {
        Self::located(error)
    }
}
