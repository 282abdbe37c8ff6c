//! Source files, positions in them, and errors that point at a position.
//!
//! Code that finds a mistake makes a [`Problem`] from a [`Span`] and a message. At the edge of a
//! crate, [`SourceMap::locate`] adds the file and its text, which gives a [`SourceError`].

use std::fmt;
use std::sync::Arc;

use mcmc_model::context::Halt;
use mcmc_model::span::{Span, Stop};
use mcmc_model::stack::NoThread;
use miette::{Diagnostic, LabeledSpan, NamedSource, Severity, SourceCode};

/// The most text that a model and its included files may hold together.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;
/// How deep statements, expressions and types may nest. Each operator in a row is one level.
pub const MAX_NESTING: usize = 2000;

/// A message about a place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Where it is.
    pub span: Span,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl Problem {
    /// A problem at `span`.
    pub fn new(span: Span, message: impl Into<String>) -> Problem {
        Problem { span, message: message.into(), help: None }
    }

    /// Adds advice.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Problem {
        self.help = Some(help.into());
        self
    }
}

impl From<NoThread> for Problem {
    fn from(NoThread(cause): NoThread) -> Problem {
        Problem::new(Span::default(), format!("cannot start a thread for the parser: {cause}"))
    }
}

#[derive(Clone, Debug)]
struct File {
    name: String,
    text: Arc<str>,
    start: u32,
}

/// The text of a model and of the files that it includes.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    files: Vec<File>,
}

impl SourceMap {
    /// The offset that the next file would get.
    pub fn end(&self) -> u32 {
        // The gap of one byte keeps the end of a file apart from the start of the next.
        self.files.last().map_or(0, |file| file.start + file.text.len() as u32 + 1)
    }

    /// Adds a file and returns the offset of its first byte.
    pub fn add(&mut self, name: &str, text: Arc<str>) -> u32 {
        let start = self.end();
        self.files.push(File { name: name.to_owned(), text, start });
        start
    }

    /// The name and text of each file, the model's own first.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|file| (file.name.as_str(), &*file.text))
    }

    /// The file that holds the start of `span`, and the span's bytes in that file.
    fn find(&self, span: Span) -> (&File, std::ops::Range<usize>) {
        let file = &self.files[self.files.partition_point(|file| file.start <= span.start) - 1];
        let offset = |at: u32| file.text.floor_char_boundary((at - file.start) as usize);
        (file, offset(span.start)..offset(span.end.max(span.start)))
    }

    /// The source text of `span`.
    pub fn text(&self, span: Span) -> &str {
        let (file, bytes) = self.find(span);
        &file.text[bytes]
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        let (file, bytes) = self.find(span);
        file.text[..bytes.start].matches('\n').count() + 1
    }

    /// The start of `span` as `file:line:column`.
    pub fn position(&self, span: Span) -> String {
        let (file, bytes) = self.find(span);
        let before = &file.text[..bytes.start];
        let line = self.line(span);
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        format!("{}:{line}:{column}", file.name)
    }

    /// Joins a problem with the file that it points into.
    pub fn locate(&self, problem: Problem) -> SourceError {
        let (file, bytes) = self.find(problem.span);
        SourceError(Box::new(Located {
            position: self.position(problem.span),
            source: NamedSource::new(&file.name, Arc::clone(&file.text)),
            label: (!file.text.is_empty()).then(|| LabeledSpan::underline(bytes)),
            severity: Severity::Error,
            problem,
        }))
    }

    /// An error at `span`.
    pub fn error(&self, span: Span, message: impl Into<String>) -> SourceError {
        self.locate(Problem::new(span, message))
    }

    /// The error for a run that stopped.
    pub fn stopped(&self, stop: &Stop) -> SourceError {
        self.error(stop.span, message(&stop.halt))
    }
}

pub(crate) fn message(halt: &Halt) -> &str {
    match halt {
        Halt::Reject(message) | Halt::Invalid(message) | Halt::Limit(message) => message,
        Halt::NeedsValues => "this must not depend on parameters here",
    }
}

/// A mistake in a model, or a note on it. It displays as `file:line:column: message`, and a
/// `miette` handler adds the source snippet and the advice.
#[derive(Clone, Debug)]
pub struct SourceError(Box<Located>);

#[derive(Clone, Debug)]
struct Located {
    problem: Problem,
    position: String,
    source: NamedSource<Arc<str>>,
    label: Option<LabeledSpan>,
    severity: Severity,
}

impl SourceError {
    /// The error for a model's file that could not be read.
    pub fn unreadable(name: &str, cause: &std::io::Error) -> SourceError {
        let mut sources = SourceMap::default();
        sources.add(name, Arc::from(""));
        let mut error = sources.error(Span::default(), format!("cannot read the model: {cause}"));
        error.0.position = name.to_owned();
        error
    }

    /// What is wrong, without the position.
    pub fn message(&self) -> &str {
        &self.0.problem.message
    }

    /// Its file, line and column.
    pub fn position(&self) -> &str {
        &self.0.position
    }

    /// Marks this as a remark that does not stop the model from running.
    #[must_use]
    pub fn into_note(mut self) -> SourceError {
        self.0.severity = Severity::Advice;
        self
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.position, self.message())
    }
}

impl std::error::Error for SourceError {}

impl Diagnostic for SourceError {
    fn severity(&self) -> Option<Severity> {
        Some(self.0.severity)
    }

    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.0.problem.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.0.source)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(self.0.label.clone()?)))
    }
}
