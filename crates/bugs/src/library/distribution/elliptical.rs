//! The multivariate normal and t distributions, the priors of their precisions, and intrinsic fields.

use std::f64::consts::{LN_2, PI};

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Halt, Outcome};
use mcmc_model::library::parts::{Domain, Terms, terms};
use mcmc_model::linear;
use mcmc_model::value::{Matrix, Value};

use super::continuous::normal;
use super::general::Rank::*;
use super::general::{General, general};
use super::scalar::check;
use super::{Entry, Support};
use crate::library::forms::sum;
use crate::library::{Array, demand, shared};

/// How far from 1 the steps between the times of a random walk may be, as in JAGS.
const ROUNDED_STEPS: f64 = 1e-6;

pub static TABLE: &[Entry] = &[
    general(
        &["dmnorm"],
        General {
            parameters: &[("mu", Vector), ("Omega", Square)],
            density: |context, y, x| {
                let (y, mu, omega) = (y.to_vector(), x[0].to_vector(), x[1].to_square().into());
                Ok(terms(shared!(context, "multi_normal_prec_lpdf", y, mu, omega)?.scalar()))
            },
            draw: Some(|context, x| {
                let sigma = inverse(context, &x[1])?;
                Ok(shared!(context, "multi_normal_rng", x[0].to_vector(), sigma)?.scalars())
            }),
            factor: Some(("multi_normal", |context, x| {
                Ok(vec![x[0].to_vector(), inverse(context, &x[1])?])
            })),
            ..General::BLANK
        },
    ),
    general(
        &["dmnorm.vcov"],
        General {
            parameters: &[("mu", Vector), ("Sigma", Square)],
            density: |context, y, x| {
                let (y, mu, sigma) = (y.to_vector(), x[0].to_vector(), x[1].to_square().into());
                Ok(terms(shared!(context, "multi_normal_lpdf", y, mu, sigma)?.scalar()))
            },
            draw: Some(|context, x| {
                let sigma = x[1].to_square().into();
                Ok(shared!(context, "multi_normal_rng", x[0].to_vector(), sigma)?.scalars())
            }),
            factor: Some(("multi_normal", |_, x| {
                Ok(vec![x[0].to_vector(), x[1].to_square().into()])
            })),
            ..General::BLANK
        },
    ),
    general(
        &["dmt"],
        General {
            parameters: &[("mu", Vector), ("Omega", Square), ("k", Number)],
            density: |context, y, x| {
                let [k, mu, scale] = student(context, x)?;
                Ok(terms(
                    shared!(context, "multi_student_t_lpdf", y.to_vector(), k, mu, scale)?.scalar(),
                ))
            },
            draw: Some(|context, x| {
                let [k, mu, scale] = student(context, x)?;
                Ok(shared!(context, "multi_student_t_rng", k, mu, scale)?.scalars())
            }),
            factor: Some(("multi_student_t", |context, x| Ok(student(context, x)?.into()))),
            ..General::BLANK
        },
    ),
    general(
        &["dwish"],
        General {
            parameters: &[("R", Square), ("k", Number)],
            density: |context, y, x| {
                let (r, k) = (x[0].to_square(), x[1].first());
                let trace = linear::dot(&r.elements, &y.elements);
                Ok(wishart(context, y, k)? + 0.5 * k * log_determinant(context, "R", r)?
                    - 0.5 * trace)
            },
            draw: Some(|context, x| {
                let scale = inverse(context, &x[0])?;
                Ok(shared!(context, "wishart_rng", x[1].first().into(), scale)?.scalars())
            }),
            typical: |context, x| {
                Ok(inverse(context, &x[0])?.map(&mut |v| x[1].first() * v).scalars())
            },
            factor: Some(("wishart", |context, x| {
                Ok(vec![x[1].first().into(), inverse(context, &x[0])?])
            })),
            ..PRECISION
        },
    ),
    general(
        &["dscaled.wishart"],
        General {
            parameters: &[("s", Vector), ("df", Number)],
            density: scaled_wishart,
            draw: Some(draw_scaled_wishart),
            typical: |_, x| Ok(diagonal(x[0].elements.iter().map(|s| s.square().recip())).elements),
            ..PRECISION
        },
    ),
    general(
        &["drw1"],
        General {
            parameters: &[("tau", Number), ("x", Vector)],
            support: |_| Support::SumToZero,
            density: |context, y, x| {
                let tau = check_walk(context, x)?;
                let step = |pair: &[Expr]| normal(pair[1], [pair[0], tau]).total(false);
                Ok(terms(y.elements.windows(2).map(step).sum()))
            },
            draw: Some(draw_walk),
            typical: |_, x| Ok(vec![Expr::ZERO; x[1].elements.len()]),
            ..General::BLANK
        },
    ),
    general(
        &["car.normal"],
        General {
            parameters: &[("adj", List), ("weights", List), ("num", Vector), ("tau", Number)],
            support: |_| Support::SumToZero,
            density: autoregression,
            typical: |_, x| Ok(vec![Expr::ZERO; x[2].elements.len()]),
            ..General::BLANK
        },
    ),
];

