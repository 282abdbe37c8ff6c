//! The mass of a prior within the declared constraints, which the evidence must be divided by.

use std::collections::BTreeSet;

use mcmc_graph::{Expr, ancestors};
use rustc_hash::{FxHashMap, FxHashSet};

use super::credit::{Need, settle};
use super::joint::{Declared, MOST_VALUES, NoEvidence, opened};
use super::roles::{Key, is_wall, key};
use super::{Compiled, Distribution, Factor, Form, Role};
use crate::constraint::{Structure, Transform};
use crate::context::Context;
use crate::library;
use crate::summation::{Integer, sum_out};
use crate::value::Value;

/// The draws at which a mass is evaluated, to see whether it depends on the parameters.
const PROBES: usize = 32;
/// A log mass that varies by less is constant, for all that an estimate could show.
const STEADY: f64 = 1e-4;
/// Log masses below this are rounding.
const NEGLIGIBLE: f64 = 1e-9;
/// How far out a formula is asked to have fallen: on a logarithmic scale, and on its own.
const FAR: [[f64; 2]; 2] = [[100.0, 200.0], [1e12, 1e14]];

const MISSING: &str = "has no prior, and a flat one is improper, so the model has no evidence";
const IMPROPER: &str = "has an improper prior, so the model has no evidence";
const VARYING: &str = "has bounds within which the mass of its prior depends on other parameters; \
                       state that prior in full, as with `T[ , ]` or `uniform`, and sample again";
const DIRECTION: &str = "is a unit vector, whose length is sampled but not stored, so the \
                         evidence cannot be estimated";

/// What gives a prior mass 1.
#[derive(Clone, Debug, Default)]
pub struct Normalisation {
    /// What is added to the log density, beyond the program's own constants.
    pub added: f64,
    /// The parameters that this is for.
    pub normalised: Vec<String>,
    /// The parameters whose prior may have another mass than 1.
    pub doubtful: Vec<String>,
    /// The parameters with a named density and also a formula, which is taken as it is written.
    pub adjusted: Vec<String>,
}

/// The prior's factors, by what they act on.
#[derive(Default)]
pub(super) struct Survey<'a> {
    /// The densities that stand directly on each scalar.
    pub densities: FxHashMap<Expr, Vec<&'a Factor>>,
    /// The families, with their arguments, of which a tail is subtracted.
    truncated: FxHashSet<Key>,
    /// What names no distribution of a parameter.
    formulas: Vec<Expr>,
    /// The coordinates in those, in mixtures or branches of densities, and in walls.
    pub in_formulas: FxHashSet<usize>,
    pub in_mixtures: FxHashSet<usize>,
    in_walls: FxHashSet<usize>,
    /// The logarithms of masses, with the needs that they will give.
    masses: Vec<(Expr, Need)>,
    /// Integers whose joint prior is in the formulas, with their parameters.
    tied: Vec<(usize, Integer)>,
    /// Real coordinates that have no named density, with their parameters.
    pub unnamed: Vec<(usize, usize)>,
    doubtful: BTreeSet<usize>,
    adjusted: BTreeSet<usize>,
}

pub(super) fn normalise(
    factors: &[Factor],
    declared: &[Declared],
    draws: &[&[f64]],
) -> Result<Normalisation, NoEvidence> {
    let mut survey = Survey::new(factors, declared);
    for (at, parameter) in declared.iter().enumerate() {
        if !parameter.coordinates.is_empty() && !parameter.has_whole_prior {
            survey.weigh(at, parameter)?;
        }
    }
    survey.weigh_tied_integers();
    if let Some(x) = survey.circle() {
        survey.doubtful.extend(declared.iter().position(|one| one.value.scalars().contains(&x)));
    }
    if let Some(parameter) = survey.improper_formula(factors, declared, draws[0]) {
        return Err(parameter.refusal(IMPROPER));
    }

    let (masses, needs): (Vec<Expr>, Vec<Need>) = survey.masses.iter().copied().unzip();
    let probes = draws.iter().step_by(draws.len().div_ceil(PROBES));
    let found: Vec<Vec<f64>> = Compiled::new(draws[0].len(), &masses).at_each(probes).collect();
    let mut open = Vec::new();
    for (at, need) in needs.into_iter().enumerate() {
        let is_steady = found.iter().all(|masses| (masses[at] - found[0][at]).abs() < STEADY);
        if is_steady && found[0][at].abs() > NEGLIGIBLE {
            open.push(Need { amount: -found[0][at], ..need });
        } else if !is_steady && survey.tied.iter().any(|tied| tied.0 == need.parameter) {
            survey.doubtful.insert(need.parameter);
        } else if !is_steady && !need.is_walled {
            return Err(declared[need.parameter].refusal(VARYING));
        }
    }
    let has_other_constants = settle(&mut open, factors);
    let unsure = open.iter().filter(|need| has_other_constants || need.is_walled);
    survey.doubtful.extend(unsure.map(|need| need.parameter));
    open.retain(|need| !(need.is_walled && has_other_constants));
    let names =
        |all: BTreeSet<usize>| all.into_iter().map(|at| declared[at].name.clone()).collect();
    Ok(Normalisation {
        added: open.iter().map(|need| need.amount).sum(),
        normalised: names(open.iter().map(|need| need.parameter).collect()),
        doubtful: names(survey.doubtful),
        adjusted: names(survey.adjusted),
    })
}

