//! The three ways to add an operation that the primitives cannot express.

use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::random::Stream;

use crate::Expr;

/// A scalar function that is evaluated one lane at a time. Apply it with [`Expr::special`].
pub struct Special {
    /// The value. It must return for any arguments, NaN included.
    pub value: fn(arguments: &[f64]) -> f64,
    /// The derivative by the argument at `place`, given the arguments and the result.
    /// [`Expr::NAN`] says that there is none.
    pub partial: fn(arguments: &[Expr], result: Expr, place: usize) -> Expr,
}

/// Draws one number, given the parameters of a distribution. Apply it with [`Expr::random`].
pub type DrawFunction = fn(&mut Stream, &[f64]) -> f64;

/// Runs a [`Routine`] on its inputs, writing its outputs in the given lanes at least.
/// The outputs end with the last one that is needed.
pub type Runner<'a> = Box<dyn FnMut(&[Lanes], &mut [Lanes], Mask) + Send + 'a>;

/// An algorithm with many results and its own control flow, such as an ODE solver.
/// Apply it with [`Expr::call`]. A lane that fails gets NaN; no lane may depend on another.
pub trait Routine: Send + Sync {
    /// The number of results.
    fn outputs(&self) -> usize;

    /// A function that runs it, and owns the workspace for that.
    fn runner(&self, simd: SimdLevel) -> Runner<'_>;

    /// The adjoint of each input, given that of each output (a vector-Jacobian product).
    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr>;

    /// A name for messages, unless [`Routine::adjoints`] is right for all outputs and can be
    /// differentiated in turn. One that reads its derivatives from its own outputs seldom is.
    fn first_order_only(&self) -> Option<&'static str> {
        Some("an opaque routine")
    }

    /// Whether it may pass over an input, as a branch does. A zero adjoint of that input then
    /// silences a NaN or an infinity among the input's own derivatives.
    fn has_branches(&self) -> bool {
        false
    }

    /// The inputs by which each output may have a derivative, if that is not all of them.
    fn dependence(&self) -> Option<Vec<Vec<u32>>> {
        None
    }

    /// Whether a tape should set memory aside for its inputs and outputs, which spares copying
    /// them. That suits a routine that does little for each, and that a tape calls seldom.
    fn runs_in_place(&self) -> bool {
        false
    }

    /// Roughly how many vector operations one run takes.
    fn cost(&self) -> usize {
        100 * self.outputs()
    }

    /// How many threads of the current rayon pool one run can keep busy.
    fn threads(&self) -> usize {
        1
    }
}
