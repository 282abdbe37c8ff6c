use std::sync::Arc;

use mcmc_graph::{
    Expr, Graph, HessianError, Op, Routine, Runner, SparseHessian, Special, ancestors, gradient,
    hessian_product, optimise,
};
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use proptest::proptest;

use crate::random_graphs::{density, expressions, point, stream};
use crate::{assert_close, cases, folded, inputs, lane, run_at};

fn compile(expr: Expr, dim: usize) -> Result<SparseHessian, HessianError> {
    SparseHessian::compile(expr, &inputs(dim), dim)
}

fn values(hessian: &SparseHessian, point: &[f64], simd: SimdLevel) -> Vec<f64> {
    let point: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
    let mut values = vec![Lanes::splat(f64::NAN); hessian.entries().len()];
    hessian.machine(simd).run(&point, &mut values, Mask::ALL);
    lane(&values, 0)
}

/// The whole matrix, with zeros outside the pattern.
fn dense_hessian(expr: Expr, point: &[f64]) -> Vec<f64> {
    let (dim, hessian) = (point.len(), compile(expr, point.len()).unwrap());
    let mut dense = vec![0.0; dim * dim];
    for (&(i, j), value) in hessian.entries().iter().zip(values(&hessian, point, <_>::default())) {
        let (i, j) = (i as usize, j as usize);
        (dense[i * dim + j], dense[j * dim + i]) = (value, value);
    }
    dense
}

fn differences_of_gradients(expr: Expr, point: &[f64]) -> Vec<f64> {
    const STEP: f64 = 1e-7;
    let slopes = gradient(expr, &inputs(point.len()));
    let row = |i: usize| {
        let [up, down] = [STEP, -STEP].map(|step| {
            let mut moved = point.to_vec();
            moved[i] += step;
            folded(&slopes, &moved)
        });
        up.into_iter().zip(down).map(|(up, down)| (up - down) / (2.0 * STEP))
    };
    (0..point.len()).flat_map(row).collect()
}

fn is_rolled(expr: Expr) -> bool {
    ancestors(&[expr]).iter().any(|node| node.op() == Some(Op::Call))
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn hessians_match_differences_of_gradients(seed: u64) {
        Graph::new().record(|| {
            let mut random = stream(seed);
            let total = Expr::sum(expressions(&mut random, &inputs(8), 20).split_off(14));
            let point = lane(&point(&mut random, 8), 0);
            let expected = differences_of_gradients(total, &point);
            assert_close(&dense_hessian(total, &point), &expected, 1e-5);
        });
    }

    #[test]
    fn rolled_loops_have_the_second_derivatives_of_their_rows(seed: u64, dim in 6..40usize) {
        Graph::new().record(|| {
            let mut random = stream(seed);
            let plain = density(&mut random, &inputs(dim));
            let [point, direction] = [(); 2].map(|()| lane(&point(&mut random, dim), 0));
            let (rolled, expected) = (optimise(plain, &[]), dense_hessian(plain, &point));
            assert_close(&dense_hessian(rolled, &point), &expected, 1e-9);

            let constants: Vec<Expr> = direction.iter().map(|&x| x.into()).collect();
            let [_, product] = hessian_product(rolled, &inputs(dim), &constants).unwrap();
            let times = |row: &[f64]| row.iter().zip(&direction).map(|(a, b)| a * b).sum();
            let expected: Vec<f64> = expected.chunks(dim).map(times).collect();
            assert_close(&run_at(&product, &point), &expected, 1e-9);
        });
    }
}

/// Two Poisson counts in each group, with `u ~ normal(mu, exp(s))`. The inputs are `mu, s, u`.
fn hierarchy(groups: usize) -> Expr {
    let x = inputs(2 + groups);
    let prior = x[2..].iter().map(|&u| -0.5 * ((u - x[0]) / x[1].exp()).square() - x[1]);
    let count = |row: usize| {
        let log_rate = x[2 + row / 2] + 0.25 * (row % 2) as f64;
        (row % 5) as f64 * log_rate - log_rate.exp()
    };
    optimise(Expr::sum(prior.chain((0..2 * groups).map(count))), &[])
}

#[test]
fn a_hierarchy_costs_the_same_for_each_group() {
    let cost_per_group = |groups: usize| {
        let hessian = Graph::new().record(|| {
            let density = hierarchy(groups);
            assert!(is_rolled(density));
            compile(density, 2 + groups).unwrap()
        });
        assert_eq!(hessian.entries().len(), 3 + 3 * groups);

        let point = lane(&point(&mut stream(1), 2 + groups), 0);
        let precision = libm::exp(-2.0 * point[1]);
        let gaps = || point[2..].iter().map(|u| u - point[0]);
        let exact = |&(row, column): &(u32, u32)| match (row, column, point[row as usize]) {
            (0, 0, _) => -precision * groups as f64,
            (1, 0, _) => -2.0 * precision * gaps().sum::<f64>(),
            (1, 1, _) => -2.0 * precision * gaps().map(|gap| gap * gap).sum::<f64>(),
            (_, 0, _) => precision,
            (_, 1, u) => 2.0 * precision * (u - point[0]),
            (_, _, u) => -precision - libm::exp(u) - libm::exp(u + 0.25),
        };
        let found = values(&hessian, &point, SimdLevel::detect());
        assert_close(&found, &hessian.entries().iter().map(exact).collect::<Vec<_>>(), 1e-9);
        for simd in SimdLevel::available() {
            assert!(values(&hessian, &point, simd) == found, "{simd} gives other bits");
        }
        hessian.cost() / groups
    };
    assert!(cost_per_group(100_000) <= 2 * cost_per_group(1_000));
}

