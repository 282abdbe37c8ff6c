//! Draws in a text file: one chain in Stan CSV, or many in a table with a chain column.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use mcmc_diag::Column;

use super::header::Header;
use super::sheet::{Sheet, read_text};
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

/// One chain's rows as the file gives them.
#[derive(Default)]
struct Chain {
    draws: Vec<u32>,
    values: Vec<f64>,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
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
        let own_number = comments.number(&["id", "chain_id"]).unwrap_or(1);
        let mut chains = BTreeMap::<u32, Chain>::new();
        let (mut rows_before_marker, mut cut_off) = (0, false);
        let mut contents = vec![Contents::default(); header.cells.len()];
        while sheet.advance()? {
            let cells: Vec<&str> = sheet.cells().collect();
            let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            if chains.is_empty() && filled == header.names.len() + 1 && has_row_names(&text, &sheet)
            {
                header.add_row_name();
            }
            // Stan ends every row, so without a line end even the last number may be incomplete.
            let is_open = sheet.offset() == text.len() && !text.ends_with('\n');
            if is_open && (filled < header.names.len() || comments.are_present()) {
                cut_off = true;
                break;
            }
            if cells.len() < header.names.len() || filled > header.names.len() {
                let expected = header.names.len();
                let reason = format!("the header has {expected} cells, but this row has {filled}");
                return Err(sheet.error_in_row(reason));
            }
            let key = |cell: Option<usize>| cell.map(|cell| key(&sheet, &header, &cells, cell));
            let chain = chains.entry(key(header.chain).unwrap_or(Ok(own_number))?).or_default();
            chain.draws.push(key(header.draw).unwrap_or(Ok(chain.draws.len() as u32))?);
            for (&cell, contents) in header.cells.iter().zip(&mut contents) {
                chain.values.push(contents.read(&sheet, cells[cell])?);
            }
            rows_before_marker += usize::from(Some(sheet.offset()) <= comments.end_of_warmup);
        }
        if header.chain.is_none() {
            chains.entry(own_number).or_default();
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
            let mut is_dropped = is_label.iter().cycle();
            rows.retain(|_| is_dropped.next() == Some(&false));
            Ok((number, rows))
        };
        let columns =
            |labels| header.columns.iter().zip(&is_label).filter(move |pair| *pair.1 == labels);
        Ok(Self {
            chains: chains.into_iter().map(in_order).collect::<Result<_>>()?,
            columns: columns(false).map(|(column, _)| column.clone()).collect(),
            labels: columns(true).map(|(column, _)| column.name.clone()).collect(),
            warmup: comments.end_of_warmup.map_or(comments.saved_warmup(), |_| rows_before_marker),
            max_depth: comments.number(&["max_depth", "max_treedepth"]),
            seed: comments.number(&["seed"]),
            cut_off,
        })
    }
}

impl Chain {
    /// The rows in the order of their draw numbers, or a number that occurs twice.
    fn in_order(self, width: usize) -> std::result::Result<Vec<f64>, u32> {
        if self.draws.is_sorted_by(|earlier, later| earlier < later) {
            return Ok(self.values);
        }
        let mut rows: Vec<_> = self.draws.iter().zip(self.values.chunks_exact(width)).collect();
        rows.sort_by_key(|row| row.0);
        match rows.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(*pair[0].0),
            None => Ok(rows.iter().flat_map(|row| row.1).copied().collect()),
        }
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

/// Whether the current row begins with a quoted name. A bare extra cell could be a decimal comma.
fn has_row_names(text: &str, sheet: &Sheet) -> bool {
    text[..sheet.offset()].trim_end().lines().next_back().is_some_and(|row| row.starts_with('"'))
}

fn key(sheet: &Sheet, header: &Header, cells: &[&str], cell: usize) -> Result<u32> {
    let (name, text) = (&header.names[cell], cells[cell]);
    match sheet.number(text)? {
        Some(number) if number == f64::from(number as u32) => Ok(number as u32),
        _ => Err(sheet.error_in_row(format!("`{name}` is `{text}`, not a whole number from 0 up"))),
    }
}

/// What one column has held so far.
#[derive(Clone, Default)]
struct Contents {
    has_number: bool,
    /// The first cell that is no number, and where its row ends.
    stray: Option<(String, usize)>,
}

impl Contents {
    fn read(&mut self, sheet: &Sheet, text: &str) -> Result<f64> {
        let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        let number = sheet
            .number(text)?
            .or_else(|| is_any(&["true", "false"]).then(|| is_any(&["true"]).into()));
        self.has_number |= number.is_some();
        if number.is_none() && !is_any(&["", "NA", "N/A", "#N/A"]) {
            self.stray.get_or_insert_with(|| (text.to_owned(), sheet.offset()));
        }
        Ok(number.unwrap_or(f64::NAN))
    }

    /// Words alone are remarks. Among numbers, or where they begin like one, they are a mistake.
    fn is_label(&self, sheet: &Sheet, name: &str) -> Result<bool> {
        match &self.stray {
            Some((text, offset)) if self.has_number || !text.starts_with(char::is_alphabetic) => {
                Err(sheet.error_at(*offset, format!("`{name}` is `{text}`, which is not a number")))
            }
            stray => Ok(stray.is_some()),
        }
    }
}
