//! Writes a run as text for other programs. Every number reads back with the same bits.

mod coda;
pub(crate) mod names;
mod rows;
mod stan;

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub use names::Nesting;
use ndarray::Array3;

use self::rows::Rows;
use crate::layout::Layout;
use crate::{Error, InputKind, Manifest, Result, StoredRun};

/// Parallel file systems are slow to take small writes.
const BUFFER_BYTES: usize = 1 << 20;

/// A run's draws, to be written as text.
#[derive(Clone, Copy, Debug)]
pub struct Exporter<'a> {
    manifest: &'a Manifest,
    /// The name of the model's file.
    model: Option<&'a str>,
    warmup: Rows<'a>,
    draws: Rows<'a>,
}

impl StoredRun {
    /// Its draws, to be written as text.
    pub fn exporter(&self) -> Exporter<'_> {
        let model = self.manifest.inputs.iter().find(|input| input.kind == InputKind::Model);
        let [warmup, draws] = [&self.warmup, &self.draws].map(Rows::Parts);
        Exporter { manifest: &self.manifest, model: model.map(|file| &*file.name), warmup, draws }
    }
}

impl<'a> Exporter<'a> {
    /// For a run in memory, of the model in the file named `model`. Its warm-up and its draws are
    /// the columns by chains by draws that `manifest` describes.
    pub fn in_memory(
        manifest: &'a Manifest,
        model: Option<&'a str>,
        phases: [&'a Array3<f64>; 2],
    ) -> Self {
        let [warmup, draws] = phases.map(|values| Rows::Memory(values, manifest.chains().start));
        Self { manifest, model, warmup, draws }
    }

    fn verify(&self) -> Result<()> {
        self.warmup.verify().and_then(|()| self.draws.verify())
    }

    /// The rows that every chain has.
    fn shortest(&self, rows: &Rows<'_>) -> usize {
        self.manifest.chains().map(|id| rows.length(id)).min().unwrap_or(0)
    }

    /// Writes the draws as one table with the columns of the Parquet parts, sorted by chain and
    /// draw, and with a column for each element of a list. Errors call the output `name`.
    pub fn write_csv(&self, output: impl Write, name: &Path) -> Result<()> {
        self.verify()?;
        let mut output = BufWriter::with_capacity(BUFFER_BYTES, output);
        let columns = self.manifest.columns();
        let names = ["chain__", "draw__"]
            .into_iter()
            .chain(columns.iter().map(|column| column.name.as_str()));
        write_header(&mut output, names).map_err(Error::writing(name))?;
        let mut integer = vec![true; Layout::KEYS];
        integer.extend(self.integer_flags());
        for chain in self.manifest.chains() {
            self.draws.visit(chain, |row| {
                let cells = row.iter().copied().zip(integer.iter().copied());
                write_row(&mut output, cells, ["NaN", "Inf", "-Inf"]).map_err(Error::writing(name))
            })?;
        }
        output.flush().map_err(Error::writing(name))
    }

    /// Whether each column after the keys holds whole numbers.
    fn integer_flags(&self) -> Vec<bool> {
        let fields = self.manifest.fields();
        fields.iter().flat_map(|field| std::iter::repeat_n(field.integer, field.len())).collect()
    }
}

fn write_header<'a>(output: impl Write, names: impl Iterator<Item = &'a str>) -> io::Result<()> {
    // A spreadsheet would run a cell that begins like a formula.
    let inert = |name: &'a str| match name.trim_start().starts_with(['=', '+', '-', '@']) {
        true => Cow::Owned(format!("'{name}").into_bytes()),
        false => Cow::Borrowed(name.as_bytes()),
    };
    let mut writer = csv::Writer::from_writer(output);
    writer.write_record(names.map(inert))?;
    writer.flush()
}

/// Writes values, each with whether it is an integer, in the fewest digits that tell it from others.
fn write_row(
    output: &mut impl Write,
    cells: impl Iterator<Item = (f64, bool)>,
    [nan, infinity, negative_infinity]: [&str; 3],
) -> io::Result<()> {
    let mut digits = ryu::Buffer::new();
    for (index, (value, integer)) in cells.enumerate() {
        if index > 0 {
            output.write_all(b",")?;
        }
        match value {
            f64::INFINITY => output.write_all(infinity.as_bytes()),
            f64::NEG_INFINITY => output.write_all(negative_infinity.as_bytes()),
            _ if value.is_nan() => output.write_all(nan.as_bytes()),
            _ if integer => write!(output, "{}", value as i32),
            _ => output.write_all(digits.format_finite(value).as_bytes()),
        }?;
    }
    output.write_all(b"\n")
}
