use std::sync::Arc;

use mcmc_graph::{
    DataRow, Expr, Graph, Multiplicand, Op, SparseHessian, Tape, linear_parts, optimise,
};
use mcmc_numerics::lanes::SimdLevel;

use crate::random_graphs::{point, stream};
use crate::{assert_close, folded, inputs, lane, run, run_at, with_gradient};

const DIM: usize = 6;

/// A matrix times a vector with a constant and a repeated element: kept, and spelled out.
fn products(rows: usize) -> [Vec<Expr>; 2] {
    let (mut random, x) = (stream(3), inputs(DIM));
    let vector = [x[0], x[1] * x[2], 0.7.into(), x[3].inv_logit(), x[0], x[4].log()];
    let matrix: Vec<Expr> = (0..rows * vector.len()).map(|_| random.normal().into()).collect();
    let (matrix, multiplicand) = (Arc::new(matrix), Multiplicand::new(&vector).unwrap());
    let kept = |row| multiplicand.times(DataRow::new(matrix.clone(), row, rows)).unwrap();
    let plain = |row| Expr::dot(matrix.iter().copied().skip(row).step_by(rows).zip(vector));
    [(0..rows).map(kept).collect(), (0..rows).map(plain).collect()]
}

fn squares(eta: &[Expr]) -> Expr {
    let residual = |(n, &eta): (usize, &Expr)| (n % 7) as f64 - eta - Expr::input(5);
    -Expr::sum(eta.iter().enumerate().map(residual).map(Expr::square))
}

const DENSITIES: [fn(&[Expr]) -> Expr; 6] = [
    squares,
    |eta| eta.iter().map(|&eta| -(Expr::input(5) + eta).log1p_exp()).sum(),
    |eta| eta.iter().map(|&eta| 3.0 * eta - eta.exp()).sum(),
    |eta| eta.windows(2).map(|pair| (pair[0] - 0.5 * pair[1]).tanh()).sum(),
    |eta| (0..200).map(|n| (eta[n % 9] + n as f64 * 0.01 * Expr::input(5)).inv_logit()).sum(),
    |eta| Expr::input(4).gt(0.0).select(Expr::log_sum_exp(eta.iter().copied()), Expr::input(5)),
];

#[test]
fn a_kept_matrix_gives_the_density_and_derivatives_of_one_spelled_out() {
    for density in DENSITIES {
        Graph::new().record(|| {
            let [kept, plain] = products(53).map(|eta| density(&eta));
            let hessian = |x| {
                let hessian = SparseHessian::compile(x, &inputs(DIM), DIM).unwrap();
                let mut dense = [0.0; DIM * DIM];
                for (&(i, j), value) in hessian.entries().iter().zip(hessian.at(&[0.4; DIM])) {
                    dense[i as usize * DIM + j as usize] = value;
                }
                dense
            };
            for kept in [kept, optimise(kept, &[])] {
                let (at, outputs) = ([0.3, -0.2, 0.5, 0.1, 0.8, -0.4], with_gradient(kept, DIM));
                let expected = folded(&with_gradient(plain, DIM), &at);
                assert_close(&run_at(&outputs, &at), &expected, 1e-11);
                assert_close(&folded(&outputs, &at), &expected, 1e-11);
                assert_close(&hessian(kept), &hessian(plain), 1e-10);
                // The vector has a NaN here, which the last density masks.
                let expected = folded(&with_gradient(plain, DIM), &[-0.4; DIM]);
                let compared = if expected[0].is_nan() { 1 } else { 1 + DIM };
                assert_close(
                    &run_at(&outputs, &[-0.4; DIM])[..compared],
                    &expected[..compared],
                    1e-11,
                );

                let mut at = point(&mut stream(1), DIM);
                at[4] = at[4].map(f64::abs);
                let expected = run_at(&outputs, &lane(&at, 3));
                for simd in SimdLevel::available() {
                    assert_eq!(lane(&run(&outputs, &at, simd), 3), expected, "{simd}");
                }
            }
        });
    }
}

#[test]
fn squares_of_many_batches_shrink_to_their_sufficient_statistics() {
    Graph::new().record(|| {
        let [kept, plain] = products(45_000).map(|eta| squares(&eta));
        let outputs = with_gradient(optimise(kept, &[]), DIM);
        assert!(Tape::compile(&outputs).cost() < 1000);
        let expected = run_at(&with_gradient(plain, DIM), &[0.4; DIM]);
        assert_close(&run_at(&outputs, &[0.4; DIM]), &expected, 1e-10);
    });
}

#[test]
fn equal_rows_are_one_node_that_tells_its_parts_and_odd_rows_are_declined() {
    Graph::new().record(|| {
        let x = inputs(5);
        let times = |row: [f64; 5]| {
            let row = DataRow::new(Arc::new(row.map(Expr::constant)), 0, 1);
            Multiplicand::new(&x).unwrap().times(row)
        };
        let row = [1.0, 2.0, 0.0, 4.0, 5.0];
        let (node, mut parts) = (times(row).unwrap(), Vec::new());
        assert_eq!((node.op(), times(row)), (Some(Op::DataRow), Some(node)));
        assert!(linear_parts(node, |factor, part| parts.push((factor, part))));
        assert_eq!(parts, row.into_iter().zip(x.clone()).collect::<Vec<_>>());
        assert_eq!(times([0.0, 0.0, 1.0, 0.0, 0.0]), None);
        assert_eq!(times([1.0, 1.0, f64::INFINITY, 1.0, 1.0]), None);
    });
}
