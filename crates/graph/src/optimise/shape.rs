//! The program that the rows of a loop share.

use crate::{Expr, Op};

/// What rows have in common: a small program in postfix order. Its *leaves* are the affine
/// functions of shared nodes, plain numbers included, and each row has its own.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shape(pub Vec<Operand>);

/// A step of a [`Shape`], which works on a stack of values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    /// Pushes the next leaf.
    Leaf,
    /// Pushes the result of an earlier `Apply`, counted from 0.
    Again(u16),
    /// Applies an operation to the top `operands` values. `Add` takes any number.
    Apply { op: Op, detail: u32, operands: u32 },
    /// Multiplies the top value by the next leaf.
    Scale,
    /// Multiplies the top value by a constant.
    Times(Expr),
}
