//! Whitened runs. Errors are measured between independent chains.

use mcmc_core::algorithm::{Choice, SerialRun, Setup, sample_serially};
use mcmc_core::kernel::{Auto, Nuts};
use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_numerics::linear::mean;
use mcmc_stan::Model;

use crate::{FAMILIES, compile, family};

const CHAINS: u64 = 24;
/// Student's t with 23 degrees of freedom passes this once in 20,000 times.
const LIMIT: f64 = 5.0;

type Function = fn(f64) -> f64;

fn sample(model: &Model, draws: u64) -> SerialRun {
    sample_serially(&Auto::new(model), &Setup::new(1, CHAINS), draws, None).unwrap()
}

/// The mean of a function of one column, and the variance of that estimate.
fn estimate(run: &SerialRun, name: &str, function: Function) -> (f64, f64) {
    let chains = run.column(name).unwrap().iter();
    let means: Vec<f64> = chains.map(|chain| mean(chain.iter().map(|&x| function(x)))).collect();
    let centre = mean(means.iter().copied());
    (centre, mean(means.iter().map(|x| (x - centre) * (x - centre))) / (means.len() - 1) as f64)
}

fn error(a: (f64, f64), b: (f64, f64)) -> f64 {
    (a.0 - b.0).abs() / (a.1 + b.1).sqrt()
}

fn is_whitened(run: &SerialRun) -> bool {
    matches!(&run.tuning.choices["whitening"], Choice::Text(line) if !line.starts_with("none"))
}

#[test]
fn both_texts_of_each_family_give_the_same_posterior() {
    for (name, strong) in FAMILIES.into_iter().flat_map(|name| [(name, 0), (name, 1)]) {
        let runs = [0, 1].map(|centred| sample(&family(name, centred, strong, 1), 80));
        let first = |prefix| runs[0].names.iter().find(|name| name.starts_with(prefix)).unwrap();
        let functions: [(_, Function); 3] =
            [("tau", libm::log), ("effect", |x| x), ("effect", |x| x * x)];
        for (prefix, function) in functions {
            let [a, b] = runs.each_ref().map(|run| estimate(run, first(prefix), function));
            assert!(error(a, b) < LIMIT, "{name}, {strong}, {prefix}: {a:?} and {b:?}");
        }
        for run in &runs {
            assert_eq!(estimate(run, "divergent__", |x| x).0, 0.0, "{name}, {strong}");
            // Unwhitened, one text of each pair has trajectories or memories many times as long.
            let (centre, variance) = estimate(run, first("tau"), libm::log);
            let square = estimate(run, first("tau"), |x| libm::log(x) * libm::log(x)).0;
            let gradients = run.sampling_evaluations.gradient as f64;
            let each = gradients * variance / (square - centre * centre);
            assert!(each < 150.0, "{name}, {strong}: {each} gradients for an effective draw");
        }
    }
}

const FUNNEL: &str = "parameters { real v; vector[9] x; }
                      model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }";

#[test]
fn a_funnels_neck_has_its_mass_where_plain_nuts_misses_it() {
    let (model, neck) = (compile(FUNNEL, "{}"), (0.022_750_131_948_179_2, 0.0));
    let share = |run: &SerialRun| estimate(run, "v", |v| f64::from(v < -6.0));
    let run = sample(&model, 1000);
    assert!(is_whitened(&run) && error(share(&run), neck) < LIMIT, "{:?}", share(&run));
    // A given step size is neither whitened nor halved.
    let plain = Nuts::new(&model).step_size(0.3);
    let run = sample_serially(&plain, &Setup::new(1, CHAINS), 1000, None).unwrap();
    assert!(!is_whitened(&run) && error(share(&run), neck) > LIMIT, "{:?}", share(&run));
}

/// Terms that a quadratic fits badly: the change of variables must stay exact all the same.
#[test]
fn a_poor_fit_leaves_the_posterior_exact() {
    let model = compile(
        "parameters { real v; vector[4] a; vector[4] b; vector[4] c; }
         model { v ~ std_normal(); a ~ double_exponential(v, exp(v)); b ~ gumbel(0, exp(v));
                 c ~ student_t(5, a, exp(v / 2)); }
         generated quantities { real za = (a[1] - v) * exp(-v); real zb = b[1] * exp(-v);
                                real zc = (c[1] - a[1]) * exp(-v / 2); }",
        "{}",
    );
    let run = sample(&model, 1000);
    assert!(is_whitened(&run));
    let cases: [(_, Function, _); 5] = [
        ("v", |v| v, 0.0),
        ("v", |v| v * v, 1.0),
        ("za", f64::abs, 1.0),
        ("zb", |z| z, 0.577_215_664_901_532_9),
        ("zc", |z| f64::from(z.abs() > 2.015_048_373_333_023), 0.1),
    ];
    for (name, function, exact) in cases {
        let found = estimate(&run, name, function);
        assert!(error(found, (exact, 0.0)) < LIMIT, "{name}: {found:?} for {exact}");
    }
}

