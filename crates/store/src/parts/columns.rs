//! Reading columns of a table on several threads.
//!
//! Scalars lie column by column, so threads share them by columns. A list lies row by row, so they
//! share it by chains. Neither way does one read another's bytes.

use std::collections::BTreeMap;
use std::ops::Range;

use ndarray::{ArrayViewMut2, ArrayViewMut3};
use rayon::prelude::*;

use super::decode::{are_read_together, decode, decode_all};
use super::table::{PartTable, Piece};
use crate::Result;
use crate::layout::Layout;

/// A thread takes at least this many values, so that handing them over costs little.
const LEAST_SHARE: usize = 1 << 16;

/// This many rows of a list are transposed at once, which fills whole cache lines of each column.
const TILE_ROWS: usize = 32;

/// Those rows are held in strips of this many columns, each a cache line wide.
const STRIP: usize = 8;

type Strip = [[f64; STRIP]; TILE_ROWS];

/// A place in the rows, and the room for its values as chains by draws.
type Wanted<'a> = (usize, ArrayViewMut2<'a, f64>);

impl PartTable {
    /// Fills `out`, which is columns by chains by draws, with the `chains`' draws after the first
    /// `skipped`, on the current rayon pool. Columns count from the first after the keys.
    pub fn read(
        &self,
        columns: &[usize],
        chains: &[u32],
        skipped: usize,
        mut out: ArrayViewMut3<f64>,
    ) -> Result<()> {
        if out.is_empty() {
            return Ok(());
        }
        let (length, layout) = (out.dim().2, &self.layout);
        let places = columns.iter().map(|column| column + Layout::KEYS);
        let mut wanted: Vec<Wanted> = places.zip(out.outer_iter_mut()).collect();
        wanted.sort_by_key(|(place, _)| *place);
        let is_listed = |(place, _): &Wanted| layout.columns[layout.column_at(*place)].is_list();
        let (listed, mut scalars): (Vec<_>, Vec<_>) = wanted.into_iter().partition(is_listed);
        let draws = skipped..skipped + length;

        let share = scalars.len().div_ceil(rayon::current_num_threads());
        let shares = scalars.par_chunks_mut(share.max(LEAST_SHARE.div_ceil(chains.len() * length)));
        first_failure(shares.map(|share| self.read_scalars(share, chains, &draws)))?;
        if listed.is_empty() {
            return Ok(());
        }

        let places = Vec::from_iter(listed.iter().map(|(place, _)| *place));
        let mut by_chain = Vec::from_iter(chains.iter().map(|_| Vec::with_capacity(places.len())));
        for (_, room) in listed {
            let room = room.into_slice().expect("a column's draws are adjacent");
            by_chain.iter_mut().zip(room.chunks_mut(length)).for_each(|(all, own)| all.push(own));
        }
        let read = |(out, &chain): (&mut Vec<_>, _)| self.read_listed(&places, chain, &draws, out);
        first_failure(by_chain.par_iter_mut().zip(chains).map(read))
    }

    fn read_scalars(&self, out: &mut [Wanted], chains: &[u32], draws: &Range<usize>) -> Result<()> {
        // By part and group: some rows there, and where in a column's room they go.
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        for (position, &chain) in chains.iter().enumerate() {
            for (piece, rows, first) in self.rows_of(chain, draws) {
                let copy = (rows, position * draws.len() + first);
                copies.entry((piece.part, piece.group)).or_default().push(copy);
            }
        }
        let places = Vec::from_iter(out.iter().map(|(place, _)| *place));
        for ((part, group), copies) in copies {
            let part = &self.parts[part];
            let rows = part.groups[group].rows();
            part.scan(group, rows, &self.layout, &places, &mut |column, values| {
                let room = out[column].1.as_slice_mut().expect("a column's draws are adjacent");
                for (rows, start) in &copies {
                    room[*start..][..rows.len()].copy_from_slice(&values[rows.clone()]);
                }
            })?;
        }
        Ok(())
    }

    /// Fills each of `out` with one chain's values at one of the ascending `places`.
    fn read_listed(
        &self,
        places: &[usize],
        chain: u32,
        draws: &Range<usize>,
        out: &mut [&mut [f64]],
    ) -> Result<()> {
        let layout = &self.layout;
        let runs = places.chunk_by(|&place, &next| are_read_together(layout, place, next));
        let runs = Vec::from_iter(runs.map(|run| (run, layout.column_at(run[0]))));
        let has_repeats = places.array_windows().any(|[a, b]| a == b);
        let mut tile = vec![Strip::default(); places.len().div_ceil(STRIP)];
        let mut row_values = Vec::with_capacity(STRIP * tile.len());
        let pieces = Vec::from_iter(self.rows_of(chain, draws));
        for of_part in pieces.chunk_by(|a, b| a.0.part == b.0.part) {
            let part = &self.parts[of_part[0].0.part];
            part.reading(|reader| {
                for (piece, rows, first) in of_part {
                    for (row, draw) in rows.clone().zip(*first..) {
                        row_values.clear();
                        for &(run, index) in &runs {
                            let (column, start) =
                                (&layout.columns[index], part.groups[piece.group].starts[index]);
                            let before = row * column.places.len() + run[0] - column.places.start;
                            let (size, span) =
                                (column.bytes_per_value(), run[run.len() - 1] + 1 - run[0]);
                            let bytes = reader.read(start + (before * size) as u64, span * size)?;
                            if span == run.len() && !has_repeats {
                                decode_all(bytes, column.integer, &mut row_values);
                            } else {
                                let value =
                                    |place: &usize| decode(bytes, column.integer, place - run[0]);
                                row_values.extend(run.iter().map(value));
                            }
                        }
                        row_values.resize(STRIP * tile.len(), 0.0);
                        let slot = draw % TILE_ROWS;
                        for (strip, values) in tile.iter_mut().zip(row_values.as_chunks().0) {
                            strip[slot] = *values;
                        }
                        if slot + 1 == TILE_ROWS || draw + 1 == draws.len() {
                            transpose(&tile, out, draw - slot..draw + 1);
                        }
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The pieces that hold some `draws` of a chain, their rows that do, and which of the draws
    /// is the first of those.
    fn rows_of(
        &self,
        chain: u32,
        draws: &Range<usize>,
    ) -> impl Iterator<Item = (&Piece, Range<usize>, usize)> {
        self.pieces(chain).iter().filter_map(|piece| {
            let before = piece.total - piece.rows.len();
            let (start, end) = (before.max(draws.start), piece.total.min(draws.end));
            let row = |draw: usize| piece.rows.start + draw - before;
            (start < end).then(|| (piece, row(start)..row(end), start - draws.start))
        })
    }
}

/// Makes the first rows of `tile` these `draws` of each column.
fn transpose(tile: &[Strip], columns: &mut [&mut [f64]], draws: Range<usize>) {
    for (strip, columns) in tile.iter().zip(columns.chunks_mut(STRIP)) {
        for (place, column) in (0..STRIP).zip(columns) {
            column[draws.clone()].iter_mut().zip(strip).for_each(|(to, row)| *to = row[place]);
        }
    }
}

/// The same error on any number of threads.
pub(super) fn first_failure(results: impl ParallelIterator<Item = Result<()>>) -> Result<()> {
    results.find_first(Result::is_err).unwrap_or(Ok(()))
}
