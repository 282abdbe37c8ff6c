//! The spectral gap, from the eigenvalues of each communicating class.

use mcmc_numerics::lanes::SimdLevel;
use mcmc_numerics::linear::{Dense, eigenvalue_moduli};

use super::FiniteChain;
use super::stationary::is_symmetrisable;

impl FiniteChain {
    /// The absolute spectral gap: one minus the second largest modulus of an eigenvalue. The
    /// distance to stationarity shrinks by about `1 - gap` in each step.
    ///
    /// It is 0 for a periodic chain or one with several recurrent classes, and `None` if the
    /// eigenvalue iteration does not converge.
    pub fn spectral_gap(&self) -> Option<f64> {
        if self.recurrent_classes().count() > 1 || self.period() != Some(1) {
            return Some(0.0);
        }
        // Ordered by class the matrix is block triangular, so the blocks have its eigenvalues.
        let mut second = 0.0;
        for class in self.classes() {
            let block = well_conditioned(self.restricted(&class.states));
            let block = Dense::from_fn(block.len(), block.len(), |i, j| block[i][j]);
            let mut moduli = eigenvalue_moduli(SimdLevel::detect(), block)?;
            moduli.sort_unstable_by(f64::total_cmp);
            if class.recurrent {
                moduli.pop();
            }
            second = moduli.into_iter().fold(second, f64::max);
        }
        Some((1.0 - second).max(0.0))
    }
}

/// A symmetric matrix with the same eigenvalues, if detailed balance gives one. Rounding moves the
/// eigenvalues of a chain with strong drift far, and those of a symmetric matrix hardly at all.
fn well_conditioned(block: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    if !is_symmetrisable(&block) {
        return block;
    }
    let row = |i: usize| (0..block.len()).map(|j| (block[i][j] * block[j][i]).sqrt()).collect();
    (0..block.len()).map(row).collect()
}
