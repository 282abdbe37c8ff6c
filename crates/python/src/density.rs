//! A Python function as a target.

use std::sync::{Arc, Mutex};

use mcmc_fit::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_fit::random::Stream;
use mcmc_fit::target::{
    Declared, Evaluator, Failure, Fault, LaneTarget, Parameter, Prior, Target, Variable,
};
use mcmc_fit::{Error, Request, Result};
use numpy::{AllowTypeChange, PyArray1, PyArrayLikeDyn, PyArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::fit::Fit;
use crate::gather::Gathering;
use crate::job::{Given, Job, Settings};
use crate::task::{Answer, Task, Watch, lock};

const RAISED: &str = "the log density raised an exception";
/// The change in a log density that rounding may explain, also in single precision.
const TOLERANCE: f64 = 0.01;
const RELATIVE_TOLERANCE: f64 = 1e-6;

/// A scalar's name, bounds, prior and reference. A prior is whether it is of the logarithm, and the
/// mean and standard deviation if it is normal.
type Declaration = (String, (f64, f64), (bool, Option<(f64, f64)>), Option<f64>);

#[pyclass(frozen, module = "mcmc_engine._native")]
pub struct Density(Arc<Function>);

struct Function {
    density: Py<PyAny>,
    /// Whether `density` returns the gradient too.
    is_joint: bool,
    gradient: Option<Py<PyAny>>,
    parameters: Vec<Parameter>,
    /// The points in each call, if it is vectorised.
    rows: Option<usize>,
}

#[pymethods]
impl Density {
    #[new]
    fn new(
        density: Py<PyAny>,
        is_joint: bool,
        gradient: Option<Py<PyAny>>,
        parameters: Vec<Declaration>,
        rows: Option<usize>,
    ) -> Self {
        let declare = |(name, (lower, upper), prior, reference): Declaration| {
            let prior = match prior {
                (false, None) => Prior::Uniform,
                (true, None) => Prior::LogUniform,
                (false, Some((mean, sd))) => Prior::Normal(mean, sd),
                (true, Some((mean, sd))) => Prior::LogNormal(mean, sd),
            };
            let parameter = Parameter::new(name).bounds(lower, upper).prior(prior);
            reference.into_iter().fold(parameter, Parameter::reference)
        };
        let parameters = parameters.into_iter().map(declare).collect();
        Self(Arc::new(Function { density, is_joint, gradient, parameters, rows }))
    }

    fn sample(&self, job: Given, starts: Vec<Vec<f64>>, stored: Vec<Vec<f64>>) -> PyResult<Task> {
        let job = Job::new(job)?;
        Ok(self.start(job.threads, move |target, watch| {
            check_unchanged(target, &stored)?;
            let outside = || Error::bad_input("a starting value is not strictly within its bounds");
            let starts = starts.iter().map(|values| target.point_of_values(values));
            let starts = starts.collect::<Option<Vec<_>>>().ok_or_else(outside)?;
            let request = job.apply(Request::target(target))?.start_points(starts);
            Ok(Answer::of(Fit::new(request.handle(watch.handle).sample()?)))
        }))
    }

    fn evidence(&self, fit: Fit, seed: u64) -> PyResult<Task> {
        let settings = Settings::read(&format!(r#"{{"threads": {}}}"#, self.threads()))?;
        Ok(self.start(Some(1), move |target, _| {
            Ok(Answer::described(fit.select(&settings)?.evidence_of(target, seed)?))
        }))
    }
}

impl Density {
    /// More would only queue for the interpreter's lock. All groups must be there to be gathered.
    fn threads(&self) -> u64 {
        self.0.rows.map_or(1, |rows| rows.div_ceil(LANES) as u64)
    }

    /// The first exception of the function is the result, whatever becomes of the `work`.
    fn start(
        &self,
        threads: Option<u64>,
        work: impl FnOnce(&dyn LaneTarget, Watch) -> Result<Answer> + Send + 'static,
    ) -> Task {
        let function = Arc::clone(&self.0);
        // A thread that the interpreter knows keeps its state, and takes the lock far sooner.
        let known = |life: Box<dyn FnOnce() + Send>| Python::attach(|py| py.detach(life));
        Task::spawn_within(known, threads.or(Some(self.threads())), move |watch| {
            let calls = Calls { function: &function, raised: None.into() };
            let result = calls.target().and_then(|target| work(&*target, watch));
            let raised = lock(&calls.raised).take();
            raised.map_or(result, |exception| Ok(Answer::new(|_| Err(exception))))
        })
    }
}

/// A run keeps no copy of a function, so its `stored` draws, each `lp__` and then the parameters,
/// must show that it is the same. A noisy one cannot be told from another.
fn check_unchanged(target: &dyn LaneTarget, stored: &[Vec<f64>]) -> Result {
    let mut evaluator = target.evaluator(SimdLevel::default());
    let has_changed = |draw: &&Vec<f64>| {
        let Some(point) = target.point_of_values(&draw[1..]) else { return true };
        let position = Vec::from_iter(point.into_iter().map(Lanes::splat));
        let mut now = || evaluator.log_density(&position, Mask::first(1)).ok().map(|all| all[0]);
        let tolerance = TOLERANCE + RELATIVE_TOLERANCE * draw[0].abs();
        now().is_some_and(|first| (first - draw[0]).abs() > tolerance && now() == Some(first))
    };
    // A draw that hugs a bound may not give back its point.
    if stored.iter().filter(has_changed).count() <= stored.len() / 4 {
        return Ok(());
    }
    let message = "cannot resume: the log density, its priors or its bounds have changed, so draws \
                   of two posteriors would be mixed";
    Err(Error::bad_input(message).with_help("start the run anew"))
}

/// The calls of one task.
struct Calls<'a> {
    function: &'a Function,
    raised: Mutex<Option<PyErr>>,
}

impl Calls<'_> {
    fn dim(&self) -> usize {
        self.function.parameters.len()
    }

    fn variables(&self) -> Vec<Variable> {
        vec![Variable::array("x", [self.dim()])]
    }

    fn has_gradient(&self) -> bool {
        self.function.is_joint || self.function.gradient.is_some()
    }

    fn target(&self) -> Result<Box<dyn LaneTarget + '_>> {
        match self.function.rows {
            Some(rows) => self.declared(Vectorised { calls: self, rows, all: Gathering::new() }),
            None if self.has_gradient() => self.declared(OneByOne::<true>(self)),
            None => self.declared(OneByOne::<false>(self)),
        }
    }

    fn declared<'t>(&self, likelihood: impl LaneTarget + 't) -> Result<Box<dyn LaneTarget + 't>> {
        let target = Declared::new(self.function.parameters.clone(), likelihood);
        Ok(Box::new(target.map_err(Error::bad_input)?))
    }

    /// Writes a value for each point, and the `slopes` unless they are empty. `None` if it fails.
    fn evaluate(&self, points: &[f64], values: &mut [f64], slopes: &mut [f64]) -> Option<()> {
        if lock(&self.raised).is_some() {
            return None;
        }
        let result = Python::try_attach(|py| self.function.call(py, points, values, slopes))?;
        result.map_err(|exception| _ = lock(&self.raised).get_or_insert(exception)).ok()
    }
}

