//! Which nodes can be NaN or infinite, and where a NaN is sure to show.
//!
//! A NaN in a log density rejects the point, so no rewrite may lose one.

use crate::graph::{self, Graph};
use crate::node_map::NodeMap;
use crate::{Expr, Op};

/// What a value is for all finite inputs, short of overflow and underflow. Each case includes
/// those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Range {
    Positive,
    NonNegative,
    Finite,
    Unknown,
}

use Range::{Finite, NonNegative, Positive, Unknown};

impl Range {
    #[inline]
    fn plus(self, other: Range) -> Range {
        if self.max(other) <= NonNegative { self.min(other) } else { self.max(other) }
    }

    #[inline]
    fn gives(self, result: Range, if_at_most: Range) -> Range {
        if self <= if_at_most { result } else { Unknown }
    }
}

impl Graph {
    #[inline]
    pub(crate) fn range(&self, x: Expr) -> Range {
        match (x.id(), f64::from_bits(x.bits())) {
            (Some(id), _) => self.range_of_node(id),
            (_, x) if !x.is_finite() => Unknown,
            (_, x) if x > 0.0 => Positive,
            (_, 0.0) => NonNegative,
            _ => Finite,
        }
    }

    #[inline]
    pub(crate) fn may_fail(&self, x: Expr) -> bool {
        self.range(x) == Unknown
    }

    /// The range of `op` on `x`.
    #[inline]
    pub(crate) fn derive_range(&self, op: Op, x: &[Expr]) -> Range {
        let of = |place: usize| self.range(x[place]);
        let ranges = |from: usize| x[from..].iter().map(|&x| self.range(x));
        match op {
            Op::Input | Op::Shift => Finite,
            Op::Less | Op::LessOrEqual | Op::Equal => NonNegative,
            Op::Exp | Op::ExpNegAbs | Op::InvLogit | Op::Log1pExp => of(0).gives(Positive, Finite),
            Op::Abs | Op::Square => of(0).gives(of(0).min(NonNegative), Finite),
            Op::Sqrt | Op::NonNegative => of(0).gives(of(0), NonNegative),
            Op::Log1p => of(0).gives(of(0), NonNegative),
            Op::Recip => of(0).gives(Positive, Positive),
            Op::Log | Op::Lgamma | Op::Digamma => of(0).gives(Finite, Positive),
            Op::Neg | Op::Expm1 | Op::Tanh | Op::LogPhi | Op::Floor => of(0).max(Finite),
            Op::Sub | Op::LogSumExp => of(0).max(of(1)).max(Finite),
            Op::Mul | Op::MulOrZero | Op::Min | Op::Max => of(0).max(of(1)),
            Op::Div if x[1].as_constant().is_some_and(f64::is_normal) => of(0).max(of(1)),
            Op::Div => of(1).gives(of(0), Positive),
            Op::Pow => of(0).gives(of(1).gives(Positive, Finite), Positive),
            Op::Bundle | Op::DataRow => ranges(0).fold(Finite, Range::max),
            Op::Select => of(1).max(of(2)),
            Op::Add | Op::Sum => ranges(0).fold(NonNegative, Range::plus),
            Op::Linear | Op::Dot => x[1..]
                .chunks_exact(2)
                .fold(of(0), |sum, pair| sum.plus(self.range(pair[0]).max(self.range(pair[1])))),
            _ => Unknown,
        }
    }
}

impl Expr {
    /// Whether this can be NaN or infinite for finite inputs, other than by overflow or underflow.
    #[inline]
    pub fn may_fail(self) -> bool {
        match self.as_constant() {
            Some(x) => !x.is_finite(),
            None => graph::read(|graph| graph.may_fail(self)),
        }
    }
}

/// A test of whether a NaN in a node is sure to make one of `results` NaN.
pub fn spoilers(results: &[Expr]) -> impl Fn(Expr) -> bool + use<> {
    use Op::*;
    let mut spoils = NodeMap::new(false);
    graph::read(|graph| {
        let may_hide = |id| {
            let op = graph.op(id);
            matches!(op, Less | LessOrEqual | Equal | Select | Pick | Min | Max | Shift | Require)
                || matches!(op, MulOrZero | Pow | Special | Random | Call)
        };
        graph.cone(results.iter().copied(), may_hide).into_iter().for_each(|id| spoils[id] = true);
    });
    move |x| x.id().is_some_and(|id| spoils[id])
}
