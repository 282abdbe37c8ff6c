//! Continuous distributions with a lower bound.

use libm::{exp, expm1, pow};
use mcmc_graph::Expr;
use mcmc_numerics::special::HALF_LN_TAU;

use super::domain::Domain::*;
use super::domain::{is_non_negative, is_positive};
use super::family::{Concentrated, Family, families};
use super::sampling;
use super::side::Side;
use super::terms::{Terms, terms, within};
use crate::library::Builtin;
use crate::library::scalar::formulas::{branch, gamma_around_mean, log_inv_logit};

pub static TABLE: &[Builtin] = families! {
    lognormal(reals | reals, reals) = LOGNORMAL: lpdf cdf lcdf lccdf rng;
    exponential(reals | reals) = EXPONENTIAL: lpdf cdf lcdf lccdf rng;
    gamma(reals | reals, reals) = GAMMA: lpdf cdf lcdf lccdf rng;
    chi_square(reals | reals) = CHI_SQUARE: lpdf cdf lcdf lccdf rng;
    inv_gamma(reals | reals, reals) = INV_GAMMA: lpdf cdf lcdf lccdf rng;
    inv_chi_square(reals | reals) = INV_CHI_SQUARE: lpdf cdf lcdf lccdf rng;
    scaled_inv_chi_square(reals | reals, reals) = SCALED_INV_CHI_SQUARE: lpdf cdf lcdf lccdf rng;
    weibull(reals | reals, reals) = WEIBULL: lpdf cdf lcdf lccdf rng;
    frechet(reals | reals, reals) = FRECHET: lpdf cdf lcdf lccdf rng;
    rayleigh(reals | reals) = RAYLEIGH: lpdf cdf lcdf lccdf rng;
    loglogistic(reals | reals, reals) = LOGLOGISTIC: lpdf cdf rng;
    pareto(reals | reals, reals) = PARETO: lpdf cdf lcdf lccdf rng;
    pareto_type_2(reals | reals, reals, reals) = LOMAX: lpdf cdf lcdf lccdf rng;
};

/// By the mean and standard deviation of the logarithm.
pub const LOGNORMAL: Family<2> = Family {
    variate: NonNegative,
    parameters: [("mu", Finite), ("sigma", Logged)],
    density: |y, [mu, sigma]| {
        within(is_positive(y), || {
            terms(-0.5 * ((y.log() - mu) / sigma).square()) - sigma.log() - y.log() - HALF_LN_TAU
        })
    },
    tail: |y, [mu, sigma], side| side.mirror((y.log() - mu) / sigma).log_phi(),
    draw: |stream, [mu, sigma]| exp(mu + sigma * stream.normal()),
    ..Family::BLANK
};

/// By rate.
pub const EXPONENTIAL: Family<1> = Family {
    variate: NonNegative,
    parameters: [("beta", Logged)],
    density: |y, [beta]| terms(beta.log()) - beta * y,
    tail: |y, [beta], side| side.given_upper(-(beta * y)),
    draw: |stream, [beta]| stream.exponential() / beta,
    ..Family::BLANK
};

fn gamma_density(y: Expr, shape: Expr, rate: Expr) -> Terms {
    terms((shape - 1.0).mul_or_zero(y.log())) - rate * y + shape * rate.log() - shape.lgamma()
}

/// By shape and rate.
pub const GAMMA: Family<2> = Family {
    variate: Positive,
    parameters: [("alpha", Positive), ("beta", Logged)],
    density: |y, [alpha, beta]| gamma_density(y, alpha, beta),
    concentrated: Some(Concentrated {
        is_conjugate: true,
        shape: |[alpha, _]| alpha,
        density: |y, [alpha, beta]| gamma_around_mean(y, alpha, beta),
    }),
    tail: |y, [alpha, beta], side| side.gamma(alpha, beta * y),
    draw: |stream, [alpha, beta]| stream.gamma(alpha) / beta,
    ..Family::BLANK
};

/// By degrees of freedom.
pub const CHI_SQUARE: Family<1> = Family {
    variate: NonNegative,
    parameters: [("nu", Positive)],
    density: |y, [nu]| gamma_density(y, 0.5 * nu, 0.5.into()),
    concentrated: Some(Concentrated {
        is_conjugate: true,
        shape: |[nu]| nu,
        density: |y, [nu]| gamma_around_mean(y, 0.5 * nu, 0.5.into()),
    }),
    tail: |y, [nu], side| side.gamma(0.5 * nu, 0.5 * y),
    draw: |stream, [nu]| sampling::chi_square(stream, nu),
    ..Family::BLANK
};

fn inv_gamma_density(y: Expr, shape: Expr, scale: Expr) -> Terms {
    within(is_positive(y), || {
        terms(-(shape + 1.0) * y.log()) - scale / y + shape * scale.log() - shape.lgamma()
    })
}

fn inv_gamma_around_mean(y: Expr, shape: Expr, scale: Expr) -> Expr {
    let inside = || gamma_around_mean(y.recip(), shape, scale) - 2.0 * y.log();
    branch(is_positive(y), inside, || Expr::NEG_INFINITY)
}

const INV_GAMMA: Family<2> = Family {
    variate: HalfLine,
    parameters: [("alpha", Positive), ("beta", Positive)],
    density: |y, [alpha, beta]| inv_gamma_density(y, alpha, beta),
    concentrated: Some(Concentrated {
        is_conjugate: true,
        shape: |[alpha, _]| alpha,
        density: |y, [alpha, beta]| inv_gamma_around_mean(y, alpha, beta),
    }),
    tail: |y, [alpha, beta], side| (!side).gamma(alpha, beta / y),
    draw: |stream, [alpha, beta]| beta / stream.gamma(alpha),
    ..Family::BLANK
};

