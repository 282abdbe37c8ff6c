//! The one classification of everything that can go wrong.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use mcmc_compile::ModelError;
use mcmc_core::algorithm::AlgorithmError;
use mcmc_data::DataError;
use miette::{Diagnostic, GraphicalTheme};

use crate::{Options, draw};

/// The result of anything that is done with a model or a run.
pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[error("cannot resume: the checkpoint was made with another model or other data")]
pub(crate) struct OtherInputs;

/// Every way not to succeed. The numbers are the command's exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ErrorKind {
    /// The work began, and failed.
    Failed = 1,
    /// Bad options, model or data, or a run that is locked or does not match. Nothing was written.
    BadInput = 2,
    /// The convergence target was not reached. The draws are kept.
    NotConverged = 3,
    /// The run was cancelled or ran out of time.
    Stopped = 75,
}

/// What went wrong, of which kind it is, and what may help.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    cause: Cause,
    help: Option<String>,
    /// The options that the message and the help name, in backticks.
    options: Vec<&'static str>,
    run: Option<Box<Path>>,
}

#[derive(Debug)]
enum Cause {
    Message(String),
    Located(Box<dyn Diagnostic + Send + Sync>),
    Elsewhere,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { cause: Cause::Message(message.to_string()), ..Self::elsewhere(kind) }
    }

    /// Bad input, found before anything was written.
    pub fn bad_input(message: impl Display) -> Self {
        Self::new(ErrorKind::BadInput, message)
    }

    /// A failure of work that had begun.
    pub fn failed(message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// An end that the user hears of in another way, as from another rank.
    pub fn elsewhere(kind: ErrorKind) -> Self {
        Self { kind, cause: Cause::Elsewhere, help: None, options: Vec::new(), run: None }
    }

    /// A mistake in a model or its data, with its place.
    pub(crate) fn located(error: impl Diagnostic + Send + Sync + 'static) -> Self {
        Self { cause: Cause::Located(Box::new(error)), ..Self::elsewhere(ErrorKind::BadInput) }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::failed(format!("cannot write {}: {cause}", path.display()))
    }

    /// The failure of a run, with a remedy if it found no start.
    pub(crate) fn of_run(error: mcmc_store::Error, has_init: bool) -> Self {
        use mcmc_engine::Error::Algorithm;
        let mcmc_store::Error::Sampling(error) = error else { return error.into() };
        let help = match error {
            Algorithm(AlgorithmError::NoGradient { .. }) => {
                "look there for an infinite step on the way, such as log(0), and treat that case \
                 apart; or use `kernel` mh or gibbs, which need no gradient"
            }
            Algorithm(AlgorithmError::NoStart { .. }) if has_init => {
                "start where the model allows, and declare on each parameter the bounds that it needs"
            }
            Algorithm(AlgorithmError::NoStart { .. }) => {
                "declare on each parameter the bounds that it needs, or give starting values with `init` FILE"
            }
            _ => return error.into(),
        };
        Self::from(error).with_help(help).naming(["kernel", "init"])
    }

    /// Adds what the user may do about it.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Says which words in backticks are the names of options.
    pub(crate) fn naming(mut self, options: impl IntoIterator<Item = &'static str>) -> Self {
        self.options.extend(options);
        self
    }

    /// The same after something was written, which is never called bad input.
    #[must_use]
    pub fn late(self) -> Self {
        Self { kind: ErrorKind::Failed, ..self }
    }

    pub(crate) fn in_run(self, folder: PathBuf) -> Self {
        Self { run: Some(folder.into()), ..self.late() }
    }

    /// Writes the options that it names as a front end spells them.
    #[must_use]
    pub fn respell(mut self, spell: impl Fn(&str) -> String) -> Self {
        let message = if let Cause::Message(text) = &mut self.cause { Some(text) } else { None };
        for text in message.into_iter().chain(&mut self.help) {
            for name in &self.options {
                *text = text.replace(&format!("`{name}`"), &spell(name));
            }
        }
        self
    }

    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What the user may do about it.
    pub fn help(&self) -> Option<String> {
        let own = || Some(self.diagnostic()?.help()?.to_string());
        self.help.clone().or_else(own)
    }

    /// For a mistake in a model or its data, the place and the source, which `miette` can draw.
    pub fn diagnostic(&self) -> Option<&dyn Diagnostic> {
        if let Cause::Located(error) = &self.cause { Some(&**error) } else { None }
    }

    /// The message, the lines of the source if it has a place in one, and the help, as plain text.
    pub fn explained(&self) -> String {
        let (text, help) = match self.diagnostic().filter(|one| one.source_code().is_some()) {
            Some(located) => {
                let drawn = draw(located, GraphicalTheme::none());
                (drawn.trim_start_matches("error: ").to_owned(), self.help.clone())
            }
            None => (self.to_string(), self.help()),
        };
        text + &help.map(|help| format!("\n  help: {help}")).unwrap_or_default()
    }

    /// Whether it is a mistake in the data or the starting values.
    pub fn is_of_data(&self) -> bool {
        let Cause::Located(error) = &self.cause else { return false };
        let error: &(dyn std::error::Error + 'static) = &**error;
        error.is::<DataError>() || matches!(error.downcast_ref(), Some(ModelError::Data(_)))
    }

    /// Whether the user hears of it in another way, as from another rank.
    pub fn is_elsewhere(&self) -> bool {
        matches!(self.cause, Cause::Elsewhere)
    }

    /// The run directory that can be resumed once the cause is mended.
    pub fn run(&self) -> Option<&Path> {
        self.run.as_deref()
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::Message(message) => message.fmt(formatter),
            Cause::Located(error) => Display::fmt(error, formatter),
            Cause::Elsewhere => formatter.write_str("another rank has ended the run"),
        }
    }
}

impl std::error::Error for Error {}

impl From<mcmc_store::Error> for Error {
    fn from(error: mcmc_store::Error) -> Self {
        use mcmc_store::Error::{Exists, IntegerRange, Mismatch, OutputExists, Sampling, Write};
        match error {
            Sampling(error) => error.into(),
            Write { .. } | IntegerRange { .. } => Self::failed(error),
            Exists { .. } => Self::bad_input(error)
                .with_help("continue it with `resume`, or replace it with `overwrite`")
                .naming(["resume", "overwrite"]),
            OutputExists { .. } => Self::bad_input(error)
                .with_help("replace it with `overwrite`")
                .naming(["overwrite"]),
            Mismatch { .. } => {
                Self::bad_input(error).naming(Options::NAMES.iter().copied()).naming(["set"])
            }
            _ => Self::bad_input(error),
        }
    }
}

impl From<mcmc_engine::Error> for Error {
    fn from(error: mcmc_engine::Error) -> Self {
        use mcmc_engine::Error::{Algorithm, Checkpoint, Mismatch, Settings, Sink};
        match &error {
            Algorithm(AlgorithmError::NoStart { .. } | AlgorithmError::NoGradient { .. }) => {
                Self::bad_input(error)
            }
            Settings(_) | Mismatch(_) | Checkpoint(_) | Algorithm(AlgorithmError::Settings(_)) => {
                Self::bad_input(error)
            }
            Sink(cause) if cause.is::<OtherInputs>() => Self::bad_input(error),
            _ => Self::failed(error),
        }
    }
}

impl From<mcmc_report::Error> for Error {
    fn from(error: mcmc_report::Error) -> Self {
        match error {
            mcmc_report::Error::Read(_) => Self::failed(error),
            _ => Self::bad_input(error),
        }
    }
}

impl From<DataError> for Error {
    fn from(error: DataError) -> Self {
        Self::located(error)
    }
}
