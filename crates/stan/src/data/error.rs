//! What can be wrong with data.

use std::fmt::Display;

/// Data that cannot be read, or that does not fit the model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DataError {
    /// The file could not be read as text.
    #[error("cannot read {origin}")]
    Read {
        /// The file.
        origin: String,
        /// The operating system's reason.
        source: std::io::Error,
    },
    /// The text is not in the file's format.
    #[error("{origin}, line {line}, column {column}: {problem}")]
    Syntax {
        /// The file.
        origin: String,
        /// Counted from 1.
        line: usize,
        /// Counted in characters, from 1.
        column: usize,
        /// What was expected and what was found.
        problem: String,
    },
    /// The model declares a variable that the data lacks.
    #[error("the model needs `{name}`, {}", searched(origins))]
    Missing {
        /// The declared variable.
        name: String,
        /// The files that were given.
        origins: Vec<String>,
        /// Similar names that the data has.
        near: Vec<String>,
    },
    /// A value has the wrong size or type, or breaks its constraint.
    #[error("{origin}: `{element}`: expected {expected}, found {found}")]
    Mismatch {
        /// The file.
        origin: String,
        /// The variable, with the position in it, as in `y[2, 3]`.
        element: String,
        /// What the declaration asks for.
        expected: String,
        /// What the file holds.
        found: String,
    },
}

impl DataError {
    /// A syntax error at byte `offset` of `text`.
    pub(crate) fn syntax(origin: &str, text: &str, offset: usize, problem: String) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self::Syntax { origin: origin.to_owned(), line, column, problem }
    }
}

fn searched(origins: &[String]) -> String {
    if origins.is_empty() {
        return "but no data was given".into();
    }
    format!("which is not in {}", origins.join(" or "))
}

impl miette::Diagnostic for DataError {
    fn help<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        match self {
            Self::Missing { near, .. } if !near.is_empty() => {
                Some(Box::new(format!("the data has a similar name: `{}`", near.join("`, `"))))
            }
            _ => None,
        }
    }
}
