//! Newton's method without derivatives, for one chain.
//!
//! Differences are taken along axes that each sweep makes conjugate and one standard deviation
//! long, so no scale or correlation matters for long. The axes end as a normal approximation.

use mcmc_numerics::linear::{Matrix, add_scaled, dot};
use serde::{Deserialize, Serialize};

use super::mixture::Component;
use super::policy::climb as policy;
use crate::kernel::warmup::longest;
use crate::target::Fault;

/// A log density that is finite or negative infinity.
pub(super) type Height<'a> = dyn FnMut(&[f64]) -> Result<f64, Fault> + 'a;

#[derive(Serialize, Deserialize)]
pub(super) struct Climb {
    point: Vec<f64>,
    height: f64,
    /// One in each row.
    axes: Matrix,
    sweeps: u32,
    /// The sweeps since the mass last grew.
    idle: u32,
    last_gain: f64,
    /// Whether the last step gained what the axes promised.
    is_trusted: bool,
    /// The place with the most mass so far, which is its weight. The highest may be a funnel's neck.
    pub peak: Option<Component>,
    pub is_over: bool,
}

/// The differences along one axis.
struct Section {
    step: Vec<f64>,
    /// The step, in standard deviations.
    length: f64,
    ahead: f64,
    behind: f64,
}

fn moved(point: &[f64], factor: f64, step: &[f64]) -> Vec<f64> {
    point.iter().zip(step).map(|(x, step)| x + factor * step).collect()
}

impl Climb {
    pub fn new(point: Vec<f64>, height: f64) -> Self {
        let axes = Component::unit(point.clone()).factor;
        let (last_gain, is_trusted, is_over) = (f64::INFINITY, false, false);
        Self { point, height, axes, sweeps: 0, idle: 0, last_gain, is_trusted, peak: None, is_over }
    }

    /// The most calls that a sweep usually takes.
    pub fn sweep_calls(dim: usize) -> u64 {
        (dim * (dim + 3) / 2 + 2) as u64
    }

    pub fn sweep(&mut self, height: &mut Height<'_>) -> Result<(), Fault> {
        let sections = (0..self.point.len()).map(|axis| self.measure(axis, height));
        let sections = sections.collect::<Result<Vec<_>, _>>()?;
        let slope = |one: &Section| (one.ahead - one.behind) / (2.0 * one.length);
        let mut slopes: Vec<f64> =
            sections.iter().map(slope).map(|s| if s.is_finite() { s } else { 0.0 }).collect();
        self.weigh();
        self.sweeps += 1;
        let is_conjugate = self.sweeps > 2 && (self.is_trusted || self.last_gain < policy::NEAR[1]);
        self.is_over = (is_conjugate && dot(&slopes, &slopes) / 2.0 < policy::NEAR[0])
            || self.idle >= policy::PATIENCE
            || self.sweeps >= policy::MOST_SWEEPS;
        if self.is_over {
            return Ok(());
        }
        // Correlations at a random start are not worth their calls.
        if self.sweeps > 1 && !self.is_trusted {
            self.rotate(&sections, &mut slopes, height)?;
        }
        self.step(&sections, &slopes, height)
    }

    /// Gives an axis the length of a standard deviation.
    fn measure(&mut self, axis: usize, height: &mut Height<'_>) -> Result<Section, Fault> {
        let reach = policy::BEND.max(policy::RELATIVE_BEND * self.height.abs()).sqrt();
        let (axis, mut tries, mut has_shrunk) = (self.axes.row_mut(axis), 0, false);
        loop {
            let step: Vec<f64> = axis.iter().map(|x| reach * x).collect();
            let ahead = height(&moved(&self.point, 1.0, &step))?;
            let behind = height(&moved(&self.point, -1.0, &step))?;
            let bend = ((self.height - ahead) + (self.height - behind)).abs();
            let wanted = if bend.is_finite() { reach / bend.sqrt() } else { policy::RETREAT };
            // Between a plateau and a cliff, a length would swing for ever.
            let growth = if has_shrunk { policy::MISFIT } else { policy::FACTORS[1] };
            let factor =
                wanted.clamp(policy::FACTORS[0], growth).min(policy::LONGEST / longest(axis));
            axis.iter_mut().for_each(|x| *x *= factor);
            (tries, has_shrunk) = (tries + 1, has_shrunk || factor < 1.0);
            let fits = (1.0 / policy::MISFIT..policy::MISFIT).contains(&factor);
            if fits || tries == policy::TRIES {
                return Ok(Section { step, length: reach / factor, ahead, behind });
            }
        }
    }

