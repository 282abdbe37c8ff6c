//! Elementary functions, comparisons and logic.

use crate::{Expr, Op};

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident $op:ident)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(self) -> Expr {
            Expr::apply(Op::$op, [self])
        }
    )*};
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident $op:ident)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(self, other: impl Into<Expr>) -> Expr {
            Expr::apply(Op::$op, [self, other.into()])
        }
    )*};
}

impl Expr {
    unary! {
        /// `|x|`
        abs Abs
        /// `√x`
        sqrt Sqrt
        /// `x²`
        square Square
        /// `1 / x`
        recip Recip
        /// `eˣ`
        exp Exp
        /// `eˣ - 1`
        expm1 Expm1
        /// The natural logarithm.
        log Log
        /// `log(1 + x)`
        log1p Log1p
        /// `log(1 + eˣ)`
        log1p_exp Log1pExp
        /// `1 / (1 + e⁻ˣ)`
        inv_logit InvLogit
        /// The hyperbolic tangent.
        tanh Tanh
        /// `log |Γ(x)|`
        lgamma Lgamma
        /// The derivative of [`Expr::lgamma`].
        digamma Digamma
        /// `log Φ(x)`, the standard normal log CDF.
        log_phi LogPhi
        /// The derivative of [`Expr::log_phi`].
        log_phi_slope LogPhiSlope
        /// Rounds down.
        floor Floor
        /// The value if finite and otherwise 0, with no derivative: an offset that cancels later.
        shift Shift
    }

    binary! {
        /// The lesser, or the one that is not NaN.
        min Min
        /// The greater, or the one that is not NaN.
        max Max
        /// `log(eˣ + e^other)`
        log_add_exp LogSumExp
        /// The product, but 0 if this is 0, even where `other` is infinite or NaN.
        mul_or_zero MulOrZero
        /// The quotient, rounded towards zero.
        quotient Quotient
        /// 1 if this is less than `other`, else 0.
        lt Less
        /// 1 if this is at most `other`, else 0.
        le LessOrEqual
        /// 1 if the values are equal, else 0.
        equals Equal
    }

    /// `log(1 - x)`
    pub fn log1m(self) -> Expr {
        (-self).log1p()
    }

    /// Rounds up.
    pub fn ceil(self) -> Expr {
        -(-self).floor()
    }

    /// This to the power of `exponent`.
    pub fn pow(self, exponent: impl Into<Expr>) -> Expr {
        let exponent = exponent.into();
        match exponent.as_constant().filter(|_| !self.is_constant()) {
            Some(0.0) => Expr::ONE,
            Some(0.5) => self.sqrt(),
            Some(1.0) => self,
            Some(2.0) => self.square(),
            Some(3.0) => self.square() * self,
            Some(4.0) => self.square().square(),
            Some(power @ (-0.5 | -1.0 | -2.0)) => self.pow(-power).recip(),
            _ => Expr::apply(Op::Pow, [self, exponent]),
        }
    }

    /// 1 if this is greater than `other`, else 0.
    pub fn gt(self, other: impl Into<Expr>) -> Expr {
        other.into().lt(self)
    }

    /// 1 if this is at least `other`, else 0.
    pub fn ge(self, other: impl Into<Expr>) -> Expr {
        other.into().le(self)
    }

    /// 1 if this is 0, else 0: logical negation.
    pub fn is_zero(self) -> Expr {
        self.equals(0.0)
    }

    /// 1 if this is NaN, else 0.
    pub fn is_nan(self) -> Expr {
        self.equals(self).is_zero()
    }

    /// 1 if this is neither infinite nor NaN, else 0.
    pub fn is_finite(self) -> Expr {
        self.abs().lt(f64::INFINITY)
    }

    /// Both, for truth values that are 0 or 1.
    pub fn and(self, other: Expr) -> Expr {
        if other.is_constant() { other.select(self, 0.0) } else { self.select(other, 0.0) }
    }

    /// Either, for truth values that are 0 or 1.
    pub fn or(self, other: Expr) -> Expr {
        if other.is_constant() { other.select(1.0, self) } else { self.select(1.0, other) }
    }

    /// `yes` unless this is 0, and then `no`. A NaN or an infinity in the branch not taken reaches
    /// neither the value nor the gradient.
    pub fn select(self, yes: impl Into<Expr>, no: impl Into<Expr>) -> Expr {
        Expr::apply(Op::Select, [self, yes.into(), no.into()])
    }
}
