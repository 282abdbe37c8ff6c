//! Sums of lagged products by a radix-2 fast Fourier transform, block by block (Rader 1970).
//!
//! FFT libraries take their twiddle factors from the system's libm and their algorithm from the
//! CPU, so their rounding differs between machines. This one's does not.

use std::array::from_fn;
use std::f64::consts::PI;

use crate::chains::Chains;

/// This many series are transformed side by side, which the compiler vectorises.
const WIDTH: usize = 4;

/// One complex number of each series.
#[derive(Clone, Copy, Default)]
struct Numbers {
    re: [f64; WIDTH],
    im: [f64; WIDTH],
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
        for together in Vec::from_iter(chains.iter()).chunks(2 * WIDTH) {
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
        let total = |sums: &Numbers| sums.re.iter().sum::<f64>() / (2 * block) as f64;
        sums[..block.min(chains.length)].iter().map(total).collect()
    }

    /// Decimation in frequency, which leaves the spectrum in bit-reversed order.
    fn forward(&self, series: &mut [Numbers]) {
        for level in (0..series.len().ilog2()).rev() {
            self.butterflies(1 << level, series, |a, b, (cos, sin)| {
                let (re, im) = (a.0 - b.0, a.1 - b.1);
                [a.0 + b.0, a.1 + b.1, re * cos - im * sin, re * sin + im * cos]
            });
        }
    }

    /// Decimation in time, which expects bit-reversed order, so nothing is ever permuted.
    fn inverse(&self, series: &mut [Numbers]) {
        for level in 0..series.len().ilog2() {
            self.butterflies(1 << level, series, |a, b, (cos, sin)| {
                let (re, im) = (b.0 * cos + b.1 * sin, b.1 * cos - b.0 * sin);
                [a.0 + re, a.1 + im, a.0 - re, a.1 - im]
            });
        }
    }

    fn butterflies(
        &self,
        half: usize,
        series: &mut [Numbers],
        butterfly: impl Fn(Complex, Complex, Complex) -> [f64; 4],
    ) {
        for pairs in series.chunks_exact_mut(2 * half) {
            let (firsts, seconds) = pairs.split_at_mut(half);
            for ((a, b), &twiddle) in firsts.iter_mut().zip(seconds).zip(&self.twiddles[half..]) {
                let (x, y) = (*a, *b);
                let part = |at: usize| {
                    from_fn(|i| butterfly((x.re[i], x.im[i]), (y.re[i], y.im[i]), twiddle)[at])
                };
                (*a, *b) =
                    (Numbers { re: part(0), im: part(1) }, Numbers { re: part(2), im: part(3) });
            }
        }
    }
}

/// Makes `pieces` the real and imaginary parts of the series, padded with zeros.
fn load<'a>(series: &mut [Numbers], pieces: impl Iterator<Item = &'a [f64]>) {
    series.fill(Numbers::default());
    for (place, piece) in pieces.enumerate() {
        for (numbers, &value) in series.iter_mut().zip(piece) {
            let part = if place < WIDTH { &mut numbers.re } else { &mut numbers.im };
            part[place % WIDTH] = value;
        }
    }
}

/// Adds the spectrum of the products within the `current` block and with the `previous` one.
fn add_products(sums: &mut [Numbers], previous: &[Numbers], current: &[Numbers], sign: f64) {
    for ((sum, &before), &b) in sums.iter_mut().zip(previous).zip(current) {
        let a = Numbers {
            re: from_fn(|i| b.re[i] + sign * before.re[i]),
            im: from_fn(|i| b.im[i] + sign * before.im[i]),
        };
        *sum = Numbers {
            re: from_fn(|i| sum.re[i] + (a.re[i] * b.re[i] + a.im[i] * b.im[i])),
            im: from_fn(|i| sum.im[i] + (a.re[i] * b.im[i] - a.im[i] * b.re[i])),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chains::dot;

    #[test]
    fn blocks_of_any_size_give_the_direct_sums() {
        for (count, length) in [(1, 1), (1, 64), (3, 37), (11, 100)] {
            let values = (0..count * length).map(|at| libm::sin((at * at) as f64)).collect();
            let chains = Chains { values, length };
            for lags in [1, 2, 7, 32, 1000] {
                let sums = Fft::for_chains_of(length).lagged_products(&chains, lags);
                assert!(sums.len() >= lags.min(length));
                for (lag, sum) in sums.iter().enumerate() {
                    let direct: f64 =
                        chains.iter().map(|x| dot(&x[..length - lag], &x[lag..])).sum();
                    assert!((sum - direct).abs() < 1e-11, "lag {lag} of {lags}: {sum}, {direct}");
                }
            }
        }
    }
}
