//! What the chains that learn together make of their reports.

use mcmc_numerics::linear::{Matrix, median};
use serde::{Deserialize, Serialize};

use super::mixture::{Component, Mixture};
use super::peaks::Peaks;
use super::policy::{self, linear};
use super::proposals::Proposals;
use crate::algorithm::Tally;
use crate::work;

/// What one chain of an ensemble brings to a meeting.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    /// The end of its own climb, and those of its scouts.
    pub(super) peak: Option<Component>,
    pub(super) finds: Vec<Component>,
    pub(super) draws: Matrix,
    /// The effective draws from independent proposals, and from steps.
    pub(super) yields: [Tally; 2],
    pub(super) steps: [f64; 2],
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pool {
    pub proposals: Proposals,
    pub peaks: Peaks,
    pub fitted: Mixture,
    /// The last window's draws, and how many independent ones they are worth.
    earlier: (Matrix, f64),
}

impl Pool {
    pub fn new(dim: usize) -> Self {
        let (fitted, archive) =
            (Mixture::new(vec![Component::unit(vec![0.0; dim])]), Matrix::zeros(0, dim));
        let earlier = (archive.clone(), 0.0);
        let proposals =
            Proposals { mixture: fitted.clone(), archive, independent: 0.5, steps: [1.0; 2] };
        Self { proposals, peaks: Peaks::default(), fitted, earlier }
    }

    pub fn start_from_peaks(&mut self, reports: &[Report]) {
        self.peaks = Peaks::new(reports.iter().flat_map(|one| one.peak.iter().chain(&one.finds)));
        if let Some(mixture) = self.peaks.mixture() {
            (self.fitted, self.proposals.mixture) = (mixture.clone(), mixture);
        }
    }

    /// Refits the proposals, and returns whether there is no more to learn.
    pub fn learn(&mut self, reports: &[Report]) -> bool {
        let total = |kind: usize| {
            let tallies = reports.iter().map(|report| report.yields[kind]);
            tallies.fold(Tally::default(), |a, b| Tally {
                count: a.count + b.count,
                sum: a.sum + b.sum,
            })
        };
        let (independent, local) = (total(0), total(1));
        let (share, [least, most]) =
            (independent.mean() / (independent.mean() + local.mean()), policy::moves::INDEPENDENT);
        if share.is_finite() {
            self.proposals.independent = share.clamp(least, most);
        }
        self.proposals.steps = [0, 1].map(|kind| median(reports.iter().map(|one| one.steps[kind])));

        let draws = Matrix::stacked(reports.iter().map(|report| &report.draws));
        let effective = (independent.sum + local.sum).min(draws.height() as f64).max(1.0);
        // Along a curved ridge, moves are accepted far more readily than chains get anywhere.
        let shown = policy::windows::LEEWAY * shown_by_chains(reports, &draws);
        if shown < effective / policy::windows::LEEWAY {
            self.proposals.independent = self.proposals.independent.min(policy::moves::WARY);
        }
        let all = Matrix::stacked([&self.earlier.0, &draws]);
        let gain = self.refit(&draws, &all, (effective + self.earlier.1) / all.height() as f64);
        self.proposals.mixture = match self.peaks.mixture() {
            Some(peaks) if self.peaks.len() > 1 => {
                self.fitted.blended(&peaks, policy::peaks::SHARE)
            }
            _ => self.fitted.clone(),
        };
        let (dim, spacing) = (all.width(), all.height().div_ceil(policy::windows::ARCHIVE));
        self.proposals.archive =
            Matrix::from_rows(dim, all.rows().step_by(spacing).map(<[f64]>::to_vec));
        self.earlier = (draws, effective);
        effective.min(shown) >= linear(policy::windows::EFFECTIVE, dim)
            && gain < policy::windows::SETTLED
    }

    /// Fits several mixtures to most of the chains, and keeps the one that best predicts the new
    /// draws of the others. Returns its gain over the present one. A draw is `worth` a part of an
    /// independent one.
    fn refit(&mut self, new: &Matrix, all: &Matrix, worth: f64) -> f64 {
        use policy::mixture::{DRAWS, JUDGES, MOST_COMPONENTS, STEPS};
        let dim = all.width();
        let part = |of: &Matrix, is_judge: bool| {
            let first_judge = of.height() - of.height() / JUDGES;
            let rows = of.rows().enumerate().filter(|(at, _)| (*at >= first_judge) == is_judge);
            Matrix::from_rows(dim, rows.map(|(_, row)| row.to_vec()))
        };
        let training = Matrix::stacked([&part(&self.earlier.0, false), &part(new, false)]);
        let (judges, needed) = (part(new, true), linear(DRAWS, dim) / worth);
        let (light, heavy) =
            (needed / 2.0, training.height() as f64 / self.fitted.components.len() as f64);
        let fit = |start: &Mixture, draws: &Matrix, steps: usize, inertia: f64| {
            (0..steps).fold(start.clone(), |old, _| old.refitted(draws, inertia, needed / 4.0))
        };
        let heaviest =
            self.fitted.components.iter().max_by(|a, b| a.log_weight.total_cmp(&b.log_weight));
        let single = fit(
            &Mixture::new(heaviest.into_iter().cloned().collect()),
            &training,
            STEPS / 2,
            light,
        );
        let present = self.fitted.components.len();
        let most = MOST_COMPONENTS.min((training.height() as f64 / needed) as usize);
        let mut counts = vec![most.min(present + 1), most.min(3 * present + 1)];
        counts.dedup();
        // Each is a start, the steps of EM from it, and their inertia.
        let mut recipes = vec![(self.fitted.clone(), 0, 0.0), (self.fitted.clone(), 1, heavy)];
        recipes.extend([(self.fitted.clone(), STEPS / 2, light), (single.clone(), 1, light)]);
        let counts = counts.into_iter().filter(|&count| count > 1);
        recipes.extend(counts.map(|count| (single.scattered(count, &training), STEPS, light)));
        let tried =
            work::share(&recipes, STEPS * all.height() * dim * dim, |(start, steps, inertia)| {
                let mixture = fit(start, &training, *steps, *inertia);
                (mixture.score(&judges), mixture)
            });
        let best = (0..tried.len())
            .fold(0, |best, at| if tried[at].0 > tried[best].0 { at } else { best });
        let (start, steps, inertia) = &recipes[best];
        self.fitted =
            fit(if *steps > 1 { &tried[best].1 } else { start }, all, (*steps).min(2), *inertia);
        tried[best].0 - tried[0].0
    }
}

/// The effective draws in the slowest coordinate, by the spread of the chains' means.
fn shown_by_chains(reports: &[Report], draws: &Matrix) -> f64 {
    let means = reports.iter().map(|report| report.draws.column_means());
    let between = Matrix::from_rows(draws.width(), means).centred().column_squares();
    let pairs = (reports.len() * (reports.len() - 1)) as f64;
    let variances =
        draws.centred().column_squares().into_iter().map(|sum| sum / draws.height() as f64);
    // One chain shows nothing, and its NaN is passed over.
    variances
        .zip(between)
        .map(|(variance, sum)| variance * pairs / sum)
        .fold(f64::INFINITY, f64::min)
}
