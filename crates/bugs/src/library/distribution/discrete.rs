//! Distributions of one count. Each takes the logarithms of its parameter by [`log_of`], which
//! undoes a link.

use std::convert::identity;

use mcmc_graph::Expr;
use mcmc_model::library::branch;
use mcmc_model::library::parts::Domain::*;
use mcmc_model::library::parts::*;

use super::Entry;
use super::quantile::within as quantile;
use super::scalar::{Definition, HALF_LINE, UNIT, converted, univariate};
use crate::library::forms::{log_of, log1m_of};

pub static TABLE: &[Entry] = univariate! {
    "dbern" = DBERN;
    "dbetabin" "dbetabinom" = DBETABIN;
    "dbin" "dbinom" = DBIN;
    "dhyper" = DHYPER;
    "dnegbin" "dnbinom" = DNEGBIN;
    "dpois" = DPOIS;
};

/// A hypergeometric distribution with up to this many outcomes is summed on lanes.
const UNROLLED_OUTCOMES: f64 = 64.0;

fn nearest(x: Expr) -> Expr {
    (x + 0.5).floor()
}

const DBERN: Definition<1> = Definition {
    family: Family {
        parameters: [("p", Unit)],
        density: |y, [p]| terms(branch(y, || log_of(p), || log1m_of(p))),
        ..BERNOULLI
    },
    bounds: |_| UNIT,
    typical: |[p]| p.ge(0.5),
    factor: Some(("bernoulli", identity)),
    ..Definition::BLANK
};

/// The logarithm of the probability of one sequence of successes and failures.
fn sequence(successes: Expr, failures: Expr, p: Expr) -> Terms {
    let times = |count: Expr, log: fn(Expr) -> Expr| {
        if count.is(0.0) { count } else { count.mul_or_zero(log(p)) }
    };
    terms(times(successes, log_of)) + times(failures, log1m_of)
}

fn binomial([p, n]: [Expr; 2]) -> [Expr; 2] {
    [n, p]
}

const DBIN: Definition<2> = Definition {
    family: Family {
        parameters: [("p", Unit), ("n", Count)],
        density: |y, [p, n]| sequence(y, n - y, p) + lchoose(n, y),
        ..converted!(BINOMIAL, binomial)
    },
    bounds: |[_, n]| (Expr::ZERO, n),
    typical: |[p, n]| nearest(n * p),
    factor: Some(("binomial", binomial)),
    ..Definition::BLANK
};

fn beta_binomial([a, b, n]: [Expr; 3]) -> [Expr; 3] {
    [n, a, b]
}

const DBETABIN: Definition<3> = Definition {
    family: Family {
        parameters: [("a", Positive), ("b", Positive), ("n", Count)],
        ..converted!(BETA_BINOMIAL, beta_binomial)
    },
    bounds: |[.., n]| (Expr::ZERO, n),
    typical: |[a, b, n]| nearest(n * a / (a + b)),
    factor: Some(("beta_binomial", beta_binomial)),
    ..Definition::BLANK
};

const DPOIS: Definition<1> = Definition {
    family: Family {
        density: |y, [lambda]| terms(y.mul_or_zero(log_of(lambda))) - lambda - log_factorial(y),
        ..POISSON
    },
    bounds: |_| HALF_LINE,
    typical: |[lambda]| nearest(lambda),
    factor: Some(("poisson", identity)),
    ..Definition::BLANK
};

/// With `r` at 0 or `p` at 1 the count is 0, as models of zero inflation need.
const DNEGBIN: Definition<2> = Definition {
    family: Family {
        variate: Count,
        parameters: [("p", Unit), ("r", NonNegative)],
        density: |y, [p, r]| {
            let arrangements = branch(y, || log_rising_factorial(r, y), || Expr::ZERO);
            sequence(r, y, p) + arrangements - log_factorial(y)
        },
        tail: |y, [p, r], side| {
            branch(r.is_zero(), || side.above_support(), || side.beta(r, y + 1.0, logit(p)))
        },
        draw: |stream, [p, r]| {
            if r == 0.0 { 0.0 } else { (NEG_BINOMIAL.draw)(stream, [r, p / (1.0 - p)]) }
        },
        ..Family::BLANK
    },
    bounds: |_| HALF_LINE,
    typical: |[p, r]| nearest(r * (1.0 - p) / p),
    factor: Some(("neg_binomial", |[p, r]| [r, p / (1.0 - p)])),
    ..Definition::BLANK
};

fn urn_bounds([n1, n2, m1, _]: [Expr; 4]) -> (Expr, Expr) {
    ((m1 - n2).max(0.0), n1.min(m1))
}

fn urn_weight(y: Expr, [n1, n2, m1, psi]: [Expr; 4]) -> Terms {
    terms(y.mul_or_zero(log_of(psi))) + lchoose(n1, y) + lchoose(n2, m1 - y)
}

/// The logarithm of the sum of the weights of the outcomes from `first` to `last`.
fn urn_weights((first, last): (Expr, Expr), x @ [n1, n2, m1, psi]: [Expr; 4]) -> Expr {
    match first.as_constant().zip((last - first).as_constant()) {
        Some((first, more)) if more < UNROLLED_OUTCOMES => {
            let outcomes = (0..=more as u32).map(|step| first + f64::from(step));
            Expr::log_sum_exp(outcomes.map(|y| urn_weight(y.into(), x).total(false)))
        }
        _ => log_urn_weights(first, last, n1, n2, m1, log_of(psi)),
    }
}

/// Fisher's noncentral hypergeometric distribution.
const DHYPER: Definition<4> = Definition {
    family: Family {
        variate: Count,
        parameters: [("n1", Count), ("n2", Count), ("m1", Count), ("psi", Positive)],
        relation: Some(("m1 must be at most n1 + n2", |[n1, n2, m1, _]| m1.le(n1 + n2))),
        density: |y, x| urn_weight(y, x) - urn_weights(urn_bounds(x), x),
        tail: |y, x, side| {
            let (first, last) = urn_bounds(x);
            urn_weights(side.choose((first, y), (y + 1.0, last)), x) - urn_weights((first, last), x)
        },
        draw: urn_draw,
        ..Family::BLANK
    },
    bounds: urn_bounds,
    typical: |[n1, n2, m1, _]| nearest(m1 * n1 / (n1 + n2).max(1.0)),
    ..Definition::BLANK
};

fn urn_draw(stream: &mut mcmc_numerics::random::Stream, [n1, n2, m1, psi]: [f64; 4]) -> f64 {
    quantile(&DHYPER, stream.uniform(), &[0.0, f64::INFINITY, n1, n2, m1, psi])
}
