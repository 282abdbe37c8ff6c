//! A log density that the caller computes, as the caller describes it.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;
use std::ptr::{null, null_mut};

use crate::Parameter;
use crate::boundary::Versioned;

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

/// The same for `count` points, from 1 to 8, that stand one after another in `points`, as do their
/// `gradients`. A point's results must not depend on the other points, on `count` or on its place.
pub type ManyFn = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        count: i64,
        points: *const f64,
        log_densities: *mut f64,
        gradients: *mut f64,
    ) -> i32,
>;

/// Writes the `outputs` that are stored with a kept `point`, and returns 0. They start as NaN, and
/// must depend on `point` and `seed` alone. Each draw has a new `seed` for the caller's own random
/// numbers. Any other return value ends the run.
pub type DeriveFn = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        point: *const f64,
        seed: u64,
        outputs: *mut f64,
    ) -> i32,
>;

/// An `mcmc_density_fn` that also writes the `outputs` that are stored if `point` is kept. They start
/// as NaN, and must depend on `point` alone.
pub type DerivingFn = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        point: *const f64,
        log_density: *mut f64,
        gradient: *mut f64,
        outputs: *mut f64,
    ) -> i32,
>;

/// A log density over unconstrained real parameters, or the log likelihood of declared ones. Begin
/// with zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Density {
    /// `sizeof(mcmc_density)`.
    pub size: usize,
    /// The number of parameters.
    pub dim: i64,
    /// Called from many threads at once.
    pub evaluate: DensityFn,
    /// The first argument of each function.
    pub context: *mut c_void,
    /// Not 0 if `evaluate` or `evaluate_many` can write the gradient.
    pub has_gradient: i64,
    /// The parameters' names, as in `"mu, S[1,2]"`, or null for `x[1]`, `x[2]` and so on.
    pub names: *const c_char,
    /// `start_count` points of `dim` values each, which the chains cycle through.
    pub starts: *const f64,
    /// 0 for random starting points between -2 and 2.
    pub start_count: i64,
    /// In place of `evaluate`, for code that is faster on several points at once.
    pub evaluate_many: ManyFn,
    /// Computes further values to store with each draw, or null.
    pub derive: DeriveFn,
    /// The names of those values, as in `"mean, y_new"`.
    pub derived_names: *const c_char,
    /// Null, or `dim` declarations in place of `names`. The density is then their log likelihood.
    /// It, its gradient and `starts` are in their own units, and it is never called out of bounds.
    pub parameters: *const Parameter,
    /// In place of `evaluate` and `derive`, where the derived values come from the same work.
    pub evaluate_deriving: DerivingFn,
}

impl Versioned for Density {
    const NAME: &'static str = "mcmc_density";
    const FIRST_SIZE: usize = offset_of!(Self, start_count) + size_of::<i64>();
}

impl Default for Density {
    fn default() -> Self {
        Self {
            size: size_of::<Self>(),
            dim: 0,
            evaluate: None,
            context: null_mut(),
            has_gradient: 0,
            names: null(),
            starts: null(),
            start_count: 0,
            evaluate_many: None,
            derive: None,
            derived_names: null(),
            parameters: null(),
            evaluate_deriving: None,
        }
    }
}
