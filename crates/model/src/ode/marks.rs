//! Numbers that stay the same for as long as a system is smooth in time.
//!
//! A step that sees no dose at any of its stages has no error, however many doses it passes. But
//! the graph shows where the system compares or rounds the time. Each mark is monotone in the time
//! while the others stay the same, so equal marks at two times mean that nothing lies between.

use std::f64::consts::FRAC_2_PI;
use std::hash::Hasher;

use mcmc_graph::{Expr, Machine, Op, Tape, ancestors, gradient};
use mcmc_numerics::lanes::{LANES, Lanes, Mask};
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use crate::callback::Traced;
use crate::library::{cos, fmod, round, sin};

const TIME: u8 = 1;
const PARAMETERS: u8 = 2;
const STATES: u8 = 4;

pub struct Marks {
    pub tape: Tape,
    count: usize,
    /// Whether they are the same function of the time in every solution.
    are_fixed: bool,
}

/// The marks at one point.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Piece {
    pub digest: u64,
    pub is_fixed: bool,
}

impl Marks {
    /// Those of the rates, and of the `decisions` that led to this record of them.
    pub fn new(traced: &Traced, decisions: &[Expr]) -> Self {
        let nodes = ancestors(&[&traced.results, decisions].concat());
        let mut sources = FxHashMap::<Expr, u8>::default();
        let of = |sources: &FxHashMap<Expr, u8>, all: &[Expr]| {
            all.iter().filter_map(|x| sources.get(x)).fold(0, |all, one| all | one)
        };
        for &node in &nodes {
            let source = match node.as_input() {
                Some(0) => TIME,
                Some(number) if number <= traced.parameters.len() => PARAMETERS,
                Some(_) => STATES,
                None => of(&sources, &node.operands()),
            };
            sources.insert(node, source);
        }
        let timed = nodes.into_iter().filter(|node| sources[node] & (TIME | STATES) == TIME);
        let timed: Vec<Expr> = timed.collect();

        let is_kink = |x: &&Expr| sides(**x).is_some();
        let beneath_kinks = ancestors(&timed.iter().filter(is_kink).copied().collect::<Vec<_>>());
        let beneath_kinks: FxHashSet<Expr> = beneath_kinks.into_iter().collect();
        let (mut marks, mut used) = (Vec::new(), of(&sources, decisions));
        for node in timed {
            let own = marks_of(node, traced.time, beneath_kinks.contains(&node));
            for mark in own.into_iter().filter(|mark| !mark.is_constant()) {
                used |= sources[&node];
                marks.push(mark);
            }
        }
        Marks { tape: Tape::compile(&marks), count: marks.len(), are_fixed: used & !TIME == 0 }
    }

    /// `machine` runs [`Marks::tape`].
    pub fn read(&self, machine: &mut Machine, point: &[Lanes], lanes: Mask) -> [Piece; LANES] {
        machine.run(point, &mut [], lanes);
        let mut hashers: [FxHasher; LANES] = Default::default();
        for mark in (0..self.count).map(|number| machine.output(number)) {
            for lane in lanes.iter() {
                hashers[lane].write_i64(mark[lane] as i64);
            }
        }
        hashers.map(|hasher| Piece { digest: hasher.finish(), is_fixed: self.are_fixed })
    }
}

/// The two values at whose crossing `node` has a jump or a kink.
fn sides(node: Expr) -> Option<[Expr; 2]> {
    match (node.op()?, &node.operands()[..]) {
        (Op::Less | Op::LessOrEqual | Op::Min | Op::Max, &[a, b]) => Some([a, b]),
        _ => None,
    }
}

fn marks_of(node: Expr, time: Expr, is_compared: bool) -> Vec<Expr> {
    if let Some([a, b]) = sides(node) {
        let side = if node.op() == Some(Op::LessOrEqual) { node } else { a.lt(b) };
        // Between two crossings, the difference turns.
        return vec![side, gradient(a - b, &[time])[0].lt(0.0)];
    }
    vec![match (node.op(), &node.operands()[..]) {
        (Some(Op::Floor | Op::Quotient), _) => node,
        // The middle of a smooth pulse, or its edge.
        (Some(Op::Abs | Op::Square | Op::Pow | Op::InvLogit | Op::Tanh), &[x, ..]) => x.lt(0.0),
        (Some(Op::Special), &[x, period]) if node == fmod(x, period) => x.quotient(period),
        (Some(Op::Special), &[x]) if node == round(x) => node,
        (Some(Op::Special), &[x]) if is_compared && (node == sin(x) || node == cos(x)) => {
            (x * FRAC_2_PI).floor()
        }
        _ => Expr::ZERO,
    }]
}
