//! The state that a group goes back to if its block is abandoned.

use std::time::{Duration, Instant};

use mcmc_core::algorithm::AlgorithmError;

use super::erased::Runner;

/// A state is saved only if the last block took this many times as long as saving does...
const SAVES_IN_A_BLOCK: u32 = 50;
/// ...or if saving takes no longer than this. Without one, the last checkpoint stands.
const TRIFLE: Duration = Duration::from_micros(100);

#[derive(Default)]
pub(super) struct Fallback {
    pub state: Option<Vec<u8>>,
    saving: Duration,
    /// The time of the last block.
    pub block: Duration,
}

impl Fallback {
    /// To be called before each block.
    pub fn renew(&mut self, runner: &dyn Runner) -> Result<(), AlgorithmError> {
        self.state = None;
        if self.saving <= TRIFLE.max(self.block / SAVES_IN_A_BLOCK) {
            let began = Instant::now();
            self.state = Some(runner.save()?);
            self.saving = began.elapsed();
        } else {
            // States shrink after warm-up, and a save may have been slow by chance.
            self.saving -= self.block / (SAVES_IN_A_BLOCK * SAVES_IN_A_BLOCK);
        }
        Ok(())
    }
}
