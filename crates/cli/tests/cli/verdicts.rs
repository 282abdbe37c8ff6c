//! What a run says of rejections, divergences and sticky integers.

use libm::{exp, log, sqrt};
use serde_json::{Value, json};

use crate::support::{Folder, sample_line};

const WALL: &str = r#"
parameters { real x; }
model {
  if (x > 1) reject("x is over the limit: ", x);
  x ~ normal(0, 1);
}"#;

/// Does a factor belong in the model? While it is off, its effects roam their wide prior.
const INDICATOR: &str = "
data { int J; vector[J] y; }
parameters { int<lower=0, upper=1> z; vector[J] effect; }
model { effect ~ normal(0, 10); y ~ normal(z * effect, 1); }";

fn with_model(model: &str, data: Value) -> Folder {
    let folder = Folder::new();
    folder.write("m.stan", model);
    folder.write("d.json", &data.to_string());
    folder
}

fn sample(folder: &Folder, options: &str) -> Value {
    folder.json(&sample_line("run", &format!("--overwrite --json {options}")))
}

/// The message with this code among the `warnings` or the `notes`.
fn message<'a>(summary: &'a Value, kind: &str, code: &str) -> Option<&'a str> {
    summary[kind].as_array()?.iter().find(|one| one["code"] == code)?["message"].as_str()
}

#[track_caller]
fn assert_says(summary: &Value, kind: &str, code: &str, words: &[&str]) {
    let text = message(summary, kind, code).unwrap_or_else(|| panic!("no {code}: {summary}"));
    assert!(words.iter().all(|words| text.contains(words)), "{text}");
}

#[test]
fn every_kernel_names_the_statement_that_rejects() {
    let folder = with_model(WALL, json!({}));
    for (kernel, kind) in
        [("nuts", "warnings"), ("hmc", "warnings"), ("mh", "notes"), ("gibbs", "notes")]
    {
        let summary = sample(&folder, &format!("--kernel {kernel}"));
        assert_says(&summary, kind, "rejections", &["m.stan:4:14: x is over the limit: "]);
        assert_eq!(summary["divergences"], 0);
        assert_eq!(summary["verdict"] == "converged", kind == "notes", "{summary}");
    }
}

#[test]
fn a_broken_constraint_is_not_blamed_on_curvature() {
    let model = "parameters { ordered[2] inner; }
        transformed parameters { ordered[4] cut = [-1, inner[1], inner[2], 1]'; }
        model { inner ~ normal(0, 2); }";
    let summary = sample(&with_model(model, json!({})), "--draws 200");
    assert_says(&summary, "warnings", "rejections", &["m.stan:2:", "`cut[", "3,200 transitions"]);
    assert_eq!(message(&summary, "warnings", "divergences"), None);
}

#[test]
fn the_steps_of_a_model_with_integers_count_their_rejections() {
    let model = r#"parameters { int<lower=0, upper=2> z; real x; }
        model { if (z == 2) reject("two"); if (x > 1) reject("over"); x ~ logistic(z, 1); }"#;
    let folder = with_model(model, json!({}));
    // An enumeration tries z = 2 once in each of the 16 × 100 sweeps.
    let words = ["about 1,600 by m.stan:2:29: two", "m.stan:2:55: over"];
    assert_says(&sample(&folder, "--draws 100"), "warnings", "rejections", &words);
    let summary = sample(&folder, "--draws 100 --kernel mh");
    assert_says(&summary, "notes", "rejections", &[": two", ": over"]);
    let bounded =
        "parameters { int<lower=0, upper=2> z; ordered[2] x; } model { x ~ normal(z, 1); }";
    let summary = sample(&with_model(bounded, json!({})), "--draws 100 --kernel mh");
    assert_eq!(message(&summary, "notes", "rejections"), None);
}

#[test]
fn an_overflow_among_the_draws_casts_doubt_under_any_kernel() {
    let model =
        "parameters { real x; } model { target += -0.5 * x^2 + sin(exp(700 * x)) / 1e300; }";
    let summary = sample(&with_model(model, json!({})), "--kernel mh");
    assert_says(&summary, "warnings", "rejections", &["NaN", "cannot be computed"]);
}

#[test]
fn counts_are_the_same_on_any_threads_and_after_a_resume() {
    let model = r#"parameters { real x; }
        model { if (x > 1) reject("high"); if (x < -1) reject("low"); x ~ normal(0, 1); }"#;
    let folder = with_model(model, json!({}));
    let said = |summary: Value| {
        let text = message(&summary, "warnings", "rejections").unwrap();
        text.split([':', ';'])
            .flat_map(|part| part.split(" by ").next())
            .map(String::from)
            .collect()
    };
    let whole: Vec<String> = said(sample(&folder, "--draws 300 --threads 1"));
    assert!(whole.iter().filter(|part| part.contains("about")).count() == 2, "{whole:?}");
    sample(&folder, "--draws 70 --threads 2");
    assert_eq!(said(folder.json("resume run --draws 300 --json")), whole);
}

#[test]
fn trajectories_that_blow_up_are_divergences_and_name_their_place() {
    let model = "parameters { real v; vector[3] x; }
        model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }";
    let folder = with_model(model, json!({}));
    let summary = sample(&folder, "--kernel nuts --draws 500 --step-size 0.7");
    assert_says(&summary, "warnings", "divergences", &["where v is low", "smaller step size"]);
    assert_eq!(message(&summary, "warnings", "rejections"), None);

    // One step flings x so far that exp(x) overflows.
    let steep = "parameters { real x; } model { target += 1e6 * (x - exp(x)) - exp(-x); }";
    let options = "--kernel nuts --draws 20 --warmup 0 --step-size 1";
    let summary = sample(&with_model(steep, json!({})), options);
    assert_eq!(summary["divergences"], 320);
    assert_eq!(message(&summary, "warnings", "rejections"), None);
}

