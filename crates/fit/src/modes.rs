//! Each mode's share of a tempered run.

use mcmc_diag::mcse_mean;

use crate::{Draws, Result};

/// The statistic that numbers each draw's mode, from 1.
const MODE: &str = "mode__";

impl Draws {
    /// The shares in words, if there are several. Each run has its own numbers, so it must be one.
    pub(crate) fn mode_shares(&self) -> Result<Option<String>> {
        if self.manifests().len() != 1 || self.paths.len() > 1 || self.index_of(MODE).is_err() {
            return Ok(None);
        }
        let modes = self.column(MODE)?;
        let share = |mode: u32| {
            let percent = modes.mapv(|found| if found == f64::from(mode) { 100.0 } else { 0.0 });
            let (mean, error) = (percent.mean().unwrap_or(0.0), mcse_mean(percent.view()));
            let error = if error.is_finite() { format!(" ± {error:.1}") } else { String::new() };
            format!("{mean:.1}%{error}")
        };
        let count = modes.fold(1.0, |most, &mode| mode.max(most)) as u32;
        Ok((count > 1).then(|| {
            let shares = Vec::from_iter((1..=count).map(share)).join(", ");
            format!("The modes' shares of the draws, in the order of `{MODE}`, are {shares}.")
        }))
    }
}
