//! Values beside JAGS's, their derivatives, and refusals.

use mcmc_model::context::Halt;

use super::*;
use crate::library::{distribution_names, function_names, refusal};

/// What JAGS lacks or cannot parse, worked out by hand.
const BY_HAND: &str = "\
! | 3: 0 2 -1 = 1 0 0
%% | 2: 7 -7 | 3 = 1 2
%/% | 2: 7 -7 | 3 = 2 -3
* | 0 | -Inf = 0
rank | 4: 5 1 9 5 | 1 = 3
ranked | 4: 5 1 9 6 | 3 = 6
%*% | 2: 1 2 | 1 2: 3 4 = 3 6 4 8
qunif | 0.25 | 2 | 6 = 3
qpois | 2: 0 1 | 3 = 0 Inf
dgamma | -1 | 2 | 2 = 0
pgamma | 2: -1 Inf | 2 | 2 = 0 1
~ dflat 0 NaN | 3 = 0
~ dloglik NaN NaN | 0 | -1.5 = 3
~ dsum NaN NaN | 2: 4 6 | 2: 1 2 | 2: 3 4 = 0
~ sum NaN NaN | 6 | 2: 1 2 | 3 = 0
~ dunif 1 NaN | 2 | 0 | 3 = 1.38629436111989
~ car.normal NaN NaN | 3: 1 0.5 -1.5 | 4: 2 1 3 2 | 4: 1 1 2 2 | 3: 1 2 1 | 2 = 15.1137056388801";

fn cases() -> impl Iterator<Item = Case> {
    stored().chain(BY_HAND.lines().map(case))
}

