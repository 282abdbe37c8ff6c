//! The native half of the Python package `mcmc_engine`, whose `_native.pyi` gives these names.
#![cfg(feature = "extension")]

mod density;
mod fit;
mod gather;
mod job;
mod model;
mod task;

use std::ffi::OsString;
use std::io::{self, Write};

use pyo3::prelude::*;

/// Runs the `mcmc-engine` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| mcmc_engine_cli::run(arguments));
    io::stdout().flush().ok();
    status
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        command,
        density::Density,
        fit::{Fit, Summary, compare, open, resume, unpack},
        job::Values,
        model::{Model, parse},
        task::Task,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
