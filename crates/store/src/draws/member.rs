//! One run directory or text file among those that are read together.

use std::fs;
use std::path::{Path, PathBuf};

use mcmc_core::algorithm::Notice;
use mcmc_diag::Column;
use ndarray::{ArrayViewMut3, Axis};

use crate::parts::PartTable;
use crate::text::{Table, coda};
use crate::{Error, InputKind, Outputs, Result, Status, StoredRun, holds_run};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Warmup,
    Draws,
}

pub(super) struct Member {
    pub path: PathBuf,
    pub columns: Vec<Column>,
    pub chains: Vec<u32>,
    content: Content,
}

enum Content {
    Run(Box<StoredRun>),
    Text(Table),
}

/// Chains of one origin and number are the same chain.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Seed(u64),
    File(PathBuf),
}

impl Member {
    /// Opens what each path names. A CODA index stands for all its chains, unless some are named.
    pub fn open_all(paths: &[&Path]) -> Result<Vec<Self>> {
        let sets = paths.iter().map(|path| coda_files(path)).collect::<Result<Vec<_>>>()?;
        let is_index = |path: &Path, set: &coda::Files| path.file_name() == set.index.file_name();
        let with_named_chains: Vec<PathBuf> = (paths.iter().zip(&sets))
            .filter_map(|(path, set)| {
                set.as_ref().filter(|set| path.is_file() && !is_index(path, set))
            })
            .map(|set| set.index.clone())
            .collect();
        let mut members = Vec::new();
        for (path, set) in paths.iter().zip(sets) {
            match set {
                Some(set) if is_index(path, &set) && with_named_chains.contains(&set.index) => {}
                Some(set) => members.extend(
                    coda::read(set)?.into_iter().map(|(path, table)| Self::of(path, table)),
                ),
                None => members.extend(Self::open(path)?),
            }
        }
        Ok(members)
    }

    /// Opens a run, a table, or every CSV file in a folder.
    fn open(path: &Path) -> Result<Vec<Self>> {
        let around =
            path.parent().filter(|_| path.ends_with("run.json") || path.ends_with("draws"));
        if let Some(folder) =
            [Some(path), around].into_iter().flatten().find(|path| holds_run(path))
        {
            let run = StoredRun::open(folder)?;
            let (columns, chains) = (run.manifest.columns(), run.manifest.chains().collect());
            return Ok(vec![Self {
                path: path.to_owned(),
                columns,
                chains,
                content: Content::Run(run.into()),
            }]);
        }
        if !path.is_dir() {
            return Ok(vec![Self::text(path.to_owned())?]);
        }
        let entries = fs::read_dir(path).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        let mut files: Vec<PathBuf> =
            entries.map_err(Error::reading(path))?.iter().map(fs::DirEntry::path).collect();
        files.retain(|file| {
            file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv"))
        });
        // Shorter names first, so that chain 10 follows chain 9.
        files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
        if files.is_empty() {
            return Err(Error::NotARun { path: path.to_owned() });
        }
        files.into_iter().map(Self::text).collect()
    }

    fn text(path: PathBuf) -> Result<Self> {
        if coda::is_like_chain(&path) {
            let reason = "no index, such as `CODAindex.txt`, is beside this CODA chain".into();
            return Err(Error::Table { path, reason });
        }
        Table::read(&path).map(|table| Self::of(path, table))
    }

    fn of(path: PathBuf, table: Table) -> Self {
        let (columns, chains) = (table.columns.clone(), table.chains.keys().copied().collect());
        Self { path, columns, chains, content: Content::Text(table) }
    }

    pub fn run(&self) -> Option<&StoredRun> {
        match &self.content {
            Content::Run(run) => Some(run),
            Content::Text(_) => None,
        }
    }

