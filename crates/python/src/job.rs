//! The data, options and storage of one call, from Python's objects to a request.

use std::mem::take;
use std::path::PathBuf;

use mcmc_fit::{Error, Execution, Existing, Request, Result, Storage};
use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use serde_json::{Map, Value};

use crate::task::exception;

#[pyclass(from_py_object, module = "mcmc_engine._native")]
#[derive(Clone)]
pub struct Values(mcmc_fit::Values);

#[pymethods]
impl Values {
    /// With `row_names`, which may be empty, they are the columns of a table.
    #[new]
    #[pyo3(signature = (row_names=None))]
    fn new(row_names: Option<Vec<String>>) -> Self {
        Self(row_names.into_iter().fold(mcmc_fit::Values::new(), mcmc_fit::Values::row_names))
    }

    fn numbers(&mut self, name: &str, array: PyReadonlyArrayDyn<'_, f64>, has_gaps: bool) {
        let view = array.as_array();
        let by_rows = view.as_standard_layout();
        let numbers = by_rows.as_slice().expect("it has the standard layout");
        let add =
            if has_gaps { mcmc_fit::Values::array_with_gaps } else { mcmc_fit::Values::array };
        self.0 = add(take(&mut self.0), name, array.shape(), numbers);
    }

    fn labels(&mut self, name: &str, labels: Vec<Option<String>>) {
        self.0 = take(&mut self.0).optional_labels(name, labels);
    }

    /// A negative code is a missing value.
    fn factor(&mut self, name: &str, levels: Vec<String>, codes: PyReadonlyArray1<'_, i64>) {
        let codes = codes.as_array().into_iter().map(|&code| code.try_into().ok());
        self.0 = take(&mut self.0).factor(name, levels, codes);
    }
}

#[derive(Clone, FromPyObject)]
pub enum Data {
    Values(Values),
    /// A name for messages, and JSON.
    Text(String, String),
    File(PathBuf),
}

impl Data {
    pub fn added_to(request: Request<'_>, data: Self) -> Request<'_> {
        match data {
            Self::Values(Values(values)) => request.data(values),
            Self::Text(name, text) => request.data_text(name, text),
            Self::File(path) => request.data_file(path),
        }
    }
}

/// Options by name, from a JSON object.
pub struct Settings(Map<String, Value>);

impl Settings {
    pub fn read(json: &str) -> PyResult<Self> {
        serde_json::from_str(json).map(Self).map_err(|error| exception(Error::bad_input(error)))
    }

    /// The defaults of some options, with each of these `set`.
    pub fn fill<T: Default>(&self, set: fn(&mut T, &str, &Value) -> Result) -> Result<T> {
        let mut options = T::default();
        self.0.iter().try_for_each(|(name, value)| set(&mut options, name, value))?;
        Ok(options)
    }

    /// Takes out the number of threads, which are the task's so that their messages are heard.
    fn take_threads(&mut self) -> Result<Option<u64>> {
        let mut execution = Execution::default();
        execution.set_value("threads", &self.0.remove("threads").unwrap_or_default())?;
        Ok(execution.threads)
    }
}

/// The `Job` of `_options.py`.
#[derive(FromPyObject)]
pub struct Given {
    data: Vec<Data>,
    starts: Vec<Values>,
    options: String,
    output: Option<PathBuf>,
    overwrite: bool,
    resume: bool,
}

pub struct Job {
    given: Given,
    settings: Settings,
    pub threads: Option<u64>,
}

impl Job {
    pub fn new(given: Given) -> PyResult<Self> {
        let mut settings = Settings::read(&given.options)?;
        Ok(Self { threads: settings.take_threads().map_err(exception)?, settings, given })
    }

    pub fn apply(self, request: Request<'_>) -> Result<Request<'_>> {
        let Given { data, starts, output, overwrite, resume, .. } = self.given;
        let storage = match (output, overwrite, resume) {
            (None, false, false) => Storage::Memory,
            (None, ..) => {
                return Err(Error::bad_input("`overwrite` and `resume` need an `output`"));
            }
            (_, true, true) => {
                return Err(Error::bad_input("give `overwrite` or `resume`, not both"));
            }
            (Some(folder), true, _) => Storage::Directory(folder, Existing::Overwrite),
            (Some(folder), _, true) => Storage::Directory(folder, Existing::Resume),
            (Some(folder), ..) => Storage::Directory(folder, Existing::Refuse),
        };
        let request = data.into_iter().fold(request, Data::added_to).store(storage);
        let request = request.starts(starts.into_iter().map(|values| values.0));
        request.set_json(&Value::Object(self.settings.0).to_string())
    }
}
