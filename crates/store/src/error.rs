//! What can go wrong with a run directory or another sampler's file.

use std::io;
use std::path::{Path, PathBuf};

/// The result of reading or writing stored draws.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure to read or write stored draws.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },

    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },

    #[error("{} already holds a run", path.display())]
    Exists { path: PathBuf },

    #[error("{} is in the way of the run directory, and is no part of a run", path.display())]
    Occupied { path: PathBuf },

    #[error("{} is a link, and a run is never written through one; put what it leads to in its place", path.display())]
    Link { path: PathBuf },

    #[error("{} exists", path.display())]
    OutputExists { path: PathBuf },

    #[error("{} is a file of a run, and is never replaced by an output", path.display())]
    OutputInRun { path: PathBuf },

    #[error("{} holds other chains, which would be read together with these; choose another folder", path.display())]
    OtherChains { path: PathBuf },

    #[error("{} is not this run's own: {reason}", path.display())]
    Foreign { path: PathBuf, reason: &'static str },

    #[error(transparent)]
    Sampling(mcmc_engine::Error),

    #[error("{} is not a run directory: it has no run.json", path.display())]
    NotARun { path: PathBuf },

    #[error("another process is writing {}", path.display())]
    Locked { path: PathBuf },

    #[error("{} has format version {found}, but this program reads up to version {}", path.display(), crate::FORMAT_VERSION)]
    NewerFormat { path: PathBuf, found: u32 },

    #[error("{} was altered after the run started", path.display())]
    AlteredInput { path: PathBuf },

    #[error("cannot resume {}: {reason}", path.display())]
    Mismatch { path: PathBuf, reason: String },

    #[error("cannot use {}: {cause}", path.display())]
    Checkpoint { path: PathBuf, cause: mcmc_engine::CheckpointError },

    #[error("{reason}")]
    TooLarge { reason: &'static str },

    #[error("{} is damaged: {reason}", path.display())]
    Damaged { path: PathBuf, reason: String },

    #[error("{}: {reason}", path.display())]
    Table { path: PathBuf, reason: String },

    #[error(transparent)]
    Text(#[from] mcmc_data::DataError),

    #[error("{} cannot be combined with {}: {reason}", second.display(), first.display())]
    Incompatible { first: PathBuf, second: PathBuf, reason: String },

    #[error("the integer `{name}` has the value {value}, which does not fit in 32 bits")]
    IntegerRange { name: String, value: f64 },
}

impl From<mcmc_engine::Error> for Error {
    /// The store's own errors come back from the engine as those of a sink.
    fn from(error: mcmc_engine::Error) -> Self {
        match error {
            mcmc_engine::Error::Sink(cause) => match cause.downcast() {
                Ok(own) => *own,
                Err(cause) => Self::Sampling(mcmc_engine::Error::Sink(cause)),
            },
            other => Self::Sampling(other),
        }
    }
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read { path: path.to_owned(), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }

    pub(crate) fn gap(folder: &Path, chain: u32, draw: usize) -> Self {
        Self::damaged(folder, format!("draw {draw} of chain {chain} is missing or doubled"))
    }

    pub(crate) fn damaged(path: &Path, reason: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), reason: reason.to_string() }
    }
}
