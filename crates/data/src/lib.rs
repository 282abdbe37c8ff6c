//! Named arrays for a model, from the user's files or from memory.
//!
//! A file does not know the model's types, so values stay untyped arrays of `f64` until a
//! declaration asks for them. A value that no model could use (text, `null`, a ragged array) is
//! kept as a flaw and reported only on use, because files often carry labels beside the numbers.

mod column;
mod complete;
mod content;
mod decimal;
mod dump;
mod entry;
mod error;
pub mod hints;
mod json;
mod matrix;
mod remark;
mod starts;
pub mod table;
#[cfg(test)]
mod tests;
pub mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

pub use complete::{Coding, Declared};
use content::{Content, Labels};
pub use entry::Entry;
pub use error::DataError;
pub use matrix::Matrix;
pub use remark::Remark;
use table::Table;

const MAX_FILE_BYTES: usize = 2 << 30;
/// The deepest nesting of values, which bounds the readers' recursion.
const MAX_DEPTH: usize = 64;
/// What messages call the origin of arrays that were passed in.
const IN_MEMORY: &str = "the data";
const NAMES_A_ROW: &str = "is the label of a row";

/// Named numeric arrays, each with the file that it came from.
///
/// ```
/// let mut data = mcmc_data::Data::from_json(r#"{"y": [[1, 2, 3], [4, 5, 6]]}"#, "survey.json")?;
/// data.set("N", "2")?;
/// assert_eq!(data.names().collect::<Vec<_>>(), ["N", "y"]);
/// assert_eq!(data.get("y"), Some((&[2, 3][..], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..])));
/// # Ok::<(), mcmc_data::DataError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Data {
    variables: BTreeMap<String, Variable>,
    margins: Vec<Margin>,
    remarks: Vec<Remark>,
    codings: Vec<Coding>,
}

#[derive(Clone, Debug)]
struct Variable {
    origin: Arc<str>,
    content: Arc<Content>,
    /// For a column, the number of rows in its table. Empty cells at its foot are not in `content`.
    rows: Option<usize>,
    /// A JSON object with the keys `"1"` and `"2"` is a column or, if so declared, this.
    tuple: Option<Arc<Content>>,
    /// What the numbers count, if the file has dates or times.
    unit: Option<&'static str>,
    /// Whether this only holds other variables, as a data frame does.
    is_container: bool,
}

impl Variable {
    fn new(origin: &Arc<str>, content: Content) -> Self {
        let (origin, content) = (Arc::clone(origin), Arc::new(content));
        Self { origin, content, rows: None, tuple: None, unit: None, is_container: false }
    }
}

/// Names around a table that are no variables: those of its rows, or the cells of its title.
#[derive(Clone, Debug)]
struct Margin {
    origin: Arc<str>,
    /// Where such a name is, to explain why a model does not find it.
    place: &'static str,
    labels: Arc<Labels>,
}

enum Format {
    Json,
    Dump,
    Table,
}

impl Format {
    /// The extension gives the format, or else the start of the text does.
    fn of(text: &str, origin: &str) -> Self {
        let extension = origin.rsplit_once('.').map_or("", |(_, extension)| extension);
        match extension.to_ascii_lowercase().as_str() {
            "csv" | "tsv" => Self::Table,
            _ if text.trim_start().starts_with(['{', '[']) => Self::Json,
            _ if dump::is_dump(text) => Self::Dump,
            "json" => Self::Json,
            "r" | "rdump" => Self::Dump,
            _ => Self::Table,
        }
    }
}