fn coordinates_in(roots: &[Expr]) -> FxHashSet<usize> {
    ancestors(roots).into_iter().filter_map(Expr::as_input).collect()
}

impl<'a> Survey<'a> {
    pub fn new(factors: &'a [Factor], declared: &[Declared]) -> Self {
        let scalars: FxHashSet<Expr> =
            declared.iter().flat_map(|one| one.value.scalars()).collect();
        let mut survey = Self::default();
        let (mut mixtures, mut walls, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
        for factor in factors.iter().filter(|factor| factor.role == Role::Prior) {
            match &factor.distribution {
                Some(tail) if tail.form != Form::Density => survey.truncated.extend([key(tail)]),
                Some(density) => {
                    for x in density.outcome.scalars() {
                        match scalars.contains(&x) {
                            true => survey.densities.entry(x).or_default().push(factor),
                            false => outcomes.push(x),
                        }
                    }
                }
                None if is_wall(factor.sampled) => walls.push(factor.sampled),
                None if factor.role_is_guessed => survey.formulas.push(factor.sampled),
                None => mixtures.push(factor.sampled),
            }
        }
        survey.in_formulas = coordinates_in(&[&survey.formulas[..], &outcomes].concat());
        (survey.in_mixtures, survey.in_walls) = (coordinates_in(&mixtures), coordinates_in(&walls));
        survey
    }

    /// A scalar whose density depends on itself through others', as in `a ~ normal(b, 1)` and
    /// `b ~ normal(a, 1)`. Such densities make no joint one of mass 1.
    fn circle(&self) -> Option<Expr> {
        let mut roots: Vec<Expr> = self.densities.keys().copied().collect();
        roots.sort_by_key(|x| x.index());
        // A node is open until all that it depends on has been visited.
        let (mut is_open, mut pending) = (FxHashMap::default(), Vec::new());
        pending.extend(roots.into_iter().map(|x| (x, false)));
        while let Some((x, is_done)) = pending.pop() {
            match is_open.get(&x) {
                _ if is_done => _ = is_open.insert(x, false),
                Some(true) => {
                    let mut open = pending.iter().rev().filter(|one| one.1).map(|one| one.0);
                    return open.find(|x| self.densities.contains_key(x));
                }
                Some(false) => {}
                None => {
                    is_open.insert(x, true);
                    pending.push((x, true));
                    let own = self.densities.get(&x).into_iter().flatten();
                    let arguments =
                        own.flat_map(|one| &one.distribution).flat_map(|one| &one.arguments);
                    let sources = arguments.flat_map(Value::scalars).chain(x.operands());
                    pending.extend(sources.filter(|x| !x.is_constant()).map(|x| (x, false)));
                }
            }
        }
        None
    }

    /// Whether a part of the prior other than a named density depends on a coordinate.
    pub fn mentions(&self, coordinate: usize) -> bool {
        [&self.in_formulas, &self.in_mixtures, &self.in_walls]
            .iter()
            .any(|set| set.contains(&coordinate))
    }

    /// Whether a density stands on `x`. Matrices share their constants, so those have none.
    pub fn has_density(&self, x: &Expr) -> bool {
        !x.is_constant() && self.densities.contains_key(x)
    }

    fn densities_of(&self, x: Expr) -> Vec<&'a Factor> {
        self.densities.get(&x).cloned().unwrap_or_default()
    }

    /// The distribution of `x`, if it has just one, in full.
    fn only_density(&self, x: Expr) -> Option<(&'a Distribution, Expr)> {
        let [factor] = self.densities_of(x)[..] else { return None };
        Some((factor.distribution.as_ref().filter(|_| factor.weight == 1.0)?, factor.value()))
    }

    fn need(&mut self, parameter: usize, log_mass: Expr, is_uniform: bool, is_walled: bool) {
        self.masses.push((log_mass, Need { parameter, amount: 0.0, is_uniform, is_walled }));
    }

