//! BUGS writes links and weights outside its distributions. These look back into an argument, so
//! that a density keeps its digits and shows its conjugate form.

use std::collections::BTreeMap;

use mcmc_graph::{Expr, Op, linear_parts};
use mcmc_model::context::{Context, Outcome};
use mcmc_model::library::parts::log1m_exp;

/// The products that a sum of weights may be multiplied out into, for each weight.
const PRODUCTS_PER_WEIGHT: usize = 64;
/// The most factors in one of them.
const MAX_DEGREE: usize = 12;
/// How many products and complements a logarithm looks through.
const MAX_LAYERS: usize = 8;

fn operands<const N: usize>(x: Expr, op: Op) -> Option<[Expr; N]> {
    (x.op() == Some(op)).then(|| x.operands().try_into().ok())?
}

/// `x` as a positive constant times the rest, which rows may then share.
pub fn split_constant(x: Expr) -> (f64, Expr) {
    let positive = |x: Expr| x.as_constant().filter(|x| x.is_normal() && *x > 0.0);
    let times = || operands(x, Op::Mul).and_then(|[a, b]| Some((positive(a)?, b)));
    let over = || {
        let [a, b] = operands(x, Op::Div)?;
        positive(b).map(|b| (1.0 / b, a)).or_else(|| Some((positive(a)?, b.recip())))
    };
    times().or_else(over).unwrap_or((1.0, x))
}

/// `p`, if `x` is `1 - p`.
fn complemented(x: Expr) -> Option<Expr> {
    operands(x, Op::Sub).and_then(|[one, p]| one.is(1.0).then_some(p))
}

/// `t`, if `x` is `1 - eᵗ`, as the inverse of `cloglog` is.
fn complemented_exponent(x: Expr) -> Option<Expr> {
    operands(operands::<1>(x, Op::Neg)?[0], Op::Expm1).map(|[t]| t)
}

/// `log x`. The graph itself undoes `exp`, `ilogit` and `phi`.
pub fn log_of(x: Expr) -> Expr {
    logarithm(x, false, MAX_LAYERS)
}

/// `log(1 - x)`
pub fn log1m_of(x: Expr) -> Expr {
    logarithm(x, true, MAX_LAYERS)
}

fn logarithm(x: Expr, of_complement: bool, layers: usize) -> Expr {
    let plain = || if of_complement { x.log1m() } else { x.log() };
    let Some(layers) = layers.checked_sub(1).filter(|_| !x.is_constant()) else { return plain() };
    if let Some(p) = complemented(x) {
        return logarithm(p, !of_complement, layers);
    } else if let Some(t) = complemented_exponent(x) {
        return if of_complement { t } else { log1m_exp(t) };
    } else if of_complement {
        return plain();
    }
    let is_exponential = |x: Expr| x.op() == Some(Op::Exp);
    match (split_constant(x), operands(x, Op::Mul)) {
        ((number, rest), _) if rest != x => logarithm(rest, false, layers) + libm::log(number),
        (_, Some([a, b])) if is_exponential(a) || is_exponential(b) => {
            logarithm(a, false, layers) + logarithm(b, false, layers)
        }
        _ => plain(),
    }
}

/// 1 where `x` is from `lower` to `upper`, with no test of what its operations already show.
pub fn is_between(context: &mut Context, x: Expr, (lower, upper): (Expr, Expr)) -> Expr {
    let mut shown = |end: Expr, open: f64, holds: fn((f64, f64), f64) -> bool| {
        end.is(open) || end.as_constant().is_some_and(|end| holds(context.bounds(x), end))
    };
    let above = shown(lower, f64::NEG_INFINITY, |(least, _), end| least >= end);
    let below = shown(upper, f64::INFINITY, |(_, most), end| most <= end);
    let above = if above { Expr::ONE } else { x.ge(lower) };
    above.and(if below { Expr::ONE } else { x.le(upper) })
}

/// Remembers that these are not negative and sum to 1, which the caller has demanded.
pub fn note_simplex(context: &mut Context, shares: &[Expr]) {
    let each = shares.iter().map(|&share| (share, (0.0, 1.0)));
    let all = each.chain([(sum(shares), (1.0, 1.0))]);
    context.intervals.extend(all.filter(|(x, _)| !x.is_constant()));
}

pub fn sum(terms: &[Expr]) -> Expr {
    Expr::sum(terms.iter().copied())
}

/// Probabilities that need not sum to 1.
pub struct Weights {
    pub parts: Vec<Expr>,
    pub log_total: Expr,
}

impl Weights {
    /// Rejects where one is negative. If all are 0, the shares are NaN.
    pub fn new(context: &mut Context, name: &str, weights: &[Expr]) -> Outcome<Weights> {
        let parts = numerators(context, weights).unwrap_or_else(|| weights.to_vec());
        for (&part, place) in parts.iter().zip(1..) {
            let holds = is_between(context, part, (Expr::ZERO, Expr::INFINITY));
            context.require(holds, || {
                format!("element {place} of {name} is {part}, but must not be negative")
            })?;
        }
        let total = total(context, &parts);
        let is_log_linear = parts.iter().all(|x| x.is_constant() || x.op() == Some(Op::Exp));
        let log_total = match is_log_linear && !total.is_constant() {
            true => Expr::log_sum_exp(parts.iter().map(|x| x.log())),
            false => total.log(),
        };
        Ok(Weights { parts, log_total })
    }

