//! The distributions that kernels sample.
//!
//! Most users write a log density for one chain, as a closure in a [`Density`] or as a [`Target`].
//! Kernels see a [`LaneTarget`], which every [`Target`] is. Implementing [`LaneTarget`] directly
//! is the fast path: eight chains then share each instruction.

pub mod builtin;
mod cause;
mod closure;
mod declared;
mod deriving;
mod one_chain;
mod parameter;
mod variable;
pub(crate) mod whitening;

pub use cause::{Cause, Ground};
pub use closure::{Density, DensityValue, Differentiable};
pub use declared::Declared;
pub use deriving::{Deriving, Memo};
pub use one_chain::{Failure, Target};
pub use parameter::{Parameter, Prior};
pub use variable::{Block, Variable};

use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;

/// An error in one lane that ends the run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// The lane whose chain met the error.
    pub lane: usize,
    /// What went wrong.
    pub message: String,
}

/// How a coordinate `x` stands for a parameter with two bounds: `Φ(shift + scale * x)` is the part
/// of the way from one to the other.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Probit {
    pub(crate) shift: f64,
    pub(crate) scale: f64,
}

/// A log density on unconstrained real coordinates, evaluated for a group of chains at once.
///
/// No lane's result may depend on another lane or on the SIMD level.
pub trait LaneTarget: Send + Sync {
    /// The number of unconstrained coordinates.
    fn dim(&self) -> usize;

    /// What is stored with each draw, in the order of [`Evaluator::outputs`].
    fn variables(&self) -> Vec<Variable>;

    /// The mutable workspace of one group of chains.
    fn evaluator(&self, simd: SimdLevel) -> Box<dyn Evaluator + '_>;

    /// Why the density at `point` is not finite, if the target can tell.
    fn explain_rejection(&self, _point: &[f64]) -> Option<String> {
        None
    }

    /// The same by statement, for a point that had this `log_density`.
    fn cause_of_rejection(&self, point: &[f64], log_density: f64) -> Cause {
        let message = self.explain_rejection(point);
        message.map_or_else(|| Cause::from_value(log_density), |text| Cause::from_message(&text))
    }

    /// Why the derivative by `coordinate` at `point` is not finite, if the target can tell.
    fn explain_gradient(&self, _point: &[f64], _coordinate: usize) -> Option<String> {
        None
    }

    /// Moves the coordinates that are NaN in `given` until the density is finite, if the target knows
    /// how. Returns those of `lanes` in which that worked. Only their streams may advance.
    #[doc(hidden)]
    fn repair(
        &self,
        _simd: SimdLevel,
        _position: &mut [Lanes],
        _given: &[Lanes],
        _lanes: Mask,
        _streams: &mut [Stream; LANES],
    ) -> Mask {
        Mask::NONE
    }

    /// Overwrites the coordinates of `point` whose prior the target knows with a draw from it, and
    /// returns whether there were any. Warm-up looks for other modes from such points.
    fn draw_from_prior(&self, _stream: &mut Stream, _point: &mut [f64]) -> bool {
        false
    }

    /// The normalised log prior of the coordinates, Jacobian included, with its derivatives written
    /// to `gradient` unless that is empty. A target that gives it must do so at every point, and
    /// [`draw_from_prior`](Self::draw_from_prior) must then draw all coordinates from just this
    /// density. Tempering takes it as its reference.
    fn log_prior(&self, _point: &[f64], _gradient: &mut [f64]) -> Option<f64> {
        None
    }

    /// How this `coordinate` is kept between two bounds, if it is by a probit.
    #[doc(hidden)]
    fn probit(&self, _coordinate: usize) -> Option<Probit> {
        None
    }

    /// The names of the parameters whose prior is known to have no finite mass. The evidence is
    /// refused if there are any.
    fn improper_parameters(&self) -> Vec<String> {
        Vec::new()
    }

    /// The point whose parameters are stored as these `values`, if there is one. The evidence needs
    /// it of a target that transforms its coordinates.
    fn point_of_values(&self, values: &[f64]) -> Option<Vec<f64>> {
        Some(values.to_vec())
    }

