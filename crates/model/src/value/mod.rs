//! The values of Stan expressions. Each scalar is an [`Expr`]: a constant, or a node of the graph.

mod complex;
mod matrix;
mod shape;

use std::fmt;
use std::sync::Arc;

pub use matrix::Matrix;
use mcmc_graph::Expr;
pub use shape::Shape;

/// A value of any type. Cloning is cheap: containers are shared until one owner writes.
///
/// The accessors panic on a type that the function's signatures rule out.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A whole number, which like a real may depend on parameters or random draws.
    Int(Expr),
    /// A number.
    Real(Expr),
    /// A column of reals.
    Vector(Arc<Vec<Expr>>),
    /// A row of reals.
    RowVector(Arc<Vec<Expr>>),
    /// A matrix of reals.
    Matrix(Arc<Matrix>),
    /// The real and the imaginary part: two reals, vectors, row vectors or matrices of one size.
    Complex(Arc<[Value; 2]>),
    /// Items of one type and size.
    Array(Arc<Vec<Value>>),
    /// Members of any types.
    Tuple(Arc<Vec<Value>>),
}

impl Value {
    /// A constant whole number.
    pub fn int(count: usize) -> Value {
        Value::Int(Expr::constant(count as f64))
    }

    /// A column of these elements.
    pub fn vector(elements: impl IntoIterator<Item = Expr>) -> Value {
        Value::Vector(Arc::new(elements.into_iter().collect()))
    }

    /// A row of these elements.
    pub fn row_vector(elements: impl IntoIterator<Item = Expr>) -> Value {
        Value::RowVector(Arc::new(elements.into_iter().collect()))
    }

    /// An array of these items, which must be alike.
    pub fn array(elements: impl IntoIterator<Item = Value>) -> Value {
        Value::Array(Arc::new(elements.into_iter().collect()))
    }

    /// A tuple of these members.
    pub fn tuple(members: impl IntoIterator<Item = Value>) -> Value {
        Value::Tuple(Arc::new(members.into_iter().collect()))
    }

    /// The number, if this is an `int` or a `real`.
    #[inline]
    pub fn as_scalar(&self) -> Option<Expr> {
        match self {
            Value::Int(x) | Value::Real(x) => Some(*x),
            _ => None,
        }
    }

    /// The number in an `int` or a `real`.
    #[inline]
    pub fn scalar(&self) -> Expr {
        self.as_scalar().expect("the checker demands a scalar")
    }

    /// The scalars of a vector, a row vector or (column by column) a matrix. A scalar is its own.
    #[inline]
    pub fn elements(&self) -> &[Expr] {
        match self {
            Value::Int(x) | Value::Real(x) => std::slice::from_ref(x),
            Value::Vector(elements) | Value::RowVector(elements) => elements,
            Value::Matrix(matrix) => &matrix.elements,
            _ => panic!("the checker demands a vector or a matrix"),
        }
    }

    /// The elements of an array or the members of a tuple.
    #[inline]
    pub fn items(&self) -> &[Value] {
        match self {
            Value::Array(items) | Value::Tuple(items) => items,
            _ => panic!("the checker demands an array or a tuple"),
        }
    }

    /// A matrix as it is, a vector as one column, or a row vector as one row.
    pub fn matrix(&self) -> Arc<Matrix> {
        match self {
            Value::Matrix(matrix) => Arc::clone(matrix),
            Value::Vector(column) => Arc::new(Matrix::new(column.len(), 1, column.to_vec())),
            Value::RowVector(row) => Arc::new(Matrix::new(1, row.len(), row.to_vec())),
            _ => panic!("the checker demands a vector or a matrix"),
        }
    }

    /// Visits every scalar: arrays item by item, matrices column by column, and each real part
    /// just before its imaginary part.
    pub fn for_each(&self, visit: &mut impl FnMut(Expr)) {
        match self {
            Value::Array(items) | Value::Tuple(items) => {
                items.iter().for_each(|item| item.for_each(visit));
            }
            Value::Complex(parts) => complex::pairs(parts).flatten().for_each(visit),
            _ => self.elements().iter().copied().for_each(visit),
        }
    }

    /// Every scalar, in the order of [`Value::for_each`].
    pub fn scalars(&self) -> Vec<Expr> {
        let mut scalars = Vec::new();
        self.for_each(&mut |x| scalars.push(x));
        scalars
    }

    /// A value of the same sizes with reals made by `change`, in the order of [`Value::for_each`].
    pub fn map(&self, change: &mut impl FnMut(Expr) -> Expr) -> Value {
        self.map_as(&|_, x| Value::Real(x), change)
    }

