//! Columns by the names that a user types.

use mcmc_diag::Column;
use mcmc_diag::words::{label, list, stem};

use crate::Error;

/// The indices of the columns that match `pattern`, of which there is at least one.
pub(crate) fn select(columns: &[Column], pattern: &str) -> Result<Vec<usize>, Error> {
    let compact: String = pattern.split_whitespace().collect();
    let matches = |name: &str| match compact.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern || name == compact || stem(name) == compact,
    };
    let found: Vec<usize> = (0..columns.len()).filter(|&i| matches(&columns[i].name)).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let mut stems: Vec<&str> = columns.iter().map(|column| stem(&column.name)).collect();
    stems.dedup();
    let wanted = stem(&compact).to_lowercase();
    stems.sort_by_cached_key(|stem| strsim::levenshtein(&stem.to_lowercase(), &wanted));
    let describe = |wanted: &&str| {
        let mut names = columns.iter().map(|c| &c.name).filter(|name| stem(name) == *wanted);
        let first = names.next().map(|name| label(name)).unwrap_or_default();
        names.next_back().map_or(first.clone(), |last| format!("{first} to {}", label(last)))
    };
    Err(Error::UnknownVariable { name: label(pattern), known: list(&stems, 6, describe) })
}
