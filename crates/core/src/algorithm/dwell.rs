//! How long an integer stays at a value that its chains seldom take.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// What some chains know of one value of one integer. Every count is a sum over them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dwell {
    /// The scalar, such as `z[3]`.
    pub name: String,
    /// The value.
    pub value: i32,
    /// The copies of a chain that were put at the value.
    pub trials: u64,
    /// The sum of the chances that the full conditional gave to those moves.
    pub chances: f64,
    /// The transitions in which the copies were free to leave.
    pub watched: u64,
    /// How many left.
    pub departures: u64,
    /// The transitions of the chains themselves since they began to count.
    pub transitions: u64,
    /// Those that ended at the value.
    pub spent: u64,
    /// Those that came to it from another.
    pub visits: u64,
}

impl AddAssign<&Self> for Dwell {
    fn add_assign(&mut self, other: &Self) {
        self.trials += other.trials;
        self.chances += other.chances;
        self.watched += other.watched;
        self.departures += other.departures;
        self.transitions += other.transitions;
        self.spent += other.spent;
        self.visits += other.visits;
    }
}
