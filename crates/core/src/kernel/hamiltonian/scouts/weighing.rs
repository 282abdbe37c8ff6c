//! Weighs what scouts have found, by running a chain there that tunes itself.
//!
//! A climb cannot tell a mode from a ridge, a tail or a funnel's neck, but a chain can: from those
//! it comes home.

use super::group::Scouts;
use crate::kernel::chains::{lane_of, set_lane};
use crate::kernel::dynamics::{Point, System, Trees};
use crate::kernel::hamiltonian::notes::{WindowRecord, kept_draws};
use crate::kernel::hamiltonian::report::Finding;
use crate::kernel::hamiltonian::step_size::own_step;
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::shape::Shape;
use crate::kernel::warmup::policy::restarts::NEGLIGIBLE;
use crate::kernel::warmup::policy::scouts as policy;
use crate::kernel::warmup::{Mode, harmless_deficit, window_error};
use crate::lanes::{LANES, Lanes, Mask};
use crate::target::Fault;

/// What lies around each lane's start, unless that is the chains' own region or has no mass.
pub(super) fn weigh(
    scouts: &mut Scouts<'_>,
    starts: &[Option<Vec<f64>>; LANES],
    was_left: bool,
) -> Result<Vec<(usize, Finding)>, Fault> {
    let Scouts { settings, simd, target, streams, home, pool, budget, .. } = scouts;
    let mut away = Mask::from_fn(|lane| starts[lane].is_some());
    if away.is_empty() {
        return Ok(Vec::new());
    }
    let dim = home.centre.len();
    let shape = Shape::lanes(dim);
    let (mut point, mut trees) = (Point::zeros(shape), Trees::new(shape));
    for (lane, start) in starts.iter().enumerate() {
        set_lane(point.parts().0, lane, start.as_ref().unwrap_or(&home.centre));
    }
    let mut pools = vec![(*pool).clone(); LANES];
    let mut step_size = Lanes::splat(pool.trees.step_size);
    let (mut window, mut depth, mut elapsed) = (policy::FIRST_WINDOW, policy::FIRST_DEPTH, 0);
    let mut findings: [Option<Finding>; LANES] = Default::default();
    while away.any() {
        let metric =
            LaneMetric::new(shape, &pools.iter().map(|pool| &pool.metric).collect::<Vec<_>>());
        let mut system = System { simd: *simd, evaluator: target, metric: &metric };
        system.evaluate(&mut point, away)?;
        let max_depth = depth.min(settings.limits.max_depth);
        let mut notes = WindowRecord::new(dim, window, (kept_draws(dim) as u64 / 8).max(8));
        for _ in 0..window {
            trees.begin(*simd, away, &point, &step_size, streams);
            while trees.busy().any() {
                trees.step(&mut system, &[max_depth; LANES], &mut point, streams)?;
            }
            for lane in away.iter() {
                notes.add(&trees.transition, &point, lane);
                step_size[lane] = own_step(step_size[lane], trees.transition.accept[lane]);
                let position: Vec<f64> = lane_of(point.position(), lane).collect();
                away.set(lane, !home.holds(&position, point.log_density[lane]));
            }
        }
        elapsed += window;
        for lane in away.iter() {
            let (report, pool) = (notes.report(lane, &point), &mut pools[lane]);
            let region = report.region(&pool.metric);
            findings[lane] =
                (elapsed >= policy::LINGERING).then(|| Finding::Connected(region.clone()));
            let is_tuned = elapsed >= policy::TUNING;
            let deficit = home.region.least - region.most;
            let is_plain = region.most - region.least < policy::NORMAL_SHAPE
                || region.least - home.region.most > window_error(dim);
            // Whitened, the far end of a neck is weighed at once, and is slow to come home from.
            let doubt = if is_tuned { 0.0 } else { policy::DOUBT * (region.most - region.least) };
            let is_neck = pool.transport_cost > 0 && !was_left && deficit > NEGLIGIBLE + doubt;
            let error = if is_tuned { 0.0 } else { window_error(dim) };
            if deficit > harmless_deficit() + error || is_neck {
                away.set(lane, false);
            } else if elapsed >= budget.iterations || (is_tuned && is_plain) {
                away.set(lane, false);
                let centre = report.draws.column_means();
                findings[lane] = Some(Finding::Separate(Mode { region, centre, was_left }));
            } else if region.least.is_finite()
                && (dim <= 2 * report.draws.height() || step_size[lane] < pool.step_size / 3.0)
            {
                // One chain's few draws replace the pooled metric only where it does not serve.
                pool.learn_metric(settings, &[&report], elapsed, *simd);
                step_size[lane] = pool.step_size;
            }
        }
        (window, depth) = (window + window / 2, depth + 1);
    }
    Ok((0..).zip(findings).filter_map(|(lane, finding)| Some((lane, finding?))).collect())
}
