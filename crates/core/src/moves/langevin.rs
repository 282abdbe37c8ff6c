//! The Metropolis-adjusted Langevin algorithm (Roberts and Tweedie 1996).

use super::Move;
use super::tuning::Scales;
use super::update::{Cache, Context, Update, check_block, require_finite, require_positive};
use crate::algorithm::{AlgorithmError, decode};
use crate::target::{DensityValue, Failure};

/// The best acceptance rate in many dimensions (Roberts and Rosenthal 1998).
const ACCEPTANCE: f64 = 0.574;

impl<'a, S> Move<'a, S> {
    /// A Langevin (MALA) step on the numbers that `block` picks out of the state.
    ///
    /// `log_density` also writes its gradient for that block to its second argument, which starts
    /// as zeros. Warm-up tunes a step for each coordinate, starting from `step`.
    pub fn langevin<V: DensityValue>(
        name: impl Into<String>,
        block: impl Fn(&mut S) -> &mut [f64] + Clone + Send + Sync + 'a,
        log_density: impl FnMut(&S, &mut [f64]) -> V + Clone + Send + Sync + 'a,
        step: f64,
    ) -> Self {
        let (scales, work) = (Scales::new(step), Workspace::default());
        Self::single(name, Langevin { block, log_density, scales, work })
    }
}

#[derive(Clone)]
struct Langevin<B, D> {
    block: B,
    log_density: D,
    scales: Scales,
    work: Workspace,
}

#[derive(Clone, Default)]
struct Workspace {
    /// When this is valid, so is `gradient`.
    cache: Cache,
    gradient: Vec<f64>,
    proposed_gradient: Vec<f64>,
    saved: Vec<f64>,
    noise: Vec<f64>,
}

fn zeroed(buffer: &mut Vec<f64>, length: usize) -> &mut [f64] {
    buffer.clear();
    buffer.resize(length, 0.0);
    buffer
}

impl<'a, S, V, B, D> Update<'a, S> for Langevin<B, D>
where
    V: DensityValue,
    B: Fn(&mut S) -> &mut [f64] + Clone + Send + Sync + 'a,
    D: FnMut(&S, &mut [f64]) -> V + Clone + Send + Sync + 'a,
{
    fn apply(&mut self, state: &mut S, context: &mut Context<'_>) -> Result<f64, Failure> {
        let Self { block, log_density, scales, work } = self;
        let length = block(state).len();
        scales.fit(length);
        let mut evaluate = |state: &S, gradient: &mut Vec<f64>, context: &mut Context<'_>| {
            context.progress.evaluations.gradient += 1;
            context.or_rejected(log_density(state, zeroed(gradient, length)))
        };
        let current = match work.cache.get(context) {
            Some(value) => value,
            None => work.cache.set(evaluate(state, &mut work.gradient, context)?, context),
        };

        (*block(state)).clone_into(&mut work.saved);
        context.stream.fill_normal(zeroed(&mut work.noise, length));
        for (i, (value, step)) in block(state).iter_mut().zip(scales.steps()).enumerate() {
            *value += step * (work.noise[i] + 0.5 * step * work.gradient[i]);
        }
        let proposed = evaluate(state, &mut work.proposed_gradient, context)?;
        let log_hastings = scales.steps().enumerate().map(|(i, step)| {
            let back = work.noise[i] + 0.5 * step * (work.gradient[i] + work.proposed_gradient[i]);
            0.5 * (work.noise[i] * work.noise[i] - back * back)
        });

        let (accepted, acceptance) = context.decide(proposed - current + log_hastings.sum::<f64>());
        if accepted {
            std::mem::swap(&mut work.gradient, &mut work.proposed_gradient);
            work.cache.set(proposed, context);
        } else {
            block(state).copy_from_slice(&work.saved);
        }
        scales.observe(context.phase, block(state).iter().copied(), acceptance, ACCEPTANCE);
        Ok(acceptance)
    }

    fn check_gradient(&mut self, state: &mut S) -> Option<String> {
        check_block(state, &self.block, &mut self.log_density)
    }

    fn admit(&mut self, state: &mut S) -> Result<(), Failure> {
        let gradient = zeroed(&mut self.work.gradient, (self.block)(state).len());
        require_finite((self.log_density)(state, gradient))
    }

    fn check(&self) -> Result<(), String> {
        require_positive("the step", self.scales.overall.scale())
    }

    fn forget(&mut self) {
        self.work.cache = Cache::default();
    }

    fn scales(&self) -> Option<&Scales> {
        Some(&self.scales)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), AlgorithmError> {
        decode(saved).map(|scales| self.scales = scales)
    }
}
