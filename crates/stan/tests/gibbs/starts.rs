//! Starts that no random point would hit.

use mcmc_compile::{Aim, Attempt, Instance};
use mcmc_core::algorithm::{Algorithm, SerialRun, Setup, sample_serially};
use mcmc_core::kernel::Nuts;
use mcmc_model::summation::Effort;
use mcmc_stan::{Model, Program};

use super::{Method, compile, data};

/// One iteration from the starts, with no warm-up.
fn first_draws(algorithm: &impl Algorithm, first: u64, end: u64) -> SerialRun {
    let mut setup = Setup::new(1, end);
    (setup.chains.start, setup.warmup) = (first, Some(0));
    let run = sample_serially(algorithm, &setup, 1, None).unwrap();
    assert!(run.column("lp__").unwrap().concat().iter().all(|lp| lp.is_finite()));
    run
}

fn largest(run: &SerialRun, prefix: &str) -> f64 {
    let columns = run.names.iter().zip(&run.draws).filter(|(name, _)| name.starts_with(prefix));
    columns.flat_map(|(_, chains)| chains.concat()).fold(f64::MIN, f64::max)
}

#[test]
fn reals_go_where_the_data_allow() {
    let text = r#"parameters { real<lower=0> top; real a; real b; vector[12] x; }
        model {
          top ~ gamma(0.001, 0.001); {120., 4000, 77} ~ uniform(0, top);
          for (i in 1:20) 3 ~ poisson(a + b * i - 300);
          x ~ normal(0, 100);
          for (i in 2:12) if (x[i] < x[i - 1] + 5) reject("out of order");
        }"#;
    let whole =
        Model::compile(&Program::parse(text, "model.stan").unwrap(), &data("{}"), 1).unwrap();
    first_draws(&Nuts::new(&whole), 0, 8);
    let model = compile(text, Method::Slice);
    let run = first_draws(&model.sampler(&[data(r#"{"b": 2}"#)]).unwrap(), 0, 8);
    let alone = first_draws(&model.sampler(&[data(r#"{"b": 2}"#)]).unwrap(), 5, 6);
    assert_eq!(alone.column("top").unwrap()[0], run.column("top").unwrap()[5]);
}

#[test]
fn the_reals_of_a_summed_model_go_where_the_data_allow() {
    let text = "parameters { array[3] int<lower=0, upper=1> z; real x; real<lower=0> top; }
        model { z ~ bernoulli(0.3); x ~ normal(sum(z), 1); top ~ exponential(0.001);
                {120., 4000, 77} ~ uniform(0, top); }";
    let program = Program::parse(text, "model.stan").unwrap();
    let instance = Instance::new(&program, &data("{}"), 1, Aim::default()).unwrap();
    let Attempt::Summed(model) = Model::summed(instance, Effort::Utmost).unwrap() else {
        panic!("three labels can be summed out")
    };
    let run = first_draws(&Nuts::new(&*model), 0, 8);
    assert!(run.column("top").unwrap().concat().iter().all(|&top| top > 4000.0));
}

#[test]
fn counts_that_limit_each_other_start_near_the_data() {
    let text = "parameters { array[20, 6] int<lower=0> stay; array[20, 6] int<lower=0> come; }
        model { for (i in 1:20) for (t in 1:6) {
          if (t == 1) stay[i, t] ~ poisson(20);
          else stay[i, t] ~ binomial(stay[i, t - 1] + come[i, t - 1], 0.7);
          come[i, t] ~ poisson(10);
          (10 + (7 * i * t) % 23) ~ binomial(stay[i, t] + come[i, t], 0.6);
        } }";
    let run = first_draws(&compile(text, Method::Gibbs).sampler(&[]).unwrap(), 0, 8);
    assert!(largest(&run, "stay") < 300.0 && largest(&run, "come") < 300.0);
}

#[test]
fn hidden_states_find_a_path_between_their_sightings() {
    let text = r#"transformed data {
          matrix[4, 4] moves = [[.5, .5, 0, 0], [0, .5, .5, 0], [0, 0, .5, .5], [0, 0, 0, 1]];
        }
        parameters { array[30, 14] int<lower=1, upper=4> z; }
        model { for (i in 1:30) {
          if (z[i, 1] != 1 || z[i, 8 + i % 5] != 3) reject("seen elsewhere");
          for (t in 2:14) target += log(moves[z[i, t - 1], z[i, t]]);
        } }"#;
    first_draws(&compile(text, Method::Gibbs).sampler(&[]).unwrap(), 0, 8);
}

#[test]
fn parts_come_to_their_sum() {
    let text = r#"parameters { array[4] int<lower=0> n; }
        model { n ~ poisson(300); if (sum(n) != 1234) reject("another sum"); }"#;
    first_draws(&compile(text, Method::Gibbs).sampler(&[]).unwrap(), 0, 8);
}
