//! Runs a loop.

use std::sync::Arc;

use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::simd::{Simd, dispatch};
use mcmc_numerics::work;

use super::Body;
use super::backward::Backward;
use crate::{Expr, Machine, Routine, Runner};

/// Takes whether the loop is entered, and the body's arguments. Gives whether the lane was given
/// up, its turns unless it was, and the carried numbers.
pub(super) struct Forward(pub Arc<Body>);

/// Takes a turn in `lanes`, and returns those of them that go on.
#[inline(always)]
pub(super) fn turn<S: Simd>(
    simd: S,
    machine: &mut Machine<'_>,
    (arguments, carried): (&mut [Lanes], usize),
    lanes: Mask,
) -> Mask {
    work::poll();
    machine.run(arguments, &mut [], lanes);
    for (number, x) in arguments[..carried].iter_mut().enumerate() {
        *x = lanes.load(simd).select(machine.output(number).load(simd), x.load(simd)).into();
    }
    lanes & !Mask::from(machine.output(carried).load(simd).simd_eq(0.0))
}

impl Routine for Forward {
    fn outputs(&self) -> usize {
        2 + self.0.carried
    }

    fn runner(&self, level: SimdLevel) -> Runner<'_> {
        let Body { carried, turn: tape, pace, .. } = &*self.0;
        let (mut machine, mut arguments) = (tape.machine(level), Vec::new());
        Box::new(move |inputs: &[Lanes], outputs: &mut [Lanes], active: Mask| {
            inputs[1..].clone_into(&mut arguments);
            let allowance = work::allowance();
            let (turns, unfinished) = dispatch!(level.level(), simd => {
                let most = (allowance.load(simd) / pace.steps).min(pace.most_turns as f64);
                let mut running = active & !Mask::from(inputs[0].load(simd).simd_eq(0.0));
                let (mut turns, mut unfinished) = (Lanes::ZERO.load(simd), Mask::NONE);
                while running.any() {
                    turns = running.load(simd).select(turns + 1.0, turns);
                    running = turn(simd, &mut machine, (&mut arguments, *carried), running);
                    let spent = running & Mask::from(turns.simd_gt(most));
                    (running, unfinished) = (running & !spent, unfinished | spent);
                }
                (Lanes::from(turns), unfinished)
            });
            work::spend(turns.map(|turns| turns * pace.steps));
            let given_up = Lanes::from_fn(|lane| unfinished.contains(lane).into());
            let turns = Lanes::from_fn(|lane| turns[lane] * (1.0 - given_up[lane]));
            let results = [&given_up, &turns].into_iter().chain(&arguments);
            outputs.iter_mut().zip(results).for_each(|(output, x)| *output = *x);
        })
    }

    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        let arguments = [&outputs[1..2], &inputs[1..], &output_adjoints[2..]].concat();
        [vec![Expr::ZERO], Expr::call(Arc::new(Backward(self.0.clone())), &arguments)].concat()
    }

    fn first_order_only(&self) -> Option<&'static str> {
        Some("a loop that depends on parameters")
    }

    fn cost(&self) -> usize {
        Body::USUAL_TURNS * self.0.turn.cost()
    }
}
