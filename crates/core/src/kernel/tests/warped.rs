//! Any target, with a whitening that does it no good.

use mcmc_numerics::linear::Matrix;

use crate::algorithm::{AlgorithmError, decode, encode};
use crate::internal::{Transport, Whitener, Whitening};
use crate::lanes::{Lanes, SimdLevel};
use crate::target::{Evaluator, LaneTarget, Variable};

/// The second coordinate is its learnt mean plus `z` times a width that grows with the first.
pub struct Warped<'t>(pub &'t dyn LaneTarget);

/// The logarithm of the width is this times the first coordinate.
const RATE: f64 = 0.15;

impl Warped<'_> {
    pub const NAME: &'static str = "a warp";
}

impl LaneTarget for Warped<'_> {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn variables(&self) -> Vec<Variable> {
        self.0.variables()
    }

    fn evaluator(&self, simd: SimdLevel) -> Box<dyn Evaluator + '_> {
        self.0.evaluator(simd)
    }

    fn whitener(&self) -> Option<&dyn Whitener> {
        Some(self)
    }
}

impl Whitener for Warped<'_> {
    fn is_hierarchical(&self) -> bool {
        true
    }

    fn fit(&self, points: &Matrix, _: SimdLevel) -> Option<Whitening> {
        let (learnt, description) = (encode(&points.column_means()[1]).ok()?, Self::NAME.into());
        Some(Whitening { learnt, latent: vec![1], cost: 0, is_final: false, description })
    }

    fn transport(
        &self,
        fitted: &Whitening,
        _: SimdLevel,
    ) -> Result<Box<dyn Transport + '_>, AlgorithmError> {
        Ok(Box::new(Warp {
            mean: decode(&fitted.learnt)?,
            width: Lanes::ZERO,
            offset: Lanes::ZERO,
        }))
    }
}

struct Warp {
    mean: f64,
    width: Lanes,
    offset: Lanes,
}

impl Transport for Warp {
    fn forward(&mut self, white: &[Lanes], own: &mut [Lanes]) -> Lanes {
        self.width = white[0].map(|x| libm::exp(RATE * x));
        self.offset = Lanes::from_fn(|lane| self.width[lane] * white[1][lane]);
        own.copy_from_slice(white);
        own[1] = self.offset.map(|offset| self.mean + offset);
        white[0].map(|x| RATE * x)
    }

    fn pull_back(&mut self, gradient: &mut [Lanes]) {
        let (first, second) = (gradient[0], gradient[1]);
        gradient[0] =
            Lanes::from_fn(|lane| first[lane] + RATE * (1.0 + second[lane] * self.offset[lane]));
        gradient[1] = Lanes::from_fn(|lane| second[lane] * self.width[lane]);
    }

    fn inverse(&mut self, point: &mut [Lanes]) {
        point[1] =
            Lanes::from_fn(|lane| (point[1][lane] - self.mean) * libm::exp(-RATE * point[0][lane]));
    }
}
