//! The binary, run as a user runs it.

mod commands;
mod export;
#[cfg(unix)]
mod interruption;
mod reproducibility;
mod support;