    /// The logarithm of the probability at a place, counted from 0.
    pub fn log_share(&self, place: usize) -> Expr {
        log_of(self.parts[place]) - self.log_total
    }
}

/// The weights over their sum.
pub fn shares(weights: &[Expr]) -> Vec<Expr> {
    let total = sum(weights);
    weights.iter().map(|&weight| weight / total).collect()
}

/// What the weights were before the model itself divided them by their sum.
fn numerators(context: &mut Context, weights: &[Expr]) -> Option<Vec<Expr>> {
    let quotient = |&x: &Expr| {
        operands(x, Op::Div).or_else(|| operands(x, Op::Recip).map(|[by]| [Expr::ONE, by]))
    };
    let pairs: Vec<[Expr; 2]> = weights.iter().map(quotient).collect::<Option<_>>()?;
    let (parts, divisor) = (Vec::from_iter(pairs.iter().map(|pair| pair[0])), pairs[0][1]);
    let is_shared = pairs.iter().all(|pair| pair[1] == divisor);
    let are_positive = parts.iter().all(|&part| context.bounds(part).0 >= 0.0);
    (is_shared && are_positive && constant_sum(&[&parts[..], &[-divisor]].concat()) == Some(0.0))
        .then_some(parts)
}

/// The sum, as a constant if it is one: of a simplex, of a row of such that an unknown picks, or of
/// products such as `s * m`, `s * (1 - m)` and `1 - s`.
fn total(context: &mut Context, weights: &[Expr]) -> Expr {
    let plain = sum(weights);
    if plain.is_constant() {
        return plain;
    } else if let Some(&(least, most)) = context.intervals.get(&plain)
        && least == most
    {
        return least.into();
    }
    if let Some((index, rows)) = picked_rows(weights) {
        let totals: Vec<Expr> = rows.iter().map(|row| total(context, row)).collect();
        return if totals.iter().all(|&one| one == totals[0]) {
            totals[0]
        } else {
            index.pick(&totals)
        };
    }
    let Some(constant) = constant_sum(weights) else { return plain };
    context.intervals.insert(plain, (constant, constant));
    constant.into()
}

/// The index that picks all the weights that vary, and the weights at each of its values.
fn picked_rows(weights: &[Expr]) -> Option<(Expr, Vec<Vec<Expr>>)> {
    if !weights.iter().all(|x| x.is_constant() || x.op() == Some(Op::Pick)) {
        return None;
    }
    let lists: Vec<Vec<Expr>> = weights.iter().map(|x| x.operands()).collect();
    let first = lists.iter().find(|list| !list.is_empty())?;
    let is_alike =
        |list: &Vec<Expr>| list.is_empty() || (list.len(), list[0]) == (first.len(), first[0]);
    let row = |at: usize| {
        weights.iter().zip(&lists).map(|(x, list)| *list.get(at).unwrap_or(x)).collect()
    };
    lists.iter().all(is_alike).then(|| (first[0], (1..first.len()).map(row).collect()))
}

/// Multiplies a sum out, latest node first, until only a constant is left or a node cannot cancel.
fn constant_sum(terms: &[Expr]) -> Option<f64> {
    let mut pending = Polynomial::default();
    terms.iter().for_each(|&term| pending.add(1.0, vec![term]));
    for _ in 0..PRODUCTS_PER_WEIGHT * terms.len() {
        let Some((_, (number, factors))) = pending.0.pop_last() else { return Some(0.0) };
        let Some((&latest, others)) = factors.split_first() else { return Some(number) };
        if number.abs() <= 4.0 * f64::EPSILON {
            continue;
        } else if others.len() >= MAX_DEGREE {
            return None;
        }
        let mut add = |by: f64, parts: &[Expr]| pending.add(number * by, [parts, others].concat());
        if linear_parts(latest, |by, part| add(by, &[part])) {
            continue;
        }
        match (latest.op()?, &latest.operands()[..]) {
            (Op::Mul, pair) => add(1.0, pair),
            (Op::Square, &[x]) => add(1.0, &[x, x]),
            (Op::Dot, [offset, pairs @ ..]) => {
                add(1.0, &[*offset]);
                pairs.chunks(2).for_each(|pair| add(1.0, pair));
            }
            _ => return None,
        }
    }
    None
}

/// The coefficient of each product of nodes, which stand latest first.
#[derive(Default)]
struct Polynomial(BTreeMap<Vec<Option<usize>>, (f64, Vec<Expr>)>);

impl Polynomial {
    fn add(&mut self, number: f64, mut factors: Vec<Expr>) {
        let number = number * factors.iter().filter_map(|x| x.as_constant()).product::<f64>();
        factors.retain(|x| !x.is_constant());
        factors.sort_by_key(|x| std::cmp::Reverse(x.index()));
        let key = factors.iter().map(|x| x.index()).collect();
        self.0.entry(key).or_insert((0.0, factors)).0 += number;
    }
}
