//! Finds the latent normal block of a log density, and coordinates that whiten it.
//!
//! The parameters are split into θ and a block `u`. Given θ, the log density is a sum of functions
//! of *rows*, which are affine in `u`. A squared row is kept as it is, and any other function is
//! stood in for by a quadratic that is learnt from draws. That gives a normal with sparse precision
//! `P(θ)` and mean `m(θ)`, and the chains move in θ and `z`, where
//!
//! ```text
//! u = m(θ) + G(θ) z,    G Gᵀ = P⁻¹
//! ```
//!
//! It is only a change of variables, so the posterior is exact however poor the normal is. Only the
//! graph is consulted, so centred and non-centred texts come to the same.

mod block;
mod choice;
mod degrees;
mod elimination;
mod fixed;
mod forms;
mod learning;
mod plan;
mod policy;
mod rows;
mod sparse;
mod system;
mod ties;
mod transport;
mod updates;

pub use block::LatentBlock;
pub use choice::{Choice, Parameter};
pub use sparse::{Factor, Pattern};
