//! Data and starting values from memory.

mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Data;
use crate::dump::object::{Class, Object};

/// Named arrays from memory. They become text, with every bit, only where they must be kept.
///
/// A name that is given again takes the later value. Clones share their numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Values {
    items: BTreeMap<String, Arc<Item>>,
    /// The names of the rows, which may be none, if these are the columns of a table.
    table: Option<Arc<[String]>>,
}

#[derive(Debug, PartialEq, Eq)]
enum Item {
    /// The numbers are bits, so that NaN equals itself. With gaps, it is a missing value.
    Numbers {
        shape: Vec<usize>,
        bits: Vec<u64>,
        has_gaps: bool,
    },
    Labels(Vec<Option<String>>),
    Factor {
        levels: Vec<String>,
        codes: Vec<Option<usize>>,
    },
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

    /// Adds an array or a matrix, whose last index runs fastest. NaN is a number to a Stan model,
    /// and a missing value to a BUGS model.
    pub fn array(self, name: &str, shape: &[usize], values: &[f64]) -> Self {
        self.numbers(name, shape, values, false)
    }

    /// The same where NaN is a missing value in any language, so that a Stan model refuses it.
    pub fn array_with_gaps(self, name: &str, shape: &[usize], values: &[f64]) -> Self {
        self.numbers(name, shape, values, true)
    }

    fn numbers(self, name: &str, shape: &[usize], values: &[f64], has_gaps: bool) -> Self {
        let bits = values.iter().map(|value| value.to_bits()).collect();
        self.with(name, Item::Numbers { shape: shape.into(), bits, has_gaps })
    }

    /// Adds a column of labels, which the model reads as indices.
    pub fn labels(self, name: &str, labels: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.optional_labels(name, labels.into_iter().map(Some))
    }

    /// The same where `None` is a missing label.
    pub fn optional_labels<S: AsRef<str>>(
        self,
        name: &str,
        labels: impl IntoIterator<Item = Option<S>>,
    ) -> Self {
        let labels = labels.into_iter().map(|label| Some(label?.as_ref().to_owned()));
        self.with(name, Item::Labels(labels.collect()))
    }

    /// Adds a column of categories, which keep their order and count even where unused. Each code
    /// is a place among the `levels`, from 0, or `None` for a missing value.
    pub fn factor(
        self,
        name: &str,
        levels: impl IntoIterator<Item: AsRef<str>>,
        codes: impl IntoIterator<Item = Option<usize>>,
    ) -> Self {
        let levels = levels.into_iter().map(|level| level.as_ref().to_owned()).collect();
        self.with(name, Item::Factor { levels, codes: codes.into_iter().collect() })
    }

    /// Makes them the columns of a table, which a model finds as it would in a CSV file.
    pub fn as_table(self) -> Self {
        Self { table: Some(self.table.unwrap_or_default()), ..self }
    }

    /// The same for a table whose rows have names, by which data by group are put in order.
    pub fn row_names(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().to_owned());
        Self { table: Some(names.collect()), ..self }
    }

    fn with(mut self, name: &str, item: Item) -> Self {
        self.items.insert(name.into(), Arc::new(item));
        self
    }

    /// The numbers and labels in all of them.
    pub fn count(&self) -> usize {
        let count = |item: &Arc<Item>| match &**item {
            Item::Numbers { bits, .. } => bits.len(),
            Item::Labels(labels) => labels.len(),
            Item::Factor { codes, .. } => codes.len(),
        };
        self.items.values().map(count).sum()
    }

    /// Refuses an array that does not fill its shape, which no other method takes.
    pub fn check(&self) -> Result<(), String> {
        for (name, item) in &self.items {
            let Item::Numbers { shape, bits, .. } = &**item else { continue };
            let size = shape.iter().try_fold(1, |size: usize, &length| size.checked_mul(length));
            if size != Some(bits.len()) {
                return Err(format!("`{name}` has {} values, but the shape {shape:?}", bits.len()));
            }
        }
        Ok(())
    }

    /// The variables that reading their [text](Self::text) would give. Messages name `origin`.
    pub fn to_data(&self, origin: &str) -> Data {
        let members = self.items.iter().map(|(name, item)| (Some(name.into()), item.object()));
        let class = match &self.table {
            Some(row_names) => Class::Frame(row_names.iter().collect()),
            None => Class::List,
        };
        let mut data = Data::new();
        let whole = Object { members: members.collect(), class, ..Object::default() };
        whole.add_to(&mut data, &origin.into(), None);
        data
    }
}

impl Item {
    fn object(&self) -> Object<'_> {
        match self {
            Self::Numbers { shape, bits, has_gaps } => {
                let numbers = Vec::from_iter(bits.iter().copied().map(f64::from_bits));
                let gap = numbers.iter().position(|number| *has_gaps && number.is_nan());
                let shape = (!shape.is_empty()).then(|| shape.clone());
                Object { numbers, shape, gap, is_by_rows: true, ..Object::default() }
            }
            Self::Labels(labels) => {
                let texts = labels.iter().enumerate();
                let texts = texts.filter_map(|(row, label)| Some((row, label.as_ref()?.into())));
                let gap = labels.iter().position(Option::is_none);
                let blank = Object::vector(vec![f64::NAN; labels.len()]);
                Object { texts: texts.collect(), gap, ..blank }
            }
            Self::Factor { levels, codes } => {
                let numbers = Object::vector(codes.iter().map(from_one).collect());
                let gap = codes.iter().position(Option::is_none);
                Object { class: Class::Factor(levels.iter().collect()), gap, ..numbers }
            }
        }
    }
}

/// A factor's code as R has it.
fn from_one(code: &Option<usize>) -> f64 {
    code.map_or(f64::NAN, |code| code as f64 + 1.0)
}
