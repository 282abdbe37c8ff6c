//! A prior beside its posterior, and data beside their replicates.

use ndarray::ArrayView1;

use super::canvas::{Axis, BREAK, Canvas};
use super::colours::{INK, PALETTE};
use super::density::{bandwidth, peak, quantile, smooth};
use super::scale::Scale;
use crate::checks::{Replicates, sorted, spread};

const NARROW: f64 = 280.0;
const WIDE: f64 = 370.0;
const MODEL: &str = PALETTE[0];
const PRIOR: &str = PALETTE[1];

/// A wider prior is shown only so many of the posterior's widths beyond it, or that would be a spike.
const PRIOR_REACH: f64 = 3.0;
/// More curves, bars or intervals would only blur.
const MOST_CURVES: usize = 40;
const MOST_BARS: f64 = 40.0;
const MOST_INTERVALS: usize = 150;
/// One interval of an integer with so few values covers them all, so groups of them are averaged.
const FEW_VALUES: f64 = 6.0;
const GROUPS: usize = 12;

fn between(sorted: &[f64], tail: f64) -> Scale {
    Scale::covering([quantile(sorted, tail), quantile(sorted, 1.0 - tail)])
}

fn curve(sorted: &[f64], range: Scale) -> Vec<(f64, f64)> {
    let inside = sorted.iter().filter(|&&x| x >= range.low && x <= range.high).count();
    smooth(sorted.iter(), range, bandwidth(sorted, range, inside.max(1)))
}

/// Bins of whole numbers.
struct Bins {
    low: f64,
    step: f64,
    count: usize,
}

impl Bins {
    fn new(low: f64, high: f64) -> Self {
        let step = ((high - low + 1.0) / MOST_BARS).ceil();
        Self { low, step, count: ((high - low) / step) as usize + 1 }
    }

    fn edge(&self, bins: f64) -> f64 {
        self.low - 0.5 + self.step * bins
    }

    fn shares(&self, sorted: &[f64]) -> Vec<f64> {
        let below = |bin: usize| sorted.partition_point(|&x| x < self.edge(bin as f64));
        (0..self.count)
            .map(|bin| (below(bin + 1) - below(bin)) as f64 / sorted.len() as f64)
            .collect()
    }

    /// Bars for `shares`, under the 5%, 50% and 95% quantiles of `others` for each bin.
    fn plot(
        &self,
        (kind, name): (&str, &str),
        width: f64,
        shares: &[f64],
        others: &[[f64; 3]],
        colours: [&str; 2],
    ) -> Canvas {
        let x = Axis::whole(name, Scale::covering([self.edge(0.0), self.edge(self.count as f64)]));
        let heights = shares.iter().chain(others.iter().flatten()).map(|share| 1.08 * share);
        let y = Axis::new("", Scale::covering(heights.chain([0.0])));
        let mut canvas = Canvas::new(kind, name, width, &x, &y);
        let at = |bin: usize, within: f64| self.edge(bin as f64 + within);
        let bars =
            shares.iter().enumerate().map(|(bin, &y)| [(at(bin, 0.1), 0.0), (at(bin, 0.9), y)]);
        canvas.boxes(bars, colours[0], 0.35);
        let middles = || others.iter().enumerate().map(|(bin, &ys)| (at(bin, 0.5), ys));
        let whiskers = middles().flat_map(|(x, [low, _, high])| [(x, low), (x, high), BREAK]);
        canvas.line(whiskers, colours[1], 1.4, 1.0);
        canvas.dots(middles().map(|(x, ys)| (x, ys[1])), colours[1], 5.0, 1.0);
        canvas
    }
}

/// Both densities on one scale. The `posterior` has a finite draw, and the `prior` may have none.
pub(crate) fn prior(name: &str, posterior: &[f64], prior: &[f64], is_integer: bool) -> String {
    let (posterior, prior) = (sorted(posterior), sorted(prior));
    let mut range = between(&posterior, 0.002);
    if !prior.is_empty() {
        let own = between(&prior, 0.01);
        let is_wide = own.width() > 2.0 * PRIOR_REACH * range.width();
        let (least, most) = (range.at(-PRIOR_REACH), range.at(1.0 + PRIOR_REACH));
        let ends = [own.low, own.high].map(|x| if is_wide { x.clamp(least, most) } else { x });
        range = Scale::covering(ends.into_iter().chain([range.low, range.high]));
    }
    let mut canvas = if is_integer {
        let bins = Bins::new(range.low.floor(), range.high.ceil());
        let marks: Vec<_> = bins.shares(&prior).into_iter().map(|share| [share; 3]).collect();
        bins.plot(("Probability", name), NARROW, &bins.shares(&posterior), &marks, [MODEL, PRIOR])
    } else {
        let after = curve(&posterior, range);
        let before = if prior.is_empty() { Vec::new() } else { curve(&prior, range) };
        let y = Axis::unmarked("", Scale::covering([0.0, 1.05 * peak(&after).max(peak(&before))]));
        let mut canvas = Canvas::new("Density", name, NARROW, &Axis::new(name, range), &y);
        for (curve, colour) in
            [(before, PRIOR), (after, MODEL)].into_iter().filter(|x| !x.0.is_empty())
        {
            canvas.area(
                curve.iter().copied().chain([(range.high, 0.0), (range.low, 0.0)]),
                colour,
                0.2,
            );
            canvas.line(curve, colour, 1.4, 1.0);
        }
        canvas
    };
    let entries = [("prior".to_owned(), PRIOR), ("posterior".to_owned(), MODEL)];
    canvas.legend(entries.into_iter().skip(usize::from(prior.is_empty())));
    canvas.finish()
}

