//! The parts of a folder, read as one table.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::columns::first_failure;
use super::decode::Part;
use super::name::{PartName, names_in};
use crate::layout::Layout;
use crate::{Error, Result};

/// The rows that a folder held when it was opened.
#[derive(Debug)]
pub(crate) struct PartTable {
    pub(super) layout: Layout,
    pub(super) parts: Vec<Part>,
    /// Each chain's rows in the order of its draws.
    chains: BTreeMap<u32, Vec<Piece>>,
}

/// Where some consecutive draws of one chain are.
#[derive(Debug)]
pub(super) struct Piece {
    pub part: usize,
    pub group: usize,
    pub rows: Range<usize>,
    /// The chain's draws up to the end of this piece.
    pub total: usize,
}

impl PartTable {
    /// Opens every part of a folder, which may still be growing.
    pub fn open(folder: &Path, layout: Layout) -> Result<Self> {
        Self::of_parts(folder, names_in(folder)?, None, layout)
    }

    pub(super) fn of_parts(
        folder: &Path,
        names: Vec<PartName>,
        draft: Option<Part>,
        layout: Layout,
    ) -> Result<Self> {
        let (mut parts, mut ranks_seen) = (Vec::from_iter(draft), BTreeSet::new());
        // Newest first: a part is final once its successor exists, so no gap can open between them.
        for name in names.into_iter().rev() {
            let may_be_replaced = ranks_seen.insert(name.rank);
            parts.push(Part::open(name.path_in(folder), &layout, may_be_replaced)?);
        }
        parts.reverse();
        let mut chains = BTreeMap::<u32, Vec<Piece>>::new();
        for (part, Part { groups, .. }) in parts.iter().enumerate() {
            for (group, rows) in groups.iter().enumerate() {
                for span in &rows.spans {
                    let pieces = chains.entry(span.first.chain).or_default();
                    let before = pieces.last().map_or(0, |piece| piece.total);
                    if span.first.draw as usize != before + 1 {
                        return Err(Error::gap(folder, span.first.chain, before + 1));
                    }
                    let (rows, total) = (span.rows.clone(), before + span.rows.len());
                    pieces.push(Piece { part, group, rows, total });
                }
            }
        }
        Ok(Self { layout, parts, chains })
    }

    /// Checks every byte of every part, and not just those that are read.
    pub fn verify(&self) -> Result<()> {
        first_failure(self.parts.par_iter().map(Part::verify))
    }

    /// A sum of each part's contents, if all have checksums.
    pub fn digests(&self) -> Option<Vec<u32>> {
        self.parts.iter().map(Part::digest).collect()
    }

    /// The chains that have any rows, in order.
    pub fn chains(&self) -> impl Iterator<Item = u32> + Clone {
        self.chains.keys().copied()
    }

    /// The number of draws of a chain, which counts from 1.
    pub fn length(&self, chain: u32) -> usize {
        self.pieces(chain).last().map_or(0, |piece| piece.total)
    }

    /// Shows `visit` each row of a chain in turn, keys included.
    pub fn visit_rows(
        &self,
        chain: u32,
        mut visit: impl FnMut(&[f64]) -> Result<()>,
    ) -> Result<()> {
        let places: Vec<usize> = (0..self.layout.width).collect();
        let (mut block, mut row) = (Vec::new(), Vec::new());
        for Piece { part, group, rows, .. } in self.pieces(chain) {
            block.clear();
            let append = &mut |_, values: &[f64]| block.extend_from_slice(values);
            self.parts[*part].scan(*group, rows.clone(), &self.layout, &places, append)?;
            for first in 0..rows.len() {
                row.clear();
                row.extend(block[first..].iter().step_by(rows.len()));
                visit(&row)?;
            }
        }
        Ok(())
    }

    pub(super) fn pieces(&self, chain: u32) -> &[Piece] {
        self.chains.get(&chain).map_or(&[], Vec::as_slice)
    }
}
