//! Named arrays for a model, from the user's files or from memory.
//!
//! A file does not know the model's types, so values stay untyped arrays of `f64` until a
//! declaration asks for them. A value that no model could use (text, a ragged array) is kept
//! as a flaw and reported only on use, because files often carry labels beside the numbers. So is a
//! missing value, unless the model asks for [`Entry::with_gaps`].

mod coding;
mod column;
mod complete;
mod content;
mod decimal;
mod declared;
mod dump;
mod entry;
mod error;
mod files;
pub mod hints;
mod json;
mod matrix;
mod rectangular;
mod remark;
mod starts;
pub mod table;
#[cfg(test)]
mod tests;
pub mod text;
mod values;
mod variables;

pub use coding::Coding;
pub use declared::Declared;
pub use entry::Entry;
pub use error::DataError;
use files::Format;
pub use matrix::Matrix;
pub use remark::Remark;
pub use values::Values;
pub use variables::Data;
use variables::{MAX_DEPTH, Variable};
