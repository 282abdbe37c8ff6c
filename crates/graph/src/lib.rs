//! Expression graphs, optimised, differentiated and run on SIMD lanes.
//!
//! Arithmetic on [`Expr`]s records a [`Graph`] of scalar operations, with every loop unrolled.

mod derivative;
mod entrywise;
mod expr;
mod extension;
mod graph;
mod hessian;
mod linear;
mod matrix;
mod node_map;
mod op;
mod optimise;
mod repeat;
mod rewrite;
mod tape;
mod tiled;
mod validity;

pub use derivative::gradient;
pub use entrywise::{Entrywise, EntrywiseMachine};
pub use expr::Expr;
pub use extension::{DrawFunction, Routine, Runner, Special};
pub use graph::Graph;
pub use hessian::{HessianError, HessianMachine, SparseHessian, hessian_product};
pub use linear::{MAX_SPREAD_WEIGHT, linear_parts, terms};
pub use matrix::{DataRow, Multiplicand};
pub use op::Op;
pub use optimise::{compress_squares, optimise};
pub use repeat::{Carried, Pace, Turn};
pub use rewrite::{Substitution, ancestors};
pub use tape::{Machine, Tape};
pub use validity::spoilers;
