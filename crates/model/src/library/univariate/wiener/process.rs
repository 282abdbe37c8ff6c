//! The density of a first passage, from the two series of Navarro and Fuss (2009).
//!
//! Each is cut at a fixed length, so that rows run in a loop on all lanes.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use mcmc_graph::Expr;

use crate::library::branch;

/// The time, in squares of the separation, at which the series of sines takes over from that of
/// images. The first term that either leaves out is then below 1e-18 of the sum.
const LATE: f64 = 0.4;

/// A process with unit variance, and a drift that is normal from trial to trial.
#[derive(Clone, Copy)]
pub struct Process {
    pub separation: Expr,
    /// As a share of the way from the lower boundary to the upper.
    pub start: Expr,
    pub drift: Expr,
    pub drift_deviation: Expr,
}

impl Process {
    pub fn new([separation, start, drift, drift_deviation]: [Expr; 4]) -> Self {
        Self { separation, start, drift, drift_deviation }
    }

    pub fn parameters(self) -> [Expr; 4] {
        [self.separation, self.start, self.drift, self.drift_deviation]
    }

    /// The log density of first reaching the upper boundary at `time`.
    pub fn log_density(self, time: Expr) -> Expr {
        let rate = self.separation.square().recip();
        let (scaled, way) = (time * rate, 1.0 - self.start);
        let is_early = scaled.lt(LATE);
        let series = branch(is_early, || images(scaled, self.start), || sines(scaled, self.start));
        let early = || -0.5 * way.square() * scaled.recip();
        let exponent = branch(is_early, early, || -0.5 * PI * PI * scaled);
        (series * rate).log() + exponent + self.tilt(time, way * self.separation)
    }

    /// The logarithm of the factor by which the drift changes the density (Blurton and others 2017).
    fn tilt(self, time: Expr, distance: Expr) -> Expr {
        let fixed = self.drift * (distance - 0.5 * self.drift * time);
        if self.drift_deviation.is(0.0) {
            return fixed;
        }
        let variance = self.drift_deviation.square();
        (fixed + 0.5 * variance * distance.square()) / (1.0 + variance * time)
            - 0.5 * (variance * time).log1p()
    }

    /// About where the density peaks.
    pub fn mode(self) -> Expr {
        let distance = ((1.0 - self.start) * self.separation).square();
        let decay =
            self.drift.square() + self.drift_deviation.square() + (PI / self.separation).square();
        2.0 * distance / (3.0 + (9.0 + 4.0 * distance * decay).sqrt())
    }
}

/// The sum over the start's mirror images in both boundaries, without the start's own exponential.
/// Each image's exponential is a product of powers of the first two.
fn images(time: Expr, start: Expr) -> Expr {
    let (way, rate) = (1.0 - start, time.recip());
    let (below, above) = ((-2.0 * start * rate).exp(), (-2.0 * (1.0 + way) * rate).exp());
    let cube = below.pow(3.0);
    let far = below * above.square() * ((4.0 + way) - (6.0 - way) * cube * below.square());
    let sum = way - (2.0 - way) * below + above * ((2.0 + way) - (4.0 - way) * cube + far);
    sum * rate * (rate / TAU).sqrt()
}

/// The sum over the interval's sine waves, without the exponential of the slowest.
fn sines(time: Expr, start: Expr) -> Expr {
    let (from_lower, from_upper) = (quarter_sine(start), quarter_sine(1.0 - start));
    // Twice the cosine of π times the way to go, whose polynomials give the multiples' sines.
    let c = 2.0 * (from_lower.square() - from_upper.square());
    let decay = (-0.5 * PI * PI * time).exp();
    let [third, fourth] = [decay.pow(3.0), decay.pow(4.0)];
    let last = 4.0 * c * (c.square() - 2.0) * third * fourth;
    let rest = 2.0 * c + decay * fourth * (3.0 * (c.square() - 1.0) + last);
    TAU * from_lower * from_upper * (1.0 + third * rest)
}

/// sin(πx/2) from 0 to 1, by Taylor's series, since the library's sine takes one lane at a time.
fn quarter_sine(x: Expr) -> Expr {
    let angle = FRAC_PI_2 * x;
    let term =
        |sum: Expr, k: i32| 1.0 - angle.square() * sum * f64::from(2 * k * (2 * k + 1)).recip();
    angle * (1..=10).rev().fold(Expr::ONE, term)
}
