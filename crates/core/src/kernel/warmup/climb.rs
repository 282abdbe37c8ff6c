//! Brings chains from their starting points towards the bulk by L-BFGS (Nocedal 1980), which takes
//! far fewer gradients than sampling would.
//!
//! The aim is not the mode, which in a hierarchical model may lie deep in a funnel. A climb stops
//! once its gains are no larger than the sampler's own fluctuations, and then goes back down its
//! path to about where the typical set lies.

use std::collections::VecDeque;

use crate::kernel::chains::{lane_of, set_lane};
use crate::kernel::dynamics::{Point, System};
use crate::kernel::linear::{add_scaled, dot};
use crate::lanes::{Lanes, Mask};
use crate::target::{Evaluator, Fault};

const MOST_EVALUATIONS: usize = 100;
const MEMORY: usize = 6;
/// The evaluations over which progress is judged.
const PATIENCE: usize = 6;

/// Where a climb has ended.
#[derive(Default)]
pub(in crate::kernel) struct Foothold {
    pub position: Vec<Lanes>,
    /// A guess at each coordinate's scale.
    pub scales: Vec<Lanes>,
    /// The highest log density that was reached.
    pub height: Lanes,
}

impl Foothold {
    /// Takes those of `lanes` from `other` in which it is higher.
    pub fn keep_higher(&mut self, lanes: Mask, other: &Self) {
        for lane in lanes.iter() {
            if other.height[lane] > self.height[lane] {
                let own = self.position.iter_mut().chain(&mut self.scales);
                own.zip(other.position.iter().chain(&other.scales))
                    .for_each(|(own, new)| own[lane] = new[lane]);
                self.height[lane] = other.height[lane];
            }
        }
    }
}

/// Goes uphill from `start` in the active lanes.
pub(in crate::kernel) fn climb(
    evaluator: &mut dyn Evaluator,
    start: Vec<Lanes>,
    active: Mask,
) -> Result<Foothold, Fault> {
    let mut evaluate =
        |at: &[Lanes], lanes, gradient: &mut [Lanes]| evaluator.gradient(at, lanes, gradient);
    ascend(&mut evaluate, start, active, f64::INFINITY)
}

/// Moves `position` uphill in the standard coordinates of a metric that has been learnt since,
/// until the log density reaches `ceiling`. A few steps then end a climb that had stalled.
pub(in crate::kernel) fn climb_again(
    system: &mut System<'_>,
    position: &mut [Lanes],
    active: Mask,
    ceiling: f64,
) -> Result<(), Fault> {
    let (origin, simd, metric) = (position.to_vec(), system.simd, system.metric);
    let place = |offset: &[Lanes], position: &mut [Lanes]| {
        let mut step = offset.to_vec();
        metric.mix(simd, &mut step);
        for (i, x) in position.iter_mut().enumerate() {
            for lane in active.iter() {
                x[lane] = origin[i][lane] + metric.scales[i][lane] * step[i][lane];
            }
        }
    };
    let mut point = Point::zeros(origin.len());
    let mut evaluate = |offset: &[Lanes], lanes, force: &mut [Lanes]| {
        place(offset, point.parts().0);
        system.evaluate(&mut point, lanes)?;
        force.copy_from_slice(point.force());
        Ok(point.log_density)
    };
    let end = ascend(&mut evaluate, vec![Lanes::ZERO; origin.len()], active, ceiling)?;
    place(&end.position, position);
    Ok(())
}

/// The log density in some lanes, with its gradient written to the last argument.
type Landscape<'a> = dyn FnMut(&[Lanes], Mask, &mut [Lanes]) -> Result<Lanes, Fault> + 'a;

fn ascend(
    evaluate: &mut Landscape<'_>,
    mut position: Vec<Lanes>,
    active: Mask,
    ceiling: f64,
) -> Result<Foothold, Fault> {
    let mut gradient = vec![Lanes::ZERO; position.len()];
    let density = evaluate(&position, active, &mut gradient)?;
    let site = |position: &[Lanes], gradient: &[Lanes], density: Lanes, lane| Site {
        position: lane_of(position, lane).collect(),
        gradient: lane_of(gradient, lane).collect(),
        density: density[lane],
    };
    let start = |lane| (lane, Climber::new(site(&position, &gradient, density, lane)));
    let mut climbers: Vec<_> = active.iter().map(start).collect();
    for _ in 0..MOST_EVALUATIONS {
        let mut climbing = Mask::NONE;
        for (lane, climber) in climbers.iter().filter(|(_, climber)| !climber.has_arrived(ceiling))
        {
            climbing.set(*lane, true);
            let trial = climber.best.position.iter().zip(&climber.step);
            position.iter_mut().zip(trial).for_each(|(x, (from, step))| x[*lane] = from + step);
        }
        if climbing.is_empty() {
            break;
        }
        let density = evaluate(&position, climbing, &mut gradient)?;
        for (lane, climber) in climbers.iter_mut().filter(|(lane, _)| climbing.contains(*lane)) {
            climber.observe(site(&position, &gradient, density, *lane));
        }
    }
    let (mut scales, mut height) = (vec![Lanes::splat(1.0); position.len()], Lanes::ZERO);
    for &(lane, ref climber) in &climbers {
        set_lane(&mut position, lane, &climber.path.front().unwrap_or(&climber.best).position);
        for ((scale, variance), x) in scales.iter_mut().zip(&climber.variances).zip(&position) {
            // A step that is lost in rounding could never show that the guess was too small.
            scale[lane] = variance.sqrt().max(1e-12 * x[lane].abs());
        }
        height[lane] = climber.best.density;
    }
    Ok(Foothold { position, scales, height })
}