    /// As [`Value::map`], but ints stay ints.
    pub fn map_keeping_type(&self, change: &mut impl FnMut(Expr) -> Expr) -> Value {
        let like =
            |old: &Value, x| if let Value::Int(_) = old { Value::Int(x) } else { Value::Real(x) };
        self.map_as(&like, change)
    }

    fn map_as(
        &self,
        scalar: &impl Fn(&Value, Expr) -> Value,
        change: &mut impl FnMut(Expr) -> Expr,
    ) -> Value {
        match self {
            Value::Int(x) | Value::Real(x) => scalar(self, change(*x)),
            Value::Vector(xs) => Value::vector(xs.iter().copied().map(change)),
            Value::RowVector(xs) => Value::row_vector(xs.iter().copied().map(change)),
            Value::Matrix(matrix) => matrix.map(change).into(),
            Value::Complex(parts) => {
                let pairs = complex::pairs(parts).map(|[re, im]| [change(re), change(im)]);
                parts[0].filled_with_pairs(&Vec::from_iter(pairs))
            }
            Value::Array(items) => Value::array(items.iter().map(|x| x.map_as(scalar, change))),
            Value::Tuple(items) => Value::tuple(items.iter().map(|x| x.map_as(scalar, change))),
        }
    }

    /// The number of scalars.
    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Value::Array(items) => items.first().map_or(0, |first| items.len() * first.count()),
            Value::Tuple(members) => members.iter().map(Value::count).sum(),
            Value::Complex(parts) => 2 * parts[0].elements().len(),
            _ => self.elements().len(),
        }
    }

    /// As [`Value::count`], or 0 if a variable or another value holds the same container.
    pub fn unshared_count(&self) -> usize {
        let owners = match self {
            Value::Int(_) | Value::Real(_) => 1,
            Value::Vector(elements) | Value::RowVector(elements) => Arc::strong_count(elements),
            Value::Matrix(matrix) => Arc::strong_count(matrix),
            Value::Complex(parts) => Arc::strong_count(parts),
            Value::Array(items) | Value::Tuple(items) => Arc::strong_count(items),
        };
        if owners == 1 { self.count() } else { 0 }
    }

    /// Whether this is an array with no items, or a vector or matrix with no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        match self {
            Value::Array(items) | Value::Tuple(items) => items.is_empty(),
            Value::Complex(parts) => parts[0].elements().is_empty(),
            _ => self.elements().is_empty(),
        }
    }

    /// The sizes of the array dimensions, then of the vector or matrix. They end at an empty array.
    pub fn dims(&self) -> Vec<usize> {
        match self {
            Value::Int(_) | Value::Real(_) | Value::Tuple(_) => Vec::new(),
            Value::Vector(xs) | Value::RowVector(xs) => vec![xs.len()],
            Value::Matrix(matrix) => vec![matrix.rows, matrix.cols],
            Value::Complex(parts) => parts[0].dims(),
            Value::Array(items) => {
                [vec![items.len()], items.first().map_or(Vec::new(), Value::dims)].concat()
            }
        }
    }

    /// Whether the two have the same sizes throughout.
    pub fn same_sizes(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Array(a), Value::Array(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.same_sizes(b))
            }
            (Value::Int(_) | Value::Real(_), Value::Int(_) | Value::Real(_)) => true,
            _ => self.dims() == other.dims(),
        }
    }
}

impl From<Expr> for Value {
    fn from(real: Expr) -> Value {
        Value::Real(real)
    }
}

impl From<Matrix> for Value {
    fn from(matrix: Matrix) -> Value {
        Value::Matrix(Arc::new(matrix))
    }
}

/// As Stan's `print` writes it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list<T: ToString>(items: impl Iterator<Item = T>) -> String {
            items.map(|item| item.to_string()).collect::<Vec<_>>().join(",")
        }
        match self {
            Value::Int(x) | Value::Real(x) => write!(f, "{x}"),
            Value::Vector(xs) | Value::RowVector(xs) => write!(f, "[{}]", list(xs.iter())),
            Value::Matrix(matrix) => {
                write!(f, "[{}]", list((0..matrix.rows).map(|i| Value::row_vector(matrix.row(i)))))
            }
            Value::Complex(parts) => {
                let pairs: Vec<Value> =
                    complex::pairs(parts).map(|pair| Value::tuple(pair.map(Value::Real))).collect();
                match &parts[0] {
                    Value::Real(_) => write!(f, "{}", pairs[0]),
                    Value::Matrix(a) => {
                        let row = |i| Value::array(pairs.iter().skip(i).step_by(a.rows).cloned());
                        write!(f, "[{}]", list((0..a.rows).map(row)))
                    }
                    _ => write!(f, "[{}]", list(pairs.iter())),
                }
            }
            Value::Array(items) => write!(f, "[{}]", list(items.iter())),
            Value::Tuple(items) => write!(f, "({})", list(items.iter())),
        }
    }
}
