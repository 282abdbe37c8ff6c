//! The system's allocator, tuned. When memory runs out, the process ends with a message where Rust
//! would abort it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use mcmc_fit::{Bytes, ErrorKind};

use crate::log;

/// The allocator of a process that is the command.
pub struct Reporting;

// SAFETY: each call goes unchanged to the system's allocator, and nothing here unwinds.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller makes the promises that `System` needs.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`.
        granted(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Makes glibc keep freed memory from the start, as it would learn to. Otherwise it returns a
/// column's working copies to the system, and faults each page in again for the next.
pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, bytes) in [
        (libc::M_MMAP_THRESHOLD, 32 << 20),
        (libc::M_TRIM_THRESHOLD, 64 << 20),
        (libc::M_TOP_PAD, 1 << 20),
    ] {
        // SAFETY: it takes two integers, and no other thread has begun.
        unsafe { libc::mallopt(setting, bytes) };
    }
}

#[inline]
fn granted(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() { give_up(Bytes(size as u64)) } else { block }
}

/// Allocates nothing. To a run directory this is a kill, which it survives.
#[cold]
fn give_up(size: Bytes) -> ! {
    static IS_REPORTED: AtomicBool = AtomicBool::new(false);
    // The lock keeps a second thread that runs out from exiting before the first has spoken.
    let mut stderr = io::stderr().lock();
    if !IS_REPORTED.swap(true, Ordering::SeqCst) {
        let message = format_args!("out of memory: the system refused another {size}");
        let help = "use fewer chains or threads, or allow the process more memory";
        let written = match log::is_json() {
            true => writeln!(
                stderr,
                r#"{{"event":"error","help":"{help}","level":"error","message":"{message}"}}"#
            ),
            false => writeln!(stderr, "error: {message}\n  help: {help}"),
        };
        written.ok();
    }
    signal_hook::low_level::exit(ErrorKind::Failed as i32)
}
