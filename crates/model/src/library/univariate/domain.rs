//! The values that an argument of a distribution may take.

use mcmc_graph::{Expr, Op};

use super::rows::{at, length};
use crate::context::{Context, Outcome};
use crate::value::Value;

/// A constant outside its domain is an error, and a parameter outside it rejects the proposal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    /// Anything but NaN.
    Real,
    /// Neither NaN nor infinite.
    Finite,
    /// Positive and finite.
    Positive,
    /// Positive too, but the density takes its logarithm and so rejects without a condition.
    Logged,
    /// Zero or more.
    NonNegative,
    /// Anything, for a variate whose density is zero below zero.
    HalfLine,
    /// From 0 to 1.
    Unit,
    /// Any whole number.
    Integer,
    /// 0 or 1.
    Binary,
    /// 0, 1, 2, …
    Count,
    /// 1, 2, 3, …
    Rank,
}

use Domain::*;

impl Domain {
    /// Whether it holds whole numbers only.
    pub fn is_discrete(self) -> bool {
        matches!(self, Integer | Binary | Count | Rank)
    }

    /// The domain for anything but a term of the log density.
    pub fn explicit(self) -> Domain {
        if self == Logged { Positive } else { self }
    }

    /// Where a distribution function may be evaluated, if this is the variate's domain.
    pub fn of_tails(self) -> Domain {
        match self {
            Positive | Logged | HalfLine => NonNegative,
            Finite => Real,
            _ if self.is_discrete() => Integer,
            _ => self,
        }
    }

    /// Whether the probability up to `y` is zero whatever the parameters.
    pub fn starts_above(self, y: Expr) -> Expr {
        match self {
            Binary | Count => y.lt(0.0),
            Rank => y.lt(1.0),
            _ if self.of_tails() == NonNegative => is_positive(y).is_zero().and(y.le(0.0)),
            _ => y.is(f64::NEG_INFINITY).into(),
        }
    }

    #[inline]
    fn contains(self, x: f64) -> bool {
        match self {
            Real | HalfLine | Integer => !x.is_nan(),
            Finite => x.is_finite(),
            Positive | Logged | Rank => x > 0.0 && x.is_finite(),
            NonNegative | Count => x >= 0.0,
            Unit | Binary => (0.0..=1.0).contains(&x),
        }
    }

    /// What to check of a parameter. A NaN is left to [`Context::require_number`].
    #[inline]
    pub fn condition(self, x: Expr) -> Expr {
        match self {
            Real | Finite | Logged | HalfLine | Integer => Expr::ONE,
            Positive | Rank => is_positive(x),
            NonNegative | Count => is_non_negative(x),
            Unit if is_a_link(x) => Expr::ONE,
            Unit | Binary => is_non_negative(x).and(x.le(1.0)),
        }
    }

    fn requirement(self) -> &'static str {
        match self {
            Real | HalfLine | Integer => "be a number",
            Finite => "be finite",
            Positive | Logged => "be positive and finite",
            NonNegative | Count => "not be negative",
            Unit => "be between 0 and 1",
            Binary => "be 0 or 1",
            Rank => "be at least 1",
        }
    }

    /// Checks a scalar, or each element of a container.
    #[inline]
    pub fn check(self, context: &mut Context, name: &str, value: &Value) -> Outcome<()> {
        let domain = if context.is_term { self } else { self.explicit() };
        for row in 0..length(value).unwrap_or(1) {
            let x = at(value, row);
            let holds =
                x.as_constant().map_or_else(|| domain.condition(x), |x| self.contains(x).into());
            if holds.is(1.0) {
                context.require_number(x);
            }
            context.require(holds, || {
                let index =
                    length(value).map_or(String::new(), |_| format!("element {} of ", row + 1));
                format!("{index}{name} is {x}, but must {}", self.requirement())
            })?;
        }
        Ok(())
    }
}

/// Whether `x` comes straight from `inv_logit` or `Phi`.
fn is_a_link(x: Expr) -> bool {
    match x.op() {
        Some(Op::Exp) => x.operands()[0].op() == Some(Op::LogPhi),
        op => op == Some(Op::InvLogit),
    }
}

/// `x > 0`, taken for granted where only underflow or a NaN could break it.
pub fn is_positive(x: Expr) -> Expr {
    match x.op() {
        Some(Op::Exp | Op::InvLogit | Op::Log1pExp) => Expr::ONE,
        _ => x.gt(0.0),
    }
}

/// `x ≥ 0`, decided at once where the last operation shows it for all but NaN.
pub fn is_non_negative(x: Expr) -> Expr {
    match x.op() {
        Some(Op::Exp | Op::InvLogit | Op::Log1pExp | Op::Abs | Op::Sqrt | Op::Square) => Expr::ONE,
        _ => x.ge(0.0),
    }
}
