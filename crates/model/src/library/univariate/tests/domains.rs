//! The edges of domains and supports.

use mcmc_graph::{Expr, Graph};

use super::scalar_cases;
use crate::context::{Context, Halt};
use crate::library::reference::{Inputs, call, close, folded, recorded, values};
use crate::value::Value;

/// Conditions on parameters are left out where the formula fails by itself. This finds any that
/// should not have been, by comparing with the same call on constants, which are all checked.
#[test]
fn parameters_are_rejected_where_constants_are() {
    let mut wrong = Vec::new();
    for case in scalar_cases().iter().map(|group| &group[0]) {
        for place in 0..case.arguments.len() {
            for x in [-7.5, -1.0, -0.25, 0.0, 1.0, 2.0, 30.0] {
                let mut arguments = case.arguments.clone();
                arguments[place] = match arguments[place] {
                    Value::Int(_) => Value::Int(f64::round(x).into()),
                    _ => Value::Real(x.into()),
                };
                let expected = folded(case.name, &arguments);
                for inputs in [Inputs::Only(place), Inputs::RealsAndInts] {
                    let (found, _) =
                        recorded(case.name, Context::default(), &arguments, inputs).unwrap();
                    let agrees = match expected {
                        Ok(value) if value.is_finite() => {
                            (found - value).abs() <= 1e-10 * (1.0 + value.abs())
                        }
                        _ => found.is_nan() || found == f64::NEG_INFINITY || Ok(found) == expected,
                    };
                    if !agrees {
                        let call = Value::tuple(arguments.clone());
                        wrong.push(format!("{}{call}: {expected:?}, but {found}", case.name));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Truncation at 0 or at infinity must not put a NaN into the gradient.
#[test]
fn tails_are_certain_beyond_the_support() {
    for case in scalar_cases().iter().map(|group| &group[0]) {
        let Some(family) = case.name.strip_suffix("_lcdf") else { continue };
        let candidates = match case.arguments[0] {
            Value::Int(_) => vec![-9.0],
            _ => vec![f64::NEG_INFINITY, 0.0],
        };
        let with = |y: f64| [&[Value::Int(y.into())], &case.arguments[1..]].concat();
        let start = candidates.into_iter().find(|&y| folded(case.name, &with(y)).is_ok()).unwrap();
        let end = if family.starts_with("beta") && start == 0.0 { 1.0 } else { f64::INFINITY };
        for (y, certain, impossible) in [(start, "lccdf", "lcdf"), (end, "lcdf", "lccdf")] {
            let name = format!("{family}_{certain}");
            let (value, slopes) =
                recorded(&name, Context::default(), &with(y), Inputs::Reals).unwrap();
            assert!(value == 0.0 && slopes.iter().all(|&slope| slope == 0.0), "{name} at {y}");
            // A parameter can be exactly 0 too, as in `fmax(0, t - delay)`.
            if y == 0.0 && !family.starts_with("beta") {
                let (_, slopes) =
                    recorded(&name, Context::default(), &with(y), Inputs::RealsAndInts).unwrap();
                assert!(slopes.iter().all(|&slope| slope == 0.0), "{name} at a varying 0");
            }
            let name = format!("{family}_{impossible}");
            assert_eq!(folded(&name, &with(y)), Ok(f64::NEG_INFINITY), "{name} at {y}");
        }
    }
}

#[test]
fn densities_have_their_limits_on_the_boundary() {
    for (name, arguments, limit) in [
        ("poisson_lpmf", "[0, 0.0]", 0.0),
        ("poisson_lpmf", "[1, 0.0]", f64::NEG_INFINITY),
        ("poisson_log_lpmf", r#"[0, "-Infinity"]"#, 0.0),
        ("binomial_lpmf", "[0, 3, 0.0]", 0.0),
        ("binomial_lpmf", "[3, 3, 1.0]", 0.0),
        ("binomial_logit_lpmf", r#"[3, 3, "Infinity"]"#, 0.0),
        ("bernoulli_lpmf", "[1, 1.0]", 0.0),
        ("beta_lpdf", "[0, 1, 1]", 0.0),
        ("beta_lpdf", "[1, 2.0, 2.0]", f64::NEG_INFINITY),
        ("lognormal_lpdf", "[0, 0.0, 1.0]", f64::NEG_INFINITY),
        ("inv_gamma_lpdf", "[-1.0, 2.0, 1.0]", f64::NEG_INFINITY),
        ("weibull_lpdf", "[-1.0, 2.0, 1.0]", f64::NEG_INFINITY),
        ("weibull_lpdf", "[0, 1, 1.0]", 0.0),
        ("beta_binomial_lpmf", "[4, 3, 1.0, 1.0]", f64::NEG_INFINITY),
    ] {
        let arguments = values(arguments);
        let (on_lanes, _) = recorded(name, Context::default(), &arguments, Inputs::Reals).unwrap();
        for found in [folded(name, &arguments).unwrap(), on_lanes] {
            assert!(close(found, limit, 0.0), "{name}{}: {found}", Value::tuple(arguments));
        }
    }
}

#[test]
fn vectors_of_the_wrong_structure_are_rejected() {
    for (name, arguments) in [
        ("categorical_lpmf", "[1, [0.5, 0.6]]"),
        ("categorical_lpmf", "[1, [1.5, -0.5]]"),
        ("categorical_logit_lpmf", "[3, [0.5, 0.6]]"),
        ("ordered_logistic_lpmf", "[1, 0.0, [1.0, 0.5]]"),
        ("ordered_probit_lpmf", "[4, 0.0, [0.5, 1.0]]"),
    ] {
        let arguments = values(arguments);
        assert!(matches!(folded(name, &arguments), Err(Halt::Reject(_))), "{name}");
        let (value, _) =
            recorded(name, Context::default(), &arguments, Inputs::RealsAndInts).unwrap();
        assert!(value.is_nan(), "{name} on lanes");
    }
}

#[test]
fn common_likelihoods_need_no_condition_for_each_row() {
    Graph::new().record(|| {
        let (x, count) = (Expr::input(0), Value::int(1));
        for (name, arguments) in [
            ("normal_lpdf", vec![count.clone(), x.into(), x.into()]),
            ("poisson_lpmf", vec![count.clone(), x.exp().into()]),
            ("bernoulli_lpmf", vec![count, x.inv_logit().into()]),
        ] {
            let mut context = Context { is_term: true, ..Context::default() };
            call(name, &mut context, &arguments).unwrap();
            assert_eq!(context.conditions, [], "{name}");
        }
    });
}
