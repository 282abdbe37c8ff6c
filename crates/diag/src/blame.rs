//! Which parameters a sampler's troubles go with, and what can be done about them.

use std::collections::HashSet;

use ndarray::{Array2, ArrayView2};

use crate::chains::Chains;
use crate::order::Order;
use crate::source::{ReadError, Role, Source, map_columns, read_named};
use crate::sums::count;
use crate::warning::Setting;
use crate::words::{label, list, stem};
use crate::{Summary, ranks};

/// A message names this many variables.
const NAMED: usize = 3;

/// So few draws are ranked sooner by counting those below them than by sorting all.
const COUNTED: usize = 24;

/// A mean rank this far from the middle, on a scale of 0 to 1, lies in a tail.
const IN_A_TAIL: f64 = 0.2;

/// A weaker correlation with the energy explains little of it.
const CORRELATED: f64 = 0.3;

/// With a higher mean acceptance the steps are as short as tuning can usefully make them.
const HIGHEST_USEFUL_ACCEPTANCE: f64 = 0.98;

/// Whitening does what non-centring would, but the draws may be another sampler's.
const FUNNELS: &str = "Non-centring helps only effects that were not whitened, such as bounded \
                       ones, a large Gaussian process, or another sampler's.";

/// Where among a variable's ranks the flagged draws lie on average, from -0.5 to 0.5.
pub fn flagged_rank(draws: ArrayView2<f64>, flags: ArrayView2<f64>) -> f64 {
    mean_rank(&Chains::new(draws).values, &flagged(flags))
}

/// The positions of the flags that are set.
fn flagged(flags: ArrayView2<f64>) -> Vec<usize> {
    flags.iter().enumerate().filter(|(_, flag)| **flag > 0.0).map(|(at, _)| at).collect()
}

fn mean_rank(draws: &[f64], positions: &[usize]) -> f64 {
    let doubled: f64 = if positions.len() <= COUNTED {
        let doubled = |own: f64| count(draws, |x| x < own) + count(draws, |x| x <= own) + 1;
        positions.iter().map(|&at| doubled(draws[at]) as f64).sum()
    } else {
        let ranks = Order::new(draws).scores(|doubled| doubled as f64);
        positions.iter().map(|&at| ranks[at]).sum()
    };
    let (flags, all) = (positions.len() as f64, draws.len() as f64);
    ((doubled - flags) / (2.0 * all) - 0.5 * flags) / flags.max(1.0)
}

/// How a sampler came by its step size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Steps {
    /// It was tuned to a target, and has this mean acceptance: NaN if the sampler reports none.
    Tuned(f64),
    /// The user gave it.
    Given,
}

impl Steps {
    /// The setting that would shorten the steps, if that is of any use.
    pub fn remedy(self) -> Option<Setting> {
        match self {
            Self::Given => Some(Setting::StepSize),
            Self::Tuned(acceptance) => {
                (acceptance <= HIGHEST_USEFUL_ACCEPTANCE).then_some(Setting::TargetAccept)
            }
        }
    }
}

/// Where the divergences gather, and what helps.
pub(crate) fn divergence_advice(source: &dyn Source, steps: Steps) -> Result<String, ReadError> {
    let mut gathered = Vec::new();
    if let Some(flags) = read_named(source, "divergent__")? {
        // The mean of n uniform ranks has variance 1 / 12n, and some of many columns stray by chance.
        let chance = libm::log(20.0 * source.columns().len() as f64) / (6.0 * flags.sum());
        let least = chance.sqrt().max(IN_A_TAIL);
        // No mean rank is half the scale from the middle, so the parameters need not be read.
        if least < 0.5 {
            let positions = flagged(flags.view());
            gathered = strongest(source, least, |draws| {
                mean_rank(&Chains::new(draws).values, &positions)
            })?;
        }
    }
    let tail = |(name, rank): &(String, f64)| {
        format!("{name} is {}", if *rank < 0.0 { "low" } else { "high" })
    };
    let (place, change) = match &gathered[..] {
        [] => ("They gather in no one parameter's tail.".into(), "the model".into()),
        [(first, _), ..] => (
            format!("They gather where {}.", list(&gathered, NAMED, tail)),
            format!("{first}, or give it a prior that keeps it from there"),
        ),
    };
    let steps = match steps {
        Steps::Given => "Give a smaller step size or leave it to be tuned, or reparameterise",
        Steps::Tuned(..=HIGHEST_USEFUL_ACCEPTANCE) => {
            "Raise the target acceptance towards 0.99, or reparameterise"
        }
        Steps::Tuned(HIGHEST_USEFUL_ACCEPTANCE..) => {
            "The steps are short already, so reparameterise"
        }
        Steps::Tuned(_) => "Reparameterise",
    };
    Ok(format!("{place} {steps} {change}. {FUNNELS}"))
}

