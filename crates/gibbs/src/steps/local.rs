//! Slice and Metropolis steps along one coordinate of each of several independent unknowns.

use std::marker::PhantomData;
use std::ops::Range;

use mcmc_core::algorithm::{AlgorithmError, Approach, decode, encode};
use mcmc_core::lanes::{LANES, Lanes, Mask};
use mcmc_core::target::Fault;
use mcmc_graph::{Expr, Machine, Tape};

use super::search::{Line, Search, Turn};
use super::stage::{Mover, Stage, fewest_parts};
use super::{Chains, Options, Runner, Step};
use crate::chart::{Point, join_simplex, split_simplex};
use crate::joint::{Domain, Unknown};
use crate::structure::{Cone, Intervals, Network, PLATEAU, Part, unseparated};

/// Sites share a tape up to this many parts. They save the cost of starting one, but each is
/// evaluated until the slowest has finished.
const BATCH_PARTS: usize = 16;
const BATCH_SITES: usize = 4;

/// An integer with more values is taken to be unbounded.
const MAX_SPAN: f64 = 1e6;

/// An unknown with its full conditional.
pub struct Site<'a> {
    unknown: &'a Unknown,
    pub cone: Cone,
    parts: Vec<Part>,
    line: Line,
}

impl<'a> Site<'a> {
    pub fn new(
        unknown: &'a Unknown,
        network: &Network,
        cone: Cone,
        intervals: &mut Intervals,
    ) -> Self {
        if !unknown.is_integer() {
            let parts = fewest_parts(network, &cone, intervals);
            return Self { unknown, cone, parts, line: Line::Real };
        }
        let range = intervals.of(unknown.values()[0]);
        let count = range.high - range.low + 1.0;
        let line = if count <= MAX_SPAN { Line::Span(range.low, count) } else { Line::Integers };
        // An integer factor is often exactly 0, which separating would multiply by an infinity.
        Self { unknown, parts: unseparated(network, &cone), cone, line }
    }

    /// The same for slice steps on a plateau, if it has one with this shape.
    pub fn with_plateau(self, shape: Option<f64>) -> Self {
        Self { line: shape.map_or(self.line, Line::Power), ..self }
    }

    /// How many coordinates it is moved along, one after another.
    pub fn directions(&self) -> usize {
        match (self.unknown.domain, self.unknown.places.len()) {
            (Domain::Simplex, size @ ..=2) => size - 1,
            (_, size) => size,
        }
    }

    fn coordinate(&self, direction: usize) -> Expr {
        if let Line::Power(shape) = self.line {
            let x = self.unknown.values()[0];
            return x.le(PLATEAU[0]).select(0.0, (shape * x.log()).exp());
        }
        match self.unknown.domain {
            Domain::Simplex => split_simplex(&self.unknown.values(), direction).0,
            domain => domain.coordinates(&self.unknown.values())[direction],
        }
    }

    /// The log density at the coordinate `u`, then the unknown's values there.
    fn at(&self, u: Expr, direction: usize, stage: &mut Stage, network: &Network) -> Vec<Expr> {
        let values = self.unknown.values();
        let point = if let Line::Power(shape) = self.line {
            let x = (u.log() / shape).exp().max(PLATEAU[0]);
            let wall = u.lt(0.0).select(f64::NEG_INFINITY, 0.0);
            Point { values: vec![x], log_jacobian: (1.0 - shape) * x.log() + wall }
        } else if self.unknown.domain == Domain::Simplex {
            let shares = split_simplex(&values, direction).1.into_iter();
            join_simplex(u, &shares.map(|share| stage.fixed(share)).collect::<Vec<_>>(), direction)
        } else {
            let domain = self.unknown.domain;
            let coordinates = domain.coordinates(&values).into_iter().enumerate();
            let coordinates =
                coordinates.map(|(at, x)| if at == direction { u } else { stage.fixed(x) });
            let coordinates: Vec<Expr> = coordinates.collect();
            domain.map(|bound| stage.fixed(bound)).point(&coordinates)
        };
        let mut mover = Mover::new(stage, network, &self.cone);
        mover.assign(&values, &point.values);
        [vec![mover.log_density(&self.parts) + point.log_jacobian], point.values].concat()
    }
}

pub struct Local<S> {
    /// The inputs of every batch.
    prelude: Tape,
    batches: Vec<Batch>,
    search: PhantomData<fn() -> S>,
}

struct Batch {
    tape: Tape,
    inputs: Range<usize>,
    walkers: Vec<Walker>,
}

struct Walker {
    places: Range<usize>,
    line: Line,
    /// The output with its log density, which its values follow.
    output: usize,
}

