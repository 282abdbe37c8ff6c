//! Loops whose number of turns differs from lane to lane.
//!
//! One turn is recorded, as a function of stand-ins for the numbers that it carries. A routine
//! repeats it until every lane has ended, and leaves a lane alone once that has.

mod backward;
mod forward;

use std::sync::Arc;

use crate::graph::{self, NodeId};
use crate::{Expr, Op, Tape, gradient};
use forward::Forward;

/// A number that passes from one turn to the next.
#[derive(Clone, Copy)]
pub struct Carried {
    /// Its value before the loop.
    pub initial: Expr,
    /// The [`Expr::placeholder`] that stands for it before a turn.
    pub before: Expr,
    /// Its value after that turn.
    pub after: Expr,
    /// Whether it may have derivatives, unlike an integer.
    pub is_smooth: bool,
}

/// One turn of a loop.
pub struct Turn {
    carried: Vec<Carried>,
    goes_on: Expr,
    /// The nodes of the turn itself, and the older ones that they read.
    own: Vec<NodeId>,
    captured: Vec<Expr>,
}

/// The bounds on a loop's work.
#[derive(Clone, Copy)]
pub struct Pace {
    /// What each turn [spends](mcmc_numerics::work::spend).
    pub steps: f64,
    /// The turns after which a lane is given up.
    pub most_turns: usize,
}

/// A turn's tapes. Both take the carried numbers and then the captured ones.
struct Body {
    carried: usize,
    captured: usize,
    /// Gives the carried numbers, and whether there is another turn.
    turn: Tape,
    /// Also takes the adjoints of the carried numbers, and gives those of its other inputs.
    adjoints: Tape,
    pace: Pace,
}

impl Turn {
    /// The turn that was recorded from the placeholder `first` on, and after which there is
    /// another where `goes_on` holds.
    pub fn new(first: Expr, carried: Vec<Carried>, goes_on: Expr) -> Turn {
        let first = first.id().expect("a placeholder is a node");
        let results = carried.iter().map(|one| one.after).chain([goes_on]);
        let mut own = graph::read(|graph| graph.cone(results, |id| id < first));
        let captured = own.extract_if(.., |id| *id < first).map(Expr::node).collect();
        Turn { carried, goes_on, own, captured }
    }

    /// Whether the turn does this operation.
    pub fn does(&self, op: Op) -> bool {
        graph::read(|graph| self.own.iter().any(|&id| graph.op(id) == op))
    }

    /// Whether it reads this placeholder.
    pub fn reads(&self, placeholder: Expr) -> bool {
        placeholder.id().is_some_and(|id| self.own.contains(&id))
    }

    /// The carried numbers after the loop, which takes a first turn where `entered` holds, and
    /// whether the lane was given up.
    pub fn repeat(&self, entered: Expr, pace: Pace) -> (Vec<Expr>, Expr) {
        let Turn { carried, captured, .. } = self;
        let mut leaves: Vec<Expr> = carried.iter().map(|one| one.before).collect();
        leaves.extend(captured);
        let results: Vec<Expr> = carried.iter().map(|x| x.after).chain([self.goes_on]).collect();
        let turn = Tape::between(&leaves, &results);

        let seeds: Vec<Expr> = carried.iter().map(|_| Expr::placeholder()).collect();
        let smooth = carried.iter().zip(&seeds).filter(|(one, _)| one.is_smooth);
        let total = Expr::sum(smooth.map(|(one, seed)| seed.mul_or_zero(one.after)));
        let variables = carried.iter().map(|x| if x.is_smooth { x.before } else { Expr::ZERO });
        let adjoints = gradient(total, &variables.chain(captured.clone()).collect::<Vec<_>>());
        leaves.extend(seeds);
        let adjoints = Tape::between(&leaves, &adjoints);

        // As through any branch, an adjoint of zero must silence a NaN in what the loop did not use.
        let masked = |x: Expr| x.equals(x).select(x, Expr::NAN);
        let arguments = carried.iter().map(|one| one.initial).chain(captured.iter().copied());
        let inputs: Vec<Expr> = [entered].into_iter().chain(arguments.map(masked)).collect();
        let body = Body { carried: carried.len(), captured: captured.len(), turn, adjoints, pace };
        let mut outputs = Expr::call(Arc::new(Forward(Arc::new(body))), &inputs);
        (outputs.split_off(2), outputs[0])
    }
}

impl Body {
    /// A guess at the turns of a series or an iteration, for the cost.
    const USUAL_TURNS: usize = 30;

    fn arguments(&self) -> usize {
        self.carried + self.captured
    }
}
