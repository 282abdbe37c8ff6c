//! Which rejections cast doubt on a run, and what to say of them.

use crate::words::{count, grouped, shortened};

/// With fewer rejections than this for each transition, the chains are seldom within reach of the
/// rejected points, so those can hide little mass and cost little time.
const FREQUENT: f64 = 1e-3;

/// A message shows this many statements.
const SHOWN: usize = 3;
const LONGEST_MESSAGE: usize = 500;

/// The points that one statement of a model rejected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// The statement, and its message for one of the points.
    pub message: String,
    /// How many points.
    pub count: u64,
    /// Whether they ended Hamiltonian trajectories, rather than being blind proposals.
    pub ends_trajectories: bool,
    /// Whether the computation broke down there, rather than finding that they have no mass.
    pub is_breakdown: bool,
}

/// What a run's rejections come to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RejectionReport {
    /// Whether it is a warning, rather than a note.
    pub casts_doubt: bool,
    /// The statements, how often each rejected, and what to do.
    pub message: String,
}

impl RejectionReport {
    /// Judges the rejections of so many `transitions` after warm-up, if there were any.
    pub fn of_sampling(rejections: &[Rejection], transitions: u64) -> Option<Self> {
        let is_frequent = |kind: fn(&Rejection) -> bool| {
            let of_kind = rejections.iter().filter(|one| kind(one));
            of_kind.map(|one| one.count).sum::<u64>() as f64 > FREQUENT * transitions as f64
        };
        // A trajectory follows the posterior, so even one breakdown lies where there is mass.
        let breaks_down = is_frequent(|one| one.is_breakdown)
            || rejections.iter().any(|one| one.is_breakdown && one.ends_trajectories);
        let has_wall = is_frequent(|one| one.ends_trajectories);
        let advice = if breaks_down {
            "Where the density cannot be computed it counts as zero, which may cut off part of the \
             posterior. Work on the log scale, allow a solver more steps, or declare bounds that \
             keep the parameters away; a point that is meant to have no mass should be rejected, \
             or given a log density of minus infinity."
        } else if has_wall {
            "The posterior is cut off at this wall, which no gradient shows and no step size \
             avoids, so the chains may explore the region beside it poorly. If the wall is not \
             meant, mend the statement. If it is, declare it as a constraint of the parameters, or \
             transform them so that it cannot be reached."
        } else {
            "The draws are those of the posterior without such points."
        };
        let during = format!("in {}", count(transitions as usize, "transition"));
        let message = format!("{} {advice}", describe(rejections, &during)?);
        Some(Self { casts_doubt: breaks_down || has_wall, message })
    }

    /// Tells of rejections that ended with warm-up, if there were any.
    pub fn of_warmup(rejections: &[Rejection]) -> Option<Self> {
        Some(Self { casts_doubt: false, message: describe(rejections, "in warm-up only")? })
    }
}

/// The total and the gravest statements.
fn describe(rejections: &[Rejection], during: &str) -> Option<String> {
    let mut sorted: Vec<&Rejection> = rejections.iter().collect();
    sorted
        .sort_by_key(|one| std::cmp::Reverse((one.is_breakdown, one.ends_trajectories, one.count)));
    let message = |one: &Rejection| shortened(one.message.trim_end_matches('.'), LONGEST_MESSAGE);
    let statements = match sorted[..] {
        [] => return None,
        [only] => message(only),
        _ => {
            let each =
                |one: &&Rejection| format!("about {} by {}", grouped(one.count), message(one));
            let rest = (sorted.len() > SHOWN).then(|| "and the rest by other statements".into());
            sorted.iter().take(SHOWN).map(each).chain(rest).collect::<Vec<_>>().join("; ")
        }
    };
    let total = count(rejections.iter().map(|one| one.count as usize).sum(), "point");
    Some(format!("The model rejected {total} {during}: {statements}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn walls_in_trajectories_and_breakdowns_within_reach_cast_doubt() {
        let casts_doubt = |count, ends_trajectories, is_breakdown| {
            let one = Rejection { message: "no".into(), count, ends_trajectories, is_breakdown };
            RejectionReport::of_sampling(&[one], 10_000).unwrap().casts_doubt
        };
        assert!(casts_doubt(11, true, false) && !casts_doubt(10, true, false));
        assert!(casts_doubt(11, false, true) && !casts_doubt(10, false, true));
        assert!(casts_doubt(1, true, true) && !casts_doubt(50_000, false, false));
        assert_eq!(RejectionReport::of_sampling(&[], 10_000), None);
    }
}
