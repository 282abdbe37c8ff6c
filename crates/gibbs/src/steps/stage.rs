//! Splits a conditional density in two: what is computed once from the state, and what is
//! computed again at each point that a step tries.

use mcmc_graph::{Expr, Op};
use rustc_hash::FxHashMap;

use crate::structure::{
    Cone, Intervals, Network, Part, bottom_up, linear_parts, power, separate, unseparated,
};

/// The longest sum that is multiplied out in search of sufficient statistics.
const WIDEST: usize = 12;

/// A bound on the relative rounding error of a sum that has been multiplied out.
const ROUNDING: f64 = 1e-13;

/// The cone's terms as parts: separated if that leaves fewer, as it does for sums over data.
pub fn fewest_parts(network: &Network, cone: &Cone, intervals: &mut Intervals) -> Vec<Part> {
    let separated = separate(network, cone, intervals, WIDEST);
    if separated.len() < cone.terms.len() { separated } else { unseparated(network, cone) }
}

/// The inputs of a second tape: coordinates first, then the expressions that it takes as given.
pub struct Stage {
    /// What each input holds at first, as an expression in the state.
    pub inputs: Vec<Expr>,
    numbers: FxHashMap<Expr, usize>,
}

impl Stage {
    pub fn new(coordinates: Vec<Expr>) -> Self {
        Self { inputs: coordinates, numbers: FxHashMap::default() }
    }

    /// The second tape's view of an expression in the current state.
    pub fn fixed(&mut self, expr: Expr) -> Expr {
        if expr.is_constant() {
            return expr;
        }
        Expr::input(*self.numbers.entry(expr).or_insert_with(|| {
            self.inputs.push(expr);
            self.inputs.len() - 1
        }))
    }
}

/// Copies expressions to a second tape, on which the unknowns of a cone have other values.
pub struct Mover<'a> {
    stage: &'a mut Stage,
    network: &'a Network,
    cone: &'a Cone,
    /// `None` for a node that does not move.
    images: FxHashMap<Expr, Option<Expr>>,
}

impl<'a> Mover<'a> {
    pub fn new(stage: &'a mut Stage, network: &'a Network, cone: &'a Cone) -> Self {
        Self { stage, network, cone, images: FxHashMap::default() }
    }

    pub fn assign(&mut self, unknowns: &[Expr], values: &[Expr]) {
        self.images.extend(unknowns.iter().copied().zip(values.iter().copied().map(Some)));
    }

    /// The sum of the parts at the moved values.
    ///
    /// A square that was multiplied out can cancel, and a small scale then magnifies the rounding
    /// error into a false peak. So the parts that such squares cancel against are charged for it.
    pub fn log_density(&mut self, parts: &[Part]) -> Expr {
        let magnifies = parts
            .iter()
            .any(|part| part.has_change() && part.factors.iter().any(|factor| !factor.is_change));
        let terms = parts.iter().map(|part| {
            let factors = part.factors.iter().map(|factor| {
                let origin =
                    if factor.is_change { self.stage.fixed(factor.base) } else { Expr::ZERO };
                power(self.moved(factor.base) - origin, factor.halves)
            });
            let function = factors.product::<Expr>();
            let term = self.stage.fixed(part.coefficient).mul_or_zero(function);
            if magnifies && !part.has_change() { term - ROUNDING * term.abs() } else { term }
        });
        Expr::sum(terms)
    }

    pub fn moved(&mut self, expr: Expr) -> Expr {
        let is_done = |this: &Self, node| {
            this.images.contains_key(&node)
                || (this.network.contains(node) && !this.cone.contains(node))
        };
        bottom_up(self, expr, is_done, |this, node, operands| {
            let moves = operands.iter().any(|&operand| this.moves(operand));
            let image = moves.then(|| this.copy(node, &operands));
            this.images.insert(node, image);
        });
        self.image(expr)
    }

    fn moves(&self, expr: Expr) -> bool {
        matches!(self.images.get(&expr), Some(Some(_)))
    }

    fn image(&mut self, expr: Expr) -> Expr {
        self.images.get(&expr).copied().flatten().unwrap_or_else(|| self.stage.fixed(expr))
    }

    /// The fixed part of a long sum becomes one input.
    fn copy(&mut self, node: Expr, operands: &[Expr]) -> Expr {
        let pairs: Option<Vec<(Expr, Expr)>> = match node.op() {
            Some(Op::Dot) => {
                let products = operands[1..].chunks(2).map(|pair| (pair[0], pair[1]));
                Some(products.chain([(Expr::ONE, operands[0])]).collect())
            }
            Some(op @ (Op::Sum | Op::Linear)) => linear_parts(op, operands)
                .map(|parts| parts.into_iter().map(|(k, x)| (k.into(), x)).collect()),
            _ => None,
        };
        let Some(pairs) = pairs else {
            return node
                .with_operands(&operands.iter().map(|&x| self.image(x)).collect::<Vec<_>>());
        };
        let (moving, fixed): (Vec<_>, _) =
            pairs.into_iter().partition(|&(a, b)| self.moves(a) || self.moves(b));
        let offset = self.stage.fixed(Expr::dot(fixed));
        Expr::offset_dot(offset, moving.into_iter().map(|(a, b)| (self.image(a), self.image(b))))
    }
}
