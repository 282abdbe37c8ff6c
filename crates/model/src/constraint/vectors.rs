//! The transforms of constrained vectors. Each appends the terms of its log Jacobian.

use mcmc_graph::Expr;

/// Running sums of positive steps, from `start`.
pub fn increasing(start: Expr, free: &[Expr], jacobian: &mut Vec<Expr>) -> Vec<Expr> {
    jacobian.extend(free);
    let step = |level: &mut Expr, x: &Expr| {
        *level += x.exp();
        Some(*level)
    };
    free.iter().scan(start, step).collect()
}

pub fn log_steps(levels: &[Expr]) -> impl Iterator<Item = Expr> {
    levels.windows(2).map(|pair| (pair[1] - pair[0]).log())
}

/// The weight of the `n`th coordinate, from 1, in Helmert's orthonormal basis.
fn helmert_weight(n: usize) -> f64 {
    1.0 / (n as f64 * (n + 1) as f64).sqrt()
}

/// One more element than there are coordinates, with sum zero. The map keeps lengths.
pub fn sum_to_zero(free: &[Expr]) -> Vec<Expr> {
    let mut elements = vec![Expr::ZERO; free.len() + 1];
    let mut later = Expr::ZERO;
    for n in (1..=free.len()).rev() {
        let share = free[n - 1] * helmert_weight(n);
        elements[n] = later - share * n as f64;
        later += share;
    }
    elements[0] = later;
    elements
}

/// The inverse of [`sum_to_zero`]. It ignores a shift of all elements.
pub fn helmert_coordinates(elements: &[Expr]) -> Vec<Expr> {
    let mut earlier = Expr::ZERO;
    let coordinate = |n: usize| {
        earlier += elements[n - 1];
        (earlier - elements[n] * n as f64) * helmert_weight(n)
    };
    (1..elements.len()).map(coordinate).collect()
}

/// The logarithms of the probabilities with these log weights.
pub fn log_softmax(log_weights: &[Expr]) -> Vec<Expr> {
    let total = Expr::log_sum_exp(log_weights.iter().copied());
    log_weights.iter().map(|&x| x - total).collect()
}

/// The inverse isometric log-ratio transform (Egozcue et al. 2003). Appends its log Jacobian.
pub fn simplex(free: &[Expr], jacobian: &mut Vec<Expr>) -> Vec<Expr> {
    let log_weights = sum_to_zero(free);
    let size = log_weights.len() as f64;
    let total = Expr::log_sum_exp(log_weights.iter().copied());
    jacobian.push(0.5 * libm::log(size) - size * total);
    // As exponentials, the elements give a prior their logarithms for nothing.
    log_weights.iter().map(|&x| (x - total).exp()).collect()
}

/// The inverse of [`simplex`].
pub fn simplex_coordinates(elements: &[Expr]) -> Vec<Expr> {
    helmert_coordinates(&elements.iter().map(|x| x.log()).collect::<Vec<_>>())
}

/// The direction of `free`. In place of a Jacobian, the coordinates get a standard normal density.
pub fn unit_vector(free: &[Expr], jacobian: &mut Vec<Expr>) -> Vec<Expr> {
    let squared_length = Expr::dot(free.iter().map(|&x| (x, x)));
    jacobian.push(-0.5 * squared_length);
    free.iter().map(|&x| x / squared_length.sqrt()).collect()
}
