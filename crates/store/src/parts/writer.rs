//! Appends rows to a folder of parts, in bounded memory.

use std::fs;
use std::path::PathBuf;

use ndarray::ArrayView3;

use super::batch::{Batch, Block};
use super::decode::{Key, Part};
use super::encode::Encoder;
use super::name::{PartName, names_in};
use super::table::PartTable;
use crate::disk::{self, Durability};
use crate::layout::Layout;
use crate::{Error, Result};

/// How much is gathered before it is written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    /// Rows that arrive together are a row group, and need no copy, if there are this many.
    pub group_rows: usize,
    /// Fewer are kept until they have this many values.
    pub group_values: usize,
    /// A smaller part is taken into its successor.
    pub least_part_bytes: usize,
    pub most_part_bytes: usize,
}

impl Sizes {
    /// A row group costs some work and memory for each column, so it must not be short.
    fn of(layout: &Layout) -> Self {
        Self {
            group_rows: 400,
            group_values: (1000 * layout.columns.len()).clamp(1 << 18, 1 << 23),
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
        let (chains, draws) = ((first.chain..).take(lanes), (first.draw..).take(length));
        let mut keys = Vec::with_capacity(Layout::KEYS * lanes * length);
        chains.for_each(|chain| keys.extend(std::iter::repeat_n(f64::from(chain), length)));
        (0..lanes).for_each(|_| keys.extend(draws.clone().map(f64::from)));
        let values = values.as_standard_layout();
        let block = Block { keys: &keys, values: values.as_slice().expect("just made so") };
        let Sizes { group_rows, group_values, most_part_bytes, .. } = self.sizes;
        if block.rows() < group_rows && self.rows.len() + values.len() < group_values {
            self.rows.add(block.rows(), |kept| {
                kept.extend_from_slice(&keys);
                kept.extend_from_slice(block.values);
            });
            return Ok(());
        }
        let encoder = self.encode(Some(block))?;
        if self.encoder.insert(encoder).bytes_written >= most_part_bytes {
            self.publish()?;
        }
        Ok(())
    }

    /// Puts every row pushed so far in a finished part.
    pub fn flush(&mut self, durability: Durability) -> Result<()> {
        if durability == Durability::Synced {
            self.durability = durability;
        }
        if self.has_unpublished_rows() {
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
        let mut names = names_in(&self.folder)?;
        names.retain(|name| name.rank == self.name.rank || name.sequence < self.first_new_sequence);
        let mut draft = None;
        if self.has_unpublished_rows() {
            let encoder = self.encode(None)?;
            draft = Some(self.encoder.insert(encoder).peek(&self.layout)?);
            names.retain(|&name| name != self.name);
        }
        PartTable::of_parts(&self.folder, names, draft, self.layout.clone())
    }

    fn has_unpublished_rows(&self) -> bool {
        self.encoder.is_some() || !self.rows.is_empty()
    }

    fn publish(&mut self) -> Result<()> {
        let path = self.name.path_in(&self.folder);
        self.encode(None)?.publish(&path, self.durability)?;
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

    /// Takes the current part's encoder, with the rows in memory and the `last` added as a group.
    fn encode(&mut self, last: Option<Block>) -> Result<Encoder> {
        let mut encoder = match self.encoder.take() {
            Some(encoder) => encoder,
            None => Encoder::create(self.name.draft_for(&self.folder), &self.layout)?,
        };
        let mut blocks = self.rows.blocks();
        blocks.extend(last);
        encoder.write_group(&self.layout, &blocks)?;
        self.rows.clear();
        Ok(encoder)
    }
}
