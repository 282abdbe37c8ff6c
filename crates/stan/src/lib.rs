//! A compiler from Stan models to targets on SIMD lanes.

#![allow(dead_code, unused_imports)]

mod constraint;
mod context;
mod data;
pub mod ir;
mod library;
mod linear;
mod signature;
pub mod source;
pub mod types;
mod value;

pub use data::{Data, DataError};
