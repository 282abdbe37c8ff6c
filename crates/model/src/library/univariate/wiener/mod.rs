//! The time at which a Wiener process first reaches the upper of two boundaries.
//!
//! It may reach the lower one instead, so its tails add up to less than 1.

mod averages;
mod process;

use mcmc_graph::Expr;

use self::averages::{Form, averaged};
use super::domain::Domain::{Finite, NonNegative, Positive, Real};
use super::family::Family;
use super::terms::{Terms, terms};
use crate::context::{Context, Outcome};
use crate::library::{Builtin, builtin};
use crate::value::Value;

const TAILS: &str = "(reals, reals, reals, reals, reals) -> real;
    (reals, reals, reals, reals, reals, data real) -> real;
    (reals, reals, reals, reals, reals, reals, reals, reals) -> real;
    (reals, reals, reals, reals, reals, reals, reals, reals, data real) -> real";

pub static TABLE: &[Builtin] = &[
    builtin(
        "wiener_lpdf",
        "(reals, reals, reals, reals, reals) -> real;
        (reals, reals, reals, reals, reals, reals) -> real;
        (reals, reals, reals, reals, reals, reals, data real) -> real;
        (reals, reals, reals, reals, reals, reals, reals, reals) -> real;
        (reals, reals, reals, reals, reals, reals, reals, reals, data real) -> real",
        |context, x| call(&DENSITY, context, x, 6),
    ),
    builtin("wiener_lcdf_unnorm", TAILS, |context, x| call(&BELOW, context, x, 5)),
    builtin("wiener_lccdf_unnorm", TAILS, |context, x| call(&ABOVE, context, x, 5)),
];

const DENSITY: Family<7> = Family {
    variate: Positive,
    parameters: [
        ("alpha", Positive),
        ("tau", NonNegative),
        ("beta", Real),
        ("delta", Finite),
        ("var_delta", NonNegative),
        ("var_beta", NonNegative),
        ("var_tau", NonNegative),
    ],
    relation: Some((
        "beta, give or take half of var_beta, must be between 0 and 1",
        |[_, _, beta, _, _, range, _]| (0.5 * range).lt(beta).and((beta + 0.5 * range).lt(1.0)),
    )),
    support: Some(("must be greater than tau", |y, [_, tau, ..]| y.gt(tau))),
    density: |y, parameters| terms(averaged(Form::Density, y, parameters)),
    ..Family::BLANK
};

// Stan's tails have the density's domain, and neither has a known limit.
const BELOW: Family<7> =
    Family { density: |y, parameters| tail(Form::Below, y, parameters), ..DENSITY };
const ABOVE: Family<7> =
    Family { density: |y, parameters| tail(Form::Above, y, parameters), ..DENSITY };

fn tail(form: Form, y: Expr, parameters: [Expr; 7]) -> Terms {
    let logarithm = averaged(form, y, parameters);
    // Rounding must not make a probability exceed 1.
    terms(logarithm.gt(0.0).select(0.0, logarithm))
}

/// The short form has up to `short` arguments, and the long one eight. One more is a precision,
/// which is not needed. The variabilities that are left out are zero.
fn call(family: &Family<7>, context: &mut Context, arguments: &[Value], short: usize) -> Outcome {
    let given = arguments.len().min(if arguments.len() < 8 { short } else { 8 });
    if let Some(precision) = arguments.get(given) {
        Positive.check(context, "the precision", precision)?;
    }
    let mut all = arguments[..given].to_vec();
    all.resize(8, Expr::ZERO.into());
    let result = family.log_density(context, &all)?.scalar();
    context.require_number(result);
    let has_failed = result.as_constant().is_some_and(f64::is_nan);
    context.require((!has_failed).into(), || "its integral does not converge".to_owned())?;
    Ok(result.into())
}
