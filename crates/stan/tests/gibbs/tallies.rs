//! Terms in long sums of integers, which a sweep keeps as running totals.

use libm::{exp, lgamma, log};
use mcmc_core::algorithm::{Setup, sample_serially};

use crate::{EVERY_METHOD, Method, check_method, compile, sample, weighted};

fn log_choose(n: f64, k: f64) -> f64 {
    lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0)
}

/// Flags, a count that depends on their sum, and one flag that is outside it.
fn flags(count: usize, sum: &str) -> String {
    format!(
        "parameters {{ array[{count}] int<lower=0, upper=1> z; int<lower=0, upper=1> other; }}
         transformed parameters {{ real s = 0; {sum} }}
         model {{ z ~ bernoulli(0.3); target += 9 * log(1 + s) - (0.3 + 0.1 * other) * s; }}"
    )
}

const SUMS: [&str; 2] = ["s = sum(z);", "for (one in z) s += one;"];

#[test]
fn flags_feel_their_sum_however_it_is_written() {
    let weight =
        |s: f64, k: f64| exp(log_choose(40.0, s) + s * (log(3.0 / 7.0) - k) + 9.0 * log(1.0 + s));
    let cases = (0..=40).map(f64::from).flat_map(|s| [(s, 0.0), (s, 1.0)]);
    let cases = cases.map(|(s, other)| (s, other, weight(s, 0.3 + 0.1 * other)));
    let exact = [
        weighted("s", cases.clone().map(|case| (case.0, case.2))),
        weighted("other", cases.map(|case| (case.1, case.2))),
    ];
    for (sum, method) in SUMS.into_iter().cycle().zip(EVERY_METHOD) {
        check_method(&flags(40, sum), method, &exact);
    }
}

#[test]
fn unbounded_counts_feel_their_sum() {
    let text = "parameters { array[35] int<lower=0> n; }
        model { n ~ poisson(2); 30 ~ binomial(sum(n), 0.25); }
        generated quantities { int missed = sum(n) - 30; }";
    check_method(text, Method::Gibbs, &[("missed", 52.5, 52.5)]);
}

#[test]
fn a_part_may_hold_two_integers_and_an_integer_be_in_two_sums() {
    let text = "parameters { array[34] int<lower=0, upper=1> z; }
        transformed parameters {
          real changes = 0; real ones = sum(z);
          for (i in 2:34) changes += z[i] != z[i - 1];
        }
        model { target += -square(changes - 0.5 * ones) / 8; }";
    // The sequences with so many runs of ones and of zeros, which alternate.
    let splits = |n: i32, runs: i32| match (n, runs) {
        (0, 0) => 1.0,
        _ if runs < 1 || runs > n => 0.0,
        _ => exp(log_choose((n - 1).into(), (runs - 1).into())),
    };
    let mut cases = Vec::new();
    for (ones, runs) in (0..=34).flat_map(|ones| (0..=17).map(move |runs| (ones, runs))) {
        for gaps in [runs - 1, runs, runs, runs + 1] {
            let count = splits(ones, runs) * splits(34 - ones, gaps);
            let (changes, ones) = (f64::from(runs + gaps - 1), f64::from(ones));
            let misfit = changes - 0.5 * ones;
            cases.push((changes, ones, count * exp(-misfit * misfit / 8.0)));
        }
    }
    let exact = [
        weighted("changes", cases.iter().map(|case| (case.0, case.2))),
        weighted("ones", cases.iter().map(|case| (case.1, case.2))),
    ];
    check_method(text, Method::Gibbs, &exact);
}

#[test]
fn lp_is_whole_and_restoring_changes_nothing() {
    for method in EVERY_METHOD {
        let model = compile(&flags(40, SUMS[0]), method);
        let run = sample(&model, 25, 10);
        let [lp, s, other] = ["lp__", "s", "other"].map(|name| run.column(name).unwrap().concat());
        let rest = |at: usize| {
            lp[at] - s[at] * (log(3.0 / 7.0) - 0.3 - 0.1 * other[at]) - 9.0 * log(1.0 + s[at])
        };
        assert!((0..lp.len()).all(|at| (rest(at) - rest(0)).abs() < 1e-11), "{method:?}");

        let mut setup = Setup::new(1, 8);
        setup.warmup = Some(25);
        let restored = sample_serially(&model.sampler(&[]).unwrap(), &setup, 10, Some(4)).unwrap();
        assert_eq!(restored.draws, run.draws, "{method:?}");
    }
}

#[test]
fn a_sweep_costs_in_proportion_to_the_flags() {
    for sum in SUMS {
        let cost = |count| compile(&flags(count, sum), Method::Gibbs).cost();
        assert!(cost(1000) <= 11 * cost(100), "{sum}");
    }
}
