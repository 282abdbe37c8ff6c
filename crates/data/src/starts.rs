//! Starting values: one set or several, whose elements may be named one by one.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::content::{Content, Flaw};
use crate::entry::position;
use crate::hints::{fold, listed, near_names, quoted};
use crate::table::{Options, Table};
use crate::{Data, DataError, Format, Remark, Variable, dump, json, rectangular, text};

/// Each value of a table becomes a variable of its own, so a whole run's draws would be costly.
const MAX_TABLE_VALUES: usize = 1_000_000;

impl Data {
    /// Reads starting values: a JSON object or an array of them, an R dump of variables or of a
    /// list of lists, or a table with a row for each set. There is at least one set.
    pub fn parse_starts(text: &str, origin: &str) -> Result<Vec<Self>, DataError> {
        let text = text::checked(text, origin)?;
        match Format::of(text, origin) {
            Format::Json => json::objects(text, origin),
            Format::Dump => dump::sets(text, origin),
            Format::Rectangular => Ok(vec![rectangular::read(text, origin)?]),
            Format::Table => rows(Table::parse(text, origin, Options::default())?, origin),
        }
    }

    /// The values of these parameters, with elements such as `b[1]` or `S.1.2` gathered into
    /// arrays. Its [remarks](Self::remarks) warn of every other name.
    pub fn for_parameters(&self, parameters: &[&str]) -> Self {
        let mut data = Data { remarks: self.remarks.clone(), are_starts: true, ..Data::new() };
        let mut elements: BTreeMap<&str, Vec<Element>> = BTreeMap::new();
        let mut unknown = BTreeMap::new();
        // JAGS keeps the state of its generator among the starting values.
        for (name, variable) in self.variables.iter().filter(|one| !one.0.starts_with(".RNG.")) {
            // A table's header may differ in letter case, as it may for data.
            let find = |name: &str| {
                let mut alike = parameters
                    .iter()
                    .filter(|one| variable.rows.is_some() && fold(one) == fold(name));
                let exact = parameters.iter().find(|&&one| one == name);
                exact.or_else(|| alike.next().filter(|_| alike.next().is_none())).copied()
            };
            let (stem, indices) =
                indexed(name).map_or((&**name, None), |(stem, indices)| (stem, Some(indices)));
            match (indices.zip(find(stem)), find(name)) {
                (Some((indices, stem)), _) if !parameters.contains(&&**name) => {
                    elements.entry(stem).or_default().push((indices, variable));
                }
                (_, Some(name)) => data.insert(name.to_owned(), variable.clone()),
                _ => unknown.extend((!variable.is_container).then_some((stem, &variable.origin))),
            }
        }
        for (name, elements) in elements {
            let origin = Arc::clone(&elements[0].1.origin);
            data.add(name.to_owned(), &origin, gather(elements).unwrap_or_else(Content::Flawed));
        }
        if let Some(origin) = unknown.values().next() {
            let unset = || parameters.iter().copied().filter(|name| !data.contains(name));
            let near: Vec<&str> =
                unknown.keys().flat_map(|name| near_names(name, unset())).collect();
            let hint = near.first().map(|name| format!("; did you mean {}?", quoted(name)));
            let message = format!(
                "{origin}: no parameter is called {}, so that starting value is not used{}",
                listed(unknown.keys().copied()).replace("`, `", "` or `"),
                hint.unwrap_or_default()
            );
            data.remarks.push(Remark::warning("unknown_start", message));
        }
        data
    }
}

type Element<'a> = (Vec<usize>, &'a Variable);

/// The name and the indices in `S[1, 2]`, `S[1][2]` or `S.1.2`.
fn indexed(key: &str) -> Option<(&str, Vec<usize>)> {
    let (name, rest) = key.split_once('[').or_else(|| key.split_once('.'))?;
    let indices = rest.split(['[', ']', ',', '.', ' ']).filter(|index| !index.is_empty());
    let indices: Vec<usize> = indices.map(|index| index.parse().ok()).collect::<Option<_>>()?;
    (!indices.is_empty()).then_some((name.trim_end(), indices))
}

/// The smallest array that holds these elements. Any others are missing.
fn gather(mut elements: Vec<Element>) -> Result<Content, Flaw> {
    elements.sort_by(|a, b| a.0.cmp(&b.0));
    let mut shape = elements[0].0.clone();
    for (indices, _) in &elements {
        if indices.len() != shape.len() || indices.contains(&0) {
            let expected = "as many indices as the other elements have, counted from 1";
            return Err(Flaw::new(indices, expected, "these"));
        }
        shape.iter_mut().zip(indices).for_each(|(size, &index)| *size = index.max(*size));
    }
    let absent =
        |at| Flaw::new(&position(&shape, at), "a value, as other elements have one", "none");
    let count = shape.iter().copied().fold(1, usize::saturating_mul);
    if count > elements.len().max(MAX_TABLE_VALUES) {
        return Err(Flaw::new(&shape, "a value for the elements before it", "few"));
    }
    let (mut values, mut gap) = (Vec::new(), None);
    for (indices, variable) in &elements {
        let at = indices.iter().zip(&shape).fold(0, |at, (index, size)| at * size + index - 1);
        let content = &*variable.content;
        let Some((_, &[value])) = content.array() else {
            let found =
                content.flaw().filter(|flaw| !flaw.is_gap).map_or("an array", |flaw| &flaw.found);
            return Err(Flaw::new(indices, "a single number", found));
        };
        if at < values.len() {
            return Err(Flaw::new(indices, "one value", "two"));
        }
        gap = gap.or_else(|| (at > values.len()).then(|| absent(values.len())));
        gap = gap.or_else(|| content.flaw().map(|flaw| Flaw::gap(indices, &flaw.found)));
        values.resize(at, f64::NAN);
        values.push(value);
    }
    gap = gap.or_else(|| (count > values.len()).then(|| absent(values.len())));
    values.resize(count, f64::NAN);
    Ok(Content::numbers(shape, values, gap))
}

fn rows(table: Table, origin: &str) -> Result<Vec<Data>, DataError> {
    let (rows, remarks) = (table.rows()?, table.remarks.clone());
    let columns = table.into_series()?;
    if rows * columns.len() > MAX_TABLE_VALUES {
        let problem = format!(
            "a table may hold {MAX_TABLE_VALUES} starting values; keep a row for each chain"
        );
        return Err(DataError::unusable(origin, problem));
    }
    let origin = Arc::from(origin);
    let set = |row: usize| {
        let mut data = Data { remarks: remarks.clone(), ..Data::new() };
        for (name, values) in &columns {
            let content = match values {
                Some(values) => {
                    let gap = || Flaw::gap(&[], format!("a missing value in row {}", row + 1));
                    Content::numbers(Vec::new(), vec![values[row]], values[row].is_nan().then(gap))
                }
                None => Content::flawed("a number", format!("text in row {}", row + 1)),
            };
            data.add_column(name.clone(), &origin, content, 1);
        }
        data
    };
    Ok((0..rows).map(set).collect())
}
