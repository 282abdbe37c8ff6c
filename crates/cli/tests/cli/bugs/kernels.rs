//! What `auto` chooses for real parameters alone.

use serde_json::Value;

use super::{FILES, assert_means, folder_with, sample};
use crate::support::Folder;

const CONJUGATE: &str = "model {
    for (i in 1:6) { y[i] ~ dnorm(m, tau) }
    m ~ dnorm(0, 1.0E-10); tau ~ dgamma(0.001, 0.001) }";
const DATA: &str = "y <- c(1, 2, 0, 3, 5, 4)";

fn run(model: &str, data: &str, options: &str) -> (Folder, Value, Value) {
    let folder = folder_with(model, data);
    let summary = sample(&folder, options);
    let manifest = folder.manifest("run").unwrap();
    (folder, summary, manifest)
}

#[test]
fn a_conjugate_model_is_swept_unless_nuts_is_tuned() {
    for (options, is_swept) in [("", true), ("--metric diagonal", false)] {
        let (_, summary, manifest) = run(CONJUGATE, DATA, options);
        assert_eq!(manifest["kernel"] == "gibbs", is_swept);
        assert_means(&summary, &[("m", 2.5), ("tau", 2.501 / 8.751)]);
    }
}

#[test]
fn a_vague_rate_without_events_is_drawn_exactly() {
    let model = "model {
        for (i in 1:2) { y[i] ~ dpois(rate[i]); rate[i] ~ dgamma(0.001, 0.001) }
        is.tiny <- step(1.0E-200 - rate[1]) }";
    let (_, summary, _) = run(model, "y <- c(0, 3)", "--keep is.tiny --target-ess 2000");
    let below = libm::pow(1.001e-200, 0.001) / libm::tgamma(1.001);
    assert_means(&summary, &[("is.tiny", below)]);
}

#[test]
fn a_real_change_point_is_sliced() {
    let model = "model {
        for (i in 1:6) { y[i] ~ dnorm(1 + 3 * step(i - cut), 1) }
        cut ~ dunif(0, 6) }";
    let y = [1.0, 2.0, 0.0, 3.0, 5.0, 4.0];
    let weight = |before: usize| {
        let residuals = y.iter().enumerate().map(|(i, y)| y - if i < before { 1.0 } else { 4.0 });
        libm::exp(residuals.map(|r| -0.5 * r * r).sum())
    };
    let total: f64 = (0..6).map(weight).sum();
    let mean = (0..6).map(|before| (before as f64 + 0.5) * weight(before) / total).sum();
    let (_, summary, manifest) = run(model, DATA, "");
    assert_eq!(manifest["tuning"]["update_cut"], "slice");
    assert_means(&summary, &[("cut", mean)]);
}

#[test]
fn a_change_point_with_a_slope_is_sliced_only_if_the_line_jumps() {
    let model = |jump: u32| {
        format!(
            "model {{ for (i in 1:6) {{ y[i] ~ dnorm(1 + step(i - cut) * ({jump} + i - cut), 1) }}
            cut ~ dunif(0, 6) }}"
        )
    };
    for jump in [0, 2] {
        let weight = |cut: f64| {
            let square = |(y, i): (f64, i32)| {
                let past = f64::from(i) - cut;
                libm::pow(y - 1.0 - if past >= 0.0 { f64::from(jump) + past } else { 0.0 }, 2.0)
            };
            let pairs = [1.0, 2.0, 0.0, 3.0, 5.0, 4.0].into_iter().zip(1..);
            libm::exp(-0.5 * pairs.map(square).sum::<f64>())
        };
        let (_, summary, manifest) = run(&model(jump), DATA, "");
        assert_eq!(manifest["tuning"]["update_cut"] == "slice", jump != 0);
        assert_means(&summary, &[("cut", mean_between([0.0, 6.0], weight))]);
    }
}

/// The mean under a density, by the midpoint rule.
fn mean_between([from, to]: [f64; 2], density: impl Fn(f64) -> f64) -> f64 {
    let points = (0..6000).map(|at| from + (to - from) * (f64::from(at) + 0.5) / 6000.0);
    points.clone().map(|x| x * density(x)).sum::<f64>() / points.map(&density).sum::<f64>()
}

