//! Supplies what a model declares and its data only implies: sizes, columns under other names,
//! and codes for labels.

mod columns;
mod indices;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::columns::{Found, SpareColumns};
use crate::content::Content;
use crate::hints::listed;
use crate::{Data, DataError, Declared, Remark, Variable};

impl Data {
    /// A copy with the declared variables that are absent but fixed by the rest, and with codes
    /// in place of labels. Its [remarks](Self::remarks) tell of each, and of what is not used.
    pub fn completed(&self, declarations: &[Declared]) -> Result<Data, DataError> {
        let (mut data, columns) = (self.clone(), SpareColumns::new(self, declarations));
        let mut used: FxHashSet<&str> = declarations.iter().map(|one| one.name).collect();
        let absent = || declarations.iter().filter(|declared| !self.contains(declared.name));
        for declared in absent().filter(|declared| !declared.sizes.is_empty()) {
            let joined = || columns.numbered(declared.name).filter(|_| declared.sizes.len() == 2);
            used.extend(
                data.supply(declared.name, columns.spelt_like(declared.name).or_else(joined)),
            );
        }
        let matrices = || declarations.iter().filter(|declared| declared.sizes.len() == 2);
        // R names the row numbers of a table `X` when it reads them back.
        for Declared { name, .. } in matrices() {
            if self.variables.get(*name).is_some_and(|lone| lone.rows.is_some())
                && let Some(others) = columns.numbered(name)
            {
                let expected = "one column of this name, or numbered ones".into();
                let found =
                    format!("both it and {}; remove or rename one or the other", others.describe());
                return Err(self.entry(name)?.mismatch(&[], expected, found));
            }
        }
        data.code_labels(declarations)?;
        data.infer_sizes(declarations)?;
        data.count_labels(declarations)?;
        for declared in absent() {
            if !data.contains(declared.name) {
                used.extend(data.supply(declared.name, columns.spelt_like(declared.name)));
            }
        }
        let unused = self
            .variables
            .iter()
            .filter(|(name, one)| !used.contains(&***name) && !one.is_container);
        let unused: Vec<(&str, &Variable)> = unused.map(|(name, one)| (&**name, one)).collect();
        for declared in matrices() {
            let is_inferred = declared.sizes[1].is_some_and(|size| !self.contains(size));
            data.check_beside(declared, is_inferred, &unused)?;
        }
        // An index that is absent or empty is the reason that its labels gave no bound.
        for Declared { name, upper, .. } in declarations.iter().filter(|one| one.is_index) {
            if upper.is_some_and(|upper| !data.contains(upper)) {
                let entry = data.entry(name)?;
                entry.rows.map(|rows| entry.integers(&[rows])).transpose()?;
            }
        }
        data.remark_on(declarations, &unused);
        Ok(data)
    }

