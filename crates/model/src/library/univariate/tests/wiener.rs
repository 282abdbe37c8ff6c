//! The Wiener distributions.

use crate::context::{Context, Halt};
use crate::library::reference::{Inputs, assert_exact, cases, close, folded, recorded, values};
use crate::library::univariate::wiener::TABLE;

const WIENER: &str = include_str!("../../../../tests/fixtures/wiener.txt");

#[test]
fn every_form_has_exact_values_and_gradients() {
    assert_exact(&cases(WIENER), TABLE.iter().map(|entry| entry.name));
}

#[test]
fn a_last_argument_is_a_precision_and_not_a_variability() {
    let at =
        |name, rest| folded(name, &values(&format!("[0.9, 1.5, 0.3, 0.4, 0.8{rest}]"))).unwrap();
    assert_eq!(at("wiener_lpdf", ", 0.7, 0.01"), at("wiener_lpdf", ", 0.7, 0, 0"));
    assert_eq!(at("wiener_lcdf_unnorm", ", 0.01"), at("wiener_lcdf_unnorm", ", 0, 0, 0, 0.01"));
}

#[test]
fn the_four_tails_of_both_boundaries_add_up_to_one() {
    for y in [0.31, 0.45, 1.0, 30.0] {
        let both = |(beta, delta): (f64, f64)| {
            let arguments = values(&format!("[{y}, 1.5, 0.3, {beta}, {delta}, 2.0, 0.55, 0.25]"));
            let names = ["wiener_lcdf_unnorm", "wiener_lccdf_unnorm"];
            names.map(|name| libm::exp(folded(name, &arguments).unwrap()))
        };
        let total: f64 = [(0.3, 4.0), (0.7, -4.0)].into_iter().flat_map(both).sum();
        assert!(close(total, 1.0, 1e-9), "{total} at {y}");
    }
}

#[test]
fn what_is_outside_the_domain_is_named_or_rejected() {
    for (arguments, cause) in [
        ("[0.3, 1.5, 0.3, 0.4, 0.8]", "must be greater than tau"),
        ("[0.9, -1.5, 0.3, 0.4, 0.8]", "alpha is -1.5"),
        ("[0.9, 1.5, -0.3, 0.4, 0.8]", "tau is -0.3"),
        ("[0.9, 1.5, 0.3, 1.4, 0.8]", "between 0 and 1"),
        ("[0.9, 1.5, 0.3, 0.4, 0.8, -0.1, 0.0, 0.0]", "var_delta is -0.1"),
        ("[0.9, 1.5, 0.3, 0.4, 0.8, 0.1, 0.81, 0.0]", "between 0 and 1"),
        ("[0.9, 1.5, 0.3, 0.4, 0.8, 0.1, 0.0, -0.1]", "var_tau is -0.1"),
    ] {
        for name in TABLE.iter().map(|entry| entry.name) {
            let (arguments, context) = (values(arguments), Context::default());
            let outcome = folded(name, &arguments);
            assert!(
                matches!(&outcome, Err(Halt::Reject(text)) if text.contains(cause)),
                "{outcome:?}"
            );
            assert!(recorded(name, context, &arguments, Inputs::Reals).unwrap().0.is_nan());
        }
    }
}
