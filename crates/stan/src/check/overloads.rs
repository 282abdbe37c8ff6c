//! Chooses among the user's and the library's functions of one name.

use std::rc::Rc;

use mcmc_compile::source::Problem;
use mcmc_model::library::{self, Function};
use mcmc_model::signature::{Fit, Signature};
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::functions::Prototype;
use super::names::{self, Role};
use super::{Checked, Checker};
use crate::ir::{Expression, ExpressionKind, UserCall};

const SIGNATURES_SHOWN: usize = 12;

pub(super) struct LibraryEntry(Vec<(Function, Signature)>);

impl LibraryEntry {
    fn best_fit(&self, arguments: &[Expression]) -> Option<(&(Function, Signature), Fit)> {
        let types = arguments.iter().map(|argument| &argument.ty);
        let fits = self.0.iter().filter_map(|one| Some((one, one.1.fit(types.clone())?)));
        fits.min_by_key(|(_, fit)| fit.promotions)
    }
}

/// A call whose function has been found.
pub(super) enum Resolved {
    Value(Expression),
    Void(UserCall),
}

impl Checker<'_> {
    fn library_entry(&mut self, name: &str) -> Option<Rc<LibraryEntry>> {
        if let Some(entry) = self.library.get(name) {
            return entry.clone();
        }
        let overloads = library::overloads(name);
        let entry = (!overloads.is_empty()).then(|| Rc::new(LibraryEntry(overloads)));
        self.library.insert(name.to_owned(), entry.clone());
        entry
    }

    pub(super) fn is_function(&mut self, name: &str) -> bool {
        self.prototypes.contains_key(name) || self.library_entry(name).is_some()
    }

    /// A call of a library function, which no overload of the user's can replace.
    pub(super) fn library_call(
        &mut self,
        name: &str,
        arguments: Vec<Expression>,
        span: Span,
    ) -> Checked {
        let entry = self.library_entry(name);
        let best = entry.as_ref().and_then(|entry| entry.best_fit(&arguments));
        let Some((&(function, ref signature), fit)) = best else {
            return Err(self.no_fit(name, &arguments, span));
        };
        let mut passed = Vec::with_capacity(arguments.len());
        for (parameter, argument) in signature.parameters.iter().zip(arguments) {
            if parameter.data_only {
                self.require_data(&argument)?;
            }
            passed.push(match parameter.bound_type(&fit) {
                Some(ty) => argument.promoted(&ty),
                None => argument,
            });
        }
        let kind = ExpressionKind::Library { function, arguments: passed, unnormalised: false };
        Ok(Expression { kind, ty: fit.result, span })
    }

    /// A call of the overload that needs the fewest promotions; the user's own wins a tie.
    pub(super) fn resolve(
        &mut self,
        name: &str,
        arguments: Vec<Expression>,
        span: Span,
    ) -> Checked<Resolved> {
        let unnormalised = Role::of(name) == Role::Unnormalised;
        let defined = names::definition(name);
        let types: Vec<&Type> = arguments.iter().map(|argument| &argument.ty).collect();
        if let Some((prototype, promotions)) = self.user_overload(&defined, &types, span)?
            && (self.library_entry(&defined))
                .and_then(|entry| Some(entry.best_fit(&arguments)?.1.promotions))
                .is_none_or(|fewest| promotions <= fewest)
        {
            self.reach(self.depth_of(&prototype));
            let call = UserCall {
                function: prototype.index,
                arguments: self.pass(&prototype, 0, arguments)?,
                unnormalised: Role::of(name) != Role::Density,
            };
            return Ok(match prototype.result {
                Some(ty) => {
                    Resolved::Value(Expression { kind: ExpressionKind::Call(call), ty, span })
                }
                None => Resolved::Void(call),
            });
        }
        let mut call = self.library_call(&defined, arguments, span)?;
        if let ExpressionKind::Library { unnormalised: flag, .. } = &mut call.kind {
            *flag = unnormalised;
        }
        Ok(Resolved::Value(call))
    }

    /// As [`Checker::resolve`], for a function that must return a value.
    pub(super) fn apply(&mut self, name: &str, arguments: Vec<Expression>, span: Span) -> Checked {
        match self.resolve(name, arguments, span)? {
            Resolved::Value(value) => Ok(value),
            Resolved::Void(_) => Err(Problem::new(span, format!("`{name}` returns no value"))),
        }
    }

    /// The user's function that takes these types with the fewest promotions, and their number.
    pub(super) fn user_overload(
        &mut self,
        name: &str,
        types: &[&Type],
        span: Span,
    ) -> Checked<Option<(Prototype, usize)>> {
        self.spend(self.prototypes.get(name).map_or(0, Vec::len), span)?;
        let overloads = self.prototypes.get(name).into_iter().flatten();
        let mut fits: Vec<_> =
            overloads.filter_map(|one| Some((one, one.promotions(types)?))).collect();
        fits.sort_by_key(|&(_, promotions)| promotions);
        if let [(first, fewest), (second, next), ..] = fits[..]
            && fewest == next
        {
            let message = format!("this call of `{name}` fits both `{first}` and `{second}`");
            return Err(Problem::new(span, message).with_help("pass a real in place of an int"));
        }
        Ok(fits.first().map(|&(prototype, promotions)| (prototype.clone(), promotions)))
    }

    /// Converts arguments that fit the parameters of `prototype` from number `first` on.
    pub(super) fn pass(
        &self,
        prototype: &Prototype,
        first: usize,
        arguments: Vec<Expression>,
    ) -> Checked<Vec<Expression>> {
        let pass = |(argument, (ty, data_only)): (Expression, &(Type, bool))| {
            if *data_only {
                self.require_data(&argument)?;
            }
            Ok(argument.promoted(ty))
        };
        arguments.into_iter().zip(&prototype.parameters[first..]).map(pass).collect()
    }

    pub(super) fn require_data(&self, argument: &Expression) -> Checked<()> {
        // Generated quantities have no gradient, so everything in them counts as data.
        if self.block == crate::syntax::ast::Block::GeneratedQuantities
            || self.frame.is_data(argument)
        {
            return Ok(());
        }
        let help = "it may use `data`, `transformed data` and arguments that are marked `data`";
        Err(Problem::new(argument.span, "this argument must be data").with_help(help))
    }

    fn no_fit(&mut self, name: &str, arguments: &[Expression], span: Span) -> Problem {
        let entry = self.library_entry(name);
        let own = self.prototypes.get(name).into_iter().flatten().map(Prototype::to_string);
        let built_in = entry.iter().flat_map(|entry| &entry.0).map(|(_, one)| one.describe());
        let mut forms: Vec<String> = own.chain(built_in).collect();
        if forms.is_empty() {
            return self.unknown_function(name, span);
        }
        if forms.len() > SIGNATURES_SHOWN {
            let more = forms.split_off(SIGNATURES_SHOWN).len();
            forms.push(format!("and {more} more"));
        }
        let types: Vec<String> = arguments.iter().map(|argument| argument.ty.to_string()).collect();
        Problem::new(span, format!("`{name}` does not take ({})", types.join(", ")))
            .with_help(format!("it takes\n  {}", forms.join("\n  ")))
    }

    pub(super) fn unknown_function(&self, name: &str, span: Span) -> Problem {
        let problem = Problem::new(span, format!("there is no function `{name}`"));
        let density =
            |suffix| self.function_names().find(|known| known.strip_suffix(suffix) == Some(name));
        match density("_lpdf").or_else(|| density("_lpmf")) {
            Some(density) => {
                problem.with_help(format!("write `y ~ {name}(...)` or `{density}(y | ...)`"))
            }
            None => names::suggest(problem, name, self.function_names()),
        }
    }

    pub(super) fn function_names(&self) -> impl Iterator<Item = &str> {
        self.prototypes.keys().copied().chain(library::names().map(|name| -> &str { name }))
    }
}
