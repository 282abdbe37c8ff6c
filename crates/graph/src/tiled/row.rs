//! What a loop sums, as a function that can be recorded in any graph.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::layout::{Role, TiledLeaves};
use super::variation::Variation;
use crate::derivative::{Order, pull_back};
use crate::graph::{self, Attachment};
use crate::optimise::{Operand, Shape};
use crate::{Expr, Op};

/// The value of a row, given the uniform and the varying leaves.
type Function = dyn Fn(&[Expr], &[Expr]) -> Expr + Send + Sync;

#[derive(Clone)]
pub(super) struct Row {
    function: Arc<Function>,
    pub order: Order,
    pub has_branches: bool,
}

/// A row in the current graph, whose inputs are the uniform and then the varying leaves.
pub(super) struct Recorded {
    pub uniform: Vec<Expr>,
    pub varying: Vec<Expr>,
    /// The uniform and then the active leaves.
    pub variables: Vec<Expr>,
    pub value: Expr,
}

impl Row {
    pub fn new(shape: Shape, roles: Vec<Role>) -> Row {
        let specials: FxHashMap<u32, Attachment> = graph::read(|graph| {
            let special = |step: &Operand| match *step {
                Operand::Apply { op: Op::Special, detail, .. } => {
                    Some((detail, graph.attached(detail).clone()))
                }
                _ => None,
            };
            shape.0.iter().filter_map(special).collect()
        });
        let has_branches = shape.0.iter().any(|step| {
            use Op::{Max, Min, MulOrZero, Pick, Select};
            matches!(step, Operand::Apply { op: Select | Pick | Min | Max | MulOrZero, .. })
        });
        let function = move |uniform: &[Expr], varying: &[Expr]| {
            let leaves = roles.iter().map(|role| match *role {
                Role::Constant(value) => value.into(),
                Role::Uniform(number) => uniform[number],
                Role::Varying(number) => varying[number],
            });
            row_value(&shape, leaves, &specials, &mut Variation::new(varying))
        };
        Row { function: Arc::new(function), order: Order::First, has_branches }
    }

    /// The derivative along the tangents that [`TiledLeaves::with_tangents`] adds to `layout`.
    pub fn tangent(&self, layout: &TiledLeaves) -> Row {
        let (row, count, active) = (self.clone(), layout.leaves.len(), layout.active());
        let function = move |uniform: &[Expr], varying: &[Expr]| {
            let (uniform, uniform_tangents) = uniform.split_at(uniform.len() / 2);
            let (varying, varying_tangents) = varying.split_at(count);
            let (value, variables) =
                ((row.function)(uniform, varying), variables(uniform, varying, &active));
            let (slopes, _) = pull_back(&[value], &[Expr::ONE], &variables, Order::Second);
            let tangents = uniform_tangents.iter().chain(varying_tangents).copied();
            Expr::dot(slopes.into_iter().zip(tangents))
        };
        Row { function: Arc::new(function), order: Order::Second, ..*self }
    }

    pub fn record(&self, layout: &TiledLeaves) -> Recorded {
        let mut uniform: Vec<Expr> =
            (0..layout.uniform + layout.leaves.len()).map(Expr::input).collect();
        let varying = uniform.split_off(layout.uniform);
        let value = (self.function)(&uniform, &varying);
        let variables = variables(&uniform, &varying, &layout.active());
        Recorded { uniform, varying, variables, value }
    }
}

fn variables(uniform: &[Expr], varying: &[Expr], active: &[usize]) -> Vec<Expr> {
    uniform.iter().copied().chain(active.iter().map(|&leaf| varying[leaf])).collect()
}

/// Runs a shape on expressions.
fn row_value(
    shape: &Shape,
    mut leaves: impl Iterator<Item = Expr>,
    specials: &FxHashMap<u32, Attachment>,
    variation: &mut Variation,
) -> Expr {
    let (mut stack, mut results) = (Vec::<Expr>::new(), Vec::new());
    let mut leaf = || leaves.next().expect("a row has a leaf for each that its shape takes");
    for &step in &shape.0 {
        let mut top = || stack.pop().expect("a shape scales what it has pushed");
        let value = match step {
            Operand::Leaf => leaf(),
            Operand::Again(number) => results[number as usize],
            Operand::Scale => variation.product(top(), leaf()),
            Operand::Times(factor) => variation.product(top(), factor),
            Operand::Apply { op, detail, operands } => {
                let operands = stack.split_off(stack.len() - operands as usize);
                results.push(match (op, &operands[..]) {
                    (Op::Add, _) => operands.iter().fold(Expr::ZERO, |sum, &x| sum + x),
                    (Op::Special, _) if let Attachment::Special(function) = specials[&detail] => {
                        Expr::special(function, &operands)
                    }
                    (Op::Div, &[a, b]) if !b.is_constant() && !variation.varies(b) => {
                        variation.product(a, b.recip())
                    }
                    (Op::Mul, &[a, b]) => variation.product(a, b),
                    (Op::Square, &[z]) if let Some((uniform, rest)) = variation.factors(z) => {
                        uniform.square() * rest.square()
                    }
                    // A normal density given its variance needs no root, and only one division.
                    (Op::Square, &[z])
                        if let Some([a, root]) = z.split(Op::Div)
                            && let Some([variance]) = root.split(Op::Sqrt) =>
                    {
                        a.square() * Expr::apply(Op::NonNegative, [variance.recip()])
                    }
                    _ => Expr::build(op, detail, &operands),
                });
                results[results.len() - 1]
            }
        };
        stack.push(value);
    }
    stack[0]
}
