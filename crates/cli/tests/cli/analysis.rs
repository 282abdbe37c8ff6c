//! The manual's worked analysis, run from its page.

use std::fs;

use crate::support::Folder;

const PAGE: &str = include_str!("../../../../docs/analysis.md");
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/models");
/// About the Monte Carlo error of an `elpd_loo` from a default run of these models.
const ELPD_ERROR: f64 = 0.1;

/// The first two numbers in the row of a table that has this name.
#[track_caller]
fn row(table: &str, name: &str) -> [f64; 2] {
    let mut rows = table.lines().map(str::split_whitespace);
    let mut row = rows.find_map(|mut row| (row.next() == Some(name)).then_some(row)).expect(table);
    [(); 2].map(|()| row.next().unwrap().parse().unwrap())
}

#[test]
fn the_commands_print_what_the_page_shows() {
    let (folder, mut checked) = (Folder::new(), 0);
    for file in fs::read_dir(EXAMPLES).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path(file.file_name().to_str().unwrap())).unwrap();
    }
    for step in PAGE.split("$ mcmc-engine ").skip(1) {
        let (command, shown) = step.split("```").next().unwrap().split_once('\n').unwrap();
        let printed = folder.exits(0, command);
        for name in shown.lines().skip(1).filter_map(|line| line.split_whitespace().next()) {
            let ([expected, error], [found, own]) = (row(shown, name), row(&printed.stdout, name));
            let errors = if command.starts_with("loo") { 2.0 * ELPD_ERROR } else { error + own };
            assert!((found - expected).abs() < 4.0 * errors, "{command}\n{}", printed.stdout);
            checked += 1;
        }
    }
    assert_eq!(checked, 8);
}
