//! The values of variables at one point.

use mcmc_core::target::{Block, Variable};
use mcmc_diag::digits::plain;
use ndarray::{ArrayViewD, IxDyn, ShapeBuilder};
use serde::{Serialize, Serializer};

use crate::{Error, Result};

/// The values of variables at one point. JSON has each as Stan's data would, by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimates(Vec<(Variable, Vec<f64>)>);

impl Estimates {
    /// Each variable with its values, in the model's order.
    pub fn iter(&self) -> impl Iterator<Item = (&Variable, ArrayViewD<'_, f64>)> {
        self.0.iter().map(|(variable, values)| {
            let array = ArrayViewD::from_shape(IxDyn(&variable.shape).f(), values);
            (variable, array.expect("it has a value for each element"))
        })
    }

    /// The values of one variable.
    pub fn get(&self, name: &str) -> Option<ArrayViewD<'_, f64>> {
        self.iter().find(|(variable, _)| variable.name == name).map(|(_, values)| values)
    }

    /// A line for each scalar, but for at most `longest` of each variable.
    pub fn table(&self, longest: usize) -> String {
        let mut rows = Vec::new();
        for (variable, values) in &self.0 {
            let scalars = variable.element_names().zip(values.iter().map(|&x| plain(x)));
            rows.extend(scalars.take(longest));
            if values.len() > longest {
                rows.push((
                    format!("{}[…]", variable.name),
                    format!("{} more", values.len() - longest),
                ));
            }
        }
        let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        rows.iter().map(|(name, value)| format!("{name:width$}  {value:>12}\n")).collect()
    }
}

impl Serialize for Estimates {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer
            .collect_map(self.iter().map(|(one, values)| (&one.name, Nested(values, one.integer))))
    }
}

/// An array, and whether it holds integers.
struct Nested<'a>(ArrayViewD<'a, f64>, bool);

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let &Self(ref array, is_integer) = self;
        match array.first().filter(|_| array.ndim() == 0) {
            Some(&x) if is_integer && x.is_finite() => serializer.serialize_i64(x as i64),
            Some(&x) => serializer.serialize_f64(x),
            None => serializer.collect_seq(array.outer_iter().map(|row| Nested(row, is_integer))),
        }
    }
}

/// A target's variables, and those that the user wants.
pub struct Kept {
    variables: Vec<Variable>,
    names: Option<Vec<String>>,
}

impl Kept {
    pub fn new(variables: Vec<Variable>, names: Option<Vec<String>>) -> Result<Self> {
        let is_unknown = |name: &&String| variables.iter().all(|one| one.name != **name);
        if let Some(name) = names.iter().flatten().find(is_unknown) {
            let known = mcmc_data::hints::listed(variables.iter().map(|one| &*one.name));
            let message = format!("there is no variable `{name}` to keep; there are {known}");
            return Err(Error::bad_input(message));
        }
        Ok(Self { variables, names })
    }

    pub fn estimates(&self, mut outputs: &[f64]) -> Estimates {
        let mut all = Vec::new();
        for variable in &self.variables {
            let own = outputs.split_off(..variable.len()).expect("each has its outputs");
            if self.names.as_ref().is_none_or(|names| names.contains(&variable.name)) {
                all.push((variable.clone(), own.to_vec()));
            }
        }
        Estimates(all)
    }

    pub fn parameters(&self, outputs: &[f64]) -> Estimates {
        let mut estimates = self.estimates(outputs);
        estimates.0.retain(|(variable, _)| variable.block == Block::Parameters);
        estimates
    }
}
