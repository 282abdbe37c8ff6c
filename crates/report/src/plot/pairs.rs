//! One variable against another.

use std::collections::BTreeMap;

use ndarray::ArrayView2;

use super::canvas::{Axis, Canvas};
use super::colours::{ALARM, PALETTE};
use super::scale::Scale;

/// Draws are counted in squares of this many pixels, which bounds the size and keeps outliers.
const CELL: f64 = 2.5;

/// A scatter plot, darker where draws are dense, with the `divergent` ones on top. A positive
/// variable that spans several orders of magnitude is shown by its logarithm, to open up funnels.
pub(crate) fn pair(
    names: [&str; 2],
    draws: [ArrayView2<f64>; 2],
    divergent: Option<ArrayView2<f64>>,
) -> String {
    let [(x_title, xs), (y_title, ys)] = [0, 1].map(|side| spread_out(names[side], draws[side]));
    let axis = |title, values: &[f64]| Axis::new(title, Scale::covering(values.to_vec()).padded());
    let name = format!("{} against {}", names[1], names[0]);
    let mut canvas = Canvas::new("Pairs", &name, 230.0, &axis(&x_title, &xs), &axis(&y_title, &ys));

    let mut cells = [BTreeMap::new(), BTreeMap::new()];
    let mut flags = divergent.iter().flatten();
    for point in xs.into_iter().zip(ys) {
        let (x, y) = canvas.pixel(point);
        let layer = &mut cells[usize::from(flags.next().is_some_and(|&flag| flag > 0.0))];
        layer.entry(((x / CELL) as i32, (y / CELL) as i32)).or_insert((point, 0_usize)).1 += 1;
    }
    let [ordinary, diverged] = cells;
    let fullest = ordinary.values().map(|cell| cell.1).max().unwrap_or(1) as f64;
    let shade = |count: usize| (3.999 * (count as f64 / fullest).sqrt()) as usize;
    for (level, opacity) in [0.25, 0.45, 0.7, 0.95].into_iter().enumerate() {
        let points = ordinary.values().filter(|cell| shade(cell.1) == level).map(|cell| cell.0);
        canvas.dots(points, PALETTE[0], CELL, opacity);
    }
    canvas.dots(diverged.values().map(|cell| cell.0), "#fff", 6.0, 0.8);
    canvas.dots(diverged.values().map(|cell| cell.0), ALARM, 4.0, 1.0);
    if !diverged.is_empty() {
        canvas.legend([("● divergent".into(), ALARM)]);
    }
    canvas.finish()
}

fn spread_out(name: &str, draws: ArrayView2<f64>) -> (String, Vec<f64>) {
    let range = Scale::covering(draws.iter().copied());
    let skewed = draws.mean().is_some_and(|mean| range.fraction(mean) < 0.25);
    if range.low > 0.0 && range.high > 30.0 * range.low && skewed {
        (format!("log {name}"), draws.iter().map(|&x| libm::log(x)).collect())
    } else {
        (name.into(), draws.iter().copied().collect())
    }
}
