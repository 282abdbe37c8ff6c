//! Stan's built-in functions, operators and distributions.
//!
//! Each is written once, over [`Value`]s, and so serves every block and the gradient. Arguments
//! fit one of the entry's signatures, except that an int may stand for a real, and either
//! for a complex number.

mod algebra;
mod complex;
mod containers;
mod multivariate;
mod operators;
pub mod parts;
#[cfg(test)]
pub(crate) mod reference;
pub(crate) mod scalar;
mod sizes;
mod transforms;
pub(crate) mod univariate;

pub use scalar::formulas::branch;
pub use scalar::special::{cos, fmod, round, sin};
pub use univariate::domain::{is_non_negative, is_positive};

use crate::context::{Context, Outcome};
use crate::signature::{self, Signature};
use crate::value::Value;

/// Each module's table. A name appears once in all of them.
static TABLES: &[&[Builtin]] = &[
    // One table to a line.
    operators::TABLE,
    scalar::TABLE,
    univariate::bounded::TABLE,
    univariate::categorical::TABLE,
    univariate::counts::TABLE,
    univariate::glm::TABLE,
    univariate::positive::TABLE,
    univariate::trials::TABLE,
    univariate::unbounded::TABLE,
    univariate::wiener::TABLE,
    algebra::decompositions::TABLE,
    algebra::gaussian_process::TABLE,
    algebra::products::TABLE,
    algebra::solvers::TABLE,
    algebra::sparse::TABLE,
    containers::conversions::TABLE,
    containers::filling::TABLE,
    containers::ordering::TABLE,
    containers::reductions::TABLE,
    containers::slices::TABLE,
    multivariate::covariance::TABLE,
    multivariate::elliptical::TABLE,
    multivariate::simplex::TABLE,
    multivariate::state_space::TABLE,
    transforms::TABLE,
    complex::OWN,
];

/// The body of a function. A message in its error is shown after the function's name.
pub type Body = fn(&mut Context, &[Value]) -> Outcome;

/// An entry of the library.
pub struct Builtin {
    name: &'static str,
    signatures: &'static str,
    body: Body,
}

/// An entry, with signatures in the notation of [`crate::signature`].
pub const fn builtin(name: &'static str, signatures: &'static str, body: Body) -> Builtin {
    Builtin { name, signatures, body }
}

/// A function that was found in the library.
#[derive(Clone, Copy)]
pub struct Function(&'static Builtin);

impl Function {
    /// Its name in the library.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Its types, in the notation of [`crate::signature`].
    pub fn signatures(self) -> &'static str {
        self.0.signatures
    }

    /// Applies it to arguments that fit one of its signatures.
    #[inline]
    pub fn call(self, context: &mut Context, arguments: &[Value]) -> Outcome {
        (self.0.body)(context, arguments)
    }
}

/// Its argument, a condition, or 1 where the compiler may take that for granted. It has no name
/// in the language.
pub static USUALLY: Function = Function(&builtin("usually", "(int) -> int", |context, x| {
    Ok(if context.may_assume(|| x[0].scalar()) { Value::int(1) } else { x[0].clone() })
}));

fn builtins() -> impl Iterator<Item = &'static Builtin> {
    TABLES.iter().copied().flatten()
}

/// The function or distribution of this name.
pub fn find(name: &str) -> Option<Function> {
    builtins().find(|builtin| builtin.name == name).map(Function)
}

/// Each way to call the functions of this name, on reals and then on complex numbers.
pub fn overloads(name: &str) -> Vec<(Function, Signature)> {
    let Some(first) = find(name) else { return Vec::new() };
    let parse = |text| signature::parse(text).expect("a test parses them all").into_iter();
    let mut all: Vec<_> = parse(first.signatures()).map(|one| (first, one)).collect();
    if let Some(second) = complex::OVERLOADS.iter().find(|builtin| builtin.name == name) {
        let signatures: Vec<Signature> = match second.signatures {
            complex::LIFTED => parse(first.signatures()).map(Signature::lifted).collect(),
            own => parse(own).collect(),
        };
        all.extend(signatures.into_iter().map(|one| (Function(second), one)));
    }
    all
}

/// Every name in the library.
pub fn names() -> impl Iterator<Item = &'static str> {
    builtins().map(|builtin| builtin.name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_name_is_defined_twice() {
        let mut seen = std::collections::HashSet::new();
        let twice: Vec<_> = super::names().filter(|name| !seen.insert(*name)).collect();
        assert_eq!(twice, [""; 0]);
    }
}
