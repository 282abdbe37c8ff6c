//! Runs across machines, through MPI.
//!
//! Only the thread that starts the run calls MPI, so `MPI_THREAD_FUNNELED` is enough when that is
//! the main thread. The engine uses collectives alone, and no message carries a single draw.

pub use ::mpi as rsmpi;
use rsmpi::datatype::{Partition, PartitionMut};
use rsmpi::environment::Universe;
use rsmpi::traits::{Communicator, CommunicatorCollectives};
use rsmpi::{Count, Threading};

use crate::{Error, Ranks};

/// MPI counts in `int`s, so bytes travel as words, which lifts the limit to 16 GiB.
const WORD: usize = size_of::<u64>();

/// The ranks of a communicator that the caller owns.
pub struct Over<'a, C>(pub &'a C);

impl<C: Communicator> Ranks for Over<'_, C> {
    fn rank(&self) -> usize {
        self.0.rank() as usize
    }

    fn count(&self) -> usize {
        self.0.size() as usize
    }

    fn exchange(&self, parts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let (sent, mut lengths) =
            (Vec::from_iter(parts.iter().map(Vec::len)), vec![0; self.count()]);
        self.0.all_to_all_into(&sent[..], &mut lengths[..]);
        let words = Vec::from_iter(parts.iter().flat_map(|part| to_words(part)));
        let (counts, offsets, _) = partition(&sent);
        let outgoing = Partition::new(&words[..], counts, offsets);
        receive(&lengths, |incoming| self.0.all_to_all_varcount_into(&outgoing, incoming))
    }

    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut lengths = vec![0; self.count()];
        self.0.all_gather_into(&bytes.len(), &mut lengths[..]);
        let words = Vec::from_iter(to_words(bytes));
        receive(&lengths, |incoming| self.0.all_gather_varcount_into(&words[..], incoming))
    }
}

/// All ranks of a program that has no other use for MPI. Dropping it finalises MPI.
pub struct World(Universe);

impl World {
    /// Initialises MPI, which a process can do once.
    pub fn init() -> Result<Self, Error> {
        match rsmpi::initialize_with_threading(Threading::Funneled) {
            Some((universe, provided)) if provided >= Threading::Funneled => Ok(Self(universe)),
            Some(_) => Err(Error::Threads("this MPI library does not allow threads".into())),
            None => Err(Error::Settings("MPI is initialised already: pass a communicator".into())),
        }
    }

    /// Ends every rank at once, for a failure that the others cannot be told of.
    pub fn abort(&self, status: i32) -> ! {
        self.0.world().abort(status)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // Finalising would wait for ranks that are waiting for this one.
        if std::thread::panicking() {
            self.abort(1);
        }
    }
}

impl Ranks for World {
    fn rank(&self) -> usize {
        Over(&self.0.world()).rank()
    }

    fn count(&self) -> usize {
        Over(&self.0.world()).count()
    }

    fn exchange(&self, parts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        Over(&self.0.world()).exchange(parts)
    }

    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        Over(&self.0.world()).all_gather(bytes)
    }
}

fn to_words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks(WORD).map(|chunk| {
        let mut word = [0; WORD];
        word[..chunk.len()].copy_from_slice(chunk);
        u64::from_le_bytes(word)
    })
}

/// The count and offset of each part, and their total, all in words.
fn partition(lengths: &[usize]) -> (Vec<Count>, Vec<Count>, usize) {
    let to_count = |words| Count::try_from(words).expect("one exchange must be under 16 GiB");
    let (mut counts, mut offsets, mut total) = (Vec::new(), Vec::new(), 0);
    for length in lengths {
        offsets.push(to_count(total));
        counts.push(to_count(length.div_ceil(WORD)));
        total += length.div_ceil(WORD);
    }
    (counts, offsets, total)
}

/// Makes room for parts of these `lengths` in bytes, and returns what `collective` put there.
fn receive(
    lengths: &[usize],
    collective: impl FnOnce(&mut PartitionMut<'_, [u64], Vec<Count>, Vec<Count>>),
) -> Vec<Vec<u8>> {
    let (counts, offsets, total) = partition(lengths);
    let mut words = vec![0; total];
    collective(&mut PartitionMut::new(&mut words[..], counts, offsets));
    let mut words = words.into_iter();
    let part = |&length: &usize| {
        let own = words.by_ref().take(length.div_ceil(WORD));
        own.flat_map(u64::to_le_bytes).take(length).collect()
    };
    lengths.iter().map(part).collect()
}
