//! A fit's draws, opened for reading.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use mcmc_core::algorithm::Notice;
use mcmc_diag::{Column, ReadError, Source, Summary};
use mcmc_store::{Input, Manifest};
use ndarray::{Array2, Array3, ArrayView3, Axis, concatenate, s};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::content::{Content, Held};
use crate::{Error, Result, Selection};

/// The draws of a fit as a [`Selection`] chose them. As a [`Source`] it gives any columns.
pub struct Draws {
    opened: Opened,
    pub(crate) selection: Selection,
    pub(crate) paths: Vec<PathBuf>,
    /// What the last check found, if this process has just made the draws.
    pub(crate) checked: Option<Vec<Summary>>,
    pool: Option<ThreadPool>,
}

enum Opened {
    Stored(Box<mcmc_store::Draws>),
    Memory(Arc<Held>),
}

impl Draws {
    pub(crate) fn new(content: &Content, selection: Selection) -> Result<Self> {
        let pool = |threads| ThreadPoolBuilder::new().num_threads(threads as usize).build();
        let pool = selection.threads.map(pool).transpose().map_err(Error::failed)?;
        let (opened, paths, length) = match content {
            Content::Paths(paths) if paths.is_empty() => {
                return Err(Error::bad_input("no run or file was named"));
            }
            Content::Paths(paths) => {
                let draws = install(pool.as_ref(), || mcmc_store::Draws::open(paths))?;
                let length = draws.draws();
                let draws = draws.burn_in(selection.burn_in as usize);
                (Opened::Stored(draws.into()), paths.clone(), length)
            }
            Content::Memory(held) => (Opened::Memory(Arc::clone(held)), Vec::new(), held.draws()),
            Content::Discarded => return Err(Error::bad_input("the draws were not kept")),
        };
        let burn_in = selection.burn_in;
        if burn_in > 0 && burn_in >= length as u64 {
            let message =
                format!("`burn_in` {burn_in} leaves none of the {length} draws of each chain");
            return Err(Error::bad_input(message).naming(["burn_in"]));
        }
        Ok(Self { opened, selection, paths, checked: None, pool })
    }

    /// Checks every byte of the run directories, also what no diagnostic reads.
    pub fn verify(&self) -> Result {
        Ok(self.on_pool(|| self.runs().try_for_each(mcmc_store::StoredRun::verify))?)
    }

    /// One scalar, such as `beta[2]`, or one statistic, such as `lp__`, as chains by draws.
    pub fn column(&self, name: &str) -> Result<Array2<f64>> {
        let index = self.index_of(name)?;
        Ok(self.read(&[index]).map_err(Error::failed)?.index_axis_move(Axis(0), 0))
    }

