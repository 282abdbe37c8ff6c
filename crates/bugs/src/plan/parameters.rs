//! Gathers the sampled elements into declarations, as a Stan program would have them.
//!
//! The elements of a variable stay together where they can, since kernels choose blocks by name.

use std::sync::Arc;

use mcmc_compile::language::Declaration;
use mcmc_graph::Expr;
use mcmc_model::constraint::{Structure, Transform};
use mcmc_model::value::{Shape, Value};
use rustc_hash::FxHashMap;

use super::{Fate, Level, Planner, Stored};
use crate::network::part;
use crate::survey::{ANYWHERE, Domain, Unknown};

pub struct Group {
    pub variable: usize,
    pub level: Level,
    /// For each scalar, its place among the unknowns and its offset in the variable.
    pub members: Vec<(usize, u32)>,
    /// Above level 0, each run must find the bounds.
    pub declaration: Declaration,
}

/// What the members of a group have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    /// Numbers, whose lower and upper bound may each be absent.
    Scalars { is_integer: bool, is_open: [bool; 2] },
    /// The elements of this unknown.
    Structure(usize),
}

/// The `bounds` of an unknown, cut to the values that the observations are known to allow.
pub fn narrowed(unknown: &Unknown, [lower, upper]: [Expr; 2]) -> [Expr; 2] {
    let [from, to] = unknown.window.and_then(|window| window.ends).unwrap_or(ANYWHERE);
    let (from, to) = (from.max(unknown.allowed[0]), to.min(unknown.allowed[1]));
    [
        if from.is_finite() { lower.max(from) } else { lower },
        if to.is_finite() { upper.min(to) } else { upper },
    ]
}

/// The constraint of numbers with these bounds.
pub fn bounds_of(bounds: &[[Expr; 2]]) -> Transform {
    let side = |side: usize, open: f64| {
        let (first, all) = (bounds[0][side], bounds.iter().map(|pair| pair[side]));
        match all.clone().all(|x| x == first) {
            true => (!first.is(open)).then(|| first.into()),
            false => Some(Value::vector(all)),
        }
    };
    match (side(0, f64::NEG_INFINITY), side(1, f64::INFINITY)) {
        (None, None) => Transform::None,
        (lower, upper) => Transform::Bounds { lower, upper },
    }
}

impl Unknown {
    /// Its bounds if they are fixed. Otherwise only their infinities are right.
    pub fn fixed_bounds(&self) -> [Expr; 2] {
        match self.domain {
            Domain::Between(bounds) => {
                narrowed(self, bounds.map(|x| if x.is_nan() { Expr::ZERO } else { x.into() }))
            }
            _ => [Expr::ZERO; 2],
        }
    }
}

impl Planner<'_> {
    pub(super) fn groups(&self, levels: &[Level], stored: &Stored) -> Vec<Group> {
        let (mut gathered, mut places) = (Vec::new(), FxHashMap::default());
        let mut first_vertex = FxHashMap::default();
        for (number, unknown) in self.found.unknowns.iter().enumerate() {
            if self.fates[number] != Fate::Sampled || unknown.remainder.is_some() {
                continue;
            }
            let kind = match unknown.domain {
                Domain::Structure(_) => Kind::Structure(number),
                _ => Kind::Scalars {
                    is_integer: self.stochastic(unknown).distribution.is_discrete(),
                    is_open: unknown.fixed_bounds().map(|x| x.abs().is(f64::INFINITY)),
                },
            };
            let key = (levels[unknown.vertex], self.variable(unknown.node), kind);
            first_vertex.entry(key.1).or_insert(unknown.vertex);
            let offsets = part(&self.found.network.offsets, &unknown.missing);
            for &offset in offsets.iter().filter(|&&at| unknown.domain != Domain::Counts(at)) {
                let place = *places.entry(key).or_insert_with(|| {
                    gathered.push((key, Vec::new()));
                    gathered.len() - 1
                });
                gathered[place].1.push((number, offset));
            }
        }
        let node = |member: &(usize, u32)| self.found.unknowns[member.0].node;
        gathered.iter_mut().for_each(|(_, members)| members.sort_by_key(node));
        gathered.sort_by_key(|((level, variable, _), own)| {
            (*level, first_vertex[variable], node(&own[0]))
        });
        let group = |(number, ((level, variable, kind), members)): (
            usize,
            ((Level, usize, Kind), Vec<_>),
        )| {
            let (shape, transform) = self.constraint(kind, &members);
            let place = |&(_, offset): &(usize, u32)| stored.starts[variable] + offset as usize;
            let declaration = Declaration {
                number,
                name: Arc::clone(&self.tree.names[variable]),
                span: self.found.network.relation(&self.tree.model, node(&members[0])).target.span,
                shape,
                transform,
                places: Some(members.iter().map(place).collect()),
                has_whole_prior: members.iter().all(|member| {
                    self.stochastic(&self.found.unknowns[member.0]).distribution.is_proper()
                }),
            };
            Group { variable, level, members, declaration }
        };
        gathered.into_iter().enumerate().map(group).collect()
    }

    fn constraint(&self, kind: Kind, members: &[(usize, u32)]) -> (Shape, Transform) {
        let (unknowns, count) = (&self.found.unknowns, members.len());
        if let Domain::Structure(structure) = unknowns[members[0].0].domain {
            let shape = match structure {
                Structure::CovMatrix => Shape::Matrix(count.isqrt(), count.isqrt()),
                _ => Shape::Vector(count),
            };
            return (shape, Transform::Structure(structure));
        }
        let shape = match (matches!(kind, Kind::Scalars { is_integer: true, .. }), count) {
            (true, 1) => Shape::Int,
            (true, _) => Shape::Array(count, Shape::Int.into()),
            (false, 1) => Shape::Real,
            (false, _) => Shape::Vector(count),
        };
        let bounds = members.iter().map(|member| unknowns[member.0].fixed_bounds());
        (shape, bounds_of(&Vec::from_iter(bounds)))
    }
}
