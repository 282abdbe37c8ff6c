//! Reads a model: from files or text, through the parser and the checker, to a [`Program`].

use std::io;
use std::path::{Path, PathBuf};

use mcmc_compile::source::{MAX_SOURCE_BYTES, SourceError, SourceMap};
use mcmc_data::text;
use mcmc_model::stack::on_large_stack;

use crate::check;
use crate::ir::Program;
use crate::syntax::{self, OldSyntax};

impl Program {
    /// Reads and checks a model. Included files are looked for in the model's folder, and then in
    /// the working directory.
    pub fn read(path: impl AsRef<Path>) -> Result<Program, SourceError> {
        Program::read_including(path, &[])
    }

    /// As [`Program::read`], but included files are first looked for in `folders`, in order.
    pub fn read_including(
        path: impl AsRef<Path>,
        folders: &[PathBuf],
    ) -> Result<Program, SourceError> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let text = text::read(path, MAX_SOURCE_BYTES)
            .map_err(|error| SourceError::unreadable(&name, &error))?;
        Program::parse_at(&text, path, folders)
    }

    /// As [`Program::read_including`], for the `text` that has been read from `path`.
    pub fn parse_at(text: &str, path: &Path, folders: &[PathBuf]) -> Result<Program, SourceError> {
        Program::parse_with(text, &path.display().to_string(), |included| {
            let found = search(folders.iter().map(PathBuf::as_path).chain(path.parent()), included);
            text::read(&found.unwrap_or_else(|| included.into()), MAX_SOURCE_BYTES)
        })
    }

    /// As [`Program::parse`], for a model that may include the files in `folders`.
    pub fn parse_including(
        text: &str,
        name: &str,
        folders: &[PathBuf],
    ) -> Result<Program, SourceError> {
        Program::parse_with(text, name, |included| {
            match search(folders.iter().map(PathBuf::as_path), included) {
                Some(path) => text::read(&path, MAX_SOURCE_BYTES),
                None if folders.is_empty() => Err(io::Error::other("the model is not in a folder")),
                None => Err(io::Error::other("no folder of the include path has it")),
            }
        })
    }

    /// Checks a model that includes no files. Messages give `name` as its file.
    ///
    /// ```
    /// let error = mcmc_stan::Program::parse("model { x ~ normal(0, 1); }", "m.stan").err().unwrap();
    /// assert_eq!(error.to_string(), "m.stan:1:9: `x` is not declared");
    /// ```
    pub fn parse(text: &str, name: &str) -> Result<Program, SourceError> {
        Program::parse_including(text, name, &[])
    }

    /// Checks a model, and asks `includes` for the text of each file that an `#include` names.
    pub fn parse_with(
        text: &str,
        name: &str,
        mut includes: impl FnMut(&str) -> io::Result<String>,
    ) -> Result<Program, SourceError> {
        let (mut sources, mut old_syntax) = (SourceMap::default(), OldSyntax::default());
        let tokens = syntax::tokenize(name, text, &mut includes, &mut sources, &mut old_syntax);
        let checked = tokens.and_then(|tokens| {
            on_large_stack(|| {
                let tree = syntax::parse(&tokens, &sources, &mut old_syntax)?;
                check::program(&tree, &sources, old_syntax)
            })
        });
        checked.map_err(|problem| sources.locate(problem))
    }

    /// Remarks for the user that do not stop the model, such as on syntax that Stan has removed.
    pub fn notes(&self) -> &[SourceError] {
        &self.notes
    }

    /// The text of the model's own file.
    pub fn text(&self) -> &str {
        self.sources.files().next().map_or("", |(_, text)| text)
    }

    /// Each included file, once: its name as written after `#include`, and its text. With
    /// [`Program::text`], this is all that [`Program::parse_with`] needs to read the model again.
    pub fn included_files(&self) -> Vec<(&str, &str)> {
        let mut files: Vec<_> = self.sources.files().skip(1).collect();
        files.sort_by_key(|&(name, _)| name);
        files.dedup_by_key(|&mut (name, _)| name);
        files
    }
}

/// The included file in the first of `folders` that has it.
fn search<'a>(folders: impl Iterator<Item = &'a Path>, included: &str) -> Option<PathBuf> {
    // R packages write `#include /chunks/x.stan` for a file under the folder.
    folders.map(|folder| folder.join(included.trim_start_matches('/'))).find(|path| path.exists())
}
