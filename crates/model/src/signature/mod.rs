//! The notation in which library functions state their types.
//!
//! Signatures are separated by `;`, as in `(vector, vector) -> real; (matrix) -> row_vector`.
//! An `int` is accepted for a `real`, also inside arrays, and is passed on as an int;
//! so is a real for a `complex`. Of the signatures that fit, the first with the fewest such
//! promotions gives the result's type.
//!
//! | argument | accepts |
//! |---|---|
//! | `int`, `real`, `vector`, `complex_matrix` and so on | that type |
//! | `real[]`, `int[,]`, `vector[]`, `T[]` | arrays |
//! | `vector\|row_vector\|real[]` | any of them |
//! | `ints` | `int\|int[]` |
//! | `reals` | `real\|real[]\|vector\|row_vector` |
//! | `vectors` | `vector\|row_vector\|vector[]\|row_vector[]` |
//! | `integers` | an int, or an array of ints with any number of dimensions |
//! | `numbers` | any type without a tuple or a complex number in it |
//! | `complexes` | any type without a tuple in it |
//! | `any` | any type |
//! | `T`, `U` (a capital letter) | any type, the same at each use; a mix of ints and reals is promoted before the call |
//! | `T: vector\|matrix` | the same, limited to these types |
//! | `data real` | a value that does not depend on parameters |
//!
//! | result | is |
//! |---|---|
//! | `real`, `int[]`, `T`, `T[,]`, `tuple(matrix, vector)` | that type |
//! | `each real`, `each int`, `each complex` | elementwise: the shape that the container arguments share, or a scalar if there are none |
//! | `draws real`, `draws int` | a scalar if all arguments are scalars, otherwise a one-dimensional array |
//!
//! Under `each`, scalars go with any container, and an `integers` argument of type `int[]` also goes
//! with a vector, `int[,]` with a matrix, and so on.
//!
//! | function | signatures |
//! |---|---|
//! | `exp` | `(numbers) -> each real` |
//! | `abs` | `(T: numbers) -> T` |
//! | `hypot` | `(numbers, numbers) -> each real` |
//! | `bessel_first_kind` | `(integers, numbers) -> each real` |
//! | `poisson_lpmf` | `(ints, reals) -> real` |
//! | `poisson_rng` | `(reals) -> draws int` |
//! | `rep_array` | `(T, int) -> T[]; (T, int, int) -> T[,]` |
//! | `head` | `(T: vector\|row_vector\|any[], int) -> T` |
//! | `pi` | `() -> real` |
//!
//! The checker derives `X_lupdf`, `X_lupmf`, `~` and truncation from `X_lpdf`, `X_lpmf`, `X_lcdf`
//! and `X_lccdf`, and keeps `_rng` functions out of the log density by their suffix.
//!
//! Operators are the functions `add`, `subtract`, `multiply`, `divide`, `int_divide` (`%/%`),
//! `modulus`, `left_divide`, `elt_multiply`, `elt_divide`, `pow`, `elt_pow`, `minus`, `plus`,
//! `transpose`, `logical_negation` and `logical_lt`, `_lte`, `_gt`, `_gte`, `_eq` and `_neq`.

mod notation;

use crate::types::Type;
pub use notation::parse;

/// One way to call a library function.
#[derive(Debug)]
pub struct Signature {
    /// The argument list as written.
    text: &'static str,
    /// What each argument may be.
    pub parameters: Vec<Parameter>,
    result: Outcome,
    is_lifted: bool,
}

/// What one argument may be.
#[derive(Debug)]
pub struct Parameter {
    pattern: Pattern,
    /// Whether it must not depend on parameters.
    pub data_only: bool,
}

/// A set of types.
#[derive(Clone, Debug)]
enum Pattern {
    Exact(Type),
    Array(Box<Pattern>),
    Tuple(Vec<Pattern>),
    OneOf(Vec<Pattern>),
    Integers,
    Numbers,
    Complexes,
    Any,
    Variable(char, Box<Pattern>),
}

#[derive(Debug)]
enum Outcome {
    Plain(Pattern),
    Each(Type),
    Draws(Type),
}

