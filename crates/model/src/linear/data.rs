//! Products with a large matrix of data, which is not spelled out in the graph.

use std::sync::Arc;

use mcmc_graph::{DataRow, Expr, Multiplicand};
use rustc_hash::FxHashMap;

use super::NARROW;
use crate::context::Context;
use crate::formulas::Formulas;
use crate::value::{Matrix, Value};

/// Up to this many entries are spelled out, which takes a tenth of a second and 100 MB.
const LARGE: usize = 2_000_000;
/// A shorter row takes no more room spelled out.
const MIN_WIDTH: usize = 4;

/// What a run remembers in order to know a large matrix that comes row by row.
#[derive(Default)]
pub struct DataMatrices {
    /// How many entries have multiplied each vector, which is known by its first node.
    entries: FxHashMap<Expr, usize>,
    /// The large matrices that cannot change. The graph may refer to them at no cost.
    fixed: Vec<Arc<Matrix>>,
    /// The place in `fixed`, and the row, that was read last.
    last_read: Option<(usize, usize)>,
}

impl DataMatrices {
    /// For a run in which no one writes to `values`.
    pub fn among(values: &[Value]) -> Self {
        let large = |value: &Value| match value {
            Value::Matrix(matrix) if matrix.elements.len() > LARGE => Some(matrix.clone()),
            _ => None,
        };
        DataMatrices { fixed: values.iter().filter_map(large).collect(), ..Self::default() }
    }

    /// For another run on the same values. It spells out the same rows, and so shares their nodes.
    pub fn for_next_block(&self) -> Self {
        DataMatrices { fixed: self.fixed.clone(), ..Self::default() }
    }

    /// Notes that a row, counted from 0, has been copied out of `matrix`.
    #[inline]
    pub fn note_read(&mut self, matrix: &Matrix, row: usize) {
        if let Some(place) = self.fixed.iter().position(|fixed| std::ptr::eq(&**fixed, matrix)) {
            self.last_read = Some((place, row));
        }
    }

    fn source(&self, row: &Value) -> DataRow {
        match (self.last_read.map(|(place, at)| (&self.fixed[place], at)), row) {
            (Some((matrix, at)), _) if matrix.row(at).eq(row.elements().iter().copied()) => {
                DataRow::new(matrix.clone(), at, matrix.rows)
            }
            (_, Value::Vector(elements) | Value::RowVector(elements)) => {
                DataRow::new(elements.clone(), 0, 1)
            }
            _ => unreachable!("only vectors are multiplied"),
        }
    }
}

impl Context {
    /// A Gibbs sampler finds conjugate forms only in what is spelled out.
    fn keeps_rows_of(&self, width: usize) -> bool {
        width >= MIN_WIDTH && self.formulas != Formulas::Conjugate
    }

    /// `matrix` times a vector that fits it, if it is large and the vector is not constant.
    pub(crate) fn data_product(&self, matrix: &Arc<Matrix>, vector: &[Expr]) -> Option<Vec<Expr>> {
        let is_large = matrix.elements.len() > LARGE && self.keeps_rows_of(matrix.cols);
        let multiplicand = is_large.then(|| Multiplicand::new(vector))??;
        let element = |row| {
            let spelled_out = || Expr::dot(matrix.row(row).zip(vector.iter().copied()));
            let data = DataRow::new(matrix.clone(), row, matrix.rows);
            multiplicand.times(data).unwrap_or_else(spelled_out)
        };
        Some((0..matrix.rows).map(element).collect())
    }

    /// The same for each column of `b`, if they are too few for a product of matrices to pay.
    pub(crate) fn narrow_data_product(&self, a: &Arc<Matrix>, b: &Matrix) -> Option<Matrix> {
        let columns = (b.cols < NARROW).then_some(0..b.cols)?;
        let columns: Option<Vec<_>> = columns.map(|j| self.data_product(a, b.column(j))).collect();
        Some(Matrix::new(a.rows, b.cols, columns?.concat()))
    }

    /// The dot product of two vectors of one size, if one is data and a large matrix's worth of
    /// data has multiplied the other.
    pub(crate) fn data_dot(&mut self, a: &Value, b: &Value) -> Option<Expr> {
        if matches!(a, Value::Array(_)) || !self.keeps_rows_of(a.count()) {
            return None;
        }
        let first_node = |x: &Value| x.elements().iter().copied().find(|x| !x.is_constant());
        let (row, vector, key) = match (first_node(a), first_node(b)) {
            (None, Some(key)) => (a, b, key),
            (Some(key), None) => (b, a, key),
            _ => return None,
        };
        let entries = self.matrices.entries.entry(key).or_default();
        *entries += row.count();
        (*entries > LARGE)
            .then(|| Multiplicand::new(vector.elements()))??
            .times(self.matrices.source(row))
    }
}
