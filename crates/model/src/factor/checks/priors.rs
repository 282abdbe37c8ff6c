//! Draws from the prior, each parameter after those that its distribution depends on.
//!
//! Unlike sampling the prior, this takes no time, minds no funnel, and serves the parameters that
//! have a proper prior when others have none. A density is cut off at its parameter's bounds.

use mcmc_graph::{Expr, Substitution, ancestors};
use rustc_hash::{FxHashMap, FxHashSet};

use super::draw::{draw as draw_whole, draw_within};
use crate::constraint::{Structure, Transform};
use crate::context::Context;
use crate::factor::prior_mass::{Survey, families_for};
use crate::factor::roles::{is_wall, key};
use crate::factor::{Compiled, Declared, Distribution, Factor, Form, Role};
use crate::library;
use crate::value::Value;

/// A coordinate at which a parameter is as near to its bounds as it can get.
const FARTHEST: f64 = 1e300;

/// Why a scalar cannot be drawn from its prior.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoPriorDraws {
    /// It has neither a prior nor two bounds.
    #[error("flat")]
    Flat,
    /// Its distribution depends on such a scalar.
    #[error("rests on a flat prior")]
    BeneathFlat,
    /// Its prior, or one that it depends on, is no single distribution with a sampler.
    #[error("no direct draws")]
    Indirect,
}

/// Scalars that are drawn together.
struct Law {
    distribution: Distribution,
    scalars: Vec<Expr>,
    kind: Kind,
}

enum Kind {
    /// Each is a draw within these bounds. Several are then put in order.
    Each((Expr, Expr)),
    /// They are one draw.
    Whole,
}

impl Law {
    fn sources(&self) -> Vec<Expr> {
        let mut sources: Vec<_> =
            self.distribution.arguments.iter().flat_map(Value::scalars).collect();
        if let Kind::Each((lower, upper)) = self.kind {
            sources.extend([lower, upper]);
        }
        sources
    }

    /// `drawn` has replaced the [`sources`](Self::sources) already.
    fn draw(&self, drawn: &mut Substitution) -> Option<Vec<Expr>> {
        let mut distribution = self.distribution.clone();
        for argument in &mut distribution.arguments {
            let mut images = drawn.apply(&argument.scalars()).into_iter();
            *argument = argument.map_keeping_type(&mut |x| images.next().unwrap_or(x));
        }
        let Kind::Each((lower, upper)) = self.kind else { return draw_whole(&distribution) };
        let bounds = drawn.apply(&[lower, upper]);
        let each = self.scalars.iter().map(|_| draw_within(&distribution, (bounds[0], bounds[1])));
        let each: Vec<Expr> = each.collect::<Option<_>>()?;
        if each.len() == 1 {
            return Some(each);
        }
        let sort = library::find("sort_asc")?;
        Some(sort.call(&mut Context::default(), &[Value::vector(each)]).ok()?.scalars())
    }
}

struct Laws<'a> {
    survey: Survey<'a>,
    /// The coordinates that a formula, a mixture or a wall acts on.
    entangled: FxHashSet<usize>,
    /// Each scalar's parameter, its place in it, and its bounds.
    owners: FxHashMap<Expr, (&'a Declared, usize, (Expr, Expr))>,
}

impl<'a> Laws<'a> {
    fn new(factors: &'a [Factor], declared: &'a [Declared], dim: usize) -> Self {
        let survey = Survey::new(factors, declared);
        let priors = factors.iter().filter(|one| one.role == Role::Prior);
        let mut walls: Vec<Expr> = priors.map(|one| one.sampled).filter(|&x| is_wall(x)).collect();
        // A truncation that only repeats the declared bounds holds at both of them.
        let ends = [-FARTHEST, FARTHEST].map(|end| vec![end; dim]);
        let found: Vec<_> = Compiled::new(dim, &walls).at_each(ends).collect();
        let mut places = 0..;
        walls.retain(|_| places.next().is_some_and(|at| found.iter().any(|end| end[at] != 0.0)));
        let mut entangled = &survey.in_formulas | &survey.in_mixtures;
        entangled.extend(ancestors(&walls).into_iter().filter_map(Expr::as_input));
        let owners = declared.iter().flat_map(|one| {
            let each = one.value.scalars().into_iter().zip(one.bounds()).enumerate();
            each.map(move |(place, (x, bounds))| (x, (one, place, bounds)))
        });
        Self { survey, entangled, owners: owners.filter(|(x, _)| !x.is_constant()).collect() }
    }

