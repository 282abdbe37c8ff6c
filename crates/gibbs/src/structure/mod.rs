//! What can be read from the graph of a log density before sampling.

mod cases;
mod form;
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
pub use intervals::Intervals;
pub use network::{Cone, Network, TooLarge};
pub use plateaus::{PLATEAU, plateaus};
pub use products::power;
pub use rewrite::Rewrite;
pub use separate::{LiveFactor, Part, separate, unseparated};
pub use steps::parameters_with_steps;
pub use tallies::{Share, Tallies};
pub use terms::{flatten, linear_parts, total};
pub use traversal::bottom_up;
