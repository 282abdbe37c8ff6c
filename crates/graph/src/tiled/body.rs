//! Compiles the shape of a row, and its derivatives, into the three tapes of a loop.

use rustc_hash::FxHashMap;

use super::TILE;
use super::layout::{Role, TiledLeaves};
use super::reduction::Reduction;
use super::variation::Variation;
use crate::graph::{self, Attachment, Graph};
use crate::optimise::{Operand, Shape};
use crate::tape::lower;
use crate::{Expr, Op, Tape, gradient};

/// One way to run a loop: with or without its derivatives.
pub(super) struct Pass {
    /// From the uniform inputs to what the body needs of them.
    pub prologue: Tape,
    /// Its inputs are the varying leaves, then the prologue's outputs.
    pub body: Tape,
    pub hoisted: usize,
    /// Over slots of the body.
    pub reductions: Vec<Reduction<usize>>,
    /// Each leaf that has an adjoint, and the slot that holds it.
    pub adjoints: Vec<(usize, usize)>,
    /// From the uniform inputs and the reductions to the sum and its derivatives by those inputs.
    pub epilogue: Tape,
}

impl Pass {
    /// Roughly how many vector operations a run takes. In a tile, most of a tape's cost is saved.
    pub fn cost(&self, layout: &TiledLeaves) -> usize {
        layout.tiles * TILE * (self.body.cost() / 2 + self.reductions.len()) + 2 * layout.numbers()
    }
}

/// The passes without and with derivatives.
pub(super) fn compile(shape: &Shape, roles: &[Role], layout: &TiledLeaves) -> [Pass; 2] {
    let specials: FxHashMap<u32, Attachment> = graph::read(|graph| {
        let special = |step: &Operand| match *step {
            Operand::Apply { op: Op::Special, detail, .. } => {
                Some((detail, graph.attached(detail).clone()))
            }
            _ => None,
        };
        shape.0.iter().filter_map(special).collect()
    });
    Graph::new().record(|| {
        let inputs: Vec<Expr> =
            (0..layout.uniform + layout.leaves.len()).map(Expr::input).collect();
        let (uniform, varying) = inputs.split_at(layout.uniform);
        let leaves = roles.iter().map(|role| match *role {
            Role::Constant(value) => value.into(),
            Role::Uniform(number) => uniform[number],
            Role::Varying(number) => varying[number],
        });
        let value = row_value(shape, leaves, &specials, &mut Variation::new(varying));

        let active: Vec<usize> =
            (0..varying.len()).filter(|&i| layout.leaves[i].is_active).collect();
        let variables: Vec<Expr> =
            uniform.iter().copied().chain(active.iter().map(|&i| varying[i])).collect();
        let all = [vec![value], gradient(value, &variables)].concat();
        let rows = layout.tiles * TILE;
        [pass(&[value], &[], uniform, varying, rows), pass(&all, &active, uniform, varying, rows)]
    })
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

/// `outputs` are those to sum over rows, followed by the adjoints of the `active` leaves.
fn pass(
    outputs: &[Expr],
    active: &[usize],
    uniform: &[Expr],
    varying: &[Expr],
    rows: usize,
) -> Pass {
    let outputs = lower(&[], outputs);
    let (summed, adjoints) = outputs.split_at(outputs.len() - active.len());
    let mut reducer = Reducer {
        variation: Variation::new(varying),
        rows: rows as f64,
        first_input: uniform.len() + varying.len(),
        reductions: Vec::new(),
        totals: FxHashMap::default(),
    };
    let totals: Vec<Expr> = summed.iter().map(|&x| reducer.total(x)).collect();
    let Reducer { mut variation, reductions, first_input, .. } = reducer;

    let mut per_row = adjoints.to_vec();
    let mut output_number = |x: Expr| {
        per_row.push(x);
        per_row.len() - 1
    };
    let reductions: Vec<_> = reductions.iter().map(|x| x.map(&mut output_number)).collect();
    let hoisted = variation.uniform_operands(&per_row);
    let body = Tape::between(&[varying, &hoisted].concat(), &per_row);
    let reduced = (first_input..first_input + reductions.len()).map(Expr::input);
    let epilogue_inputs: Vec<Expr> = uniform.iter().copied().chain(reduced).collect();
    Pass {
        prologue: Tape::compile(&hoisted),
        hoisted: hoisted.len(),
        reductions: reductions.iter().map(|x| x.map(|number| body.output_slot(number))).collect(),
        adjoints: active.iter().enumerate().map(|(i, &leaf)| (leaf, body.output_slot(i))).collect(),
        epilogue: Tape::between(&epilogue_inputs, &totals),
        body,
    }
}

/// Moves sums over rows inwards, past whatever is the same in all rows.
struct Reducer {
    variation: Variation,
    rows: f64,
    /// The input that stands for the first reduction.
    first_input: usize,
    reductions: Vec<Reduction<Expr>>,
    totals: FxHashMap<Expr, Expr>,
}

impl Reducer {
    /// The sum of `x` over all rows.
    fn total(&mut self, x: Expr) -> Expr {
        if !self.variation.varies(x) {
            return self.rows * x;
        }
        if let Some(&total) = self.totals.get(&x) {
            return total;
        }
        let total = match (x.op(), &x.operands()[..]) {
            (Some(Op::Neg), &[a]) => -self.total(a),
            (Some(Op::Add), &[a, b]) => self.total(a) + self.total(b),
            (Some(Op::Sub), &[a, b]) => self.total(a) - self.total(b),
            (Some(Op::Mul), &[a, b]) => self.total_product(a, b),
            (Some(Op::Square), &[a]) => self.total_product(a, a),
            (Some(Op::Linear | Op::Dot), [offset, pairs @ ..]) => {
                let offset = self.total(*offset);
                pairs.chunks_exact(2).fold(offset, |sum, x| sum + self.total_product(x[0], x[1]))
            }
            (Some(Op::Log), &[a]) => self.reduce(Reduction::LogSum(a)),
            (Some(Op::Log1p), &[a]) if a.op() == Some(Op::ExpNegAbs) => {
                self.reduce(Reduction::Log1pUnitSum(a))
            }
            (Some(Op::Log1p), &[a]) => self.reduce(Reduction::Log1pSum(a)),
            _ => self.reduce(Reduction::Sum(x)),
        };
        self.totals.insert(x, total);
        total
    }

    fn total_product(&mut self, a: Expr, b: Expr) -> Expr {
        match (self.variation.varies(a), self.variation.varies(b)) {
            (false, _) => a * self.total(b),
            (_, false) => b * self.total(a),
            _ => self.reduce(Reduction::Dot(a, b)),
        }
    }

    fn reduce(&mut self, reduction: Reduction<Expr>) -> Expr {
        let place = self.reductions.iter().position(|&known| known == reduction);
        let place = place.unwrap_or_else(|| {
            self.reductions.push(reduction);
            self.reductions.len() - 1
        });
        Expr::input(self.first_input + place)
    }
}
