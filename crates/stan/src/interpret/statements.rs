//! Statements.

use mcmc_graph::Expr;
use mcmc_model::context::Halt;
use mcmc_model::factor::Addend;
use mcmc_model::span::{Located, Span};
use mcmc_model::value::Value;

use super::expressions::Use;
use super::{Interpreter, indexing};
use crate::ir::{Access, Expression, Printable, Slot, Statement, StatementKind};

/// A message gives only the size of a value with more scalars.
const MAX_PRINTED: usize = 1_000_000;

impl Interpreter<'_> {
    /// Runs statements for as long as some lane does.
    pub fn run(&mut self, statements: &[Statement]) -> Located<()> {
        for statement in statements {
            if self.context.running.is(0.0) {
                break;
            }
            self.count_work(1, statement.span)?;
            self.confine_failure(|this| this.statement(statement))?;
        }
        Ok(())
    }

    fn statement(&mut self, &Statement { ref kind, span }: &Statement) -> Located<()> {
        match kind {
            StatementKind::Declare(declaration) => self.declare(declaration)?,
            StatementKind::Let(slot, value) => {
                let value = self.evaluate(value)?;
                self.set(*slot, value);
            }
            StatementKind::Assign { slot, path, value, is_stored } => {
                let value = self.evaluate(value)?;
                self.count_elements(&value, span)?;
                if let Some(trail) = &mut self.journal.trail {
                    trail.extend(value.scalars().into_iter().map(|scalar| (scalar, span)));
                }
                if path.is_empty() && self.get(*slot).is_empty() && (!is_stored || value.is_empty())
                {
                    self.resize(*slot, value, span)?;
                } else {
                    self.assign(*slot, path, value, span)?;
                }
            }
            StatementKind::Increment(value, addend) => self.increment(value, *addend, span)?,
            StatementKind::Call(call) => drop(self.user_call(call, Use::Value, span)?),
            StatementKind::If(condition, yes, no) => {
                let test = self.truth(condition)?;
                self.branch(test, yes, no)?;
            }
            StatementKind::For { slot, lower, upper, body } => {
                self.for_loop(*slot, [lower, upper], body)?;
            }
            StatementKind::While(condition, body) => self.while_loop(condition, body)?,
            StatementKind::Block(body) => self.run(body)?,
            StatementKind::Break => self.break_loop(),
            StatementKind::Continue => self.continue_loop(),
            StatementKind::Return(value) => {
                let value = value.as_ref().map(|value| self.evaluate_as(value, self.result_use));
                self.return_from_call(value.transpose()?, span)?;
            }
            StatementKind::Print(pieces) if self.journal.manner.prints => {
                let message = self.message(pieces)?;
                tracing::info!(target: "stan::print", "{message}");
            }
            StatementKind::Print(_) => {
                self.journal.printing = self.journal.printing.or(self.context.running)
            }
            StatementKind::Reject(pieces) => {
                return Err(Halt::Reject(self.message(pieces)?).at(span));
            }
            StatementKind::FatalError(pieces) => {
                return Err(Halt::Invalid(self.message(pieces)?).at(span));
            }
        }
        Ok(())
    }

    /// As in Stan, a variable with no elements takes on the sizes of what is assigned to it.
    #[cold]
    fn resize(&mut self, slot: Slot, value: Value, span: Span) -> Located<()> {
        self.hold(value.count(), span)?;
        let local = &mut self.locals[self.frame.base + slot];
        if self.context.running != local.scope && !value.is_empty() {
            return Err(Halt::NeedsValues.at(span));
        }
        local.room += value.count();
        local.value = value;
        Ok(())
    }

    fn assign(&mut self, slot: Slot, path: &[Access], value: Value, span: Span) -> Located<()> {
        let start = self.selectors.len();
        path.iter().try_for_each(|access| self.push_selectors(access))?;
        let local = &mut self.locals[self.frame.base + slot];
        let running = self.context.running;
        let lanes = if running == local.scope { Expr::ONE } else { running };
        let selectors = &self.selectors[start..];
        let outcome = indexing::write(&mut self.context, &mut local.value, selectors, value, lanes);
        self.selectors.truncate(start);
        outcome.map_err(|halt| self.judge_indices(halt, path).at(span))
    }

    fn increment(&mut self, expression: &Expression, addend: Addend, span: Span) -> Located<()> {
        let purpose = if self.journal.manner.drops_constants { Use::LooseTerm } else { Use::Term };
        let value = self.evaluate_as(expression, purpose)?;
        self.count_elements(&value, span)?;
        let term = value.as_scalar().unwrap_or_else(|| Expr::sum(value.scalars()));
        let origin = self.origin(Some(expression));
        self.journal.add_term(&mut self.context, term, addend, origin, span)
    }

    fn message(&mut self, pieces: &[Printable]) -> Located<String> {
        let mut message = String::new();
        for piece in pieces {
            match piece {
                Printable::Text(text) => message.push_str(text),
                Printable::Value(value) => {
                    let shown = self.evaluate(value)?;
                    self.count_elements(&shown, value.span)?;
                    message += &match shown.count() {
                        count if count > MAX_PRINTED => format!("({count} numbers)"),
                        _ => shown.to_string(),
                    };
                }
            }
        }
        Ok(message)
    }
}
