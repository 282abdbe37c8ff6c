//! Functions composed of the graph's primitives, so that they run on all lanes at once.

use std::f64::consts::LN_2;

use mcmc_graph::Expr;
use mcmc_numerics::special::HALF_LN_TAU;

/// From here on, Stirling's series needs one term for twelve decimals.
const STIRLING_FROM: f64 = 2000.0;

/// [`Expr::select`], building only the side that a constant `test` picks.
#[inline]
pub fn branch(test: Expr, yes: impl FnOnce() -> Expr, no: impl FnOnce() -> Expr) -> Expr {
    match test.as_constant() {
        Some(0.0) => no(),
        Some(_) => yes(),
        None => test.select(yes(), no()),
    }
}

/// `value` in its domain, and NaN outside.
pub fn only_if(in_domain: Expr, value: Expr) -> Expr {
    in_domain.select(value, f64::NAN)
}

/// Rounds towards zero.
pub fn trunc(x: Expr) -> Expr {
    x.quotient(1.0)
}

/// x log y, but 0 if both are 0.
pub fn lmultiply(x: Expr, y: Expr) -> Expr {
    branch(x.is_zero().and(y.is_zero()), || Expr::ZERO, || x * y.log())
}

/// log(1 - eˣ), by the two cases of Mächler (2012).
pub fn log1m_exp(x: Expr) -> Expr {
    branch(x.gt(-LN_2), || (-x.expm1()).log(), || x.exp().log1m())
}

/// log(eˣ - eʸ)
pub fn log_diff_exp(x: Expr, y: Expr) -> Expr {
    branch(y.equals(f64::NEG_INFINITY), || x, || x + log1m_exp(y - x))
}

/// The log-odds.
pub fn logit(p: Expr) -> Expr {
    p.log() - p.log1m()
}

/// log(1 / (1 + e⁻ˣ))
pub fn log_inv_logit(x: Expr) -> Expr {
    -(-x).log1p_exp()
}

/// log(inv_logit(x) - inv_logit(y))
pub fn log_inv_logit_diff(x: Expr, y: Expr) -> Expr {
    log1m_exp(y - x) - (-x).log1p_exp() - y.log1p_exp()
}

/// log(1 - exp(-eˣ)), also where eˣ underflows.
pub fn log_inv_cloglog(x: Expr) -> Expr {
    branch(x.lt(-40.0), || x, || log1m_exp(-x.exp()))
}

/// Φ(x). Going through its logarithm keeps the tails of `log(Phi(x))` and `log1m(Phi(x))`.
pub fn phi(x: Expr) -> Expr {
    x.as_constant().map_or_else(|| x.log_phi().exp(), |x| mcmc_numerics::special::phi(x).into())
}

/// The log probability of an outcome that is 0 or 1.
pub fn log_bernoulli(outcome: Expr, chance: Expr) -> Expr {
    branch(outcome, || chance.log(), || chance.log1m())
}

/// log Γ(x + n) - log Γ(x). For a large `x` that difference cancels, so it is taken inside
/// Stirling's series.
pub fn log_rising_factorial(x: Expr, n: Expr) -> Expr {
    if n.is(0.0) {
        return Expr::ZERO;
    }
    let end = x + n;
    let grows = n.as_constant().is_some_and(|n| n > 0.0);
    let stirling =
        || (x - 0.5) * (n / x).log1p() + n * (end.log() - 1.0 - (x * end).recip() / 12.0);
    branch(if grows { x } else { x.min(end) }.gt(STIRLING_FROM), stirling, || {
        end.lgamma() - x.lgamma()
    })
}

/// log(xˣ e⁻ˣ / Γ(x))
pub fn log_gamma_peak(x: Expr) -> Expr {
    let stirling = || 0.5 * x.log() - HALF_LN_TAU - x.recip() / 12.0;
    branch(x.gt(STIRLING_FROM), stirling, || x * x.log() - x - x.lgamma())
}

/// The log density of a gamma distribution, as its fall from the mean, so that no large terms
/// cancel (Loader 2000).
pub fn gamma_around_mean(y: Expr, shape: Expr, rate: Expr) -> Expr {
    let scale = rate / shape;
    let ratio = y * scale;
    let excess = ratio - 1.0;
    let series = || {
        let step = |sum: Expr, power: i32| -1.0 / f64::from(power) - excess * sum;
        excess.square() * (2..10).rev().fold(Expr::ZERO, step)
    };
    let log_ratio = || branch(ratio.gt(0.01), || ratio.log(), || y.log() + scale.log());
    let fall = branch(excess.abs().lt(0.01), series, || log_ratio() - excess);
    (shape - 1.0).mul_or_zero(fall) - excess + scale.log() + log_gamma_peak(shape)
}

/// The log density of a Dirichlet distribution in the same way, from each share and concentration.
pub fn dirichlet_around_mean(parts: impl IntoIterator<Item = (Expr, Expr)>, total: Expr) -> Expr {
    let each = parts.into_iter().map(|(share, alpha)| gamma_around_mean(share, alpha, total));
    each.fold(-log_gamma_peak(total), |sum, term| sum + term)
}

/// The logarithm of the beta function.
pub fn lbeta(a: Expr, b: Expr) -> Expr {
    let (small, large) = (a.lt(b).select(a, b), a.lt(b).select(b, a));
    only_if(small.ge(0.0), small.lgamma() - log_rising_factorial(large, small))
}

/// The logarithm of the binomial coefficient, for -1 ≤ k ≤ n + 1.
pub fn lchoose(n: Expr, k: Expr) -> Expr {
    let k = (n - k).lt(k).select(n - k, k);
    log_rising_factorial(n - k + 1.0, k) - log_factorial(k)
}

/// log n!
pub fn log_factorial(n: Expr) -> Expr {
    (n + 1.0).lgamma()
}
