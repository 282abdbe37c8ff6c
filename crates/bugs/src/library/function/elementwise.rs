//! The operators, and the functions of scalars.

use mcmc_graph::{Expr, Op};
use mcmc_model::library::parts::*;
use mcmc_model::library::{cos, sin};

use super::Whole::{Always, Never};
use super::{Arity, Body, Entry, IF_ALL, Whole};
use crate::library::forms::{log_of, log1m_of, sum};

/// How far apart two constants may be for `equals`, as in JAGS.
const NEARLY_EQUAL: f64 = 16.0 * f64::EPSILON;

const fn entry(
    names: &'static [&'static str],
    arity: Arity,
    whole: Whole,
    body: fn(&[Expr]) -> Expr,
) -> Entry {
    Entry { names, arity, whole, body: Body::Elementwise(body) }
}

macro_rules! unary {
    ($($name:literal)+, $whole:expr, $function:expr) => {
        entry(&[$($name),+], Arity::of(1), $whole, |x| {
            let function: fn(Expr) -> Expr = $function;
            function(x[0])
        })
    };
}

macro_rules! binary {
    ($($name:literal)+, $whole:expr, $function:expr) => {
        entry(&[$($name),+], Arity::of(2), $whole, |x| {
            let function: fn(Expr, Expr) -> Expr = $function;
            function(x[0], x[1])
        })
    };
}

pub static TABLE: &[Entry] = &[
    entry(&["+"], Arity(1, 2), IF_ALL, |x| x.get(1).map_or(x[0], |&other| x[0] + other)),
    entry(&["-"], Arity(1, 2), IF_ALL, |x| x.get(1).map_or_else(|| -x[0], |&other| x[0] - other)),
    binary!("*", IF_ALL, product),
    binary!("/", Never, |a, b| a / b),
    binary!("^" "pow" "**", Never, Expr::pow),
    binary!("%/%", Always, |a, b| (a / b).floor()),
    binary!("%%", IF_ALL, |a, b| a - b * (a / b).floor()),
    binary!("==", Always, Expr::equals),
    binary!("!=", Always, |a, b| a.equals(b).is_zero()),
    binary!("<", Always, Expr::lt),
    binary!("<=", Always, Expr::le),
    binary!(">", Always, Expr::gt),
    binary!(">=", Always, Expr::ge),
    binary!("&&", Always, |a, b| truth(a).and(truth(b))),
    binary!("||", Always, |a, b| truth(a).or(truth(b))),
    unary!("!", Always, Expr::is_zero),
    entry(&["ifelse"], Arity::of(3), Whole::If(1, 2), |x| x[0].select(x[1], x[2])),
    binary!("equals", Always, |a, b| {
        if a.is_constant() && b.is_constant() {
            (a - b).abs().lt(NEARLY_EQUAL)
        } else {
            a.equals(b)
        }
    }),
    unary!("step", Always, |x| x.ge(0.0)),
    unary!("abs", IF_ALL, Expr::abs),
    unary!("round", Always, |x| (x + 0.5).floor()),
    unary!("trunc", Always, |x| trunc(x) + 0.0),
    binary!("dround", Never, rounded),
    entry(&["dsum"], Arity::ANY, IF_ALL, sum),
    unary!("sqrt", Never, Expr::sqrt),
    unary!("exp", Never, Expr::exp),
    unary!("log", Never, Expr::log),
    unary!("logit", Never, |p| log_of(p) - log1m_of(p)),
    unary!("ilogit", Never, Expr::inv_logit),
    unary!("probit", Never, inv_phi),
    unary!("phi", Never, phi),
    unary!("cloglog", Never, |p| (-log1m_of(p)).log()),
    unary!("icloglog", Never, |x| -(-x.exp()).expm1()),
    unary!("loggam", Never, Expr::lgamma),
    unary!("logfact", Never, log_factorial),
    unary!("sin", Never, sin),
    unary!("cos", Never, cos),
    unary!("tan", Never, tan),
    unary!("arcsin" "asin", Never, asin),
    unary!("arccos" "acos", Never, acos),
    unary!("arctan" "atan", Never, atan),
    unary!("sinh", Never, sinh),
    unary!("cosh", Never, cosh),
    unary!("tanh", Never, Expr::tanh),
    unary!("arcsinh" "asinh", Never, asinh),
    unary!("arccosh" "acosh", Never, acosh),
    unary!("arctanh" "atanh", Never, atanh),
];

fn is_comparison(x: Expr) -> bool {
    matches!(x.op(), Some(Op::Less | Op::LessOrEqual | Op::Equal))
}

fn truth(x: Expr) -> Expr {
    if is_comparison(x) { x } else { x.is_zero().is_zero() }
}

/// In JAGS zero times anything is zero. That is kept wherever a model may count on it: for a
/// constant, and for an indicator, which switches off what may be undefined.
pub fn product(a: Expr, b: Expr) -> Expr {
    let is_wild = |x: Expr| x.as_constant().is_some_and(|x| !x.is_finite());
    let is_partial =
        |x: Expr| matches!(x.op(), Some(Op::Log | Op::Sqrt | Op::Pow | Op::Div | Op::Recip));
    let switches = |a: Expr, b: Expr| is_wild(b) || (is_comparison(a) && is_partial(b));
    if a.is(0.0) || b.is(0.0) {
        Expr::ZERO
    } else if switches(a, b) {
        a.mul_or_zero(b)
    } else if switches(b, a) {
        b.mul_or_zero(a)
    } else {
        a * b
    }
}

/// To so many decimals, with a tie going to the even digit.
fn rounded(x: Expr, digits: Expr) -> Expr {
    let scale = Expr::constant(10.0).pow(digits.abs());
    let scaled = digits.lt(0.0).select(x / scale, x * scale);
    let up = (scaled + 0.5).floor();
    let whole = (up - scaled).equals(0.5).select(2.0 * (0.5 * up).floor(), up);
    digits.lt(0.0).select(whole * scale, whole / scale)
}
