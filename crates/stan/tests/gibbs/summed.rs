//! Integers that are summed out, against the sum over every one of their joint values.

use std::collections::HashMap;

use libm::{exp, log};
use mcmc_compile::{Aim, Attempt, Instance, Reason};
use mcmc_core::algorithm::{Setup, sample_serially};
use mcmc_core::kernel::Auto;
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Evaluator, Ground, LaneTarget, Variable};
use mcmc_gibbs::Method;
use mcmc_model::summation::{Effort, Obstacle};
use mcmc_stan::{Model, Program};

use crate::{check_moments, data, integrated, weighted};

const DRAWS: usize = 1000;

fn instance(text: &str) -> Instance {
    let program = Program::parse(text, "model.stan").unwrap();
    Instance::new(&program, &data("{}"), 1, Aim::default()).unwrap()
}

fn summed(text: &str, effort: Effort) -> Result<Model, Reason> {
    match Model::summed(instance(text), effort).unwrap() {
        Attempt::Summed(model) => Ok(*model),
        Attempt::Declined(_, reason) => Err(reason),
    }
}

fn splat(point: &[f64]) -> Vec<Lanes> {
    point.iter().copied().map(Lanes::splat).collect()
}

fn density(evaluator: &mut dyn Evaluator, point: &[f64]) -> f64 {
    evaluator.log_density(&splat(point), Mask::first(1)).unwrap()[0]
}

/// Every combination of values within the `ranges`.
fn combinations(ranges: &[(i32, i32)]) -> Vec<Vec<i32>> {
    ranges.iter().fold(vec![Vec::new()], |all, &(least, most)| {
        let longer =
            |start: &Vec<i32>| Vec::from_iter((least..=most).map(|x| [&start[..], &[x]].concat()));
        all.iter().flat_map(longer).collect()
    })
}

/// Checks the density, its gradient, and the joint distribution of the integers at random points.
/// The integers are declared last, in arrays of one dimension, and have no mass outside `ranges`.
#[track_caller]
fn check(text: &str, ranges: &[(i32, i32)]) {
    check_against(text, text, ranges);
}

/// The density of the `reference` does not test the declared bounds of its integers.
#[track_caller]
fn check_against(text: &str, reference: &str, ranges: &[(i32, i32)]) {
    let (model, joint) =
        (summed(text, Effort::Utmost).unwrap(), Model::for_evidence(instance(reference)).unwrap());
    let (mut ours, mut plain) =
        (model.evaluator(SimdLevel::detect()), joint.evaluator(SimdLevel::detect()));
    let (cases, dim) = (combinations(ranges), model.dim());
    assert_eq!(dim + ranges.len(), joint.dim());
    let mut out = vec![Lanes::ZERO; model.variables().iter().map(Variable::len).sum()];
    let first = out.len() - ranges.len();
    for seed in 1..=3 {
        let mut streams = Stream::group(seed, 0, Purpose::Output);
        let point: Vec<f64> = (0..dim).map(|_| 0.7 * streams[0].normal()).collect();
        let mut weigh = |case: &Vec<i32>| {
            let all = point.iter().copied().chain(case.iter().map(|&x| f64::from(x)));
            Some(density(&mut *plain, &all.collect::<Vec<_>>())).filter(|x| !x.is_nan())
        };
        let weights: Vec<f64> =
            cases.iter().map(|case| weigh(case).unwrap_or(f64::NEG_INFINITY)).collect();
        let highest = weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let exact = highest + log(weights.iter().map(|x| exp(x - highest)).sum());

        let mut gradient = vec![Lanes::ZERO; dim];
        let found = ours.gradient(&splat(&point), Mask::first(1), &mut gradient).unwrap()[0];
        assert!((found - exact).abs() < 1e-11 * (1.0 + exact.abs()), "{found} for {exact}");
        for at in 0..dim {
            let [below, above] = [-1e-5, 1e-5].map(|step| {
                let mut moved = point.clone();
                moved[at] += step;
                density(&mut *ours, &moved)
            });
            let (slope, found) = ((above - below) / 2e-5, gradient[at][0]);
            assert!((slope - found).abs() < 1e-6 * (1.0 + slope.abs()), "{found} for {slope}");
        }

        let mut counts = HashMap::<Vec<i32>, f64>::new();
        for _ in 0..DRAWS {
            ours.outputs(&splat(&point), Mask::ALL, &mut streams, &mut out).unwrap();
            for lane in 0..LANES {
                *counts
                    .entry(out[first..].iter().map(|x| x[lane] as i32).collect())
                    .or_default() += 1.0;
            }
        }
        let expected = weights.iter().map(|x| exp(x - exact) * (DRAWS * LANES) as f64);
        assert_counts(cases.iter().map(|case| counts.remove(case).unwrap_or(0.0)).zip(expected));
        assert!(counts.is_empty(), "{counts:?} are out of range");
    }
}

