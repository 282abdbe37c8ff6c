//! The values of BUGS expressions.

use mcmc_graph::Expr;
use mcmc_model::context::Outcome;
use mcmc_model::value::{Matrix, Value};

use super::demand;

/// A scalar, a vector or an array. As in JAGS, a size of 1 counts for nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The sizes. A scalar needs none.
    pub dims: Vec<usize>,
    /// The first index runs fastest.
    pub elements: Vec<Expr>,
}

impl Array {
    /// Panics unless the elements fill the sizes.
    pub fn new(dims: Vec<usize>, elements: Vec<Expr>) -> Array {
        assert_eq!(dims.iter().product::<usize>(), elements.len(), "the elements must fill it");
        Array { dims, elements }
    }

    /// One number.
    pub fn scalar(x: Expr) -> Array {
        Array { dims: Vec::new(), elements: vec![x] }
    }

    /// A vector of these elements.
    pub fn vector(elements: impl IntoIterator<Item = Expr>) -> Array {
        let elements = Vec::from_iter(elements);
        Array { dims: vec![elements.len()], elements }
    }

    /// The element, if there is just one.
    pub fn as_scalar(&self) -> Option<Expr> {
        if let [only] = self.elements[..] { Some(only) } else { None }
    }

    /// The sizes other than 1.
    pub fn long_dims(&self) -> Vec<usize> {
        long(&self.dims)
    }

    /// The element of what is known to be a scalar.
    pub(super) fn first(&self) -> Expr {
        self.elements[0]
    }

    /// The length of the argument `name`, which must be a vector with elements.
    pub(super) fn length(&self, name: &str) -> Outcome<usize> {
        let is_vector = self.long_dims().len() <= 1 && !self.elements.is_empty();
        self.expect(is_vector, name, "a vector").map(|()| self.elements.len())
    }

    /// The rows of the argument `name`, which must be a square matrix.
    pub(super) fn side(&self, name: &str) -> Outcome<usize> {
        let side = self.elements.len().isqrt();
        let is_square = side > 0 && self.long_dims() == long(&[side, side]);
        self.expect(is_square, name, "a square matrix").map(|()| side)
    }

    /// Ends the run unless the argument `name` is as `wanted`.
    pub(super) fn expect(&self, holds: bool, name: &str, wanted: &str) -> Outcome<()> {
        demand(holds, || format!("{name} must be {wanted}, but is {}", describe(&self.dims)))
    }

    pub(super) fn to_vector(&self) -> Value {
        Value::vector(self.elements.iter().copied())
    }

    /// For what is known to be square.
    pub(super) fn to_square(&self) -> Matrix {
        let side = self.elements.len().isqrt();
        Matrix::new(side, side, self.elements.clone())
    }
}

pub(super) fn long(dims: &[usize]) -> Vec<usize> {
    dims.iter().copied().filter(|&size| size != 1).collect()
}

/// Sizes in words.
pub(super) fn describe(dims: &[usize]) -> String {
    match &long(dims)[..] {
        [] => "a scalar".into(),
        [size] => format!("a vector of {size}"),
        sizes => {
            let sizes: Vec<String> = sizes.iter().map(usize::to_string).collect();
            format!("an array of {}", sizes.join(" by "))
        }
    }
}
