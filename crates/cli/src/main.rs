//! The mcmc-engine command.

use std::process::ExitCode;

use mcmc_engine_cli::Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

fn main() -> ExitCode {
    mcmc_engine_cli::run(std::env::args_os().collect()).into()
}
