//! A compiler from Stan models to targets on SIMD lanes.

mod signature;
pub mod source;
pub mod types;
