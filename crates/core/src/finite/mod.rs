//! Markov chains on a finite set of states, given by their transition matrix.
//!
//! ```
//! use mcmc_core::finite::FiniteChain;
//!
//! let weather = FiniteChain::new(&[[0.9, 0.1], [0.5, 0.5]])?;
//! assert!(weather.is_irreducible());
//! assert!((weather.stationary()[0][0] - 5.0 / 6.0).abs() < 1e-15);
//! # Ok::<(), mcmc_core::finite::NotStochastic>(())
//! ```

mod classes;
mod spectrum;
mod stationary;
#[cfg(test)]
mod tests;

use rand::{Rng, RngExt};

pub use classes::Class;

/// How far a row's sum may be from 1: enough for probabilities written with seven digits.
const ROW_SUM_TOLERANCE: f64 = 1e-6;

/// Why a matrix is not a transition matrix. Rows and columns count from 1, as in the messages.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum NotStochastic {
    #[error("the matrix has no rows")]
    Empty,
    #[error("row {row} has {entries} entries, but a square matrix of {rows} rows needs {rows}")]
    NotSquare { row: usize, entries: usize, rows: usize },
    #[error("row {row}, column {column} is {value}, but a probability lies between 0 and 1")]
    NotProbability { row: usize, column: usize, value: f64 },
    #[error("row {row} sums to {sum}, not 1")]
    RowSum { row: usize, sum: f64 },
    #[error(
        "row {row} sums to {sum}, not 1; the columns do sum to 1, so transpose the matrix: \
         row i holds the probabilities of leaving state i"
    )]
    Transposed { row: usize, sum: f64 },
}

/// A Markov chain on the states `0..n`. Row `i` holds the probabilities of leaving state `i`.
#[derive(Clone, Debug, PartialEq)]
pub struct FiniteChain {
    rows: Vec<Vec<f64>>,
}

impl FiniteChain {
    /// Checks that `rows` is a stochastic matrix. Rows within 1e-6 of summing to 1 are rescaled.
    pub fn new(rows: &[impl AsRef<[f64]>]) -> Result<Self, NotStochastic> {
        let mut rows: Vec<Vec<f64>> = rows.iter().map(|row| row.as_ref().to_vec()).collect();
        check_entries(&rows)?;
        check_sums(&rows)?;
        rows.iter_mut().for_each(|row| normalise(row));
        Ok(Self { rows })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.rows.len()
    }

    /// The transition matrix.
    pub fn rows(&self) -> &[Vec<f64>] {
        &self.rows
    }

    /// The distribution one step after `distribution`.
    ///
    /// # Panics
    /// If `distribution` does not have one entry for each state.
    pub fn step(&self, distribution: &[f64]) -> Vec<f64> {
        assert_eq!(distribution.len(), self.states(), "one probability for each state");
        let mut next = vec![0.0; self.states()];
        for (mass, row) in distribution.iter().zip(&self.rows).filter(|(mass, _)| **mass != 0.0) {
            next.iter_mut().zip(row).for_each(|(total, p)| *total += mass * p);
        }
        next
    }

    /// The chain that takes one step of this chain and then one of `other`.
    ///
    /// # Panics
    /// If the chains differ in their number of states.
    pub fn then(&self, other: &Self) -> Self {
        let mut rows: Vec<_> = self.rows.iter().map(|row| other.step(row)).collect();
        // Repeated squaring would double the rounding error of the row sums each time.
        rows.iter_mut().for_each(|row| normalise(row));
        Self { rows }
    }

    /// The chain that takes `steps` steps at once: the matrix to that power.
    pub fn power(&self, steps: u64) -> Self {
        let unit_row = |i| (0..self.states()).map(|j| f64::from(i == j)).collect();
        let mut result = Self { rows: (0..self.states()).map(unit_row).collect() };
        for bit in (0..u64::BITS - steps.leading_zeros()).rev() {
            result = result.then(&result);
            if steps >> bit & 1 == 1 {
                result = result.then(self);
            }
        }
        result
    }

    /// An endless random path that begins with `start`.
    ///
    /// # Panics
    /// If `start` is not a state.
    pub fn path(&self, start: usize, rng: &mut impl Rng) -> impl Iterator<Item = usize> {
        assert!(start < self.states(), "the path starts at a state of the chain");
        std::iter::successors(Some(start), move |&state| {
            let mut remaining: f64 = rng.random();
            let reached = self.successors(state).find(|&next| {
                remaining -= self.rows[state][next];
                remaining < 0.0
            });
            reached.or_else(|| self.successors(state).last())
        })
    }

    fn successors(&self, state: usize) -> impl Iterator<Item = usize> {
        (0..self.states()).filter(move |&next| self.rows[state][next] > 0.0)
    }

    /// The transition probabilities among `states`.
    fn restricted(&self, states: &[usize]) -> Vec<Vec<f64>> {
        states.iter().map(|&i| states.iter().map(|&j| self.rows[i][j]).collect()).collect()
    }
}

fn normalise(weights: &mut [f64]) {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
}

fn check_entries(rows: &[Vec<f64>]) -> Result<(), NotStochastic> {
    if rows.is_empty() {
        return Err(NotStochastic::Empty);
    }
    for (row, entries) in (1..).zip(rows) {
        if entries.len() != rows.len() {
            return Err(NotStochastic::NotSquare { row, entries: entries.len(), rows: rows.len() });
        }
        for (column, &value) in (1..).zip(entries) {
            if !(0.0..=1.0 + ROW_SUM_TOLERANCE).contains(&value) {
                return Err(NotStochastic::NotProbability { row, column, value });
            }
        }
    }
    Ok(())
}

fn check_sums(rows: &[Vec<f64>]) -> Result<(), NotStochastic> {
    let is_one = |sum: f64| (sum - 1.0).abs() <= ROW_SUM_TOLERANCE;
    let sums = rows.iter().map(|row| row.iter().sum::<f64>());
    let Some((row, sum)) = (1..).zip(sums).find(|&(_, sum)| !is_one(sum)) else { return Ok(()) };
    // The message should say 0.9 where the user's numbers add up to 0.9, not 0.8999999999999999.
    let sum = (sum * 1e12).round() / 1e12;
    if (0..rows.len()).all(|column| is_one(rows.iter().map(|row| row[column]).sum())) {
        Err(NotStochastic::Transposed { row, sum })
    } else {
        Err(NotStochastic::RowSum { row, sum })
    }
}
