//! Which transform each constrained vector and matrix type has.

use mcmc_graph::Expr;

use super::matrices::{self, Order};
use super::vectors;
use crate::context::{Halt, Outcome};
use crate::linear::{self, transpose};
use crate::value::{Matrix, Shape, Value};

/// The constrained vector and matrix types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    /// `ordered`
    Ordered,
    /// `positive_ordered`
    PositiveOrdered,
    /// `simplex`
    Simplex,
    /// `unit_vector`
    UnitVector,
    /// `sum_to_zero_vector`
    SumToZeroVector,
    /// `sum_to_zero_matrix`
    SumToZeroMatrix,
    /// `row_stochastic_matrix`
    RowStochasticMatrix,
    /// `column_stochastic_matrix`
    ColumnStochasticMatrix,
    /// `cholesky_factor_corr`
    CholeskyFactorCorr,
    /// `cholesky_factor_cov`
    CholeskyFactorCov,
    /// `corr_matrix`
    CorrMatrix,
    /// `cov_matrix`
    CovMatrix,
}

fn rows_and_cols(shape: &Shape) -> (usize, usize) {
    match *shape {
        Shape::Matrix(rows, cols) => (rows, cols),
        _ => (shape.count(), 1),
    }
}

/// Replaces each column by one of `rows` elements.
fn by_columns(a: &Matrix, rows: usize, change: impl FnMut(&[Expr]) -> Vec<Expr>) -> Matrix {
    Matrix::new(rows, a.cols, (0..a.cols).map(|j| a.column(j)).flat_map(change).collect())
}

fn by_rows(a: &Matrix, cols: usize, change: impl FnMut(&[Expr]) -> Vec<Expr>) -> Matrix {
    transpose(&by_columns(&transpose(a), cols, change))
}

/// In Stan's matrices that sum to zero, the element that is first in its vectors comes last.
fn zero_sum_line(free: &[Expr]) -> Vec<Expr> {
    let mut line = vectors::sum_to_zero(free);
    line.rotate_left(1);
    line
}

fn line_coordinates(line: &[Expr]) -> Vec<Expr> {
    let mut line = line.to_vec();
    line.rotate_right(1);
    vectors::helmert_coordinates(&line)
}

impl Structure {
    pub(crate) fn free_size(self, shape: &Shape) -> usize {
        let (rows, cols) = rows_and_cols(shape);
        let (fewer_rows, fewer_cols) = (rows.saturating_sub(1), cols.saturating_sub(1));
        let above_diagonal = cols.saturating_mul(fewer_cols) / 2;
        match self {
            Self::Ordered | Self::PositiveOrdered | Self::UnitVector => rows,
            Self::Simplex | Self::SumToZeroVector => fewer_rows,
            Self::SumToZeroMatrix => fewer_rows.saturating_mul(fewer_cols),
            Self::RowStochasticMatrix => rows.saturating_mul(fewer_cols),
            Self::ColumnStochasticMatrix => fewer_rows.saturating_mul(cols),
            Self::CholeskyFactorCorr | Self::CorrMatrix => above_diagonal,
            Self::CholeskyFactorCov | Self::CovMatrix => {
                shape.count().saturating_sub(above_diagonal)
            }
        }
    }

    /// Why no value of these sizes has the structure, if none has.
    pub(super) fn impossible_sizes(self, rows: usize, cols: usize) -> Option<&'static str> {
        match self {
            Self::Simplex | Self::UnitVector if rows == 0 => Some("at least one element"),
            Self::ColumnStochasticMatrix if rows == 0 && cols > 0 => Some("at least one row"),
            Self::RowStochasticMatrix if cols == 0 && rows > 0 => Some("at least one column"),
            Self::CholeskyFactorCov if rows < cols => Some("at least as many rows as columns"),
            Self::CholeskyFactorCorr | Self::CorrMatrix | Self::CovMatrix if rows != cols => {
                Some("as many rows as columns")
            }
            _ => None,
        }
    }

    pub(super) fn constrain(
        self,
        shape: &Shape,
        free: &[Expr],
        jacobian: &mut Vec<Expr>,
    ) -> Outcome {
        let (rows, cols) = rows_and_cols(shape);
        if let Some(need) = self.impossible_sizes(rows, cols) {
            return Err(Halt::Invalid(format!("this type must have {need}")));
        }
        if shape.count() == 0 {
            return Ok(shape.undefined());
        }
        let grid = |rows, cols| Matrix::new(rows, cols, free.to_vec());
        Ok(match self {
            Self::Ordered => {
                let rest = vectors::increasing(free[0], &free[1..], jacobian);
                Value::vector([free[0]].into_iter().chain(rest))
            }
            Self::PositiveOrdered => Value::vector(vectors::increasing(Expr::ZERO, free, jacobian)),
            Self::Simplex => Value::vector(vectors::simplex(free, jacobian)),
            Self::UnitVector => Value::vector(vectors::unit_vector(free, jacobian)),
            Self::SumToZeroVector => Value::vector(vectors::sum_to_zero(free)),
            Self::SumToZeroMatrix => {
                let columns = by_columns(&grid(rows - 1, cols - 1), rows, zero_sum_line);
                by_rows(&columns, cols, zero_sum_line).into()
            }
            Self::RowStochasticMatrix => {
                by_rows(&grid(rows, cols - 1), cols, |row| vectors::simplex(row, jacobian)).into()
            }
            Self::ColumnStochasticMatrix => {
                let simplex = |column: &[Expr]| vectors::simplex(column, jacobian);
                by_columns(&grid(rows - 1, cols), rows, simplex).into()
            }
            Self::CholeskyFactorCorr => matrices::correlation_factor(rows, free, jacobian).into(),
            Self::CholeskyFactorCov => {
                matrices::covariance_factor((rows, cols), free, jacobian).into()
            }
            Self::CorrMatrix => matrices::correlation(rows, free, jacobian).into(),
            Self::CovMatrix => matrices::covariance(rows, free, jacobian).into(),
        })
    }

    /// The coordinates of a value that has the structure.
    pub(super) fn unconstrain(self, value: &Value) -> Vec<Expr> {
        let (x, a) = (value.elements(), &*value.matrix());
        if x.is_empty() {
            return Vec::new();
        }
        match self {
            Self::Ordered => [x[0]].into_iter().chain(vectors::log_steps(x)).collect(),
            Self::PositiveOrdered => {
                [x[0].log()].into_iter().chain(vectors::log_steps(x)).collect()
            }
            Self::Simplex => vectors::simplex_coordinates(x),
            Self::UnitVector => x.to_vec(),
            Self::SumToZeroVector => vectors::helmert_coordinates(x),
            Self::SumToZeroMatrix => {
                let columns = by_columns(a, a.rows - 1, line_coordinates);
                by_rows(&columns, a.cols - 1, line_coordinates).elements
            }
            Self::RowStochasticMatrix => {
                by_rows(a, a.cols - 1, vectors::simplex_coordinates).elements
            }
            Self::ColumnStochasticMatrix => {
                by_columns(a, a.rows - 1, vectors::simplex_coordinates).elements
            }
            Self::CholeskyFactorCorr => matrices::correlation_coordinates(a, Order::Rows),
            Self::CholeskyFactorCov => matrices::covariance_coordinates(a),
            Self::CorrMatrix => {
                matrices::correlation_coordinates(&linear::cholesky(a), Order::Columns)
            }
            Self::CovMatrix => matrices::covariance_coordinates(&linear::cholesky(a)),
        }
    }
}
