//! A large product of few terms, run for all lanes at once.
//!
//! Unrolled, each element would fetch its own operands. As a kernel, moving the result between the
//! lanes would cost more than computing it.

use std::cell::RefCell;
use std::sync::Arc;

use mcmc_graph::{Expr, Routine, Runner};
use mcmc_numerics::lanes::{Lanes, SimdLevel};
use mcmc_numerics::linear::multiply_lanes;
use rustc_hash::FxHashMap;

use super::transpose;
use crate::value::Matrix;

thread_local! {
    /// One routine for each set of sizes, so that the graph can share equal calls.
    static ROUTINES: RefCell<FxHashMap<Product, Arc<Product>>> = RefCell::default();
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Product {
    rows: usize,
    terms: usize,
    cols: usize,
}

/// The product of two matrices that are not empty.
pub(super) fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let sizes = Product { rows: a.rows, terms: a.cols, cols: b.cols };
    let routine = ROUTINES.with_borrow_mut(|all| all.entry(sizes).or_insert(sizes.into()).clone());
    Matrix::new(a.rows, b.cols, Expr::call(routine, &[&a.elements[..], &b.elements].concat()))
}

impl Routine for Product {
    fn outputs(&self) -> usize {
        self.rows * self.cols
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let mut whole = Vec::new();
        Box::new(move |inputs: &[Lanes], outputs: &mut [Lanes], _| {
            let operands = inputs.split_at(self.rows * self.terms).into();
            if outputs.len() == self.outputs() {
                return multiply_lanes(simd, self.rows, operands, outputs);
            }
            whole.resize(self.outputs(), Lanes::ZERO);
            multiply_lanes(simd, self.rows, operands, &mut whole);
            outputs.copy_from_slice(&whole[..outputs.len()]);
        })
    }

    fn adjoints(&self, inputs: &[Expr], _: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        let Product { rows, terms, cols } = *self;
        let (a, b) = inputs.split_at(rows * terms);
        let (a, b) = (Matrix::new(rows, terms, a.into()), Matrix::new(terms, cols, b.into()));
        let seed = Matrix::new(rows, cols, output_adjoints.into());
        [product(&seed, &transpose(&b)).elements, product(&transpose(&a), &seed).elements].concat()
    }

    fn first_order_only(&self) -> Option<&'static str> {
        None
    }

    fn cost(&self) -> usize {
        (self.terms + 8) * self.outputs()
    }
}
