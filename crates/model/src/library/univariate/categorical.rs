//! Distributions over the categories 1 to K, unordered or ordered.

use mcmc_graph::{DrawFunction, Expr};

use super::domain::Domain;
use super::family::VARIATE;
use super::glm::predictor;
use super::rows::{self, at, length, shared_length};
use super::sampling;
use super::terms::terms;
use crate::constraint::Structure;
use crate::constraint::require_structure;
use crate::context::{Context, Halt, Outcome};
use crate::library::scalar::formulas::{log_diff_exp, log_inv_logit, log1m_exp};
use crate::library::{Builtin, builtin};
use crate::value::Value;

const ORDINAL: &str = "(ints, real|vector, vector|vector[]) -> real";

pub static TABLE: &[Builtin] = &[
    builtin("categorical_lpmf", "(ints, vector) -> real", |context, x| {
        let theta = simplex(context, &x[1])?;
        log_mass(
            context,
            &x[0],
            length(&x[0]),
            theta.len(),
            |_| vec![x[1].clone()],
            |_, k| theta[k].log(),
        )
    }),
    builtin("categorical_rng", "(vector) -> int", |context, x| {
        let theta = simplex(context, &x[0])?;
        Ok(Value::Int(context.random(WEIGHTED, theta)))
    }),
    builtin("categorical_logit_lpmf", "(ints, vector) -> real", |context, x| {
        let (beta, total) = logits(context, &x[1])?;
        log_mass(
            context,
            &x[0],
            length(&x[0]),
            beta.len(),
            |_| vec![x[1].clone()],
            |_, k| beta[k] - total,
        )
    }),
    builtin("categorical_logit_rng", "(vector) -> int", |context, x| {
        let (beta, total) = logits(context, &x[0])?;
        context.require(total.is_finite(), || "beta must have a finite greatest element".into())?;
        let theta: Vec<Expr> = beta.iter().map(|&beta| (beta - total).exp()).collect();
        Ok(Value::Int(context.random(WEIGHTED, &theta)))
    }),
    builtin(
        "categorical_logit_glm_lpmf",
        "(ints, matrix|row_vector, vector, matrix) -> real",
        categorical_logit_glm,
    ),
    builtin("ordered_logistic_lpmf", ORDINAL, |context, x| LOGIT.log_mass(context, x)),
    builtin("ordered_logistic_rng", "(real, vector) -> int", |context, x| LOGIT.random(context, x)),
    builtin(
        "ordered_logistic_glm_lpmf",
        "(ints, matrix|row_vector, vector, vector) -> real",
        |context, x| {
            let eta = predictor(context, &x[1], &Expr::ZERO.into(), x[2].elements())?;
            LOGIT.log_mass(context, &[x[0].clone(), eta, x[3].clone()])
        },
    ),
    builtin("ordered_probit_lpmf", ORDINAL, |context, x| PROBIT.log_mass(context, x)),
    builtin("ordered_probit_rng", "(real, vector) -> int", |context, x| PROBIT.random(context, x)),
];

const WEIGHTED: DrawFunction = |stream, theta| sampling::categorical(stream, theta.iter().copied());

/// The sum over the rows of `log_probability(row, category)`, with categories counted from 0.
/// `parameters` gives those of a row.
fn log_mass(
    context: &mut Context,
    outcomes: &Value,
    rows: Option<usize>,
    categories: usize,
    parameters: impl Fn(usize) -> Vec<Value>,
    log_probability: impl Fn(usize, usize) -> Expr,
) -> Outcome {
    let sum = rows::sum(rows, |row| {
        let k = at(outcomes, row);
        context.require(k.ge(1.0).and(k.le(categories as f64)), || {
            format!("{VARIATE} is {k}, but must be between 1 and {categories}")
        })?;
        let term = terms(match k.as_constant() {
            Some(k) => log_probability(row, k as usize - 1),
            None => k.pick(&(0..categories).map(|k| log_probability(row, k)).collect::<Vec<_>>()),
        });
        let arguments = || [vec![Value::Int(k)], parameters(row)].concat();
        context.note_row((term.varying, term.constant), arguments);
        Ok(term)
    })?;
    Ok(sum.total(context.unnormalised).into())
}

fn simplex<'a>(context: &mut Context, theta: &'a Value) -> Outcome<&'a [Expr]> {
    require_structure(context, "theta", Structure::Simplex, theta)?;
    Ok(theta.elements())
}

/// The log-odds, and the logarithm of what normalises them.
fn logits<'a>(context: &mut Context, beta: &'a Value) -> Outcome<(&'a [Expr], Expr)> {
    Domain::Real.check(context, "beta", beta)?;
    Ok((beta.elements(), Expr::log_sum_exp(beta.elements().iter().copied())))
}

