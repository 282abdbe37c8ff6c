//! Reverse-mode differentiation, which adds the derivatives to the graph as ordinary nodes.
//!
//! See Griewank and Walther (2008), *Evaluating Derivatives*, chapter 3.

use mcmc_numerics::special::{tetragamma, trigamma};
use rustc_hash::FxHashMap;

use crate::graph::{self, Attachment, NodeId};
use crate::matrix::Product;
use crate::node_map::NodeMap;
use crate::{Expr, Op, Special};

/// The derivative of `expr` by each of `variables`, which may be any nodes and count as
/// independent of each other.
pub fn gradient(expr: Expr, variables: &[Expr]) -> Vec<Expr> {
    pull_back(&[expr], &[Expr::ONE], variables, Order::First).0
}

/// Whether a sweep is part of a second derivative, whose branches need more guards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    First,
    Second,
}

/// The gradient of the sum of `roots` times `seeds`, which count as constants. For the second
/// order, also the name of an operation on the way that has first derivatives only.
pub(crate) fn pull_back(
    roots: &[Expr],
    seeds: &[Expr],
    variables: &[Expr],
    order: Order,
) -> (Vec<Expr>, Option<&'static str>) {
    let mut sweep = Sweep {
        order,
        first_order_only: None,
        active: NodeMap::new(false),
        newest: NodeMap::new(None),
        contributions: Vec::new(),
        output_adjoints: FxHashMap::default(),
    };
    variables.iter().filter_map(|x| x.id()).for_each(|id| sweep.active[id] = true);
    let mut interior = graph::read(|g| g.cone(roots.iter().copied(), |id| sweep.active[id]));
    graph::read(|graph| {
        interior.retain(|&id| {
            let varies = !sweep.active[id]
                && has_derivative(graph.op(id))
                && graph.children(id).any(|child| sweep.active[child]);
            sweep.active[id] |= varies;
            varies
        });
    });

    for (&root, &value) in roots.iter().zip(seeds) {
        sweep.add(root, Adjoint { factor: 1.0, value, masked: false }, Expr::ONE);
    }
    let mut operands = Vec::new();
    for &id in interior.iter().rev() {
        sweep.propagate(id, &mut operands);
    }
    let total = |x: &Expr| x.id().and_then(|id| sweep.adjoint(id));
    let totals = variables.iter().map(total).map(|x| x.map_or(Expr::ZERO, Adjoint::expr));
    (totals.collect(), sweep.first_order_only)
}

pub(crate) fn has_derivative(op: Op) -> bool {
    use Op::*;
    !matches!(op, Floor | Shift | Require | Quotient | Less | LessOrEqual | Equal | Random)
}

/// `factor * value`. Keeping the constant apart spares a node for each sign and scale.
#[derive(Clone, Copy)]
struct Adjoint {
    factor: f64,
    value: Expr,
    /// Whether it comes only through branches, so that a zero must silence NaN and infinities.
    masked: bool,
}

impl Adjoint {
    fn times(self, factor: f64) -> Adjoint {
        Adjoint { factor: self.factor * factor, ..self }
    }

    fn select(self, condition: Expr, holds: bool) -> Adjoint {
        let (yes, no) = if holds { (self.value, Expr::ZERO) } else { (Expr::ZERO, self.value) };
        Adjoint { value: condition.select(yes, no), masked: true, ..self }
    }

    fn product(self, partial: Expr) -> Adjoint {
        let value =
            if self.masked { self.value.mul_or_zero(partial) } else { self.value * partial };
        Adjoint { value, ..self }
    }

    fn expr(self) -> Expr {
        self.factor * self.value
    }
}

/// One term of a node's adjoint, in a list that is linked from the newest.
struct Contribution {
    adjoint: Adjoint,
    partial: Expr,
    previous: Option<u32>,
}

struct Sweep {
    order: Order,
    first_order_only: Option<&'static str>,
    active: NodeMap<bool>,
    newest: NodeMap<Option<u32>>,
    contributions: Vec<Contribution>,
    output_adjoints: FxHashMap<NodeId, Vec<(u32, Adjoint)>>,
}

impl Sweep {
    fn is_active(&self, expr: Expr) -> bool {
        expr.id().is_some_and(|id| self.active[id])
    }

    fn add(&mut self, to: Expr, mut adjoint: Adjoint, mut partial: Expr) {
        let Some(id) = to.id().filter(|&id| self.active[id]) else { return };
        if let Some(constant) = adjoint.value.as_constant() {
            adjoint = Adjoint { value: partial, ..adjoint.times(constant) };
            partial = Expr::ONE;
        } else if adjoint.masked && !partial.as_constant().is_some_and(f64::is_finite) {
            (adjoint, partial) = (adjoint.product(partial), Expr::ONE);
        } else if let Some(constant) = partial.as_constant() {
            (adjoint, partial) = (adjoint.times(constant), Expr::ONE);
        }
        if adjoint.factor != 0.0 {
            let previous = self.newest[id].replace(self.contributions.len() as u32);
            self.contributions.push(Contribution { adjoint, partial, previous });
        }
    }

