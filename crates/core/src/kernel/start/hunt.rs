//! Trying points until one will do.

use super::course::{Course, ROUND};
use super::trial::{Finding, Judge, Trial};
use crate::kernel::chains::lane_of;
use crate::kernel::warmup::policy::climb::CLIFF;
use crate::lanes::{LANES, Mask, SimdLevel};
use crate::target::{Fault, LaneTarget};

/// Mending takes a compilation and a search, so it is tried once: after a round of random points, or
/// after so many where the judge has made repairs of its own.
const REPAIRED_WITH_INTEGERS: usize = 3;

/// A point that was tried.
pub struct Site {
    pub coordinates: Vec<f64>,
    pub state: Vec<f64>,
    pub density: f64,
    pub work: f64,
    pub bad_slope: Option<usize>,
}

/// One lane's search.
#[derive(Default)]
pub struct Hunter {
    course: Course,
    pub tries: usize,
    pub found: Option<Site>,
    /// The point that best shows why none would do.
    pub witness: Option<Site>,
}

/// Where and for how long to search.
pub struct Ground<'a> {
    /// The origin, if empty.
    pub centre: &'a [f64],
    pub radius: f64,
    pub rounds: usize,
    /// The lanes whose candidates are all alike, and so get one try with no cap.
    pub fixed: Mask,
    /// What may mend a candidate.
    pub target: Option<&'a dyn LaneTarget>,
    pub simd: SimdLevel,
}

pub fn hunt(
    judge: &mut dyn Judge,
    trial: &mut Trial,
    ground: &Ground<'_>,
    mut lanes: Mask,
) -> Result<[Hunter; LANES], Fault> {
    let mut hunters: [Hunter; LANES] = Default::default();
    trial.attempt = 0;
    while lanes.any() {
        for lane in lanes.iter() {
            let course = &hunters[lane].course;
            let radius = ground.radius * course.scale();
            for (place, x) in trial.coordinates.iter_mut().enumerate() {
                let offset = radius * (2.0 * trial.streams[lane].uniform() - 1.0);
                x[lane] = ground.centre.get(place).unwrap_or(&0.0) + offset;
            }
            trial.limit[lane] =
                if ground.fixed.contains(lane) { f64::INFINITY } else { course.cap() };
        }
        let finding = judge.judge(trial, lanes)?;
        if trial.attempt == if judge.draws() { REPAIRED_WITH_INTEGERS } else { ROUND } {
            lanes &= !repair(judge, trial, ground, lanes, &finding, &mut hunters)?;
        }
        for lane in lanes.iter() {
            let hunter = &mut hunters[lane];
            let is_content = hunter.consider(trial, &finding, lane);
            let is_over = ground.fixed.contains(lane) || hunter.course.rounds == ground.rounds;
            lanes.set(lane, !is_content && !is_over);
        }
        trial.attempt += 1;
    }
    Ok(hunters)
}

/// Has the target mend the candidates without a density. Returns the lanes that have a start then.
fn repair(
    judge: &mut dyn Judge,
    trial: &mut Trial,
    ground: &Ground<'_>,
    lanes: Mask,
    finding: &Finding,
    hunters: &mut [Hunter; LANES],
) -> Result<Mask, Fault> {
    let is_broken =
        |lane| !finding.density[lane].is_finite() && finding.work[lane] <= trial.limit[lane];
    let broken = lanes & Mask::from_fn(is_broken);
    let Some(target) = ground.target.filter(|_| broken.any()) else { return Ok(Mask::NONE) };
    let mut state = finding.state.clone();
    let mended = target.repair(ground.simd, &mut state, &trial.given, broken, &mut trial.streams);
    if mended.is_empty() {
        return Ok(mended);
    }
    let given = std::mem::replace(&mut trial.given, state);
    let finding = judge.judge(trial, mended);
    trial.given = given;
    let (finding, mut started) = (finding?, Mask::NONE);
    for lane in mended.iter() {
        // The course must not advance twice for one attempt.
        let mut hunter = Hunter::default();
        started.set(lane, hunter.consider(trial, &finding, lane));
        hunters[lane].found = hunter.found.or(hunters[lane].found.take());
    }
    Ok(started)
}

impl Hunter {
    /// Takes in a candidate, and says whether the search has succeeded.
    fn consider(&mut self, trial: &Trial, finding: &Finding, lane: usize) -> bool {
        let (density, work) = (finding.density[lane], finding.work[lane]);
        let bad_slope = finding.bad_slope[lane].filter(|_| density.is_finite());
        let site = || Site {
            coordinates: lane_of(&trial.coordinates, lane).collect(),
            state: lane_of(&finding.state, lane).collect(),
            density,
            work,
            bad_slope,
        };
        self.tries += 1;
        let overran = work > trial.limit[lane];
        if !overran && density.is_finite() && bad_slope.is_none() {
            if density > CLIFF {
                self.found = Some(site());
                return true;
            }
            self.found.get_or_insert_with(site);
        } else if !overran {
            // On a cliff, the gradient may only have overflowed.
            let says_more = |old: &Site| {
                bad_slope.is_some() && (old.bad_slope.is_none() || old.density < CLIFF)
            };
            if self.witness.as_ref().is_none_or(says_more) {
                self.witness = Some(site());
            }
        }
        self.course.pass(overran) && self.found.is_some()
    }
}
