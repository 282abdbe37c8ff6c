//! Up to a limit a model compiles, on a test's small stack. Past it comes a refusal that names it.

use mcmc_core::target::LaneTarget;

use crate::compile;

/// Relations that define `m`, which is then observed with an error.
fn observed(relations: &str) -> Result<usize, String> {
    let text = format!("model {{ y ~ dnorm(m, 1)  x ~ dnorm(0, 1)  {relations} }}");
    compile(&text, "y <- 1").map(|model| model.dim())
}

#[track_caller]
fn assert_refused(result: Result<usize, String>, cause: &str) {
    assert!(result.as_ref().is_err_and(|error| error.contains(cause)), "{result:?}");
}

#[test]
fn expressions_and_braces_nest_to_a_limit() {
    let forms: [fn(usize) -> String; 7] = [
        |n| format!("m <- {}x{}", "(".repeat(n), ")".repeat(n)),
        |n| format!("m <- {}x{}", "sin(".repeat(n), ")".repeat(n)),
        |n| format!("m <- {}x", "-".repeat(n)),
        |n| format!("m <- x{}", " + x".repeat(n)),
        |n| format!("m <- x{}", "^1".repeat(n)),
        |n| format!("k[1] <- 1  m <- x * {}1{}", "k[".repeat(n), "]".repeat(n)),
        |n| format!("{}m <- x{}", "{".repeat(n), "}".repeat(n)),
    ];
    for form in forms {
        assert_eq!(observed(&form(1990)), Ok(1), "{}", form(2));
        for depth in [2001, 200_000] {
            assert_refused(observed(&form(depth)), "more than 2000 levels");
        }
    }
}

#[test]
fn loops_and_dimensions_nest_to_a_limit() {
    let loops = |n| observed(&format!("{}m <- x * i", "for (i in 1:1) ".repeat(n)));
    assert_eq!(loops(64), Ok(1));
    assert_refused(loops(65), "at most 64 loops");
    let array = |n: usize| observed(&format!("a[{0}1] <- x  m <- a[{0}1]", "1, ".repeat(n - 1)));
    assert_eq!(array(32), Ok(1));
    assert_refused(array(33), "at most 32 dimensions");
}

#[test]
fn a_chain_of_names_has_a_limit_only_against_its_order() {
    let link = |at: usize| format!("a{at} <- a{} + 1\n", at + 1);
    let chain = |links: String, n: usize| observed(&format!("{links} a{n} <- x  m <- a0"));
    assert_eq!(chain((0..1990).map(link).collect(), 1990), Ok(1));
    assert_refused(chain((0..2001).map(link).collect(), 2001), "a chain of over 2000");
    let ordered = String::from_iter((0..10_000).rev().map(link));
    assert_eq!(observed(&format!("a10000 <- x {ordered} m <- a0")).err(), None);
}

#[test]
fn a_long_series_compiles_in_either_direction_unless_it_is_a_cycle() {
    let series = |step, end| observed(&format!("for (t in 2:50000) {{ {step} }} {end}"));
    assert_eq!(series("a[t] <- sin(a[t - 1])", "a[1] <- x  m <- a[50000]"), Ok(1));
    assert_eq!(series("a[t - 1] <- sin(a[t])", "a[50000] <- x  m <- a[1]"), Ok(1));
    let cycle = series("a[t] <- sin(a[t - 1])", "a[1] <- a[50000]  m <- x");
    assert_refused(cycle, "depends on itself");
}

#[test]
fn a_long_list_of_later_nodes_is_not_read_again_for_each() {
    let terms = Vec::from_iter((1..=40_000).map(|at| format!("a[{at}]"))).join(", ");
    let relations = format!("m <- sum(c({terms}))  for (i in 1:40000) {{ a[i] <- x * i }}");
    assert_eq!(observed(&relations), Ok(1));
}

#[test]
fn huge_sizes_are_refused_before_they_are_made() {
    for (relations, cause) in [
        ("for (i in 1:2e9) { a[i] <- x }", "20000000 nodes"),
        ("for (i in 1:1e4) { for (j in 1:1e4) { a[i, j] <- x } }", "20000000 nodes"),
        ("for (i in 1:1e10) { a[i] <- x }", "32-bit"),
        ("a[2e9] <- x", "50000000 numbers"),
        ("a[2e9, 2e9, 2e9] <- x", "50000000 numbers"),
        ("a[1:2e9] <- x", "50000000 numbers"),
        ("a <- sum(1:2e9)", "200000000"),
        ("a <- sum(rep(x, 2e9))", "200000000"),
        ("a <- sum(x[1:2e9])", "from 1 to 1"),
    ] {
        assert_refused(observed(&format!("m <- x  {relations}")), cause);
    }
    let declared = compile("var a[1e5, 1e5]; model { a[1, 1] ~ dnorm(0, 1) }", "y <- 1");
    assert_refused(declared.map(|model| model.dim()), "50000000 numbers");
    assert_refused(observed(&" ".repeat(4 << 20)), "limit of 4 MiB");
}
