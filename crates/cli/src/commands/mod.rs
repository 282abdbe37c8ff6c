//! One module for each command, with its `Arguments` and a function `run`.

pub mod check;
pub mod dic;
pub mod evidence;
pub mod export;
pub mod generate;
pub mod log_density;
pub mod loo;
pub mod markov;
pub mod optimize;
pub mod report;
pub mod resume;
pub mod sample;
pub mod summary;
