//! The equations of a system that is compiled path by path.

use mcmc_graph::{Expr, Tape};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};

use super::Method;
use super::equations::{Entry, Equations, Recipe};
use super::marks::{Marks, Piece};
use crate::callback::{Paths, System, Traced};

pub struct Branching {
    system: System,
    columns: usize,
    /// Any path may have any entry.
    entries: Vec<Entry>,
}

struct Path {
    rates: Tape,
    jacobian: Tape,
    marks: Marks,
}

impl Branching {
    pub fn new(system: &System, columns: usize, method: Method) -> Self {
        let states = system.states();
        let row = |unknown| (0..=states).map(move |by| Entry { unknown, state: by.checked_sub(1) });
        let entries = (0..method.jacobian_rows(states, columns)).flat_map(row).collect();
        Self { system: system.clone(), columns, entries }
    }

    fn path(&self, traced: &Traced, decisions: &[Expr]) -> Path {
        let rates = traced.rates_with(self.columns);
        let jacobian = traced.jacobian(&rates[..self.entries.len() / (1 + traced.states.len())]);
        Path {
            marks: Marks::new(traced, decisions),
            jacobian: Tape::compile(&jacobian.map(|(_, value)| value).collect::<Vec<_>>()),
            rates: Tape::compile(&rates),
        }
    }
}

impl Recipe for Branching {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn equations(&self, simd: SimdLevel) -> Box<dyn Equations + Send + '_> {
        let compile = |traced: &Traced, decisions: &[Expr]| self.path(traced, decisions);
        Box::new(Paths::new(&self.system, simd, Box::new(compile)))
    }

    fn cost(&self) -> usize {
        1000 * (1 + self.columns)
    }
}

impl Equations for Paths<'_, Path> {
    fn rates(&mut self, point: &[Lanes], rates: &mut [Lanes], lanes: Mask) {
        self.run(|path| &path.rates, point, rates, lanes);
    }

    fn jacobian(&mut self, point: &[Lanes], entries: &mut [Lanes], lanes: Mask) {
        self.run(|path| &path.jacobian, point, entries, lanes);
    }

    fn pieces(&mut self, point: &[Lanes], lanes: Mask) -> [Piece; LANES] {
        let (mut pieces, simd) = ([Piece::default(); LANES], self.simd);
        self.each(point, lanes, |Path { marks, .. }, takers| {
            let found = marks.read(&mut marks.tape.machine(simd), point, takers);
            takers.iter().for_each(|lane| pieces[lane] = found[lane]);
        });
        pieces
    }
}
