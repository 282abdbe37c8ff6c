//! Interval arithmetic, which proves the checks that the unknowns' domains make needless.
//!
//! A normal density asks whether its scale is positive. That question must not count as a term of
//! the scale's full conditional, while a bound that really cuts the support must.

use mcmc_graph::{Expr, Op};
use mcmc_model::linear::{cholesky, diagonal, from_triangle};

use super::terms::linear_parts;
use super::traversal::{Table, bottom_up};
use crate::joint::{Domain, Unknown};

/// Stand-ins for infinity and for the least positive number, whose squares can be represented.
const HUGE: f64 = 1e100;
const TINY: f64 = 1e-100;

/// The values that an expression can take. The ends are NaN if it may be NaN.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// Whether it takes whole values only.
    pub whole: bool,
}

impl Interval {
    const UNKNOWN: Self = Self { low: f64::NAN, high: f64::NAN, whole: false };

    fn point(value: f64) -> Self {
        Self { low: value, high: value, whole: value.fract() == 0.0 }
    }

    fn spanning<const N: usize>(values: [f64; N], whole: bool) -> Self {
        if values.iter().any(|value| value.is_nan()) {
            return Self::UNKNOWN;
        }
        let low = values.into_iter().fold(f64::INFINITY, f64::min);
        Self { low, high: values.into_iter().fold(f64::NEG_INFINITY, f64::max), whole }
    }

    fn truth(always: bool, never: bool) -> Self {
        Self { low: always.into(), high: (!never).into(), whole: true }
    }

    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub fn is_truth_value(self) -> bool {
        self.whole && self.low >= 0.0 && self.high <= 1.0
    }

    /// The image under a monotone function.
    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::spanning([function(self.low), function(self.high)], false)
    }

    fn corners(self, other: Self, whole: bool, function: impl Fn(f64, f64) -> f64) -> Self {
        if !(self.is_finite() && other.is_finite()) {
            return Self::UNKNOWN;
        }
        let ends = |a| [function(a, other.low), function(a, other.high)];
        let ([a, b], [c, d]) = (ends(self.low), ends(self.high));
        Self::spanning([a, b, c, d], whole && self.whole && other.whole)
    }

    fn plus(self, other: Self) -> Self {
        self.corners(other, true, |a, b| a + b)
    }

    fn times(self, other: Self) -> Self {
        let product = self.corners(other, true, |a, b| a * b);
        let is_zero = |factor: Self| factor.low == 0.0 && factor.high == 0.0;
        if product.is_finite() && (is_zero(self) || is_zero(other)) {
            Self::point(0.0)
        } else {
            product
        }
    }

    fn over(self, other: Self) -> Self {
        if other.abs().low > 0.0 { self.corners(other, false, |a, b| a / b) } else { Self::UNKNOWN }
    }

    fn hull(self, other: Self) -> Self {
        Self::spanning([self.low, self.high, other.low, other.high], self.whole && other.whole)
    }

    fn abs(self) -> Self {
        Self::spanning(
            [self.low.max(-self.high).max(0.0), self.low.abs(), self.high.abs()],
            self.whole,
        )
    }
}

/// The intervals of a graph's nodes while every unknown is in its domain.
pub struct Intervals {
    known: Table<Interval>,
}

impl Intervals {
    pub fn new(unknowns: &[Unknown]) -> Self {
        let mut intervals = Self { known: Table(Vec::new()) };
        for unknown in unknowns {
            let interval = match unknown.domain {
                Domain::Real(lower, upper) => {
                    let inward = |end: f64| if end == 0.0 { TINY } else { end.next_up() };
                    let low = inward(intervals.of(lower).low.max(-HUGE));
                    let high = -inward(-intervals.of(upper).high.min(HUGE));
                    Interval::spanning([low, high], false)
                }
                Domain::Integer(lower, upper) => Interval {
                    low: intervals.of(lower).low.max(i32::MIN.into()).ceil(),
                    high: intervals.of(upper).high.min(i32::MAX.into()).floor(),
                    whole: true,
                },
                Domain::Simplex => Interval { low: TINY, high: 1.0, whole: false },
                Domain::PositiveDefinite(_) => Interval::spanning([-HUGE, HUGE], false),
            };
            let values = unknown.values();
            values.iter().for_each(|&value| intervals.known.set(value, interval));
            if unknown.domain == Domain::Simplex {
                intervals.known.set(Expr::sum(values), Interval::point(1.0));
            } else if let Domain::PositiveDefinite(size) = unknown.domain {
                let matrix = from_triangle(size, &values);
                for positive in diagonal(&matrix).chain(diagonal(&cholesky(&matrix))) {
                    intervals.known.set(positive, Interval::spanning([TINY, HUGE], false));
                }
            }
        }
        intervals
    }

