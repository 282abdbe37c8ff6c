//! One chain's move along one coordinate, as a machine that asks for one density after another.
//! Lanes can then be at different points of their moves and still share each evaluation.

use mcmc_core::internal::{Bracket, Phase, ScaleTuner, SliceStep, acceptance, best_acceptance};
use mcmc_core::random::Stream;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::structure::PLATEAU;

/// What a coordinate runs over. The integer `n` covers the coordinates from `n` to `n + 1`.
#[derive(Clone, Copy, Debug)]
pub enum Line {
    Real,
    Integers,
    /// The lowest integer, and how many there are.
    Span(f64, f64),
    /// A positive number to the power of this shape, which makes its [plateau](crate::structure::plateaus)
    /// uniform. The coordinate 0 stands for all those of the least value.
    Power(f64),
}

pub enum Turn {
    Evaluate(f64),
    /// The move ends at the last point evaluated, or where it began. A Metropolis move tells the
    /// probability with which it accepted.
    End {
        moved: bool,
        acceptance: Option<f64>,
    },
}

pub trait Search: Copy + Default + Send + Serialize + DeserializeOwned + 'static {
    /// Begins a move from `origin`, where the first density is then evaluated.
    fn begin(&mut self, origin: f64);

    /// Takes in the log density at the last point, which is finite or -∞.
    fn next(&mut self, density: f64, line: Line, phase: Phase, stream: &mut Stream) -> Turn;
}

/// Slice sampling with a width that warm-up tunes. On a span of integers the whole
/// span is the first bracket, so a chain can jump between modes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SliceSearch {
    width: f64,
    #[serde(skip)]
    origin: f64,
    /// Once the density at the origin is known.
    #[serde(skip)]
    bracket: Option<Bracket>,
}

const MAX_STEPS: usize = 64;
/// No gamma prior has mass beyond this, and few formulas overflow below it.
const LARGEST_ON_A_PLATEAU: f64 = 1e50;
const STAY: Turn = Turn::End { moved: false, acceptance: None };

impl Default for SliceSearch {
    fn default() -> Self {
        Self { width: 2.0, origin: 0.0, bracket: None }
    }
}

impl Search for SliceSearch {
    fn begin(&mut self, origin: f64) {
        (self.origin, self.bracket) = (origin, None);
    }

    fn next(&mut self, density: f64, line: Line, phase: Phase, stream: &mut Stream) -> Turn {
        let (step, bracket) = match &mut self.bracket {
            Some(bracket) => (bracket.next(density, stream), bracket),
            None if density == f64::NEG_INFINITY => return STAY,
            None => {
                let bracket = self.bracket.insert(self.open(density, line, stream));
                (bracket.probe(stream), bracket)
            }
        };
        match step {
            SliceStep::Evaluate(point) => Turn::Evaluate(point),
            SliceStep::Stayed => STAY,
            SliceStep::Moved(point) => {
                let gain = match phase {
                    Phase::Shaping => 0.1,
                    Phase::Settling => 0.03,
                    Phase::Sampling => 0.0,
                };
                // Three mean jumps are about the width of a normal density's slices.
                let width =
                    self.width + gain * (3.0 * (point - bracket.origin()).abs() - self.width);
                self.width = width.clamp(1e-150, 1e150);
                Turn::End { moved: true, acceptance: None }
            }
        }
    }
}

impl SliceSearch {
    fn open(&self, density: f64, line: Line, stream: &mut Stream) -> Bracket {
        let level = density - stream.exponential();
        let origin = match line {
            Line::Power(shape) if self.origin == 0.0 => {
                libm::pow(PLATEAU[0], shape) * stream.uniform()
            }
            Line::Real | Line::Power(_) => self.origin,
            Line::Integers | Line::Span(..) => self.origin + stream.uniform(),
        };
        match line {
            Line::Span(lowest, count) => Bracket::between(origin, level, [lowest, lowest + count]),
            Line::Power(shape) if origin < libm::pow(LARGEST_ON_A_PLATEAU, shape) => {
                Bracket::between(origin, level, [0.0, libm::pow(LARGEST_ON_A_PLATEAU, shape)])
            }
            _ => Bracket::stepping_out(origin, level, (self.width, MAX_STEPS), stream),
        }
    }
}

/// Metropolis with normal steps, which for an integer are rounded away from zero.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RandomWalk {
    tuner: ScaleTuner,
    #[serde(skip)]
    origin: (f64, Option<f64>),
}

/// A chain that gains so much in a step is far out on a slope. Half of all steps are accepted
/// there, however short, so the rate cannot tell that they should grow.
const STEEP: f64 = 4.0;

impl Default for RandomWalk {
    fn default() -> Self {
        Self { tuner: ScaleTuner::new(1.0), origin: (0.0, None) }
    }
}

impl Search for RandomWalk {
    fn begin(&mut self, origin: f64) {
        self.origin = (origin, None);
    }

    fn next(&mut self, density: f64, line: Line, phase: Phase, stream: &mut Stream) -> Turn {
        let (origin, Some(current)) = self.origin else {
            self.origin.1 = Some(density);
            let (noise, scale) = (stream.normal(), self.tuner.scale());
            // Steps of several integers stay possible, so that a gap in the support is no wall.
            let whole = ((noise * scale.max(1.0)).abs().floor() + 1.0).copysign(noise);
            let step = if matches!(line, Line::Real) { noise * scale } else { whole };
            return Turn::Evaluate(self.origin.0 + step);
        };
        let acceptance = if origin.is_finite() { acceptance(density - current) } else { 0.0 };
        if phase == Phase::Shaping && density - current > STEEP {
            self.tuner = ScaleTuner::new(2.0 * self.tuner.scale());
        } else if phase != Phase::Sampling {
            self.tuner.observe(acceptance, best_acceptance(1));
        }
        Turn::End { moved: stream.uniform() < acceptance, acceptance: Some(acceptance) }
    }
}
