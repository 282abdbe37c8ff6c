//! An R object, and what its attributes make of it.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::column::Column;
use crate::content::{Content, Flaw, Labels, Words};
use crate::entry::position;
use crate::{Data, MAX_DEPTH, Variable};

/// An R object, whose first index runs fastest.
#[derive(Default)]
pub(crate) struct Object<'a> {
    /// NaN stands for each element that is no number.
    pub numbers: Vec<f64>,
    /// `None` for a bare number.
    pub shape: Option<Vec<usize>>,
    /// The offset of the first element that is neither a number nor `NA`, and what it is.
    pub flaw: Option<(usize, String)>,
    /// The offset of the first `NA`.
    pub gap: Option<usize>,
    /// Whether the last index runs fastest instead, as in WinBUGS.
    pub is_by_rows: bool,
    /// The elements that are text, with their offsets.
    pub texts: Vec<(usize, Cow<'a, str>)>,
    /// The members of a list or a data frame.
    pub members: Vec<(Option<Cow<'a, str>>, Object<'a>)>,
    pub class: Class,
}

#[derive(Default)]
pub(crate) enum Class {
    #[default]
    Plain,
    List,
    /// With its row names, if they are text.
    Frame(Labels),
    /// With its levels.
    Factor(Labels),
    /// With the unit of its numbers.
    Time(&'static str),
}

/// The attributes that bear on the values. The others are passed over unread.
pub(super) const ATTRIBUTES: [&str; 8] =
    ["dim", ".Dim", "class", "levels", ".Label", "names", ".Names", "row.names"];

const OTHER_NUMBERS: &str = "a factor whose levels are numbers other than its codes; \
    convert it to the levels or to the codes, as by `as.numeric(as.character(x))` or \
    `as.integer(x)` in R, and `x.astype(float)` or `x.cat.codes + 1` in pandas";

impl<'a> Object<'a> {
    pub fn number(number: f64) -> Self {
        Object { numbers: vec![number], ..Object::default() }
    }

    pub fn vector(numbers: Vec<f64>) -> Self {
        Object { shape: Some(vec![numbers.len()]), numbers, ..Object::default() }
    }

    pub fn flawed(found: String) -> Self {
        Object { flaw: Some((0, found)), ..Object::number(f64::NAN) }
    }

    /// Adds the elements of `part`, as `c` does.
    pub fn extend(&mut self, part: Self) {
        let length = self.numbers.len();
        self.flaw = self.flaw.take().or(part.flaw.map(|(offset, found)| (length + offset, found)));
        self.gap = self.gap.or(part.gap.map(|offset| length + offset));
        self.texts.extend(part.texts.into_iter().map(|(offset, text)| (length + offset, text)));
        self.numbers.extend(part.numbers);
    }

    /// Whether both are lists, with a member of the same name.
    pub fn shares_a_name_with(&self, other: &Self) -> bool {
        let names: FxHashSet<_> = self.members.iter().flat_map(|member| &member.0).collect();
        other.members.iter().flat_map(|member| &member.0).any(|name| names.contains(name))
    }

    /// Applies one of the [`ATTRIBUTES`].
    pub fn set(&mut self, attribute: &str, value: Self) -> Result<(), String> {
        let texts = || value.texts.iter().map(|(_, text)| text);
        let is = |class: &str| texts().any(|text| text == class);
        match attribute {
            "dim" | ".Dim" => return self.reshape(&value.numbers),
            "names" | ".Names" => {
                self.members
                    .iter_mut()
                    .zip(texts())
                    .for_each(|(member, name)| member.0 = Some(name.clone()));
            }
            "levels" | ".Label" => self.class = Class::Factor(texts().collect()),
            "row.names" if !self.members.is_empty() => self.class = Class::Frame(texts().collect()),
            // A dump writes these bits as a double, and so loses negative values and NA.
            "class" if is("integer64") => {
                let found =
                    "an integer64, which a dump does not keep; convert it with `as.numeric`";
                *self = Object::flawed(found.into());
            }
            "class" if is("bit") || is("bitwhich") => {
                *self = Object::flawed("packed bits; convert them with `as.logical`".into());
            }
            "class" if is("Date") => self.class = Class::Time("days since 1970"),
            "class" if is("POSIXct") => self.class = Class::Time("seconds since 1970"),
            "class" if is("difftime") => self.class = Class::Time("the units of its `difftime`"),
            _ => {}
        }
        Ok(())
    }

    fn reshape(&mut self, sizes: &[f64]) -> Result<(), String> {
        let is_size = |size: &f64| (0.0..=i32::MAX.into()).contains(size) && size.fract() == 0.0;
        let count = self.numbers.len();
        if sizes.len() <= MAX_DEPTH
            && sizes.iter().all(is_size)
            && sizes.iter().product::<f64>() == count as f64
        {
            self.shape = Some(sizes.iter().map(|&size| size as usize).collect());
        } else if self.flaw.is_none() {
            let shown = &sizes[..sizes.len().min(8)];
            return Err(format!("{count} values do not fill the dimensions {shown:?}"));
        }
        Ok(())
    }

