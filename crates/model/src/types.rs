//! The types of Stan expressions, without sizes or constraints.

use std::fmt;
use std::sync::Arc;

/// The type of an expression or a function argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `int`
    Int,
    /// `real`
    Real,
    /// `vector`
    Vector,
    /// `row_vector`
    RowVector,
    /// `matrix`
    Matrix,
    /// `complex`, `complex_vector` and so on: the type of the real and of the imaginary part.
    Complex(Arc<Type>),
    /// One array dimension: `array[,] real` is an array of arrays of reals.
    Array(Arc<Type>),
    /// `tuple(...)`
    Tuple(Arc<[Type]>),
}

impl Type {
    /// The scalar, vector or matrix type that `word` names.
    pub fn from_keyword(word: &str) -> Option<Type> {
        Some(match word {
            "int" => Type::Int,
            "real" => Type::Real,
            "vector" => Type::Vector,
            "row_vector" => Type::RowVector,
            "matrix" => Type::Matrix,
            "complex" => Type::Real.complex(),
            "complex_vector" => Type::Vector.complex(),
            "complex_row_vector" => Type::RowVector.complex(),
            "complex_matrix" => Type::Matrix.complex(),
            _ => return None,
        })
    }

    /// This type with complex numbers for its ints and reals. Tuples stay as they are.
    pub fn complex(&self) -> Type {
        match self {
            Type::Int => Type::Real.complex(),
            Type::Complex(_) | Type::Tuple(_) => self.clone(),
            Type::Array(element) => element.complex().array(1),
            _ => Type::Complex(Arc::new(self.clone())),
        }
    }

    /// This type with reals for its complex numbers. Tuples stay as they are.
    pub fn real_part(&self) -> Type {
        match self.innermost() {
            (Type::Complex(part), dimensions) => Type::clone(part).array(dimensions),
            _ => self.clone(),
        }
    }

    /// Whether this is a complex scalar, vector or matrix, or an array of them.
    pub fn is_complex(&self) -> bool {
        matches!(self.innermost().0, Type::Complex(_))
    }

    /// This type inside `dimensions` further array dimensions.
    pub fn array(self, dimensions: usize) -> Type {
        (0..dimensions).fold(self, |element, _| Type::Array(Arc::new(element)))
    }

    /// The type inside all array dimensions, and the number of those dimensions.
    pub fn innermost(&self) -> (&Type, usize) {
        let (mut element, mut dimensions) = (self, 0);
        while let Type::Array(inner) = element {
            element = inner;
            dimensions += 1;
        }
        (element, dimensions)
    }

    /// The number of indices that a value of this type takes.
    pub fn rank(&self) -> usize {
        match self.innermost() {
            (Type::Matrix, dimensions) => dimensions + 2,
            (Type::Vector | Type::RowVector, dimensions) => dimensions + 1,
            (Type::Complex(part), dimensions) => dimensions + part.rank(),
            (_, dimensions) => dimensions,
        }
    }

    /// Whether this is `int` or `real`.
    pub fn is_scalar(&self) -> bool {
        matches!(self, Type::Int | Type::Real)
    }

    /// Whether every scalar in a value of this type is an `int`.
    pub fn is_integral(&self) -> bool {
        match self.innermost().0 {
            Type::Tuple(members) => members.iter().all(Type::is_integral),
            element => *element == Type::Int,
        }
    }

    /// Whether any scalar in a value of this type is an `int`.
    pub fn has_ints(&self) -> bool {
        match self.innermost().0 {
            Type::Tuple(members) => members.iter().any(Type::has_ints),
            element => *element == Type::Int,
        }
    }

    /// What is left of `budget` after one for each dimension and member, unless it runs out.
    pub fn fits_in(&self, budget: usize) -> Option<usize> {
        let (element, dimensions) = self.innermost();
        let members = if let Type::Tuple(members) = element { &members[..] } else { &[] };
        let budget = budget.checked_sub(dimensions + members.len())?;
        members.iter().try_fold(budget, |budget, member| member.fits_in(budget))
    }

    /// How many steps from int to real to complex turn this type into `target`, if any do.
    pub fn promotions_to(&self, target: &Type) -> Option<usize> {
        match (self, target) {
            (Type::Int, Type::Real) => Some(1),
            (_, Type::Complex(part)) if !self.is_complex() => Some(self.promotions_to(part)? + 1),
            (Type::Array(from), Type::Array(to)) => from.promotions_to(to),
            (Type::Tuple(from), Type::Tuple(to)) if from.len() == to.len() => {
                from.iter().zip(to.iter()).map(|(from, to)| from.promotions_to(to)).sum()
            }
            _ => (self == target).then_some(0),
        }
    }

    /// The narrowest type to which both promote.
    pub fn join(&self, other: &Type) -> Option<Type> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Type::Int, Type::Real) | (Type::Real, Type::Int) => Some(Type::Real),
            (Type::Complex(part), other) | (other, Type::Complex(part)) => {
                Some(part.join(other)?.complex())
            }
            (Type::Array(a), Type::Array(b)) => Some(a.join(b)?.array(1)),
            (Type::Tuple(a), Type::Tuple(b)) if a.len() == b.len() => {
                let members = a.iter().zip(b.iter()).map(|(a, b)| a.join(b));
                members.collect::<Option<_>>().map(Type::Tuple)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Int => f.write_str("int"),
            Type::Real => f.write_str("real"),
            Type::Vector => f.write_str("vector"),
            Type::RowVector => f.write_str("row_vector"),
            Type::Matrix => f.write_str("matrix"),
            Type::Complex(part) if part.is_scalar() => f.write_str("complex"),
            Type::Complex(part) => write!(f, "complex_{part}"),
            Type::Array(_) => {
                let (element, dimensions) = self.innermost();
                write!(f, "array[{}] {element}", ",".repeat(dimensions - 1))
            }
            Type::Tuple(members) => {
                let members: Vec<String> = members.iter().map(Type::to_string).collect();
                write!(f, "tuple({})", members.join(", "))
            }
        }
    }
}
