//! Appends rows to a folder of parts, in bounded memory.

use std::fs;
use std::path::PathBuf;

use ndarray::ArrayView3;

use super::encode::Encoder;
use super::{Batch, Key, Part, PartName, PartTable, names_in};
use crate::disk::{self, Durability};
use crate::layout::Layout;
use crate::{Error, Result};

/// How much is gathered before it is written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    /// Values in the next row group. It doubles up to `most_group_values`.
    pub group_values: usize,
    pub most_group_values: usize,
    /// A smaller part is taken into its successor.
    pub least_part_bytes: usize,
    pub most_part_bytes: usize,
}

impl Sizes {
    /// The first groups are small, so that even a short run is mostly written while it samples.
    /// But every group costs some work for each column, so it has about a thousand rows.
    fn of(layout: &Layout) -> Self {
        let group_values = (1000 * layout.columns.len()).clamp(1 << 15, 1 << 23);
        Self {
            group_values,
            most_group_values: group_values.max(1 << 20),
            least_part_bytes: 8 << 20,
            most_part_bytes: 256 << 20,
        }
    }
}

/// One rank's writer.
///
/// A flush must leave finished files, yet the count of files should follow the bytes written. So a
/// small part is read back when more rows arrive, and then replaced.
pub(crate) struct PartWriter {
    folder: PathBuf,
    layout: Layout,
    sizes: Sizes,
    /// The part that is being written, or will be next.
    name: PartName,
    /// The parts from this one on were not there at the start.
    first_new_sequence: usize,
    /// Whether a small part of that name exists, and has not been read back yet.
    has_small_part: bool,
    /// Holds the current part's full row groups, if it has any.
    encoder: Option<Encoder>,
    /// The current part's rows that are not in `encoder`.
    rows: Batch,
    /// Once a synced checkpoint may rely on a part, only a synced file may replace it.
    durability: Durability,
    unsynced: Vec<PathBuf>,
}

impl PartWriter {
    /// Prepares to add to whatever `folder` holds.
    pub fn open(folder: PathBuf, layout: Layout, rank: usize) -> Result<Self> {
        let sizes = Sizes::of(&layout);
        Self::with_sizes(folder, layout, rank, sizes)
    }

    pub(super) fn with_sizes(
        folder: PathBuf,
        layout: Layout,
        rank: usize,
        sizes: Sizes,
    ) -> Result<Self> {
        let names = names_in(&folder)?;
        let sequence = names.last().map_or(0, |last| last.sequence + 1);
        let mut writer = Self {
            name: PartName { sequence, rank },
            first_new_sequence: sequence,
            has_small_part: false,
            encoder: None,
            rows: Batch::new(layout.width),
            durability: if names.is_empty() { Durability::Cached } else { Durability::Synced },
            unsynced: names.iter().map(|name| name.path_in(&folder)).collect(),
            folder,
            layout,
            sizes,
        };
        if let Some(&last) = names.last().filter(|last| last.rank == rank) {
            writer.follow(last)?;
        }
        // Reserved pages cost nothing until they are touched, and the rows never move.
        writer.rows.reserve(2 * sizes.most_group_values);
        Ok(writer)
    }

    /// Adds consecutive draws of consecutive chains, which begin at `first`. `values` is columns by
    /// chains by draws, without the keys.
    pub fn push(&mut self, first: Key, values: ArrayView3<f64>) -> Result<()> {
        let (_, lanes, length) = values.dim();
        if lanes * length == 0 {
            return Ok(());
        }
        if std::mem::take(&mut self.has_small_part) {
            let part = Part::open(self.name.path_in(&self.folder), &self.layout, false)?;
            for group in 0..part.groups.len() {
                part.copy_rows(group, &self.layout, |_| true, &mut self.rows)?;
            }
        }
        self.rows.add(lanes * length, |block| {
            let (chains, draws) = ((first.chain..).take(lanes), (first.draw..).take(length));
            chains.for_each(|chain| block.extend(std::iter::repeat_n(f64::from(chain), length)));
            (0..lanes).for_each(|_| block.extend(draws.clone().map(f64::from)));
            block.extend_from_slice(values.as_standard_layout().as_slice().expect("just made so"));
        });
        if self.rows.len() >= self.sizes.group_values {
            self.sizes.group_values = self.sizes.most_group_values.min(2 * self.sizes.group_values);
            let encoder = self.encode_rows()?;
            if self.encoder.insert(encoder).bytes_written() >= self.sizes.most_part_bytes {
                self.publish()?;
            }
        }
        Ok(())
    }

    /// Puts every row pushed so far in a finished part.
    pub fn flush(&mut self, durability: Durability) -> Result<()> {
        if durability == Durability::Synced {
            self.durability = durability;
        }
        if self.encoder.is_some() || self.rows.rows() > 0 {
            self.publish()?;
        }
        if durability == Durability::Synced && self.folder.exists() {
            for path in self.unsynced.drain(..) {
                disk::sync(&path)?;
            }
            disk::sync(&self.folder)?;
        }
        Ok(())
    }

    /// Every row of this rank's chains. What other ranks have added since the start is not opened.
    pub fn table(&mut self) -> Result<PartTable> {
        self.flush(Durability::Cached)?;
        let mut names = names_in(&self.folder)?;
        names.retain(|name| name.rank == self.name.rank || name.sequence < self.first_new_sequence);
        PartTable::of_parts(&self.folder, names, self.layout.clone())
    }

    fn publish(&mut self) -> Result<()> {
        let path = self.name.path_in(&self.folder);
        self.encode_rows()?.publish(&path, self.durability)?;
        self.unsynced.pop_if(|last| *last == path);
        if self.durability == Durability::Cached {
            self.unsynced.push(path);
        }
        self.follow(self.name)
    }

    /// Chooses the part that takes the rows after those of `last`.
    fn follow(&mut self, last: PartName) -> Result<()> {
        let path = last.path_in(&self.folder);
        let bytes = fs::metadata(&path).map_err(Error::reading(&path))?.len();
        self.has_small_part = bytes < self.sizes.least_part_bytes as u64;
        self.name.sequence = last.sequence + usize::from(!self.has_small_part);
        Ok(())
    }

    /// Takes the current part's encoder, with the rows in memory moved to it.
    fn encode_rows(&mut self) -> Result<Encoder> {
        let mut encoder = match self.encoder.take() {
            Some(encoder) => encoder,
            None => Encoder::create(self.name.draft_for(&self.folder), &self.layout)?,
        };
        if self.rows.rows() > 0 {
            encoder.write_group(&self.layout, &self.rows)?;
            self.rows.clear();
        }
        Ok(encoder)
    }
}
