//! The binary, run as a user runs it.

mod commands;
mod compatibility;
mod export;
mod integers;
#[cfg(unix)]
mod interruption;
mod markov;
mod reproducibility;
mod starts;
mod support;
mod warmup;
