//! Continuous distributions of one number.

use std::convert::identity;
use std::f64::consts::LN_2;

use libm::exp;
use mcmc_graph::Expr;
use mcmc_model::library::parts::Domain::*;
use mcmc_model::library::parts::*;
use mcmc_numerics::random::Stream;
use mcmc_numerics::special::HALF_LN_TAU;

use super::Entry;
use super::scalar::{Definition, HALF_LINE, UNIT, converted, univariate};
use crate::library::forms::{log_of, split_constant};

pub static TABLE: &[Entry] = univariate! {
    "dbeta" = DBETA;
    "dchisqr" "dchisq" = DCHISQR;
    "ddexp" = DDEXP;
    "dexp" = DEXP;
    "df" = DF;
    "dflat" = DFLAT;
    "dgamma" = DGAMMA;
    "dgen.gamma" "dggamma" "gen.gamma" = DGEN_GAMMA;
    "dlnorm" = DLNORM;
    "dlogis" = DLOGIS;
    "dloglik" = DLOGLIK;
    "dnchisqr" "dnchisq" = DNCHISQR;
    "dnorm" = DNORM;
    "dnt" = DNT;
    "dpar" = DPAR;
    "dscaled.gamma" = DSCALED_GAMMA;
    "dt" = DT;
    "dunif" = DUNIF;
    "dweib" "dweibull" = DWEIB;
};

const LOCATION: [(&str, Domain); 2] = [("mu", Finite), ("tau", Logged)];

fn by_precision([mu, tau]: [Expr; 2]) -> [Expr; 2] {
    [mu, tau.sqrt().recip()]
}

fn by_rate([mu, tau]: [Expr; 2]) -> [Expr; 2] {
    [mu, tau.recip()]
}

/// Linear in the precision. A constant weight stands apart, so that rows share the rest.
pub fn normal(y: Expr, [mu, tau]: [Expr; 2]) -> Terms {
    let (weight, shared) = split_constant(tau);
    terms(-0.5 * weight * (shared * (y - mu).square())) + 0.5 * shared.log()
        - (HALF_LN_TAU - 0.5 * libm::log(weight))
}

fn normal_inverse(log_tail: Expr, [mu, tau]: [Expr; 2], side: Side) -> Expr {
    mu + side.mirror(inv_log_phi(log_tail)) / tau.sqrt()
}

/// The cumulative hazard at the point with this logarithm of a tail.
fn hazard(log_tail: Expr, side: Side) -> Expr {
    -side.given_upper(log_tail)
}

const DNORM: Definition<2> = Definition {
    family: Family { parameters: LOCATION, density: normal, ..converted!(NORMAL, by_precision) },
    typical: |[mu, _]| mu,
    inverse: Some(normal_inverse),
    factor: Some(("normal", by_precision)),
    ..Definition::BLANK
};

const DLNORM: Definition<2> = Definition {
    family: Family {
        parameters: LOCATION,
        density: |y, x| {
            if y.is(0.0) { terms(Expr::NEG_INFINITY) } else { normal(y.log(), x) - y.log() }
        },
        ..converted!(LOGNORMAL, by_precision)
    },
    bounds: |_| HALF_LINE,
    typical: |[mu, _]| mu.exp(),
    inverse: Some(|log_tail, x, side| normal_inverse(log_tail, x, side).exp()),
    factor: Some(("lognormal", by_precision)),
    ..Definition::BLANK
};

const STUDENT: [(&str, Domain); 3] = [("mu", Finite), ("tau", Logged), ("k", Positive)];

fn student([mu, tau, k]: [Expr; 3]) -> [Expr; 3] {
    [k, mu, tau.sqrt().recip()]
}

const DT: Definition<3> = Definition {
    family: Family { parameters: STUDENT, ..converted!(STUDENT_T, student) },
    typical: |[mu, ..]| mu,
    factor: Some(("student_t", student)),
    ..Definition::BLANK
};

const DNT: Definition<3> = Definition {
    family: Family {
        parameters: STUDENT,
        density: |y, [mu, tau, k]| {
            terms(noncentral_t_lpdf(y * tau.sqrt(), k, mu * tau.sqrt())) + 0.5 * tau.log()
        },
        tail: |y, [mu, tau, k], side| {
            noncentral_t_lcdf(side.mirror(y) * tau.sqrt(), k, side.mirror(mu) * tau.sqrt())
        },
        draw: |stream, [mu, tau, k]| {
            (mu + stream.normal() / tau.sqrt()) * (k / chi_square(stream, k)).sqrt()
        },
        ..Family::BLANK
    },
    typical: |[mu, ..]| mu,
    ..Definition::BLANK
};