    /// Every column, as columns by chains by draws, if they are in memory. Nothing is copied.
    pub fn in_memory(&self) -> Option<ArrayView3<'_, f64>> {
        let Opened::Memory(held) = &self.opened else { return None };
        Some(held.values.slice(s![.., .., self.source().1..]))
    }

    /// The place of a column among the [`Source`]'s.
    pub fn index_of(&self, name: &str) -> Result<usize> {
        let index = self.columns().iter().position(|column| column.name == name);
        index.ok_or_else(|| Error::bad_input(format!("no column is called `{name}`")))
    }

    /// The seed, options, tuning and times of each run. Other samplers' files have none.
    pub fn manifests(&self) -> Vec<&Manifest> {
        match &self.opened {
            Opened::Stored(_) => self.runs().map(mcmc_store::StoredRun::manifest).collect(),
            Opened::Memory(held) => vec![&held.manifest],
        }
    }

    fn runs(&self) -> impl Iterator<Item = &mcmc_store::StoredRun> {
        let stored = if let Opened::Stored(draws) = &self.opened { Some(draws) } else { None };
        stored.into_iter().flat_map(|draws| draws.runs())
    }

    /// The run directory, if the draws are all of one.
    pub(crate) fn whole_run(&self) -> Option<&mcmc_store::StoredRun> {
        self.runs().next().filter(|_| self.paths.len() == 1 && self.selection.burn_in == 0)
    }

    /// The manifest and the inputs of the one run that made the draws.
    pub(crate) fn origin(&self) -> Result<(&Manifest, Arc<[Input]>)> {
        match (&self.opened, self.runs().next()) {
            (Opened::Memory(held), _) => Ok((&held.manifest, Arc::clone(&held.inputs))),
            (_, Some(run)) if self.paths.len() == 1 => Ok((run.manifest(), run.inputs()?.into())),
            _ => Err(Error::bad_input(
                "this needs one run directory, which holds the model and data",
            )),
        }
    }

    /// Whether the likelihood was left out, so that the draws are of the prior.
    pub fn is_prior_only(&self) -> bool {
        self.manifests().iter().any(|run| run.settings.is_prior_only())
    }

    /// Refuses draws of the prior for `what`, which is a property of the posterior.
    pub(crate) fn require_posterior(&self, what: &str) -> Result {
        if !self.is_prior_only() {
            return Ok(());
        }
        let message = format!("{what} needs the posterior, and this run sampled the prior alone");
        Err(Error::bad_input(message)
            .with_help("sample without `prior_only`")
            .naming(["prior_only"]))
    }

    /// The model and data of the first run. Other samplers' files have none.
    pub(crate) fn inputs(&self) -> Result<Arc<[Input]>> {
        match (&self.opened, self.runs().next()) {
            (Opened::Memory(held), _) => Ok(Arc::clone(&held.inputs)),
            (_, Some(run)) => Ok(run.inputs()?.into()),
            _ => Ok(Arc::default()),
        }
    }

    /// Some `draws` of the chains at some places, as columns by chains by draws.
    pub(crate) fn read_chains(
        &self,
        columns: &[usize],
        chains: std::ops::Range<usize>,
        draws: std::ops::Range<usize>,
    ) -> std::result::Result<Array3<f64>, ReadError> {
        match &self.opened {
            Opened::Stored(stored) => stored.read_chains(columns, chains, draws),
            Opened::Memory(held) => {
                let (values, first) = (&held.values, self.source().1 + draws.start);
                let value = |(column, chain, draw): (usize, usize, usize)| {
                    values[(columns[column], chains.start + chain, first + draw)]
                };
                Ok(Array3::from_shape_fn((columns.len(), chains.len(), draws.len()), value))
            }
        }
    }

    /// The first run's model.
    pub(crate) fn model(&self) -> Option<Input> {
        match &self.opened {
            Opened::Stored(_) => self.runs().next()?.model(),
            Opened::Memory(held) => held.model().cloned(),
        }
    }

    pub(crate) fn max_depth(&self) -> Option<u32> {
        match &self.opened {
            Opened::Stored(draws) => draws.max_depth(),
            Opened::Memory(held) => held.manifest.max_depth(),
        }
    }

    /// What was left out, or is unfinished.
    pub(crate) fn notices(&self) -> Vec<Notice> {
        match &self.opened {
            Opened::Stored(draws) => draws.notices().to_vec(),
            Opened::Memory(held) if held.manifest.is_finished() => Vec::new(),
            Opened::Memory(_) => vec![Notice::new("unfinished_run", "The run was stopped.")],
        }
    }

    pub(crate) fn on_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        install(self.pool.as_ref(), work)
    }

    /// The source, and the draws of burn-in that it has not dropped by itself.
    fn source(&self) -> (&dyn Source, usize) {
        match &self.opened {
            Opened::Stored(draws) => (&**draws, 0),
            Opened::Memory(held) => (&**held, self.selection.burn_in as usize),
        }
    }
}

fn install<T: Send>(pool: Option<&ThreadPool>, work: impl FnOnce() -> T + Send) -> T {
    match pool {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

impl Source for Draws {
    fn columns(&self) -> &[Column] {
        self.source().0.columns()
    }

    fn chain_ids(&self) -> &[usize] {
        self.source().0.chain_ids()
    }

    fn draws(&self) -> usize {
        let (source, burn_in) = self.source();
        source.draws() - burn_in
    }

    fn read(&self, columns: &[usize]) -> std::result::Result<Array3<f64>, ReadError> {
        self.read_reusing(columns, Vec::new())
    }

    fn read_reusing(
        &self,
        columns: &[usize],
        spare: Vec<f64>,
    ) -> std::result::Result<Array3<f64>, ReadError> {
        match self.source() {
            (source, 0) => source.read_reusing(columns, spare),
            (source, burn_in) => Ok(source.read(columns)?.slice(s![.., .., burn_in..]).to_owned()),
        }
    }

    fn read_within(
        &self,
        columns: &[usize],
        draws: Range<usize>,
    ) -> std::result::Result<Array3<f64>, ReadError> {
        let (source, burn_in) = self.source();
        source.read_within(columns, burn_in + draws.start..burn_in + draws.end)
    }

    fn read_warmup(&self, columns: &[usize]) -> std::result::Result<Array3<f64>, ReadError> {
        let (source, burn_in) = self.source();
        let saved = source.read_warmup(columns)?;
        if burn_in == 0 {
            return Ok(saved);
        }
        let later = source.read(columns)?;
        let both = concatenate(Axis(2), &[saved.view(), later.slice(s![.., .., ..burn_in])]);
        Ok(both.map_err(ReadError::new)?.as_standard_layout().into_owned())
    }
}
