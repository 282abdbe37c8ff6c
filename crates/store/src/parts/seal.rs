//! The checksums of a part.
//!
//! The pages are summed in small blocks, so that a reader checks just what it reads, be it one
//! element of a long list. The seal lies between the pages and the footer, where other readers of
//! Parquet never look: each block's CRC-32, the pages' length, a CRC-32 of those and the footer,
//! and [`SEAL`].

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::ops::Range;
use std::path::Path;

use crc32fast::Hasher;

use super::constants::MAGIC;
use crate::{Error, Result};

const SEAL: &[u8; 8] = b"MCMCSEAL";

/// The system reads no less than this from a disk, and the sums take a thousandth of a file.
const BLOCK: usize = 4096;

/// A whole part is checked in pieces that stay in the processor's cache.
const PIECE: u64 = 256 << 10;

/// The sums of a file's first `length` bytes.
#[derive(Clone, Debug, Default)]
pub(super) struct Checksums {
    sums: Vec<u32>,
    length: u64,
}

impl Checksums {
    /// One sum of all the sums.
    pub fn digest(&self) -> u32 {
        crc32fast::hash(&Vec::from_iter(self.sums.iter().flat_map(|sum| sum.to_le_bytes())))
    }

    /// The bytes that go before `footer`.
    pub fn seal(&self, footer: &[u8]) -> Vec<u8> {
        let mut seal = Vec::from_iter(self.sums.iter().flat_map(|sum| sum.to_le_bytes()));
        seal.extend(self.length.to_le_bytes());
        seal.extend(sum_of(&seal, footer).to_le_bytes());
        seal.extend(SEAL);
        seal
    }
}

fn sum_of(table: &[u8], footer: &[u8]) -> u32 {
    let mut hasher = Hasher::new();
    hasher.update(table);
    hasher.update(footer);
    hasher.finalize()
}

/// Sums what is written through it.
pub(super) struct Summing<W> {
    pub output: W,
    /// Without the sum of an unfinished block.
    done: Checksums,
    block: Hasher,
}

impl<W> Summing<W> {
    pub fn new(output: W) -> Self {
        Self { output, done: Checksums::default(), block: Hasher::new() }
    }

    pub fn checksums(&self) -> Checksums {
        let mut all = self.done.clone();
        if !all.length.is_multiple_of(BLOCK as u64) {
            all.sums.push(self.block.clone().finalize());
        }
        all
    }

    fn add(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let room = BLOCK - (self.done.length % BLOCK as u64) as usize;
            let (piece, rest) = bytes.split_at(room.min(bytes.len()));
            self.block.update(piece);
            self.done.length += piece.len() as u64;
            if piece.len() == room {
                self.done.sums.push(std::mem::take(&mut self.block).finalize());
            }
            bytes = rest;
        }
    }
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.output.write(bytes)?;
        self.add(&bytes[..written]);
        Ok(written)
    }

    fn write_vectored(&mut self, slices: &[IoSlice]) -> io::Result<usize> {
        let written = self.output.write_vectored(slices)?;
        let mut left = written;
        for slice in slices {
            let length = slice.len().min(left);
            self.add(&slice[..length]);
            left -= length;
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// Reads from a part, and checks every block that it touches. Parts of format 1 have no sums.
pub(super) struct Reader<'a> {
    file: &'a File,
    path: &'a Path,
    checksums: Option<&'a Checksums>,
    /// Where `buffer` was read from. Short columns share a block.
    held: Range<u64>,
    buffer: Vec<u8>,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a File, path: &'a Path, checksums: Option<&'a Checksums>) -> Self {
        Self { file, path, checksums, held: 0..0, buffer: Vec::new() }
    }

    /// How far the pages can reach.
    pub fn length(&self) -> Result<u64> {
        match self.checksums {
            Some(checksums) => Ok(checksums.length),
            None => Ok(self.file.metadata().map_err(Error::reading(self.path))?.len()),
        }
    }

    /// `length` bytes from `start` on, which lie within [`length`](Self::length).
    pub fn read(&mut self, start: u64, length: usize) -> Result<&[u8]> {
        let wanted = start..start + length as u64;
        if wanted.start < self.held.start || wanted.end > self.held.end {
            self.held = 0..0;
            self.held = self.fill(wanted)?;
        }
        Ok(&self.buffer[(start - self.held.start) as usize..][..length])
    }

    fn fill(&mut self, mut range: Range<u64>) -> Result<Range<u64>> {
        let (block, mut sums) = (BLOCK as u64, &[][..]);
        if let Some(checksums) = self.checksums {
            sums = &checksums.sums[(range.start / block) as usize..];
            let end = range.end.next_multiple_of(block).min(checksums.length);
            range = range.start / block * block..end;
        }
        let length = (range.end - range.start) as usize;
        self.buffer.resize(length.max(self.buffer.len()), 0);
        let bytes = &mut self.buffer[..length];
        read_at(self.file, range.start, bytes).map_err(Error::reading(self.path))?;
        match bytes.chunks(BLOCK).zip(sums).position(|(bytes, &sum)| crc32fast::hash(bytes) != sum)
        {
            Some(index) => {
                let at = range.start + index as u64 * block;
                Err(Error::damaged(self.path, format!("the checksum fails from byte {at} on")))
            }
            None => Ok(range),
        }
    }

    /// Checks all the pages.
    pub fn verify(&mut self) -> Result<()> {
        let length = self.checksums.map_or(0, |checksums| checksums.length);
        let mut starts = (0..length).step_by(PIECE as usize);
        starts.try_for_each(|start| self.read(start, PIECE.min(length - start) as usize).map(drop))
    }
}

/// A part's metadata in Thrift's form, and its checksums if it is sealed. A seal is checked here,
/// so that damaged metadata is never parsed.
pub(super) fn read_footer(file: &File, path: &Path) -> Result<(Vec<u8>, Option<Checksums>)> {
    let mut reader = Reader::new(file, path, None);
    let (length, damaged) = (reader.length()?, || Error::damaged(path, "its footer is spoilt"));
    let mut before = |end: u64, count: u64| {
        let start = end.checked_sub(count).ok_or_else(damaged)?;
        Ok::<_, Error>((start, reader.read(start, count as usize)?.to_vec()))
    };
    let (_, tail) = before(length, 8)?;
    let size = tail.strip_suffix(MAGIC).map(number).ok_or_else(damaged)?;
    let (footer_start, mut footer) = before(length, size + 8)?;
    let (seal_start, seal) = before(footer_start, 12 + SEAL.len() as u64)?;
    let mut checksums = None;
    if seal.ends_with(SEAL) {
        let length = number(&seal[..8]);
        let (pages_end, table) = before(seal_start + 8, 4 * length.div_ceil(BLOCK as u64) + 8)?;
        if pages_end != length || u64::from(sum_of(&table, &footer)) != number(&seal[8..12]) {
            return Err(damaged());
        }
        let sums = table[..table.len() - 8].as_chunks().0.iter().copied().map(u32::from_le_bytes);
        checksums = Some(Checksums { sums: sums.collect(), length });
    }
    footer.truncate(size as usize);
    Ok((footer, checksums))
}

fn number(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// One system call instead of two, since a list is read row by row.
#[cfg(unix)]
fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(not(unix))]
fn read_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    use std::io::{Read, Seek, SeekFrom};
    // Threads may share the file, and so its position.
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}
