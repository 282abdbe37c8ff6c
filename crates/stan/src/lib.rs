//! A compiler from Stan models to targets on SIMD lanes.

#[allow(dead_code)]
mod data;
mod signature;
pub mod source;
pub mod types;

pub use data::{Data, DataError};