#[test]
fn chances_that_round_to_a_bound_leave_their_shape_its_posterior() {
    // All five groups succeed thrice, each with a chance of 6 / ((b + 1) (b + 2) (b + 3)).
    let exact = mean_between([-20.0, 2.0], |log_b| {
        let b = libm::exp(log_b);
        libm::exp(log_b - 10.0 * b) * libm::pow((b + 1.0) * (b + 2.0) * (b + 3.0), -5.0)
    });
    let label = "z ~ dbern(0.5); o ~ dnorm(z, 1)";
    let not_conjugate = "p[i] ~ dbeta(1, b); y[i] ~ dbin(p[i], 3); none[i] ~ dnorm(p[i], 1.0E-9)";
    for (group, options) in [
        ("p[i] ~ dbeta(1, b); y[i] ~ dbin(p[i], 3)", ""),
        ("p[i] ~ dbeta(b, 1); none[i] ~ dbin(p[i], 3)", ""),
        ("p[i, 1:2] ~ ddirch(c(1, b)); y[i] ~ dbin(p[i, 1], 3)", ""),
        (not_conjugate, ""),
        (not_conjugate, "--kernel gibbs"),
    ] {
        let model = format!(
            "model {{ for (i in 1:5) {{ {group} }} b ~ dexp(10); log.b <- log(b); {label} }}"
        );
        let data = "y <- c(3, 3, 3, 3, 3)\nnone <- c(0, 0, 0, 0, 0)\no <- 1";
        let (_, summary, _) = run(&model, data, &format!("--keep log.b {options}"));
        assert_means(&summary, &[("log.b", exact)]);
    }
}

#[test]
fn an_integer_chooses_among_shapes_whose_chances_round_to_one() {
    let model = "model { z ~ dbern(0.5); p ~ dbeta(1, 0.01 + 0.02 * z); y ~ dbern(p) }";
    let (_, summary, _) = run(model, "y <- 1", "--keep z");
    assert_means(&summary, &[("z", 1.01 / (1.01 + 1.03))]);
}

#[test]
fn walls_are_sliced_only_if_the_posterior_leans_on_them() {
    // The sum is a half normal with a variance of 2 above the cut, or as good as free.
    let model = "model { a ~ dnorm(0, 1); b ~ dt(0, 1, 1.0E+6); over ~ dinterval(a + b, cut) }";
    for (cut, mean) in [(0, 1.0 / std::f64::consts::PI.sqrt()), (-30, 0.0)] {
        let (folder, summary, manifest) = run(model, &format!("over <- 1\ncut <- {cut}"), "");
        assert_eq!(manifest["tuning"]["update_b"] == "slice", cut == 0);
        assert_means(&summary, &[("a", mean), ("b", mean)]);
        for (output, draws) in [("whole", 60), ("parts", 25)] {
            folder.exits(0, &format!("sample {FILES} --seed 1 --draws {draws} --output {output}"));
        }
        folder.exits(0, "resume parts --draws 60");
        assert_eq!(folder.draws("parts"), folder.draws("whole"));
    }
}

#[test]
fn a_multivariate_probit_is_sliced() {
    let model = "model { for (i in 1:15) {
        z[i, 1:2] ~ dmnorm(c(0, 0), P); for (j in 1:2) { y[i, j] ~ dinterval(z[i, j], 0) } } }";
    let data = format!(
        "P <- structure(c(2, -1, -1, 2), .Dim = c(2, 2))\ny <- structure(c({}), .Dim = c(15, 2))",
        ["1"; 30].join(", ")
    );
    // The quadrant has a third of the mass at a correlation of 1/2, and the variance is 2/3.
    let mean = 3.0 * 0.75 * (2.0 / 3.0 / std::f64::consts::TAU).sqrt();
    assert_means(&run(model, &data, "").1, &[("z[1,1]", mean), ("z[15,2]", mean)]);
}

#[test]
fn a_wishart_sweep_resumes_to_the_same_bits() {
    let model = "model {
        for (i in 1:3) { y[i, ] ~ dmnorm(m, w) }
        m ~ dmnorm(zero, r); w ~ dwish(r, 5) }";
    let data = "y <- structure(c(1, 2, 0, -1, 1, 0), .Dim = c(3, 2))
        zero <- c(0, 0)\nr <- structure(c(9, 0, 0, 9), .Dim = c(2, 2))";
    let (folder, _, manifest) = run(model, data, "--draws 600");
    assert_eq!(manifest["tuning"]["update_w"], "exact Wishart");
    folder.exits(0, &format!("sample {FILES} --seed 1 --draws 25 --output parts"));
    folder.exits(0, "resume parts --draws 600");
    assert_eq!(folder.draws("parts"), folder.draws("run"));
}
