//! Places in a model's source, and halts that have one.

use crate::context::Halt;
use crate::value::Value;

/// A range of bytes. The model and its included files are numbered as if laid end to end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

impl Span {
    /// The span from the start of this one to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end.max(self.end) }
    }
}

/// Why and where a run stopped.
#[derive(Clone, Debug)]
pub struct Stop {
    /// Why.
    pub halt: Halt,
    /// Where.
    pub span: Span,
}

/// An [`Outcome`](crate::context::Outcome) whose halt has a place in the source.
pub type Located<T = Value> = Result<T, Box<Stop>>;

impl Halt {
    /// This halt, at a place.
    #[cold]
    pub fn at(self, span: Span) -> Box<Stop> {
        Box::new(Stop { halt: self, span })
    }

    /// The same halt, with `subject` before its message.
    #[cold]
    pub fn concerning(self, subject: &str) -> Halt {
        match self {
            Halt::Reject(message) => Halt::Reject(format!("{subject}: {message}")),
            Halt::Invalid(message) => Halt::Invalid(format!("{subject}: {message}")),
            other => other,
        }
    }
}
