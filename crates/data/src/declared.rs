//! What a model asks of its data.

/// What a model asks of its data under one name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Declared<'a> {
    /// The variable's name.
    pub name: &'a str,
    /// Whether its elements are whole numbers.
    pub is_integer: bool,
    /// Whether they count groups from 1, so that a column of labels may stand for them.
    pub is_index: bool,
    /// The variable that is by itself their upper bound, if one is.
    pub upper: Option<&'a str>,
    /// For each dimension, the variable that is by itself its size, if one is.
    pub sizes: Vec<Option<&'a str>>,
}

impl<'a> Declared<'a> {
    /// A real scalar.
    pub fn new(name: &'a str) -> Self {
        Self { name, ..Self::default() }
    }
}
