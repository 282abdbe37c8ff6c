//! What a plot is made from.

use mcmc_diag::{Summary, outlying_chains};
use ndarray::ArrayView2;

use super::colours::PALETTE;

/// One variable's draws, with a row for each chain.
pub(crate) struct Series<'a> {
    pub(super) name: &'a str,
    pub(super) integer: bool,
    pub(super) draws: ArrayView2<'a, f64>,
    pub(super) chain_ids: &'a [usize],
    /// The chains that get a line of their own, in the palette's order.
    pub(super) featured: Vec<usize>,
}

impl<'a> Series<'a> {
    /// Of more chains than colours, four are featured, beginning with any that stand apart.
    pub fn new(summary: &'a Summary, draws: ArrayView2<'a, f64>, chain_ids: &'a [usize]) -> Self {
        let mut featured: Vec<usize> = (0..draws.nrows()).collect();
        if featured.len() > PALETTE.len() {
            let mut apart = outlying_chains(draws);
            apart.truncate(3);
            featured.retain(|chain| !apart.contains(chain));
            featured = apart.into_iter().chain(featured).take(4).collect();
        }
        Self { name: &summary.name, integer: summary.integer, draws, chain_ids, featured }
    }

    pub(super) fn featured(&self) -> impl Iterator<Item = (usize, &'static str)> {
        self.featured.iter().copied().zip(PALETTE)
    }
}
