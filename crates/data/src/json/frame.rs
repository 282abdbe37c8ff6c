//! The variables of a JSON file, which may be a data frame as jsonlite and pandas write them.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Reader, Scalar};
use crate::column::Column;
use crate::content::{Content, Flaw, Labels};
use crate::hints::quoted;
use crate::{Data, DataError, Variable};

/// An object with more keys than this is a column, and no tuple.
const MAX_SLOTS: usize = 1000;
/// The most cells that rows may leave out, and still have each counted as a missing value.
const MAX_LEFT_OUT: usize = 10_000_000;

enum Cell<'a> {
    Scalar(Scalar<'a>),
    Nested(Box<Content>),
}

/// The members of an object, in the order of the file.
type Keyed<'a> = Vec<(Cow<'a, str>, Cell<'a>)>;

/// Columns that grow a row at a time.
#[derive(Default)]
struct Frame {
    names: Labels,
    fields: Vec<Field>,
    rows: usize,
    left_out: usize,
}

#[derive(Default)]
struct Field {
    column: Column,
    /// The rows of a column that is itself a matrix.
    nested: Vec<Content>,
    rows: usize,
    is_doubled: bool,
}

impl Field {
    /// jsonlite leaves a missing value out of its row. Past a limit, one marks the column.
    fn reach(&mut self, row: usize, left_out: &mut usize) {
        let count = row.saturating_sub(self.rows);
        *left_out += count;
        self.column.has_doubtful_gap |= count > 1 && *left_out > MAX_LEFT_OUT;
        for _ in 0..if self.column.has_doubtful_gap { count.min(1) } else { count } {
            self.column.push_missing("its row lacks this name", None);
        }
        self.rows += count;
    }

    fn push(&mut self, cell: Cell) {
        self.rows += 1;
        match cell {
            Cell::Scalar(Scalar::Number(number)) => self.column.push_number(number),
            Cell::Scalar(Scalar::Missing(mark)) => self.column.push_missing(mark, None),
            Cell::Scalar(Scalar::Text(text)) if text.is_empty() => {
                self.column.push_missing("\"\"", None)
            }
            Cell::Scalar(Scalar::Text(text)) => self.column.push_text(&text, None),
            Cell::Nested(content) => self.nested.push(*content),
        }
    }

    fn finish(self) -> Content {
        let rows = self.rows;
        if self.is_doubled {
            return Content::flawed("one value in each row", "a row with this name twice");
        }
        let Some(first) = self.nested.first() else { return self.column.finish() };
        let uneven = || Content::flawed("numbers of one shape in every row", "other values");
        let Some((inner, _)) = first.array().filter(|_| self.nested.len() == rows) else {
            return uneven();
        };
        let (mut all, mut gap) = (Vec::new(), None);
        for (row, number) in self.nested.iter().zip(1..) {
            match row.array() {
                Some((shape, values)) if shape == inner => all.extend(values),
                _ => return uneven(),
            }
            let within =
                |flaw: &Flaw| Flaw::gap(&[&[number], &flaw.position[..]].concat(), &flaw.found);
            gap = gap.or_else(|| row.flaw().map(within));
        }
        Content::numbers([&[rows], inner].concat(), all, gap)
    }
}

impl<'a> FromIterator<Cell<'a>> for Content {
    fn from_iter<I: IntoIterator<Item = Cell<'a>>>(cells: I) -> Self {
        let mut field = Field::default();
        cells.into_iter().for_each(|cell| field.push(cell));
        field.finish()
    }
}

impl Frame {
    fn push_row<'a>(&mut self, cells: impl IntoIterator<Item = (impl AsRef<str>, Cell<'a>)>) {
        for (name, cell) in cells {
            let at = self.names.level(name.as_ref());
            self.fields.resize_with(self.fields.len().max(at + 1), Field::default);
            self.fields[at].is_doubled |= self.fields[at].rows > self.rows;
            self.fields[at].reach(self.rows, &mut self.left_out);
            self.fields[at].push(cell);
        }
        self.rows += 1;
    }

    fn add_to(mut self, data: &mut Data, origin: &Arc<str>) {
        for (name, mut field) in self.names.levels().into_iter().zip(self.fields) {
            field.reach(self.rows, &mut self.left_out);
            data.add_column(name.to_owned(), origin, field.finish(), self.rows);
        }
    }
}

