//! Finds a model's parameters among the columns of draws, however their sampler spelt them.

use std::collections::{BTreeMap, BTreeSet};

use mcmc_core::algorithm::{Notice, Statistic};
use mcmc_core::lanes::{Lanes, Mask};
use mcmc_core::target::{Block, Fault, Variable};
use mcmc_diag::Source;
use mcmc_diag::words::list;

use crate::{Draws, Error, Result};

/// The parameters that a message names.
const NAMED: usize = 6;

/// The columns of one variable, by their indices.
type Elements = BTreeMap<Vec<usize>, usize>;

/// The columns that are carried over.
pub struct Columns {
    pub statistics: Vec<Statistic>,
    /// Those of the statistics, and then of the parameters' scalars.
    pub places: Vec<usize>,
    parameters: Vec<Variable>,
    /// For each of their scalars, whether the model reads it.
    is_sampled: Vec<bool>,
    /// The run's parameters that the model does not declare.
    unused: Vec<String>,
}

impl Columns {
    /// Refuses by name the parameters that the draws lack, or have in other sizes.
    pub fn matched(draws: &Draws, variables: &[Variable], is_sampled: &[bool]) -> Result<Self> {
        let is_parameter = |one: &&Variable| one.block == Block::Parameters;
        let parameters: Vec<Variable> = variables.iter().filter(is_parameter).cloned().collect();
        let declared: BTreeSet<&str> = parameters.iter().map(|one| &*one.name).collect();
        let run = draws.manifests().first().copied();
        let (mut statistics, mut places) = (Vec::new(), Vec::new());
        let mut found = BTreeMap::<String, Elements>::new();
        for (place, column) in draws.columns().iter().enumerate() {
            if column.name.ends_with("__") {
                let mut known = run.into_iter().flat_map(|run| &run.statistics);
                let known = known.find(|one| one.name == column.name).cloned();
                statistics.push(known.unwrap_or_else(|| Statistic::real(&column.name)));
                places.push(place);
            } else if let Some((name, indices)) = element(&column.name, &declared) {
                found.entry(name).or_default().insert(indices, place);
            }
        }
        let (mut missing, mut resized) = (Vec::new(), Vec::new());
        for parameter in &parameters {
            match found.get(&parameter.name).map(|elements| ordered(parameter, elements)) {
                Some(Ok(own)) => places.extend(own),
                Some(Err(difference)) => resized.push(difference),
                None if parameter.is_empty() => {}
                None => missing.push(parameter.name.clone()),
            }
        }
        if !missing.is_empty() {
            let refusal = format!("the draws lack the model's {}", named(&missing));
            let help = match run.is_some_and(|run| run.settings.keep.is_some()) {
                true => {
                    "the run stored only what `keep` named: sample again with every parameter, \
                         or give a model that declares only those that were kept"
                }
                false => "the model's parameters must have the names that the draws have",
            };
            return Err(Error::bad_input(refusal).with_help(help).naming(["keep"]));
        }
        if !resized.is_empty() {
            let help = "new data must leave the sizes of the parameters as they were; give what \
                        is to be predicted names and sizes of its own";
            return Err(Error::bad_input(list(&resized, NAMED, String::clone)).with_help(help));
        }
        let sampled = run.into_iter().flat_map(|run| &run.variables).filter(is_parameter);
        let unused = sampled.map(|one| one.name.clone()).filter(|name| !declared.contains(&**name));
        Ok(Self {
            statistics,
            places,
            unused: unused.collect(),
            parameters,
            is_sampled: is_sampled.to_vec(),
        })
    }

    /// What was left out.
    pub fn note(&self) -> Option<Notice> {
        let message = format!("The model does not declare the run's {}.", named(&self.unused));
        (!self.unused.is_empty()).then(|| Notice::note("unused_parameters", message))
    }

    /// Fails at a missing value, and at an integer that is not whole.
    pub fn check(&self, mut scalars: &[Lanes], active: Mask) -> std::result::Result<(), Fault> {
        let mut is_sampled = self.is_sampled.iter();
        for parameter in &self.parameters {
            let own = scalars.split_off(..parameter.len()).expect("each has its columns");
            let is_wrong = |x: f64| x.is_nan() || parameter.integer && x.fract() != 0.0;
            for (offset, values) in
                own.iter().enumerate().filter(|_| is_sampled.next() == Some(&true))
            {
                if let Some(lane) =
                    (active & Mask::from_fn(|at| is_wrong(values[at]))).iter().next()
                {
                    let kind = if parameter.integer { "an integer" } else { "a number" };
                    let name = parameter.element_name(offset);
                    let message = format!("`{name}` is {}, and must be {kind}", values[lane]);
                    return Err(Fault { lane, message });
                }
            }
        }
        Ok(())
    }
}

fn named(parameters: &[String]) -> String {
    let noun = if parameters.len() == 1 { "parameter" } else { "parameters" };
    format!("{noun} {}", list(parameters, NAMED, |name| format!("`{name}`")))
}

/// The `declared` variable and the indices in `a[1,2]`, `a[1, 2]`, `a[1][2]`, `a.1.2` or R's
/// `a.1.2.`. The member of a tuple may stand before or after them.
fn element(column: &str, declared: &BTreeSet<&str>) -> Option<(String, Vec<usize>)> {
    let numbers = |text: &str, separator: char| -> Option<Vec<usize>> {
        text.split(separator).map(|number| number.trim().parse().ok()).collect()
    };
    let (mut name, mut indices) = (String::new(), Vec::new());
    for (piece, is_inside) in column.split(['[', ']']).zip([false, true].into_iter().cycle()) {
        if is_inside {
            indices.extend(numbers(piece, ',')?);
        } else {
            name += piece;
        }
    }
    if declared.contains(&*name) {
        return Some((name, indices));
    }
    let (name, rest) = column.trim_end_matches('.').split_once('.')?;
    declared.contains(name).then_some((name.to_owned(), numbers(rest, '.')?))
}

/// The columns of a parameter with its first index fastest, or how they differ from its own.
fn ordered(parameter: &Variable, elements: &Elements) -> std::result::Result<Vec<usize>, String> {
    let Variable { name, shape, .. } = parameter;
    // Python's tools count from 0.
    let base = usize::from(!elements.keys().flatten().any(|&index| index == 0));
    let place = |mut offset: usize| {
        let index = |&size: &usize| {
            let index = offset % size + base;
            offset /= size;
            index
        };
        elements.get(&shape.iter().map(index).collect::<Vec<_>>()).copied()
    };
    let places: Option<Vec<usize>> = (0..parameter.len()).map(place).collect();
    places.filter(|places| places.len() == elements.len()).ok_or_else(|| {
        let last = elements.keys().next_back().into_iter().flatten();
        let found: Vec<usize> = last.map(|index| index.saturating_add(1) - base).collect();
        if found == *shape {
            return format!("the draws lack some elements of `{name}`");
        }
        let sizes = |sizes: &[usize]| match sizes {
            [] => "is a scalar".into(),
            _ => format!("has the sizes {sizes:?}"),
        };
        format!("`{name}` {} in the model, but {} in the draws", sizes(shape), sizes(&found))
    })
}
