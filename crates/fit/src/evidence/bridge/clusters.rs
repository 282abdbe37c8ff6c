//! Divides draws among modes, by EM for a mixture of normals without correlations.

use mcmc_core::internal::FittedNormal;
use mcmc_core::random::Stream;
use mcmc_numerics::linear::Matrix;

use super::proposal::log_sum_exp;
use super::space::selected;

const ROUNDS: usize = 12;
/// A cluster with fewer draws is left to the others.
const SMALLEST: usize = 6;

/// The rows of each of at most `count` clusters. A row that several could have made is drawn for
/// one of them, so that overlapping clusters keep their tails.
pub fn clusters(points: &Matrix, count: usize, stream: &mut Stream) -> Vec<Vec<usize>> {
    if count == 1 {
        return vec![(0..points.height()).collect()];
    }
    let mut members = around_seeds(points, count, stream);
    let (mut buffer, mut chances) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        members.retain(|rows| rows.len() >= SMALLEST);
        let fit = |rows: &Vec<usize>| {
            (libm::log(rows.len() as f64), FittedNormal::of_moments(&selected(points, rows), false))
        };
        let parts: Vec<_> = members.iter().map(fit).collect();
        members.iter_mut().for_each(Vec::clear);
        for (at, row) in points.rows().enumerate().filter(|_| !parts.is_empty()) {
            chances.clear();
            chances
                .extend(parts.iter().map(|(size, one)| size + one.log_density(row, &mut buffer)));
            let total = log_sum_exp(&chances);
            members[pick(chances.iter().map(|x| libm::exp(x - total)), stream)].push(at);
        }
    }
    members.retain(|rows| rows.len() >= SMALLEST);
    members
}

/// The k-means++ seeds of Arthur and Vassilvitskii (2007), each with the rows nearest to it.
fn around_seeds(points: &Matrix, count: usize, stream: &mut Stream) -> Vec<Vec<usize>> {
    let spreads = points.centred().column_squares();
    let mut nearest = vec![(f64::INFINITY, 0); points.height()];
    let mut seed = stream.below(points.height());
    for cluster in 0..count {
        for (row, nearest) in points.rows().zip(&mut nearest) {
            let steps = row.iter().zip(points.row(seed)).zip(&spreads);
            let distance: f64 = steps.map(|((a, b), spread)| (a - b) * (a - b) / spread).sum();
            if distance < nearest.0 {
                *nearest = (distance, cluster);
            }
        }
        let total: f64 = nearest.iter().map(|pair| pair.0).sum();
        seed = pick(nearest.iter().map(|pair| pair.0 / total), stream);
    }
    let rows = |cluster| (0..points.height()).filter(|&at| nearest[at].1 == cluster).collect();
    (0..count).map(rows).collect()
}

/// A place, drawn with these chances.
pub fn pick(mut chances: impl Iterator<Item = f64>, stream: &mut Stream) -> usize {
    let mut left = stream.uniform();
    let is_reached = |chance: f64| {
        left -= chance;
        left <= 0.0
    };
    chances.position(is_reached).unwrap_or(0)
}