    fn adjoint(&self, id: NodeId) -> Option<Adjoint> {
        let at = |place: u32| &self.contributions[place as usize];
        let newest = at(self.newest[id]?);
        if newest.previous.is_none() {
            return Some(newest.adjoint.product(newest.partial));
        }
        let all = || std::iter::successors(Some(newest), |term| term.previous.map(at));
        // Only a product needs a node to carry its factor, so theirs is the one to take out.
        let first_product = all().find(|term| !term.partial.is_constant());
        let factor = first_product.map_or(1.0, |term| term.adjoint.factor);
        let factor = if (1e-8..1e8).contains(&factor.abs()) { factor } else { 1.0 };
        let value = Expr::dot(all().map(|term| {
            let (a, b) = (term.adjoint.value, term.partial);
            // The older operand is the likelier to be shared between terms.
            let (older, newer) = if a.id() < b.id() { (a, b) } else { (b, a) };
            (term.adjoint.factor / factor * older, newer)
        }));
        Some(Adjoint { factor, value, masked: all().all(|term| term.adjoint.masked) })
    }

    fn propagate(&mut self, id: NodeId, x: &mut Vec<Expr>) {
        let (op, detail) = graph::read(|graph| {
            x.clear();
            x.extend_from_slice(graph.operands(id));
            (graph.op(id), graph.detail(id))
        });
        if op == Op::Call {
            return self.propagate_call(id, detail, x);
        }
        if op == Op::Bundle {
            return self.propagate_bundle(id, x);
        }
        let Some(adjoint) = self.adjoint(id) else { return };
        let result = Expr::node(id);
        match op {
            Op::Output | Op::DataRow => {
                let source = x[0].id().expect("the operand is a call or a bundle");
                self.output_adjoints.entry(source).or_default().push((detail, adjoint));
            }
            Op::Linear | Op::Dot => {
                self.add(x[0], adjoint, Expr::ONE);
                for pair in x[1..].chunks_exact(2) {
                    if pair[0] == pair[1] {
                        self.add(pair[0], adjoint.times(2.0), pair[0]);
                    } else {
                        self.add(pair[0], adjoint, pair[1]);
                        self.add(pair[1], adjoint, pair[0]);
                    }
                }
            }
            Op::Div if !x[1].is_constant() => {
                let scaled = adjoint.product(x[1].recip());
                self.add(x[0], scaled, Expr::ONE);
                self.add(x[1], scaled.times(-1.0), result);
            }
            Op::Select => {
                self.add(x[1], adjoint.select(x[0], true), Expr::ONE);
                self.add(x[2], adjoint.select(x[0], false), Expr::ONE);
            }
            Op::Min | Op::Max => {
                let first = result.equals(x[0]);
                self.add(x[0], adjoint.select(first, true), Expr::ONE);
                self.add(x[1], adjoint.select(first, false), Expr::ONE);
            }
            Op::MulOrZero => {
                self.add(x[0], adjoint, x[1]);
                let product = Adjoint { masked: true, ..adjoint.product(x[0]) };
                // In a gradient the adjoint is a tangent, which is NaN in a branch not taken.
                let guard = if self.order == Order::Second { x[0] } else { Expr::ONE };
                self.add(x[1], product.select(guard, true), Expr::ONE);
            }
            Op::Pick => {
                for (place, &option) in x.iter().enumerate().skip(1) {
                    if self.is_active(option) {
                        let chosen = x[0].equals(place as f64);
                        self.add(option, adjoint.select(chosen, true), Expr::ONE);
                    }
                }
            }
            _ => {
                for (place, &operand) in x.iter().enumerate() {
                    if self.is_active(operand) {
                        let (factor, partial) = partial(op, detail, x, result, place);
                        if op == Op::Special && partial == Expr::NAN {
                            self.first_order_only = Some("a special function");
                        }
                        self.add(operand, adjoint.times(factor), partial);
                    }
                }
            }
        }
    }

    fn propagate_bundle(&mut self, id: NodeId, vector: &[Expr]) {
        let Some(mut known) = self.output_adjoints.remove(&id) else { return };
        known.sort_by_key(|&(row, _)| row);
        let masked = known.iter().all(|(_, adjoint)| adjoint.masked);
        let (rows, seeds): (_, Vec<_>) = known.iter().map(|&(row, x)| (row, x.expr())).unzip();
        let totals = Product::new(rows, vector.len()).transposed().times(&seeds);
        for (&element, value) in vector.iter().zip(totals) {
            self.add(element, Adjoint { factor: 1.0, value, masked }, Expr::ONE);
        }
    }

