//! Continuous distributions on the whole line.

use std::f64::consts::{LN_2, PI};

use mcmc_graph::Expr;
use mcmc_numerics::special::HALF_LN_TAU;

use super::domain::Domain::*;
use super::family::{Concentrated, Family, families};
use super::sampling;
use super::side::Side;
use super::terms::terms;
use crate::library::Builtin;
use crate::library::scalar::formulas::{branch, log_diff_exp, log_inv_logit, log_rising_factorial};
use crate::library::scalar::special::{atan2, skew_normal_lcdf, student_t_lcdf};

pub static TABLE: &[Builtin] = families! {
    std_normal(reals) = STD_NORMAL: lpdf cdf lcdf lccdf rng;
    normal(reals | reals, reals) = NORMAL: lpdf cdf lcdf lccdf rng;
    exp_mod_normal(reals | reals, reals, reals) = EXP_MOD_NORMAL: lpdf cdf lcdf lccdf rng;
    skew_normal(reals | reals, reals, reals) = SKEW_NORMAL: lpdf cdf lcdf lccdf rng;
    student_t(reals | reals, reals, reals) = STUDENT_T: lpdf cdf lcdf lccdf rng;
    cauchy(reals | reals, reals) = CAUCHY: lpdf cdf lcdf lccdf rng;
    double_exponential(reals | reals, reals) = LAPLACE: lpdf cdf lcdf lccdf rng;
    skew_double_exponential(reals | reals, reals, reals) = SKEW_LAPLACE: lpdf cdf lcdf lccdf rng;
    logistic(reals | reals, reals) = LOGISTIC: lpdf cdf lcdf lccdf rng;
    gumbel(reals | reals, reals) = GUMBEL: lpdf cdf lcdf lccdf rng;
};

const LN_PI: f64 = 1.1447298858494002;

const STD_NORMAL: Family<0> = Family {
    density: |y, []| terms(-0.5 * y.square()) - HALF_LN_TAU,
    tail: |y, [], side| side.mirror(y).log_phi(),
    draw: |stream, []| stream.normal(),
    ..Family::BLANK
};

/// By mean and standard deviation.
pub const NORMAL: Family<2> = Family {
    parameters: [("mu", Finite), ("sigma", Logged)],
    density: |y, [mu, sigma]| terms(-0.5 * ((y - mu) / sigma).square()) - sigma.log() - HALF_LN_TAU,
    tail: |y, [mu, sigma], side| side.mirror((y - mu) / sigma).log_phi(),
    draw: |stream, [mu, sigma]| mu + sigma * stream.normal(),
    ..Family::BLANK
};

/// The log probability that a standard normal is below `z`, and above it once an exponential with
/// this rate is added.
fn plainly_carried_past(z: Expr, rate: Expr) -> Expr {
    rate * (0.5 * rate - z) + (z - rate).log_phi()
}

/// The same near the normal limit too, where two squares of the rate cancel and leave the series
/// of Mills' ratio.
fn carried_past(z: Expr, rate: Expr) -> Expr {
    let gap = rate - z;
    let series = || {
        let t = gap.square().recip();
        -0.5 * z.square() - HALF_LN_TAU - gap.log() - t * (1.0 - t * (2.5 - t * (37.0 / 3.0)))
    };
    branch(gap.gt(100.0), series, || plainly_carried_past(z, rate))
}

const EXP_MOD_NORMAL: Family<3> = Family {
    parameters: [("mu", Finite), ("sigma", Positive), ("lambda", Logged)],
    density: |y, [mu, sigma, lambda]| {
        terms(plainly_carried_past((y - mu) / sigma, lambda * sigma)) + lambda.log()
    },
    concentrated: Some(Concentrated {
        is_conjugate: false,
        shape: |[_, sigma, lambda]| (lambda * sigma).square(),
        density: |y, [mu, sigma, lambda]| {
            carried_past((y - mu) / sigma, lambda * sigma) + lambda.log()
        },
    }),
    tail: |y, [mu, sigma, lambda], side| {
        let z = (y - mu) / sigma;
        let carried_past = carried_past(z, lambda * sigma);
        match side {
            Side::Lower => log_diff_exp(z.log_phi(), carried_past),
            Side::Upper => (-z).log_phi().log_add_exp(carried_past),
        }
    },
    draw: |stream, [mu, sigma, lambda]| {
        mu + sigma * stream.normal() + stream.exponential() / lambda
    },
    ..Family::BLANK
};