    fn weigh(&mut self) {
        let mut here = Component::from_axes(self.point.clone(), &self.axes);
        here.log_weight = self.height + here.log_volume;
        let best = self.peak.as_ref().map_or(f64::MIN, |peak| peak.log_weight);
        self.idle = if here.log_weight > best + policy::PROGRESS { 0 } else { self.idle + 1 };
        if here.log_weight > best - policy::PROGRESS && here.log_weight.is_finite() {
            self.peak = Some(here);
        }
    }

    /// Makes the axes conjugate, and takes the `slopes` along.
    fn rotate(
        &mut self,
        sections: &[Section],
        slopes: &mut Vec<f64>,
        height: &mut Height<'_>,
    ) -> Result<(), Fault> {
        let mut curvature = Matrix::zeros(slopes.len(), slopes.len());
        for (i, one) in sections.iter().enumerate() {
            let beside = moved(&self.point, 1.0, &one.step);
            curvature.row_mut(i)[i] =
                if one.ahead + one.behind > 2.0 * self.height { -1.0 } else { 1.0 };
            for (j, other) in sections[..i].iter().enumerate() {
                let corner = height(&moved(&beside, 1.0, &other.step))?;
                let twist = (one.ahead - corner) + (other.ahead - self.height);
                let entry =
                    if twist.is_finite() { twist / (one.length * other.length) } else { 0.0 };
                (curvature.row_mut(i)[j], curvature.row_mut(j)[i]) = (entry, entry);
            }
        }
        let (values, vectors) = curvature.eigen();
        if values.iter().all(|value| value.is_finite()) {
            let length = |value: &f64| value.abs().max(policy::LEAST_CURVATURE).sqrt().recip();
            let turn = vectors.scale_rows(values.iter().map(length));
            self.axes = turn.times_transpose(&self.axes.transposed());
            *slopes = turn.rows().map(|row| dot(row, slopes)).collect();
        }
        Ok(())
    }

    /// Moves to the highest point of a search along Newton's step, or of the `sections`.
    fn step(
        &mut self,
        sections: &[Section],
        slopes: &[f64],
        height: &mut Height<'_>,
    ) -> Result<(), Fault> {
        let mut step = vec![0.0; slopes.len()];
        self.axes.rows().zip(slopes).for_each(|(axis, &slope)| add_scaled(&mut step, slope, axis));
        let (promise, mut length) = (dot(slopes, slopes) / 2.0, 1.0);
        let mut reached = height(&moved(&self.point, length, &step))?;
        let is_as_promised = (reached - self.height - promise).abs() < policy::TRUST * promise;
        let factor = if reached - self.height > promise { 2.0 } else { policy::RETREAT };
        for _ in 0..if is_as_promised { 0 } else { policy::TRIES } {
            let further = height(&moved(&self.point, length * factor, &step))?;
            if further <= reached && reached > self.height {
                break;
            }
            (length, reached) = (length * factor, further);
        }
        let mut best = (self.height, 0.0, &step);
        let probes = sections
            .iter()
            .flat_map(|one| [(one.ahead, 1.0, &one.step), (one.behind, -1.0, &one.step)]);
        for candidate in probes.chain([(reached, length, &step)]) {
            best = if candidate.0 > best.0 { candidate } else { best };
        }
        (self.is_trusted, self.last_gain) =
            (is_as_promised && self.sweeps > 1, best.0 - self.height);
        if best.0 > self.height {
            (self.point, self.height) = (moved(&self.point, best.1, best.2), best.0);
        }
        Ok(())
    }
}
