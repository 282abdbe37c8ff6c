//! Finds a table's delimiter and header from its first rows.

use super::cell::Cell;
use super::rows::Rows;

/// In order of preference. Commas follow semicolons, between which they may be decimal.
const DELIMITERS: [u8; 5] = *b"\t;,| ";
const SAMPLE_ROWS: usize = 200;

pub(super) struct Layout {
    pub delimiter: u8,
    /// Where the header starts, in bytes.
    pub header: usize,
    pub names: Vec<String>,
    /// Whether rows start with a name that has no cell in the header, as R's `write.table` has it.
    pub row_names: bool,
}

/// Why there is no layout, and the offset of the row that shows it.
pub(super) type Refusal = (usize, String);

struct Row {
    offset: usize,
    starts_quoted: bool,
    first: String,
    width: usize,
    /// The width without empty cells at the end.
    filled: usize,
    numbers: usize,
    words: usize,
    /// Whether two of its cells could be one number with a decimal comma.
    may_be_split: bool,
}

pub(super) fn find(text: &str) -> Result<Layout, Refusal> {
    let mut samples = DELIMITERS.map(|delimiter| Sample::new(text, delimiter));
    samples.sort_by_cached_key(|sample| std::cmp::Reverse(sample.numbers()));
    let [best, others @ ..] = &samples;
    best.refuse_doubtful_row_names()?;
    let layout = best.layout(text);
    layout.or_else(|refusal| others.iter().find_map(|other| other.layout(text).ok()).ok_or(refusal))
}

/// The first rows, as one delimiter splits them.
struct Sample {
    delimiter: u8,
    rows: Vec<Row>,
    /// The commonest width of the rows that hold numbers.
    width: usize,
}

impl Sample {
    fn new(text: &str, delimiter: u8) -> Sample {
        let (mut reader, mut rows) = (Rows::new(text, delimiter), Vec::new());
        while rows.len() < SAMPLE_ROWS && reader.advance() {
            let cells: Vec<Cell> = reader.cells().map(Cell::read).collect();
            let is_whole = |cell: &str| cell.parse::<i64>().is_ok();
            let mut pairs = reader.cells().zip(reader.cells().skip(1));
            let may_be_split = delimiter == b','
                && pairs.any(|(a, b)| is_whole(a) && is_whole(b) && !b.starts_with('-'));
            rows.push(Row {
                may_be_split,
                offset: reader.offset,
                starts_quoted: reader.starts_quoted(),
                first: reader.cells().next().unwrap_or_default().to_owned(),
                width: cells.len(),
                filled: cells.iter().rposition(|&cell| cell != Cell::Empty).map_or(0, |at| at + 1),
                numbers: cells.iter().filter(|cell| cell.is_number()).count(),
                words: cells.iter().filter(|&&cell| cell == Cell::Text).count(),
            });
        }
        let support =
            |width| rows.iter().filter(|row| row.width == width && row.numbers > 0).count();
        let commonest = rows.iter().max_by_key(|row| support(row.width));
        Sample { delimiter, width: commonest.map_or(0, |row| row.width), rows }
    }

    /// How many numbers this delimiter finds in rows of one width.
    fn numbers(&self) -> usize {
        self.rows.iter().filter(|row| row.width == self.width).map(|row| row.numbers).sum()
    }

    /// Rows that are surely data. One above a row of words may be a title with a year in it.
    fn body(&self) -> impl Iterator<Item = &Row> {
        let is_data = |row: &Row| row.width == self.width && row.numbers > 0;
        let end = self.rows.iter().rposition(is_data).unwrap_or(0);
        let is_words = |row: &Row| row.numbers == 0 && row.words > 0 && !row.first.starts_with('#');
        let start = self.rows[..end].iter().rposition(is_words).unwrap_or(0);
        self.rows[start..].iter().filter(move |row| is_data(row))
    }

