//! The coordinates that the chains move in: the target's own, or whitened ones that warm-up fits.

use mcmc_numerics::linear::{Matrix, mean};
use serde::{Deserialize, Serialize};

use super::pool::Pool;
use super::report::Report;
use super::settings::HamiltonianSettings;
use super::step_size::guess_step;
use crate::algorithm::AlgorithmError;
use crate::kernel::chains::{lane_of, set_lane};
use crate::kernel::metric::Metric;
use crate::kernel::warmup::policy::whitening as policy;
use crate::kernel::whitened::Whitened;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::target::LaneTarget;
use crate::target::whitening::Whitening;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Frame {
    whitening: Option<Whitening>,
    /// How often the coordinates have changed.
    pub version: u32,
    /// Whether another fit would change little.
    has_converged: bool,
    /// Whether the chains' own evidence for or against whitening has been heard.
    is_decided: bool,
    /// What was whitened for a while, and did not repay its cost.
    declined: Option<String>,
}

/// What a meeting knows when it reviews the coordinates.
pub(super) struct Evidence<'a> {
    pub all: &'a [Report],
    /// The chains that are fit to learn from.
    pub teachers: &'a [&'a Report],
    /// The windows of NUTS so far, and whether the last one would be enough.
    pub windows: u32,
    pub is_settled: bool,
    pub simd: SimdLevel,
}

/// Applies `change` to the rows, eight at a time.
fn mapped(points: &Matrix, mut change: impl FnMut(&mut [Lanes], Mask)) -> Matrix {
    let (mut results, mut lanes) = (Matrix::zeros(0, points.width()), Vec::new());
    for rows in points.rows().collect::<Vec<_>>().chunks(LANES) {
        lanes.resize(points.width(), Lanes::ZERO);
        (0..LANES).for_each(|lane| set_lane(&mut lanes, lane, rows[lane % rows.len()]));
        change(&mut lanes, Mask::first(rows.len()));
        (0..rows.len()).for_each(|lane| results.push(lane_of(&lanes, lane)));
    }
    results
}

/// Up to `most` of the rows, evenly spaced.
fn sample<'a>(width: usize, rows: impl Iterator<Item = &'a [f64]>, most: usize) -> Matrix {
    let rows: Vec<_> = rows.collect();
    let picks = rows.len().min(most);
    Matrix::from_rows(width, (0..picks).map(|pick| rows[pick * rows.len() / picks].iter().copied()))
}

fn whitened<'t>(
    target: &'t dyn LaneTarget,
    whitening: &Whitening,
    simd: SimdLevel,
) -> Result<Whitened<'t>, AlgorithmError> {
    let lacking = || AlgorithmError::State("their whitening belongs to another target".into());
    let transport = target.whitener().ok_or_else(lacking)?.transport(whitening, simd)?;
    Ok(Whitened::new(transport, target.dim()))
}

