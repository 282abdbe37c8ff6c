//! Scalar expressions, and the algebra applied as they are built.

mod arithmetic;
mod collections;
mod functions;
mod rebuild;

use std::fmt;

use crate::graph::{self, Attachment, NodeId};
use crate::{Op, matrix, op};

/// Nodes are stored as NaNs with this prefix, which no constant has.
const NODE_TAG: u64 = 0x7ffc_0000 << 32;

/// A real number: a constant, or a node of the current [`Graph`](crate::Graph).
///
/// Operations on constants give constants and need no graph. `==` says whether two expressions are
/// the same one; to compare their values, use [`Expr::equals`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Expr(u64);

impl Expr {
    /// Zero, and false.
    pub const ZERO: Expr = Expr::constant(0.0);
    /// One, and true.
    pub const ONE: Expr = Expr::constant(1.0);
    /// Not a number.
    pub const NAN: Expr = Expr::constant(f64::NAN);
    /// Positive infinity.
    pub const INFINITY: Expr = Expr::constant(f64::INFINITY);
    /// Negative infinity.
    pub const NEG_INFINITY: Expr = Expr::constant(f64::NEG_INFINITY);

    /// A constant.
    #[inline]
    pub const fn constant(value: f64) -> Expr {
        Expr(if value.is_nan() { f64::NAN } else { value }.to_bits())
    }

    /// The input with this number.
    pub fn input(number: usize) -> Expr {
        graph::write(|graph| graph.intern(Op::Input, number as u32, &[]))
    }

    /// The value, if this is a constant.
    #[inline]
    pub fn as_constant(self) -> Option<f64> {
        self.is_constant().then(|| f64::from_bits(self.0))
    }

