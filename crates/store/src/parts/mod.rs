//! A folder of Parquet parts that together hold one table of draws.
//!
//! Rows are only ever added, each chain's in order, and a part appears whole or not at all. So a
//! checkpoint needs no list of files: it says how many rows each chain had, and [`Rewind`] drops
//! whatever came later, whichever rank wrote it.

mod batch;
mod columns;
mod constants;
mod decode;
mod encode;
mod name;
mod page;
mod rewind;
mod seal;
mod table;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use decode::Key;
pub(crate) use name::paths_in;
pub(crate) use rewind::Rewind;
pub(crate) use table::PartTable;
pub(crate) use writer::PartWriter;
