//! Targets with known answers, for tests, benchmarks and first experiments.
//!
//! Each has one variable, the vector `x`, and runs on lanes.

use super::{Evaluator, Fault, LaneTarget, Variable};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::math::{exp, log};
use crate::random::Stream;
use crate::simd::{Simd, dispatch, f64x8};

/// A normal with mean zero and unit variances, in which coordinates `k` apart have the correlation
/// `rho` to the power `k`.
#[derive(Clone, Debug)]
pub struct CorrelatedNormal {
    dim: usize,
    rho: f64,
}

impl CorrelatedNormal {
    /// # Panics
    /// Unless `rho` lies strictly between -1 and 1.
    pub fn new(dim: usize, rho: f64) -> Self {
        assert!(rho.abs() < 1.0, "a correlation must lie strictly between -1 and 1");
        Self { dim, rho }
    }

    #[inline(always)]
    fn evaluate<S: Simd>(&self, simd: S, x: &[Lanes], gradient: &mut [Lanes]) -> f64x8<S> {
        let (mut sum, precision) = (f64x8::splat(simd, 0.0), 1.0 / (1.0 - self.rho * self.rho));
        let mut from_next = sum;
        for i in (0..x.len()).rev() {
            let (mut residual, mut slope) = (x[i].load(simd), x[i].load(simd));
            if i > 0 {
                residual -= x[i - 1].load(simd) * self.rho;
                slope = residual * precision;
            }
            sum += residual * slope;
            gradient[i] = (from_next - slope).into();
            from_next = slope * self.rho;
        }
        sum * -0.5
    }
}

/// A standard normal `x[1]`, and an `x[2]` that is normal with unit variance around
/// `curvature * (x[1]² - 1)`. Both means are 0; the variances are 1 and `1 + 2 curvature²`.
#[derive(Clone, Debug)]
pub struct Banana {
    curvature: f64,
}

impl Banana {
    /// A curvature of 1 is already hard to sample.
    pub fn new(curvature: f64) -> Self {
        Self { curvature }
    }

    #[inline(always)]
    fn evaluate<S: Simd>(&self, simd: S, x: &[Lanes], gradient: &mut [Lanes]) -> f64x8<S> {
        let along = x[0].load(simd);
        let across = x[1].load(simd) - (along * along - 1.0) * self.curvature;
        gradient[0] = (along * (across * (2.0 * self.curvature) - 1.0)).into();
        gradient[1] = (-across).into();
        (along * along + across * across) * -0.5
    }
}

/// Neal's (2003) funnel: `x[1]` is normal with mean 0, and is the log variance of the others.
#[derive(Clone, Debug)]
pub struct Funnel {
    dim: usize,
    scale: f64,
}

impl Funnel {
    /// The funnel whose `x[1]` has a standard deviation of 3.
    ///
    /// # Panics
    /// If `dim` is zero.
    pub fn new(dim: usize) -> Self {
        assert!(dim > 0, "a funnel needs a coordinate");
        Self { dim, scale: 3.0 }
    }

    /// Sets the standard deviation of `x[1]`. A smaller one gives a gentler funnel.
    #[must_use]
    pub fn scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    #[inline(always)]
    fn evaluate<S: Simd>(&self, simd: S, x: &[Lanes], gradient: &mut [Lanes]) -> f64x8<S> {
        let (log_variance, others) = (x[0].load(simd), (self.dim - 1) as f64);
        let (precision, mut squares) = (exp(-log_variance), f64x8::splat(simd, 0.0));
        for (x, gradient) in x.iter().zip(&mut *gradient).skip(1) {
            let slope = x.load(simd) * precision;
            squares += slope * x.load(simd);
            *gradient = (-slope).into();
        }
        let pull = log_variance / (self.scale * self.scale);
        gradient[0] = ((squares - others) * 0.5 - pull).into();
        (log_variance * (pull + others) + squares) * -0.5
    }
}

