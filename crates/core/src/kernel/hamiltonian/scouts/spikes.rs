//! Looks for a narrow peak among the chains' own draws, whose basin is too small for a scout.

use super::group::Scouts;
use crate::kernel::chains::lane_of;
use crate::kernel::dynamics::Point;
use crate::kernel::hamiltonian::report::Finding;
use crate::kernel::shape::Shape;
use crate::kernel::warmup::policy::{atlas, scouts as policy};
use crate::kernel::warmup::{Climber, Climbers};
use crate::lanes::{LANES, Mask};
use crate::target::Fault;

impl Scouts<'_> {
    /// Tries many points of home, and climbs from each lane's steepest if it is far too steep for
    /// home. Only a cheap target in few dimensions is worth that.
    pub fn comb(&mut self, lanes: Mask) -> Result<Vec<(usize, Finding)>, Fault> {
        let (dim, settings) = (self.home.centre.len(), self.settings);
        let is_worthwhile = dim <= policy::COMBED_DIMENSIONS
            && settings.may_jump()
            && settings.target.gradient_cost().is_some();
        if !is_worthwhile {
            return Ok(Vec::new());
        }
        let count =
            policy::TEETH.min((policy::COMBING_WORK / self.pool.step_cost(settings)) as usize);
        let (shape, mut streams) = (Shape::lanes(dim), self.streams.clone());
        let (mut point, mut offset, mut force) =
            (Point::zeros(shape), shape.zeros(), shape.zeros());
        let (mut climbers, mut steepest) =
            (Climbers::new(dim), [atlas::REACH.of(dim) as f64; LANES]);
        for _ in 0..count {
            for lane in lanes.iter() {
                streams[lane].fill_normal(offset.iter_mut().map(|x| &mut x[lane]));
            }
            let density = self.evaluate(&mut point, &offset, lanes, &mut force)?;
            for lane in lanes.iter().filter(|&lane| density[lane].is_finite()) {
                let square: f64 = lane_of(&force, lane).map(|slope| slope * slope).sum();
                if square > steepest[lane] {
                    steepest[lane] = square;
                    let reach = square.sqrt().recip().min(policy::FIRST_STEP_ON_A_SPIKE);
                    let start = lane_of(&offset, lane).collect();
                    climbers.lanes[lane] = Some(Climber::new(start, reach, f64::INFINITY));
                }
            }
        }
        let mut findings = Vec::new();
        while climbers.active().any() {
            climbers
                .advance(|offset, lanes, force| self.evaluate(&mut point, offset, lanes, force))?;
            for (lane, slot) in climbers.lanes.iter_mut().enumerate() {
                let ended = slot.take_if(|climber| climber.has_ended(policy::MOST_TRIALS));
                let top = ended.filter(Climber::has_converged);
                findings.extend(top.map(|top| (lane, Finding::Top(self.place(top.position())))));
            }
        }
        Ok(findings)
    }
}
