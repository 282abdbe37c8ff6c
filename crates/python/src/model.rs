//! A checked model, and what is done with it and some data.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use mcmc_fit::{Optimization, Points, Request, Result};
use numpy::ToPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pythonize::pythonize;

use crate::fit::{Fit, Summary};
use crate::job::{Data, Given, Job, Settings};
use crate::task::{Answer, Task, Watch, exception};

/// The elements of each variable that the text of a mode shows.
const SHOWN: usize = 10;

#[pyclass(frozen, module = "mcmc_engine._native")]
pub struct Model(pub Request<'static>);

/// Checks the model in a file, or else that with this code.
#[pyfunction]
pub fn parse(path: Option<PathBuf>, code: String, include_paths: Vec<PathBuf>) -> Task {
    let request = path.map_or_else(|| Request::text(code), Request::file);
    let request = include_paths.into_iter().fold(request, Request::include_path);
    Task::spawn(Some(1), |_| Ok(Answer::of(Model(request.parsed()?))))
}

impl Model {
    pub fn start(
        &self,
        job: Given,
        work: impl FnOnce(Request<'static>, Watch) -> Result<Answer> + Send + 'static,
    ) -> PyResult<Task> {
        let (job, request) = (Job::new(job)?, self.0.clone());
        let threads = job.threads;
        let work = |watch: Watch| work(job.apply(request)?.handle(watch.handle.clone()), watch);
        Ok(Task::spawn(threads, work))
    }
}

#[pymethods]
impl Model {
    pub fn sample(&self, job: Given) -> PyResult<Task> {
        self.start(job, |request, _| Ok(Answer::of(Fit::new(request.sample()?))))
    }

    /// For each data set that was begun, an exception, or a fit and its summary if it has one.
    fn sample_each(&self, job: Given, sets: Vec<Vec<Data>>) -> PyResult<Task> {
        self.start(job, move |request, watch| {
            let one = |index: usize, request| {
                let request = sets[index].iter().cloned().fold(request, Data::added_to);
                let fit = request.sample().map(Fit::new);
                watch.done.fetch_add(1, Relaxed);
                let summary = |fit: &Fit| fit.draws().ok()?.summary().ok().map(Summary);
                fit.map(|fit| (if watch.handle.is_cancelled() { None } else { summary(&fit) }, fit))
            };
            let all = request.sample_each(sets.len(), one)?;
            Ok(Answer::new(|py| {
                let convert = |one: Result<_>| match one {
                    Ok((summary, fit)) => (fit, summary).into_py_any(py),
                    Err(error) => exception(error).into_py_any(py),
                };
                all.into_iter().map(convert).collect::<PyResult<Vec<_>>>()?.into_py_any(py)
            }))
        })
    }

    fn check(&self, job: Given) -> PyResult<Task> {
        self.start(job, |request, _| Ok(Answer::plain(request.check()?)))
    }

    fn log_density(&self, job: Given, points: Vec<Vec<f64>>) -> PyResult<Task> {
        self.start(job, move |request, _| {
            Ok(Answer::plain(request.log_density(Points::Values(&points))?))
        })
    }

    /// The fields of the optimum, its text, its values as arrays, and any approximation.
    fn optimize(&self, job: Given, how: &str) -> PyResult<Task> {
        let how = Settings::read(how)?.fill(Optimization::set_value).map_err(exception)?;
        self.start(job, move |request, _| {
            let mut optimum = request.optimize(&how)?;
            let laplace = optimum.laplace.take().map(Fit::new);
            let text = format!("{}{optimum}", optimum.values.table(SHOWN));
            Ok(Answer::new(move |py| {
                let values = optimum.values.iter();
                let values = values.map(|(variable, array)| (&variable.name, array.to_pyarray(py)));
                (pythonize(py, &optimum)?, text, Vec::from_iter(values), laplace).into_py_any(py)
            }))
        })
    }
}
