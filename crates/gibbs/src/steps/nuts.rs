//! A NUTS transition of the real unknowns that have no exact draw.

use mcmc_core::algorithm::{AlgorithmError, Approach, decode, encode};
use mcmc_core::internal::NutsBlock;
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_core::target::{Evaluator, Fault};
use mcmc_graph::{Expr, Machine, Tape, gradient, optimise};

use super::stage::{Mover, Stage, fewest_parts};
use super::{Chains, Options, Runner, Step};
use crate::joint::Unknown;
use crate::structure::{Cone, Intervals, Network};

pub struct NutsStep {
    /// The inputs of the other two tapes, of which the first `dim` are the coordinates.
    prelude: Tape,
    inputs: usize,
    dim: usize,
    /// The log density, then its gradient.
    gradient: Tape,
    /// The numbers that go to `places` in the state.
    values: Tape,
    places: Vec<usize>,
}

impl NutsStep {
    pub fn new(
        unknowns: &[&Unknown],
        network: &Network,
        cone: &Cone,
        intervals: &mut Intervals,
    ) -> Self {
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
        let log_density = optimise(Expr::sum(terms), &[]);
        Self {
            prelude: Tape::in_order_of_use(&stage.inputs),
            inputs: stage.inputs.len(),
            dim: coordinates.len(),
            gradient: Tape::compile(
                &[vec![log_density], gradient(log_density, &coordinates)].concat(),
            ),
            values: Tape::compile(&values),
            places: unknowns.iter().flat_map(|unknown| unknown.places.clone()).collect(),
        }
    }
}

impl Step for NutsStep {
    fn runner(&self, Options { simd, warmup, limits }: Options) -> Box<dyn Runner + '_> {
        Box::new(Running {
            places: &self.places,
            simd,
            block: NutsBlock::new(self.dim, warmup, limits),
            prelude: self.prelude.machine(simd),
            position: vec![Lanes::ZERO; self.dim],
            values: vec![Lanes::ZERO; self.places.len()],
            conditional: Conditional {
                inputs: vec![Lanes::ZERO; self.inputs],
                gradient: self.gradient.machine(simd),
                values: self.values.machine(simd),
            },
        })
    }

    fn cost(&self) -> usize {
        self.prelude.cost() + self.gradient.cost() + self.values.cost()
    }
}

struct Running<'a> {
    places: &'a [usize],
    simd: SimdLevel,
    block: NutsBlock,
    prelude: Machine<'a>,
    conditional: Conditional<'a>,
    position: Vec<Lanes>,
    values: Vec<Lanes>,
}

impl Runner for Running<'_> {
    fn update(&mut self, chains: &mut Chains) -> Result<(), Fault> {
        let Self { conditional, position, values, .. } = self;
        let (dim, active, streams) = (position.len(), chains.active, &mut chains.streams);
        self.prelude.run(&chains.state, &mut conditional.inputs, active);
        position.copy_from_slice(&conditional.inputs[..dim]);
        let transition =
            self.block.transition(self.simd, conditional, position, active, streams)?;
        for lane in active.iter() {
            let Some(wall) = self.block.wall(lane) else { continue };
            chains.reject(lane, Approach::Trajectory, 1, |state| {
                let Conditional { inputs, values: machine, .. } = conditional;
                inputs.iter_mut().zip(&wall.position).for_each(|(input, &x)| input[lane] = x);
                machine.run(inputs, values, Mask::lane(lane));
                self.places.iter().zip(&*values).for_each(|(&at, value)| state[at] = value[lane]);
                wall.log_density
            });
        }
        conditional.outputs(position, active, &mut chains.streams, values)?;
        for lane in active.iter().filter(|&lane| transition.log_density[lane].is_finite()) {
            self.places
                .iter()
                .zip(&*values)
                .for_each(|(&place, value)| chains.state[place][lane] = value[lane]);
        }
        chains.report.nuts = Some(transition);
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.block)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), AlgorithmError> {
        self.block = decode(saved)?;
        Ok(())
    }
}

/// The block's density given the rest of the state.
struct Conditional<'a> {
    inputs: Vec<Lanes>,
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
        gradient
            .iter_mut()
            .zip(1..)
            .for_each(|(slope, output)| *slope = self.gradient.output(output));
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
