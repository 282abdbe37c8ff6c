//! Equally long chains in one buffer, and their first two moments.

use ndarray::ArrayView2;

use crate::sums::{center_each, extent, mapped, squares_about, variance};

/// Equally long chains, one after another.
#[derive(Clone)]
pub(crate) struct Chains {
    pub values: Vec<f64>,
    pub length: usize,
}

impl Chains {
    pub fn new(draws: ArrayView2<f64>) -> Self {
        let values = draws.as_slice().map_or_else(|| draws.iter().copied().collect(), Vec::from);
        Self { values, length: draws.ncols() }
    }

    pub fn iter(&self) -> std::slice::Chunks<'_, f64> {
        self.values.chunks(self.length.max(1))
    }

    pub fn map(&self, transform: impl Fn(f64) -> f64) -> Self {
        Self { values: mapped(&self.values, transform), length: self.length }
    }

    /// Makes each half of a chain a chain, so that a trend shows as disagreement.
    /// A chain of odd length loses its middle draw.
    pub fn split(mut self) -> Self {
        let half = self.length / 2;
        if self.length % 2 == 1 {
            let halves = self.iter().flat_map(|chain| [&chain[..half], &chain[half + 1..]]);
            self.values = Vec::from_iter(halves).concat();
        }
        Self { length: half, ..self }
    }

    /// The draws that [`Self::split`] leaves out.
    pub fn middles(&self) -> impl Iterator<Item = f64> {
        self.iter().filter(|chain| chain.len() % 2 == 1).map(|chain| chain[chain.len() / 2])
    }

    /// Rescales by a power of two, which is exact, so that fourth powers of the deviations neither
    /// overflow nor vanish. Also returns the factor that undoes it.
    pub fn rescaled(&self) -> (Self, f64) {
        let (low, high) = extent(&self.values);
        let (_, exponent) = libm::frexp(low.abs().max(high.abs()));
        let unit = libm::ldexp(1.0, exponent.clamp(-1000, 1000));
        let inverse = unit.recip();
        (self.map(|x| x * inverse), unit)
    }

    /// Subtracts from each chain its own mean.
    pub fn center(mut self) -> Centered {
        let means = center_each(&mut self.values, self.length.max(1));
        let spread = squares_about(&self.values, 0.0) / self.values.len() as f64;
        Centered { deviations: self, spread, between: variance(&means) }
    }
}

/// Chains as deviations from their own means.
pub(crate) struct Centered {
    pub deviations: Chains,
    /// The mean squared deviation.
    pub spread: f64,
    /// The variance of the chains' means, or zero for one chain.
    pub between: f64,
}

impl Centered {
    /// The mean of the chains' unbiased variances.
    pub fn within(&self) -> f64 {
        let length = self.deviations.length as f64;
        self.spread * length / (length - 1.0)
    }

    /// An estimate of the posterior variance that errs upwards until the chains have mixed.
    pub fn total(&self) -> f64 {
        self.spread + self.between
    }
}