    /// The one density that stands on `x`, or `None` if none does.
    fn density(&self, x: Expr) -> Result<Option<&'a Distribution>, NoPriorDraws> {
        let Some(all) = self.survey.densities.get(&x) else { return Ok(None) };
        // A symmetric matrix holds a number twice.
        let is_alone = all.iter().all(|&one| std::ptr::eq(one, all[0]) && one.weight == 1.0);
        if is_alone { Ok(all[0].distribution.as_ref()) } else { Err(NoPriorDraws::Indirect) }
    }

    fn of(&self, x: Expr) -> Result<Law, NoPriorDraws> {
        use Structure::*;
        let (parameter, place, bounds) = self.owners[&x];
        let structure = match parameter.transform {
            Transform::Structure(structure) => Some(structure),
            Transform::Tuple(_) => return Err(NoPriorDraws::Indirect),
            _ => None,
        };
        let own = parameter.coordinates.start + place;
        let mut coordinates = structure.map_or(own..own + 1, |_| parameter.coordinates.clone());
        if !self.entangled.is_empty() && coordinates.any(|at| self.entangled.contains(&at)) {
            return Err(NoPriorDraws::Indirect);
        }
        let vector = || {
            let size = parameter.value.dims().last().copied().unwrap_or(1);
            parameter.value.scalars()[place / size * size..][..size].to_vec()
        };
        let flat = |family: &str, outcome: Value, arguments| Distribution {
            family: family.into(),
            form: Form::Density,
            outcome,
            arguments,
        };
        let is_open = [bounds.0.is(f64::NEG_INFINITY), bounds.1.is(f64::INFINITY)];
        let distribution = match (self.density(x)?, structure) {
            (Some(density), _) => density.clone(),
            (None, None)
                if bounds.0.is_constant() && bounds.1.is_constant() && is_open == [false; 2] =>
            {
                let family = if parameter.is_integer { "discrete_range" } else { "uniform" };
                flat(family, x.into(), vec![bounds.0.into(), bounds.1.into()])
            }
            (None, Some(Simplex)) => {
                let ones = Value::vector(vector().iter().map(|_| Expr::ONE));
                let is_free = vector().iter().all(|x| !self.survey.has_density(x));
                let flat = is_free.then(|| flat("dirichlet", Value::vector(vector()), vec![ones]));
                flat.ok_or(NoPriorDraws::Indirect)?
            }
            // A front end may fold away this density, which is constant.
            (None, Some(structure @ (CorrMatrix | CholeskyFactorCorr)))
                if structure == CorrMatrix && parameter.value.dims().len() == 2
                    || parameter.value.dims() == [2, 2] =>
            {
                let is_free = parameter.value.scalars().iter().all(|x| !self.survey.has_density(x));
                let family = families_for(structure)[0];
                let flat =
                    is_free.then(|| flat(family, parameter.value.clone(), vec![Expr::ONE.into()]));
                flat.ok_or(NoPriorDraws::Indirect)?
            }
            (None, None | Some(Ordered | PositiveOrdered)) if is_open.contains(&true) => {
                return Err(NoPriorDraws::Flat);
            }
            (None, _) => return Err(NoPriorDraws::Indirect),
        };
        let (scalars, family) = (distribution.outcome.scalars(), &*distribution.family);
        let is_alike = |x: &Expr| {
            let density = self.density(*x).ok().flatten();
            density.is_some_and(|one| key(one) == key(&distribution))
        };
        let is_plain = |x: &Expr| {
            self.owners.get(x).is_some_and(|owner| std::ptr::eq(owner.0, parameter))
                && self.density(*x).is_ok()
        };
        let (scalars, kind) = match (structure, distribution.outcome.as_scalar().is_some()) {
            (None, true) => (scalars, Kind::Each(bounds)),
            (Some(Ordered | PositiveOrdered), true) if vector().iter().all(is_alike) => {
                (vector(), Kind::Each(bounds))
            }
            (None, false) if is_open == [true; 2] && scalars.iter().all(is_plain) => {
                (scalars, Kind::Whole)
            }
            (Some(structure), false) if families_for(structure).contains(&family) => {
                (scalars, Kind::Whole)
            }
            _ => return Err(NoPriorDraws::Indirect),
        };
        Ok(Law { distribution, scalars, kind })
    }
}

/// A random expression for each of the `wanted` scalars.
pub fn draw(
    factors: &[Factor],
    declared: &[Declared],
    wanted: &[Expr],
    dim: usize,
) -> Vec<Result<Expr, NoPriorDraws>> {
    let laws = Laws::new(factors, declared, dim);
    let mut drawn = Substitution::new([]);
    // A node fails until it is done, which is how a circle of densities ends.
    let mut states = FxHashMap::<Expr, Result<(), NoPriorDraws>>::default();
    // Each node is met twice: to be opened, and then with its sources, which are done by then.
    let mut pending: Vec<_> =
        wanted.iter().map(|&x| (x, None::<(Vec<Expr>, Option<Law>)>)).collect();
    while let Some((x, opened)) = pending.pop() {
        let Some((sources, law)) = opened else {
            if x.is_constant() || states.contains_key(&x) {
                continue;
            }
            let law = laws.owners.contains_key(&x).then(|| laws.of(x)).transpose();
            states.insert(x, Err(law.as_ref().err().copied().unwrap_or(NoPriorDraws::Indirect)));
            if let Ok(law) = law
                && (law.is_some() || x.as_input().is_none())
            {
                let sources = law.as_ref().map_or_else(|| x.operands(), Law::sources);
                pending.push((x, Some((sources.clone(), law))));
                pending.extend(sources.into_iter().map(|source| (source, None)));
            }
            continue;
        };
        let state = match (sources.iter().find_map(|one| states.get(one)?.err()), law) {
            (Some(NoPriorDraws::Flat), _) => Err(NoPriorDraws::BeneathFlat),
            (Some(reason), _) => Err(reason),
            (None, None) => Ok(()),
            (None, Some(law)) => law.draw(&mut drawn).ok_or(NoPriorDraws::Indirect).map(|draws| {
                for (&scalar, draw) in law.scalars.iter().zip(draws) {
                    drawn.replace(scalar, draw);
                    states.insert(scalar, Ok(()));
                }
            }),
        };
        states.insert(x, state);
    }
    let state = |x: &Expr| states.get(x).copied().unwrap_or(Ok(()));
    wanted.iter().map(|x| state(x).map(|()| drawn.apply(&[*x])[0])).collect()
}