#[test]
fn nested_groups_and_series_take_few_products() {
    let products = |build: fn(&[Expr]) -> Expr| {
        Graph::new().record(|| {
            let (x, direction) = (inputs(2000), inputs(4000).split_off(2000));
            let [_, product] = hessian_product(build(&x), &x, &direction).unwrap();
            compile(build(&x), 2000).unwrap().cost() / mcmc_graph::Tape::compile(&product).cost()
        })
    };
    let nested = |x: &[Expr]| (1..x.len()).map(|i| (x[i] - x[i / 50]).exp() * x[0]).sum();
    assert!(products(nested) <= 4);
    assert!(products(|x| x.windows(2).map(|pair| (pair[1] - pair[0]).exp()).sum()) <= 3);
}

#[test]
fn a_block_is_differentiated_given_the_other_inputs() {
    Graph::new().record(|| {
        let x = inputs(3);
        let hessian =
            SparseHessian::compile(x[0] * x[1].square() * x[2], &[x[2], x[1]], 3).unwrap();
        assert_eq!(hessian.entries(), [(0, 0), (1, 0), (1, 1)]);
        assert_eq!(values(&hessian, &[2.0, 3.0, 5.0], <_>::default()), [0.0, 12.0, 20.0]);
    });
}

#[test]
fn a_branch_not_taken_reaches_no_second_derivative() {
    Graph::new().record(|| {
        let (x, y) = (Expr::input(0), Expr::input(1));
        let row = |i: usize| {
            let k = 1.0 + i as f64;
            let poison = ((k * x).sqrt() * (k * y).log() / (x + 2.0)).exp();
            (k * x).gt(0.0).select(poison, (k * x) * (k * y))
        };
        let plain = Expr::sum((0..32).map(row));
        assert!(is_rolled(optimise(plain, &[])));
        for expr in [plain, optimise(plain, &[])] {
            assert_eq!(dense_hessian(expr, &[-2.0, 0.0]), [0.0, 11440.0, 11440.0, 0.0]);
        }
    });
}

#[test]
fn a_loop_in_a_branch_counts_where_its_weight_is_zero() {
    Graph::new().record(|| {
        let (x, weight) = (Expr::input(0), Expr::input(1));
        let rolled = optimise(Expr::sum((1..=32).map(|k| (f64::from(k) * x).log1p())), &[]);
        assert!(is_rolled(rolled));
        let expr = x.gt(-0.01).select(weight * rolled, x.square());
        assert_eq!(dense_hessian(expr, &[0.0, 0.0]), [0.0, 528.0, 528.0, 0.0]);
        assert_eq!(dense_hessian(expr, &[-1.0, 1.0]), [2.0, 0.0, 0.0, 0.0]);
    });
}

/// The square and its slope, which its adjoint takes for a constant.
struct SquareWithSlope;

impl Routine for SquareWithSlope {
    fn outputs(&self) -> usize {
        2
    }

    fn runner(&self, _: SimdLevel) -> Runner<'_> {
        Box::new(|x, outputs, _| {
            outputs.copy_from_slice(&[x[0].map(|x| x * x), x[0].map(|x| 2.0 * x)][..outputs.len()])
        })
    }

    fn adjoints(&self, _: &[Expr], outputs: &[Expr], adjoints: &[Expr]) -> Vec<Expr> {
        vec![adjoints[0] * outputs[1]]
    }
}

#[test]
fn what_has_no_second_derivatives_is_refused() {
    static SLOPE: Special = Special { value: |x| 2.0 * x[0], partial: |_, _, _| Expr::NAN };
    static SQUARE: Special =
        Special { value: |x| x[0] * x[0], partial: |x, _, _| Expr::special(&SLOPE, x) };
    Graph::new().record(|| {
        let (x, y) = (Expr::input(0), Expr::input(1));
        let refusal = |expr| compile(expr, 2).err().map(|error| error.to_string());
        let opaque = Expr::call(Arc::new(SquareWithSlope), &[x])[0];
        assert_eq!(refusal(opaque).unwrap(), "an opaque routine has no second derivatives");
        assert!(SparseHessian::compile(opaque * y.exp(), &[y], 2).is_ok());

        let plain = Expr::sum((0..32).map(|k| Expr::special(&SQUARE, &[x + f64::from(k)])));
        assert!(is_rolled(optimise(plain, &[])));
        for expr in [plain, optimise(plain, &[])] {
            assert_eq!(refusal(expr).unwrap(), "a special function has no second derivatives");
        }
    });
}

#[test]
fn a_huge_dense_hessian_is_refused() {
    Graph::new().record(|| {
        let refusal = compile(Expr::sum(inputs(20_000)).square(), 20_000).err();
        assert_eq!(refusal, Some(HessianError::TooDense));
    });
}
