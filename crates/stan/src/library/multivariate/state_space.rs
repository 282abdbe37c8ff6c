//! Hidden Markov models (Rabiner 1989) and the Gaussian dynamic linear model.

use std::sync::Arc;

use mcmc_core::special::HALF_LN_TAU;
use mcmc_graph::Expr;

use super::density;
use crate::constraint::{require_structure, require_symmetric};
use crate::context::{Context, Outcome};
use crate::ir::Structure;
use crate::library::algebra::checked_cholesky;
use crate::library::containers::filling::diagonal_matrix;
use crate::library::sizes::{require_equal, require_square};
use crate::library::{Builtin, builtin};
use crate::linear::{self, dot, product, transpose, zip};
use crate::value::{Matrix, Value};

pub static TABLE: &[Builtin] = &[
    builtin("hmm_marginal", "(matrix, matrix, vector) -> real", |context, x| {
        Ok(Forward::run(context, x)?.log_density.into())
    }),
    builtin("hmm_hidden_state_prob", "(matrix, matrix, vector) -> matrix", |context, x| {
        Ok(Forward::run(context, x)?.smoothed().into())
    }),
    builtin("hmm_latent_rng", "(matrix, matrix, vector) -> int[]", |context, x| {
        Ok(Forward::run(context, x)?.draw_states(context))
    }),
    builtin(
        "gaussian_dlm_obs_lpdf",
        "(matrix, matrix, matrix, matrix|vector, matrix, vector, matrix) -> real",
        kalman_filter,
    ),
];

fn total(x: &[Expr]) -> Expr {
    Expr::dot(x.iter().map(|&x| (Expr::ONE, x)))
}

fn normalised(x: Vec<Expr>) -> Vec<Expr> {
    let scale = total(&x).recip();
    x.into_iter().map(|x| x * scale).collect()
}

/// The forward pass. Each column of weights has a scale of its own.
struct Forward {
    transitions: Arc<Matrix>,
    /// The density of each output in each state.
    emissions: Vec<Vec<Expr>>,
    /// The probability of each state, given the outputs so far.
    filtered: Vec<Vec<Expr>>,
    log_density: Expr,
}

impl Forward {
    fn run(context: &mut Context, x: &[Value]) -> Outcome<Forward> {
        let (log_emissions, transitions) = (x[0].matrix(), x[1].matrix());
        let states = ("the number of states", log_emissions.rows);
        require_square(&transitions)?;
        require_equal(("the size of the transition matrix", transitions.rows), states)?;
        require_equal(("the number of initial probabilities", x[2].elements().len()), states)?;
        require_structure(context, "the transition matrix", Structure::RowStochasticMatrix, &x[1])?;
        require_structure(context, "the initial probabilities", Structure::Simplex, &x[2])?;

        let (mut emissions, mut filtered) = (Vec::new(), Vec::<Vec<Expr>>::new());
        let (mut log_scales, mut predicted) = (Vec::new(), x[2].elements().to_vec());
        for logs in (0..log_emissions.cols).map(|n| log_emissions.column(n)) {
            // Both scales cancel in the result, so neither needs a derivative.
            let shift = logs.iter().copied().fold(Expr::NEG_INFINITY, Expr::max).shift();
            let emission: Vec<Expr> = logs.iter().map(|&log| (log - shift).exp()).collect();
            let joint: Vec<Expr> = predicted.iter().zip(&emission).map(|(&p, &e)| p * e).collect();
            let scale = total(&joint).max(f64::MIN_POSITIVE).shift();
            let weights: Vec<Expr> = joint.iter().map(|&x| x * scale.recip()).collect();
            predicted = (0..states.1).map(|k| dot(&weights, transitions.column(k))).collect();
            log_scales.extend([shift, scale.log()]);
            emissions.push(emission);
            filtered.push(weights);
        }
        log_scales.extend(filtered.last().map(|weights| total(weights).log()));
        Ok(Forward { transitions, emissions, filtered, log_density: Expr::sum(log_scales) })
    }