    /// Whether this is a constant.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 >> 32 != NODE_TAG >> 32
    }

    /// Whether this is the constant `value`.
    #[inline]
    pub fn is(self, value: f64) -> bool {
        f64::from_bits(self.0) == value
    }

    /// The operation that gives this expression, unless it is a constant.
    pub fn op(self) -> Option<Op> {
        self.id().map(|id| graph::read(|graph| graph.op(id)))
    }

    /// The operands of [`Expr::op`].
    pub fn operands(self) -> Vec<Expr> {
        self.id().map_or(Vec::new(), |id| graph::read(|graph| graph.operands(id).to_vec()))
    }

    /// The number of the input that this is, if it is one.
    pub fn as_input(self) -> Option<usize> {
        let id = self.id()?;
        graph::read(|graph| (graph.op(id) == Op::Input).then(|| graph.detail(id) as usize))
    }

    #[inline]
    pub(crate) const fn node(id: NodeId) -> Expr {
        Expr(NODE_TAG | id as u64)
    }

    #[inline]
    pub(crate) fn id(self) -> Option<NodeId> {
        (!self.is_constant()).then_some(self.0 as NodeId)
    }

    #[inline]
    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    /// The operands, if this is the result of `op` and has `N` of them.
    #[inline]
    pub(crate) fn split<const N: usize>(self, op: Op) -> Option<[Expr; N]> {
        let id = self.id()?;
        graph::read(|graph| (graph.op(id) == op).then(|| graph.operands(id).try_into().ok())?)
    }

    /// `op` on a fixed number of operands: folded if all are constant, and otherwise simplified.
    #[inline(always)]
    pub(crate) fn apply<const N: usize>(op: Op, operands: [Expr; N]) -> Expr {
        if operands.iter().all(|operand| operand.is_constant()) {
            Expr::constant(op.fold(&operands.map(|operand| f64::from_bits(operand.0))))
        } else {
            Expr::simplified(op, &operands).unwrap_or_else(|| Expr::intern(op, &operands))
        }
    }

    pub(crate) fn intern(op: Op, operands: &[Expr]) -> Expr {
        graph::write(|graph| graph.intern(op, 0, operands))
    }

    /// Identities that hold for every value, NaN and infinities too, up to rounding.
    fn simplified(op: Op, operands: &[Expr]) -> Option<Expr> {
        let negated = |x: Expr| x.split(Op::Neg).map(|[x]| x);
        let root = |x: Expr| x.split(Op::Sqrt).map(|[x]| x);
        Some(match (op, operands) {
            (Op::Neg, &[x]) => negated(x)?,
            (Op::Square, &[x]) if let Some(x) = root(x) => Expr::apply(Op::NonNegative, [x]),
            (Op::Square | Op::Abs | Op::ExpNegAbs, &[x]) => Expr::apply(op, [negated(x)?]),
            (Op::Log, &[x]) if let Some(x) = root(x) => 0.5 * x.log(),
            (Op::Log, &[x]) if let Some([x]) = x.split(Op::InvLogit) => -(-x).log1p_exp(),
            (Op::Log, &[x]) => x.split::<1>(Op::Exp)?[0],
            (Op::Log1p, &[x])
                if let Some([log_p]) = negated(x).and_then(|p| p.split(Op::Exp))
                    && let Some([z]) = log_p.split(Op::LogPhi) =>
            {
                (-z).log_phi()
            }
            (Op::Log1p, &[x]) => -negated(x)?.split::<1>(Op::InvLogit)?[0].log1p_exp(),
            (Op::Add | Op::Mul, &[a, b]) if a.id() > b.id() => Expr::apply(op, [b, a]),
            (Op::Add, &[a, b]) if a.is(0.0) => b,
            (Op::Sub, &[a, b]) if b.is(0.0) => a,
            (Op::Sub, &[a, b]) if a.is(0.0) => -b,
            (Op::Mul, &[a, b]) if a.is(1.0) => b,
            (Op::Mul, &[a, b]) if a.is(-1.0) => -b,
            (Op::Mul, &[a, b]) if a == b => a.square(),
            (Op::MulOrZero, &[a, _]) if a.is(0.0) => Expr::ZERO,
            (Op::MulOrZero, &[a, b]) => {
                (a.is_constant() || b.as_constant().is_some_and(f64::is_finite)).then(|| a * b)?
            }
            (Op::Div, &[a, b]) if b.is(1.0) => a,
            (Op::Div, &[a, b]) if a.is(1.0) => b.recip(),
            (Op::LogSumExp | Op::Max, &[a, b]) if a.is(f64::NEG_INFINITY) => b,
            (Op::LogSumExp | Op::Max, &[a, b]) if b.is(f64::NEG_INFINITY) => a,
            (Op::Select, &[_, yes, no]) if yes == no => yes,
            (Op::Select, &[test, yes, no]) => {
                if test.as_constant()? != 0.0 {
                    yes
                } else {
                    no
                }
            }
            _ => return None,
        })
    }

    /// Any operation but a call or its output, with all its simplifications.
    pub(crate) fn build(op: Op, detail: u32, operands: &[Expr]) -> Expr {
        let attachment = || graph::read(|graph| graph.attached(detail).clone());
        match (op, operands) {
            (Op::Input, _) => Expr::input(detail as usize),
            (Op::Sum, _) => Expr::sum(operands.iter().copied()),
            (Op::Linear | Op::Dot, [offset, pairs @ ..]) => {
                Expr::offset_dot(*offset, pairs.chunks(2).map(|pair| (pair[0], pair[1])))
            }
            (Op::Pick, [index, options @ ..]) => index.pick(options),
            (Op::Special | Op::Random, _) => match attachment() {
                Attachment::Special(special) => Expr::special(special, operands),
                Attachment::DrawFunction(sampler) => {
                    Expr::random(sampler, operands[0], &operands[1..])
                }
                Attachment::Routine(_) => unreachable!("only a call has a routine"),
            },
            (Op::Bundle, _) => Expr::intern(op, operands),
            (Op::DataRow, &[bundle]) => matrix::rebuild(detail, bundle),
            (Op::Pow, &[base, exponent]) => base.pow(exponent),
            (_, &[x]) => Expr::apply(op, [x]),
            (_, &[a, b]) => Expr::apply(op, [a, b]),
            (_, &[a, b, c]) => Expr::apply(op, [a, b, c]),
            _ => unreachable!("{op:?} does not take {} operands", operands.len()),
        }
    }

    /// The option at the place that this names, counted from 1, or NaN if there is none.
    pub fn pick(self, options: &[Expr]) -> Expr {
        match self.as_constant() {
            Some(index) => op::picked(index, options.len()).map_or(Expr::NAN, |at| options[at]),
            None => Expr::intern(Op::Pick, &[&[self], options].concat()),
        }
    }
}

impl Default for Expr {
    fn default() -> Self {
        Expr::ZERO
    }
}

impl From<f64> for Expr {
    #[inline]
    fn from(value: f64) -> Self {
        Expr::constant(value)
    }
}

impl From<bool> for Expr {
    #[inline]
    fn from(truth: bool) -> Self {
        Expr::constant(f64::from(truth))
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id() {
            Some(id) => write!(f, "%{id}"),
            None => write!(f, "{:?}", f64::from_bits(self.0)),
        }
    }
}

/// For messages: a constant as a number, and anything else as `?`.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_constant() {
            Some(x) if x != 0.0 && !(1e-5..1e16).contains(&x.abs()) => write!(f, "{x:e}"),
            Some(x) => write!(f, "{x}"),
            None => f.write_str("?"),
        }
    }
}
