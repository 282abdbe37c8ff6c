//! The commands and options that Stan models have too.

use std::f64::consts::TAU;

use libm::log;

use super::{FILES, assert_means, folder_with, row, sample};
use crate::support::Folder;

const MODEL: &str = "model {
    for (i in 1:N) { y[i] ~ dnorm(m, 1) }
    m ~ dnorm(1, 1); m.twice <- 2 * m }";
const DATA: &str = "N <- 4\ny <- c(1, 2, NA, 4)";

#[test]
fn a_model_is_known_by_its_text_in_any_file() {
    let folder = folder_with(MODEL, DATA);
    let draws = |name: &str, text: &str| {
        folder.write(name, text);
        folder
            .exits(0, &format!("sample {name} --data d.R --seed 1 --draws 20 --output {name}.run"));
        folder.draws(&format!("{name}.run"))
    };
    let saved = format!("\u{feff}# parameters {{\r\n{}", MODEL.replace('\n', "\r\n"));
    assert_eq!(draws("model.txt", &saved), draws("m.stan", MODEL));
}

#[test]
fn a_run_resumes_to_the_same_bits() {
    let folder = folder_with(MODEL, DATA);
    for (run, draws) in [("whole", 60), ("parts", 25)] {
        let options = format!("--seed 1 --keep y,m --draws {draws} --output {run}");
        folder.exits(0, &format!("sample {FILES} {options}"));
    }
    folder.exits(0, "resume parts --draws 60");
    assert_eq!(folder.draws("parts"), folder.draws("whole"));
}

#[test]
fn any_variable_can_be_kept_alone() {
    let summary = sample(&folder_with(MODEL, DATA), "--keep m,N");
    let rows = summary["variables"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(rows.map(|row| row["name"].as_str().unwrap())), ["lp__", "m", "N"]);
    folder_with(MODEL, DATA).refuses(&format!("sample {FILES} --keep mm"), "m.twice");
}

#[test]
fn the_prior_alone_is_drawn_forward() {
    let summary = sample(&folder_with(MODEL, DATA), "--prior-only");
    assert_means(&summary, &[("m", 1.0), ("y[3]", 1.0), ("m.twice", 2.0)]);
}

#[test]
fn the_mode_cross_validation_and_the_report_follow_the_factors() {
    let folder = folder_with(MODEL, DATA);
    let mode = &folder.json(&format!("optimize {FILES} --json"))["values"]["m"];
    assert!((mode.as_f64().unwrap() - 2.0).abs() < 1e-6);
    sample(&folder, "--draws 2000");
    let held_out =
        |y: f64| -0.5 * log(TAU * 4.0 / 3.0) - 0.375 * libm::pow(y - (8.0 - y) / 3.0, 2.0);
    let exact: f64 = [1.0, 2.0, 4.0].map(held_out).iter().sum();
    let found = folder.json("loo run --json");
    let [estimate, error] = ["elpd_loo", "mcse"].map(|key| found[key].as_f64().unwrap());
    assert!((estimate - exact).abs() < 4.5 * error, "{exact} but {found}");
    folder.exits(0, "report run --output report.html");
    let page = std::fs::read_to_string(folder.path("report.html")).unwrap();
    assert!(page.contains("y[i] ~ dnorm(m, 1)"));
}

#[test]
fn starts_may_be_partial_and_must_be_possible() {
    let model = "model { for (i in 1:2) { s[i] ~ dunif(0, 9); y[i] ~ dnorm(0, s[i]) } }";
    let folder = folder_with(model, "y <- c(1, 2)");
    folder.write("i.R", "s <- c(7, NA)\n.RNG.seed <- 1\n.RNG.name <- \"base::Super-Duper\"");
    let options = "--init i.R --warmup 0 --draws 1 --step-size 1e-9 --kernel hmc";
    let summary = sample(&folder, options);
    assert!((row(&summary, "s[1]")["mean"].as_f64().unwrap() - 7.0).abs() < 1e-3);
    assert!(row(&summary, "s[2]")["sd"].as_f64().unwrap() > 0.1);
    folder.write("i.R", "s <- c(NA, 10)");
    folder.refuses(&format!("check {FILES} --set n=1"), "does not mention");
    folder.refuses(&format!("sample {FILES} --init i.R"), "`s[2]` is 10");
}

#[test]
fn a_start_that_has_no_coordinate_is_mended_or_left_out() {
    let model = "model { top ~ dexp(1); x ~ dunif(0, top); s ~ dunif(0, 1); p ~ ddirch(c(1, 1, 1))
                         y ~ dnorm(x + p[1], s) }";
    let folder = folder_with(model, "y <- 1");
    folder.write("i.R", "x <- 0.5\ns <- 0\np <- c(0.33, 0.33, 0.33)");
    let summary = sample(&folder, "--init i.R --warmup 0 --draws 1 --step-size 1e-9 --kernel hmc");
    assert!((row(&summary, "p[1]")["mean"].as_f64().unwrap() - 1.0 / 3.0).abs() < 1e-4);
}

#[test]
fn a_table_gives_sizes_and_labels() {
    let model = "model {
        for (i in 1:N) { y[i] ~ dnorm(a[site[i]], 1) }
        for (j in 1:J) { a[j] ~ dnorm(0, 1) } }";
    let folder = folder_with(model, "");
    folder.write("d.csv", "site,y\nfen,2\nwood,NA\nwood,6\n");
    let summary = folder.json("sample m.bug --data d.csv --seed 1 --json");
    assert_means(&summary, &[("a[1]", 1.0), ("a[2]", 3.0), ("y[2]", 3.0)]);
    assert_eq!(row(&summary, "a[2]")["label"], "wood");
}

#[test]
fn the_examples_converge() {
    for name in ["occupancy", "survival"] {
        let folder = Folder::new();
        for (ending, copy) in [("bug", "m.bug"), ("R", "d.R")] {
            let path =
                format!("{}/../../examples/models/{name}.{ending}", env!("CARGO_MANIFEST_DIR"));
            folder.write(copy, &std::fs::read_to_string(path).unwrap());
        }
        assert_eq!(sample(&folder, "")["verdict"], "converged");
    }
}
