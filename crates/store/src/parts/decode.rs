//! Reads values from one part, without decoding the rest.
//!
//! The encoder writes each column of a row group as one plain page, whose values are its last
//! bytes. So one element of a 100,000-element list costs no more to reach than a scalar.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;

use parquet::file::metadata::{ParquetMetaDataReader, RowGroupMetaData};

use super::batch::Batch;
use super::constants::{CREATOR, OWNER_KEY, UNDEFINED_INTEGER};
use super::seal::{Checksums, Reader, read_footer};
use crate::layout::{Column, Layout};
use crate::{Error, Result};

/// Skipping fewer bytes than this in a row of a list is slower than reading them.
const SMALLEST_SKIP: usize = 8 << 10;

/// A finished part.
#[derive(Debug)]
pub(super) struct Part {
    pub path: PathBuf,
    pub groups: Vec<RowGroup>,
    checksums: Option<Checksums>,
    /// Held open if a running writer may put a longer file under the same name.
    pinned: Option<File>,
}

/// Which row this is. Both numbers count from 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key {
    pub chain: u32,
    pub draw: u32,
}

/// Consecutive rows that hold consecutive draws of one chain.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub first: Key,
    pub rows: Range<usize>,
}

/// Consecutive rows of a part.
#[derive(Debug)]
pub(super) struct RowGroup {
    pub spans: Vec<Span>,
    /// Where in the file the values of each column start.
    pub starts: Vec<u64>,
}

impl Part {
    pub fn open(path: PathBuf, layout: &Layout, pin: bool) -> Result<Self> {
        let file = File::open(&path).map_err(Error::reading(&path))?;
        let (footer, checksums) = read_footer(&file, &path)?;
        let foreign = |reason| Err(Error::Foreign { path: path.clone(), reason });
        if checksums.is_none() && !layout.owner.allows_unsealed {
            return foreign("it has no checksums, so it was damaged, rewritten or copied here");
        }
        let metadata = ParquetMetaDataReader::decode_metadata(&footer)
            .map_err(|error| Error::damaged(&path, error))?;
        let about = metadata.file_metadata();
        if !about.created_by().is_some_and(|name| name.starts_with(CREATOR)) {
            return foreign("another program has rewritten it");
        }
        let owner = about.key_value_metadata().into_iter().flatten().find(|of| of.key == OWNER_KEY);
        if owner.and_then(|of| of.value.as_ref()) != checksums.as_ref().map(|_| &layout.owner.label)
        {
            return foreign("it was written for another run, or for another of its folders");
        }
        Self::index(path, file, layout, metadata.row_groups(), checksums, pin)
    }

    /// A part that has no footer yet.
    pub fn of_draft(
        path: PathBuf,
        layout: &Layout,
        groups: &[RowGroupMetaData],
        checksums: Checksums,
    ) -> Result<Self> {
        let file = File::open(&path).map_err(Error::reading(&path))?;
        Self::index(path, file, layout, groups, Some(checksums), true)
    }

    fn index(
        path: PathBuf,
        file: File,
        layout: &Layout,
        metadata: &[RowGroupMetaData],
        checksums: Option<Checksums>,
        pin: bool,
    ) -> Result<Self> {
        let mut reader = Reader::new(&file, &path, checksums.as_ref());
        let (length, mut groups) = (reader.length()?, Vec::new());
        for group in metadata {
            let (rows, starts) = locate_values(group, layout, length)
                .ok_or_else(|| Error::damaged(&path, "its columns are not those in run.json"))?;
            let chains = reader.read(starts[0], 4 * rows)?.to_vec();
            let spans = spans(&chains, reader.read(starts[1], 4 * rows)?)
                .ok_or_else(|| Error::damaged(&path, "a row has no chain or draw number"))?;
            groups.push(RowGroup { spans, starts });
        }
        Ok(Self { path, groups, checksums, pinned: pin.then_some(file) })
    }

    pub fn reading(&self, work: impl FnOnce(&mut Reader) -> Result<()>) -> Result<()> {
        let reopened;
        let file = if let Some(pinned) = &self.pinned {
            pinned
        } else {
            reopened = File::open(&self.path).map_err(Error::reading(&self.path))?;
            &reopened
        };
        work(&mut Reader::new(file, &self.path, self.checksums.as_ref()))
    }

    /// The sum of its checksums, if it has any.
    pub fn digest(&self) -> Option<u32> {
        self.checksums.as_ref().map(Checksums::digest)
    }

    /// Checks every byte against the checksums.
    pub fn verify(&self) -> Result<()> {
        self.reading(|reader| reader.verify())
    }

