//! Which rows come first, and which stand for others when there is no room for all.
//!
//! People publish scalars and short vectors. A long variable matters by its worst element.

use std::collections::HashMap;

use mcmc_diag::Degeneracy;

use crate::Row;

/// A variable with more elements is long: a year's months are not.
const SHORT: usize = 12;

/// A row that is shown, and the elements that it is the worst of, itself among them.
pub(crate) struct Entry<'a> {
    pub row: &'a Row,
    pub stands_for: Vec<&'a Row>,
}

/// The name of the variable that a row is an element of.
fn variable(row: &Row) -> &str {
    row.summary.name.split('[').next().unwrap_or_default()
}

/// The rows by variable: the short ones, the long ones, and last the sampler's, such as `lp__`.
fn variables(rows: &[Row]) -> Vec<Vec<&Row>> {
    let (mut places, mut all) = (HashMap::new(), Vec::<Vec<&Row>>::new());
    for row in rows {
        let place = *places.entry(variable(row)).or_insert(all.len());
        all.resize_with(all.len().max(place + 1), Vec::new);
        all[place].push(row);
    }
    all.sort_by_key(|own| (variable(own[0]).ends_with("__"), own.len() > SHORT));
    all
}

fn worst<'a>(rows: &[&'a Row]) -> &'a Row {
    rows.iter().copied().min_by(|a, b| a.worst_first(b)).expect("a variable has an element")
}

/// At most `most` entries. If the rows are more, long variables are folded, and the constants within
/// short ones, such as the diagonal of a correlation matrix, are left out.
pub(crate) fn digest(rows: &[Row], most: usize) -> Vec<Entry<'_>> {
    let (mut all, fits) = (variables(rows), rows.len() <= most);
    if all.len() > most {
        // What falls short is never crowded out by what passes.
        let mut places: Vec<usize> = (0..all.len()).collect();
        let short: Vec<_> = all.iter().map(|own| Some(worst(own))).collect();
        let short = |at: usize| short[at].filter(|row| row.shortfall.is_some());
        places.sort_by(|&a, &b| match (short(a), short(b)) {
            (Some(a), Some(b)) => a.worst_first(b),
            (a, b) => b.is_some().cmp(&a.is_some()),
        });
        places.truncate(most);
        places.sort_unstable();
        all = places.into_iter().map(|at| std::mem::take(&mut all[at])).collect();
    }
    let is_telling = |row: &&Row| {
        row.shortfall.is_some() || row.summary.degeneracy != Some(Degeneracy::Constant)
    };
    for own in all.iter_mut().filter(|own| !fits && own.len() <= SHORT) {
        if own.iter().any(is_telling) {
            own.retain(is_telling);
        }
    }
    let (mut room, mut is_whole) = (most - all.len(), vec![false; all.len()]);
    let mut shortest: Vec<usize> = (0..all.len()).collect();
    shortest.sort_by_key(|&at| all[at].len());
    for at in shortest {
        // A vector of parameters may be a regression's coefficients.
        let is_vector = all[at][0].is_parameter && !all[at][0].summary.name.contains(',');
        if (fits || is_vector || all[at].len() <= SHORT) && all[at].len() - 1 <= room {
            (room, is_whole[at]) = (room - (all[at].len() - 1), true);
        }
    }
    let entries = all.into_iter().zip(is_whole).flat_map(|(own, is_whole)| match is_whole {
        true => own.into_iter().map(|row| Entry { row, stands_for: Vec::new() }).collect(),
        false => vec![Entry { row: worst(&own), stands_for: own }],
    });
    entries.collect()
}

/// The rows of the [`digest`], and the worst of the rest as far as there is room, in its order.
pub(crate) fn leading(rows: &[Row], most: usize) -> Vec<&Row> {
    let mut ordered = variables(rows).concat();
    if ordered.len() > most {
        let mut first: Vec<usize> = digest(rows, most).iter().map(|one| one.row.column).collect();
        first.sort_unstable();
        let is_later = |row: &Row| first.binary_search(&row.column).is_err();
        let mut places: Vec<(usize, bool, &Row)> =
            ordered.iter().enumerate().map(|(at, &row)| (at, is_later(row), row)).collect();
        places.sort_by(|a, b| a.1.cmp(&b.1).then_with(|| a.2.worst_first(b.2)));
        places.truncate(most);
        places.sort_by_key(|place| place.0);
        ordered = places.into_iter().map(|place| place.2).collect();
    }
    ordered
}