const SKEW_NORMAL: Family<3> = Family {
    parameters: [("xi", Finite), ("omega", Logged), ("alpha", Finite)],
    density: |y, [xi, omega, alpha]| {
        let z = (y - xi) / omega;
        terms(-0.5 * z.square()) + (alpha * z).log_phi() - omega.log() + (LN_2 - HALF_LN_TAU)
    },
    tail: |y, [xi, omega, alpha], side| {
        skew_normal_lcdf(side.mirror((y - xi) / omega), side.mirror(alpha))
    },
    draw: |stream, [xi, omega, alpha]| {
        xi + omega * (alpha * stream.normal().abs() + stream.normal()) / libm::hypot(1.0, alpha)
    },
    ..Family::BLANK
};

/// By degrees of freedom, location and scale.
pub const STUDENT_T: Family<3> = Family {
    parameters: [("nu", Logged), ("mu", Finite), ("sigma", Logged)],
    density: |y, [nu, mu, sigma]| {
        let height = log_rising_factorial(0.5 * nu, 0.5.into()) - 0.5 * nu.log();
        terms(-0.5 * (nu + 1.0) * (((y - mu) / sigma).square() / nu).log1p()) - sigma.log() + height
            - 0.5 * LN_PI
    },
    tail: |y, [nu, mu, sigma], side| student_t_lcdf(side.mirror((y - mu) / sigma), nu),
    draw: |stream, [nu, mu, sigma]| {
        mu + sigma * stream.normal() * (nu / sampling::chi_square(stream, nu)).sqrt()
    },
    ..Family::BLANK
};

const CAUCHY: Family<2> = Family {
    parameters: [("mu", Finite), ("sigma", Logged)],
    density: |y, [mu, sigma]| terms(-((y - mu) / sigma).square().log1p()) - sigma.log() - LN_PI,
    tail: |y, [mu, sigma], side| {
        let z = side.mirror((y - mu) / sigma);
        let beyond = atan2(1.0.into(), z.lt(0.0).select(-z, z)) / PI;
        branch(z.lt(0.0), || beyond.log(), || beyond.log1m())
    },
    draw: |stream, [mu, sigma]| mu + sigma * libm::tan(PI * (stream.uniform() - 0.5)),
    ..Family::BLANK
};

/// By location and scale.
pub const LAPLACE: Family<2> = Family {
    parameters: [("mu", Finite), ("sigma", Logged)],
    density: |y, [mu, sigma]| terms(-((y - mu).abs() / sigma)) - sigma.log() - LN_2,
    tail: |y, [mu, sigma], side| {
        let z = side.mirror((y - mu) / sigma);
        branch(z.lt(0.0), || z - LN_2, || (0.5 * (-z).exp()).log1m())
    },
    draw: |stream, [mu, sigma]| mu + sigma * (stream.exponential() - stream.exponential()),
    ..Family::BLANK
};

const SKEW_LAPLACE: Family<3> = Family {
    parameters: [("mu", Finite), ("sigma", Logged), ("tau", Unit)],
    density: |y, [mu, sigma, tau]| {
        let z = (y - mu) / sigma;
        terms(-2.0 * (tau - z.lt(0.0)) * z) - sigma.log() + (2.0 * tau * (1.0 - tau)).log()
    },
    tail: |y, [mu, sigma, tau], side| {
        let z = (y - mu) / sigma;
        branch(
            z.lt(0.0),
            || side.given_lower(tau.log() + 2.0 * (1.0 - tau) * z),
            || side.given_upper(tau.log1m() - 2.0 * tau * z),
        )
    },
    draw: |stream, [mu, sigma, tau]| {
        mu + 0.5 * sigma * (stream.exponential() / tau - stream.exponential() / (1.0 - tau))
    },
    ..Family::BLANK
};

/// By location and scale.
pub const LOGISTIC: Family<2> = Family {
    parameters: [("mu", Finite), ("sigma", Logged)],
    density: |y, [mu, sigma]| {
        let z = (y - mu) / sigma;
        terms(z - 2.0 * z.log1p_exp()) - sigma.log()
    },
    tail: |y, [mu, sigma], side| log_inv_logit(side.mirror((y - mu) / sigma)),
    draw: |stream, [mu, sigma]| mu + sigma * sampling::logistic(stream),
    ..Family::BLANK
};

const GUMBEL: Family<2> = Family {
    parameters: [("mu", Finite), ("beta", Logged)],
    density: |y, [mu, beta]| {
        let z = (mu - y) / beta;
        terms(z - z.exp()) - beta.log()
    },
    tail: |y, [mu, beta], side| (!side).given_log_hazard((mu - y) / beta),
    draw: |stream, [mu, beta]| mu - beta * libm::log(stream.exponential()),
    ..Family::BLANK
};
