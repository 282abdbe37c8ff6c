//! Systems that no one tape can hold, such as those that search a table with a `while` on the time.
//!
//! Each path through the function is compiled when a lane first takes it, together with a guard
//! that tells whether a point makes the same decisions.

use mcmc_graph::{Expr, Graph, Substitution, Tape};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};

use super::Call;
use super::equations::{Entry, Equations, Recipe, Traced};
use super::marks::{Marks, Piece};
use super::trace::trace;
use crate::context::Context;
use crate::stack::{NoThread, on_large_stack};

/// With more paths than this, all are forgotten, so that memory and searches stay bounded.
const MOST_PATHS: usize = 2048;

pub struct Branching {
    call: Call,
    parameters: Vec<Expr>,
    columns: usize,
    /// Any path may have any entry.
    entries: Vec<Entry>,
}

struct Path {
    guard: Tape,
    rates: Tape,
    jacobian: Tape,
    marks: Marks,
}

impl Branching {
    pub fn new(call: &Call, parameters: &[Expr], columns: usize) -> Self {
        let states = call.initial_state.scalars().len();
        let unknowns = if call.stiff { states * (1 + columns) } else { 0 };
        let row = |unknown| (0..=states).map(move |by| Entry { unknown, state: by.checked_sub(1) });
        let entries = (0..unknowns).flat_map(row).collect();
        Self { call: call.clone(), parameters: parameters.into(), columns, entries }
    }

    /// The path that one lane of `point` takes.
    fn path(&self, point: &[Lanes], lane: usize) -> Path {
        let values = point.iter().enumerate().map(|(at, x)| (Expr::input(at), x[lane].into()));
        let mut context = Context { point: Some(Substitution::new(values)), ..Context::default() };
        let traced = trace(&mut context, &self.call, &self.parameters).unwrap_or_else(|_| {
            Traced::undefined(self.parameters.len(), self.call.initial_state.scalars().len())
        });
        let rates = traced.rates_with(self.columns);
        let jacobian = traced.jacobian(if self.call.stiff { &rates } else { &[] });
        let alike = context.decisions.iter().map(|&(x, value)| x.equals(value));
        let decisions: Vec<Expr> = context.decisions.iter().map(|decision| decision.0).collect();
        Path {
            marks: Marks::new(&traced, &decisions),
            guard: Tape::compile(&[alike.fold(Expr::ONE, Expr::and)]),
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
        Box::new(Explorer { system: self, simd, paths: Vec::new(), recent: [0; LANES] })
    }

    fn cost(&self) -> usize {
        1000 * (1 + self.columns)
    }
}

/// The paths that one group of lanes has met.
struct Explorer<'a> {
    system: &'a Branching,
    simd: SimdLevel,
    paths: Vec<Path>,
    /// The path that each lane took last. Its next is usually that one, or one found near it.
    recent: [usize; LANES],
}

impl Explorer<'_> {
    /// The lanes that take the path at `place`.
    fn takers(&self, place: usize, point: &[Lanes], lanes: Mask) -> Mask {
        let mut holds = [Lanes::ZERO];
        self.paths[place].guard.machine(self.simd).run(point, &mut holds, lanes);
        lanes & Mask::from_fn(|lane| holds[0][lane] == 1.0)
    }

    /// The place of the path that `lane` takes, and which of `lanes` take it.
    fn find(&mut self, point: &[Lanes], lane: usize, lanes: Mask) -> (usize, Mask) {
        let count = self.paths.len();
        let outwards = |n: usize| if n % 2 == 1 { n.div_ceil(2) } else { count - n / 2 };
        for place in (0..count).map(|n| (self.recent[lane] + outwards(n)) % count) {
            let takers = self.takers(place, point, lanes);
            if takers.contains(lane) {
                return (place, takers);
            }
        }
        if count == MOST_PATHS {
            self.paths.clear();
        }
        let record = || Ok::<_, NoThread>(Graph::new().record(|| self.system.path(point, lane)));
        self.paths.push(on_large_stack(record).expect("the interpreter needs a large stack"));
        (self.paths.len() - 1, Mask::lane(lane))
    }

    /// Visits each path that some of `lanes` take, with those lanes.
    fn each_path(&mut self, point: &[Lanes], lanes: Mask, mut visit: impl FnMut(&Path, Mask)) {
        let mut waiting = lanes;
        while let Some(lane) = waiting.iter().next() {
            let (place, takers) = self.find(point, lane, waiting);
            visit(&self.paths[place], takers);
            takers.iter().for_each(|lane| self.recent[lane] = place);
            waiting &= !takers;
        }
    }

    fn run(&mut self, tape: fn(&Path) -> &Tape, point: &[Lanes], to: &mut [Lanes], lanes: Mask) {
        let simd = self.simd;
        self.each_path(point, lanes, |path, takers| {
            let mut machine = tape(path).machine(simd);
            machine.run(point, &mut [], takers);
            for (number, to) in to.iter_mut().enumerate() {
                let from = machine.output(number);
                takers.iter().for_each(|lane| to[lane] = from[lane]);
            }
        });
    }
}

impl Equations for Explorer<'_> {
    fn rates(&mut self, point: &[Lanes], rates: &mut [Lanes], lanes: Mask) {
        self.run(|path| &path.rates, point, rates, lanes);
    }

    fn jacobian(&mut self, point: &[Lanes], entries: &mut [Lanes], lanes: Mask) {
        self.run(|path| &path.jacobian, point, entries, lanes);
    }

    fn pieces(&mut self, point: &[Lanes], lanes: Mask) -> [Piece; LANES] {
        let (mut pieces, simd) = ([Piece::default(); LANES], self.simd);
        self.each_path(point, lanes, |Path { marks, .. }, takers| {
            let found = marks.read(&mut marks.tape.machine(simd), point, takers);
            takers.iter().for_each(|lane| pieces[lane] = found[lane]);
        });
        pieces
    }
}
