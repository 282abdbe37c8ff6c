//! Plots as SVG documents whose size does not grow with the number of draws.

mod autocorrelation;
mod canvas;
mod density;
mod pairs;
mod rank;
mod scale;
mod trace;

pub(crate) use autocorrelation::autocorrelation;
pub(crate) use density::density;
pub(crate) use pairs::pair;
pub(crate) use rank::rank;
pub(crate) use scale::Scale;
pub(crate) use trace::trace;

use mcmc_diag::{Summary, outlying_chains};
use ndarray::ArrayView2;

/// The palette of Okabe and Ito (2008), which readers with colour blindness can tell apart, with a
/// darker yellow. Vermilion is left for divergences.
const PALETTE: [&str; 6] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a6a00"];
const ALARM: &str = "#d55e00";
const INK: &str = "#333b44";
const FAINT: &str = "#c9d1da";

/// One variable's draws, with a row for each chain.
pub(crate) struct Series<'a> {
    name: &'a str,
    integer: bool,
    draws: ArrayView2<'a, f64>,
    chain_ids: &'a [usize],
    /// The chains that get a line of their own, in the palette's order.
    featured: Vec<usize>,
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

    fn featured(&self) -> impl Iterator<Item = (usize, &'static str)> {
        self.featured.iter().copied().zip(PALETTE)
    }
}
