//! The C interface of mcmc-engine, for C, C++ and Fortran codes. `include/mcmc.h` is its header.
//!
//! Every pointer that a caller passes is null, which is refused unless it is documented as allowed,
//! or valid for its documented use during the call.

mod boundary;
mod density;
mod fingerprint;
mod handle;
mod options;
mod run;
mod sample;

pub use boundary::*;
pub use density::*;
pub use handle::*;
pub use options::*;
pub use run::*;
pub use sample::*;
