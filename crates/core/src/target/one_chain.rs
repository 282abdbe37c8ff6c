//! Targets written for one chain, and how they run on lanes.

use super::{Block, Evaluator, Fault, LaneTarget, Variable};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;

/// Why a target has no value at a point.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The point is outside the support. The chain carries on.
    #[error("{0}")]
    Reject(String),
    /// The run cannot go on.
    #[error("{0}")]
    Fatal(String),
}

/// A log density for one chain.
///
/// Each chain works on its own clone, so fields can serve as scratch space; share large data by
/// reference or `Arc`. Results must not depend on earlier calls, as a resumed run clones afresh.
pub trait Target: Clone + Send + Sync {
    /// Set this to `true` when implementing [`Self::gradient`].
    const HAS_GRADIENT: bool = false;

    /// Names and shapes for the coordinates of a point, in order.
    fn parameters(&self) -> Vec<Variable>;

    /// The log density, up to a constant. Negative infinity and NaN reject the point.
    fn log_density(&mut self, point: &[f64]) -> Result<f64, Failure>;

    /// The log density, with its gradient written to `gradient`, which starts as zeros.
    fn gradient(&mut self, _point: &[f64], _gradient: &mut [f64]) -> Result<f64, Failure> {
        Err(Failure::Fatal("the target has no gradient".into()))
    }

    /// Further variables to store with each draw.
    fn derived(&self) -> Vec<Variable> {
        Vec::new()
    }

    /// Writes the scalars of [`Self::derived`] for a kept draw. A rejection stores NaN.
    fn derive(
        &mut self,
        _point: &[f64],
        _stream: &mut Stream,
        _out: &mut [f64],
    ) -> Result<(), Failure> {
        Ok(())
    }
}

fn scalars(variables: &[Variable]) -> usize {
    variables.iter().map(Variable::len).sum()
}

impl<T: Target> LaneTarget for T {
    fn dim(&self) -> usize {
        scalars(&self.parameters())
    }

    fn variables(&self) -> Vec<Variable> {
        let derived = self.derived().into_iter();
        let derived =
            derived.map(|variable| Variable { block: Block::GeneratedQuantities, ..variable });
        self.parameters().into_iter().chain(derived).collect()
    }

    fn evaluator(&self, _simd: SimdLevel) -> Box<dyn Evaluator + '_> {
        Box::new(LaneByLane {
            clones: Clones { original: self, by_lane: [const { None }; LANES] },
            point: vec![0.0; self.dim()],
            gradient: vec![0.0; self.dim()],
            derived: vec![0.0; scalars(&self.derived())],
        })
    }

    fn explain_rejection(&self, point: &[f64]) -> Option<String> {
        self.clone().log_density(point).err().map(|failure| failure.to_string())
    }

    fn lanes_per_group(&self) -> usize {
        1
    }

    fn has_gradient(&self) -> bool {
        T::HAS_GRADIENT
    }
}

/// Calls a one-chain target for each active lane in turn.
struct LaneByLane<'a, T> {
    clones: Clones<'a, T>,
    point: Vec<f64>,
    gradient: Vec<f64>,
    derived: Vec<f64>,
}

/// Each chain's own copy of the target.
struct Clones<'a, T> {
    original: &'a T,
    by_lane: [Option<T>; LANES],
}

impl<T: Target> Clones<'_, T> {
    fn of(&mut self, lane: usize) -> &mut T {
        self.by_lane[lane].get_or_insert_with(|| self.original.clone())
    }

    fn gradient(&mut self, lane: usize, point: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        gradient.fill(0.0);
        let density = unless_fatal(self.of(lane).gradient(point, gradient), lane)?;
        Ok(density.unwrap_or(f64::NEG_INFINITY))
    }

    fn derive(
        &mut self,
        lane: usize,
        point: &[f64],
        stream: &mut Stream,
        out: &mut [f64],
    ) -> Result<(), Fault> {
        if !out.is_empty()
            && unless_fatal(self.of(lane).derive(point, stream, out), lane)?.is_none()
        {
            out.fill(f64::NAN);
        }
        Ok(())
    }
}

/// The value, or `None` for a rejection.
fn unless_fatal<V>(result: Result<V, Failure>, lane: usize) -> Result<Option<V>, Fault> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Failure::Reject(_)) => Ok(None),
        Err(Failure::Fatal(message)) => Err(Fault { lane, message }),
    }
}

pub(super) fn gather(vector: &[Lanes], lane: usize, values: &mut [f64]) {
    values.iter_mut().zip(vector).for_each(|(value, lanes)| *value = lanes[lane]);
}

fn scatter(values: &[f64], lane: usize, vector: &mut [Lanes]) {
    vector.iter_mut().zip(values).for_each(|(lanes, value)| lanes[lane] = *value);
}

impl<T: Target> Evaluator for LaneByLane<'_, T> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        let mut density = Lanes::splat(f64::NEG_INFINITY);
        for lane in active.iter() {
            gather(position, lane, &mut self.point);
            if let Some(value) = unless_fatal(self.clones.of(lane).log_density(&self.point), lane)?
            {
                density[lane] = value;
            }
        }
        Ok(density)
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let mut density = Lanes::splat(f64::NEG_INFINITY);
        for lane in active.iter() {
            gather(position, lane, &mut self.point);
            density[lane] = self.clones.gradient(lane, &self.point, &mut self.gradient)?;
            scatter(&self.gradient, lane, gradient);
        }
        Ok(density)
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        let (parameters, derived) = out.split_at_mut(position.len());
        parameters.copy_from_slice(position);
        if derived.is_empty() {
            return Ok(());
        }
        for lane in active.iter() {
            gather(position, lane, &mut self.point);
            self.clones.derive(lane, &self.point, &mut streams[lane], &mut self.derived)?;
            scatter(&self.derived, lane, derived);
        }
        Ok(())
    }

    fn gradient_of_one(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        self.clones.gradient(0, point, gradient)
    }

    fn outputs_of_one(
        &mut self,
        point: &[f64],
        streams: &mut [Stream; LANES],
        out: &mut [f64],
    ) -> Result<(), Fault> {
        let (parameters, derived) = out.split_at_mut(point.len());
        parameters.copy_from_slice(point);
        self.clones.derive(0, point, &mut streams[0], derived)
    }
}
