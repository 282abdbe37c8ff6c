//! Moment matching (Paananen, Piironen, Bürkner and Vehtari 2021): affine maps move the draws
//! towards the posterior without one observation, until importance sampling works.

use mcmc_core::lanes::{LANES, SimdLevel};
use mcmc_diag::psis::{self, LeftOut, Smoothed};
use mcmc_numerics::linear::{Dense, Matrix, add_scaled, cholesky, multiply, solve_lower};
use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use super::likelihood::{Function, Likelihood};
use crate::fitted::Thinned;

/// Below this Pareto k the weights have a variance, and matching stops.
pub const GOOD_K: f64 = 0.5;
const MOST_STEPS: usize = 30;
/// Covariances are matched up to so many coordinates. More cost too much, and are mostly noise.
const WIDEST_COVARIANCE: usize = 50;
/// The work after which no more observations are begun: about ten seconds of one core.
const MOST_WORK: usize = 10_000_000_000;
/// The work of moving and weighing one draw, for each coordinate and besides.
const WORK_OF_A_DRAW: [usize; 2] = [4, 20];
/// So many observations are tried between looks at the work, whatever the threads.
const BATCH: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// The means that differ by more than noise. Where an observation bears on a few of many
    /// coordinates, moving the others would only add variance.
    EvidentMeans,
    Means,
    Variances,
    Covariance,
}

/// The map from `x` to `to + mixing diag(scales) (x - from)`, where `mixing` is lower triangular.
#[derive(Clone)]
struct Affine {
    from: Vec<f64>,
    to: Vec<f64>,
    scales: Vec<f64>,
    mixing: Option<Dense>,
}

impl Affine {
    /// Maps the coordinates at `places`.
    fn apply(&self, places: &[usize], point: &[f64], image: &mut [f64]) {
        let scaled = places.iter().zip(&self.from).zip(&self.scales);
        let scaled = scaled.map(|((&at, from), scale)| (point[at] - from) * scale);
        image.copy_from_slice(point);
        let Some(mixing) = &self.mixing else {
            let each = places.iter().zip(&self.to).zip(scaled);
            return each.for_each(|((&at, to), x)| image[at] = to + x);
        };
        let mut sum = self.to.clone();
        scaled.enumerate().for_each(|(j, x)| add_scaled(&mut sum[j..], x, &mixing.column(j)[j..]));
        places.iter().zip(sum).for_each(|(&at, x)| image[at] = x);
    }

    fn matrix(&self) -> Dense {
        let size = self.scales.len();
        let entry = |i, j| self.mixing.as_ref().map_or(f64::from(i == j), |all| all.column(j)[i]);
        Dense::from_fn(size, size, |i, j| entry(i, j) * self.scales[j])
    }

    fn log_determinant(&self) -> f64 {
        let diagonal = self.mixing.iter().flat_map(|all| (0..all.cols).map(|j| all.column(j)[j]));
        diagonal.chain(self.scales.iter().copied()).map(libm::log).sum()
    }

    fn inverse(&self) -> Self {
        let (from, to) = (self.to.clone(), self.from.clone());
        match self.mixing {
            None => Self {
                from,
                to,
                scales: self.scales.iter().map(|x| x.recip()).collect(),
                mixing: None,
            },
            Some(_) => Self {
                scales: vec![1.0; to.len()],
                from,
                to,
                mixing: Some(inverse(&self.matrix())),
            },
        }
    }
}

fn inverse(lower: &Dense) -> Dense {
    solve_lower(SimdLevel::detect(), lower, &Dense::identity(lower.rows))
}

/// The weighted moments of the real coordinates.
struct Moments {
    means: Vec<f64>,
    sds: Vec<f64>,
}

impl Moments {
    fn of(points: &Matrix, reals: &[usize], weights: &[f64]) -> Self {
        let (mut means, mut squares) = (vec![0.0; points.width()], vec![0.0; points.width()]);
        let weighted = || points.rows().zip(weights);
        weighted().for_each(|(point, &weight)| add_scaled(&mut means, weight, point));
        for (point, weight) in weighted() {
            for ((square, x), mean) in squares.iter_mut().zip(point).zip(&means) {
                *square += weight * (x - mean) * (x - mean);
            }
        }
        Self {
            means: reals.iter().map(|&at| means[at]).collect(),
            sds: reals.iter().map(|&at| squares[at].sqrt()).collect(),
        }
    }

