//! What the user should be told about files that could be read.

/// A choice that was made in reading, or a part of a file that was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// A stable name if this is a warning, and none if it is a note.
    pub code: Option<&'static str>,
    /// The remark in words.
    pub message: String,
}

impl Remark {
    pub(crate) fn note(message: String) -> Self {
        Self { code: None, message }
    }

    /// A warning with a stable code.
    pub fn warning(code: &'static str, message: String) -> Self {
        Self { code: Some(code), message }
    }

    /// Passes it on as a `tracing` event with the target `data`.
    pub fn emit(&self) {
        match self.code {
            Some(code) => tracing::warn!(target: "data", code, "{}", self.message),
            None => tracing::info!(target: "data", "{}", self.message),
        }
    }
}
