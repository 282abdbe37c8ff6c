//! A compiler from Stan models to targets on SIMD lanes.

mod check;
mod constraint;
mod context;
mod data;
mod interpret;
pub mod ir;
mod library;
mod linear;
mod model;
mod ode;
mod program;
mod ranges;
mod signature;
pub mod source;
mod syntax;
mod text;
pub mod types;
mod value;

pub use data::{Data, DataError};
pub use ir::Program;
pub use mcmc_gibbs as gibbs;
pub use model::{GibbsModel, Model, ModelError};
pub use source::SourceError;

/// The names of the built-in functions, with each form of a distribution under its own.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    library::names()
}