impl Function {
    fn call(
        &self,
        py: Python<'_>,
        points: &[f64],
        values: &mut [f64],
        slopes: &mut [f64],
    ) -> PyResult<()> {
        let dim = self.parameters.len();
        // Each call has an array of its own, which the function may keep or change.
        let call = |function: &Py<PyAny>| {
            let flat = PyArray1::from_slice(py, points);
            match self.rows {
                Some(rows) => function.bind(py).call1((flat.reshape([rows, dim])?,)),
                None => function.bind(py).call1((flat,)),
            }
        };
        let (mut value, mut gradient) = (call(&self.density)?, None);
        if self.is_joint {
            let pair = value.cast::<PyTuple>().ok().filter(|pair| pair.len() == 2);
            let message = "with `gradient=True`, return the pair (log density, gradient)";
            let pair = pair.ok_or_else(|| PyTypeError::new_err(message))?;
            (value, gradient) = (pair.get_item(0)?, Some(pair.get_item(1)?));
        }
        match (self.rows, value.extract()) {
            (None, Ok(number)) => values[0] = number,
            _ => copy(&value, "log density", self.rows.as_slice(), values)?,
        }
        // A rejected point needs no gradient, and may have none.
        if slopes.is_empty() || !values.iter().any(|value| value.is_finite()) {
            return Ok(());
        }
        let gradient = self.gradient.as_ref().map(call).transpose()?.or(gradient);
        let (gradient, shape) = (gradient.expect("it has one"), [self.rows.unwrap_or(1), dim]);
        copy(&gradient, "gradient", &shape[usize::from(self.rows.is_none())..], slopes)
    }
}

