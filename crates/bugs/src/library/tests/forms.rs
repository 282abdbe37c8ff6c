//! Links and weights that are written outside a distribution.

use mcmc_graph::{Op, ancestors};

use super::*;
use crate::library::link;

fn log_density(context: &mut Context, name: &str, outcome: Array, arguments: &[Array]) -> Expr {
    let law =
        Law { distribution: distribution(name).unwrap(), arguments, limits: Limits::default() };
    law.log_density(context, &outcome, Origin::default(), Span::default()).unwrap().density
}

#[test]
fn a_link_keeps_its_digits_far_out() {
    for (name, inverse, y, eta, exact, slope) in [
        ("dbern", "logit", 0.0, 820.0, -820.0, -1.0),
        ("dbern", "logit", 1.0, -820.0, -820.0, 1.0),
        ("dbern", "probit", 0.0, 40.0, -804.608442013754, -40.0249688472073),
        ("dbern", "cloglog", 0.0, 5.0, -148.413159102577, -148.413159102577),
        ("dbern", "cloglog", 1.0, -100.0, -100.0, 1.0),
        ("dpois", "log", 1.0, -820.0, -820.0, 1.0),
    ] {
        let found = on_lanes(&[eta], |context, x| {
            let argument = Array::scalar(link(inverse).unwrap().on_scalars(x).unwrap());
            let density = log_density(context, name, Array::scalar(y.into()), &[argument]);
            assert_eq!(context.conditions, [], "{inverse} needs no test");
            vec![density]
        });
        assert!(
            close(found[0], exact, 1e-10) && close(found[1], slope, 1e-10),
            "{inverse}: {found:?}"
        );
    }
}

#[test]
fn an_exposure_or_a_complement_does_not_hide_a_link() {
    let found = on_lanes(&[-820.0], |context, x| {
        let one = || Array::scalar(Expr::ONE);
        let count = log_density(context, "dpois", one(), &[Array::scalar(2.0 * x[0].exp())]);
        let miss = Array::scalar(1.0 - (-x[0]).inv_logit());
        let category = [Array::vector([x[0].exp(), (-x[0]).exp()])];
        vec![
            count,
            log_density(context, "dbern", one(), &[miss]),
            log_density(context, "dcat", one(), &category),
        ]
    });
    assert_eq!(found[..3], [-820.0 + std::f64::consts::LN_2, -820.0, -1640.0]);
}

#[test]
fn weights_are_normalised_unless_they_are_known_to_sum_to_one() {
    let point = [0.2, 0.3, 0.5, 2.0];
    type Weights = fn(&[Expr]) -> Vec<Expr>;
    let cases: [(Weights, f64, usize); 6] = [
        (|x| x[..3].to_vec(), 0.2, 1),
        (|x| x[..2].to_vec(), 0.4, 2),
        (|x| vec![x[0] * x[1], x[0] * (1.0 - x[1]), 1.0 - x[0]], 0.06, 1),
        (|x| vec![x[0] * x[1], x[0] * (1.0 - x[2]), 1.0 - x[0]], 0.0625, 2),
        (
            |x| {
                vec![
                    x[3].pick(&[x[0], x[1]]),
                    x[3].pick(&[x[1], 1.0 - x[1]]),
                    x[3].pick(&[x[2], Expr::ZERO]),
                ]
            },
            0.3,
            1,
        ),
        (|x| vec![x[3].pick(&[x[0], x[1]]), x[3].pick(&[1.0 - x[0], x[0]])], 0.6, 2),
    ];
    for (weights, chance, logarithms) in cases {
        let found = on_lanes(&point, |context, x| {
            log_density(
                context,
                "ddirch",
                Array::vector(x[..3].to_vec()),
                &[Array::vector([Expr::ONE; 3])],
            );
            let density = log_density(
                context,
                "dcat",
                Array::scalar(Expr::ONE),
                &[Array::vector(weights(x))],
            );
            let is_logarithm = |x: &&Expr| x.op() == Some(Op::Log);
            assert_eq!(ancestors(&[density]).iter().filter(is_logarithm).count(), logarithms);
            vec![density.exp()]
        });
        assert!(close(found[0], chance, 1e-12), "{chance}: {found:?}");
    }
}
