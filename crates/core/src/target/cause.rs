//! Why a target has no density at a point.

use serde::{Deserialize, Serialize};

/// A message is cut to this many characters, since it may print a whole matrix.
const LONGEST_MESSAGE: usize = 400;

/// The kind of reason for a rejection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Ground {
    /// The point breaks a parameter's declared constraint.
    Declaration,
    /// The model gives the point no mass.
    Support,
    /// The computation broke down, as in a NaN, an overflow or a solver that gave up.
    Breakdown,
}

/// The reason for a rejection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// What all rejections by one statement have in common. Nobody is shown it.
    pub statement: String,
    /// The statement's message, with the values at this point.
    pub message: String,
    /// The kind of reason.
    pub ground: Ground,
}

impl Cause {
    /// A rejection by a known statement.
    pub fn new(statement: impl Into<String>, message: &str, ground: Ground) -> Self {
        let cut = message.chars().nth(LONGEST_MESSAGE).map(|_| '…');
        let message = message.chars().take(LONGEST_MESSAGE).chain(cut).collect();
        Self { statement: statement.into(), message, ground }
    }

    /// A deliberate rejection. Messages that differ only in their numbers count as one statement.
    pub fn from_message(message: &str) -> Self {
        let words = message.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words = words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
        let statement: String = words.flat_map(str::chars).take(LONGEST_MESSAGE).collect();
        Self::new(statement, message, Ground::Support)
    }

    /// A log density that is not finite, for no stated reason.
    pub fn from_value(log_density: f64) -> Self {
        let is_zero = log_density == f64::NEG_INFINITY;
        let message = format!("the log density is {log_density}");
        Self::new(&message, &message, if is_zero { Ground::Support } else { Ground::Breakdown })
    }
}
