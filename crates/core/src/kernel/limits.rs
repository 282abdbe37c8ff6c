//! What a user may ask of any sampler that follows trajectories.

use crate::algorithm::AlgorithmError;

const DEEPEST: u32 = 30;

/// How exact and how long trajectories are.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The mean acceptance probability to tune for, unless that is left to warm-up.
    pub target_accept: Option<f64>,
    /// A trajectory takes up to 2 to this power gradients.
    pub max_depth: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { target_accept: None, max_depth: 10 }
    }
}

impl Limits {
    /// Refuses values out of range.
    pub fn check(self) -> Result<(), AlgorithmError> {
        let problem = if let Some(accept) = self.target_accept.filter(|&p| !(p > 0.0 && p < 1.0)) {
            format!("the target acceptance must lie strictly between 0 and 1, but is {accept}")
        } else if !(1..=DEEPEST).contains(&self.max_depth) {
            format!("the maximum depth must be from 1 to {DEEPEST}, but is {}", self.max_depth)
        } else {
            return Ok(());
        };
        Err(AlgorithmError::Settings(problem))
    }
}
