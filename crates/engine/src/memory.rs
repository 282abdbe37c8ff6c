//! The sink that keeps every draw in memory.

use mcmc_core::algorithm::{decode, encode};
use ndarray::Array3;
use serde::{Deserialize, Serialize};

use crate::{Batch, Bytes, Phase, Plan, Sink, SinkError};

/// Keeps this process's draws in memory, and puts them in each checkpoint.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    chains: Vec<Chain>,
    columns: usize,
    checkpoints: bool,
    /// The draws after warm-up that a series gets room for at once.
    first_room: usize,
}

/// Series that grow side by side are moved each time. Room for so many draws spares most of that.
const FIRST_ROOM: u64 = 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Chain {
    number: u64,
    /// The values by phase, then column, then draw.
    phases: [Vec<Vec<f64>>; 2],
}

impl Memory {
    /// The draws of one phase as columns by chains by draws, cut to the shortest chain.
    pub fn values(&self, phase: Phase) -> Array3<f64> {
        self.copy(phase, &(0..self.columns).collect::<Vec<_>>(), Vec::new())
    }

    /// Fails where [`values`](Self::values) would abort the process.
    pub fn check_room_for_copy(&self) -> Result<(), SinkError> {
        self.reserve(&mut Vec::new(), self.count())
    }

    /// The values that are held.
    fn count(&self) -> usize {
        self.chains.iter().flat_map(|chain| &chain.phases).flatten().map(Vec::len).sum()
    }

    fn reserve(&self, values: &mut Vec<f64>, more: usize) -> Result<(), SinkError> {
        values.try_reserve(more).map_err(|_| self.exhausted())
    }

    fn exhausted(&self) -> SinkError {
        let size = Bytes((self.count() * size_of::<f64>()) as u64);
        format!("out of memory with {size} of draws: thin them, or keep fewer variables").into()
    }

    fn copy(&self, phase: Phase, columns: &[usize], mut values: Vec<f64>) -> Array3<f64> {
        let chains = || self.chains.iter().map(|chain| &chain.phases[phase as usize]);
        let draws = chains().filter_map(|chain| chain.first()).map(Vec::len).min().unwrap_or(0);
        values.reserve_exact(columns.len() * self.chains.len() * draws);
        for &column in columns {
            chains().for_each(|chain| values.extend_from_slice(&chain[column][..draws]));
        }
        Array3::from_shape_vec((columns.len(), self.chains.len(), draws), values)
            .expect("there is a value for each column, chain and draw")
    }
}

impl Sink for Memory {
    fn begin(&mut self, plan: &Plan, marks: &[Vec<u8>]) -> Result<(), SinkError> {
        let columns = plan.recording.columns();
        let first_room =
            plan.recording.kept(plan.settings.draws.unwrap_or(0)).min(FIRST_ROOM) as usize;
        *self = Self { chains: Vec::new(), columns, checkpoints: plan.checkpoints, first_room };
        if marks.is_empty() {
            let empty =
                |number| Chain { number, phases: [(); 2].map(|()| vec![Vec::new(); columns]) };
            self.chains.extend(plan.local_chains.clone().map(empty));
        }
        for mark in marks {
            let saved: Vec<Chain> =
                decode(mark).map_err(|_| "the checkpoint's draws were not kept in memory")?;
            let is_local = |chain: &Chain| plan.local_chains.contains(&chain.number);
            self.chains.extend(saved.into_iter().filter(is_local));
        }
        Ok(())
    }

    fn draws(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let first = (batch.chains.start - self.chains[0].number) as usize;
        let room = if batch.phase == Phase::Sampling { self.first_room } else { 0 };
        for (offset, chain) in self.chains[first..][..batch.values.dim().1].iter_mut().enumerate() {
            for (column, series) in chain.phases[batch.phase as usize].iter_mut().enumerate() {
                if series.try_reserve(batch.draws().max(room.saturating_sub(series.len()))).is_err()
                {
                    return Err(self.exhausted());
                }
                series.extend_from_slice(batch.series(column, offset));
            }
        }
        Ok(())
    }

    fn can_read(&self) -> bool {
        true
    }

    fn read(&mut self, columns: &[usize]) -> Result<Array3<f64>, SinkError> {
        let series = self.chains.first().and_then(|of| of.phases[Phase::Sampling as usize].first());
        let mut room = Vec::new();
        self.reserve(&mut room, columns.len() * self.chains.len() * series.map_or(0, Vec::len))?;
        Ok(self.copy(Phase::Sampling, columns, room))
    }

    fn commit(&mut self, _sync: bool) -> Result<Vec<u8>, SinkError> {
        Ok(if self.checkpoints { encode(&self.chains)? } else { Vec::new() })
    }
}