impl<S> Local<S> {
    /// A step along `direction` for each of the sites that has so many.
    pub fn new(sites: &[Site<'_>], direction: usize, network: &Network) -> Self {
        let mut sites = sites.iter().filter(|site| direction < site.directions()).peekable();
        let (mut inputs, mut batches) = (Vec::new(), Vec::new());
        while let Some(first) = sites.next() {
            let (mut members, mut parts) = (vec![first], first.parts.len());
            while let Some(site) = sites.next_if(|site| {
                members.len() < BATCH_SITES && parts + site.parts.len() <= BATCH_PARTS
            }) {
                parts += site.parts.len();
                members.push(site);
            }
            let mut stage =
                Stage::new(members.iter().map(|site| site.coordinate(direction)).collect());
            let (mut outputs, mut walkers) = (Vec::new(), Vec::new());
            for (number, site) in members.into_iter().enumerate() {
                let places = site.unknown.places.clone();
                walkers.push(Walker { places, line: site.line, output: outputs.len() });
                outputs.extend(site.at(Expr::input(number), direction, &mut stage, network));
            }
            let own = inputs.len()..inputs.len() + stage.inputs.len();
            batches.push(Batch { tape: Tape::compile(&outputs), inputs: own, walkers });
            inputs.extend(stage.inputs);
        }
        Self { prelude: Tape::in_order_of_use(&inputs), batches, search: PhantomData }
    }
}

impl<S: Search> Step for Local<S> {
    fn runner(&self, Options { simd, .. }: Options) -> Box<dyn Runner + '_> {
        let searches = |batch: &Batch| vec![[S::default(); LANES]; batch.walkers.len()];
        Box::new(Running {
            batches: &self.batches,
            prelude: self.prelude.machine(simd),
            machines: self.batches.iter().map(|batch| batch.tape.machine(simd)).collect(),
            inputs: vec![Lanes::ZERO; self.batches.last().map_or(0, |batch| batch.inputs.end)],
            searches: self.batches.iter().map(searches).collect(),
        })
    }

    fn cost(&self) -> usize {
        self.prelude.cost() + self.batches.iter().map(|batch| batch.tape.cost()).sum::<usize>()
    }
}

struct Running<'a, S> {
    batches: &'a [Batch],
    prelude: Machine<'a>,
    machines: Vec<Machine<'a>>,
    inputs: Vec<Lanes>,
    searches: Vec<Vec<[S; LANES]>>,
}

impl<S: Search> Runner for Running<'_, S> {
    fn update(&mut self, chains: &mut Chains) -> Result<(), Fault> {
        self.prelude.run(&chains.state, &mut self.inputs, chains.active);
        for ((batch, machine), searches) in
            self.batches.iter().zip(&mut self.machines).zip(&mut self.searches)
        {
            batch.update(machine, &mut self.inputs[batch.inputs.clone()], searches, chains);
        }
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.searches)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), AlgorithmError> {
        let searches: Vec<Vec<[S; LANES]>> = decode(saved)?;
        if !searches.iter().map(Vec::len).eq(self.searches.iter().map(Vec::len)) {
            return Err(AlgorithmError::State("the saved chains had other steps".into()));
        }
        self.searches = searches;
        Ok(())
    }
}

impl Batch {
    fn update<S: Search>(
        &self,
        machine: &mut Machine<'_>,
        inputs: &mut [Lanes],
        searches: &mut [[S; LANES]],
        chains: &mut Chains,
    ) {
        let mut searching = [Mask::NONE; BATCH_SITES];
        for (number, searches) in searches.iter_mut().enumerate() {
            searching[number] = chains.active;
            chains.active.iter().for_each(|lane| searches[lane].begin(inputs[number][lane]));
        }
        while let busy @ Mask(1..) = searching.into_iter().fold(Mask::NONE, |all, own| all | own) {
            machine.run(inputs, &mut [], busy);
            for (number, walker) in self.walkers.iter().enumerate() {
                let densities = machine.output(walker.output);
                for lane in searching[number].iter() {
                    let mut density = densities[lane];
                    if !density.is_finite() {
                        chains.reject(lane, Approach::Proposal, 1, |state| {
                            for (place, output) in walker.places.clone().zip(walker.output + 1..) {
                                state[place] = machine.output(output)[lane];
                            }
                            density
                        });
                        density = f64::NEG_INFINITY;
                    }
                    let stream = &mut chains.streams[lane];
                    match searches[number][lane].next(density, walker.line, chains.phase, stream) {
                        Turn::Evaluate(point) => inputs[number][lane] = point,
                        Turn::End { moved, acceptance } => {
                            searching[number].set(lane, false);
                            for (place, output) in
                                walker.places.clone().zip(walker.output + 1..).filter(|_| moved)
                            {
                                chains.state[place][lane] = machine.output(output)[lane];
                            }
                            if let Some(acceptance) = acceptance {
                                chains.report.proposals[lane] += 1.0;
                                chains.report.acceptance[lane] += acceptance;
                            }
                        }
                    }
                }
            }
        }
    }
}
