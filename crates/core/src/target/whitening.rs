//! A change of variables that a target offers, and that warm-up fits to the chains.

use mcmc_numerics::linear::Matrix;
use serde::{Deserialize, Serialize};

use crate::algorithm::AlgorithmError;
use crate::lanes::{Lanes, SimdLevel};

/// Finds coordinates in which a target's latent block is about standard normal, whatever the other
/// coordinates are. No result may depend on the SIMD level.
pub trait Whitener: Sync {
    /// Whether the model's form alone shows a block whose width depends on other parameters.
    fn is_hierarchical(&self) -> bool;

    /// The whitening that suits these points of the target, if it has a latent block.
    fn fit(&self, points: &Matrix, simd: SimdLevel) -> Option<Whitening>;

    /// The workspace in which one group of chains applies a result of [`Whitener::fit`].
    fn transport(
        &self,
        whitening: &Whitening,
        simd: SimdLevel,
    ) -> Result<Box<dyn Transport + '_>, AlgorithmError>;
}

/// One fitted change of variables.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Whitening {
    /// What its whitener needs to apply it.
    pub learnt: Vec<u8>,
    /// The coordinates that it changes.
    pub latent: Vec<usize>,
    /// The vector operations that it adds to a gradient.
    pub cost: usize,
    /// Whether other points would give the same.
    pub is_final: bool,
    /// What it whitens and how, in a line.
    pub description: String,
}

/// The map between whitened coordinates and a target's own, on lanes.
pub trait Transport: Send {
    /// Writes the point that `white` stands for, and returns the log Jacobian up to a constant.
    fn forward(&mut self, white: &[Lanes], own: &mut [Lanes]) -> Lanes;

    /// The constant that [`Transport::forward`] leaves out of the log Jacobian.
    fn dropped(&self) -> f64 {
        0.0
    }

    /// Turns the target's gradient at the last result of [`Transport::forward`] into that of the
    /// whitened density, Jacobian included.
    fn pull_back(&mut self, gradient: &mut [Lanes]);

    /// How many times the errors of rounding are magnified, straight after [`Transport::forward`] or
    /// [`Transport::inverse`].
    fn magnification(&self) -> Lanes {
        Lanes::splat(1.0)
    }

    /// Replaces one of the target's points with its whitened coordinates.
    ///
    /// A block in a sweep ends the point with what it takes as given. It leaves that out of the
    /// other calls, where it keeps these values.
    fn inverse(&mut self, point: &mut [Lanes]);
}
