//! Named arrays for a model, from the user's files or from memory.
//!
//! A file does not know the model's types, so values stay untyped arrays of `f64` until a
//! declaration asks for them. A value that no model could use (text, `null`, a ragged array) is
//! kept as a flaw and reported only on use, because files often carry labels beside the numbers.

mod complete;
mod decimal;
mod dump;
mod entry;
mod error;
pub mod hints;
mod json;
mod table;
#[cfg(test)]
mod tests;
pub mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

pub use complete::Declared;
pub use entry::Entry;
pub use error::DataError;

const MAX_FILE_BYTES: usize = 2 << 30;
/// The deepest nesting of values, which bounds the readers' recursion.
const MAX_DEPTH: usize = 64;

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
}

#[derive(Clone, Debug)]
struct Variable {
    origin: Arc<str>,
    content: Arc<Content>,
    /// For a column, the number of rows in its table. Empty cells at its foot are not in `content`.
    rows: Option<usize>,
}

/// What a file holds under one name. In arrays the last index runs fastest.
#[derive(Clone, Debug)]
pub(crate) enum Content {
    Numbers { shape: Vec<usize>, values: Vec<f64> },
    Tuples { shape: Vec<usize>, items: Vec<Vec<Content>> },
    Flawed(Flaw),
}

/// Why a value cannot be used.
#[derive(Clone, Debug)]
pub(crate) struct Flaw {
    /// Indices of the offending element, from 1.
    pub position: Vec<usize>,
    pub expected: String,
    pub found: String,
}

impl Flaw {
    fn empty_cell(row: usize) -> Self {
        Flaw { position: vec![row], expected: "a number".into(), found: "an empty cell".into() }
    }
}

impl Content {
    fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Numbers { shape, values }, Self::Numbers { shape: s, values: v }) => {
                let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
                shape == s && values.iter().zip(v).all(same)
            }
            (Self::Tuples { shape, items }, Self::Tuples { shape: s, items: i }) => {
                let same = |(a, b): (&Vec<Self>, &Vec<Self>)| {
                    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.agrees_with(b))
                };
                shape == s && items.iter().zip(i).all(same)
            }
            _ => false,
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
        text::read(path.as_ref(), MAX_FILE_BYTES).map_err(|source| DataError::Read {
            origin: path.as_ref().display().to_string(),
            source,
        })
    }

    /// Reads the text of a data file whose name is `origin`. The extension gives the format, or
    /// else the start of the text does.
    pub fn parse(text: &str, origin: &str) -> Result<Self, DataError> {
        let text = text.trim_start_matches('\u{feff}');
        if text.bytes().take(4096).any(|byte| byte == 0) {
            let problem = "this is not a text file; save the data as CSV, JSON or an R dump";
            return Err(DataError::syntax(origin, text, 0, None, problem));
        }
        if text.trim_start().is_empty() {
            return Err(DataError::syntax(origin, text, 0, None, "the file is empty"));
        }
        let extension = origin.rsplit_once('.').map_or("", |(_, extension)| extension);
        match extension.to_ascii_lowercase().as_str() {
            "csv" | "tsv" => table::read(text, origin),
            _ if text.trim_start().starts_with(['{', '[']) => json::object(text, origin),
            _ if dump::is_dump(text) => dump::read(text, origin),
            "json" => json::object(text, origin),
            "r" | "rdump" => dump::read(text, origin),
            _ => table::read(text, origin),
        }
    }

    /// Reads Stan's JSON format. Messages name `origin` as the file.
    pub fn from_json(text: &str, origin: &str) -> Result<Self, DataError> {
        json::object(text, origin)
    }

    /// Reads one JSON object or a non-empty array of them, the form of initial values.
    pub fn list_from_json(text: &str, origin: &str) -> Result<Vec<Self>, DataError> {
        json::objects(text, origin)
    }

    /// Sets one variable from the JSON text of its value, replacing any earlier value.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), DataError> {
        let origin = format!("the value set for `{name}`");
        let content = Arc::new(json::value(value, &origin)?);
        self.variables
            .insert(name.to_owned(), Variable { origin: origin.into(), content, rows: None });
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
        let content = Arc::new(Content::Numbers { shape: shape.to_vec(), values });
        self.variables
            .insert(name.to_owned(), Variable { origin: "the data".into(), content, rows: None });
    }

    /// Adds the variables of `other`. One that both hold must have the same value in each, or
    /// else the model that uses it is refused.
    pub fn merge(&mut self, other: Self) {
        for (name, variable) in other.variables {
            self.insert(name, variable);
        }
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

    /// Adds a variable that a reader found.
    fn add(&mut self, name: String, origin: &Arc<str>, content: Content) {
        let (origin, content) = (Arc::clone(origin), Arc::new(content));
        self.insert(name, Variable { origin, content, rows: None });
    }

    fn insert(&mut self, name: String, mut variable: Variable) {
        if let Some(first) = self.variables.get(&name) {
            if first.content.agrees_with(&variable.content) {
                return;
            }
            variable.content = Arc::new(Content::Flawed(Flaw {
                position: Vec::new(),
                expected: "one value".into(),
                found: format!("a second, which differs from the first in {}", first.origin),
            }));
        }
        self.variables.insert(name, variable);
    }

    /// The variable that a declaration asks for.
    pub fn entry(&self, name: &str) -> Result<Entry<'_>, DataError> {
        let Variable { origin, content, rows } =
            self.variables.get(name).ok_or_else(|| self.missing(name))?;
        Ok(Entry { name: name.to_owned(), origin, content, rows: *rows })
    }

    fn missing(&self, name: &str) -> DataError {
        let origins: BTreeSet<&str> = self.variables.values().map(|one| &*one.origin).collect();
        DataError::Missing {
            name: name.to_owned(),
            origins: origins.into_iter().map(str::to_owned).collect(),
            near: hints::near_names(name, self.names()).into_iter().map(str::to_owned).collect(),
            present: self.names().map(str::to_owned).collect(),
        }
    }
}