    pub fn origin(&self) -> Origin {
        match &self.content {
            Content::Run(run) => Origin::Seed(run.manifest.seed),
            Content::Text(Table { seed: Some(seed), .. }) => Origin::Seed(*seed),
            Content::Text(_) => {
                Origin::File(self.path.canonicalize().unwrap_or_else(|_| self.path.clone()))
            }
        }
    }

    /// The hashes of a run's model and data, and the values that were set, in a fixed order.
    pub fn posterior(&self) -> Option<Vec<&str>> {
        let manifest = &self.run()?.manifest;
        let inputs = manifest.inputs.iter().filter(|input| input.kind != InputKind::Init);
        let mut facts: Vec<_> =
            inputs.map(|input| &input.hash).chain(&manifest.settings.set).map(|x| &**x).collect();
        facts.extend(manifest.settings.is_prior_only().then_some("prior only"));
        facts.sort();
        Some(facts)
    }

    pub fn max_depth(&self) -> Option<u32> {
        match &self.content {
            Content::Run(run) => run.manifest.max_depth(),
            Content::Text(table) => table.max_depth,
        }
    }

    pub fn notices(&self) -> Vec<Notice> {
        let notice =
            |code, state: &str| Notice::new(code, format!("{} {state}.", self.path.display()));
        let unfinished = |state| vec![notice("unfinished_run", state)];
        match &self.content {
            Content::Text(table) => table.notices.clone(),
            Content::Run(run) => match run.manifest.status {
                Status::Running => unfinished("is still running, or was killed"),
                Status::Stopped if run.manifest.derived.is_some() => unfinished("was stopped"),
                Status::Stopped => unfinished("was stopped, and can be resumed"),
                Status::Failed => unfinished("ended with an error"),
                Status::Done | Status::NotConverged => Vec::new(),
            },
        }
    }

    pub fn length(&self, stage: Stage, chain: u32) -> usize {
        match &self.content {
            Content::Run(run) => parts(run, stage).length(chain),
            Content::Text(table) => rows(table, stage, chain).len(),
        }
    }

    pub fn drop_empty_chains(&mut self) {
        let has_draws = |&chain: &u32| self.length(Stage::Draws, chain) > 0;
        self.chains = self.chains.iter().copied().filter(has_draws).collect();
    }

    /// Fills `out`, which is columns by chains by draws, with the draws after the first `skipped`.
    pub fn read(
        &self,
        stage: Stage,
        columns: &[usize],
        chains: &[u32],
        skipped: usize,
        mut out: ArrayViewMut3<f64>,
    ) -> Result<()> {
        let table = match &self.content {
            Content::Run(run) => {
                return parts(run, stage).read(columns, chains, skipped, out);
            }
            Content::Text(table) => table,
        };
        for (position, &chain) in chains.iter().enumerate() {
            let rows = &rows(table, stage, chain)[skipped..];
            let mut out = out.index_axis_mut(Axis(1), position);
            for (mut series, &column) in out.outer_iter_mut().zip(columns) {
                let values = &table.values[column];
                series.iter_mut().zip(rows).for_each(|(to, &row)| *to = values[row]);
            }
        }
        Ok(())
    }
}

/// A run directory may hold an export of itself. Other CSV files than Stan's are taken for data.
fn coda_files(path: &Path) -> Result<Option<coda::Files>> {
    let is_stan = |file: &PathBuf| Outputs::opening(file).starts_with("# stan_version_major");
    if path.is_dir()
        && (holds_run(path) || Outputs::others_in(path, "csv", &[])?.iter().any(is_stan))
    {
        return Ok(None);
    }
    coda::Files::at(path)
}

fn parts(run: &StoredRun, stage: Stage) -> &PartTable {
    if stage == Stage::Warmup { &run.warmup } else { &run.draws }
}

fn rows(table: &Table, stage: Stage, chain: u32) -> &[usize] {
    let rows = &table.chains[&chain];
    let (warmup, draws) = rows.split_at(rows.len().min(table.warmup));
    if stage == Stage::Warmup { warmup } else { draws }
}
