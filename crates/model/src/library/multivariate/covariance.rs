//! The LKJ and Wishart distributions of correlation and covariance matrices and of their factors.

use std::f64::consts::LN_2;

use mcmc_graph::Expr;
use mcmc_numerics::special::HALF_LN_TAU;

use super::{
    Factoring, LN_PI, chi_draw, density, found_factor, given_factor, log_gamma_draw, normal_draw,
    shows_conjugacy,
};
use crate::constraint::Structure;
use crate::constraint::{Transform, require_structure};
use crate::context::{Context, Outcome, check_size};
use crate::library::scalar::formulas::{gamma_around_mean, log_rising_factorial};
use crate::library::sizes::{require_equal, require_positive};
use crate::library::{Builtin, builtin};
use crate::linear::{self, diagonal, log_diagonal, solve_lower};
use crate::value::{Matrix, Shape, Value};

const LKJ: &str = "(matrix, real) -> real";
const LKJ_DRAW: &str = "(int, real) -> matrix";
const WISHART: &str = "(matrix, real, matrix) -> real";
const WISHART_DRAW: &str = "(real, matrix) -> matrix";

#[derive(Clone, Copy, PartialEq)]
enum Law {
    Wishart,
    Inverse,
}

/// Whether the outcome and the scale are whole matrices or their Cholesky factors.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Whole,
    Factor,
}

use Form::{Factor, Whole};
use Law::{Inverse, Wishart};

pub static TABLE: &[Builtin] = &[
    builtin("lkj_corr_lpdf", LKJ, |context, x| {
        require_structure(context, "the outcome", Structure::CorrMatrix, &x[0])?;
        lkj(context, &linear::cholesky(&x[0].matrix()), x[1].scalar(), Whole)
    }),
    builtin("lkj_corr_cholesky_lpdf", LKJ, |context, x| {
        let factor = given_factor(context, "the outcome", &x[0])?;
        lkj(context, &factor, x[1].scalar(), Factor)
    }),
    builtin("lkj_cov_lpdf", "(matrix, vector, vector, real) -> real", lkj_cov),
    builtin("lkj_corr_rng", LKJ_DRAW, |c, x| {
        Ok(linear::correlation(&lkj_draw(c, x)?.matrix()).into())
    }),
    builtin("lkj_corr_cholesky_rng", LKJ_DRAW, lkj_draw),
    builtin("wishart_lpdf", WISHART, |c, x| wishart(c, x, Wishart, Whole)),
    builtin("wishart_cholesky_lpdf", WISHART, |c, x| wishart(c, x, Wishart, Factor)),
    builtin("inv_wishart_lpdf", WISHART, |c, x| wishart(c, x, Inverse, Whole)),
    builtin("inv_wishart_cholesky_lpdf", WISHART, |c, x| wishart(c, x, Inverse, Factor)),
    builtin("wishart_rng", WISHART_DRAW, |c, x| wishart_draw(c, x, Wishart, Whole)),
    builtin("wishart_cholesky_rng", WISHART_DRAW, |c, x| wishart_draw(c, x, Wishart, Factor)),
    builtin("inv_wishart_rng", WISHART_DRAW, |c, x| wishart_draw(c, x, Inverse, Whole)),
    builtin("inv_wishart_cholesky_rng", WISHART_DRAW, |c, x| wishart_draw(c, x, Inverse, Factor)),
];

impl Form {
    fn factoring(self) -> Factoring {
        if self == Whole { found_factor } else { given_factor }
    }
}

/// Lewandowski, Kurowicka and Joe (2009).
fn lkj(context: &mut Context, factor: &Matrix, shape: Expr, form: Form) -> Outcome {
    require_positive(context, "the shape", shape)?;
    let last = factor.rows.saturating_sub(1);
    let normaliser = (1..=last).map(|k| {
        let half = 0.5 * k as f64;
        log_rising_factorial(shape + 0.5 * (last - k) as f64, half.into()) - LN_PI * half
    });
    let each = diagonal(factor).enumerate().skip(1).map(|(i, pivot)| {
        let jacobian = if form == Factor { last - i } else { 0 };
        (2.0 * shape + (jacobian as f64 - 2.0)).mul_or_zero(pivot.log())
    });
    density(context, each.chain([Expr::sum(normaliser)]))
}

/// Stan's: LKJ for the correlations and lognormal for the standard deviations, with no Jacobian.
fn lkj_cov(context: &mut Context, x: &[Value]) -> Outcome {
    let (covariance, factor) = (x[0].matrix(), found_factor(context, "the outcome", &x[0])?);
    let deviations: Vec<Expr> = diagonal(&covariance).map(Expr::sqrt).collect();
    let scaled = Matrix::from_fn(factor.rows, factor.rows, |i, j| factor[(i, j)] / deviations[i]);
    let mut terms = vec![lkj(context, &scaled, x[3].scalar(), Whole)?.scalar()];
    let (locations, scales) = (x[1].elements(), x[2].elements());
    for size in [locations.len(), scales.len()] {
        require_equal(("the size of each vector", size), ("that of the outcome", factor.rows))?;
    }
    for ((deviation, &location), &scale) in deviations.iter().zip(locations).zip(scales) {
        require_positive(context, "the scale", scale)?;
        let z = (deviation.log() - location) / scale;
        terms.extend([-0.5 * z.square(), -deviation.log(), -scale.log(), (-HALF_LN_TAU).into()]);
    }
    density(context, terms)
}

