//! Draws that other programs wrote as text: Stan CSV and other tables.

mod header;
mod stan_comments;
mod table;

pub(crate) use table::Table;
