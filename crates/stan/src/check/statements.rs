//! Checks statements.

use mcmc_compile::source::Problem;
use mcmc_model::factor::Addend;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::names::Role;
use super::scope::Origin;
use super::{Checked, Checker};
use crate::ir::{Expression, ExpressionKind, Printable, Statement, StatementKind};
use crate::syntax::ast::{self, Block, Name};

impl StatementKind {
    pub(super) fn at(self, span: Span) -> Statement {
        Statement { kind: self, span }
    }
}

impl<'a> Checker<'a> {
    /// Statements in a scope of their own.
    pub(super) fn scoped(&mut self, statements: &[ast::Statement<'a>]) -> Checked<Vec<Statement>> {
        self.in_scope(|checker| {
            let mut checked = Vec::with_capacity(statements.len());
            for statement in statements {
                checker.statement(statement, &mut checked)?;
            }
            Ok(checked)
        })
    }

    /// The body of a function, a loop or an `if`, without its braces.
    pub(super) fn branch(&mut self, body: &ast::Statement<'a>) -> Checked<Vec<Statement>> {
        match &body.kind {
            ast::StatementKind::Block(statements) => self.scoped(statements),
            _ => self.scoped(std::slice::from_ref(body)),
        }
    }

    /// Appends what `statement` becomes to `checked`.
    pub(super) fn statement(
        &mut self,
        statement: &ast::Statement<'a>,
        checked: &mut Vec<Statement>,
    ) -> Checked<()> {
        use ast::StatementKind as Kind;
        let span = statement.span;
        let kind = match &statement.kind {
            Kind::Declare(sized, declarators) => {
                return declarators
                    .iter()
                    .try_for_each(|one| self.declaration(sized, one, span, checked));
            }
            Kind::Assign { target, operator, value } => {
                return self.assignment(target, *operator, value, span, checked);
            }
            Kind::Tilde { call, truncation } => return self.tilde(call, truncation, span, checked),
            Kind::Increment(value) => {
                self.require_target("target +=", span)?;
                self.increment(value, Addend::Term)?
            }
            Kind::Call(call) => StatementKind::Call(self.void_call(call, span)?),
            Kind::If(condition, then, otherwise) => {
                let (condition, then) = (self.condition(condition)?, self.branch(then)?);
                let otherwise = otherwise.as_ref().map(|body| self.branch(body)).transpose()?;
                StatementKind::If(condition, then, otherwise.unwrap_or_default())
            }
            Kind::For { variable, lower, upper, body } => {
                self.for_range(*variable, lower, upper, body)?
            }
            Kind::ForEach { variable, container, body } => {
                self.for_each(*variable, container, body, checked)?
            }
            Kind::While(condition, body) => {
                StatementKind::While(self.condition(condition)?, self.loop_body(body)?)
            }
            Kind::Block(statements) => StatementKind::Block(self.scoped(statements)?),
            Kind::Break | Kind::Continue if self.frame.loops == 0 => {
                return Err(Problem::new(span, "`break` and `continue` are allowed only in loops"));
            }
            Kind::Break => StatementKind::Break,
            Kind::Continue => StatementKind::Continue,
            Kind::Return(value) => StatementKind::Return(self.returned(value.as_ref(), span)?),
            Kind::Print(parts) => StatementKind::Print(self.message(parts)?),
            Kind::Reject(parts) => StatementKind::Reject(self.message(parts)?),
            Kind::FatalError(parts) => StatementKind::FatalError(self.message(parts)?),
        };
        checked.push(kind.at(span));
        Ok(())
    }

    pub(super) fn require_target(&self, what: &str, span: Span) -> Checked<()> {
        if self.block == Block::Model || self.role == Role::Lp {
            return Ok(());
        }
        Err(Problem::new(span, format!("`{what}` is allowed only in `model` and `_lp` functions")))
    }

    pub(super) fn increment(
        &mut self,
        value: &ast::Expression<'a>,
        addend: Addend,
    ) -> Checked<StatementKind> {
        let value = self.expression(value)?;
        if let (Type::Tuple(_), _) = value.ty.innermost() {
            return Err(Problem::new(value.span, "a tuple cannot be added to the log density"));
        }
        if value.ty.is_complex() {
            let message = "a complex number cannot be added to the log density";
            return Err(Problem::new(value.span, message));
        }
        Ok(StatementKind::Increment(value, addend))
    }

    fn loop_body(&mut self, body: &ast::Statement<'a>) -> Checked<Vec<Statement>> {
        self.frame.loops += 1;
        let body = self.branch(body);
        self.frame.loops -= 1;
        body
    }

    fn for_range(
        &mut self,
        variable: Name<'a>,
        lower: &ast::Expression<'a>,
        upper: &ast::Expression<'a>,
        body: &ast::Statement<'a>,
    ) -> Checked<StatementKind> {
        let lower = self.expect(lower, &Type::Int, "the bound of a loop")?;
        let upper = self.expect(upper, &Type::Int, "the bound of a loop")?;
        self.in_scope(|checker| {
            let slot = checker.frame.declare(variable, Type::Int, Origin::Loop, false)?;
            let body = checker.loop_body(body)?;
            checker.counted_loop(slot, [lower, upper], body)
        })
    }

    fn for_each(
        &mut self,
        variable: Name<'a>,
        container: &ast::Expression<'a>,
        body: &ast::Statement<'a>,
        before: &mut Vec<Statement>,
    ) -> Checked<StatementKind> {
        let mut container = self.expression(container)?;
        let span = container.span;
        if container.ty.rank() == 0 {
            let message = format!("a loop needs a range or a container, not `{}`", container.ty);
            return Err(Problem::new(span, message).with_help("a range is written `1:N`"));
        }
        if container.ty.real_part() == Type::Matrix {
            container = self.library_call("to_vector", vec![container], span)?;
        }
        // As in Stan, each turn sees what earlier ones have assigned to the variable.
        if !matches!(container.kind, ExpressionKind::Variable(_)) {
            container = self.frame.keep(container, before);
        }
        self.each_index(&container, |checker, index| {
            checker.in_scope(|checker| {
                let element = container.at(index)?;
                let (ty, varies) = (element.ty.clone(), !checker.frame.is_data(&element));
                let slot = checker.frame.declare(variable, ty, Origin::Loop, varies)?;
                let mut body = checker.loop_body(body)?;
                body.insert(0, StatementKind::Let(slot, element).at(span));
                Ok(body)
            })
        })
    }

    /// `for (index in 1:size(container)) body(index)`
    pub(super) fn each_index(
        &mut self,
        container: &Expression,
        body: impl FnOnce(&mut Self, &Expression) -> Checked<Vec<Statement>>,
    ) -> Checked<StatementKind> {
        let (slot, span) = (self.frame.new_slot(false), container.span);
        Ok(StatementKind::For {
            slot,
            lower: Box::new(Expression::int(1, span)),
            upper: Box::new(self.size_of(container)?),
            body: body(self, &Expression::variable(slot, Type::Int, span))?,
        })
    }

    pub(super) fn size_of(&mut self, container: &Expression) -> Checked {
        self.library_call("size", vec![container.clone()], container.span)
    }

    fn returned(
        &mut self,
        value: Option<&ast::Expression<'a>>,
        span: Span,
    ) -> Checked<Option<Expression>> {
        let message = match (value, self.frame.result.clone()) {
            _ if self.block != Block::Functions => "`return` is allowed only in functions".into(),
            (None, None) => return Ok(None),
            (Some(value), Some(ty)) => return self.expect(value, &ty, "the result").map(Some),
            (None, Some(ty)) => format!("this function must return `{ty}`"),
            (Some(_), None) => "a `void` function cannot return a value".into(),
        };
        Err(Problem::new(span, message))
    }

    fn message(&mut self, parts: &[ast::Printable<'a>]) -> Checked<Vec<Printable>> {
        let part = |part: &ast::Printable<'a>| match part {
            ast::Printable::Text(text) => Ok(Printable::Text((*text).to_owned())),
            ast::Printable::Value(value) => self.expression(value).map(Printable::Value),
        };
        parts.iter().map(part).collect()
    }
}
