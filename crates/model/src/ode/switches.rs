//! The times at which a system's [marks](super::marks) change. Steps end there.

use mcmc_numerics::lanes::{LANES, Lanes, Mask};
use mcmc_numerics::work;

use super::equations::Equations;

/// Further switches are left to the control of errors.
const MOST_SWITCHES: usize = 100_000;
/// Switches this close, as a share of the whole span, may be the same one or rounding noise.
const CLOSE: f64 = 1e-9;
/// After so many of those in a row, the search skips ahead by ever longer strides.
const MOST_CLOSE: i32 = 8;

/// The last time at which a step may be evaluated, and the time at which the next one begins.
type Switch = [f64; 2];

#[derive(Default)]
pub struct Switches {
    found: [Vec<Switch>; LANES],
    /// The span for which each lane's are known, if no parameter moves them.
    known: [Option<[f64; 2]>; LANES],
    passed: [usize; LANES],
}

impl Switches {
    /// Finds them by bisection, from the time of `point` to `last`.
    pub fn find(
        &mut self,
        equations: &mut dyn Equations,
        point: &mut [Lanes],
        last: Lanes,
        lanes: Mask,
    ) {
        let first = point[0];
        let span = |lane: usize| [first[lane], last[lane]];
        let mut searching = lanes & Mask::from_fn(|lane| self.known[lane] != Some(span(lane)));
        self.passed = [0; LANES];
        for lane in searching.iter() {
            self.found[lane].clear();
            self.known[lane] = Some(span(lane));
        }
        let mut digests = |time: Lanes, lanes: Mask| {
            point[0] = time;
            let pieces = equations.pieces(point, lanes);
            let moving = lanes.iter().filter(|&lane| !pieces[lane].is_fixed);
            moving.for_each(|lane| self.known[lane] = None);
            pieces.map(|piece| piece.digest)
        };

        let (mut from, mut close) = (first, [0; LANES]);
        while searching.any() {
            work::poll();
            let (here, at_last) = (digests(from, searching), digests(last, searching));
            searching &= Mask::from_fn(|lane| here[lane] != at_last[lane]);
            let (mut before, mut after) = (from, last);
            loop {
                let middle = Lanes::from_fn(|lane| halfway(before[lane], after[lane]));
                let open = searching & Mask::from_fn(|lane| middle[lane] > before[lane]);
                if open.is_empty() {
                    break;
                }
                let there = digests(middle, open);
                for lane in open.iter() {
                    let end = if there[lane] == here[lane] { &mut before } else { &mut after };
                    end[lane] = middle[lane];
                }
            }
            for lane in searching.iter() {
                // The time of a step's last stage is rounded, and must not land beyond the switch.
                let margin = 4.0 * f64::EPSILON * from[lane].abs().max(before[lane].abs());
                self.found[lane].push([before[lane] - margin, after[lane]]);
                let reach = CLOSE * (last[lane] - first[lane]);
                let stride = |close: i32| libm::ldexp(reach, (close - MOST_CLOSE).max(0));
                let is_close = after[lane] - from[lane] <= stride(close[lane]);
                close[lane] = if is_close { close[lane] + 1 } else { 0 };
                let skipped = if close[lane] > MOST_CLOSE { stride(close[lane]) } else { 0.0 };
                from[lane] = after[lane] + skipped;
            }
            searching &= Mask::from_fn(|lane| {
                from[lane] < last[lane] && self.found[lane].len() < MOST_SWITCHES
            });
        }
    }

    /// Moves `lanes` past a switch, and returns each lane's next one, or infinities.
    pub fn pass(&mut self, lanes: Mask) -> [Lanes; 2] {
        lanes.iter().for_each(|lane| self.passed[lane] += 1);
        let next = |lane: usize| self.found[lane].get(self.passed[lane]);
        [0, 1].map(|end| Lanes::from_fn(|lane| next(lane).map_or(f64::INFINITY, |at| at[end])))
    }
}

/// The median of the floating-point numbers from `low` to `high`, rounded down.
fn halfway(low: f64, high: f64) -> f64 {
    let rank = |x: f64| i128::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 };
    let middle = (rank(low) + rank(high)) >> 1;
    f64::from_bits(middle.unsigned_abs() as u64).copysign(middle as f64)
}
