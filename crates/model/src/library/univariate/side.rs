//! The two tails of a distribution. Each is computed directly, as one minus the other would cancel.

use std::ops::Not;

use mcmc_graph::Expr;

use crate::library::scalar::formulas::{log_inv_cloglog, log1m_exp};
use crate::library::scalar::special::{log_gamma_p, log_gamma_q, log_inc_beta};

/// Which of log P(Y ≤ y) and log P(Y > y) is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// Up to the outcome.
    Lower,
    /// Above it.
    Upper,
}

impl Not for Side {
    type Output = Side;

    fn not(self) -> Side {
        self.choose(Side::Upper, Side::Lower)
    }
}

impl Side {
    /// The argument for this tail.
    pub fn choose<T>(self, lower: T, upper: T) -> T {
        if self == Side::Lower { lower } else { upper }
    }

    /// The point at which a symmetric distribution's lower tail equals this tail at `z`.
    pub fn mirror(self, z: Expr) -> Expr {
        if self == Side::Lower { z } else { -z }
    }

    /// The tail at a point below all the mass.
    pub fn below_support(self) -> Expr {
        self.choose(Expr::NEG_INFINITY, Expr::ZERO)
    }

    /// The tail at a point above all the mass.
    pub fn above_support(self) -> Expr {
        (!self).below_support()
    }

    /// This tail, from the lower one.
    pub fn given_lower(self, lower: Expr) -> Expr {
        if self == Side::Lower { lower } else { log1m_exp(lower) }
    }

    /// This tail, from the upper one.
    pub fn given_upper(self, upper: Expr) -> Expr {
        (!self).given_lower(upper)
    }

    /// The tail, given the logarithm of the cumulative hazard -log P(Y > y).
    pub fn given_log_hazard(self, log_hazard: Expr) -> Expr {
        if self == Side::Lower { log_inv_cloglog(log_hazard) } else { -log_hazard.exp() }
    }

    /// The tail of a gamma distribution with rate 1.
    pub fn gamma(self, shape: Expr, x: Expr) -> Expr {
        if self == Side::Lower { log_gamma_p(shape, x) } else { log_gamma_q(shape, x) }
    }

    /// The tail of a beta distribution, at the point with these log-odds.
    pub fn beta(self, a: Expr, b: Expr, log_odds: Expr) -> Expr {
        log_inc_beta(self.choose(a, b), self.choose(b, a), self.mirror(log_odds))
    }
}
