//! The rows below the header of a table of draws.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::header::Header;
use super::sheet::Sheet;
use super::stan_comments::StanComments;
use crate::Result;

/// How much text one thread parses at a time. Tests cut at nearly every line.
const SECTION_BYTES: usize = if cfg!(test) { 8 } else { 1 << 20 };

/// Some consecutive rows.
#[derive(Default)]
pub(super) struct Rows {
    pub chains: BTreeMap<u32, Chain>,
    /// An entry for each column of values.
    pub contents: Vec<Contents>,
    /// How many rows stand above Stan's comment that warm-up is over.
    pub before_marker: usize,
    /// Whether an unfinished last row was dropped.
    pub cut_off: bool,
    decimal_mark: Option<char>,
}

/// One chain's rows as the file gives them.
#[derive(Default)]
pub(super) struct Chain {
    /// Empty if the file does not number its draws.
    draws: Vec<u32>,
    values: Vec<f64>,
}

impl Rows {
    /// Reads what follows the current row, in parallel on the current rayon pool.
    pub fn read(sheet: &Sheet, header: &Header, comments: &StanComments) -> Result<Self> {
        let read = |section| Self::of_section(section, header, comments);
        let sections: Option<Vec<Self>> = sheet
            .sections(SECTION_BYTES)
            .into_par_iter()
            .map(|section| read(section).ok())
            .collect();
        let joined =
            sections.and_then(|all| all.into_iter().try_fold(Self::new(header), Self::join));
        // Only a single pass finds the first mistake, or a cell whose quotes span several lines.
        joined.map_or_else(|| read(sheet.rest()), Ok)
    }

    fn new(header: &Header) -> Self {
        Self { contents: vec![Contents::default(); header.cells.len()], ..Self::default() }
    }

    fn of_section(mut sheet: Sheet, header: &Header, comments: &StanComments) -> Result<Self> {
        let (mut rows, expected, own_number) =
            (Self::new(header), header.names.len(), comments.chain());
        while sheet.advance()? {
            let cells: Vec<&str> = sheet.cells().collect();
            let filled = filled(&cells);
            // Stan ends every row, so without a line end even the last number may be incomplete.
            if sheet.is_open() && (filled < expected || comments.are_present()) {
                rows.cut_off = true;
                break;
            }
            if cells.len() < expected || filled > expected {
                let reason = format!("the header has {expected} cells, but this row has {filled}");
                return Err(sheet.error_in_row(reason));
            }
            let key = |cell: Option<usize>| {
                cell.map(|cell| key(&sheet, header, &cells, cell)).transpose()
            };
            let chain = rows.chains.entry(key(header.chain)?.unwrap_or(own_number)).or_default();
            chain.draws.extend(key(header.draw)?);
            for (&cell, contents) in header.cells.iter().zip(&mut rows.contents) {
                chain.values.push(contents.read(&sheet, cells[cell])?);
            }
            rows.before_marker += usize::from(Some(sheet.offset()) <= comments.end_of_warmup);
        }
        Ok(Self { decimal_mark: sheet.decimal_mark(), ..rows })
    }

    /// Adds the rows that follow, unless they have the other decimal mark.
    fn join(mut self, later: Self) -> Option<Self> {
        self.decimal_mark = self.decimal_mark.or(later.decimal_mark);
        if later.decimal_mark.or(self.decimal_mark) != self.decimal_mark {
            return None;
        }
        for (number, Chain { draws, values }) in later.chains {
            let chain = self.chains.entry(number).or_default();
            chain.draws.extend(draws);
            chain.values.extend(values);
        }
        self.contents.iter_mut().zip(later.contents).for_each(|(ours, later)| ours.append(later));
        self.before_marker += later.before_marker;
        self.cut_off |= later.cut_off;
        Some(self)
    }
}

impl Chain {
    /// The rows in the order of their draw numbers, or a number that occurs twice.
    pub fn in_order(self, width: usize) -> std::result::Result<Vec<f64>, u32> {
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

/// The count of cells up to the last that is not empty.
pub(super) fn filled(cells: &[&str]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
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
pub(super) struct Contents {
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

    fn append(&mut self, later: Self) {
        self.has_number |= later.has_number;
        self.stray = self.stray.take().or(later.stray);
    }

    /// Words alone are remarks. Among numbers, or where they begin like one, they are a mistake.
    pub fn is_label(&self, sheet: &Sheet, name: &str) -> Result<bool> {
        match &self.stray {
            Some((text, offset)) if self.has_number || !text.starts_with(char::is_alphabetic) => {
                Err(sheet.error_at(*offset, format!("`{name}` is `{text}`, which is not a number")))
            }
            stray => Ok(stray.is_some()),
        }
    }
}