    /// The probability of each state at each time, given all outputs.
    fn smoothed(&self) -> Matrix {
        let (states, mut columns) = (self.transitions.rows, Vec::new());
        let mut future = vec![Expr::ONE; states];
        for (past, emission) in self.filtered.iter().zip(&self.emissions).rev() {
            let times_future = |x: &[Expr]| x.iter().zip(&future).map(|(&x, &f)| x * f).collect();
            columns.push(normalised(times_future(past)));
            let onward: Vec<Expr> = times_future(emission);
            let from = |k| Expr::dot(self.transitions.row(k).zip(onward.iter().copied()));
            future = normalised((0..states).map(from).collect());
        }
        columns.reverse();
        Matrix::new(states, columns.len(), columns.concat())
    }

    /// Draws each state given the next, from the last to the first.
    fn draw_states(&self, context: &mut Context) -> Value {
        let into_each = transpose(&self.transitions);
        let mut states: Vec<Expr> = Vec::with_capacity(self.filtered.len());
        for past in self.filtered.iter().rev() {
            let mut sum = Expr::ZERO;
            let running_sum = |(k, &weight): (usize, &Expr)| {
                sum +=
                    weight * states.last().map_or(Expr::ONE, |next| next.pick(into_each.column(k)));
                sum
            };
            let sums: Vec<Expr> = past.iter().enumerate().map(running_sum).collect();
            let point = sum * context.random(|stream, _| stream.uniform(), &[]);
            states.push(1.0 + total(&sums.iter().map(|sum| sum.lt(point)).collect::<Vec<_>>()));
        }
        Value::array(states.into_iter().rev().map(Value::Int))
    }
}

/// West and Harrison (1997, chapter 4), whose names the matrices have.
fn kalman_filter(context: &mut Context, x: &[Value]) -> Outcome {
    let [y, f, g, w, m0, c0] = [0, 1, 2, 4, 5, 6].map(|place| x[place].matrix());
    let v = match &x[3] {
        Value::Vector(variances) => Arc::new(diagonal_matrix(variances)?),
        matrix => matrix.matrix(),
    };
    require_square(&g)?;
    for (name, a) in [("the matrix V", &v), ("the matrix W", &w), ("the matrix C0", &c0)] {
        require_symmetric(context, name, a)?;
        for variance in linear::diagonal(a) {
            context.require(variance.ge(0.0), || {
                format!("{name} has a negative variance, {variance}")
            })?;
        }
    }
    for size in [("F's columns", f.cols), ("V's size", v.rows)] {
        require_equal(size, ("the rows of y", y.rows))?;
    }
    for size in
        [("F's rows", f.rows), ("W's size", w.rows), ("m0's size", m0.rows), ("C0's size", c0.rows)]
    {
        require_equal(size, ("G's size", g.rows))?;
    }

    // `outer inner outerᵀ + noise`, given `outer inner`.
    let spread = |half: &Matrix, outer: &Matrix, noise: &Matrix| {
        let element = |i, j| Expr::offset_dot(noise[(i, j)], half.row(i).zip(outer.row(j)));
        linear::symmetric(noise.rows, element)
    };
    let (observe, mut mean, mut covariance) =
        (transpose(&f), Matrix::clone(&m0), Matrix::clone(&c0));
    let mut terms = vec![Expr::constant(-HALF_LN_TAU * y.elements.len() as f64)];
    for time in 0..y.cols {
        (mean, covariance) = (product(&g, &mean), spread(&product(&g, &covariance), &g, &w));
        let shared = product(&observe, &covariance);
        let factor =
            checked_cholesky(context, "a forecast's covariance", &spread(&shared, &observe, &v))?;
        let error =
            zip(&linear::block(&y, (0, time), y.rows, 1), &product(&observe, &mean), |y, f| y - f);
        let (error, gain) =
            (linear::solve_lower(&factor, &error), linear::solve_lower(&factor, &shared));
        terms
            .extend([-0.5 * dot(&error.elements, &error.elements), -linear::log_diagonal(&factor)]);
        let gain = transpose(&gain);
        mean = zip(&mean, &product(&gain, &error), |old, change| old + change);
        covariance = zip(&covariance, &linear::gram(&gain), |old, change| old - change);
    }
    density(context, terms)
}
