//! The elements of a variable, and their names.

use mcmc_core::target::Variable;
use mcmc_graph::Expr;

/// A variable's sizes and values, the first index fastest. NaN stands for no value.
#[derive(Clone, Default)]
pub struct Table {
    pub dims: Vec<usize>,
    pub values: Vec<Expr>,
}

/// One number of a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Element {
    pub variable: usize,
    pub offset: usize,
}

impl Table {
    /// From an array of data, whose last index runs fastest.
    pub fn from_data(dims: &[usize], values: &[f64]) -> Table {
        let places = (0..values.len()).filter_map(|offset| place_in_data(dims, offset, dims));
        Table { dims: dims.to_vec(), values: places.map(|place| values[place].into()).collect() }
    }

    /// The element at `offset` as JAGS names it, in backquotes.
    pub fn element_name(&self, name: &str, offset: usize) -> String {
        format!("`{}`", Variable::array(name, &*self.dims).element_name(offset))
    }
}

/// Where the element at `offset` stands in data of the sizes `given`, if they have it.
pub fn place_in_data(dims: &[usize], mut offset: usize, given: &[usize]) -> Option<usize> {
    dims.iter().zip(given).try_fold(0, |place, (&size, &given)| {
        let index = offset % size;
        offset /= size;
        (index < given).then_some(place * given + index)
    })
}

/// Whether two lists of sizes agree but for sizes of 1, which BUGS drops.
pub fn are_alike(first: &[usize], second: &[usize]) -> bool {
    first.iter().filter(|&&size| size != 1).eq(second.iter().filter(|&&size| size != 1))
}

/// Sizes in words.
pub fn describe(dims: &[usize]) -> String {
    if dims.iter().all(|&size| size == 1) {
        return "a single number".into();
    }
    let sizes: Vec<String> = dims.iter().map(usize::to_string).collect();
    format!("{} numbers", sizes.join(" by "))
}
