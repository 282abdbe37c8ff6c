//! The named values that the readers fill and a model draws on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::content::{Content, Labels};
use crate::{Coding, DataError, Entry, Remark, column, hints};

/// The deepest nesting of values, which bounds the readers' recursion.
pub(crate) const MAX_DEPTH: usize = 64;
/// What messages call the origin of arrays that were passed in.
pub(crate) const IN_MEMORY: &str = "the data";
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
    pub(crate) variables: BTreeMap<String, Variable>,
    pub(crate) margins: Vec<Margin>,
    pub(crate) remarks: Vec<Remark>,
    pub(crate) codings: Vec<Coding>,
    /// The codes that labels were given for an earlier fit, and must get again.
    pub(crate) earlier_codings: Vec<Coding>,
    /// Whether these are starting values, and not observations.
    pub(crate) are_starts: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) origin: Arc<str>,
    pub(crate) content: Arc<Content>,
    /// For a column, the number of rows in its table. Empty cells at its foot are not in `content`.
    pub(crate) rows: Option<usize>,
    /// A JSON object with the keys `"1"` and `"2"` is a column or, if so declared, this.
    pub(crate) tuple: Option<Arc<Content>>,
    /// What the numbers count, if the file has dates or times.
    pub(crate) unit: Option<&'static str>,
    /// Whether this only holds other variables, as a data frame does.
    pub(crate) is_container: bool,
}

impl Variable {
    pub(crate) fn new(origin: &Arc<str>, content: Content) -> Self {
        let (origin, content) = (Arc::clone(origin), Arc::new(content));
        Self { origin, content, rows: None, tuple: None, unit: None, is_container: false }
    }
}

/// Names around a table that are no variables: those of its rows, or the cells of its title.
#[derive(Clone, Debug)]
pub(crate) struct Margin {
    pub(crate) origin: Arc<str>,
    /// Where such a name is, to explain why a model does not find it.
    pub(crate) place: &'static str,
    pub(crate) labels: Arc<Labels>,
}

impl Data {
    /// No variables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one variable to an array whose last index runs fastest, replacing any earlier value.
    /// A scalar has an empty `shape`. To a BUGS model, NaN is a missing value.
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
        let (name, tuple, is_start) = (name.to_owned(), tuple.as_deref(), self.are_starts);
        Ok(Entry { name, origin, content, tuple, rows: *rows, is_start })
    }

    pub(crate) fn missing(&self, name: &str) -> DataError {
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
    pub(crate) fn add(&mut self, name: String, origin: &Arc<str>, content: Content) {
        self.insert(name, Variable::new(origin, content));
    }

    pub(crate) fn add_column(
        &mut self,
        name: String,
        origin: &Arc<str>,
        content: Content,
        rows: usize,
    ) {
        match content {
            Content::Words(words) if is_row_name(&name) => self.add_row_names(origin, words.labels),
            _ if is_row_name(&name) => {}
            _ if content.array().is_some_and(|(shape, _)| shape.len() > 1) => {
                self.add(name, origin, content)
            }
            _ => self.insert(name, Variable { rows: Some(rows), ..Variable::new(origin, content) }),
        }
    }

    /// It gives way to a variable of its name, as when the data frame `y` has a column `y`.
    pub(crate) fn add_container(&mut self, name: String, origin: &Arc<str>, found: &str) {
        let variable = Variable::new(origin, Content::flawed("numbers", found));
        self.variables.entry(name).or_insert(Variable { is_container: true, ..variable });
    }

    pub(crate) fn add_row_names(&mut self, origin: &Arc<str>, labels: Labels) {
        self.add_margin(origin, NAMES_A_ROW, labels);
    }

    pub(crate) fn add_margin(&mut self, origin: &Arc<str>, place: &'static str, labels: Labels) {
        self.margins.push(Margin { origin: Arc::clone(origin), place, labels: Arc::new(labels) });
    }

    pub(crate) fn insert(&mut self, name: String, mut variable: Variable) {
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

/// The names that R, jsonlite and pandas give to a column of row names.
pub(crate) fn is_row_name(name: &str) -> bool {
    name.is_empty() || name == "_row" || name.starts_with("Unnamed: 0")
}
