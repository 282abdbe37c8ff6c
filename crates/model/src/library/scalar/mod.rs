//! Functions of scalars, which apply to containers element by element.

pub mod elementwise;
pub mod formulas;
mod noncentral;
pub mod special;
#[cfg(test)]
mod tests;

use std::f64::consts::{E, FRAC_1_SQRT_2, LN_2, LN_10, PI, SQRT_2};

use elementwise::{into_ints, zip};
use formulas::*;
use mcmc_graph::Expr;
use special::*;

use super::{Builtin, builtin};
use crate::context::{Context, Halt, Outcome};
use crate::value::Value;

macro_rules! constant {
    ($name:literal, $value:expr) => {
        builtin($name, "() -> real", |_, _| Ok(Expr::constant($value).into()))
    };
}

macro_rules! unary {
    ($name:literal, $function:expr) => {
        builtin($name, "(numbers) -> each real", |_, x| Ok(map(&x[0], $function)))
    };
}

macro_rules! binary {
    ($name:literal, $function:expr) => {
        binary!($name, "(numbers, numbers) -> each real", $function)
    };
    ($name:literal, $signature:expr, $function:expr) => {
        builtin($name, $signature, |_, x| zip(&x[0], &x[1], $function))
    };
}

/// As `unary!` and `binary!`, for a function with which Stan rejects what is outside its domain.
macro_rules! checked {
    (unary $name:literal, $function:expr) => {
        builtin($name, "(numbers) -> each real", |context, x| {
            in_domain(context, map(&x[0], $function), Some(&x[0]))
        })
    };
    (binary $name:literal, $function:expr) => {
        builtin($name, "(numbers, numbers) -> each real", |context, x| {
            in_domain(context, zip(&x[0], &x[1], $function)?, None)
        })
    };
}

macro_rules! ternary {
    ($name:literal, $signature:expr, $function:expr) => {
        builtin($name, $signature, |context, x| {
            in_domain(context, $function(x[0].scalar(), x[1].scalar(), x[2].scalar()).into(), None)
        })
    };
}

const WITH_ORDER: &str = "(integers, numbers) -> each real";
const THREE_REALS: &str = "(real, real, real) -> real";
const SERIES: &str = "(vector|row_vector|real[], vector|row_vector|real[], real) -> real";

