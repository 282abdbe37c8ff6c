//! Warm-up on awkward targets, starts and settings.

use mcmc_numerics::linear::{add_scaled, dot, mean};

use super::{chain_means, column_mean, has_notice, run, with_warmup, z_score};
use crate::algorithm::{Adapt, Algorithm, AlgorithmError, Choice, Setup, sample_serially};
use crate::kernel::{Auto, Hmc, MetricKind, Metropolis, Nuts, Slice};
use crate::target::builtin::{CorrelatedNormal, Funnel};
use crate::target::{Density, Differentiable, Failure};

#[test]
fn a_short_warmup_keeps_a_given_step_size_and_warns() {
    let target = CorrelatedNormal::new(3, 0.5);
    for warmup in [0, 1, 2, 19, 20, 333] {
        let setup = with_warmup(Setup::new(1, 4), warmup);
        let given = [
            run(&Nuts::new(&target).step_size(0.3), &setup, 5),
            run(&Hmc::new(&target).step_size(0.3), &setup, 5),
        ];
        for run in &given {
            assert!(run.column("stepsize__").unwrap().iter().flatten().all(|&size| size == 0.3));
        }
        let tuned = [
            run(&Auto::new(&target), &setup, 5),
            run(&Metropolis::new(&target), &setup, 5),
            run(&Slice::new(&target), &setup, 5),
        ];
        for run in given.iter().chain(&tuned) {
            assert_eq!((run.warmup, has_notice(run, "short_warmup")), (warmup, warmup <= 20));
            assert!(run.draws.iter().flatten().flatten().all(|value| value.is_finite()));
        }
    }
}

#[test]
fn a_gradient_that_is_constant_or_zero_leaves_the_metric_finite() {
    let laplace = Differentiable::new(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -x[0].signum();
        -x[0].abs()
    });
    let setup = Setup::new(2, 32);
    let from_the_tail = run(&Auto::new(&laplace).starts(vec![vec![Some(1e4)]]), &setup, 500);
    assert!(z_score(&chain_means(&from_the_tail, "x[1]", f64::abs), 1.0) < 5.0);
    assert!(column_mean(&from_the_tail, "n_leapfrog__") < 30.0);

    let normal = CorrelatedNormal::new(2, 0.0);
    let from_the_mode = run(&Auto::new(&normal).starts(vec![vec![Some(0.0); 2]]), &setup, 500);
    assert!(z_score(&chain_means(&from_the_mode, "x[1]", |x| x * x), 1.0) < 5.0);
}

#[test]
fn the_step_size_meets_its_target_whatever_the_number_of_chains() {
    let target = CorrelatedNormal::new(30, 0.0);
    for chains in [1, 8, 64] {
        let run =
            run(&Nuts::new(&target).target_accept(0.9), &Setup::new(3, chains), 2000 / chains);
        // The last window has at least 24 transitions, whose acceptances vary by about 0.1.
        let accept = column_mean(&run, "accept_stat__");
        assert!((accept - 0.9).abs() < 3.0 * 0.1 / 24_f64.sqrt(), "{chains} chains: {accept}");
    }
}

#[test]
fn chains_that_lag_in_a_tail_catch_up_without_a_warning() {
    // A Poisson regression on powers of one predictor: log-concave, with very steep tails.
    let regression = Differentiable::new(4, |slopes: &[f64], gradient: &mut [f64]| {
        let mut log_density = 0.0;
        for x in (-15..=15).map(|row| f64::from(row) / 8.0) {
            let (powers, count) = ([1.0, x, x * x, x * x * x], (200.0 + 60.0 * x).round());
            let log_rate = dot(slopes, &powers);
            add_scaled(gradient, count - libm::exp(log_rate), &powers);
            log_density += count * log_rate - libm::exp(log_rate);
        }
        log_density
    });
    // Every fourth chain starts where one row's rate swamps the others.
    let mut starts = vec![vec![Some(5.0), Some(0.0), Some(0.0), Some(0.0)]; 4];
    starts[3] = vec![Some(30.0), Some(10.0), Some(10.0), Some(10.0)];
    for seed in 0..8 {
        let run = run(&Auto::new(&regression).starts(starts.clone()), &Setup::new(seed, 16), 20);
        assert!(run.tuning.notices.iter().all(|notice| notice.is_note), "seed {seed}");
        let intercepts = chain_means(&run, "x[1]", |x| x);
        assert!(intercepts.iter().all(|mean| (mean - libm::log(200.0)).abs() < 0.1), "seed {seed}");
    }
}

