//! Where draws go.

use std::ops::Range;

use ndarray::{Array3, ArrayView3, Axis};

use crate::{Checkpoint, Outcome, Phase, Plan, Progress, SinkError};

/// Consecutive draws of consecutive chains.
///
/// Each chain's batches arrive in order. How draws are cut into batches, and how the batches of
/// different chains interleave, varies from run to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch<'a> {
    /// Warm-up draws arrive only if they are to be saved.
    pub phase: Phase,
    /// The global numbers of the chains, counted from 0.
    pub chains: Range<u64>,
    /// How many draws of this phase each of the chains has kept before.
    pub first_draw: u64,
    /// The draws, as [`Plan::columns`] by chains by draws.
    pub values: ArrayView3<'a, f64>,
}

impl<'a> Batch<'a> {
    /// The number of draws of each chain.
    pub fn draws(&self) -> usize {
        self.values.dim().2
    }

    /// The values of one column in the batch's `chain`-th chain.
    #[inline]
    pub fn series(&self, column: usize, chain: usize) -> &'a [f64] {
        let series = self.values.index_axis_move(Axis(0), column).index_axis_move(Axis(0), chain);
        series.to_slice().expect("a batch's draws are contiguous")
    }
}

/// Receives a run's draws. A pair of sinks is a sink.
///
/// The methods are called one at a time, from more than one thread. A slow sink slows the chains,
/// and an error or a panic ends the run. The chains wait for the sink, so it must not wait for the
/// rayon pool that they run on.
pub trait Sink: Send {
    /// Called first, once the chains have started or have been stopped from doing so.
    ///
    /// In a resumed run, `marks` holds what [`commit`](Self::commit) returned on each rank for the
    /// checkpoint. The draws after it are about to come again. In a new run it is empty.
    fn begin(&mut self, _plan: &Plan, _marks: &[Vec<u8>]) -> Result<(), SinkError> {
        Ok(())
    }

    /// Takes some draws.
    fn draws(&mut self, batch: &Batch<'_>) -> Result<(), SinkError>;

    /// Called ten times a second, unless the sink is busy.
    fn progress(&mut self, _progress: &Progress) {}

    /// Whether [`read`](Self::read) works, which running until converged needs.
    fn can_read(&self) -> bool {
        false
    }

    /// Every draw after warm-up so far, as `columns` by [`Plan::local_chains`] by draws.
    fn read(&mut self, _columns: &[usize]) -> Result<Array3<f64>, SinkError> {
        Err("the sink does not keep its draws".into())
    }

    /// Whether the sink is incomplete without [`checkpoint`](Self::checkpoint). The run then makes
    /// checkpoints, by default once a minute.
    fn needs_checkpoints(&self) -> bool {
        false
    }

    /// Makes the draws so far safe, against a loss of power too if `sync` is set, and returns what
    /// [`begin`](Self::begin) needs to go on from here. Called before each checkpoint, and at the
    /// end of every run that does not fail.
    fn commit(&mut self, _sync: bool) -> Result<Vec<u8>, SinkError> {
        Ok(Vec::new())
    }

    /// Stores a checkpoint. Called on rank 0 only, after every rank has committed.
    fn checkpoint(
        &mut self,
        _checkpoint: &Checkpoint,
        _outcome: &Outcome,
        _sync: bool,
    ) -> Result<(), SinkError> {
        Ok(())
    }
}

/// Drops the draws, for benchmarks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Discard;

impl Sink for Discard {
    fn draws(&mut self, _batch: &Batch<'_>) -> Result<(), SinkError> {
        Ok(())
    }
}

/// Hands each batch to a closure.
#[derive(Clone, Debug)]
pub struct Callback<F>(F);

impl<F: FnMut(&Batch<'_>) -> Result<(), SinkError> + Send> Callback<F> {
    /// A sink that calls `receive`.
    pub fn new(receive: F) -> Self {
        Self(receive)
    }
}

impl<F: FnMut(&Batch<'_>) -> Result<(), SinkError> + Send> Sink for Callback<F> {
    fn draws(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        self.0(batch)
    }
}

impl<S: Sink + ?Sized> Sink for &mut S {
    fn begin(&mut self, plan: &Plan, marks: &[Vec<u8>]) -> Result<(), SinkError> {
        (**self).begin(plan, marks)
    }

