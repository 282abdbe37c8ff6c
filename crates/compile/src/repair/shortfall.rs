//! How far each row of a log density is from being finite, so that a search has a slope to follow.

use mcmc_graph::{Expr, Op, ancestors};

/// The distance of a condition that no change can meet, or that compares a NaN.
const FAR: f64 = 1e30;

/// What must change for a node to be sound in each way. All are 0 where it already is.
#[derive(Clone, Copy)]
struct Distances {
    to_finite: Expr,
    to_true: Expr,
    to_false: Expr,
}

impl Distances {
    fn of_constant(value: f64) -> Self {
        let unless = |holds: bool| Expr::constant(if holds { 0.0 } else { FAR });
        Self {
            to_finite: unless(value.is_finite()),
            to_true: unless(value != 0.0),
            to_false: unless(value == 0.0),
        }
    }
}

/// For each row, 0 where it is finite, and otherwise 1 or more.
pub fn shortfalls(rows: &[Expr]) -> Vec<Expr> {
    let nodes = ancestors(rows);
    let count = nodes.last().and_then(|last| last.index()).map_or(0, |last| last + 1);
    let mut known = vec![Distances::of_constant(0.0); count];
    let look_up = |known: &[Distances], x: Expr| match x.index() {
        Some(index) => known[index],
        None => Distances::of_constant(x.as_constant().unwrap_or(f64::NAN)),
    };
    for (node, index) in nodes.into_iter().filter_map(|node| Some((node, node.index()?))) {
        known[index] = distances(node, |operand| look_up(&known, operand));
    }
    let shortfall = |&row: &Expr| {
        row.is_finite().select(0.0, 1.0 + look_up(&known, row).to_finite.min(FAR).log1p())
    };
    rows.iter().map(shortfall).collect()
}

fn distances(node: Expr, of: impl Fn(Expr) -> Distances) -> Distances {
    let operands = node.operands();
    let truth = |gap: Expr| Distances {
        to_finite: Expr::ZERO,
        to_true: node.select(0.0, gap),
        to_false: node.select(gap, 0.0),
    };
    // A constant that is not finite is a bound, or an option that is not picked.
    let inherited = || {
        let parts = operands.iter().filter(|x| !x.is_constant()).map(|&x| of(x).to_finite);
        parts.filter(|part| !part.is(0.0)).reduce(Expr::max).unwrap_or(Expr::ZERO)
    };
    let plain = |to_finite| Distances { to_finite, ..truth(Expr::ONE) };
    match (node.op(), &operands[..]) {
        (Some(Op::Equal), &[x, zero] | &[zero, x]) if zero.is(0.0) && is_truth_value(x) => {
            Distances { to_finite: Expr::ZERO, to_true: of(x).to_false, to_false: of(x).to_true }
        }
        // A strict comparison can fail with no gap at all.
        (Some(Op::Less | Op::LessOrEqual | Op::Equal), &[a, b]) => {
            truth((a - b).abs().min(FAR) + f64::EPSILON)
        }
        (Some(Op::Select), &[test, yes, no]) => {
            let [test, yes, no] = [test, yes, no].map(of);
            let either = |yes: Expr, no: Expr| (test.to_true + yes).min(test.to_false + no);
            let is_sound = yes.to_finite.is(0.0) && no.to_finite.is(0.0);
            Distances {
                to_finite: if is_sound { Expr::ZERO } else { either(yes.to_finite, no.to_finite) },
                to_true: either(yes.to_true, no.to_true),
                to_false: either(yes.to_false, no.to_false),
            }
        }
        (Some(Op::Require), &[test]) => plain(of(test).to_true),
        (Some(Op::Log | Op::Sqrt | Op::NonNegative), &[x]) => plain(inherited().max(-x)),
        (Some(Op::Log1p), &[x]) => plain(inherited().max(-1.0 - x)),
        _ => plain(inherited()),
    }
}

fn is_truth_value(x: Expr) -> bool {
    let is_connective = || x.operands()[1..].iter().any(|branch| branch.is_constant());
    match x.op() {
        Some(Op::Select) => is_connective(),
        op => matches!(op, Some(Op::Less | Op::LessOrEqual | Op::Equal)),
    }
}
