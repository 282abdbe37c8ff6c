//! Where each chain's draws rank among all draws (Vehtari et al. 2021).

use mcmc_diag::ranks;
use ndarray::{Array2, Axis as Along};

use super::canvas::{Axis, Canvas};
use super::{ALARM, INK, PALETTE, Scale, Series};

const BINS: usize = 20;

/// Beyond this many rows, consecutive chains share one.
const MOST_ROWS: usize = 32;

/// A row for each chain: a histogram for a few chains, and a strip of colours for many. Each is
/// set against all chains together, which ties can make uneven.
pub(crate) fn rank(series: &Series) -> String {
    let (chains, size) = (series.draws.nrows(), series.draws.len());
    let in_row = chains.div_ceil(MOST_ROWS).max(1);
    let rows = chains.div_ceil(in_row);
    let mut shares = Array2::<f64>::zeros((rows, BINS));
    for ((chain, _), rank) in ranks(series.draws).indexed_iter() {
        let bin = ((rank - 0.5) / size as f64 * BINS as f64) as usize;
        shares[[chain / in_row, bin]] += 1.0;
    }
    let expected = shares.sum_axis(Along(0)) / size as f64;
    shares.outer_iter_mut().for_each(|mut row| row /= row.sum());

    // The first chain is at the top: row r spans -r - 1 to -r.
    let mut y = Axis::unmarked("chain", Scale::covering([-(rows as f64), 0.0]));
    let tick = |row: usize| (-0.5 - row as f64, series.chain_ids[row * in_row].to_string());
    y.ticks = (0..rows).step_by(rows.div_ceil(8).max(1)).map(tick).collect();
    let x = Axis::new("rank, %", Scale::covering([0.0, 100.0]));
    let mut canvas = Canvas::new("Ranks", series.name, 240.0, &x, &y);
    let edge = |bin: usize| (100 * bin / BINS) as f64;

    if series.featured.len() == chains {
        let tallest = shares.fold(0.0, |a, &b| b.max(a)) / 0.9;
        for (row, colour) in series.featured() {
            let top = |share: f64| share / tallest - 1.0 - row as f64;
            let bar = |bin| [(edge(bin) + 0.4, top(0.0)), (edge(bin + 1), top(shares[[row, bin]]))];
            canvas.boxes((0..BINS).map(bar), colour, 0.8);
            let level = |bin| [edge(bin), edge(bin + 1)].map(|at| (at, top(expected[bin])));
            canvas.line((0..BINS).flat_map(level), INK, 0.6, 0.8);
        }
        return canvas.finish();
    }
    // Four shades each way, the darkest for none of the expected draws or for twice as many.
    let shade = |row: usize, bin: usize| {
        ((shares[[row, bin]] / expected[bin] - 1.0).clamp(-1.0, 1.0) * 4.0).round() as i32
    };
    for level in [-4, -3, -2, -1, 1, 2, 3, 4] {
        let cells = ndarray::indices((rows, BINS)).into_iter();
        let boxes = cells
            .filter(|&(row, bin)| shade(row, bin) == level)
            .map(|(row, bin)| [(edge(bin), -(row as f64)), (edge(bin + 1), -1.0 - row as f64)]);
        let opacity = [0.12, 0.35, 0.65, 0.95][level.unsigned_abs() as usize - 1];
        canvas.boxes(boxes, if level < 0 { PALETTE[0] } else { ALARM }, opacity);
    }
    canvas.legend([("too few".into(), PALETTE[0]), ("too many".into(), ALARM)]);
    canvas.finish()
}
