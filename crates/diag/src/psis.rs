//! Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024), and
//! leave-one-out cross-validation by it, with the rules of R's loo 2.9.
//!
//! ```
//! use mcmc_diag::psis;
//!
//! // The quantiles of a Pareto distribution whose shape is 0.9.
//! let log_ratios: Vec<f64> = (0..4000).map(|s| -0.9 * ((s as f64 + 0.5) / 4000.0).ln()).collect();
//! let smoothed = psis::smooth(&log_ratios, 1.0);
//! assert!((smoothed.weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);
//! assert!(smoothed.pareto_k > psis::k_threshold(4000));
//! ```

use mcmc_numerics::lanes::{LANES, Lanes};
use mcmc_numerics::linear::dot;
use mcmc_numerics::math::{exp, expm1, log, log1p};
use mcmc_numerics::simd::f64x8;
use ndarray::ArrayView2;

use crate::chains::Chains;
use crate::sums::{extent, mapped, mean, total, vectorized};
use crate::variable::ess_mean;

/// A shorter tail is not fitted.
const SHORTEST_TAIL: usize = 5;
/// The logarithms in a flat tail differ by less than this.
const FLAT: f64 = f64::EPSILON / 100.0;
/// The least number of points in the grid of Zhang and Stephens (2009), and their prior's scale.
const GRID: usize = 30;
const PRIOR_SCALE: f64 = 3.0;
/// The shape is drawn towards this value, as if by so many ratios.
const PRIOR_K: f64 = 0.5;
const PRIOR_COUNT: f64 = 10.0;

/// Applies a function of vectors to each value, in place.
macro_rules! apply {
    ($values:expr, $x:ident => $result:expr) => {{
        let (vectors, rest) = $values.as_chunks_mut::<LANES>();
        let mut last = [0.0; LANES];
        last[..rest.len()].copy_from_slice(rest);
        vectorized!(simd => for vector in vectors.iter_mut().chain([&mut last]) {
            let $x = Lanes(*vector).load(simd);
            *vector = Lanes::from($result).0;
        });
        rest.copy_from_slice(&last[..rest.len()]);
    }};
}

/// Importance weights whose largest have been smoothed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Smoothed {
    /// One for each draw. Their sum is 1.
    pub weights: Vec<f64>,
    /// The shape of the ratios' tail. It is infinite if no tail could be fitted, and NaN if the
    /// tail is flat, which does no harm.
    pub pareto_k: f64,
    /// The effective number of draws.
    pub ess: f64,
    /// The logarithm of the sum by which the ratios were divided.
    log_total: f64,
    /// The draws whose ratios were replaced, with the logarithms of the new ones.
    replaced: Vec<(usize, f64)>,
}

/// The greatest Pareto k at which an estimate from so many draws can be trusted.
pub fn k_threshold(draws: usize) -> f64 {
    (1.0 - libm::log10(draws as f64).recip()).min(0.7)
}

/// The effective share of the draws, for the mean of the exponentials of `logarithms`, which has a
/// row for each chain. It is 1 where the ESS is undefined.
pub fn relative_efficiency(logarithms: ArrayView2<f64>) -> f64 {
    let (values, _) = exponentials(Chains::new(logarithms).values);
    efficiency(&values, logarithms.dim())
}

fn efficiency(values: &[f64], shape: (usize, usize)) -> f64 {
    let chains = ArrayView2::from_shape(shape, values).expect("the chains are equally long");
    Some(ess_mean(chains) / values.len() as f64).filter(|share| *share > 0.0).unwrap_or(1.0)
}

/// The exponentials as shares of the greatest, and the logarithm of that.
fn exponentials(mut logarithms: Vec<f64>) -> (Vec<f64>, f64) {
    let (_, top) = extent(&logarithms);
    apply!(logarithms, x => exp(x - top));
    (logarithms, top)
}

