//! Data and starting values from the caller's memory.

use std::ffi::c_char;

use mcmc_fit::Error;
use mcmc_fit::ndarray::{ArrayView, IxDyn, ShapeBuilder};

use crate::boundary::{enter, items, null_error, required_text};

/// The last index runs fastest, as in C.
pub const MCMC_ROW_MAJOR: i64 = 1;
/// The first index runs fastest, as in Fortran.
pub const MCMC_COLUMN_MAJOR: i64 = 2;

/// Named arrays: a Stan model's data, or starting values of its parameters.
pub struct Values(pub(crate) mcmc_fit::Values);

/// No values yet. Free them with `mcmc_values_free`.
#[unsafe(no_mangle)]
pub extern "C" fn mcmc_values_new() -> *mut Values {
    Box::into_raw(Box::new(Values(mcmc_fit::Values::new())))
}

/// Copies an array with `rank` indices, whose sizes are in `shape`, and whose `numbers` are in the
/// `order` `MCMC_ROW_MAJOR` or `MCMC_COLUMN_MAJOR`. A scalar has rank 0, and its `shape` may be
/// null. Integers are given as doubles. A name that is given again takes the later value.
///
/// # Safety
/// `values` has not been freed, `name` is a C string, and the arrays have those sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_values_set(
    values: *mut Values,
    name: *const c_char,
    numbers: *const f64,
    rank: i64,
    shape: *const i64,
    order: i64,
) -> i32 {
    enter(|| {
        // SAFETY: the caller's promise.
        let (values, name, shape) =
            unsafe { (values.as_mut(), required_text(name, "name")?, items(shape, rank, "rank")?) };
        let Values(values) = values.ok_or_else(|| null_error("values"))?;
        if !matches!(order, MCMC_ROW_MAJOR | MCMC_COLUMN_MAJOR) {
            return Err(Error::bad_input("order must be MCMC_ROW_MAJOR or MCMC_COLUMN_MAJOR"));
        }
        let impossible = || Error::bad_input(format!("`{name}` cannot have the shape {shape:?}"));
        let grow = |count: i64, &size: &i64| count.checked_mul(size).filter(|_| size >= 0);
        let count = shape.iter().try_fold(1, grow).ok_or_else(impossible)?;
        // SAFETY: the caller's promise.
        let numbers = unsafe { items(numbers, count, &format!("the size of `{name}`")) }?;
        let sizes: Vec<usize> = shape.iter().map(|&size| size as usize).collect();
        let array = ArrayView::from_shape(IxDyn(&sizes).set_f(order == MCMC_COLUMN_MAJOR), numbers);
        let by_rows: Vec<f64> = array.map_err(|_| impossible())?.iter().copied().collect();
        *values = std::mem::take(values).array(name, &sizes, &by_rows);
        Ok(())
    })
}

/// Frees values.
///
/// # Safety
/// `values` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_values_free(values: *mut Values) {
    if !values.is_null() {
        // SAFETY: it came from `mcmc_values_new`.
        drop(unsafe { Box::from_raw(values) });
    }
}
