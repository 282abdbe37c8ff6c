//! The manual's lists of functions and distributions are those of the library.

use std::collections::BTreeSet;

const MANUAL: &str = include_str!("../../../../../docs/stan.md");

fn section(heading: &str) -> &'static str {
    let (_, rest) = MANUAL.split_once(&format!("\n## {heading}\n")).unwrap();
    rest.split("\n## ").next().unwrap()
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The first and the second cell of each row of the section's table.
fn rows(heading: &str) -> impl Iterator<Item = (&str, &str)> {
    section(heading).lines().filter_map(|line| line.strip_prefix('|')?.split_once('|'))
}

#[test]
fn the_manual_lists_exactly_the_functions_of_the_library() {
    let functions = rows("Functions").flat_map(|(_, names)| quoted(names)).map(str::to_owned);
    let distributions = rows("Distributions").flat_map(|(suffixes, families)| {
        quoted(families)
            .flat_map(move |family| quoted(suffixes).map(move |suffix| [family, suffix].concat()))
    });
    let listed: BTreeSet<String> = functions.chain(distributions).collect();
    let defined: BTreeSet<String> = mcmc_model::library::names().map(str::to_owned).collect();
    let unlisted = Vec::from_iter(defined.difference(&listed));
    let undefined = Vec::from_iter(listed.difference(&defined));
    assert!(unlisted.is_empty() && undefined.is_empty(), "add {unlisted:?}; remove {undefined:?}");
}

#[test]
fn what_the_manual_calls_unsupported_is_refused_as_such() {
    let names: Vec<&str> = rows("Not supported").flat_map(|(_, names)| quoted(names)).collect();
    assert!(!names.is_empty());
    for name in names {
        let error =
            mcmc_stan::Program::parse(&format!("model {{ {name}(1); }}"), "m.stan").err().unwrap();
        assert!(error.message().starts_with(&format!("`{name}`")), "{error}");
        assert!(error.message().ends_with("not supported"), "{error}");
    }
}
