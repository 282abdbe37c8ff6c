//! The density of some real unknowns given all the others, in unconstrained coordinates.

use mcmc_core::internal::Whitened;
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_core::target::{Evaluator, Fault};
use mcmc_graph::{Expr, Machine, Tape, gradient, optimise};

use crate::joint::Unknown;
use crate::steps::stage::{Mover, Stage, fewest_parts};
use crate::structure::{Cone, Intervals, Network};

pub struct Block {
    /// The inputs of the other two tapes, of which the first `dim` are the coordinates.
    pub prelude: Tape,
    pub inputs: usize,
    pub dim: usize,
    /// The log density, then its gradient.
    pub gradient: Tape,
    /// The numbers that go to `places` in the state.
    values: Tape,
    pub places: Vec<usize>,
}

impl Block {
    /// Also returns what `extra` has copied to the block's inputs.
    pub fn new<T>(
        unknowns: &[&Unknown],
        network: &Network,
        cone: &Cone,
        intervals: &mut Intervals,
        extra: impl FnOnce(&mut Mover<'_>) -> T,
    ) -> (Self, T) {
        let origins: Vec<_> =
            unknowns.iter().map(|one| one.domain.coordinates(&one.values())).collect();
        let mut stage = Stage::new(origins.concat());
        let coordinates: Vec<Expr> = (0..stage.inputs.len()).map(Expr::input).collect();
        let mut mover = Mover::new(&mut stage, network, cone);
        let (mut rest, mut values, mut terms) = (&coordinates[..], Vec::new(), Vec::new());
        for (unknown, origin) in unknowns.iter().zip(&origins) {
            let own;
            (own, rest) = rest.split_at(origin.len());
            let point = unknown.domain.map(|bound| mover.moved(bound)).point(own);
            mover.assign(&unknown.values(), &point.values);
            values.extend(point.values);
            terms.push(point.log_jacobian);
        }
        terms.push(mover.log_density(&fewest_parts(network, cone, intervals)));
        let extra = extra(&mut mover);
        let log_density = optimise(Expr::sum(terms), &[]);
        let block = Self {
            prelude: Tape::in_order_of_use(&stage.inputs),
            inputs: stage.inputs.len(),
            dim: coordinates.len(),
            gradient: Tape::compile(
                &[vec![log_density], gradient(log_density, &coordinates)].concat(),
            ),
            values: Tape::compile(&values),
            places: unknowns.iter().flat_map(|unknown| unknown.places.clone()).collect(),
        };
        (block, extra)
    }

    /// Of one evaluation of each tape.
    pub fn cost(&self) -> usize {
        self.prelude.cost() + self.gradient.cost() + self.values.cost()
    }

    pub fn conditional(&self, simd: SimdLevel) -> Conditional<'_> {
        Conditional {
            inputs: vec![Lanes::ZERO; self.inputs],
            gradient: self.gradient.machine(simd),
            values: self.values.machine(simd),
        }
    }
}

/// The block's density given the rest of the state. Its outputs are the unknowns' values.
pub struct Conditional<'a> {
    pub inputs: Vec<Lanes>,
    gradient: Machine<'a>,
    values: Machine<'a>,
}

impl Evaluator for Conditional<'_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        self.gradient(position, active, &mut [])
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        self.inputs[..position.len()].copy_from_slice(position);
        self.gradient.run(&self.inputs, &mut [], active);
        self.gradient.read(1, gradient);
        Ok(self.gradient.output(0))
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        _: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        self.inputs[..position.len()].copy_from_slice(position);
        self.values.run(&self.inputs, out, active);
        Ok(())
    }
}

/// The same in the coordinates that the chains move in.
pub struct Framed<'a> {
    pub conditional: Conditional<'a>,
    pub map: Option<Whitened<'a>>,
}

impl Evaluator for Framed<'_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        match &mut self.map {
            Some(map) => map.log_density(&mut self.conditional, position, active),
            None => self.conditional.log_density(position, active),
        }
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        match &mut self.map {
            Some(map) => map.gradient(&mut self.conditional, position, active, gradient),
            None => self.conditional.gradient(position, active, gradient),
        }
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        let own = self.map.as_mut().map_or(position, |map| map.own(position).0);
        self.conditional.outputs(own, active, streams, out)
    }
}
