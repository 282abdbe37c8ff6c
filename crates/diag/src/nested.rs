//! Nested R-hat, which judges many short chains (Margossian et al. 2024).

use ndarray::ArrayView2;

use crate::chains::Chains;
use crate::sums::{mean, variance};
use crate::variable::Degeneracy;

/// The superchain, from 0, of the chain at index `chain`. Superchains are runs of consecutive
/// chains whose sizes differ by one at most.
pub fn superchain_of(chain: usize, chains: usize, superchains: usize) -> usize {
    chain * superchains / chains
}

/// R-hat between groups of chains that share a starting point, grouped by [`superchain_of`].
/// One draw from each chain is enough. There must be from two superchains to one for each chain.
pub fn rhat_nested(draws: ArrayView2<f64>, superchains: usize) -> f64 {
    let chains = Chains::new(draws);
    of_scaled(&chains.rescaled().0, Degeneracy::of(&chains), superchains)
}

pub(crate) fn of_scaled(
    chains: &Chains,
    degeneracy: Option<Degeneracy>,
    superchains: usize,
) -> f64 {
    let count = chains.iter().len();
    if !(2..=count).contains(&superchains) || degeneracy.is_some_and(Degeneracy::is_total) {
        return f64::NAN;
    }
    let mut groups = vec![(Vec::new(), Vec::new()); superchains];
    for (index, chain) in chains.iter().enumerate() {
        let (means, variances) = &mut groups[superchain_of(index, count, superchains)];
        means.push(mean(chain));
        variances.push(variance(chain));
    }
    let (means, within): (Vec<f64>, Vec<f64>) = groups
        .iter()
        .map(|(means, variances)| (mean(means), variance(means) + mean(variances)))
        .unzip();
    (1.0 + variance(&means) / mean(&within)).sqrt()
}