#[test]
fn a_chain_that_learns_alone_leaves_a_cliff_for_another_start() {
    // A quarter of the random starts are where rounding hides every change of the density.
    let cliff = Differentiable::new(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = if x[0] < 1.0 { -100.0 * x[0] } else { 0.0 };
        if x[0] < 1.0 { -50.0 * x[0] * x[0] } else { -1e40 }
    });
    let alone = |chains| {
        let setup = Setup { adapt: Adapt::Independent, chains, ..Setup::new(13, 1) };
        chain_means(&run(&Nuts::new(&cliff), &with_warmup(setup, 50), 20), "x[1]", f64::abs)
    };
    let distances = alone(0..16);
    assert!(distances.iter().all(|&distance| distance < 0.5), "{distances:?}");
    assert_eq!(alone(3..9), distances[3..9]);
}

#[test]
fn metropolis_lets_chains_travel_along_a_ridge_before_it_restarts_any() {
    // The intercept and slope of a regression on a predictor that is far from centred.
    let ridge = Density::new(2, |x: &[f64]| {
        let (along, across) = (x[0] - 30.0, 300.0 * (x[1] + x[0] / 10.0));
        -(along * along + across * across) / 2.0
    });
    let starts = [30.0, 0.0].map(|x| vec![Some(x), Some(-x / 10.0)]).to_vec();
    let run = run(&Metropolis::new(&ridge).starts(starts), &Setup::new(14, 16), 500);
    assert!(!has_notice(&run, "restarted_chains"));
    assert!(z_score(&chain_means(&run, "x[1]", |x| x), 30.0) < 5.0);
}

#[test]
fn badly_scaled_and_correlated_coordinates_become_easy() {
    // The sum of the coordinates is a thousand times better known than their difference.
    let ridge = Differentiable::new(2, |x: &[f64], gradient: &mut [f64]| {
        let (a, b) = ((x[0] - 5e4) / 1e4, x[1] / 1e-3);
        let (sum, difference) = (1e3 * (a + b), a - b);
        gradient[0] = -(1e3 * sum + difference) / 1e4;
        gradient[1] = -(1e3 * sum - difference) / 1e-3;
        -(sum * sum + difference * difference) / 2.0
    });
    let run = run(&Auto::new(&ridge), &Setup::new(5, 16), 300);
    assert!(column_mean(&run, "n_leapfrog__") < 8.0 && run.warmup < 200, "{}", run.warmup);
    assert!(z_score(&chain_means(&run, "x[2]", |x| x * x * 1e6), 0.25) < 5.0);
}

#[test]
fn one_stiff_direction_among_many_gets_a_low_rank_metric() {
    let target = Differentiable::new(300, |x: &[f64], gradient: &mut [f64]| {
        let sum: f64 = x.iter().sum();
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x - sum);
        -(x.iter().map(|x| x * x).sum::<f64>() + sum * sum) / 2.0
    });
    let [auto, diagonal] = [MetricKind::Auto, MetricKind::Diagonal]
        .map(|kind| run(&Nuts::new(&target).metric(kind), &Setup::new(6, 16), 10));
    assert_eq!(auto.tuning.choices["metric"], Choice::Text("low_rank".into()));
    assert!(2.0 * column_mean(&auto, "n_leapfrog__") < column_mean(&diagonal, "n_leapfrog__"));
}

#[test]
fn the_automatic_choice_is_hmc_for_a_normal_and_nuts_for_a_funnel() {
    let normal = run(&Auto::new(&CorrelatedNormal::new(8, 0.9)), &Setup::new(11, 16), 1);
    assert_eq!((normal.tuning.kernel.as_str(), normal.warmup < 100), ("hmc", true));
    let funnel = run(&Auto::new(&Funnel::new(10)), &Setup::new(11, 16), 1);
    assert_eq!(funnel.tuning.kernel, "nuts");
}

#[test]
fn on_a_wide_normal_hmc_renews_the_spread_too_in_a_few_gradients() {
    let run = run(&Auto::new(&CorrelatedNormal::new(1000, 0.0)), &Setup::new(15, 16), 200);
    let chains = run.column("x[1]").unwrap();
    let pairs = chains.iter().flat_map(|chain| chain.array_windows());
    let correlation = mean(pairs.map(|[x, y]| (x * x - 1.0) * (y * y - 1.0) / 2.0));
    // Its standard error is 0.03. The trajectory with the best bulk ESS has over 0.4.
    assert!(correlation < 0.3, "{correlation}");
    assert!(column_mean(&run, "n_leapfrog__") <= 6.0);
}