    fn weigh(&mut self, at: usize, parameter: &Declared) -> Result<(), NoEvidence> {
        use Structure::{Ordered, PositiveOrdered, UnitVector};
        let scalars = parameter.value.scalars();
        let size = parameter.value.dims().last().copied().unwrap_or(1);
        match parameter.transform {
            Transform::Structure(UnitVector) => return Err(parameter.refusal(DIRECTION)),
            Transform::Structure(Ordered | PositiveOrdered) => {
                // Of the orders of exchangeable numbers, each has the same mass.
                for vector in scalars.chunks(size) {
                    let law = |&x: &Expr| {
                        let density = self.only_density(x)?.0;
                        density.outcome.as_scalar().map(|_| key(density))
                    };
                    let first = law(&vector[0]);
                    if first.is_some() && vector.iter().all(|x| law(x) == first) {
                        self.need(at, (-libm::lgamma(size as f64 + 1.0)).into(), false, false);
                    } else {
                        self.doubtful.insert(at);
                    }
                }
            }
            Transform::Structure(_) | Transform::Tuple(_) => {
                return self.weigh_whole(at, parameter);
            }
            _ => {}
        }
        for (x, coordinate, bounds) in parameter.numbers() {
            match self.densities_of(x).is_empty() {
                true => self.weigh_unnamed((at, parameter), coordinate, bounds)?,
                false => self.weigh_named((at, parameter), (x, coordinate), bounds),
            }
        }
        Ok(())
    }

    /// A structure has mass 1 under a family that is made for it.
    fn weigh_whole(&mut self, at: usize, parameter: &Declared) -> Result<(), NoEvidence> {
        use Structure::*;
        let mut scalars = parameter.value.scalars();
        scalars.retain(|x| !x.is_constant());
        let structure = match parameter.transform {
            Transform::Structure(structure) => Some(structure),
            _ => None,
        };
        let families = structure.map_or(&[][..], families_for);
        let is_suited = |x: &Expr| {
            // A symmetric matrix holds a number twice.
            let own = self.densities_of(*x);
            let family = own.first().and_then(|first| first.distribution.as_ref());
            own.iter().all(|one| std::ptr::eq(*one, own[0]) && one.weight == 1.0)
                && family.is_some_and(|one| families.contains(&&*one.family))
        };
        let is_mentioned = (parameter.coordinates.clone())
            .any(|at| self.in_formulas.contains(&at) || self.in_mixtures.contains(&at));
        let size = parameter.value.dims().last().copied().unwrap_or(1);
        let (mut flat, mut is_doubtful) = (0, false);
        for part in scalars.chunks(if structure == Some(Simplex) { size } else { scalars.len() }) {
            if part.iter().all(is_suited) {
                continue;
            }
            if is_mentioned || part.iter().any(|x| self.densities.contains_key(x)) {
                is_doubtful = true;
            } else if structure == Some(Simplex) {
                flat += 1;
            } else {
                return Err(parameter.refusal("has no prior, which the evidence needs"));
            }
        }
        self.doubtful.extend(is_doubtful.then_some(at));
        (0..flat).for_each(|_| self.need(at, (-libm::lgamma(size as f64)).into(), true, false));
        Ok(())
    }

    fn weigh_unnamed(
        &mut self,
        (at, parameter): (usize, &Declared),
        coordinate: usize,
        (lower, upper): (Expr, Expr),
    ) -> Result<(), NoEvidence> {
        let is_open = [lower.is(f64::NEG_INFINITY), upper.is(f64::INFINITY)];
        let in_formula = self.in_formulas.contains(&coordinate);
        let in_mixture = self.in_mixtures.contains(&coordinate);
        let is_walled = self.in_walls.contains(&coordinate);
        if !in_formula && !in_mixture && !is_walled {
            if is_open.contains(&true) {
                return Err(parameter.refusal(MISSING));
            }
            let width = upper - lower + Expr::from(parameter.is_integer);
            self.need(at, width.log(), true, false);
        } else if let Some(integer) = listed(parameter, coordinate, (lower, upper))
            && !in_mixture
            && !is_walled
        {
            self.tied.push((at, integer));
        } else {
            self.unnamed.extend((!parameter.is_integer).then_some((at, coordinate)));
            if in_formula || !in_mixture || is_open.contains(&false) {
                self.doubtful.insert(at);
            }
        }
        Ok(())
    }

    fn weigh_named(
        &mut self,
        (at, parameter): (usize, &Declared),
        (x, coordinate): (Expr, usize),
        bounds: (Expr, Expr),
    ) {
        if self.in_formulas.contains(&coordinate) {
            self.adjusted.insert(at);
        }
        let log_mass = self.only_density(x).and_then(|(density, value)| {
            if self.truncated.contains(&key(density)) {
                return Some(Expr::ZERO);
            }
            let summed = || sum_out(&[value], &[listed(parameter, coordinate, bounds)?]).ok();
            log_mass_between(density, bounds, parameter.is_integer).or_else(summed)
        });
        match log_mass {
            Some(log_mass) => self.need(at, log_mass, false, self.in_walls.contains(&coordinate)),
            None => self.doubtful.extend([at]),
        }
    }

