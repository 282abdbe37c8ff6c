//! The Metropolis rule, and how one chain steers its step size by the rate of acceptance.

use serde::{Deserialize, Serialize};

/// The probability of accepting a proposal with this log ratio (Hastings 1970). NaN rejects.
#[inline]
pub fn acceptance(log_ratio: f64) -> f64 {
    match log_ratio {
        0.0.. => 1.0,
        ..0.0 => libm::exp(log_ratio),
        _ => 0.0,
    }
}

/// The most efficient rate for a random walk on a normal target: 0.44 in one dimension and 0.234 in
/// many (Gelman, Roberts and Gilks 1996).
#[inline]
pub fn best_acceptance(dim: usize) -> f64 {
    0.234 + 0.206 / dim.max(1) as f64
}

/// One step of Robbins and Monro's (1951) search for the scale that has no `excess` of acceptance.
/// The limits keep its square finite on a flat or a frozen target.
#[inline]
pub(crate) fn steered(scale: f64, gain: f64, excess: f64) -> f64 {
    (scale * libm::exp(gain * excess)).clamp(1e-150, 1e150)
}

/// Any power between 1/2 and 1 makes the search converge, and a low one forgets a bad start sooner.
pub(crate) fn falling_gain(count: f64) -> f64 {
    libm::pow(count, -0.75)
}

/// Steers a scale towards an acceptance rate, with no windows to go by.
///
/// The gain falls only when the error changes sign (Kesten 1958), so a scale that is wrong by
/// many orders of magnitude is corrected at full speed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ScaleTuner {
    scale: f64,
    crossings: u32,
    too_small: bool,
}

impl ScaleTuner {
    /// Starts from `scale`.
    pub fn new(scale: f64) -> Self {
        Self { scale, crossings: 0, too_small: false }
    }

    /// The current scale.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// Takes in one acceptance probability.
    pub fn observe(&mut self, acceptance: f64, target: f64) {
        let too_small = acceptance > target;
        self.crossings = self.crossings.saturating_add(u32::from(too_small != self.too_small));
        self.too_small = too_small;
        let gain = falling_gain(1.0 + f64::from(self.crossings));
        self.scale = steered(self.scale, gain, acceptance - target);
    }
}

#[test]
fn a_scale_that_is_far_off_reaches_its_rate() {
    for start in [1e-20, 1.0, 1e20] {
        let (mut tuner, mut stream) = (
            ScaleTuner::new(start),
            crate::random::Stream::new(1, 0, crate::random::Purpose::Kernel),
        );
        let mut x = 0.0;
        for _ in 0..20_000 {
            let y = x + tuner.scale() * stream.normal();
            let chance = acceptance(0.5 * (x * x - y * y));
            x = if stream.uniform() < chance { y } else { x };
            tuner.observe(chance, best_acceptance(1));
        }
        // On a standard normal the rate is 2 / π atan(2 / scale). The last gain is about 0.001,
        // which leaves the rate a standard deviation below 0.01.
        let rate = std::f64::consts::FRAC_2_PI * libm::atan(2.0 / tuner.scale());
        assert!((rate - 0.44).abs() < 0.03, "from {start}: {rate}");
    }
}
