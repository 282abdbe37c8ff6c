//! A compiler from Stan models to targets on SIMD lanes.

#![allow(dead_code, unused_imports)]

mod context;
mod data;
pub mod ir;
mod library;
mod signature;
pub mod source;
pub mod types;
mod value;

pub use data::{Data, DataError};
