//! What can be read from the graph of a log density before sampling.

mod cases;
mod form;
mod gaps;
mod intervals;
mod network;
mod plateaus;
mod products;
mod rewrite;
mod separate;
mod steps;
mod tallies;
mod terms;
mod traversal;

pub use cases::split_cases;
pub use gaps::{Gap, walls};
pub use intervals::Intervals;
pub use network::{Cone, Network, TooLarge};
pub use plateaus::{PLATEAU, plateaus};
pub use products::power;
pub use rewrite::Rewrite;
pub use separate::{LiveFactor, Part, separate, unseparated};
pub use steps::parameters_with_steps;
pub use tallies::{Share, Tallies};
pub use terms::{Term, flatten, linear_parts, total};
pub use traversal::bottom_up;