    /// For an input that is no unknown.
    pub fn assume(&mut self, input: Expr, interval: Interval) {
        self.known.set(input, interval);
    }

    pub fn of(&mut self, expr: Expr) -> Interval {
        let is_done = |this: &Self, node| this.known.get(node).is_some();
        bottom_up(self, expr, is_done, |this, node, operands| {
            let interval = this.derive(node, &operands);
            this.known.set(node, interval);
        });
        self.look_up(expr)
    }

    /// An expression with the same value as `node`, without a check that cannot fail.
    pub fn simplify(&mut self, node: Expr) -> Expr {
        let interval = self.of(node);
        if interval.whole && interval.low == interval.high {
            return interval.low.into();
        }
        match node.op() {
            Some(Op::Abs | Op::NonNegative) => {
                let operand = node.operands()[0];
                if self.of(operand).low >= 0.0 { operand } else { node }
            }
            _ => node,
        }
    }

    fn look_up(&self, expr: Expr) -> Interval {
        let known = || self.known.get(expr).unwrap_or(Interval::UNKNOWN);
        expr.as_constant().map_or_else(known, Interval::point)
    }

    fn derive(&self, node: Expr, operands: &[Expr]) -> Interval {
        let Some(op) = node.op() else { return self.look_up(node) };
        // A quotient is not rounded as the product with the reciprocal is.
        if let Some(parts) = linear_parts(op, operands).filter(|_| op != Op::Div) {
            let scaled = parts.into_iter().map(|(k, x)| Interval::point(k).times(self.look_up(x)));
            return scaled.fold(Interval::point(0.0), Interval::plus);
        }
        let x: Vec<Interval> = operands.iter().map(|&operand| self.look_up(operand)).collect();
        match (op, &x[..]) {
            (Op::Dot, [offset, pairs @ ..]) => {
                pairs.chunks(2).fold(*offset, |sum, pair| sum.plus(pair[0].times(pair[1])))
            }
            (Op::Equal, [x, _]) if operands[0] == operands[1] => {
                Interval::truth(!x.low.is_nan(), false)
            }
            (Op::Select, &[_, yes, no]) => yes.hull(no),
            (Op::Pick, [index, options @ ..])
                if index.low >= 1.0 && index.high <= options.len() as f64 =>
            {
                options.iter().copied().fold(options[0], Interval::hull)
            }
            (_, &[x]) => unary(op, x),
            (_, &[a, b]) => binary(op, a, b),
            _ => Interval::UNKNOWN,
        }
    }
}

fn unary(op: Op, x: Interval) -> Interval {
    // Only arguments with no real bound are taken to stay clear of underflow and overflow.
    let exp = |x: f64| match x {
        ..-1e4 => TINY,
        1e4.. => HUGE,
        _ => libm::exp(x),
    };
    match op {
        Op::Abs => x.abs(),
        Op::Square => x.abs().times(x.abs()),
        Op::Sqrt => x.map(f64::sqrt),
        Op::Recip => Interval::point(1.0).over(x),
        Op::Exp => x.map(exp).hull(x.map(|end| exp(end.clamp(-230.0, 230.0)))),
        Op::Log => x.map(libm::log),
        Op::Log1p => x.map(libm::log1p),
        Op::Log1pExp => x.map(|x| if x > 40.0 { x } else { libm::log1p(exp(x)) }),
        Op::InvLogit => x.map(|x| 1.0 / (1.0 + exp(-x))),
        Op::Tanh => x.map(libm::tanh),
        Op::Floor => Interval { whole: x.is_finite(), ..x.map(f64::floor) },
        Op::NonNegative if x.low >= 0.0 => x,
        Op::Require if x.abs().low > 0.0 => Interval::point(0.0),
        _ => Interval::UNKNOWN,
    }
}

fn binary(op: Op, a: Interval, b: Interval) -> Interval {
    let extreme = |pick: fn(f64, f64) -> f64| match a.hull(b) {
        hull if hull.low.is_nan() => hull,
        hull => Interval { low: pick(a.low, b.low), high: pick(a.high, b.high), ..hull },
    };
    match op {
        Op::Mul | Op::MulOrZero => a.times(b),
        Op::Div => a.over(b),
        Op::Quotient => Interval { whole: a.over(b).is_finite(), ..a.over(b).map(f64::trunc) },
        Op::Pow if a.low > 0.0 => a.corners(b, false, libm::pow),
        Op::Min => extreme(f64::min),
        Op::Max => extreme(f64::max),
        Op::Less => Interval::truth(a.high < b.low, a.low >= b.high),
        Op::LessOrEqual => Interval::truth(a.high <= b.low, a.low > b.high),
        Op::Equal => {
            let same_point = a.whole && b.whole && a.low == b.high && a.high == b.low;
            Interval::truth(same_point, a.high < b.low || b.high < a.low)
        }
        _ => Interval::UNKNOWN,
    }
}