/// Pearson's test of pairs of a count and its expectation. Rare cases are pooled with the next.
#[track_caller]
fn assert_counts(pairs: impl Iterator<Item = (f64, f64)>) {
    let (mut statistic, mut cells, mut cell) = (0.0, 0.0_f64, (0.0, 0.0));
    for (count, expected) in pairs {
        assert!(count == 0.0 || expected > 0.0, "an impossible case was drawn");
        cell = (cell.0 + count, cell.1 + expected);
        if cell.1 >= 20.0 {
            statistic += (cell.0 - cell.1) * (cell.0 - cell.1) / cell.1;
            (cells, cell) = (cells + 1.0, (0.0, 0.0));
        }
    }
    assert!(
        cells > 1.0 && statistic < cells + 10.0 + 4.5 * (2.0 * cells).sqrt(),
        "{statistic} in {cells}"
    );
}

const OCCUPANCY: &str = "
    transformed data { array[8] int y = {0, 2, 0, 0, 1, 0, 3, 0}; array[8] int visits = {3, 3, 1, 0, 2, 3, 3, 2}; }
    parameters { real<lower=0, upper=1> psi; real<lower=0, upper=1> p; array[8] int<lower=0, upper=1> z; }
    model { z ~ bernoulli(psi); for (i in 1:8) y[i] ~ binomial(visits[i], z[i] * p); }";

#[test]
fn occupancy_and_its_community() {
    check(OCCUPANCY, &[(0, 1); 8]);
    let community = "
        transformed data { array[2, 3] int y = {{0, 0, 0}, {0, 1, 0}}; }
        parameters { vector[3] b; array[6] int<lower=0, upper=1> z; array[2] int<lower=0, upper=1> w; }
        model {
          w ~ bernoulli_logit(b[1]);
          for (k in 1:2) for (j in 1:3) {
            z[3 * k + j - 3] ~ bernoulli(w[k] * inv_logit(b[2] + 0.3 * j));
            y[k, j] ~ bernoulli(z[3 * k + j - 3] * Phi(b[3]) ^ 2.5);
          }
        }";
    check(community, &[(0, 1); 8]);
}

#[test]
fn survival_and_recruitment() {
    let survival = "
        transformed data { array[2, 4] int y = {{0, 1, 0, 0}, {0, 0, 0, 0}}; }
        parameters { vector<lower=0, upper=1>[4] phi; real<lower=0, upper=1> p; array[8] int<lower=0, upper=1> z; }
        model {
          for (i in 1:2) for (t in 1:4) {
            int at = 4 * i + t - 4;
            z[at] ~ bernoulli(phi[t] * (t == 1 ? 1 : z[at - 1]));
            y[i, t] ~ bernoulli(p * z[at]);
          }
        }";
    check(survival, &[(0, 1); 8]);
    // Each state depends on all before it.
    let recruitment = "
        parameters { vector<lower=0, upper=1>[3] a; array[9] int<lower=0, upper=1> z; }
        model {
          int waiting = 1;
          for (t in 1:9) {
            z[t] ~ bernoulli(a[1] * waiting + (t == 1 ? 0 : a[2] * z[t - 1]));
            (t == 6) ~ bernoulli(a[3] * z[t]);
            waiting *= 1 - z[t];
          }
        }";
    check(recruitment, &[(0, 1); 9]);
}