    /// The Cholesky factor of the covariance.
    fn factor(&self, points: &Matrix, reals: &[usize], weights: &[f64]) -> Dense {
        let (simd, size) = (SimdLevel::detect(), reals.len());
        let deviations = Dense::from_fn(size, weights.len(), |i, draw| {
            (points.row(draw)[reals[i]] - self.means[i]) * weights[draw].sqrt()
        });
        let all = multiply(simd, &deviations, &deviations.transpose());
        cholesky(
            simd,
            &Dense::from_fn(size, size, |i, j| if i < j { 0.0 } else { all.column(j)[i] }),
        )
    }
}

/// The draws under a map.
struct Moved {
    map: Affine,
    log_density: Vec<f64>,
    log_likelihood: Vec<f64>,
    smoothed: Smoothed,
}

pub struct Matcher<'a> {
    likelihood: &'a Likelihood,
    draws: &'a Thinned,
    /// The coordinates that may move.
    reals: &'a [usize],
    log_density: Vec<f64>,
    moments: Moments,
    /// The inverse of the covariance's Cholesky factor, if covariances are matched.
    whitening: Option<Dense>,
}

impl<'a> Matcher<'a> {
    pub fn new(likelihood: &'a Likelihood, draws: &'a Thinned, reals: &'a [usize]) -> Self {
        let points = &draws.points;
        let equal = vec![(points.height() as f64).recip(); points.height()];
        let moments = Moments::of(points, reals, &equal);
        let is_narrow = (2..=WIDEST_COVARIANCE).contains(&reals.len());
        let whitening = is_narrow.then(|| inverse(&moments.factor(points, reals, &equal)));
        let mut matcher =
            Self { likelihood, draws, reals, log_density: Vec::new(), moments, whitening };
        matcher.log_density = matcher.evaluate(&Function::Density, None, &mut 0);
        matcher
    }

    /// New estimates for the first of the `observations`, as far as the work allows.
    pub fn match_each(&self, observations: &[usize]) -> Vec<LeftOut> {
        let (mut results, mut work) = (Vec::new(), 0);
        for batch in observations.chunks(BATCH) {
            let one = |&observation: &usize| {
                let mut work = 0;
                (self.leave_out(observation, &mut work), work)
            };
            for (result, spent) in batch.par_iter().map(one).collect::<Vec<_>>() {
                results.push(result);
                work += spent;
            }
            if work > MOST_WORK {
                break;
            }
        }
        results
    }

    fn leave_out(&self, observation: usize, work: &mut usize) -> LeftOut {
        let function = self.likelihood.function(observation..observation + 1);
        let unmoved = self.evaluate(&function, None, work);
        let shape = (self.draws.chains, unmoved.len() / self.draws.chains);
        let by_chain = ArrayView2::from_shape(shape, &unmoved).expect("chains are equally long");
        let efficiency = psis::relative_efficiency(by_chain);
        let weigh = |map, log_density: Vec<f64>, log_likelihood: Vec<f64>| {
            let each = log_density.iter().zip(&log_likelihood).zip(&self.log_density);
            let ratios = Vec::from_iter(each.map(|((new, own), old)| or_zero(new - own - old)));
            Moved { map, log_density, log_likelihood, smoothed: psis::smooth(&ratios, efficiency) }
        };
        let centre = &self.moments.means;
        let scales = vec![1.0; centre.len()];
        let identity = Affine { from: centre.clone(), to: centre.clone(), scales, mixing: None };
        let mut best = weigh(identity, self.log_density.clone(), unmoved.clone());
        for _ in 0..MOST_STEPS {
            let aim = Moments::of(&self.draws.points, self.reals, &best.smoothed.weights);
            let steps = [Step::EvidentMeans, Step::Means, Step::Variances, Step::Covariance];
            let mut tried =
                steps.into_iter().filter_map(|step| self.next_map(&best, &aim, step)).map(|map| {
                    let log_density = self.evaluate(&Function::Density, Some(&map), work);
                    let log_likelihood = self.evaluate(&function, Some(&map), work);
                    weigh(map, log_density, log_likelihood)
                });
            match tried.find(|moved| moved.smoothed.pareto_k < best.smoothed.pareto_k) {
                Some(better) => best = better,
                None => break,
            }
            if best.smoothed.pareto_k <= GOOD_K {
                break;
            }
        }
        self.mix(&best, &unmoved, efficiency, work)
    }

