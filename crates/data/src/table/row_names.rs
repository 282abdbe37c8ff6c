//! Decides what it means that every row has one cell more than the header.
//!
//! A wrong guess would move each value to its neighbour's column, so a row name is assumed only
//! where nothing else explains the cell.

use rustc_hash::FxHashSet;

use super::cell::Cell;
use super::rows::Dialect;
use super::sample::Row;

pub(super) enum Extra {
    /// The rows fit the header, perhaps with a delimiter at their end.
    None,
    RowName,
    Unexplained,
    Ambiguous(&'static str),
}

const SPLIT_NUMBER: &str = "the rows have one cell more than the header, so a separator may be \
    decimal or may follow a row name; if commas are decimal, put semicolons between the cells, \
    and if rows have names, give that column a name";
const EMPTY_CELL: &str = "the rows have one cell more than the header, and an empty one, so they \
    may start with a row name or have a separator too many; name the first column, or remove \
    that separator";
const SPLIT_TEXT: &str = "the rows have one cell more than the header, so they may start with a \
    row name or hold text with a space; name the first column, or put quotes around the text";
const UNSEEN_CELL: &str = "no name stands above the first cell, so it may be a row name in a row \
    with an empty cell; save the table with commas between the cells";

/// Whether the first cells are distinct, and text or whole numbers.
pub(super) fn may_be_names(rows: &[&Row]) -> bool {
    let mut seen = FxHashSet::default();
    rows.iter().all(|row| {
        let is_name = row.starts_quoted
            || Cell::read(&row.first) == Cell::Text
            || row.first.parse::<u64>().is_ok();
        is_name && seen.insert(&row.first)
    })
}

/// `rows` are those of the commonest width, and `is_even` says that there are no others.
pub(super) fn extra_cell(dialect: Dialect, header: &Row, rows: &[&Row], is_even: bool) -> Extra {
    let all = |holds: fn(&Row) -> bool| rows.iter().all(|row| holds(row));
    let Some(width) = rows.first().map(|row| row.width) else { return Extra::None };
    // R quotes the row names if it quotes the header.
    let may_be_named =
        may_be_names(rows) && (all(|row| row.starts_quoted) || !header.starts_quoted);
    if width != header.names + 1 {
        let is_left_of_header = |row: &&Row| row.indent + row.first.len() < header.indent;
        let is_shifted = dialect.is_aligned && may_be_named && rows.iter().all(is_left_of_header);
        return if is_shifted { Extra::Ambiguous(UNSEEN_CELL) } else { Extra::None };
    }
    let is_padded = match dialect.delimiter {
        b' ' => all(|row| row.empties > 0),
        _ => all(|row| row.filled < row.width && !row.ends_quoted),
    };
    if !may_be_named || is_padded && width == 2 {
        // Spare spaces are left to the aligned dialect.
        return if is_padded && dialect.delimiter != b' ' {
            Extra::None
        } else {
            Extra::Unexplained
        };
    }
    let is_numbered = all(|row| row.first.parse::<u64>().is_ok());
    if all(|row| row.starts_quoted) {
        let may_be_time = !is_numbered && all(|row| row.may_split_time);
        return if may_be_time { Extra::Ambiguous(SPLIT_TEXT) } else { Extra::RowName };
    }
    if is_padded {
        Extra::Ambiguous(EMPTY_CELL)
    } else if all(|row| row.may_split_text) || all(|row| row.may_split_time) {
        Extra::Ambiguous(SPLIT_TEXT)
    } else if !all(|row| row.may_split_number) {
        Extra::RowName
    } else if width == 2 && dialect.delimiter == b',' && !(is_even && rise_from_one(rows)) {
        // One column of decimals, which another dialect reads.
        Extra::Unexplained
    } else {
        Extra::Ambiguous(SPLIT_NUMBER)
    }
}

fn rise_from_one(rows: &[&Row]) -> bool {
    let starts: Vec<Option<u64>> = rows.iter().map(|row| row.first.parse().ok()).collect();
    starts.is_sorted() && starts.first() > Some(&Some(0))
}
