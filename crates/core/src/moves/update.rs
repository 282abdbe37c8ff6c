//! What the basic moves have in common.

use super::tuning::{Phase, Scales};
use crate::algorithm::{AlgorithmError, Approach, Evaluations, Rejections, encode};
use crate::kernel::acceptance::acceptance;
use crate::kernel::start::gradient::wrong_gradient;
use crate::random::Stream;
use crate::target::{Cause, DensityValue, Failure};

/// One chain's copy of a basic move.
pub(super) trait Update<'a, S>: BoxedClone<'a, S> + Send + Sync {
    /// Makes the move, and returns the probability with which it was accepted.
    fn apply(&mut self, state: &mut S, context: &mut Context<'_>) -> Result<f64, Failure>;

    /// Fails unless a chain can start from `state`.
    fn admit(&mut self, _state: &mut S) -> Result<(), Failure> {
        Ok(())
    }

    /// What is surely wrong with its gradient at `state`, which it leaves as it was.
    fn check_gradient(&mut self, _state: &mut S) -> Option<String> {
        None
    }

    /// What is wrong with the settings, if anything.
    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn can_diverge(&self) -> bool {
        false
    }

    /// Drops what is remembered about the last state.
    fn forget(&mut self) {}

    /// The step lengths that warm-up tunes.
    fn scales(&self) -> Option<&Scales> {
        None
    }

    /// All that a checkpoint keeps of a move.
    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        self.scales().map_or(Ok(Vec::new()), encode)
    }

    fn restore(&mut self, _saved: &[u8]) -> Result<(), AlgorithmError> {
        Ok(())
    }
}

pub(super) trait BoxedClone<'a, S> {
    fn boxed_clone(&self) -> Box<dyn Update<'a, S> + 'a>;
}

impl<'a, S, U: Update<'a, S> + Clone + 'a> BoxedClone<'a, S> for U {
    fn boxed_clone(&self) -> Box<dyn Update<'a, S> + 'a> {
        Box::new(self.clone())
    }
}

/// What a chain counts as it goes.
#[derive(Default)]
pub(super) struct Progress {
    /// Grows whenever the state changes, which tells every other move that its cache is stale.
    changes: u64,
    pub evaluations: Evaluations,
    pub diverged: bool,
    pub rejections: Rejections,
}

pub(super) struct Context<'c> {
    pub stream: &'c mut Stream,
    pub phase: Phase,
    /// The length of warm-up.
    pub warmup: u64,
    pub progress: &'c mut Progress,
}

impl<'c> Context<'c> {
    pub fn new(
        stream: &'c mut Stream,
        iteration: u64,
        warmup: u64,
        progress: &'c mut Progress,
    ) -> Self {
        Self { stream, phase: Phase::of(iteration, warmup), warmup, progress }
    }

    pub fn note_change(&mut self) {
        self.progress.changes += 1;
    }

    /// The log density of a proposal. A rejection is counted, and gives negative infinity.
    pub fn or_rejected(&mut self, value: impl DensityValue) -> Result<f64, Failure> {
        Ok(unless_rejected(value)?.unwrap_or_else(|rejection| {
            self.count(Approach::Proposal, &rejection);
            f64::NEG_INFINITY
        }))
    }

    pub fn count(&mut self, approach: Approach, rejection: &Rejection) {
        self.progress.rejections.add(0, approach, 1, || match rejection {
            Rejection::Message(message) => Cause::from_message(message),
            Rejection::Value(value) => Cause::from_value(*value),
        });
    }

    /// Whether to accept a proposal, and the probability of doing so. NaN rejects.
    pub fn decide(&mut self, log_ratio: f64) -> (bool, f64) {
        let probability = acceptance(log_ratio);
        let accepted = probability == 1.0 || self.stream.uniform() < probability;
        if accepted {
            self.note_change();
        }
        (accepted, probability)
    }
}

/// A log density at the chain's state, valid until any move changes that state.
#[derive(Clone, Copy, Default)]
pub(super) struct Cache(Option<(u64, f64)>);

impl Cache {
    pub fn get(self, context: &Context<'_>) -> Option<f64> {
        self.0.filter(|&(changes, _)| changes == context.progress.changes).map(|(_, value)| value)
    }

    pub fn set(&mut self, value: f64, context: &Context<'_>) -> f64 {
        self.0 = Some((context.progress.changes, value));
        value
    }
}

/// A user's log density with a [`Cache`].
#[derive(Clone)]
pub(super) struct CachedDensity<F> {
    function: F,
    pub cache: Cache,
}

impl<F> CachedDensity<F> {
    pub fn new(function: F) -> Self {
        Self { function, cache: Cache::default() }
    }

    pub fn evaluate<S, V>(&mut self, state: &S, context: &mut Context<'_>) -> Result<f64, Failure>
    where
        F: FnMut(&S) -> V,
        V: DensityValue,
    {
        context.progress.evaluations.log_density += 1;
        context.or_rejected((self.function)(state))
    }

    pub fn current<S, V>(&mut self, state: &S, context: &mut Context<'_>) -> Result<f64, Failure>
    where
        F: FnMut(&S) -> V,
        V: DensityValue,
    {
        if let Some(value) = self.cache.get(context) {
            return Ok(value);
        }
        let value = self.evaluate(state, context)?;
        Ok(self.cache.set(value, context))
    }

    pub fn admit<S, V: DensityValue>(&mut self, state: &S) -> Result<(), Failure>
    where
        F: FnMut(&S) -> V,
    {
        require_finite((self.function)(state))
    }
}

/// How a user's density rejected a state.
pub(super) enum Rejection {
    Message(String),
    Value(f64),
}

/// The log density, if it is finite. A chain could never leave a point of infinite density, so
/// that is rejected too.
pub(super) fn unless_rejected(value: impl DensityValue) -> Result<Result<f64, Rejection>, Failure> {
    match value.into_result() {
        Ok(value) if value.is_finite() => Ok(Ok(value)),
        Ok(value) => Ok(Err(Rejection::Value(value))),
        Err(Failure::Reject(message)) => Ok(Err(Rejection::Message(message))),
        Err(fatal) => Err(fatal),
    }
}

pub(super) fn require_finite(value: impl DensityValue) -> Result<(), Failure> {
    match value.into_result()? {
        value if value.is_finite() => Ok(()),
        value => Err(Failure::Reject(format!("the log density is {value}"))),
    }
}

/// [`Update::check_gradient`] for a move of the numbers in `block`.
pub(super) fn check_block<S, V: DensityValue>(
    state: &mut S,
    block: impl Fn(&mut S) -> &mut [f64],
    mut log_density: impl FnMut(&S, &mut [f64]) -> V,
) -> Option<String> {
    let start = block(state).to_vec();
    let function = &mut |point: &[f64], gradient: &mut [f64]| {
        block(state).copy_from_slice(point);
        log_density(state, gradient).into_result().unwrap_or(f64::NAN)
    };
    let message = wrong_gradient(function, &start, |at| format!("number {} of the block", at + 1));
    block(state).copy_from_slice(&start);
    message
}

pub(super) fn require_positive(what: &str, value: f64) -> Result<(), String> {
    if value > 0.0 && value.is_finite() {
        Ok(())
    } else {
        Err(format!("{what} must be positive and finite, found {value}"))
    }
}
