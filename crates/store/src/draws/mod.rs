//! The chains of several runs and files, side by side.

mod member;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use mcmc_core::algorithm::Notice;
use mcmc_diag::{Column, ReadError, Role, Source};
use ndarray::{Array3, Axis, concatenate, s};

use self::member::{Member, Stage};
use crate::{Error, Result, StoredRun};

/// Draws from run directories, Stan CSV files, CODA files and tables, as one [`Source`].
///
/// Chains are cut to the length of the shortest, and those without draws are left out. They keep
/// their numbers unless two have the same. Text files are held in memory; runs are not.
pub struct Draws {
    members: Vec<Member>,
    columns: Vec<Column>,
    /// For each member, where it has each of `columns`.
    places: Vec<Vec<usize>>,
    chain_ids: Vec<usize>,
    /// The draws that every chain has, and those of warm-up.
    length: usize,
    warmup: usize,
    burn_in: usize,
    notices: Vec<Notice>,
}

impl Draws {
    /// Opens run directories, CSV and CODA files, and folders of such files, that hold chains of one model.
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut members = Member::open_all(&Vec::from_iter(paths.iter().map(AsRef::as_ref)))?;
        check_distinct(&members)?;
        let (columns, places) = common_columns(&members)?;
        let mut notices: Vec<Notice> = members.iter().flat_map(Member::notices).collect();
        // The chains of one CODA index all say the same.
        notices.dedup_by(|one, next| one.message == next.message);
        let longest = lengths(&members, Stage::Draws).max().unwrap_or(0);
        let all = lengths(&members, Stage::Draws).count();
        if longest > 0 {
            members.iter_mut().for_each(Member::drop_empty_chains);
        }
        let length = lengths(&members, Stage::Draws).min().unwrap_or(0);
        let warmup = lengths(&members, Stage::Warmup).min().unwrap_or(0);
        let mut chain_ids: Vec<usize> =
            members.iter().flat_map(|member| &member.chains).map(|&id| id as usize).collect();
        if chain_ids.len() < all {
            let message = format!(
                "{} of {all} chains have no draws, and are left out.",
                all - chain_ids.len()
            );
            notices.push(Notice::new("empty_chains", message));
        }
        if length < longest {
            let message = format!(
                "The chains have {length} to {longest} draws; the first {length} of each are used."
            );
            notices.push(Notice::new("unequal_chains", message));
        }
        if chain_ids.iter().collect::<BTreeSet<_>>().len() < chain_ids.len() {
            chain_ids = (1..=chain_ids.len()).collect();
        }
        Ok(Self { members, columns, places, chain_ids, length, warmup, burn_in: 0, notices })
    }

    /// Treats the first `draws` of each chain as warm-up too.
    #[must_use]
    pub fn burn_in(self, draws: usize) -> Self {
        Self { burn_in: draws.min(self.length), ..self }
    }

    /// Reads no more than the first `draws` of each chain after the burn-in.
    #[must_use]
    pub fn first(self, draws: usize) -> Self {
        Self { length: self.length.min(self.burn_in.saturating_add(draws)), ..self }
    }

    /// What was left out, and why.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// The run directories among the paths.
    pub fn runs(&self) -> impl Iterator<Item = &StoredRun> {
        self.members.iter().filter_map(Member::run)
    }

    /// The limit on the tree depth of NUTS, if the paths state one and agree.
    pub fn max_depth(&self) -> Option<u32> {
        let first = self.members.first()?.max_depth();
        first.filter(|_| self.members.iter().all(|member| member.max_depth() == first))
    }

    /// Some `draws` of the chains at some places, as columns by chains by draws.
    pub fn read_chains(
        &self,
        columns: &[usize],
        chains: Range<usize>,
        draws: Range<usize>,
    ) -> std::result::Result<Array3<f64>, ReadError> {
        let draws = self.burn_in + draws.start..self.burn_in + draws.end;
        self.copy_chains(Stage::Draws, columns, chains, draws, Vec::new())
    }

    fn copy(
        &self,
        stage: Stage,
        columns: &[usize],
        draws: Range<usize>,
        spare: Vec<f64>,
    ) -> std::result::Result<Array3<f64>, ReadError> {
        self.copy_chains(stage, columns, 0..self.chain_ids.len(), draws, spare)
    }

    fn copy_chains(
        &self,
        stage: Stage,
        columns: &[usize],
        chains: Range<usize>,
        draws: Range<usize>,
        mut spare: Vec<f64>,
    ) -> std::result::Result<Array3<f64>, ReadError> {
        let shape = (columns.len(), chains.len(), draws.len());
        spare.truncate(shape.0 * shape.1 * shape.2);
        let mut values =
            Array3::from_shape_vec(shape, spare).unwrap_or_else(|_| Array3::zeros(shape));
        let mut first = 0;
        for (member, places) in self.members.iter().zip(&self.places) {
            let columns: Vec<usize> = columns.iter().map(|&column| places[column]).collect();
            let (start, end) =
                (first.max(chains.start), chains.end.min(first + member.chains.len()));
            if start < end {
                let out = values.slice_mut(s![.., start - chains.start..end - chains.start, ..]);
                let own = &member.chains[start - first..end - first];
                member.read(stage, &columns, own, draws.start, out).map_err(ReadError::new)?;
            }
            first += member.chains.len();
        }
        Ok(values)
    }
}

