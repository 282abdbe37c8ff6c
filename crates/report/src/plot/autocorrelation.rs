//! Autocorrelation against lag.

use mcmc_diag::pooled_autocorrelation;

use super::canvas::{Axis, Canvas};
use super::colours::{INK, PALETTE};
use super::scale::Scale;
use super::series::Series;

const MOST_BARS: usize = 60;

/// The autocorrelation across chains, up to twice the lag at which it dies away.
pub(crate) fn autocorrelation(series: &Series) -> String {
    let mut correlation = pooled_autocorrelation(series.draws, series.draws.ncols() / 2);
    let faded = correlation.iter().position(|x| x.abs() < 0.05).unwrap_or(correlation.len());
    correlation.truncate((2 * faded).max(20) + 1);

    let lags = Scale::covering([-0.5, correlation.len() as f64 - 0.5]);
    let values = Scale::covering(correlation.iter().copied().chain([0.0, 1.0])).padded();
    let (x, y) = (Axis::whole("lag", lags), Axis::new("", values));
    let mut canvas = Canvas::new("Autocorrelation", series.name, 240.0, &x, &y);
    if correlation.is_empty() || !correlation.iter().all(|x| x.is_finite()) {
        return canvas.excuse("undefined");
    }
    let step = correlation.len().div_ceil(MOST_BARS);
    let half = 0.35 * step as f64;
    let bar = |(lag, &x): (usize, &f64)| [(lag as f64 - half, 0.0), (lag as f64 + half, x)];
    canvas.boxes(correlation.iter().enumerate().step_by(step).map(bar), PALETTE[0], 0.85);
    canvas.line([(lags.low, 0.0), (lags.high, 0.0)], INK, 0.5, 1.0);
    canvas.finish()
}
