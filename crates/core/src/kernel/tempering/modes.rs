//! The modes that a pilot's scouts and the ladder have found.
//!
//! No rung leads into a spike, whose mass vanishes at any power below 1. So the target's rung also
//! jumps between the modes that scouts have charted.

use mcmc_numerics::linear::mean;
use serde::{Deserialize, Serialize};

use super::census::{Census, Visit, positions};
use super::rung::Moved;
use super::{Tempering, policy};
use crate::algorithm::{Choice, Evaluations, Notice, Setup, Tuning};
use crate::kernel::chains::Chains;
use crate::kernel::dynamics::{Point, Trees};
use crate::kernel::hamiltonian::{Atlas, Chart, Pilot, Traveller};
use crate::kernel::metric::Metric;
use crate::kernel::shape::Shape;
use crate::kernel::warmup::{Parameters, jumps_between};
use crate::lanes::{LANES, Lanes};
use crate::random::Stream;
use crate::target::{Fault, LaneTarget};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Modes {
    pilot: Pilot,
    /// Every known mode once warm-up is over, the heaviest first, or none if there is only one.
    pub all: Atlas,
    notices: Vec<Notice>,
    /// What the last meeting evaluated.
    pub evaluations: Evaluations,
}

impl Modes {
    pub fn scout(&mut self, kernel: &Tempering<'_>, setup: &Setup) {
        self.pilot = Pilot::run(kernel.target, &kernel.starts, policy::COLD_DEPTH, setup);
        self.evaluations += self.pilot.evaluations;
    }

    /// Those to jump between, if there are several.
    pub fn charted(&self) -> Option<&Atlas> {
        (self.pilot.atlas.charts().len() > 1).then_some(&self.pilot.atlas)
    }

    /// Tells the modes of the last round's `visits` apart, and warns of one that they lack.
    pub fn conclude(&mut self, target: &dyn LaneTarget, setup: &Setup, visits: Vec<&Visit>) {
        if visits.is_empty() || target.dim() == 0 {
            return;
        }
        let parameters = |points: &[&[f64]]| Parameters::of(target, points, setup.simd);
        let points = Vec::from_iter(visits.iter().map(|visit| &visit.position[..]));
        let first = setup.chains.start..setup.chains.start + 1;
        let mut census = Census::new(Chains::new(target, setup, &first), target.dim(), visits);

        let (mut missed, home) = std::mem::take(&mut self.pilot.left_out);
        missed.forget_traps();
        missed.forget_reached(|mode| {
            let (position, log_density) = (mode.region.state.clone(), mode.region.log_density);
            census.reaches(&Visit { position, log_density })
        });
        self.notices.extend(missed.notice(&home, &points, parameters));

        self.all = self.with_groups(&census.groups(), points.len());
        self.evaluations += census.chains.evaluations;
        if !self.all.charts().is_empty() {
            let centres = self.all.charts().iter().map(|chart| &chart.centre[..]);
            let heaviest = points.iter().copied().filter(|point| self.all.likeliest(point) == 0);
            let places = parameters(&centres.chain(heaviest).collect::<Vec<_>>());
            self.notices.push(jumps_between(self.all.shares(), false, &places));
        }
    }

    /// The pilot's modes, and the other `groups` among so many draws if they can be recognised.
    fn with_groups(&self, groups: &[Vec<&Visit>], draws: usize) -> Atlas {
        let known = self.charted().cloned().unwrap_or_default();
        let is_known = |visit: &&Visit| known.charts().iter().any(|one| one.holds(&visit.position));
        let new = Vec::from_iter(groups.iter().filter(|group| !group.iter().any(is_known)));
        let in_new: usize = new.iter().map(|group| group.len()).sum();
        let scaled = |(chart, share): (&Chart, &f64)| Chart {
            log_mass: libm::log(share * (draws - in_new) as f64),
            ..chart.clone()
        };
        let mut charts = charts_of(&new);
        charts.extend(known.charts().iter().zip(known.shares()).map(scaled));
        let unsorted = Atlas::new(charts.clone());
        let recognised = |(label, group): (usize, &&Vec<&Visit>)| {
            group.iter().filter(|visit| unsorted.likeliest(&visit.position) == label).count()
        };
        let recognised: usize = new.iter().enumerate().map(recognised).sum();
        let unknown = if known.charts().is_empty() { draws } else { in_new };
        if charts.len() < 2 || (recognised as f64) < policy::LEAST_RECOGNISED * unknown as f64 {
            return known;
        }
        charts.sort_by(|a, b| b.log_mass.total_cmp(&a.log_mass));
        Atlas::new(charts)
    }

    pub fn describe(&self, mut tuning: Tuning) -> Tuning {
        tuning.notices.extend(self.notices.iter().cloned());
        match self.all.shares() {
            [] => tuning,
            shares => tuning.with("mode_shares", Choice::Numbers(shares.to_vec())),
        }
    }
}

/// Charts that only tell modes apart. A small group borrows one draw's worth of the usual spread.
fn charts_of(groups: &[&Vec<&Visit>]) -> Vec<Chart> {
    let moments = |group: &&Vec<&Visit>| {
        let draws = positions(group[0].position.len(), group.iter().copied());
        (group.len() as f64, draws.column_means(), draws.centred().column_squares())
    };
    let all = Vec::from_iter(groups.iter().map(moments));
    let chart = |(count, centre, squares): &(f64, Vec<f64>, Vec<f64>)| {
        let usual = |place: usize| mean(all.iter().map(|(count, _, sums)| sums[place] / count));
        let scales = (0..centre.len()).map(|at| ((squares[at] + usual(at)) / count).sqrt());
        let metric = Metric::diagonal(scales.collect());
        Chart { centre: centre.clone(), metric, step_size: 0.0, log_mass: libm::log(*count) }
    };
    all.iter().map(chart).collect()
}

/// A jump from where a local move ended, and a transition that suits the mode where it lands.
pub(super) fn travel(
    atlas: &Atlas,
    chains: &mut Chains<'_>,
    (position, moved): (&mut [Lanes], &Moved),
    streams: &mut [Stream; LANES],
) -> Result<Moved, Fault> {
    let shape = Shape::lanes(position.len());
    let (mut point, mut trees) = (Point::zeros(shape), Trees::new(shape));
    point.parts().0.copy_from_slice(position);
    point.log_density = moved.log_density;
    let mut traveller = Traveller::new(atlas, 0, shape, chains.simd, chains.active);
    traveller.jump(chains, &mut point, streams)?;
    let nuts = (&mut trees, policy::COLD_DEPTH, &traveller.step_size());
    traveller.wander(chains, nuts, &mut point, streams)?;
    position.copy_from_slice(point.position());
    // The rung's one step size cannot suit every mode, nor a chart's one that scouts have missed.
    let diverged = trees.transition.diverged();
    let diverged = Lanes::from_fn(|lane| diverged[lane].min(moved.diverged[lane]));
    Ok(Moved { log_density: point.log_density, diverged })
}
