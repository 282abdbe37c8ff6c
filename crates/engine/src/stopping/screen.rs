//! Split R-hat and ESS from running sums, by the method of batch means.
//!
//! A chain keeps 16 sums for a column, and merges neighbours when they are full. Checks fall on
//! 10, 12, 14 or 16 full batches, so that each half of a chain is a whole number of them.

use mcmc_core::algorithm::Rows;
use serde::{Deserialize, Serialize};

use crate::{Error, Ranks};

/// No run stops before each chain has kept this many draws.
pub(super) const MIN_DRAWS: u64 = 64;

pub(super) const BATCHES: usize = 16;

/// With this many chains there are enough half-chains to serve as batches, with less bias.
const MANY_CHAINS: usize = 64;

/// A column with a draw this many standard deviations out has tails too heavy for plain moments.
const HEAVY_TAIL: f64 = 10.0;

/// One group's running sums.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Monitor {
    columns: Vec<usize>,
    draws: u64,
    batch_length: u64,
    /// By chain, then column.
    series: Vec<Series>,
}

/// Sums of differences from the first draw, which keeps a large mean from swamping them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Series {
    origin: f64,
    batches: [f64; BATCHES],
    squares: f64,
    largest_square: f64,
}

/// What one chain tells the other ranks about one column.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Moments {
    half_means: [f64; 2],
    /// The mean squared distance of the draws from the chain's mean.
    spread: f64,
    /// The same for the batches' means.
    batch_spread: f64,
    largest_square: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub column: usize,
    pub sd: f64,
    pub rhat: f64,
    pub ess: f64,
}

impl Monitor {
    pub fn new(columns: &[usize], chains: usize) -> Self {
        let series = vec![Series::default(); chains * columns.len()];
        Self { columns: columns.to_vec(), draws: 0, batch_length: 1, series }
    }

    /// Adds the first `draws` rows, one by one, so that the sums do not depend on where blocks end.
    pub fn observe(&mut self, rows: &Rows, draws: usize) {
        let (mut from, width) = (0, self.columns.len());
        while from < draws {
            if self.draws == self.batch_length * BATCHES as u64 {
                self.batch_length *= 2;
                self.series.iter_mut().for_each(Series::merge_batches);
            }
            let batch = (self.draws / self.batch_length) as usize;
            let count =
                (draws - from).min((self.batch_length - self.draws % self.batch_length) as usize);
            for (index, series) in self.series.iter_mut().enumerate() {
                let values =
                    &rows.series(self.columns[index % width], index / width)[from..][..count];
                if self.draws == 0 {
                    series.origin = values[0];
                }
                series.add(batch, values);
            }
            from += count;
            self.draws += count as u64;
        }
    }

    fn moments(&self) -> impl Iterator<Item = Moments> {
        let (draws, length) = (self.draws as f64, self.batch_length as f64);
        self.series.iter().map(move |series| {
            let batches = &series.batches[..(self.draws / self.batch_length) as usize];
            let (first, second) = batches.split_at(batches.len() / 2);
            let halves = [first, second].map(|half| 2.0 * half.iter().sum::<f64>() / draws);
            let center = (halves[0] + halves[1]) / 2.0;
            Moments {
                half_means: halves.map(|half| series.origin + half),
                spread: series.squares / draws - center * center,
                batch_spread: mean(batches.iter().map(|sum| square(sum / length - center))),
                largest_square: series.largest_square,
            }
        })
    }
}

impl Series {
    fn add(&mut self, batch: usize, values: &[f64]) {
        let (mut sum, mut squares, mut largest) =
            (self.batches[batch], self.squares, self.largest_square);
        for value in values {
            let difference = value - self.origin;
            let square = square(difference);
            sum += difference;
            squares += square;
            largest = if square > largest { square } else { largest };
        }
        (self.batches[batch], self.squares, self.largest_square) = (sum, squares, largest);
    }

    fn merge_batches(&mut self) {
        let (pairs, _) = self.batches.as_chunks::<2>();
        self.batches = std::array::from_fn(|at| pairs.get(at).map_or(0.0, |[a, b]| a + b));
    }
}

/// The estimates of those watched columns whose moments can be trusted.
pub(super) fn estimates(
    monitors: Option<&[&Monitor]>,
    ranks: &dyn Ranks,
) -> Result<Vec<Estimate>, Error> {
    let local = monitors.map(|monitors| {
        let lengths = monitors
            .first()
            .map(|monitor| (monitor.draws, monitor.batch_length, monitor.columns.clone()));
        (lengths, Vec::from_iter(monitors.iter().flat_map(|monitor| monitor.moments())))
    });
    let all: Option<Vec<_>> = ranks.share(Ok(local))?.into_iter().collect();
    // Rank 0 always has chains.
    let Some(all @ [(Some((draws, batch_length, columns)), _), ..]) = all.as_deref() else {
        return Ok(Vec::new());
    };
    let moments: Vec<Moments> = all.iter().flat_map(|(_, moments)| moments).copied().collect();
    let of_column = |(index, &column): (usize, &usize)| {
        let chains: Vec<_> = moments[index..].iter().step_by(columns.len()).collect();
        estimate(column, &chains, *draws as f64, (draws / batch_length) as f64)
    };
    Ok(columns.iter().enumerate().filter_map(of_column).collect())
}

fn estimate(column: usize, chains: &[&Moments], draws: f64, batches: f64) -> Option<Estimate> {
    let over_chains = |term: &dyn Fn(&Moments) -> f64| mean(chains.iter().map(|chain| term(chain)));
    let chain_mean = |chain: &Moments| (chain.half_means[0] + chain.half_means[1]) / 2.0;
    let center = over_chains(&chain_mean);
    let between = over_chains(&|chain| square(chain_mean(chain) - center));
    let drift = over_chains(&|chain| square(chain.half_means[0] - chain_mean(chain)));
    let variance = over_chains(&|chain| chain.spread) + between;

    let count = chains.len() as f64;
    let of_halves = (between + drift) * 2.0 * count / (2.0 * count - 1.0);
    let within = variance - between - drift;
    let rhat = ((within + of_halves) / (within * draws / (draws - 2.0))).sqrt();
    let ess = if chains.len() >= MANY_CHAINS {
        2.0 * count * variance / of_halves
    } else {
        (batches * count - 1.0) * variance / (over_chains(&|chain| chain.batch_spread) + between)
    };

    let sd = variance.sqrt();
    let light_tails =
        chains.iter().all(|chain| chain.largest_square <= square(HEAVY_TAIL) * variance);
    // A spread near the rounding error belongs to a constant.
    let varies = sd > 1e-10 * center.abs();
    (light_tails && varies && rhat.is_finite()).then_some(Estimate { column, sd, rhat, ess })
}

fn square(value: f64) -> f64 {
    value * value
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
