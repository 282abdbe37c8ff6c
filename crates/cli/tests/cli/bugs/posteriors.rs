//! Each feature of the language, against a closed form.

use std::f64::consts::{PI, TAU};

use libm::{exp, log};

use super::{assert_evidence, assert_means, folder_with, row, sample};
use crate::support::Folder;

#[track_caller]
fn check(model: &str, data: &str, exact: &[(&str, f64)]) -> Folder {
    let folder = folder_with(model, data);
    // This halves the tolerance. And after the shortest runs, `lp__` is doubtful on 1% of seeds.
    assert_means(&sample(&folder, "--target-ess 4000"), exact);
    folder
}

#[test]
fn relations_come_in_any_order_and_missing_values_are_drawn() {
    let model = "model {
        twice <- 2 * m[1]
        for (i in 1:n) { y[i] ~ dnorm(m[i], 1); m[i] <- mu.c }
        mu.c ~ dnorm(0, 1); n <- length(y); square <- y[2]^2 }";
    let (mean, deviance) = (4.0 / 3.0, 2.0 * log(TAU) + 26.0 / 9.0 + 2.0 / 3.0);
    let square = mean * mean + 4.0 / 3.0;
    let exact = [("mu.c", mean), ("y[1]", 1.0), ("y[2]", mean), ("twice", 2.0 * mean)];
    let exact = [&exact[..], &[("square", square), ("deviance", deviance)]].concat();
    let folder = check(model, "y <- c(1, NA, 3)", &exact);
    assert_evidence(&folder, -log(TAU) - 0.5 * log(3.0) - 7.0 / 3.0);
}

#[test]
fn a_missing_value_with_an_observed_child_is_sampled() {
    let model = "model { x[1] ~ dnorm(0, 1); for (t in 2:4) { x[t] ~ dnorm(x[t - 1], 1) } }";
    check(model, "x <- c(1, NA, 4, NA)", &[("x[2]", 2.5), ("x[4]", 4.0)]);
    let model = "model { x[1:2] ~ dmnorm(m, P) }";
    let data = "x <- c(1, NA)\nm <- c(0, 1)\nP <- structure(c(2, -1, -1, 2), .Dim = c(2, 2))";
    check(model, data, &[("x[2]", 1.5)]);
}

#[test]
fn a_partly_observed_node_is_not_left_out() {
    let model = "model { for (i in 1:2) { x[i, ] ~ dmnorm(c(m, m), P) } m ~ dnorm(0, 1) }";
    let data = "x <- structure(c(1, 0, NA, 2), .Dim = c(2, 2))
        P <- structure(c(1, 0, 0, 1), .Dim = c(2, 2))";
    let folder = check(model, data, &[("m", 0.75)]);
    assert_evidence(&folder, -1.5 * log(TAU) - 0.5 * log(4.0) - 0.5 * (5.0 - 9.0 / 4.0));
    folder.exits(2, "loo run");
}

#[test]
fn each_spelling_of_censoring_gives_one_posterior() {
    let data =
        "t <- c(1, NA, 2, NA)\nend <- c(5, 3, 5, 4)\nover <- c(0, 1, 0, 1)\nc <- c(0, 3, 0, 4)";
    for rest in ["; over[i] ~ dinterval(t[i], end[i])", "I(c[i], )", "C(c[i], )"] {
        let model =
            format!("model {{ for (i in 1:4) {{ t[i] ~ dexp(r) {rest} }} r ~ dgamma(3, 2) }}");
        let folder = check(&model, data, &[("r", 5.0 / 12.0), ("t[2]", 6.0)]);
        assert_evidence(&folder, log(8.0 * 12.0) - 5.0 * log(12.0));
        assert_eq!(folder.json("loo run --json")["pareto_k"].as_array().unwrap().len(), 4);
    }
}

#[test]
fn a_censored_node_with_a_child_is_sampled_within_its_interval() {
    let model = "model { t ~ dexp(1); over ~ dinterval(t, 1); y ~ dpois(t) }";
    assert_evidence(&check(model, "over <- 1\ny <- 0", &[("t", 1.5)]), -2.0 - log(2.0));
    let model = "model { t ~ dunif(0, 1); cut ~ dunif(0, 1); over ~ dinterval(t, cut) }";
    check(model, "over <- 1", &[("t", 2.0 / 3.0), ("cut", 1.0 / 3.0)]);
    let model = "model { t ~ dunif(0, 9); y ~ dround(t, 0); k ~ dpois(1); many ~ dinterval(k, 0) }";
    check(model, "y <- 2\nmany <- 1", &[("t", 2.0), ("k", 1.0 / (1.0 - exp(-1.0)))]);
}