fn report(faults: impl Iterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn agree(found: &[f64], exact: &[f64]) -> bool {
    found.len() >= exact.len() && found.iter().zip(exact).all(|(&a, &b)| close(a, b, 1e-8))
}

#[test]
fn values_on_data_are_those_of_jags() {
    report(cases().filter_map(|case| {
        let found = case.on_data();
        let is_right = found
            .as_ref()
            .is_ok_and(|found| found.len() == case.value.len() && agree(found, &case.value));
        (!is_right).then(|| format!("{}, but found {found:?}", case.line))
    }));
}

#[test]
fn every_name_has_a_case_and_one_meaning() {
    for name in function_names() {
        let is_it = |case: &Case| {
            case.limits.is_none()
                && function(case.name).unwrap().name() == function(name).unwrap().name()
        };
        assert!(cases().any(|case| is_it(&case)) && refusal(name).is_none(), "{name}");
        assert_eq!(function_names().filter(|&other| other == name).count(), 1);
    }
    for name in distribution_names() {
        let is_it =
            |case: &Case| case.limits.is_some() && distribution(case.name) == distribution(name);
        assert!(cases().any(|case| is_it(&case)) && refusal(name).is_none(), "{name}");
        assert_eq!(distribution_names().filter(|&other| other == name).count(), 1);
    }
}

/// Whether an argument may depend on unknowns.
fn may_vary(case: &Case, place: usize) -> bool {
    let stem = case.name.trim_start_matches("logdensity.").trim_start_matches('d');
    match (stem, place) {
        (":", _) | ("rep", 1) | ("sample", 2) | ("car.normal", 1..=3) => false,
        // Rounded shares are only allowed as data.
        ("irch", 0) if case.line.contains("0.33 0.33") => false,
        ("irch" | "irich", _) => !case.arguments[place].elements.contains(&Expr::ZERO),
        _ => true,
    }
}

/// The case with inputs for its arguments, at their values.
fn lifted(case: &Case, places: &[usize]) -> Vec<f64> {
    let point: Vec<f64> =
        places.iter().flat_map(|&at| case.arguments[at].elements.clone()).map(number).collect();
    on_lanes(&point, |context, inputs| {
        let (mut case, mut inputs) = (case.clone(), inputs.iter());
        for &at in places {
            case.arguments[at].elements.iter_mut().for_each(|x| *x = *inputs.next().unwrap());
        }
        case.evaluate(context).unwrap()
    })
}

#[test]
fn values_on_unknowns_are_the_same() {
    report(cases().flat_map(|case| {
        let all = Vec::from_iter((0..case.arguments.len()).filter(|&place| may_vary(&case, place)));
        // 0 cancels an infinity only if one is known.
        let needs_data = case.line.contains("-Inf =");
        let choices = [all.iter().copied().filter(|&place| place > 0).collect(), all];
        let fault = move |places: Vec<usize>| {
            let found = (!(needs_data && places.contains(&0))).then(|| lifted(&case, &places))?;
            (!agree(&found, &case.value))
                .then(|| format!("{}, but {places:?} gave {found:?}", case.line))
        };
        choices.into_iter().filter_map(fault)
    }));
}

#[test]
fn slopes_are_those_of_finite_differences() {
    let mut compared = 0;
    let smooth = cases().filter(|case| {
        case.value.len() == 1 && (case.limits.is_some() || case.name.starts_with(['p', 'q']))
    });
    let mut faults = Vec::new();
    for case in smooth {
        for place in (0..case.arguments.len()).filter(|&place| may_vary(&case, place)) {
            let x = number(*case.arguments[place].elements.last().unwrap());
            let moved = |step: f64| {
                let mut case = case.clone();
                *case.arguments[place].elements.last_mut().unwrap() = (x + step).into();
                case.on_data().ok().map(|value| value[0]).filter(|value| value.is_finite())
            };
            let step = 1e-6 * x.abs();
            // Counts and ends of the support have no slope, and huge shapes drown a difference.
            let is_count = x.fract() == 0.0
                && distribution(&format!("d{}", &case.name[1..]))
                    .is_some_and(|of| of.is_discrete());
            // A Pareto density has a kink where its least value meets a limit.
            let lower = case.limits.and_then(|limits| limits.lower);
            let is_kink = (case.name, place, lower) == ("dpar", 2, Some(x.into()));
            let Some((above, below)) = moved(step)
                .zip(moved(-step))
                .filter(|_| !is_count && !is_kink && (1e-3..1e5).contains(&x.abs()))
            else {
                continue;
            };
            let (slope, exact) =
                (*lifted(&case, &[place]).last().unwrap(), (above - below) / (2.0 * step));
            let noise = 1e-7 * above.abs().max(1.0) / x.abs();
            if !(close(slope, exact, 1e-4) || (slope - exact).abs() < noise) {
                faults.push(format!("{}: the slope in {place} is {slope}, not {exact}", case.line));
            }
            compared += 1;
        }
    }
    report(faults.into_iter());
    assert!(compared > 800, "{compared}");
}

#[test]
fn refusals_name_the_cause() {
    for (line, cause) in [
        ("~ dnorm NaN NaN | 1 | 0 | -1", "tau is -1, but must be positive"),
        ("~ dnorm NaN NaN | 1 | 0", "`dnorm` takes 2 arguments, not 1"),
        ("~ dnorm NaN NaN | 1 | 2: 0 0 | 1", "mu must be a scalar, but is a vector of 2"),
        ("~ dnorm NaN NaN | 2: 1 1 | 0 | 1", "the outcome must be a scalar"),
        ("~ dnorm 2 NaN | 1 | 0 | 1", "the outcome is 1, but must be finite and at least 2"),
        ("~ dnorm 1 1 | 1 | 0 | 1", "no mass between the limits"),
        ("~ dbin NaN NaN | 11 | 0.5 | 10", "the outcome is 11, but must be from 0 to 10"),
        ("~ dbin NaN NaN | 1 | 10 | 0.5", "p is 10, but must be between 0 and 1"),
        ("~ dbin NaN NaN | 1 | 0.5 | 2.5", "n is 2.5, but must be a whole number"),
        ("~ dpois NaN NaN | 1.5 | 1", "the outcome is 1.5, but must be a whole number"),
        ("~ dpois NaN NaN | 1 | 0", "the outcome, 1, is impossible; lambda is 0"),
        ("~ dgamma NaN NaN | 0 | 0.5 | 1", "an infinite density"),
        ("~ dunif NaN NaN | 1 | 2 | 0", "a must be less than b; a is 2, b is 0"),
        ("~ dcat NaN NaN | 3 | 2: 1 1", "must be from 1 to 2"),
        ("~ dcat NaN NaN | 1 | 2: 1 -1", "element 2 of pi is -1"),
        ("~ dcat 1 NaN | 1 | 2: 1 1", "`dcat` cannot be truncated"),
        ("~ dmulti NaN NaN | 2: 1 1 | 2: 1 1 | 3", "the counts sum to 2, but n is 3"),
        ("~ ddirch NaN NaN | 2: 0.5 0.6 | 2: 1 1", "a sum of 1"),
        ("~ dmnorm NaN NaN | 2: 0 0 | 2: 0 0 | 1", "mu has size 2, but Omega has size 1"),
        (
            "~ dwish NaN NaN | 2 2: 1 0 0 1 | 2 2: 1 2 2 1 | 3",
            "R: the matrix is not positive definite",
        ),
        ("~ dinterval NaN NaN | 1 | 2 | 2", "t must be above 2"),
        ("~ dinterval NaN NaN | 2 | 3 | 2", "a whole number from 0 to 1"),
        ("~ dsum NaN NaN | 3 | 1 | 1", "the arguments give 2"),
        ("~ car.normal NaN NaN | 2: 0 0 | 2: 2 1 | 2: 1 2 | 2: 1 1 | 1", "the same weight"),
        ("+ | 2: 1 2 | 3: 1 2 3", "one argument is a vector of 2 and another a vector of 3"),
        ("%*% | 2 3: 1 2 3 4 5 6 | 2: 1 2", "an array of 2 by 3 cannot multiply a vector of 2"),
        ("pnorm | 1 | 0", "`pnorm` takes 3 arguments, not 2"),
        ("rep | 1 | 1e12", "at most"),
        (": | 1 | 2.5", "2.5 is not a whole number"),
    ] {
        match case(line).on_data() {
            Err(Halt::Reject(found) | Halt::Invalid(found) | Halt::Limit(found)) => {
                assert!(found.contains(cause), "{line}: {found}")
            }
            other => panic!("{line}: {other:?}"),
        }
    }
}

#[test]
fn unknowns_outside_a_domain_are_rejected() {
    for line in [
        "~ dbern NaN NaN | 1 | 1.5",
        "~ dpois NaN NaN | 0 | -1",
        "~ dnorm NaN NaN | 0 | 0 | -1",
        "~ dnorm 0 NaN | -1 | 0 | 1",
        "~ dunif NaN NaN | 3 | 0 | 2",
        "~ dbin NaN NaN | 3 | 0.5 | 2",
        "~ dgamma NaN NaN | -1 | 1 | 1",
        "~ dnegbin NaN NaN | 0 | 1.5 | 2",
        "~ dcat NaN NaN | 1 | 2: 2 -1",
        "~ dcat NaN NaN | 1 | 2: -2 -1",
        "~ dinterval NaN NaN | 0 | 3 | 2",
    ] {
        let case = case(line);
        let found = lifted(&case, &Vec::from_iter(0..case.arguments.len()))[0];
        assert!(!found.is_finite(), "{line}: {found}");
    }
}
