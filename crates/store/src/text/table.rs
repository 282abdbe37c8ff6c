//! Draws in a text file: one chain in Stan CSV, or many in a table with a chain column.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use mcmc_diag::Column;

use super::header::Header;
use super::rows::{Chain, Contents, Rows, filled};
use super::sheet::{Sheet, decode};
use super::stan_comments::StanComments;
use crate::{Error, Result};

/// The draws of one text file, held in memory.
pub(crate) struct Table {
    pub columns: Vec<Column>,
    /// Each chain's rows, laid end to end, by the chain's number.
    pub chains: BTreeMap<u32, Vec<f64>>,
    /// How many of each chain's first rows are warm-up.
    pub warmup: usize,
    pub max_depth: Option<u32>,
    pub seed: Option<u64>,
    /// Whether an unfinished last row was dropped.
    pub cut_off: bool,
    /// The columns that were dropped because they hold only words.
    pub labels: Vec<String>,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        let text = decode(&bytes);
        if text.starts_with("PAR1") {
            let reason = "this is a Parquet file; give the run directory that holds it".into();
            return Err(Error::Table { path: path.to_owned(), reason });
        }
        let comments = StanComments::parse(&text);
        let mut sheet = Sheet::new(path, &text);
        if let Some(method) = comments.other_method() {
            return Err(sheet.error(format!("Stan's `{method}` method makes no Markov chain")));
        }
        let mut header = find_header(&mut sheet, comments.are_present())?;
        if has_row_names(sheet.rest(), &header)? {
            header.add_row_name();
        }
        let Rows { mut chains, contents, before_marker, cut_off, .. } =
            Rows::read(&sheet, &header, &comments)?;
        if header.chain.is_none() {
            chains.entry(comments.chain()).or_default();
        }
        let is_label =
            |(contents, column): (&Contents, &Column)| contents.is_label(&sheet, &column.name);
        let is_label =
            contents.iter().zip(&header.columns).map(is_label).collect::<Result<Vec<_>>>()?;
        if !is_label.contains(&false) {
            return Err(sheet.error("no column holds numbers"));
        }
        let in_order = |(number, chain): (u32, Chain)| {
            let mut rows = chain.in_order(header.cells.len()).map_err(|draw| {
                sheet.error(format!(
                    "chain {number} has draw {draw} twice; \
                     a table needs one row for each draw and one column for each variable"
                ))
            })?;
            if is_label.contains(&true) {
                let mut is_dropped = is_label.iter().cycle();
                rows.retain(|_| is_dropped.next() == Some(&false));
            }
            Ok((number, rows))
        };
        let columns =
            |labels| header.columns.iter().zip(&is_label).filter(move |pair| *pair.1 == labels);
        Ok(Self {
            chains: chains.into_iter().map(in_order).collect::<Result<_>>()?,
            columns: columns(false).map(|(column, _)| column.clone()).collect(),
            labels: columns(true).map(|(column, _)| column.name.clone()).collect(),
            warmup: comments.end_of_warmup.map_or(comments.saved_warmup(), |_| before_marker),
            max_depth: comments.number(&["max_depth", "max_treedepth"]),
            seed: comments.seed(),
            cut_off,
        })
    }
}

/// Passes over title lines to the header.
fn find_header(sheet: &mut Sheet, is_stan: bool) -> Result<Header> {
    while sheet.advance()? {
        let Some(header) = Header::parse(sheet.cells(), is_stan) else { continue };
        let mut seen = HashSet::new();
        if let Some(column) = header.columns.iter().find(|column| !seen.insert(&column.name)) {
            return Err(sheet.error_in_row(format!("two columns are called `{}`", column.name)));
        }
        if header.columns.is_empty() {
            return Err(sheet.error_in_row("the header names no variable".into()));
        }
        return Ok(header);
    }
    Err(sheet.error("no header names a `chain` column, or `lp__` as Stan's files do"))
}

/// Whether the first row has an extra, quoted cell. A bare one could come from a decimal comma.
fn has_row_names(mut rows: Sheet, header: &Header) -> Result<bool> {
    let has_extra_cell =
        |row: &Sheet| filled(&row.cells().collect::<Vec<_>>()) == header.names.len() + 1;
    Ok(rows.advance()? && has_extra_cell(&rows) && rows.is_quoted())
}
