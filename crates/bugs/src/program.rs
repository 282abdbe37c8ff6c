//! Reads a model from a file or from text.

use std::path::Path;
use std::sync::Arc;

use mcmc_compile::source::{MAX_SOURCE_BYTES, Problem, SourceError, SourceMap};
use mcmc_data::text;
use mcmc_model::span::Span;
use mcmc_model::stack::on_large_stack;

use crate::syntax::{self, Ranges, Tree};

/// A BUGS model that has passed every check that needs no data.
#[derive(Clone)]
pub struct Program {
    pub(crate) tree: Arc<Tree>,
    /// The same with ranges as WinBUGS reads them, if that makes a difference.
    pub(crate) as_in_winbugs: Option<Arc<Tree>>,
    pub(crate) kept: Option<Vec<String>>,
}

impl Program {
    /// Whether a model is written in BUGS rather than in Stan. It need not be free of mistakes. The
    /// `name` of its file counts only where that is one that BUGS models have.
    pub fn recognises(text: &str, name: &str) -> bool {
        let extension = Path::new(name).extension().unwrap_or_default();
        let is_named =
            ["bug", "bugs", "jags"].iter().any(|one| extension.eq_ignore_ascii_case(one));
        text.len() <= MAX_SOURCE_BYTES && syntax::is_bugs(text).unwrap_or(is_named)
    }

    /// Reads and checks a model.
    pub fn read(path: impl AsRef<Path>) -> Result<Program, SourceError> {
        let name = path.as_ref().display().to_string();
        let text = text::read(path.as_ref(), MAX_SOURCE_BYTES);
        Program::parse(&text.map_err(|error| SourceError::unreadable(&name, &error))?, &name)
    }

    /// Checks a model. Messages give `name` as its file.
    ///
    /// ```
    /// let error = mcmc_bugs::Program::parse("model { x ~ dnrm(0, 1) }", "m.bug").err().unwrap();
    /// assert_eq!(error.to_string(), "m.bug:1:13: there is no distribution `dnrm`");
    /// ```
    pub fn parse(text: &str, name: &str) -> Result<Program, SourceError> {
        let mut sources = SourceMap::default();
        if text.len() > MAX_SOURCE_BYTES {
            sources.add(name, "".into());
            let message = format!("the model is over the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
            return Err(sources.error(Span::default(), message));
        }
        let text = text::with_line_feeds(text.trim_start_matches('\u{feff}'));
        sources.add(name, Arc::from(&*text));
        let parse = |ranges| {
            syntax::parse(&text, ranges)
                .map(|tree| Arc::new(Tree { sources: sources.clone(), ..tree }))
        };
        let program = on_large_stack(|| -> Result<Program, Problem> {
            let tree = parse(Ranges::Tight)?;
            let as_in_winbugs = tree.doubtful_range.and_then(|_| parse(Ranges::Loose).ok());
            Ok(Program { tree, as_in_winbugs, kept: None })
        });
        program.map_err(|problem| sources.locate(problem))
    }

    /// Computes only these variables for each draw, beside the parameters. They may be data too.
    /// Without a list, all that vary are computed.
    pub fn keep(&mut self, names: Option<Vec<String>>) {
        self.kept = names;
    }

    /// The text of the model.
    pub fn text(&self) -> &str {
        self.tree.sources.files().next().map_or("", |(_, text)| text)
    }

    /// The variables, any of which the data may hold.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tree.names.iter().map(|name| &**name)
    }
}
