//! Hidden Markov models (Rabiner 1989) and the Gaussian dynamic linear model.

use std::sync::Arc;

use mcmc_graph::Expr;
use mcmc_numerics::special::HALF_LN_TAU;

use super::density;
use crate::constraint::Structure;
use crate::constraint::{log_softmax, require_structure, require_symmetric};
use crate::context::{Context, Outcome};
use crate::library::algebra::checked_cholesky;
use crate::library::containers::filling::diagonal_matrix;
use crate::library::sizes::{require_equal, require_square};
use crate::library::{Builtin, builtin, is_positive};
use crate::linear::{self, dot, product, transpose, zip};
use crate::value::{Matrix, Value};

/// Far enough from underflow that what is lost there cannot come to matter.
const LEAST_CHANCE: f64 = 1e-100;

pub static TABLE: &[Builtin] = &[
    builtin("hmm_marginal", "(matrix, matrix, vector) -> real", |context, x| {
        Ok(HiddenChain::new(context, x)?.log_density(context).into())
    }),
    builtin("hmm_hidden_state_prob", "(matrix, matrix, vector) -> matrix", |context, x| {
        Ok(HiddenChain::new(context, x)?.smoothed().into())
    }),
    builtin("hmm_latent_rng", "(matrix, matrix, vector) -> int[]", |context, x| {
        Ok(HiddenChain::new(context, x)?.draw_states(context))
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

/// The logarithm, with no slope at 0.
fn log_chance(p: Expr) -> Expr {
    is_positive(p).select(p.log(), f64::NEG_INFINITY)
}

/// A product in logarithms, in which a structural zero stays a constant.
fn log_times(a: Expr, b: Expr) -> Expr {
    if a.is(f64::NEG_INFINITY) || b.is(f64::NEG_INFINITY) { Expr::NEG_INFINITY } else { a + b }
}

/// A dot product in logarithms. Taken pair by pair, it has a slope also where all terms are zero.
fn log_dot(a: impl Iterator<Item = Expr>, b: &[Expr]) -> Expr {
    a.zip(b).map(|(a, &b)| log_times(a, b)).fold(Expr::NEG_INFINITY, Expr::log_add_exp)
}

fn log_products(a: &[Expr], b: &[Expr]) -> Vec<Expr> {
    a.iter().zip(b).map(|(&a, &b)| log_times(a, b)).collect()
}

fn chances(log_weights: &[Expr]) -> impl Iterator<Item = Expr> + use<> {
    log_softmax(log_weights).into_iter().map(Expr::exp)
}

struct HiddenChain<'a> {
    /// The log density of each output, a column, in each state.
    log_emissions: Arc<Matrix>,
    transitions: Arc<Matrix>,
    initial: &'a [Expr],
}

impl<'a> HiddenChain<'a> {
    fn new(context: &mut Context, x: &'a [Value]) -> Outcome<Self> {
        let (log_emissions, transitions) = (x[0].matrix(), x[1].matrix());
        let states = ("the number of states", log_emissions.rows);
        require_square(&transitions)?;
        require_equal(("the size of the transition matrix", transitions.rows), states)?;
        require_equal(("the number of initial probabilities", x[2].elements().len()), states)?;
        require_structure(context, "the transition matrix", Structure::RowStochasticMatrix, &x[1])?;
        require_structure(context, "the initial probabilities", Structure::Simplex, &x[2])?;
        Ok(Self { log_emissions, transitions, initial: x[2].elements() })
    }

    fn outputs(&self) -> impl DoubleEndedIterator<Item = &[Expr]> {
        (0..self.log_emissions.cols).map(|n| self.log_emissions.column(n))
    }

    fn log_density(&self, context: &mut Context) -> Expr {
        let Some(first) = self.outputs().next() else { return Expr::ZERO };
        // A state whose weight underflows is refilled at the next step, if every move is likely.
        let mixes = || {
            let start = dot(self.initial, &scaled(first).1);
            let all = self.transitions.elements.iter().chain([&start]);
            all.map(|chance| chance.gt(LEAST_CHANCE)).fold(Expr::ONE, Expr::and)
        };
        if context.may_assume(mixes) {
            return self.scaled_forward();
        }
        self.log_forward().pop().map_or(Expr::ZERO, Expr::log_sum_exp)
    }

    /// The log density by a forward pass on weights, which have a scale of their own at each time.
    fn scaled_forward(&self) -> Expr {
        let (mut log_scales, mut predicted) = (Vec::new(), self.initial.to_vec());
        let mut weights = vec![Expr::ONE];
        for (shift, emission) in self.outputs().map(scaled) {
            // Both scales cancel in the result, so neither needs a derivative.
            let joint: Vec<Expr> = predicted.iter().zip(&emission).map(|(&p, &e)| p * e).collect();
            let scale = total(&joint).max(f64::MIN_POSITIVE).shift();
            weights = joint.iter().map(|&x| x * scale.recip()).collect();
            predicted =
                (0..weights.len()).map(|k| dot(&weights, self.transitions.column(k))).collect();
            log_scales.extend([shift, scale.log()]);
        }
        log_scales.push(total(&weights).log());
        Expr::sum(log_scales)
    }

    /// For each time, the log density of each state together with the outputs so far.
    fn log_forward(&self) -> Vec<Vec<Expr>> {
        let moves = self.transitions.map(log_chance);
        let mut predicted: Vec<Expr> = self.initial.iter().copied().map(log_chance).collect();
        let step = |emission: &[Expr]| {
            let joint = log_products(&predicted, emission);
            let into = |k| log_dot(moves.column(k).iter().copied(), &joint);
            predicted = (0..moves.cols).map(into).collect();
            joint
        };
        self.outputs().map(step).collect()
    }

    /// The probability of each state at each time, given all outputs.
    fn smoothed(&self) -> Matrix {
        let (moves, mut columns) = (self.transitions.map(log_chance), Vec::<Vec<Expr>>::new());
        let mut future = vec![Expr::ZERO; moves.rows];
        for (past, emission) in self.log_forward().iter().rev().zip(self.outputs().rev()) {
            columns.push(chances(&log_products(past, &future)).collect());
            let onward = log_products(emission, &future);
            future = (0..moves.rows).map(|k| log_dot(moves.row(k), &onward)).collect();
        }
        columns.reverse();
        Matrix::new(moves.rows, columns.len(), columns.concat())
    }

    /// Draws each state given the next, from the last to the first.
    fn draw_states(&self, context: &mut Context) -> Value {
        let into_each = transpose(&self.transitions.map(log_chance));
        let mut states: Vec<Expr> = Vec::with_capacity(self.log_emissions.cols);
        for past in self.log_forward().iter().rev() {
            let onward =
                |k| states.last().map_or(Expr::ZERO, |next| next.pick(into_each.column(k)));
            let onward: Vec<Expr> = (0..past.len()).map(onward).collect();
            let mut sum = Expr::ZERO;
            let running_sum = |chance: Expr| {
                sum += chance;
                sum
            };
            let sums: Vec<Expr> = chances(&log_products(past, &onward)).map(running_sum).collect();
            let point = sum * context.random(|stream, _| stream.uniform(), &[]);
            states.push(1.0 + total(&sums.iter().map(|sum| sum.lt(point)).collect::<Vec<_>>()));
        }
        Value::array(states.into_iter().rev().map(Value::Int))
    }
}

/// The greatest of some logarithms, and their exponentials relative to it.
fn scaled(logs: &[Expr]) -> (Expr, Vec<Expr>) {
    let shift = logs.iter().copied().fold(Expr::NEG_INFINITY, Expr::max).shift();
    (shift, logs.iter().map(|&log| (log - shift).exp()).collect())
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