    /// How many chains should share a thread: 1 when lanes are evaluated one after another.
    fn lanes_per_group(&self) -> usize {
        LANES
    }

    /// How many threads of the current rayon pool one evaluation can keep busy.
    fn threads_per_group(&self) -> usize {
        1
    }

    /// Whether [`Evaluator::gradient`] works.
    fn has_gradient(&self) -> bool {
        true
    }

    /// Whether the gradient is derived by a program. If not, it is checked at the first start.
    fn has_automatic_gradient(&self) -> bool {
        false
    }

    /// Roughly how many vector operations one gradient takes, if known. Warm-up weighs it against
    /// the cost of a richer metric, so it must not depend on the machine.
    fn gradient_cost(&self) -> Option<usize> {
        None
    }

    /// What can find coordinates in which the target's latent blocks are standard normal.
    #[doc(hidden)]
    fn whitener(&self) -> Option<&dyn whitening::Whitener> {
        None
    }

    /// The same for [`Evaluator::outputs`]. If that is much, idle threads compute the outputs of
    /// several draws at once, each with an evaluator of its own.
    fn output_cost(&self) -> Option<usize> {
        None
    }
}

/// Evaluates a [`LaneTarget`] for one group of chains.
///
/// A lane whose point is rejected gets negative infinity or NaN. Lanes outside `active` may hold
/// anything, on the way in and on the way out, and never cause a [`Fault`].
pub trait Evaluator: Send {
    /// The log density, up to a constant.
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault>;

    /// The log density, with its gradient written to `gradient`.
    fn gradient(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault>;

    /// Writes every scalar of [`LaneTarget::variables`] to `out`, first index fastest.
    /// Only the streams of active lanes may advance.
    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault>;

    /// Writes the scalars of the parameters alone, if it can do so without the other outputs, and
    /// returns whether it has.
    fn parameters(&mut self, _position: &[Lanes], _active: Mask, _out: &mut [Lanes]) -> bool {
        false
    }

    /// [`gradient`](Self::gradient) for a chain that has its group to itself, and so is in lane 0.
    /// A target with one [lane per group](LaneTarget::lanes_per_group) saves the copies to and from
    /// lanes by implementing it.
    fn gradient_of_one(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        let in_first_lane = |position: &[Lanes], slopes: &mut [Lanes]| {
            Ok(self.gradient(position, Mask::first(1), slopes)?[0])
        };
        through_lanes(point, gradient, in_first_lane)
    }

    /// [`outputs`](Self::outputs) for such a chain.
    fn outputs_of_one(
        &mut self,
        point: &[f64],
        streams: &mut [Stream; LANES],
        out: &mut [f64],
    ) -> Result<(), Fault> {
        through_lanes(point, out, |at, out| self.outputs(at, Mask::first(1), streams, out))
    }

    /// Caps each lane's [steps](crate::work) in every later log density or gradient. A lane that
    /// needs more is rejected at once, and its [`work`](Self::work) then exceeds its cap.
    ///
    /// With `None`, as at first, work is neither capped nor measured; infinity only measures it.
    /// A cap changes the density, so it must be lifted before the chains make transitions.
    fn limit_work(&mut self, _limit: Option<Lanes>) {}

    /// The steps that each active lane took in the last evaluation under a cap. They depend on that
    /// lane's point and cap alone, and are zero for a target whose cost is the same everywhere.
    fn work(&self) -> Lanes {
        Lanes::ZERO
    }
}

fn through_lanes<R>(
    point: &[f64],
    out: &mut [f64],
    evaluate: impl FnOnce(&[Lanes], &mut [Lanes]) -> R,
) -> R {
    let position: Vec<Lanes> = point.iter().map(|&x| Lanes::splat(x)).collect();
    let mut written = vec![Lanes::ZERO; out.len()];
    let result = evaluate(&position, &mut written);
    one_chain::gather(&written, 0, out);
    result
}