fn categorical_logit_glm(context: &mut Context, arguments: &[Value]) -> Outcome {
    let [y, x, alpha, beta] = arguments else { unreachable!("the checker counts the arguments") };
    let (alpha, beta) = (alpha.elements(), beta.matrix());
    shared_length([("alpha", Some(alpha.len())), ("a row of beta", Some(beta.cols))])?;
    let column = |k: usize| predictor(context, x, &alpha[k].into(), beta.column(k));
    let etas = (0..alpha.len()).map(column).collect::<Outcome<Vec<_>>>()?;
    let rows = [(VARIATE, length(y)), ("a column of x", etas.first().and_then(length))];
    let parameters = |row| vec![Value::vector(etas.iter().map(|eta| at(eta, row)))];
    log_mass(context, y, shared_length(rows)?, alpha.len(), parameters, |row, k| {
        at(&etas[k], row) - Expr::log_sum_exp(etas.iter().map(|eta| at(eta, row)))
    })
}

/// The symmetric noise that is added to `eta` before the cutpoints sort it into a category.
struct Link {
    lcdf: fn(Expr) -> Expr,
    /// The log probability of ending between two cutpoints, given `eta` and them.
    between: fn(Expr, Expr, Expr) -> Expr,
    /// A category, given `eta` and the cutpoints.
    draw: DrawFunction,
}

const LOGIT: Link = Link {
    lcdf: log_inv_logit,
    between: |eta, low, high| {
        log1m_exp(low - high) - (eta - high).log1p_exp() - (low - eta).log1p_exp()
    },
    draw: |stream, x| category(x[0] + sampling::logistic(stream), &x[1..]),
};

const PROBIT: Link = Link {
    lcdf: Expr::log_phi,
    between: |eta, low, high| {
        // The interval is mirrored into the lower tail, where the difference does not cancel.
        let mirrored = eta.lt(0.5 * (low + high));
        let near = mirrored.select(eta - low, high - eta);
        let far = mirrored.select(eta - high, low - eta);
        log_diff_exp(near.log_phi(), far.log_phi())
    },
    draw: |stream, x| category(x[0] + stream.normal(), &x[1..]),
};

fn category(latent: f64, cutpoints: &[f64]) -> f64 {
    1.0 + cutpoints.partition_point(|&cutpoint| cutpoint < latent) as f64
}

fn check_cutpoints(context: &mut Context, cutpoints: &Value) -> Outcome<()> {
    Domain::Finite.check(context, "c", cutpoints)?;
    require_structure(context, "c", Structure::Ordered, cutpoints)
}

impl Link {
    fn log_mass(&self, context: &mut Context, arguments: &[Value]) -> Outcome {
        let (outcomes, eta) = (&arguments[0], &arguments[1]);
        let (cutpoints, own_rows) = match &arguments[2] {
            Value::Array(items) => (&items[..], Some(items.len())),
            shared => (std::slice::from_ref(shared), None),
        };
        let rows =
            shared_length([(VARIATE, length(outcomes)), ("eta", length(eta)), ("c", own_rows)])?;
        Domain::Finite.check(context, "eta", eta)?;
        cutpoints.iter().try_for_each(|cutpoints| check_cutpoints(context, cutpoints))?;
        let last = cutpoints.first().map_or(0, |cutpoints| cutpoints.elements().len());
        if cutpoints.iter().any(|cutpoints| cutpoints.elements().len() != last) {
            return Err(Halt::Invalid("the vectors of cutpoints differ in size".into()));
        }
        let own = |row| &cutpoints[own_rows.map_or(0, |_| row)];
        let parameters = |row| vec![at(eta, row).into(), own(row).clone()];
        log_mass(context, outcomes, rows, last + 1, parameters, |row, k| {
            let (eta, c) = (at(eta, row), own(row).elements());
            match (k.checked_sub(1).map(|below| c[below]), c.get(k).copied()) {
                (None, None) => Expr::ZERO,
                (None, Some(high)) => (self.lcdf)(high - eta),
                (Some(low), None) => (self.lcdf)(eta - low),
                (Some(low), Some(high)) => (self.between)(eta, low, high),
            }
        })
    }

    fn random(&self, context: &mut Context, arguments: &[Value]) -> Outcome {
        let (eta, cutpoints) = (&arguments[0], &arguments[1]);
        Domain::Finite.check(context, "eta", eta)?;
        check_cutpoints(context, cutpoints)?;
        Ok(Value::Int(context.random(self.draw, &[eta.elements(), cutpoints.elements()].concat())))
    }
}
