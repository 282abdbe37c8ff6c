//! A stretch of iterations: when a group's chains may go on, and where their results are written.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{DrawLayout, Rejections};
use crate::lanes::{LANES, Lanes};

/// The total of one statistic over one chain's transitions, leaving out NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The transitions counted.
    pub count: u64,
    /// The sum of their values.
    pub sum: f64,
}

impl Tally {
    /// The mean, or NaN if nothing was counted.
    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }
}

/// Which iterations and which numbers are stored. The stored statistics are the first columns.
#[derive(Clone, Debug)]
pub struct Recording {
    /// Every `thin`-th iteration of a phase is kept, beginning with the first. `None` keeps none.
    pub thin: Option<u64>,
    /// The positions of the stored statistics among all statistics.
    pub statistics: Vec<usize>,
    /// The positions of the stored scalars among all outputs.
    pub outputs: Vec<usize>,
}

impl Recording {
    /// Every iteration and every column.
    pub fn everything(layout: &DrawLayout) -> Self {
        let statistics = &layout.statistics;
        Self {
            thin: Some(1),
            statistics: (0..statistics.len()).filter(|&index| statistics[index].stored).collect(),
            outputs: (0..layout.variables.iter().map(|variable| variable.len()).sum()).collect(),
        }
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.statistics.len() + self.outputs.len()
    }

    /// How many of a phase's first `iterations` are kept.
    pub fn kept(&self, iterations: u64) -> u64 {
        self.thin.map_or(0, |thin| iterations.div_ceil(thin))
    }
}

/// A reusable buffer of one group's draws, by column, then chain, then row.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    values: Vec<f64>,
    shape: [usize; 3],
    /// The outputs of the `staged` rows, by row, column and chain, on their way to `values`.
    stage: Vec<f64>,
    staged: Range<usize>,
}

/// A cache line holds this many rows of one column and chain, so they are written together.
const STAGED_ROWS: usize = 8;

impl Rows {
    /// The columns, chains and rows that there is room for.
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The whole buffer, with rows running fastest.
    pub fn values(&self) -> &[f64] {
        &self.values[..self.shape.iter().product()]
    }

    /// The room for one chain's values of one column.
    #[inline]
    pub fn series(&self, column: usize, lane: usize) -> &[f64] {
        &self.values[self.offset(column, lane)..][..self.shape[2]]
    }

    fn reshape(&mut self, shape: [usize; 3]) {
        self.shape = shape;
        let needed = shape.iter().product();
        if self.values.len() < needed {
            self.values = vec![0.0; needed];
        }
    }

    /// Moves the staged rows to the last columns.
    fn unstage(&mut self) {
        let staged = std::mem::take(&mut self.staged);
        if self.stage.is_empty() {
            return;
        }
        let ([columns, chains, room], width) = (self.shape, self.stage.len() / staged.len());
        let last_series = &mut self.values[(columns * chains - width) * room..];
        for (place, series) in last_series.chunks_exact_mut(room).take(width).enumerate() {
            for (row, value) in series[staged.clone()].iter_mut().enumerate() {
                *value = self.stage[row * width + place];
            }
        }
        self.stage.clear();
    }

    /// The stage, to which the outputs of `row` must be appended.
    fn stage_for(&mut self, row: usize) -> &mut Vec<f64> {
        if self.staged.len() == STAGED_ROWS || self.staged.end != row {
            self.unstage();
            self.staged = row..row;
        }
        self.staged.end += 1;
        &mut self.stage
    }

    #[inline]
    fn offset(&self, column: usize, lane: usize) -> usize {
        (column * self.shape[1] + lane) * self.shape[2]
    }

    #[inline]
    fn set(&mut self, column: usize, lane: usize, row: usize, value: f64) {
        let offset = self.offset(column, lane);
        self.values[offset + row] = value;
    }
}

/// Some iterations of one group, all within one window of warm-up or within sampling.
///
/// A chain asks [`begin`](Self::begin) before each transition and calls [`finish`](Self::finish)
/// after it. Chains may run ahead of each other. When a pause is requested, the others catch up
/// with the leader, so that all end the stretch at the same iteration.
///
/// ```text
/// while stretch.begin(0) {
///     let statistics = transition();
///     if let Some(row) = stretch.finish(0, &statistics) {
///         stretch.set_chain_outputs(0, row, &outputs());
///     }
/// }
/// ```
pub struct Stretch<'a> {
    /// Where the chains count the points that the target rejects. An engine puts the phase's
    /// earlier counts here, and takes them back.
    pub rejections: Rejections,
    first: u64,
    end: u64,
    /// The iteration after the last one that each chain has begun.
    begun: [u64; LANES],
    /// The iteration after the last one that any chain has begun.
    lead: u64,
    next_kept: [u64; LANES],
    next_row: [usize; LANES],
    recording: &'a Recording,
    rows: &'a mut Rows,
    tallies: &'a mut [Vec<Tally>],
    pause: &'a dyn Fn(u64) -> bool,
}

