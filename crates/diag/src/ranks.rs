//! Quantiles, ranks and normal scores.

use ndarray::{Array2, ArrayView2};

use crate::chains::Chains;
use crate::order::Order;

/// The quantile of all draws at `probability`, interpolated as R and NumPy do by default.
/// It is NaN if a draw is, or if `probability` is outside 0 to 1.
pub fn quantile(draws: ArrayView2<f64>, probability: f64) -> f64 {
    Order::new(&Chains::new(draws).values).quantile(probability)
}

/// [`quantile`] at each of the `probabilities`, for which the draws are sorted once.
pub fn quantiles(draws: ArrayView2<f64>, probabilities: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let chains = Chains::new(draws);
    let order = Order::new(&chains.values);
    probabilities.into_iter().map(|probability| order.quantile(probability)).collect()
}

/// Each draw's rank among all draws, from 1. Ties share their average rank.
pub fn ranks(draws: ArrayView2<f64>) -> Array2<f64> {
    let ranks = Order::new(&Chains::new(draws).values).scores(|doubled| doubled as f64 / 2.0);
    Array2::from_shape_vec(draws.dim(), ranks).expect("there is one rank for each draw")
}

pub(crate) fn sorted_quantile(sorted: &[f64], probability: f64) -> f64 {
    // The total order puts NaNs at the ends.
    let is_number = |end: Option<&f64>| end.is_some_and(|x| !x.is_nan());
    if !(is_number(sorted.first())
        && is_number(sorted.last())
        && (0.0..=1.0).contains(&probability))
    {
        return f64::NAN;
    }
    let position = 1.0 + (sorted.len() - 1) as f64 * probability;
    let [low, high] = [position, position.ceil()].map(|at| sorted[at as usize - 1]);
    let weight = position.fract();
    if low == high { low } else { (1.0 - weight) * low + weight * high }
}

/// The expected normal order statistics of a sample (Blom 1958): of its ranks, and of the halves
/// between them that ties can have.
pub(crate) struct NormalScores([Vec<f64>; 2]);

impl NormalScores {
    pub fn new(size: usize) -> Self {
        // The upper half mirrors the lower.
        let table = |first: f64, count: usize| {
            let lower = (0..count.div_ceil(2)).map(|index| blom(first + index as f64, size));
            let mut scores = Vec::from_iter(lower);
            scores.extend_from_within(..count / 2);
            let upper = &mut scores[count.div_ceil(2)..];
            upper.reverse();
            upper.iter_mut().for_each(|score| *score = -*score);
            scores
        };
        Self([table(1.0, size), table(1.5, size.saturating_sub(1))])
    }

    #[inline]
    pub fn of_doubled_rank(&self, doubled: usize) -> f64 {
        self.0[doubled % 2][doubled / 2 - 1]
    }
}

fn blom(rank: f64, size: usize) -> f64 {
    normal_quantile((rank - 0.375) / (size as f64 + 0.25))
}

/// Algorithm AS 241 (Wichura 1988), less its branch for tails under 1e-11, which no rank reaches.
fn normal_quantile(probability: f64) -> f64 {
    let ratio = |terms: &[(f64, f64); 8], x: f64| {
        let (top, bottom) = terms.iter().fold((0.0, 0.0), |s, t| (s.0 * x + t.0, s.1 * x + t.1));
        top / bottom
    };
    let offset = probability - 0.5;
    if offset.abs() <= 0.425 {
        return offset * ratio(&CENTRAL_TERMS, 0.180625 - offset * offset);
    }
    let depth = (-libm::log(probability.min(1.0 - probability))).sqrt();
    ratio(&TAIL_TERMS, depth - 1.6).copysign(offset)
}

/// Coefficients of the numerator and the denominator, highest power first.
const CENTRAL_TERMS: [(f64, f64); 8] = [
    (2509.0809287301227, 5226.495278852854),
    (33430.57558358813, 28729.085735721943),
    (67265.7709270087, 39307.89580009271),
    (45921.95393154987, 21213.794301586597),
    (13731.69376550946, 5394.196021424751),
    (1971.5909503065513, 687.1870074920579),
    (133.14166789178438, 42.31333070160091),
    (3.3871328727963665, 1.0),
];
const TAIL_TERMS: [(f64, f64); 8] = [
    (0.0007745450142783414, 1.0507500716444169e-09),
    (0.022723844989269184, 0.0005475938084995345),
    (0.2417807251774506, 0.015198666563616457),
    (1.2704582524523684, 0.14810397642748008),
    (3.6478483247632045, 0.6897673349851),
    (5.769497221460691, 1.6763848301838038),
    (4.630337846156546, 2.053191626637759),
    (1.4234371107496835, 1.0),
];

#[cfg(test)]
mod tests {
    #[test]
    fn normal_quantile_inverts_the_distribution_function() {
        for probability in [1e-10, 1e-5, 0.01, 0.074, 0.076, 0.3, 0.5, 0.8, 0.99] {
            let back = libm::erfc(-super::normal_quantile(probability) / 2f64.sqrt()) / 2.0;
            assert!((back / probability - 1.0).abs() < 1e-13, "{probability} became {back}");
        }
    }
}
