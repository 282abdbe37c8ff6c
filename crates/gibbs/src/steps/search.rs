//! One chain's move along one coordinate, as a machine that asks for one density after another.
//! Lanes can then be at different points of their moves and still share each evaluation.

use mcmc_core::internal::{Phase, ScaleTuner};
use mcmc_core::random::Stream;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// What a coordinate runs over. The integer `n` covers the coordinates from `n` to `n + 1`.
#[derive(Clone, Copy, Debug)]
pub enum Line {
    Real,
    Integers,
    /// The lowest integer, and how many there are.
    Span(f64, f64),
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

/// Slice sampling with stepping out and shrinkage (Neal 2003). On a span of integers the whole
/// span is the first bracket, so a chain can jump between modes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SliceSearch {
    width: f64,
    #[serde(skip)]
    bracket: Bracket,
}

#[derive(Clone, Copy, Default)]
struct Bracket {
    waiting_for: Probe,
    origin: f64,
    level: f64,
    ends: [f64; 2],
    steps_left: [usize; 2],
    trials: u32,
}

#[derive(Clone, Copy, Default)]
enum Probe {
    #[default]
    Origin,
    End(usize),
    Trial(f64),
}

const MAX_STEPS: usize = 64;
/// By then the bracket has shrunk to the origin, which rounding can exclude from its own slice.
const MAX_TRIALS: u32 = 400;
const STAY: Turn = Turn::End { moved: false, acceptance: None };

impl Default for SliceSearch {
    fn default() -> Self {
        Self { width: 2.0, bracket: Bracket::default() }
    }
}

impl Search for SliceSearch {
    fn begin(&mut self, origin: f64) {
        self.bracket = Bracket { origin, ..Bracket::default() };
    }

    fn next(&mut self, density: f64, line: Line, phase: Phase, stream: &mut Stream) -> Turn {
        let bracket = &mut self.bracket;
        match bracket.waiting_for {
            Probe::Origin if density == f64::NEG_INFINITY => return STAY,
            Probe::Origin => bracket.open(density, self.width, line, stream),
            Probe::End(side) if density > bracket.level => {
                bracket.ends[side] += [-self.width, self.width][side];
                bracket.steps_left[side] -= 1;
            }
            Probe::End(side) => bracket.steps_left[side] = 0,
            Probe::Trial(point) if density > bracket.level => {
                let gain = match phase {
                    Phase::Shaping => 0.1,
                    Phase::Settling => 0.03,
                    Phase::Sampling => 0.0,
                };
                // Three mean jumps are about the width of a normal density's slices.
                let width = self.width + gain * (3.0 * (point - bracket.origin).abs() - self.width);
                self.width = width.clamp(1e-150, 1e150);
                return Turn::End { moved: true, acceptance: None };
            }
            Probe::Trial(_) if bracket.trials == MAX_TRIALS => return STAY,
            Probe::Trial(point) => bracket.ends[usize::from(point > bracket.origin)] = point,
        }
        Turn::Evaluate(bracket.probe(stream))
    }
}

impl Bracket {
    fn open(&mut self, density: f64, width: f64, line: Line, stream: &mut Stream) {
        self.level = density - stream.exponential();
        if !matches!(line, Line::Real) {
            self.origin += stream.uniform();
        }
        if let Line::Span(lowest, count) = line {
            self.ends = [lowest, lowest + count];
        } else {
            let (left, steps) = (self.origin - width * stream.uniform(), stream.below(MAX_STEPS));
            (self.ends, self.steps_left) = ([left, left + width], [steps, MAX_STEPS - 1 - steps]);
        }
    }

    fn probe(&mut self, stream: &mut Stream) -> f64 {
        if let Some(side) = self.steps_left.iter().position(|&steps| steps > 0) {
            self.waiting_for = Probe::End(side);
            return self.ends[side];
        }
        let point = self.ends[0] + stream.uniform() * (self.ends[1] - self.ends[0]);
        (self.waiting_for, self.trials) = (Probe::Trial(point), self.trials + 1);
        point
    }
}

/// Metropolis with normal steps, which for an integer are rounded away from zero.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RandomWalk {
    tuner: ScaleTuner,
    #[serde(skip)]
    origin: (f64, Option<f64>),
}

/// The best rate in one dimension (Gelman, Roberts and Gilks 1996).
const ACCEPTANCE: f64 = 0.44;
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
        let ratio = libm::exp(density - current);
        let acceptance = if origin.is_finite() && ratio > 0.0 { ratio.min(1.0) } else { 0.0 };
        if phase == Phase::Shaping && density - current > STEEP {
            self.tuner = ScaleTuner::new(2.0 * self.tuner.scale());
        } else if phase != Phase::Sampling {
            self.tuner.observe(acceptance, ACCEPTANCE);
        }
        Turn::End { moved: stream.uniform() < acceptance, acceptance: Some(acceptance) }
    }
}
