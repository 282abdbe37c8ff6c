//! Why a run failed.

use std::any::Any;
use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use mcmc_core::algorithm::AlgorithmError;

/// The failure of a [`Sink`](crate::Sink).
pub type SinkError = Box<dyn std::error::Error + Send + Sync>;

/// Why a run failed. Chains are counted from 0 in fields and from 1 in messages.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings are invalid, or do not suit the target. Nothing has run.
    #[error("{0}")]
    Settings(String),
    /// The checkpoint belongs to another run. Nothing has run.
    #[error("cannot resume: {0}")]
    Mismatch(String),
    /// A chain could not start, or its target ended the run.
    #[error(transparent)]
    Algorithm(AlgorithmError),
    /// The target or the kernel panicked.
    #[error("{} panicked: {message}", name_chains(chains))]
    Panic {
        /// The chains that shared the call: one, unless the target evaluates lanes together.
        chains: Range<u64>,
        /// The panic's message.
        message: String,
    },
    /// The sink failed or panicked.
    #[error(transparent)]
    Sink(SinkError),
    /// A checkpoint could not be read or written.
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
    /// The system refused to start a thread.
    #[error("cannot start threads: {0}")]
    Threads(String),
    /// Another process of the run failed.
    #[error("rank {rank}: {message}")]
    Rank {
        /// The first rank that failed.
        rank: usize,
        /// Its error.
        message: String,
    },
}

/// Why a checkpoint cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckpointError {
    /// The bytes are cut short, altered, or not a checkpoint.
    #[error("the checkpoint is damaged")]
    Damaged,
    /// A later version of the engine wrote it, in this format.
    #[error("the checkpoint has format {0}, which is newer than this version")]
    Newer(u32),
    /// A later version of the engine wrote it, with a setting that this one could not honour.
    #[error("the checkpoint has a setting that is newer than this version: {0}")]
    UnknownSetting(String),
    /// The file system failed.
    #[error("{}: {source}", path.display())]
    Io {
        /// The checkpoint's file.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
}

impl From<AlgorithmError> for Error {
    fn from(error: AlgorithmError) -> Self {
        match error {
            AlgorithmError::Settings(message) => Self::Settings(message),
            other => Self::Algorithm(other),
        }
    }
}

fn name_chains(chains: &Range<u64>) -> String {
    match chains.end - chains.start {
        1 => format!("chain {}", chains.end),
        _ => format!("one of chains {} to {}", chains.start + 1, chains.end),
    }
}

/// Runs `work` for some chains, and turns a panic into an error that names them.
pub(crate) fn on_behalf_of<T>(
    chains: &Range<u64>,
    work: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    // After a panic the run ends, so nothing sees the state that it left.
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        Err(Error::Panic { chains: chains.clone(), message: panic_message(&*panic).into() })
    })
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