    fn propagate_call(&mut self, id: NodeId, detail: u32, inputs: &[Expr]) {
        let Some(known) = self.output_adjoints.remove(&id) else { return };
        let Attachment::Routine(routine) = graph::read(|g| g.attached(detail).clone()) else {
            unreachable!("a call has a routine")
        };
        if self.order == Order::Second
            && let Some(name) = routine.first_order_only()
        {
            self.first_order_only = Some(name);
            return;
        }
        let output = |number: usize| Expr::node(id).output(number as u32);
        let outputs: Vec<Expr> = (0..routine.outputs()).map(output).collect();
        let mut adjoints = vec![Expr::ZERO; outputs.len()];
        known.iter().for_each(|&(number, adjoint)| adjoints[number as usize] = adjoint.expr());
        let used = known
            .iter()
            .all(|(_, adjoint)| adjoint.masked)
            .then(|| Expr::dot(known.iter().map(|(_, adjoint)| (Expr::ONE, adjoint.value.abs()))));
        for (&input, value) in inputs.iter().zip(routine.adjoints(inputs, &outputs, &adjoints)) {
            if value == Expr::NAN && self.is_active(input) {
                self.first_order_only = Some("a routine");
            }
            let adjoint = Adjoint { factor: 1.0, value, masked: routine.has_branches() };
            // An adjoint that happens to be zero still has a derivative.
            let used = used.map(|used| match self.order {
                Order::First => used,
                Order::Second => used.select(1.0, value.is_finite()),
            });
            self.add(input, used.map_or(adjoint, |used| adjoint.select(used, true)), Expr::ONE);
        }
    }
}

/// The derivative of `result` by the operand at `place`, as a constant times an expression.
fn partial(op: Op, detail: u32, x: &[Expr], result: Expr, place: usize) -> (f64, Expr) {
    let sign = |x: Expr| x.gt(0.0) - x.lt(0.0);
    match (op, place) {
        (Op::Add | Op::Sum | Op::NonNegative, _) | (Op::Sub | Op::Gap, 0) => (1.0, Expr::ONE),
        (Op::Neg | Op::Sub | Op::Gap, _) => (-1.0, Expr::ONE),
        (Op::Abs, _) => (1.0, sign(x[0])),
        // As in Stan, zero at zero: else the root of a term that underflowed spoils the gradient.
        (Op::Sqrt, _) => (0.5, result.select(result.recip(), 0.0)),
        (Op::Square, _) => (2.0, x[0]),
        (Op::Recip, _) => (-1.0, result.square()),
        (Op::Exp, _) => (1.0, result),
        (Op::Expm1, _) => (1.0, x[0].exp()),
        (Op::Log, _) => (1.0, x[0].recip()),
        (Op::Log1p, _) => (1.0, (1.0 + x[0]).recip()),
        (Op::Log1pExp, _) => (1.0, x[0].inv_logit()),
        (Op::InvLogit, _) => (1.0, result * (-x[0]).inv_logit()),
        (Op::Tanh, _) => (1.0, 1.0 - result.square()),
        (Op::Lgamma, _) => (1.0, x[0].digamma()),
        (Op::Digamma, _) => (1.0, Expr::special(&TRIGAMMA, x)),
        (Op::LogPhi, _) => (1.0, x[0].log_phi_slope()),
        (Op::LogPhiSlope, _) => (-1.0, result * (x[0] + result)),
        (Op::Mul, _) => (1.0, x[1 - place]),
        (Op::Div, _) => (1.0, x[1].recip()),
        (Op::Pow, 0) => (1.0, x[0].select(x[1] * result / x[0], x[1].equals(1.0))),
        (Op::Pow, _) => (1.0, result.mul_or_zero(x[0].log())),
        (Op::LogSumExp, _) => {
            let gap = Expr::apply(Op::Gap, [x[0], x[1]]);
            (1.0, if place == 0 { gap } else { -gap }.inv_logit())
        }
        (Op::Special, _) => match graph::read(|graph| graph.attached(detail).clone()) {
            Attachment::Special(special) => (1.0, (special.partial)(x, result, place)),
            _ => unreachable!("a special node has its function"),
        },
        _ => unreachable!("{op:?} is made only after differentiation, or has a rule of its own"),
    }
}

static TRIGAMMA: Special =
    Special { value: |x| trigamma(x[0]), partial: |x, _, _| Expr::special(&TETRAGAMMA, x) };
static TETRAGAMMA: Special = Special { value: |x| tetragamma(x[0]), partial: |_, _, _| Expr::NAN };
