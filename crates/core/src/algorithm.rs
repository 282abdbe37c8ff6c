//! What an engine schedules: groups of chains that advance alone and meet now and then.
//!
//! A run has this shape, whatever the threads, ranks and interruptions:
//!
//! ```text
//! shared = algorithm.plan();  groups = algorithm.start(..) for each range of chains
//! while let Some(length) = algorithm.window(&shared) {      // warm-up
//!     each group advances `length` iterations, in stretches of any size
//!     algorithm.meet(&mut shared, every chain's report, in chain order)
//!     each group applies `shared`
//! }
//! each group advances, in stretches of any size             // sampling
//! ```
//!
//! Between any two stretches a group may be saved, and restored in another process. The draws must
//! not depend on where stretches end. [`sample_serially`] is this outline as working code.

mod description;
mod dwell;
mod error;
mod rejections;
mod serial;
mod stretch;

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use description::{Choice, DrawLayout, Evaluations, Notice, Statistic, Tuning};
pub use dwell::Dwell;
pub use error::AlgorithmError;
pub use rejections::{Approach, Rejected, Rejections};
pub(crate) use serial::sample_and_share;
pub use serial::{SerialRun, sample_serially};
pub use stretch::{Recording, Rows, Stretch, Tally};

use crate::lanes::SimdLevel;
use crate::target::Fault;

/// The version of what algorithms save. It rises whenever a group's or a shared state changes its
/// shape or meaning, or a kernel its statistics. Chains saved under another version warm up again.
pub const STATE_FORMAT: u32 = 3;

/// A way to sample one target: a kernel together with its warm-up.
pub trait Algorithm: Sync {
    /// What warm-up has learnt and decided so far. It is all that chains know of each other.
    type Shared: Send + Sync + Serialize + DeserializeOwned;

    /// What one chain brings to a meeting.
    type Report: Send + Serialize + DeserializeOwned;

    /// The chains that share a thread.
    type Group<'a>: Group<Shared = Self::Shared, Report = Self::Report>
    where
        Self: 'a;

    /// What a draw consists of, and how chains are grouped.
    fn layout(&self) -> DrawLayout;

    /// Checks the settings, and returns the shared state that warm-up begins with.
    fn plan(&self, setup: &Setup) -> Result<Self::Shared, AlgorithmError>;

    /// Starts the chains with these global numbers, at most [`DrawLayout::group_size`] of them.
    fn start<'a>(
        &'a self,
        setup: &Setup,
        shared: &Self::Shared,
        chains: Range<u64>,
    ) -> Result<Self::Group<'a>, AlgorithmError>;

    /// Rebuilds a group from the bytes of [`Group::save`]. It had already applied `shared`.
    fn restore<'a>(
        &'a self,
        setup: &Setup,
        shared: &Self::Shared,
        chains: Range<u64>,
        saved: &[u8],
    ) -> Result<Self::Group<'a>, AlgorithmError>;

    /// The iterations from the last meeting to the next, which may be none at all, or `None` once
    /// warm-up is over.
    fn window(&self, shared: &Self::Shared) -> Option<u64>;

    /// Ends a window. `reports` has one entry for each chain of the run, in chain order. Every
    /// rank holds the same meeting, so the result must depend on the arguments alone.
    fn meet(&self, setup: &Setup, shared: &mut Self::Shared, reports: Vec<Self::Report>);

    /// What warm-up has chosen, and what the user should hear about.
    fn tuning(&self, shared: &Self::Shared) -> Tuning;
}

/// Consecutive chains that advance together on one thread. Lane `i` is the group's `i`-th chain.
pub trait Group: Send {
    /// See [`Algorithm::Shared`].
    type Shared;

    /// See [`Algorithm::Report`].
    type Report;

    /// Runs every chain for as long as `stretch` lets it, and records the results there.
    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault>;

    /// One report for each chain, at the end of a window.
    fn reports(&self) -> Vec<Self::Report>;

    /// Takes up the result of a meeting: a new metric, say, or another chain's position.
    fn apply(&mut self, shared: &Self::Shared) -> Result<(), Fault>;

    /// Everything that [`Algorithm::restore`] needs, usually through [`encode`].
    fn save(&self) -> Result<Vec<u8>, AlgorithmError>;

    /// The evaluations since the group was started or restored, summed over its chains.
    fn evaluations(&self) -> Evaluations;

    /// What the group knows of values at which its integers may stay long, which a run waits for.
    fn dwells(&self) -> Vec<Dwell> {
        Vec::new()
    }
}

/// Whether chains learn from each other in warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Adapt {
    /// All chains tune one kernel together.
    #[default]
    Pooled,
    /// A chain depends on the seed and its own number alone, and so does the length of warm-up.
    Independent,
}

/// The facts about a run that an [`Algorithm`] may depend on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The seed of every random stream.
    pub seed: u64,
    /// The global numbers of all chains in the run, counted from 0.
    pub chains: Range<u64>,
    /// Into how many runs of consecutive chains, each with one starting point, they are divided.
    pub superchains: Option<u64>,
    /// The warm-up iterations that the user asked for, which the windows must add up to.
    pub warmup: Option<u64>,
    /// Whether chains learn from each other.
    pub adapt: Adapt,
    /// The instruction set to use, which must not change any draw.
    pub simd: SimdLevel,
}

impl Setup {
    /// Chains `0..chains` with pooled warm-up of the algorithm's own length.
    pub fn new(seed: u64, chains: u64) -> Self {
        Self {
            seed,
            chains: 0..chains,
            superchains: None,
            warmup: None,
            adapt: Adapt::Pooled,
            simd: SimdLevel::detect(),
        }
    }

    /// The number that selects the starting point of `chain`: its superchain's, counted from 0.
    pub fn start_number(&self, chain: u64) -> u64 {
        let Some(count) = self.superchains else { return chain };
        let Range { start, end } = self.chains;
        let scaled =
            |chain| (u128::from(chain) * u128::from(count) / u128::from(end - start)) as u64;
        scaled(start) + scaled(chain - start)
    }

    /// The positions of `chains` among those of the run.
    pub fn indices(&self, chains: &Range<u64>) -> Range<usize> {
        (chains.start - self.chains.start) as usize..(chains.end - self.chains.start) as usize
    }

    /// The chains of each group, when groups hold up to `size`.
    pub fn groups(&self, size: usize) -> impl Iterator<Item = Range<u64>> + use<> {
        let end = self.chains.end;
        let group = move |first: u64| first..end.min(first.saturating_add(size as u64));
        self.chains.clone().step_by(size).map(group)
    }
}

/// Serialises a state compactly, keeping every bit of its floats.
pub fn encode<T: Serialize + ?Sized>(state: &T) -> Result<Vec<u8>, AlgorithmError> {
    postcard::to_stdvec(state).map_err(|error| AlgorithmError::State(error.to_string()))
}

/// The inverse of [`encode`].
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, AlgorithmError> {
    match postcard::take_from_bytes(bytes) {
        Ok((state, [])) => Ok(state),
        Ok(_) => Err(AlgorithmError::State("the saved state is longer than expected".into())),
        Err(error) => Err(AlgorithmError::State(error.to_string())),
    }
}
