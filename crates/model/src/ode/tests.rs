//! Both solvers against closed forms, published values and finite differences.

use std::sync::Arc;

use mcmc_graph::{Expr, Graph, Tape, gradient};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};

use super::{Call, solve};
use crate::callback::Callback;
use crate::context::{Context, Halt, Outcome};
use crate::span::Span;
use crate::value::Value;

/// Rates from the time, the state and the parameters.
type System = fn(Expr, &[Expr], &[Expr]) -> Vec<Expr>;

const PREDATION: System = |_, y, p| vec![(p[0] - p[1] * y[1]) * y[0], (p[2] * y[0] - 1.0) * y[1]];

/// A call whose numbers are the initial time, the state, the parameters and the times.
fn call(
    stiff: bool,
    tolerance: f64,
    numbers: &[Expr],
    [states, parameters]: [usize; 2],
) -> (Call, bool) {
    let (state, rest) = numbers[1..].split_at(states);
    let system = Callback {
        function: Arc::new(|_, x| Ok(x[1].clone())),
        arguments: vec![Value::vector(rest[..parameters].to_vec())],
        span: Span::default(),
    };
    let call = Call {
        system,
        initial_time: numbers[0],
        initial_state: Value::vector(state.to_vec()),
        times: rest[parameters..].to_vec(),
        controls: [tolerance, tolerance, 1e3].map(Expr::constant),
    };
    (call, stiff)
}

fn solution(system: System, (call, stiff): &(Call, bool)) -> Outcome<Vec<Expr>> {
    let mut call = call.clone();
    call.system.function = Arc::new(move |_: &mut Context, x: Vec<Value>| {
        Ok(Value::vector(system(x[0].scalar(), x[1].elements(), x[2].elements())))
    });
    Ok(solve(&mut Context::default(), &call, *stiff).map_err(|stop| stop.halt)?.scalars())
}

fn constants(numbers: &[f64]) -> Vec<Expr> {
    numbers.iter().copied().map(Expr::constant).collect()
}

fn values(system: System, call: &(Call, bool)) -> Vec<f64> {
    solution(system, call).unwrap().iter().filter_map(|x| x.as_constant()).collect()
}

/// Tapes of the sum of all states, with every number an input: alone, and with its gradient.
fn tapes(
    system: System,
    stiff: bool,
    tolerance: f64,
    count: usize,
    sizes: [usize; 2],
) -> [Tape; 2] {
    Graph::new().record(|| {
        let inputs: Vec<Expr> = (0..count).map(Expr::input).collect();
        let sum = Expr::sum(solution(system, &call(stiff, tolerance, &inputs, sizes)).unwrap());
        [Tape::compile(&[sum]), Tape::compile(&[vec![sum], gradient(sum, &inputs)].concat())]
    })
}

fn run(tape: &Tape, simd: SimdLevel, inputs: &[Lanes], lanes: Mask) -> Vec<Lanes> {
    let mut outputs = vec![Lanes::ZERO; 1 + inputs.len()];
    tape.machine(simd).run(inputs, &mut outputs, lanes);
    outputs
}

fn run_one(tape: &Tape, point: &[f64]) -> Vec<f64> {
    let inputs: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
    run(tape, SimdLevel::detect(), &inputs, Mask::lane(0)).iter().map(|x| x[0]).collect()
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    let close = |(got, want): (&f64, &f64)| (got - want).abs() <= tolerance * (1.0 + want.abs());
    assert!(got.len() == want.len() && got.iter().zip(want).all(close), "{got:?} is not {want:?}");
}

#[test]
fn an_oscillator_is_solved_to_its_tolerance_between_steps_too() {
    let times: Vec<f64> = (1..=200).map(|index| f64::from(index / 2 + 1) * 0.05).collect();
    let numbers = constants(&[&[0.0, 0.0, 1.0], &times[..]].concat());
    let want: Vec<f64> = times.iter().flat_map(|&t| [libm::sin(t), libm::cos(t)]).collect();
    for (stiff, tolerance) in [(false, 1e-5), (false, 1e-11), (true, 1e-5), (true, 1e-11)] {
        let got = values(|_, y, _| vec![y[1], -y[0]], &call(stiff, tolerance, &numbers, [2, 0]));
        assert_close(&got, &want, 10.0 * tolerance);
    }
}

#[test]
fn both_methods_have_order_five_on_a_forced_nonlinear_system() {
    // y = 1 / (1 + t²), and its sensitivity, within steps that a lower order would far exceed.
    for stiff in [false, true] {
        let got = Graph::new().record(|| {
            let numbers = [Expr::ZERO, Expr::ONE, Expr::input(0), 3.0.into()];
            let mut call = call(stiff, 1e-12, &numbers, [1, 1]);
            call.0.controls = [1e-12, 1e-12, 400.0].map(Expr::constant);
            let y = solution(|t, y, p| vec![-2.0 * p[0] * t * y[0].square()], &call).unwrap()[0];
            run_one(&Tape::compile(&[y, gradient(y, &numbers[2..3])[0]]), &[1.0])
        });
        assert_close(&got, &[0.1, -0.09], 1e-10);
    }
}

