//! Draws that other programs wrote as text: Stan CSV, other tables and CODA files.

pub(crate) mod coda;
mod header;
mod stan_comments;
mod table;

pub(crate) use table::Table;
