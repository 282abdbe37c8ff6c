//! Equations as tapes.
//!
//! The tape of the rates gives only the function and its partial derivatives. Their products with
//! the sensitivities are most of the arithmetic, and a plain loop forms them faster.

use mcmc_graph::{Expr, Machine, Tape};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::math::fma;
use mcmc_numerics::simd::dispatch;

use super::Method;
use super::equations::{Entry, Equations, Recipe};
use super::marks::{Marks, Piece};
use crate::callback::Traced;

pub struct Compiled {
    states: usize,
    /// The rates, then the partials by the states, then those by the parameters.
    rates: Tape,
    /// The rate and the state of each partial by a state that is not always zero.
    couplings: Vec<(usize, usize)>,
    /// The unknown that each such partial by a parameter drives.
    forced: Vec<usize>,
    jacobian: Tape,
    entries: Vec<Entry>,
    marks: Marks,
}

impl Compiled {
    pub fn new(traced: &Traced, columns: usize, method: Method) -> Self {
        let states = traced.states.len();
        let (mut couplings, mut forced) = (Vec::new(), Vec::new());
        let (mut by_states, mut by_parameters) = (Vec::new(), Vec::new());
        let rows = if columns > 0 { traced.partials() } else { Vec::new() };
        for (rate, row) in rows.into_iter().enumerate() {
            for (by, partial) in row.into_iter().enumerate().filter(|(_, x)| !x.is(0.0)) {
                if by < states {
                    couplings.push((rate, by));
                    by_states.push(partial);
                } else {
                    forced.push((1 + by - states) * states + rate);
                    by_parameters.push(partial);
                }
            }
        }
        let rates = Tape::compile(&[&traced.results[..], &by_states, &by_parameters].concat());

        let rows = method.jacobian_rows(states, columns);
        let all_rates = traced.rates_with(if rows > states { columns } else { 0 });
        let jacobian = traced.jacobian(&all_rates[..rows]).filter(|(_, x)| !x.is(0.0));
        let (entries, values): (_, Vec<Expr>) = jacobian.unzip();
        let (jacobian, marks) = (Tape::compile(&values), Marks::new(traced, &[]));
        Self { states, rates, couplings, forced, jacobian, entries, marks }
    }
}

impl Recipe for Compiled {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn equations(&self, simd: SimdLevel) -> Box<dyn Equations + Send + '_> {
        let results = vec![Lanes::ZERO; self.states + self.couplings.len() + self.forced.len()];
        let (rates, jacobian) = (self.rates.machine(simd), self.jacobian.machine(simd));
        let marks = self.marks.tape.machine(simd);
        Box::new(Machines { system: self, simd, rates, jacobian, marks, results })
    }

    fn cost(&self) -> usize {
        self.rates.cost() + self.couplings.len() * (1 + self.forced.len())
    }
}

struct Machines<'a> {
    system: &'a Compiled,
    simd: SimdLevel,
    rates: Machine<'a>,
    jacobian: Machine<'a>,
    marks: Machine<'a>,
    results: Vec<Lanes>,
}

impl Equations for Machines<'_> {
    fn rates(&mut self, point: &[Lanes], rates: &mut [Lanes], lanes: Mask) {
        let Compiled { states, ref couplings, ref forced, .. } = *self.system;
        if rates.len() == states {
            return self.rates.run(point, rates, lanes);
        }
        self.rates.run(point, &mut self.results, lanes);
        let (own, partials) = self.results.split_at(states);
        let (by_states, by_parameters) = partials.split_at(couplings.len());
        let unknowns = &point[point.len() - rates.len()..];
        dispatch!(self.simd.level(), simd => {
            for (unknown, rate) in rates.iter_mut().enumerate() {
                *rate = own.get(unknown).unwrap_or(&Lanes::ZERO).load(simd).into();
            }
            for (&unknown, partial) in forced.iter().zip(by_parameters) {
                rates[unknown] = *partial;
            }
            for (&(rate, state), partial) in couplings.iter().zip(by_states) {
                let (partial, mut column) = (partial.load(simd), states);
                while column < rates.len() {
                    let sum = &mut rates[column + rate];
                    *sum = fma(partial, unknowns[column + state].load(simd), sum.load(simd)).into();
                    column += states;
                }
            }
        });
    }

    fn jacobian(&mut self, point: &[Lanes], entries: &mut [Lanes], lanes: Mask) {
        self.jacobian.run(point, entries, lanes);
    }

    fn pieces(&mut self, point: &[Lanes], lanes: Mask) -> [Piece; LANES] {
        self.system.marks.read(&mut self.marks, point, lanes)
    }
}
