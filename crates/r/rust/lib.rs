//! The native half of the R package: R's lists become requests to `mcmc_fit`, and results become
//! R's lists. `src/init.c` registers these functions, and only the package's own code calls them.
#![allow(missing_docs, reason = "`savvy` makes public functions without documentation")]

mod arguments;
mod operations;
mod reply;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use mcmc_fit::{Activity, Density, Error, Handle, Task, progress};
use savvy::{
    IntoExtPtrSexp, ListSexp, RealSexp, Sexp, get_external_pointer_addr, savvy,
    take_external_pointer_value,
};

use crate::arguments::Arguments;
use crate::reply::Reply;

/// How long R is kept from looking for an interrupt.
const POLL_TIME: Duration = Duration::from_millis(50);

/// An operation that is under way on other threads.
struct Job {
    task: Task<Reply>,
    handle: Handle,
}

impl IntoExtPtrSexp for Job {}

struct Compiled(Density);

impl IntoExtPtrSexp for Compiled {}

/// # Safety
///
/// An external pointer must be from `T::into_external_pointer`, and outlive the reference.
unsafe fn pointee<T: IntoExtPtrSexp>(pointer: &Sexp) -> savvy::Result<&T> {
    pointer.assert_external_pointer()?;
    // SAFETY: it is an external pointer, a null address is an error, and the caller vouches for `T`.
    Ok(unsafe { &*get_external_pointer_addr(pointer.0)?.cast() })
}

/// Starts an operation. What is wrong with its arguments is its result.
#[savvy]
fn job_start(operation: &str, arguments: ListSexp) -> savvy::Result<Sexp> {
    let (arguments, handle) = (Arguments::new(arguments), Handle::default());
    let prepared = operations::prepare(operation, &arguments, &handle);
    let threads = arguments.number("threads").ok().flatten().map(|threads| threads as u64);
    let task = Task::spawn(threads, handle.clone(), move || prepared?());
    Ok(Job { task, handle }.into_external_pointer())
}

/// Waits a moment, and tells what has happened since the last call.
#[savvy]
fn job_poll(job: Sexp) -> savvy::Result<Sexp> {
    // SAFETY: R passes what `job_start` gave, and protects it during the call.
    let Job { task, handle } = unsafe { pointee(&job) }?;
    let (end, now) = (task.wait(POLL_TIME), handle.progress());
    let line = now.as_ref().map(|now| progress::position(now) + ", " + &progress::health(now));
    let mut state = vec![
        ("done", Reply::json(end.is_some())),
        ("messages", Reply::json(task.messages())),
        ("has_chains", Reply::json(now.is_some_and(|now| now.activity != Activity::Starting))),
        ("progress", Reply::json(line)),
    ];
    state.extend(end.map(Reply::outcome));
    Reply::list(state).into_r()
}

/// Asks the chains to stop, and keep their draws.
#[savvy]
fn job_cancel(job: Sexp) -> savvy::Result<()> {
    // SAFETY: as in `job_poll`.
    unsafe { pointee::<Job>(&job) }?.task.cancel();
    Ok(())
}

/// Ends the work now, and not when R collects the job.
#[savvy]
fn job_abandon(job: Sexp) -> savvy::Result<()> {
    job.assert_external_pointer()?;
    // SAFETY: R passes what `job_start` gave. The pointer is cleared, so it is dropped once.
    unsafe { take_external_pointer_value::<Job>(job.0) }.map(drop)
}

/// Maps each column of a matrix. This is no job, since R may call it for one point at a time.
#[savvy]
fn density_map(density: Sexp, map: &str, columns: RealSexp) -> savvy::Result<Sexp> {
    // SAFETY: R passes what the operation `density` gave, and protects it during the call.
    let Compiled(density) = unsafe { pointee(&density) }?;
    let count = columns.get_dim().and_then(|sizes| sizes.get(1)).map_or(1, |&size| size as usize);
    let given = Vec::from_iter(columns.as_slice().chunks((columns.len() / count.max(1)).max(1)));
    let apply = || match map {
        "unconstrain" => density.unconstrain(&given),
        "constrain" => density.constrain(&given),
        _ => density.log_density(&given).map(|values| vec![values]),
    };
    let mapped = catch_unwind(AssertUnwindSafe(apply))
        .unwrap_or_else(|_| Err(Error::failed("a fault in mcmc-engine itself")));
    let matrix = |all: Vec<Vec<f64>>| {
        let values = all.concat();
        Reply::Numbers { sizes: vec![values.len() / count.max(1), count], values }
    };
    Reply::list([Reply::outcome(mapped.map(matrix))]).into_r()
}
