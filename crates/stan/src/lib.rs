//! A compiler from Stan models to targets on SIMD lanes.
//!
//! A [`Program`] is a checked model, and [`Data`] holds the values for its `data` block. Together
//! they compile to a [`Model`], or to a [`GibbsModel`] if parameters are to be updated one by one.

mod check;
mod data;
mod interpret;
mod ir;
mod model;
mod origins;
mod program;
mod source;
mod syntax;

pub use ir::Program;
pub use mcmc_data::{Data, DataError};
pub use mcmc_gibbs as gibbs;
pub use mcmc_model::factor;
pub use model::{Deriving, Generator, GibbsModel, Model, ModelError};
pub use source::SourceError;
