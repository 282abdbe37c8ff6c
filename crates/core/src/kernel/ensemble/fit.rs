//! Fits the mixture to a weighted sample, so that it covers the target.
//!
//! A chain stays at a point for about as long as the target's density there exceeds the mixture's.
//! The most likely mixture gives up a thin tail for a small gain in the bulk, and chains then stick
//! in that tail. So each point is *stressed* by a power of that excess, which minimises a Rényi
//! divergence in place of Kullback and Leibler's.

use mcmc_numerics::linear::{Dense, Matrix, add_scaled, cholesky, dot};

use super::mixture::{Component, Mixture};
use super::policy::{fit as policy, linear};
use super::sample::{Count, Weighted};
use crate::lanes::SimdLevel;
use crate::work;

/// Fits several mixtures to most of the sample, and keeps the one that best covers the judges'
/// points among the `new` ones. Returns it, and its gain over the `present` one.
pub(super) fn improve(present: &Mixture, new: &[Weighted], all: &[&Weighted]) -> (Mixture, f64) {
    let training = Vec::from_iter(all.iter().copied().filter(|one| !one.is_judge));
    let judges = Vec::from_iter(new.iter().filter(|one| one.is_judge));
    if training.is_empty() || judges.is_empty() {
        return (present.clone(), 0.0);
    }
    let (dim, count) = (judges[0].point.len(), present.components.len());
    let (needed, effective) = (linear(policy::DRAWS, dim), Count::of(&training).effective());
    let (light, heavy) = (needed * policy::INERTIA, effective / count as f64);
    let (steps, single) = (policy::STEPS, Mixture::new(vec![present.heaviest().clone()]));
    let most = policy::MOST_COMPONENTS.min((effective / needed) as usize);
    let added = (1 + count / 2).min(most.saturating_sub(count));
    // Each is a start, the steps of EM from it, its inertia, and a head start for its score.
    let recipes = [
        (present.clone(), 0, 0.0, 0.0),
        (present.clone(), 1, heavy, 0.0),
        (single, steps, light, 0.0),
        (grown(present, added, &training), steps, light, policy::HEAD_START),
    ];
    let scores = work::share(&recipes, steps * all.len() * dim * dim, |recipe| {
        let (start, steps, inertia, _) = recipe;
        Coverage::new(&fitted(start, &training, *steps, *inertia), &judges).score(&judges)
    });
    let merit = |at: usize| scores[at] + recipes[at].3;
    let best =
        (0..recipes.len()).fold(0, |best, at| if merit(at) > merit(best) { at } else { best });
    let (start, steps, inertia, _) = &recipes[best];
    (fitted(start, all, *steps, *inertia), scores[best] - scores[0])
}

/// How a mixture covers each point of a sample.
pub(super) struct Coverage {
    /// Each component's part in the mixture's density, with a row for each point.
    shares: Matrix,
    /// The log of the target's density over the mixture's, less its mean, and that mean.
    excesses: Vec<f64>,
    pub mean: f64,
}

impl Coverage {
    pub fn new(mixture: &Mixture, sample: &[&Weighted]) -> Self {
        let mut shares = Matrix::zeros(0, mixture.components.len());
        let (mut row, mut scratch) = (Vec::new(), mixture.heaviest().centre.clone());
        let mut excesses = Vec::from_iter(sample.iter().map(|one| {
            let excess = one.height - mixture.log_density(&one.point, &mut row, &mut scratch);
            shares.push(row.iter().copied());
            excess
        }));
        let mean = weighted_mean(sample, excesses.iter().copied());
        excesses.iter_mut().for_each(|excess| *excess -= mean);
        Self { shares, excesses, mean }
    }

    /// The share of the target's mass where the mixture is far too thin.
    pub fn exposed(&self, sample: &[&Weighted]) -> f64 {
        weighted_mean(
            sample,
            self.excesses.iter().map(|&excess| f64::from(excess > policy::UNCOVERED)),
        )
    }

    fn stresses(&self, power: f64) -> impl Iterator<Item = f64> {
        self.excesses.iter().map(move |excess| libm::exp(power * excess.min(policy::MOST_EXCESS)))
    }

    /// The divergence from the target, negated, and up to a constant.
    fn score(&self, sample: &[&Weighted]) -> f64 {
        let power = policy::STRESS;
        -self.mean - libm::log(weighted_mean(sample, self.stresses(power))) / power
    }
}

fn weighted_mean(sample: &[&Weighted], values: impl Iterator<Item = f64>) -> f64 {
    let sum: f64 = sample.iter().zip(values).map(|(one, value)| one.weight * value).sum();
    sum / Count::of(sample).total
}

