//! Checks assignments: plain, compound, unpacking, and `jacobian +=`.

use mcmc_compile::source::Problem;
use mcmc_model::factor::Addend;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::expressions::all_single;
use super::names::Role;
use super::scope::Origin;
use super::{Checked, Checker};
use crate::ir::{Access, Expression, ExpressionKind, Statement, StatementKind};
use crate::syntax::ast::{self, Name, Operator};

impl<'a> Checker<'a> {
    pub(super) fn assignment(
        &mut self,
        target: &ast::Expression<'a>,
        operator: Option<Operator>,
        value: &ast::Expression<'a>,
        span: Span,
        statements: &mut Vec<Statement>,
    ) -> Checked<()> {
        if matches!(*target.kind, ast::ExpressionKind::Variable("jacobian"))
            && operator.is_some_and(|operator| operator.symbol == "+")
            && !self.frame.contains("jacobian")
        {
            self.require_role(Role::Jacobian, Name { text: "jacobian +=", span: target.span })?;
            statements.push(self.increment(value, Addend::Jacobian)?.at(span));
            return Ok(());
        }
        let mut value = self.expression(value)?;
        if let Some(operator) = operator {
            let old = self.expression(target)?;
            value = self.operation(operator, vec![old, value], span)?;
        }
        self.assign(target, value, span, statements)
    }

    fn assign(
        &mut self,
        target: &ast::Expression<'a>,
        value: Expression,
        span: Span,
        statements: &mut Vec<Statement>,
    ) -> Checked<()> {
        if let ast::ExpressionKind::Tuple(targets) = &*target.kind {
            if !matches!(&value.ty, Type::Tuple(members) if members.len() == targets.len()) {
                let message = format!("`{}` cannot be unpacked into {}", value.ty, targets.len());
                return Err(Problem::new(value.span, message + " variables"));
            }
            let tuple = self.frame.keep(value, statements);
            return targets.iter().zip(1..).try_for_each(|(target, number)| {
                self.assign(target, tuple.clone().member(number, tuple.span)?, span, statements)
            });
        }
        let name = self.writable(target)?;
        let mut part = self.expression(target)?;
        let is_whole = matches!(part.kind, ExpressionKind::Variable(_));
        let what = format!("the value for {}`{name}`", if is_whole { "" } else { "this part of " });
        let value = value.converted(&part.ty, &what)?;
        let mut path = Vec::new();
        while let ExpressionKind::Part(whole, access) = part.kind {
            if !path.is_empty() && matches!(&access, Access::Index(indices) if !all_single(indices))
            {
                let message =
                    "on the left of `=`, only the last brackets may hold a range or an array";
                return Err(Problem::new(target.span, message).with_help("write `a[i, j]`"));
            }
            path.push(access);
            part = *whole;
        }
        path.reverse();
        let variable = self.variable(name, span)?;
        let (slot, is_stored) = (variable.slot, matches!(variable.origin, Origin::Stored(_)));
        statements.push(StatementKind::Assign { slot, path, value, is_stored }.at(span));
        Ok(())
    }

    /// The name of the variable that `target` is a part of, if it may be assigned here.
    fn writable(&self, target: &ast::Expression<'a>) -> Checked<&'a str> {
        use ast::ExpressionKind as Kind;
        let name = match &*target.kind {
            Kind::Variable(name) => *name,
            Kind::Index(whole, _) | Kind::Member(whole, _) => return self.writable(whole),
            _ => {
                return Err(Problem::new(
                    target.span,
                    "only a variable or a part of one can be assigned",
                ));
            }
        };
        let reason = match self.variable(name, target.span)?.origin {
            Origin::Declared(block) | Origin::Stored(block) if block == self.block => {
                return Ok(name);
            }
            Origin::Declared(block) | Origin::Stored(block) => {
                format!("it belongs to the `{}` block", block.name())
            }
            Origin::Argument => "it is an argument".into(),
            Origin::Loop => "it is the variable of a loop".into(),
        };
        Err(Problem::new(target.span, format!("`{name}` cannot be assigned, because {reason}")))
    }
}