#[test]
fn only_the_stiff_solver_finishes_robertson_s_reactions() {
    let reactions: System = |_, y, _| {
        let (slow, fast) = (0.04 * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1].square());
        vec![-slow, slow - fast, fast]
    };
    let numbers = constants(&[0.0, 1.0, 0.0, 0.0, 40.0, 4e5]);
    // From SciPy's Radau at tolerances of 1e-13 and 1e-18.
    let want = [
        0.7158270687,
        9.185534765e-06,
        0.2841637457,
        0.004938274521,
        1.984994088e-08,
        0.9950617056,
    ];
    assert_close(&values(reactions, &call(true, 1e-10, &numbers, [3, 0])), &want, 1e-8);
    let explicit = solution(reactions, &call(false, 1e-10, &numbers, [3, 0]));
    assert!(matches!(explicit, Err(Halt::Reject(text)) if text.contains("max_num_steps = 1000 ")));
}

#[test]
fn a_jump_in_the_forcing_and_an_infinite_jacobian_are_crossed() {
    let system: System = |t, y, _| vec![t.lt(1.3).select(2.0, 0.0) - y[0], 1.0.into(), y[1].sqrt()];
    let decayed = 2.0 * (1.0 - libm::exp(-1.3)) * libm::exp(-2.7);
    for stiff in [false, true] {
        let got = values(system, &call(stiff, 1e-10, &constants(&[0., 0., 0., 0., 4.]), [3, 0]));
        assert_close(&got, &[decayed, 4.0, 16.0 / 3.0], 1e-7);
    }
}

#[test]
fn derivatives_by_every_input_match_finite_differences() {
    let forced: System = |t, y, p| vec![p[2] * t - p[0] * y[0] * y[1], 50.0 * (y[0] - y[1] / p[0])];
    let point = [0.2, 1.5, 0.7, 1.1, 0.4, 0.6, 0.5, 1.0, 2.0];
    for (system, stiff) in [(PREDATION, false), (PREDATION, true), (forced, false), (forced, true)]
    {
        let [plain, sensitive] = tapes(system, stiff, 1e-9, point.len(), [2, 3]);
        let difference = |at: usize| {
            let shifted = |by: f64| {
                let mut point = point;
                point[at] += by;
                run_one(&plain, &point)[0]
            };
            (shifted(1e-4) - shifted(-1e-4)) / 2e-4
        };
        let got = run_one(&sensitive, &point);
        assert_close(&got[..1], &run_one(&plain, &point)[..1], 1e-7);
        assert_close(&got[1..], &(0..point.len()).map(difference).collect::<Vec<_>>(), 1e-5);
    }
}

#[test]
fn sensitivities_are_right_where_the_state_rests() {
    for stiff in [false, true] {
        let [_, tape] = tapes(|_, y, p| vec![p[0] - 3.0 * y[0]], stiff, 1e-10, 4, [1, 1]);
        let fading = libm::exp(-6.0);
        let want = [0.0, 0.0, fading, (1.0 - fading) / 3.0, 0.0];
        assert_close(&run_one(&tape, &[0.0, 0.0, 0.0, 2.0]), &want, 1e-8);
    }
}

#[test]
fn a_lane_has_the_same_bits_alone_beside_failures_and_at_every_level() {
    let by_lane = |start: f64, step: f64| Lanes::from_fn(|lane| start + step * lane as f64);
    let starts = [0.0, 0.3, 2.0, 0.5, 0.2, 0.1, 0.5, 4.0];
    let mut inputs: Vec<Lanes> = starts.into_iter().map(|start| by_lane(start, 0.4)).collect();
    // One lane blows up, one is not a number, and one has its times out of order.
    (inputs[4][1], inputs[1][4], inputs[7][6]) = (-5.0, f64::NAN, 0.0);
    for stiff in [false, true] {
        let [_, tape] = tapes(PREDATION, stiff, 1e-3, inputs.len(), [2, 3]);
        let together = run(&tape, SimdLevel::detect(), &inputs, Mask::ALL);
        assert_eq!(Mask::from_fn(|lane| together[0][lane].is_nan()), Mask(0b0101_0010));
        for lane in (0..LANES).filter(|&lane| !together[0][lane].is_nan()) {
            for simd in SimdLevel::available() {
                let alone = run(&tape, simd, &inputs, Mask::lane(lane));
                assert!(alone.iter().zip(&together).all(|(a, b)| a[lane] == b[lane]));
            }
        }
    }
}

#[test]
fn bad_arguments_are_explained() {
    let cases: [(&[f64], f64, &str); 6] = [
        (&[1.0, 5.0, 1.0], 1e-6, "less than the first time"),
        (&[0.0, 5.0, 2.0, 1.0], 1e-6, "1 follows 2"),
        (&[0.0, 5.0], 1e-6, "must not be empty"),
        (&[0.0, 5.0, 1.0], 0.0, "relative tolerance must be positive"),
        (&[0.0, 5.0, f64::INFINITY], 1e-6, "not finite"),
        (&[0.0, 5.0, 1.0], 1e-6, "blew up"),
    ];
    for (numbers, tolerance, words) in cases {
        let call = call(false, tolerance, &constants(numbers), [1, 0]);
        let outcome = solution(|_, y, _| vec![y[0].square()], &call);
        assert!(matches!(&outcome, Err(Halt::Reject(text)) if text.contains(words)), "{outcome:?}");
    }
    let too_many =
        solution(|t, _, _| vec![t, t], &call(true, 1e-6, &constants(&[0., 1., 1.]), [1, 0]));
    assert!(matches!(too_many, Err(Halt::Invalid(text)) if text.contains("result has 2")));
}
