//! A fit, its draws as arrays, and what is computed from them.

use std::path::PathBuf;
use std::sync::Arc;

use mcmc_fit::{
    Assessment, Comparison, DicComparison, Draws, Error, Length, LooComparison, Outputs, Report,
    Request, Result, Selection, Source, Warning,
};
use numpy::{IntoPyArray, PyArray3};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use pythonize::pythonize;

use crate::job::{Given, Settings};
use crate::model::Model;
use crate::task::{Answer, Task, exception};

#[pyclass(frozen, from_py_object, module = "mcmc_engine._native")]
#[derive(Clone)]
pub struct Fit(Arc<Opened>);

struct Opened {
    fit: mcmc_fit::Fit,
    burn_in: u64,
    /// A run that was stopped early may have none to open, and is a fit all the same.
    draws: Result<Draws>,
}

impl Fit {
    pub fn new(fit: mcmc_fit::Fit) -> Self {
        Self(Arc::new(Opened { draws: fit.draws(), fit, burn_in: 0 }))
    }

    fn opened(fit: mcmc_fit::Fit, burn_in: u64) -> Result<Answer> {
        let draws = Ok(fit.select(Selection { burn_in, ..Selection::default() })?);
        Ok(Answer::of(Self(Arc::new(Opened { fit, burn_in, draws }))))
    }

    pub fn draws(&self) -> Result<&Draws> {
        self.0.draws.as_ref().map_err(|error| Error::failed(error.explained()))
    }

    /// The draws, with these other options of a [`Selection`].
    pub fn select(&self, settings: &Settings) -> Result<Draws> {
        let selection = settings.fill(Selection::set_value)?;
        self.0.fit.select(Selection { burn_in: self.0.burn_in, ..selection })
    }

    fn start(&self, work: impl FnOnce(&Self) -> Result<Answer> + Send + 'static) -> Task {
        let fit = self.clone();
        Task::spawn(None, move |_| work(&fit))
    }
}

#[pyfunction]
pub fn open(paths: Vec<PathBuf>, selection: &str) -> PyResult<Task> {
    let selection = Settings::read(selection)?.fill(Selection::set_value).map_err(exception)?;
    Ok(Task::spawn(None, move |_| Fit::opened(mcmc_fit::Fit::open(paths), selection.burn_in)))
}

#[pyfunction]
pub fn unpack(bytes: PyBackedBytes, burn_in: u64) -> Task {
    Task::spawn(Some(1), move |_| Fit::opened(mcmc_fit::Fit::unpack(&bytes)?, burn_in))
}

#[pyfunction]
pub fn resume(folder: PathBuf, job: Given) -> PyResult<Task> {
    Model(Request::resume(folder, Length::default())).sample(job)
}

#[pyfunction]
pub fn compare(fits: Vec<(String, Fit)>, by: String, seed: u64) -> Task {
    fn each<T>(fits: &[(String, Fit)], of: impl Fn(&Draws) -> Result<T>) -> Result<Vec<(&str, T)>> {
        fits.iter().map(|(name, fit)| Ok((&**name, of(fit.draws()?)?))).collect()
    }
    Task::spawn(None, move |_| match &*by {
        "loo" => Ok(Answer::described(LooComparison::new(each(&fits, Draws::loo)?)?)),
        "dic" => Ok(Answer::described(DicComparison::new(each(&fits, Draws::dic)?))),
        "evidence" => {
            Ok(Answer::described(Comparison::new(each(&fits, |one| one.evidence(seed))?)))
        }
        _ => Err(Error::bad_input("fits are compared by loo, evidence or dic")),
    })
}

#[pymethods]
impl Fit {
    fn path(&self) -> Option<PathBuf> {
        self.0.fit.path().map(Into::into)
    }