const PRECISION: General =
    General { outcome: Square, support: |_| Support::PositiveDefinite, ..General::BLANK };

fn inverse(context: &mut Context, a: &Array) -> Outcome {
    shared!(context, "inverse_spd", a.to_square().into())
}

fn log_determinant(context: &mut Context, name: &str, a: Matrix) -> Outcome<Expr> {
    let found = shared!(context, "log_determinant_spd", a.into());
    Ok(found.map_err(|halt| halt.concerning(name))?.scalar())
}

fn diagonal(elements: impl Iterator<Item = Expr>) -> Matrix {
    let elements = Vec::from_iter(elements);
    Matrix::from_fn(
        elements.len(),
        elements.len(),
        |i, j| if i == j { elements[i] } else { Expr::ZERO },
    )
}

fn student(context: &mut Context, x: &[Array]) -> Outcome<[Value; 3]> {
    Ok([x[2].first().into(), x[0].to_vector(), inverse(context, &x[1])?])
}

/// The terms of the Wishart density that do not hold `R`.
fn wishart(context: &mut Context, y: &Array, k: Expr) -> Outcome<Terms> {
    let size = y.elements.len().isqrt() as f64;
    context
        .require(k.gt(size - 1.0), || format!("k is {k}, but must be more than {}", size - 1.0))?;
    let log_gammas = Expr::sum((0..size as u32).map(|j| (0.5 * (k - f64::from(j))).lgamma()));
    Ok(terms(0.5 * (k - size - 1.0) * log_determinant(context, "the outcome", y.to_square())?)
        - 0.5 * size * LN_2 * k
        - log_gammas
        - 0.25 * size * (size - 1.0) * libm::log(PI))
}

/// The Wishart's degrees of freedom in Huang and Wand (2013), whose `R` is diagonal, with
/// `2 df` times a gamma variable of shape 1/2 and scale `s²` in each place.
fn scaled_freedom(context: &mut Context, x: &[Array]) -> Outcome<Expr> {
    x[0].elements.iter().try_for_each(|&s| check(context, "s", Domain::Positive, s))?;
    check(context, "df", Domain::Positive, x[1].first())?;
    Ok(x[1].first() + (x[0].elements.len() as f64 - 1.0))
}

fn scaled_wishart(context: &mut Context, y: &Array, x: &[Array]) -> Outcome<Terms> {
    let (k, df, omega) = (scaled_freedom(context, x)?, x[1].first(), y.to_square());
    let shape = 0.5 * (k + 1.0);
    let height = 0.5 * k * (2.0 * df).log() + shape.lgamma() - 0.5 * libm::log(PI);
    let each = linear::diagonal(&omega).zip(&x[0].elements);
    let each =
        each.map(|(omega, s)| height - s.log() - shape * (df * omega + s.square().recip()).log());
    Ok(wishart(context, y, k)? + Expr::sum(each))
}

fn draw_scaled_wishart(context: &mut Context, x: &[Array]) -> Outcome<Vec<Expr>> {
    let k = scaled_freedom(context, x)?;
    let scale = |s: &Expr| {
        let z = context.random(|stream, _| stream.normal(), &[]);
        (x[1].first() * (*s * z).square()).recip()
    };
    let scale = diagonal(x[0].elements.iter().map(scale));
    Ok(shared!(context, "wishart_rng", k.into(), scale.into())?.scalars())
}

