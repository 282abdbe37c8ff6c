//! A log density that the caller computes.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;
use std::ptr::{null, null_mut};

use mcmc_engine::target::{Failure, Target, Variable};

use crate::boundary::{Context, Refusal, Versioned, bad_input, read_struct, text};

/// Writes the log density at `point`, up to a constant, and returns 0. Negative infinity and NaN
/// reject the point, and any other return value ends the run. `gradient` is null unless the
/// gradient is wanted; then it starts as zeros. The results must depend on `point` alone.
pub type DensityFn = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        point: *const f64,
        log_density: *mut f64,
        gradient: *mut f64,
    ) -> i32,
>;

/// A log density over unconstrained real parameters. Begin with zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Density {
    /// `sizeof(mcmc_density)`.
    pub size: usize,
    /// The number of parameters.
    pub dim: i64,
    /// Called from many threads at once.
    pub evaluate: DensityFn,
    /// The first argument of `evaluate`.
    pub context: *mut c_void,
    /// Not 0 if `evaluate` can write the gradient.
    pub has_gradient: i64,
    /// The parameters' names, as in `"mu, S[1,2]"`, or null for `x[1]`, `x[2]` and so on.
    pub names: *const c_char,
    /// `start_count` points of `dim` values each, which the chains cycle through.
    pub starts: *const f64,
    /// 0 for random starting points between -2 and 2.
    pub start_count: i64,
}

impl Versioned for Density {
    const NAME: &'static str = "mcmc_density";
    const FIRST_SIZE: usize = offset_of!(Self, start_count) + size_of::<i64>();
}

pub(crate) type Starts = Vec<Vec<Option<f64>>>;

/// A [`Density`] as a target. The trait fixes for a type whether there is a gradient.
#[derive(Clone)]
pub(crate) struct Foreign<'a, const GRADIENT: bool> {
    checked: &'a Checked,
}

/// A [`Density`] that has been read and found in order.
pub(crate) struct Checked {
    evaluate: unsafe extern "C" fn(*mut c_void, *const f64, *mut f64, *mut f64) -> i32,
    context: Context,
    parameters: Vec<Variable>,
    pub has_gradient: bool,
    pub starts: Starts,
}

impl Checked {
    /// # Safety
    /// `density` is null, or as its fields are documented.
    pub unsafe fn read(density: *const Density) -> Result<Self, Refusal> {
        let blank = Density {
            size: 0,
            dim: 0,
            evaluate: None,
            context: null_mut(),
            has_gradient: 0,
            names: null(),
            starts: null(),
            start_count: 0,
        };
        // SAFETY: the caller's promise.
        let density = unsafe { read_struct(density, blank) }?;
        let evaluate = density.evaluate.ok_or_else(|| bad_input("evaluate is null"))?;
        let most = 10_000_000;
        if !(1..=most).contains(&density.dim) {
            return Err(bad_input(format!("dim must be from 1 to {most}")));
        }
        if density.start_count < 0 || (density.start_count > 0 && density.starts.is_null()) {
            return Err(bad_input("start_count must be 0, or the number of points in starts"));
        }
        let dim = density.dim as usize;
        // SAFETY: the caller's promise.
        let names = unsafe { text(density.names, "names") }?;
        let start = |index: usize| {
            // SAFETY: `starts` holds `start_count` points.
            let point = unsafe { std::slice::from_raw_parts(density.starts.add(index * dim), dim) };
            point.iter().copied().map(Some).collect()
        };
        Ok(Self {
            evaluate,
            context: Context(density.context),
            parameters: parameters(dim, names)?,
            has_gradient: density.has_gradient != 0,
            starts: (0..density.start_count as usize).map(start).collect(),
        })
    }

    pub fn target<const GRADIENT: bool>(&self) -> Foreign<'_, GRADIENT> {
        Foreign { checked: self }
    }

    fn call(&self, point: &[f64], gradient: *mut f64) -> Result<f64, Failure> {
        let mut log_density = f64::NAN;
        // SAFETY: `point`, and `gradient` unless it is null, have `dim` values.
        match unsafe { (self.evaluate)(self.context.0, point.as_ptr(), &mut log_density, gradient) }
        {
            0 => Ok(log_density),
            status => Err(Failure::Fatal(format!("the density returned {status}"))),
        }
    }
}

fn parameters(dim: usize, names: Option<&str>) -> Result<Vec<Variable>, Refusal> {
    let mut in_index = false;
    let is_separator = |character| {
        in_index = character == '[' || in_index && character != ']';
        character == ',' && !in_index
    };
    let names: Vec<_> = match names {
        Some(names) => names.split(is_separator).map(str::trim).collect(),
        None => return Ok(vec![Variable::array("x", [dim])]),
    };
    let distinct: std::collections::BTreeSet<_> = names.iter().collect();
    if names.len() != dim || distinct.len() != dim || names.contains(&"") {
        return Err(bad_input(format!(
            "names must hold {dim} different names, separated by commas"
        )));
    }
    Ok(names.into_iter().map(Variable::scalar).collect())
}

impl<const GRADIENT: bool> Target for Foreign<'_, GRADIENT> {
    const HAS_GRADIENT: bool = GRADIENT;

    fn parameters(&self) -> Vec<Variable> {
        self.checked.parameters.clone()
    }

    fn log_density(&mut self, point: &[f64]) -> Result<f64, Failure> {
        self.checked.call(point, null_mut())
    }

    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.checked.call(point, gradient.as_mut_ptr())
    }
}
