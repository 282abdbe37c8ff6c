//! Draws against time.

use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, s};

use super::canvas::{Axis, BREAK, Canvas};
use super::colours::{ALARM, FAINT, INK};
use super::scale::Scale;
use super::series::Series;

const WIDTH: f64 = 430.0;

/// The number of stretches into which time is cut, each about two pixels wide.
const STRETCHES: usize = 180;

/// The featured chains as lines, over a band that spans all chains. Warm-up is shaded and comes
/// before draw 1. Marks along the bottom show when some chain was `divergent`.
pub(crate) fn trace(
    series: &Series,
    warmup: ArrayView2<f64>,
    divergent: Option<ArrayView2<f64>>,
) -> String {
    let draws = series.draws;
    let first = 1.0 - warmup.ncols() as f64;
    let time = Scale::covering([first, draws.ncols() as f64]);
    let values = value_scale(draws, warmup).padded();
    let axis = if series.integer { Axis::whole } else { Axis::new };
    let (x, y) = (Axis::whole("draw", time), axis(series.name, values));
    let mut canvas = Canvas::new("Trace", series.name, WIDTH, &x, &y);
    if warmup.ncols() > 0 {
        canvas.boxes([[(first, values.low), (0.5, values.high)]], "#f3e9c6", 0.7);
        canvas.line([(0.5, values.low), (0.5, values.high)], INK, 0.7, 1.0);
    }

    let length = (warmup.ncols() + draws.ncols()).div_ceil(STRETCHES).max(1);
    let has_band = series.featured.len() < draws.nrows();
    if has_band {
        for (phase, start) in [(warmup, first), (draws, 1.0)] {
            canvas.area(band(phase, start, length), FAINT, 0.8);
        }
    }
    for (chain, colour) in series.featured() {
        let before = extremes(warmup.row(chain), first, length);
        canvas.line(before.chain(extremes(draws.row(chain), 1.0, length)), colour, 0.7, 0.75);
    }
    if let Some(divergent) = divergent {
        let hit = |range: &Range<usize>| divergent.slice(s![.., range.clone()]).sum() > 0.0;
        let marks = stretches(divergent.ncols(), length).filter(hit).flat_map(|range| {
            let at = (range.start + range.end + 1) as f64 / 2.0;
            [(at, values.low), (at, values.at(0.035)), BREAK]
        });
        canvas.line(marks, ALARM, 1.0, 1.0);
    }

    let shaded = (warmup.ncols() > 0).then(|| ("warm-up shaded;".to_owned(), INK));
    let ids =
        series.featured().map(|(chain, colour)| (series.chain_ids[chain].to_string(), colour));
    let all = has_band.then(|| (format!("and the range of all {}", draws.nrows()), "#6b7683"));
    canvas.legend(shaded.into_iter().chain([("chain".to_owned(), INK)]).chain(ids).chain(all));
    canvas.finish()
}

/// Covers every draw, and as much of warm-up as leaves the draws a third of the height.
fn value_scale(draws: ArrayView2<f64>, warmup: ArrayView2<f64>) -> Scale {
    let kept = Scale::covering(draws.iter().copied());
    let early = warmup.iter().map(|x| x.clamp(kept.at(-1.0), kept.at(2.0)));
    Scale::covering(early.chain([kept.low, kept.high]))
}

fn stretches(draws: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..draws).step_by(length).map(move |start| start..draws.min(start + length))
}

/// The lowest and the highest draw of each stretch, in their order, so that no spike is lost.
fn extremes(chain: ArrayView1<f64>, start: f64, length: usize) -> impl Iterator<Item = (f64, f64)> {
    stretches(chain.len(), length).flat_map(move |range| {
        let finite = range.filter(|&draw| chain[draw].is_finite());
        let order = |a: &usize, b: &usize| chain[*a].total_cmp(&chain[*b]);
        match (finite.clone().min_by(order), finite.max_by(order)) {
            (Some(low), Some(high)) => {
                [low.min(high), low.max(high)].map(|draw| (start + draw as f64, chain[draw]))
            }
            _ => [BREAK; 2],
        }
    })
}

/// The outline of the range of all chains in each stretch.
fn band(draws: ArrayView2<f64>, start: f64, length: usize) -> Vec<(f64, f64)> {
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    for range in stretches(draws.ncols(), length) {
        let stretch = draws.slice(s![.., range.clone()]);
        let finite = stretch.iter().filter(|x| x.is_finite()).map(|&x| (x, x));
        if let Some((low, high)) = finite.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
            let edges = [range.start, range.end].map(|draw| start + draw as f64 - 0.5);
            lower.extend(edges.map(|at| (at, low)));
            upper.extend(edges.map(|at| (at, high)));
        }
    }
    lower.into_iter().chain(upper.into_iter().rev()).collect()
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn downsampling_keeps_single_spikes() {
        let mut draws = Array2::zeros((9, 100_000));
        (draws[[8, 31_415]], draws[[8, 31_416]], draws[[8, 99_999]]) = (7.0, -3.0, 2.0);
        let line: Vec<_> = extremes(draws.row(8), 1.0, 556).collect();
        assert_eq!(line.len(), 2 * STRETCHES);
        for spike in [(31_416.0, 7.0), (31_417.0, -3.0), (100_000.0, 2.0)] {
            assert!(line.contains(&spike));
            assert!(band(draws.view(), 1.0, 556).iter().any(|corner| corner.1 == spike.1));
        }
    }
}
