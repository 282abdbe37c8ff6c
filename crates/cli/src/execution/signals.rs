//! Turns signals into a request to stop.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mcmc_fit::Handle;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::STOPPED;

#[cfg(unix)]
fn stopping() -> impl Iterator<Item = i32> {
    use signal_hook::consts::{SIGHUP, SIGUSR1};
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only fills it.
    let hangup = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &raw mut action);
        action.sa_sigaction
    };
    // `nohup` asks for the run to go on.
    [SIGINT, SIGTERM, SIGUSR1].into_iter().chain((hangup != libc::SIG_IGN).then_some(SIGHUP))
}

/// Ctrl-Break is the only signal that one program can send to another alone.
#[cfg(windows)]
fn stopping() -> [i32; 3] {
    [SIGINT, SIGTERM, signal_hook::consts::SIGBREAK]
}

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
        flag::register_conditional_shutdown(
            SIGINT,
            STOPPED.into(),
            Arc::clone(&signals.interrupted),
        )?;
        flag::register(SIGINT, Arc::clone(&signals.interrupted))?;
        for signal in stopping() {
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

    /// Whether Ctrl-C has been pressed.
    pub fn was_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    /// Once the run is saved, a signal ends the process at once.
    pub fn release(&self) {
        self.saved.store(true, Ordering::SeqCst);
    }
}
