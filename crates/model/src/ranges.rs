//! Bounds on numbers that depend on parameters, by interval arithmetic.
//!
//! They let a loop up to an `int` parameter be unrolled, and spare the checks of most indices and
//! probabilities.

use mcmc_graph::{Expr, Op};

use crate::constraint::Transform;
use crate::context::{Context, Halt, Outcome};
use crate::value::Value;

/// The least and the greatest value.
pub type Interval = (f64, f64);

const ANY: Interval = (f64::NEG_INFINITY, f64::INFINITY);
/// How many operations back to look. Results are remembered, so long chains still resolve.
const MAX_DEPTH: usize = 32;

impl Context {
    /// Remembers the declared bounds of integer parameters.
    pub fn note_bounds(&mut self, value: &Value, transform: &Transform) {
        let Transform::Bounds { lower, upper } = transform else { return };
        let mut hull = |bound: &Option<Value>| match bound {
            Some(bound) => self.hull(&bound.scalars(), MAX_DEPTH),
            None => ANY,
        };
        let interval = (hull(lower).0, hull(upper).1);
        value.for_each(&mut |x| {
            self.intervals.insert(x, interval);
        });
    }

    /// Finite bounds on `x`, which are equal if its value is known.
    #[inline]
    pub fn range(&mut self, x: Expr) -> Outcome<Interval> {
        let (least, most) = self.known(x).map_or_else(|_| self.interval(x, MAX_DEPTH), |x| (x, x));
        if (most - least).is_finite() { Ok((least, most)) } else { Err(Halt::NeedsValues) }
    }

    /// Bounds on `x` wherever it is not NaN. They may be infinite.
    pub fn bounds(&mut self, x: Expr) -> Interval {
        self.interval(x, MAX_DEPTH)
    }

    fn hull(&mut self, values: &[Expr], depth: usize) -> Interval {
        // An int that was never assigned is the other arm of many a masked assignment.
        let assigned = values.iter().filter(|x| !x.is(i32::MIN.into()));
        assigned.fold((ANY.1, ANY.0), |(least, most), &x| {
            let (low, high) = self.interval(x, depth);
            (least.min(low), most.max(high))
        })
    }

    fn interval(&mut self, x: Expr, depth: usize) -> Interval {
        if let Some(known) = x.as_constant().map(|x| (x, x)).or(self.intervals.get(&x).copied()) {
            return known;
        }
        let Some(depth) = depth.checked_sub(1) else { return ANY };
        let operands = x.operands();
        let mut of = |place: usize| self.interval(operands[place], depth);
        let interval = match x.op() {
            Some(Op::Less | Op::LessOrEqual | Op::Equal) => (0.0, 1.0),
            Some(Op::Neg) => (-of(0).1, -of(0).0),
            Some(Op::Add) => (of(0).0 + of(1).0, of(0).1 + of(1).1),
            Some(Op::Sub) => (of(0).0 - of(1).1, of(0).1 - of(1).0),
            // `max` turns the NaN of zero times infinity into zero.
            Some(Op::Mul) if of(0).0 >= 0.0 && of(1).0 >= 0.0 => {
                ((of(0).0 * of(1).0).max(0.0), (of(0).1 * of(1).1).max(0.0))
            }
            Some(Op::InvLogit) => (0.0, 1.0),
            Some(Op::LogPhi) => (f64::NEG_INFINITY, 0.0),
            Some(Op::Exp) => (0.0, if of(0).1 <= 0.0 { 1.0 } else { ANY.1 }),
            Some(Op::Expm1) => (-1.0, if of(0).1 <= 0.0 { 0.0 } else { ANY.1 }),
            Some(Op::Square | Op::Pow) if of(0).0 >= 0.0 => {
                let shrinks = of(0).1 <= 1.0 && of(operands.len() - 1).0 >= 0.0;
                (0.0, if shrinks { 1.0 } else { ANY.1 })
            }
            Some(Op::Square | Op::Abs | Op::Sqrt) => (0.0, ANY.1),
            Some(Op::Min) => (of(0).0.min(of(1).0), of(0).1.min(of(1).1)),
            Some(Op::Max) => (of(0).0.max(of(1).0), of(0).1.max(of(1).1)),
            Some(Op::Select | Op::Pick) => self.hull(&operands[1..], depth),
            _ => ANY,
        };
        self.intervals.insert(x, interval);
        interval
    }
}
