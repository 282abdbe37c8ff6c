//! Small models against closed forms and exact enumerations, under every method.

mod conjugate;
mod contest;
mod fallbacks;
mod hierarchies;
mod integers;
mod jumps;
mod modes;
mod running;
mod starts;
mod summed;
mod tallies;
mod warmup;

use mcmc_core::algorithm::{SerialRun, Setup, sample_serially};
use mcmc_gibbs::{Method, Update};

use mcmc_stan::{Data, GibbsModel, Program};

const EVERY_METHOD: [Method; 4] =
    [Method::Gibbs, Method::GibbsAndNuts, Method::Slice, Method::Metropolis];

fn data(json: &str) -> Data {
    Data::from_json(json, "data.json").unwrap()
}

fn compile(text: &str, method: Method) -> GibbsModel {
    let program = Program::parse(text, "model.stan").unwrap();
    GibbsModel::compile(&program, &data("{}"), 1, method).unwrap()
}

fn sample(model: &GibbsModel, warmup: u64, draws: u64) -> SerialRun {
    let mut setup = Setup::new(1, 8);
    setup.warmup = Some(warmup);
    sample_serially(&model.sampler(&[]).unwrap(), &setup, draws, None).unwrap()
}

/// The mean of `function` of a column, and its standard error from 64 batches.
fn estimate(run: &SerialRun, name: &str, function: impl Fn(f64) -> f64) -> (f64, f64) {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let values: Vec<f64> = run.column(name).unwrap().concat().into_iter().map(function).collect();
    let batches: Vec<f64> = values.chunks(values.len() / 64).map(mean).collect();
    let overall = mean(&batches);
    let squares: Vec<f64> =
        batches.iter().map(|batch| (batch - overall) * (batch - overall)).collect();
    (overall, (mean(&squares) / 63.0).sqrt())
}

/// A column's name, mean and variance.
type Moments<'a> = (&'a str, f64, f64);

#[track_caller]
fn check_method(text: &str, method: Method, exact: &[Moments<'_>]) {
    let run =
        sample(&compile(text, method), 200, if method == Method::Metropolis { 4000 } else { 1000 });
    check_moments(&run, method, exact);
}

#[track_caller]
fn check_moments(run: &SerialRun, method: Method, exact: &[Moments<'_>]) {
    for &(name, mean, variance) in exact {
        let first = estimate(run, name, |x| x - mean);
        let second = estimate(run, name, |x| (x - mean) * (x - mean) - variance);
        assert!(first.1 <= 0.08 * variance.sqrt(), "{name} mixes too badly under {method:?}");
        for (off, error) in [first, second] {
            assert!(
                off.abs() <= 4.5 * error + 1e-12,
                "{name} under {method:?}: {first:?}, {second:?}"
            );
        }
    }
}

/// Checks which updates `--kernel gibbs` finds, and the moments under it and under slice steps.
#[track_caller]
fn check(text: &str, updates: &[(&str, Update)], exact: &[Moments<'_>]) {
    let model = compile(text, Method::Gibbs);
    for &(name, update) in updates {
        assert_eq!(model.updates(name), [update], "{name}");
    }
    check_method(text, Method::Gibbs, exact);
    check_method(text, Method::Slice, exact);
}

/// The moments of values with these unnormalised weights.
fn weighted(name: &str, pairs: impl IntoIterator<Item = (f64, f64)>) -> Moments<'_> {
    let sums =
        pairs.into_iter().fold([0.0; 3], |[a, b, c], (x, w)| [a + w, b + w * x, c + w * x * x]);
    let mean = sums[1] / sums[0];
    (name, mean, sums[2] / sums[0] - mean * mean)
}

/// The moments of a density on an interval, by the midpoint rule.
fn integrated(name: &str, low: f64, high: f64, log_density: impl Fn(f64) -> f64) -> Moments<'_> {
    let points = (0..20_000).map(|i| low + (high - low) * (f64::from(i) + 0.5) / 20_000.0);
    weighted(name, points.map(|x| (x, libm::exp(log_density(x)))))
}

fn gamma(name: &str, shape: f64, rate: f64) -> Moments<'_> {
    (name, shape / rate, shape / (rate * rate))
}

fn beta(name: &str, a: f64, b: f64) -> Moments<'_> {
    (name, a / (a + b), a * b / ((a + b) * (a + b) * (a + b + 1.0)))
}