const DDEXP: Definition<2> = Definition {
    family: Family {
        parameters: LOCATION,
        density: |y, [mu, tau]| terms(-(tau * (y - mu).abs())) + tau.log() - LN_2,
        ..converted!(LAPLACE, by_rate)
    },
    typical: |[mu, _]| mu,
    factor: Some(("double_exponential", by_rate)),
    ..Definition::BLANK
};

const DLOGIS: Definition<2> = Definition {
    family: Family { parameters: LOCATION, ..converted!(LOGISTIC, by_rate) },
    typical: |[mu, _]| mu,
    inverse: Some(|log_tail, [mu, tau], side| {
        mu + side.mirror(log_tail - log1m_exp(log_tail)) / tau
    }),
    factor: Some(("logistic", by_rate)),
    ..Definition::BLANK
};

const DUNIF: Definition<2> = Definition {
    family: Family {
        parameters: [("a", Finite), ("b", Finite)],
        relation: Some(("a must be less than b", |[a, b]| a.lt(b))),
        density: |_, [a, b]| terms(-(b - a).log()),
        ..UNIFORM
    },
    bounds: |[a, b]| (a, b),
    typical: |[a, b]| 0.5 * (a + b),
    inverse: Some(|log_tail, [a, b], side| side.choose(a, b) + side.mirror(b - a) * log_tail.exp()),
    factor: Some(("uniform", identity)),
    ..Definition::BLANK
};

const DBETA: Definition<2> = Definition {
    family: Family { parameters: [("a", Positive), ("b", Positive)], ..BETA },
    bounds: |_| UNIT,
    typical: |[a, b]| a / (a + b),
    factor: Some(("beta", identity)),
    ..Definition::BLANK
};

const DEXP: Definition<1> = Definition {
    family: Family {
        parameters: [("lambda", Logged)],
        density: |y, [lambda]| terms(log_of(lambda)) - lambda * y,
        ..EXPONENTIAL
    },
    bounds: |_| HALF_LINE,
    typical: |[lambda]| lambda.recip(),
    inverse: Some(|log_tail, [lambda], side| hazard(log_tail, side) / lambda),
    factor: Some(("exponential", identity)),
    ..Definition::BLANK
};

const DGAMMA: Definition<2> = Definition {
    family: Family { parameters: [("r", Positive), ("lambda", Logged)], ..GAMMA },
    bounds: |_| HALF_LINE,
    typical: |[r, lambda]| r / lambda,
    factor: Some(("gamma", identity)),
    ..Definition::BLANK
};

const DCHISQR: Definition<1> = Definition {
    family: Family { parameters: [("k", Positive)], ..CHI_SQUARE },
    bounds: |_| HALF_LINE,
    typical: |[k]| k,
    factor: Some(("chi_square", identity)),
    ..Definition::BLANK
};

const DNCHISQR: Definition<2> = Definition {
    family: Family {
        parameters: [("k", Positive), ("delta", NonNegative)],
        density: |y, [k, delta]| terms(noncentral_chi_square_lpdf(y, k, delta)),
        tail: |y, [k, delta], side| {
            noncentral_chi_square_tail(y, k, delta, (side == Side::Upper).into())
        },
        draw: |stream, [k, delta]| {
            let count = poisson(stream, 0.5 * delta);
            chi_square(stream, k + 2.0 * count)
        },
        ..Family::BLANK
    },
    bounds: |_| HALF_LINE,
    typical: |[k, delta]| k + delta,
    ..Definition::BLANK
};

const DGEN_GAMMA: Definition<3> = Definition {
    family: Family {
        parameters: [("r", Positive), ("lambda", Logged), ("b", Logged)],
        density: |y, [r, lambda, b]| {
            terms((b * r - 1.0).mul_or_zero(y.log())) + b * r * log_of(lambda) + b.log()
                - r.lgamma()
                - (lambda * y).pow(b)
        },
        tail: |y, [r, lambda, b], side| side.gamma(r, (lambda * y).pow(b)),
        draw: |stream, [r, lambda, b]| exp(stream.log_gamma(r) / b) / lambda,
        ..Family::BLANK
    },
    bounds: |_| HALF_LINE,
    typical: |[r, lambda, b]| r.pow(b.recip()) / lambda,
    ..Definition::BLANK
};

