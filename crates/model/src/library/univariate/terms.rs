//! A log density as a sum whose constant part is kept apart, so that `~` can drop it.

use std::ops::{Add, Sub};

use mcmc_graph::Expr;

/// A sum of terms.
#[derive(Clone, Copy, Default)]
pub struct Terms {
    /// Those that depend on parameters.
    pub varying: Expr,
    /// The others.
    pub constant: f64,
}

/// Starts a sum.
#[inline]
pub fn terms(first: Expr) -> Terms {
    Terms::default() + first
}

/// The `density` where `supported` holds, and -∞ elsewhere.
#[inline]
pub fn within(supported: Expr, density: impl FnOnce() -> Terms) -> Terms {
    if supported.is(0.0) {
        return terms(Expr::NEG_INFINITY);
    }
    let inside = density();
    Terms { varying: supported.select(inside.varying, f64::NEG_INFINITY), ..inside }
}

impl Terms {
    /// The sum. A constant that is not finite is never dropped: it says that the data are impossible.
    #[inline]
    pub fn total(self, unnormalised: bool) -> Expr {
        if unnormalised && self.constant.is_finite() {
            self.varying
        } else {
            self.varying + self.constant
        }
    }
}

impl<T: Into<Expr>> Add<T> for Terms {
    type Output = Terms;

    #[inline]
    fn add(self, term: T) -> Terms {
        let term = term.into();
        match term.as_constant() {
            Some(constant) => Terms { constant: self.constant + constant, ..self },
            None if self.varying.is(0.0) => Terms { varying: term, ..self },
            None => Terms { varying: self.varying + term, ..self },
        }
    }
}

impl<T: Into<Expr>> Sub<T> for Terms {
    type Output = Terms;

    #[inline]
    fn sub(self, term: T) -> Terms {
        let term = term.into();
        match term.as_constant() {
            Some(constant) => Terms { constant: self.constant - constant, ..self },
            None => Terms { varying: self.varying - term, ..self },
        }
    }
}
