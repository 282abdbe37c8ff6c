//! Equally long chains in one buffer, and their first two moments.

use ndarray::ArrayView2;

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
        Self { values: self.values.iter().map(|&x| transform(x)).collect(), length: self.length }
    }

    /// Makes each half of a chain a chain, so that a trend shows as disagreement.
    /// A chain of odd length loses its middle draw.
    pub fn split(&self) -> Self {
        self.split_map(|x| x)
    }

    /// [`Self::split`] and [`Self::map`] in one pass.
    pub fn split_map(&self, transform: impl Fn(f64) -> f64) -> Self {
        let half = self.length / 2;
        let mut values = Vec::with_capacity(self.values.len());
        for part in self.iter().flat_map(|chain| [&chain[..half], &chain[self.length - half..]]) {
            values.extend(part.iter().map(|&x| transform(x)));
        }
        Self { values, length: half }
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
        let (mut means, mut squares) = (Vec::new(), 0.0);
        for chain in self.values.chunks_mut(self.length.max(1)) {
            let mean = mean(chain);
            chain.iter_mut().for_each(|x| *x -= mean);
            squares += dot(chain, chain);
            means.push(mean);
        }
        let spread = squares / self.values.len() as f64;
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

/// The least and the greatest value, NaNs aside.
pub(crate) fn extent(values: &[f64]) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), (least, most): (f64, f64)| {
        (if least < low { least } else { low }, if most > high { most } else { high })
    };
    let (empty, (fours, rest)) = ((f64::INFINITY, f64::NEG_INFINITY), values.as_chunks::<4>());
    let mut extents = [empty; 4];
    for four in fours {
        extents = std::array::from_fn(|i| widen(extents[i], (four[i], four[i])));
    }
    rest.iter().map(|&x| (x, x)).chain(extents).fold(empty, widen)
}

/// The mean, which is exact for equal values because it sums differences from the first.
pub(crate) fn mean(values: &[f64]) -> f64 {
    let origin = values.first().copied().filter(|x| x.is_finite()).unwrap_or(0.0);
    origin + sum_pairs(values, values, |x, _| x - origin) / values.len() as f64
}

/// The unbiased variance, or zero for a single value.
pub(crate) fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    sum_pairs(values, values, |x, _| (x - mean) * (x - mean)) / (values.len().max(2) - 1) as f64
}

/// The inner product of two slices of one length.
pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    sum_pairs(left, right, |x, y| x * y)
}

/// Eight running sums let the compiler vectorise without changing the order of additions.
fn sum_pairs(left: &[f64], right: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (x, y) in left.iter().zip(right) {
        sums = std::array::from_fn(|i| sums[i] + term(x[i], y[i]));
    }
    let rest: f64 = left_rest.iter().zip(right_rest).map(|(&x, &y)| term(x, y)).sum();
    sums.iter().sum::<f64>() + rest
}
