//! The arithmetic that feeds the draws. It is the project's own, because libraries round
//! differently from one CPU to the next and a seed must fix every bit.

pub mod lanes;
pub mod linear;
pub mod math;
pub mod random;
pub mod simd;
pub mod special;
pub mod work;