    /// The map that first gives the draws the weighted moments, and then moves them as before.
    fn next_map(&self, best: &Moved, aim: &Moments, step: Step) -> Option<Affine> {
        let (old, now, size) = (&best.map, &self.moments, aim.means.len());
        let mut means = aim.means.clone();
        let mut map = old.clone();
        match step {
            Step::EvidentMeans if size > WIDEST_COVARIANCE => {
                // The greatest of so many normal errors is about this many standard deviations.
                let noise = (2.0 * libm::log(size as f64) / best.smoothed.ess.max(1.0)).sqrt();
                let shift = |at: usize| (aim.means[at] - now.means[at]).abs() / now.sds[at];
                let least = noise.min((0..size).map(shift).fold(0.0, f64::max));
                (0..size).filter(|&at| shift(at) < least).for_each(|at| means[at] = now.means[at]);
            }
            Step::EvidentMeans => return None,
            Step::Means => {}
            Step::Variances => (0..size).for_each(|at| map.scales[at] *= aim.sds[at] / now.sds[at]),
            Step::Covariance => {
                let (simd, whitening) = (SimdLevel::detect(), self.whitening.as_ref()?);
                let factor = aim.factor(&self.draws.points, self.reals, &best.smoothed.weights);
                map.mixing =
                    Some(multiply(simd, &old.matrix(), &multiply(simd, &factor, whitening)));
                map.scales.fill(1.0);
            }
        }
        old.apply(&Vec::from_iter(0..size), &means, &mut map.to);
        map.log_determinant().is_finite().then_some(map)
    }

    /// Moves only every other draw, and weighs all as draws of the mixture. The moved ones suit
    /// the sum of the weights, but the weighted likelihood lies where the draws were.
    fn mix(&self, moved: &Moved, unmoved: &[f64], efficiency: f64, work: &mut usize) -> LeftOut {
        let before = self.evaluate(&Function::Density, Some(&moved.map.inverse()), work);
        let log_determinant = moved.map.log_determinant();
        let weigh = |draw: usize| {
            let (density, likelihood, at_origin) = match draw % 2 {
                0 => (moved.log_density[draw], moved.log_likelihood[draw], self.log_density[draw]),
                _ => (self.log_density[draw], unmoved[draw], or_zero(before[draw])),
            };
            let odds = at_origin - log_determinant - density;
            let log_mixture = odds.max(0.0) + libm::log1p(libm::exp(-odds.abs()));
            (or_zero(-likelihood - log_mixture), likelihood)
        };
        let (ratios, likelihoods): (Vec<f64>, Vec<f64>) = (0..unmoved.len()).map(weigh).unzip();
        psis::leave_out_by(&ratios, &likelihoods, efficiency)
    }

    fn evaluate(&self, function: &Function, map: Option<&Affine>, work: &mut usize) -> Vec<f64> {
        let (points, [each, besides]) = (&self.draws.points, WORK_OF_A_DRAW);
        let of_a_draw = self.likelihood.cost(function) / LANES + each * points.width() + besides;
        *work += points.height() * of_a_draw;
        let place = |draw: usize, image: &mut [f64]| match map {
            Some(map) => map.apply(self.reals, points.row(draw), image),
            None => image.copy_from_slice(points.row(draw)),
        };
        self.likelihood.evaluate(function, points.height(), place).remove_axis(Axis(0)).to_vec()
    }
}

/// A logarithm, or that of zero where the model rejects the point.
fn or_zero(logarithm: f64) -> f64 {
    if logarithm.is_finite() { logarithm } else { f64::NEG_INFINITY }
}