/// The types that the variables of a signature stand for in one call.
type Bindings = Vec<(char, Type)>;

/// How a call's arguments fit a signature.
pub struct Fit {
    /// How many ints stand for reals.
    pub promotions: usize,
    /// The type of the result.
    pub result: Type,
    bindings: Bindings,
}

impl Signature {
    /// The same with complex numbers for some of the reals, and so for those of the result.
    #[must_use]
    pub fn lifted(self) -> Signature {
        Signature { is_lifted: true, ..self }
    }

    /// The argument list, for messages.
    pub fn describe(&self) -> String {
        [self.text, if self.is_lifted { ", with complex numbers" } else { "" }].concat()
    }

    /// How arguments of these types fit, if they do.
    pub fn fit<'a>(&self, arguments: impl Iterator<Item = &'a Type> + Clone) -> Option<Fit> {
        if !self.is_lifted {
            return self.fit_as_written(arguments);
        }
        arguments.clone().find(|ty| ty.is_complex())?;
        let parts: Vec<Type> = arguments.map(Type::real_part).collect();
        let Fit { promotions, result, .. } = self.fit_as_written(parts.iter())?;
        let result = if result.is_integral() { result } else { result.complex() };
        Some(Fit { promotions, result, bindings: Bindings::new() })
    }

    fn fit_as_written<'a>(&self, arguments: impl Iterator<Item = &'a Type> + Clone) -> Option<Fit> {
        if arguments.clone().count() != self.parameters.len() {
            return None;
        }
        let (mut promotions, mut bindings) = (0, Bindings::new());
        for (parameter, argument) in self.parameters.iter().zip(arguments.clone()) {
            promotions += parameter.pattern.accept(argument, &mut bindings)?;
        }
        let result = match &self.result {
            Outcome::Plain(pattern) => pattern.instantiate(&bindings)?,
            Outcome::Each(scalar) => {
                let parts: Vec<Type> = arguments.map(Type::real_part).collect();
                elementwise(parts.iter(), scalar)?
            }
            Outcome::Draws(scalar) => {
                scalar.clone().array(usize::from(!arguments.clone().all(Type::is_scalar)))
            }
        };
        Some(Fit { promotions, result, bindings })
    }
}

impl Parameter {
    /// The type to which the argument is promoted, if the parameter is a type variable.
    pub fn bound_type(&self, fit: &Fit) -> Option<Type> {
        let mut pattern = &self.pattern;
        while let Pattern::Array(element) = pattern {
            pattern = element;
        }
        matches!(pattern, Pattern::Variable(..)).then(|| self.pattern.instantiate(&fit.bindings))?
    }
}

impl Pattern {
    /// The number of promotions that `ty` needs to be in this set, if it can be.
    fn accept(&self, ty: &Type, bindings: &mut Bindings) -> Option<usize> {
        match (self, ty) {
            (Pattern::Exact(expected), _) => ty.promotions_to(expected),
            (Pattern::Array(pattern), Type::Array(element)) => pattern.accept(element, bindings),
            (Pattern::Tuple(patterns), Type::Tuple(members)) if patterns.len() == members.len() => {
                patterns.iter().zip(members.iter()).map(|(p, ty)| p.accept(ty, bindings)).sum()
            }
            (Pattern::Array(_) | Pattern::Tuple(_), _) => None,
            (Pattern::OneOf(choices), _) => {
                choices.iter().filter_map(|choice| choice.accept(ty, bindings)).min()
            }
            (Pattern::Integers, _) => (*ty.innermost().0 == Type::Int).then_some(0),
            (Pattern::Numbers | Pattern::Complexes, _)
                if matches!(ty.innermost().0, Type::Tuple(_)) =>
            {
                None
            }
            (Pattern::Numbers, _) => (!ty.is_complex()).then_some(0),
            (Pattern::Complexes, _) => ty.promotions_to(&ty.complex()),
            (Pattern::Any, _) => Some(0),
            (Pattern::Variable(name, limit), _) => {
                let promotions = limit.accept(ty, bindings)?;
                let ty = if promotions > 0 { with_scalars(ty, &Type::Real) } else { ty.clone() };
                match bindings.iter_mut().find(|(bound, _)| bound == name) {
                    Some((_, earlier)) => *earlier = earlier.join(&ty)?,
                    None => bindings.push((*name, ty)),
                }
                Some(promotions)
            }
        }
    }

