//! CODA files under JAGS's names: an index, and for each chain one variable after another.

use std::io::{BufWriter, Write};
use std::path::Path;

use mcmc_diag::batch_columns;

use super::{BUFFER_BYTES, Exporter, write_row};
use crate::text::coda::chains_in;
use crate::{Error, Outputs, Result};

const STEM: &str = "CODA";

impl Exporter<'_> {
    /// Adds to `outputs` the files that JAGS would have written in `folder`, in place of all that
    /// have such names. Chains are numbered from 1, and cut to the shortest.
    pub fn write_coda(&self, folder: &Path, outputs: &mut Outputs) -> Result<()> {
        let index = folder.join(format!("{STEM}index.txt"));
        let file_of = |(id, number)| (id, folder.join(format!("{STEM}chain{number}.txt")));
        let files: Vec<_> = self.manifest.chains().zip(1_u32..).map(file_of).collect();
        outputs.claim(&index)?;
        // Readers would take an earlier chain for one of these.
        for old in chains_in(folder, STEM)? {
            match files.iter().any(|(_, file)| *file == old) {
                true => outputs.claim(&old)?,
                false => outputs.retire(old)?,
            }
        }
        self.verify()?;

        let length = self.shortest(&self.draws);
        let (columns, names) = (self.columns_with_values(length)?, self.manifest.columns());
        if columns.is_empty() {
            let reason = "CODA files need a variable, and a draw of every chain".into();
            return Err(Error::Table { path: index, reason });
        }
        // R reads the index as a table with comments and quotes.
        let is_special = |c: char| c.is_whitespace() || "#\"'".contains(c);
        let entry = |(at, &column): (usize, &usize)| {
            let name = names[column].name.replace(is_special, "_");
            format!("{name} {} {}\n", at * length + 1, (at + 1) * length)
        };
        outputs.write_text(&index, &String::from_iter(columns.iter().enumerate().map(entry)))?;
        files.iter().try_for_each(|(id, path)| {
            outputs.write(path, |output| self.write_chain(output, path, *id, &columns, length))
        })
    }

    /// The model's scalars, without the padding of ragged arrays, which JAGS leaves out too.
    fn columns_with_values(&self, length: usize) -> Result<Vec<usize>> {
        let all = self.manifest.statistics.len()..self.integer_flags().len();
        let (mut unseen, mut found) = (Vec::from_iter(all), Vec::new());
        // The first draw settles nearly all.
        let first = (self.manifest.chains().start, length.min(1));
        let whole = self.manifest.chains().map(|chain| (chain, length));
        for (chain, draws) in [first].into_iter().chain(whole) {
            for batch in std::mem::take(&mut unseen).chunks(batch_columns(draws)) {
                let values = self.draws.read(batch, chain, draws)?;
                for (&column, series) in batch.iter().zip(values.rows()) {
                    let is_empty = series.iter().all(|x| x.is_nan());
                    if is_empty { &mut unseen } else { &mut found }.push(column);
                }
            }
        }
        found.sort_unstable();
        Ok(found)
    }

    fn write_chain(
        &self,
        output: &mut dyn Write,
        path: &Path,
        chain: u32,
        columns: &[usize],
        length: usize,
    ) -> Result<()> {
        let (mut output, failed) =
            (BufWriter::with_capacity(BUFFER_BYTES, output), Error::writing(path));
        let first = self.manifest.iterations.get("warmup").copied().unwrap_or(0) + 1;
        let (thin, integer) = (self.manifest.thin() as usize, self.integer_flags());
        for batch in columns.chunks(batch_columns(length)) {
            let values = self.draws.read(batch, chain, length)?;
            for (&column, series) in batch.iter().zip(values.rows()) {
                for (iteration, &value) in (first..).step_by(thin).zip(series) {
                    write!(output, "{iteration} ").map_err(&failed)?;
                    let cell = std::iter::once((value, integer[column]));
                    write_row(&mut output, cell, ["NA", "Inf", "-Inf"]).map_err(&failed)?;
                }
            }
        }
        output.flush().map_err(failed)
    }
}