struct Site {
    position: Vec<f64>,
    gradient: Vec<f64>,
    density: f64,
}

/// A step, the fall of the gradient along it, and their inner product.
struct Secant {
    step: Vec<f64>,
    fall: Vec<f64>,
    curvature: f64,
}

struct Climber {
    best: Site,
    /// The next trial, relative to the best site.
    step: Vec<f64>,
    /// The furthest that a step may move a coordinate.
    reach: f64,
    secants: VecDeque<Secant>,
    /// The diagonal that the inverse Hessian is built on.
    variances: Vec<f64>,
    /// The best log density after each evaluation.
    record: Vec<f64>,
    /// The earlier sites that are not far below the best, oldest first.
    path: VecDeque<Site>,
}

impl Climber {
    fn new(start: Site) -> Self {
        let mut climber = Self {
            step: Vec::new(),
            reach: 1.0,
            secants: VecDeque::new(),
            variances: vec![1.0; start.position.len()],
            record: vec![start.density],
            path: VecDeque::new(),
            best: start,
        };
        climber.aim();
        climber
    }

    fn has_arrived(&self, ceiling: f64) -> bool {
        let fluctuation = 1.0 + self.step.len() as f64 / 2.0;
        let expected = dot(&self.step, &self.best.gradient);
        let earlier = self.record.iter().rev().nth(PATIENCE);
        self.best.density >= ceiling
            || !expected.is_normal()
            || earlier.is_some_and(|then| self.best.density - then < fluctuation)
    }

    fn observe(&mut self, trial: Site) {
        let (expected, gain) =
            (dot(&self.step, &self.best.gradient), trial.density - self.best.density);
        let is_finite = gain.is_finite() && dot(&trial.gradient, &trial.gradient).is_finite();
        if is_finite && gain > 1e-4 * expected {
            let mut left = std::mem::replace(&mut self.best, trial);
            let mut fall = std::mem::take(&mut left.gradient);
            self.path.push_back(left);
            // A chain that starts too low falls into the typical set sooner than one too high.
            let lowest = self.best.density - 1.5 * fall.len() as f64;
            self.path.retain(|site| site.density > lowest);
            add_scaled(&mut fall, -1.0, &self.best.gradient);
            let (curvature, step) = (dot(&self.step, &fall), std::mem::take(&mut self.step));
            self.reach = self.reach.max(2.0 * longest(&step));
            if curvature > 1e-8 * expected {
                self.remember(Secant { step, fall, curvature });
            } else {
                // No curvature shows along this step, so a longer one is in order.
                self.secants.clear();
                self.variances.iter_mut().for_each(|variance| *variance *= 2.0);
            }
            self.aim();
        } else {
            // The top of the parabola through what is known, within safe limits.
            let top = if is_finite { expected / (2.0 * (expected - gain)) } else { 0.0 };
            self.step.iter_mut().for_each(|step| *step *= top.clamp(0.1, 0.5));
            self.reach = (self.reach / 2.0).max(1.0);
        }
        self.record.push(self.best.density);
    }

    /// Updates the diagonal as Gilbert and Lemaréchal (1989) do.
    fn remember(&mut self, secant: Secant) {
        let Secant { step, fall, curvature } = &secant;
        let stiffness: f64 = fall.iter().zip(&self.variances).map(|(y, v)| y * y * v).sum();
        let length: f64 = step.iter().zip(&self.variances).map(|(s, v)| s * s / v).sum();
        for ((variance, s), y) in self.variances.iter_mut().zip(step).zip(fall) {
            let unexplored = 1.0 - s * s / (*variance * length);
            let updated = curvature / (stiffness * unexplored / *variance + y * y);
            if updated.is_normal() && updated > 0.0 {
                *variance = updated;
            }
        }
        self.secants.truncate(MEMORY - 1);
        self.secants.push_front(secant);
    }

    /// The quasi-Newton step, by the two-loop recursion.
    fn aim(&mut self) {
        let mut step = self.best.gradient.clone();
        let mut weights = [0.0; MEMORY];
        for (secant, weight) in self.secants.iter().zip(&mut weights) {
            *weight = dot(&secant.step, &step) / secant.curvature;
            add_scaled(&mut step, -*weight, &secant.fall);
        }
        step.iter_mut().zip(&self.variances).for_each(|(step, variance)| *step *= variance);
        for (secant, weight) in self.secants.iter().zip(weights).rev() {
            let correction = weight - dot(&secant.fall, &step) / secant.curvature;
            add_scaled(&mut step, correction, &secant.step);
        }
        let shortening = (self.reach / longest(&step)).min(1.0);
        step.iter_mut().for_each(|step| *step *= shortening);
        self.step = step;
    }
}

fn longest(step: &[f64]) -> f64 {
    step.iter().fold(0.0, |longest, step| longest.max(step.abs()))
}
