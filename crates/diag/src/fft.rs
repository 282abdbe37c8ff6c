//! Sums of lagged products by a radix-2 fast Fourier transform, block by block (Rader 1970).
//!
//! FFT libraries take their twiddle factors from the system's libm and their algorithm from the
//! CPU, so their rounding differs between machines. This one's does not.

use std::f64::consts::PI;

use mcmc_numerics::lanes::{LANES, Lanes};
use mcmc_numerics::simd::{Simd, f64x8};

use crate::chains::Chains;
use crate::sums::{total, vectorized};

/// One complex number of each of the series that are transformed side by side.
#[derive(Clone, Copy, Default)]
struct Numbers {
    re: Lanes,
    im: Lanes,
}

impl Numbers {
    #[inline(always)]
    fn new<S: Simd>(re: f64x8<S>, im: f64x8<S>) -> Self {
        Self { re: re.into(), im: im.into() }
    }

    #[inline(always)]
    fn load<S: Simd>(self, simd: S) -> (f64x8<S>, f64x8<S>) {
        (self.re.load(simd), self.im.load(simd))
    }
}

type Complex = (f64, f64);

/// Transforms of any size up to that in which the lags of a chain do not wrap around.
pub(crate) struct Fft {
    /// Entry `h + k` is `exp(-iπk/h)`, for each power of two `h` and `k < h`.
    twiddles: Vec<Complex>,
}

impl Fft {
    pub fn for_chains_of(length: usize) -> Self {
        let twiddle = |index: usize| {
            let half = 1 << index.max(1).ilog2();
            let (sin, cos) = libm::sincos(-PI * (index % half) as f64 / half as f64);
            (cos, sin)
        };
        Self { twiddles: (0..2 * length.next_power_of_two()).map(twiddle).collect() }
    }

    /// The sum over chains and draws of `x[t] * x[t + lag]`, for at least the first `lags` that
    /// the chains have.
    ///
    /// Two chains share a series as its real and imaginary parts, since the real part of a
    /// complex series' autocovariance is the sum of theirs. All share the inverse transform.
    pub fn lagged_products(&self, chains: &Chains, lags: usize) -> Vec<f64> {
        let block = lags.min(chains.length).next_power_of_two();
        let blank = vec![Numbers::default(); 2 * block];
        let (mut sums, mut previous, mut current) = (blank.clone(), blank.clone(), blank);
        for together in Vec::from_iter(chains.iter()).chunks(2 * LANES) {
            previous.fill(Numbers::default());
            for start in (0..chains.length).step_by(block) {
                load(&mut current, together.iter().map(|x| &x[start..x.len().min(start + block)]));
                self.forward(&mut current);
                // A shift by one block turns the sign of odd frequencies, which come last.
                add_products(&mut sums[..block], &previous, &current, 1.0);
                add_products(&mut sums[block..], &previous[block..], &current[block..], -1.0);
                std::mem::swap(&mut previous, &mut current);
            }
        }
        self.inverse(&mut sums);
        let at_lag = |sums: &Numbers| total(sums.re) / (2 * block) as f64;
        sums[..block.min(chains.length)].iter().map(at_lag).collect()
    }

    /// Decimation in frequency, which leaves the spectrum in bit-reversed order.
    fn forward(&self, series: &mut [Numbers]) {
        (0..series.len().ilog2())
            .rev()
            .for_each(|level| self.butterflies::<true>(1 << level, series));
    }

    /// Decimation in time, which expects bit-reversed order, so nothing is ever permuted.
    fn inverse(&self, series: &mut [Numbers]) {
        (0..series.len().ilog2()).for_each(|level| self.butterflies::<false>(1 << level, series));
    }

    fn butterflies<const IS_FORWARD: bool>(&self, half: usize, series: &mut [Numbers]) {
        vectorized!(simd => for pairs in series.chunks_exact_mut(2 * half) {
            let (firsts, seconds) = pairs.split_at_mut(half);
            let twiddles = &self.twiddles[half..];
            for ((first, second), &(cos, sin)) in firsts.iter_mut().zip(seconds).zip(twiddles) {
                let (a, b) = (first.load(simd), second.load(simd));
                if IS_FORWARD {
                    let (re, im) = (a.0 - b.0, a.1 - b.1);
                    *first = Numbers::new(a.0 + b.0, a.1 + b.1);
                    *second = Numbers::new(re * cos - im * sin, re * sin + im * cos);
                } else {
                    let (re, im) = (b.0 * cos + b.1 * sin, b.1 * cos - b.0 * sin);
                    *first = Numbers::new(a.0 + re, a.1 + im);
                    *second = Numbers::new(a.0 - re, a.1 - im);
                }
            }
        });
    }
}

/// Makes `pieces` the real and imaginary parts of the series, padded with zeros.
fn load<'a>(series: &mut [Numbers], pieces: impl Iterator<Item = &'a [f64]>) {
    series.fill(Numbers::default());
    for (place, piece) in pieces.enumerate() {
        for (numbers, &value) in series.iter_mut().zip(piece) {
            let part = if place < LANES { &mut numbers.re } else { &mut numbers.im };
            part.0[place % LANES] = value;
        }
    }
}

/// Adds the spectrum of the products within the `current` block and with the `previous` one.
fn add_products(sums: &mut [Numbers], previous: &[Numbers], current: &[Numbers], sign: f64) {
    vectorized!(simd => for ((sum, before), now) in sums.iter_mut().zip(previous).zip(current) {
        let (so_far, before, b) = (sum.load(simd), before.load(simd), now.load(simd));
        let a = (b.0 + before.0 * sign, b.1 + before.1 * sign);
        *sum = Numbers::new(so_far.0 + (a.0 * b.0 + a.1 * b.1), so_far.1 + (a.0 * b.1 - a.1 * b.0));
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sums::lagged_products;

    #[test]
    fn blocks_of_any_size_give_the_direct_sums() {
        for (count, length) in [(1, 1), (1, 64), (3, 37), (11, 100)] {
            let values = (0..count * length).map(|at| libm::sin((at * at) as f64)).collect();
            let chains = Chains { values, length };
            for lags in [1, 2, 7, 32, 1000] {
                let sums = Fft::for_chains_of(length).lagged_products(&chains, lags);
                assert!(sums.len() >= lags.min(length));
                for (lag, sum) in sums.iter().enumerate() {
                    let products = chains.iter().flat_map(|x| x.iter().zip(&x[lag..]));
                    let direct: f64 = products.map(|(x, y)| x * y).sum();
                    let first = lag.saturating_sub(lag % 5).max(lag.saturating_sub(3));
                    let in_one_pass = lagged_products(&chains.values, length, first)[lag - first];
                    assert!((in_one_pass - direct).abs() < 1e-11);
                    assert!((sum - direct).abs() < 1e-11, "lag {lag} of {lags}: {sum}, {direct}");
                }
            }
        }
    }
}