/// One spherical normal of a [`Mixture`].
#[derive(Clone, Copy, Debug)]
pub struct Component {
    /// Its mass, relative to the others'.
    pub weight: f64,
    /// The mean of every coordinate.
    pub mean: f64,
    /// The standard deviation of every coordinate.
    pub scale: f64,
}

/// A mixture of spherical normals.
#[derive(Clone, Debug)]
pub struct Mixture {
    dim: usize,
    /// Each component with the logarithm of its greatest density.
    components: Vec<(Component, f64)>,
}

impl Mixture {
    /// # Panics
    /// If there is no component, or one whose weight or scale is not positive.
    pub fn new(dim: usize, components: impl IntoIterator<Item = Component>) -> Self {
        let peak =
            |part: Component| (part, libm::log(part.weight) - dim as f64 * libm::log(part.scale));
        let components: Vec<_> = components.into_iter().map(peak).collect();
        assert!(
            !components.is_empty() && components.iter().all(|(_, peak)| peak.is_finite()),
            "a mixture needs components with positive weights and scales"
        );
        Self { dim, components }
    }

    #[inline(always)]
    fn evaluate<S: Simd>(&self, simd: S, x: &[Lanes], gradient: &mut [Lanes]) -> f64x8<S> {
        let zero = f64x8::splat(simd, 0.0);
        // Sums of weights, precisions and pulls, all relative to the largest density so far.
        let (mut largest, mut sums) = (f64x8::splat(simd, f64::MIN), [zero; 3]);
        for (part, peak) in &self.components {
            let (precision, mut squares) = (1.0 / (part.scale * part.scale), zero);
            for x in x {
                squares += (x.load(simd) - part.mean) * (x.load(simd) - part.mean);
            }
            let density = squares * (-0.5 * precision) + *peak;
            let new_largest = density.simd_gt(largest).select(density, largest);
            let (old, new) = (exp(largest - new_largest), exp(density - new_largest));
            for (sum, factor) in sums.iter_mut().zip([1.0, precision, precision * part.mean]) {
                *sum = *sum * old + new * factor;
            }
            largest = new_largest;
        }
        for (x, gradient) in x.iter().zip(gradient) {
            *gradient = ((sums[2] - sums[1] * x.load(simd)) / sums[0]).into();
        }
        largest + log(sums[0])
    }
}

/// Evaluates a formula that gives the log density and writes the gradient.
struct Formula<F> {
    formula: F,
    unused_gradient: Vec<Lanes>,
}

impl<F: Fn(&[Lanes], &mut [Lanes]) -> Lanes + Send> Evaluator for Formula<F> {
    fn log_density(&mut self, position: &[Lanes], _: Mask) -> Result<Lanes, Fault> {
        Ok((self.formula)(position, &mut self.unused_gradient))
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        _: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        Ok((self.formula)(position, gradient))
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        _: Mask,
        _: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        out.copy_from_slice(position);
        Ok(())
    }
}

macro_rules! lane_target {
    ($name:ident, $dim:expr) => {
        impl LaneTarget for $name {
            fn dim(&self) -> usize {
                let dim: fn(&Self) -> usize = $dim;
                dim(self)
            }

            fn variables(&self) -> Vec<Variable> {
                vec![Variable::array("x", [self.dim()])]
            }

            fn evaluator(&self, level: SimdLevel) -> Box<dyn Evaluator + '_> {
                let formula = move |x: &[Lanes], gradient: &mut [Lanes]| {
                    dispatch!(level.level(), simd => Lanes::from(self.evaluate(simd, x, gradient)))
                };
                Box::new(Formula { formula, unused_gradient: vec![Lanes::ZERO; self.dim()] })
            }

            fn gradient_cost(&self) -> Option<usize> {
                Some(20 + 8 * self.dim())
            }
        }
    };
}

lane_target!(CorrelatedNormal, |normal| normal.dim);
lane_target!(Banana, |_| 2);
lane_target!(Funnel, |funnel| funnel.dim);
lane_target!(Mixture, |mixture| mixture.dim);
