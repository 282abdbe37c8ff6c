//! Models of ecology, whose latent states are summed out, against likelihoods that are written by hand.

use libm::{exp, lgamma, log, pow};
use serde_json::Value;

use super::{FILES, assert_evidence, assert_means, folder_with, sample};
use crate::support::Folder;

/// The integral from 0 to 1, by the midpoint rule.
fn integral(function: impl Fn(f64) -> f64) -> f64 {
    (0..2000).map(|at| function((f64::from(at) + 0.5) / 2000.0)).sum::<f64>() / 2000.0
}

fn is_summed(summary: &Value) -> bool {
    summary["notes"].as_array().unwrap().iter().any(|note| note["code"] == "summed_out")
}

/// The only real unknown is `p`, which is uniform. For each of its values, `given` has the
/// likelihood and the mean of `total`.
#[track_caller]
fn check(model: &str, data: &str, given: impl Fn(f64) -> (f64, f64)) -> Folder {
    let folder = folder_with(&format!("model {{ p ~ dunif(0, 1)\n{model} }}"), data);
    let mass = integral(|p| given(p).0);
    let exact = [
        ("p", integral(|p| p * given(p).0) / mass),
        ("total", integral(|p| given(p).0 * given(p).1) / mass),
    ];
    let summary = sample(&folder, "");
    assert!(is_summed(&summary), "{}", summary["notes"]);
    assert_means(&summary, &exact);
    assert_evidence(&folder, log(mass));
    folder
}

/// Joins units that are independent given `p`. Each has cases of a probability and a value.
fn joined(units: impl Iterator<Item = Vec<(f64, f64)>>) -> (f64, f64) {
    units.fold((1.0, 0.0), |(likelihood, total), cases| {
        let mass: f64 = cases.iter().map(|case| case.0).sum();
        (likelihood * mass, total + cases.iter().map(|case| case.0 * case.1).sum::<f64>() / mass)
    })
}

fn binomial(y: f64, n: f64, p: f64) -> f64 {
    let ways = lgamma(n + 1.0) - lgamma(y + 1.0) - lgamma(n - y + 1.0);
    if y > n { 0.0 } else { exp(ways) * pow(p, y) * pow(1.0 - p, n - y) }
}

const OCCUPANCY: &str = "
    for (i in 1:10) { z[i] ~ dbern(0.6); y[i] ~ dbin(z[i] * p, 3) }
    total <- sum(z[])";
/// The first site is known to be occupied, and the last was not visited.
const SITES: &str =
    "y <- c(0, 0, 2, 0, 1, 0, 3, 0, 1, NA)\nz <- c(1, NA, NA, NA, NA, NA, NA, NA, NA, NA)";

fn occupancy(p: f64) -> (f64, f64) {
    let site = |y: f64| vec![(0.6 * binomial(y, 3.0, p), 1.0), (0.4 * f64::from(y == 0.0), 0.0)];
    let special = [vec![site(0.0)[0]], vec![(0.6, 1.0), (0.4, 0.0)]];
    joined([0.0, 2.0, 0.0, 1.0, 0.0, 3.0, 0.0, 1.0].map(site).into_iter().chain(special))
}

#[test]
fn a_summed_run_serves_every_command() {
    let folder = check(OCCUPANCY, SITES, occupancy);
    folder.exits(0, "generate run --output again");
    assert_eq!(folder.draws("again"), folder.draws("run"));
    folder.exits(0, "report run --output report.html");
    let found = folder.json("loo run --json");
    assert_eq!(found["pareto_k"].as_array().unwrap().len(), 10);
}

#[test]
fn a_sweep_runs_where_it_is_asked_for() {
    let model = format!("model {{ p ~ dunif(0, 1)\n{OCCUPANCY} }}");
    let mean = integral(|p| p * occupancy(p).0) / integral(|p| occupancy(p).0);
    for options in ["--kernel gibbs", "--no-summing"] {
        let folder = folder_with(&model, SITES);
        let summary = sample(&folder, options);
        assert_means(&summary, &[("p", mean)]);
        assert!(!is_summed(&summary) && folder.manifest("run").unwrap()["kernel"] == "gibbs");
    }
}

