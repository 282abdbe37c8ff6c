//! Writing the files that a command was asked for, so that a signal leaves no part of one.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use mcmc_fit::{Error, Outputs, Result};
use serde_json::json;
use signal_hook::consts::TERM_SIGNALS;
use signal_hook::flag;

use crate::log;

/// Publishes all that `write` prepares, or none of it, and tells the user of `path`.
pub fn publish(path: &Path, overwrite: bool, write: impl FnOnce(&mut Outputs) -> Result) -> Result {
    let stop = Arc::new(AtomicBool::new(false));
    for &signal in TERM_SIGNALS {
        // A second signal ends a command that waits, as for a pipe's reader.
        flag::register_conditional_default(signal, stop.clone()).map_err(Error::failed)?;
        flag::register(signal, stop.clone()).map_err(Error::failed)?;
    }
    #[cfg(windows)]
    flag::register(signal_hook::consts::SIGBREAK, stop.clone()).map_err(Error::failed)?;
    // A write past the limit on file size then fails with a message, like one to a full disk.
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).map_err(Error::failed)?;
    let mut outputs = Outputs::new(overwrite).stop_when(stop);
    write(&mut outputs)?;
    outputs.publish()?;
    let output = path.display().to_string();
    log::info("end", format!("Wrote {output}"), json!({"output": output}));
    Ok(())
}
