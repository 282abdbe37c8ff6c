//! Ties a checkpoint file to the Stan model and data that it was made with.

use std::hash::Hasher;

use mcmc_engine::{Batch, Plan, Sink, SinkError};
use mcmc_store::{Input, InputKind, Settings};
use twox_hash::XxHash64;

use crate::Storage;
use crate::error::OtherInputs;
use crate::sources::{Sources, Subject};

/// A sink that keeps a hash of the inputs in each checkpoint. A target has none.
#[derive(Default)]
pub(crate) struct Fingerprint(Vec<u8>);

impl Fingerprint {
    pub fn of(sources: &Sources<'_>, settings: &Settings, storage: &Storage) -> Self {
        if storage.checkpoint_file().is_none() || matches!(sources.subject, Subject::Target(_)) {
            return Self::default();
        }
        let kinds = [InputKind::Include, InputKind::Model, InputKind::Data];
        let files = kinds.into_iter().flat_map(|kind| sources.of_kind(kind));
        let mut hasher = XxHash64::with_seed(0);
        files
            .map(Input::contents)
            .chain(settings.set.iter().map(Into::into))
            .for_each(|text| hasher.write(text.as_bytes()));
        if settings.is_prior_only() {
            hasher.write(b"prior only");
        }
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
