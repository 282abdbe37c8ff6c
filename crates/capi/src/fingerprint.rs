//! Ties a checkpoint to the Stan model and data that it was made with.

use std::hash::Hasher;

use mcmc_engine::{Batch, Plan, Sink, SinkError};
use twox_hash::XxHash64;

/// A sink that keeps a hash of the inputs in each checkpoint. A callback has none.
#[derive(Default)]
pub(crate) struct Fingerprint(Vec<u8>);

#[derive(Debug, thiserror::Error)]
#[error("cannot resume: the checkpoint was made with another model or other data")]
pub(crate) struct OtherInputs;

impl Fingerprint {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut hasher = XxHash64::with_seed(0);
        texts.into_iter().for_each(|text| hasher.write(text.as_bytes()));
        Self(hasher.finish().to_le_bytes().into())
    }
}

impl Sink for Fingerprint {
    fn begin(&mut self, _: &Plan, marks: &[Vec<u8>]) -> Result<(), SinkError> {
        if marks.iter().all(|mark| *mark == self.0) { Ok(()) } else { Err(OtherInputs.into()) }
    }

    fn draws(&mut self, _: &Batch<'_>) -> Result<(), SinkError> {
        Ok(())
    }

    fn commit(&mut self, _: bool) -> Result<Vec<u8>, SinkError> {
        Ok(self.0.clone())
    }
}
