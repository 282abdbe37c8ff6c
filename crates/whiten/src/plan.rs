//! The change of variables, laid out for running on lanes.
//!
//! Only the factors, which are functions of θ, need a tape. All else is sums of their multiples.

use std::ops::Range;

use mcmc_graph::{Expr, Tape, gradient};
use rustc_hash::FxHashMap;

use crate::elimination::Layout;
use crate::forms::OFFSET;
use crate::policy;
use crate::rows::Rows;
use crate::system::{System, Target};
use crate::updates::Updates;

/// A multiple of a factor in a sum.
#[derive(Clone, Copy)]
pub struct Addend {
    /// Where it is added.
    pub to: u32,
    /// Its slot, or the turn of the state that it multiplies.
    pub from: u32,
    pub number: f64,
}

/// Addends by factor, so that the derivative by each is one sum.
pub struct Addends {
    pub all: Vec<Addend>,
    /// Each factor that has some, with their places.
    pub runs: Vec<(usize, Range<usize>)>,
}

impl Addends {
    fn new(mut addends: Vec<(usize, Addend)>) -> Self {
        addends.sort_by_key(|(factor, addend)| (*factor, addend.to));
        let mut end = 0;
        let run = |twins: &[(usize, Addend)]| {
            end += twins.len();
            (twins[0].0, end - twins.len()..end)
        };
        let runs = addends.chunk_by(|a, b| a.0 == b.0).map(run).collect();
        Self { all: addends.into_iter().map(|pair| pair.1).collect(), runs }
    }
}

/// The number of the factor 1, by which no derivative is needed.
pub const UNIT: usize = 0;

pub struct Plan {
    pub dim: usize,
    /// The coordinate at each turn, and those of θ.
    pub latent: Vec<u32>,
    pub others: Vec<u32>,
    pub layout: Layout,
    /// Of a point, early the factors and the log Jacobian of the exchanges. Then, given the
    /// derivatives by the factors, those by θ.
    pub factors: Tape,
    pub factor_count: usize,
    /// The constant that this log Jacobian lacks.
    pub dropped: f64,
    /// The precision, the sides and the weights of the wide rows. A number multiplies its slot's.
    pub sums: Addends,
    /// The latent coordinates from the states, after which stands a 1.
    pub coordinates: Addends,
    /// The states from the coordinates, by turn.
    pub states: Tape,
    pub updates: Updates,
    pub cost: usize,
}

impl Plan {
    /// `coordinates` are those of the states, out of `dim`.
    pub fn new(rows: &Rows, system: &System, coordinates: &[usize], dim: usize) -> Self {
        let (pattern, size) = (&system.pattern, coordinates.len());
        let layout = Layout::new(pattern, 1 + system.wide_rows);
        let (mut factors, mut numbers) = (vec![Expr::ONE], FxHashMap::default());
        numbers.insert(Expr::ONE, UNIT);
        let mut number_of = |factor: Expr| {
            *numbers.entry(factor).or_insert_with(|| {
                factors.push(factor);
                factors.len() - 1
            })
        };
        let turn = |state| if state == OFFSET { size } else { pattern.turn(state) };
        let sums = system.slots.iter().zip(0..).map(|(slot, from)| {
            let to = match slot.target {
                Target::Precision(a, b) => layout.entry(turn(a), turn(b)),
                Target::Pull(state) => layout.vector(0).start + turn(state),
                Target::Coefficient(row, state) => {
                    layout.vector(1 + row as usize).start + turn(state)
                }
                Target::Weight(row) => layout.vector(layout.sides).end + row as usize,
            };
            let is_diagonal = matches!(slot.target, Target::Precision(a, b) if a == b);
            let number = if is_diagonal { 1.0 + system.ridge() } else { 1.0 };
            (number_of(slot.factor), Addend { to: to as u32, from, number })
        });
        let sums = Addends::new(sums.collect());
        let forms = rows.coordinates.iter().zip(coordinates);
        let addends =
            forms.flat_map(|(form, &to)| form.iter().map(move |entry| (entry, to as u32)));
        let addends = addends.map(|(entry, to)| {
            (
                number_of(entry.factor),
                Addend { to, from: turn(entry.state) as u32, number: entry.number },
            )
        });
        let addends = Addends::new(addends.collect());

        let (mut latent, mut states) = (vec![0; size], vec![Expr::ZERO; size]);
        for ((state, &coordinate), number) in rows.states.iter().zip(coordinates).zip(0..) {
            (latent[turn(number)], states[turn(number)]) = (coordinate as u32, state.value);
        }
        let others = (0..dim).filter(|at| coordinates.binary_search(at).is_err());
        let inputs: Vec<Expr> = others.clone().map(Expr::input).collect();
        let log_jacobian = -log_product(&rows.pivots);
        let slopes = (dim..).map(Expr::input);
        let total = Expr::offset_dot(log_jacobian, factors.iter().copied().zip(slopes));
        let factor_count = factors.len();
        factors.push(log_jacobian);
        let factors = Tape::in_two_stages(&factors, &gradient(total, &inputs));
        let cost = factors.cost()
            + system.pattern.cost(layout.sides)
            + policy::ADDEND_COST * (sums.all.len() + addends.all.len() + 4 * sums.runs.len());
        Self {
            dim,
            latent,
            others: others.map(|at| at as u32).collect(),
            layout,
            factors,
            factor_count,
            dropped: -rows.pivots.iter().map(constant_part).sum::<f64>(),
            sums,
            coordinates: addends,
            states: Tape::compile(&states),
            updates: Updates::new(system.wide_rows),
            cost,
        }
    }
}

/// What [`log_product`] leaves out of a pivot.
fn constant_part(&(number, factor): &(f64, Expr)) -> f64 {
    libm::log((number * factor.as_constant().unwrap_or(1.0)).abs())
}

/// The logarithm of the product of the magnitudes, up to a constant. Most of them are the same.
fn log_product(pivots: &[(f64, Expr)]) -> Expr {
    let mut factors: Vec<Expr> = pivots.iter().map(|x| x.1).filter(|x| !x.is_constant()).collect();
    factors.sort_by_key(|factor| factor.index());
    let term = |twins: &[Expr]| ((twins.len() as f64).into(), twins[0].abs().log());
    Expr::dot(factors.chunk_by(|a, b| a == b).map(term))
}
