//! The rows below a table's header.

use std::ops::Range;

use rayon::prelude::*;

use super::cell::Cell;
use super::comment::{self, Kind};
use super::layout::{Refusal, TableLayout};
use super::marks::Unsettled;
use super::rows::{Rows, has_open_quote, line_ends};

/// How a table of draws differs from one of data.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The file is Stan CSV: `#` always starts a comment, and every whole row has a line end.
    pub is_stan: bool,
    /// The writer may have stopped in mid-row. That row is then dropped.
    pub may_be_unfinished: bool,
    /// Sections are read at once, on the current rayon pool.
    pub is_parallel: bool,
}

/// The least text that is worth a thread. Tests cut at nearly every line.
const SECTION_BYTES: usize = if cfg!(test) { 8 } else { 1 << 20 };
/// Each section keeps a record for every column, so a wide table needs long sections.
const SECTION_BYTES_PER_COLUMN: usize = if cfg!(test) { 0 } else { 4096 };

const EMPTY_LINE: &str = "what may be a missing value in a single column: nothing";
const MAY_BE_COMMENT: &str = "this row starts with `#`, so it may be a comment or have such a \
    label; remove the row, or put quotes around the label";

/// Some consecutive rows.
#[derive(Default)]
pub(super) struct Body {
    pub columns: Vec<Unsettled>,
    /// The line of each row.
    pub lines: Vec<usize>,
    /// The lines of comments and of rows with only empty cells.
    pub skipped: Vec<usize>,
    /// Where the rows start that were read although they begin with a bare `#`.
    pub tagged: Vec<usize>,
    /// Whether any other row begins with text.
    has_labels: bool,
    /// The start and the width of the first row that has more empty cells at its end than most.
    too_wide: Option<(usize, usize)>,
    /// Where the last row is.
    pub last: Range<usize>,
    /// Whether an unfinished last row was dropped.
    pub is_cut_off: bool,
}

