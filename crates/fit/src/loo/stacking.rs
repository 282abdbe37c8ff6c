//! The mixture of models that predicts best (Yao, Vehtari, Simpson and Gelman 2018).

use mcmc_core::lanes::SimdLevel;
use mcmc_numerics::linear::{Dense, Lu, dot, multiply};

/// The strengths of the barrier that keeps the weights positive. The last, times the number of
/// models, bounds the log score that is lost.
const BARRIERS: [f64; 9] = [1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8];
/// Newton's method ends at this decrement, or after so many steps.
const DECREMENT: f64 = 1e-4;
const MOST_STEPS: usize = 200;

/// The weights that maximise the sum of the logarithms of the mixture's densities, given each
/// model's log density of each observation.
///
/// Less the number of observations times the weights' sum, that score peaks where the sum is 1.
/// With a logarithmic barrier it is self-concordant, so damped Newton steps need no line search.
pub fn weights(models: &[&[f64]]) -> Vec<f64> {
    let (simd, size, observations) = (SimdLevel::detect(), models.len(), models[0].len());
    let top = |at: usize| models.iter().map(|model| model[at]).fold(f64::NEG_INFINITY, f64::max);
    let densities = Dense::from_fn(size, observations, |k, at| libm::exp(models[k][at] - top(at)));
    let mut weights = vec![(size as f64).recip(); size];
    for barrier in BARRIERS {
        for _ in 0..MOST_STEPS {
            // Derivatives are with respect to relative changes of the weights.
            let mixture =
                Vec::from_iter(densities.elements.chunks(size).map(|all| dot(all, &weights)));
            let share = |k: usize, at: usize| densities.column(at)[k] * weights[k] / mixture[at];
            let shares = Dense::from_fn(size, observations, share);
            let slope =
                |k| (0..observations).map(|at| share(k, at) - weights[k]).sum::<f64>() + barrier;
            let slopes = Dense::from_column((0..size).map(slope).collect());
            let mut curvature = multiply(simd, &shares, &shares.transpose());
            curvature.elements.iter_mut().step_by(size + 1).for_each(|x| *x += barrier);
            let step = Lu::of(simd, &curvature).solve(simd, &slopes).elements;
            let decrement = (dot(&step, &slopes.elements).abs() / barrier).sqrt();
            weights
                .iter_mut()
                .zip(step)
                .for_each(|(weight, x)| *weight *= 1.0 + x / (1.0 + decrement));
            if decrement < DECREMENT {
                break;
            }
        }
    }
    let sum: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / sum).collect()
}
