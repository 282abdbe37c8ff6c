//! Parquet's plain data pages, written straight from the engine's buffers.
//!
//! The parquet crate copies each value twice before the system does, which is most of the cost
//! of storing a run. A page is simple: see "Data Pages" and "Encodings" in Parquet's specification.

use std::io::{self, IoSlice, Write};
use std::ops::Range;

use parquet::data_type::SliceAsBytes;

use super::batch::Block;
use super::constants::UNDEFINED_INTEGER;
use crate::layout::Column;
use crate::{Error, Result};

/// This many rows of a list are transposed at once, since a cache line holds them.
const TILE_ROWS: usize = 8;

/// A shorter series is cheaper to copy than to hand to the system on its own.
const LEAST_BORROWED_VALUES: usize = 256;

/// Bytes that are ready to be written, some of them borrowed.
#[derive(Default)]
pub(super) struct Pages<'a> {
    owned: Vec<u8>,
    /// Each follows the first so many owned bytes.
    borrowed: Vec<(usize, &'a [u8])>,
}

impl<'a> Pages<'a> {
    /// Adds the page of one column and returns its size. It calls `drain` whenever there is enough
    /// for an efficient write.
    pub fn add(
        &mut self,
        column: &Column,
        blocks: &[Block<'a>],
        drain: &mut impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<usize> {
        let (rows, length) = (blocks.iter().map(|block| block.rows()).sum(), column.places.len());
        let mut levels = Vec::new();
        if column.is_list() {
            put_levels(&mut levels, (0..rows).flat_map(|_| [(0, 1), (1, length - 1)]));
            put_levels(&mut levels, [(1, rows * length)].into_iter());
        }
        let (start, body) =
            (self.owned.len(), levels.len() + rows * length * column.bytes_per_value());
        put_header(&mut self.owned, body, rows * length);
        let size = self.owned.len() - start + body;
        self.owned.extend(levels);
        for block in blocks {
            let series = block.series(column.places.start);
            if column.is_list() {
                let all = block.all_series(column.places.clone());
                for first in (0..block.rows()).step_by(TILE_ROWS) {
                    self.transpose(all, first..block.rows().min(first + TILE_ROWS), column)?;
                    self.drain_if_full(drain)?;
                }
            } else if column.integer
                || series.len() < LEAST_BORROWED_VALUES
                || cfg!(target_endian = "big")
            {
                self.copy(series, column)?;
            } else {
                self.borrowed.push((self.owned.len(), f64::slice_as_bytes(series)));
            }
        }
        self.drain_if_full(drain).map(|()| size)
    }

    fn copy(&mut self, values: &[f64], column: &Column) -> Result<()> {
        if !column.integer {
            self.owned.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            return Ok(());
        }
        check_range(values, column)?;
        self.owned.extend(values.iter().flat_map(|&value| integer_bytes(value)));
        Ok(())
    }

    /// Appends some `rows` of a list, given `all` its elements' series one after another.
    fn transpose(&mut self, all: &[f64], rows: Range<usize>, column: &Column) -> Result<()> {
        let (start, length) = (self.owned.len(), column.places.len());
        self.owned.resize(start + rows.len() * length * column.bytes_per_value(), 0);
        let room = &mut self.owned[start..];
        for (element, series) in all.chunks_exact(all.len() / length).enumerate() {
            let values = &series[rows.clone()];
            if column.integer {
                check_range(values, column)?;
                scatter(values, room, element, length, integer_bytes);
            } else {
                scatter(values, room, element, length, f64::to_le_bytes);
            }
        }
        Ok(())
    }

    fn drain_if_full(&mut self, drain: &mut impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let is_full = self.owned.len() >= 64 << 10 || self.borrowed.len() >= 256;
        if is_full { drain(self) } else { Ok(()) }
    }

    pub fn write(&mut self, output: &mut impl Write) -> io::Result<()> {
        let (mut slices, mut start) = (Vec::with_capacity(2 * self.borrowed.len() + 1), 0);
        for &(end, borrowed) in &self.borrowed {
            slices.extend([&self.owned[start..end], borrowed].map(IoSlice::new));
            start = end;
        }
        slices.push(IoSlice::new(&self.owned[start..]));
        slices.retain(|slice| !slice.is_empty());
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match output.write_vectored(rest)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => IoSlice::advance_slices(&mut rest, written),
            }
        }
        self.owned.clear();
        self.borrowed.clear();
        Ok(())
    }
}

/// Makes `values` the `element` of consecutive rows of this `length`.
#[inline]
fn scatter<const SIZE: usize>(
    values: &[f64],
    rows: &mut [u8],
    element: usize,
    length: usize,
    encode: impl Fn(f64) -> [u8; SIZE],
) {
    let places = rows.as_chunks_mut().0;
    for (row, &value) in values.iter().enumerate() {
        places[row * length + element] = encode(value);
    }
}

#[inline]
fn check_range(values: &[f64], column: &Column) -> Result<()> {
    let too_large = values.iter().find(|value| value.abs() > f64::from(i32::MAX));
    too_large.map_or(Ok(()), |&value| Err(Error::IntegerRange { name: column.name.clone(), value }))
}

fn integer_bytes(value: f64) -> [u8; 4] {
    if value.is_nan() { UNDEFINED_INTEGER } else { value as i32 }.to_le_bytes()
}

/// Appends a `PageHeader` in Thrift's compact form, where a positive number is stored doubled.
fn put_header(bytes: &mut Vec<u8>, body: usize, values: usize) {
    const NEXT_INTEGER: u8 = 0x15;
    const DATA_PAGE_HEADER: u8 = 0x2c;
    const END: u8 = 0;
    let (data_page, plain, run_length) = (0, 0, 3);
    let put_integers = |bytes: &mut Vec<u8>, integers: &[usize]| {
        for integer in integers {
            bytes.push(NEXT_INTEGER);
            put_varint(bytes, 2 * integer);
        }
    };
    put_integers(bytes, &[data_page, body, body]);
    bytes.push(DATA_PAGE_HEADER);
    put_integers(bytes, &[values, plain, run_length, run_length]);
    bytes.extend([END, END]);
}

/// Appends repetition or definition levels, given as (level, count), in the run-length encoding.
fn put_levels(bytes: &mut Vec<u8>, runs: impl Iterator<Item = (u8, usize)>) {
    let mut encoded = Vec::new();
    for (level, count) in runs {
        put_varint(&mut encoded, 2 * count);
        encoded.push(level);
    }
    bytes.extend((encoded.len() as u32).to_le_bytes());
    bytes.extend(encoded);
}

fn put_varint(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
