//! What every entry point needs: statuses, messages, and reading the caller's memory.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use mcmc_fit::{Error, Result};

/// Success.
pub const MCMC_OK: i32 = 0;
/// The run failed.
pub const MCMC_FAILED: i32 = 1;
/// An argument, the model, the data, the checkpoint or the directory was refused, or no chain
/// could start.
pub const MCMC_BAD_INPUT: i32 = 2;
/// The run gave up on convergence. Its draws are returned.
pub const MCMC_NOT_CONVERGED: i32 = 3;
/// The run was cancelled or ran out of time. Its draws so far are returned.
pub const MCMC_STOPPED: i32 = 75;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's latest call that returns a status, draws or a report did not succeed, or an
/// empty string. It is valid until the thread's next such call.
#[unsafe(no_mangle)]
pub extern "C" fn mcmc_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}

/// The library's version.
#[unsafe(no_mangle)]
pub extern "C" fn mcmc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Runs the body of an entry point, and turns its error or panic into a status.
pub(crate) fn enter(body: impl FnOnce() -> Result) -> i32 {
    let result = catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|_| Err(Error::failed("the library panicked")));
    let describe = |error: Error| {
        let error = error.respell(spelling);
        let help = error.help().map_or(String::new(), |help| format!("\nhelp: {help}"));
        (error.kind() as i32, format!("{error}{help}"))
    };
    let (status, message) = result.map_or_else(describe, |()| (MCMC_OK, String::new()));
    LAST_ERROR.set(c_string(&message));
    status
}

/// An option as the header has it. All others have their own names in `by_name`.
fn spelling(option: &str) -> String {
    match option {
        "resume" => "`existing = MCMC_CONTINUE`".into(),
        "overwrite" => "`existing = MCMC_OVERWRITE`".into(),
        _ => format!("`{option}`"),
    }
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

/// Reads a string that may be null.
///
/// # Safety
/// `text` is null, or a C string that outlives `'a`.
pub(crate) unsafe fn text<'a>(text: *const c_char, what: &str) -> Result<Option<&'a str>> {
    // SAFETY: the caller's promise, as the pointer is not null.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|_| Error::bad_input(format!("{what} is not UTF-8")))
}

/// Reads a string that must be given.
///
/// # Safety
/// As for [`text`].
pub(crate) unsafe fn required_text<'a>(string: *const c_char, what: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    unsafe { text(string, what) }?.ok_or_else(|| null_error(what))
}

pub(crate) fn null_error(what: &str) -> Error {
    Error::bad_input(format!("{what} is null"))
}

/// Reads an array, which may be null if it is empty. `what` names the argument with its length.
///
/// # Safety
/// `first` is null, or points to `count` items that outlive `'a`.
pub(crate) unsafe fn items<'a, T>(first: *const T, count: i64, what: &str) -> Result<&'a [T]> {
    match usize::try_from(count) {
        Ok(0) => Ok(&[]),
        Ok(count) if !first.is_null() && count <= isize::MAX as usize / size_of::<T>() => {
            // SAFETY: the caller's promise.
            Ok(unsafe { std::slice::from_raw_parts(first, count) })
        }
        _ => Err(Error::bad_input(format!("{what} must be 0, or match an array that is not null"))),
    }
}

/// A struct that begins with its size, and that any bytes are a value of.
pub(crate) trait Versioned: Copy {
    const NAME: &'static str;

    /// Its size in the first version, which stays as it is when fields are added.
    const FIRST_SIZE: usize;
}

/// The size that the caller's struct says it has.
///
/// # Safety
/// `theirs` is null, or points to a struct that begins with its size.
unsafe fn size_of_theirs<T: Versioned>(theirs: *const T) -> Result<usize> {
    // SAFETY: the caller's promise.
    let problem = match unsafe { theirs.cast::<usize>().as_ref() } {
        None => "is null",
        Some(&size) if size < T::FIRST_SIZE => "does not have its size set",
        Some(&size) if size > size_of::<T>() => "is larger than this version of the library knows",
        Some(&size) => return Ok(size),
    };
    Err(Error::bad_input(format!("the {} {problem}", T::NAME)))
}

/// Reads the caller's struct. Fields that its version lacks keep their `defaults`.
///
/// # Safety
/// `theirs` is null, or points to a struct that begins with its size.
pub(crate) unsafe fn read_struct<T: Versioned>(theirs: *const T, mut defaults: T) -> Result<T> {
    // SAFETY: both structs have at least that size, and any bytes are a `T`.
    unsafe { (&raw mut defaults).cast::<u8>().copy_from(theirs.cast(), size_of_theirs(theirs)?) };
    Ok(defaults)
}

/// Writes the fields that the caller's version of the struct has, but for its size.
///
/// # Safety
/// `theirs` is null, or points to a writable struct that begins with its size.
pub(crate) unsafe fn write_struct<T: Versioned>(theirs: *mut T, value: T) -> Result {
    // SAFETY: both structs have at least that size, and begin with a `usize`.
    unsafe {
        let size = size_of_theirs(theirs)?;
        theirs.cast::<u8>().copy_from((&raw const value).cast(), size);
        theirs.cast::<usize>().write(size);
    }
    Ok(())
}

/// The caller's pointer, which is only ever handed back to it.
#[derive(Clone, Copy)]
pub(crate) struct Context(pub *mut c_void);

// SAFETY: the header tells the caller from which threads its callbacks are called.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}
