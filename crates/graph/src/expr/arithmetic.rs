//! Arithmetic operators between expressions and numbers.

use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use crate::{Expr, Op};

macro_rules! operator {
    ($Trait:ident $method:ident, $Assign:ident $assign:ident) => {
        impl<T: Into<Expr>> $Trait<T> for Expr {
            type Output = Expr;

            #[inline]
            fn $method(self, other: T) -> Expr {
                Expr::apply(Op::$Trait, [self, other.into()])
            }
        }

        impl $Trait<Expr> for f64 {
            type Output = Expr;

            #[inline]
            fn $method(self, other: Expr) -> Expr {
                Expr::constant(self).$method(other)
            }
        }

        impl<T: Into<Expr>> $Assign<T> for Expr {
            #[inline]
            fn $assign(&mut self, other: T) {
                *self = (*self).$method(other);
            }
        }
    };
}

operator!(Add add, AddAssign add_assign);
operator!(Sub sub, SubAssign sub_assign);
operator!(Mul mul, MulAssign mul_assign);
operator!(Div div, DivAssign div_assign);

impl Neg for Expr {
    type Output = Expr;

    #[inline]
    fn neg(self) -> Expr {
        Expr::apply(Op::Neg, [self])
    }
}

impl Sum for Expr {
    fn sum<I: Iterator<Item = Expr>>(terms: I) -> Expr {
        Expr::sum(terms)
    }
}

impl Product for Expr {
    fn product<I: Iterator<Item = Expr>>(factors: I) -> Expr {
        factors.fold(Expr::ONE, Mul::mul)
    }
}
