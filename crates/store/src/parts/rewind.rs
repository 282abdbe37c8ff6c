//! Brings a folder of parts back to the rows that a checkpoint knows of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::batch::Batch;
use super::decode::{Key, Part, RowGroup};
use super::encode::Encoder;
use super::name::{PartName, names_in};
use crate::disk::{self, Durability};
use crate::layout::Layout;
use crate::{Error, Result};

/// The changes that a folder needs. Planning them changes nothing, so a refusal does no harm.
#[derive(Debug)]
pub(crate) struct Rewind {
    folder: PathBuf,
    /// The count of rows to keep, by chain.
    lengths: BTreeMap<u32, u32>,
    /// Parts to remove (`None`) or shorten, oldest first.
    changes: Vec<(PartName, Option<Part>)>,
}

impl Rewind {
    /// Checks that `folder` holds each chain's first `lengths[chain]` rows, intact and once each.
    pub fn plan(folder: &Path, layout: &Layout, lengths: BTreeMap<u32, u32>) -> Result<Self> {
        let mut plan = Self { folder: folder.to_owned(), lengths, changes: Vec::new() };
        let mut found = BTreeMap::new();
        let mut damage = None;
        for name in names_in(folder)? {
            let opened = Part::open(name.path_in(folder), layout, false);
            let part = match opened.and_then(|part| part.verify().map(|()| part)) {
                Ok(part) => part,
                // A power loss can spoil parts written after the checkpoint, which are not needed.
                Err(error @ Error::Damaged { .. }) => {
                    damage = Some(error);
                    plan.changes.push((name, None));
                    continue;
                }
                Err(error) => return Err(error),
            };
            let (mut kept, mut dropped) = (false, false);
            for key @ Key { chain, draw } in part.groups.iter().flat_map(RowGroup::keys) {
                if !plan.keeps(key) {
                    dropped = true;
                    continue;
                }
                kept = true;
                let count = found.entry(chain).or_insert(0);
                *count += 1;
                if draw != *count {
                    return Err(
                        damage.unwrap_or_else(|| Error::gap(folder, chain, *count as usize))
                    );
                }
            }
            if dropped {
                plan.changes.push((name, kept.then_some(part)));
            }
        }
        for (chain, &length) in &plan.lengths {
            let count = found.get(chain).copied().unwrap_or(0);
            if count < length {
                let reason = format!("chain {chain} has {count} of its {length} draws");
                return Err(damage.unwrap_or_else(|| Error::damaged(folder, reason)));
            }
        }
        Ok(plan)
    }

    /// Makes the changes, newest first, so that an interruption leaves no gap in a chain.
    pub fn apply(&self, layout: &Layout) -> Result<()> {
        for (name, part) in self.changes.iter().rev() {
            match part {
                Some(part) => self.shorten(*name, part, layout)?,
                None => disk::remove(&name.path_in(&self.folder))?,
            }
        }
        Ok(())
    }

    fn keeps(&self, Key { chain, draw }: Key) -> bool {
        self.lengths.get(&chain).is_some_and(|&length| draw <= length)
    }

    fn shorten(&self, name: PartName, part: &Part, layout: &Layout) -> Result<()> {
        let mut encoder = Encoder::create(name.draft_for(&self.folder), layout)?;
        for group in 0..part.groups.len() {
            let mut kept = Batch::new(layout.width);
            part.copy_rows(group, layout, |key| self.keeps(key), &mut kept)?;
            encoder.write_group(layout, &kept.blocks())?;
        }
        encoder.publish(&part.path, Durability::Synced)
    }
}