impl<'a> Reader<'a> {
    /// An object of variables or columns, an array of rows, or a row on each line.
    pub(super) fn file(&mut self) -> Result<Data, DataError> {
        let mut data = Data::new();
        match self.peek() {
            Some(b'[') if self.starts_rows() => self.records()?.add_to(&mut data, &self.origin),
            Some(b'[') => {
                let problem = "this array has no names for its columns; write an object such as \
                    {\"y\": [1, 2]}, or an array with an object for each row";
                return Err(self.error(problem.into()));
            }
            _ => {
                let start = self.at;
                data = self.object()?;
                if self.peek() == Some(b'{') {
                    (self.at, data) = (start, Data::new());
                    let mut frame = Frame::default();
                    while self.peek() == Some(b'{') {
                        frame.push_row(self.keyed()?);
                    }
                    frame.add_to(&mut data, &self.origin);
                }
            }
        }
        Ok(data)
    }

    fn object(&mut self) -> Result<Data, DataError> {
        let (mut data, mut objects, mut starts) = (Data::new(), Vec::new(), FxHashMap::default());
        self.members(|reader, name| {
            reader.variable = Some(name.to_string());
            let (origin, is_object) = (Arc::clone(&reader.origin), reader.peek() == Some(b'{'));
            let start = reader.at;
            starts.insert(name.to_string(), start);
            if is_object {
                objects.push((name.into_owned(), start, reader.keyed()?));
            } else if reader.starts_rows() {
                reader.records()?.add_to(&mut data, &origin);
                data.add_container(name.into_owned(), &origin, "the rows of a table");
            } else {
                data.add(name.into_owned(), &origin, reader.values()?);
            }
            Ok(())
        })?;
        self.variable = None;
        let end = self.at;
        let has_only = |keys: &[&str]| starts.keys().all(|key| keys.contains(&&**key));
        let labels = |name| data.variables.get(name).and_then(|one| one.content.labels());
        if starts.len() == 3 && has_only(&["type", "attributes", "value"]) {
            let problem = "this is the output of `serializeJSON`; write it with `toJSON`";
            return Err(DataError::unusable(&self.origin, problem));
        } else if has_only(&["columns", "index", "data"])
            && let (Some(columns), Some(&start)) = (labels("columns"), starts.get("data"))
        {
            self.at = start;
            data = self.split(columns)?;
        } else if data.variables.is_empty() && are_rows(&objects) {
            data.add_row_names(&self.origin, objects.iter().map(|row| &row.0).collect());
            let mut frame = Frame::default();
            objects.into_iter().for_each(|(_, _, row)| frame.push_row(row));
            frame.add_to(&mut data, &self.origin);
        } else {
            self.add_objects(&mut data, objects)?;
        }
        self.at = end;
        Ok(data)
    }

