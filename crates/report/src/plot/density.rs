//! The marginal distribution of a variable.

use mcmc_diag::words::count;

use super::canvas::{Axis, Canvas};
use super::colours::{FAINT, INK, PALETTE};
use super::scale::Scale;
use super::series::Series;

const WIDTH: f64 = 240.0;
const GRID: usize = 128;
const MOST_BARS: f64 = 60.0;

/// Bars for an integer, and otherwise a kernel estimate over those of single chains.
pub(crate) fn density(series: &Series) -> String {
    let sorted = crate::checks::sorted(series.draws);
    if sorted.is_empty() {
        let blank = Axis::unmarked("", Scale::covering([]));
        return Canvas::new("Density", series.name, WIDTH, &blank, &blank)
            .excuse("no finite draws");
    }
    if series.integer { bars(series, &sorted) } else { curves(series, &sorted) }
}

pub(super) fn quantile(sorted: &[f64], probability: f64) -> f64 {
    sorted[((sorted.len() - 1) as f64 * probability).round() as usize]
}

fn bars(series: &Series, sorted: &[f64]) -> String {
    let (low, high) = (sorted[0], sorted[sorted.len() - 1]);
    let step = ((high - low + 1.0) / MOST_BARS).ceil();
    let bin = |x: f64| ((x - low) / step).floor();
    let bar = |values: &[f64]| {
        let left = low - 0.5 + step * bin(values[0]);
        [(left + 0.1 * step, 0.0), (left + 0.9 * step, values.len() as f64 / sorted.len() as f64)]
    };
    let bars: Vec<_> = sorted.chunk_by(|&a, &b| bin(a) == bin(b)).map(bar).collect();
    let x = Axis::whole(series.name, Scale::covering([low - 0.6, high + step - 0.4]));
    let y = Axis::new("", Scale::covering(bars.iter().map(|bar| 1.05 * bar[1].1).chain([0.0])));
    let mut canvas = Canvas::new("Probability", series.name, WIDTH, &x, &y);
    canvas.boxes(bars, PALETTE[0], 0.85);
    canvas.finish()
}

fn curves(series: &Series, sorted: &[f64]) -> String {
    // Heavy tails would squeeze the body into one pixel, so far outliers are left to the trace.
    let body = Scale::covering([quantile(sorted, 0.025), quantile(sorted, 0.975)]);
    let ends = [sorted[0].max(body.at(-1.0)), sorted[sorted.len() - 1].min(body.at(2.0))];
    let range = Scale::covering(ends);

    let bandwidth = |size| bandwidth(sorted, range, size);
    let pooled = smooth(sorted.iter(), range, bandwidth(sorted.len()));
    let chain =
        |chain| smooth(series.draws.row(chain).iter(), range, bandwidth(series.draws.ncols()));
    let chains: Vec<_> = series.featured().map(|(index, colour)| (chain(index), colour)).collect();

    let tallest = chains.iter().map(|(curve, _)| peak(curve)).fold(peak(&pooled), f64::max);
    let y = Axis::unmarked("", Scale::covering([0.0, 1.05 * tallest.min(4.0 * peak(&pooled))]));
    let mut canvas = Canvas::new("Density", series.name, WIDTH, &Axis::new(series.name, range), &y);
    canvas.area(pooled.iter().copied().chain([(range.high, 0.0), (range.low, 0.0)]), FAINT, 0.6);
    for (curve, colour) in chains {
        canvas.line(curve, colour, 0.7, 0.8);
    }
    canvas.line(pooled, INK, 1.4, 1.0);
    let outside = sorted.iter().filter(|&&x| x < range.low || x > range.high).count();
    if outside > 0 {
        canvas.legend([(format!("{} beyond", count(outside, "draw")), INK)]);
    }
    canvas.finish()
}

/// The rule of Silverman (1986) for `size` values, as a share of the range. It goes by the quartiles,
/// and is narrowed so that modes stay apart.
pub(super) fn bandwidth(sorted: &[f64], range: Scale, size: usize) -> f64 {
    let spread = (quantile(sorted, 0.75) - quantile(sorted, 0.25)) / range.width() / 1.34;
    0.9 * spread.min(0.15) * libm::pow(size as f64, -0.2)
}

pub(super) fn peak(curve: &[(f64, f64)]) -> f64 {
    curve.iter().fold(0.0, |peak, point| point.1.max(peak))
}

/// A binned Gaussian kernel estimate, with `bandwidth` as a share of the range. It reflects at the
/// ends, so that a bounded variable's density does not sag at its bound.
pub(super) fn smooth<'a>(
    values: impl ExactSizeIterator<Item = &'a f64>,
    range: Scale,
    bandwidth: f64,
) -> Vec<(f64, f64)> {
    let (mut mass, weight) = ([0.0; GRID], (values.len() as f64).recip());
    for at in values.map(|&x| range.fraction(x)).filter(|at| (0.0..=1.0).contains(at)) {
        mass[((at * GRID as f64) as usize).min(GRID - 1)] += weight;
    }
    let width = (bandwidth * GRID as f64).max(1.0);
    let gaussian = |distance: f64| libm::exp(-0.5 * distance * distance) / width;
    let kernel: Vec<f64> = (0..2 * GRID).map(|bins| gaussian(bins as f64 / width)).collect();
    let height = |i: usize| -> f64 {
        let reach =
            |j: usize| kernel[i.abs_diff(j)] + kernel[i + j + 1] + kernel[2 * GRID - 1 - i - j];
        (0..GRID).map(|j| mass[j] * reach(j)).sum()
    };
    (0..GRID).map(|i| (range.at((i as f64 + 0.5) / GRID as f64), height(i))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uniform_density_is_level_up_to_its_bounds() {
        let values: Vec<f64> = (0..1280).map(|index| (f64::from(index) + 0.5) / 1280.0).collect();
        let curve = smooth(values.iter(), Scale::covering([0.0, 1.0]), 0.05);
        assert!(curve.iter().all(|point| (point.1 / curve[64].1 - 1.0).abs() < 1e-9));
    }
}
