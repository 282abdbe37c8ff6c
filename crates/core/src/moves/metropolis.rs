//! Metropolis-Hastings with the user's own proposal (Hastings 1970).

use super::Move;
use super::update::{Cache, CachedDensity, Context, Rejection, Update};
use crate::algorithm::Approach;
use crate::random::Stream;
use crate::target::{DensityValue, Failure};

/// A change that has not been made yet, for [`Move::local`].
#[derive(Clone, Copy, Debug)]
pub struct Proposed<C> {
    change: C,
    log_ratio: f64,
}

impl<C> Proposed<C> {
    /// A change from a symmetric proposal, and how much it would add to the log density.
    pub fn new(change: C, log_density_change: f64) -> Self {
        Self { change, log_ratio: log_density_change }
    }

    /// Adds `log q(old | new) - log q(new | old)` for a proposal `q` that is not symmetric.
    #[must_use]
    pub fn log_hastings(self, log_ratio: f64) -> Self {
        Self { log_ratio: self.log_ratio + log_ratio, ..self }
    }
}

impl<'a, S: Clone + Send + Sync + 'a> Move<'a, S> {
    /// Metropolis with a symmetric proposal, which edits a copy of the state.
    pub fn metropolis<V: DensityValue>(
        name: impl Into<String>,
        log_density: impl FnMut(&S) -> V + Clone + Send + Sync + 'a,
        mut propose: impl FnMut(&mut S, &mut Stream) + Clone + Send + Sync + 'a,
    ) -> Self {
        Self::hastings(name, log_density, move |state, stream| {
            propose(state, stream);
            0.0
        })
    }

    /// Metropolis-Hastings with any proposal `q`, which edits a copy of the state and returns
    /// `log q(old | new) - log q(new | old)`.
    pub fn hastings<V: DensityValue>(
        name: impl Into<String>,
        log_density: impl FnMut(&S) -> V + Clone + Send + Sync + 'a,
        propose: impl FnMut(&mut S, &mut Stream) -> f64 + Clone + Send + Sync + 'a,
    ) -> Self {
        let density = CachedDensity::new(log_density);
        Self::single(name, Hastings { density, propose, candidate: None })
    }

    /// The independence sampler: `draw` overwrites a block without regard to its old value, and
    /// `log_proposal` is the density that it draws from. That should have the heavier tails.
    pub fn independence<V: DensityValue>(
        name: impl Into<String>,
        log_density: impl FnMut(&S) -> V + Clone + Send + Sync + 'a,
        mut draw: impl FnMut(&mut S, &mut Stream) + Clone + Send + Sync + 'a,
        mut log_proposal: impl FnMut(&S) -> f64 + Clone + Send + Sync + 'a,
    ) -> Self {
        Self::hastings(name, log_density, move |state, stream| {
            let backward = log_proposal(state);
            draw(state, stream);
            backward - log_proposal(state)
        })
    }
}

impl<'a, S> Move<'a, S> {
    /// Metropolis-Hastings at the cost of local work: `propose` describes a change and its effect
    /// on the log density, and `commit` makes it if it is accepted. The state is never copied.
    pub fn local<C>(
        name: impl Into<String>,
        propose: impl FnMut(&S, &mut Stream) -> Proposed<C> + Clone + Send + Sync + 'a,
        commit: impl FnMut(&mut S, C) + Clone + Send + Sync + 'a,
    ) -> Self {
        Self::single(name, Local { propose, commit })
    }
}

#[derive(Clone)]
struct Hastings<S, D, P> {
    density: CachedDensity<D>,
    propose: P,
    candidate: Option<S>,
}

impl<'a, S, V, D, P> Update<'a, S> for Hastings<S, D, P>
where
    S: Clone + Send + Sync + 'a,
    V: DensityValue,
    D: FnMut(&S) -> V + Clone + Send + Sync + 'a,
    P: FnMut(&mut S, &mut Stream) -> f64 + Clone + Send + Sync + 'a,
{
    fn apply(&mut self, state: &mut S, context: &mut Context<'_>) -> Result<f64, Failure> {
        let current = self.density.current(state, context)?;
        let candidate = self.candidate.get_or_insert_with(|| state.clone());
        candidate.clone_from(state);
        let log_hastings = (self.propose)(candidate, context.stream);
        let proposed = self.density.evaluate(candidate, context)?;
        let (accepted, probability) = context.decide(proposed - current + log_hastings);
        if accepted {
            std::mem::swap(state, candidate);
            self.density.cache.set(proposed, context);
        }
        Ok(probability)
    }

    fn admit(&mut self, state: &mut S) -> Result<(), Failure> {
        self.density.admit(state)
    }

    fn forget(&mut self) {
        self.density.cache = Cache::default();
    }
}

#[derive(Clone)]
struct Local<P, A> {
    propose: P,
    commit: A,
}

impl<'a, S, C, P, A> Update<'a, S> for Local<P, A>
where
    P: FnMut(&S, &mut Stream) -> Proposed<C> + Clone + Send + Sync + 'a,
    A: FnMut(&mut S, C) + Clone + Send + Sync + 'a,
{
    fn apply(&mut self, state: &mut S, context: &mut Context<'_>) -> Result<f64, Failure> {
        let Proposed { change, log_ratio } = (self.propose)(state, context.stream);
        context.progress.evaluations.log_density += 1;
        if log_ratio.is_nan() || log_ratio == f64::NEG_INFINITY {
            context.count(Approach::Proposal, &Rejection::Value(log_ratio));
        }
        let (accepted, probability) = context.decide(log_ratio);
        if accepted {
            (self.commit)(state, change);
        }
        Ok(probability)
    }
}
