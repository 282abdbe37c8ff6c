//! What can go wrong when a program meets its data.

use mcmc_data::DataError;
use mcmc_model::stack::NoThread;
use miette::Diagnostic;

use crate::SourceError;

/// Why a model cannot be compiled for its data, or cannot take some starting values.
#[derive(Debug, thiserror::Error, Diagnostic)]
#[non_exhaustive]
pub enum ModelError {
    /// A statement fails, whatever the parameters are.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Source(#[from] SourceError),
    /// A value does not fit its declaration.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Data(#[from] DataError),
    /// The full conditionals of a [`GibbsModel`](crate::GibbsModel) cannot be afforded.
    #[error(transparent)]
    TooLarge(#[from] mcmc_gibbs::TooLarge),
    /// The system refused a thread for the compiler.
    #[error("cannot start a thread for the compiler")]
    Thread(#[source] std::io::Error),
}

impl From<NoThread> for ModelError {
    fn from(NoThread(cause): NoThread) -> ModelError {
        ModelError::Thread(cause)
    }
}