/// Smooths the ratios of a target's density to that of the draws, which are given as logarithms
/// and up to a constant. The `relative_efficiency` is 1 for independent draws.
/// A logarithm may be -∞, but the weights are NaN if one is NaN or +∞.
pub fn smooth(log_ratios: &[f64], relative_efficiency: f64) -> Smoothed {
    let (mut weights, top) = exponentials(log_ratios.to_vec());
    let size = weights.len() as f64;
    let length = (0.2 * size).min(3.0 * (size / relative_efficiency).sqrt()).ceil() as usize;
    let (mut pareto_k, mut replaced) = (f64::INFINITY, Vec::new());
    if length >= SHORTEST_TAIL && mean(&weights).is_finite() {
        let largest = largest(log_ratios, length + 1);
        let (cutoff, tail) = (weights[largest[0]], &largest[1..]);
        let excesses: Vec<f64> = tail.iter().map(|&draw| weights[draw] - cutoff).collect();
        if top - log_ratios[tail[0]] < FLAT {
            pareto_k = f64::NAN;
        } else if let Some(pareto) = Pareto::fit(&excesses) {
            let mut ratios = pareto.quantiles(length);
            ratios.iter_mut().for_each(|ratio| *ratio = (*ratio + cutoff).min(1.0));
            tail.iter().zip(&ratios).for_each(|(&draw, &ratio)| weights[draw] = ratio);
            apply!(ratios, x => log(x) + top);
            (pareto_k, replaced) = (pareto.k, tail.iter().copied().zip(ratios).collect());
        }
    }
    let sum = mean(&weights) * size;
    apply!(weights, x => x * sum.recip());
    let ess = relative_efficiency / dot(&weights, &weights);
    Smoothed { weights, pareto_k, ess, log_total: libm::log(sum) + top, replaced }
}

/// The places of the `count` largest values, from the least of them up.
fn largest(values: &[f64], count: usize) -> Vec<usize> {
    // A sample's quantile rules most values out, since comparing them all is slow.
    const STEP: usize = 16;
    const MARGIN: usize = 8;
    let mut sample: Vec<f64> = values.iter().copied().step_by(STEP).collect();
    let rank = sample.len().saturating_sub(3 * count / (2 * STEP) + MARGIN);
    let floor = *sample.select_nth_unstable_by(rank, f64::total_cmp).1;
    let from = |floor: f64| -> Vec<(f64, usize)> {
        values.iter().copied().zip(0..).filter(|pair| pair.0 >= floor).collect()
    };
    let mut kept = from(floor);
    if kept.len() < count {
        kept = from(f64::NEG_INFINITY);
    }
    let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    let first = kept.len() - count;
    kept.select_nth_unstable_by(first, order);
    kept[first..].sort_unstable_by(order);
    kept[first..].iter().map(|pair| pair.1).collect()
}

/// A generalised Pareto distribution that starts at zero.
struct Pareto {
    k: f64,
    sigma: f64,
}

impl Pareto {
    /// The estimate of Zhang and Stephens (2009), from values in ascending order.
    fn fit(values: &[f64]) -> Option<Self> {
        let (count, size) = (values.len(), values.len() as f64);
        let mut padded = values.to_vec();
        padded.resize(count.next_multiple_of(LANES), 0.0);
        let shape_at = |theta: f64| {
            let sum: Lanes = vectorized!(simd => {
                let mut sum = f64x8::splat(simd, 0.0);
                for &vector in padded.as_chunks().0 {
                    sum += log1p(Lanes(vector).load(simd) * -theta);
                }
                sum.into()
            });
            total(sum) / size
        };
        let (points, quartile) = (GRID + count.isqrt(), values[(count + 2) / 4 - 1]);
        let point = |at: usize| {
            let spread = 1.0 - (points as f64 / (at as f64 + 0.5)).sqrt();
            values[count - 1].recip() + spread / PRIOR_SCALE / quartile
        };
        let grid: Vec<f64> = (0..points).map(point).collect();
        let profile = |&theta: &f64| {
            let k = shape_at(theta);
            size * (libm::log(-theta / k) - k - 1.0)
        };
        let (likelihoods, _) = exponentials(grid.iter().map(profile).collect());
        let theta = dot(&grid, &likelihoods) / likelihoods.iter().sum::<f64>();
        let k = shape_at(theta);
        let drawn = (k * size + PRIOR_K * PRIOR_COUNT) / (size + PRIOR_COUNT);
        Some(Self { k: drawn, sigma: -k / theta }).filter(|fit| k.is_finite() && fit.sigma > 0.0)
    }

