//! The variables that are in scope, and which of them depend on parameters.

use mcmc_compile::source::Problem;
use mcmc_model::span::Span;
use mcmc_model::types::Type;
use rustc_hash::FxHashMap;

use super::{Checked, Checker, names};
use crate::ir::{Expression, ExpressionKind, Slot, Statement, StatementKind};
use crate::syntax::ast::{Block, Name};

/// Where a variable comes from, which decides who may assign it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Declared(Block),
    /// Declared, and stored with each draw.
    Stored(Block),
    Argument,
    Loop,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub slot: Slot,
    pub ty: Type,
    pub origin: Origin,
}

/// What the checker knows about the program's blocks, or about the body of one function.
#[derive(Default)]
pub(super) struct Frame<'a> {
    /// Stan has no shadowing, so one table serves all scopes.
    visible: FxHashMap<&'a str, Variable>,
    in_order: Vec<&'a str>,
    /// For each slot, whether it may depend on parameters.
    varies: Vec<bool>,
    /// How many scopes are open. Variables outside all of them belong to their block.
    pub depth: usize,
    pub loops: usize,
    /// See [`crate::ir::Program::depth`].
    pub deepest: usize,
    /// The function's result; `None` for `void`.
    pub result: Option<Type>,
    /// Whether this is the size of a variable that is stored with each draw.
    pub in_fixed_size: bool,
}

impl<'a> Frame<'a> {
    pub fn slots(&self) -> usize {
        self.varies.len()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.visible.contains_key(name)
    }

    pub fn new_slot(&mut self, varies: bool) -> Slot {
        self.varies.push(varies);
        self.varies.len() - 1
    }

    pub fn declare(
        &mut self,
        name: Name<'a>,
        ty: Type,
        origin: Origin,
        varies: bool,
    ) -> Checked<Slot> {
        let slot = self.new_slot(varies);
        if self.visible.insert(name.text, Variable { slot, ty, origin }).is_some() {
            return Err(Problem::new(name.span, format!("`{}` is already declared", name.text)));
        }
        self.in_order.push(name.text);
        Ok(slot)
    }

    /// A variable that holds `value`, so that it is computed once however often it is used.
    pub fn keep(&mut self, value: Expression, statements: &mut Vec<Statement>) -> Expression {
        if matches!(value.kind, ExpressionKind::Int(_) | ExpressionKind::Real(_)) {
            return value;
        }
        let slot = self.new_slot(!self.is_data(&value));
        let variable = Expression::variable(slot, value.ty.clone(), value.span);
        statements.push(Statement { span: value.span, kind: StatementKind::Let(slot, value) });
        variable
    }

    /// Whether `expression` may be passed where Stan asks for `data`.
    pub fn is_data(&self, expression: &Expression) -> bool {
        let all = |operands: &[Expression]| operands.iter().all(|operand| self.is_data(operand));
        expression.ty.is_integral()
            || match &expression.kind {
                ExpressionKind::Int(_) | ExpressionKind::Real(_) => true,
                ExpressionKind::And(_) | ExpressionKind::Or(_) => true,
                ExpressionKind::Target => false,
                ExpressionKind::Variable(slot) => !self.varies[*slot],
                ExpressionKind::Promote(whole) | ExpressionKind::Part(whole, _) => {
                    self.is_data(whole)
                }
                ExpressionKind::Conditional(operands) => all(&operands[..]),
                ExpressionKind::Call(call) => all(&call.arguments),
                ExpressionKind::Library { arguments: operands, .. }
                | ExpressionKind::Array(operands)
                | ExpressionKind::Row(operands)
                | ExpressionKind::Tuple(operands) => all(operands),
                ExpressionKind::Solve(solve) => all(&solve.operands) && all(&solve.arguments),
            }
    }
}

impl<'a> Checker<'a> {
    /// Runs `check`, and then forgets the variables that it declared.
    pub(super) fn in_scope<T>(
        &mut self,
        check: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let outer = self.frame.in_order.len();
        self.frame.depth += 1;
        let checked = self.deeper(check)?;
        self.frame.depth -= 1;
        for name in self.frame.in_order.drain(outer..) {
            self.frame.visible.remove(name);
        }
        Ok(checked)
    }

    pub(super) fn variable(&self, name: &str, span: Span) -> Checked<&Variable> {
        let Some(variable) = self.frame.visible.get(name) else {
            return Err(self.undeclared(name, span));
        };
        let is_known =
            matches!(variable.origin, Origin::Declared(block) if block < Block::Parameters);
        if self.frame.in_fixed_size && !is_known {
            let message = format!("the size of this variable must be data, and `{name}` is not");
            return Err(Problem::new(span, message).with_help("compute it in `transformed data`"));
        }
        Ok(variable)
    }

    fn undeclared(&self, name: &str, span: Span) -> Problem {
        let problem = Problem::new(span, format!("`{name}` is not declared"));
        if name == "lp__" {
            return problem.with_help("read the log density with `target()`; add with `target +=`");
        }
        if self.prototypes.contains_key(name) {
            return problem.with_help(format!("`{name}` is a function, and needs arguments"));
        }
        let problem = names::suggest(problem, name, self.frame.in_order.iter().copied());
        if problem.help.is_none() && self.block == Block::Functions {
            return problem.with_help("a function sees only its arguments and its own variables");
        }
        problem
    }
}
