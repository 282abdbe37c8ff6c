//! The processes that share a run.

#[cfg(feature = "mpi")]
pub use mcmc_engine::mpi::World;
pub use mcmc_engine::{Alone, Ranks};

use crate::ErrorKind::{BadInput, Failed, NotConverged, Stopped};
use crate::{Error, Result};

/// Fails on every rank if it failed on any, so that none waits for the others. Of ranks that fail,
/// the first says why.
pub fn agree<T>(ranks: &dyn Ranks, result: Result<T>) -> Result<T> {
    let own = result.as_ref().map_or_else(|error| error.kind() as u8, |_| 0);
    let all = ranks.all_gather(&[own]).concat();
    match all.iter().position(|&kind| kind != 0) {
        Some(rank) if rank != ranks.rank() => {
            let kind =
                [BadInput, NotConverged, Stopped].into_iter().find(|&kind| kind as u8 == all[rank]);
            Err(Error::elsewhere(kind.unwrap_or(Failed)))
        }
        _ => result,
    }
}
