use mcmc_graph::{Expr, Graph, gradient};
use proptest::proptest;

use crate::random_graphs::{expressions, point, stream};
use crate::{assert_close, cases, folded, inputs, lane, run_at, with_gradient};

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn gradients_match_finite_differences(seed: u64) {
        Graph::new().record(|| {
            let mut random = stream(seed);
            let total = Expr::sum(expressions(&mut random, &inputs(3), 20).split_off(14));
            let point = lane(&point(&mut random, 3), 0);
            let slope = |i: usize| {
                let at = |step: f64| {
                    let mut moved = point.clone();
                    moved[i] += step;
                    folded(&[total], &moved)[0]
                };
                (at(1e-6) - at(-1e-6)) / 2e-6
            };
            assert_close(&run_at(&gradient(total, &inputs(3)), &point), &[0, 1, 2].map(slope), 1e-6);
        });
    }
}

#[test]
fn a_branch_not_taken_reaches_neither_value_nor_gradient() {
    Graph::new().record(|| {
        let (x, y) = (Expr::input(0), Expr::input(1));
        let poison = (x.sqrt() * y.log() / (x + 2.0)).exp() + Expr::dot([(x.log(), y), (y, y)]);
        let selected = x.gt(0.0).select(poison, x * y);
        let picked = (x.le(0.0) + 1.0).pick(&[poison, x * y]);
        for expr in [selected, picked, x.gt(0.0).mul_or_zero(poison) + x * y] {
            assert_eq!(run_at(&with_gradient(expr, 2), &[-2.0, 0.0]), [0.0, 0.0, -2.0]);
        }
    });
}

#[test]
fn interior_nodes_count_as_independent() {
    Graph::new().record(|| {
        let (x, y) = (Expr::input(0), Expr::input(0).exp());
        assert_eq!(gradient(3.0 * y + 2.0 * x, &[x, y]), [2.0.into(), 3.0.into()]);
    });
}
