//! Sums integers out of a log density, in the graph, and draws them given the rest.
//!
//! The integers are put in a tree in which no term ties two branches. Fixing them from the root
//! down leaves partly evaluated terms, and paths that leave the same ones share the rest of their
//! sum (AND/OR search, Dechter and Mateescu 2007). So labels cost one term for each value, a hidden
//! Markov chain becomes its backward pass, and values that the data rule out cost nothing. Equal
//! histories end as one node, since the graph merges equal computations.

mod conditional;
mod fold;
mod growth;
mod hazards;
mod poisson;
mod reach;
mod series;
mod ties;
mod tree;
mod trellis;

pub use conditional::{Conditional, Drawer};
use mcmc_graph::Expr;
pub use ties::Ties;
use trellis::Trellis;

/// An input of the graph, and the whole numbers to sum it over.
#[derive(Clone, Copy, Debug)]
pub struct Integer {
    /// The number of the input.
    pub coordinate: usize,
    /// Its first value.
    pub least: f64,
    /// Its last, which may be infinite.
    pub most: f64,
}

/// How much work a sum may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// As much as better mixing is likely to repay.
    Modest,
    /// As much as can be compiled in seconds.
    Utmost,
}

/// Why integers are not summed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// The sum has too many terms.
    #[error("too many of the model's integers act together")]
    Work,
    /// An infinite sum has no form in which its tail can be bounded.
    #[error("an integer has no bound, and the rest of its sum cannot be shown to be negligible")]
    Unbounded,
    /// A modest effort leaves such a sum, which gradients cross badly.
    #[error("the sum would have narrow peaks")]
    Spikes,
    /// The sum is zero at every point.
    #[error("no values of the integers are possible")]
    Impossible,
}

/// A log density without its integers.
pub struct Summation {
    /// What it adds up.
    pub terms: Vec<Expr>,
    /// The conditions in which no integer had a part. The others are in the terms.
    pub conditions: Vec<Expr>,
    trellis: Trellis,
}

impl Summation {
    /// Compiles the joint distribution of the integers, given the graph's other inputs.
    pub fn conditional(&self) -> Conditional {
        Conditional::new(&self.trellis)
    }
}

/// The logarithm of the sum of `exp(Σ terms)` over the integers.
pub fn sum_out(terms: &[Expr], integers: &[Integer]) -> Result<Expr, Obstacle> {
    match Ties::new(terms, &[], integers).and_then(|ties| ties.sum(Effort::Utmost)) {
        Err(Obstacle::Impossible) => Ok(Expr::NEG_INFINITY),
        summation => Ok(Expr::sum(summation?.terms)),
    }
}

/// The operands that may yet be visited or made.
struct Allowance(f64);

impl Allowance {
    fn spend(&mut self, work: f64) -> Result<(), Obstacle> {
        self.0 -= work;
        if self.0 >= 0.0 { Ok(()) } else { Err(Obstacle::Work) }
    }
}
