//! Rough running sums of every judged column, to guess which of many will fail an exact check.
//!
//! They decide only the order in which columns are examined, never a result. So they may be
//! rounded anyhow, and are not checkpointed: a resumed run begins them anew.

use mcmc_core::algorithm::Rows;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::screen::{BATCHES, Estimate, MIN_DRAWS};
use crate::workers::Workers;
use crate::{Error, Ranks};

/// One group's sums, by column and then chain.
pub(crate) struct Survey<'a> {
    columns: &'a [usize],
    chains: usize,
    draws: u64,
    batch_length: u64,
    totals: Vec<Totals>,
    /// For each batch, the sums of the differences from the origin and of the distances from the
    /// centre. The distances stand in for the folded draws of R-hat.
    batches: Vec<Vec<[f32; 2]>>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    /// The first draw.
    origin: f64,
    sum: f64,
    squares: f64,
}

/// What some chains tell of one column.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Impression {
    draws: Spread,
    batches: Spread,
    halves: Spread,
    half_distances: Spread,
}

/// A mean and the squared deviations from it, which merge as in Chan, Golub and LeVeque (1983).
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

impl<'a> Survey<'a> {
    pub fn new(columns: &'a [usize], chains: usize) -> Self {
        let totals = vec![Totals::default(); columns.len() * chains];
        let batch_length = MIN_DRAWS / BATCHES as u64;
        Self { columns, chains, draws: 0, batch_length, totals, batches: Vec::new() }
    }

    /// Adds the first `draws` rows.
    pub fn observe(&mut self, rows: &Rows, draws: usize) {
        let mut from = 0;
        while from < draws {
            let count = (draws - from).min(self.room_in_batch());
            let batch = self.batches.last_mut().expect("there is room in one");
            let (is_first, share) = (self.draws == 0, (self.draws.max(1) as f64).recip());
            let of_columns =
                self.totals.chunks_exact_mut(self.chains).zip(batch.chunks_exact_mut(self.chains));
            for (&column, (totals, sums)) in self.columns.iter().zip(of_columns) {
                for (chain, (totals, sums)) in totals.iter_mut().zip(sums).enumerate() {
                    let values = &rows.series(column, chain)[from..][..count];
                    if is_first {
                        totals.origin = values[0];
                    }
                    let [sum, squares, distance] =
                        sums_of(values, totals.origin, totals.sum * share);
                    totals.sum += sum;
                    totals.squares += squares;
                    *sums = [sums[0] + sum as f32, sums[1] + distance as f32];
                }
            }
            from += count;
            self.draws += count as u64;
        }
    }

    /// Begins a batch if the last is full, merging neighbours if there are enough.
    fn room_in_batch(&mut self) -> usize {
        if self.draws.is_multiple_of(self.batch_length) {
            if self.batches.len() == BATCHES {
                self.batch_length *= 2;
                let merged = |[first, second]: &[Vec<[f32; 2]>; 2]| {
                    first.iter().zip(second).map(|(a, b)| [a[0] + b[0], a[1] + b[1]]).collect()
                };
                self.batches = self.batches.as_chunks().0.iter().map(merged).collect();
            }
            self.batches.push(vec![[0.0; 2]; self.totals.len()]);
        }
        (self.batch_length - self.draws % self.batch_length) as usize
    }

