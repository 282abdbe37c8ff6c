//! One chain's search for peaks: a climb from its start, and then its scouts' from afar.

use serde::{Deserialize, Serialize};

use super::climb::{Climb, Height};
use super::policy::scouts as policy;
use super::pool::Report;
use crate::random::Stream;
use crate::target::{Fault, LaneTarget};

#[derive(Serialize, Deserialize)]
pub(super) struct PeakSearch {
    own: Climb,
    scout: Option<Climb>,
    /// The calls that scouts may still make.
    budget: u64,
    stream: Stream,
}

impl PeakSearch {
    pub fn new(target: &dyn LaneTarget, own: Climb, stream: Stream) -> Self {
        let free = target.gradient_cost().map_or(0, |cost| policy::FREE_WORK / cost.max(1) as u64);
        Self { own, scout: None, budget: free.clamp(policy::CALLS, policy::MOST_CALLS), stream }
    }

    /// Makes one sweep, if any is left to make.
    pub fn advance(
        &mut self,
        target: &dyn LaneTarget,
        height: &mut Height<'_>,
        report: &mut Report,
    ) -> Result<(), Fault> {
        let Self { own, scout, budget, stream } = self;
        if !own.is_over {
            own.sweep(height)?;
            report.peak.clone_from(&own.peak);
            return Ok(());
        }
        let needed = policy::FEWEST_SWEEPS * Climb::sweep_calls(target.dim());
        let (may_begin, is_spent) = (*budget >= needed, *budget == 0);
        // Scouts go where no chain would, so a fault there only rejects the point.
        let lenient = &mut |point: &[f64]| {
            *budget = budget.saturating_sub(1);
            Ok(height(point).unwrap_or(f64::NEG_INFINITY))
        };
        if scout.is_none() && may_begin {
            let start = far_start(target, stream);
            let height = lenient(&start)?;
            *scout = height.is_finite().then(|| Climb::new(start, height));
        }
        if let Some(climb) = scout {
            // One that has outgrown its chain's peak is on to something, and may finish.
            let mass = |climb: &Climb| climb.peak.as_ref().map_or(f64::MIN, |peak| peak.log_weight);
            if is_spent && mass(climb) < mass(own) {
                *scout = None;
                return Ok(());
            }
            climb.sweep(lenient)?;
        }
        report.finds.extend(scout.take_if(|climb| climb.is_over).and_then(|climb| climb.peak));
        Ok(())
    }
}

fn far_start(target: &dyn LaneTarget, stream: &mut Stream) -> Vec<f64> {
    let [least, most] = policy::RADII;
    let radius = least * libm::pow(most / least, stream.uniform());
    let mut point =
        Vec::from_iter((0..target.dim()).map(|_| radius * (2.0 * stream.uniform() - 1.0)));
    target.draw_from_prior(stream, &mut point);
    point
}
