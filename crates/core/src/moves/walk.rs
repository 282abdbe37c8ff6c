//! Ready random-walk proposals for a block of real numbers.

use std::ops::Range;

use super::Move;
use super::tuning::{Phase, Scales};
use super::update::{Cache, CachedDensity, Context, Update, require_positive};
use crate::algorithm::{AlgorithmError, decode};
use crate::kernel::acceptance::best_acceptance;
use crate::random::Stream;
use crate::target::{DensityValue, Failure};

/// The proposal of [`Move::walk`]. Warm-up tunes a scale for each coordinate, starting from the
/// one given here.
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    scale: f64,
    degrees_of_freedom: Option<f64>,
    multiplicative: bool,
    component_wise: bool,
    tuned: bool,
}

impl Walk {
    /// Adds normal noise.
    pub fn normal(scale: f64) -> Self {
        Self {
            scale,
            degrees_of_freedom: None,
            multiplicative: false,
            component_wise: false,
            tuned: true,
        }
    }

    /// Adds multivariate Student-t noise, whose occasional long steps suit heavy tails.
    pub fn student_t(degrees_of_freedom: f64, scale: f64) -> Self {
        Self { degrees_of_freedom: Some(degrees_of_freedom), ..Self::normal(scale) }
    }

    /// Multiplies by log-normal noise, for positive numbers. The Hastings ratio is included.
    pub fn multiplicative(scale: f64) -> Self {
        Self { multiplicative: true, ..Self::normal(scale) }
    }

    /// Proposes and accepts one coordinate at a time.
    #[must_use]
    pub fn component_wise(self) -> Self {
        Self { component_wise: true, ..self }
    }

    /// Keeps the given scale through warm-up.
    #[must_use]
    pub fn fixed(self) -> Self {
        Self { tuned: false, ..self }
    }

    /// Moves `values` and returns the logarithm of the Hastings ratio.
    fn propose(
        &self,
        values: &mut [f64],
        steps: impl Iterator<Item = f64>,
        stream: &mut Stream,
    ) -> f64 {
        let student = |freedom: f64| (0.5 * freedom / stream.gamma(0.5 * freedom)).sqrt();
        let stretch = self.degrees_of_freedom.map_or(1.0, student);
        let mut log_hastings = 0.0;
        for (value, step) in values.iter_mut().zip(steps) {
            let noise = stretch * step * stream.normal();
            if self.multiplicative {
                *value *= libm::exp(noise);
                log_hastings += noise;
            } else {
                *value += noise;
            }
        }
        log_hastings
    }
}

impl<'a, S> Move<'a, S> {
    /// Random-walk Metropolis on the numbers that `block` picks out of the state.
    pub fn walk<V: DensityValue>(
        name: impl Into<String>,
        block: impl Fn(&mut S) -> &mut [f64] + Clone + Send + Sync + 'a,
        log_density: impl FnMut(&S) -> V + Clone + Send + Sync + 'a,
        walk: Walk,
    ) -> Self {
        let (density, scales) = (CachedDensity::new(log_density), Scales::new(walk.scale));
        Self::single(name, Walker { block, density, walk, scales, saved: Vec::new() })
    }
}

#[derive(Clone)]
struct Walker<B, D> {
    block: B,
    density: CachedDensity<D>,
    walk: Walk,
    scales: Scales,
    saved: Vec<f64>,
}

impl<B, D> Walker<B, D> {
    fn attempt<S, V: DensityValue>(
        &mut self,
        coordinates: Range<usize>,
        state: &mut S,
        context: &mut Context<'_>,
    ) -> Result<f64, Failure>
    where
        B: Fn(&mut S) -> &mut [f64],
        D: FnMut(&S) -> V,
    {
        let current = self.density.current(state, context)?;
        let values = &mut (self.block)(state)[coordinates.clone()];
        (*values).clone_into(&mut self.saved);
        let steps = self.scales.steps().skip(coordinates.start);
        let log_hastings = self.walk.propose(values, steps, context.stream);
        let proposed = self.density.evaluate(state, context)?;
        let (accepted, probability) = context.decide(proposed - current + log_hastings);
        if accepted {
            self.density.cache.set(proposed, context);
        } else {
            (self.block)(state)[coordinates].copy_from_slice(&self.saved);
        }
        Ok(probability)
    }
}

impl<'a, S, V, B, D> Update<'a, S> for Walker<B, D>
where
    V: DensityValue,
    B: Fn(&mut S) -> &mut [f64] + Clone + Send + Sync + 'a,
    D: FnMut(&S) -> V + Clone + Send + Sync + 'a,
{
    fn apply(&mut self, state: &mut S, context: &mut Context<'_>) -> Result<f64, Failure> {
        let length = (self.block)(state).len();
        self.scales.fit(length);
        let phase = if self.walk.tuned { context.phase } else { Phase::Sampling };
        if self.walk.component_wise {
            let mut total = 0.0;
            for index in 0..length {
                let acceptance = self.attempt(index..index + 1, state, context)?;
                if phase != Phase::Sampling {
                    self.scales.coordinates[index].spread.observe(acceptance, best_acceptance(1));
                }
                total += acceptance;
            }
            return Ok(total / length as f64);
        }
        let acceptance = self.attempt(0..length, state, context)?;
        let target = best_acceptance(length);
        let walked = |&x: &f64| if self.walk.multiplicative { libm::log(x.abs()) } else { x };
        self.scales.observe(phase, (self.block)(state).iter().map(walked), acceptance, target);
        Ok(acceptance)
    }

    fn admit(&mut self, state: &mut S) -> Result<(), Failure> {
        if self.walk.multiplicative && (self.block)(state).contains(&0.0) {
            return Err(Failure::Reject("a multiplicative walk cannot leave zero".into()));
        }
        self.density.admit(state)
    }

    fn check(&self) -> Result<(), String> {
        require_positive("the scale", self.walk.scale)?;
        require_positive("the degrees of freedom", self.walk.degrees_of_freedom.unwrap_or(1.0))
    }

    fn forget(&mut self) {
        self.density.cache = Cache::default();
    }

    fn scales(&self) -> Option<&Scales> {
        Some(&self.scales)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), AlgorithmError> {
        decode(saved).map(|scales| self.scales = scales)
    }
}
