//! Foresees that a long loop will pass a limit, so that the refusal need not wait until it has.

use mcmc_graph::Graph;

use super::MAX_WORK;

const LIMITS: [(u64, &str); 2] = [(MAX_WORK, "steps"), (Graph::MAX_OPERANDS as u64, "operands")];

/// A pace is believed only once the latest turns have used this share of a limit...
const TELLING_SHARE: f64 = 0.025;

/// ...and would pass it this many times over, since the turns of triangular loops get shorter.
const MARGIN: f64 = 4.0;

/// What a loop had used when its turns last reached a power of two.
#[derive(Default)]
pub(super) struct Pace {
    turns: u64,
    used: Option<[u64; 2]>,
}

impl Pace {
    /// Counts a turn, and says which limit the turns that are `left` would pass.
    #[inline]
    pub fn foresee(&mut self, work: u64, left: f64) -> Option<String> {
        self.turns += 1;
        if self.turns < 4 || !self.turns.is_power_of_two() {
            return None;
        }
        let used = [work, Graph::operands_held() as u64];
        let before = self.used.replace(used)?;
        LIMITS.iter().enumerate().find_map(|(at, &(limit, unit))| {
            let share = used[at].saturating_sub(before[at]) as f64 / limit as f64;
            let ahead = share * left / (self.turns / 2) as f64;
            (share >= TELLING_SHARE && ahead > MARGIN).then(|| {
                format!("at its pace, this loop needs {ahead:.0} times the limit of {limit} {unit}")
            })
        })
    }
}