impl Body {
    pub fn read(text: &str, layout: &TableLayout, options: Options) -> Result<Self, Refusal> {
        let named = layout.names.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1);
        let read = |(part, line)| {
            Self::of_section(
                text,
                Rows::within(text, layout.dialect, part, line),
                layout,
                named,
                options,
            )
        };
        let sections = sections(text, layout, options);
        let parts: Vec<Result<Self, Refusal>> = match sections.len() {
            1 => sections.into_iter().map(read).collect(),
            _ => sections.into_par_iter().map(read).collect(),
        };
        let mut parts = parts.into_iter();
        let mut body = parts.next().expect("there is a section")?;
        for part in parts {
            body.append(part?);
        }
        // If the last column has empty cells, a delimiter in some text may have pushed one out.
        if let Some((start, found)) = body.too_wide
            && body.columns[..named].last().is_some_and(|last| last.column.gap.is_some())
        {
            return Err((start, layout.wrong_width(found)));
        }
        // Among numbers, `#2` is more likely to have been commented out.
        match body.tagged.first() {
            Some(&start) if !body.has_labels && body.tagged.len() < body.lines.len() => {
                Err((start, MAY_BE_COMMENT.into()))
            }
            _ => Ok(body),
        }
    }

    fn of_section(
        text: &str,
        mut rows: Rows,
        layout: &TableLayout,
        named: usize,
        options: Options,
    ) -> Result<Self, Refusal> {
        let width = layout.names.len();
        let columns = (0..width.min(named + 1)).map(|_| Unsettled::default()).collect();
        let (mut body, mut next_line) = (Self { columns, ..Self::default() }, rows.line);
        next_line += usize::from(!text[..rows.span.end].ends_with('\n'));
        while rows.advance() {
            let (start, line) = (rows.span.start, rows.line);
            // R's `fwrite` writes a missing value in a single column as an empty line.
            if width == 1 && line > next_line {
                body.columns[0].column.push_empty(EMPTY_LINE, next_line);
                body.columns[0].column.has_doubtful_gap = true;
                body.lines.push(next_line);
            }
            next_line = line + 1 + line_ends(rows.raw());
            let cells: Vec<&str> = rows.cells().collect();
            let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |at| at + 1);
            let fits = cells.len() >= named && filled <= width;
            let is_open = rows.span.end == text.len() && !text.ends_with(['\n', '\r']);
            let is_at_edge = || {
                let sides = [&text[layout.header.end..start], &text[rows.span.end..]];
                sides.iter().any(|side| side.chars().all(char::is_whitespace))
            };
            if options.is_stan && comment::is_stans(&rows)
                || rows.is_decoration() && is_at_edge()
                || filled == 0 && rows.raw().trim_matches(' ').is_empty()
            {
                continue;
            }
            match comment::kind(&rows) {
                // Its line was split alone, so a cell that goes on below would be lost.
                Kind::Tagged if has_open_quote(rows.raw()) && cells.len() > 1 => {
                    return Err((start, MAY_BE_COMMENT.into()));
                }
                Kind::Doubtful if fits => return Err((start, MAY_BE_COMMENT.into())),
                Kind::Tagged if fits => body.tagged.push(start),
                // A lone `""` is how a table of one column shows an empty cell.
                Kind::Row if (filled > 0 || width == 1) && !rows.is_decoration() => {
                    body.has_labels = body.has_labels
                        || rows.raw().starts_with('"')
                        || Cell::read(rows.first()) == Cell::Text;
                }
                _ => {
                    body.skipped.push(line);
                    continue;
                }
            }
            // Stan ends every row, so without a line end even the last number may be incomplete.
            if options.may_be_unfinished && is_open && (cells.len() < named || options.is_stan) {
                body.is_cut_off = true;
                break;
            }
            if rows.hides_rows(width) {
                let problem =
                    "a quoted cell runs on into the next rows; a closing `\"` may be missing";
                return Err((start, problem.into()));
            }
            if !fits {
                return Err((start, layout.wrong_width(cells.len())));
            }
            if cells.len() > width.max(layout.row_width) {
                body.too_wide.get_or_insert((start, cells.len()));
            }
            // Past the last name, one column gathers whatever has none.
            let unnamed = cells[named.min(filled)..filled].last().copied().unwrap_or_default();
            for (column, cell) in
                body.columns.iter_mut().zip(cells[..named].iter().chain([&unnamed]))
            {
                column.push(cell, line);
            }
            body.lines.push(line);
            body.last = rows.span.clone();
        }
        if width == 1 && rows.line > next_line {
            body.skipped.push(next_line);
        }
        Ok(body)
    }

    fn append(&mut self, later: Self) {
        self.columns.iter_mut().zip(later.columns).for_each(|(ours, later)| ours.append(later));
        if !later.lines.is_empty() {
            self.last = later.last;
        }
        self.lines.extend(later.lines);
        self.skipped.extend(later.skipped);
        self.tagged.extend(later.tagged);
        self.too_wide = self.too_wide.or(later.too_wide);
        self.has_labels |= later.has_labels;
        self.is_cut_off |= later.is_cut_off;
    }
}

/// Parts of whole rows, each with the number of its first line.
fn sections(text: &str, layout: &TableLayout, options: Options) -> Vec<(Range<usize>, usize)> {
    let (mut start, width) = (layout.header.end, layout.names.len());
    let runs_on = |line: &str| has_open_quote(line) && !line.starts_with('#');
    let may_cut = options.is_parallel
        && width > 1
        && !(text[start..].contains('"') && text[start..].lines().any(runs_on));
    let bytes =
        if may_cut { SECTION_BYTES.max(SECTION_BYTES_PER_COLUMN * width) } else { text.len() };
    let (mut sections, mut line) = (Vec::new(), 1 + line_ends(&text[..start]));
    loop {
        let least = text.ceil_char_boundary(start + bytes);
        let end = text[least..].find('\n').map_or(text.len(), |at| least + at + 1);
        sections.push((start..end, line));
        if end == text.len() {
            return sections;
        }
        (line, start) = (line + line_ends(&text[start..end]), end);
    }
}
