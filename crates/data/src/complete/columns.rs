//! Columns that serve a declaration under another name, alone or side by side as a matrix.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::content::{Content, Flaw};
use crate::hints::{fold, listed, quoted};
use crate::{Data, Declared, Variable};

type Named<'a> = (&'a str, &'a Variable);

/// A variable, and the columns that it was made from.
pub(super) struct Found<'a> {
    pub columns: Vec<&'a str>,
    pub variable: Variable,
}

impl Found<'_> {
    pub fn describe(&self) -> String {
        match self.columns[..] {
            [first, .., last] => format!("the columns {} to {}", quoted(first), quoted(last)),
            _ => format!("the column {}", listed(self.columns.iter().copied())),
        }
    }
}

/// The columns of tables that no declaration names exactly.
#[derive(Default)]
pub(super) struct SpareColumns<'a> {
    by_spelling: FxHashMap<String, Vec<Named<'a>>>,
    by_stem: FxHashMap<String, Vec<(usize, Named<'a>)>>,
}

impl<'a> SpareColumns<'a> {
    pub fn new(data: &'a Data, declarations: &[Declared]) -> Self {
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
    pub fn spelt_like(&self, name: &str) -> Option<Found<'a>> {
        match self.by_spelling.get(&fold(name))?[..] {
            [(column, variable)] => {
                Some(Found { columns: vec![column], variable: variable.clone() })
            }
            _ => None,
        }
    }

    /// The matrix of the columns `name1`, `name2` and so on, or `name.1`, `name_1` or `name[1]`.
    pub fn numbered(&self, name: &str) -> Option<Found<'a>> {
        let mut columns = self.by_stem.get(&fold(name))?.clone();
        columns.sort_by_key(|&(number, _)| number);
        let names: Vec<&str> = columns.iter().map(|&(_, (name, _))| name).collect();
        let (start, (_, model)) = columns[0];
        let in_order = columns.iter().zip(start.min(1)..).all(|(&(number, _), due)| number == due);
        let rows =
            model.rows.filter(|_| columns.iter().all(|(_, (_, one))| one.rows == model.rows))?;
        let content = if in_order {
            join(&columns, rows)
        } else {
            Content::flawed(
                "columns numbered from 1 or 0 without gaps",
                listed(names.iter().copied()),
            )
        };
        let variable = Variable { content: Arc::new(content), tuple: None, ..model.clone() };
        Some(Found { columns: names, variable })
    }
}

fn join(columns: &[(usize, Named)], rows: usize) -> Content {
    let (mut all, mut gap) = (Vec::new(), None);
    for (&(_, (_, variable)), number) in columns.iter().zip(1..) {
        let mut flaw = match &*variable.content {
            Content::Numbers { values, .. } if values.len() == rows => None,
            Content::Numbers { values, .. } => Some(Flaw::empty_cell(values.len() + 1)),
            Content::Words(words) if words.is_factor => {
                Some(Flaw::new(&[1], "a number", "a factor"))
            }
            other => Some(other.flaw().expect("a column holds no tuples").clone()),
        };
        flaw.iter_mut()
            .filter(|flaw| !flaw.position.is_empty())
            .for_each(|flaw| flaw.position.push(number));
        let Some((_, values)) = variable.content.array() else {
            return Content::Flawed(flaw.expect("only numbers have none"));
        };
        gap = gap.or(flaw);
        all.push(values);
    }
    let row = |row| all.iter().map(move |column| column.get(row).copied().unwrap_or(f64::NAN));
    Content::numbers(vec![rows, columns.len()], (0..rows).flat_map(row).collect(), gap)
}
