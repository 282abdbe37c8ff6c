//! Stan's matrix algebra: the signatures and checks in front of [`crate::linear`].

pub mod decompositions;
pub mod gaussian_process;
pub mod products;
pub mod solvers;
pub mod sparse;
#[cfg(test)]
mod tests;

use crate::constraint::require_symmetric;
use crate::context::{Context, Outcome};
use crate::linear;
use crate::value::Matrix;

/// The Cholesky factor of the argument `name`, which must be symmetric and positive definite.
pub fn checked_cholesky(context: &mut Context, name: &str, a: &Matrix) -> Outcome<Matrix> {
    require_symmetric(context, name, a)?;
    let factor = linear::cholesky(a);
    context.require(linear::succeeded(&factor), || format!("{name} is not positive definite"))?;
    context.factorisations.note(a, &factor);
    Ok(factor)
}
