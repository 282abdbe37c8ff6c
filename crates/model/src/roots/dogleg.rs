//! Powell's dogleg method with exact Jacobians. It takes Newton's step wherever that is trusted,
//! and otherwise bends towards steepest descent. Lengths are weighed by the columns of the Jacobian
//! (Moré 1978), so the units of the unknowns do not matter.
//!
//! It goes on until the root is exact to rounding, since a solver's error is noise in the density.

use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::simd::dispatch;
use mcmc_numerics::work;

use crate::callback::Evaluator;
use crate::linear::lane_lu::Lu;

/// The first step may be this many times as long as the guess.
const FIRST_RADIUS: f64 = 100.0;
/// Newton's method squares the error, so after a relative step this small only rounding is left.
const LAST_STEP: f64 = 1e-9;
/// A point that Newton's method would move this little is a root, however steep the system.
const ROUNDING: f64 = 1e-13;
/// The shares of the predicted gain at which a step is taken, and the radius is kept, or grows.
const ACCEPTABLE: f64 = 1e-4;
const FAIR: f64 = 0.1;
const GOOD: f64 = 0.5;

#[derive(Clone, Copy)]
pub struct Controls {
    /// For the norm of the residuals.
    pub tolerance: f64,
    pub max_steps: u64,
}

pub struct Dogleg {
    controls: Controls,
    simd: SimdLevel,
    searches: [Search; LANES],
    point: Vec<Lanes>,
    /// The residuals at the point, and their Jacobian.
    results: Vec<Lanes>,
    matrix: Lu,
    newton: Vec<Lanes>,
}

/// The state of one lane.
#[derive(Clone, Default)]
struct Search {
    position: Vec<f64>,
    /// The residuals at the position, and their Jacobian.
    results: Vec<f64>,
    /// The greatest norm that each column of the Jacobian has had.
    scales: Vec<f64>,
    newton: Vec<f64>,
    step: Vec<f64>,
    radius: f64,
}

impl Dogleg {
    pub fn new(size: usize, controls: Controls, simd: SimdLevel) -> Self {
        Self {
            controls,
            simd,
            searches: Default::default(),
            point: Vec::new(),
            results: vec![Lanes::ZERO; size * (1 + size)],
            matrix: Lu::new(size),
            newton: vec![Lanes::ZERO; size],
        }
    }

    /// Searches from the point `start`. The `root` is NaN in a lane that finds none.
    pub fn solve(
        &mut self,
        system: &mut Evaluator,
        start: &[Lanes],
        root: &mut [Lanes],
        lanes: Mask,
    ) {
        let (size, tolerance) = (self.newton.len(), self.controls.tolerance);
        let first = start.len() - size;
        let lanes = lanes & Mask::from_fn(|lane| is_finite(&start[first..], lane));
        start.clone_into(&mut self.point);
        system.run(start, &mut self.results, lanes);
        for lane in lanes.iter() {
            self.searches[lane].begin(&start[first..], &self.results, lane);
        }
        let mut running = lanes & Mask::from_fn(|lane| is_finite(&self.results, lane));
        let (allowed, mut steps, mut exact) = (work::allowance(), Lanes::ZERO, Mask::NONE);

        while running.any() {
            work::poll();
            self.find_newton_steps(running);
            for lane in running.iter() {
                let search = &mut self.searches[lane];
                exact.set(lane, search.finish());
                running.set(lane, !exact.contains(lane) && search.choose_step());
                let ends = search.position.iter().zip(&search.step).map(|(x, step)| x + step);
                self.point[first..].iter_mut().zip(ends).for_each(|(to, end)| to[lane] = end);
            }
            if running.is_empty() {
                break;
            }
            system.run(&self.point, &mut self.results, running);
            for lane in running.iter() {
                let search = &mut self.searches[lane];
                let extent = search.length(search.position.iter().copied());
                let was_last = search.length(search.newton.iter().copied()) <= LAST_STEP * extent;
                search.judge_step(&self.results, lane);
                steps[lane] += 1.0;
                let is_done = was_last && search.residual() <= tolerance;
                let is_stuck = search.radius <= f64::EPSILON * extent;
                let is_spent = steps[lane] >= allowed[lane].min(self.controls.max_steps as f64);
                running.set(lane, !(is_done || is_stuck || is_spent));
            }
        }
        work::spend(steps);

        root.fill(Lanes::splat(f64::NAN));
        for lane in lanes.iter().filter(|&lane| steps[lane] < allowed[lane]) {
            let search = &self.searches[lane];
            if exact.contains(lane) || search.residual() <= tolerance {
                root.iter_mut().zip(&search.position).for_each(|(to, &x)| to[lane] = x);
            }
        }
    }

    fn find_newton_steps(&mut self, lanes: Mask) {
        for lane in lanes.iter() {
            let places = self.newton.iter_mut().chain(&mut self.matrix.elements);
            places.zip(&self.searches[lane].results).for_each(|(to, &x)| to[lane] = x);
        }
        dispatch!(self.simd.level(), simd => {
            self.matrix.factor(simd);
            self.matrix.solve(simd, &mut self.newton);
        });
        for lane in lanes.iter() {
            refill(&mut self.searches[lane].newton, self.newton.iter().map(|x| -x[lane]));
        }
    }
}