/// A sentence, after a space, that names the `parameters` with the lowest ESS, if any have one.
pub(crate) fn slowest_to_mix<'a>(parameters: impl IntoIterator<Item = &'a Summary>) -> String {
    let mut rows: Vec<_> = parameters.into_iter().filter(|row| !row.ess_bulk.is_nan()).collect();
    rows.sort_by(|a, b| a.ess_bulk.total_cmp(&b.ess_bulk));
    rows.truncate(NAMED);
    let names = list(&rows, NAMED, |row| label(&row.name));
    if rows.is_empty() { String::new() } else { format!(" Slowest to mix: {names}.") }
}

/// Which parameters the energy goes with, and what helps a low E-BFMI.
pub(crate) fn energy_advice(source: &dyn Source) -> Result<String, ReadError> {
    let mut related = Vec::new();
    if let Some(energy) = read_named(source, "energy__")? {
        let energy = centred_ranks(energy.view());
        // A funnel's scale rises with the energy; a heavy tail does so on both sides.
        related = strongest(source, CORRELATED, |draws| {
            let ranks = centred_ranks(draws);
            correlation(&ranks, &energy).abs().max(correlation(&ranks.abs(), &energy))
        })?;
    }
    Ok(match &related[..] {
        [] => "Reparameterise funnels and heavy tails.".into(),
        _ => format!(
            "The energy goes with {}: give such a parameter a prior with lighter tails, or transform \
             it. {FUNNELS}",
            list(&related, NAMED, |(name, _)| name.clone())
        ),
    })
}

/// The parameters whose `measure` is over `least` in size, the largest first. Each variable gives
/// one element, since a funnel lies between a scale and the many effects that it governs.
fn strongest(
    source: &dyn Source,
    least: f64,
    measure: impl Fn(ArrayView2<f64>) -> f64 + Sync,
) -> Result<Vec<(String, f64)>, ReadError> {
    let all = source.columns();
    let columns: Vec<_> = (0..all.len()).filter(|&at| all[at].role == Role::Parameter).collect();
    let mut found =
        map_columns(source, &columns, |column, draws| (label(&column.name), measure(draws)))?;
    found.retain(|(_, value)| value.abs() > least);
    found.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let mut seen = HashSet::new();
    found.retain(|(name, _)| seen.insert(stem(name).to_owned()));
    found.truncate(NAMED);
    Ok(found)
}

fn centred_ranks(draws: ArrayView2<f64>) -> Array2<f64> {
    (ranks(draws) - 0.5) / draws.len() as f64 - 0.5
}

/// Pearson's correlation, where `centred` has a mean of zero.
fn correlation(values: &Array2<f64>, centred: &Array2<f64>) -> f64 {
    (values * centred).sum() / (values.len() as f64 * values.std(0.0) * centred.std(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_and_many_flags_have_the_mean_of_their_ranks() {
        let draws = Array2::from_shape_fn((4, 50), |(chain, at)| ((at * at + chain) % 31) as f64);
        for every in [3, 17] {
            let flags = Array2::from_shape_fn((4, 50), |(_, at)| f64::from(at % every == 1));
            let expected = (centred_ranks(draws.view()) * &flags).sum() / flags.sum();
            assert!((flagged_rank(draws.view(), flags.view()) - expected).abs() < 1e-12);
        }
    }
}
