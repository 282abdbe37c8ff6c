use mcmc_graph::{Expr, Graph, Tape};
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::random::{Purpose, Stream};
use proptest::proptest;

use crate::random_graphs::{expressions, point, stream};
use crate::{assert_close, cases, folded, inputs, lane, run, run_at};

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn a_tape_computes_what_folding_does(seed: u64) {
        Graph::new().record(|| {
            let mut random = stream(seed);
            let outputs = expressions(&mut random, &inputs(3), 30).split_off(24);
            let point = point(&mut random, 3);
            let results = run(&outputs, &point, SimdLevel::detect());
            for i in [0, 7] {
                assert_close(&lane(&results, i), &folded(&outputs, &lane(&point, i)), 1e-11);
            }
        });
    }
}

#[test]
fn edge_values_come_out_as_folding_gives_them() {
    let edges = [0.0, -1.0, 2.0, 3.0, 0.5, -800.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    Graph::new().record(|| {
        let (a, b) = (Expr::input(0), Expr::input(1));
        let unary =
            [a.log1p_exp(), a.inv_logit(), a.log(), a.floor(), a.shift(), a.sqrt().square()];
        let binary =
            [a.min(b), a.max(b), a.pow(b), a.log_add_exp(b), a.mul_or_zero(b), a.quotient(b)];
        let logic = [a.lt(b), a.le(b), a.equals(b), a.select(b, 7.0), a.pick(&[b, b, a]), a / b];
        let outputs = [unary, binary, logic].concat();
        for point in edges.into_iter().flat_map(|a| edges.map(|b| [a, b])) {
            assert_close(&run_at(&outputs, &point), &folded(&outputs, &point), 1e-15);
        }
    });
}

#[test]
fn whole_powers_are_exact_where_they_can_be() {
    Graph::new().record(|| {
        let power = [Expr::input(0).pow(Expr::input(1))];
        for (base, exponent, exact) in [
            (10.0, 22.0, 1e22),
            (-3.0, 5.0, -243.0),
            (10.0, -2.0, 0.01),
            (0.5, 100.0, 7.888609052210118e-31),
        ] {
            assert_eq!(run_at(&power, &[base, exponent]), [exact]);
        }
    });
}

#[test]
fn outputs_may_be_constants_inputs_and_repeats() {
    Graph::new().record(|| {
        let x = Expr::input(2);
        assert_eq!(run_at(&[4.0.into(), x, x * x, x * x], &[0.0, 0.0, 3.0]), [4.0, 3.0, 9.0, 9.0]);
    });
}

#[test]
fn a_lane_draws_only_when_it_is_active_and_wants_to() {
    Graph::new().record(|| {
        let draw =
            Expr::random(|stream, x| x[0] + stream.uniform(), Expr::input(0), &[10.0.into()]);
        let fresh = Stream::group(1, 0, Purpose::Output);
        let (mut streams, mut out) = (fresh.clone(), [Lanes::ZERO]);
        let wanted = [Lanes::from_fn(|lane| f64::from(lane != 1))];
        let tape = Tape::compile(&[draw]);
        tape.machine(SimdLevel::detect()).run_drawing(
            &wanted,
            &mut out,
            Mask::first(2),
            &mut streams,
        );
        assert_eq!(out[0][0], 10.0 + fresh[0].clone().uniform());
        assert_eq!(streams[1..], fresh[1..]);
    });
}
