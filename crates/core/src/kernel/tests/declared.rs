//! Targets that declare their parameters, or derive outputs with their density.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicU64, Ordering};

use mcmc_numerics::linear::mean;

use super::{chain_means, run, z_score};
use crate::algorithm::{Setup, sample_serially};
use crate::kernel::{Auto, Ensemble};
use crate::random::{Purpose, Stream};
use crate::target::{Declared, Density, Deriving, Differentiable, LaneTarget, Parameter, Prior};

/// Each with the mean of its prior.
fn parameters() -> [(Parameter, f64); 7] {
    let (named, half) = (Parameter::new, (2.0 / PI).sqrt());
    [
        (named("a").bounds(2.0, 8.0).reference(7.0), 5.0),
        (named("b").bounds(1.0, 100.0).prior(Prior::LogUniform), 99.0 / libm::log(100.0)),
        (named("c").prior(Prior::Normal(3e9, 1e6)), 3e9),
        (named("d").bounds(0.0, f64::INFINITY).prior(Prior::Normal(0.0, 2.0)), 2.0 * half),
        (named("e").bounds(f64::NEG_INFINITY, 1.0).prior(Prior::Normal(1.0, 1.0)), 1.0 - half),
        (named("f").prior(Prior::LogNormal(-20.0, 0.5)), libm::exp(-19.875)),
        (named("g").bounds(-1.0, 3.0).prior(Prior::Normal(1.0, 2.0)), 1.0),
    ]
}

#[test]
fn without_data_the_draws_follow_the_priors() {
    let nothing = Differentiable::new(7, |_: &[f64], _: &mut [f64]| 0.0);
    let (target, setup) =
        (Declared::new(parameters().map(|one| one.0), nothing).unwrap(), Setup::new(1, 32));
    for run in [run(&Auto::new(&target), &setup, 300), run(&Ensemble::new(&target), &setup, 1000)] {
        for (variable, (_, exact)) in target.variables().iter().zip(parameters()) {
            assert!(
                z_score(&chain_means(&run, &variable.name, |x| x), exact) < 5.0,
                "{variable:?}"
            );
        }
    }
}

#[test]
fn a_prior_is_normalised_and_is_what_is_drawn_from() {
    for (parameter, _) in parameters() {
        let target = Declared::new([parameter], Density::new(1, |_: &[f64]| 0.0)).unwrap();
        let grid = || (-20_000..20_000).map(|step| f64::from(step) / 100.0);
        let mass = |x: f64| libm::exp(target.log_prior(&[x], &mut []).unwrap()) / 100.0;
        assert!((grid().map(mass).sum::<f64>() - 1.0).abs() < 1e-6);
        let (mut stream, mut point) = (Stream::new(2, 0, Purpose::Start), [0.0]);
        let draws = (0..4000).map(|_| {
            assert!(target.draw_from_prior(&mut stream, &mut point));
            point[0]
        });
        assert!(z_score(&draws.collect::<Vec<_>>(), grid().map(|x| x * mass(x)).sum()) < 5.0);
    }
}

#[test]
fn a_likelihood_and_its_gradient_are_in_their_own_units() {
    let sample = |factor: f64| {
        let likelihood = Differentiable::new(1, move |x: &[f64], gradient: &mut [f64]| {
            gradient[0] = factor * 3.0 / x[0];
            3.0 * libm::log(x[0])
        });
        let target = Declared::new([Parameter::new("p").bounds(0.0, 1.0)], likelihood).unwrap();
        sample_serially(&Auto::new(&target), &Setup::new(3, 16), 500, None)
    };
    assert!(z_score(&chain_means(&sample(1.0).unwrap(), "p", |x| x), 0.8) < 5.0);
    let refusal = sample(-1.0).err().unwrap().to_string();
    assert!(refusal.contains("the gradient is wrong: along p "), "{refusal}");
}

#[test]
fn a_bad_declaration_is_refused_by_name() {
    let x = || Parameter::new("x");
    for bad in [
        x().bounds(1.0, 1.0),
        x().bounds(f64::NAN, 1.0),
        x().bounds(-2.0, -1.0).prior(Prior::LogUniform),
        x().prior(Prior::Normal(0.0, 0.0)),
        x().bounds(0.0, 1.0).reference(1.0),
    ] {
        let refusal = Declared::new([bad], Density::new(1, |_: &[f64]| 0.0)).err().unwrap();
        assert!(refusal.to_string().starts_with("parameter `x`"));
    }
    assert!(Declared::new([x(), x()], Density::new(2, |_: &[f64]| 0.0)).is_err());
    assert!(Declared::new([x()], Density::new(2, |_: &[f64]| 0.0)).is_err());
}

#[test]
fn derived_outputs_cost_no_further_calls() {
    let calls = AtomicU64::new(0);
    let likelihood = Deriving::new(1, ["square"], |x: &[f64], out: &mut [f64]| {
        calls.fetch_add(1, Ordering::Relaxed);
        out[0] = x[0] * x[0];
        -out[0] / 2.0
    });
    let target = Declared::new([Parameter::new("x")], likelihood).unwrap();
    let whole = run(&Ensemble::new(&target), &Setup::new(4, 4), 200);
    let counted = whole.warmup_evaluations.log_density + whole.sampling_evaluations.log_density;
    assert_eq!(calls.load(Ordering::Relaxed), counted);
    assert_eq!(
        mean(chain_means(&whole, "x", |x| x * x)),
        mean(chain_means(&whole, "square", |x| x))
    );
    let resumed =
        sample_serially(&Ensemble::new(&target), &Setup::new(4, 4), 200, Some(3)).unwrap();
    assert_eq!(resumed.draws, whole.draws);
}
