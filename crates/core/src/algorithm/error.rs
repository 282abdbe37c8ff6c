//! Why an algorithm cannot go on.

use crate::target::Fault;

/// Why an algorithm cannot go on. Chains are counted from 0 in fields and from 1 in messages.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AlgorithmError {
    /// The settings are invalid, or do not suit the target.
    #[error("{0}")]
    Settings(String),
    /// No point with a finite density was found.
    #[error("chain {} has no starting point: {reason}", chain + 1)]
    NoStart {
        /// The chain's global number.
        chain: u64,
        /// Why the points that were tried were rejected.
        reason: String,
    },
    /// Wherever the density was found to be finite, its gradient was not.
    #[error("chain {} has no starting point: {reason}", chain + 1)]
    NoGradient {
        /// The chain's global number.
        chain: u64,
        /// Which derivative is not finite, and why.
        reason: String,
    },
    /// The target asked to end the run.
    #[error("chain {}: {message}", chain + 1)]
    Target {
        /// The chain's global number.
        chain: u64,
        /// The target's own words.
        message: String,
    },
    /// A state cannot be saved, or saved bytes are not a state of this algorithm.
    #[error("cannot save or restore the chains: {0}")]
    State(String),
}

impl AlgorithmError {
    /// Names the chain behind a fault in the group that begins at `first_chain`.
    pub fn from_fault(first_chain: u64, fault: Fault) -> Self {
        Self::Target { chain: first_chain + fault.lane as u64, message: fault.message }
    }
}
