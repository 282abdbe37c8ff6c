//! Finds a start where random points fail, by a local search in the manner of WalkSAT.
//!
//! Each round moves some coordinates that stand in rows without a finite density, no two in the same
//! such row. A move stays if its rows have come nearer to being finite.

mod reach;
mod shortfall;

use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_core::work;
use mcmc_graph::{Expr, Graph, Tape};
use mcmc_model::constraint::Transform;
use mcmc_model::formulas::Formulas;
use mcmc_model::stack::on_large_stack;
use mcmc_model::value::Value;

use crate::binding::Parameter;
use crate::instance::Trace;
use crate::{Model, ModelError};
use reach::{Reach, Wiring};

/// The search ends after so many rounds without a new best: as many as take this many vector
/// operations, within these limits. It ends in any case after so many times as many.
const PATIENT_WORK: usize = 100_000_000;
const PATIENCE: [usize; 2] = [50, 2000];
const PERSISTENCE: usize = 20;
/// The steps that a solver or a loop may take at one point.
const MOST_STEPS: f64 = 2e3;
/// An integer with at most so many values is drawn among them all.
const FEW_VALUES: f64 = 32.0;
/// The chance that such an integer keeps a value that is worse. A chain of states needs that, to
/// pass a conflict along until it meets another.
const NOISE: f64 = 0.05;
/// The mean worsening that a real number may cause, for the same reason: a row of ordered numbers must
/// push each other along.
const LENIENCE: f64 = 0.3;
/// The shortest step of a real number, and the longest as a multiple of what its rows lack.
const SHORTEST_STEP: f64 = 1e-3;
const OVERSHOOT: f64 = 4.0;

#[derive(Clone, Copy)]
enum Kind {
    Real,
    /// With its constant bounds.
    Integer(f64, f64),
}

/// The rows of a log density, compiled for the search.
pub struct Repair {
    shortfalls: Tape,
    wiring: Wiring,
    kinds: Vec<Kind>,
}

struct Move {
    place: usize,
    from: f64,
    /// The most that its rows may get worse by.
    tolerance: f64,
    /// A number that does not matter must not drift away, so only small steps may change nothing.
    may_idle: bool,
}

impl Move {
    fn is_undone(&self, change: f64) -> bool {
        change > self.tolerance || (change == 0.0 && !self.may_idle)
    }
}

impl Repair {
    /// `None` unless the log density is one graph.
    pub fn of(model: &Model) -> Option<Self> {
        let compile = || {
            let trace = model.instance.trace(Formulas::Careful)?;
            let is_whole = trace.density_needs_values.is_none();
            Ok::<_, ModelError>(is_whole.then(|| Self::new(&trace, !model.has_intervals)))
        };
        on_large_stack(|| Graph::new().record(compile)).ok()?
    }

    /// `has_whole_coordinates` tells whether an integer is its own coordinate.
    fn new(trace: &Trace, has_whole_coordinates: bool) -> Self {
        let context = &trace.context;
        let terms = mcmc_graph::terms(Expr::sum(context.terms.iter().copied())).1;
        let walls = context.conditions.iter().map(|holds| holds.select(0.0, f64::NEG_INFINITY));
        let rows: Vec<Expr> = terms.into_iter().map(|(_, term)| term).chain(walls).collect();
        let mut kinds = vec![Kind::Real; trace.dim];
        for one in trace.parameters.iter().filter(|one| has_whole_coordinates && one.is_integer()) {
            kinds[one.coordinates.clone()].iter_mut().zip(ranges(one)).for_each(|(x, y)| *x = y);
        }
        let shortfalls = Tape::in_order_of_use(&shortfall::shortfalls(&rows));
        Self { shortfalls, wiring: Wiring::new(&rows, trace.dim), kinds }
    }