#[test]
fn a_hard_boundary_does_not_shrink_the_step_of_hmc_without_end() {
    let half_normal = Differentiable::new(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -x[0];
        if x[0] > 0.0 { -x[0] * x[0] / 2.0 } else { f64::NEG_INFINITY }
    });
    let run = run(&Hmc::new(&half_normal), &with_warmup(Setup::new(12, 8), 200), 50);
    assert!(column_mean(&run, "n_leapfrog__") < 100.0);
    // Trajectories end at the wall, which is no divergence.
    assert!(run.column("accept_stat__").unwrap().concat().contains(&0.0));
    assert_eq!(column_mean(&run, "divergent__"), 0.0);
}

#[test]
fn tree_depth_has_no_spikes_over_step_sizes() {
    let target = CorrelatedNormal::new(200, 0.0);
    for step_size in (0..16).map(|k| 0.09 + 0.0075 * f64::from(k)) {
        let nuts = Nuts::new(&target).step_size(step_size);
        let run = run(&nuts, &with_warmup(Setup::new(7, 8), 0), 8);
        // A trajectory turns after half a period, and doubling at most doubles that.
        let longest =
            run.column("n_leapfrog__").unwrap().iter().flatten().fold(0.0, |a, &b| b.max(a));
        assert!(longest * step_size < 2.2 * std::f64::consts::PI, "{longest} steps of {step_size}");
    }
}

#[test]
fn a_target_without_coordinates_runs() {
    let (target, setup) = (CorrelatedNormal::new(0, 0.0), Setup::new(8, 3));
    let runs = [
        run(&Auto::new(&target), &setup, 4),
        run(&Hmc::new(&target), &setup, 4),
        run(&Metropolis::new(&target), &setup, 4),
        run(&Slice::new(&target), &setup, 4),
    ];
    for run in runs {
        assert_eq!(run.column("lp__").unwrap(), vec![vec![0.0; 4]; 3]);
        assert!(run.column("divergent__").is_none_or(|chains| chains[0] == [0.0; 4]));
    }
}

#[test]
fn chains_cycle_through_partial_starts_and_superchains_share_one() {
    let target = CorrelatedNormal::new(2, 0.0);
    let starts = vec![vec![Some(10.0), None], vec![Some(-10.0), None]];
    let still = Nuts::new(&target).starts(starts).step_size(1e-30).max_depth(1);
    let run = run(&still, &Setup { superchains: Some(3), ..with_warmup(Setup::new(9, 6), 0) }, 1);
    assert_eq!(chain_means(&run, "x[1]", |x| x), [10.0, 10.0, -10.0, -10.0, 10.0, 10.0]);
    let drawn = chain_means(&run, "x[2]", |x| x);
    assert!(drawn[0] == drawn[1] && drawn[1] != drawn[4] && drawn[4] == drawn[5]);
}

fn refusal(algorithm: &impl Algorithm) -> AlgorithmError {
    sample_serially(algorithm, &Setup::new(10, 2), 1, None).unwrap_err()
}

#[test]
fn without_a_finite_start_the_error_gives_the_targets_reason() {
    let nowhere = Density::new(1, |_: &[f64]| Err(Failure::Reject("the scale is negative".into())));
    let AlgorithmError::NoStart { chain: 0, reason } = refusal(&Slice::new(&nowhere)) else {
        panic!()
    };
    assert!(reason.contains("random points") && reason.contains("the scale is negative"));
}

#[test]
fn bad_settings_are_refused_by_name() {
    let (target, no_gradient) =
        (CorrelatedNormal::new(2, 0.0), Density::new(1, |x: &[f64]| -x[0].abs()));
    let nuts = || Nuts::new(&target);
    let cases = [
        (nuts().target_accept(1.0), "target acceptance"),
        (nuts().step_size(f64::NAN), "step size"),
        (nuts().max_depth(0), "maximum depth"),
        (nuts().starts(vec![vec![None]]), "has 1 coordinates"),
        (nuts().starts(vec![vec![None, Some(f64::INFINITY)]]), "not finite"),
        (Nuts::new(&no_gradient), "need a gradient"),
    ];
    for (algorithm, words) in cases {
        assert!(
            matches!(refusal(&algorithm), AlgorithmError::Settings(text) if text.contains(words))
        );
    }
}
