//! Quantiles of any distribution with tails, and exact draws between limits.

use std::f64::consts::LN_2;

use mcmc_graph::Expr;
use mcmc_model::context::Context;
use mcmc_model::library::parts::{Side, log_diff_exp};
use mcmc_numerics::random::Stream;

use super::scalar::{LINE, Scalar, Univariate};

/// Plain draws that are tried before a tail is inverted, which costs some seventy tails.
const ATTEMPTS: usize = 8;
/// A probability that reaches a step of a discrete distribution but for this rounding counts.
const FUZZ: f64 = 1e-13;

pub fn number(x: Expr) -> f64 {
    x.as_constant().unwrap_or(f64::NAN)
}

/// A draw, given the limits and then the parameters.
pub fn draw(scalar: &dyn Scalar, stream: &mut Stream, x: &[f64]) -> f64 {
    let mut draws = (0..ATTEMPTS).map(|_| scalar.draw(stream, &x[2..]));
    let hit = draws.find(|y| (x[0]..=x[1]).contains(y));
    hit.unwrap_or_else(|| within(scalar, stream.uniform(), x))
}

/// The quantile at `share` of the mass between the limits, given those and then the parameters.
pub fn within(scalar: &dyn Scalar, share: f64, x: &[f64]) -> f64 {
    let parameters: Vec<Expr> = x[2..].iter().copied().map(Expr::constant).collect();
    let (least, most) = scalar.bounds(&parameters);
    let (mut lower, mut upper) = (x[0].max(number(least)), x[1].min(number(most)));
    if scalar.is_discrete() {
        (lower, upper) = (lower.ceil(), upper.floor());
    }
    if !(lower <= upper && (0.0..=1.0).contains(&share)) || x.iter().any(|x| x.is_nan()) {
        return f64::NAN;
    } else if share == 0.0 || share == 1.0 {
        return if share == 0.0 { lower } else { upper };
    }
    let before = lower - f64::from(scalar.is_discrete());
    let tail = |y: f64, side| scalar.tail(y.into(), &parameters, side);
    // The smaller tail at the answer keeps its digits.
    let target = |side: Side| {
        let (near, far) = side.choose((before, upper), (upper, before));
        let (near, far) = (tail(near, side), tail(far, side));
        let log_share = side.choose(libm::log(share), libm::log1p(-share));
        number(near.log_add_exp(log_diff_exp(far, near) + log_share))
    };
    let (side, target) = match target(Side::Lower) {
        lower if lower < -LN_2 => (Side::Lower, lower),
        _ => (Side::Upper, target(Side::Upper)),
    };
    if !target.is_finite() {
        return f64::NAN;
    } else if let Some(y) = scalar.inverse(target.into(), &parameters, side) {
        return number(y).clamp(lower, upper);
    }
    let fuzz = if scalar.is_discrete() { FUZZ } else { 0.0 };
    let reaches = |y: f64| {
        let tail = number(tail(y, side));
        side.choose(tail >= target - fuzz, tail <= target + fuzz)
    };
    let start = number(scalar.typical(&parameters)).max(lower).min(upper);
    least_that(reaches, start, (before, upper), scalar.is_discrete())
}

/// The least number above `low` and up to `high` that `reaches`, searched for from `start`.
fn least_that(
    reaches: impl Fn(f64) -> bool,
    start: f64,
    (mut low, mut high): (f64, f64),
    is_whole: bool,
) -> f64 {
    let (mut next, mut step) = (start, (0.25 * start.abs()).max(1.0).ceil());
    while low <= next && next <= high && next.is_finite() {
        if reaches(next) {
            (high, next) = (next, next - step);
        } else {
            (low, next) = (next, next + step);
        }
        step *= 4.0;
    }
    // Floats in their order are integers, so 64 halvings reach any of them.
    let order = |bits: i64| if bits < 0 { i64::MIN - bits } else { bits };
    loop {
        let rank = order(low.to_bits() as i64).midpoint(order(high.to_bits() as i64));
        let middle = match is_whole {
            true => low.midpoint(high).floor(),
            false => f64::from_bits(order(rank) as u64),
        };
        if !(low < middle && middle < high) {
            return high;
        }
        *if reaches(middle) { &mut high } else { &mut low } = middle;
    }
}

impl Univariate {
    /// The quantile at `p`. One that is searched for gets its slopes from a Newton step of length 0.
    pub fn quantile(&'static self, p: Expr, x: &[Expr]) -> Expr {
        if let Some(y) = self.scalar.inverse(p.log(), x, Side::Lower) {
            return y;
        }
        let y = Expr::special(&self.quantile, &[&[p, LINE.0, LINE.1], x].concat());
        if y.is_constant() || self.scalar.is_discrete() {
            return y;
        }
        let gap = p - self.scalar.tail(y, x, Side::Lower).exp();
        let log_density = self.scalar.terms(&mut Context::default(), y, x).total(false);
        y + (gap - gap.shift()) * (-log_density).exp().shift()
    }
}
