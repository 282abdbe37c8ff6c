//! Supplies what a model declares and its data only implies: sizes, and columns under other names.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Content, Data, DataError, Flaw, Variable};

/// What a model asks of its data under one name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Declared<'a> {
    /// The variable's name.
    pub name: &'a str,
    /// Whether its elements are whole numbers.
    pub is_integer: bool,
    /// For each dimension, the variable that is by itself its size, if one is.
    pub sizes: Vec<Option<&'a str>>,
}

impl<'a> Declared<'a> {
    /// A real scalar.
    pub fn new(name: &'a str) -> Self {
        Self { name, is_integer: false, sizes: Vec::new() }
    }
}

impl Data {
    /// A copy with the variables of these declarations that are absent but fixed by the rest.
    /// Each addition is a `tracing` event with the target `stan::data`.
    pub fn completed(&self, declarations: &[Declared]) -> Result<Data, DataError> {
        let mut data = self.clone();
        let absent = || declarations.iter().filter(|declared| !self.contains(declared.name));
        if absent().next().is_none() {
            return Ok(data);
        }
        let columns = SpareColumns::new(self, declarations);
        let rank = |declared: &Declared| declared.sizes.len();
        for declared in absent().filter(|declared| rank(declared) > 0) {
            let joined = || columns.numbered(declared.name).filter(|_| rank(declared) == 2);
            data.supply(declared.name, columns.spelt_like(declared.name).or_else(joined));
        }
        // R names the row numbers of a table `X` when it reads them back.
        for declared in declarations.iter().filter(|declared| rank(declared) == 2) {
            if self.variables.get(declared.name).is_some_and(|lone| lone.rows.is_some())
                && let Some((others, _)) = columns.numbered(declared.name)
            {
                let expected = "one column of this name, or numbered ones".into();
                let found = format!("both it and {others}; remove or rename one or the other");
                return Err(self.entry(declared.name)?.mismatch(&[], expected, found));
            }
        }
        data.infer_sizes(declarations)?;
        for declared in absent() {
            if !data.contains(declared.name) {
                data.supply(declared.name, columns.spelt_like(declared.name));
            }
        }
        Ok(data)
    }

    fn supply(&mut self, name: &str, found: Option<(String, Variable)>) {
        if let Some((source, variable)) = found {
            tracing::info!(target: "stan::data", "`{name}` is {source} in {}", variable.origin);
            self.variables.insert(name.to_owned(), variable);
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
                if let Content::Flawed(flaw) = &*variable.content {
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
        if self.variables.values().any(|variable| variable.rows.is_some())
            && let Some((_, user)) = unmet.iter().find(|(size, _)| !inferred.contains_key(size))
        {
            return Err(self.missing(user));
        }
        for name in declarations.iter().map(|declared| declared.name) {
            let Some(&(size, source)) = inferred.get(name) else { continue };
            let content =
                Arc::new(Content::Numbers { shape: Vec::new(), values: vec![size as f64] });
            let origin = Arc::clone(&self.variables[source].origin);
            let description = format!("{size}, from the size of `{source}`");
            self.supply(name, Some((description, Variable { origin, content, rows: None })));
        }
        Ok(())
    }
}

impl Variable {
    /// The size along one dimension, if this value can have `rank` of them.
    fn size(&self, dimension: usize, rank: usize) -> Option<usize> {
        let (Content::Numbers { shape, .. } | Content::Tuples { shape, .. }) = &*self.content
        else {
            return None;
        };
        match (self.rows, &shape[..]) {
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

type Named<'a> = (&'a str, &'a Variable);

/// The columns of tables that no declaration names exactly.
#[derive(Default)]
struct SpareColumns<'a> {
    by_spelling: FxHashMap<String, Vec<Named<'a>>>,
    by_stem: FxHashMap<String, Vec<(usize, Named<'a>)>>,
}

impl<'a> SpareColumns<'a> {
    fn new(data: &'a Data, declarations: &[Declared]) -> Self {
        let declared: FxHashSet<&str> = declarations.iter().map(|one| one.name).collect();
        let mut spare = SpareColumns::default();
        for (name, variable) in &data.variables {
            if variable.rows.is_none() || declared.contains(&**name) {
                continue;
            }
            let folded = fold(name);
            let stem = folded.trim_end_matches(|c: char| c.is_ascii_digit());
            if let Ok(number) = folded[stem.len()..].parse() {
                let columns = spare.by_stem.entry(stem.trim_end_matches('_').to_owned());
                columns.or_default().push((number, (name, variable)));
            }
            spare.by_spelling.entry(folded).or_default().push((name, variable));
        }
        // A column cannot stand for both `x` and `X`.
        let mut wanted = FxHashSet::default();
        for declared in
            declarations.iter().filter(|one| !data.contains(one.name) && !one.sizes.is_empty())
        {
            if let Some(twice) = wanted.replace(fold(declared.name)) {
                spare.by_spelling.remove(&twice);
                spare.by_stem.remove(&twice);
            }
        }
        spare
    }

    /// The one column that differs from `name` only in letter case and punctuation.
    fn spelt_like(&self, name: &str) -> Option<(String, Variable)> {
        match self.by_spelling.get(&fold(name))?[..] {
            [(column, variable)] => Some((format!("the column `{column}`"), variable.clone())),
            _ => None,
        }
    }

    /// The matrix of the columns `name1`, `name2` and so on, or `name.1`, `name_1` or `name[1]`.
    fn numbered(&self, name: &str) -> Option<(String, Variable)> {
        let mut columns = self.by_stem.get(&fold(name))?.clone();
        columns.sort_by_key(|&(number, _)| number);
        let ((start, (first, model)), (_, (last, _))) = (columns[0], columns[columns.len() - 1]);
        let in_order = columns.iter().zip(start.min(1)..).all(|(&(number, _), due)| number == due);
        let rows =
            model.rows.filter(|_| columns.iter().all(|(_, (_, one))| one.rows == model.rows))?;
        let content = Arc::new(in_order.then(|| join(&columns, rows))?);
        let variable = Variable { content, ..model.clone() };
        Some((format!("the columns `{first}` to `{last}`"), variable))
    }
}

fn join(columns: &[(usize, Named)], rows: usize) -> Content {
    let mut all = Vec::new();
    for (&(_, (_, variable)), number) in columns.iter().zip(1..) {
        let mut flaw = match &*variable.content {
            Content::Numbers { values, .. } if values.len() == rows => {
                all.push(values);
                continue;
            }
            Content::Numbers { values, .. } => Flaw::empty_cell(values.len() + 1),
            Content::Flawed(flaw) => flaw.clone(),
            Content::Tuples { .. } => unreachable!("a table holds no tuples"),
        };
        flaw.position.extend((!flaw.position.is_empty()).then_some(number));
        return Content::Flawed(flaw);
    }
    let values = (0..rows).flat_map(|row| all.iter().map(move |column| column[row])).collect();
    Content::Numbers { shape: vec![rows, columns.len()], values }
}

/// Lower case, with `_` for each run of punctuation or space inside the name.
fn fold(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}
