//! The collectives by which the processes of one run agree.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// The processes that share a run. All of them call the same methods in the same order, from the
/// thread that started the run. A process that cannot communicate ends the job.
pub trait Ranks {
    /// This process, counted from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn count(&self) -> usize;

    /// Sends `parts[r]` to rank `r`, and returns what each rank sent here, in rank order.
    fn exchange(&self, parts: Vec<Vec<u8>>) -> Vec<Vec<u8>>;

    /// Sends `bytes` to every rank, and returns what each rank sent, in rank order.
    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        self.exchange(vec![bytes.to_vec(); self.count()])
    }
}

/// A run in one process.
#[derive(Clone, Copy, Debug, Default)]
pub struct Alone;

impl Ranks for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn count(&self) -> usize {
        1
    }

    fn exchange(&self, parts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        parts
    }
}

impl dyn Ranks + '_ {
    /// Every rank's value, or an error on all ranks if any has one. No rank may fail in any other
    /// way, as the rest would wait for it forever.
    pub(crate) fn share<T: Serialize + DeserializeOwned>(
        &self,
        local: Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        if self.count() == 1 {
            return Ok(vec![local?]);
        }
        let all = self.all_gather(&pack(&local.as_ref().map_err(Error::to_string)));
        local?;
        let open = |(rank, bytes): (usize, &Vec<u8>)| {
            unpack::<Result<T, String>>(bytes).map_err(|message| Error::Rank { rank, message })
        };
        all.iter().enumerate().map(open).collect()
    }

    /// The first rank whose `job` is not that of rank 0. Every rank gets the same answer.
    pub fn first_to_differ(&self, job: &[u8]) -> Option<usize> {
        let all = self.all_gather(job);
        all.iter().position(|other| *other != all[0])
    }

    /// This rank's value, or an error on all ranks if any has one.
    pub fn agree<T>(&self, local: Result<T, Error>) -> Result<T, Error> {
        match local {
            Ok(value) => self.share(Ok(())).map(|_| value),
            Err(error) => Err(self.share::<()>(Err(error)).expect_err("this rank has failed")),
        }
    }

    /// Every rank's value on rank 0, and none elsewhere.
    pub(crate) fn gather<T: Serialize + DeserializeOwned>(&self, local: T) -> Vec<T> {
        if self.count() == 1 {
            return vec![local];
        }
        let mut parts = vec![Vec::new(); self.count()];
        parts[0] = pack(&local);
        let received = self.exchange(parts);
        received.iter().filter(|_| self.rank() == 0).map(|bytes| unpack(bytes)).collect()
    }
}

pub(crate) fn pack<T: Serialize>(value: &T) -> Vec<u8> {
    postcard::to_stdvec(value).expect("the engine's own types can be serialised")
}

pub(crate) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("all ranks run the same program")
}
