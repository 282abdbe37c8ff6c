//! Hypergeometric series: the first term is 1, and term m + 1 is term m times
//! `exp(slope) Π (m + rising) / Π (m + falling)`.
//!
//! Each lane adds terms until a geometric series, which bounds all the rest, is lost in rounding.

use std::sync::Arc;

use mcmc_graph::{DrawFunction, Expr, Routine, Runner};
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::math::{exp, log};
use mcmc_numerics::random::Stream;
use mcmc_numerics::simd::{Simd, dispatch, f64x8};
use mcmc_numerics::work;

use super::poisson::{self, Polynomial};

/// A sum that needs more terms gives up, and is +∞.
const MOST_TERMS: f64 = 262_144.0;
/// A count that starts higher would need so many at a chance of detection above 1%.
pub const LATEST_START: f64 = 2048.0;
/// The product of so many factors cannot overflow within those terms.
pub const MOST_FACTORS: usize = 48;
/// So many terms count as one step of [`work`].
const TERMS_PER_STEP: f64 = 16.0;
/// A sum past this is divided by it.
pub const LARGE: f64 = 1e100;
const ROUNDING: f64 = f64::EPSILON / 2.0;
/// The inputs before the shifts: the slope, and the number of the last term.
const LEADING: usize = 2;

/// A series in the graph.
pub struct Series {
    pub log_sum: Expr,
    pub sampler: DrawFunction,
    pub parameters: Vec<Expr>,
}

impl Series {
    /// The number of a term, drawn in proportion to its size.
    pub fn draw(&self) -> Expr {
        Expr::random(self.sampler, self.log_sum.is_finite(), &self.parameters)
    }
}

fn draw(stream: &mut Stream, parameters: &[f64]) -> f64 {
    let &[log_sum, rising, slope, last, ref shifts @ ..] = parameters else { return f64::NAN };
    let ((rising, falling), x) = (shifts.split_at(rising as usize), libm::exp(slope));
    let ratios = (0..last.min(MOST_TERMS) as u32).map(|m| {
        let product = |shifts: &[f64]| shifts.iter().map(|b| f64::from(m) + b).product::<f64>();
        x * (product(rising) / product(falling))
    });
    draw_term(stream, log_sum, ratios)
}

/// The number of a random term of a sum that starts with 1, and goes on by these `ratios`.
pub fn draw_term(stream: &mut Stream, log_sum: f64, mut ratios: impl Iterator<Item = f64>) -> f64 {
    let (uniform, mut log_scale) = (stream.uniform(), 0.0);
    let (mut m, mut term, mut sum, mut wanted) = (0.0, 1.0, 1.0, uniform * libm::exp(log_sum));
    while sum < wanted
        && term > 0.0
        && let Some(ratio) = ratios.next()
    {
        term *= ratio;
        (m, sum) = (m + 1.0, sum + term);
        if sum > LARGE {
            (term, sum, log_scale) = (term / LARGE, sum / LARGE, log_scale + libm::log(LARGE));
            wanted = uniform * libm::exp(log_sum - log_scale);
        }
    }
    m
}

/// One routine for each form of series, so that equal series are one node.
#[derive(Default)]
pub struct Routines {
    forms: Vec<Arc<Summing>>,
    polynomial: Arc<Polynomial>,
}

impl Routines {
    /// There must be no more rising shifts than falling ones.
    pub fn series(&mut self, slope: Expr, last: f64, mut shifts: [Vec<Expr>; 2]) -> Series {
        let order = |x: &Expr| (x.index(), x.as_constant().map(f64::to_bits));
        shifts.iter_mut().for_each(|side| side.sort_by_key(order));
        if last == f64::INFINITY
            && let Some(closed) = poisson::series(slope, &shifts[0], &shifts[1], &self.polynomial)
        {
            return closed;
        }
        let (rising, inputs) =
            (shifts[0].len(), [vec![slope, last.into()], shifts.concat()].concat());
        let varying = (LEADING..inputs.len()).filter(|&at| !inputs[at].is_constant()).collect();
        let form = Summing { rising, varying };
        let known = self.forms.iter().position(|known| **known == form).unwrap_or_else(|| {
            self.forms.push(Arc::new(form));
            self.forms.len() - 1
        });
        let log_sum = Expr::call(self.forms[known].clone(), &inputs)[0];
        let parameters = [vec![log_sum, (rising as f64).into()], inputs].concat();
        Series { log_sum, sampler: draw, parameters }
    }
}

/// Gives the logarithm of the sum, and its derivatives by the slope and the `varying` inputs, but
/// for their signs.
#[derive(PartialEq)]
struct Summing {
    rising: usize,
    varying: Vec<usize>,
}

