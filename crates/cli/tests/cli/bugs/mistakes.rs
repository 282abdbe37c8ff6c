//! Each mistake is named with its line and its element.

use super::{FILES, folder_with};

#[track_caller]
fn refuses(relations: &str, data: &str, line: usize, complaint: &str) {
    let folder = folder_with(&format!("model {{\n{relations}\n}}"), data);
    let shown = folder.exits(2, &format!("check {FILES}")).stderr;
    let words = Vec::from_iter(shown.split_whitespace().filter(|&word| word != "│")).join(" ");
    assert!(words.contains(complaint) && words.contains(&format!("m.bug:{line}:")), "{shown}");
}

const Y: &str = "y <- c(1, NA, -3)";

#[test]
fn a_cycle_is_traced() {
    refuses("a <- b\nb ~ dnorm(a, 1)", Y, 2, "`a` depends on itself, through `b`");
    let model = "x[1] ~ dnorm(y[1], 1)\ny[1] ~ dnorm(x[1], 1)";
    refuses(model, Y, 2, "`x[1]` depends on itself, through `y[1]`");
}

#[test]
fn a_node_is_defined_once() {
    let model = "for (i in 1:3) { x[i] ~ dnorm(0, 1) }\nx[2] ~ dexp(1)";
    refuses(model, Y, 3, "`x[2]` is defined twice: here, and on line 2");
    refuses("for (i in 1:3) { s <- y[1] }", Y, 2, "`s` is defined twice by this relation");
    refuses("a ~ dexp(1)\nb <- a\nb ~ dexp(1)", Y, 4, "defined twice");
    refuses("a ~ dexp(1)\ny[1] <- a", Y, 3, "`y[1]` has a value in the data");
    refuses("a ~ dnorm(mean(y[]), 1)", Y, 2, "`y[2]` is missing from the data");
    refuses("x[2] ~ dexp(1)\na ~ dexp(x[1])", Y, 3, "`x[1]` is not in the data, and no relation");
    refuses("tau ~ dexp(1)\na ~ dexp(tua)", Y, 3, "did you mean `tau`?");
}

#[test]
fn data_must_fit() {
    refuses("r ~ dexp(1)\nfor (i in 1:3) { y[i] ~ dpois(r) }", Y, 3, "`y[3]`: the outcome is -3");
    refuses("a ~ dunif(0, 0.5)\ny[1] ~ dunif(0, a)", Y, 3, "`y[1]`: its value is impossible");
    refuses("y[1] ~ dbern(0)", Y, 2, "`y[1]`: the outcome");
    refuses("for (i in 1:4) { y[i] ~ dnorm(0, 1) }", Y, 2, "the index of `y` is 4");
    refuses("y[1, 1] ~ dnorm(0, 1)", Y, 2, "`y` is 3 numbers, so it takes 1 index");
    refuses("x[1:2] ~ dnorm(0, 1)", Y, 2, "the left is 2 numbers, but the right is a single");
    refuses("x ~ dnorm(0, -1)", Y, 2, "`x`:");
}

#[test]
fn a_range_in_the_manner_of_winbugs_hides_no_mistake() {
    refuses("for (i in 1:3-1) { x[i] ~ dexp(y[i]) }", Y, 2, "`y[2]` is missing");
}

#[test]
fn a_stan_model_is_told_how_to_code_a_missing_value() {
    let folder = folder_with("", Y);
    folder.write("m.stan", "data { vector[3] y; }");
    folder.refuses("check m.stan --data d.R", "declare the others as parameters");
}

#[test]
fn what_is_not_supported_is_named() {
    refuses("a ~ dexp(1)\nb <- cut(a)", Y, 3, "`cut` is not supported");
    refuses("n ~ dpois(1)\ns <- sum(y[1:n])", Y, 3, "the end of a range must follow from the data");
    refuses("y ~ ddirch(c(1, 1, 1))", Y, 2, "must be observed whole");
    refuses("if (y[1]) { a ~ dexp(1) }", Y, 2, "BUGS has no `if`");
}

#[test]
fn limits_are_met_quickly() {
    refuses("for (i in 1:1e9) { x[i] ~ dexp(1) }", Y, 2, "at most 20000000 nodes");
    let square = "for (i in 1:1e5) { for (j in 1:1e5) { x[i, j] ~ dexp(1) } }";
    refuses(square, Y, 2, "at most 20000000 nodes");
    refuses("x[1e9] ~ dexp(1)", Y, 2, "at most 50000000 numbers");
    let deep = format!("x <- {}1{}", "(".repeat(3000), ")".repeat(3000));
    refuses(&deep, Y, 2, "nested more than 2000 levels");
    refuses(&format!("x <- 1{}", "+1".repeat(3000)), Y, 2, "nested more than 2000 levels");
}

#[test]
fn a_long_series_that_is_written_backwards_needs_no_stack() {
    let model = "model {
        for (t in 1:49999) { x[t] <- x[t + 1] + mean(w[]) } x[50000] ~ dnorm(0, 1)
        for (t in 1:50000) { w[t] <- 1 } y ~ dnorm(x[1], 1) }";
    assert_eq!(folder_with(model, "y <- 1").json(&format!("check {FILES} --json"))["dimension"], 1);
}
