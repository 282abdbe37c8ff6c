//! Draws against the tails and the densities, which agree with JAGS's.

use mcmc_model::library::parts::Side;
use mcmc_numerics::random::{Purpose, Stream};

use super::*;
use crate::library::Support;

const DRAWS: usize = 2000;

fn draws(law: &Law, count: usize) -> Vec<Array> {
    let mut context = Context::default();
    context.stream = Some(Stream::new(1, 1, Purpose::Output));
    (0..count).map(|_| law.draw(&mut context).unwrap()).collect()
}

fn observations() -> impl Iterator<Item = Case> {
    stored().filter(|case| case.limits.is_some())
}

#[test]
fn draws_of_one_number_follow_its_tails_within_any_limits() {
    let far = [
        "~ dgamma 60 NaN | 61 | 2 | 1",
        "~ dgamma NaN 1e-30 | 1e-31 | 2 | 1",
        "~ dpois 40 42 | 41 | 2",
        "~ dpois 0.5 NaN | 1 | 0.001",
        "~ dt NaN -1e6 | -2e6 | 0 | 1 | 3",
        "~ dweib 30 NaN | 31 | 2 | 1",
        "~ dlogis 50 51 | 50 | 0 | 1",
        "~ dunif 0.99 NaN | 1 | 0 | 1",
    ];
    for case in observations().chain(far.map(case)) {
        let law = case.law();
        let Some(one) = law.distribution.univariate() else { continue };
        let Support::Between(lower, upper) = law.support().unwrap() else { unreachable!() };
        let x = Vec::from_iter(law.arguments.iter().map(Array::first));
        let before = lower - Expr::from(law.distribution.is_discrete());
        let side = if number(one.scalar.tail(before, &x, Side::Lower)) > -1.0 {
            Side::Upper
        } else {
            Side::Lower
        };
        let [first, last] = [before, upper].map(|y| one.scalar.tail(y, &x, side));
        let scaled = |tail: Expr| number((tail - first.max(last)).exp());
        let share = |y| {
            (scaled(one.scalar.tail(y, &x, side)) - scaled(first)) / (scaled(last) - scaled(first))
        };

        let mut found = Vec::from_iter(draws(&law, DRAWS).iter().map(|y| number(y.first())));
        found.sort_by(f64::total_cmp);
        assert!(found[0] >= number(lower) && found[DRAWS - 1] <= number(upper), "{}", case.line);
        for &y in found.iter().step_by(DRAWS / 40) {
            let gap =
                found.partition_point(|&other| other <= y) as f64 / DRAWS as f64 - share(y.into());
            // Kolmogorov's statistic passes this once in a million samples.
            assert!(gap.abs() < 2.7 / (DRAWS as f64).sqrt(), "{}: {gap} at {y}", case.line);
        }
    }
}

/// Over its own draws, the mean ratio of a nearby density to a law's own is 1.
#[test]
fn other_draws_follow_their_densities() {
    let is_general = |case: &Case| case.law().distribution.univariate().is_none();
    let mut compared = 0;
    for case in observations()
        .filter(is_general)
        .filter(|case| !matches!(case.law().support(), Ok(Support::Determined(_))))
    {
        let found = draws(&case.law(), DRAWS);
        for place in 1..case.arguments.len() {
            let mut near = case.clone();
            near.arguments[place].elements[0] *= 1.02;
            let ratio = |y: &Array| {
                let [own, other] = [&case, &near].map(|case| {
                    let mut case = case.clone();
                    case.arguments[0] = y.clone();
                    case.on_data().map(|deviance| deviance[0])
                });
                Some(libm::exp(0.5 * (own.unwrap() - other.ok()?)))
            };
            // A count, or an intensity, cannot move alone.
            let Some(ratios) = found.iter().map(ratio).collect::<Option<Vec<f64>>>() else {
                continue;
            };
            let mean = ratios.iter().sum::<f64>() / DRAWS as f64;
            let spread = ratios.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>().sqrt();
            assert!(
                (mean - 1.0).abs() <= 5.0 * spread / DRAWS as f64 + 1e-12,
                "{}: {mean} for {place}",
                case.line
            );
            compared += 1;
        }
    }
    assert!(compared > 30, "{compared}");
}

#[test]
fn a_typical_value_has_a_finite_density() {
    let vague = [
        "~ dgamma NaN NaN | 1 | 0.001 | 0.001",
        "~ dgamma NaN 0.5 | 0.1 | 0.001 | 0.001",
        "~ dgamma 5 NaN | 9 | 0.001 | 0.001",
        "~ dflat 3 NaN | 4",
    ];
    for mut case in observations().chain(vague.map(case)) {
        case.arguments[0] = case.law().typical().unwrap();
        assert!(case.on_data().is_ok_and(|deviance| deviance[0].is_finite()), "{}", case.line);
        let is_vague = vague.contains(&case.line);
        assert!(
            !is_vague || (0.1..1e3).contains(&number(case.arguments[0].first())),
            "{}",
            case.line
        );
    }
}
