//! Recognises the terms of a count n that make a hypergeometric series: from some n on, they are
//! `slope n + Σ weight log Γ(n + shift)` and a constant, with whole weights.
//!
//! Poisson, binomial, negative binomial and beta-binomial densities all have that form.

use mcmc_graph::{Expr, Op, linear_parts};

use super::fold::is_impossible;
use super::reach::Reach;
use super::series::{LATEST_START, MOST_FACTORS, Routines, Series};
use crate::library::scalar::formulas::{lchoose, log_rising_factorial};

/// Shared nodes are visited once for each use, so the visits are limited.
const MOST_VISITS: usize = 10_000;

/// A value below which `term` is -∞, as far as a glance shows.
pub fn least_possible(term: Expr, count: Expr) -> f64 {
    fn required(test: Expr, count: Expr) -> Option<f64> {
        match (test.op()?, &test.operands()[..]) {
            (Op::LessOrEqual, &[bound, x]) if x == count => Some(bound.as_constant()?.ceil()),
            (Op::Select, &[a, b, no]) if no.is(0.0) => {
                [a, b].into_iter().filter_map(|test| required(test, count)).reduce(f64::max)
            }
            _ => None,
        }
    }
    let is_wall = term.op() == Some(Op::Select) && term.operands()[2].is(f64::NEG_INFINITY);
    is_wall.then(|| required(term.operands()[0], count)).flatten().unwrap_or(f64::NEG_INFINITY)
}

pub struct Growth<'a> {
    count: Expr,
    reach: &'a mut Reach,
    visits: usize,
    /// The first value at which the form holds.
    first: f64,
    slope: Vec<(Expr, Expr)>,
    /// Each shift with its weight.
    gammas: Vec<(Expr, f64)>,
}

impl<'a> Growth<'a> {
    /// Of `terms` in which `count` is the only integer, and at least `least`.
    pub fn of(terms: &[Expr], count: Expr, least: f64, reach: &'a mut Reach) -> Option<Self> {
        let (slope, gammas) = Default::default();
        let mut growth = Self { count, reach, visits: 0, first: least, slope, gammas };
        terms.iter().try_for_each(|&term| growth.add(1.0, term))?;
        Some(growth)
    }

    /// The first value of the series, and the series unless that value is all there is to it.
    pub fn series(self, most: f64, routines: &mut Routines) -> Option<(f64, Option<Series>)> {
        let (mut rising, mut falling) = (Vec::new(), Vec::new());
        for &(shift, weight) in &self.gammas {
            let side = if weight > 0.0 { &mut rising } else { &mut falling };
            if weight.fract() != 0.0 || side.len() + weight.abs() as usize > MOST_FACTORS {
                return None;
            }
            side.extend(std::iter::repeat_n(shift + self.first, weight.abs() as usize));
        }
        let slope = Expr::dot(self.slope);
        // Otherwise the terms may fall as slowly as a power.
        let falls =
            rising.len() < falling.len() || rising.len() == falling.len() && !slope.is_constant();
        (falls && self.first <= most.min(LATEST_START)).then(|| {
            let series = || routines.series(slope, most - self.first, [rising, falling]);
            (self.first, (!is_impossible(slope)).then(series))
        })
    }

    fn is_free(&mut self, x: Expr) -> bool {
        self.reach.of(x).is_none()
    }

    fn visit(&mut self) -> Option<()> {
        self.visits += 1;
        (self.visits < MOST_VISITS).then_some(())
    }

    fn add(&mut self, weight: f64, term: Expr) -> Option<()> {
        self.visit()?;
        if self.is_free(term) {
            return Some(());
        } else if term == self.count {
            return self.add_product(weight, term, Expr::ONE);
        } else if let Some(gammas) = as_choice(term).or_else(|| as_rising_factorial(term)) {
            return gammas.into_iter().try_for_each(|(sign, x)| self.add_gamma(weight * sign, x));
        } else if let Some(parts) = parts_of(term) {
            return parts.into_iter().try_for_each(|(factor, x)| self.add(weight * factor, x));
        }
        match (term.op()?, &term.operands()[..]) {
            (Op::Mul | Op::MulOrZero, &[a, b]) => self.add_product(weight, a, b),
            (Op::Dot, [offset, pairs @ ..]) => {
                pairs.chunks(2).try_for_each(|pair| self.add_product(weight, pair[0], pair[1]))?;
                self.add(weight, *offset)
            }
            (Op::Lgamma, &[x]) => self.add_gamma(weight, x),
            (Op::Log, &[x]) => self.add_gamma(weight, x + 1.0).and(self.add_gamma(-weight, x)),
            (Op::Select, &[test, yes, no]) if test == self.count => {
                self.add(weight, test.gt(0.0).select(yes, no))
            }
            (Op::Select, &[test, yes, no]) => match self.settled(test)?.as_constant() {
                Some(holds) => self.add(weight, if holds != 0.0 { yes } else { no }),
                None => (weight > 0.0 && is_impossible(no)).then(|| self.add(weight, yes))?,
            },
            _ => None,
        }
    }

