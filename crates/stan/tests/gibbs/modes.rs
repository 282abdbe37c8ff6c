//! Draws from the prior, and scouts under every kernel.

use mcmc_core::algorithm::{Algorithm, Notice, SerialRun, Setup, sample_serially};
use mcmc_core::kernel::{Metropolis, Nuts, Slice};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::LaneTarget;
use mcmc_gibbs::Method;
use mcmc_stan::{Model, Program};

use super::{EVERY_METHOD, compile, data};

const SEEDS: std::ops::Range<u64> = 0..4;

fn continuous(text: &str) -> Model {
    Model::compile(&Program::parse(text, "model.stan").unwrap(), &data("{}"), 1).unwrap()
}

fn run(algorithm: &impl Algorithm, seed: u64) -> SerialRun {
    sample_serially(algorithm, &Setup::new(seed, 16), 5, None).unwrap()
}

fn warning(run: &SerialRun) -> Option<&str> {
    let is_it = |notice: &&Notice| notice.code == "other_mode" && !notice.is_note;
    run.tuning.notices.iter().find(is_it).map(|notice| &notice.message[..])
}

/// A program whose `x` has a second mode at `place`, with `odds` times the first's likelihood.
fn two_modes(integer: bool, prior: &str, place: f64, odds: f64) -> String {
    let (declaration, statement) =
        if integer { ("int<lower=0, upper=1> z;", "z ~ bernoulli(0.3);") } else { ("", "") };
    format!(
        "parameters {{ real x; real<lower=0> s; {declaration} }}
         model {{ {prior} s ~ gamma(5, 5); {statement}
           target += log_sum_exp(-square(x) / 2, log({odds:e}) - square(x - {place}) / 2); }}"
    )
}

#[track_caller]
fn assert_found(run: &SerialRun, shares: std::ops::Range<f64>) {
    let message = warning(run).expect("a warning");
    let share = message.split("roughly ").nth(1).and_then(|rest| rest.split('%').next());
    assert!(shares.contains(&share.unwrap().parse().unwrap()), "{message}");
    assert!(message.contains("There x is"), "{message}");
}

#[test]
fn priors_are_drawn_however_they_are_written() {
    let text = "parameters {
          vector[2] a; real<lower=100> b; array[2] real<lower=0, upper=1> c; real flat;
          real<offset=7, multiplier=2> d; ordered[2] e; real child; real parent; }
        transformed parameters { real lprior = 0;
          lprior += normal_lpdf(b | 100, 50) - normal_lccdf(100 | 100, 50); }
        model { target += lprior; a ~ normal([1000, -1000]', 1); e ~ normal(300, 1);
          for (i in 1:2) target += beta_lupdf(c[i] | 900 * i, 100);
          child ~ normal(parent, 1); parent ~ normal(-70, 1); d ~ normal(507, 1);
          3 ~ normal(flat, 1); }";
    // The exact mean and a bound on the standard deviation of each coordinate. The logarithm of a
    // half-normal has the mean -0.635, and the gap between two normals is one of scale sqrt(2).
    let log_odds = |odds: f64| (libm::log(odds), 0.12);
    let exact = [
        (1000.0, 1.0),
        (-1000.0, 1.0),
        (libm::log(50.0) - 0.635, 1.2),
        log_odds(899.5 / 99.5),
        log_odds(1799.5 / 99.5),
        (0.25, 0.0),
        (250.0, 0.5),
        (300.0 - 0.564, 1.0),
        (libm::log(2.0) / 2.0 - 0.635, 1.2),
        (-70.0, 1.5),
        (-70.0, 1.0),
    ];
    let (model, mut sums) = (continuous(text), [0.0; 11]);
    let mut stream = Stream::new(1, 0, Purpose::Scout);
    for _ in 0..400 {
        let mut point = [0.25; 11];
        assert!(model.draw_from_prior(&mut stream, &mut point));
        sums.iter_mut().zip(point).for_each(|(sum, x)| *sum += x);
    }
    for (sum, (mean, deviation)) in sums.into_iter().zip(exact) {
        assert!((sum / 400.0 - mean).abs() <= 4.5 * deviation / 20.0, "{sum} against {mean}");
    }
    let flat = continuous("parameters { real x; } model { target += -x * x; }");
    assert!(!flat.draw_from_prior(&mut stream, &mut [0.0]));
}

#[test]
fn a_mode_that_only_the_prior_reaches_is_found() {
    // The prior leaves the second mode 38% of the mass.
    let text = |integer| two_modes(integer, "x ~ normal(0, 5000);", 5000.0, 1.0);
    let (model, mixed) = (continuous(&text(false)), compile(&text(true), Method::GibbsAndNuts));
    let unknown = continuous(&two_modes(false, "target += -square(x / 5000) / 2;", 5000.0, 1.0));
    for seed in SEEDS {
        assert_found(&run(&Nuts::new(&model), seed), 25.0..55.0);
        assert_found(&run(&Metropolis::new(&model), seed), 25.0..55.0);
        assert_found(&run(&mixed.sampler(&[]).unwrap(), seed), 25.0..55.0);
        assert_eq!(warning(&run(&Nuts::new(&unknown), seed)), None);
    }
}

#[test]
fn scouts_report_a_mode_with_mass_and_no_other() {
    for odds in [0.25, 1e-30] {
        let check = |run: SerialRun| match odds {
            0.25 => assert_found(&run, 10.0..35.0),
            _ => assert_eq!(run.tuning.notices, []),
        };
        let model = continuous(&two_modes(false, "", 150.0, odds));
        SEEDS.for_each(|seed| check(run(&Metropolis::new(&model), seed)));
        SEEDS.for_each(|seed| check(run(&Slice::new(&model), seed)));
        for method in EVERY_METHOD {
            let model = compile(&two_modes(true, "", 150.0, odds), method);
            SEEDS.for_each(|seed| check(run(&model.sampler(&[]).unwrap(), seed)));
        }
    }
}

#[test]
fn finds_survive_a_resume_and_a_fault_that_only_scouts_meet() {
    fn check(algorithm: &impl Algorithm) {
        let whole = run(algorithm, 1);
        assert_found(&whole, 35.0..65.0);
        let resumed = sample_serially(algorithm, &Setup::new(1, 16), 5, Some(17)).unwrap();
        assert_eq!((resumed.draws, resumed.tuning.notices), (whole.draws, whole.tuning.notices));
    }
    let text = |integer| two_modes(integer, "if (x < -200) fatal_error(\"far\");", 150.0, 1.0);
    check(&Metropolis::new(&continuous(&text(false))));
    check(&compile(&text(true), Method::Gibbs).sampler(&[]).unwrap());
}

#[test]
fn a_stuck_superchain_starts_afresh() {
    let model = compile(&two_modes(true, "", 150.0, 1e-60), Method::Gibbs);
    let starts = [0, 0, 0, 150].map(|x| data(&format!("{{\"x\": {x}}}")));
    for seed in SEEDS {
        let mut setup = Setup::new(seed, 16);
        setup.superchains = Some(4);
        let run = sample_serially(&model.sampler(&starts).unwrap(), &setup, 5, None).unwrap();
        assert!(run.column("x").unwrap().concat().iter().all(|x| x.abs() < 6.0));
        assert_eq!(run.tuning.notices, []);
    }
}