fn weibull([v, lambda]: [Expr; 2]) -> [Expr; 2] {
    [v, (-log_of(lambda) / v).exp()]
}

/// `yᵛ`, without a logarithm for each row of data.
fn power(y: Expr, v: Expr) -> Expr {
    if y.is(0.0) { y } else { (v * y.log()).exp() }
}

const DWEIB: Definition<2> = Definition {
    family: Family {
        parameters: [("v", Logged), ("lambda", Logged)],
        density: |y, [v, lambda]| {
            terms((v - 1.0).mul_or_zero(y.log())) + v.log() + log_of(lambda) - lambda * power(y, v)
        },
        tail: |y, [v, lambda], side| side.given_upper(-(lambda * power(y, v))),
        ..converted!(WEIBULL, weibull)
    },
    bounds: |_| HALF_LINE,
    typical: |x| weibull(x)[1],
    inverse: Some(|log_tail, [v, lambda], side| (hazard(log_tail, side) / lambda).pow(v.recip())),
    factor: Some(("weibull", weibull)),
    ..Definition::BLANK
};

fn pareto([alpha, c]: [Expr; 2]) -> [Expr; 2] {
    [c, alpha]
}

const DPAR: Definition<2> = Definition {
    family: Family {
        parameters: [("alpha", Positive), ("c", Positive)],
        ..converted!(PARETO, pareto)
    },
    bounds: |[_, c]| (c, Expr::INFINITY),
    typical: |[alpha, c]| c + c / alpha,
    inverse: Some(|log_tail, [alpha, c], side| c * (hazard(log_tail, side) / alpha).exp()),
    factor: Some(("pareto", pareto)),
    ..Definition::BLANK
};

fn ratio_density(y: Expr, [n, m]: [Expr; 2]) -> Terms {
    terms((0.5 * n - 1.0).mul_or_zero(y.log())) + 0.5 * n * (n / m).log()
        - 0.5 * (n + m) * (y * (n / m)).log1p()
        - lbeta(0.5 * n, 0.5 * m)
}

fn ratio_tail(y: Expr, [n, m]: [Expr; 2], side: Side) -> Expr {
    side.beta(0.5 * n, 0.5 * m, (y * (n / m)).log())
}

fn ratio_draw(stream: &mut Stream, [n, m]: [f64; 2]) -> f64 {
    exp(stream.log_gamma(0.5 * n) - stream.log_gamma(0.5 * m)) * m / n
}

const DF: Definition<2> = Definition {
    family: Family {
        parameters: [("n", Positive), ("m", Positive)],
        density: ratio_density,
        tail: ratio_tail,
        draw: ratio_draw,
        ..Family::BLANK
    },
    bounds: |_| HALF_LINE,
    typical: |_| Expr::ONE,
    ..Definition::BLANK
};

/// The precision whose standard deviation is half-t with scale `s`, so that `s² y` is F(df, 1).
const DSCALED_GAMMA: Definition<2> = Definition {
    family: Family {
        parameters: [("s", Logged), ("df", Positive)],
        density: |y, [s, df]| ratio_density(y * s.square(), [df, Expr::ONE]) + 2.0 * s.log(),
        tail: |y, [s, df], side| ratio_tail(y * s.square(), [df, Expr::ONE], side),
        draw: |stream, [s, df]| ratio_draw(stream, [df, 1.0]) / (s * s),
        ..Family::BLANK
    },
    bounds: |_| HALF_LINE,
    typical: |[s, _]| s.square().recip(),
    ..Definition::BLANK
};

const DFLAT: Definition<0> = Definition {
    family: Family { density: |_, []| terms(Expr::ZERO), ..Family::BLANK },
    is_proper: false,
    ..Definition::BLANK
};

/// OpenBUGS's way to add any term to the log likelihood, at a dummy observation.
const DLOGLIK: Definition<1> = Definition {
    family: Family {
        parameters: [("lambda", Real)],
        density: |_, [lambda]| terms(lambda),
        ..Family::BLANK
    },
    is_proper: false,
    ..Definition::BLANK
};