#[test]
fn the_stored_density_is_that_of_the_models_own_parameters() {
    let model = compile(FUNNEL, "{}");
    let nuts = sample_serially(&Nuts::new(&model), &Setup::new(2, 8), 5, None).unwrap();
    for run in [sample(&model, 5), nuts] {
        let first = run.names.iter().position(|name| name == "v").unwrap();
        let column = |at: usize| Lanes::from_fn(|chain| run.draws[at][chain][4]);
        let point: Vec<Lanes> = (first..first + model.dim()).map(column).collect();
        let density = model.evaluator(SimdLevel::detect()).log_density(&point, Mask::ALL).unwrap();
        let stored = column(run.names.iter().position(|name| name == "lp__").unwrap());
        assert!(is_whitened(&run));
        assert!(density.0.iter().zip(stored.0).all(|(a, b)| (a - b).abs() < 1e-9), "{stored:?}");
    }
}

#[test]
fn restoring_and_simd_levels_change_no_bit() {
    for name in ["groups", "crossed", "lattice"] {
        let (model, mut setup) = (family(name, 1, 0, 1), Setup::new(3, 11));
        let whole = sample_serially(&Auto::new(&model), &setup, 5, None).unwrap();
        setup.simd = *SimdLevel::available()
            .iter()
            .find(|level| **level != setup.simd)
            .unwrap_or(&setup.simd);
        let broken = sample_serially(&Auto::new(&model), &setup, 5, Some(4)).unwrap();
        assert!(is_whitened(&whole) && whole.draws == broken.draws, "{name}");
    }
}

#[test]
fn a_block_without_a_scale_is_whitened_once_trajectories_prove_long() {
    let text =
        "parameters { vector[200] x; } model { x[1] ~ std_normal(); x[2:] ~ normal(x[:199], 1); }";
    let model = compile(text, "{}");
    let run = sample(&model, 50);
    assert!(model.latent_block().is_none() && is_whitened(&run));
    assert!(error(estimate(&run, "x[200]", |x| x * x), (200.0, 0.0)) < LIMIT);
}

#[test]
fn whitening_can_be_turned_off() {
    let model = compile(FUNNEL, "{}");
    let run = sample_serially(&Auto::new(&model).whiten(false), &Setup::new(1, 8), 1, None);
    assert!(!is_whitened(&run.unwrap()));
}

/// Where the step of a random walk is zero, its states say nothing of its innovations.
#[test]
fn a_walk_whose_steps_may_vanish_keeps_that_mass() {
    let model = compile(
        "parameters { real a; vector[30] z; }
         model { a ~ std_normal(); z ~ std_normal(); rep_vector(0, 30) ~ normal(cumulative_sum(fmax(a, 0) * z), 1000); }",
        "{}",
    );
    // The data are so weak that they change this by less than a thousandth.
    let found = estimate(&sample(&model, 300), "a", |a| f64::from(a < 0.0));
    assert!(error(found, (0.5, 0.0)) < LIMIT, "{found:?}");
}

/// A proper field written as a difference, which cancels to noise as `car` nears 1.
#[test]
fn scouts_do_not_take_rounding_for_a_mode() {
    let model = compile(
        "transformed data { vector[12] y = to_vector(normal_rng(rep_vector(0, 12), 1)); }
         parameters { real<lower=0, upper=1> car; real<lower=0> tau; real mu; vector[12] u; }
         model { target += 0.5 * sum(log1m(car * cos(linspaced_vector(12, 1, 12) * pi() / 6))) - 12 * log(tau)
                         - (dot_self(u) - car * dot_product(u, append_row(u[2:], u[1]))) / tau ^ 2;
                 tau ~ student_t(3, 0, 2.5); mu ~ std_normal(); y ~ normal(mu + u, 1); }",
        "{}",
    );
    for seed in 0..30 {
        let run = sample_serially(&Auto::new(&model), &Setup::new(seed, 16), 5, None).unwrap();
        assert!(estimate(&run, "tau", libm::log).0 > -5.0, "seed {seed}");
    }
}
