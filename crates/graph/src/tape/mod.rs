//! Expressions as straight-line code for lanes, and the machine that runs it.

mod code;
mod compile;
mod compiled;
mod execute;
mod lane_by_lane;
mod lower;
mod machine;
mod order;
mod verify;

pub use compiled::Tape;
pub(crate) use lower::lower;
pub use machine::Machine;
pub(crate) use machine::Registers;
