//! The multivariate normal and Student-t distributions.

use mcmc_graph::Expr;
use mcmc_numerics::special::HALF_LN_TAU;

use super::{
    Factoring, LN_PI, chi_draw, density, found_factor, given_factor, normal_draw, paired,
    shows_conjugacy, vectors,
};
use crate::context::{Context, Outcome, check_size};
use crate::library::scalar::formulas::log_rising_factorial;
use crate::library::sizes::{require_equal, require_positive};
use crate::library::{Builtin, builtin};
use crate::linear::{self, log_diagonal, solve_lower, transpose};
use crate::value::{Matrix, Value};

const NORMAL: &str = "(vectors, vectors, matrix) -> real";
const STUDENT: &str = "(vectors, real, vectors, matrix) -> real";
const PROCESSES: &str = "(matrix, matrix, vector) -> real";
const NORMAL_DRAW: &str =
    "(vector|row_vector, matrix) -> vector; (vector[]|row_vector[], matrix) -> vector[]";
const STUDENT_DRAW: &str = "(real, vector|row_vector, matrix) -> vector; \
    (real, vector[]|row_vector[], matrix) -> vector[]";

const SCALE: &str = "the scale matrix";

pub static TABLE: &[Builtin] = &[
    builtin("multi_normal_lpdf", NORMAL, |c, x| normal(c, x, found_factor)),
    builtin("multi_normal_cholesky_lpdf", NORMAL, |c, x| normal(c, x, given_factor)),
    builtin("multi_normal_prec_lpdf", NORMAL, |context, x| {
        let factor = found_factor(context, "the precision matrix", &x[2])?;
        let (count, residuals) = condensed_residuals(context, &x[0], &x[1], factor.rows)?;
        let squares = if shows_conjugacy(context, &x[2].matrix()) {
            let form = |r: &[Expr]| linear::trace_of_product(&x[2].matrix(), |i, j| r[i] * r[j]);
            (0..residuals.cols).map(|n| form(residuals.column(n))).collect()
        } else {
            squared_lengths(&linear::product(&transpose(&factor), &residuals)).collect()
        };
        standard_normal(context, (count, factor.rows), squares, -log_diagonal(&factor))
    }),
    builtin("multi_gp_lpdf", PROCESSES, |c, x| processes(c, x, found_factor)),
    builtin("multi_gp_cholesky_lpdf", PROCESSES, |c, x| processes(c, x, given_factor)),
    builtin("multi_student_t_lpdf", STUDENT, |c, x| student(c, x, found_factor)),
    builtin("multi_student_t_cholesky_lpdf", STUDENT, |c, x| student(c, x, given_factor)),
    builtin("multi_normal_rng", NORMAL_DRAW, |c, x| draws(c, None, x, found_factor)),
    builtin("multi_normal_cholesky_rng", NORMAL_DRAW, |c, x| draws(c, None, x, given_factor)),
    builtin("multi_student_t_rng", STUDENT_DRAW, |c, x| {
        draws(c, Some(x[0].scalar()), &x[1..], found_factor)
    }),
    builtin("multi_student_t_cholesky_rng", STUDENT_DRAW, |c, x| {
        draws(c, Some(x[0].scalar()), &x[1..], given_factor)
    }),
];

/// Checks the constants among the means. Others that are not finite make the result so too.
fn require_means(context: &mut Context, means: &Value, size: usize) -> Outcome<()> {
    for mean in vectors(means).iter().map(Value::elements) {
        require_equal(("the size of the mean", mean.len()), ("that of the matrix", size))?;
        for x in mean.iter().filter(|x| x.is_constant()) {
            context.require(x.is_finite(), || format!("the mean must be finite, but holds {x}"))?;
        }
    }
    Ok(())
}

/// A column of differences for each outcome.
fn residuals(context: &mut Context, y: &Value, means: &Value, size: usize) -> Outcome<Matrix> {
    require_means(context, means, size)?;
    let pairs = paired(y, means)?;
    pairs.iter().flatten().copied().flatten().for_each(|&x| context.require_number(x));
    let known = pairs.iter().all(|[y, _]| !y.contains(&Expr::NAN));
    context.require(known.into(), || "the outcome must not be NaN".into())?;
    Ok(Matrix::from_fn(size, pairs.len(), |i, n| pairs[n][0][i] - pairs[n][1][i]))
}

/// The number of outcomes, and columns with the same sum of outer products as their residuals.
/// Many data around one mean need only the factor of their scatter matrix, and their centre.
fn condensed_residuals(
    context: &mut Context,
    y: &Value,
    means: &Value,
    size: usize,
) -> Outcome<(usize, Matrix)> {
    let (outcomes, count) = (vectors(y), vectors(y).len());
    let is_data = |y: &Value| {
        y.elements().len() == size
            && y.elements().iter().all(|x| x.is_constant() && x.is_finite().is(1.0))
    };
    if vectors(means).len() != 1 || count <= size + 1 || !outcomes.iter().all(is_data) {
        return residuals(context, y, means, size).map(|all| (all.cols, all));
    }
    let average = |i| Expr::sum(outcomes.iter().map(|y| y.elements()[i])) / count as f64;
    let centre = Value::vector((0..size).map(average));
    let centred =
        Matrix::from_fn(count, size, |n, i| outcomes[n].elements()[i] - centre.elements()[i]);
    let [_, spread] = linear::qr(&centred, size);
    let offset = residuals(context, &centre, means, size)?.map(|x| (count as f64).sqrt() * x);
    let elements = [transpose(&spread).elements, offset.elements].concat();
    Ok((count, Matrix::new(size, size + 1, elements)))
}

