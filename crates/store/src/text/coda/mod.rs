//! CODA files. A chain's file has an iteration and a value on each line, one variable after
//! another, and an index gives each variable's lines.

mod files;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use files::{Files, chains_in, is_like_chain};
use mcmc_core::algorithm::Notice;
use mcmc_data::hints::listed;
use mcmc_data::text::with_line_feeds;
use mcmc_diag::Column;

use super::Table;
use crate::{Error, Result};

/// A chain that was saved this long before the first may be left from a run with more chains.
const STALE: Duration = Duration::from_secs(60);

/// A line of the index.
struct Entry {
    name: String,
    /// Counted from 0.
    rows: Range<usize>,
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        fn last_count(text: &str) -> Option<(&str, usize)> {
            let (rest, word) = text.trim_end().rsplit_once(char::is_whitespace)?;
            Some((rest, count(word)?))
        }
        let (rest, last) = last_count(line)?;
        let (name, first) = last_count(rest)?;
        let name = name.trim().trim_matches('"');
        let is_name = !name.is_empty() && !name.starts_with(|first: char| first.is_ascii_digit());
        (is_name && (1..=last).contains(&first))
            .then(|| Self { name: name.into(), rows: first - 1..last })
    }
}

/// R writes 100000 as `1e+05`.
fn count(word: &str) -> Option<usize> {
    word.parse().ok().filter(|&x: &f64| x == x as usize as f64).map(|x| x as usize)
}

/// Each chain with its file.
pub(crate) fn read(Files { index, chains }: Files) -> Result<Vec<(PathBuf, Table)>> {
    let refuse = |reason: String| Error::Table { path: index.clone(), reason };
    let expected = "a name, its first line and its last";
    let entries = parse_lines(&index, expected, Entry::parse)?;
    let mut seen = HashSet::new();
    if let Some(entry) = entries.iter().find(|entry| !seen.insert(&entry.name)) {
        return Err(refuse(format!("it lists {} twice", listed([&*entry.name]))));
    }
    let mut ordered = Vec::from_iter(&entries);
    ordered.sort_by_key(|entry| entry.rows.start);
    if let Some(pair) = ordered.windows(2).find(|pair| pair[0].rows.end > pair[1].rows.start) {
        let [one, next] = [pair[0], pair[1]].map(|entry| listed([&*entry.name]));
        return Err(refuse(format!("the lines of {one} and {next} overlap")));
    }
    let saved = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let Some(first_saved) = chains.first().map(|(_, first)| saved(first)) else {
        return Err(refuse(
            "no chain is beside this CODA index; those of `CODAindex.txt` are called \
             `CODAchain1.txt` or `CODA1.txt`, and so on"
                .into(),
        ));
    };
    let chain = |(number, path): (u32, PathBuf)| {
        let mut table = read_chain(&path, number, &entries, &index)?;
        if saved(&path).zip(first_saved).is_some_and(|(own, first)| own + STALE < first) {
            let message = format!(
                "{} is older than the first chain's file, and may be left from another run.",
                path.display()
            );
            table.notices.push(Notice::new("stale_chain", message));
        }
        Ok((path, table))
    };
    chains.into_iter().map(chain).collect()
}

/// What each line that is not blank holds.
fn parse_lines<T>(path: &Path, expected: &str, parse: fn(&str) -> Option<T>) -> Result<Vec<T>> {
    let text = mcmc_data::text::read(path, isize::MAX as usize).map_err(Error::reading(path))?;
    let parsed = |(line, number): (&str, usize)| {
        parse(line).ok_or_else(|| Error::Table {
            path: path.to_owned(),
            reason: format!("line {number}: expected {expected}, found {}", listed([line.trim()])),
        })
    };
    let text = with_line_feeds(&text);
    text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).map(parsed).collect()
}

fn parse_draw(line: &str) -> Option<(usize, f64)> {
    let (iteration, value) = line.trim().split_once(char::is_whitespace)?;
    let value = match value.trim_start() {
        "NA" => f64::NAN,
        number => number.parse().ok()?,
    };
    Some((count(iteration)?, value))
}

/// Keeps the iterations at which every variable was monitored, since only those are joint draws.
fn read_chain(path: &Path, number: u32, entries: &[Entry], index: &Path) -> Result<Table> {
    let refuse = |reason: String| Error::Table { path: path.to_owned(), reason };
    let rows = parse_lines(path, "an iteration and a number with a decimal point", parse_draw)?;
    let listed_rows = entries.iter().map(|entry| entry.rows.end).max().unwrap_or(0);
    if rows.len() != listed_rows {
        return Err(refuse(format!(
            "it has {} lines, and {} lists {listed_rows}; it is cut short, or of another run",
            rows.len(),
            index.display()
        )));
    }
    let mut monitors = HashMap::<usize, usize>::new();
    for Entry { name, rows: own } in entries {
        let own = &rows[own.clone()];
        if !own.is_sorted_by(|one, next| one.0 < next.0) {
            let (name, index) = (listed([&**name]), index.display());
            return Err(refuse(format!(
                "the iterations of {name} do not rise, so {index} is not its index"
            )));
        }
        own.iter().for_each(|&(iteration, _)| *monitors.entry(iteration).or_default() += 1);
    }
    let shared = |entry: &Entry| {
        let own = rows[entry.rows.clone()].iter();
        own.filter(|row| monitors[&row.0] == entries.len()).map(|row| row.1).collect()
    };
    let values: Vec<Vec<f64>> = entries.iter().map(shared).collect();
    let length = values.first().map_or(0, Vec::len);
    if length == 0 {
        return Err(refuse("at no iteration were all its variables monitored".into()));
    }
    let longer = Vec::from_iter(entries.iter().filter(|entry| entry.rows.len() > length));
    let uneven = longer.iter().map(|entry| entry.rows.len()).max().map(|longest| {
        let message = format!(
            "The variables of {} were monitored at different iterations. The {length} that all \
             share are used, of up to {longest} for {}.",
            index.display(),
            listed(longer.iter().map(|entry| &*entry.name))
        );
        Notice::new("unequal_monitors", message)
    });
    Ok(Table {
        columns: entries.iter().map(|entry| Column::named(&*entry.name)).collect(),
        values,
        chains: [(number, (0..length).collect())].into(),
        warmup: 0,
        max_depth: None,
        seed: None,
        notices: uneven.into_iter().collect(),
    })
}
