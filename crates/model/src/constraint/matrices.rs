//! The transforms of correlation and covariance matrices and of their Cholesky factors.

use std::f64::consts::LN_2;

use mcmc_graph::Expr;

use crate::linear;
use crate::value::Matrix;

/// The order in which coordinates fill the places below the diagonal.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Rows,
    Columns,
}

fn below_diagonal(size: usize, order: Order) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |line| {
        let others = if order == Order::Rows { 0..line } else { line + 1..size };
        others.map(move |other| (line.max(other), line.min(other)))
    })
}

/// `log(1 - tanh² x)`, which stays finite where `tanh x` rounds to 1.
fn log_unexplained(x: Expr) -> Expr {
    2.0 * (LN_2 + x - (2.0 * x).log1p_exp())
}

/// The factor whose partial correlations are `tanh` of the coordinates (Lewandowski et al. 2009).
/// `weight` gives the power of `1 - tanh²` in the Jacobian, by row and column.
fn from_partial_correlations(
    size: usize,
    order: Order,
    free: &[Expr],
    jacobian: &mut Vec<Expr>,
    weight: impl Fn(usize, usize) -> f64,
) -> Matrix {
    let mut factor = Matrix::filled(size, size, Expr::ZERO);
    let mut log_length_left = vec![Expr::ZERO; size];
    for ((row, column), &x) in below_diagonal(size, order).zip(free) {
        factor[(row, column)] = x.tanh() * log_length_left[row].exp();
        log_length_left[row] += 0.5 * log_unexplained(x);
        jacobian.push(weight(row, column) * log_unexplained(x));
    }
    (0..size).for_each(|row| factor[(row, row)] = log_length_left[row].exp());
    factor
}

pub fn correlation_factor(size: usize, free: &[Expr], jacobian: &mut Vec<Expr>) -> Matrix {
    let weight = |row, column| 0.5 * (row - column + 1) as f64;
    from_partial_correlations(size, Order::Rows, free, jacobian, weight)
}

pub fn correlation(size: usize, free: &[Expr], jacobian: &mut Vec<Expr>) -> Matrix {
    let weight = |_, column| 0.5 * (size - column) as f64;
    let factor = from_partial_correlations(size, Order::Columns, free, jacobian, weight);
    linear::correlation(&factor)
}

pub fn correlation_coordinates(factor: &Matrix, order: Order) -> Vec<Expr> {
    // Summed from the diagonal, a row's remaining length suffers no cancellation.
    let mut squares_after = Matrix::filled(factor.rows, factor.rows, Expr::ZERO);
    for row in 0..factor.rows {
        for column in (0..row).rev() {
            let next = (row, column + 1);
            squares_after[(row, column)] = squares_after[next] + factor[next].square();
        }
    }
    let coordinate = |place| {
        let (element, rest) = (factor[place], squares_after[place]);
        let length = (rest + element.square()).sqrt();
        let side = element.lt(0.0).select(-1.0, 1.0);
        side * ((length + side * element).log() - 0.5 * rest.log())
    };
    below_diagonal(factor.rows, order).map(coordinate).collect()
}

fn lower_trapezoid(rows: usize, cols: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |row| (0..cols.min(row + 1)).map(move |column| (row, column)))
}

/// A lower-triangular matrix filled row by row, with exponentials on its diagonal.
pub fn covariance_factor(
    (rows, cols): (usize, usize),
    free: &[Expr],
    jacobian: &mut Vec<Expr>,
) -> Matrix {
    let mut factor = Matrix::filled(rows, cols, Expr::ZERO);
    for ((row, column), &x) in lower_trapezoid(rows, cols).zip(free) {
        factor[(row, column)] = if row == column { x.exp() } else { x };
        jacobian.extend((row == column).then_some(x));
    }
    factor
}

/// The positive definite matrix at some coordinates, whose log Jacobian is appended.
pub fn covariance(size: usize, free: &[Expr], jacobian: &mut Vec<Expr>) -> Matrix {
    let mut log_diagonal = Vec::new();
    let factor = covariance_factor((size, size), free, &mut log_diagonal);
    let terms = log_diagonal.iter().enumerate();
    jacobian.extend(terms.map(|(k, &x)| LN_2 + (size - k + 1) as f64 * x));
    linear::gram(&factor)
}

/// The coordinates of the positive definite matrix with this Cholesky factor.
pub fn covariance_coordinates(factor: &Matrix) -> Vec<Expr> {
    let coordinate = |(i, j)| if i == j { factor[(i, j)].log() } else { factor[(i, j)] };
    lower_trapezoid(factor.rows, factor.cols).map(coordinate).collect()
}
