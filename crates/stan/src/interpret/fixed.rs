//! Indices that no parameter can change.
//!
//! On the slow path every integer is a plain number, so only its expression shows whether an index
//! out of range is a point to reject or a mistake in the model.

use mcmc_model::context::Halt;

use super::Interpreter;
use crate::ir::{Access, Expression, ExpressionKind, Index, Slot, StatementKind};

impl Interpreter<'_> {
    /// Makes a mistake of an index that is out of range whatever the parameters are.
    #[cold]
    pub(super) fn judge_indices(&self, halt: Halt, path: &[Access]) -> Halt {
        match halt {
            Halt::Reject(message) if path.iter().all(|access| self.is_fixed_access(access)) => {
                Halt::Invalid(message)
            }
            halt => halt,
        }
    }

    /// Whether it is made of literals, data and the counters of loops with such bounds.
    pub(super) fn is_fixed(&self, expression: &Expression) -> bool {
        match &expression.kind {
            ExpressionKind::Int(_) => true,
            ExpressionKind::Variable(slot) => {
                self.locals[self.frame.base + slot].is_fixed || self.is_data(self.frame.base + slot)
            }
            ExpressionKind::Part(whole, at) => self.is_fixed(whole) && self.is_fixed_access(at),
            ExpressionKind::Library { function, arguments, .. } => {
                !function.name().ends_with("_rng") && arguments.iter().all(|x| self.is_fixed(x))
            }
            ExpressionKind::Array(items) => items.iter().all(|item| self.is_fixed(item)),
            _ => false,
        }
    }

    fn is_fixed_access(&self, access: &Access) -> bool {
        let Access::Index(indices) = access else { return true };
        indices.iter().all(|index| match index {
            Index::Single(index) | Index::Multiple(index) => self.is_fixed(index),
            Index::Range(lower, upper) => lower.iter().chain(upper).all(|end| self.is_fixed(end)),
        })
    }

    fn is_data(&self, slot: Slot) -> bool {
        let transformed = self.program.transformed_data.iter().filter_map(|one| match &one.kind {
            StatementKind::Declare(declaration) => Some(&**declaration),
            _ => None,
        });
        self.program.data.iter().chain(transformed).any(|declaration| declaration.slot == slot)
    }
}
