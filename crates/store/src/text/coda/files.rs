//! Which files of a folder make a set of CODA files. Only their names tie them together.
//!
//! | program | index | chains |
//! |---|---|---|
//! | JAGS, OpenBUGS | `STEMindex.txt` | `STEMchain1.txt` |
//! | WinBUGS | `STEMIndex.txt` | `STEM1.txt` |
//! | Classic BUGS | `STEM.ind` | `STEM.out` or `STEM1.out` |

use std::path::{Path, PathBuf};

use super::Entry;
use crate::{Error, Outputs, Result};

const EXTENSIONS: [&str; 3] = ["txt", "ind", "out"];

pub(crate) struct Files {
    pub index: PathBuf,
    /// With their numbers, in order.
    pub chains: Vec<(u32, PathBuf)>,
}

impl Files {
    /// The set in a folder, that of an index, or the one chain in a file.
    pub fn at(path: &Path) -> Result<Option<Self>> {
        if path.is_dir() {
            let mut all = Self::all_in(path)?;
            if let [first, second, ..] = &all[..] {
                let [first, second] = [first, second].map(|set| name(&set.index));
                let reason =
                    format!("it holds the CODA files of both {first} and {second}; name one");
                return Err(Error::Table { path: path.to_owned(), reason });
            }
            return Ok(all.pop());
        }
        let is_named = EXTENSIONS.iter().any(|ending| without(name(path), ending).is_some());
        if !is_named || !path.is_file() {
            return Ok(None);
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        // A folder that cannot be listed may still hold a table that can be read.
        for mut set in Self::all_in(folder.unwrap_or(".".as_ref())).unwrap_or_default() {
            if name(&set.index) == name(path) {
                return Ok(Some(set));
            }
            set.chains.retain(|(_, chain)| name(chain) == name(path));
            if !set.chains.is_empty() {
                return Ok(Some(set));
            }
        }
        Ok(None)
    }

    fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for extension in EXTENSIONS {
            files.extend(Outputs::others_in(folder, extension, &[])?);
        }
        files.sort();
        let indices: Vec<(&str, &PathBuf)> = files
            .iter()
            .filter_map(|file| Some((stem(name(file))?, file)))
            .filter(|(_, file)| is_index(file))
            .collect();
        let mut chains = vec![Vec::new(); indices.len()];
        for file in &files {
            // `run11.txt` is a chain of `run1Index.txt` rather than of `runIndex.txt`.
            let claim = |(at, (stem, _)): (usize, &(&str, _))| {
                Some((stem.len(), at, chain_number(name(file).strip_prefix(stem)?)?))
            };
            if let Some((_, at, (is_called_chain, number))) =
                indices.iter().enumerate().filter_map(claim).max()
            {
                chains[at].push((is_called_chain, number, file.clone()));
            }
        }
        let set = |((_, index), mut found): ((_, &PathBuf), Vec<(bool, u32, PathBuf)>)| {
            found.sort();
            let are_called_chain = found.last().is_some_and(|last| last.0);
            found.retain(|one| one.0 == are_called_chain);
            let chains = found.into_iter().map(|(_, number, path)| (number, path)).collect();
            Self { index: index.clone(), chains }
        };
        Ok(indices.into_iter().zip(chains).map(set).collect())
    }
}

/// The chains in `folder` that would be read with an index of this `stem`, as JAGS names them.
pub(crate) fn chains_in(folder: &Path, stem: &str) -> Result<Vec<PathBuf>> {
    let mut files = Outputs::others_in(folder, "txt", &[])?;
    files.extend(Outputs::others_in(folder, "out", &[])?);
    files.retain(|file| {
        name(file).strip_prefix(stem).and_then(chain_number).is_some_and(|found| found.0)
    });
    Ok(files)
}

/// Whether a file is named and begins as a chain of JAGS does.
pub(crate) fn is_like_chain(path: &Path) -> bool {
    let is_number = |word: &str| word.parse::<f64>().is_ok();
    let numbered = without(name(path), ".txt").map(|rest| rest.trim_end_matches(char::is_numeric));
    numbered.and_then(|rest| without(rest, "chain")).is_some()
        && first_line(path).split_whitespace().map(is_number).eq([true; 2])
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The text before an `ending` in any letter case.
fn without<'a>(text: &'a str, ending: &str) -> Option<&'a str> {
    let (rest, last) = text.split_at_checked(text.len().checked_sub(ending.len())?)?;
    last.eq_ignore_ascii_case(ending).then_some(rest)
}

fn stem(index: &str) -> Option<&str> {
    without(index, "index.txt").or_else(|| without(index, ".ind"))
}

/// From the `rest` of a name after the stem: whether it has the word `chain`, and the number.
/// JAGS's chain 0 holds what is pooled over the chains, such as `pD`, and has another index.
fn chain_number(rest: &str) -> Option<(bool, u32)> {
    let bare = without(rest, ".txt").or_else(|| without(rest, ".out"))?;
    let (word, digits) = bare.split_at(bare.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let is_called_chain = word.eq_ignore_ascii_case("chain");
    let number = match digits {
        "" if is_called_chain || rest.eq_ignore_ascii_case(".out") => 1,
        _ => digits.parse().ok()?,
    };
    (number > 0 && (is_called_chain || word.is_empty())).then_some((is_called_chain, number))
}

fn first_line(path: &Path) -> String {
    // Of UTF-16 this leaves the characters of ASCII.
    let opening = Outputs::opening(path).replace(['\0', '\u{feff}', '\u{fffd}'], "");
    opening.trim_start().split(['\n', '\r']).next().unwrap_or_default().to_owned()
}

fn is_index(path: &Path) -> bool {
    Entry::parse(&first_line(path)).is_some()
}