    fn add_product(&mut self, weight: f64, a: Expr, b: Expr) -> Option<()> {
        let (free, other) = if self.is_free(a) { (a, b) } else { (b, a) };
        let (coefficient, _) = self.is_free(free).then(|| self.affine(other))??;
        self.slope.push(((weight * coefficient).into(), free));
        Some(())
    }

    fn add_gamma(&mut self, weight: f64, argument: Expr) -> Option<()> {
        let (coefficient, shift) = self.affine(argument)?;
        if coefficient != 1.0 {
            return (coefficient == 0.0).then_some(());
        }
        if let Some(shift) = shift.as_constant() {
            self.first = self.first.max((-shift).floor() + 1.0);
        }
        match self.gammas.iter_mut().find(|known| known.0 == shift) {
            Some(known) => known.1 += weight,
            None => self.gammas.push((shift, weight)),
        }
        Some(())
    }

    /// `x` as a multiple of the count, and an offset.
    fn affine(&mut self, x: Expr) -> Option<(f64, Expr)> {
        self.visit()?;
        if self.is_free(x) {
            return Some((0.0, x));
        } else if x == self.count {
            return Some((1.0, Expr::ZERO));
        }
        parts_of(x)?.into_iter().try_fold((0.0, Expr::ZERO), |sum, (factor, part)| {
            let (coefficient, offset) = self.affine(part)?;
            Some((sum.0 + factor * coefficient, sum.1 + factor * offset))
        })
    }

    /// What a test comes to for all large counts. The first value is moved to where it does.
    fn settled(&mut self, test: Expr) -> Option<Expr> {
        self.visit()?;
        if self.is_free(test) {
            return Some(test);
        }
        let (op, operands) = (test.op()?, test.operands());
        let is_comparison = matches!(op, Op::Less | Op::LessOrEqual | Op::Equal);
        if let Some((rise, gap)) =
            is_comparison.then(|| self.affine(operands[1] - operands[0])).flatten()
        {
            let crossing = -gap.as_constant().filter(|_| rise != 0.0)? / rise;
            let is_at_crossing = op == Op::LessOrEqual && rise > 0.0;
            let first = if is_at_crossing { crossing.ceil() } else { crossing.floor() + 1.0 };
            self.first = self.first.max(first);
            return Some((op != Op::Equal && rise > 0.0).into());
        }
        let settled = operands.iter().map(|&x| self.settled(x)).collect::<Option<Vec<_>>>()?;
        Some(test.with_operands(&settled))
    }
}

fn parts_of(x: Expr) -> Option<Vec<(f64, Expr)>> {
    let mut parts = Vec::new();
    linear_parts(x, |factor, part| parts.push((factor, part))).then_some(parts)
}

fn operand(x: Expr, op: Op, place: usize) -> Option<Expr> {
    (x.op() == Some(op)).then(|| x.operands()[place])
}

// The library's formulas branch to keep their digits. Their arguments are read off, and building the
// formula from those must then give the very same node.

/// The signs and arguments of the gamma functions in a log binomial coefficient.
fn as_choice(term: Expr) -> Option<Vec<(f64, Expr)>> {
    let successor = operand(operand(term, Op::Sub, 1)?, Op::Lgamma, 0)?;
    let lesser = operand(successor, Op::Add, 1)?;
    let (rest, k) = (operand(lesser, Op::Select, 1)?, operand(lesser, Op::Select, 2)?);
    let n = if k.is(0.0) { rest } else { operand(rest, Op::Sub, 0)? };
    (lchoose(n, k) == term).then(|| vec![(1.0, n + 1.0), (-1.0, rest + 1.0), (-1.0, k + 1.0)])
}

/// The same for a log rising factorial.
fn as_rising_factorial(term: Expr) -> Option<Vec<(f64, Expr)>> {
    let plain = operand(term, Op::Select, 2)?;
    let end = operand(operand(plain, Op::Sub, 0).unwrap_or(plain), Op::Lgamma, 0)?;
    let (a, b) = (operand(end, Op::Add, 0)?, operand(end, Op::Add, 1)?);
    let (x, _) = [(a, b), (b, a)].into_iter().find(|&(x, n)| log_rising_factorial(x, n) == term)?;
    Some(vec![(1.0, end), (-1.0, x)])
}
