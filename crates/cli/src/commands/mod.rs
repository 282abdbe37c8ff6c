//! One module for each command, with its `Arguments` and a function `run`.

pub mod export;
pub mod log_density;
pub mod report;
pub mod summary;
