//! Caps on the work of an evaluation, and interruptions of it.

use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_core::work::{Interrupt, Interrupted, UNLIMITED};

use crate::harness::{POINTS, compile, density};

/// Each takes more steps as `x` grows.
const ODE: &str = "
    functions { vector f(real t, vector y, real k) { return -k * (y - cos(t)); } }
    parameters { real x; }
    model { target += ode_rk45(f, [0]', 0, {10.0}, exp(2 * x))[1, 1]; }";
const LOOP: &str = "
    parameters { real x; }
    model { int n = 0; while (n < 300 * exp(x)) n += 1; target += x; }";
const INTERPRETED_LOOP: &str = "
    parameters { real x; }
    model { int n = 0; while (n < 300 * exp(x)) n += 1; target += rep_vector(x, n > 0); }";

#[test]
fn a_cap_rejects_the_lanes_that_pass_it_and_leaves_the_others_alone() {
    for text in [ODE, LOOP, INTERPRETED_LOOP] {
        let model = compile(text);
        let mut evaluator = model.evaluator(SimdLevel::detect());
        let mut evaluate = |limit, lanes| {
            evaluator.limit_work(limit);
            let density = evaluator.gradient(&[Lanes(POINTS)], lanes, &mut [Lanes::ZERO]);
            (density.unwrap(), evaluator.work())
        };
        let (free, needed) = evaluate(Some(UNLIMITED), Mask::ALL);
        assert_eq!(evaluate(Some(UNLIMITED), Mask::lane(5)).1[5], needed[5]);

        let cap = needed[5];
        assert!(needed[LANES - 1] > 4.0 * cap, "{needed:?}");
        let (capped, spent) = evaluate(Some(Lanes::splat(cap)), Mask::ALL);
        for lane in 0..LANES {
            if needed[lane] <= cap {
                assert_eq!((capped[lane], spent[lane]), (free[lane], needed[lane]));
            } else {
                assert_eq!(capped[lane], f64::NEG_INFINITY);
                assert!(cap < spent[lane] && spent[lane] < 2.0 * cap, "{spent:?}");
            }
        }
        assert_eq!(evaluate(None, Mask::ALL).0, free);
    }
}

#[test]
fn an_interrupt_abandons_an_evaluation() {
    for text in [ODE, LOOP, INTERPRETED_LOOP] {
        let (model, interrupt) = (compile(text), Interrupt::default());
        assert!(interrupt.guard(|| density(&model, POINTS)).is_ok());
        interrupt.raise();
        assert_eq!(interrupt.guard(|| density(&model, POINTS)), Err(Interrupted));
    }
}

#[test]
fn a_loop_that_a_parameter_makes_endless_is_an_error_and_a_long_one_is_not() {
    let model = |body| compile(&format!("parameters {{ real x; }} model {{ real s = x; {body} }}"));
    let fault = density(&model("while (s < 1) s *= 2;"), POINTS).unwrap_err();
    assert!(fault.message.contains("has not ended"), "{fault:?}");
    let long = model("while (s < 0) s += 0.5 ^ 16; target += s;");
    let (values, slopes) = density(&long, POINTS).unwrap();
    assert_eq!((values.0, slopes.0), (POINTS.map(|x| x.max(0.0)), [1.0; LANES]));
}
