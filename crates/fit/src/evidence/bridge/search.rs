//! Chooses the kind of proposal by how well a fit to most of one half predicts the rest of it.
//!
//! The other half has no say: the proposal that suited it best would give too low an evidence.

use mcmc_core::kernel::MetricKind::{Dense, Diagonal, LowRank};
use mcmc_core::lanes::SimdLevel;
use mcmc_core::random::{Purpose, Stream};
use mcmc_numerics::linear::{mean, median};

use super::proposal::{Lesson, Proposal, Recipe};
use super::space::{Evaluated, Space};
use super::warp::Warp;
use crate::evidence::posterior::Posterior;

/// A dense fit takes cubic time, and has too many numbers to learn beyond this.
const WIDEST_DENSE: usize = 200;
/// The sizes of mixture that are tried, until so many in a row have not helped.
const COMPONENTS: [usize; 9] = [2, 3, 4, 6, 9, 13, 19, 28, 40];
const PATIENCE: usize = 3;
/// The draws' numbers, times the components, beyond which a mixture takes too long to fit.
const LARGEST_MIXTURE: usize = 8_000_000;
/// What a richer proposal must gain, so that noise does not choose.
const LEAST_GAIN: f64 = 0.01;
/// A variance of the log ratios that leaves nothing to gain.
const CLOSE_ENOUGH: f64 = 0.02;
/// A draw counts as missed by at most this, since the bridge gives it no weight either way.
const LARGEST_MISS: f64 = 20.0;
/// One draw in so many judges the candidates, which are fitted to the others.
const JUDGES: usize = 4;

struct Candidate {
    proposal: Proposal,
    /// How it was fitted, if it has one component.
    recipe: Option<Recipe>,
    /// The mean log ratio of the judging draws, which is the log evidence plus the
    /// Kullback-Leibler divergence, and the variance.
    loss: f64,
    variance: f64,
}

/// Keeps the better, and returns whether that is the new one.
fn improve(best: &mut Option<Candidate>, new: Candidate) -> bool {
    let is_better = new.loss < best.as_ref().map_or(f64::INFINITY, |old| old.loss - LEAST_GAIN);
    if is_better {
        *best = Some(new);
    }
    is_better
}

fn is_settled(best: &Option<Candidate>) -> bool {
    best.as_ref().is_some_and(|best| best.variance < CLOSE_ENOUGH)
}

/// The best proposal from some `rows` of the draws. `seeds` are the seed and the number of the half.
pub fn best<'a>(
    posterior: &'a Posterior<'a>,
    rows: &[usize],
    seeds: [u64; 2],
    simd: SimdLevel,
) -> Option<(Space<'a>, Proposal)> {
    let (mut best, mut chosen) = (None, None);
    for space in Space::all(posterior, rows, simd) {
        let all = space.draws(rows, true);
        let usable =
            Vec::from_iter((0..rows.len()).filter(|&at| all.log_densities[at].is_finite()));
        if 2 * usable.len() <= rows.len() {
            continue;
        }
        let (training, judging) = usable.split_at(usable.len() - usable.len() / JUDGES);
        let [training, judging] = [training, judging].map(|rows| all.select(rows));
        let search = Search { training, judging, has_gradient: space.has_gradient(), seeds, simd };
        if search.run().is_some_and(|found| improve(&mut best, found)) {
            chosen = Some((space, all.select(&usable)));
        }
        if is_settled(&best) {
            break;
        }
    }
    let ((space, all), Candidate { proposal, recipe, .. }) = (chosen?, best?);
    // One normal gains from the judges' draws too. A mixture stays, as new clusters may be worse.
    let Some(recipe) = recipe else { return Some((space, proposal)) };
    let lesson = Lesson::new(&all, proposal.warps);
    Some((space, Proposal::fit(&lesson, &lesson.clusters(1, &mut stream(seeds)), recipe, simd)))
}

fn stream([seed, half]: [u64; 2]) -> Stream {
    Stream::new(seed, half, Purpose::Probe)
}

struct Search {
    training: Evaluated,
    judging: Evaluated,
    has_gradient: bool,
    seeds: [u64; 2],
    simd: SimdLevel,
}

impl Search {
    /// From the simplest proposal to the richest.
    fn run(&self) -> Option<Candidate> {
        let (mut best, points) = (None, &self.training.points);
        let plain = Lesson::new(&self.training, Vec::new());
        self.try_normals(&plain, 1, &mut best);
        if is_settled(&best) {
            return best;
        }
        let warped = Lesson::new(&self.training, Warp::fit_all(points));
        if !warped.warps.is_empty() {
            self.try_normals(&warped, 1, &mut best);
        }
        let mut failures = 0;
        for components in COMPONENTS {
            let size = components * points.width() * points.height();
            if failures == PATIENCE || size > LARGEST_MIXTURE || is_settled(&best) {
                break;
            }
            failures =
                if self.try_normals(&plain, components, &mut best) { 0 } else { failures + 1 };
        }
        best
    }

    /// Tries each way to fit the components, and returns whether one is the best so far.
    fn try_normals(
        &self,
        lesson: &Lesson,
        components: usize,
        best: &mut Option<Candidate>,
    ) -> bool {
        let (dim, mut has_improved) = (self.training.points.width(), false);
        let members = lesson.clusters(components, &mut stream(self.seeds));
        let ways =
            [(Diagonal, true), (LowRank, true), (Dense, true), (Diagonal, false), (Dense, false)];
        for (correlations, uses_gradients) in ways {
            if is_settled(best)
                || (correlations == Dense && dim > WIDEST_DENSE)
                || (uses_gradients && !self.has_gradient)
            {
                continue;
            }
            let recipe = Recipe { correlations, uses_gradients };
            let proposal = Proposal::fit(lesson, &members, recipe, self.simd);
            let [loss, variance] = score(&proposal.log_ratios(&self.judging));
            let recipe = (components == 1).then_some(recipe);
            has_improved |= improve(best, Candidate { proposal, recipe, loss, variance });
        }
        has_improved
    }
}

/// The mean and the variance of log ratios.
fn score(log_ratios: &[f64]) -> [f64; 2] {
    let most = median(log_ratios.iter().map(|x| x.min(f64::INFINITY))) + LARGEST_MISS;
    let capped = || log_ratios.iter().map(|&x| if x.is_finite() { x.min(most) } else { most });
    let centre = mean(capped());
    [centre, mean(capped().map(|x| (x - centre) * (x - centre)))]
}
