//! Which chains are to blame when R-hat is high.

use ndarray::ArrayView2;

use crate::chains::Chains;
use crate::order::Order;
use crate::sums::mean;
use crate::variable::is_frozen;

/// The indices of the chains in which the variable never changes.
pub fn frozen_chains(draws: ArrayView2<f64>) -> Vec<usize> {
    let chains = Chains::new(draws);
    chains
        .iter()
        .enumerate()
        .filter(|(_, chain)| is_frozen(chain))
        .map(|(index, _)| index)
        .collect()
}

/// The indices of the chains that stand apart from the rest in location or in scale. Of two
/// camps it gives the smaller. It is empty when the chains merely wander, each in its own way.
pub fn outlying_chains(draws: ArrayView2<f64>) -> Vec<usize> {
    let chains = Chains::new(draws);
    if draws.nrows() < 2 || draws.ncols() < 2 || !chains.values.iter().all(|x| x.is_finite()) {
        return Vec::new();
    }
    let order = Order::new(&chains.values);
    let median = order.quantile(0.5);
    let apart = |order: &Order| {
        let values = order.scores(|doubled| doubled as f64 / (2 * draws.len()) as f64);
        beyond_widest_gap(&Chains { values, length: chains.length })
    };
    apart(&order).or_else(|| apart(&order.fold(median))).unwrap_or_default()
}

/// A gap between chains' mean ranks counts when it is this many times the usual difference between
/// the two halves of one chain, which is about five standard errors of the gap.
const GAP_IN_HALF_DIFFERENCES: f64 = 4.0;

/// A smaller gap, as a share of all ranks, is too slight to matter however certain it is.
const LEAST_GAP: f64 = 0.1;

fn beyond_widest_gap(ranks: &Chains) -> Option<Vec<usize>> {
    let halves: Vec<f64> = ranks.clone().split().iter().map(mean).collect();
    let differences: Vec<f64> = halves.chunks(2).map(|pair| (pair[0] - pair[1]).abs()).collect();
    let least_gap = LEAST_GAP.max(GAP_IN_HALF_DIFFERENCES * mean(&differences));

    let mut means: Vec<(f64, usize)> = ranks.iter().map(mean).zip(0..).collect();
    means.sort_by(|a, b| a.0.total_cmp(&b.0));
    let gap = |cut: usize| means[cut].0 - means[cut - 1].0;
    let cut = (1..means.len()).max_by(|&a, &b| gap(a).total_cmp(&gap(b)))?;
    let (below, above) = means.split_at(cut);
    let camp = if below.len() < above.len() { below } else { above };
    let mut indices: Vec<usize> = camp.iter().map(|&(_, index)| index).collect();
    indices.sort_unstable();
    (gap(cut) > least_gap).then_some(indices)
}
