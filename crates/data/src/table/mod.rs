//! CSV and its kin, as spreadsheets, R and pandas save them. Each named column is a variable.

mod cell;
mod column;
mod layout;
mod rows;

use std::sync::Arc;

use super::{Data, DataError, Variable};
use cell::{Cell, Mark};
use column::Column;
use layout::{Layout, Refusal};
use rows::Rows;

pub(super) fn read(text: &str, origin: &str) -> Result<Data, DataError> {
    // Excel for the Mac ends lines with CR alone.
    if text.contains('\r') && !text.contains('\n') {
        return read(&text.replace('\r', "\n"), origin);
    }
    let refuse =
        |(offset, problem): Refusal| DataError::syntax(origin, text, offset, None, &problem);
    let layout = layout::find(text).map_err(refuse)?;
    let (columns, rows) = columns(text, &layout).map_err(refuse)?;

    let mut evidence = [0, 1].map(|mark| columns.iter().any(|column| column.evidence[mark]));
    // Only files with semicolons commonly have points between thousands.
    evidence[Mark::Point as usize] |= layout.delimiter != b';' && !evidence[Mark::Comma as usize];
    let (mut data, origin) = (Data::new(), Arc::<str>::from(origin));
    for (name, column) in layout.names.into_iter().zip(columns).filter(|(name, _)| !name.is_empty())
    {
        let (origin, content) = (Arc::clone(&origin), Arc::new(column.finish(evidence)));
        data.insert(name, Variable { origin, content, rows: Some(rows) });
    }
    Ok(data)
}

/// The columns under the header, and the number of rows.
fn columns(text: &str, layout: &Layout) -> Result<(Vec<Column>, usize), Refusal> {
    let mut columns: Vec<Column> = layout.names.iter().map(|_| Column::default()).collect();
    let skipped = usize::from(layout.row_names);
    let named = layout.names.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1);
    let mut rows = Rows::new(text, layout.delimiter);
    while rows.advance() && rows.offset < layout.header {}
    let (mut count, mut next_line) = (0, None);
    // Where the last row starts if it is labelled as a summary, and how many rows are.
    let (mut summary, mut summaries) = (None, 0);
    while rows.advance() {
        let cells: Vec<&str> = rows.cells().collect();
        if cells[0].starts_with('#') && Cell::read(cells[0]) == Cell::Text && is_comment(&cells) {
            next_line = None;
            continue;
        }
        let beyond = cells.get(skipped + columns.len()..).unwrap_or_default();
        if cells.len() < skipped + named || beyond.iter().any(|cell| !cell.is_empty()) {
            let problem =
                layout::wrong_width(cells.len(), skipped + columns.len(), layout.delimiter);
            return Err((rows.offset, problem));
        }
        if rows.spans_lines() && cells.iter().any(|cell| hides_rows(cell, layout)) {
            let problem = "a quoted cell runs on into the next rows; a closing `\"` may be missing";
            return Err((rows.offset, problem.into()));
        }
        if let ([only], Some(line)) = (&mut columns[..], next_line)
            && skipped == 0
            && rows.line > line
        {
            only.spoil(format!(
                "that line {line} is empty, which in a single column may be a missing value"
            ));
        }
        for (column, cell) in columns.iter_mut().zip(&cells[skipped..]) {
            column.push(cell, rows.line);
        }
        summary = cells.iter().any(|cell| names_a_summary(cell)).then_some(rows.offset);
        summaries += usize::from(summary.is_some());
        (count, next_line) = (count + 1, Some(rows.line + 1));
    }
    if count == 0 {
        return Err((layout.header, "there are no rows under this header".into()));
    }
    // A label in many rows is a category.
    if let Some(offset) = summary.filter(|_| summaries <= 2) {
        return Err((
            offset,
            "this last row looks like a total and not an observation; remove or rename it".into(),
        ));
    }
    Ok((columns, count))
}

/// A row that starts with `#` is data if it has numbers, as after the label `#1`.
fn is_comment(cells: &[&str]) -> bool {
    cells[0] == "#"
        || cells[0].starts_with("# ")
        || !cells.iter().any(|cell| Cell::read(cell).is_number())
}

/// Whether a later line of this cell could be a row of the table.
fn hides_rows(cell: &str, layout: &Layout) -> bool {
    cell.lines().skip(1).any(|line| {
        let mut cells = line.split(char::from(layout.delimiter));
        cells.clone().count() >= layout.names.len()
            && cells.any(|cell| Cell::read(cell.trim()).is_number())
    })
}

fn names_a_summary(cell: &str) -> bool {
    let labels = ["total", "totals", "grand total", "sum", "mean", "average"];
    cell.starts_with(char::is_alphabetic)
        && labels.iter().any(|label| cell.trim_end_matches(':').eq_ignore_ascii_case(label))
}
