//! The no-U-turn sampler as one move among others.

use super::Move;
use super::tuning::Phase;
use super::update::{Context, Update, check_block, require_finite, unless_rejected};
use crate::algorithm::{AlgorithmError, Approach, decode, encode};
use crate::kernel::block::NutsBlock;
use crate::kernel::limits::Limits;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::target::{DensityValue, Evaluator, Failure, Fault};

impl<'a, S: Send> Move<'a, S> {
    /// A NUTS transition of the numbers that `block` picks out of the state, which must be as
    /// many at every turn.
    ///
    /// `log_density` also writes its gradient for that block to its second argument, which starts
    /// as zeros. Warm-up tunes the step size and a scale for each coordinate.
    pub fn nuts<V: DensityValue>(
        name: impl Into<String>,
        block: impl Fn(&mut S) -> &mut [f64] + Clone + Send + Sync + 'a,
        log_density: impl FnMut(&S, &mut [f64]) -> V + Clone + Send + Sync + 'a,
    ) -> Self {
        Self::single(name, Nuts { block, log_density, sampler: None })
    }
}

struct Nuts<B, D> {
    block: B,
    log_density: D,
    sampler: Option<NutsBlock>,
}

/// Each chain tunes its own copy from the beginning.
impl<B: Clone, D: Clone> Clone for Nuts<B, D> {
    fn clone(&self) -> Self {
        Self { block: self.block.clone(), log_density: self.log_density.clone(), sampler: None }
    }
}

impl<'a, S, V, B, D> Update<'a, S> for Nuts<B, D>
where
    S: Send,
    V: DensityValue,
    B: Fn(&mut S) -> &mut [f64] + Clone + Send + Sync + 'a,
    D: FnMut(&S, &mut [f64]) -> V + Clone + Send + Sync + 'a,
{
    fn apply(&mut self, state: &mut S, context: &mut Context<'_>) -> Result<f64, Failure> {
        let Self { block, log_density, sampler } = self;
        let mut position: Vec<Lanes> = block(state).iter().copied().map(Lanes::splat).collect();
        let sampler = sampler.get_or_insert_with(|| {
            NutsBlock::new(position.len(), context.warmup, Limits::default())
        });
        // In a mixture a move has fewer turns than warm-up has iterations.
        if context.phase == Phase::Sampling {
            sampler.end_warmup();
        }
        let (mut slopes, mut last_rejection) = (vec![0.0; position.len()], None);
        let mut conditional = FirstLane(|position: &[Lanes], gradient: &mut [Lanes]| {
            block(state).iter_mut().zip(position).for_each(|(value, lanes)| *value = lanes[0]);
            slopes.fill(0.0);
            let density = unless_rejected(log_density(state, &mut slopes))?.unwrap_or_else(|why| {
                last_rejection = Some(why);
                f64::NEG_INFINITY
            });
            gradient.iter_mut().zip(&slopes).for_each(|(lanes, &slope)| lanes[0] = slope);
            Ok(density)
        });
        let mut streams = std::array::from_fn(|_| context.stream.clone());
        let simd = SimdLevel::detect();
        let transition = sampler
            .transition(simd, &mut conditional, &mut position, Mask::lane(0), &mut streams)
            .map_err(|fault| Failure::Fatal(fault.message))?;

        std::mem::swap(context.stream, &mut streams[0]);
        block(state).iter_mut().zip(position).for_each(|(value, lanes)| *value = lanes[0]);
        context.note_change();
        context.progress.evaluations.gradient += transition.steps[0] as u64 + 1;
        context.progress.diverged |= transition.diverged()[0] != 0.0;
        if let Some(rejection) = last_rejection.filter(|_| transition.walled.contains(0)) {
            context.count(Approach::Trajectory, &rejection);
        }
        Ok(transition.accept[0])
    }

    fn check_gradient(&mut self, state: &mut S) -> Option<String> {
        check_block(state, &self.block, &mut self.log_density)
    }

    fn admit(&mut self, state: &mut S) -> Result<(), Failure> {
        let mut gradient = vec![0.0; (self.block)(state).len()];
        require_finite((self.log_density)(state, &mut gradient))
    }

    fn can_diverge(&self) -> bool {
        true
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.sampler)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), AlgorithmError> {
        decode(saved).map(|sampler| self.sampler = sampler)
    }
}

/// A density and gradient for the first lane.
struct FirstLane<F>(F);

impl<F: FnMut(&[Lanes], &mut [Lanes]) -> Result<f64, Failure> + Send> Evaluator for FirstLane<F> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        self.gradient(position, active, &mut [])
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        _: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let density = (self.0)(position, gradient);
        density.map(Lanes::splat).map_err(|failure| Fault { lane: 0, message: failure.to_string() })
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        _: Mask,
        _: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        out.copy_from_slice(position);
        Ok(())
    }
}
