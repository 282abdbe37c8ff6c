//! A sum over like rows, run forward and backward on one cache-sized tile at a time.

// Rows are indexed, not iterated: closures would not inherit the dispatched instruction set.
#![allow(clippy::needless_range_loop)]

mod body;
mod layout;
mod reduction;
mod run;
mod variation;

use std::sync::Arc;

use mcmc_numerics::lanes::SimdLevel;

use self::body::Pass;
use self::layout::TiledLeaves;
use crate::optimise::{Affines, Shape};
use crate::{Expr, Routine, Runner};

/// The rows in a tile. A value of a tile takes 1 kB, so a typical body stays in the first cache.
pub(crate) const TILE: usize = 16;

/// The sum of the first `rows` rows, a whole number of tiles.
pub(crate) fn sum_over_rows(shape: &Shape, leaves: &Affines, per_row: usize, rows: usize) -> Expr {
    let (layout, roles, inputs) = TiledLeaves::new(leaves, per_row, rows);
    let [value, with_gradient] = body::compile(shape, &roles, &layout);
    Expr::call(Arc::new(Loop { layout, value, with_gradient }), &inputs)[0]
}

/// Its outputs are the sum, and then the sum's derivative by each input.
struct Loop {
    layout: TiledLeaves,
    value: Pass,
    with_gradient: Pass,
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
            let new = || run::Workspace::new(&self.layout, pass, simd);
            workspaces[which].get_or_insert_with(new).run(inputs, outputs, active);
        })
    }

    fn adjoints(&self, _: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        let first_order = output_adjoints[1..].iter().all(|adjoint| adjoint.is(0.0));
        let seed = if first_order { output_adjoints[0] } else { Expr::NAN };
        outputs[1..].iter().map(|&derivative| seed * derivative).collect()
    }

    fn cost(&self) -> usize {
        self.with_gradient.cost(&self.layout)
    }

    fn threads(&self) -> usize {
        run::chunk_count(&self.layout, &self.with_gradient)
    }
}