    /// Whether a cell more than the header has can only be a row name.
    fn may_name_rows(&self) -> bool {
        let numbered = self.body().zip(1..).all(|(row, number)| row.first.parse() == Ok(number));
        let quoted = self.body().all(|row| row.starts_quoted);
        let labelled = self.body().all(|row| !Cell::read(&row.first).is_number());
        let may_be_split = self.body().all(|row| row.may_be_split);
        numbered && quoted || (numbered || quoted || labelled) && !may_be_split
    }

    /// Under one name, `1,5` and `2,25` may be decimals, or row names with values.
    fn refuse_doubtful_row_names(&self) -> Result<(), Refusal> {
        let starts: Vec<Option<u32>> = self.body().map(|row| row.first.parse().ok()).collect();
        let may_be_names = starts.is_sorted_by(|a, b| a < b) && starts.first() > Some(&Some(0));
        let Some(first) = self.body().next() else { return Ok(()) };
        let (above, below) =
            self.rows.split_at(self.rows.partition_point(|row| row.offset < first.offset));
        let has_one_name =
            above.last().is_some_and(|header| header.width == 1 && header.numbers == 0);
        let are_pairs = self.delimiter == b',' && below.iter().all(|row| row.width == 2);
        if has_one_name && are_pairs && may_be_names && !first.starts_quoted {
            let problem = "the header has one name, so a comma here may be decimal or may follow \
                a row name; write decimal points, or name both columns";
            return Err((first.offset, problem.into()));
        }
        Ok(())
    }

    fn layout(&self, text: &str) -> Result<Layout, Refusal> {
        let filled = self.body().map(|row| row.filled).max().unwrap_or(0);
        let least = filled.saturating_sub(usize::from(self.may_name_rows()));
        let words =
            |row: &Row| if row.filled <= self.width && row.width >= least { row.words } else { 0 };

        // The header has more words than any row of data. A title may have too, but comes before it.
        let most = self.rows.iter().map(words).max().unwrap_or(0);
        let first = self.rows.iter().position(|row| words(row) == most).filter(|_| most > 0);
        let Some(first) = first else { return Err(self.no_header()) };
        let in_data = self.body().map(|row| row.words).max().unwrap_or(0);
        let names_all = |row: &&Row| row.numbers == 0 && words(row) >= least.max(in_data + 1);
        let ties = self.rows[first + 1..].iter().take_while(names_all).count();
        let header = &self.rows[first + ties];

        let mut reader = Rows::new(&text[header.offset..], self.delimiter);
        reader.advance();
        let names: Vec<String> = reader.cells().map(str::to_owned).collect();
        let is_unsplit = matches!(&names[..], [name] if name.contains([',', ';', '\t']));
        let is_data = header.numbers > 0 && self.body().filter(|row| row.words == most).count() > 1;
        let next = self.rows.get(first + ties + 1).filter(|row| !row.first.starts_with('#'));
        let is_title = next.is_some_and(|row| row.width < least && row.numbers == 0);
        if is_unsplit || is_data || is_title {
            return Err(self.no_header());
        }
        if let Some(above) = self.rows[..first].iter().find(|row| row.numbers > row.words) {
            let problem = "this row of numbers is above the header; a file must hold one table";
            return Err((above.offset, problem.into()));
        }
        let row_names = header.width < filled;
        Ok(Layout { delimiter: self.delimiter, header: header.offset, names, row_names })
    }

    fn no_header(&self) -> Refusal {
        let Some(first) = self.body().next().or(self.rows.first()) else {
            return (0, "there are no rows".into());
        };
        let problem = match self.rows.iter().rfind(|row| row.offset < first.offset && row.words > 0)
        {
            Some(header) => wrong_width(first.width, header.width, self.delimiter),
            None => "expected a header with the names of the columns above this row".into(),
        };
        (first.offset, problem)
    }
}

pub(super) fn wrong_width(found: usize, expected: usize, delimiter: u8) -> String {
    let hint = match delimiter {
        b',' if found > expected => {
            "; if commas are decimal, put semicolons between the cells, \
            and if rows have names, give that column a cell in the header"
        }
        _ => "",
    };
    let cells = if found == 1 { "cell" } else { "cells" };
    format!("this row has {found} {cells}, but the header has {expected}{hint}")
}
