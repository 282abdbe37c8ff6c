//! Complex scalars as pairs of expressions, so the graph and its derivatives know only reals.

pub mod elementary;
pub mod fourier;

use std::ops::{Add, Div, Mul, Neg, Sub};

use mcmc_graph::Expr;

use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Complex {
    pub re: Expr,
    pub im: Expr,
}

impl Complex {
    pub const ZERO: Complex = Complex::real(Expr::ZERO);
    pub const ONE: Complex = Complex::real(Expr::ONE);

    pub const fn new(re: Expr, im: Expr) -> Complex {
        Complex { re, im }
    }

    pub const fn real(re: Expr) -> Complex {
        Complex { re, im: Expr::ZERO }
    }

    /// An `int`, a `real` or a `complex`.
    pub fn of(value: &Value) -> Complex {
        Complex::new(value.real_part().scalar(), value.imaginary_part().scalar())
    }

    /// The elements of any value without tuples, in the order of [`Value::scalars`].
    pub fn all_of(value: &Value) -> Vec<Complex> {
        let (re, im) = (value.real_part().scalars(), value.imaginary_part().scalars());
        re.into_iter().zip(im).map(|(re, im)| Complex { re, im }).collect()
    }

    /// The inverse of [`Complex::all_of`], for a value with the sizes of `model`.
    pub fn fill(model: &Value, elements: impl IntoIterator<Item = Complex>) -> Value {
        let pairs = Vec::from_iter(elements.into_iter().map(|z| [z.re, z.im]));
        model.real_part().filled_with_pairs(&pairs)
    }

    pub fn conj(self) -> Complex {
        Complex::new(self.re, -self.im)
    }

    /// The square of the modulus.
    pub fn norm(self) -> Expr {
        self.re.square() + self.im.square()
    }

    pub fn is_zero(self) -> Expr {
        self.re.is_zero().and(self.im.is_zero())
    }

    pub fn map(self, change: impl Fn(Expr) -> Expr) -> Complex {
        Complex::new(change(self.re), change(self.im))
    }

    pub fn scale(self, factor: impl Into<Expr>) -> Complex {
        let factor = factor.into();
        self.map(|part| Expr::dot([(part, factor)]))
    }

    pub fn select(test: Expr, yes: Complex, no: Complex) -> Complex {
        Complex::new(test.select(yes.re, no.re), test.select(yes.im, no.im))
    }

    /// The sum of the products.
    pub fn dot(pairs: impl Iterator<Item = (Complex, Complex)> + Clone) -> Complex {
        let sum = |terms: fn(Complex, Complex) -> [(Expr, Expr); 2]| {
            Expr::dot(pairs.clone().flat_map(|(a, b)| terms(a, b)))
        };
        Complex {
            re: sum(|a, b| [(a.re, b.re), (a.im, -b.im)]),
            im: sum(|a, b| [(a.re, b.im), (a.im, b.re)]),
        }
    }
}

impl From<Complex> for Value {
    fn from(z: Complex) -> Value {
        Value::complex(z.re.into(), z.im.into())
    }
}

impl Add for Complex {
    type Output = Complex;

    fn add(self, other: Complex) -> Complex {
        Complex::new(self.re + other.re, self.im + other.im)
    }
}

impl Sub for Complex {
    type Output = Complex;

    fn sub(self, other: Complex) -> Complex {
        Complex::new(self.re - other.re, self.im - other.im)
    }
}

impl Neg for Complex {
    type Output = Complex;

    fn neg(self) -> Complex {
        self.map(Expr::neg)
    }
}

impl Mul for Complex {
    type Output = Complex;

    fn mul(self, other: Complex) -> Complex {
        Complex::dot([(self, other)].into_iter())
    }
}

impl Div for Complex {
    type Output = Complex;

    /// Smith (1962). No part of the divisor is squared, since that could overflow.
    fn div(self, divisor: Complex) -> Complex {
        let Complex { re, im } = divisor;
        if im.is(0.0) {
            return self.map(|part| part / re);
        }
        let is_flat = re.abs().ge(im.abs());
        let (greater, lesser) = (is_flat.select(re, im), is_flat.select(im, re));
        let ratio = lesser / greater;
        let turn = Complex::new(is_flat.select(1.0, ratio), -is_flat.select(ratio, 1.0));
        (self * turn).map(|part| part / (greater + lesser * ratio))
    }
}
