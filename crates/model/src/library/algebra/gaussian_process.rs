//! Covariance functions of Gaussian processes (Rasmussen and Williams 2006, chapter 4).

use std::f64::consts::PI;

use mcmc_graph::Expr;

use crate::context::{Context, Outcome, check_size};
use crate::library::scalar::special::sin;
use crate::library::sizes::{require_equal, require_positive};
use crate::library::{Builtin, builtin};
use crate::linear;
use crate::value::{Matrix, Value};

const STATIONARY: &str = "(real[]|vector[]|row_vector[], real, real) -> matrix; \
    (real[], real[], real, real) -> matrix; (vector[], real, real[]) -> matrix; \
    (T: vector[]|row_vector[], T, real, real) -> matrix; \
    (vector[], vector[], real, real[]) -> matrix";

pub static TABLE: &[Builtin] = &[
    builtin("gp_exp_quad_cov", STATIONARY, |context, x| {
        stationary(context, x, |gap| gap.squared(-0.5).exp())
    }),
    builtin("gp_exponential_cov", STATIONARY, |context, x| {
        stationary(context, x, |gap| gap.length(-1.0).exp())
    }),
    builtin("gp_matern32_cov", STATIONARY, |context, x| {
        stationary(context, x, |gap| {
            let decay = gap.length(-3f64.sqrt());
            (1.0 - decay) * decay.exp()
        })
    }),
    builtin("gp_matern52_cov", STATIONARY, |context, x| {
        stationary(context, x, |gap| {
            let decay = gap.length(-5f64.sqrt());
            (1.0 - decay + gap.squared(5.0 / 3.0)) * decay.exp()
        })
    }),
    builtin(
        "gp_periodic_cov",
        "(real[]|vector[], real, real, real) -> matrix; \
         (real[], real[], real, real, real) -> matrix; \
         (vector[], vector[], real, real, real) -> matrix",
        |context, x| {
            let (period, x) = (x[x.len() - 1].scalar(), &x[..x.len() - 1]);
            require_positive(context, "the period", period)?;
            stationary(context, x, |gap| {
                let phase = times(gap.unscaled().sqrt(), PI / period);
                times(sin(phase).square(), -2.0 / gap.scales[0].square()).exp()
            })
        },
    ),
    builtin(
        "gp_dot_prod_cov",
        "(real[]|vector[], real) -> matrix; (real[], real[], real) -> matrix; \
         (vector[], vector[], real) -> matrix",
        |context, x| {
            let (bias, points) = (x[x.len() - 1].scalar(), &x[..x.len() - 1]);
            context.require(bias.ge(0.0), || {
                format!("the bias must not be negative, but is {bias}")
            })?;
            pairwise(context, points, |a, b| bias.square() + linear::dot(a, b))
        },
    ),
];

/// A product in which a distance of zero stays a constant, whose root needs no derivative.
fn times(distance: Expr, factor: Expr) -> Expr {
    if distance.is(0.0) { distance } else { distance * factor }
}

/// Two points, and one length scale or one for each dimension.
struct Gap<'a> {
    ends: [&'a [Expr]; 2],
    scales: &'a [Expr],
}

impl Gap<'_> {
    fn squares(&self) -> impl Iterator<Item = Expr> {
        let square = |(&a, &b): (&Expr, &Expr)| if a == b { Expr::ZERO } else { (a - b).square() };
        self.ends[0].iter().zip(self.ends[1]).map(square)
    }

    fn unscaled(&self) -> Expr {
        Expr::dot(self.squares().map(|square| (Expr::ONE, square)))
    }

    /// `factor` times the squared distance in length scales.
    fn squared(&self, factor: f64) -> Expr {
        match self.scales {
            [scale] => times(self.unscaled(), factor / scale.square()),
            scales => Expr::dot(self.squares().zip(scales.iter().map(|x| factor / x.square()))),
        }
    }

    /// `factor` times the distance in length scales.
    fn length(&self, factor: f64) -> Expr {
        match self.scales {
            [scale] => times(self.unscaled().sqrt(), factor / *scale),
            _ => factor * self.squared(1.0).sqrt(),
        }
    }
}

/// The arguments are one or two arrays of points, the magnitude and the length scales.
fn stationary(context: &mut Context, x: &[Value], correlation: impl Fn(&Gap) -> Expr) -> Outcome {
    let [points @ .., magnitude, scale] = x else { unreachable!("the checker counted arguments") };
    let (magnitude, scales) = (magnitude.scalar(), scale.scalars());
    require_positive(context, "the magnitude", magnitude)?;
    scales.iter().try_for_each(|&scale| require_positive(context, "the length scale", scale))?;
    if let (Value::Array(_), Some(point)) = (scale, points[0].items().first()) {
        let dimensions = ("the dimensions", point.elements().len());
        require_equal(("the number of length scales", scales.len()), dimensions)?;
    }
    let variance = magnitude.square();
    pairwise(context, points, |a, b| variance * correlation(&Gap { ends: [a, b], scales: &scales }))
}

fn pairwise(
    context: &mut Context,
    points: &[Value],
    covariance: impl Fn(&[Expr], &[Expr]) -> Expr,
) -> Outcome {
    let (rows, cols) = (points[0].items(), points[points.len() - 1].items());
    check_size(&[rows.len(), cols.len()])?;
    let size = rows.iter().chain(cols).next().map_or(0, |point| point.elements().len());
    for point in rows.iter().chain(cols).map(Value::elements) {
        require_equal(("the size of each point", point.len()), ("that of the first", size))?;
        let known = !point.contains(&Expr::NAN);
        context.require(known.into(), || "a point must not be NaN".into())?;
    }
    let element = |i: usize, j: usize| covariance(rows[i].elements(), cols[j].elements());
    Ok(match points {
        [_] => linear::symmetric(rows.len(), element).into(),
        _ => Matrix::from_fn(rows.len(), cols.len(), element).into(),
    })
}
