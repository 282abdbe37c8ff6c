//! Finds the real parameters in which the density has steps that no gradient announces, such as a
//! change point in continuous time.

use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_graph::{Expr, Op, Tape, ancestors};

use super::gaps::Gap;
use super::intervals::Intervals;
use super::plateaus::ordinary_state;
use super::traversal::{Table, bottom_up};
use crate::joint::Joint;

/// Each probe evaluates the whole density, so a parameter gets no more than these.
const MOST_PROBES: usize = 8;
/// The distances from a threshold at which it is probed, for each unit of its size. A step is
/// as high across the second as across the first, and at least this high.
const DISTANCES: [f64; 2] = [1e-8, 1e-11];
const LEAST_STEP: f64 = 1e-4;

/// A set of real parameters. Any beyond the first 128 are taken to be smooth.
type Set = u128;

/// The parameters that a node follows with a slope, and those that it follows in steps.
#[derive(Clone, Copy, Default)]
struct Paths {
    smooth: Set,
    stepped: Set,
}

/// The parameters that reach some term only through comparisons or rounding, and those that reach
/// it with a slope too, if the density is seen to jump. A wall is no step.
pub fn parameters_with_steps(joint: &Joint, log_density: Expr) -> Vec<usize> {
    let reals = || joint.unknowns.iter().filter(|one| !one.is_integer());
    let mut parameters: Vec<usize> = reals().map(|one| one.parameter).collect();
    parameters.dedup();
    parameters.truncate(Set::BITS as usize);
    let mut table = Table(Vec::new());
    for unknown in reals() {
        let smooth = parameters.binary_search(&unknown.parameter).map_or(0, |bit| 1 << bit);
        unknown.values().into_iter().for_each(|x| table.set(x, Paths { smooth, stepped: 0 }));
    }
    let (mut found, mut doubtful) = (0, 0);
    for (_, term) in mcmc_graph::terms(log_density).1 {
        bottom_up(&mut table, term, |table, node| table.get(node).is_some(), visit);
        let Paths { smooth, stepped } = table.get(term).unwrap_or_default();
        (found, doubtful) = (found | stepped & !smooth, doubtful | stepped);
    }
    let members = |set: Set| -> Vec<usize> {
        let pairs = (0..).zip(&parameters);
        pairs.filter(|(bit, _)| set >> bit & 1 == 1).map(|pair| *pair.1).collect()
    };
    [members(found), seen_to_jump(joint, log_density, &members(doubtful & !found))].concat()
}

/// Those of the `parameters` in which the density jumps at a threshold. It does not where a formula
/// changes to keep its digits, nor at the bend of a broken stick.
fn seen_to_jump(joint: &Joint, log_density: Expr, parameters: &[usize]) -> Vec<usize> {
    if parameters.is_empty() {
        return Vec::new();
    }
    let mut intervals = Intervals::new(&joint.unknowns);
    let mut thresholds = vec![Vec::new(); parameters.len()];
    for node in ancestors(&[log_density]) {
        if let Some(Gap { offset, slopes }) = Gap::of(node, joint, &mut intervals)
            && let [(slope, place)] = slopes[..]
            && let Ok(at) = parameters.binary_search(&joint.unknown_at(place).parameter)
        {
            thresholds[at].push((place, -offset / slope));
        }
    }
    if thresholds.iter().all(Vec::is_empty) {
        return Vec::new();
    }
    let tape = Tape::compile(&[log_density]);
    let (mut machine, mut state) = (tape.machine(SimdLevel::default()), ordinary_state(joint));
    let mut jumps = |&(place, threshold): &(usize, f64)| {
        let distance = |lane: usize| DISTANCES[lane / 2 % 2] * threshold.abs().max(1.0);
        let beside = Lanes::from_fn(|lane| threshold + [-1.0, 1.0][lane % 2] * distance(lane));
        let usual = std::mem::replace(&mut state[place], beside);
        machine.run(&state, &mut [], Mask::first(4));
        state[place] = usual;
        let heights = machine.output(0);
        let [far, near] = [0, 2].map(|lane| heights[lane + 1] - heights[lane]);
        near.abs() > LEAST_STEP && (far - near).abs() < 0.1 * near.abs()
    };
    let mut found = Vec::new();
    for (&parameter, own) in parameters.iter().zip(&thresholds) {
        let stride = own.len().div_ceil(MOST_PROBES).max(1);
        found.extend(own.iter().step_by(stride).any(&mut jumps).then_some(parameter));
    }
    found
}

fn visit(table: &mut Table<Paths>, node: Expr, operands: Vec<Expr>) {
    let is_wall = |x: &Expr| x.as_constant().is_some_and(|x| !x.is_finite());
    let counted = match node.op() {
        Some(Op::Require | Op::Shift) => &[],
        Some(Op::Select) if operands.iter().any(is_wall) => &operands[1..],
        _ => &operands[..],
    };
    let each = counted.iter().filter_map(|&operand| table.get(operand));
    let (smooth, stepped) = each.fold((0, 0), |(a, b), one| (a | one.smooth, b | one.stepped));
    let paths = match node.op() {
        Some(Op::Less | Op::LessOrEqual | Op::Floor | Op::Quotient) => {
            Paths { smooth: 0, stepped: smooth | stepped }
        }
        // A real number equals another almost nowhere.
        Some(Op::Equal) => Paths { smooth: 0, stepped: stepped & !smooth },
        _ => Paths { smooth, stepped },
    };
    table.set(node, paths);
}
