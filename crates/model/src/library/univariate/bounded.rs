//! Continuous distributions on an interval or on the circle.

use std::f64::consts::{PI, TAU};

use mcmc_graph::Expr;
use mcmc_numerics::special::HALF_LN_TAU;

use super::domain::Domain::*;
use super::family::{Concentrated, Family, families};
use super::sampling;
use super::side::Side;
use super::terms::{Terms, terms, within};
use crate::library::Builtin;
use crate::library::scalar::formulas::{branch, dirichlet_around_mean, logit};
use crate::library::scalar::special::{log_bessel_i_scaled, sin, von_mises_log_arc};

pub static TABLE: &[Builtin] = families! {
    uniform(reals | reals, reals) = UNIFORM: lpdf cdf lcdf lccdf rng;
    beta(reals | reals, reals) = BETA: lpdf cdf lcdf lccdf rng;
    beta_proportion(reals | reals, reals) = BETA_PROPORTION: lpdf lcdf lccdf rng;
    von_mises(reals | reals, reals) = VON_MISES: lpdf cdf lcdf lccdf rng;
};

/// A tail of a distribution that lies between `low` and `high`.
fn between(low: Expr, high: Expr, y: Expr, side: Side, inside: impl FnOnce() -> Expr) -> Expr {
    let above_low = || branch(y.ge(high), || side.above_support(), inside);
    branch(y.le(low), || side.below_support(), above_low)
}

/// By its ends.
pub const UNIFORM: Family<2> = Family {
    parameters: [("alpha", Finite), ("beta", Finite)],
    relation: Some(("alpha must be less than beta", |[alpha, beta]| alpha.lt(beta))),
    density: |y, [alpha, beta]| {
        within(y.ge(alpha).and(y.le(beta)), || terms(-(beta - alpha).log()))
    },
    tail: |y, [alpha, beta], side| {
        between(alpha, beta, y, side, || (side.choose(y - alpha, beta - y) / (beta - alpha)).log())
    },
    draw: |stream, [alpha, beta]| alpha + (beta - alpha) * stream.uniform(),
    ..Family::BLANK
};

fn beta_density(y: Expr, a: Expr, b: Expr, total: Expr) -> Terms {
    terms((a - 1.0).mul_or_zero(y.log())) + (b - 1.0).mul_or_zero(y.log1m()) + total.lgamma()
        - a.lgamma()
        - b.lgamma()
}

/// By its two shapes.
pub const BETA: Family<2> = Family {
    variate: Unit,
    parameters: [("alpha", Positive), ("beta", Positive)],
    density: |y, [alpha, beta]| beta_density(y, alpha, beta, alpha + beta),
    concentrated: Some(Concentrated {
        is_conjugate: true,
        shape: |[alpha, beta]| alpha + beta,
        density: |y, [a, b]| dirichlet_around_mean([(y, a), (1.0 - y, b)], a + b),
    }),
    tail: |y, [alpha, beta], side| side.beta(alpha, beta, logit(y)),
    draw: |stream, [alpha, beta]| sampling::beta(stream, alpha, beta),
    ..Family::BLANK
};

const BETA_PROPORTION: Family<2> = Family {
    variate: Unit,
    parameters: [("mu", Unit), ("kappa", Positive)],
    density: |y, [mu, kappa]| beta_density(y, mu * kappa, (1.0 - mu) * kappa, kappa),
    concentrated: Some(Concentrated {
        is_conjugate: true,
        shape: |[_, kappa]| kappa,
        density: |y, [mu, kappa]| {
            dirichlet_around_mean([(y, mu * kappa), (1.0 - y, (1.0 - mu) * kappa)], kappa)
        },
    }),
    tail: |y, [mu, kappa], side| side.beta(mu * kappa, (1.0 - mu) * kappa, logit(y)),
    draw: |stream, [mu, kappa]| sampling::beta(stream, mu * kappa, (1.0 - mu) * kappa),
    ..Family::BLANK
};

const VON_MISES: Family<2> = Family {
    variate: Finite,
    parameters: [("mu", Finite), ("kappa", NonNegative)],
    density: |y, [mu, kappa]| {
        terms(-2.0 * kappa * sin(0.5 * (y - mu)).square())
            - log_bessel_i_scaled(Expr::ZERO, kappa)
            - 2.0 * HALF_LN_TAU
    },
    // As in Stan, the circle is cut at ±π wherever the mean is.
    tail: |y, [mu, kappa], side| {
        let (from, to) = side.choose((Expr::constant(-PI), y), (y, PI.into()));
        between((-PI).into(), PI.into(), y, side, || von_mises_log_arc(from - mu, to - mu, kappa))
    },
    draw: |stream, [mu, kappa]| mu.rem_euclid(TAU) + sampling::von_mises(stream, kappa),
    ..Family::BLANK
};
