//! What wide rows do to the whitened point.
//!
//! After the solves there are the vectors `y` for the mean, `v₁ … vₖ` for the wide rows, and the
//! point `z`. Without wide rows the result is `y + z`. Each shrinks that along its own direction,
//! as [`Factor`](crate::sparse::Factor) does, which adds multiples of the `v` that depend on inner
//! products alone.

use mcmc_graph::{Expr, Tape, gradient};

use crate::sparse::Update;

/// Their inputs are the weights, then the inner products of each `v` with all vectors, and late
/// the derivatives by the multiples.
pub struct Updates {
    /// Early the multiples and the log determinant, and late the derivatives by the inputs.
    pub forward: Tape,
    /// With the result in place of `z`, the multiples in `z = result - y + …`.
    pub inverse: Tape,
}

impl Updates {
    pub fn new(count: usize) -> Self {
        let vectors = count + 2;
        let inputs: Vec<Expr> = (0..count * (1 + vectors)).map(Expr::input).collect();
        let (weights, products) = inputs.split_at(count);
        // A vector is given by its multiples of those that are known.
        let unit = |at: usize| Vec::from_iter((0..vectors).map(|other| Expr::from(other == at)));
        let inner = |v: &[Expr], x: &[Expr]| {
            let row = |row: &[Expr]| Expr::dot(row.iter().copied().zip(x.iter().copied()));
            Expr::dot(v[1..].iter().copied().zip(products.chunks(vectors).map(row)))
        };
        let apply = |mut x: Vec<Expr>, v: &[Expr], amount: Expr| {
            let along = amount * inner(v, &x);
            x.iter_mut().zip(v).for_each(|(x, &v)| *x = Expr::offset_dot(*x, [(v, along)]));
            x
        };
        let shrunk = |x, update: &Update<Expr>| apply(x, &update.direction, update.shrink);
        let mut updates = Vec::new();
        for (row, &weight) in weights.iter().enumerate() {
            let direction = updates.iter().fold(unit(1 + row), shrunk);
            updates.push(Update::new(weight, inner(&direction, &direction), direction));
        }
        let mean = updates.iter().fold(unit(0), shrunk);

        let shifted = mean.iter().zip(unit(vectors - 1)).map(|(&y, z)| y + z).collect();
        let mut early = updates.iter().rev().fold(shifted, shrunk)[1..=count].to_vec();
        let log_determinant = Expr::sum(updates.iter().map(|update| update.determinant.log()));
        let slopes = (inputs.len()..).map(Expr::input);
        let total = Expr::offset_dot(log_determinant, early.iter().copied().zip(slopes));
        early.push(log_determinant);

        let stretched = |x, update: &Update<Expr>| apply(x, &update.direction, update.stretch);
        let back = updates.iter().fold(unit(vectors - 1), stretched);
        let back: Vec<Expr> = (1..=count).map(|at| back[at] - mean[at]).collect();
        Self {
            forward: Tape::in_two_stages(&early, &gradient(total, &inputs)),
            inverse: Tape::compile(&back),
        }
    }
}