fn legend(mut canvas: Canvas) -> String {
    canvas.legend([("data".to_owned(), INK), ("replicates".to_owned(), MODEL)]);
    canvas.finish()
}

/// The distribution of the data, over those of the replicates.
pub(crate) fn distribution(outcome: &Replicates) -> String {
    let (data, all) = (sorted(&outcome.observed), sorted(&outcome.drawn));
    let rows = outcome.drawn.rows().into_iter().map(sorted).filter(|row| !row.is_empty());
    let tails = |sorted: &[f64], tail| [quantile(sorted, tail), quantile(sorted, 1.0 - tail)];
    // A vague prior's replicates would squeeze the data into one pixel.
    let seen = between(&data, 0.0);
    let ends =
        tails(&all, 0.005).map(|x| x.clamp(seen.at(-PRIOR_REACH), seen.at(1.0 + PRIOR_REACH)));
    let ends = || ends.into_iter().chain(tails(&data, 0.002));
    if outcome.is_integer {
        let (low, high) = (ends().fold(f64::MAX, f64::min), ends().fold(f64::MIN, f64::max));
        let bins = Bins::new(low.floor(), high.ceil());
        let shares: Vec<_> = rows.map(|row| bins.shares(&row)).collect();
        let marks: Vec<_> =
            (0..bins.count).map(|bin| spread(shares.iter().map(|row| &row[bin]))).collect();
        return legend(bins.plot(
            ("Shares", "outcome"),
            WIDE,
            &bins.shares(&data),
            &marks,
            [INK, MODEL],
        ));
    }
    let range = Scale::covering(ends());
    let (own, others) = (curve(&data, range), rows.take(MOST_CURVES).map(|row| curve(&row, range)));
    let others: Vec<_> = others.collect();
    let tallest = others.iter().map(|one| peak(one)).fold(peak(&own), f64::max);
    let y = Axis::unmarked("", Scale::covering([0.0, 1.05 * tallest.min(4.0 * peak(&own))]));
    let mut canvas = Canvas::new("Density", "outcome", WIDE, &Axis::new("outcome", range), &y);
    others.into_iter().for_each(|curve| canvas.line(curve, MODEL, 0.7, 0.25));
    canvas.line(own, INK, 1.8, 1.0);
    legend(canvas)
}

/// Single observations with the spread of their replicates, in the order of their medians.
fn single(outcome: &Replicates) -> Vec<([f64; 3], f64)> {
    let each = outcome.drawn.columns().into_iter().zip(&outcome.observed);
    let taken = each.step_by(outcome.observed.len().div_ceil(MOST_INTERVALS));
    let mut points: Vec<_> = taken.map(|(drawn, &y)| (spread(drawn), y)).collect();
    points.sort_by(|a, b| a.0[1].total_cmp(&b.0[1]));
    points
}

/// The same for the means of groups with like predictions. Half of the replicates form the groups,
/// since they would otherwise be sorted by their own noise.
fn grouped(outcome: &Replicates) -> Vec<([f64; 3], f64)> {
    let (first, second) =
        outcome.drawn.view().split_at(ndarray::Axis(0), outcome.drawn.nrows() / 2);
    let predicted: Vec<f64> = first.columns().into_iter().map(|x| mean(sorted(x))).collect();
    let mut order: Vec<usize> = (0..predicted.len()).collect();
    order.sort_by(|&a, &b| predicted[a].total_cmp(&predicted[b]));
    let point = |group: &[usize]| {
        let of = |row: ArrayView1<f64>| mean(sorted(group.iter().map(|&at| &row[at])));
        let means: Vec<f64> = second.rows().into_iter().map(of).collect();
        (spread(&means), of(ArrayView1::from(&outcome.observed)))
    };
    order.chunks(order.len().div_ceil(GROUPS)).map(point).collect()
}

fn mean(values: Vec<f64>) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Observations in the order of their predictions, each over its central 90% of replicates.
pub(crate) fn intervals(outcome: &Replicates) -> String {
    let is_coarse = outcome.is_integer
        && Scale::covering(outcome.observed.iter().copied()).width() <= FEW_VALUES;
    let (points, title) = match is_coarse {
        true => (grouped(outcome), "means of groups, by prediction"),
        false => (single(outcome), "observations, by prediction"),
    };
    let places = || points.iter().zip(1..).map(|(point, at)| (f64::from(at), point.0, point.1));
    let x = Scale::covering([0.0, points.len() as f64 + 1.0]);
    let x = Axis::unmarked(title, x);
    let y = Scale::covering(places().flat_map(|(_, [low, _, high], y)| [low, high, y])).padded();
    let y = Axis::new("", y);
    let mut canvas = Canvas::new("90% intervals", "outcome", WIDE, &x, &y);
    let whiskers = places().flat_map(|(x, [low, _, high], _)| [(x, low), (x, high), BREAK]);
    canvas.line(whiskers, MODEL, 1.8, 0.35);
    canvas.dots(places().map(|(x, _, y)| (x, y)), INK, 2.8, 1.0);
    legend(canvas)
}
