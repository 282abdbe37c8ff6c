//! Unconstrained coordinates for a domain, in which slice steps, random walks and NUTS move.
//!
//! They are those of every other kernel, so this only adds integers and the walls of rounding.

use mcmc_graph::Expr;
use mcmc_model::constraint::{
    covariance, covariance_coordinates, interval, interval_coordinate, simplex, simplex_coordinates,
};
use mcmc_model::linear::{cholesky, from_triangle, triangle};

use crate::joint::Domain;

/// The values at some coordinates, and the log Jacobian of the map.
pub struct Point {
    pub values: Vec<Expr>,
    /// -∞ where rounding has put a value on its bound.
    pub log_jacobian: Expr,
}

impl Domain {
    /// The coordinates of `values`. A simplex has one fewer; an integer is its own.
    pub fn coordinates(self, values: &[Expr]) -> Vec<Expr> {
        match self {
            Domain::Integer(..) => values.to_vec(),
            Domain::Real(lower, upper) => vec![interval_coordinate(values[0], lower, upper)],
            Domain::Simplex => simplex_coordinates(values),
            Domain::PositiveDefinite(size) => {
                covariance_coordinates(&cholesky(&from_triangle(size, values)))
            }
        }
    }

    /// The inverse of [`Domain::coordinates`]. A coordinate stands for the integer below it.
    pub fn point(self, coordinates: &[Expr]) -> Point {
        let mut jacobian = Vec::new();
        let values = match self {
            Domain::Integer(..) => vec![coordinates[0].floor()],
            Domain::Real(lower, upper) => {
                let [value, log_slope] = interval(coordinates[0], lower, upper);
                jacobian.push(log_slope);
                vec![value]
            }
            Domain::Simplex => simplex(coordinates, &mut jacobian),
            Domain::PositiveDefinite(size) => {
                triangle(&covariance(size, coordinates, &mut jacobian))
            }
        };
        Point { log_jacobian: Expr::sum(jacobian) + self.barrier(&values), values }
    }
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
    let (chosen, rest) = (-(-log_odds).log1p_exp(), -log_odds.log1p_exp());
    Point {
        log_jacobian: chosen + shares.len() as f64 * rest + Domain::Simplex.barrier(&values),
        values,
    }
}
