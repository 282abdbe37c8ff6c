//! Cancelling a run.

/// Cancels a run from another thread or a signal handler.
pub struct Handle(pub(crate) mcmc_fit::Handle);

/// A handle for the options. Free it with `mcmc_handle_free`.
#[unsafe(no_mangle)]
pub extern "C" fn mcmc_handle_new() -> *mut Handle {
    Box::into_raw(Box::new(Handle(mcmc_fit::Handle::new())))
}

/// Stops the run after the current iteration, with a checkpoint if it has a checkpoint path or a
/// directory. The handle stays cancelled.
///
/// # Safety
/// `handle` is null, or has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_handle_cancel(handle: *const Handle) {
    // SAFETY: the caller's promise.
    if let Some(handle) = unsafe { handle.as_ref() } {
        handle.0.cancel();
    }
}

/// Frees a handle.
///
/// # Safety
/// `handle` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_handle_free(handle: *mut Handle) {
    if !handle.is_null() {
        // SAFETY: it came from `mcmc_handle_new`.
        drop(unsafe { Box::from_raw(handle) });
    }
}
