//! The range of an axis, and its ticks.

use mcmc_diag::digits::{magnitude, to_place};

/// A range of values that is finite and not empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub low: f64,
    pub high: f64,
}

impl Scale {
    /// The range of the finite `values`, widened if it has no width to speak of.
    pub fn covering(values: impl IntoIterator<Item = f64>) -> Self {
        // Beyond this, the width would overflow.
        const LARGEST: f64 = f64::MAX / 8.0;
        let finite = values.into_iter().filter(|x| x.is_finite());
        let ends = finite.map(|x| (x, x)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.unwrap_or((0.0, 1.0));
        let (low, high) = (low.clamp(-LARGEST, LARGEST), high.clamp(-LARGEST, LARGEST));
        if high - low > (1e-14 * high.abs()).max(1e-300) {
            return Self { low, high };
        }
        let margin = if high.abs() > 1e-290 { high.abs() / 2.0 } else { 1.0 };
        Self { low: low - margin, high: high + margin }
    }

    /// The same with a little room at each end.
    pub fn padded(self) -> Self {
        let margin = 0.04 * self.width();
        Self { low: self.low - margin, high: self.high + margin }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// Where `x` lies, from 0 at the low end to 1 at the high end.
    pub fn fraction(self, x: f64) -> f64 {
        (x - self.low) / self.width()
    }

    /// The value at a fraction of the way.
    pub fn at(self, fraction: f64) -> f64 {
        self.low + fraction * self.width()
    }

    /// `x` to about a hundredth of the range.
    pub fn describe(self, x: f64) -> String {
        to_place(x, magnitude(self.width()) - 2)
    }

    /// At most `most + 1` round values in the range, at least `least_step` apart, with labels.
    pub fn ticks(self, most: usize, least_step: f64) -> Vec<(f64, String)> {
        let rough = (self.width() / most as f64).max(least_step);
        let place = magnitude(rough);
        let unit = libm::exp10(place.into());
        let multiple = [1.0, 2.0, 5.0].into_iter().find(|multiple| multiple * unit >= rough);
        let (step, place) = multiple.map_or((10.0 * unit, place + 1), |m| (m * unit, place));
        let first = (self.low / step).ceil();
        let values = (0..=most).map(|index| (first + index as f64) * step);
        let inside = values.take_while(|&x| self.fraction(x) <= 1.0 + 1e-9);
        inside.map(|x| (x, to_place(x, if place < 6 { place.min(0) } else { place }))).collect()
    }
}