/// Copies what the function has returned, which must have this `shape`.
fn copy(returned: &Bound<'_, PyAny>, what: &str, shape: &[usize], out: &mut [f64]) -> PyResult<()> {
    // NumPy would make NaN of it, and so reject every point without a word.
    if returned.is_none() {
        return Err(PyTypeError::new_err(format!("the {what} is None: is `return` missing?")));
    }
    let array: PyArrayLikeDyn<'_, f64, AllowTypeChange> = returned.extract()?;
    let array = array.as_array();
    if array.shape() != shape && (array.len(), out.len()) != (1, 1) {
        let found = array.shape();
        let message = format!("the {what} must have the shape {shape:?}, but has {found:?}");
        return Err(PyValueError::new_err(message));
    }
    out.iter_mut().zip(array).for_each(|(to, from)| *to = *from);
    Ok(())
}

#[derive(Clone)]
struct OneByOne<'a, const GRADIENT: bool>(&'a Calls<'a>);

impl<const GRADIENT: bool> Target for OneByOne<'_, GRADIENT> {
    const HAS_GRADIENT: bool = GRADIENT;

    fn parameters(&self) -> Vec<Variable> {
        self.0.variables()
    }

    fn log_density(&mut self, point: &[f64]) -> std::result::Result<f64, Failure> {
        Target::gradient(self, point, &mut [])
    }

    fn gradient(&mut self, point: &[f64], slopes: &mut [f64]) -> std::result::Result<f64, Failure> {
        let mut value = [f64::NAN];
        let done = self.0.evaluate(point, &mut value, slopes);
        done.map(|()| value[0]).ok_or_else(|| Failure::Fatal(RAISED.into()))
    }
}

/// The points of one group, one after another, and whether it wants their gradients.
type Question = (Vec<f64>, bool);
/// The values at some points, and their gradients if any were wanted.
type Evaluated = (Vec<f64>, Vec<f64>);

struct Vectorised<'a> {
    calls: &'a Calls<'a>,
    rows: usize,
    all: Gathering<Question, Evaluated>,
}

impl Vectorised<'_> {
    /// Every call has the same shape, so that a function is traced once, and rounds alike.
    fn answer_all(&self, questions: Vec<Question>) -> Option<Vec<Evaluated>> {
        let (dim, rows) = (self.calls.dim(), self.rows);
        let mut points = Vec::from_iter(questions.iter().flat_map(|(own, _)| own).copied());
        while points.len() % (rows * dim) != 0 {
            points.extend_from_within(..dim);
        }
        let width = if questions.iter().any(|question| question.1) { dim } else { 0 };
        let count = points.len() / dim;
        let (mut values, mut slopes) = (vec![f64::NAN; count], vec![0.0; count * width]);
        for (at, (points, values)) in
            points.chunks(rows * dim).zip(values.chunks_mut(rows)).enumerate()
        {
            self.calls.evaluate(
                points,
                values,
                &mut slopes[at * rows * width..][..rows * width],
            )?;
        }
        let share = |(own, _): &Question| {
            let count = own.len() / dim;
            (values.drain(..count).collect(), slopes.drain(..count * width).collect())
        };
        Some(questions.iter().map(share).collect())
    }
}

impl LaneTarget for Vectorised<'_> {
    fn dim(&self) -> usize {
        self.calls.dim()
    }

    fn variables(&self) -> Vec<Variable> {
        self.calls.variables()
    }

    fn evaluator(&self, _: SimdLevel) -> Box<dyn Evaluator + '_> {
        Box::new(self)
    }

    fn has_gradient(&self) -> bool {
        self.calls.has_gradient()
    }
}

type Faulty<T> = std::result::Result<T, Fault>;

impl Evaluator for &Vectorised<'_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Faulty<Lanes> {
        self.gradient(position, active, &mut [])
    }

    fn gradient(&mut self, position: &[Lanes], active: Mask, out: &mut [Lanes]) -> Faulty<Lanes> {
        let mut density = Lanes::splat(f64::NEG_INFINITY);
        let Some(first) = active.iter().next() else { return Ok(density) };
        let points = active.iter().flat_map(|lane| position.iter().map(move |all| all[lane]));
        let answer_all = |questions| self.answer_all(questions).unwrap_or_default();
        let answer = self.all.ask((points.collect(), !out.is_empty()), answer_all);
        let (values, slopes) =
            answer.ok_or_else(|| Fault { lane: first, message: RAISED.into() })?;
        let dim = out.len();
        for (at, lane) in active.iter().enumerate() {
            density[lane] = values[at];
            out.iter_mut().zip(&slopes[at * dim..]).for_each(|(all, slope)| all[lane] = *slope);
        }
        Ok(density)
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        _: Mask,
        _: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Faulty<()> {
        out.copy_from_slice(position);
        Ok(())
    }
}
