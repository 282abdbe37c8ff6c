//! A NUTS transition of the real unknowns that have no exact draw, and of a whitened hierarchy.

mod block;
mod hierarchy;
mod lessons;
mod watch;

use mcmc_core::algorithm::{AlgorithmError, Approach, decode, encode};
use mcmc_core::internal::{NutsBlock, Whitened};
use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::{Evaluator, Fault};
use mcmc_graph::Machine;

pub use block::Block;
use block::Framed;
pub use hierarchy::Hierarchy;
pub use lessons::{Findings, Lessons, Meeting, memory};
use watch::Watch;

use super::{Chains, Options, Runner, Step};

pub struct NutsStep {
    /// The unknowns without an exact draw.
    pub plain: Option<Block>,
    /// What takes their place if warm-up whitens it.
    pub hierarchy: Option<Hierarchy>,
}

impl NutsStep {
    fn block(&self, is_whitened: bool) -> Option<&Block> {
        if is_whitened {
            self.hierarchy.as_ref().map(|one| &one.block)
        } else {
            self.plain.as_ref()
        }
    }

    /// The latent block that warm-up may whiten, in a line.
    pub fn latent_block(&self) -> Option<String> {
        let Hierarchy { latent, is_exact, .. } = self.hierarchy.as_ref()?;
        let condition = if *is_exact { ", if exact draws mix slowly" } else { "" };
        Some(latent.describe() + condition)
    }
}

impl Step for NutsStep {
    fn runner(&self, options: Options) -> Box<dyn Runner + '_> {
        let Options { simd, warmup, limits } = options;
        let moving = self
            .plain
            .as_ref()
            .map(|block| Moving::new(block, None, NutsBlock::new(block.dim, warmup, limits), simd));
        Box::new(Running { step: self, options, moving, watch: None, watcher: None })
    }

    fn cost(&self) -> usize {
        self.plain.as_ref().map_or(0, Block::cost)
    }

    fn as_nuts(&self) -> Option<&NutsStep> {
        Some(self)
    }
}

struct Running<'a> {
    step: &'a NutsStep,
    options: Options,
    moving: Option<Moving<'a>>,
    watch: Option<Watch>,
    /// The hierarchy's prelude, while it is watched.
    watcher: Option<Machine<'a>>,
}

impl Runner for Running<'_> {
    fn update(&mut self, chains: &mut Chains) -> Result<(), Fault> {
        if let (Some(watch), Some(hierarchy)) = (&mut self.watch, &self.step.hierarchy)
            && watch.is_due()
        {
            let (block, simd) = (&hierarchy.block, self.options.simd);
            let mut inputs = vec![Lanes::ZERO; block.inputs];
            let prelude = self.watcher.get_or_insert_with(|| block.prelude.machine(simd));
            prelude.run(&chains.state, &mut inputs, chains.active);
            watch.observe(&inputs, &hierarchy.scales);
        }
        self.moving.as_mut().map_or(Ok(()), |moving| moving.update(chains, self.options.simd))
    }

    fn follow(&mut self, lessons: &Lessons) -> Result<(), AlgorithmError> {
        let (step, Options { simd, limits, .. }) = (self.step, self.options);
        let whitened = step.hierarchy.as_ref().zip(lessons.whitening.as_ref());
        let map = whitened.map(|(hierarchy, one)| hierarchy.map(one, simd)).transpose()?;
        let pooled = step.block(map.is_some()).zip(lessons.pool.as_ref());
        self.moving = pooled
            .map(|(block, pool)| Moving::new(block, map, NutsBlock::following(pool, limits), simd));
        (self.watch, self.watcher) = (lessons.watch(), None);
        Ok(())
    }

    fn findings(&self, lane: usize) -> Option<Findings> {
        Some(Findings {
            block: self.moving.as_ref().and_then(|moving| moving.nuts.report(lane)),
            sighting: self.watch.as_ref().map(|watch| watch.sighting(lane)),
        })
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&(self.moving.as_ref().map(|moving| &moving.nuts), &self.watch))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), AlgorithmError> {
        let nuts: Option<NutsBlock>;
        (nuts, self.watch) = decode(saved)?;
        if let (Some(moving), Some(nuts)) = (&mut self.moving, nuts) {
            moving.nuts = nuts;
        }
        Ok(())
    }
}

/// One group's workspace for a block.
struct Moving<'a> {
    block: &'a Block,
    nuts: NutsBlock,
    prelude: Machine<'a>,
    framed: Framed<'a>,
    /// The coordinates that the chains move in, and then what they take as given.
    point: Vec<Lanes>,
    values: Vec<Lanes>,
}

impl<'a> Moving<'a> {
    fn new(block: &'a Block, map: Option<Whitened<'a>>, nuts: NutsBlock, simd: SimdLevel) -> Self {
        Self {
            block,
            nuts,
            prelude: block.prelude.machine(simd),
            point: vec![Lanes::ZERO; if map.is_some() { block.inputs } else { block.dim }],
            framed: Framed { conditional: block.conditional(simd), map },
            values: vec![Lanes::ZERO; block.places.len()],
        }
    }

    fn update(&mut self, chains: &mut Chains, simd: SimdLevel) -> Result<(), Fault> {
        let Self { block, nuts, prelude, framed, point, values } = self;
        let (active, inputs) = (chains.active, &mut framed.conditional.inputs);
        prelude.run(&chains.state, inputs, active);
        point.iter_mut().zip(&*inputs).for_each(|(own, input)| *own = *input);
        if let Some(map) = &mut framed.map {
            map.whiten(point);
        }
        let position = &mut point[..block.dim];
        let transition = nuts.transition(simd, framed, position, active, &mut chains.streams)?;
        for lane in active.iter() {
            let Some(wall) = nuts.wall(lane) else { continue };
            let mut streams = chains.streams.clone();
            chains.reject(lane, Approach::Trajectory, 1, |state| {
                let beyond: Vec<Lanes> = wall.position.iter().copied().map(Lanes::splat).collect();
                if framed.outputs(&beyond, Mask::lane(lane), &mut streams, values).is_ok() {
                    block.places.iter().zip(&*values).for_each(|(&at, x)| state[at] = x[lane]);
                }
                wall.log_density
            });
        }
        framed.outputs(position, active, &mut chains.streams, values)?;
        for lane in active.iter().filter(|&lane| transition.log_density[lane].is_finite()) {
            for (&place, value) in block.places.iter().zip(&*values) {
                chains.state[place][lane] = value[lane];
            }
        }
        chains.report.nuts = Some(transition);
        Ok(())
    }
}
