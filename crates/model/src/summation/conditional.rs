//! Exact joint draws of the summed integers: a walk down the trellis, by each branch's share.

use std::ops::Range;

use mcmc_graph::{Expr, Machine, Tape};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::random::Stream;
use rustc_hash::FxHashMap;

use super::trellis::Trellis;

/// The distribution of some integers given the other inputs. It does not need its graph.
pub struct Conditional {
    tape: Tape,
    outputs: usize,
    /// The coordinate of each state, and its choices.
    states: Vec<(usize, Range<usize>)>,
    choices: Vec<Choice>,
    /// The states that choices lead to.
    next: Vec<usize>,
    /// Where the walk starts, which is past the integers that the data fix.
    starts: Vec<usize>,
    certain: Vec<(usize, f64)>,
}

struct Choice {
    value: f64,
    /// The output that is added to the value.
    excess: Option<usize>,
    /// The output that has the shares up to this one.
    cumulative: usize,
    next: Range<usize>,
}

impl Conditional {
    pub(super) fn new(trellis: &Trellis) -> Self {
        let (mut starts, mut certain, mut pending) =
            (Vec::new(), Vec::new(), trellis.roots.clone());
        while let Some(at) = pending.pop() {
            match &trellis.states[at].branches[..] {
                [only] if only.series.is_none() => {
                    certain.push((trellis.states[at].coordinate, only.value));
                    pending.extend(&only.next);
                }
                _ => starts.push(at),
            }
        }

        let mut is_reached = vec![false; trellis.states.len()];
        starts.iter().for_each(|&at| is_reached[at] = true);
        let (mut outputs, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut output = |x: Expr| {
            *numbers.entry(x).or_insert_with(|| {
                outputs.push(x);
                outputs.len() - 1
            })
        };
        let (mut states, mut choices, mut next) = (Vec::new(), Vec::new(), Vec::<usize>::new());
        for (at, state) in trellis.states.iter().enumerate() {
            let (first, mut sum) = (choices.len(), Expr::ZERO);
            for branch in if is_reached[at] { &state.branches[..] } else { &[] } {
                if state.branches.len() > 1 {
                    sum += (branch.weight - state.total).exp();
                }
                branch.next.iter().for_each(|&child| is_reached[child] = true);
                next.extend(&branch.next);
                choices.push(Choice {
                    value: branch.value,
                    excess: branch.series.as_ref().map(|series| output(series.draw())),
                    cumulative: output(sum),
                    next: next.len() - branch.next.len()..next.len(),
                });
            }
            states.push((state.coordinate, first..choices.len()));
        }
        let (tape, outputs) = (Tape::compile(&outputs), outputs.len());
        Self { tape, outputs, states, choices, next, starts, certain }
    }

    /// Roughly how many vector operations a draw takes.
    pub fn cost(&self) -> usize {
        self.tape.cost() + 4 * LANES * self.states.len()
    }

    /// Gives the integers in `point` values that the data do not rule out.
    pub fn fill_possible(&self, point: &mut [f64]) {
        self.certain.iter().for_each(|&(coordinate, value)| point[coordinate] = value);
        self.walk(&mut Vec::new(), |coordinate, choices| {
            point[coordinate] = choices[0].value;
            0
        });
    }

    /// The workspace of one group of chains.
    pub fn drawer(&self, simd: SimdLevel) -> Drawer<'_> {
        let (machine, outputs) = (self.tape.machine(simd), vec![Lanes::ZERO; self.outputs]);
        Drawer { conditional: self, machine, outputs, pending: Vec::new() }
    }

    #[inline]
    fn walk(&self, pending: &mut Vec<usize>, mut choose: impl FnMut(usize, &[Choice]) -> usize) {
        pending.extend(&self.starts);
        while let Some(state) = pending.pop() {
            let (coordinate, choices) = self.states[state].clone();
            let choices = &self.choices[choices];
            let chosen = &choices[choose(coordinate, choices)];
            self.next[chosen.next.clone()].iter().for_each(|&child| pending.push(child));
        }
    }
}

/// Draws from a [`Conditional`].
pub struct Drawer<'a> {
    conditional: &'a Conditional,
    machine: Machine<'a>,
    outputs: Vec<Lanes>,
    pending: Vec<usize>,
}

impl Drawer<'_> {
    /// Overwrites the integers among the `inputs`, in the `active` lanes.
    pub fn draw(&mut self, inputs: &mut [Lanes], active: Mask, streams: &mut [Stream; LANES]) {
        let Self { conditional, machine, outputs, pending } = self;
        machine.run_drawing(inputs, outputs, active, streams);
        for &(coordinate, value) in &conditional.certain {
            active.iter().for_each(|lane| inputs[coordinate][lane] = value);
        }
        for lane in active.iter() {
            conditional.walk(pending, |coordinate, choices| {
                let (last, others) = choices.split_last().expect("the walk has no dead ends");
                let mut chosen = 0;
                if !others.is_empty() {
                    let wanted = streams[lane].uniform() * outputs[last.cumulative][lane];
                    let is_short = |one: &&Choice| outputs[one.cumulative][lane] <= wanted;
                    chosen = others.iter().filter(is_short).count();
                }
                let Choice { value, excess, .. } = choices[chosen];
                inputs[coordinate][lane] = value + excess.map_or(0.0, |at| outputs[at][lane]);
                chosen
            });
        }
    }
}
