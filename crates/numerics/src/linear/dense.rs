//! The matrix that is factorised.

use std::ops::{Index, IndexMut};

/// A matrix stored column by column.
#[derive(Clone, Debug)]
pub struct Dense {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// One column after another.
    pub elements: Vec<f64>,
}

impl Dense {
    /// The same number everywhere.
    pub fn filled(rows: usize, cols: usize, element: f64) -> Dense {
        Dense { rows, cols, elements: vec![element; rows * cols] }
    }

    /// Builds each element from its row and column.
    pub fn from_fn(rows: usize, cols: usize, element: impl Fn(usize, usize) -> f64) -> Dense {
        let mut elements = Vec::with_capacity(rows * cols);
        (0..cols).for_each(|j| elements.extend((0..rows).map(|i| element(i, j))));
        Dense { rows, cols, elements }
    }

    /// A matrix of one column.
    pub fn from_column(elements: Vec<f64>) -> Dense {
        Dense { rows: elements.len(), cols: 1, elements }
    }

    /// Ones on the diagonal, and zeros elsewhere.
    pub fn identity(size: usize) -> Dense {
        Dense::from_fn(size, size, |i, j| f64::from(i == j))
    }

    /// Rows become columns.
    pub fn transpose(&self) -> Dense {
        Dense::from_fn(self.cols, self.rows, |i, j| self[(j, i)])
    }

    /// One column.
    pub fn column(&self, j: usize) -> &[f64] {
        &self.elements[j * self.rows..][..self.rows]
    }

    pub(super) fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.elements[j * self.rows..][..self.rows]
    }

    /// All columns before column `j`, and column `j`.
    pub(super) fn split_at_column(&mut self, j: usize) -> (&mut [f64], &mut [f64]) {
        let (before, rest) = self.elements.split_at_mut(j * self.rows);
        (before, &mut rest[..self.rows])
    }

    /// Replaces columns `i < j` by `c aᵢ - s aⱼ` and `s aᵢ + c aⱼ`.
    pub(super) fn rotate(&mut self, (i, j): (usize, usize), c: f64, s: f64) {
        let start = i * self.rows;
        let (before, second) = self.split_at_column(j);
        for (a, b) in before[start..].iter_mut().zip(second) {
            (*a, *b) = (c * *a - s * *b, s * *a + c * *b);
        }
    }

    /// The greatest absolute value, or NaN unless all elements are finite.
    pub fn magnitude(&self) -> f64 {
        let all_finite = self.elements.iter().all(|x| x.is_finite());
        let greatest = self.elements.iter().fold(0.0, |most, x| x.abs().max(most));
        if all_finite { greatest } else { f64::NAN }
    }

    pub(super) fn scaled(&self, factor: f64) -> Dense {
        Dense { elements: self.elements.iter().map(|x| x * factor).collect(), ..*self }
    }
}

impl Index<(usize, usize)> for Dense {
    type Output = f64;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.elements[column * self.rows + row]
    }
}

impl IndexMut<(usize, usize)> for Dense {
    #[inline]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.elements[column * self.rows + row]
    }
}