impl<'a> Stretch<'a> {
    /// Prepares `iterations`, counted from the start of their phase. `tallies` has an entry for
    /// each chain and statistic. `pause` is asked before each new iteration, with the number begun.
    pub fn new(
        iterations: Range<u64>,
        recording: &'a Recording,
        rows: &'a mut Rows,
        tallies: &'a mut [Vec<Tally>],
        pause: &'a dyn Fn(u64) -> bool,
    ) -> Self {
        let Range { start: first, end } = iterations;
        let kept = recording.kept(end) - recording.kept(first);
        rows.reshape([recording.columns(), tallies.len(), kept as usize]);
        let next_kept = recording.thin.and_then(|thin| first.checked_next_multiple_of(thin));
        Self {
            rejections: Rejections::default(),
            first,
            end,
            begun: [first; LANES],
            lead: first,
            next_kept: [next_kept.unwrap_or(u64::MAX); LANES],
            next_row: [0; LANES],
            recording,
            rows,
            tallies,
            pause,
        }
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.tallies.len()
    }

    /// The iterations that the stretch covers. A pause brings the end forward.
    pub fn iterations(&self) -> Range<u64> {
        self.first..self.end
    }

    /// How many rows each chain fills: an upper bound until every chain has been refused.
    pub fn rows(&self) -> usize {
        (self.recording.kept(self.end) - self.recording.kept(self.first)) as usize
    }

    /// Whether the chain in `lane` is to make another transition.
    #[inline]
    pub fn begin(&mut self, lane: usize) -> bool {
        if self.begun[lane] == self.lead {
            if self.lead == self.end || (self.pause)(self.lead - self.first) {
                self.end = self.lead;
                return false;
            }
            self.lead += 1;
        }
        self.begun[lane] += 1;
        true
    }

    /// [`begin`](Self::begin) for chains that move in lock step.
    #[inline]
    pub fn begin_all(&mut self) -> bool {
        let more = self.begin(0);
        self.begun = [self.lead; LANES];
        more
    }

    /// Ends the transition in `lane` with one value for each of [`DrawLayout::statistics`].
    ///
    /// If the draw is kept, returns its row, whose outputs must be set before the stretch ends.
    #[inline]
    pub fn finish(&mut self, lane: usize, statistics: &[f64]) -> Option<usize> {
        debug_assert_eq!(statistics.len(), self.tallies[lane].len());
        for (tally, &value) in self.tallies[lane].iter_mut().zip(statistics) {
            if !value.is_nan() {
                tally.count += 1;
                tally.sum += value;
            }
        }
        if self.begun[lane] <= self.next_kept[lane] {
            return None;
        }
        let row = self.next_row[lane];
        self.next_row[lane] += 1;
        self.next_kept[lane] = self.next_kept[lane].saturating_add(self.recording.thin?);
        for (column, &index) in self.recording.statistics.iter().enumerate() {
            self.rows.set(column, lane, row, statistics[index]);
        }
        Some(row)
    }

    /// [`finish`](Self::finish) for chains that move in lock step.
    #[inline]
    pub fn finish_all(&mut self, statistics: &[Lanes]) -> Option<usize> {
        debug_assert_eq!(statistics.len(), self.tallies[0].len());
        for (lane, tallies) in self.tallies.iter_mut().enumerate() {
            for (tally, values) in tallies.iter_mut().zip(statistics) {
                if !values[lane].is_nan() {
                    tally.count += 1;
                    tally.sum += values[lane];
                }
            }
        }
        if self.lead <= self.next_kept[0] {
            return None;
        }
        let row = self.next_row[0];
        self.next_row = [row + 1; LANES];
        self.next_kept = [self.next_kept[0].saturating_add(self.recording.thin?); LANES];
        for (column, &index) in self.recording.statistics.iter().enumerate() {
            for (lane, &value) in statistics[index].0[..self.tallies.len()].iter().enumerate() {
                self.rows.set(column, lane, row, value);
            }
        }
        Some(row)
    }

    /// Sets a row of every chain from all the scalars of [`DrawLayout::variables`].
    pub fn set_outputs(&mut self, row: usize, outputs: &[Lanes]) {
        let (chains, stage) = (self.tallies.len(), self.rows.stage_for(row));
        let stored = self.recording.outputs.iter().map(|&index| &outputs[index].0);
        if chains == LANES {
            stage.extend(stored.flat_map(|lanes| *lanes));
        } else {
            stored.for_each(|lanes| stage.extend(lanes.iter().take(chains)));
        }
    }

    /// Takes `amounts` off the first statistic in a finished row of every chain, if it is stored.
    pub(crate) fn lower_first_statistic(&mut self, row: usize, amounts: &Lanes) {
        let Some(column) = self.recording.statistics.iter().position(|&index| index == 0) else {
            return;
        };
        for lane in 0..self.chains() {
            let lowered = self.rows.series(column, lane)[row] - amounts[lane];
            self.rows.set(column, lane, row, lowered);
        }
    }

    /// Sets a row of one chain from all the scalars of [`DrawLayout::variables`].
    pub fn set_chain_outputs(&mut self, lane: usize, row: usize, outputs: &[f64]) {
        if self.chains() == 1 {
            let stored = self.recording.outputs.iter().map(|&index| outputs[index]);
            return self.rows.stage_for(row).extend(stored);
        }
        let columns = self.recording.statistics.len()..;
        for (column, &index) in columns.zip(&self.recording.outputs) {
            self.rows.set(column, lane, row, outputs[index]);
        }
    }
}

/// The rows are complete once the stretch is gone.
impl Drop for Stretch<'_> {
    fn drop(&mut self) {
        self.rows.unstage();
    }
}
