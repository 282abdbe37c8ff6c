//! The adjoint of a loop, which takes its turns again and then undoes them.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::simd::{Simd, dispatch};
use mcmc_numerics::work;

use super::Body;
use super::forward::turn;
use crate::{Expr, Machine, Routine, Runner};

/// The most vectors that are remembered at once, which take 16 MB. Longer loops are halved.
const LONGEST_TRAIL: usize = 1 << 18;

thread_local! {
    /// The carried numbers before each turn. Loops share it, so that it stays in the cache.
    static TRAIL: Cell<Vec<Lanes>> = const { Cell::new(Vec::new()) };
}

/// Takes the number of turns, the body's arguments, and the adjoints of the carried numbers after
/// the loop. Gives the adjoints of the arguments.
pub(super) struct Backward(pub Arc<Body>);

struct Reversal<'a> {
    body: &'a Body,
    level: SimdLevel,
    forward: Machine<'a>,
    backward: Machine<'a>,
    turns: Lanes,
    /// The body's arguments, and then the adjoints of the carried numbers.
    inputs: Vec<Lanes>,
    /// The adjoints of the captured numbers.
    sums: Vec<Lanes>,
}

impl Reversal<'_> {
    #[inline(always)]
    fn lanes_in<S: Simd>(&self, simd: S, turn: usize) -> Mask {
        self.turns.load(simd).simd_gt(turn as f64).into()
    }

    /// Takes the `turns`, and adds what each gives to the trail, if there is one.
    fn advance(&mut self, turns: Range<usize>, mut trail: Option<&mut Vec<Lanes>>) {
        let carried = self.body.carried;
        dispatch!(self.level.level(), simd => for number in turns {
            let lanes = self.lanes_in(simd, number);
            turn(simd, &mut self.forward, (&mut self.inputs, carried), lanes);
            if let Some(trail) = &mut trail {
                trail.extend(self.inputs[..carried].iter().copied());
            }
        });
    }

    /// Carries the adjoints back over the `turns`, given the carried numbers before them.
    fn undo(&mut self, turns: Range<usize>) {
        let (carried, arguments) = (self.body.carried, self.body.arguments());
        if turns.len() > 1 && turns.len() * carried > LONGEST_TRAIL {
            let (start, middle) = (self.inputs[..carried].to_vec(), turns.start + turns.len() / 2);
            self.advance(turns.start..middle, None);
            self.undo(middle..turns.end);
            self.inputs[..carried].copy_from_slice(&start);
            return self.undo(turns.start..middle);
        }
        let mut trail = TRAIL.take();
        self.inputs[..carried].clone_into(&mut trail);
        self.advance(turns.start..turns.end.saturating_sub(1), Some(&mut trail));
        dispatch!(self.level.level(), simd => for number in turns.clone().rev() {
            work::poll();
            let lanes = self.lanes_in(simd, number);
            let before = &trail[(number - turns.start) * carried..][..carried];
            self.inputs[..carried].copy_from_slice(before);
            self.backward.run(&self.inputs, &mut [], lanes);
            for (at, seed) in self.inputs[arguments..].iter_mut().enumerate() {
                let new = self.backward.output(at).load(simd);
                *seed = lanes.load(simd).select(new, seed.load(simd)).into();
            }
            for (at, sum) in self.sums.iter_mut().enumerate() {
                let new = sum.load(simd) + self.backward.output(carried + at).load(simd);
                *sum = lanes.load(simd).select(new, sum.load(simd)).into();
            }
        });
        TRAIL.set(trail);
    }
}

impl Routine for Backward {
    fn outputs(&self) -> usize {
        self.0.arguments()
    }

    fn runner(&self, level: SimdLevel) -> Runner<'_> {
        let body = &*self.0;
        let mut reversal = Reversal {
            body,
            level,
            forward: body.turn.machine(level),
            backward: body.adjoints.machine(level),
            turns: Lanes::ZERO,
            inputs: Vec::new(),
            sums: vec![Lanes::ZERO; body.captured],
        };
        Box::new(move |inputs: &[Lanes], outputs: &mut [Lanes], active: Mask| {
            let turns = Lanes::from_fn(|at| if active.contains(at) { inputs[0][at] } else { 0.0 });
            reversal.turns = turns;
            inputs[1..].clone_into(&mut reversal.inputs);
            reversal.sums.fill(Lanes::ZERO);
            reversal.undo(0..turns.0.into_iter().fold(0.0, f64::max) as usize);
            let adjoints = reversal.inputs[body.arguments()..].iter().chain(&reversal.sums);
            outputs.iter_mut().zip(adjoints).for_each(|(output, x)| *output = *x);
        })
    }

    fn adjoints(&self, inputs: &[Expr], _: &[Expr], _: &[Expr]) -> Vec<Expr> {
        vec![Expr::NAN; inputs.len()]
    }

    fn cost(&self) -> usize {
        Body::USUAL_TURNS * (self.0.turn.cost() + self.0.adjoints.cost())
    }
}