fn squared_lengths(a: &Matrix) -> impl Iterator<Item = Expr> {
    (0..a.cols).map(|j| linear::dot(a.column(j), a.column(j)))
}

/// The squared length of each column of `factor⁻¹ residuals`, which stand for `count` outcomes.
fn distances(
    context: &mut Context,
    factor: &Matrix,
    count: usize,
    residuals: &Matrix,
) -> Vec<Expr> {
    let squares: Vec<Expr> = squared_lengths(&solve_lower(factor, residuals)).collect();
    context.factorisations.note_density(factor, count, residuals, &squares);
    squares
}

/// The density of `count` outcomes of a `size`, given the squares of their standardised residuals
/// and the log determinant of the map from those to one outcome.
fn standard_normal(
    context: &mut Context,
    (count, size): (usize, usize),
    squares: Vec<Expr>,
    log_scale: Expr,
) -> Outcome {
    let constant = Expr::constant(-HALF_LN_TAU * (size * count) as f64);
    let squares = squares.into_iter().map(|square| -0.5 * square);
    density(context, squares.chain([constant, Expr::dot([((-(count as f64)).into(), log_scale)])]))
}

fn normal(context: &mut Context, x: &[Value], factoring: Factoring) -> Outcome {
    let factor = factoring(context, SCALE, &x[2])?;
    let (count, residuals) = condensed_residuals(context, &x[0], &x[1], factor.rows)?;
    let squares = distances(context, &factor, count, &residuals);
    standard_normal(context, (count, factor.rows), squares, log_diagonal(&factor))
}

/// Each row is normal around zero, with the covariance divided by its weight.
fn processes(context: &mut Context, x: &[Value], factoring: Factoring) -> Outcome {
    let (y, factor, weights) = (x[0].matrix(), factoring(context, SCALE, &x[1])?, x[2].elements());
    require_equal(("the outcome's rows", y.rows), ("the number of weights", weights.len()))?;
    require_equal(("the outcome's columns", y.cols), ("the size of the matrix", factor.rows))?;
    weights.iter().try_for_each(|&weight| require_positive(context, "a weight", weight))?;
    let squares = distances(context, &factor, y.rows, &transpose(&y));
    let (rows, cols) = (y.rows as f64, y.cols as f64);
    let each = squares
        .into_iter()
        .zip(weights)
        .flat_map(|(square, &weight)| [-0.5 * weight * square, 0.5 * cols * weight.log()]);
    density(
        context,
        each.chain([(-HALF_LN_TAU * rows * cols).into(), -rows * log_diagonal(&factor)]),
    )
}

fn student(context: &mut Context, x: &[Value], factoring: Factoring) -> Outcome {
    let (freedom, factor) = (x[1].scalar(), factoring(context, SCALE, &x[3])?);
    require_positive(context, "the degrees of freedom", freedom)?;
    let residuals = residuals(context, &x[0], &x[2], factor.rows)?;
    let squares = distances(context, &factor, residuals.cols, &residuals);
    let (half_size, count) = (0.5 * factor.rows as f64, residuals.cols as f64);
    let power = 0.5 * freedom + half_size;
    let shared = [
        log_rising_factorial(0.5 * freedom, half_size.into()) - half_size * freedom.log(),
        (-half_size * LN_PI).into(),
        -log_diagonal(&factor),
    ];
    let each = squares.into_iter().map(|square| -power * (square / freedom).log1p());
    density(context, each.chain(shared.map(|term| count * term)))
}

/// A draw for each mean: Student-t with the degrees of freedom, and normal without.
fn draws(
    context: &mut Context,
    freedom: Option<Expr>,
    x: &[Value],
    factoring: Factoring,
) -> Outcome {
    let (means, factor) = (vectors(&x[0]), factoring(context, SCALE, &x[1])?);
    require_means(context, &x[0], factor.rows)?;
    if let Some(freedom) = freedom {
        require_positive(context, "the degrees of freedom", freedom)?;
    }
    check_size(&[factor.rows, means.len()])?;
    let noise = Matrix::from_fn(factor.rows, means.len(), |_, _| normal_draw(context));
    let noise = linear::product(&factor, &noise);
    let mut draws = means.iter().enumerate().map(|(n, mean)| {
        let stretch = freedom.map_or(Expr::ONE, |nu| nu.sqrt() / chi_draw(context, nu));
        Value::vector(mean.elements().iter().zip(noise.column(n)).map(|(&m, &z)| m + stretch * z))
    });
    Ok(match x[0] {
        Value::Array(_) => Value::array(draws),
        _ => draws.next().expect("there is one mean"),
    })
}
