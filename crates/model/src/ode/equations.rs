//! A right-hand side with its sensitivity equations and their Jacobian.
//!
//! The unknowns are the states, then a column of their derivatives for each varied quantity.
//! A point holds the time, the parameters and then the unknowns.

use mcmc_graph::{Expr, gradient};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};

use super::marks::Piece;
use crate::callback::Traced;

/// The functions of a point that a solver evaluates.
pub trait Equations {
    /// The rate of change of each unknown.
    fn rates(&mut self, point: &[Lanes], rates: &mut [Lanes], lanes: Mask);

    /// The derivatives of the rates that the solver's [`Entry`]s name.
    fn jacobian(&mut self, point: &[Lanes], entries: &mut [Lanes], lanes: Mask);

    /// The smooth piece of the system in which the time lies.
    fn pieces(&mut self, point: &[Lanes], lanes: Mask) -> [Piece; LANES];
}

/// What each group of lanes makes its own [`Equations`] from.
pub trait Recipe: Send + Sync {
    /// The entries of the Jacobian, which only a stiff solver has.
    fn entries(&self) -> &[Entry];

    fn equations(&self, simd: SimdLevel) -> Box<dyn Equations + Send + '_>;

    /// Roughly how many vector operations the rates take.
    fn cost(&self) -> usize;
}

/// A derivative of one unknown's rate that is not always zero.
#[derive(Clone, Copy)]
pub struct Entry {
    pub unknown: usize,
    /// The state that it is taken by, or `None` for the time.
    pub state: Option<usize>,
}

impl Traced {
    /// For each rate, its derivatives by the states and then by the parameters.
    pub fn partials(&self) -> Vec<Vec<Expr>> {
        let variables = [&self.states[..], &self.parameters].concat();
        self.results.iter().map(|&rate| gradient(rate, &variables)).collect()
    }

    /// The rates of the states and of `columns` of sensitivities, the first of which belong to the
    /// parameters: each column s moves at `(∂f/∂y) s + ∂f/∂p`.
    pub fn rates_with(&self, columns: usize) -> Vec<Expr> {
        let (size, mut rates) = (self.states.len(), self.results.clone());
        if columns == 0 {
            return rates;
        }
        let rows = self.partials();
        for column in 0..columns {
            let first = 1 + self.parameters.len() + size * (1 + column);
            let sensitivities: Vec<Expr> = (first..first + size).map(Expr::input).collect();
            rates.extend(rows.iter().map(|row| {
                let forcing = row.get(size + column).copied().unwrap_or_default();
                Expr::offset_dot(forcing, row.iter().copied().zip(sensitivities.iter().copied()))
            }));
        }
        rates
    }

    /// The derivatives of `rates` by the time and the states, in the order of the unknowns.
    pub fn jacobian(&self, rates: &[Expr]) -> impl Iterator<Item = (Entry, Expr)> {
        let variables = [&[self.time], &self.states[..]].concat();
        rates.iter().enumerate().flat_map(move |(unknown, &rate)| {
            let row = gradient(rate, &variables).into_iter().enumerate();
            row.map(move |(by, value)| (Entry { unknown, state: by.checked_sub(1) }, value))
        })
    }
}