#[test]
fn truncation_renormalises_and_circular_limits_order() {
    check("model { y ~ dexp(r) T(1, ); r ~ dgamma(2, 1) }", "y <- 3", &[("r", 1.0)]);
    check("model { x ~ dnorm(0, 1) T(0, ) }", "x <- NA", &[("x", (2.0 / PI).sqrt())]);
    let model = "model { a ~ dunif(0, 1) I(, b); b ~ dunif(0, 1) I(a, ) }";
    check(model, "a <- NA", &[("a", 1.0 / 3.0), ("b", 2.0 / 3.0)]);
}

#[test]
fn bounds_may_be_other_unknowns() {
    let model = "model { y ~ dbern(x); x ~ dunif(0, top); top <- b / 2; b ~ dunif(0, 2) }";
    assert_evidence(&check(model, "y <- 1", &[("b", 4.0 / 3.0), ("x", 4.0 / 9.0)]), log(0.25));
    let model = "model { n ~ dpois(8); k ~ dbin(0.5, n); y ~ dbin(0.5, k) }";
    check(model, "y <- 1", &[("k", 3.0), ("n", 7.0)]);
}

#[test]
fn an_observation_bounds_the_ends_of_its_range() {
    let model = "model { for (i in 1:3) { y[i] ~ dunif(0, top) } top ~ dpar(2, 1) }";
    let folder = check(model, "y <- c(3, 40, 7)", &[("top", 50.0)]);
    assert_evidence(&folder, log(0.4) - 5.0 * log(40.0));
    let prior = sample(&folder, "--prior-only --overwrite");
    assert!(row(&prior, "top")["q50"].as_f64().unwrap() < 2.0);
    let model = "model { y ~ dexp(1) T(start, ); start ~ dunif(0, 10) }";
    check(model, "y <- 1", &[("start", 1.0 / (exp(1.0) - 1.0))]);
}

#[test]
fn limits_that_only_guard_an_effect_still_hold() {
    let model = "model { b ~ dnorm(0, tau) T(-10, 10); tau ~ dunif(1e-9, 2e-9); y ~ dbern(p)
                         p <- (b + 10) / 20; inside <- step(10 - abs(b)) }";
    let summary = sample(&folder_with(model, "y <- 1"), "");
    let [mean, error] = ["mean", "mcse_mean"].map(|key| row(&summary, "b")[key].as_f64().unwrap());
    assert!((mean - 10.0 / 3.0).abs() < 4.5 * error && row(&summary, "inside")["mean"] == 1.0);
    let folder = folder_with(
        "model { for (i in 1:9) { b[i] ~ dnorm(0, tau) T(-16, 16); y[i] ~ dpois(exp(b[i])) }
                 tau ~ dexp(1) }",
        "y <- 1:9",
    );
    assert!(!folder.json("check m.bug --data d.R --json")["whitening"].is_null());
}

#[test]
fn a_multinomial_may_sum_its_own_counts() {
    let model = "model { y[] ~ dmulti(p[], n); n <- sum(y[]); p ~ ddirch(c(1, 1)) }";
    check(model, "y <- c(3, 1)", &[("p[1]", 2.0 / 3.0)]);
}

#[test]
fn an_area_without_neighbours_has_no_spatial_effect() {
    let model = "model { b[1:3] ~ car.normal(adj[], w[], num[], tau); tau ~ dgamma(2, 1)
                         for (i in 1:3) { y[i] ~ dnorm(b[i], 1e-12) } spread <- tau * b[1]^2 }";
    let data = "adj <- c(3, 1)\nw <- c(1, 1)\nnum <- c(1, 0, 1)\ny <- c(0, 0, 0)";
    check(model, data, &[("b[2]", 0.0), ("tau", 2.0), ("spread", 0.25)]);
}

#[test]
fn an_observed_sum_is_kept() {
    let model = "model { a ~ dpois(2); b ~ dpois(3); s ~ dsum(a, b, 1) }";
    check(model, "s <- 11", &[("a", 4.0), ("b", 6.0)]);
    let model = "model { x[1] ~ dnorm(0, 1); x[2] ~ dnorm(0, 0.25); s ~ sum(x[]) }";
    let folder = check(model, "s <- 5", &[("x[1]", 1.0), ("x[2]", 4.0)]);
    assert_evidence(&folder, -0.5 * log(5.0 * TAU) - 2.5);
    let model = "model { n[1:3] ~ dmulti(p, 4); y ~ dbin(0.5, n[3]) }";
    check(model, "p <- c(1, 1, 2)\ny <- 0", &[("n[1]", 4.0 / 3.0), ("n[3]", 4.0 / 3.0)]);
}