/// Returns the precision of the steps.
fn check_walk(context: &mut Context, x: &[Array]) -> Outcome<Expr> {
    for pair in x[1].elements.windows(2) {
        let step = pair[1] - pair[0];
        context.require((step - 1.0).abs().le(ROUNDED_STEPS), || {
            format!("x must rise in steps of 1, but has one of {step}")
        })?;
    }
    check(context, "tau", Domain::Logged, x[0].first()).map(|()| x[0].first())
}

fn draw_walk(context: &mut Context, x: &[Array]) -> Outcome<Vec<Expr>> {
    let (tau, mut path) = (check_walk(context, x)?, vec![Expr::ZERO]);
    for last in 0..x[1].elements.len() - 1 {
        path.push(path[last] + context.random(|stream, _| stream.normal(), &[]) / tau.sqrt());
    }
    let mean = sum(&path) / path.len() as f64;
    Ok(path.into_iter().map(|point| point - mean).collect())
}

/// GeoBUGS's intrinsic conditional autoregression. `num` counts each area's neighbours in `adj`.
fn autoregression(context: &mut Context, y: &Array, x: &[Array]) -> Outcome<Terms> {
    let (tau, areas) = (x[3].first(), y.elements.len());
    check(context, "tau", Domain::Logged, tau)?;
    let mut squares = Vec::new();
    let mut links = vec![Vec::new(); areas];
    for (area, neighbour, weight) in borders(x)? {
        links[area].push(neighbour);
        links[neighbour].push(area);
        check(context, "a weight", Domain::Positive, weight)?;
        squares.push(-0.5 * weight * (tau * (y.elements[area] - y.elements[neighbour]).square()));
    }
    Ok(terms(sum(&squares)) + 0.5 * (areas - count_parts(&links)) as f64 * tau.log())
}

/// The connected parts of a map. The precision says nothing of the level of each.
fn count_parts(links: &[Vec<usize>]) -> usize {
    let (mut is_reached, mut parts) = (vec![false; links.len()], 0);
    for first in 0..links.len() {
        parts += usize::from(!is_reached[first]);
        let mut pending = vec![first];
        while let Some(area) = pending.pop() {
            if !std::mem::replace(&mut is_reached[area], true) {
                pending.extend(&links[area]);
            }
        }
    }
    parts
}

/// Each pair of neighbours once, with its weight.
fn borders(x: &[Array]) -> Outcome<Vec<(usize, usize, Expr)>> {
    let (adjacent, weights, areas) = (&x[0].elements, &x[1].elements, x[2].elements.len());
    let wholes = |name: &str, list: &Array, least: usize, most: usize| {
        let whole = |x: &Expr| x.as_constant().filter(|x| x.fract() == 0.0 && *x >= least as f64);
        let each =
            list.elements.iter().map(|x| whole(x).map(|x| x as usize).filter(|&x| x <= most));
        each.collect::<Option<Vec<usize>>>()
            .ok_or_else(|| Halt::Invalid(format!("{name} must be data, from {least} to {most}")))
    };
    let (neighbours, counts) = (wholes("adj", &x[0], 1, areas)?, wholes("num", &x[2], 0, areas)?);
    let total: usize = counts.iter().sum();
    demand(adjacent.len() == total && weights.len() == total, || {
        format!("num sums to {total}, so adj and weights must have as many elements")
    })?;
    let owners =
        counts.iter().enumerate().flat_map(|(area, &count)| std::iter::repeat_n(area, count));
    let all: Vec<_> =
        owners.zip(neighbours).zip(weights).map(|((a, b), &w)| (a, b - 1, w)).collect();
    let listed: std::collections::HashSet<_> = all.iter().copied().collect();
    for &(a, b, weight) in &all {
        demand(listed.contains(&(b, a, weight)), || {
            format!(
                "area {} has the neighbour {}, which must list it with the same weight",
                a + 1,
                b + 1
            )
        })?;
    }
    Ok(all.into_iter().filter(|(a, b, _)| a < b).collect())
}
