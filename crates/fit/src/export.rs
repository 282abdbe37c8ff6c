//! A run's draws as text for other programs.

use std::io::{self, Write};
use std::path::Path;

use mcmc_store::{Exporter, InputKind, Manifest, Nesting, Outputs, StoredRun};

use crate::content::Held;
use crate::{Result, sources};

/// A run, opened to write its draws as text. Every number reads back with the same bits.
///
/// Files take their names when the [`Outputs`] are published.
#[derive(Debug)]
pub struct Export<'a>(Opened<'a>);

#[derive(Debug)]
enum Opened<'a> {
    Stored(Box<StoredRun>),
    Memory(&'a Held),
}

impl<'a> Export<'a> {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Ok(Self(Opened::Stored(StoredRun::open(folder)?.into())))
    }

    pub(crate) fn of(held: &'a Held) -> Self {
        Self(Opened::Memory(held))
    }

    /// Whether the run made its draws, or gave up. If not, its chains may differ in length.
    pub fn is_finished(&self) -> bool {
        self.manifest().is_finished()
    }

    /// Writes one table, sorted by chain and draw.
    pub fn csv(&self, file: &Path, outputs: &mut Outputs) -> Result {
        outputs.claim(file)?;
        Ok(outputs.write_named(file, |opened| self.exporter().write_csv(opened, file))?)
    }

    /// The same to a stream that errors call `name`. A reader that has gone is no error.
    pub fn csv_to(&self, stream: impl Write, name: &str) -> Result {
        use mcmc_store::Error::Write;
        match self.exporter().write_csv(stream, Path::new(name)) {
            Err(Write { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => Ok(result?),
        }
    }

    /// Writes CmdStan's files, one for each chain, cut to the shortest.
    pub fn stan_csv(&self, folder: &Path, outputs: &mut Outputs) -> Result {
        Ok(self.exporter().write_stan_csv(folder, &self.nesting()?, outputs)?)
    }

    /// Writes CODA files as JAGS does: an index, and a file for each chain, cut to the shortest.
    pub fn coda(&self, folder: &Path, outputs: &mut Outputs) -> Result {
        Ok(self.exporter().write_coda(folder, outputs)?)
    }

    fn manifest(&self) -> &Manifest {
        match &self.0 {
            Opened::Stored(run) => run.manifest(),
            Opened::Memory(held) => &held.manifest,
        }
    }

    fn exporter(&self) -> Exporter<'_> {
        match &self.0 {
            Opened::Stored(run) => run.exporter(),
            Opened::Memory(held) => {
                let model = held.model().map(|model| &*model.name);
                Exporter::in_memory(&held.manifest, model, [&held.warmup, &held.values])
            }
        }
    }

    /// Only the model says which of a tuple member's dimensions are its own.
    fn nesting(&self) -> Result<Nesting> {
        if self.manifest().variables.iter().all(|variable| !variable.name.contains('.')) {
            return Ok(Nesting::new());
        }
        let inputs = match &self.0 {
            Opened::Stored(run) => run.inputs()?,
            Opened::Memory(held) => held.inputs.to_vec(),
        };
        if inputs.iter().all(|input| input.kind != InputKind::Model) {
            return Ok(Nesting::new());
        }
        Ok(match sources::stored_subject(&inputs)? {
            sources::Subject::Stan(program) => program.tuple_nesting(),
            _ => Nesting::new(),
        })
    }
}
