//! Sums of lagged products by a radix-2 fast Fourier transform.
//!
//! FFT libraries take their twiddle factors from the system's libm and their algorithm from the
//! CPU, so their rounding differs between machines. This one's does not.

use std::f64::consts::PI;

use crate::chains::Chains;

/// A transform long enough that the lags of a chain do not wrap around.
pub(crate) struct Fft {
    /// `cos[h + k] + i sin[h + k]` is `exp(-iπk/h)`, for each power of two `h` and `k < h`.
    cos: Vec<f64>,
    sin: Vec<f64>,
}

impl Fft {
    pub fn for_chains_of(length: usize) -> Self {
        let size = (2 * length).next_power_of_two();
        let twiddle = |index: usize| {
            let half = 1 << index.max(1).ilog2();
            libm::sincos(-PI * (index % half) as f64 / half as f64)
        };
        let (sin, cos) = (0..size).map(twiddle).unzip();
        Self { cos, sin }
    }

    /// For each lag, the sum over chains and draws of `x[t] * x[t + lag]`.
    ///
    /// Two chains share a transform as its real and imaginary parts, since the real part of a
    /// complex series' autocovariance is the sum of theirs. All share the inverse transform.
    pub fn lagged_products(&self, chains: &Chains) -> Vec<f64> {
        let size = self.cos.len();
        let (mut re, mut im, mut power) = (vec![0.0; size], vec![0.0; size], vec![0.0; size]);
        let mut remaining = chains.iter();
        while let Some(first) = remaining.next() {
            for (part, chain) in [(&mut re, first), (&mut im, remaining.next().unwrap_or(&[]))] {
                part[..chain.len()].copy_from_slice(chain);
                part[chain.len()..].fill(0.0);
            }
            self.forward(&mut re, &mut im);
            for ((power, re), im) in power.iter_mut().zip(&re).zip(&im) {
                *power += re * re + im * im;
            }
        }
        im.fill(0.0);
        self.inverse(&mut power, &mut im);
        power[..chains.length].iter().map(|sum| sum / size as f64).collect()
    }

    /// Decimation in frequency, which leaves the spectrum in bit-reversed order.
    fn forward(&self, re: &mut [f64], im: &mut [f64]) {
        for level in (0..re.len().ilog2()).rev() {
            self.butterflies(1 << level, re, im, |a, b, (cos, sin)| {
                let (re, im) = (a.0 - b.0, a.1 - b.1);
                ((a.0 + b.0, a.1 + b.1), (re * cos - im * sin, re * sin + im * cos))
            });
        }
    }

    /// Decimation in time, which expects bit-reversed order, so nothing is ever permuted.
    fn inverse(&self, re: &mut [f64], im: &mut [f64]) {
        for level in 0..re.len().ilog2() {
            self.butterflies(1 << level, re, im, |a, b, (cos, sin)| {
                let (re, im) = (b.0 * cos + b.1 * sin, b.1 * cos - b.0 * sin);
                ((a.0 + re, a.1 + im), (a.0 - re, a.1 - im))
            });
        }
    }

    fn butterflies(
        &self,
        half: usize,
        re: &mut [f64],
        im: &mut [f64],
        butterfly: impl Fn(Complex, Complex, Complex) -> (Complex, Complex),
    ) {
        let (cos, sin) = (&self.cos[half..][..half], &self.sin[half..][..half]);
        for (re, im) in re.chunks_exact_mut(2 * half).zip(im.chunks_exact_mut(2 * half)) {
            let ((a_re, b_re), (a_im, b_im)) = (re.split_at_mut(half), im.split_at_mut(half));
            for k in 0..half {
                ((a_re[k], a_im[k]), (b_re[k], b_im[k])) =
                    butterfly((a_re[k], a_im[k]), (b_re[k], b_im[k]), (cos[k], sin[k]));
            }
        }
    }
}

type Complex = (f64, f64);
