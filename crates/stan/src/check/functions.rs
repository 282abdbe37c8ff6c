//! Checks the definitions of the user's functions.

use std::fmt;
use std::rc::Rc;

use mcmc_compile::source::Problem;
use mcmc_model::types::Type;

use super::names::{self, Role};
use super::scope::{Frame, Origin};
use super::{Checked, Checker};
use crate::ir::{ExpressionKind, Printable, Statement, StatementKind, UserFunction};
use crate::syntax::ast::{Function, Name};

/// What a caller must know about one of the user's functions.
#[derive(Clone)]
pub(super) struct Prototype {
    /// Its place in [`crate::ir::Program::functions`].
    pub index: usize,
    /// Each parameter's type, and whether it is marked `data`.
    pub parameters: Rc<[(Type, bool)]>,
    pub result: Option<Type>,
}

impl Prototype {
    /// How many promotions arguments of these types need, if they fit.
    pub fn promotions(&self, types: &[&Type]) -> Option<usize> {
        let pairs = types.iter().zip(self.parameters.iter());
        (types.len() == self.parameters.len())
            .then(|| pairs.map(|(from, (to, _))| from.promotions_to(to)).sum())?
    }
}

impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types: Vec<String> = self.parameters.iter().map(|(ty, _)| ty.to_string()).collect();
        write!(f, "({})", types.join(", "))
    }
}

impl<'a> Checker<'a> {
    /// All are declared before any body is checked, so recursion needs no forward declaration.
    pub(super) fn functions(&mut self, functions: &[Function<'a>]) -> Checked<()> {
        let defined = || functions.iter().filter(|function| function.body.is_some());
        for function in defined() {
            self.declare_function(function)?;
        }
        for function in functions.iter().filter(|function| function.body.is_none()) {
            if self.same_prototype(function)?.is_none_or(|found| found.result != function.result) {
                let Name { text, span } = function.name;
                return Err(Problem::new(span, format!("`{text}` is declared, but not defined"))
                    .with_help("a function needs a body in Stan; external C++ is not supported"));
            }
        }
        for (index, function) in defined().enumerate() {
            self.functions[index].body = self.body(function)?;
            self.depths.push(self.frame.deepest);
            self.functions[index].slots = std::mem::take(&mut self.frame).slots();
        }
        self.role = Role::Plain;
        Ok(())
    }

    fn same_prototype(&mut self, function: &Function) -> Checked<Option<&Prototype>> {
        let Name { text, span } = function.name;
        self.spend(self.prototypes.get(text).map_or(0, Vec::len), span)?;
        let types = || function.parameters.iter().map(|parameter| &parameter.ty);
        let mut overloads = self.prototypes.get(text).into_iter().flatten();
        Ok(overloads.find(|other| other.parameters.iter().map(|(ty, _)| ty).eq(types())))
    }

    fn declare_function(&mut self, function: &Function<'a>) -> Checked<()> {
        let Name { text, span } = function.name;
        for ty in function.parameters.iter().map(|parameter| &parameter.ty).chain(&function.result)
        {
            self.limit_type(ty, span)?;
        }
        check_suffix(function).map_err(|message| Problem::new(span, message))?;
        if let Some(earlier) = self.same_prototype(function)? {
            return Err(Problem::new(span, format!("`{text}{earlier}` is already defined")));
        }
        let parameters =
            function.parameters.iter().map(|one| (one.ty.clone(), one.data_only)).collect();
        let (index, result) = (self.functions.len(), function.result.clone());
        self.prototypes.entry(text).or_default().push(Prototype { index, parameters, result });
        self.functions.push(UserFunction { name: text.to_owned(), slots: 0, body: Vec::new() });
        Ok(())
    }

    fn body(&mut self, function: &Function<'a>) -> Checked<Vec<Statement>> {
        let Name { text, span } = function.name;
        self.role = Role::of(text);
        self.frame = Frame::default();
        self.frame.result = function.result.clone();
        for parameter in &function.parameters {
            let (ty, varies) = (parameter.ty.clone(), !parameter.data_only);
            self.frame.declare(parameter.name, ty, Origin::Argument, varies)?;
        }
        let mut body = self.branch(function.body.as_ref().expect("it is a definition"))?;
        if function.result.is_some() && !ends(&body, false) {
            let message = format!("`{text}` can end without returning a value");
            if !ends(&body, true) {
                return Err(
                    Problem::new(span, message).with_help("end it with `return` or `reject`")
                );
            }
            let message = format!("`{text}` ended without returning a value");
            let kind = StatementKind::FatalError(vec![Printable::Text(message)]);
            body.push(Statement { kind, span });
        }
        Ok(body)
    }
}

fn check_suffix(function: &Function) -> Result<(), String> {
    let name = function.name.text;
    let outcome = function.parameters.first().map(|parameter| &parameter.ty);
    match (Role::of(name), outcome) {
        (Role::Unnormalised, _) => {
            Err(format!("define `{}`, and `{name}` comes with it", names::definition(name)))
        }
        (Role::Density, _) if function.result != Some(Type::Real) => {
            Err(format!("`{name}` is a log density, so it must return `real`"))
        }
        (Role::Density, None) => Err(format!("`{name}` needs the outcome as its first argument")),
        (Role::Density, Some(ty)) if ty.is_integral() != name.ends_with("_lpmf") => {
            let suffix = if ty.is_integral() { "_lpmf" } else { "_lpdf" };
            Err(format!("the outcome of `{name}` is `{ty}`, so the name must end in `{suffix}`"))
        }
        _ => Ok(()),
    }
}

/// Whether every path leaves the function. Stan's manual trusts a loop whose body would.
fn ends(statements: &[Statement], trust_loops: bool) -> bool {
    statements.iter().any(|statement| match &statement.kind {
        StatementKind::Return(_) | StatementKind::Reject(_) | StatementKind::FatalError(_) => true,
        StatementKind::Block(body) => ends(body, trust_loops),
        StatementKind::If(_, then, otherwise) => {
            ends(then, trust_loops) && ends(otherwise, trust_loops)
        }
        StatementKind::While(condition, _)
            if matches!(condition.kind, ExpressionKind::Int(1..)) =>
        {
            trust_loops
        }
        StatementKind::While(_, body) | StatementKind::For { body, .. } => {
            trust_loops && ends(body, true)
        }
        _ => false,
    })
}
