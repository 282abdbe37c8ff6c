//! The discrete Fourier transform of any length, in `n log n` nodes of the graph.
//!
//! Unrolled, it runs on all lanes at once, sheds the work on zero or unused parts, and has
//! derivatives of every order.

use std::f64::consts::FRAC_PI_2;

use super::Complex;

/// From here on, a prime length takes fewer operations as a convolution than as plain sums.
const LEAST_CONVOLVED: usize = 50;

/// `exp(-2πi k / n)`, exact at quarter turns.
fn root(k: usize, n: usize) -> Complex {
    let (sin, cos) = libm::sincos(FRAC_PI_2 * (4 * k % n) as f64 / n as f64);
    let (re, im) = [(cos, -sin), (-sin, -cos), (-cos, sin), (sin, cos)][4 * k / n % 4];
    Complex::new(re.into(), im.into())
}

/// The sums of `x[t] exp(-2πi k t / n)`.
pub fn forward(x: &[Complex]) -> Vec<Complex> {
    split(x, &Vec::from_iter((0..x.len()).map(|k| root(k, x.len()))))
}

/// The inverse of [`forward`].
pub fn inverse(x: &[Complex]) -> Vec<Complex> {
    let (mut sums, n) = (forward(x), x.len());
    sums[n.min(1)..].reverse();
    sums.into_iter().map(|z| z.map(|part| part / n as f64)).collect()
}

/// Cooley and Tukey (1965), by the least prime factor. The length divides the number of `roots`.
fn split(x: &[Complex], roots: &[Complex]) -> Vec<Complex> {
    let n = x.len();
    let Some(factor) = (2..=n.isqrt()).find(|&factor| n.is_multiple_of(factor)) else {
        return of_prime_length(x, roots);
    };
    let strand = |first| Vec::from_iter(x[first..].iter().step_by(factor).copied());
    let strands: Vec<_> = (0..factor).map(|first| split(&strand(first), roots)).collect();
    let (mut sums, stride) = (vec![Complex::ZERO; n], roots.len() / n);
    for k in 0..n / factor {
        let turned = Vec::from_iter((0..factor).map(|r| strands[r][k] * roots[r * k * stride]));
        let places = sums[k..].iter_mut().step_by(n / factor);
        places.zip(of_prime_length(&turned, roots)).for_each(|(place, sum)| *place = sum);
    }
    sums
}

fn of_prime_length(x: &[Complex], roots: &[Complex]) -> Vec<Complex> {
    let n = x.len();
    let sum = |k| Complex::dot((0..n).map(|t| (x[t], roots[k * t % n * (roots.len() / n)])));
    match *x {
        [a, b] => vec![a + b, a - b],
        _ if n < LEAST_CONVOLVED => (0..n).map(sum).collect(),
        _ => by_convolution(x),
    }
}

/// Bluestein (1970): since `2kt = k² + t² - (k - t)²`, the transform is a convolution with a chirp,
/// and that may be padded to a power of two.
fn by_convolution(x: &[Complex]) -> Vec<Complex> {
    let (n, padded) = (x.len(), (2 * x.len() - 1).next_power_of_two());
    let chirp: Vec<Complex> = (0..n).map(|t| root(t * t % (2 * n), 2 * n)).collect();
    let (mut signal, mut filter) = (vec![Complex::ZERO; padded], vec![Complex::ZERO; padded]);
    for t in 0..n {
        signal[t] = x[t] * chirp[t];
        (filter[t], filter[(padded - t) % padded]) = (chirp[t].conj(), chirp[t].conj());
    }
    let products = forward(&signal).into_iter().zip(forward(&filter)).map(|(a, b)| a * b);
    inverse(&Vec::from_iter(products)).into_iter().zip(chirp).map(|(a, b)| a * b).collect()
}