pub static TABLE: &[Builtin] = &[
    constant!("pi", PI),
    constant!("e", E),
    constant!("sqrt2", SQRT_2),
    constant!("not_a_number", f64::NAN),
    constant!("positive_infinity", f64::INFINITY),
    constant!("negative_infinity", f64::NEG_INFINITY),
    constant!("machine_precision", f64::EPSILON),
    // Tests, steps and rounding
    builtin("is_nan", "(real) -> int", |_, x| Ok(Value::Int(x[0].scalar().is_nan()))),
    builtin("is_inf", "(real) -> int", |_, x| {
        Ok(Value::Int(x[0].scalar().abs().equals(f64::INFINITY)))
    }),
    builtin("int_step", "(real) -> int", |_, x| Ok(Value::Int(x[0].scalar().gt(0.0)))),
    builtin("step", "(real) -> real", |_, x| Ok(x[0].scalar().lt(0.0).is_zero().into())),
    builtin("abs", "(T: numbers) -> T", |_, x| Ok(x[0].map_keeping_type(&mut Expr::abs))),
    unary!("floor", Expr::floor),
    unary!("ceil", Expr::ceil),
    unary!("round", round),
    unary!("trunc", trunc),
    builtin("to_int", "(data real|real[]|real[,]|real[,,]|real[,,,]) -> each int", to_int),
    binary!("fmin", Expr::min),
    binary!("fmax", Expr::max),
    binary!("fdim", |x, y| x.le(y).select(0.0, x - y)),
    binary!("fmod", fmod),
    // Powers and logarithms
    unary!("sqrt", Expr::sqrt),
    unary!("cbrt", cbrt),
    unary!("square", Expr::square),
    unary!("inv", Expr::recip),
    unary!("inv_sqrt", |x| x.sqrt().recip()),
    unary!("inv_square", |x| x.square().recip()),
    binary!("pow", Expr::pow),
    binary!("elt_pow", Expr::pow),
    binary!("hypot", hypot),
    binary!("ldexp", "(numbers, integers) -> each real", ldexp),
    builtin("fma", "(numbers, numbers, numbers) -> each real", |_, x| {
        zip(&zip(&x[0], &x[1], |a, b| a * b)?, &x[2], |a, b| a + b)
    }),
    unary!("exp", Expr::exp),
    unary!("exp2", exp2),
    unary!("expm1", Expr::expm1),
    unary!("log", Expr::log),
    builtin("log2", "() -> real; (numbers) -> each real", |_, x| {
        Ok(x.first().map_or(Expr::constant(LN_2).into(), |x| map(x, log2)))
    }),
    builtin("log10", "() -> real; (numbers) -> each real", |_, x| {
        Ok(x.first().map_or(Expr::constant(LN_10).into(), |x| map(x, log10)))
    }),
    checked!(unary "log1p", Expr::log1p),
    checked!(unary "log1m", Expr::log1m),
    unary!("log1p_exp", Expr::log1p_exp),
    unary!("log1m_exp", log1m_exp),
    binary!("log_diff_exp", log_diff_exp),
    binary!("lmultiply", lmultiply),
    builtin(
        "log_mix",
        "(real, real, real) -> real; (reals, reals|vector[]|row_vector[]) -> real",
        log_mix,
    ),
    checked!(unary "lambert_w0", lambert_w0),
    checked!(unary "lambert_wm1", lambert_wm1),
    // Circular and hyperbolic functions
    unary!("sin", sin),
    unary!("cos", cos),
    unary!("tan", tan),
    unary!("asin", asin),
    unary!("acos", acos),
    unary!("atan", atan),
    binary!("atan2", atan2),
    unary!("sinh", sinh),
    unary!("cosh", cosh),
    unary!("tanh", Expr::tanh),
    unary!("asinh", asinh),
    checked!(unary "acosh", acosh),
    checked!(unary "atanh", atanh),
    // Links and probabilities
    unary!("logit", logit),
    unary!("inv_logit", Expr::inv_logit),
    unary!("log_inv_logit", log_inv_logit),
    unary!("log1m_inv_logit", |x| log_inv_logit(-x)),
    binary!("log_inv_logit_diff", log_inv_logit_diff),
    unary!("inv_cloglog", |x| -(-x.exp()).expm1()),
    binary!("binary_log_loss", WITH_ORDER, |y, p| -log_bernoulli(y, p)),
    unary!("erf", erf),
    unary!("erfc", erfc),
    unary!("inv_erfc", |x| -FRAC_1_SQRT_2 * inv_phi(0.5 * x)),
    unary!("Phi", phi),
    unary!("Phi_approx", |x| (x * (0.07056 * x.square() + 1.5976)).inv_logit()),
    checked!(unary "inv_Phi", inv_phi),
    checked!(unary "std_normal_qf", inv_phi),
    checked!(unary "std_normal_log_qf", inv_log_phi),
    builtin(
        "student_t_qf",
        "(real, real, real, real) -> real; (reals, reals, reals, reals) -> vector",
        student_t_qf,
    ),
    binary!("owens_t", owens_t),
    // The gamma function and its relatives
    unary!("tgamma", tgamma),
    unary!("lgamma", Expr::lgamma),
    unary!("digamma", Expr::digamma),
    unary!("trigamma", trigamma),
    binary!("lmgamma", WITH_ORDER, lmgamma),
    checked!(binary "gamma_p", |a, x| log_gamma_p(a, x).exp()),
    checked!(binary "gamma_q", |a, x| log_gamma_q(a, x).exp()),
    binary!("beta", |a, b| lbeta(a, b).exp()),
    checked!(binary "lbeta", lbeta),
    ternary!("inc_beta", THREE_REALS, |a, b, x| log_inc_beta(a, b, logit(x)).exp()),
    ternary!("inv_inc_beta", THREE_REALS, inv_inc_beta),
    builtin("choose", "(integers, integers) -> each int", choose),
    checked!(binary "lchoose", checked_lchoose),
    binary!("rising_factorial", "(numbers, integers) -> each real", rising_factorial),
    binary!("falling_factorial", falling_factorial),
    checked!(binary "log_rising_factorial", |x, n| only_if(x.gt(0.0), log_rising_factorial(x, n))),
    checked!(binary "log_falling_factorial", |x, n| {
        only_if(x.gt(0.0), log_rising_factorial(x - n + 1.0, n))
    }),
    // Bessel and hypergeometric functions
    binary!("bessel_first_kind", WITH_ORDER, bessel_j),
    binary!("bessel_second_kind", WITH_ORDER, bessel_y),
    binary!("modified_bessel_first_kind", WITH_ORDER, bessel_i),
    binary!("modified_bessel_second_kind", WITH_ORDER, bessel_k),
    binary!("log_modified_bessel_first_kind", |v, x| log_bessel_i_scaled(v, x) + x),
    binary!("hypergeometric_1F0", "(real, real) -> real", |a, z| (-a * z.log1m()).exp()),
    builtin("hypergeometric_2F1", "(real, real, real, real) -> real", |_, x| {
        Ok(hypergeometric_2f1(x[0].scalar(), x[1].scalar(), x[2].scalar(), x[3].scalar()).into())
    }),
    builtin("hypergeometric_3F2", SERIES, |_, x| match (x[0].scalars(), x[1].scalars()) {
        (a, b) if (a.len(), b.len()) == (3, 2) => Ok(hypergeometric(&a, &b, x[2].scalar()).into()),
        _ => Err(Halt::Invalid("a must have 3 elements, and b must have 2".into())),
    }),
    builtin("hypergeometric_pFq", SERIES, |_, x| {
        Ok(hypergeometric(&x[0].scalars(), &x[1].scalars(), x[2].scalar()).into())
    }),
];

