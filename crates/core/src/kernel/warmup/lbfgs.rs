//! L-BFGS (Nocedal 1980) for one chain, a trial at a time, so that lanes share their evaluations.

use super::policy::climb as policy;
use std::collections::VecDeque;

use mcmc_numerics::linear::{add_scaled, dot};

/// A point, and the log density there.
pub struct Site {
    /// Its coordinates.
    pub position: Vec<f64>,
    /// Of the log density.
    pub gradient: Vec<f64>,
    /// The log density.
    pub density: f64,
}

impl Site {
    /// Whether the density and its gradient are.
    pub fn is_finite(&self) -> bool {
        self.density.is_finite() && dot(&self.gradient, &self.gradient).is_finite()
    }
}

/// A step, the fall of the gradient along it, and their inner product.
struct Secant {
    step: Vec<f64>,
    fall: Vec<f64>,
    curvature: f64,
}

/// A search for a maximum. Its user evaluates each [`trial`](Self::trial).
pub struct Lbfgs {
    /// The highest site so far.
    pub best: Site,
    /// The next trial, relative to the best site.
    pub step: Vec<f64>,
    /// The diagonal that the inverse Hessian is built on.
    pub variances: Vec<f64>,
    /// The furthest that a step may move a coordinate.
    reach: f64,
    secants: VecDeque<Secant>,
    /// The most secants that are kept.
    memory: usize,
}

impl Lbfgs {
    /// The first step moves no coordinate by more than `reach`.
    pub fn new(start: Site, reach: f64) -> Self {
        let variances = vec![1.0; start.position.len()];
        let (step, secants, memory) = (Vec::new(), VecDeque::new(), policy::SECANTS);
        let mut search = Self { best: start, step, variances, reach, secants, memory };
        search.aim();
        search
    }

    /// Keeps so many secants, where a climb to the bulk needs few.
    #[must_use]
    pub fn remembering(self, secants: usize) -> Self {
        Self { memory: secants, ..self }
    }

    /// The point to evaluate next.
    pub fn trial(&self) -> Vec<f64> {
        self.best.position.iter().zip(&self.step).map(|(x, step)| x + step).collect()
    }

    /// The gain that the slope promises for the next step.
    pub fn expected_gain(&self) -> f64 {
        dot(&self.step, &self.best.gradient)
    }

    /// Whether the last step met any curvature.
    pub fn is_curved(&self) -> bool {
        !self.secants.is_empty()
    }

    /// Takes the evaluated trial, and aims the next.
    pub fn observe(&mut self, trial: Site) {
        let (expected, gain) = (self.expected_gain(), trial.density - self.best.density);
        let is_finite = trial.is_finite();
        if is_finite && gain > 1e-4 * expected {
            let mut fall = std::mem::replace(&mut self.best, trial).gradient;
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
        self.secants.truncate(self.memory - 1);
        self.secants.push_front(secant);
    }

    /// The quasi-Newton step, by the two-loop recursion.
    fn aim(&mut self) {
        let mut step = self.best.gradient.clone();
        let mut weights = vec![0.0; self.secants.len()];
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

pub(in crate::kernel) fn longest(step: &[f64]) -> f64 {
    step.iter().fold(0.0, |longest, step| longest.max(step.abs()))
}