impl Source for Draws {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn chain_ids(&self) -> &[usize] {
        &self.chain_ids
    }

    fn draws(&self) -> usize {
        self.length - self.burn_in
    }

    fn read(&self, columns: &[usize]) -> std::result::Result<Array3<f64>, ReadError> {
        self.read_reusing(columns, Vec::new())
    }

    fn read_reusing(
        &self,
        columns: &[usize],
        spare: Vec<f64>,
    ) -> std::result::Result<Array3<f64>, ReadError> {
        self.copy(Stage::Draws, columns, self.burn_in..self.length, spare)
    }

    fn read_within(
        &self,
        columns: &[usize],
        draws: Range<usize>,
    ) -> std::result::Result<Array3<f64>, ReadError> {
        self.copy(
            Stage::Draws,
            columns,
            self.burn_in + draws.start..self.burn_in + draws.end,
            Vec::new(),
        )
    }

    fn read_warmup(&self, columns: &[usize]) -> std::result::Result<Array3<f64>, ReadError> {
        let saved = self.copy(Stage::Warmup, columns, 0..self.warmup, Vec::new())?;
        let burnt = self.copy(Stage::Draws, columns, 0..self.burn_in, Vec::new())?;
        let both = concatenate(Axis(2), &[saved.view(), burnt.view()]).map_err(ReadError::new)?;
        Ok(both.as_standard_layout().into_owned())
    }
}

fn lengths(members: &[Member], stage: Stage) -> impl Iterator<Item = usize> {
    members
        .iter()
        .flat_map(move |member| member.chains.iter().map(move |&id| member.length(stage, id)))
}

/// Refuses different posteriors, and a chain given twice, which would pass for agreement.
fn check_distinct(members: &[Member]) -> Result<()> {
    let mut seen = HashMap::new();
    let first_run = members.iter().find(|member| member.run().is_some());
    for member in members {
        if let Some(first) = first_run
            && member.posterior().is_some_and(|posterior| first.posterior() != Some(posterior))
        {
            return Err(incompatible(first, member, "their models or data differ".into()));
        }
        for &chain in &member.chains {
            if let Some(first) = seen.insert((member.origin(), chain), member) {
                let reason = format!(
                    "both hold the same chain {chain}; give each its own seed or chain numbers"
                );
                return Err(incompatible(first, member, reason));
            }
        }
    }
    Ok(())
}

/// The variables, which all members must have, and the statistics that they all do have.
fn common_columns(members: &[Member]) -> Result<(Vec<Column>, Vec<Vec<usize>>)> {
    let Some(first) = members.first() else { return Ok(Default::default()) };
    let indices: Vec<HashMap<&str, usize>> = members
        .iter()
        .map(|member| member.columns.iter().map(|column| column.name.as_str()).zip(0..).collect())
        .collect();
    let is_common =
        |column: &&Column| indices.iter().all(|index| index.contains_key(column.name.as_str()));
    let columns: Vec<Column> = first.columns.iter().filter(is_common).cloned().collect();
    let common: HashSet<&str> = columns.iter().map(|column| column.name.as_str()).collect();
    for member in members {
        let is_extra = |Column { name, role, .. }: &&Column| {
            *role != Role::Statistic && name != "lp__" && !common.contains(name.as_str())
        };
        if let Some(Column { name, .. }) = member.columns.iter().find(is_extra) {
            let lacking = indices.iter().position(|index| !index.contains_key(name.as_str()));
            let reason = format!("only one of them has `{name}`");
            return Err(incompatible(member, &members[lacking.unwrap_or(0)], reason));
        }
    }
    let places = |index: &HashMap<&str, usize>| {
        columns.iter().map(|column| index[column.name.as_str()]).collect()
    };
    let places = indices.iter().map(places).collect();
    Ok((columns, places))
}

fn incompatible(first: &Member, second: &Member, reason: String) -> Error {
    Error::Incompatible { first: first.path.clone(), second: second.path.clone(), reason }
}