fn map(value: &Value, mut function: fn(Expr) -> Expr) -> Value {
    value.map(&mut function)
}

/// Rejects where `result` is NaN, unless the same element of `argument` is.
fn in_domain(context: &mut Context, result: Value, argument: Option<&Value>) -> Outcome {
    let (mut sources, mut is_defined) = (argument.map(Value::scalars).into_iter().flatten(), true);
    result.for_each(&mut |x| {
        let source = sources.next().unwrap_or(Expr::ONE);
        is_defined &= x != Expr::NAN || source == Expr::NAN;
        context.require_defined(x, source);
    });
    context.require(is_defined.into(), || "an argument is outside its domain".into())?;
    Ok(result)
}

fn checked_lchoose(n: Expr, k: Expr) -> Expr {
    only_if(n.ge(-1.0).and(k.ge(-1.0)).and(k.le(n + 1.0)), lchoose(n, k))
}

/// Rejects a whole number that an `int` cannot hold.
pub fn require_int(context: &mut Context, x: Expr) -> Outcome<()> {
    let fits = x.ge(f64::from(i32::MIN)).and(x.le(f64::from(i32::MAX)));
    context.require(fits, || format!("the result is {x}, which is outside the range of an int"))
}

fn checked_ints(context: &mut Context, whole: &Value) -> Outcome {
    whole.scalars().into_iter().try_for_each(|x| require_int(context, x))?;
    Ok(into_ints(whole))
}

fn to_int(context: &mut Context, x: &[Value]) -> Outcome {
    // Adding zero turns -0, which is no int, into 0.
    checked_ints(context, &map(&x[0], |x| trunc(x) + 0.0))
}

fn choose(context: &mut Context, x: &[Value]) -> Outcome {
    for n in x.iter().flat_map(Value::scalars) {
        context.require(n.ge(0.0), || format!("an argument is {n}, but must not be negative"))?;
    }
    let count = |n: Expr, k: Expr| k.gt(n).select(0.0, round(lchoose(n, k).exp()));
    checked_ints(context, &zip(&x[0], &x[1], count)?)
}

fn student_t_qf(context: &mut Context, x: &[Value]) -> Outcome {
    let column = |x: &Value| x.as_scalar().map_or_else(|| Value::vector(x.scalars()), Value::Real);
    let [p, nu, mu, sigma] = [0, 1, 2, 3].map(|place| column(&x[place]));
    let standard = zip(&p, &nu, student_t_quantile)?;
    let scaled = zip(&standard, &sigma, |t, s| only_if(s.gt(0.0).and(s.is_finite()), s * t))?;
    in_domain(context, zip(&scaled, &mu, |t, mu| only_if(mu.is_finite(), mu + t))?, None)
}

fn log_mix(context: &mut Context, x: &[Value]) -> Outcome {
    let weight_in_range = |context: &mut Context, theta: Expr| {
        let holds = theta.ge(0.0).and(theta.le(1.0));
        context.require(holds, || format!("theta is {theta}, but must be between 0 and 1"))
    };
    if let [theta, first, second] = x {
        let theta = theta.scalar();
        // One of the logarithms is NaN for a parameter out of range.
        if theta.is_constant() {
            weight_in_range(context, theta)?;
        }
        let (first, second) = (theta.log() + first.scalar(), theta.log1m() + second.scalar());
        let mixture = first.log_add_exp(second);
        context.require_number(mixture);
        return Ok(mixture.into());
    }
    let weights = x[0].scalars();
    weights.iter().try_for_each(|&theta| weight_in_range(context, theta))?;
    let observations = match &x[1] {
        Value::Array(items) if items.iter().all(|item| item.as_scalar().is_none()) => &items[..],
        one => std::slice::from_ref(one),
    };
    let mix = |densities: &Value| match densities.scalars() {
        densities if densities.len() == weights.len() => {
            Ok(Expr::log_sum_exp(weights.iter().zip(densities).map(|(w, lp)| w.log() + lp)))
        }
        densities => Err(Halt::Invalid(format!(
            "there are {} weights, but {} log densities",
            weights.len(),
            densities.len()
        ))),
    };
    observations.iter().map(mix).sum::<Outcome<Expr>>().map(Value::Real)
}
