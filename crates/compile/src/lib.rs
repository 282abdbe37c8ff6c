//! From a program of any modelling language to a target on SIMD lanes.
//!
//! A language implements the traits in [`language`]. Its program and the data make an [`Instance`],
//! which compiles to a [`Model`], or to a [`GibbsModel`] if parameters are to be updated one by one.

mod binding;
mod blame;
mod density;
mod error;
mod factors;
mod generator;
mod gibbs;
mod instance;
mod intervals;
pub mod language;
mod model;
mod outputs;
mod prior_only;
mod recovery;
mod repair;
pub mod source;
pub mod storage;
mod summed;
mod whitening;

pub use error::ModelError;
pub use generator::Generator;
pub use gibbs::GibbsModel;
pub use instance::{Aim, Instance};
pub use model::Model;
pub use outputs::Deriving;
pub use source::SourceError;
pub use summed::{Attempt, Reason};
