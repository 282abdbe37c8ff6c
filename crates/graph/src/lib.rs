//! Expression graphs, optimised, differentiated and run on SIMD lanes.
//!
//! Arithmetic on [`Expr`]s records a [`Graph`] of scalar operations, with every loop unrolled.

mod expr;
mod extension;
mod graph;
mod node_map;
mod op;
mod rewrite;

pub use expr::Expr;
pub use extension::{Routine, Runner, Sampler, Special};
pub use graph::Graph;
pub use op::Op;
pub use rewrite::{Substitution, ancestors};