#[test]
fn indices_may_be_nested_and_unknown() {
    let model = "model {
        z ~ dcat(p[]); w ~ dbern(0.5); first <- equals(z, 1)
        y ~ dbern(q[row[z], w + 1]) }";
    let data = "p <- c(1, 3)\nrow <- c(2, 1)\ny <- 1
                q <- structure(c(0.1, 0.4, 0.3, 0.8, NA, NA), .Dim = c(2, 3))";
    check(model, data, &[("first", 0.5), ("w", 1.7 / 2.4)]);
}

#[test]
fn simplexes_and_matrices_have_their_conjugate_posteriors() {
    let model = "model { p ~ ddirch(a); y ~ dmulti(p, 4) }";
    check(model, "a <- c(1, 0, 3)\ny <- c(3, 0, 1)", &[("p[1]", 0.5), ("p[2]", 0.0)]);
    let model = "model { p ~ ddirch(c(1, 1)); for (i in 1:4) { y[i] ~ dcat(p) } }";
    let folder =
        check(model, "y <- c(1, 2, 1, 1)", &[("p[1]", 2.0 / 3.0), ("deviance", 79.0 / 15.0)]);
    assert_evidence(&folder, -log(20.0));
    let model = "model { P ~ dwish(R, 3); for (i in 1:2) { y[i, ] ~ dmnorm(c(0, 0), P) } }";
    let data = "R <- structure(c(1, 0, 0, 1), .Dim = c(2, 2))
                y <- structure(c(1, 1, 0, 1), .Dim = c(2, 2))";
    check(model, data, &[("P[1,1]", 2.0), ("P[2,1]", -1.0), ("P[2,2]", 3.0)]);
}

#[test]
fn the_data_block_and_the_zeros_trick_supply_observations() {
    let model = "var z[2, 2];
        data { for (i in 1:2) { z[i, ] <- i * x } }
        model { m ~ dnorm(0, 1); for (i in 1:2) { for (j in 1:2) { z[i, j] ~ dnorm(m, 1) } }
                fit <- t(x) %*% z %*% c(m, 0) }";
    check(model, "x <- c(1, 2)", &[("m", 1.8), ("fit", 9.0)]);
    let model = "model; { zero <- 0; zero ~ dpois(phi); log(phi) <- log(pow(y - m, 2) / 2 + 10)
                          m ~ dflat() }";
    check(model, "y <- 3", &[("m", 3.0)]);
}

#[test]
fn padding_is_left_alone() {
    let model = "model {
        for (i in 1:2) { for (j in 1:n[i]) { b[i, j] ~ dnorm(0, 1); y[i, j] ~ dnorm(b[i, j], 1) } } }";
    let folder = folder_with(model, "n <- c(1, 2)\ny <- structure(c(2, 4, NA, 6), .Dim = c(2, 2))");
    let summary = sample(&folder, "");
    assert_means(&summary, &[("b[1,1]", 1.0), ("b[2,2]", 3.0)]);
    assert!(row(&summary, "b[1,2]")["mean"].is_null() && summary["warnings"][0].is_null());
    folder.exits(0, "generate run --output again");
    assert_eq!(folder.draws("again"), folder.draws("run"));
}

#[test]
fn what_is_computed_from_padding_is_padding() {
    let model = "model { a ~ dnorm(0, 1)
        for (i in 1:2) { shifted[i] <- a + x[i]; m[i] <- shifted[i] }
        for (i in 1:n) { y[i] ~ dnorm(m[i], 1) } }";
    let data = |n| format!("x <- c(1, NA)\ny <- c(3, 3)\nn <- {n}");
    check(model, &data(1), &[("a", 1.0), ("m[1]", 2.0)]);
    folder_with(model, &data(2)).refuses("check m.bug --data d.R", "`x[2]` is missing");
}

#[test]
fn a_range_is_read_as_by_jags_unless_only_winbugs_could_run_it() {
    let model =
        |range| format!("model {{ m ~ dnorm(0, 1); for (i in {range}) {{ y[i] ~ dnorm(m, 1) }} }}");
    check(&model("2:3-1"), "y <- c(3, 6, 30)", &[("m", 3.0)]);
    let summary = sample(&folder_with(&model("1:3-1"), "y <- c(3, 6, 30)"), "");
    assert_means(&summary, &[("m", 3.0)]);
    assert_eq!(summary["notes"][0]["code"], "winbugs_ranges");
}
