//! The sampler's statistics, chain by chain.

use ndarray::ArrayView2;

use super::facts::RunFacts;
use super::total::Total;
use crate::blame::Steps;
use crate::{Ebfmi, ReadError, Source, read_named};

/// Each statistic has an entry for each chain, or none if the sampler does not report it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChainStatistics {
    /// Of `lp__`.
    pub log_density: Vec<Total>,
    /// Of `accept_stat__`.
    pub acceptance: Vec<Total>,
    /// Of `stepsize__`.
    pub step_size: Vec<Total>,
    /// Of `n_leapfrog__`.
    pub leapfrogs: Vec<Total>,
    /// Of `divergent__`.
    pub divergences: Vec<Total>,
    /// The transitions that reached the greatest tree depth.
    pub full_trees: Vec<Total>,
    /// From `energy__`.
    pub ebfmi: Ebfmi,
    pub(super) steps: Steps,
}

impl ChainStatistics {
    pub(super) fn read(source: &dyn Source, facts: &RunFacts) -> Result<Self, ReadError> {
        let by_chain = |draws: ArrayView2<f64>| draws.outer_iter().map(Total::of).collect();
        let totals = |name: &str| -> Result<Vec<Total>, ReadError> {
            Ok(match facts.totals.get(name) {
                Some(totals) if totals.len() == source.chain_ids().len() => totals.clone(),
                _ => read_named(source, name)?.map_or(Vec::new(), |draws| by_chain(draws.view())),
            })
        };
        let mut full_trees = totals("max_depth_reached__")?;
        if full_trees.is_empty()
            && let Some(depths) = read_named(source, "treedepth__")?
        {
            let limit = facts.max_depth.map_or(depths.fold(10.0, |a, &b| b.max(a)), f64::from);
            full_trees = by_chain(depths.mapv(|depth| f64::from(depth >= limit)).view());
        }
        let energy = read_named(source, "energy__")?;
        let acceptance = totals("accept_stat__")?;
        let tuned = Steps::Tuned(acceptance.iter().copied().sum::<Total>().mean());
        Ok(Self {
            steps: if facts.has_given_step_size { Steps::Given } else { tuned },
            log_density: totals("lp__")?,
            acceptance,
            step_size: totals("stepsize__")?,
            leapfrogs: totals("n_leapfrog__")?,
            divergences: totals("divergent__")?,
            full_trees,
            ebfmi: energy.map(|energy| Ebfmi::new(energy.view())).unwrap_or_default(),
        })
    }

    pub(super) fn divergence_count(&self) -> u64 {
        self.divergences.iter().copied().sum::<Total>().sum as u64
    }
}
