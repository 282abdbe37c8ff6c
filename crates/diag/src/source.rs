//! Draws that are read a few columns at a time, so that a run need not fit in memory.

use std::ops::Range;

use ndarray::{Array2, Array3, ArrayView2, ArrayView3, Axis, s};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A sampled quantity, by which convergence is judged.
    Parameter,
    /// A function of the parameters, such as a generated quantity or `lp__`.
    Derived,
    /// A statistic of the sampler under Stan's name, such as `divergent__`.
    Statistic,
}

/// One scalar that is recorded with each draw.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Its name, such as `Sigma[1,2]`.
    pub name: String,
    /// What it holds.
    pub role: Role,
}

impl Column {
    /// A column of a known role.
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        Self { name: name.into(), role }
    }

    /// A column whose role follows Stan's convention that two underscores end the sampler's names.
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        let role = match name.as_str() {
            "lp__" => Role::Derived,
            name if name.ends_with("__") => Role::Statistic,
            _ => Role::Parameter,
        };
        Self { name, role }
    }
}

/// The failure of a [`Source`].
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ReadError(Box<dyn std::error::Error + Send + Sync>);

impl ReadError {
    /// Wraps an error or a message.
    pub fn new(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self(cause.into())
    }
}

/// The draws of equally long chains. A source with unequal chains cuts them to the shortest.
pub trait Source {
    /// The columns, which the other methods name by their indices.
    fn columns(&self) -> &[Column];

    /// The number by which a user knows each chain.
    fn chain_ids(&self) -> &[usize];

    /// The number of draws in each chain, after warm-up.
    fn draws(&self) -> usize;

    /// The draws of some columns, in the order asked for, as columns by chains by draws.
    fn read(&self, columns: &[usize]) -> Result<Array3<f64>, ReadError>;

    /// [`read`](Self::read), which may put the draws in `spare`. Fresh memory costs as much as reading.
    fn read_reusing(&self, columns: &[usize], _spare: Vec<f64>) -> Result<Array3<f64>, ReadError> {
        self.read(columns)
    }

    /// [`read`](Self::read) for some of each chain's draws.
    fn read_within(
        &self,
        columns: &[usize],
        draws: Range<usize>,
    ) -> Result<Array3<f64>, ReadError> {
        Ok(self.read(columns)?.slice(s![.., .., draws]).to_owned())
    }

    /// Like [`read`](Self::read), for warm-up. It has no draws unless warm-up was saved.
    fn read_warmup(&self, columns: &[usize]) -> Result<Array3<f64>, ReadError> {
        Ok(Array3::zeros((columns.len(), self.chain_ids().len(), 0)))
    }
}

/// One column's draws, with a row for each chain.
pub fn read_column(source: &dyn Source, column: usize) -> Result<Array2<f64>, ReadError> {
    Ok(source.read(&[column])?.index_axis_move(Axis(0), 0))
}

/// The draws of the column called `name`, if there is one.
pub fn read_named(source: &dyn Source, name: &str) -> Result<Option<Array2<f64>>, ReadError> {
    let column = source.columns().iter().position(|column| column.name == name);
    column.map(|column| read_column(source, column)).transpose()
}

/// How many values are read at once (24 MiB). The allocator gives so small a block out again,
/// where a larger one is fresh memory each time.
const BATCH_VALUES: usize = 3 << 20;

/// Fewer columns are less than a block of the disk, in a file that holds draws row by row...
const BATCH_COLUMNS: usize = 512;

/// ...so a batch may grow to this many values (128 MiB).
const MOST_BATCH_VALUES: usize = 1 << 24;

/// How many are worked on at once, unless two columns are larger. A summary needs ten times their room.
const VALUES_IN_WORK: usize = 1 << 22;

/// How many columns to read at once, when each has so many `values`.
pub fn batch_columns(values: usize) -> usize {
    let within = |room: usize| room / values.max(1);
    within(BATCH_VALUES).max(BATCH_COLUMNS).min(within(MOST_BATCH_VALUES)).max(1)
}

