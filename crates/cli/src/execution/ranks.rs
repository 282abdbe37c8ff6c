//! The processes that a launcher such as `mpirun` started together.

use mcmc_engine::{Alone, Ranks};

use crate::failure::{Failure, Result};

/// Where Open MPI, MPICH, MVAPICH and Slurm's `srun` put the number of processes.
const COUNTS: [&str; 4] =
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"];

/// Joins the other processes, if there are any. One that numbers its own chains works alone.
///
/// Starting MPI takes longer than many runs, so a lone process never does.
pub fn join(has_own_chains: bool) -> Result<Box<dyn Ranks>> {
    match COUNTS.iter().find_map(|&name| Some((name, std::env::var(name).ok()?.parse().ok()?))) {
        Some((name, count @ 2..)) if !has_own_chains => {
            world(count, &format!("if this process is to work alone, set {name}=1"))
        }
        _ => Ok(Box::new(Alone)),
    }
}

#[cfg(feature = "mpi")]
fn world(count: usize, or_alone: &str) -> Result<Box<dyn Ranks>> {
    let world = mcmc_engine::mpi::World::init().map_err(Failure::failed)?;
    if world.count() != count {
        let message =
            format!("{count} processes were started, but MPI has joined {}", world.count());
        return Err(Failure::refused(message).with_help(format!(
            "use the launcher of the MPI that this program was built with; {or_alone}"
        )));
    }
    Ok(Box::new(world))
}

#[cfg(not(feature = "mpi"))]
fn world(count: usize, or_alone: &str) -> Result<Box<dyn Ranks>> {
    let message = format!("this is one of {count} ranks, but the program was built without MPI");
    Err(Failure::refused(message).with_help(format!(
        "build it with `--features mpi`, or give each process its own chains with \
         `--adapt independent --first-chain K`; {or_alone}"
    )))
}

/// Fails on every rank if it failed on any, so that none waits for the others. Of ranks that fail,
/// the first says why.
pub fn agree<T>(ranks: &dyn Ranks, result: Result<T>) -> Result<T> {
    let status = result.as_ref().map_or_else(|failure| failure.status, |_| 0);
    let statuses = ranks.all_gather(&[status]).concat();
    match statuses.iter().position(|&status| status != 0) {
        Some(rank) if rank != ranks.rank() => Err(Failure::silent(statuses[rank])),
        _ => result,
    }
}

/// The first rank's bytes.
pub fn broadcast(ranks: &dyn Ranks, bytes: &[u8]) -> Vec<u8> {
    ranks.all_gather(bytes).swap_remove(0)
}