#[test]
fn mixtures_and_hidden_chains() {
    let mixture = "
        parameters { simplex[3] w; vector[3] mu; real<lower=0> s; array[5] int<lower=1, upper=3> z; }
        model { z ~ categorical(w); target += -0.5 * dot_self([-1, 0.2, 2, 0.2, 1]' - mu[z]) / s; }";
    check(mixture, &[(1, 3); 5]);
    let chain = "
        parameters { array[3] simplex[3] A; vector[3] mu; array[5] int<lower=1, upper=3> z; }
        model {
          for (t in 2:5) z[t] ~ categorical(A[z[t - 1]]);
          if (z[1] < 3) [-1, 0.2, 2, 0.2, 1] ~ normal(mu[z], 1);
        }";
    check(chain, &[(1, 3); 5]);
}

#[test]
fn values_that_only_some_points_rule_out() {
    let text = "
        parameters { vector[2] x; int<lower=1, upper=4> n; array[2] int<lower=0, upper=n> k; }
        model {
          k ~ poisson(exp(x[1]));
          target += log(k[1] - 1.5 + x[2]) + 1e20 * ((k[1] != k[2]) - 1) + log(n + sum(k));
        }";
    let bounded = text.replace("k ~", r#"if (max(k) > n) reject("past the bound"); k ~"#);
    check_against(text, &bounded, &[(1, 4), (0, 4), (0, 4)]);
}

#[test]
fn unbounded_counts() {
    let counts = |prior: &str, seen: &str| {
        format!(
            "parameters {{ vector[3] b; int<lower=0> n; }}
             model {{ n ~ {prior}; for (y in {{3, 0, 7, 7}}) y ~ {seen}; }}"
        )
    };
    for (prior, seen) in [
        ("poisson(exp(2 + b[1]))", "binomial(n, inv_logit(b[2] - 0.1 * y))"),
        // The terms pass 1e300 before they fall.
        ("poisson_log(7 + 0.1 * b[1])", "binomial_logit(n, 0.1 * b[2] - 5)"),
        ("neg_binomial_2(exp(2 + b[1]), exp(b[3] - 1))", "binomial(n, inv_logit(b[2] - 1))"),
        ("neg_binomial(2.5, exp(b[1]))", "binomial(n, inv_logit(b[2]))"),
        ("poisson(exp(2 + b[1]))", "beta_binomial(n, exp(b[2]), exp(b[3]))"),
    ] {
        check(&counts(prior, seen), &[(0, 3000)]);
    }
    // So does the polynomial of these counts.
    let many = counts("poisson_log(7 + 0.1 * b[1])", "binomial_logit(n, 0.1 * b[2] - 1)");
    check(&many.replace("3, 0, 7, 7", "290, 310, 300, 270"), &[(0, 3000)]);
    let cut = counts("poisson(exp(4 + b[1]))", "binomial(n, 0.1)")
        .replace("lower=0", "lower=0, upper=40");
    check(&cut, &[(0, 40)]);
    let inflated = "
        parameters { vector[3] b; int<lower=0> n; int<lower=0, upper=1> z; }
        model { z ~ bernoulli_logit(b[1]); n ~ poisson(z * exp(b[2])); {0, 0} ~ binomial(n, inv_logit(b[3])); }";
    check(inflated, &[(0, 100), (0, 1)]);
}

#[test]
fn a_sum_that_is_too_long_rejects_its_point_and_says_so() {
    // With an upper bound the terms are added one by one. They either still rise at the limit, or
    // have not fallen far enough.
    for (bound, within, beyond) in
        [(", upper=9000000", 12.0, [14.0, log(262_000.0)]), ("", 17.0, [21.0, 300.0])]
    {
        let text = format!(
            "parameters {{ real b; int<lower=0{bound}> n; int<lower=0, upper=1> z; }}
             model {{ n ~ poisson(z * exp(b)); 0 ~ binomial(n, 1e-7); }}"
        );
        let model = summed(&text, Effort::Utmost).unwrap();
        let mut evaluator = model.evaluator(SimdLevel::detect());
        let found = density(&mut *evaluator, &[within]);
        let exact = log(1.0 + exp(-1e-7 * exp(within)));
        assert!((found - exact).abs() < 1e-14 * exp(within), "{found} for {exact}");
        for b in beyond {
            let found = density(&mut *evaluator, &[b]);
            assert!(found.is_nan(), "{found}");
            assert_eq!(model.cause_of_rejection(&[b], found).ground, Ground::Breakdown);
        }
    }
}

#[test]
fn equal_histories_cost_no_more_than_one() {
    let cost = |animals: usize| {
        let text = format!(
            "parameters {{ real<lower=0, upper=1> phi, p; array[{animals}, 5] int<lower=0, upper=1> z; }}
             model {{
               for (i in 1:{animals}) for (t in 1:5) {{
                 z[i, t] ~ bernoulli(phi * (t == 1 ? 1 : z[i, t - 1]));
                 (t == i % 4) ~ bernoulli(p * z[i, t]);
               }}
             }}"
        );
        summed(&text, Effort::Modest).unwrap().gradient_cost().unwrap()
    };
    assert_eq!(cost(400), cost(40));
}

#[test]
fn a_sweep_stays_where_the_sum_is_impossible_or_harmful() {
    let reason = |parameters: &str, model: &str| {
        summed(&format!("parameters {{ {parameters} }} model {{ {model} }}"), Effort::Modest).err()
    };
    let flags = "vector[9] b; array[9] int<lower=0, upper=1> z;";
    for (parameters, model, expected) in [
        (flags, "for (j in 1:9) b[j] ~ normal(0, z[j] ? 10 : 0.01);", Obstacle::Spikes.into()),
        (flags, "for (j in 1:9) 1 ~ bernoulli_logit(z[j] * b[j]);", Obstacle::Spikes.into()),
        (flags, "print(b);", Reason::Form),
        ("real p; int<lower=0, upper=1> z;", "z ~ bernoulli_logit(p);", Reason::Unsuited),
        (
            "real p; array[200] int<lower=0, upper=1> z;",
            "p ~ gamma(1, 1 + sum(z));",
            Obstacle::Work.into(),
        ),
        // Tails that fall as a power, and that rise again.
        ("array[9] int<lower=1> n;", "target += -2 * sum(log(n));", Obstacle::Unbounded.into()),
        (
            "int<lower=0> n;",
            "target += log_mix(0.5, poisson_lpmf(n | 2), poisson_lpmf(n | 900));",
            Obstacle::Unbounded.into(),
        ),
    ] {
        assert_eq!(reason(parameters, model), Some(expected), "{model}");
    }
}

#[test]
fn animals_that_were_seen_make_no_spikes_in_their_places() {
    let text = "
        parameters { vector[9] place; array[9] int<lower=0, upper=1> z; }
        model {
          for (i in 1:3) target += log(z[i]) - z[i] * square(place[i]);
          for (i in 4:9) 0 ~ poisson(z[i] * exp(-square(place[i])));
        }";
    assert!(summed(text, Effort::Modest).is_ok());
}

#[test]
fn random_generated_quantities_leave_the_integers_as_they_were() {
    let draws = |more: &str| {
        let model = summed(&format!("{OCCUPANCY} {more}"), Effort::Modest).unwrap();
        let run = sample_serially(&Auto::new(&model), &Setup::new(1, 8), 20, None).unwrap();
        run.column("z[4]").unwrap().concat()
    };
    assert_eq!(draws(""), draws("generated quantities { int y_new = binomial_rng(3, p * z[4]); }"));
}

#[test]
fn a_whole_run_has_the_exact_posterior() {
    let beta = |a: f64, b: f64| libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
    // The five sites without a detection have these visits, and the others 6 detections in 8.
    let cases = combinations(&[(0, 1); 5]).into_iter().map(|z| {
        let visits: i32 = z.iter().zip([3, 1, 0, 3, 2]).map(|(z, visits)| z * visits).sum();
        let (occupied, missed) = (f64::from(3 + z.iter().sum::<i32>()), f64::from(2 + visits));
        (z, occupied, missed, exp(beta(occupied + 1.0, 9.0 - occupied) + beta(7.0, missed + 1.0)))
    });
    let cases: Vec<_> = cases.collect();
    let detection = |p: f64| {
        let given =
            |missed: f64| exp(6.0 * log(p) + missed * log(1.0 - p) - beta(7.0, missed + 1.0));
        log(cases.iter().map(|case| case.3 * given(case.2)).sum())
    };
    let exact = [
        integrated("p", 0.0, 1.0, detection),
        weighted("z[3]", cases.iter().map(|case| (f64::from(case.0[1]), case.3))),
        weighted("occupied", cases.iter().map(|case| (case.1, case.3))),
    ];
    let text = format!("{OCCUPANCY} generated quantities {{ int occupied = sum(z); }}");
    let model = summed(&text, Effort::Modest).unwrap();
    for seed in 1..=3 {
        let run = sample_serially(&Auto::new(&model), &Setup::new(seed, 8), 800, None).unwrap();
        check_moments(&run, Method::GibbsAndNuts, &exact);
    }
}