    fn status<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let stored = || Some(self.draws().ok()?.manifests().first()?.status);
        Ok(pythonize(py, &self.0.fit.status().or_else(stored))?)
    }

    /// The numbers of the chains, and the draws in each.
    fn size(&self) -> (Vec<usize>, usize) {
        self.draws().map(|all| (all.chain_ids().to_vec(), all.draws())).unwrap_or_default()
    }

    fn is_prior_only(&self) -> bool {
        self.draws().is_ok_and(Draws::is_prior_only)
    }

    /// The text of `run.json`, for the first run.
    fn manifest(&self) -> PyResult<String> {
        let manifests = self.draws().map_err(exception)?.manifests();
        serde_json::to_string(&manifests.first()).map_err(|error| exception(Error::failed(error)))
    }

    fn columns(&self) -> PyResult<Vec<&str>> {
        Ok(self.draws().map_err(exception)?.columns().iter().map(|one| &*one.name).collect())
    }

    fn variables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.draws().map_err(exception)?.variables())?)
    }

    /// Every column where it lies, if the draws are in memory.
    fn view<'py>(this: &Bound<'py, Self>) -> PyResult<Option<Bound<'py, PyArray3<f64>>>> {
        let Some(view) = this.get().draws().map_err(exception)?.in_memory() else {
            return Ok(None);
        };
        // SAFETY: the array keeps this frozen object alive, whose draws never move or change.
        let array = unsafe { PyArray3::borrow_from_array(&view, this.clone().into_any()) };
        array.call_method1("setflags", (false,))?;
        Ok(Some(array))
    }

    /// A copy of some columns, as columns by chains by draws.
    fn read(&self, columns: Vec<usize>, warmup: bool) -> Task {
        self.start(move |fit| {
            let read = if warmup { Draws::read_warmup } else { Draws::read };
            let values = read(fit.draws()?, &columns).map_err(Error::failed)?;
            Ok(Answer::new(|py| values.into_pyarray(py).into_py_any(py)))
        })
    }

    /// The text of the model, and the numbers among its data.
    fn inputs(&self) -> Task {
        let fit = self.clone();
        Task::spawn(Some(1), move |_| {
            let (text, data) = (fit.draws()?.model_text()?, fit.draws()?.data()?);
            Ok(Answer::new(|py| {
                let arrays = data.into_iter().map(|(name, array)| (name, array.into_pyarray(py)));
                (text, Vec::from_iter(arrays)).into_py_any(py)
            }))
        })
    }

    fn log_likelihood(&self) -> Task {
        self.start(|fit| {
            let (values, outcomes) = fit.draws()?.log_likelihood_and_outcomes()?;
            Ok(Answer::new(|py| {
                let outcomes = outcomes.map(|outcomes| outcomes.into_pyarray(py));
                (values.into_pyarray(py), outcomes).into_py_any(py)
            }))
        })
    }

    fn summary(&self, selection: &str) -> PyResult<Task> {
        let settings = Settings::read(selection)?;
        Ok(self.start(move |fit| Ok(Answer::of(Summary(fit.select(&settings)?.summary()?)))))
    }

    fn loo(&self, moment_matching: bool) -> Task {
        let loo = if moment_matching { Draws::loo } else { Draws::loo_unmatched };
        self.start(move |fit| Ok(Answer::described(loo(fit.draws()?)?)))
    }

    fn resume(&self, job: Given) -> PyResult<Task> {
        Model(self.0.fit.resume(Length::default()).map_err(exception)?).sample(job)
    }

    fn dic(&self) -> Task {
        self.start(|fit| Ok(Answer::described(fit.draws()?.dic()?)))
    }

    fn evidence(&self, seed: u64) -> Task {
        self.start(move |fit| Ok(Answer::described(fit.draws()?.evidence(seed)?)))
    }

    fn generate(&self, model: Option<&Model>, job: Given) -> PyResult<Task> {
        let own = || self.draws()?.request();
        let request = model.map_or_else(own, |model| Ok(model.0.clone())).map_err(exception)?;
        let fit = self.clone();
        Model(request).start(job, move |request, _| {
            Ok(Answer::of(Self::new(request.generate(fit.draws()?)?)))
        })
    }

    /// Gives the warnings of the model's checks.
    fn report(
        &self,
        file: PathBuf,
        svg: Option<PathBuf>,
        overwrite: bool,
        selection: &str,
    ) -> PyResult<Task> {
        let settings = Settings::read(selection)?;
        Ok(self.start(move |fit| {
            let mut outputs = Outputs::new(overwrite);
            Report::claim(&file, &outputs)?;
            let report = fit.select(&settings)?.report()?;
            svg.map_or(Ok(()), |folder| report.write_plots(&folder, &mut outputs))?;
            report.write(&file, &mut outputs)?;
            outputs.publish()?;
            Ok(Answer::plain(report.checks().map(|checks| checks.warnings()).unwrap_or_default()))
        }))
    }

    fn export(&self, path: PathBuf, format: String, overwrite: bool) -> Task {
        self.start(move |fit| {
            let (run, mut outputs) = (fit.0.fit.export()?, Outputs::new(overwrite));
            match &*format {
                "csv" => run.csv(&path, &mut outputs),
                "stan-csv" => run.stan_csv(&path, &mut outputs),
                "coda" => run.coda(&path, &mut outputs),
                _ => Err(Error::bad_input("`format` must be csv, stan-csv or coda")),
            }?;
            outputs.publish()?;
            Ok(Answer::of(()))
        })
    }

    /// The arguments of `unpack`.
    fn pack<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, u64)> {
        let mut bytes = Vec::new();
        py.detach(|| self.0.fit.pack(&mut bytes)).map_err(exception)?;
        Ok((PyBytes::new(py, &bytes), self.0.burn_in))
    }
}

#[pyclass(frozen, module = "mcmc_engine._native")]
pub struct Summary(pub Assessment);

#[pymethods]
impl Summary {
    fn verdict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.verdict())?)
    }

    fn verdict_line(&self) -> String {
        self.0.verdict_line()
    }

    fn table(&self, most_rows: usize) -> String {
        self.0.table(most_rows)
    }

    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.rows())?)
    }

    fn warnings(&self) -> Vec<(&str, String)> {
        self.0.warnings().iter().map(spelled).collect()
    }

    fn notes(&self) -> Vec<(&str, String)> {
        self.0.notes().iter().map(spelled).collect()
    }
}

fn spelled(warning: &Warning) -> (&str, String) {
    (&warning.code, warning.with_help(|setting| format!("`{}`", setting.name())))
}
