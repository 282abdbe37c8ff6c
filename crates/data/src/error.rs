//! What can be wrong with data.

use std::fmt::Display;

use crate::hints::{abridged, listed};

/// Data that cannot be read, or that does not fit the model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DataError {
    /// The file could not be read as text.
    #[error("cannot read {origin}: {cause}")]
    #[non_exhaustive]
    Read {
        /// The file.
        origin: String,
        /// The operating system's reason.
        cause: std::io::Error,
    },
    /// The file as a whole is not what was asked for.
    #[error("{origin}: {problem}")]
    #[non_exhaustive]
    Unusable {
        /// The file.
        origin: String,
        /// The cause.
        problem: String,
    },
    /// The text is not in the file's format.
    #[error("{origin}, line {line}, column {column}: {problem}")]
    #[non_exhaustive]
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
    #[non_exhaustive]
    Missing {
        /// The declared variable.
        name: String,
        /// The files that were given.
        origins: Vec<String>,
        /// Similar names that the data has.
        near: Vec<String>,
        /// All the names that it has.
        present: Vec<String>,
    },
    /// A value has the wrong size or type, or breaks its constraint.
    #[error("{origin}: `{element}`: expected {expected}, found {found}")]
    #[non_exhaustive]
    Mismatch {
        /// The file.
        origin: String,
        /// The variable, with the position in it, as in `y[2, 3]`.
        element: String,
        /// What the declaration asks for.
        expected: String,
        /// What the file holds.
        found: String,
        /// Whether that is a missing observation, which a Stan model must code.
        is_missing: bool,
    },
}

impl DataError {
    pub(crate) fn unusable(origin: &str, problem: impl Into<String>) -> Self {
        Self::Unusable { origin: origin.to_owned(), problem: problem.into() }
    }

    /// A syntax error at byte `offset` of `text`, perhaps in the value of a variable.
    pub(crate) fn syntax(
        origin: &str,
        text: &str,
        offset: usize,
        variable: Option<&str>,
        problem: &str,
    ) -> Self {
        let problem = match variable {
            Some(name) => format!("in `{}`, {problem}", abridged(name).escape_debug()),
            None => problem.to_owned(),
        };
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
            Self::Missing { present, .. } if !present.is_empty() => Some(Box::new(format!(
                "the data has {}",
                listed(present.iter().map(|name| &**name))
            ))),
            Self::Mismatch { is_missing: true, .. } => Some(Box::new(
                "Stan has no missing values: leave those rows out, or give the observed values \
                 with their indices, and declare the others as parameters",
            )),
            _ => None,
        }
    }
}
