//! Generalised linear models: a family whose location is `alpha + x * beta`.

use mcmc_graph::Expr;

use super::counts::{NEG_BINOMIAL_2_LOG, POISSON_LOG};
use super::family::Family;
use super::rows::{at, length, shared_length};
use super::trials::{BERNOULLI_LOGIT, BINOMIAL_LOGIT};
use super::unbounded::NORMAL;
use crate::context::{Context, Outcome};
use crate::library::{Builtin, builtin};
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    builtin(
        "normal_id_glm_lpdf",
        "(real|vector, matrix|row_vector, real|vector, vector, real|vector) -> real",
        |context, x| log_density(&NORMAL, context, x, 1),
    ),
    builtin(
        "bernoulli_logit_glm_lpmf",
        "(ints, matrix|row_vector, real|vector, vector) -> real",
        |context, x| log_density(&BERNOULLI_LOGIT, context, x, 1),
    ),
    builtin(
        "bernoulli_logit_glm_rng",
        "(matrix|row_vector, vector, vector) -> int[]",
        |context, x| {
            let eta = predictor(context, &x[0], &x[1], x[2].elements())?;
            BERNOULLI_LOGIT
                .random(context, &[eta], |stream, eta| (BERNOULLI_LOGIT.draw)(stream, [eta[0]]))
        },
    ),
    builtin(
        "binomial_logit_glm_lpmf",
        "(ints, ints, matrix|row_vector, real|vector, vector) -> real",
        |context, x| log_density(&BINOMIAL_LOGIT, context, x, 2),
    ),
    builtin(
        "poisson_log_glm_lpmf",
        "(ints, matrix|row_vector, real|vector, vector) -> real",
        |context, x| log_density(&POISSON_LOG, context, x, 1),
    ),
    builtin(
        "neg_binomial_2_log_glm_lpmf",
        "(ints, matrix|row_vector, real|vector, vector, real|vector) -> real",
        |context, x| log_density(&NEG_BINOMIAL_2_LOG, context, x, 1),
    ),
];

/// The density of `family`, with the predictor in place of the three arguments from `start` on.
fn log_density<const P: usize>(
    family: &Family<P>,
    context: &mut Context,
    arguments: &[Value],
    start: usize,
) -> Outcome {
    let eta = predictor(
        context,
        &arguments[start],
        &arguments[start + 1],
        arguments[start + 2].elements(),
    )?;
    family.log_density(context, &[&arguments[..start], &[eta], &arguments[start + 3..]].concat())
}

/// `alpha + x * beta`, where a row vector `x` serves every row.
pub(super) fn predictor(context: &Context, x: &Value, alpha: &Value, beta: &[Expr]) -> Outcome {
    let design = x.matrix();
    let own_rows = matches!(x, Value::Matrix(_)).then_some(design.rows);
    shared_length([("a row of x", Some(design.cols)), ("beta", Some(beta.len()))])?;
    let rows = shared_length([("a column of x", own_rows), ("alpha", length(alpha))])?;
    if let Some(products) = own_rows.and_then(|_| context.data_product(&design, beta)) {
        return Ok(Value::vector(products.iter().enumerate().map(|(row, &x)| at(alpha, row) + x)));
    }
    let eta = |row| {
        let predictors = design.row(own_rows.map_or(0, |_| row));
        Expr::offset_dot(at(alpha, row), predictors.zip(beta.iter().copied()))
    };
    Ok(rows.map_or_else(|| eta(0).into(), |rows| Value::vector((0..rows).map(eta))))
}