    /// The one type that this pattern stands for, if there is just one.
    fn instantiate(&self, bindings: &Bindings) -> Option<Type> {
        match self {
            Pattern::Exact(ty) => Some(ty.clone()),
            Pattern::Array(element) => Some(element.instantiate(bindings)?.array(1)),
            Pattern::Tuple(members) => {
                let members = members.iter().map(|member| member.instantiate(bindings));
                members.collect::<Option<_>>().map(Type::Tuple)
            }
            Pattern::Variable(name, _) => {
                bindings.iter().find(|(bound, _)| bound == name).map(|(_, ty)| ty.clone())
            }
            Pattern::OneOf(_) | Pattern::Integers | Pattern::Any => None,
            Pattern::Numbers | Pattern::Complexes => None,
        }
    }
}

/// `ty` with `scalar` in place of its innermost `int` or `real`.
fn with_scalars(ty: &Type, scalar: &Type) -> Type {
    let (element, dimensions) = ty.innermost();
    if element.is_scalar() { scalar.clone().array(dimensions) } else { ty.clone() }
}

/// The shape that the containers among `arguments` share, filled with `scalar`.
fn elementwise<'a>(arguments: impl Iterator<Item = &'a Type>, scalar: &Type) -> Option<Type> {
    let mut containers = arguments.filter(|ty| !ty.is_scalar());
    let Some(mut shape) = containers.next() else { return Some(scalar.clone()) };
    for other in containers {
        if shape.is_integral() && shape.rank() == other.rank() {
            shape = other;
        } else if !(other == shape || other.is_integral() && shape.rank() == other.rank()) {
            return None;
        }
    }
    Some(if scalar.is_complex() { shape.complex() } else { with_scalars(shape, scalar) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library;

    fn result(signature: &'static str, arguments: &[Type]) -> Option<String> {
        let fit = parse(signature).unwrap()[0].fit(arguments.iter())?;
        Some(fit.result.to_string())
    }

    #[test]
    fn every_library_signature_is_well_formed() {
        for name in library::names() {
            assert!(!library::overloads(name).is_empty(), "{name}");
        }
        assert!(parse("(vector) -> reals").is_none());
        assert!(parse("(vector) -> T").is_none());
        assert!(parse("(vectr) -> real").is_none());
    }

    #[test]
    fn elementwise_functions_keep_the_shape_of_their_containers() {
        let each = |arguments: &[Type]| result("(numbers, numbers) -> each real", arguments);
        assert_eq!(each(&[Type::Int, Type::Int]).unwrap(), "real");
        assert_eq!(each(&[Type::Int.array(2), Type::Int]).unwrap(), "array[,] real");
        assert_eq!(each(&[Type::Int.array(2), Type::Matrix]).unwrap(), "matrix");
        assert_eq!(each(&[Type::Vector, Type::RowVector]), None);
        assert_eq!(each(&[Type::Vector, Type::Real.array(1)]), None);
    }

    #[test]
    fn type_variables_agree_up_to_promotion() {
        let append = |arguments: &[Type]| result("(T[], T[]) -> T[]", arguments);
        assert_eq!(append(&[Type::Int.array(2), Type::Real.array(2)]).unwrap(), "array[,] real");
        assert_eq!(append(&[Type::Int.array(2), Type::Int.array(1)]), None);
        assert_eq!(result("(T: real|vector) -> T", &[Type::Int]).unwrap(), "real");
    }

    #[test]
    fn draws_are_an_array_if_any_argument_is_a_container() {
        let draws = |arguments: &[Type]| result("(reals, reals) -> draws int", arguments);
        assert_eq!(draws(&[Type::Int, Type::Real]).unwrap(), "int");
        assert_eq!(draws(&[Type::Int, Type::Vector]).unwrap(), "array[] int");
    }
}