    /// Adds the object under its name, if it has one, and each named member under its own.
    pub fn add_to(mut self, data: &mut Data, origin: &Arc<str>, name: Option<&str>) {
        let rows = match std::mem::take(&mut self.class) {
            Class::List => None,
            Class::Frame(row_names) => {
                data.add_row_names(origin, row_names);
                self.members.iter().filter_map(|(_, column)| column.rows()).max()
            }
            class => {
                let variable = Object { class, ..self }.into_variable(origin);
                return name
                    .into_iter()
                    .for_each(|name| data.insert(name.to_owned(), variable.clone()));
            }
        };
        for (name, mut member) in self.members {
            let Some(name) = name else { continue };
            if matches!(member.class, Class::List | Class::Frame(_)) {
                // Only a data frame is opened further: other lists hold anything.
                if !matches!(member.class, Class::Frame(_)) {
                    member.members.clear();
                }
                member.add_to(data, origin, Some(&name));
                continue;
            }
            let is_column =
                rows.is_some() && member.shape.as_ref().is_none_or(|shape| shape.len() < 2);
            if is_column {
                member.shape = Some(vec![member.numbers.len()]);
            }
            let rows = member.rows().filter(|_| is_column);
            data.insert(name.into_owned(), Variable { rows, ..member.into_variable(origin) });
        }
        if let Some(name) = name {
            data.add_container(
                name.to_owned(),
                origin,
                if rows.is_some() { "a data frame" } else { "a list" },
            );
        }
    }

    fn rows(&self) -> Option<usize> {
        self.shape.as_ref().map_or(Some(1), |shape| shape.first().copied())
    }

    fn into_variable(self, origin: &Arc<str>) -> Variable {
        let unit = if let Class::Time(unit) = self.class { Some(unit) } else { None };
        Variable { unit, ..Variable::new(origin, self.into_content()) }
    }

    fn into_content(self) -> Content {
        let shape = self.shape.unwrap_or_default();
        if shape.len() < 2 && !self.texts.is_empty() {
            return labels(self.numbers.len(), &self.texts);
        }
        let at = |offset: usize| match self.is_by_rows {
            true => position(&shape, offset),
            false => {
                let reversed = Vec::from_iter(shape.iter().copied().rev());
                position(&reversed, offset).into_iter().rev().collect()
            }
        };
        if let Some((offset, found)) = self.flaw {
            return Content::Flawed(Flaw::new(&at(offset), "a number", found));
        }
        let gap = self.gap.map(|offset| Flaw::gap(&at(offset), "a missing value (NA)"));
        let values = match self.class {
            Class::Factor(levels) if shape.len() < 2 && gap.is_none() => {
                return factor(&self.numbers, levels);
            }
            Class::Factor(levels) if shape.len() < 2 && levels.are_other_numbers() => {
                return Content::flawed("numbers", OTHER_NUMBERS);
            }
            _ if self.is_by_rows => self.numbers,
            _ => last_index_fastest(self.numbers, &shape),
        };
        Content::numbers(shape, values, gap)
    }
}

/// In a vector of text, R writes nothing else but `NA`.
fn labels(length: usize, texts: &[(usize, Cow<str>)]) -> Content {
    let (mut column, mut texts) = (Column::default(), texts.iter().peekable());
    for row in 0..length {
        match texts.next_if(|(offset, _)| *offset == row) {
            Some((_, text)) if !text.is_empty() => column.push_text(text, None),
            Some(_) => column.push_missing("\"\"", None),
            None => column.push_missing("NA", None),
        }
    }
    column.finish()
}

fn factor(codes: &[f64], mut labels: Labels) -> Content {
    let levels = labels.levels().len();
    let is_level = |code: &f64| (1.0..=levels as f64).contains(code) && code.fract() == 0.0;
    if labels.codes.len() != levels || !codes.iter().all(is_level) {
        return Content::flawed("a factor whose codes stand for distinct levels", "another");
    }
    labels.codes = codes.iter().map(|&code| code as usize - 1).collect();
    let flaw = Flaw::new(&[], "numbers", OTHER_NUMBERS);
    Content::Words(Box::new(Words { labels, is_factor: true, flaw, gap: None }))
}

pub(crate) fn last_index_fastest(numbers: Vec<f64>, shape: &[usize]) -> Vec<f64> {
    if shape.len() < 2 || numbers.is_empty() {
        return numbers;
    }
    let (mut offsets, mut stride) = (vec![0], 1);
    for &size in shape.iter().filter(|&&size| size > 1) {
        offsets =
            offsets.iter().flat_map(|base| (0..size).map(move |i| base + i * stride)).collect();
        stride *= size;
    }
    offsets.into_iter().map(|offset| numbers[offset]).collect()
}