    /// Objects that are tuples, or columns whose keys are the names of the rows.
    fn add_objects(
        &mut self,
        data: &mut Data,
        objects: Vec<(String, usize, Keyed<'a>)>,
    ) -> Result<(), DataError> {
        // The first column of each length gives the order of the rows.
        let mut orders: FxHashMap<usize, (Labels, String)> = FxHashMap::default();
        for (name, start, mut cells) in objects {
            let (rows, is_nested) =
                (cells.len(), cells.iter().any(|(_, cell)| matches!(cell, Cell::Nested(_))));
            self.at = start;
            let tuple = (is_nested || rows <= MAX_SLOTS).then(|| self.content()).transpose()?;
            if is_nested && let Some(content) = tuple {
                data.add(name, &self.origin, content);
                continue;
            }
            restore_order(&mut cells);
            let (order, first) = orders
                .entry(rows)
                .or_insert_with(|| (cells.iter().map(|(key, _)| key).collect(), name.clone()));
            cells.sort_by_cached_key(|(key, _)| order.find(key));
            let column =
                if cells.iter().zip(0..).all(|((key, _), row)| order.find(key) == Some(row)) {
                    cells.into_iter().map(|(_, cell)| cell).collect()
                } else {
                    Content::flawed(
                        &format!("one value for each key of {}", quoted(first)),
                        "other keys",
                    )
                };
            let variable = Variable::new(&self.origin, column);
            data.insert(
                name,
                Variable { rows: Some(rows), tuple: tuple.map(Arc::new), ..variable },
            );
        }
        let mut orders: Vec<_> = orders.into_iter().collect();
        orders.sort_by_key(|&(rows, _)| rows);
        orders.into_iter().for_each(|(_, (order, _))| data.add_row_names(&self.origin, order));
        Ok(())
    }

    /// The `data` of pandas' `orient="split"`.
    fn split(&mut self, columns: &Labels) -> Result<Data, DataError> {
        let (levels, mut frame, mut data) = (columns.levels(), Frame::default(), Data::new());
        self.items(|reader| {
            let cells = reader.cells()?;
            if cells.len() != columns.codes.len() {
                let (found, expected) = (cells.len(), columns.codes.len());
                return Err(
                    reader.error(format!("this row has {found} values for {expected} columns"))
                );
            }
            frame.push_row(columns.codes.iter().map(|&code| levels[code]).zip(cells));
            Ok(())
        })?;
        frame.add_to(&mut data, &self.origin);
        Ok(data)
    }

    /// An array of numbers or tuples, or labels.
    pub(super) fn values(&mut self) -> Result<Content, DataError> {
        let (is_array, start) = (self.peek() == Some(b'['), self.at);
        let content = self.content()?;
        if content.flaw().is_none_or(|flaw| flaw.is_gap || flaw.position.len() > 1) {
            return Ok(content);
        }
        self.at = start;
        let cells = if is_array { self.cells()? } else { vec![self.cell()?] };
        Ok(match (cells.into_iter().collect(), content) {
            (Content::Words(mut words), Content::Flawed(flaw)) => {
                words.flaw = flaw;
                Content::Words(words)
            }
            (_, content) => content,
        })
    }

    /// Whether an array of objects starts here, whose keys are not those of tuples.
    fn starts_rows(&mut self) -> bool {
        let start = self.at;
        let is_name = |key: Cow<str>| key.parse::<usize>().is_err();
        let found =
            self.eat(b'[') && self.eat(b'{') && (self.eat(b'}') || self.key().is_ok_and(is_name));
        self.at = start;
        found
    }

    fn records(&mut self) -> Result<Frame, DataError> {
        let mut frame = Frame::default();
        self.items(|reader| reader.keyed().map(|row| frame.push_row(row)))?;
        Ok(frame)
    }

    fn keyed(&mut self) -> Result<Keyed<'a>, DataError> {
        let mut cells = Vec::new();
        self.members(|reader, key| reader.cell().map(|cell| cells.push((key, cell))))?;
        Ok(cells)
    }

    fn cells(&mut self) -> Result<Vec<Cell<'a>>, DataError> {
        let mut cells = Vec::new();
        self.items(|reader| reader.cell().map(|cell| cells.push(cell)))?;
        Ok(cells)
    }

    fn cell(&mut self) -> Result<Cell<'a>, DataError> {
        Ok(match self.peek() {
            Some(b'[' | b'{') => Cell::Nested(Box::new(self.content()?)),
            _ => Cell::Scalar(self.scalar()?),
        })
    }
}

/// Whether the outer keys name rows, as with pandas' `orient="index"`: they are numbers or dates,
/// or each object mixes text and numbers that are unmixed the other way.
fn are_rows(objects: &[(String, usize, Keyed)]) -> bool {
    let is_name = |key: &str| !key.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    let is_mixed = |cells: &Keyed| {
        cells.iter().any(|(_, cell)| matches!(cell, Cell::Scalar(Scalar::Number(_))))
            && cells.iter().any(|(_, cell)| matches!(cell, Cell::Scalar(Scalar::Text(_))))
    };
    !objects.is_empty()
        && objects.iter().all(|(_, _, cells)| cells.iter().any(|(key, _)| is_name(key)))
        && objects.iter().all(|(key, _, cells)| !is_name(key) || is_mixed(cells))
}

/// Undoes the sorting of the keys 0, 1, 2, … as text, which puts 10 before 2.
fn restore_order(cells: &mut Keyed) {
    let rows = cells.len();
    let number = |key: &str| key.parse::<usize>().ok().filter(|&number| number <= rows);
    if cells.is_sorted_by(|a, b| a.0 < b.0) && cells.iter().all(|(key, _)| number(key).is_some()) {
        cells.sort_by_cached_key(|(key, _)| number(key));
    }
}