#[test]
fn a_run_waits_for_a_sticky_indicator() {
    let y = [3.1, -2.4, 2.0];
    let folder = with_model(INDICATOR, json!({"J": 3, "y": y}));
    let log_odds: f64 = y.iter().map(|y| 0.5 * y * y * 100.0 / 101.0 - 0.5 * log(101.0)).sum();
    let chance = 1.0 / (1.0 + exp(-log_odds));
    for seed in 1..=5 {
        let line = format!("sample m.stan --data d.json --seed {seed} --output run{seed} --json");
        let summary = folder.json(&line);
        let variables = summary["variables"].as_array().unwrap();
        let z = variables.iter().find(|variable| variable["name"] == "z").unwrap();
        let [mean, mcse] = ["mean", "mcse_mean"].map(|key| z[key].as_f64().unwrap());
        assert!(mcse < 0.5 / sqrt(400.0) && (mean - chance).abs() < 4.0 * mcse, "{z}");
        assert_eq!(summary["verdict"], "converged");
    }
}

#[test]
fn chains_all_frozen_at_one_value_do_not_pass_whether_it_is_stored_or_not() {
    // Nearly all the mass is at z = 0, and no chain that starts at 1 gets there.
    let folder = with_model(INDICATOR, json!({"J": 40, "y": vec![1.9; 40]}));
    folder.write("i.json", &json!({"z": 1, "effect": vec![1.9; 40]}).to_string());
    for keep in ["", "--keep effect"] {
        let summary = sample(&folder, &format!("--init i.json --draws 400 {keep}"));
        assert_eq!(summary["verdict"], "not_converged");
        assert_says(&summary, "warnings", "sticky_integers", &["z = 0 (0 visits"]);
    }
    folder.exits(3, &sample_line("capped", "--init i.json --max-draws 400"));
}

#[test]
fn a_sticky_element_of_an_array_is_named_as_it_is_stored() {
    let model = "parameters { array[2, 3] int<lower=0, upper=1> z; vector[40] effect; }
        model { effect ~ normal(0, 10); 1.9 ~ normal(z[1, 3] * effect, 1); }";
    let folder = with_model(model, json!({}));
    let start = json!({"z": [[1, 1, 1], [1, 1, 1]], "effect": vec![1.9; 40]});
    folder.write("i.json", &start.to_string());
    let summary = sample(&folder, "--init i.json --draws 100");
    assert_says(&summary, "warnings", "sticky_integers", &["mass of z[1,3] = 0"]);
}

#[test]
fn nearly_certain_labels_do_not_hold_a_run_up() {
    let model = "data { int N; vector[N] y; }
        parameters { vector[2] mu; array[N] int<lower=1, upper=2> z; }
        model { mu ~ normal([0, 8], 0.1); y ~ normal(mu[z], 1); }";
    let y = (0..1000).map(|n| f64::from(n % 2 * 8) + f64::from(n % 41 - 20) / 10.0);
    let summary = sample(&with_model(model, json!({"N": 1000, "y": Vec::from_iter(y)})), "");
    assert_eq!(summary["verdict"], "converged");
    assert!(summary["draws"].as_u64().unwrap() <= 256, "{}", summary["draws"]);
}
