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
