//! Checks calls as they are written: the name, the `|`, and whether the place allows the function.

use mcmc_compile::source::Problem;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::names::{self, Role};
use super::overloads::Resolved;
use super::{Checked, Checker};
use crate::ir::{Expression, ExpressionKind, UserCall};
use crate::syntax::ast::{Block, Call, Name};

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, call: &Call<'a>, span: Span) -> Checked {
        match self.any_call(call, span)? {
            Resolved::Value(value) => Ok(value),
            Resolved::Void(_) => {
                Err(Problem::new(span, format!("`{}` returns no value", call.name.text)))
            }
        }
    }

    pub(super) fn void_call(&mut self, call: &Call<'a>, span: Span) -> Checked<UserCall> {
        match self.any_call(call, span)? {
            Resolved::Void(call) => Ok(call),
            Resolved::Value(_) => {
                let problem =
                    Problem::new(span, format!("the value of `{}` is not used", call.name.text));
                Err(problem.with_help("assign it to a variable, or add it with `target +=`"))
            }
        }
    }

    fn any_call(&mut self, call: &Call<'a>, span: Span) -> Checked<Resolved> {
        let name = call.name;
        let defined = names::definition(name.text);
        if !self.prototypes.contains_key(defined.as_str())
            && let Some(value) = self.special_form(call, span)?
        {
            return Ok(Resolved::Value(value));
        }
        let present = if self.is_function(&defined) {
            name.text.to_owned()
        } else {
            self.present_name(name)?
        };
        self.check_bar(call)?;
        self.check_place(name)?;
        let mut arguments = self.expressions(&call.arguments)?;
        if let ("fabs", "abs", [argument]) = (name.text, present.as_str(), &mut arguments[..])
            && let (Type::Int, dimensions) = argument.ty.innermost()
        {
            *argument = argument.clone().promoted(&Type::Real.array(dimensions));
        }
        self.resolve(&present, arguments, span)
    }

    /// A call that is more than a library function.
    fn special_form(&mut self, call: &Call<'a>, span: Span) -> Checked<Option<Expression>> {
        let name = call.name;
        match (name.text, &call.arguments[..]) {
            ("target" | "get_lp", []) => {
                if name.text == "get_lp" {
                    self.old_syntax.record(name.span, "`get_lp`");
                }
                self.require_role(Role::Lp, name)?;
                Ok(Some(Expression { kind: ExpressionKind::Target, ty: Type::Real, span }))
            }
            ("if_else", operands) if let Ok(operands) = operands.try_into() => {
                self.old_syntax.record(name.span, "`if_else`");
                let value = self.conditional(operands, span)?;
                value.converted(&Type::Real, "the value of `if_else`").map(Some)
            }
            _ => self.higher_order(call, span),
        }
    }

    /// Today's name for a function that is not found under the name that was written.
    pub(super) fn present_name(&mut self, name: Name) -> Checked<String> {
        let mut candidates = names::present_names(name.text).into_iter();
        let Some(present) = candidates.find(|candidate| self.is_function(candidate)) else {
            let unsupported = names::unsupported(name.text, name.span);
            let unknown = || self.unknown_function(&names::definition(name.text), name.span);
            return Err(unsupported.unwrap_or_else(unknown));
        };
        self.old_syntax.record(name.span, "old names of functions");
        Ok(present)
    }

    fn check_bar(&mut self, call: &Call) -> Checked<()> {
        let Name { text, span } = call.name;
        let takes_bar = Role::of(text).takes_bar();
        // Stan's guide writes the unnormalised tails with one, and its reference without.
        if call.has_bar && !Role::of(text.trim_end_matches("_unnorm")).takes_bar() {
            let help = "only `_lpdf`, `_lpmf`, `_lupdf`, `_lupmf`, `_cdf`, `_lcdf` and `_lccdf` do";
            return Err(Problem::new(span, format!("`{text}` takes no `|`")).with_help(help));
        }
        if takes_bar && !call.has_bar && call.arguments.len() > 1 {
            if !text.ends_with("_cdf") {
                let message =
                    format!("`{text}` needs `|` after its first argument, in place of `,`");
                return Err(Problem::new(call.arguments[0].span, message));
            }
            // A user's `_cdf` function was ordinary before Stan gave the suffix a meaning.
            self.old_syntax.record(span, "`_cdf` without `|`");
        }
        Ok(())
    }

    /// Refuses a function whose suffix does not suit the block or function that calls it.
    pub(super) fn check_place(&self, name: Name) -> Checked<()> {
        match Role::of(name.text) {
            Role::Jacobian
                if !self.increments_jacobian && self.prototypes.contains_key(name.text) =>
            {
                Ok(())
            }
            role => self.require_role(role, name),
        }
    }

    pub(super) fn require_role(&self, role: Role, what: Name) -> Checked<()> {
        use Block::{GeneratedQuantities, Model, TransformedData, TransformedParameters};
        let (allowed, places) = match role {
            Role::Plain | Role::Density | Role::Cumulative => return Ok(()),
            Role::Rng | Role::Lp if self.frame.in_fixed_size => {
                let message =
                    format!("the size of this variable must be data, and `{}` is not", what.text);
                return Err(Problem::new(what.span, message));
            }
            Role::Rng => (
                matches!(self.block, TransformedData | GeneratedQuantities),
                "`transformed data`, `generated quantities` and `_rng` functions",
            ),
            Role::Lp => (
                matches!(self.block, TransformedParameters | Model),
                "`transformed parameters`, `model` and `_lp` functions",
            ),
            Role::Unnormalised => (
                self.block == Model || matches!(self.role, Role::Density | Role::Lp),
                "`model` and in `_lpdf`, `_lpmf` and `_lp` functions",
            ),
            Role::Jacobian => (
                self.block == TransformedParameters,
                "`transformed parameters` and `_jacobian` functions",
            ),
        };
        if allowed || self.role == role {
            return Ok(());
        }
        Err(Problem::new(what.span, format!("`{}` is allowed only in {places}", what.text)))
    }
}