    /// Calls `visit(i, values)` with the values that some `rows` of a group have at `places[i]`.
    /// The places ascend, and a list is read whole.
    pub fn scan(
        &self,
        group: usize,
        rows: Range<usize>,
        layout: &Layout,
        places: &[usize],
        visit: &mut dyn FnMut(usize, &[f64]),
    ) -> Result<()> {
        let (mut values, mut position) = (Vec::new(), 0);
        self.reading(|reader| {
            while let Some(&first) = places.get(position) {
                let index = layout.column_at(first);
                let (column, start) = (&layout.columns[index], self.groups[group].starts[index]);
                let stride = column.places.len() * column.bytes_per_value();
                let bytes =
                    reader.read(start + (rows.start * stride) as u64, rows.len() * stride)?;
                while let Some(place) = places.get(position).filter(|at| column.places.contains(at))
                {
                    values.clear();
                    if !column.is_list() {
                        decode_all(bytes, column.integer, &mut values);
                    } else {
                        let value = |row| decode(row, column.integer, place - column.places.start);
                        values.extend(bytes.chunks_exact(stride).map(value));
                    }
                    visit(position, &values);
                    position += 1;
                }
            }
            Ok(())
        })
    }

    /// Adds to `batch` the rows of one group whose chain and draw are `wanted`.
    pub fn copy_rows(
        &self,
        group: usize,
        layout: &Layout,
        wanted: impl Fn(Key) -> bool,
        batch: &mut Batch,
    ) -> Result<()> {
        let keys = self.groups[group].keys().enumerate();
        let rows: Vec<usize> = keys.filter_map(|(row, key)| wanted(key).then_some(row)).collect();
        let places: Vec<usize> = (0..layout.width).collect();
        batch.add(rows.len(), |block| {
            self.scan(group, self.groups[group].rows(), layout, &places, &mut |_, values| {
                block.extend(rows.iter().map(|&row| values[row]));
            })
        })
    }
}

impl RowGroup {
    pub fn rows(&self) -> Range<usize> {
        0..self.spans.last().map_or(0, |span| span.rows.end)
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.spans.iter().flat_map(|&Span { first, ref rows }| {
            (first.draw..).take(rows.len()).map(move |draw| Key { draw, ..first })
        })
    }
}

/// Groups rows by their keys, given as two columns of bytes, if all keys are positive.
fn spans(chains: &[u8], draws: &[u8]) -> Option<Vec<Span>> {
    let number = |bytes| u32::try_from(i32::from_le_bytes(bytes)).ok().filter(|&key| key > 0);
    let mut spans: Vec<Span> = Vec::new();
    for (row, (&chain, &draw)) in chains.as_chunks().0.iter().zip(draws.as_chunks().0).enumerate() {
        let key = Key { chain: number(chain)?, draw: number(draw)? };
        match spans.last_mut() {
            Some(Span { first, rows })
                if first.chain == key.chain && first.draw + rows.len() as u32 == key.draw =>
            {
                rows.end += 1;
            }
            _ => spans.push(Span { first: key, rows: row..row + 1 }),
        }
    }
    Some(spans)
}

/// Whether two ascending places are so near in one list that what lies between them is read too.
pub(super) fn are_read_together(layout: &Layout, place: usize, next: usize) -> bool {
    let column = &layout.columns[layout.column_at(place)];
    column.places.contains(&next) && (next - place) * column.bytes_per_value() < SMALLEST_SKIP
}

/// The count of rows and where each column's values start, if the columns are those of `layout`
/// and lie within the file.
fn locate_values(
    group: &RowGroupMetaData,
    layout: &Layout,
    file_length: u64,
) -> Option<(usize, Vec<u64>)> {
    let rows = usize::try_from(group.num_rows()).ok()?;
    let locate = |(index, column): (usize, &Column)| {
        let chunk = group.columns().get(index)?;
        let length = rows.checked_mul(column.places.len() * column.bytes_per_value())?;
        let end =
            u64::try_from(chunk.data_page_offset().checked_add(chunk.compressed_size())?).ok()?;
        let is_named = chunk.column_path().parts().first() == Some(&column.name);
        end.checked_sub(length as u64).filter(|_| is_named && end <= file_length)
    };
    let starts = layout.columns.iter().enumerate().map(locate).collect::<Option<_>>()?;
    (group.num_columns() == layout.columns.len()).then_some((rows, starts))
}

/// The value at `index` among those in `bytes`.
#[inline]
pub(super) fn decode(bytes: &[u8], integer: bool, index: usize) -> f64 {
    match integer {
        true => from_integer(bytes.as_chunks().0[index]),
        false => f64::from_le_bytes(bytes.as_chunks().0[index]),
    }
}

/// Appends every value in `bytes`.
pub(super) fn decode_all(bytes: &[u8], integer: bool, values: &mut Vec<f64>) {
    match integer {
        true => values.extend(bytes.as_chunks().0.iter().copied().map(from_integer)),
        false => values.extend(bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes)),
    }
}

fn from_integer(bytes: [u8; 4]) -> f64 {
    match i32::from_le_bytes(bytes) {
        UNDEFINED_INTEGER => f64::NAN,
        value => f64::from(value),
    }
}
