//! A dense matrix of expressions.

use std::ops::{Index, IndexMut};

use mcmc_graph::Expr;

/// A matrix stored column by column, and indexed by `(row, column)` from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// The columns, end to end.
    pub elements: Vec<Expr>,
}

impl Matrix {
    /// Panics unless the elements fill the matrix.
    pub fn new(rows: usize, cols: usize, elements: Vec<Expr>) -> Matrix {
        assert_eq!(elements.len(), rows * cols, "the elements must fill the matrix");
        Matrix { rows, cols, elements }
    }

    /// The same element everywhere.
    pub fn filled(rows: usize, cols: usize, element: Expr) -> Matrix {
        Matrix::new(rows, cols, vec![element; rows * cols])
    }

    /// Calls `element` with each row and column, column by column.
    pub fn from_fn(
        rows: usize,
        cols: usize,
        mut element: impl FnMut(usize, usize) -> Expr,
    ) -> Matrix {
        let mut elements = Vec::with_capacity(rows * cols);
        for column in 0..cols {
            elements.extend((0..rows).map(|row| element(row, column)));
        }
        Matrix::new(rows, cols, elements)
    }

    /// The elements of a row.
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = Expr> + Clone {
        (0..self.cols).map(move |column| self[(row, column)])
    }

    /// The elements of a column.
    pub fn column(&self, column: usize) -> &[Expr] {
        &self.elements[column * self.rows..][..self.rows]
    }

    /// A matrix of the same sizes, with each element changed.
    pub fn map(&self, change: impl FnMut(Expr) -> Expr) -> Matrix {
        Matrix::new(self.rows, self.cols, self.elements.iter().copied().map(change).collect())
    }
}

impl AsRef<[Expr]> for Matrix {
    fn as_ref(&self) -> &[Expr] {
        &self.elements
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = Expr;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &Expr {
        debug_assert!(row < self.rows);
        &self.elements[column * self.rows + row]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Expr {
        debug_assert!(row < self.rows);
        &mut self.elements[column * self.rows + row]
    }
}
