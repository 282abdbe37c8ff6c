//! What the chains that learn together make of their reports.

use std::ops::Range;

use mcmc_numerics::linear::{Matrix, median};
use serde::{Deserialize, Serialize};

use super::chart::Chart;
use super::fit::{Coverage, improve};
use super::mixture::{Component, Mixture};
use super::outposts::with_outposts;
use super::peaks::Peaks;
use super::policy::{self, linear};
use super::proposals::Proposals;
use super::sample::{Visits, Weighted, weigh};
use crate::algorithm::Tally;

/// What one chain of an ensemble brings to a meeting.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    /// The end of its own climb, and those of its scouts.
    pub(super) peak: Option<Component>,
    pub(super) finds: Vec<Component>,
    pub(super) draws: Visits,
    /// Its proposals from the mixture.
    pub(super) proposed: Visits,
    /// The effective draws from independent proposals, and from the two kinds of step.
    pub(super) yields: [Tally; 3],
    pub(super) steps: [f64; 2],
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pool {
    pub proposals: Proposals,
    pub peaks: Peaks,
    pub fitted: Mixture,
    /// The last window's sample, and whether the mixture covered it.
    earlier: Vec<Weighted>,
    was_covered: bool,
}

impl Pool {
    pub fn new(dim: usize) -> Self {
        let (fitted, archive) =
            (Mixture::new(vec![Component::unit(vec![0.0; dim])]), Matrix::zeros(0, dim));
        let proposals = Proposals {
            chart: Chart(vec![None; dim]),
            mixture: fitted.clone(),
            archive,
            independent: 0.5,
            uncovered: f64::MAX,
            differences: 0.5,
            steps: [1.0; 2],
        };
        Self { proposals, peaks: Peaks::default(), fitted, earlier: Vec::new(), was_covered: true }
    }

    pub fn start_from_peaks(&mut self, reports: &[Report], widest: &Chart) {
        self.peaks = Peaks::new(reports.iter().flat_map(|one| one.peak.iter().chain(&one.finds)));
        self.proposals.chart = self.peaks.fold(widest);
        if let Some(mixture) = self.peaks.mixture() {
            (self.fitted, self.proposals.mixture) = (mixture.clone(), mixture);
        }
    }

    /// Refits the proposals, and returns whether there is no more to learn.
    pub fn learn(&mut self, reports: &[Report]) -> bool {
        let total = |kinds: Range<usize>| {
            let tallies = reports.iter().flat_map(|report| &report.yields[kinds.clone()]);
            tallies.fold(Tally::default(), |a, b| Tally {
                count: a.count + b.count,
                sum: a.sum + b.sum,
            })
        };
        let reshare = |share: &mut f64, one: Tally, other: Tally, [least, most]: [f64; 2]| {
            let earned = one.mean() / (one.mean() + other.mean());
            *share = if earned.is_finite() { earned.clamp(least, most) } else { *share };
        };
        let (independent, local) = (total(0..1), total(1..3));
        reshare(&mut self.proposals.independent, independent, local, policy::moves::INDEPENDENT);
        reshare(
            &mut self.proposals.differences,
            total(2..3),
            total(1..2),
            policy::moves::DIFFERENCES,
        );
        self.proposals.steps = [0, 1].map(|kind| median(reports.iter().map(|one| one.steps[kind])));

        let draws = Matrix::stacked(reports.iter().map(|report| &report.draws.points));
        let effective = (independent.sum + local.sum).min(draws.height() as f64).max(1.0);
        // Along a curved ridge, moves are accepted far more readily than chains get anywhere.
        let shown = policy::windows::LEEWAY * shown_by_chains(reports, &draws);
        if shown < effective / policy::windows::LEEWAY {
            self.proposals.independent = self.proposals.independent.min(policy::moves::WARY);
        }
        let (dim, spacing) = (draws.width(), draws.height().div_ceil(policy::windows::ARCHIVE));
        self.proposals.archive =
            Matrix::from_rows(dim, draws.rows().step_by(spacing.max(1)).map(<[f64]>::to_vec));
        let visits = Vec::from_iter(reports.iter().map(|one| [&one.draws, &one.proposed]));
        self.refit(weigh(&visits, effective * policy::sample::NOVELTY))
            && effective.min(shown) >= linear(policy::windows::EFFECTIVE, dim)
    }

    /// Fits the mixture to the `new` sample and the last, and returns whether it had no need to.
    fn refit(&mut self, new: Vec<Weighted>) -> bool {
        let latest = Vec::from_iter(&new);
        let exposed = Coverage::new(&self.proposals.mixture, &latest).exposed(&latest);
        let (fitted, gain) =
            improve(&self.fitted, &new, &Vec::from_iter(self.earlier.iter().chain(&new)));
        self.fitted = fitted;
        self.propose_from_fit(policy::outposts::EXPLORING);
        let usual = Coverage::new(&self.proposals.mixture, &latest).mean;
        self.proposals.uncovered = (usual + policy::fit::UNCOVERED).min(f64::MAX);
        let is_covered = exposed < policy::windows::EXPOSED;
        let is_settled = is_covered && self.was_covered && gain < policy::windows::SETTLED;
        (self.earlier, self.was_covered) = (new, is_covered);
        is_settled
    }

    /// Makes the proposals' mixture from the fitted one, with a share for `outposts`.
    pub fn propose_from_fit(&mut self, outposts: f64) {
        let extended = with_outposts(self.fitted.levelled(policy::fit::LEVELLING), outposts);
        self.proposals.mixture = match self.peaks.mixture() {
            Some(peaks) if self.peaks.len() > 1 => extended.blended(&peaks, policy::peaks::SHARE),
            _ => extended,
        };
    }
}

/// The effective draws in the slowest coordinate, by the spread of the chains' means.
fn shown_by_chains(reports: &[Report], draws: &Matrix) -> f64 {
    let means = reports.iter().map(|report| report.draws.points.column_means());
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