    fn draws(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        (**self).draws(batch)
    }

    fn progress(&mut self, progress: &Progress) {
        (**self).progress(progress);
    }

    fn can_read(&self) -> bool {
        (**self).can_read()
    }

    fn read(&mut self, columns: &[usize]) -> Result<Array3<f64>, SinkError> {
        (**self).read(columns)
    }

    fn needs_checkpoints(&self) -> bool {
        (**self).needs_checkpoints()
    }

    fn commit(&mut self, sync: bool) -> Result<Vec<u8>, SinkError> {
        (**self).commit(sync)
    }

    fn checkpoint(
        &mut self,
        state: &Checkpoint,
        outcome: &Outcome,
        sync: bool,
    ) -> Result<(), SinkError> {
        (**self).checkpoint(state, outcome, sync)
    }
}

/// `None` drops the draws.
impl<S: Sink> Sink for Option<S> {
    fn begin(&mut self, plan: &Plan, marks: &[Vec<u8>]) -> Result<(), SinkError> {
        self.as_mut().map_or(Ok(()), |sink| sink.begin(plan, marks))
    }

    fn draws(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        self.as_mut().map_or(Ok(()), |sink| sink.draws(batch))
    }

    fn progress(&mut self, progress: &Progress) {
        self.iter_mut().for_each(|sink| sink.progress(progress));
    }

    fn can_read(&self) -> bool {
        self.as_ref().is_some_and(S::can_read)
    }

    fn read(&mut self, columns: &[usize]) -> Result<Array3<f64>, SinkError> {
        self.as_mut().map_or_else(|| Discard.read(columns), |sink| sink.read(columns))
    }

    fn needs_checkpoints(&self) -> bool {
        self.as_ref().is_some_and(S::needs_checkpoints)
    }

    fn commit(&mut self, sync: bool) -> Result<Vec<u8>, SinkError> {
        self.as_mut().map_or(Ok(Vec::new()), |sink| sink.commit(sync))
    }

    fn checkpoint(
        &mut self,
        state: &Checkpoint,
        outcome: &Outcome,
        sync: bool,
    ) -> Result<(), SinkError> {
        self.as_mut().map_or(Ok(()), |sink| sink.checkpoint(state, outcome, sync))
    }
}

/// A pair's mark is both sinks' marks, and the length of the first.
impl<A: Sink, B: Sink> Sink for (A, B) {
    fn begin(&mut self, plan: &Plan, marks: &[Vec<u8>]) -> Result<(), SinkError> {
        let split = |mark: &Vec<u8>| {
            let (both, length) = mark.split_last_chunk()?;
            let (first, second) = both.split_at_checked(u64::from_le_bytes(*length) as usize)?;
            Some((first.to_vec(), second.to_vec()))
        };
        let halves: Option<(Vec<_>, Vec<_>)> = marks.iter().map(split).collect();
        let (first, second) = halves.ok_or("the checkpoint was made with other sinks")?;
        self.0.begin(plan, &first)?;
        self.1.begin(plan, &second)
    }

    fn draws(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        self.0.draws(batch)?;
        self.1.draws(batch)
    }

    fn progress(&mut self, progress: &Progress) {
        self.0.progress(progress);
        self.1.progress(progress);
    }

    fn can_read(&self) -> bool {
        self.0.can_read() || self.1.can_read()
    }

    fn read(&mut self, columns: &[usize]) -> Result<Array3<f64>, SinkError> {
        if self.0.can_read() { self.0.read(columns) } else { self.1.read(columns) }
    }

    fn needs_checkpoints(&self) -> bool {
        self.0.needs_checkpoints() || self.1.needs_checkpoints()
    }

    fn commit(&mut self, sync: bool) -> Result<Vec<u8>, SinkError> {
        let mut mark = self.0.commit(sync)?;
        let length = mark.len() as u64;
        mark.extend(self.1.commit(sync)?);
        mark.extend(length.to_le_bytes());
        Ok(mark)
    }

    fn checkpoint(
        &mut self,
        state: &Checkpoint,
        outcome: &Outcome,
        sync: bool,
    ) -> Result<(), SinkError> {
        self.0.checkpoint(state, outcome, sync)?;
        self.1.checkpoint(state, outcome, sync)
    }
}
