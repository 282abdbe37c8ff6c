//! Whether a Hamiltonian chain crosses the posterior's levels of energy quickly enough.

use ndarray::ArrayView2;

use crate::sums::mean;
use crate::{Criteria, Summary};

/// Each chain's energy Bayesian fraction of missing information (Betancourt 2016): how far one
/// change of momentum moves the energy, beside how far the energy ranges.
#[derive(Clone, Debug, Default)]
pub struct Ebfmi {
    by_chain: Vec<f64>,
    draws: usize,
    is_outlasted: bool,
}

impl Ebfmi {
    /// A chain below this may miss the posterior's tails.
    pub const LOW: f64 = 0.3;

    /// Estimates it from the statistic `energy__`.
    pub fn new(energy: ArrayView2<f64>) -> Self {
        let by_chain = energy.outer_iter().map(|chain| {
            let chain = chain.to_vec();
            let mean = mean(&chain);
            let steps = chain.array_windows().map(|[a, b]| (b - a) * (b - a));
            steps.sum::<f64>() / chain.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>()
        });
        let mut ebfmi =
            Self { by_chain: by_chain.collect(), draws: energy.ncols(), is_outlasted: false };
        if !ebfmi.low_chains().is_empty() {
            let (energy, aim) = (Summary::new("energy__", energy, None), Criteria::default());
            ebfmi.is_outlasted =
                energy.ess_bulk >= aim.min_ess_bulk && energy.ess_tail >= aim.min_ess_tail;
        }
        ebfmi
    }

    /// The estimate for each chain.
    pub fn by_chain(&self) -> &[f64] {
        &self.by_chain
    }

    /// Whether some chains are low, but the run was long enough to make up for it: over all chains,
    /// the energy has as many effective draws, in the bulk and both tails, as a parameter needs.
    ///
    /// E-BFMI is twice what the energy's lag-one autocorrelation lacks of 1, so it is a rate. At
    /// [`LOW`](Self::LOW), the customary 4,000 draws hold just over 300 effective ones.
    pub fn is_outlasted(&self) -> bool {
        self.is_outlasted
    }

    /// The indices of the chains below [`LOW`](Self::LOW). A short chain's estimate is too noisy
    /// to accuse it alone, so under 100 draws the mean must be low too, and under 8 none is.
    pub fn low_chains(&self) -> Vec<usize> {
        let credible = self.draws >= 100 || (self.draws >= 8 && mean(&self.by_chain) < Self::LOW);
        (0..self.by_chain.len())
            .filter(|&chain| credible && self.by_chain[chain] < Self::LOW)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Axis};
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// Three chains that alternate between 0 and 1, but for the first `drifting`, which climb.
    fn energies(drifting: usize, draws: usize) -> Ebfmi {
        let energy = |(chain, draw)| if chain < drifting { draw } else { draw % 2 } as f64;
        Ebfmi::new(Array2::from_shape_fn((3, draws), energy).view())
    }

    #[test]
    fn a_ramp_and_an_alternation_have_their_exact_values() {
        assert_eq!(energies(1, 100).by_chain(), [99.0 / 83_325.0, 99.0 / 25.0, 99.0 / 25.0]);
    }

    /// Sixteen autoregressions with an E-BFMI of 0.2, the first of them raised by `offset`.
    fn slow(draws: usize, offset: f64) -> Ebfmi {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut energy =
            Array2::from_shape_simple_fn((16, draws), || random.sample::<f64, _>(StandardNormal));
        energy.accumulate_axis_inplace(Axis(1), |before, x| *x += 0.9 * before);
        energy.row_mut(0).mapv_inplace(|x| x + offset);
        Ebfmi::new(energy.view())
    }

    #[test]
    fn enough_draws_outlast_slow_energy_unless_a_chain_keeps_apart() {
        // The effective draws are one in 19: about 170 and 1,700.
        for (draws, offset, outlasted) in [(200, 0.0, false), (2000, 0.0, true), (2000, 6.0, false)]
        {
            let ebfmi = slow(draws, offset);
            assert!(ebfmi.low_chains().len() > 8);
            assert_eq!(ebfmi.is_outlasted(), outlasted, "{draws} draws, offset {offset}");
        }
    }

    #[test]
    fn short_chains_are_accused_only_together() {
        assert_eq!(energies(1, 100).low_chains(), [0]);
        assert!(energies(1, 99).low_chains().is_empty());
        assert_eq!(energies(3, 8).low_chains(), [0, 1, 2]);
        assert!(energies(3, 7).low_chains().is_empty());
    }
}