/// The partial correlations are independent symmetric betas, and the inverse `tanh` of each is
/// half the logarithm of a ratio of gammas.
fn lkj_draw(context: &mut Context, x: &[Value]) -> Outcome {
    let (size, shape) = (context.size(&x[0])?, x[1].scalar());
    check_size(&[size, size])?;
    require_positive(context, "the shape", shape)?;
    let coordinate = |column: usize| {
        let shape = shape + 0.5 * (size - 2 - column) as f64;
        0.5 * (log_gamma_draw(context, shape) - log_gamma_draw(context, shape))
    };
    let free: Vec<Expr> = (0..size).flat_map(|row| 0..row).map(coordinate).collect();
    let transform = Transform::Structure(Structure::CholeskyFactorCorr);
    Ok(transform.constrain(context, &Shape::Matrix(size, size), &free)?.0)
}

fn require_freedom(context: &mut Context, freedom: Expr, size: usize) -> Outcome<()> {
    let least = size as f64 - 1.0;
    context.require(freedom.gt(least).and(freedom.is_finite()), || {
        format!("the degrees of freedom must be finite and more than {least}, but are {freedom}")
    })
}

fn wishart(context: &mut Context, x: &[Value], law: Law, form: Form) -> Outcome {
    let outcome = form.factoring()(context, "the outcome", &x[0])?;
    let (freedom, scale) = (x[1].scalar(), form.factoring()(context, "the scale matrix", &x[2])?);
    require_equal(("the size of the outcome", outcome.rows), ("that of the scale", scale.rows))?;
    require_freedom(context, freedom, scale.rows)?;

    let size = scale.rows as f64;
    let (signed_freedom, ratio) = match law {
        Wishart => (freedom, solve_lower(&scale, &outcome)),
        Inverse => (-freedom, solve_lower(&outcome, &scale)),
    };
    let log_gammas = Expr::sum((0..scale.rows).map(|k| (0.5 * (freedom - k as f64)).lgamma()));
    let is_conjugate = (law, form) == (Wishart, Whole) && shows_conjugacy(context, &x[0].matrix());
    let trace = if is_conjugate {
        let inverse = linear::solve_with_factor(&scale, &linear::identity(scale.rows));
        linear::trace_of_product(&x[0].matrix(), |i, j| inverse[(i, j)])
    } else {
        linear::dot(&ratio.elements, &ratio.elements)
    };
    // The terms that grow with the degrees of freedom.
    let plain = vec![
        -0.5 * trace,
        signed_freedom * log_diagonal(&outcome),
        -signed_freedom * log_diagonal(&scale),
        -(0.5 * size * LN_2 * freedom + log_gammas),
    ];
    let careful = || {
        let column = |i: usize| {
            let (x, below) = (0.5 * ratio[(i, i)].square(), &ratio.column(i)[i + 1..]);
            let gamma = gamma_around_mean(x, 0.5 * (freedom - i as f64), Expr::ONE);
            gamma + (1.0 + 0.5 * i as f64) * x.log() - 0.5 * linear::dot(below, below)
        };
        (0..scale.rows).map(column).sum()
    };
    let whole =
        context.at_any_shape(freedom, is_conjugate, || plain.iter().copied().sum(), careful);
    let mut terms = whole.map_or(plain, |whole| vec![whole]);
    terms.push((-0.25 * size * (size - 1.0) * LN_PI).into());
    for (i, pivot) in diagonal(&outcome).enumerate() {
        let jacobian = if form == Factor { size - i as f64 } else { 0.0 };
        terms.push((jacobian - size - 1.0) * pivot.log());
        terms.extend((form == Factor).then_some(Expr::constant(LN_2)));
    }
    density(context, terms)
}

/// Bartlett's decomposition. For the inverse law its rows and columns are taken in reverse, so
/// that the result is again a lower-triangular factor (Axen 2023).
fn wishart_draw(context: &mut Context, x: &[Value], law: Law, form: Form) -> Outcome {
    let (freedom, scale) = (x[0].scalar(), form.factoring()(context, "the scale matrix", &x[1])?);
    let size = scale.rows;
    require_freedom(context, freedom, size)?;
    let mut noise = Matrix::filled(size, size, Expr::ZERO);
    for i in 0..size {
        let spent = if law == Wishart { i } else { size - 1 - i };
        noise[(i, i)] = chi_draw(context, freedom - spent as f64);
        (0..i).for_each(|j| noise[(i, j)] = normal_draw(context));
    }
    if law == Inverse {
        noise = solve_lower(&noise, &linear::identity(size));
    }
    let factor = linear::lower_triangle(&linear::product(&scale, &noise));
    Ok(if form == Whole { linear::gram(&factor) } else { factor }.into())
}
