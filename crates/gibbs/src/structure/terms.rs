//! A log density as a list of terms, so that an update can leave out those it cannot change.

use std::collections::BTreeMap;

use mcmc_graph::{Expr, MAX_SPREAD_WEIGHT, Op};

/// `weight * body` where `guard` is 1, and 0 where it is 0.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub weight: f64,
    /// A truth value that depends on integers alone.
    pub guard: Expr,
    pub body: Expr,
}

/// The sum of terms.
pub fn total(terms: impl IntoIterator<Item = Term>) -> Expr {
    Expr::dot(terms.into_iter().map(|term| (term.weight.into(), term.guard.mul_or_zero(term.body))))
}

/// The operands and their coefficients, if the operation is a sum of finite multiples.
pub fn linear_parts(op: Op, operands: &[Expr]) -> Option<Vec<(f64, Expr)>> {
    let finite = |x: Expr| x.as_constant().filter(|x| x.is_finite());
    Some(match (op, operands) {
        (Op::Neg, &[x]) => vec![(-1.0, x)],
        (Op::Sub, &[a, b]) => vec![(1.0, a), (-1.0, b)],
        (Op::Mul, &[factor, x]) => vec![(finite(factor)?, x)],
        (Op::Div, &[x, divisor]) => vec![(finite(divisor.as_constant()?.recip().into())?, x)],
        (Op::Add | Op::Sum, _) => operands.iter().map(|&x| (1.0, x)).collect(),
        (Op::Linear, [offset, pairs @ ..]) => {
            let pairs = pairs.chunks(2).map(|pair| Some((finite(pair[0])?, pair[1])));
            [Some((1.0, *offset))].into_iter().chain(pairs).collect::<Option<_>>()?
        }
        _ => return None,
    })
}

/// The weighted sum of `roots` as unguarded terms that are not sums themselves, like terms merged.
/// A sum under a condition becomes one term for each of its parts.
pub fn flatten(roots: impl IntoIterator<Item = (f64, Expr)>) -> Vec<Term> {
    let mut pending = Pending::default();
    roots.into_iter().for_each(|(weight, root)| pending.add(weight, Expr::ONE, root));
    let mut terms = Vec::new();
    // Users come first, so a node's weight is complete by its turn.
    while let Some((_, (weight, condition, node))) = pending.0.pop_last() {
        let operands = node.operands();
        let parts =
            node.op().and_then(|op| linear_parts(op, &operands)).or_else(|| scaled_squares(node));
        let may_cancel = matches!(node.op(), Some(Op::Add | Op::Sub));
        let parts = parts.filter(|_| !(may_cancel && weight.abs() > MAX_SPREAD_WEIGHT));
        match (parts, node.op(), &operands[..]) {
            _ if weight == 0.0 => {}
            (Some(parts), ..) => {
                parts.iter().for_each(|&(k, x)| pending.add(weight * k, condition, x))
            }
            (_, Some(Op::Select), &[test, yes, no]) if no.is(0.0) && !yes.is_constant() => {
                pending.add(weight, condition.and(test), yes);
            }
            (_, Some(Op::Select), &[test, yes, no]) if yes.is(0.0) && !no.is_constant() => {
                pending.add(weight, condition.and(test.is_zero()), no);
            }
            _ if node.is_constant() => {
                terms.push(Term {
                    weight: 1.0,
                    guard: Expr::ONE,
                    body: condition.select(weight, 0.0),
                });
            }
            _ => terms.push(Term { weight, guard: Expr::ONE, body: condition.select(node, 0.0) }),
        }
    }
    terms.reverse();
    terms
}

/// The terms of a sum of squares that may have a common factor, such as a precision.
fn scaled_squares(node: Expr) -> Option<Vec<(f64, Expr)>> {
    let squares = |sum: Expr, factor: Expr| {
        let operands = (sum.op() == Some(Op::Dot)).then(|| sum.operands())?;
        let pairs =
            operands[1..].chunks(2).map(|pair| (pair[0] == pair[1]).then(|| pair[0].square()));
        let terms = pairs.chain([Some(operands[0])]).collect::<Option<Vec<Expr>>>()?;
        Some(
            terms
                .into_iter()
                .filter(|term| !term.is(0.0))
                .map(|term| (1.0, term * factor))
                .collect(),
        )
    };
    match (node.op()?, &node.operands()[..]) {
        (Op::Mul, &[a, b]) => squares(a, b).or_else(|| squares(b, a)),
        _ => squares(node, Expr::ONE),
    }
}

/// The weight of each node under each condition. Constants are multiples of 1.
#[derive(Default)]
struct Pending(BTreeMap<[Option<usize>; 2], (f64, Expr, Expr)>);

impl Pending {
    fn add(&mut self, weight: f64, condition: Expr, expr: Expr) {
        let (weight, node) = expr.as_constant().map_or((weight, expr), |k| (weight * k, Expr::ONE));
        self.0.entry([node.index(), condition.index()]).or_insert((0.0, condition, node)).0 +=
            weight;
    }
}