    /// What this group tells of the `index`-th of its columns.
    fn impression(&self, index: usize) -> Impression {
        let half = (self.draws / self.batch_length / 2) as usize;
        let (per_draw, per_batch) = ((self.batch_length as f64).recip(), (half as f64).recip());
        let of_chain = |series: usize| {
            let Totals { origin, sum, squares } = self.totals[series];
            let (mut sums, mut distances, mut batch_squares) = ([0.0; 2], [0.0; 2], 0.0);
            for (side, batches) in self.batches.chunks_exact(half).take(2).enumerate() {
                for &[sum, distance] in batches.iter().map(|batch| &batch[series]) {
                    let mean = f64::from(sum) * per_draw;
                    sums[side] += mean;
                    distances[side] += f64::from(distance) * per_draw;
                    batch_squares += mean * mean;
                }
            }
            let of_halves = |origin: f64, [first, second]: [f64; 2]| {
                let (first, second) = (first * per_batch, second * per_batch);
                Spread::from_sums(origin, 2.0, first + second, first * first + second * second)
            };
            let batches = (2 * half) as f64;
            Impression {
                draws: Spread::from_sums(origin, self.draws as f64, sum, squares),
                batches: Spread::from_sums(origin, batches, sums[0] + sums[1], batch_squares),
                halves: of_halves(origin, sums),
                half_distances: of_halves(0.0, distances),
            }
        };
        let chains = if half == 0 { 0..0 } else { index * self.chains..(index + 1) * self.chains };
        chains.map(of_chain).fold(Impression::default(), Impression::merge)
    }
}

/// The estimates of those surveyed `columns` that vary, over all ranks.
pub(super) fn estimates(
    columns: &[usize],
    surveys: &[&Survey<'_>],
    workers: &Workers,
    ranks: &dyn Ranks,
) -> Result<Vec<Estimate>, Error> {
    let of_groups =
        |index| surveys.iter().map(|survey| survey.impression(index)).reduce(Impression::merge);
    let own = || Vec::from_par_iter((0..columns.len()).into_par_iter().filter_map(of_groups));
    let all = ranks.share(Ok(workers.install(own)))?;
    let of_ranks = |(index, &column): (usize, &usize)| {
        let impressions = all.iter().filter_map(|of_rank| of_rank.get(index).copied());
        impressions.reduce(Impression::merge)?.estimate(column)
    };
    Ok(columns.iter().enumerate().filter_map(of_ranks).collect())
}

/// The sums of the differences from `origin`, of their squares and of their distances from `center`.
#[inline]
fn sums_of(values: &[f64], origin: f64, center: f64) -> [f64; 3] {
    // Two sets of sums fill a vector register.
    let mut sums = [[0.0; 2]; 3];
    let mut add = |side: usize, value: f64| {
        let difference = value - origin;
        sums[0][side] += difference;
        sums[1][side] += difference * difference;
        sums[2][side] += (difference - center).abs();
    };
    let (pairs, rest) = values.as_chunks::<2>();
    for &[even, odd] in pairs {
        add(0, even);
        add(1, odd);
    }
    rest.iter().for_each(|&value| add(0, value));
    [sums[0][0] + sums[0][1], sums[1][0] + sums[1][1], sums[2][0] + sums[2][1]]
}

impl Impression {
    fn merge(self, other: Self) -> Self {
        Self {
            draws: self.draws.merge(other.draws),
            batches: self.batches.merge(other.batches),
            halves: self.halves.merge(other.halves),
            half_distances: self.half_distances.merge(other.half_distances),
        }
    }

    /// Split R-hat, folded too, and ESS, unless the column is constant or was not seen.
    fn estimate(&self, column: usize) -> Option<Estimate> {
        let variance = self.draws.variance();
        let of_distances = variance - self.half_distances.mean * self.half_distances.mean;
        let between = self.halves.variance() / variance;
        let between = between.max(self.half_distances.variance() / of_distances).min(1.0);
        let rhat = ((1.0 - self.halves.count / self.draws.count) / (1.0 - between)).sqrt();
        let ess = self.batches.count * variance / self.batches.variance();
        (variance > 0.0).then_some(Estimate { column, sd: variance.sqrt(), rhat, ess })
    }
}

impl Spread {
    fn from_sums(origin: f64, count: f64, sum: f64, squares: f64) -> Self {
        Self { count, mean: origin + sum / count, squares: squares - sum * sum / count }
    }

    fn merge(self, other: Self) -> Self {
        let (count, gap) = (self.count + other.count, other.mean - self.mean);
        let share = other.count / count.max(1.0);
        Self {
            count,
            mean: self.mean + gap * share,
            squares: self.squares + other.squares + gap * gap * self.count * share,
        }
    }

    fn variance(&self) -> f64 {
        self.squares / (self.count - 1.0)
    }
}
