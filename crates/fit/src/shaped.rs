//! A fit's columns as variables with shapes and labels, and its data likewise.

use std::collections::HashMap;

use mcmc_core::target::{Block, Variable};
use mcmc_data::{Coding, Declared};
use mcmc_diag::{Role, Source};
use mcmc_store::InputKind;
use ndarray::ArrayD;
use serde::Serialize;

use crate::sources::data_of;
use crate::{Draws, Result};

/// A variable of the draws, or a statistic of the sampler.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shaped {
    /// Its name, without indices.
    pub name: String,
    /// Its sizes, of which a scalar has none.
    pub shape: Vec<usize>,
    /// Where it comes from. A statistic has none, and other samplers' files give only parameters.
    pub block: Option<Block>,
    /// Whether its values are known to be whole numbers, or else NaN.
    pub integer: bool,
    /// The place of each scalar among the [`Source`]'s columns, first index fastest.
    pub columns: Vec<usize>,
    /// For each dimension, the labels that its index stands for, if it does.
    pub axes: Vec<Option<Axis>>,
}

/// A dimension that has an element for each label of a column of the data.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Axis {
    /// The name of that column.
    pub name: String,
    /// The labels, in the order of the elements.
    pub labels: Vec<String>,
}

/// The indices of a scalar, from 1, and its column.
type Element = (Vec<usize>, usize);

impl Draws {
    /// Its variables and statistics, in the order of the columns. Where a file has only some
    /// elements of an array, each of them is a scalar.
    pub fn variables(&self) -> Vec<Shaped> {
        let run = self.manifests().first().copied();
        let declared = run.iter().flat_map(|run| &run.variables);
        let by_name: HashMap<&str, &Variable> =
            declared.clone().map(|one| (&*one.name, one)).collect();
        let shaped = |name: &str, shape: Vec<usize>, columns: Vec<usize>| {
            let first = columns.first().map(|&column| &self.columns()[column]);
            let known = by_name.get(name).or_else(|| by_name.get(&*first?.name));
            let is_sampled = first.is_some_and(|column| column.role == Role::Parameter);
            let mut statistics = run.iter().flat_map(|run| &run.statistics);
            let codings = run.map_or(&[][..], |run| &run.labels);
            Shaped {
                name: name.into(),
                block: known.map(|one| one.block).or(is_sampled.then_some(Block::Parameters)),
                integer: known.is_some_and(|one| one.integer)
                    || statistics.any(|one| one.integer && one.name == name),
                axes: (0..shape.len()).map(|at| axis(codings, name, at + 1, shape[at])).collect(),
                shape,
                columns,
            }
        };
        let mut all = Vec::new();
        for (name, elements) in self.elements() {
            match arranged(&elements) {
                Some((shape, columns)) => all.push(shaped(name, shape, columns)),
                None => all.extend(elements.iter().map(|&(_, column)| {
                    shaped(&self.columns()[column].name, Vec::new(), vec![column])
                })),
            }
        }
        let empty = declared.filter(|one| one.is_empty());
        all.extend(empty.map(|one| shaped(&one.name, one.shape.clone(), Vec::new())));
        all
    }

    /// The columns, gathered under the names of their variables.
    fn elements(&self) -> Vec<(&str, Vec<Element>)> {
        let (mut all, mut places) = (Vec::new(), HashMap::new());
        for (at, column) in self.columns().iter().enumerate() {
            let (name, indices) = indexed(&column.name).unwrap_or((&column.name, Vec::new()));
            let place = *places.entry(name).or_insert_with(|| {
                all.push((name, Vec::new()));
                all.len() - 1
            });
            all[place].1.push((indices, at));
        }
        all
    }

    /// The numbers that the run was given, with codes in place of the labels that it used. A
    /// missing value is NaN.
    pub fn data(&self) -> Result<Vec<(String, ArrayD<f64>)>> {
        let Some(run) = self.manifests().first().copied() else { return Ok(Vec::new()) };
        let mut data = data_of(&self.inputs()?, &run.settings.set)?;
        let mut indices = Vec::new();
        for Coding { indices: names, size, .. } in &run.labels {
            for name in names.iter().filter(|name| data.contains(name)) {
                let mut index = Declared::new(name);
                (index.sizes, index.upper) = (vec![None], size.as_deref());
                (index.is_index, index.is_integer) = (true, true);
                indices.push(index);
            }
        }
        data.code_as(&run.labels);
        let data = data.completed(&indices)?;
        let array = |name: &str| {
            let (shape, values) = data.entry(name).ok()?.with_gaps().ok()?;
            Some((name.to_owned(), ArrayD::from_shape_vec(shape, values).ok()?))
        };
        Ok(data.names().filter_map(array).collect())
    }

    /// The text of the run's model, followed by that of the files that it includes.
    pub fn model_text(&self) -> Result<String> {
        let inputs = self.inputs()?;
        let files =
            inputs.iter().filter(|one| matches!(one.kind, InputKind::Model | InputKind::Include));
        Ok(Vec::from_iter(files.map(|one| &*one.text)).join("\n"))
    }
}

/// The name and the indices in `Sigma[1,2]`.
fn indexed(column: &str) -> Option<(&str, Vec<usize>)> {
    let (name, indices) = column.strip_suffix(']')?.split_once('[')?;
    let index = |text: &str| text.trim().parse().ok().filter(|&index| index > 0);
    Some((name, indices.split(',').map(index).collect::<Option<_>>()?))
}

/// The shape that the elements fill, if they fill one, and their columns in its order.
fn arranged(elements: &[Element]) -> Option<(Vec<usize>, Vec<usize>)> {
    let mut shape = elements[0].0.clone();
    for (indices, _) in elements {
        if indices.len() != shape.len() {
            return None;
        }
        shape.iter_mut().zip(indices).for_each(|(size, &index)| *size = index.max(*size));
    }
    if shape.iter().copied().try_fold(1, usize::checked_mul)? != elements.len() {
        return None;
    }
    let mut columns = vec![None; elements.len()];
    for (indices, column) in elements {
        let both = indices.iter().zip(&shape).rev();
        columns[both.fold(0, |offset, (index, size)| offset * size + index - 1)] = Some(*column);
    }
    Some((shape, columns.into_iter().collect::<Option<_>>()?))
}

fn axis(codings: &[Coding], variable: &str, dimension: usize, size: usize) -> Option<Axis> {
    let names_it = |coding: &&Coding| {
        coding.dimensions.get(variable).is_some_and(|all| all.contains(&dimension))
    };
    let coding = codings.iter().find(names_it).filter(|coding| coding.labels.len() == size)?;
    Some(Axis { name: coding.indices.first()?.clone(), labels: coding.labels.clone() })
}
