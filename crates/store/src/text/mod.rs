//! Text files that other programs wrote: Stan CSV, tables of draws and transition matrices.

mod header;
mod matrix;
mod rows;
mod sheet;
mod stan_comments;
mod table;

pub use matrix::Matrix;
pub(crate) use table::Table;
