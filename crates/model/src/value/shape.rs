//! A declared type with its sizes worked out.

use mcmc_graph::Expr;

use super::{Matrix, Value};

/// A type with sizes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A whole number.
    Int,
    /// A number.
    Real,
    /// A column of this size.
    Vector(usize),
    /// A row of this size.
    RowVector(usize),
    /// Rows and columns.
    Matrix(usize, usize),
    /// The shape of the real and of the imaginary part.
    Complex(Box<Shape>),
    /// The number of items, and the shape of each.
    Array(usize, Box<Shape>),
    /// The shapes of the members.
    Tuple(Vec<Shape>),
}

impl Shape {
    /// The number of scalars, or `usize::MAX` if there are more.
    pub fn count(&self) -> usize {
        match self {
            Shape::Int | Shape::Real => 1,
            Shape::Vector(size) | Shape::RowVector(size) => *size,
            Shape::Matrix(rows, cols) => rows.saturating_mul(*cols),
            Shape::Complex(part) => part.count().saturating_mul(2),
            Shape::Array(size, element) => size.saturating_mul(element.count()),
            Shape::Tuple(members) => {
                members.iter().map(Shape::count).fold(0, usize::saturating_add)
            }
        }
    }

    /// As [`Shape::count`], but an empty element of an array counts as one, since it takes room.
    pub fn room(&self) -> usize {
        match self {
            Shape::Array(size, element) => size.saturating_mul(element.room().max(1)),
            Shape::Tuple(members) => members.iter().map(Shape::room).fold(0, usize::saturating_add),
            _ => self.count(),
        }
    }

    /// The value of a variable that has not been assigned: NaN, or Stan's least int.
    pub fn undefined(&self) -> Value {
        match self {
            Shape::Int => Value::Int(Expr::constant(i32::MIN.into())),
            Shape::Real => Value::Real(Expr::NAN),
            Shape::Vector(size) => Value::vector(vec![Expr::NAN; *size]),
            Shape::RowVector(size) => Value::row_vector(vec![Expr::NAN; *size]),
            Shape::Matrix(rows, cols) => Matrix::filled(*rows, *cols, Expr::NAN).into(),
            Shape::Complex(part) => Value::complex(part.undefined(), part.undefined()),
            Shape::Array(0, _) => Value::array([]),
            Shape::Array(size, element) => Value::array(vec![element.undefined(); *size]),
            Shape::Tuple(members) => Value::tuple(members.iter().map(Shape::undefined)),
        }
    }
}
