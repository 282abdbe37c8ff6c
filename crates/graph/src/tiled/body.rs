//! Compiles a row, and its derivatives, into the three tapes of a loop.

use rustc_hash::FxHashMap;

use super::layout::{TILE, TiledLeaves};
use super::reduction::Reduction;
use super::row::{Recorded, Row};
use super::variation::Variation;
use crate::derivative::pull_back;
use crate::tape::lower;
use crate::{Expr, Graph, Op, Tape};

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
pub(super) fn compile(row: &Row, layout: &TiledLeaves) -> [Pass; 2] {
    Graph::new().record(|| {
        let Recorded { uniform, varying, variables, value } = row.record(layout);
        let (slopes, _) = pull_back(&[value], &[Expr::ONE], &variables, row.order);
        let (all, rows) = ([vec![value], slopes].concat(), layout.rows);
        [
            pass(&[value], &[], &uniform, &varying, rows),
            pass(&all, &layout.active(), &uniform, &varying, rows),
        ]
    })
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
