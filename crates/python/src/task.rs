//! Work without the interpreter's lock. Python waits for it, and so still hears Ctrl-C.

use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcmc_fit::{Around, Error, ErrorKind, Handle, Result, progress};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::{IntoPyObjectExt, import_exception};
use pythonize::pythonize;
use serde::Serialize;

import_exception!(mcmc_engine._errors, DataError);
import_exception!(mcmc_engine._errors, InputError);
import_exception!(mcmc_engine._errors, ModelError);
import_exception!(mcmc_engine._errors, RunError);

/// The exception that stands for an error.
pub fn exception(error: Error) -> PyErr {
    let text = error.explained();
    match error.kind() {
        ErrorKind::BadInput if error.is_of_data() => DataError::new_err(text),
        ErrorKind::BadInput if error.diagnostic().is_some() => ModelError::new_err(text),
        ErrorKind::BadInput => InputError::new_err(text),
        _ => RunError::new_err(text),
    }
}

/// A panic while a lock was held is reported by its task, and spoils none of these values.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A result that becomes a Python object once the interpreter's lock is held.
pub struct Answer(Box<Conversion>);

type Conversion = dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send;

impl Answer {
    pub fn new(convert: impl FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send + 'static) -> Self {
        Self(Box::new(convert))
    }

    pub fn of(value: impl for<'py> IntoPyObject<'py> + Send + 'static) -> Self {
        Self::new(|py| value.into_py_any(py))
    }

    /// What the command's JSON would give, but with NaN and infinities as they are.
    pub fn plain(value: impl Serialize + Send + 'static) -> Self {
        Self::new(move |py| Ok(pythonize(py, &value)?.unbind()))
    }

    /// The same, paired with the text that the command would print.
    pub fn described(value: impl Serialize + Display + Send + 'static) -> Self {
        let text = value.to_string();
        Self::plain((value, text))
    }
}

/// What work tells of its progress, and how it hears that it should stop.
#[derive(Clone, Default)]
pub struct Watch {
    pub handle: Handle,
    /// The data sets that have been fitted, where there are several.
    pub done: Arc<AtomicUsize>,
}

#[pyclass(frozen, module = "mcmc_engine._native")]
pub struct Task {
    watch: Watch,
    running: Mutex<Option<mcmc_fit::Task<Answer>>>,
    /// Kept here, since Ctrl-C may come between the end of a wait and the next line of Python.
    result: Mutex<Option<Result<Answer>>>,
}

impl Task {
    pub fn spawn(
        threads: Option<u64>,
        work: impl FnOnce(Watch) -> Result<Answer> + Send + 'static,
    ) -> Self {
        Self::spawn_within(|life| life(), threads, work)
    }

    pub fn spawn_within(
        around: Around,
        threads: Option<u64>,
        work: impl FnOnce(Watch) -> Result<Answer> + Send + 'static,
    ) -> Self {
        let watch = Watch::default();
        let (handle, own) = (watch.handle.clone(), watch.clone());
        let task = mcmc_fit::Task::spawn_within(around, threads, handle, || work(own));
        Self { watch, running: Some(task).into(), result: None.into() }
    }
}

#[pymethods]
impl Task {
    /// Whether the result has come within this time.
    fn wait(&self, py: Python<'_>, seconds: f64) -> bool {
        py.detach(|| {
            let mut result = lock(&self.result);
            if let (None, Some(task)) = (&*result, &*lock(&self.running)) {
                *result = task.wait(Duration::from_secs_f64(seconds));
            }
            result.is_some()
        })
    }

    fn result(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let result = lock(&self.result).take();
        let result = result.ok_or_else(|| PyRuntimeError::new_err("there is no result"))?;
        result.map_err(exception)?.0(py)
    }

    fn messages<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let messages = lock(&self.running).as_ref().map(mcmc_fit::Task::messages);
        Ok(pythonize(py, &messages.unwrap_or_default())?)
    }

    /// The share of the phase that is done, if that is known, and a line of words.
    fn progress(&self) -> Option<(Option<f64>, String)> {
        let now = self.watch.handle.progress()?;
        let share = now.expected.map(|all| now.iterations as f64 / all.max(1) as f64);
        Some((share, format!("{}; {}", progress::position(&now), progress::health(&now))))
    }

    fn done(&self) -> usize {
        self.watch.done.load(Relaxed)
    }

    fn cancel(&self) {
        self.watch.handle.cancel();
    }

    /// Abandons the work, unless it has ended.
    fn close(&self) {
        lock(&self.running).take();
    }
}
