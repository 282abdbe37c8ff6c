//! Turns signals into a request to stop.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mcmc_engine::Handle;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::STOPPED;

#[cfg(unix)]
const STOPPING: &[i32] = &[SIGINT, SIGTERM, signal_hook::consts::SIGUSR1];
#[cfg(not(unix))]
const STOPPING: &[i32] = &[SIGINT, SIGTERM];

#[derive(Default)]
pub struct Signals {
    stop: Arc<AtomicBool>,
    interrupted: Arc<AtomicBool>,
    saved: Arc<AtomicBool>,
}

impl Signals {
    pub fn install() -> io::Result<Self> {
        let signals = Self::default();
        // Actions run in this order, so only a second Ctrl-C finds the flag set.
        flag::register_conditional_shutdown(SIGINT, STOPPED.into(), signals.interrupted())?;
        flag::register(SIGINT, signals.interrupted())?;
        for &signal in STOPPING {
            flag::register_conditional_shutdown(
                signal,
                STOPPED.into(),
                Arc::clone(&signals.saved),
            )?;
            flag::register(signal, Arc::clone(&signals.stop))?;
        }
        // A write past the limit on file size then fails with a message, like one to a full disk.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        Ok(signals)
    }

    pub fn handle(&self) -> Handle {
        Handle::from_flag(Arc::clone(&self.stop))
    }

    /// Set by the first Ctrl-C.
    pub fn interrupted(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.interrupted)
    }

    /// Once the run is saved, a signal ends the process at once.
    pub fn release(&self) {
        self.saved.store(true, Ordering::SeqCst);
    }
}
