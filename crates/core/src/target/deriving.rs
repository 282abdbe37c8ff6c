//! Derived outputs that come back with the density, so that nothing is solved twice.

use std::collections::VecDeque;

use super::{DensityValue, Failure, Target, Variable};
use crate::random::Stream;

/// A memo holds this many evaluations, as many as the deepest usual tree of NUTS has.
const MOST_ENTRIES: usize = 1024;
/// It holds fewer where they would take more numbers than this.
const MOST_NUMBERS: usize = 1 << 16;

/// The derived outputs of one chain's latest evaluations, by their points.
#[derive(Clone, Debug, Default)]
pub struct Memo(VecDeque<Vec<f64>>);

impl Memo {
    /// Room for `count` outputs at `point`, which start as NaN.
    pub fn entry(&mut self, point: &[f64], count: usize) -> &mut [f64] {
        let most = (MOST_NUMBERS / (point.len() + count).max(1)).clamp(2, MOST_ENTRIES);
        let oldest = if self.0.len() >= most { self.0.pop_back() } else { None };
        let mut entry = oldest.unwrap_or_default();
        point.clone_into(&mut entry);
        entry.resize(point.len() + count, f64::NAN);
        self.0.push_front(entry);
        &mut self.0[0][point.len()..]
    }

    /// The outputs at `point`, if they are still known. They then count as the latest, since a
    /// chain that rejects its proposals asks again.
    pub fn recall(&mut self, point: &[f64]) -> Option<&[f64]> {
        let is_here =
            |entry: &Vec<f64>| entry.iter().zip(point).all(|(a, b)| a.to_bits() == b.to_bits());
        let entry = self.0.remove(self.0.iter().position(is_here)?)?;
        self.0.push_front(entry);
        Some(&self.0[0][point.len()..])
    }
}

/// A log density whose closure also writes derived outputs to its second argument. With a
/// gradient, implement [`Target`] around a [`Memo`], as this does.
#[derive(Clone)]
pub struct Deriving<F> {
    dim: usize,
    derived: Vec<Variable>,
    log_density: F,
    memo: Memo,
}

impl<V: DensityValue, F: FnMut(&[f64], &mut [f64]) -> V + Clone + Send + Sync> Deriving<F> {
    /// A density over the vector `x` of length `dim`, with one scalar output for each name.
    pub fn new(dim: usize, derived: impl IntoIterator<Item: Into<String>>, log_density: F) -> Self {
        let derived = derived.into_iter().map(Variable::scalar).collect();
        Self { dim, derived, log_density, memo: Memo::default() }
    }
}

impl<V: DensityValue, F: FnMut(&[f64], &mut [f64]) -> V + Clone + Send + Sync> Target
    for Deriving<F>
{
    fn parameters(&self) -> Vec<Variable> {
        vec![Variable::array("x", [self.dim])]
    }

    fn log_density(&mut self, point: &[f64]) -> Result<f64, Failure> {
        (self.log_density)(point, self.memo.entry(point, self.derived.len())).into_result()
    }

    fn derived(&self) -> Vec<Variable> {
        self.derived.clone()
    }

    fn derive(&mut self, point: &[f64], _: &mut Stream, out: &mut [f64]) -> Result<(), Failure> {
        if self.memo.recall(point).is_none() {
            Target::log_density(self, point)?;
        }
        out.copy_from_slice(self.memo.recall(point).expect("it was just evaluated"));
        Ok(())
    }
}
