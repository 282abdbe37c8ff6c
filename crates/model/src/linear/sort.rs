//! Sorting, as a kernel.

use mcmc_graph::Expr;
use mcmc_numerics::linear::Dense;

use super::kernel::Kernel;
use crate::value::Matrix;

static REORDER: Kernel = Kernel {
    value: |_, inputs| {
        // Adding zero makes -0 and 0 a tie.
        let keys = inputs[1].elements.iter().map(|key| key + 0.0);
        let mut pairs: Vec<(f64, &f64)> = keys.zip(&inputs[0].elements).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        vec![Dense::from_column(pairs.iter().map(|pair| *pair.1).collect())]
    },
    adjoint: |call, place| {
        let (keys, size) = (&call.inputs[1].elements, call.inputs[1].rows);
        if place == 1 {
            return Matrix::filled(size, 1, Expr::ZERO);
        }
        let places: Vec<Expr> = (0..size).map(|at| Expr::constant(at as f64)).collect();
        Matrix::new(size, 1, reorder(&call.seeds[0].elements, &reorder(&places, keys)))
    },
    first_order_only: None,
};

/// The values in the ascending order of their keys. Ties keep their order.
pub fn reorder(values: &[Expr], keys: &[Expr]) -> Vec<Expr> {
    let column = |elements: &[Expr]| Matrix::new(elements.len(), 1, elements.to_vec());
    let [sorted] = REORDER.apply(&[&column(values), &column(keys)], [(values.len(), 1)]);
    sorted.elements
}
