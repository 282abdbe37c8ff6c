//! Starting values, failures, reproducibility and the cost of a sweep.

use mcmc_core::algorithm::{Setup, sample_serially};
use mcmc_core::lanes::SimdLevel;

use super::{EVERY_METHOD, Method, compile, data, sample};

fn mixture(labels: usize) -> String {
    format!(
        "transformed data {{ vector[{labels}] y = linspaced_vector({labels}, -9, 9); }}
         parameters {{
           array[{labels}] int<lower=1, upper=2> z; vector[2] mu; vector<lower=0>[2] s; simplex[2] w;
           int<lower=0> n;
         }}
         model {{
           mu ~ normal(0, 5); s ~ lognormal(0, 1); z ~ categorical(w); y ~ normal(mu[z], s[z]);
           n ~ poisson(4);
         }}
         generated quantities {{ real again = normal_rng(mu[z[1]], 1); }}"
    )
}

fn failure(text: &str) -> String {
    let model = compile(text, Method::Gibbs);
    sample_serially(&model.sampler(&[]).unwrap(), &Setup::new(1, 2), 10, None)
        .unwrap_err()
        .to_string()
}

#[test]
fn draws_depend_on_neither_neighbours_nor_instruction_set_nor_restoring() {
    for method in EVERY_METHOD {
        let model = compile(&mixture(5), method);
        let draws = |first: u64, end: u64, simd, restore_every| {
            let mut setup = Setup::new(7, end);
            (setup.chains.start, setup.warmup, setup.simd) = (first, Some(25), simd);
            let run =
                sample_serially(&model.sampler(&[]).unwrap(), &setup, 10, restore_every).unwrap();
            run.draws
                .into_iter()
                .map(|chains| chains[3 - first as usize].clone())
                .collect::<Vec<_>>()
        };
        let among_others = draws(0, 8, SimdLevel::detect(), None);
        for simd in SimdLevel::available() {
            assert_eq!(draws(3, 4, simd, Some(4)), among_others, "{method:?} on {simd}");
        }
    }
}

#[test]
fn ten_times_the_labels_cost_at_most_ten_times_as_much() {
    let cost = |labels| compile(&mixture(labels), Method::Gibbs).cost();
    assert!(cost(1000) <= 10 * cost(100));
}

#[test]
fn given_means_decide_which_label_is_which() {
    let model = compile(&mixture(40), Method::Gibbs);
    let starts = [r#"{"mu": [-5, 5], "s": [1, 1]}"#, r#"{"mu": [5, -5], "s": [1, 1]}"#].map(data);
    let mut setup = Setup::new(1, 8);
    setup.warmup = Some(0);
    let run = sample_serially(&model.sampler(&starts).unwrap(), &setup, 1, None).unwrap();
    let is_above: Vec<bool> =
        run.column("mu[1]").unwrap().iter().map(|chain| chain[0] > 0.0).collect();
    assert_eq!(is_above, [false, true].repeat(4));

    let on_a_bound = model.sampler(&[data(r#"{"s": [0, 1]}"#)]).err().unwrap().to_string();
    assert!(on_a_bound.contains("strictly inside"), "{on_a_bound}");
}

#[test]
fn a_model_with_no_start_names_the_statement() {
    let message =
        failure("parameters { int<lower=0, upper=3> n; } model { 5 ~ binomial(n, 0.5); }");
    assert!(message.contains("no starting point") && message.contains("binomial"), "{message}");
}

#[test]
fn a_fatal_error_ends_the_run_and_removes_no_state() {
    for test in ["if (k == 3)", "int i = 0; while (i < k) i += 1; if (i == 3)"] {
        let model = format!("model {{ {test} fatal_error(\"a bug\"); }}");
        let message = failure(&format!("parameters {{ int<lower=0, upper=3> k; }} {model}"));
        assert!(message.contains("a bug"), "{message}");
    }
    let message = failure(
        "functions { vector f(real t, vector y, int k) {
            if (y[1] > 10) fatal_error(\"a bug\"); return k * y; } }
        parameters { int<lower=0, upper=3> k; }
        model { 1 ~ normal(ode_rk45(f, [1]', 0, {1.0}, k)[1, 1], 10); }",
    );
    assert!(message.contains("a bug"), "{message}");
}

#[test]
fn a_quotient_reaches_the_end_of_its_range() {
    let text =
        "parameters { int<lower=47, upper=49> k; } model { if (k / 49.0 < 1) reject(\"low\"); }";
    let run = sample(&compile(text, Method::Gibbs), 0, 5);
    assert!(run.column("k").unwrap().concat().iter().all(|&k| k == 49.0));
}

#[test]
fn an_improper_conditional_is_named() {
    let message = failure("parameters { real a; real unused; } model { a ~ std_normal(); }");
    assert!(message.contains("`unused`") && message.contains("improper"), "{message}");
    let message = failure("parameters { real<lower=0> s; } model { 1 ~ normal(0, s); }");
    assert!(message.contains("`s`") && message.contains("improper"), "{message}");
}

#[test]
fn a_model_without_parameters_still_generates() {
    for method in EVERY_METHOD {
        let text = "parameters { vector[0] x; array[0] int z; } generated quantities { real y = normal_rng(0, 1); }";
        let run = sample(&compile(text, method), 0, 2);
        let y = run.column("y").unwrap().concat();
        assert!(y.iter().all(|y| y.is_finite()) && y[0] != y[1]);
    }
}

#[test]
fn lp_is_the_density_of_the_draw() {
    let text = "parameters { array[2] int<lower=1, upper=3> z; real x; }
        model { target += -square(x - z[1]) - abs(z[1] - z[2]) - square(x) + 7; }";
    for method in EVERY_METHOD {
        let run = sample(&compile(text, method), 0, 5);
        let [lp, first, second, x] =
            ["lp__", "z[1]", "z[2]", "x"].map(|name| run.column(name).unwrap().concat());
        for (i, &x) in x.iter().enumerate() {
            let exact =
                7.0 - (x - first[i]) * (x - first[i]) - (first[i] - second[i]).abs() - x * x;
            assert!((lp[i] - exact).abs() < 1e-12, "{method:?}");
        }
    }
}
