//! Tells a comment from a row whose first cell starts with `#`.

use super::cell::Cell;
use super::rows::Rows;

/// What a spreadsheet saves for a formula that failed.
const FAILED_FORMULAS: [&str; 7] =
    ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Row,
    Comment,
    /// Values after a label such as `#7`, if it is as wide as the table.
    Tagged,
    /// Values after words such as `# old`, which may be either if it is as wide as the table.
    Doubtful,
}

pub(crate) fn kind(row: &Rows) -> Kind {
    let first = row.first();
    let Some(after) = first.strip_prefix('#').filter(|_| !FAILED_FORMULAS.contains(&first)) else {
        return Kind::Row;
    };
    let is_numbered = after.trim_start().parse::<u64>().is_ok();
    let mut others = row.cells().skip(1).map(Cell::read);
    if row.raw().starts_with('"') {
        // A spreadsheet quotes a comment that has commas, and pads it with empty cells.
        let is_padded = row.cells().count() > 1 && others.all(|cell| cell == Cell::Empty);
        return if is_padded && !is_numbered { Kind::Comment } else { Kind::Row };
    }
    let has_values = others.any(|cell| !matches!(cell, Cell::Empty | Cell::Text));
    match (is_numbered, has_values) {
        _ if after.is_empty() => Kind::Comment,
        (true, _) => Kind::Tagged,
        (false, true) if after.starts_with(' ') => Kind::Doubtful,
        (false, true) => Kind::Tagged,
        (false, false) => Kind::Comment,
    }
}

/// Stan's rows begin with a number, so there is no doubt, even if a spreadsheet added quotes.
pub(super) fn is_stans(row: &Rows) -> bool {
    row.first().starts_with('#') && !FAILED_FORMULAS.contains(&row.first())
}
