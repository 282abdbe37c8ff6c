//! A run's draws as text for other programs.

use std::io::{self, Write};
use std::path::Path;

use mcmc_store::{InputKind, Nesting, Outputs, Run};

use crate::{Result, sources};

/// A run directory, opened to write its draws as text. Every number reads back with the same bits.
///
/// Files take their names when the [`Outputs`] are published.
#[derive(Debug)]
pub struct Export(Run);

impl Export {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Ok(Self(Run::open(folder)?))
    }

    /// Whether the run made its draws, or gave up. If not, its chains may differ in length.
    pub fn is_finished(&self) -> bool {
        self.0.manifest().is_finished()
    }

    /// Writes one table, sorted by chain and draw.
    pub fn csv(&self, file: &Path, outputs: &mut Outputs) -> Result {
        outputs.claim(file)?;
        Ok(outputs.write_named(file, |opened| self.0.write_csv(opened, file))?)
    }

    /// The same to a stream that errors call `name`. A reader that has gone is no error.
    pub fn csv_to(&self, stream: impl Write, name: &str) -> Result {
        use mcmc_store::Error::Write;
        match self.0.write_csv(stream, Path::new(name)) {
            Err(Write { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => Ok(result?),
        }
    }

    /// Writes CmdStan's files, one for each chain, cut to the shortest.
    pub fn stan_csv(&self, folder: &Path, outputs: &mut Outputs) -> Result {
        self.0.write_stan_csv(folder, &self.nesting()?, outputs)?;
        Ok(())
    }

    /// Only the model says which of a tuple member's dimensions are its own.
    fn nesting(&self) -> Result<Nesting> {
        let manifest = self.0.manifest();
        let has_tuples = manifest.variables.iter().any(|variable| variable.name.contains('.'));
        if !has_tuples || manifest.inputs.iter().all(|input| input.kind != InputKind::Model) {
            return Ok(Nesting::new());
        }
        Ok(sources::stored_program(&self.0.inputs()?)?.tuple_nesting())
    }
}