impl Frame {
    /// The map for one group's use, unless the coordinates are the target's own.
    pub fn transport<'t>(
        &self,
        target: &'t dyn LaneTarget,
        simd: SimdLevel,
    ) -> Result<Option<Whitened<'t>>, AlgorithmError> {
        self.whitening.as_ref().map(|whitening| whitened(target, whitening, simd)).transpose()
    }

    /// The target's own coordinates for points of this frame.
    pub fn own(&self, target: &dyn LaneTarget, points: Matrix, simd: SimdLevel) -> Matrix {
        let Ok(Some(mut map)) = self.transport(target, simd) else { return points };
        mapped(&points, |lanes, _| {
            let own = map.own(lanes).0;
            lanes.copy_from_slice(own);
        })
    }

    pub fn latent(&self) -> Option<&[usize]> {
        self.whitening.as_ref().map(|whitening| &whitening.latent[..])
    }

    /// What was found and chosen, in a line.
    pub fn describe(&self) -> String {
        match (&self.whitening, &self.declined) {
            (Some(whitening), _) => whitening.description.clone(),
            (None, Some(found)) => format!("none, since it did not pay to whiten {found}"),
            (None, None) => "none".into(),
        }
    }

    /// The chains have moved to another mode, which the whitening was not fitted to.
    pub fn reopen(&mut self) {
        self.has_converged = false;
    }

    /// Fits, refits or gives up a whitening, and suits the pool to it.
    pub fn review(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        pool: &mut Pool,
        evidence: &Evidence<'_>,
    ) {
        let Some(whitener) = settings.target.whitener() else { return };
        let is_time = !self.is_decided
            && evidence.windows > 0
            && (evidence.is_settled
                || evidence.windows >= policy::MOST_WINDOWS[usize::from(self.whitening.is_some())]);
        match &self.whitening {
            Some(whitening) => {
                let is_done = whitening.is_final || self.has_converged || evidence.is_settled;
                if !(is_time && self.decline(settings, pool, evidence) || is_done) {
                    self.fit(settings, pool, evidence);
                }
            }
            None if self.is_decided => {}
            None if whitener.is_hierarchical() => self.fit(settings, pool, evidence),
            None if is_time => {
                // Without a scale that varies, only long trajectories make a block worth seeking,
                // and only if it is too large for a dense metric.
                let usual = policy::NORMAL_DURATION / guess_step(settings.target.dim(), 0.0);
                if pool.trees.steps > policy::SLOW * usual && pool.trees.dense_window.is_none() {
                    self.fit(settings, pool, evidence);
                }
                self.is_decided = self.whitening.is_none();
            }
            None => {}
        }
    }

    fn draws(&self, target: &dyn LaneTarget, evidence: &Evidence<'_>) -> Matrix {
        let teachers = evidence.teachers.iter();
        if evidence.windows > 0 {
            return sample(target.dim(), teachers.flat_map(|one| one.draws.rows()), policy::DRAWS);
        }
        // After the climb, the lower half of the chains may still be on cliffs.
        let mut reports: Vec<_> = teachers.collect();
        reports.sort_by(|a, b| b.height.total_cmp(&a.height));
        let higher = reports.iter().take(reports.len().div_ceil(2));
        sample(target.dim(), higher.map(|one| &one.position[..]), policy::DRAWS)
    }

    fn fit(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        pool: &mut Pool,
        evidence: &Evidence<'_>,
    ) {
        let (target, simd, dim) = (settings.target, evidence.simd, settings.target.dim());
        let draws = self.own(target, self.draws(target, evidence), simd);
        let Some(whitening) = target.whitener().and_then(|one| one.fit(&draws, simd)) else {
            self.is_decided = true;
            return;
        };
        let Ok(mut map) = whitened(target, &whitening, simd) else { return };
        let before = sample(dim, evidence.all.iter().map(|one| &one.position[..]), usize::MAX);
        // No chain may be lost in the change.
        let mut is_sound = true;
        let after = mapped(&self.own(target, before.clone(), simd), |point, _| {
            map.whiten(point);
            let (own, log_jacobian) = map.own(point);
            is_sound &= Lanes::flat(own).iter().chain(&log_jacobian.0).all(|x| x.is_finite());
        });
        if !is_sound {
            return;
        }
        let variances = pool.metric.variances();
        let shifts =
            before.rows().zip(after.rows()).map(|(a, b)| a.iter().zip(b).map(|(a, b)| a - b));
        let squares = Matrix::from_rows(dim, shifts).centred().column_squares();
        let change = mean(whitening.latent.iter().map(|&i| squares[i] / variances[i]))
            / before.height() as f64;
        let is_large = self.whitening.is_none() || change > policy::LARGE_CHANGE;
        if is_large {
            let mut scales: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
            whitening.latent.iter().for_each(|&i| scales[i] = 1.0);
            pool.start_over(settings, Metric::diagonal(scales));
        }
        self.has_converged = !is_large
            && change < policy::SMALL_CHANGE
            && evidence.windows > 0
            && before.height() > 1;
        self.adopt(Some(whitening), pool);
    }

    fn adopt(&mut self, whitening: Option<Whitening>, pool: &mut Pool) {
        pool.transport_cost = whitening.as_ref().map_or(0, |whitening| whitening.cost);
        (self.whitening, self.version) = (whitening, self.version + 1);
    }

    /// Returns to the target's own coordinates if the same draws are clearly easier in those, for
    /// what they cost. Whitened chains have seen the neck of a funnel, which others would miss.
    fn decline(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        pool: &mut Pool,
        evidence: &Evidence<'_>,
    ) -> bool {
        self.is_decided = true;
        let (target, simd, dim) = (settings.target, evidence.simd, settings.target.dim());
        let (Ok(Some(mut map)), Some(whitening)) = (self.transport(target, simd), &self.whitening)
        else {
            return false;
        };
        let (white, mut evaluator) = (self.draws(target, evidence), target.evaluator(simd));
        let (mut own, mut own_slopes) = (Matrix::zeros(0, dim), Matrix::zeros(0, dim));
        let white_slopes = mapped(&white, |lanes, active| {
            let point = map.own(lanes).0;
            if evaluator.gradient(point, active, lanes).is_err() {
                lanes.fill(Lanes::splat(f64::NAN));
            }
            for lane in active.iter() {
                own.push(lane_of(point, lane));
                own_slopes.push(lane_of(lanes, lane));
            }
            map.pull_back(lanes);
        });
        let mut is_latent = vec![false; dim];
        whitening.latent.iter().for_each(|&i| is_latent[i] = true);
        let (with, without) = (
            Difficulty::of(&white, &white_slopes, &is_latent),
            Difficulty::of(&own, &own_slopes, &is_latent),
        );
        let steps = policy::NORMAL_DURATION / guess_step(dim, 0.0);
        let work = |pool: &Pool, of: &Difficulty| pool.iteration_cost(settings, steps * of.steps);
        let plain = Pool { transport_cost: 0, ..pool.clone() };
        let is_cheaper = without.worst <= policy::LEEWAY * with.worst
            && policy::LEEWAY * work(&plain, &without) < work(pool, &with);
        // Where both look hard, one stray chain may be the cause, and the funnel is still there.
        // With a scale for each element, whitening leaves most of the difficulty anyway.
        let is_clear = without.steps < policy::EASY.max(with.steps / policy::EASY)
            || dim > whitening.latent.len() + policy::MOST_SCALES;
        if !(is_cheaper && is_clear) {
            return false;
        }
        self.declined = Some(whitening.description.clone());
        pool.start_over(settings, Metric::diagonal(without.scales));
        self.adopt(None, pool);
        true
    }
}

/// How far draws are from independent normals. In those, the standard deviations of each coordinate
/// and of its gradient have the product 1, and trajectories lengthen as that product grows.
struct Difficulty {
    /// The largest product.
    worst: f64,
    /// The largest outside the block, where a funnel shows, times the mean of all.
    steps: f64,
    scales: Vec<f64>,
}

impl Difficulty {
    fn of(points: &Matrix, gradients: &Matrix, is_latent: &[bool]) -> Self {
        let (spreads, slopes) =
            (points.centred().column_squares(), gradients.centred().column_squares());
        let pairs = || spreads.iter().zip(&slopes);
        let products = || pairs().map(|(x, g)| (x * g).sqrt() / points.height() as f64);
        let outside = products().zip(is_latent).filter(|(_, is_latent)| !**is_latent);
        Self {
            worst: products().fold(1.0, f64::max),
            steps: outside.map(|pair| pair.0).fold(1.0, f64::max) * mean(products()),
            scales: pairs().map(|(&x, &g)| (x / g).sqrt().sqrt().clamp(1e-100, 1e100)).collect(),
        }
    }
}
