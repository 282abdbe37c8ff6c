//! The processes that a launcher such as `mpirun` started together.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use mcmc_fit::ranks::{Alone, Ranks};
use mcmc_fit::{Error, ErrorKind, Result};

/// Where Open MPI, MPICH, MVAPICH and Slurm's `srun` put the number of processes.
const COUNTS: [&str; 4] =
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"];

/// The options that describe a rank's machine.
const OWN_OPTIONS: [&str; 2] = ["--threads", "--simd"];

/// Joins the other processes, if there are any. One that numbers its own chains works alone.
///
/// Starting MPI takes longer than many runs, so a lone process never does.
pub fn join(has_own_chains: bool) -> Result<Box<dyn Ranks>> {
    match COUNTS.iter().find_map(|&name| Some((name, env::var(name).ok()?.parse().ok()?))) {
        Some((name, count @ 2..)) if !has_own_chains => {
            let or_alone = format!("if this process is to work alone, set {name}=1");
            let world = world(count, &or_alone)?;
            let job = job(env::current_dir().unwrap_or_default(), env::args_os().skip(1));
            check_same_job(&*world, &job, &or_alone).map(|()| world)
        }
        _ => Ok(Box::new(Alone)),
    }
}

/// What a rank was asked to do, and where.
fn job(folder: PathBuf, mut arguments: impl Iterator<Item = OsString>) -> Vec<u8> {
    let mut words = vec![folder.into_os_string()];
    while let Some(word) = arguments.next() {
        if OWN_OPTIONS.iter().any(|&option| word == option) {
            arguments.next();
        } else if word
            .to_string_lossy()
            .split_once('=')
            .is_none_or(|(name, _)| !OWN_OPTIONS.contains(&name))
        {
            words.push(word);
        }
    }
    words.join("\0".as_ref()).into_encoded_bytes()
}

/// Only the first rank reads its arguments' files, so another job would be dropped in silence.
fn check_same_job(ranks: &dyn Ranks, job: &[u8], or_alone: &str) -> Result {
    match ranks.first_to_differ(job) {
        None => Ok(()),
        Some(_) if ranks.rank() > 0 => Err(Error::elsewhere(ErrorKind::BadInput)),
        Some(rank) => Err(Error::bad_input(format!(
            "ranks 0 and {rank} differ in their arguments or working directory"
        ))
        .with_help(format!("ranks that start together share one run; {or_alone}"))),
    }
}

#[cfg(feature = "mpi")]
fn world(count: usize, or_alone: &str) -> Result<Box<dyn Ranks>> {
    let world = mcmc_fit::ranks::World::init().map_err(Error::failed)?;
    if world.count() != count {
        let message =
            format!("{count} processes were started, but MPI has joined {}", world.count());
        return Err(Error::bad_input(message).with_help(format!(
            "use the launcher of the MPI that this program was built with; {or_alone}"
        )));
    }
    Ok(Box::new(world))
}

#[cfg(not(feature = "mpi"))]
fn world(count: usize, or_alone: &str) -> Result<Box<dyn Ranks>> {
    let message = format!("this is one of {count} ranks, but the program was built without MPI");
    Err(Error::bad_input(message).with_help(format!(
        "build it with `--features mpi`, or give each process its own chains with \
         `--adapt independent --first-chain K`; {or_alone}"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A first rank whose one companion sends these bytes.
    struct Beside(Vec<u8>);

    impl Ranks for Beside {
        fn rank(&self) -> usize {
            0
        }

        fn count(&self) -> usize {
            2
        }

        fn exchange(&self, mut parts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
            vec![parts.swap_remove(0), self.0.clone()]
        }
    }

    #[test]
    fn ranks_may_differ_in_their_machines_but_not_in_their_jobs() {
        let job = |folder: &str, line: &str| job(folder.into(), line.split(' ').map(Into::into));
        let first = job("/a", "sample m.stan --data 1.json --threads 4");
        let status = |folder, line| {
            let checked = check_same_job(&Beside(job(folder, line)), &first, "");
            checked.err().map(|error| error.kind() as u8)
        };
        assert_eq!(status("/a", "sample m.stan --simd=avx2 --data 1.json --threads 8"), None);
        assert_eq!(status("/a", "sample m.stan --data 2.json --threads 4"), Some(2));
        assert_eq!(status("/b", "sample m.stan --data 1.json --threads 4"), Some(2));
    }
}
