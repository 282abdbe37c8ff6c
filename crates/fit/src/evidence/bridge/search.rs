//! Chooses the kind of proposal by how well each half's fit predicts the other half.

use mcmc_core::kernel::MetricKind::{Dense, Diagonal, LowRank};
use mcmc_core::lanes::SimdLevel;
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::LaneTarget;
use mcmc_numerics::linear::{Matrix, mean, median};

use super::proposal::{Lesson, Proposal, Recipe};
use super::space::Fold;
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

/// A proposal for each half.
struct Candidate {
    proposals: [Proposal; 2],
    /// The mean log ratio of the held-out draws, which is the log evidence plus the
    /// Kullback-Leibler divergence, and the variance.
    loss: f64,
    variance: f64,
}

fn both<T: Send>(work: impl Fn(usize) -> T + Sync) -> [T; 2] {
    rayon::join(|| work(0), || work(1)).into()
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

pub fn best<'a>(
    posterior: &'a Posterior,
    halves: &[Matrix; 2],
    seed: u64,
    simd: SimdLevel,
) -> Option<([Fold<'a>; 2], [Proposal; 2])> {
    let (mut best, mut chosen) = (None, None);
    for whitener in posterior.model.whitener().map(Some).into_iter().chain([None]) {
        let fold =
            |at: usize| Fold::new(&posterior.joint, whitener, [&halves[at], &halves[1 - at]], simd);
        let [Some(first), Some(second)] = both(fold) else { continue };
        let search = Search { folds: [first, second], seed, simd };
        if search.run().is_some_and(|found| improve(&mut best, found)) {
            chosen = Some(search.folds);
        }
        if is_settled(&best) {
            break;
        }
    }
    Some((chosen?, best?.proposals))
}

struct Search<'a> {
    folds: [Fold<'a>; 2],
    seed: u64,
    simd: SimdLevel,
}

impl Search<'_> {
    /// From the simplest proposal to the richest.
    fn run(&self) -> Option<Candidate> {
        let mut best = None;
        let plain = both(|half| Lesson::new(&self.folds[half].training, Vec::new()));
        self.try_normals(&plain, 1, &mut best);
        if is_settled(&best) {
            return best;
        }
        let warped = both(|half| {
            let training = &self.folds[half].training;
            Lesson::new(training, Warp::fit_all(&training.points))
        });
        if warped.iter().any(|lesson| !lesson.warps.is_empty()) {
            self.try_normals(&warped, 1, &mut best);
        }
        let (points, mut failures) = (&self.folds[0].training.points, 0);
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
        lessons: &[Lesson; 2],
        components: usize,
        best: &mut Option<Candidate>,
    ) -> bool {
        let (dim, mut has_improved) = (self.folds[0].training.points.width(), false);
        let members = both(|half| {
            lessons[half]
                .clusters(components, &mut Stream::new(self.seed, half as u64, Purpose::Probe))
        });
        let ways =
            [(Diagonal, true), (LowRank, true), (Dense, true), (Diagonal, false), (Dense, false)];
        for (correlations, uses_gradients) in ways {
            if is_settled(best) || (correlations == Dense && dim > WIDEST_DENSE) {
                continue;
            }
            let recipe = Recipe { correlations, uses_gradients };
            let [(first, a), (second, b)] = both(|half| {
                let proposal = Proposal::fit(&lessons[half], &members[half], recipe, self.simd);
                let score = score(&proposal.log_ratios(&self.folds[half].held_out));
                (proposal, score)
            });
            let [loss, variance] = [0, 1].map(|at| 0.5 * (a[at] + b[at]));
            has_improved |= improve(best, Candidate { proposals: [first, second], loss, variance });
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