impl Data {
    /// No variables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a data file: Stan's JSON, an R dump, or a table such as CSV.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, DataError> {
        Self::parse(&Self::read_text(&path)?, &path.as_ref().display().to_string())
    }

    /// The text of a data file, for a caller that keeps it as well as passing it to
    /// [`Data::parse`]. The file may be UTF-8 or UTF-16, and its labels in any encoding.
    pub fn read_text(path: impl AsRef<Path>) -> Result<String, DataError> {
        text::read(path.as_ref(), MAX_FILE_BYTES)
            .map_err(|cause| DataError::Read { origin: path.as_ref().display().to_string(), cause })
    }

    /// Reads the text of a data file whose name is `origin`. The extension gives the format, or
    /// else the start of the text does.
    pub fn parse(text: &str, origin: &str) -> Result<Self, DataError> {
        let text = text::checked(text, origin)?;
        match Format::of(text, origin) {
            Format::Json => json::file(text, origin),
            Format::Dump => dump::read(text, origin),
            Format::Table => Table::parse(text, origin, table::Options::default())?.into_data(),
        }
    }

    /// Reads Stan's JSON format, or a data frame in JSON. Messages name `origin` as the file.
    pub fn from_json(text: &str, origin: &str) -> Result<Self, DataError> {
        json::file(text, origin)
    }

    /// Sets one variable from the JSON text of its value, replacing any earlier value.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), DataError> {
        let origin = format!("the value set for `{name}`");
        let content = json::value(value, &origin)?;
        self.variables.insert(name.to_owned(), Variable::new(&origin.into(), content));
        Ok(())
    }

    /// Sets one variable to an array whose last index runs fastest, replacing any earlier value.
    /// A scalar has an empty `shape`.
    ///
    /// # Panics
    /// If the number of values is not the product of `shape`.
    pub fn set_array(&mut self, name: &str, shape: &[usize], values: Vec<f64>) {
        assert!(
            shape.iter().product::<usize>() == values.len(),
            "`{name}` does not fill its shape"
        );
        let content = Content::Numbers { shape: shape.to_vec(), values };
        self.variables.insert(name.to_owned(), Variable::new(&IN_MEMORY.into(), content));
    }

    /// Sets one variable to a column of labels, which an index can use, replacing any earlier
    /// value. `None` is a missing one.
    pub fn set_labels<'a>(
        &mut self,
        name: &str,
        labels: impl IntoIterator<Item = Option<&'a str>>,
    ) {
        let mut column = column::Column::default();
        for label in labels {
            match label {
                Some(text) => column.push_text(text, None),
                None => column.push_missing("no label", None),
            }
        }
        self.variables.insert(name.to_owned(), Variable::new(&IN_MEMORY.into(), column.finish()));
    }

    /// Adds the variables of `other`. One that both hold must have the same value in each, or
    /// else the model that uses it is refused.
    pub fn merge(&mut self, other: Self) {
        for (name, variable) in other.variables {
            self.insert(name, variable);
        }
        self.margins.extend(other.margins);
        self.remarks.extend(other.remarks);
    }

    /// The variables' names, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }

    /// Whether there is a variable of this name.
    pub fn contains(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// The shape and values (last index fastest) of a numeric variable.
    pub fn get(&self, name: &str) -> Option<(&[usize], &[f64])> {
        match &*self.variables.get(name)?.content {
            Content::Numbers { shape, values } => Some((shape, values)),
            _ => None,
        }
    }

    /// What the user should be told of how the values were read.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    /// The labels that [`Data::completed`] has turned into indices.
    pub fn codings(&self) -> &[Coding] {
        &self.codings
    }

    /// The variable that a declaration asks for.
    pub fn entry(&self, name: &str) -> Result<Entry<'_>, DataError> {
        let Variable { origin, content, rows, tuple, .. } =
            self.variables.get(name).ok_or_else(|| self.missing(name))?;
        Ok(Entry { name: name.to_owned(), origin, content, tuple: tuple.as_deref(), rows: *rows })
    }

    fn missing(&self, name: &str) -> DataError {
        let margins = self.margins.iter().map(|one| (&one.origin, one.place, &*one.labels));
        let columns = self
            .variables
            .values()
            .filter_map(|one| Some((&one.origin, NAMES_A_ROW, one.content.labels()?)));
        if let Some((origin, place, _)) =
            margins.chain(columns).find(|one| one.2.find(name).is_some())
        {
            let problem = format!("the model needs `{name}`, which {place}, and names no column");
            return DataError::unusable(origin, problem);
        }
        let origins: BTreeSet<&str> = self.variables.values().map(|one| &*one.origin).collect();
        DataError::Missing {
            name: name.to_owned(),
            origins: origins.into_iter().map(str::to_owned).collect(),
            near: hints::near_names(name, self.names()).into_iter().map(str::to_owned).collect(),
            present: self.names().map(str::to_owned).collect(),
        }
    }
}

/// How the readers add what they find.
impl Data {
    fn add(&mut self, name: String, origin: &Arc<str>, content: Content) {
        self.insert(name, Variable::new(origin, content));
    }

    fn add_column(&mut self, name: String, origin: &Arc<str>, content: Content, rows: usize) {
        match content {
            Content::Words(words) if table::is_row_name(&name) => {
                self.add_row_names(origin, words.labels)
            }
            _ if table::is_row_name(&name) => {}
            Content::Numbers { ref shape, .. } if shape.len() > 1 => {
                self.add(name, origin, content)
            }
            _ => self.insert(name, Variable { rows: Some(rows), ..Variable::new(origin, content) }),
        }
    }

    /// It gives way to a variable of its name, as when the data frame `y` has a column `y`.
    fn add_container(&mut self, name: String, origin: &Arc<str>, found: &str) {
        let variable = Variable::new(origin, Content::flawed("numbers", found));
        self.variables.entry(name).or_insert(Variable { is_container: true, ..variable });
    }

    fn add_row_names(&mut self, origin: &Arc<str>, labels: Labels) {
        self.add_margin(origin, NAMES_A_ROW, labels);
    }

    fn add_margin(&mut self, origin: &Arc<str>, place: &'static str, labels: Labels) {
        self.margins.push(Margin { origin: Arc::clone(origin), place, labels: Arc::new(labels) });
    }

    fn insert(&mut self, name: String, mut variable: Variable) {
        match self.variables.get(&name) {
            Some(_) if variable.is_container => return,
            Some(first) if first.content.agrees_with(&variable.content) => return,
            Some(first) if !first.is_container => {
                let found = format!("a second, which differs from the first in {}", first.origin);
                (variable.content, variable.tuple) =
                    (Arc::new(Content::flawed("one value", found)), None);
            }
            _ => {}
        }
        self.variables.insert(name, variable);
    }
}
