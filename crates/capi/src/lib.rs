//! The C interface of mcmc-engine, for C, C++ and Fortran codes. `include/mcmc.h` is its header.
//! It only converts arguments to and from `mcmc-fit`.
//!
//! Every pointer that a caller passes is null, which is refused unless it is documented as allowed,
//! or valid for its documented use during the call.

mod boundary;
mod density;
mod evidence;
mod handle;
mod model;
mod options;
mod parameter;
mod results;
mod sample;
mod stream;
mod target;
mod values;

pub use boundary::*;
pub use density::*;
pub use evidence::*;
pub use handle::*;
pub use model::*;
pub use options::*;
pub use parameter::*;
pub use results::*;
pub use sample::*;
pub use stream::*;
pub use values::*;
