use crate::library::{algebra, containers, multivariate, transforms};

/// The cases are expressions in Stan, so the tests of that front end run them.
const REFERENCE: &str = include_str!("../../../tests/fixtures/matrices.txt");

#[test]
fn every_function_has_a_reference_case() {
    let tables = [
        algebra::decompositions::TABLE,
        algebra::gaussian_process::TABLE,
        algebra::products::TABLE,
        algebra::solvers::TABLE,
        algebra::sparse::TABLE,
        containers::conversions::TABLE,
        containers::filling::TABLE,
        containers::ordering::TABLE,
        containers::reductions::TABLE,
        containers::slices::TABLE,
        multivariate::covariance::TABLE,
        multivariate::elliptical::TABLE,
        multivariate::simplex::TABLE,
        multivariate::state_space::TABLE,
        transforms::TABLE,
    ];
    let words = |case: &'static str| case.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mut tested: Vec<&str> = REFERENCE
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split("; ").next()?.split(" === ").next())
        .flat_map(words)
        .collect();
    tested.push("left_divide");
    let tested_elsewhere = |name: &str| name.ends_with("_rng") || name.ends_with("_jacobian");
    let names = tables.into_iter().flatten().map(|builtin| builtin.name);
    let missing: Vec<_> =
        names.filter(|name| !tested.contains(name) && !tested_elsewhere(name)).collect();
    assert_eq!(missing, [""; 0]);
}
