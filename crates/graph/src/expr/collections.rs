//! Operations on any number of operands.

use std::sync::Arc;

use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};

use crate::graph::{self, Attachment};
use crate::{DrawFunction, Expr, Op, Routine, Special};

/// A constant this much smaller than those before it would lose half its digits among them.
const SWAMPED: f64 = 1e-8;

/// The constants of a sum. One that the others would swamp is kept apart and added last, since the
/// nodes before it may cancel those others, as in `1 - p + 1e-20`.
#[derive(Default)]
struct Constants {
    total: f64,
    guard: f64,
}

impl Constants {
    #[inline]
    fn add(&mut self, value: f64, follows_node: bool) {
        let is_guard = follows_node && value.abs() < SWAMPED * self.total.abs();
        *if is_guard { &mut self.guard } else { &mut self.total } += value;
    }

    fn guarded(&self, sum: Expr) -> Expr {
        if self.guard == 0.0 { sum } else { sum + self.guard }
    }
}

impl Expr {
    /// The sum. The optimiser takes each term of a log density's sums for one row of data.
    pub fn sum(terms: impl IntoIterator<Item = Expr>) -> Expr {
        let (mut constants, mut nodes) = (Constants::default(), Vec::new());
        for term in terms {
            match term.as_constant() {
                Some(value) => constants.add(value, !nodes.is_empty()),
                None => nodes.push(term),
            }
        }
        constants.guarded(match nodes[..] {
            [] => Expr::constant(constants.total),
            [only] => only + constants.total,
            _ => Expr::intern(Op::Sum, &nodes) + constants.total,
        })
    }

    /// The sum of products. A constant zero cancels any node, so structural zeros cost nothing.
    pub fn dot(pairs: impl IntoIterator<Item = (Expr, Expr)>) -> Expr {
        Expr::offset_dot(Expr::ZERO, pairs)
    }

    /// `offset` plus [`Expr::dot`].
    pub fn offset_dot(offset: Expr, pairs: impl IntoIterator<Item = (Expr, Expr)>) -> Expr {
        let mut constants = Constants::default();
        // Each list starts with a place for its offset, but only once it is needed.
        let (mut linear, mut products) = (Vec::new(), Vec::new());
        let pairs = pairs.into_iter();
        let room = 2 * pairs.size_hint().0 + 3;
        let append = |list: &mut Vec<Expr>, a, b| {
            if list.is_empty() {
                list.reserve(room);
                list.push(Expr::ZERO);
            }
            list.extend([a, b]);
        };
        for (a, b) in [(Expr::ONE, offset)].into_iter().chain(pairs) {
            match (a.as_constant(), b.as_constant()) {
                (Some(a), Some(b)) => constants.add(a * b, linear.len() + products.len() > 0),
                (Some(0.0), None) | (None, Some(0.0)) => {}
                (Some(_), None) => append(&mut linear, a, b),
                (None, Some(_)) => append(&mut linear, b, a),
                (None, None) => append(&mut products, a, b),
            }
        }
        let constant = constants.total;
        let offset = match linear[..] {
            [] => Expr::constant(constant),
            [_, factor, x] if constant == 0.0 => factor * x,
            _ => {
                linear[0] = Expr::constant(constant);
                Expr::intern(Op::Linear, &linear)
            }
        };
        constants.guarded(match products[..] {
            [] => offset,
            [_, a, b] if offset.is(0.0) => a * b,
            _ => {
                products[0] = offset;
                Expr::intern(Op::Dot, &products)
            }
        })
    }

    /// The logarithm of the sum of the exponentials, without overflow.
    pub fn log_sum_exp(terms: impl IntoIterator<Item = Expr>) -> Expr {
        let terms: Vec<Expr> = terms.into_iter().filter(|x| !x.is(f64::NEG_INFINITY)).collect();
        let fold =
            |join: fn(Expr, Expr) -> Expr| terms.iter().copied().fold(Expr::NEG_INFINITY, join);
        if terms.len() <= 2 {
            return fold(Expr::log_add_exp);
        }
        let shift = fold(Expr::max).shift();
        shift + Expr::dot(terms.iter().map(|&term| (Expr::ONE, (term - shift).exp()))).log()
    }

    /// Applies a scalar function.
    pub fn special(function: &'static Special, arguments: &[Expr]) -> Expr {
        match constants(arguments) {
            Some(values) => Expr::constant((function.value)(&values)),
            None => attached(Op::Special, Attachment::Special(function), arguments),
        }
    }

    /// A fresh draw at each run, or NaN where `wanted` is 0 or a parameter is NaN.
    pub fn random(sampler: DrawFunction, wanted: Expr, parameters: &[Expr]) -> Expr {
        graph::write(|graph| {
            let detail = graph.attach(Attachment::DrawFunction(sampler));
            graph.push(Op::Random, detail, &[&[wanted], parameters].concat())
        })
    }

    /// The results of a routine.
    pub fn call(routine: Arc<dyn Routine>, inputs: &[Expr]) -> Vec<Expr> {
        let count = routine.outputs();
        if let Some(values) = constants(inputs) {
            return run_once(&*routine, &values).into_iter().map(Expr::constant).collect();
        }
        let call = attached(Op::Call, Attachment::Routine(routine), inputs);
        (0..count).map(|number| call.output(number as u32)).collect()
    }

    pub(crate) fn output(self, number: u32) -> Expr {
        graph::write(|graph| graph.intern(Op::Output, number, &[self]))
    }
}

fn attached(op: Op, attachment: Attachment, operands: &[Expr]) -> Expr {
    graph::write(|graph| {
        let detail = graph.attach(attachment);
        graph.intern(op, detail, operands)
    })
}

fn constants(operands: &[Expr]) -> Option<Vec<f64>> {
    operands.iter().map(|operand| operand.as_constant()).collect()
}

/// Runs a routine on plain numbers.
fn run_once(routine: &dyn Routine, inputs: &[f64]) -> Vec<f64> {
    let inputs: Vec<Lanes> = inputs.iter().copied().map(Lanes::splat).collect();
    let mut outputs = vec![Lanes::ZERO; routine.outputs()];
    routine.runner(SimdLevel::detect())(&inputs, &mut outputs, Mask::lane(0));
    outputs.iter().map(|output| output[0]).collect()
}