/// Applies `function` to the draws of each of the `columns`, in bounded memory. It works in
/// parallel on the current rayon pool, or on fewer threads if the columns are very long.
pub fn map_columns<T: Send>(
    source: &dyn Source,
    columns: &[usize],
    function: impl Fn(&Column, ArrayView2<f64>) -> T + Sync,
) -> Result<Vec<T>, ReadError> {
    let (all, shape) = (source.columns(), (source.chain_ids().len(), source.draws()));
    let (mut results, mut spare) = (Vec::with_capacity(columns.len()), Vec::new());
    for batch in columns.chunks(batch_columns(shape.0 * shape.1)) {
        let draws = source.read_reusing(batch, spare)?;
        if draws.dim() != (batch.len(), shape.0, shape.1) {
            return Err(ReadError::new("the number of draws changed while they were being read"));
        }
        let named = Vec::from_iter(batch.iter().map(|&column| &all[column]));
        results.extend(map_array(&named, draws.view(), &function));
        spare = draws.into_raw_vec_and_offset().0;
    }
    Ok(results)
}

pub(crate) fn map_array<T: Send>(
    columns: &[&Column],
    draws: ArrayView3<f64>,
    function: impl Fn(&Column, ArrayView2<f64>) -> T + Sync,
) -> Vec<T> {
    let apply = |(row, column): (usize, &&Column)| function(column, draws.index_axis(Axis(0), row));
    let work = || columns.par_iter().enumerate().map(apply).collect();
    // Taking turns on all threads would not do, since allocators keep freed memory for each.
    let threads = (VALUES_IN_WORK / (draws.dim().1 * draws.dim().2).max(1)).max(2);
    let small_pool = || ThreadPoolBuilder::new().num_threads(threads).build();
    match (threads < rayon::current_num_threads()).then(small_pool) {
        Some(Ok(pool)) => pool.install(work),
        _ => work(),
    }
}

/// A [`Source`] that holds its draws in memory.
#[derive(Clone, Debug)]
pub struct InMemory {
    columns: Vec<Column>,
    chain_ids: Vec<usize>,
    values: Array3<f64>,
    warmup: usize,
}

impl InMemory {
    /// Takes `values` as columns by chains by draws, in any memory order. Chains are numbered from 1.
    ///
    /// # Panics
    /// If the first axis does not match `columns`.
    pub fn new(columns: Vec<Column>, values: Array3<f64>) -> Self {
        assert_eq!(columns.len(), values.dim().0, "the first axis must match the columns");
        Self { columns, chain_ids: (1..=values.dim().1).collect(), values, warmup: 0 }
    }

    /// Takes each chain as its rows, one after another, and cuts all to the length of the shortest.
    pub fn from_rows(columns: Vec<Column>, chains: &[Vec<f64>]) -> Self {
        let width = columns.len();
        let shortest = chains.iter().map(|rows| rows.len() / width.max(1)).min().unwrap_or(0);
        let value =
            |(column, chain, draw): (usize, usize, usize)| chains[chain][draw * width + column];
        Self::new(columns, Array3::from_shape_fn((width, chains.len(), shortest), value))
    }

    /// Numbers the chains.
    ///
    /// # Panics
    /// If there is not one number for each chain.
    #[must_use]
    pub fn with_chain_ids(self, chain_ids: Vec<usize>) -> Self {
        assert_eq!(chain_ids.len(), self.chain_ids.len(), "each chain must have one number");
        Self { chain_ids, ..self }
    }

    /// Treats the first `draws` of each chain as warm-up.
    #[must_use]
    pub fn with_warmup(self, draws: usize) -> Self {
        Self { warmup: draws.min(self.values.dim().2), ..self }
    }

    fn copy(&self, columns: &[usize], draws: Range<usize>) -> Array3<f64> {
        let mut copy = Array3::zeros((columns.len(), self.chain_ids.len(), draws.len()));
        for (mut target, &column) in copy.outer_iter_mut().zip(columns) {
            target.assign(&self.values.slice(s![column, .., draws.clone()]));
        }
        copy
    }
}

impl Source for InMemory {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn chain_ids(&self) -> &[usize] {
        &self.chain_ids
    }

    fn draws(&self) -> usize {
        self.values.dim().2 - self.warmup
    }

    fn read(&self, columns: &[usize]) -> Result<Array3<f64>, ReadError> {
        Ok(self.copy(columns, self.warmup..self.values.dim().2))
    }

    fn read_warmup(&self, columns: &[usize]) -> Result<Array3<f64>, ReadError> {
        Ok(self.copy(columns, 0..self.warmup))
    }
}
