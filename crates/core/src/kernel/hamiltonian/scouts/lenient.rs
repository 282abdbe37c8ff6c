//! The target as scouts see it.

use crate::kernel::warmup::policy::scouts as policy;
use crate::lanes::{LANES, Lanes, Mask};
use crate::random::Stream;
use crate::target::{Evaluator, Fault};

/// Scouts go where no chain would, so a fault or an endless evaluation there only rejects the point.
pub(in crate::kernel::hamiltonian) struct Lenient<'a> {
    evaluator: &'a mut dyn Evaluator,
    usual_work: Lanes,
}

impl<'a> Lenient<'a> {
    /// Caps the work by what it is at `home`.
    pub fn new(
        evaluator: &'a mut dyn Evaluator,
        home: &[Lanes],
        lanes: Mask,
    ) -> Result<Self, Fault> {
        evaluator.limit_work(Some(crate::work::UNLIMITED));
        evaluator.gradient(home, lanes, &mut home.to_vec())?;
        let usual_work = evaluator.work().map(|work| work.max(policy::TRIFLING_WORK));
        evaluator.limit_work(Some(usual_work.map(|work| policy::SLOWEST * work)));
        Ok(Self { evaluator, usual_work })
    }

    /// What the last evaluation cost in a lane, in evaluations at home.
    pub fn cost(&self, lane: usize) -> f64 {
        (self.evaluator.work()[lane] / self.usual_work[lane]).clamp(1.0, policy::SLOWEST)
    }
}

impl Drop for Lenient<'_> {
    fn drop(&mut self) {
        self.evaluator.limit_work(None);
    }
}

impl Evaluator for Lenient<'_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        self.gradient(position, active, &mut position.to_vec())
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        mut active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let density = loop {
            match self.evaluator.gradient(position, active, gradient) {
                Ok(density) => break density,
                Err(fault) if active.contains(fault.lane) => active.set(fault.lane, false),
                Err(fault) => return Err(fault),
            }
        };
        Ok(Lanes::from_fn(
            |lane| if active.contains(lane) { density[lane] } else { f64::NEG_INFINITY },
        ))
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        self.evaluator.outputs(position, active, streams, out)
    }
}
