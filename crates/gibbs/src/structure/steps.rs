//! Finds the real parameters in which the density has steps that no gradient announces, such as a
//! change point in continuous time.

use mcmc_graph::{Expr, Op};

use super::traversal::{Table, bottom_up};
use crate::joint::Joint;

/// A set of real parameters. Any beyond the first 128 are taken to be smooth.
type Set = u128;

/// The parameters that a node follows with a slope, and those that it follows in steps.
#[derive(Clone, Copy, Default)]
struct Paths {
    smooth: Set,
    stepped: Set,
}

/// The parameters that reach some term only through comparisons or rounding. A formula that changes
/// with its argument is smooth in it too, and a wall is no step.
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
    let mut found = 0;
    for (_, term) in mcmc_graph::terms(log_density).1 {
        bottom_up(&mut table, term, |table, node| table.get(node).is_some(), visit);
        found |= table.get(term).map_or(0, |paths| paths.stepped & !paths.smooth);
    }
    (0..).zip(parameters).filter(|(bit, _)| found >> bit & 1 == 1).map(|pair| pair.1).collect()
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
