//! The tuning numbers of tempering.

/// A scan costs tens of ordinary iterations, so a run gives up sooner.
pub const MOST_SCANS: u64 = 20_000;

/// The first ladder has a rung for each power of ten down to this one, and the reference.
pub const FIRST_DECADES: i32 = 6;
/// Round trips per evaluation peak at 2, but the peak is flat and the evidence gains from more.
pub const PAIRS_PER_BARRIER: f64 = 2.5;
pub const FEWEST_PAIRS: usize = 3;
/// This suits a barrier of 50, at which a round trip already takes 100,000 local moves or so.
pub const MOST_PAIRS: usize = 128;
/// A pair that rejects more often holds up the whole ladder.
pub const MOST_REJECTION: f64 = 0.6;
/// One that still rejects this often after warm-up gets a warning.
pub const BOTTLENECK: f64 = 0.9;
/// A ladder with more pairs than this, for each that it needs, is worth another round.
pub const MOST_EXCESS: f64 = 1.4;
/// Keeps the powers, and their ratios, far from underflow.
pub const LEAST_POWER: f64 = 1e-100;
/// The steepest curve along which rungs are put between the reference and the first rung.
pub const STEEPEST: f64 = 10.0;

/// The scans in each round. The first are short, since their ladders are far off.
pub const ROUNDS: [u64; 9] = [16, 16, 32, 32, 64, 128, 256, 512, 1024];
/// Warm-up may end after a round of this length...
pub const SHORTEST_LAST_ROUND: u64 = 128;
/// ...in which each ladder made this many round trips for each rung, on average. A replica that
/// began in the wrong mode has then probably been replaced.
pub const TRIPS_PER_RUNG: f64 = 0.5;
/// A warm-up that the user sets should reach the end of the first round that could be the last.
pub const SHORTEST_WARMUP: u64 = 288;

/// The draws from the prior to which a reference is fitted, and the share beyond either of the two
/// quantiles that it matches. Far quantiles make it cover each part of a mixture.
pub const PRIOR_DRAWS: usize = 1000;
pub const PRIOR_TAIL: f64 = 0.02;
/// The scale without a prior. One draw in 100 is beyond 16, which is far out for a logarithm or a
/// logit, and the barrier grows only with the logarithm of the scale.
pub const BROAD_SCALE: f64 = 3.0;
/// A posterior that is more scales from the reference's centre widens it, to half that distance.
pub const MOST_SCALES_AWAY: f64 = 6.0;

/// Swaps do the far travel, so trees are cut short on the rungs between the ends...
pub const INNER_DEPTH: u32 = 5;
/// ...and a little on the target's, where a step that suits a narrow mode is tiny in a wide one.
pub const COLD_DEPTH: u32 = 8;
pub const TARGET_ACCEPT: f64 = 0.8;
/// A slice's first interval, in mean lengths of a move. On a normal that is about 3 deviations.
pub const WIDTH_PER_MOVE: f64 = 3.0;
/// Stepping out takes over half of a slice's calls. So from a round of this length on, the rungs
/// between the ends only shrink an interval, which is so many times as wide.
pub const FIRST_SHRINKING_ROUND: u64 = 32;
pub const SHRINKING_WIDTHS: f64 = 2.5;

/// A run's totals have a fixed length, so the pairs are dealt out to this many products.
pub const PRODUCTS: usize = 16;
/// With fewer round trips in a run, the share of a mode has an error above 0.07.
pub const FEWEST_ROUND_TRIPS: u64 = 50;
/// A run waits for so many at the rate of the last round, which leaves room for that rate's error,
/// but not for longer than this.
pub const AWAITED_ROUND_TRIPS: f64 = 100.0;
pub const LONGEST_WAIT: u64 = 2048;

/// The draws of the last round among which modes are told apart. A mode needs a few of them for its
/// scales, so one with under 1% of the mass may be counted with a neighbour.
pub const CENSUS: usize = 512;
pub const FEWEST_IN_A_MODE: usize = 3;
/// A dip of the log density below both ends of a line, which neighbours in one mode seldom have.
pub const VALLEY: f64 = 3.0;
/// Where the line is probed: unevenly, since a lattice of modes has peaks at even steps.
pub const STATIONS: [f64; 5] = [0.47, 0.23, 0.71, 0.11, 0.88];
/// Two groups of draws are apart once so many of the shortest lines between them cross a valley.
pub const CROSSINGS: u32 = 8;
/// The share of the draws that must be told rightly by their modes' centres and scales.
pub const LEAST_RECOGNISED: f64 = 0.9;
