//! The analysis of a finite chain's transition matrix.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use mcmc_core::finite::FiniteChain;
use mcmc_core::random::{Purpose, Stream};
use mcmc_data::Matrix;
use serde::Serialize;

use crate::options::declare::declare;
use crate::options::values::{count, text};
use crate::{Error, Result};

/// Eigenvalues and powers take time in proportion to the cube of the number of states.
const MAX_STATES: usize = 2000;
const MAX_PATH: u64 = 10_000_000;

declare! {
    /// What is asked of a chain besides its classes and stationary distributions.
    pub struct Questions {
        /// Also give the probabilities of going from each state to each other in N steps
        #[arg(value_name = "N")]
        steps: Option<u64>, by count;

        /// Also simulate a path of N steps
        #[arg(value_name = "N")]
        simulate: Option<u64>, by count;

        /// The state that the path starts from, by name or by number [default: the first]
        #[arg(value_name = "STATE", requires = "simulate")]
        start: Option<String>, by text;

        /// The seed of the path [default: random]
        #[arg(value_name = "S", requires = "simulate")]
        seed: Option<u64>, by count;
    }
}

/// What a transition matrix says. It displays as tables, and serialises as the command's JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    states: Vec<String>,
    irreducible: bool,
    period: Option<usize>,
    reversible: bool,
    spectral_gap: Option<f64>,
    classes: Vec<Class>,
    stationary: Vec<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    n_step: Option<Power>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Simulation>,
}

#[derive(Clone, Debug, Serialize)]
struct Class {
    states: Vec<Arc<str>>,
    recurrent: bool,
    period: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
struct Power {
    steps: u64,
    matrix: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, Serialize)]
struct Simulation {
    /// A string, since many readers of JSON round large integers.
    seed: String,
    states: Vec<Arc<str>>,
}

impl Analysis {
    /// Reads a square table, whose row i holds the probabilities of leaving state i.
    pub fn of_file(matrix: &Path, questions: &Questions) -> Result<Self> {
        let Questions { steps, simulate, start, seed } = questions.clone();
        if simulate.is_some_and(|length| length > MAX_PATH) {
            let message = format!("`simulate` takes at most {MAX_PATH} steps");
            return Err(Error::bad_input(message).naming(["simulate"]));
        }
        let Matrix { labels, rows, .. } = Matrix::read(matrix)?;
        let refused =
            |reason: &dyn fmt::Display| Error::bad_input(format!("{}: {reason}", matrix.display()));
        let chain = FiniteChain::new(&rows).map_err(|reason| refused(&reason))?;
        if chain.states() > MAX_STATES {
            return Err(refused(&format!(
                "{} states are more than the limit of {MAX_STATES}",
                chain.states()
            )));
        }
        let start = start.map_or(Ok(0), |name| {
            find_state(&labels, &name)
                .ok_or_else(|| refused(&format!("there is no state `{name}`")))
        })?;

        let names: Vec<Arc<str>> = labels.iter().map(|label| label.as_str().into()).collect();
        let name = |state: usize| names[state].clone();
        let classes = chain.classes().into_iter().map(|class| Class {
            states: class.states.into_iter().map(name).collect(),
            recurrent: class.recurrent,
            period: class.period,
        });
        let path = simulate.map(|length| {
            let seed = seed.unwrap_or_else(rand::random);
            let mut stream = Stream::new(seed, 0, Purpose::Kernel);
            let states =
                chain.path(start, &mut stream).take(length as usize + 1).map(name).collect();
            Simulation { seed: seed.to_string(), states }
        });
        Ok(Self {
            states: labels,
            irreducible: chain.is_irreducible(),
            period: chain.period(),
            reversible: chain.is_reversible(),
            spectral_gap: chain.spectral_gap(),
            classes: classes.collect(),
            stationary: chain.stationary(),
            n_step: steps.map(|steps| Power { steps, matrix: chain.power(steps).rows().to_vec() }),
            path,
        })
    }
}

fn find_state(labels: &[String], name: &str) -> Option<usize> {
    let in_any_case =
        || labels.iter().position(|label| label.to_lowercase() == name.to_lowercase());
    let by_number =
        || name.parse::<usize>().ok()?.checked_sub(1).filter(|&state| state < labels.len());
    labels.iter().position(|label| label == name).or_else(in_any_case).or_else(by_number)
}

impl Analysis {
    /// A row for each state.
    fn table(
        &self,
        out: &mut fmt::Formatter<'_>,
        headings: &[String],
        entry: impl Fn(usize, usize) -> f64,
    ) -> fmt::Result {
        let widest =
            |texts: &[String]| texts.iter().map(|text| text.chars().count()).max().unwrap_or(0);
        let (left, width) = (widest(&self.states), widest(headings).max(10));
        write!(out, "  {:left$}", "")?;
        headings.iter().try_for_each(|heading| write!(out, "  {heading:>width$}"))?;
        for (row, state) in self.states.iter().enumerate() {
            write!(out, "\n  {state:left$}")?;
            (0..headings.len()).try_for_each(|column| {
                write!(out, "  {:>width$}", probability(entry(row, column)))
            })?;
        }
        writeln!(out)
    }
}

/// A small probability must not look like an impossibility.
fn probability(value: f64) -> String {
    if value > 0.0 && value < 1e-4 { format!("{value:.3e}") } else { format!("{value:.6}") }
}

impl fmt::Display for Analysis {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let answer = |holds| if holds { "yes" } else { "no" };
        let period =
            self.period.map_or("differs between classes".into(), |period| period.to_string());
        writeln!(out, "States:            {}", self.states.len())?;
        writeln!(out, "Irreducible:       {}", answer(self.irreducible))?;
        writeln!(out, "Period:            {period}")?;
        writeln!(out, "Detailed balance:  {}", answer(self.reversible))?;
        writeln!(
            out,
            "Spectral gap:      {}",
            self.spectral_gap.map_or("not found".into(), probability)
        )?;

        writeln!(out, "\nCommunicating classes")?;
        let mut closed = Vec::new();
        for (class, number) in self.classes.iter().zip(1..) {
            let kind = if class.recurrent { "recurrent" } else { "transient" };
            let period = class.period.map_or(String::new(), |period| format!(", period {period}"));
            writeln!(out, "  class {number} ({kind}{period}): {}", class.states.join(", "))?;
            closed.extend(class.recurrent.then(|| format!("class {number}")));
        }
        writeln!(out, "\nStationary distribution{}", if closed.len() > 1 { "s" } else { "" })?;
        self.table(out, &closed, |state, class| self.stationary[class][state])?;
        if let Some(Power { steps, matrix }) = &self.n_step {
            writeln!(out, "\n{steps}-step transitions, from row to column")?;
            self.table(out, &self.states, |from, to| matrix[from][to])?;
        }
        if let Some(Simulation { seed, states }) = &self.path {
            writeln!(out, "\nPath (seed {seed})\n  {}", states.join(" -> "))?;
        }
        Ok(())
    }
}
