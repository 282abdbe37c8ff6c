//! A target's evaluator, seen through a whitening.

use super::warmup::policy::whitening as policy;
use crate::lanes::{Lanes, Mask};
use crate::target::whitening::Transport;
use crate::target::{Evaluator, Fault};

/// A transport, with room for the target's own point.
pub struct Whitened<'a> {
    transport: Box<dyn Transport + 'a>,
    own: Vec<Lanes>,
    /// The magnification of rounding beyond which a point is rejected, while exploring.
    ceiling: Option<Lanes>,
}

impl<'a> Whitened<'a> {
    /// For `dim` coordinates that move.
    pub fn new(transport: Box<dyn Transport + 'a>, dim: usize) -> Self {
        Self { transport, own: vec![Lanes::ZERO; dim], ceiling: None }
    }

    /// Climbs and scouts go far out, where the precision is singular but for rounding, and would
    /// take the noise there for a peak. While exploring, points that are far worse in that than the
    /// last one are rejected.
    pub(super) fn explore(&mut self, is_exploring: bool) {
        let ceiling = |usual: f64| (policy::NOISIER * usual).max(policy::NOISY);
        self.ceiling = is_exploring.then(|| {
            // Pulling back has used up the factor.
            let mut last = self.own.clone();
            self.transport.inverse(&mut last);
            self.transport.magnification().map(ceiling)
        });
    }

    /// A Jacobian that has overflowed rejects the point, whatever its sign.
    fn total(&self, log_density: Lanes, log_jacobian: Lanes) -> Lanes {
        let excess = self.ceiling.map(|ceiling| (self.transport.magnification(), ceiling));
        Lanes::from_fn(|lane| {
            let is_noisy = excess.is_some_and(|(found, ceiling)| found[lane] > ceiling[lane]);
            let is_valid = log_jacobian[lane].is_finite() && !is_noisy;
            if is_valid { log_density[lane] + log_jacobian[lane] } else { f64::NAN }
        })
    }

    /// The target's own point, and the log Jacobian.
    pub fn own(&mut self, white: &[Lanes]) -> (&[Lanes], Lanes) {
        let log_jacobian = self.transport.forward(white, &mut self.own);
        (&self.own, log_jacobian)
    }

    /// The same for one point.
    pub fn own_point(&mut self, white: &[f64]) -> Vec<f64> {
        let white: Vec<Lanes> = white.iter().copied().map(Lanes::splat).collect();
        self.own(&white).0.iter().map(|x| x[0]).collect()
    }

    /// See [`Transport::inverse`].
    pub fn whiten(&mut self, point: &mut [Lanes]) {
        self.transport.inverse(point);
    }

    /// See [`Transport::pull_back`].
    pub fn pull_back(&mut self, gradient: &mut [Lanes]) {
        self.transport.pull_back(gradient);
    }

    /// The density of the whitened coordinates.
    pub fn log_density(
        &mut self,
        target: &mut dyn Evaluator,
        white: &[Lanes],
        active: Mask,
    ) -> Result<Lanes, Fault> {
        let (own, log_jacobian) = self.own(white);
        let log_density = target.log_density(own, active)?;
        Ok(self.total(log_density, log_jacobian))
    }

    /// The same with its gradient.
    pub fn gradient(
        &mut self,
        target: &mut dyn Evaluator,
        white: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let (own, log_jacobian) = self.own(white);
        let log_density = target.gradient(own, active, gradient)?;
        let total = self.total(log_density, log_jacobian);
        self.pull_back(gradient);
        Ok(total)
    }
}