/// Makes the run like one of an earlier version, which made a sweep without being asked to.
fn forget_the_option(folder: &Folder, run: &str) {
    const OPTION: &str = r#""no_summing":true,"#;
    let manifest = folder.manifest(run).unwrap().to_string();
    folder.write(&format!("{run}/run.json"), &manifest.replace(OPTION, ""));
    let path = folder.path(&format!("{run}/checkpoint"));
    let mut bytes = std::fs::read(&path).unwrap();
    let at = bytes.windows(OPTION.len()).position(|text| text == OPTION.as_bytes()).unwrap();
    bytes[at..][..OPTION.len()].fill(b' ');
    let (content, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(content).to_le_bytes();
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn a_run_resumes_as_it_began() {
    let folder = folder_with(&format!("model {{ p ~ dunif(0, 1)\n{OCCUPANCY} }}"), SITES);
    folder.write("i.R", "p <- 0.5\nz <- c(NA, 1, 1, 1, 1, 1, 1, 1, 1, 1)");
    for (name, options) in [("summed", ""), ("swept", "--no-summing")] {
        for (run, draws) in [("whole", 60), ("parts", 25)] {
            let own = format!("--seed 1 --init i.R --draws {draws} --output {name}-{run}");
            folder.exits(0, &format!("sample {FILES} {own} {options}"));
        }
        if name == "swept" {
            forget_the_option(&folder, "swept-parts");
        }
        folder.exits(0, &format!("resume {name}-parts --draws 60"));
        assert_eq!(folder.draws(&format!("{name}-parts")), folder.draws(&format!("{name}-whole")));
    }
}

#[test]
fn animals_move_between_two_places_and_die() {
    let model = "
        move[1, 1:3] <- c(0.6, 0.2, 0.2); move[2, 1:3] <- c(0.3, 0.4, 0.3); move[3, 1:3] <- c(0, 0, 1)
        see[1, 1:3] <- c(p, 0, 1 - p); see[2, 1:3] <- c(0, p / 2, 1 - p / 2); see[3, 1:3] <- c(0, 0, 1)
        for (i in 1:4) {
          z[i, 1] <- 1
          for (t in 2:4) { z[i, t] ~ dcat(move[z[i, t - 1], ]); y[i, t - 1] ~ dcat(see[z[i, t], ]) }
          stays[i] <- equals(z[i, 2], z[i, 3])
        }
        total <- sum(stays[])";
    let data = "y <- structure(c(1, 3, 3, 2, 3, 3, 1, 3, 2, 3, 3, 3), .Dim = c(4, 3))";
    let moves = [[0.6, 0.2, 0.2], [0.3, 0.4, 0.3], [0.0, 0.0, 1.0]];
    check(model, data, |p| {
        let seen = [[p, 0.0, 1.0 - p], [0.0, p / 2.0, 1.0 - p / 2.0], [0.0, 0.0, 1.0]];
        let animal = |y: [usize; 3]| {
            let path = |code: usize| {
                let z = [0, code % 3, code / 3 % 3, code / 9];
                let steps = (0..3).map(|t| moves[z[t]][z[t + 1]] * seen[z[t + 1]][y[t] - 1]);
                (steps.product(), f64::from(z[1] == z[2]))
            };
            (0..27).map(path).collect()
        };
        joined([[1, 3, 2], [3, 3, 3], [3, 1, 3], [2, 3, 3]].into_iter().map(animal))
    });
}

#[test]
fn abundances_have_no_upper_limit() {
    let counts = [[3, 5], [0, 0], [7, 4], [1, 2], [6, 6], [2, 0], [4, 3], [5, 8]];
    let data = "y <- structure(c(3, 0, 7, 1, 6, 2, 4, 5, 5, 0, 4, 2, 6, 0, 3, 8), .Dim = c(8, 2))";
    let poisson: fn(f64) -> f64 = |n| exp(n * log(8.0) - 8.0 - lgamma(n + 1.0));
    let negative_binomial: fn(f64) -> f64 = |n| (n + 1.0) * 0.04 * pow(0.8, n);
    for (law, prior) in [("dpois(8)", poisson), ("dnegbin(0.2, 2)", negative_binomial)] {
        let model = format!(
            "for (i in 1:8) {{ N[i] ~ {law}; for (j in 1:2) {{ y[i, j] ~ dbin(p, N[i]) }} }}
             total <- sum(N[])"
        );
        check(&model, data, |p| {
            let site = |[a, b]: [i32; 2]| {
                let case = |n| (prior(n) * binomial(a.into(), n, p) * binomial(b.into(), n, p), n);
                (0..120).map(f64::from).map(case).collect()
            };
            joined(counts.into_iter().map(site))
        });
    }
}
