//! Data and starting values from memory.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::json;

use crate::{Error, Result};

/// Named arrays from memory. A run directory keeps them as JSON, with every bit.
///
/// A name that is given again takes the later value.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Values {
    /// The JSON of each, or why it has none.
    texts: BTreeMap<String, std::result::Result<String, String>>,
}

impl Values {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a number.
    pub fn scalar(self, name: &str, value: impl Into<f64>) -> Self {
        self.array(name, &[], &[value.into()])
    }

    /// Adds a vector, or an array with one index.
    pub fn vector(self, name: &str, values: impl IntoIterator<Item: Into<f64>>) -> Self {
        let values: Vec<f64> = values.into_iter().map(Into::into).collect();
        self.array(name, &[values.len()], &values)
    }

    /// Adds an array or a matrix, whose last index runs fastest.
    pub fn array(mut self, name: &str, shape: &[usize], values: &[f64]) -> Self {
        let size = shape.iter().try_fold(1, |size: usize, &length| size.checked_mul(length));
        let text = if size == Some(values.len()) {
            let mut text = String::new();
            write_array(&mut text, shape, values);
            Ok(text)
        } else {
            Err(format!("`{name}` has {} values, but the shape {shape:?}", values.len()))
        };
        self.texts.insert(name.into(), text);
        self
    }

    /// Adds a column of labels, which the model reads as indices.
    pub fn labels(mut self, name: &str, labels: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let labels: Vec<_> = labels.into_iter().map(|label| json!(label.as_ref())).collect();
        self.texts.insert(name.into(), Ok(json!(labels).to_string()));
        self
    }

    pub(crate) fn into_json(self) -> Result<String> {
        let mut object = String::from("{");
        for (index, (name, text)) in self.texts.into_iter().enumerate() {
            let comma = if index > 0 { ",\n" } else { "" };
            object.extend([
                comma,
                &json!(name).to_string(),
                ": ",
                &text.map_err(Error::bad_input)?,
            ]);
        }
        Ok(object + "}")
    }
}

fn write_array(text: &mut String, shape: &[usize], values: &[f64]) {
    let Some((&rows, inner)) = shape.split_first() else {
        // Stan's JSON has what is not finite in quotes.
        let quote = if values[0].is_finite() { "" } else { "\"" };
        return write!(text, "{quote}{:?}{quote}", values[0]).expect("a string takes any text");
    };
    text.push('[');
    for (index, row) in values.chunks((values.len() / rows.max(1)).max(1)).enumerate() {
        text.extend((index > 0).then_some(','));
        write_array(text, inner, row);
    }
    text.push(']');
}