    fn weigh_tied_integers(&mut self) {
        let Some(&(at, _)) = self.tied.first() else { return };
        let integers: Vec<Integer> = self.tied.iter().map(|tied| tied.1).collect();
        let own: FxHashSet<usize> = integers.iter().map(|one| one.coordinate).collect();
        let mut terms: Vec<Expr> = self.formulas.iter().copied().flat_map(opened).collect();
        terms.retain(|&term| coordinates_in(&[term]).iter().any(|at| own.contains(at)));
        match sum_out(&terms, &integers) {
            Ok(log_mass) => self.need(at, log_mass, true, false),
            Err(_) => self.doubtful.extend(self.tied.iter().map(|tied| tied.0)),
        }
    }

    /// A parameter without a named density along which the prior does not fall far out.
    pub fn improper_formula<'d>(
        &self,
        factors: &[Factor],
        declared: &'d [Declared],
        draw: &[f64],
    ) -> Option<&'d Declared> {
        for group in self.unnamed.chunk_by(|a, b| a.0 == b.0) {
            let parameter = &declared[group[0].0];
            // Other terms would only drown the change in rounding.
            let own = factors.iter().filter(|one| match one.role {
                Role::Prior => one.distribution.as_ref().is_none_or(|density| {
                    density.outcome.scalars().iter().any(|x| !self.densities.contains_key(x))
                }),
                role => role == Role::Jacobian && one.span == parameter.span,
            });
            let prior = Compiled::new(draw.len(), &[Expr::sum(own.map(|one| one.sampled))]);
            let is_bounded = matches!(parameter.transform, Transform::Bounds { .. });
            for sign in [-1.0, 1.0] {
                let [near, far] = FAR[usize::from(!is_bounded)].map(|distance| {
                    let mut point = draw.to_vec();
                    group.iter().for_each(|&(_, coordinate)| point[coordinate] += sign * distance);
                    prior.at(&point)[0]
                });
                if near.is_finite() && far > near - STEADY {
                    return Some(parameter);
                }
            }
        }
        None
    }
}

/// The families that are made for a structure, and have all their mass within it.
pub(super) fn families_for(structure: Structure) -> &'static [&'static str] {
    use Structure::*;
    match structure {
        Simplex | RowStochasticMatrix | ColumnStochasticMatrix => &["dirichlet"],
        CholeskyFactorCorr => &["lkj_corr_cholesky"],
        CorrMatrix => &["lkj_corr"],
        CovMatrix => &["wishart", "inv_wishart"],
        CholeskyFactorCov => &["wishart_cholesky", "inv_wishart_cholesky"],
        _ => &[],
    }
}

/// An integer whose values are few enough to list.
fn listed(parameter: &Declared, coordinate: usize, bounds: (Expr, Expr)) -> Option<Integer> {
    let (least, most) = (bounds.0.as_constant()?, bounds.1.as_constant()?);
    (parameter.is_integer && most - least < MOST_VALUES).then_some(Integer {
        coordinate,
        least,
        most,
    })
}

/// The logarithm of a distribution's mass from one bound to the other, if its family tells.
fn log_mass_between(
    density: &Distribution,
    (lower, upper): (Expr, Expr),
    is_integer: bool,
) -> Option<Expr> {
    if &*density.family == "von_mises" {
        let turns = (upper - lower).as_constant()? / std::f64::consts::TAU;
        return ((turns - 1.0).abs() < STEADY).then_some(Expr::ZERO);
    }
    let tail = |suffix: &str, end: Expr| {
        let function = library::find(&format!("{}_{suffix}", density.family))?;
        let end = if is_integer { Value::Int(end) } else { Value::Real(end) };
        let arguments = [&[end], &density.arguments[..]].concat();
        function.call(&mut Context::default(), &arguments).ok()?.as_scalar()
    };
    // These have no tails in the library, and no mass below zero.
    let is_count = lower.is(0.0)
        && ["poisson_log", "neg_binomial_2_log", "binomial_logit"].contains(&&*density.family);
    let is_open = [lower.is(f64::NEG_INFINITY) || is_count, upper.is(f64::INFINITY)];
    let below = lower - Expr::from(is_integer);
    match is_open {
        [true, true] => Some(Expr::ZERO),
        [false, true] => tail("lccdf", below),
        [true, false] => tail("lcdf", upper),
        [false, false] => {
            let difference = |more: Expr, less: Expr| more + (less - more).exp().log1m();
            let left = tail("lcdf", below)?;
            // Far out to the right, only the upper tails keep their digits.
            Some(left.gt(-std::f64::consts::LN_2).select(
                difference(tail("lccdf", below)?, tail("lccdf", upper)?),
                difference(tail("lcdf", upper)?, left),
            ))
        }
    }
}
