//! Discrete distributions without an upper bound.

use libm::{exp, log1p};
use mcmc_graph::Expr;

use super::domain::Domain::*;
use super::family::{Family, families};
use super::sampling;
use super::side::Side;
use super::terms::{Terms, terms};
use crate::library::Builtin;
use crate::library::scalar::formulas::{lbeta, log_factorial, log_rising_factorial};
use crate::library::scalar::special::{beta_neg_binomial_lccdf, beta_neg_binomial_lcdf};

pub static TABLE: &[Builtin] = families! {
    poisson(ints | reals) = POISSON: lpmf cdf lcdf lccdf rng;
    poisson_log(ints | reals) = POISSON_LOG: lpmf rng;
    neg_binomial(ints | reals, reals) = NEG_BINOMIAL: lpmf cdf lcdf lccdf rng;
    neg_binomial_2(ints | reals, reals) = NEG_BINOMIAL_2: lpmf cdf lcdf lccdf rng;
    neg_binomial_2_log(ints | reals, reals) = NEG_BINOMIAL_2_LOG: lpmf rng;
    beta_neg_binomial(ints | reals, reals, reals) = BETA_NEG_BINOMIAL: lpmf cdf lcdf lccdf rng;
    yule_simon(ints | reals) = YULE_SIMON: lpmf cdf lcdf lccdf rng;
};

/// By mean.
pub const POISSON: Family<1> = Family {
    variate: Count,
    parameters: [("lambda", NonNegative)],
    density: |n, [lambda]| terms(n.mul_or_zero(lambda.log())) - lambda - log_factorial(n),
    tail: |n, [lambda], side| (!side).gamma(n + 1.0, lambda),
    draw: |stream, [lambda]| sampling::poisson(stream, lambda),
    ..Family::BLANK
};

pub(super) const POISSON_LOG: Family<1> = Family {
    variate: Count,
    parameters: [("alpha", Real)],
    density: |n, [alpha]| terms(n.mul_or_zero(alpha)) - alpha.exp() - log_factorial(n),
    draw: |stream, [alpha]| sampling::poisson(stream, exp(alpha)),
    ..Family::BLANK
};

/// The logarithm of the number of ways to put `n` failures before `successes` successes.
fn arrangements(n: Expr, successes: Expr) -> Terms {
    terms(log_rising_factorial(successes, n)) - log_factorial(n)
}

/// By shape and inverse scale.
pub const NEG_BINOMIAL: Family<2> = Family {
    variate: Count,
    parameters: [("alpha", Positive), ("beta", Positive)],
    density: |n, [alpha, beta]| {
        arrangements(n, alpha) - alpha * beta.recip().log1p() - n * beta.log1p()
    },
    tail: |n, [alpha, beta], side| side.beta(alpha, n + 1.0, beta.log()),
    draw: |stream, [alpha, beta]| sampling::neg_binomial(stream, alpha, 1.0 / beta),
    ..Family::BLANK
};

const NEG_BINOMIAL_2: Family<2> = Family {
    variate: Count,
    parameters: [("mu", Positive), ("phi", Positive)],
    density: |n, [mu, phi]| {
        arrangements(n, phi) - phi * (mu / phi).log1p() - n.mul_or_zero((phi / mu).log1p())
    },
    tail: |n, [mu, phi], side| side.beta(phi, n + 1.0, phi.log() - mu.log()),
    draw: |stream, [mu, phi]| sampling::neg_binomial(stream, phi, mu / phi),
    ..Family::BLANK
};

pub(super) const NEG_BINOMIAL_2_LOG: Family<2> = Family {
    variate: Count,
    parameters: [("eta", Finite), ("phi", Logged)],
    density: |n, [eta, phi]| {
        let log_odds = eta - phi.log();
        arrangements(n, phi) + n * log_odds - (n + phi) * log_odds.log1p_exp()
    },
    draw: |stream, [eta, phi]| sampling::neg_binomial(stream, phi, exp(eta) / phi),
    ..Family::BLANK
};

const BETA_NEG_BINOMIAL: Family<3> = Family {
    variate: Count,
    parameters: [("r", Positive), ("alpha", Positive), ("beta", Positive)],
    density: |n, [r, alpha, beta]| {
        // It is symmetric in these two, and the terms that cancel grow with the first alone.
        let (less, more) = (r.lt(beta).select(r, beta), r.lt(beta).select(beta, r));
        arrangements(n, r) + log_rising_factorial(beta, n) + log_rising_factorial(alpha, less)
            - log_rising_factorial(alpha + more, less + n)
    },
    tail: |n, [r, alpha, beta], side| match side {
        Side::Lower => beta_neg_binomial_lcdf(n, r, alpha, beta),
        Side::Upper => beta_neg_binomial_lccdf(n, r, alpha, beta),
    },
    draw: |stream, [r, alpha, beta]| {
        let odds = exp(stream.log_gamma(beta) - stream.log_gamma(alpha));
        sampling::neg_binomial(stream, r, odds)
    },
    ..Family::BLANK
};

const YULE_SIMON: Family<1> = Family {
    variate: Rank,
    parameters: [("alpha", Logged)],
    density: |n, [alpha]| terms(alpha.log()) + lbeta(n, alpha + 1.0),
    tail: |n, [alpha], side| side.given_upper(n.log() + lbeta(n, alpha + 1.0)),
    // A geometric count whose chance of success is the exponential of an exponential draw.
    draw: |stream, [alpha]| {
        let chance = exp(-stream.exponential() / alpha);
        1.0 + (stream.exponential() / -log1p(-chance)).floor()
    },
    ..Family::BLANK
};
