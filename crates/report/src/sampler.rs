//! The sampler's statistics, chain by chain.

use mcmc_diag::{Ebfmi, Source, Steps};
use ndarray::{ArrayView1, ArrayView2};

use crate::selection::read_named;
use crate::{Error, Settings};

/// The sum of a statistic over some transitions.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Total {
    pub count: u64,
    pub sum: f64,
}

impl Total {
    fn of(values: ArrayView1<f64>) -> Self {
        values.iter().filter(|x| !x.is_nan()).map(|&sum| Self { count: 1, sum }).sum()
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }
}

impl std::iter::Sum for Total {
    fn sum<I: Iterator<Item = Self>>(totals: I) -> Self {
        totals.fold(Self::default(), |a, b| Self { count: a.count + b.count, sum: a.sum + b.sum })
    }
}

/// Each statistic has an entry for each chain, or none if the sampler does not report it.
#[derive(Clone, Debug)]
pub(crate) struct Sampler {
    pub log_density: Vec<Total>,
    pub acceptance: Vec<Total>,
    pub step_size: Vec<Total>,
    pub leapfrogs: Vec<Total>,
    pub divergences: Vec<Total>,
    pub full_trees: Vec<Total>,
    pub ebfmi: Ebfmi,
    pub steps: Steps,
}

impl Sampler {
    pub fn read(source: &dyn Source, settings: &Settings) -> Result<Self, Error> {
        let by_chain = |draws: ArrayView2<f64>| draws.outer_iter().map(Total::of).collect();
        let totals = |name: &str| -> Result<Vec<Total>, Error> {
            Ok(match settings.totals.get(name) {
                Some(totals) if totals.len() == source.chain_ids().len() => totals.clone(),
                _ => read_named(source, name)?.map_or(Vec::new(), |draws| by_chain(draws.view())),
            })
        };
        let mut full_trees = totals("max_depth_reached__")?;
        if full_trees.is_empty()
            && let Some(depths) = read_named(source, "treedepth__")?
        {
            let limit = settings.max_depth.map_or(depths.fold(10.0, |a, &b| b.max(a)), f64::from);
            full_trees = by_chain(depths.mapv(|depth| f64::from(depth >= limit)).view());
        }
        let energy = read_named(source, "energy__")?;
        let acceptance = totals("accept_stat__")?;
        let tuned = Steps::Tuned(acceptance.iter().copied().sum::<Total>().mean());
        Ok(Self {
            steps: if settings.has_given_step_size { Steps::Given } else { tuned },
            log_density: totals("lp__")?,
            acceptance,
            step_size: totals("stepsize__")?,
            leapfrogs: totals("n_leapfrog__")?,
            divergences: totals("divergent__")?,
            full_trees,
            ebfmi: energy.map(|energy| Ebfmi::new(energy.view())).unwrap_or_default(),
        })
    }

    pub fn divergence_count(&self) -> u64 {
        self.divergences.iter().copied().sum::<Total>().sum as u64
    }
}