    /// The middles of so many equally likely parts.
    fn quantiles(&self, count: usize) -> Vec<f64> {
        let mut values: Vec<f64> = (0..count).map(|at| (at as f64 + 0.5) / count as f64).collect();
        apply!(values, p => expm1(log1p(-p) * -self.k) * (self.sigma / self.k));
        values
    }
}

/// How well the other observations predict one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LeftOut {
    /// The logarithm of its predictive density, given the others.
    pub elpd: f64,
    /// The Monte Carlo standard error of that.
    pub mcse: f64,
    /// The logarithm of its mean likelihood over the draws as they are.
    pub lpd: f64,
    /// See [`Smoothed::pareto_k`].
    pub pareto_k: f64,
    /// The effective number of weighted draws.
    pub ess: f64,
}

/// Leaves out an observation, given its finite log likelihood with a row for each chain.
pub fn leave_out(log_likelihood: ArrayView2<f64>) -> LeftOut {
    let values = Chains::new(log_likelihood).values;
    let (likelihoods, top) = exponentials(values.clone());
    let efficiency = efficiency(&likelihoods, log_likelihood.dim());
    let smoothed = smooth(&mapped(&values, |x| -x), efficiency);
    let lpd = libm::log(mean(&likelihoods)) + top;
    // A ratio times its likelihood is 1, unless the ratio was replaced.
    estimate(&smoothed, vec![0.0; values.len()], &values, efficiency, lpd)
}

/// The same from draws of any density, with the `log_ratios` to it of the posterior that lacks the
/// observation. Where a ratio is zero, the likelihood does not matter.
pub fn leave_out_by(log_ratios: &[f64], log_likelihood: &[f64], efficiency: f64) -> LeftOut {
    let counted = |(&ratio, &x): (&f64, &f64)| if ratio > f64::NEG_INFINITY { x } else { ratio };
    let values: Vec<f64> = log_ratios.iter().zip(log_likelihood).map(counted).collect();
    let products = log_ratios.iter().zip(&values).map(|(ratio, x)| ratio + x).collect();
    let (likelihoods, top) = exponentials(values.clone());
    let lpd = libm::log(mean(&likelihoods)) + top;
    estimate(&smooth(log_ratios, efficiency), products, &values, efficiency, lpd)
}

/// The `products` are the logarithms of the raw ratios times the likelihoods.
fn estimate(
    smoothed: &Smoothed,
    mut products: Vec<f64>,
    log_likelihood: &[f64],
    efficiency: f64,
    lpd: f64,
) -> LeftOut {
    for &(draw, log_ratio) in &smoothed.replaced {
        products[draw] = log_ratio + log_likelihood[draw];
    }
    let (mut errors, top) = exponentials(products);
    let sum = mean(&errors) * errors.len() as f64;
    let share = sum.recip();
    errors.iter_mut().zip(&smoothed.weights).for_each(|(x, weight)| *x = *x * share - weight);
    LeftOut {
        elpd: libm::log(sum) + top - smoothed.log_total,
        mcse: libm::log1p(dot(&errors, &errors) / efficiency).sqrt(),
        lpd,
        pareto_k: smoothed.pareto_k,
        ess: smoothed.ess,
    }
}