impl Routine for Summing {
    fn outputs(&self) -> usize {
        2 + self.varying.len()
    }

    fn runner(&self, level: SimdLevel) -> Runner<'_> {
        let (mut sums, mut ceilings) = (vec![[Lanes::ZERO; 2]; self.varying.len()], Vec::new());
        Box::new(move |inputs, outputs, active| {
            let workspace = (&mut sums[..], &mut ceilings);
            dispatch!(level.level(), simd => self.sum(simd, inputs, outputs, active, workspace));
        })
    }

    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], adjoints: &[Expr]) -> Vec<Expr> {
        let mut all = vec![Expr::ZERO; inputs.len()];
        for (&at, &derivative) in [0].iter().chain(&self.varying).zip(&outputs[1..]) {
            let sign = if at < LEADING + self.rising { 1.0 } else { -1.0 };
            all[at] = sign * adjoints[0].mul_or_zero(derivative);
        }
        all
    }

    fn cost(&self) -> usize {
        // Some tens of terms.
        40 * (24 + 4 * self.rising + 20 * self.varying.len())
    }
}

#[inline(always)]
fn ratio<S: Simd>(simd: S, x: f64x8<S>, m: f64x8<S>, shifts: [&[Lanes]; 2]) -> f64x8<S> {
    let mut products = [f64x8::splat(simd, 1.0); 2];
    for (product, shifts) in products.iter_mut().zip(shifts) {
        for shift in shifts {
            *product *= m + shift.load(simd);
        }
    }
    x * (products[0] / products[1])
}

impl Summing {
    /// For each varying shift, `sums` has the derivative of the logarithm of the current term, and
    /// the sum of the terms times that.
    #[inline(always)]
    fn sum<S: Simd>(
        &self,
        simd: S,
        inputs: &[Lanes],
        outputs: &mut [Lanes],
        active: Mask,
        (sums, ceilings): (&mut [[Lanes; 2]], &mut Vec<Lanes>),
    ) {
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        let (x, last) = (exp(inputs[0].load(simd)), inputs[1].load(simd));
        let (rising, falling) = inputs[LEADING..].split_at(self.rising);
        // With these for the rising shifts, no factor of the ratio grows with m.
        ceilings.clear();
        for (above, below) in rising.iter().zip(falling) {
            ceilings.push(above.load(simd).max(below.load(simd)).into());
        }
        let limit = (work::allowance().load(simd) * TERMS_PER_STEP).min(MOST_TERMS).max(0.0);
        let mut failed =
            last.simd_gt(limit) & !ratio(simd, x, limit, [rising, falling]).simd_lt(1.0);
        let mut taken = failed.select(limit + 1.0, zero);
        for &at in &self.varying {
            failed = failed | !inputs[at].load(simd).simd_gt(0.0);
        }
        sums.fill([Lanes::ZERO; 2]);

        let (mut m, mut term, mut sum, mut moment, mut log_scale) = (zero, one, one, zero, zero);
        let mut live = active.load(simd) & !failed & m.simd_lt(last);
        while !(!live).all_true() {
            term = live.select(term * ratio(simd, x, m, [rising, falling]), zero);
            for (&at, [slope, total]) in self.varying.iter().zip(sums.iter_mut()) {
                let next = slope.load(simd) + 1.0 / (m + inputs[at].load(simd));
                (*slope, *total) = (next.into(), term.mul_add(next, total.load(simd)).into());
            }
            m += 1.0;
            (sum, moment, taken) = (sum + term, term.mul_add(m, moment), live.select(m, taken));
            let is_large = live & sum.simd_gt(LARGE);
            if !(!is_large).all_true() {
                let scale = is_large.select(one / LARGE, one);
                (term, sum, moment) = (term * scale, sum * scale, moment * scale);
                log_scale -= log(scale);
                for [_, total] in sums.iter_mut() {
                    *total = (total.load(simd) * scale).into();
                }
            }
            let is_small = live & term.simd_le(sum * ROUNDING);
            if !(!is_small).all_true() {
                let bound = ratio(simd, x, m, [&ceilings[..], falling]);
                live &= !(is_small & (term * bound).simd_lt(sum * ROUNDING * (1.0 - bound)));
            }
            live &= m.simd_lt(last);
            failed = failed | (live & m.simd_gt(limit));
            live &= !failed;
        }
        work::spend((taken / TERMS_PER_STEP).into());

        outputs[0] = failed.select(one * f64::INFINITY, log(sum) + log_scale).into();
        let totals = [moment.into()].into_iter().chain(sums.iter().map(|pair| pair[1]));
        for (output, total) in outputs[1..].iter_mut().zip(totals) {
            *output = (Lanes::load(total, simd) / sum).into();
        }
    }
}
