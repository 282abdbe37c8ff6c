//! Systems that no one tape can hold, such as those that search a table with a `while` on the time.
//!
//! Each path through the function is compiled when a lane first takes it, together with a guard
//! that tells whether a point makes the same decisions.

use mcmc_graph::{Expr, Graph, Substitution, Tape};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};

use super::{System, Traced};
use crate::context::Context;
use crate::stack::{NoThread, on_large_stack};

/// With more paths than this, all are forgotten, so that memory and searches stay bounded.
const MOST_PATHS: usize = 2048;

/// Makes a path from its record, and the nodes whose values led to it.
type Compile<'a, P> = Box<dyn Fn(&Traced, &[Expr]) -> P + Send + Sync + 'a>;

/// The paths that one group of lanes has met.
pub struct Paths<'a, P> {
    system: &'a System,
    compile: Compile<'a, P>,
    pub simd: SimdLevel,
    /// Each with its guard.
    known: Vec<(Tape, P)>,
    /// The path that each lane took last. Its next is usually that one, or one found near it.
    recent: [usize; LANES],
}

impl<'a, P: Send + Sync> Paths<'a, P> {
    pub fn new(system: &'a System, simd: SimdLevel, compile: Compile<'a, P>) -> Self {
        Self { system, compile, simd, known: Vec::new(), recent: [0; LANES] }
    }

    /// Visits each path that some of `lanes` take, with those lanes.
    pub fn each(&mut self, point: &[Lanes], lanes: Mask, mut visit: impl FnMut(&P, Mask)) {
        let mut waiting = lanes;
        while let Some(lane) = waiting.iter().next() {
            let (place, takers) = self.find(point, lane, waiting);
            visit(&self.known[place].1, takers);
            takers.iter().for_each(|lane| self.recent[lane] = place);
            waiting &= !takers;
        }
    }

    /// Runs a tape of the path that each lane takes.
    pub fn run(&mut self, tape: fn(&P) -> &Tape, point: &[Lanes], to: &mut [Lanes], lanes: Mask) {
        let simd = self.simd;
        self.each(point, lanes, |path, takers| {
            let mut machine = tape(path).machine(simd);
            machine.run(point, &mut [], takers);
            for (number, to) in to.iter_mut().enumerate() {
                let from = machine.output(number);
                takers.iter().for_each(|lane| to[lane] = from[lane]);
            }
        });
    }

    /// The place of the path that `lane` takes, and which of `lanes` take it.
    fn find(&mut self, point: &[Lanes], lane: usize, lanes: Mask) -> (usize, Mask) {
        let count = self.known.len();
        let outwards = |n: usize| if n % 2 == 1 { n.div_ceil(2) } else { count - n / 2 };
        for place in (0..count).map(|n| (self.recent[lane] + outwards(n)) % count) {
            let takers = self.takers(place, point, lanes);
            if takers.contains(lane) {
                return (place, takers);
            }
        }
        if count == MOST_PATHS {
            self.known.clear();
        }
        let record = || Ok::<_, NoThread>(Graph::new().record(|| self.follow(point, lane)));
        self.known.push(on_large_stack(record).expect("the interpreter needs a large stack"));
        (self.known.len() - 1, Mask::lane(lane))
    }

    /// The lanes that take the path at `place`.
    fn takers(&self, place: usize, point: &[Lanes], lanes: Mask) -> Mask {
        let mut holds = [Lanes::ZERO];
        self.known[place].0.machine(self.simd).run(point, &mut holds, lanes);
        lanes & Mask::from_fn(|lane| holds[0][lane] == 1.0)
    }

    /// The guard and the path of one lane of `point`.
    fn follow(&self, point: &[Lanes], lane: usize) -> (Tape, P) {
        let values = point.iter().enumerate().map(|(at, x)| (Expr::input(at), x[lane].into()));
        let mut context = Context { point: Some(Substitution::new(values)), ..Context::default() };
        let traced = self.system.trace(&mut context).unwrap_or_else(|_| self.system.undefined());
        let alike = context.decisions.iter().map(|&(x, value)| x.equals(value));
        let decisions: Vec<Expr> = context.decisions.iter().map(|decision| decision.0).collect();
        (Tape::compile(&[alike.fold(Expr::ONE, Expr::and)]), (self.compile)(&traced, &decisions))
    }
}
