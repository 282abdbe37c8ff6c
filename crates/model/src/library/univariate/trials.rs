//! Discrete distributions with an upper bound.

use mcmc_graph::Expr;

use super::domain::Domain::*;
use super::family::{Family, families};
use super::sampling;
use super::side::Side;
use super::terms::{terms, within};
use crate::library::Builtin;
use crate::library::scalar::formulas::{
    branch, lchoose, log_bernoulli, log_rising_factorial, logit,
};
use crate::library::scalar::special::beta_binomial_lcdf;

pub static TABLE: &[Builtin] = families! {
    bernoulli(ints | reals) = BERNOULLI: lpmf cdf lcdf lccdf rng;
    bernoulli_logit(ints | reals) = BERNOULLI_LOGIT: lpmf rng;
    binomial(ints | ints, reals) = BINOMIAL: lpmf cdf lcdf lccdf rng;
    binomial_logit(ints | ints, reals) = BINOMIAL_LOGIT: lpmf;
    beta_binomial(ints | ints, reals, reals) = BETA_BINOMIAL: lpmf cdf lcdf lccdf rng;
    hypergeometric(ints | ints, ints, ints) = HYPERGEOMETRIC: lpmf rng;
    discrete_range(ints | ints, ints) = DISCRETE_RANGE: lpmf cdf lcdf lccdf rng;
};

/// A tail of a distribution whose greatest value is `last`.
fn up_to(last: Expr, n: Expr, side: Side, inside: impl FnOnce() -> Expr) -> Expr {
    branch(n.ge(last), || side.above_support(), inside)
}

/// By chance.
pub const BERNOULLI: Family<1> = Family {
    variate: Binary,
    parameters: [("theta", Unit)],
    density: |y, [theta]| terms(log_bernoulli(y, theta)),
    tail: |y, [theta], side| {
        up_to(Expr::ONE, y, side, || log_bernoulli(side.choose(Expr::ZERO, Expr::ONE), theta))
    },
    draw: |stream, [theta]| sampling::bernoulli(stream, theta),
    ..Family::BLANK
};

pub(super) const BERNOULLI_LOGIT: Family<1> = Family {
    variate: Binary,
    parameters: [("alpha", Real)],
    density: |y, [alpha]| terms(-((1.0 - 2.0 * y) * alpha).log1p_exp()),
    draw: |stream, [alpha]| f64::from(sampling::logistic(stream) < alpha),
    ..Family::BLANK
};

/// By trials and chance.
pub const BINOMIAL: Family<2> = Family {
    variate: Count,
    parameters: [("N", Count), ("theta", Unit)],
    support: Some(("must be at most N", |n, [trials, _]| n.le(trials))),
    density: |n, [trials, theta]| {
        terms(n.mul_or_zero(theta.log()))
            + (trials - n).mul_or_zero(theta.log1m())
            + lchoose(trials, n)
    },
    tail: |n, [trials, theta], side| {
        up_to(trials, n, side, || (!side).beta(n + 1.0, trials - n, logit(theta)))
    },
    draw: |stream, [trials, theta]| sampling::binomial(stream, trials, theta),
    ..Family::BLANK
};

pub(super) const BINOMIAL_LOGIT: Family<2> = Family {
    variate: Count,
    parameters: [("N", Count), ("alpha", Real)],
    support: BINOMIAL.support,
    density: |n, [trials, alpha]| {
        terms(lchoose(trials, n))
            + (-n).mul_or_zero((-alpha).log1p_exp())
            + (n - trials).mul_or_zero(alpha.log1p_exp())
    },
    ..Family::BLANK
};

/// By trials and the two shapes.
pub const BETA_BINOMIAL: Family<3> = Family {
    variate: Integer,
    parameters: [("N", Count), ("alpha", Positive), ("beta", Positive)],
    density: |n, [trials, alpha, beta]| {
        within(n.ge(0.0).and(n.le(trials)), || {
            terms(log_rising_factorial(alpha, n)) + log_rising_factorial(beta, trials - n)
                - log_rising_factorial(alpha + beta, trials)
                + lchoose(trials, n)
        })
    },
    tail: |n, [trials, alpha, beta], side| match side {
        Side::Lower => beta_binomial_lcdf(n, trials, alpha, beta),
        Side::Upper => beta_binomial_lcdf(trials - n - 1.0, trials, beta, alpha),
    },
    draw: |stream, [trials, alpha, beta]| {
        let chance = sampling::beta(stream, alpha, beta);
        sampling::binomial(stream, trials, chance)
    },
    ..Family::BLANK
};

const HYPERGEOMETRIC: Family<3> = Family {
    variate: Count,
    parameters: [("N", Count), ("a", Count), ("b", Count)],
    relation: Some(("N must be at most a + b", |[drawn, a, b]| drawn.le(a + b))),
    support: Some(("must be at least N - b, and at most N and a", |n, [drawn, a, b]| {
        n.ge(drawn - b).and(n.le(drawn.min(a)))
    })),
    density: |n, [drawn, a, b]| {
        terms(lchoose(a, n)) + lchoose(b, drawn - n) - lchoose(a + b, drawn)
    },
    draw: |stream, [drawn, a, b]| sampling::hypergeometric(stream, drawn, a, a + b),
    ..Family::BLANK
};

const DISCRETE_RANGE: Family<2> = Family {
    variate: Integer,
    parameters: [("l", Integer), ("u", Integer)],
    relation: Some(("l must be at most u", |[low, high]| low.le(high))),
    density: |y, [low, high]| {
        within(y.ge(low).and(y.le(high)), || terms(-(high - low + 1.0).log()))
    },
    tail: |y, [low, high], side| {
        let size = high - low + 1.0;
        (side.choose(y - low + 1.0, high - y).max(0.0).min(size) / size).log()
    },
    draw: |stream, [low, high]| low + stream.below((high - low + 1.0).max(1.0) as usize) as f64,
    ..Family::BLANK
};