const INV_CHI_SQUARE: Family<1> = Family {
    variate: HalfLine,
    parameters: [("nu", Positive)],
    density: |y, [nu]| inv_gamma_density(y, 0.5 * nu, 0.5.into()),
    concentrated: Some(Concentrated {
        is_conjugate: true,
        shape: |[nu]| nu,
        density: |y, [nu]| inv_gamma_around_mean(y, 0.5 * nu, 0.5.into()),
    }),
    tail: |y, [nu], side| (!side).gamma(0.5 * nu, 0.5 / y),
    draw: |stream, [nu]| 1.0 / sampling::chi_square(stream, nu),
    ..Family::BLANK
};

const SCALED_INV_CHI_SQUARE: Family<2> = Family {
    variate: HalfLine,
    parameters: [("nu", Positive), ("sigma", Positive)],
    density: |y, [nu, sigma]| inv_gamma_density(y, 0.5 * nu, 0.5 * nu * sigma.square()),
    concentrated: Some(Concentrated {
        is_conjugate: true,
        shape: |[nu, _]| nu,
        density: |y, [nu, sigma]| inv_gamma_around_mean(y, 0.5 * nu, 0.5 * nu * sigma.square()),
    }),
    tail: |y, [nu, sigma], side| (!side).gamma(0.5 * nu, 0.5 * nu * sigma.square() / y),
    draw: |stream, [nu, sigma]| nu * sigma * sigma / sampling::chi_square(stream, nu),
    ..Family::BLANK
};

/// By shape and scale.
pub const WEIBULL: Family<2> = Family {
    variate: HalfLine,
    parameters: [("alpha", Logged), ("sigma", Logged)],
    density: |y, [alpha, sigma]| {
        within(is_non_negative(y), || {
            let log_ratio = y.log() - sigma.log();
            terms((alpha - 1.0).mul_or_zero(y.log())) - alpha * sigma.log() + alpha.log()
                - if y.is(0.0) { y } else { (alpha * log_ratio).exp() }
        })
    },
    tail: |y, [alpha, sigma], side| side.given_log_hazard(alpha * (y.log() - sigma.log())),
    draw: |stream, [alpha, sigma]| sigma * pow(stream.exponential(), 1.0 / alpha),
    ..Family::BLANK
};

const FRECHET: Family<2> = Family {
    variate: Logged,
    parameters: [("alpha", Logged), ("sigma", Logged)],
    density: |y, [alpha, sigma]| {
        let z = alpha * (sigma.log() - y.log());
        terms(z - z.exp()) + alpha.log() - y.log()
    },
    tail: |y, [alpha, sigma], side| (!side).given_log_hazard(alpha * (sigma.log() - y.log())),
    draw: |stream, [alpha, sigma]| sigma * pow(stream.exponential(), -1.0 / alpha),
    ..Family::BLANK
};

const RAYLEIGH: Family<1> = Family {
    variate: Logged,
    parameters: [("sigma", Logged)],
    density: |y, [sigma]| terms(-0.5 * (y / sigma).square()) - 2.0 * sigma.log() + y.log(),
    tail: |y, [sigma], side| side.given_upper(-0.5 * (y / sigma).square()),
    draw: |stream, [sigma]| sigma * (2.0 * stream.exponential()).sqrt(),
    ..Family::BLANK
};

const LOGLOGISTIC: Family<2> = Family {
    variate: Logged,
    parameters: [("alpha", Logged), ("beta", Logged)],
    density: |y, [alpha, beta]| {
        let z = beta * (y.log() - alpha.log());
        terms(z - 2.0 * z.log1p_exp()) + beta.log() - y.log()
    },
    tail: |y, [alpha, beta], side| log_inv_logit(side.mirror(beta * (y.log() - alpha.log()))),
    draw: |stream, [alpha, beta]| alpha * exp(sampling::logistic(stream) / beta),
    ..Family::BLANK
};

/// By least value and shape.
pub const PARETO: Family<2> = Family {
    variate: HalfLine,
    parameters: [("y_min", Positive), ("alpha", Positive)],
    density: |y, [y_min, alpha]| {
        within(y.ge(y_min), || terms(alpha * (y_min.log() - y.log())) + alpha.log() - y.log())
    },
    tail: |y, [y_min, alpha], side| {
        let inside = || side.given_upper(-alpha * ((y - y_min) / y_min).log1p());
        branch(y.le(y_min), || side.below_support(), inside)
    },
    draw: |stream, [y_min, alpha]| y_min * exp(stream.exponential() / alpha),
    ..Family::BLANK
};

const LOMAX: Family<3> = Family {
    parameters: [("mu", Finite), ("lambda", Logged), ("alpha", Logged)],
    support: Some(("must be at least mu", |y, [mu, _, _]| y.ge(mu))),
    density: |y, [mu, lambda, alpha]| {
        terms(-(alpha + 1.0) * ((y - mu) / lambda).log1p()) + alpha.log() - lambda.log()
    },
    tail: |y, [mu, lambda, alpha], side| {
        let inside = || side.given_upper(-alpha * ((y - mu) / lambda).log1p());
        branch(y.le(mu), || side.below_support(), inside)
    },
    draw: |stream, [mu, lambda, alpha]| mu + lambda * expm1(stream.exponential() / alpha),
    ..Family::BLANK
};
