//! The order in which one chain tries radii, and how much work it allows each point.

/// A round tries this many points at the full radius, so that starts stay spread out if they can...
const WIDE_TRIES: usize = 20;
/// ...and then this many, each this much nearer the centre. That reaches 1e-12 of the radius, which
/// the coefficient of a predictor in the billions needs.
const NARROW_TRIES: usize = 25;
const SHRINKAGE: f64 = 3.0;
pub const ROUND: usize = WIDE_TRIES + NARROW_TRIES;
/// These make the 100 points at the full radius that Stan tries.
pub const ROUNDS: usize = 5;

/// The steps that a point may take. A round in which some needed more raises the cap to the next.
/// The first suits a few small ODEs, so most searches never pay for a costly point.
pub const CAPS: [f64; 4] = [2e3, 5e4, 1e6, f64::INFINITY];
/// A point that passes the cap counts as this many at the full radius...
const TRIES_IN_AN_OVERRUN: usize = 5;
/// ...and ends the round if it is this many shrinkings in, since the centre is then costly too.
const COSTLY_CENTRE: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Course {
    pub rounds: usize,
    /// The place in the round.
    turn: usize,
    cap: usize,
    has_overrun: bool,
}

impl Course {
    /// The share of the radius for the next point.
    pub fn scale(&self) -> f64 {
        (WIDE_TRIES..=self.turn).fold(1.0, |scale, _| scale / SHRINKAGE)
    }

    pub fn cap(&self) -> f64 {
        CAPS[self.cap]
    }

    /// Moves past a point that would not do, and says whether that ends a round.
    pub fn pass(&mut self, overran: bool) -> bool {
        self.has_overrun |= overran;
        self.turn = match self.turn {
            turn if !overran => turn + 1,
            turn @ ..WIDE_TRIES => WIDE_TRIES.min(turn + TRIES_IN_AN_OVERRUN),
            turn if turn + 1 < WIDE_TRIES + COSTLY_CENTRE => turn + 1,
            _ => ROUND,
        };
        if self.turn == ROUND {
            let cap = self.cap + usize::from(self.has_overrun);
            *self = Self { rounds: self.rounds + 1, cap, ..Self::default() };
        }
        self.turn == 0
    }
}
