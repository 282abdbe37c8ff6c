//! The windows of a sweep's warm-up. A length that the user gave is divided among them. Otherwise they
//! start short, and go on only while the chains show a need.

use mcmc_core::internal::policy::gibbs as policy;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// Windows in which chains come to the bulk, and after which they are compared.
    Settling,
    /// One window that shows scouts where the chains are.
    Charting,
    /// One that suits the step size to the last metric. Scouts go out before it.
    Closing,
    Over,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Schedule {
    pub stage: Stage,
    /// All the iterations. While the chains settle by evidence, it is the most that there may be.
    pub length: u64,
    pub elapsed: u64,
    pub meetings: u64,
    /// The length of the present window in settling, and then of the closing one.
    pub window: u64,
    pub ends_by_evidence: bool,
}

impl Schedule {
    /// So many iterations, with windows if the chains have anything to share.
    pub fn fixed(length: u64, has_windows: bool) -> Self {
        let window = if has_windows { length / (2 * policy::WINDOWS) } else { 0 };
        let stage = Stage::Settling;
        Self { stage, length, elapsed: 0, meetings: 0, window, ends_by_evidence: false }
    }

    /// At most so many iterations, beginning with this `window`.
    pub fn by_evidence(length: u64, window: u64) -> Self {
        Self { window, ends_by_evidence: true, ..Self::fixed(length, true) }
    }

    pub fn next_window(&self) -> Option<u64> {
        match self.stage {
            Stage::Settling => Some(self.window),
            Stage::Charting => Some(self.length - self.elapsed - self.window),
            Stage::Closing => Some(self.window).filter(|&window| window > 0),
            Stage::Over => None,
        }
    }

    /// Whether a chain has had time to find its own way, and so may be restarted.
    pub fn may_restart(&self) -> bool {
        self.elapsed >= 2 * self.longest_window()
    }

    fn longest_window(&self) -> u64 {
        self.length / (2 * policy::WINDOWS)
    }

    /// Counts the window that has ended.
    pub fn count(&mut self) {
        self.elapsed += self.next_window().unwrap_or(0);
        self.meetings += 1;
    }

    /// Plans the next one.
    pub fn advance(&mut self, has_settled: bool) {
        let longest = self.longest_window();
        let is_halfway = match self.ends_by_evidence {
            true => self.elapsed >= policy::WINDOWS * longest,
            false => self.meetings >= policy::WINDOWS,
        };
        self.stage = match self.stage {
            Stage::Settling if self.ends_by_evidence && has_settled => {
                self.length = self.elapsed + 2 * self.window;
                Stage::Charting
            }
            Stage::Settling if is_halfway => Stage::Charting,
            Stage::Settling => {
                self.window = longest.min((self.window as f64 * policy::GROWTH) as u64);
                Stage::Settling
            }
            Stage::Charting => Stage::Closing,
            Stage::Closing | Stage::Over => Stage::Over,
        }
    }
}
