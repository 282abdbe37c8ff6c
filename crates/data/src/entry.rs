//! One variable of the data, checked against the sizes and type that the model declares.

use crate::DataError;
use crate::content::{Content, Flaw};

/// A variable, or a slot of a tuple in one, with what a message needs to name it.
pub struct Entry<'a> {
    pub(crate) name: String,
    pub(crate) origin: &'a str,
    pub(crate) content: &'a Content,
    /// The same as a tuple, where the text could be either.
    pub(crate) tuple: Option<&'a Content>,
    /// For a column, the number of rows in its table.
    pub(crate) rows: Option<usize>,
    pub(crate) is_start: bool,
}

impl<'a> Entry<'a> {
    /// The values of a real array of this shape, last index fastest.
    pub fn reals(&self, declared: &[usize]) -> Result<&'a [f64], DataError> {
        let Content::Numbers { shape, values } = self.content else {
            return Err(self.refusal(declared, "number"));
        };
        match (self.rows, declared, &values[..]) {
            _ if fits(shape, declared) => Ok(values),
            // A table can hold a scalar only by repeating it or by leaving cells empty.
            (Some(_), [], [first, rest @ ..]) if rest.iter().all(|x| x == first) => {
                Ok(&values[..1])
            }
            (Some(rows), &[size], _) if values.len() < size.min(rows) => {
                Err(self.flaw(&Flaw::empty_cell(values.len() + 1)))
            }
            _ => Err(self.refusal(declared, "number")),
        }
    }

    /// The shape and the values, last index fastest, for a language that has missing values. Those
    /// are NaN. A factor gives its codes, and a column with only a first cell is a scalar.
    pub fn with_gaps(&self) -> Result<(Vec<usize>, Vec<f64>), DataError> {
        if let Content::Words(words) = self.content
            && let Some(codes) = words.codes()
        {
            return Ok((vec![codes.len()], codes));
        }
        let Some((shape, values)) = self.content.array() else {
            return Err(match self.content.flaw() {
                Some(flaw) => self.flaw(flaw),
                None => self.mismatch(&[], "numbers".into(), "tuples".into()),
            });
        };
        let (mut shape, mut values) = (shape.to_vec(), values.to_vec());
        if let (Some(rows), [filled]) = (self.rows, &mut shape[..])
            && *filled != 1
        {
            *filled = rows;
            values.resize(rows, f64::NAN);
        }
        Ok((shape, values))
    }

    /// As [`Self::reals`], for values that must be Stan's 32-bit integers.
    pub fn integers(&self, declared: &[usize]) -> Result<&'a [f64], DataError> {
        let values = self.reals(declared)?;
        let Some(at) = values.iter().position(|&x| f64::from(x as i32) != x) else {
            return Ok(values);
        };
        let expected = if values[at].fract() == 0.0 {
            format!("an integer from {} to {}", i32::MIN, i32::MAX)
        } else {
            "an integer".into()
        };
        Err(self.mismatch(&position(declared, at), expected, format!("{:?}", values[at])))
    }

    /// The slots of each tuple in an array of this shape, last index fastest.
    pub fn tuples(&self, declared: &[usize], slots: usize) -> Result<Vec<Vec<Self>>, DataError> {
        let items = match self.tuple.unwrap_or(self.content) {
            Content::Tuples { shape, items } if fits(shape, declared) => items,
            Content::Numbers { shape, values } if values.is_empty() && fits(shape, declared) => {
                return Ok(Vec::new());
            }
            Content::Flawed(flaw) => return Err(self.flaw(flaw)),
            _ => return Err(self.refusal(declared, "tuple")),
        };
        let tuple = |(at, item): (usize, &'a Vec<Content>)| {
            let position = position(declared, at);
            if item.len() != slots {
                let expected = format!("a tuple of {slots} values");
                return Err(self.mismatch(&position, expected, format!("one of {}", item.len())));
            }
            let name = self.element(&position);
            let slot = |(content, slot): (&'a Content, usize)| Self {
                name: format!("{name}.{slot}"),
                origin: self.origin,
                content,
                tuple: None,
                rows: None,
                is_start: self.is_start,
            };
            Ok(item.iter().zip(1..).map(slot).collect())
        };
        items.iter().enumerate().map(tuple).collect()
    }

    /// An error about a part of this variable, such as `y[2]`, that breaks a constraint.
    pub fn violation(&self, element: String, expected: String, found: String) -> DataError {
        let origin = self.origin.to_owned();
        DataError::Mismatch { origin, element, expected, found, is_missing: false }
    }

    /// An error about the element at `position`, whose indices count from 1.
    pub(crate) fn mismatch(
        &self,
        position: &[usize],
        expected: String,
        found: String,
    ) -> DataError {
        self.violation(self.element(position), expected, found)
    }

    pub(crate) fn flaw(&self, flaw: &Flaw) -> DataError {
        let Flaw { position, expected, found, is_gap } = flaw.clone();
        let (origin, element) = (self.origin.to_owned(), self.element(&position));
        let is_missing = is_gap && !self.is_start;
        DataError::Mismatch { origin, element, expected, found, is_missing }
    }

    fn element(&self, position: &[usize]) -> String {
        match position {
            [] => self.name.clone(),
            _ => format!("{}{position:?}", self.name),
        }
    }

    fn refusal(&self, declared: &[usize], noun: &str) -> DataError {
        let found = match self.content {
            Content::Numbers { shape, .. } => describe(shape, "number"),
            Content::Tuples { shape, .. } => describe(shape, "tuple"),
            Content::Words(words) => return self.flaw(&words.flaw),
            Content::Gapped { flaw, .. } => return self.flaw(flaw),
            Content::Flawed(flaw) => return self.flaw(flaw),
        };
        self.mismatch(&[], describe(declared, noun), found)
    }
}

/// JSON cannot give the sizes of an empty array. R does not tell a scalar from an array of one, and
/// turns a single row or column into a vector and back without notice.
fn fits(found: &[usize], declared: &[usize]) -> bool {
    let long = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&size| size != 1));
    let is_same_line = || long(found).len() <= 1 && long(found) == long(declared);
    found == declared
        || (found.contains(&0) && declared.contains(&0))
        || (found.len() != declared.len() && is_same_line())
}

/// The indices, from 1, of the element at `offset` when the last index runs fastest.
pub(super) fn position(shape: &[usize], mut offset: usize) -> Vec<usize> {
    let mut indices = vec![0; shape.len()];
    for (index, size) in indices.iter_mut().zip(shape).rev() {
        *index = offset % size + 1;
        offset /= size;
    }
    indices
}

fn describe(shape: &[usize], noun: &str) -> String {
    match shape {
        [] => format!("a single {noun}"),
        [0] => "an empty array".into(),
        [1] => format!("an array of 1 {noun}"),
        _ => {
            let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
            format!("an array of {} {noun}s", sizes.join(" by "))
        }
    }
}
