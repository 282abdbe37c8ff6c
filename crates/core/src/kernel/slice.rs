//! Slice sampling along a line, by stepping out and shrinking (Neal 2003).
//!
//! A move asks for one density after another, so lanes can be at different points of their moves
//! and still share each evaluation.

use crate::random::Stream;

/// What a move needs next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SliceStep {
    /// The log density at this point.
    Evaluate(f64),
    /// Nothing: it ends at this point, the last one evaluated.
    Moved(f64),
    /// Nothing: rounding has left no room, and it ends where it began.
    Stayed,
}

/// One chain's move: an interval around its origin, and the level that defines the slice.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bracket {
    origin: f64,
    level: f64,
    width: f64,
    ends: [f64; 2],
    steps_left: [usize; 2],
    /// The point whose density is awaited.
    probe: f64,
}

impl Bracket {
    /// A `width` placed at random, which steps out to at most `most_widths` of them.
    pub fn stepping_out(
        origin: f64,
        level: f64,
        (width, most_widths): (f64, usize),
        stream: &mut Stream,
    ) -> Self {
        let (left, steps) = (origin - width * stream.uniform(), stream.below(most_widths));
        let steps_left = [steps, most_widths - 1 - steps];
        Self { width, steps_left, ..Self::between(origin, level, [left, left + width]) }
    }

    /// An interval that only shrinks. Its `ends` must not depend on the origin.
    pub fn between(origin: f64, level: f64, ends: [f64; 2]) -> Self {
        Self { origin, level, ends, ..Self::default() }
    }

    /// Where the move began.
    pub fn origin(&self) -> f64 {
        self.origin
    }

    /// The first step of the move.
    #[inline]
    pub fn probe(&mut self, stream: &mut Stream) -> SliceStep {
        let [low, high] = self.ends;
        if let Some(side) = self.widening() {
            self.probe = self.ends[side];
        } else {
            self.probe = low + (high - low) * stream.uniform();
            if !(low < self.probe && self.probe < high) {
                return SliceStep::Stayed;
            }
        }
        SliceStep::Evaluate(self.probe)
    }

    /// Takes in the log density that was asked for.
    #[inline]
    pub fn next(&mut self, log_density: f64, stream: &mut Stream) -> SliceStep {
        match (self.widening(), log_density.is_finite() && log_density > self.level) {
            (Some(side), true) => {
                self.ends[side] += [-self.width, self.width][side];
                self.steps_left[side] -= 1;
            }
            (Some(side), false) => self.steps_left[side] = 0,
            (None, true) => return SliceStep::Moved(self.probe),
            (None, false) => self.ends[usize::from(self.probe > self.origin)] = self.probe,
        }
        self.probe(stream)
    }

    #[inline]
    fn widening(&self) -> Option<usize> {
        self.steps_left.iter().position(|&steps| steps > 0)
    }
}

#[test]
fn a_move_ends_where_rounding_leaves_no_slice() {
    let mut stream = Stream::new(1, 0, crate::random::Purpose::Kernel);
    for origin in [0.0, 1.0, 1e300, f64::INFINITY, f64::NAN] {
        let mut bracket = Bracket::stepping_out(origin, 0.0, (2.0, 8), &mut stream);
        let first = bracket.probe(&mut stream);
        let steps = std::iter::successors(Some(first), |step| {
            matches!(step, SliceStep::Evaluate(_)).then(|| bracket.next(-1.0, &mut stream))
        });
        assert_eq!(steps.take(10_000).last(), Some(SliceStep::Stayed));
    }
}
