//! Values for a model's `data` block, as read from the user's files.
//!
//! A file does not know the model's types, so values stay untyped arrays of `f64` until a
//! declaration asks for them. A value that no model could use (text, `null`, a ragged array) is
//! kept as a flaw and reported only on use, because files often carry labels beside the numbers.

mod bind;
mod entry;
mod error;
mod json;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub(crate) use bind::bind;
pub(crate) use entry::Entry;
pub use error::DataError;

/// Named numeric arrays, each with the file that it came from.
///
/// ```
/// let mut data = mcmc_stan::Data::from_json(r#"{"y": [[1, 2, 3], [4, 5, 6]]}"#, "survey.json")?;
/// data.set("N", "2")?;
/// assert_eq!(data.names().collect::<Vec<_>>(), ["N", "y"]);
/// assert_eq!(data.get("y"), Some((&[2, 3][..], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..])));
/// # Ok::<(), mcmc_stan::DataError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Data {
    variables: BTreeMap<String, Variable>,
}

#[derive(Clone, Debug)]
struct Variable {
    origin: Arc<str>,
    content: Content,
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

    /// Reads a data file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, DataError> {
        let origin = path.as_ref().display().to_string();
        match std::fs::read_to_string(path) {
            Ok(text) => Self::parse(&text, &origin),
            Err(source) => Err(DataError::Read { origin, source }),
        }
    }

    /// Reads the text of a data file whose name is `origin`.
    pub fn parse(text: &str, origin: &str) -> Result<Self, DataError> {
        Self::from_json(text, origin)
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
        let content = json::value(value, &origin)?;
        self.variables.insert(name.to_owned(), Variable { origin: origin.into(), content });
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
        self.variables.insert(name.to_owned(), Variable { origin: "the data".into(), content });
    }

    /// Adds the variables of `other`. One that both hold must have the same value in each, or
    /// else the model that uses it is refused.
    pub fn merge(&mut self, other: Self) {
        for (name, variable) in other.variables {
            self.add(name, &variable.origin, variable.content);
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
        match &self.variables.get(name)?.content {
            Content::Numbers { shape, values } => Some((shape, values)),
            _ => None,
        }
    }

    /// Adds a variable that a reader found.
    pub(crate) fn add(&mut self, name: String, origin: &Arc<str>, content: Content) {
        let content = match self.variables.get(&name) {
            Some(first) if first.content.agrees_with(&content) => return,
            Some(first) => Content::Flawed(Flaw {
                position: Vec::new(),
                expected: "one value".into(),
                found: format!("a second, which differs from the first in {}", first.origin),
            }),
            None => content,
        };
        self.variables.insert(name, Variable { origin: Arc::clone(origin), content });
    }

    /// The variable that a declaration asks for.
    pub(crate) fn entry(&self, name: &str) -> Result<Entry<'_>, DataError> {
        let variable = self.variables.get(name).ok_or_else(|| self.missing(name))?;
        Ok(Entry { name: name.to_owned(), origin: &variable.origin, content: &variable.content })
    }

    fn missing(&self, name: &str) -> DataError {
        let mut origins: Vec<String> = Vec::new();
        for variable in self.variables.values() {
            if !origins.iter().any(|origin| **origin == *variable.origin) {
                origins.push(variable.origin.to_string());
            }
        }
        DataError::Missing { name: name.to_owned(), origins, near: self.near_names(name) }
    }

    /// Up to three names that differ from `name` by letter case or a slip of the keys.
    fn near_names(&self, name: &str) -> Vec<String> {
        let wanted = name.to_lowercase();
        let allowed = name.len().div_ceil(3).min(name.len().saturating_sub(1));
        let mut near: Vec<(usize, &str)> = self
            .names()
            .filter(|other| other.len().abs_diff(name.len()) <= allowed)
            .map(|other| (strsim::osa_distance(&wanted, &other.to_lowercase()), other))
            .filter(|&(distance, _)| distance <= allowed)
            .collect();
        near.sort_unstable();
        near.iter().take(3).map(|&(_, other)| other.to_owned()).collect()
    }
}
