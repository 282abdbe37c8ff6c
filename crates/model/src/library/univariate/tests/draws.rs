//! Every `_rng` against its own distribution, whose functions have been checked against mpmath.

use std::f64::consts::{PI, TAU};

use mcmc_numerics::random::{Purpose, Stream};

use super::{all_cases, is_density, names};
use crate::context::{Context, Halt};
use crate::library::find;
use crate::library::reference::{call, folded, values};
use crate::value::Value;

const DRAWS: usize = 20_000;
/// The chance that a right sampler fails one comparison.
const RISK: f64 = 1e-6;

fn drawing() -> Context {
    Context { stream: Some(Stream::new(5, 0, Purpose::Output)), ..Context::default() }
}

/// P(Y ≤ y), from the family's tail if it has one, and otherwise from its mass.
fn probability(family: &str, y: f64, parameters: &[Value]) -> f64 {
    let at = |form: &str, y: f64| {
        let arguments = [&[Value::Real(y.into())], parameters].concat();
        find(&format!("{family}_{form}")).map(|function| folded(function.name(), &arguments))
    };
    match at("cdf", y).or_else(|| Some(at("lcdf", y)?.map(libm::exp))) {
        // Only the neighbours of 0 and 1 can be out of range.
        Some(probability) => probability.unwrap_or(f64::from(y > 0.5)),
        None => (0..=y as i32).filter_map(|k| at("lpmf", k.into())?.ok()).map(libm::exp).sum(),
    }
}

/// The greatest gap between the draws' distribution function and the family's, at 40 quantiles.
fn distance(family: &str, parameters: &[Value], mut draws: Vec<f64>, discrete: bool) -> f64 {
    draws.sort_by(f64::total_cmp);
    let gaps = draws.iter().skip(DRAWS / 80).step_by(DRAWS / 40).flat_map(|&y| {
        // A real draw stands for all that rounds to it, which matters where many underflow.
        let (before, after) = if discrete { (y - 1.0, y) } else { (y.next_down(), y.next_up()) };
        let share = |count: usize| count as f64 / DRAWS as f64;
        [
            share(draws.partition_point(|&x| x <= y)) - probability(family, after, parameters),
            probability(family, before, parameters) - share(draws.partition_point(|&x| x < y)),
        ]
    });
    gaps.max_by(|a, b| a.partial_cmp(b).expect("a probability is a number")).unwrap()
}

/// The bound of Dvoretzky, Kiefer and Wolfowitz, with Massart's (1990) constant.
fn allowed_distance() -> f64 {
    (libm::log(2.0 / RISK) / (2 * DRAWS) as f64).sqrt()
}

/// Draws, and whether they are ints.
fn sample(name: &str, parameters: &[Value]) -> (Vec<f64>, bool) {
    let (function, mut context) = (find(name).unwrap(), drawing());
    let draws: Vec<Value> =
        (0..DRAWS).map(|_| function.call(&mut context, parameters).unwrap()).collect();
    let numbers = draws.iter().map(|draw| draw.scalars()[0].as_constant().unwrap());
    (numbers.collect(), !matches!(draws[0], Value::Real(_)))
}

/// The distinct parameters of the family's reference values that make one draw.
fn parameter_sets(family: &str) -> Vec<Vec<Value>> {
    if family == "bernoulli_logit_glm" {
        return vec![values(r#"[{"row": [0.5, -1.0]}, [0.2], [0.4, -0.7]]"#)];
    }
    let mut sets: Vec<Vec<Value>> = all_cases()
        .into_iter()
        .filter(|case| is_density(case.name) && case.name.rsplit_once('_').unwrap().0 == family)
        .filter(|case| case.arguments[0].as_scalar().is_some())
        .map(|case| case.arguments[1..].to_vec())
        .collect();
    sets.dedup();
    sets
}

#[test]
fn every_rng_follows_its_distribution() {
    for (name, family) in names().filter_map(|name| Some((name, name.strip_suffix("_rng")?))) {
        let sets = parameter_sets(family);
        assert!(!sets.is_empty(), "{name} has no reference values");
        for parameters in sets {
            let (mut draws, discrete) = sample(name, &parameters);
            assert!(
                draws.iter().all(|x| x.is_finite() && (!discrete || x.fract() == 0.0)),
                "{name}"
            );
            if family == "von_mises" {
                draws.iter_mut().for_each(|angle| *angle = (*angle + PI).rem_euclid(TAU) - PI);
            }
            let gap = distance(family, &parameters, draws, discrete);
            assert!(gap < allowed_distance(), "{name}{}: {gap}", Value::tuple(parameters));
        }
    }
}

#[test]
fn a_sampler_that_is_slightly_off_is_caught() {
    let (draws, _) = sample("gamma_rng", &values("[2.5, 1.5]"));
    assert!(distance("gamma", &values("[2.5, 1.6]"), draws, false) > allowed_distance());
    let (draws, _) = sample("poisson_rng", &values("[900]"));
    assert!(distance("poisson", &values("[898]"), draws, true) > allowed_distance());
}

#[test]
fn containers_give_one_draw_for_each_element() {
    let draws = call("normal_rng", &mut drawing(), &values("[[0.0, 0.0, 1e6], 1]")).unwrap();
    let [a, b, c] = [0, 1, 2].map(|row| draws.items()[row].scalar().as_constant().unwrap());
    assert!(a != b && a.abs() < 10.0 && (c - 1e6).abs() < 10.0);
    let none = call("poisson_rng", &mut drawing(), &values("[[]]")).unwrap();
    assert_eq!(none, Value::array([]));
}

#[test]
fn impossible_draws_are_refused() {
    for (name, arguments) in [
        ("normal_rng", "[0, -1]"),
        ("uniform_rng", "[1, 1]"),
        ("poisson_rng", "[1e12]"),
        ("poisson_log_rng", "[800]"),
        ("categorical_rng", "[[0.5, 0.6]]"),
        ("categorical_logit_rng", "[[]]"),
        ("hypergeometric_rng", "[9, 4, 4]"),
    ] {
        let result = call(name, &mut drawing(), &values(arguments));
        assert!(matches!(result, Err(Halt::Reject(_))), "{name}{arguments}: {result:?}");
    }
}
