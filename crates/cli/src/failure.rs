//! The exit statuses, which are the kinds of error.

use mcmc_fit::Error;

use crate::execution::messages;
use crate::log;

pub const STATUS_HELP: &str = "\
Exit status:
  0   Done, perhaps with warnings
  1   The run failed
  2   Bad arguments, model or data, or a run that is locked or does not match; nothing was written
  3   The convergence target was not reached; the draws are kept. Or `optimize` found no mode
  75  Stopped by a signal or --max-time; `resume` continues the run";

pub const STOPPED: u8 = mcmc_fit::ErrorKind::Stopped as u8;

/// Tells the user, and returns the status.
pub fn report(error: Error) -> u8 {
    let error = error.respell(flag);
    let help = error.run().map(messages::failure_help).or_else(|| error.help());
    match error.diagnostic() {
        _ if error.is_elsewhere() => {}
        Some(located) => log::error(located, help),
        None => log::error(&miette::MietteDiagnostic::new(error.to_string()), help),
    }
    error.kind() as u8
}

/// How the command spells an option.
pub fn flag(option: &str) -> String {
    format!("--{}", option.replace('_', "-"))
}
