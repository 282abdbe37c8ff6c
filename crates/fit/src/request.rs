//! What is asked for: a model, its data, the options, and where the draws go.

use std::path::PathBuf;
use std::sync::Arc;

use mcmc_core::target::LaneTarget;
use mcmc_engine::Handle;
use mcmc_store::Input;
use serde_json::{Map, Value};

use crate::options::declare::find;
use crate::sources::Subject;
use crate::{Error, Execution, Length, Options, Result, Values};

/// A model, its data, the options, and where the draws go. Nothing is read until it is
/// [sampled](Self::sample), [checked](Self::check) or [evaluated](Self::log_density).
#[derive(Clone)]
#[must_use]
pub struct Request<'a> {
    pub(crate) model: Origin<'a>,
    pub(crate) include_paths: Vec<PathBuf>,
    pub(crate) data: Vec<Given>,
    pub(crate) assignments: Vec<String>,
    pub(crate) starts: Option<Starts>,
    pub(crate) options: Options,
    pub(crate) execution: Execution,
    pub(crate) storage: Storage,
    pub(crate) handle: Handle,
}

#[derive(Clone)]
pub(crate) enum Origin<'a> {
    File(PathBuf),
    Text(String),
    Target(&'a dyn LaneTarget),
    Run(PathBuf, Length),
    /// The model among a run's inputs.
    Stored(Arc<[Input]>),
    /// A model that has been checked, and its file.
    Parsed(Arc<(Subject<'a>, Input)>),
}

#[derive(Clone)]
pub(crate) enum Given {
    File(PathBuf),
    Text { name: String, text: String },
    Values(Values),
}

#[derive(Clone)]
pub(crate) enum Starts {
    Values(Vec<Values>),
    Points(Vec<Vec<f64>>),
}

/// Where the draws go.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// To memory.
    #[default]
    Memory,
    /// To memory, and with each checkpoint to this file, from which the same request goes on.
    Checkpointed(PathBuf),
    /// Only to the sink, unless the run needs them to tell when it has converged.
    Nowhere {
        /// A file for checkpoints, from which the same request goes on.
        checkpoint: Option<PathBuf>,
    },
    /// To a run directory, which also keeps the model and data.
    Directory(PathBuf, Existing),
    /// To the first of the run directories `MODEL-run-1`, `MODEL-run-2`, … that does not exist.
    NewDirectory,
}

/// What becomes of a run that is in the directory already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existing {
    /// It stays, and the request is refused.
    #[default]
    Refuse,
    /// It is replaced.
    Overwrite,
    /// It goes on, if it is of the same request but for its length.
    Resume,
}

impl<'a> Request<'a> {
    pub(crate) fn new(model: Origin<'a>) -> Self {
        let (data, assignments, starts, options, execution, storage, handle) = Default::default();
        Self {
            model,
            include_paths: Vec::new(),
            data,
            assignments,
            starts,
            options,
            execution,
            storage,
            handle,
        }
    }

    /// For the Stan model in a file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::new(Origin::File(path.into()))
    }

    /// For the Stan model with this text, which includes files only from an
    /// [include path](Self::include_path).
    pub fn text(model: impl Into<String>) -> Self {
        Self::new(Origin::Text(model.into()))
    }

    /// For a density that the caller computes. Every [`Target`](crate::target::Target) is one.
    pub fn target(target: &'a dyn LaneTarget) -> Self {
        Self::new(Origin::Target(target))
    }

    /// To continue or extend the run in a directory, with its own model, data and [`Options`].
    ///
    /// A target is not stored, so its run goes on by the first request with [`Existing::Resume`].
    pub fn resume(folder: impl Into<PathBuf>, length: Length) -> Self {
        Self::new(Origin::Run(folder.into(), length))
    }

    /// Adds a folder in which `#include` looks, after those added earlier and before the model's own.
    pub fn include_path(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_paths.push(folder.into());
        self
    }

    /// Adds data from memory.
    pub fn data(mut self, values: Values) -> Self {
        self.data.push(Given::Values(values));
        self
    }

    /// Adds a file of data: JSON, a table such as CSV, or an R dump.
    pub fn data_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.data.push(Given::File(path.into()));
        self
    }

    /// Adds the text of such a file, which messages call `name`.
    pub fn data_text(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.data.push(Given::Text { name: name.into(), text: text.into() });
        self
    }

    /// Gives one value of the data, such as `N=10` or `y=[1,2]`, in place of any other.
    pub fn assign(mut self, assignment: impl Into<String>) -> Self {
        self.assignments.push(assignment.into());
        self
    }

    /// Sets constrained values of a Stan model's parameters, which the chains cycle through.
    pub fn starts(self, sets: impl IntoIterator<Item = Values>) -> Self {
        let sets: Vec<_> = sets.into_iter().collect();
        Self { starts: (!sets.is_empty()).then_some(Starts::Values(sets)), ..self }
    }

    /// Sets points of a target, which the chains cycle through.
    pub fn start_points(self, points: impl IntoIterator<Item: Into<Vec<f64>>>) -> Self {
        let points: Vec<_> = points.into_iter().map(Into::into).collect();
        Self { starts: (!points.is_empty()).then_some(Starts::Points(points)), ..self }
    }

    /// Replaces the options that decide the draws.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Replaces the options that leave the draws as they are.
    pub fn execution(self, execution: Execution) -> Self {
        Self { execution, ..self }
    }

    /// Sets one of the [`Options`] or of the [`Execution`] from text, as the command takes it. A
    /// request to resume has a [`Length`] in place of the former.
    pub fn set(self, name: &str, text: &str) -> Result<Self> {
        self.set_value(name, &text.into())
    }

    /// The same for each member of a JSON object, such as `{"chains": 4, "keep": ["mu"]}`.
    pub fn set_json(self, object: &str) -> Result<Self> {
        let members: Map<String, Value> = serde_json::from_str(object).map_err(|error| {
            Error::bad_input(format!("the options are not a JSON object: {error}"))
        })?;
        members.iter().try_fold(self, |request, (name, value)| request.set_value(name, value))
    }

    fn set_value(mut self, name: &str, value: &Value) -> Result<Self> {
        let own = if let Origin::Run(..) = self.model { Length::NAMES } else { Options::NAMES };
        let name =
            find(name, own.iter().chain(Execution::NAMES).copied()).map_err(|error| match find(
                name,
                Options::NAMES.iter().copied(),
            ) {
                Ok(_) => error.with_help("a stored run keeps its own options, but for its length"),
                Err(_) => error,
            })?;
        match &mut self.model {
            _ if !own.contains(&name) => self.execution.set_value(name, value),
            Origin::Run(_, length) => length.set_value(name, value),
            _ => self.options.set_value(name, value),
        }?;
        Ok(self)
    }

    /// Sets where the draws go, which by default is memory.
    pub fn store(self, storage: Storage) -> Self {
        Self { storage, ..self }
    }

    /// Lets `handle` inspect and cancel the run.
    pub fn handle(self, handle: Handle) -> Self {
        Self { handle, ..self }
    }
}
