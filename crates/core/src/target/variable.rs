//! The names and shapes of what a target stores with each draw.

use serde::{Deserialize, Serialize};

/// Where a variable comes from, in Stan's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// Sampled by the kernel.
    Parameters,
    /// A function of the parameters.
    TransformedParameters,
    /// Computed for each kept draw, perhaps at random.
    GeneratedQuantities,
}

/// A named scalar or array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    /// The name, without indices.
    pub name: String,
    /// The size of each dimension; empty for a scalar.
    pub shape: Vec<usize>,
    /// Where it comes from.
    pub block: Block,
    /// Whether its values are whole numbers.
    pub integer: bool,
}

impl Variable {
    /// A real scalar parameter.
    pub fn scalar(name: impl Into<String>) -> Self {
        Self::array(name, [])
    }

    /// An array of real parameters.
    pub fn array(name: impl Into<String>, shape: impl Into<Vec<usize>>) -> Self {
        Self { name: name.into(), shape: shape.into(), block: Block::Parameters, integer: false }
    }

    /// The number of scalars.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether some dimension has size zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The name of the scalar at `offset`, such as `Sigma[2,1]`. The first index runs fastest.
    pub fn element_name(&self, mut offset: usize) -> String {
        if self.shape.is_empty() {
            return self.name.clone();
        }
        let next_index = |&size: &usize| {
            let index = offset % size + 1;
            offset /= size;
            index.to_string()
        };
        format!(
            "{}[{}]",
            self.name,
            self.shape.iter().map(next_index).collect::<Vec<_>>().join(",")
        )
    }

    /// The names of all its scalars, in stored order.
    pub fn element_names(&self) -> impl Iterator<Item = String> + '_ {
        (0..self.len()).map(|offset| self.element_name(offset))
    }
}
