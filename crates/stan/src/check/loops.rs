//! Loops whose upper bound can change as they run. Stan reads that bound before each turn.

use mcmc_model::types::Type;

use super::names::Role;
use super::{Checked, Checker};
use crate::ir::{Access, Expression, ExpressionKind, Index, Slot, Statement, StatementKind};

impl Checker<'_> {
    /// `for (slot in lower:upper) body`, which becomes a `while` if `upper` can change.
    pub(super) fn counted_loop(
        &mut self,
        slot: Slot,
        [lower, upper]: [Expression; 2],
        mut body: Vec<Statement>,
    ) -> Checked<StatementKind> {
        if !self.may_change(&upper, &body) {
            let (lower, upper) = (Box::new(lower), Box::new(upper));
            return Ok(StatementKind::For { slot, lower, upper, body });
        }
        let (counter, span) = (self.frame.new_slot(false), upper.span);
        let next = Expression::variable(counter, Type::Int, span);
        let test = self.library_call("logical_lte", vec![next.clone(), upper], span)?;
        let after = self.library_call("add", vec![next.clone(), Expression::int(1, span)], span)?;
        let count = [StatementKind::Let(slot, next), StatementKind::Let(counter, after)];
        body.splice(..0, count.map(|kind| kind.at(span)));
        let whole = [StatementKind::Let(counter, lower), StatementKind::While(test, body)];
        Ok(StatementKind::Block(whole.map(|kind| kind.at(span)).into()))
    }

    /// Whether `x` can have another value after a run of `body`.
    fn may_change(&self, x: &Expression, body: &[Statement]) -> bool {
        let any = |all: &[Expression]| all.iter().any(|x| self.may_change(x, body));
        let has_effects = |name: &str| matches!(Role::of(name), Role::Rng | Role::Lp);
        match &x.kind {
            ExpressionKind::Int(_) | ExpressionKind::Real(_) => false,
            ExpressionKind::Variable(slot) => assigns(body, *slot),
            ExpressionKind::Promote(inner) | ExpressionKind::Part(inner, Access::Member(_)) => {
                self.may_change(inner, body)
            }
            // An assignment keeps the sizes of its variable.
            ExpressionKind::Library { function, arguments, .. }
                if ["size", "rows", "cols", "num_elements"].contains(&function.name())
                    && matches!(arguments[0].kind, ExpressionKind::Variable(_)) =>
            {
                false
            }
            ExpressionKind::Library { function, arguments, .. } => {
                has_effects(function.name()) || any(arguments)
            }
            ExpressionKind::Call(call) => {
                let mut known = self.prototypes.iter();
                let is_called = |all: &Vec<super::functions::Prototype>| {
                    all.iter().any(|prototype| prototype.index == call.function)
                };
                known.any(|(name, all)| has_effects(name) && is_called(all)) || any(&call.arguments)
            }
            ExpressionKind::And(sides) | ExpressionKind::Or(sides) => any(&sides[..]),
            ExpressionKind::Conditional(parts) => any(&parts[..]),
            ExpressionKind::Part(whole, Access::Index(indices)) => {
                let changes = |x: &Expression| self.may_change(x, body);
                changes(whole)
                    || indices.iter().any(|index| match index {
                        Index::Single(x) | Index::Multiple(x) => changes(x),
                        Index::Range(from, to) => from.iter().chain(to).any(changes),
                    })
            }
            ExpressionKind::Array(all) | ExpressionKind::Row(all) | ExpressionKind::Tuple(all) => {
                any(all)
            }
            ExpressionKind::Target | ExpressionKind::Solve(_) => true,
        }
    }
}

/// Whether a statement of `body` assigns to the variable or a part of it.
fn assigns(body: &[Statement], variable: Slot) -> bool {
    body.iter().any(|statement| match &statement.kind {
        StatementKind::Assign { slot, .. } => *slot == variable,
        StatementKind::If(_, yes, no) => assigns(yes, variable) || assigns(no, variable),
        StatementKind::Block(body)
        | StatementKind::While(_, body)
        | StatementKind::For { body, .. } => assigns(body, variable),
        _ => false,
    })
}