    /// Moves the numbers that are NaN in `given`. Returns those of `lanes` that it has mended.
    pub fn run(
        &self,
        simd: SimdLevel,
        state: &mut [Lanes],
        given: &[Lanes],
        mut lanes: Mask,
        streams: &mut [Stream; LANES],
    ) -> Mask {
        let (mut machine, mut reach) = (self.shortfalls.machine(simd), Reach::new(&self.wiring));
        let [mut before, mut after] = [(); 2].map(|()| vec![Lanes::ZERO; self.wiring.rows()]);
        let patience = (PATIENT_WORK / (self.shortfalls.cost() + LANES * before.len() + 1))
            .clamp(PATIENCE[0], PATIENCE[1]);
        let mut evaluate = |state: &[Lanes], rows: &mut [Lanes], lanes| {
            work::metered(Lanes::splat(MOST_STEPS), || machine.run(state, rows, lanes));
        };
        let (mut mended, mut best) = (Mask::NONE, [(f64::INFINITY, 0); LANES]);
        let mut moves: [Vec<Move>; LANES] = Default::default();
        for round in 0..PERSISTENCE * patience {
            work::poll();
            evaluate(state, &mut before, lanes);
            for lane in lanes.iter() {
                let total: f64 = before.iter().map(|row| row[lane]).sum();
                if total < best[lane].0 {
                    best[lane] = (total, round);
                }
                mended.set(lane, total == 0.0);
                let is_free = |place: usize| given[place][lane].is_nan();
                let chosen = reach.choose(&before, lane, is_free, &mut streams[lane]);
                lanes.set(lane, !chosen.is_empty() && round < best[lane].1 + patience);
                let propose = |(place, lack): (usize, f64)| {
                    self.propose(place, &mut state[place][lane], lack, &mut streams[lane])
                };
                moves[lane] = chosen.into_iter().map(propose).collect();
            }
            if lanes.is_empty() {
                break;
            }
            evaluate(state, &mut after, lanes);
            for lane in lanes.iter() {
                let changes = reach.changes([&before, &after], lane);
                for one in moves[lane].iter().filter(|one| one.is_undone(changes[one.place])) {
                    state[one.place][lane] = one.from;
                }
            }
        }
        mended
    }

    /// Moves `x`, whose rows have a shortfall of up to `lack`.
    fn propose(&self, place: usize, x: &mut f64, lack: f64, stream: &mut Stream) -> Move {
        let from = if x.is_finite() { *x } else { 0.0 };
        let longest = OVERSHOOT * libm::exp(lack - 1.0).max(from.abs());
        let mut step = |shortest: f64| {
            let length = shortest * libm::pow(longest / shortest, stream.uniform());
            if stream.below(2) == 0 { length } else { -length }
        };
        let noise =
            |stream: &mut Stream| if stream.uniform() < NOISE { f64::INFINITY } else { 0.0 };
        let (tolerance, may_idle);
        (*x, tolerance, may_idle) = match self.kinds[place] {
            Kind::Real => (from + step(SHORTEST_STEP), LENIENCE * stream.exponential(), false),
            Kind::Integer(low, high) if high - low < FEW_VALUES => {
                (low + (stream.uniform() * (high - low + 1.0)).floor(), noise(stream), true)
            }
            Kind::Integer(low, high) => {
                let value = (from + step(1.0).trunc()).clamp(low, high);
                let is_small = (value - from).abs() <= 2.0;
                (value, if is_small { noise(stream) } else { 0.0 }, is_small)
            }
        };
        Move { place, from, tolerance, may_idle }
    }
}

/// The kind of each integer of a parameter, without end.
fn ranges(parameter: &Parameter) -> impl Iterator<Item = Kind> {
    let (lower, upper) = match &parameter.declaration.transform {
        Transform::Bounds { lower, upper } => (lower.as_ref(), upper.as_ref()),
        _ => (None, None),
    };
    let each = |bound: Option<&Value>| {
        let bounds = bound.map_or(vec![Expr::NAN], Value::scalars);
        bounds.into_iter().map(|x| x.as_constant().unwrap_or(f64::NAN)).cycle()
    };
    let kind = |(low, high): (f64, f64)| {
        let low = low.max(i32::MIN.into());
        Kind::Integer(low, high.min(i32::MAX.into()).max(low))
    };
    each(lower).zip(each(upper)).map(kind)
}
