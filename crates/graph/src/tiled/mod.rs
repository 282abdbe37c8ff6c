//! A sum over like rows, run forward and backward on one cache-sized tile at a time.

// Rows are indexed, not iterated: closures would not inherit the dispatched instruction set.
#![allow(clippy::needless_range_loop)]

mod block;
mod body;
mod layout;
mod places;
mod reduction;
mod row;
mod run;
mod second_order;
mod variation;

use std::sync::{Arc, OnceLock};

use mcmc_numerics::lanes::SimdLevel;

pub(crate) use self::block::Block;
use self::body::Pass;
use self::layout::TiledLeaves;
pub(crate) use self::layout::{Column, DENSE_ONE_IN, TILE};
use self::row::Row;
use crate::optimise::{Affines, Shape};
use crate::{Expr, Routine, Runner};

/// The sum of the first `rows` rows.
pub(crate) fn sum_over_rows(shape: Shape, leaves: &Affines, per_row: usize, rows: usize) -> Expr {
    let (layout, roles, inputs) = TiledLeaves::new(leaves, per_row, rows);
    Expr::call(Loop::new(Row::new(shape, roles), layout), &inputs)[0]
}

/// Its outputs are the sum, and then the sum's derivative by each input.
struct Loop {
    row: Row,
    layout: TiledLeaves,
    value: Pass,
    with_gradient: Pass,
    /// The loop over the rows' derivatives along a direction. Its gradient is the Hessian times that.
    tangent: OnceLock<Arc<Loop>>,
}

impl Loop {
    fn new(row: Row, layout: TiledLeaves) -> Arc<Loop> {
        let [value, with_gradient] = body::compile(&row, &layout);
        Arc::new(Loop { row, layout, value, with_gradient, tangent: OnceLock::new() })
    }

    fn hessian_product(&self, inputs: &[Expr], direction: &[Expr]) -> Vec<Expr> {
        let (uniform, layout) = (self.layout.uniform, &self.layout);
        let tangent = self
            .tangent
            .get_or_init(|| Loop::new(self.row.tangent(layout), layout.with_tangents()));
        let (inputs, direction) = (inputs.split_at(uniform), direction.split_at(uniform));
        let both = [inputs.0, direction.0, inputs.1, direction.1].concat();
        let slopes = &Expr::call(tangent.clone(), &both)[1..];
        [&slopes[..uniform], &slopes[2 * uniform..][..inputs.1.len()]].concat()
    }
}

impl Routine for Loop {
    fn outputs(&self) -> usize {
        1 + self.layout.inputs
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let mut workspaces = [None, None];
        Box::new(move |inputs, outputs, active| {
            let which = usize::from(outputs.len() > 1);
            let pass = [&self.value, &self.with_gradient][which];
            let new = || run::Workspace::new(&self.layout, pass, simd, outputs.len());
            workspaces[which].get_or_insert_with(new).run(inputs, outputs, active);
        })
    }

    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        let (seed, direction) = (output_adjoints[0], &output_adjoints[1..]);
        if direction.iter().all(|adjoint| adjoint.is(0.0)) {
            return outputs[1..].iter().map(|&derivative| seed * derivative).collect();
        }
        let products = self.hessian_product(inputs, direction).into_iter().zip(&outputs[1..]);
        products.map(|(product, &slope)| Expr::offset_dot(product, [(seed, slope)])).collect()
    }

    fn first_order_only(&self) -> Option<&'static str> {
        second_order::first_order_only(&self.row, &self.layout)
    }

    fn has_branches(&self) -> bool {
        self.row.has_branches
    }

    fn dependence(&self) -> Option<Vec<Vec<u32>>> {
        let mut of_outputs = vec![(0..self.layout.inputs as u32).collect()];
        of_outputs.extend(second_order::hessian_pattern(&self.row, &self.layout));
        Some(of_outputs)
    }

    fn runs_in_place(&self) -> bool {
        true
    }

    fn cost(&self) -> usize {
        self.with_gradient.cost(&self.layout)
    }

    fn threads(&self) -> usize {
        run::chunk_count(&self.layout, &self.with_gradient)
    }
}