/// The mixture with up to so many `added` components where it covers the sample worst. Each has
/// the shape of the one that is nearest.
fn grown(mixture: &Mixture, added: usize, sample: &[&Weighted]) -> Mixture {
    let (coverage, mut components) = (Coverage::new(mixture, sample), mixture.components.clone());
    let spacing =
        weighted_mean(sample, coverage.stresses(1.0)) * Count::of(sample).total / added as f64;
    let (mut left, log_weight) = (spacing / 2.0, -libm::log((components.len() + added) as f64));
    let points = sample.iter().zip(coverage.stresses(1.0)).zip(coverage.shares.rows());
    for ((one, stress), shares) in points {
        left -= one.weight * stress;
        if left < 0.0 {
            left = left.rem_euclid(spacing);
            let nearest = mixture.components.iter().zip(shares).max_by(|a, b| a.1.total_cmp(b.1));
            let is_new = components.iter().all(|old| old.centre != one.point);
            components.extend(nearest.filter(|_| is_new).map(|(near, _)| Component {
                log_weight,
                centre: one.point.clone(),
                ..near.clone()
            }));
        }
    }
    Mixture::new(components)
}

/// So many `steps` of EM for Student's t (Peel and McLachlan 2000). In all of them a component's
/// shape at the `start` counts as `inertia` points, so that a few points cannot flatten it.
fn fitted(start: &Mixture, sample: &[&Weighted], steps: usize, inertia: f64) -> Mixture {
    let (mut mixture, mut anchors) = (start.clone(), start.components.clone());
    let fewest = linear(policy::DRAWS, sample[0].point.len()) * policy::FEWEST;
    for _ in 0..steps {
        let seen = anchors.iter().zip(moments(&mixture, &anchors, sample));
        let kept = seen.filter(|(_, seen)| seen.count.effective() >= fewest);
        let (kept, refitted): (Vec<_>, Vec<_>) = kept
            .filter_map(|(anchor, seen)| Some((anchor.clone(), refit(anchor, &seen, inertia)?)))
            .unzip();
        if refitted.is_empty() {
            break;
        }
        (mixture, anchors) = (Mixture::new(refitted), kept);
    }
    mixture
}

/// What one component sees of a sample, in its anchor's standard coordinates.
#[derive(Clone)]
struct Moments {
    count: Count,
    weight: f64,
    sum: Vec<f64>,
    squares: Matrix,
}

fn moments(mixture: &Mixture, anchors: &[Component], sample: &[&Weighted]) -> Vec<Moments> {
    let (coverage, dim) = (Coverage::new(mixture, sample), sample[0].point.len());
    let (mut z, squares) = (vec![0.0; dim], Matrix::zeros(dim, dim));
    let empty = Moments { count: Count::default(), weight: 0.0, sum: z.clone(), squares };
    let mut all = vec![empty; anchors.len()];
    let points = sample.iter().zip(coverage.stresses(policy::STRESS)).zip(coverage.shares.rows());
    for ((one, stress), shares) in points {
        for (at, &share) in shares.iter().enumerate().filter(|(_, share)| **share > policy::TRIFLE)
        {
            let pull = mixture.pull(mixture.components[at].standardise(&one.point, &mut z));
            let (seen, weight) = (&mut all[at], one.weight * stress * share * pull);
            anchors[at].standardise(&one.point, &mut z);
            seen.count.add(one, stress * share);
            seen.weight += weight;
            add_scaled(&mut seen.sum, weight, &z);
            for (i, row) in seen.squares.rows_mut().enumerate() {
                add_scaled(&mut row[..=i], weight * z[i], &z);
            }
        }
    }
    all
}

fn refit(anchor: &Component, seen: &Moments, inertia: f64) -> Option<Component> {
    let (dim, count) = (anchor.centre.len(), seen.count.effective());
    let (held, total) = (inertia / (inertia + count), seen.weight * (inertia + count) / count);
    let shift: Vec<f64> = seen.sum.iter().map(|sum| sum / total).collect();
    let widening = 1.0 + policy::WIDENING * dim as f64 / (inertia + count);
    let entry = |i: usize, j: usize| {
        widening * (seen.squares.row(i)[j] / total + held * f64::from(i == j) - shift[i] * shift[j])
    };
    let scatter = Dense::from_fn(dim, dim, |i, j| if j <= i { entry(i, j) } else { 0.0 });
    let (change, mut centre) = (cholesky(SimdLevel::detect(), &scatter), anchor.centre.clone());
    anchor.displace(&mut centre, 1.0, &shift);
    let new =
        Component::new(centre, |i, j| dot(&anchor.factor.row(i)[j..=i], &change.column(j)[j..=i]));
    let log_weight = libm::log(seen.count.total);
    (new.log_volume + log_weight).is_finite().then_some(Component { log_weight, ..new })
}
