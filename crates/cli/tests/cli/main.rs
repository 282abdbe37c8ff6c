//! The binary, run as a user runs it.

mod analysis;
mod bugs;
mod commands;
mod compatibility;
mod damage;
mod evidence;
mod exact;
mod export;
mod front_ends;
mod inputs;
mod integers;
#[cfg(unix)]
mod interruption;
mod loo;
mod markov;
mod outputs;
mod prediction;
mod priors;
mod reproducibility;
#[cfg(target_os = "linux")]
mod resources;
mod starts;
mod summaries;
mod support;
#[cfg(unix)]
mod terminal;
mod verdicts;
mod warmup;
