//! Where each chain's draws rank among all draws (Vehtari et al. 2021).

use ndarray::{Array2, ArrayView2};

use super::canvas::{Axis, Canvas};
use super::colours::{ALARM, FAINT, INK, PALETTE};
use super::scale::Scale;
use super::series::Series;

/// Short chains get fewer bins, so that each expects this many draws.
const LEAST_IN_BIN: usize = 25;
const BIN_COUNTS: [usize; 4] = [20, 10, 5, 4];

/// Beyond this many rows, consecutive chains share one.
const MOST_ROWS: usize = 32;

/// A row for each chain, which is even if the chains agree: a histogram for a few chains, and a
/// strip of colours for many.
pub(crate) fn rank(series: &Series) -> String {
    let chains = series.draws.nrows();
    let in_row = chains.div_ceil(MOST_ROWS).max(1);
    let draws_in_row = in_row * series.draws.ncols();
    let bins = BIN_COUNTS.into_iter().find(|bins| bins * LEAST_IN_BIN <= draws_in_row).unwrap_or(4);
    let shares = relative_shares(series.draws, in_row, bins);
    let rows = shares.nrows();

    // The first chain is at the top: row r spans -r - 1 to -r.
    let mut y = Axis::unmarked("chain", Scale::covering([-(rows as f64), 0.0]));
    let tick = |row: usize| (-0.5 - row as f64, series.chain_ids[row * in_row].to_string());
    y.ticks = (0..rows).step_by(rows.div_ceil(8).max(1)).map(tick).collect();
    let x = Axis::new("rank, %", Scale::covering([0.0, 100.0]));
    let mut canvas = Canvas::new("Ranks", series.name, 240.0, &x, &y);
    let edge = |bin: usize| (100 * bin / bins) as f64;

    if series.featured.len() == chains {
        let tallest = shares.fold(0.0, |a, &b| b.max(a)) / 0.9;
        for (row, colour) in series.featured() {
            let top = |share: f64| share / tallest - 1.0 - row as f64;
            let bar = |bin| [(edge(bin) + 0.4, top(0.0)), (edge(bin + 1), top(shares[[row, bin]]))];
            canvas.boxes((0..bins).map(bar), colour, 0.8);
            canvas.line([(0.0, top(1.0)), (100.0, top(1.0))], INK, 0.6, 0.8);
        }
        return canvas.finish();
    }
    canvas.boxes([[(0.0, 0.0), (100.0, -(rows as f64))]], FAINT, 0.15);
    let shade = |row, bin| shade(shares[[row, bin]], draws_in_row as f64 / bins as f64);
    for level in [-4, -3, -2, -1, 1, 2, 3, 4] {
        let cells = ndarray::indices((rows, bins)).into_iter();
        let boxes = cells
            .filter(|&(row, bin)| shade(row, bin) == level)
            .map(|(row, bin)| [(edge(bin), -(row as f64)), (edge(bin + 1), -1.0 - row as f64)]);
        let opacity = [0.12, 0.35, 0.65, 0.95][level.unsigned_abs() as usize - 1];
        canvas.boxes(boxes, if level < 0 { PALETTE[0] } else { ALARM }, opacity);
    }
    canvas.legend([("too few".into(), PALETTE[0]), ("too many".into(), ALARM)]);
    canvas.finish()
}

/// Four shades each way, the darkest for about none of the `expected` draws or twice as many. One
/// standard error of independent draws is forgiven, or a short, healthy run would look alarming.
fn shade(share: f64, expected: f64) -> i32 {
    let beyond_chance = ((share - 1.0).abs() - expected.sqrt().recip()).clamp(0.0, 1.0);
    (4.0 * beyond_chance.copysign(share - 1.0)).round() as i32
}

/// The draws of each `in_row` chains in each bin of ranks, as a multiple of an even share. Equal
/// draws are spread over all the ranks that they cover, so that integers too give even rows.
fn relative_shares(draws: ArrayView2<f64>, in_row: usize, bins: usize) -> Array2<f64> {
    let mut sorted: Vec<_> =
        draws.indexed_iter().map(|((chain, _), &x)| (x, chain / in_row)).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut shares = Array2::zeros((draws.nrows().div_ceil(in_row), bins));
    let position = |rank: usize| (rank * bins) as f64 / sorted.len() as f64;
    let mut below = 0;
    for ties in sorted.chunk_by(|a, b| a.0.total_cmp(&b.0).is_eq()) {
        let (low, high) = (position(below), position(below + ties.len()));
        for bin in low as usize..high.ceil() as usize {
            let part = (high.min(bin as f64 + 1.0) - low.max(bin as f64)) / (high - low);
            ties.iter().for_each(|&(_, row)| shares[[row, bin]] += part);
        }
        below += ties.len();
    }
    shares.outer_iter_mut().for_each(|mut row| row *= bins as f64 / row.sum());
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_cover_their_ranks_evenly() {
        // The five zeros cover 12.5 bins, and the first chain has four of them.
        let shares =
            relative_shares(ndarray::array![[0., 0., 0., 0.], [0., 1., 1., 1.]].view(), 1, 20);
        for (bin, expected) in [(0, 1.6), (11, 1.6), (12, 0.8), (13, 0.0), (19, 0.0)] {
            assert!((shares[[0, bin]] - expected).abs() < 1e-12);
            assert!((shares[[1, bin]] - (2.0 - expected)).abs() < 1e-12);
        }
    }

    #[test]
    fn a_departure_is_shaded_only_beyond_chance() {
        assert_eq!([0.0, 0.7, 1.3, 3.0].map(|share| shade(share, 25.0)), [-3, 0, 0, 4]);
        assert_eq!([0.0, 0.7, 1.3, 3.0].map(|share| shade(share, 2500.0)), [-4, -1, 1, 4]);
    }
}