    /// Returns the columns that were used.
    fn supply<'a>(&mut self, name: &str, found: Option<Found<'a>>) -> Vec<&'a str> {
        let Some(found) = found else { return Vec::new() };
        let message = format!("`{name}` is {} in {}", found.describe(), found.variable.origin);
        self.remarks.push(Remark::note(message));
        self.variables.insert(name.to_owned(), found.variable);
        found.columns
    }

    fn supply_size(&mut self, name: &str, size: usize, measure: &str, source: &str) {
        let origin = Arc::clone(&self.variables[source].origin);
        let message = format!("`{name}` is {size}, from {measure} of `{source}` in {origin}");
        self.remarks.push(Remark::note(message));
        self.add(
            name.to_owned(),
            &origin,
            Content::Numbers { shape: Vec::new(), values: vec![size as f64] },
        );
    }

    /// Refuses a matrix from a table that has spare numbers, unless its width was stated.
    fn check_beside(
        &self,
        matrix: &Declared,
        is_width_inferred: bool,
        unused: &[(&str, &Variable)],
    ) -> Result<(), DataError> {
        let Some(own) = self.variables.get(matrix.name).filter(|own| own.rows.is_some()) else {
            return Ok(());
        };
        let is_beside = |other: &Variable| {
            let is_numeric = match &*other.content {
                Content::Numbers { values, .. } => !values.is_empty(),
                content => matches!(content, Content::Flawed(_) | Content::Gapped { .. }),
            };
            is_numeric && other.origin == own.origin && other.rows == own.rows
        };
        let beside: Vec<&str> =
            unused.iter().filter(|one| is_beside(one.1)).map(|one| one.0).collect();
        let (Some(width), true) = (matrix.sizes[1], is_width_inferred && !beside.is_empty()) else {
            return Ok(());
        };
        let (name, expected) = (matrix.name, "all the spare numbers of its table".into());
        let found = format!(
            "that it would leave out {}; name its columns `{name}1`, `{name}2` and so on, \
            and remove the others or give `{width}`",
            listed(beside)
        );
        Err(self.entry(name)?.mismatch(&[], expected, found))
    }

    /// Tells of dates that are used as numbers, and of variables that are not used.
    fn remark_on(&mut self, declarations: &[Declared], unused: &[(&str, &Variable)]) {
        let mut sources = FxHashSet::default();
        for Declared { name, .. } in declarations {
            let Some(variable) = self.variables.get(*name) else { continue };
            sources.insert(&variable.origin);
            self.remarks
                .extend(variable.unit.map(|unit| Remark::note(format!("`{name}` is in {unit}"))));
        }
        let mut by_origin: BTreeMap<&Arc<str>, Vec<&str>> = BTreeMap::new();
        unused.iter().for_each(|(name, one)| by_origin.entry(&one.origin).or_default().push(name));
        for (origin, names) in by_origin {
            let names = listed(names);
            self.remarks.push(match sources.contains(origin) {
                true => Remark::note(format!("the model does not use {names} in {origin}")),
                false => Remark::warning(
                    "unused_data",
                    format!("the model uses nothing of {origin}, which has {names}"),
                ),
            });
        }
    }

    /// Finds each absent int that is, alone, a size of a variable that is present.
    fn infer_sizes(&mut self, declarations: &[Declared]) -> Result<(), DataError> {
        let mut inferred: FxHashMap<&str, (usize, &str)> = FxHashMap::default();
        let mut unmet = Vec::new();
        for declared in declarations {
            let sizes = &declared.sizes;
            for (dimension, size) in sizes.iter().enumerate() {
                let Some(name) = size.filter(|size| !self.contains(size)) else { continue };
                let Some(variable) = self.variables.get(declared.name) else {
                    unmet.push((name, declared.name));
                    continue;
                };
                // Missing values leave the sizes known.
                if let (None, Some(flaw)) = (variable.content.array(), variable.content.flaw()) {
                    return Err(self.entry(declared.name)?.flaw(flaw));
                }
                let Some(found) = variable.size(dimension, sizes.len()) else { continue };
                let &mut (first, source) = inferred.entry(name).or_insert((found, declared.name));
                if first != found {
                    let expected = format!("size `{name}`, which `{source}` shows to be {first}");
                    return Err(self.entry(declared.name)?.mismatch(
                        &[],
                        expected,
                        found.to_string(),
                    ));
                }
            }
        }
        // With a table, it is the column that the user must add or rename, and not its size.
        let is_counted =
            |size: &str| self.codings.iter().any(|one| one.size.as_deref() == Some(size));
        let has_table = self.variables.values().any(|variable| variable.rows.is_some());
        unmet.retain(|(size, _)| !is_counted(size));
        if has_table
            && let Some((_, user)) = unmet.iter().find(|(size, _)| !inferred.contains_key(size))
        {
            return Err(self.missing(user));
        }
        for name in declarations.iter().map(|declared| declared.name) {
            let Some(&(size, source)) = inferred.get(name) else { continue };
            self.supply_size(name, size, "the size", source);
        }
        Ok(())
    }
}

impl Variable {
    /// The size along one dimension, if this value can have `rank` of them.
    fn size(&self, dimension: usize, rank: usize) -> Option<usize> {
        let shape = match &*self.content {
            Content::Tuples { shape, .. } => shape,
            other => other.array()?.0,
        };
        match (self.rows, shape) {
            // Empty cells at the foot of a column count, so that they are reported as missing.
            (Some(rows), _) if dimension == 0 && rank <= 2 => Some(rows),
            (Some(_), [_]) if rank == 2 => Some(1),
            (_, []) => Some(1),
            _ if shape.len() == rank || shape.len() < rank && shape.ends_with(&[0]) => {
                shape.get(dimension).copied()
            }
            _ => None,
        }
    }
}
