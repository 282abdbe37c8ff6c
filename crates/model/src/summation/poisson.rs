//! The series of a Poisson count that binomials thin, in closed form.
//!
//! Term m is `xᵐ P(m) / m!` for a polynomial P. Written in falling factorials, as
//! `Σ cₖ m (m - 1) … (m - k + 1)`, it sums to `eˣ Σ cₖ xᵏ`, and m is k plus a Poisson count with mean x.
//! So the cost does not grow with the abundance, which weak data leave almost unbounded.

use std::sync::Arc;

use mcmc_graph::{Expr, Routine, Runner};
use mcmc_numerics::lanes::{Lanes, SimdLevel};
use mcmc_numerics::math::log;
use mcmc_numerics::random::Stream;
use mcmc_numerics::simd::{Simd, dispatch, f64x8};

use super::series::{LARGE, Series, draw_term};
use crate::library::parts::poisson;

/// Finding the coefficients takes the square of this.
const HIGHEST_DEGREE: f64 = 1024.0;
/// Past this mean the sum gives up: `eˣ` would cancel the count's `exp(-λ)` to too few digits, and
/// a draw would soon not fit in an integer.
const LARGEST_MEAN: f64 = 1e9;

/// The series with these sorted shifts, if it has the form.
pub fn series(
    slope: Expr,
    rising: &[Expr],
    falling: &[Expr],
    routine: &Arc<Polynomial>,
) -> Option<Series> {
    let mean = slope.exp();
    let ratios = coefficient_ratios(&roots(rising, falling)?).into_iter().map(Expr::from);
    let inputs = Vec::from_iter([mean].into_iter().chain(ratios));
    let log_polynomial = match inputs.len() {
        1 => Expr::ZERO,
        _ => Expr::call(routine.clone(), &inputs)[0],
    };
    Some(Series {
        log_sum: mean.gt(LARGEST_MEAN).select(f64::INFINITY, mean + log_polynomial),
        sampler: draw,
        parameters: [vec![log_polynomial], inputs].concat(),
    })
}

/// Each b of the factors `m + b` of P.
fn roots(rising: &[Expr], falling: &[Expr]) -> Option<Vec<f64>> {
    let (factorial, others) = falling.split_first()?;
    let mut roots = Vec::new();
    for (above, below) in rising.iter().zip(others) {
        let (above, below) = (above.as_constant()?, below.as_constant()?);
        let count = above - below;
        if count.fract() != 0.0 || count < 0.0 || roots.len() as f64 + count > HIGHEST_DEGREE {
            return None;
        }
        roots.extend((0..count as u32).map(|step| below + f64::from(step)));
    }
    (factorial.is(1.0) && others.len() == rising.len()).then_some(roots)
}

/// Each `cₖ₊₁ / cₖ`, since the coefficients themselves overflow. A factor `m + b` turns `cₖ` into
/// `cₖ₋₁ + (k + b) cₖ`.
fn coefficient_ratios(roots: &[f64]) -> Vec<f64> {
    let mut falls = Vec::with_capacity(roots.len());
    for &root in roots {
        let mut gain = root;
        for (fall, k) in falls.iter_mut().zip(1..) {
            let next = *fall + f64::from(k) + root;
            (*fall, gain) = (*fall * gain / next, next);
        }
        falls.push(gain);
    }
    falls.into_iter().map(f64::recip).collect()
}

fn draw(stream: &mut Stream, parameters: &[f64]) -> f64 {
    let &[log_polynomial, mean, ref ratios @ ..] = parameters else { return f64::NAN };
    let ratios = ratios.iter().map(|ratio| mean * ratio);
    draw_term(stream, log_polynomial, ratios) + poisson(stream, mean)
}

/// Takes x and the ratios. Gives `log Σ cₖ xᵏ / c₀`, and its derivative.
#[derive(Default)]
pub struct Polynomial;

impl Routine for Polynomial {
    fn outputs(&self) -> usize {
        2
    }

    fn runner(&self, level: SimdLevel) -> Runner<'_> {
        Box::new(move |inputs, outputs, _| {
            dispatch!(level.level(), simd => evaluate(simd, inputs, outputs));
        })
    }

    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], adjoints: &[Expr]) -> Vec<Expr> {
        let mut all = vec![Expr::ZERO; inputs.len()];
        all[0] = adjoints[0].mul_or_zero(outputs[1]);
        all
    }

    fn cost(&self) -> usize {
        // A logarithm, and a dozen terms.
        120
    }
}

/// By Horner's rule, with `unit` for 1 in the scale of the sum so far.
#[inline(always)]
fn evaluate<S: Simd>(simd: S, inputs: &[Lanes], outputs: &mut [Lanes]) {
    let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    let x = inputs[0].load(simd);
    let (mut sum, mut slope, mut unit, mut log_scale) = (one, zero, one, zero);
    for ratio in inputs[1..].iter().rev() {
        let ratio = ratio.load(simd);
        (sum, slope) = (sum.mul_add(x * ratio, unit), slope.mul_add(x, sum) * ratio);
        let is_large = sum.simd_gt(LARGE);
        if !(!is_large).all_true() {
            let scale = is_large.select(one / LARGE, one);
            (sum, slope, unit) = (sum * scale, slope * scale, unit * scale);
            log_scale -= log(scale);
        }
    }
    for (output, value) in outputs.iter_mut().zip([log(sum) + log_scale, slope / sum]) {
        *output = value.into();
    }
}
