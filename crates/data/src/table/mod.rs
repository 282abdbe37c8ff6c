//! The one reader of CSV and its kin, as spreadsheets, R, pandas and other samplers save them.

mod body;
pub(crate) mod cell;
pub(crate) mod comment;
mod layout;
pub(crate) mod marks;
mod row_names;
pub(crate) mod rows;
mod sample;

use std::sync::Arc;

use self::body::Body;
pub use self::body::Options;
use self::layout::{Refusal, TableLayout};
use crate::column::{Column, Spot};
use crate::content::{Content, Flaw, Labels};
use crate::hints::quoted;
use crate::variables::is_row_name;
use crate::{Data, DataError, Remark, text};

/// Named columns of equal length.
pub struct Table {
    origin: Arc<str>,
    /// With an empty name for row names.
    columns: Vec<(String, Result<Column, Spot>)>,
    /// The cells above the header.
    titles: Labels,
    /// The line on which each row starts, counted from 1.
    pub lines: Vec<usize>,
    /// What was left out or assumed.
    pub remarks: Vec<Remark>,
    /// Whether an unfinished last row was dropped.
    pub is_cut_off: bool,
}

/// A column's name, and its numbers unless it holds only words. A missing value is NaN.
pub type Series = (String, Option<Vec<f64>>);

impl Table {
    /// Reads the text of a file whose name is `origin`.
    pub fn parse(text: &str, origin: &str, options: Options) -> Result<Self, DataError> {
        let text = &*text::with_line_feeds(text::checked(text, origin)?);
        let refuse =
            |(offset, problem): Refusal| DataError::syntax(origin, text, offset, None, &problem);
        let layout = layout::find(text, options.is_stan).map_err(refuse)?;
        let body = Body::read(text, &layout, options).map_err(refuse)?;
        if ends_with_summary(text, &layout, &body) {
            let problem =
                "this last row looks like a total and not an observation; remove or rename it";
            return Err(refuse((body.last.start, problem.into())));
        }
        let remarks = remarks(origin, &layout, &body);
        let evidence = marks::evidence(&body.columns, layout.dialect.delimiter);
        let columns = body.columns.into_iter().map(|column| column.settle(evidence));
        let cells = |title| layout::names_in(text, layout.dialect, title);
        Ok(Self {
            origin: origin.into(),
            titles: layout.titles.iter().cloned().flat_map(cells).collect(),
            columns: layout.names.into_iter().zip(columns).collect(),
            lines: body.lines,
            remarks,
            is_cut_off: body.is_cut_off,
        })
    }

    /// The columns that have names. Text among numbers is an error.
    pub fn into_series(self) -> Result<Vec<Series>, DataError> {
        let series = |(name, column): (String, Result<Column, Spot>)| match column {
            Ok(Column { text: None, values, .. }) => Ok((name, Some(values))),
            Ok(Column { has_numbers: false, .. }) => Ok((name, None)),
            Ok(Column { text: Some(Spot { found, .. }), .. }) | Err(Spot { found, .. }) => {
                let (origin, expected) = (self.origin.to_string(), "a number".into());
                Err(DataError::Mismatch {
                    origin,
                    element: name,
                    expected,
                    found,
                    is_missing: false,
                })
            }
        };
        self.columns.into_iter().filter(|(name, _)| !is_row_name(name)).map(series).collect()
    }

    /// The number of rows, unless it is zero.
    pub(crate) fn rows(&self) -> Result<usize, DataError> {
        match self.lines.len() {
            0 => Err(DataError::unusable(&self.origin, "there are no rows under the header")),
            rows => Ok(rows),
        }
    }

    /// Each named column as a variable.
    pub(crate) fn into_data(self) -> Result<Data, DataError> {
        let rows = self.rows()?;
        let mut data = Data { remarks: self.remarks, ..Data::new() };
        data.add_margin(&self.origin, "stands above the row taken for the header", self.titles);
        for (name, column) in self.columns {
            let doubt =
                |Spot { row, found }| Content::Flawed(Flaw::new(&[row + 1], "a number", found));
            data.add_column(name, &self.origin, column.map_or_else(doubt, Column::finish), rows);
        }
        Ok(data)
    }
}

fn remarks(origin: &str, layout: &TableLayout, body: &Body) -> Vec<Remark> {
    let counted = |count: usize, noun: &str| match count {
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    };
    let mut remarks = Vec::new();
    if !layout.titles.is_empty() {
        let first = layout.names.iter().find(|name| !name.is_empty());
        remarks.push(Remark::note(format!(
            "{origin}: skipped {} above the header, whose first name is {}",
            counted(layout.titles.len(), "line"),
            quoted(first.map_or("", |name| name))
        )));
    }
    if layout.has_row_names {
        let message = "has one cell more than the header, and its first is taken for a row name";
        remarks.push(Remark::note(format!("{origin}: each row {message}")));
    }
    if !body.tagged.is_empty() {
        let rows = counted(body.tagged.len(), "row");
        remarks.push(Remark::note(format!("{origin}: read {rows} with a leading `#` as data")));
    }
    if let Some(line) = body.skipped.first() {
        let rows = counted(body.skipped.len(), "row");
        let message = format!(
            "{origin}: skipped {rows} with no values or with a comment, the first on line {line}"
        );
        remarks.push(Remark::warning("skipped_rows", message));
    }
    let mut others = layout.names.iter().zip(&body.columns).zip(1..).skip(1);
    if let Some((_, number)) =
        others.find(|((name, one), _)| name.is_empty() && one.column.filled > 0)
    {
        let message = format!("{origin}: column {number} has values but no name, and is left out");
        remarks.push(Remark::warning("unnamed_column", message));
    }
    remarks
}

/// Whether the last row is labelled as a summary. A label in many rows is a category.
fn ends_with_summary(text: &str, layout: &TableLayout, body: &Body) -> bool {
    const LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];
    let mut last = rows::Rows::within(text, layout.dialect, body.last.clone(), 1);
    last.advance();
    last.cells().zip(&body.columns).any(|(cell, unsettled)| {
        let labels = &unsettled.column.labels;
        let rows = |code| labels.codes.iter().filter(|&&other| other == code).count();
        LABELS.iter().any(|label| cell.trim_end_matches(':').eq_ignore_ascii_case(label))
            && labels.find(cell).is_some_and(|code| rows(code) <= 2)
    })
}
