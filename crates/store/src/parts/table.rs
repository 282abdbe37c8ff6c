//! The parts of a folder, read as one table.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use ndarray::{ArrayViewMut3, Axis};

use super::decode::Part;
use super::name::{PartName, names_in};
use crate::layout::Layout;
use crate::{Error, Result};

/// The rows that a folder held when it was opened.
#[derive(Debug)]
pub(crate) struct PartTable {
    layout: Layout,
    parts: Vec<Part>,
    /// Each chain's rows in the order of its draws.
    chains: BTreeMap<u32, Vec<Piece>>,
}

/// Where some consecutive draws of one chain are.
#[derive(Debug)]
struct Piece {
    part: usize,
    group: usize,
    rows: Range<usize>,
    /// The chain's draws up to the end of this piece.
    total: usize,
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
        self.parts.iter().try_for_each(Part::verify)
    }

    /// The chains that have any rows, in order.
    pub fn chains(&self) -> impl Iterator<Item = u32> + Clone {
        self.chains.keys().copied()
    }

    /// The number of draws of a chain, which counts from 1.
    pub fn length(&self, chain: u32) -> usize {
        self.pieces(chain).last().map_or(0, |piece| piece.total)
    }

    /// Fills `out`, which is columns by chains by draws, with the `chains`' draws after the first
    /// `skipped`. Columns count from the first after the keys.
    pub fn read(
        &self,
        columns: &[usize],
        chains: &[u32],
        skipped: usize,
        mut out: ArrayViewMut3<f64>,
    ) -> Result<()> {
        let places: Vec<usize> = columns.iter().map(|column| column + Layout::KEYS).collect();
        let wanted = skipped..skipped + out.dim().2;
        // By part and group: the position of a chain, its rows there, and the draws that they are.
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        for (position, &chain) in chains.iter().enumerate() {
            for piece in self.pieces(chain) {
                let first = piece.total - piece.rows.len();
                let draws = first.max(wanted.start)..piece.total.min(wanted.end);
                if !draws.is_empty() {
                    let row = piece.rows.start + draws.start - first;
                    let copy = (position, row, draws.start - skipped..draws.end - skipped);
                    copies.entry((piece.part, piece.group)).or_default().push(copy);
                }
            }
        }
        for ((part, group), copies) in copies {
            let part = &self.parts[part];
            let rows = part.groups[group].rows();
            part.scan(group, rows, &self.layout, &places, &mut |column, values| {
                for (position, row, draws) in &copies {
                    let chain =
                        out.index_axis_mut(Axis(0), column).index_axis_move(Axis(0), *position);
                    let chain = chain.into_slice().expect("a chain's draws are adjacent");
                    chain[draws.clone()].copy_from_slice(&values[*row..][..draws.len()]);
                }
            })?;
        }
        Ok(())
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

    fn pieces(&self, chain: u32) -> &[Piece] {
        self.chains.get(&chain).map_or(&[], Vec::as_slice)
    }
}
