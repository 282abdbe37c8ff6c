//! Unconstrained coordinates for a domain, in which slice steps, random walks and NUTS move.

use mcmc_graph::Expr;

use crate::joint::Domain;

/// The values at some coordinates, and the log Jacobian of the map.
pub struct Point {
    pub values: Vec<Expr>,
    /// -∞ where rounding has put a value on its bound.
    pub log_jacobian: Expr,
}

/// Which of the bounds are finite.
fn finite(lower: Expr, upper: Expr) -> (bool, bool) {
    (!lower.is(f64::NEG_INFINITY), !upper.is(f64::INFINITY))
}

/// The logarithms of a share and of the rest, from the share's log odds.
fn log_shares(log_odds: Expr) -> (Expr, Expr) {
    (-(-log_odds).log1p_exp(), -log_odds.log1p_exp())
}

impl Domain {
    /// The coordinates of `values`. A simplex has one fewer; an integer is its own.
    pub fn coordinates(self, values: &[Expr]) -> Vec<Expr> {
        let x = values[0];
        match self {
            Domain::Integer(..) => vec![x],
            Domain::Real(lower, upper) => vec![match finite(lower, upper) {
                (false, false) => x,
                (true, false) => (x - lower).log(),
                (false, true) => (upper - x).log(),
                (true, true) => (x - lower).log() - (upper - x).log(),
            }],
            Domain::Simplex => {
                let mut rest = values[values.len() - 1];
                let earlier = values.iter().rev().enumerate().skip(1);
                let backwards = earlier.map(|(later, &x)| {
                    let coordinate = x.log() - (rest / later as f64).log();
                    rest += x;
                    coordinate
                });
                backwards.collect::<Vec<_>>().into_iter().rev().collect()
            }
        }
    }

    /// The inverse of [`Domain::coordinates`]. A coordinate stands for the integer below it.
    pub fn point(self, coordinates: &[Expr]) -> Point {
        let scalar = |x: Expr, log_jacobian| (vec![x], log_jacobian);
        let (values, log_jacobian) = match (self, coordinates) {
            (Domain::Integer(..), &[u]) => scalar(u.floor(), Expr::ZERO),
            (Domain::Real(lower, upper), &[u]) => match finite(lower, upper) {
                (false, false) => scalar(u, Expr::ZERO),
                (true, false) => scalar(lower + u.exp(), u),
                (false, true) => scalar(upper - u.exp(), u),
                (true, true) => {
                    let (width, (share, rest)) = (upper - lower, log_shares(u));
                    scalar(lower + width * u.inv_logit(), width.log() + share + rest)
                }
            },
            _ => break_stick(coordinates),
        };
        Point { log_jacobian: log_jacobian + self.barrier(&values), values }
    }
}

/// A simplex by stick-breaking, under which a Dirichlet's coordinates are independent.
fn break_stick(coordinates: &[Expr]) -> (Vec<Expr>, Expr) {
    let (mut log_stick, mut logs) = (Expr::ZERO, Vec::new());
    for (place, &u) in coordinates.iter().enumerate() {
        let (share, rest) = log_shares(u - libm::log((coordinates.len() - place) as f64));
        logs.push(log_stick + share);
        log_stick += rest;
    }
    logs.push(log_stick);
    (logs.iter().map(|log| log.exp()).collect(), Expr::sum(logs))
}

/// The log odds of one element of a simplex, and the other elements' shares of the rest.
pub fn split_simplex(values: &[Expr], element: usize) -> (Expr, Vec<Expr>) {
    let mut others = values.to_vec();
    let chosen = others.remove(element);
    let rest = Expr::sum(others.iter().copied());
    (chosen.log() - rest.log(), others.into_iter().map(|x| x / rest).collect())
}

/// The inverse of [`split_simplex`], with the Jacobian for a change of the log odds alone.
pub fn join_simplex(log_odds: Expr, shares: &[Expr], element: usize) -> Point {
    let mut values: Vec<Expr> = shares.iter().map(|&x| x * (-log_odds).inv_logit()).collect();
    values.insert(element, log_odds.inv_logit());
    let (chosen, rest) = log_shares(log_odds);
    Point {
        log_jacobian: chosen + shares.len() as f64 * rest + Domain::Simplex.barrier(&values),
        values,
    }
}