impl Search {
    fn begin(&mut self, guess: &[Lanes], results: &[Lanes], lane: usize) {
        refill(&mut self.position, guess.iter().map(|x| x[lane]));
        refill(&mut self.scales, guess.iter().map(|_| 0.0));
        self.adopt(results, lane);
        self.radius = FIRST_RADIUS * self.length(self.position.iter().map(|x| x.abs().max(1.0)));
    }

    fn adopt(&mut self, results: &[Lanes], lane: usize) {
        refill(&mut self.results, results.iter().map(|x| x[lane]));
        let size = self.position.len();
        for (unknown, scale) in self.scales.iter_mut().enumerate() {
            let column = norm(self.results[size + unknown..].iter().step_by(size).copied());
            *scale = Some(scale.max(column)).filter(|&x| x > 0.0).unwrap_or(1.0);
        }
    }

    fn residual(&self) -> f64 {
        norm(self.results[..self.position.len()].iter().copied())
    }

    fn length(&self, vector: impl Iterator<Item = f64>) -> f64 {
        norm(vector.zip(&self.scales).map(|(x, scale)| x * scale))
    }

    /// The change in each residual that the Jacobian predicts for the step.
    fn predicted(&self) -> impl Iterator<Item = f64> {
        let rows = self.results.chunks_exact(self.position.len()).skip(1);
        rows.map(|row| row.iter().zip(&self.step).map(|(slope, step)| slope * step).sum())
    }

    /// Takes Newton's step if that only mends rounding, and returns whether the root is then found.
    fn finish(&mut self) -> bool {
        let mut moves = self.newton.iter().zip(&self.position);
        let is_slight = moves.all(|(step, x)| step.abs() <= ROUNDING * x.abs());
        if is_slight {
            self.position.iter_mut().zip(&self.newton).for_each(|(x, step)| *x += step);
        }
        is_slight || self.residual() == 0.0
    }

    /// Returns whether there is a way to go.
    fn choose_step(&mut self) -> bool {
        let (size, newton) = (self.position.len(), self.length(self.newton.iter().copied()));
        if newton <= self.radius {
            self.step.clone_from(&self.newton);
            return true;
        }
        let descent = self.scales.iter().enumerate().map(|(unknown, scale)| {
            let column = self.results[size + unknown..].iter().step_by(size);
            -column.zip(&self.results).map(|(slope, f)| slope / scale * f).sum::<f64>() / scale
        });
        refill(&mut self.step, descent);
        let (steepness, change) = (self.length(self.step.iter().copied()), norm(self.predicted()));
        // Cauchy's point, the best along the steepest descent.
        let cauchy = steepness * (steepness / change) * (steepness / change);
        let scale = cauchy.min(self.radius) / steepness;
        self.step.iter_mut().for_each(|x| *x *= scale);
        if cauchy < self.radius && newton.is_finite() {
            let onwards = || self.newton.iter().zip(&self.step).map(|(to, from)| to - from);
            let distance = self.length(onwards());
            let products = onwards().zip(&self.step).zip(&self.scales);
            let along: f64 = products.map(|((x, y), scale)| x * scale / distance * y * scale).sum();
            let room = (self.radius - cauchy) * (self.radius + cauchy);
            let share = room / (along + (along * along + room).sqrt()) / distance;
            self.step.iter_mut().zip(&self.newton).for_each(|(x, to)| *x += share * (to - *x));
        }
        self.step.iter().all(|x| x.is_finite())
    }

    /// Takes the step if the `results` at its end are better, and sets the next radius.
    fn judge_step(&mut self, results: &[Lanes], lane: usize) {
        let before = self.residual();
        let gain = |after: f64| 1.0 - (after / before) * (after / before);
        let expected = gain(norm(self.predicted().zip(&self.results).map(|(x, f)| x + f)));
        let actual = gain(norm(results[..self.position.len()].iter().map(|f| f[lane])));
        let share =
            if is_finite(results, lane) && expected > 0.0 { actual / expected } else { 0.0 };
        let old_length = self.length(self.step.iter().copied());
        if share >= ACCEPTABLE {
            self.position.iter_mut().zip(&self.step).for_each(|(x, step)| *x += step);
            self.adopt(results, lane);
        }
        // The scales may have grown, and the radius must not shrink by that.
        let length = self.length(self.step.iter().copied());
        self.radius = match self.radius * (length / old_length) {
            radius if share >= GOOD => radius.max(2.0 * length),
            radius if share >= FAIR => radius,
            _ => 0.5 * length,
        };
    }
}

fn norm(vector: impl Iterator<Item = f64>) -> f64 {
    vector.map(|x| x * x).sum::<f64>().sqrt()
}

fn is_finite(vector: &[Lanes], lane: usize) -> bool {
    vector.iter().all(|x| x[lane].is_finite())
}

fn refill(vector: &mut Vec<f64>, values: impl Iterator<Item = f64>) {
    vector.clear();
    vector.extend(values);
}
