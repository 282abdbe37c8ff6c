//! A latent normal block that NUTS can move together with its scales, in whitened coordinates.
//!
//! Effects and their scale hold each other in place where the data are weak, even if each is drawn
//! exactly. So both join the NUTS block, and keep their exact draws too.

use mcmc_core::algorithm::AlgorithmError;
use mcmc_core::internal::{Whitened, Whitener, Whitening};
use mcmc_core::lanes::SimdLevel;
use mcmc_graph::Expr;
use mcmc_whiten::{Choice, LatentBlock, Parameter};

use super::block::Block;
use crate::joint::{Joint, Unknown};
use crate::structure::{Intervals, Network};

/// The operands of a block that is still compiled a second time. Whitening must never be what makes
/// a model too large.
const LARGEST: usize = 5_000_000;

pub struct Hierarchy {
    pub block: Block,
    /// Of the block's inputs, so it follows the integers and the other reals.
    pub latent: LatentBlock,
    /// The coordinates of the scales.
    pub scales: Vec<usize>,
    /// Whether most of the effects have exact draws, which may do well enough.
    pub is_exact: bool,
}

impl Hierarchy {
    /// Whether a model with real unknowns alone has one.
    pub fn is_among(joint: &Joint, log_density: Expr) -> bool {
        let reals: Vec<&Unknown> = joint.unknowns.iter().collect();
        let in_state = parameters(joint, &reals, |unknown| unknown.places.clone());
        Choice::new(log_density, &in_state).is_hierarchical()
    }

    /// Searches all the `reals`, of which the `rest` have no exact draw.
    ///
    /// The `log_density` is as it was written. The network's terms would not do, since they spread
    /// the `yη` of `yη - eᶯ` over the parts of η.
    pub fn find(
        joint: &Joint,
        log_density: Expr,
        [reals, rest]: [&[&Unknown]; 2],
        network: &mut Network,
        intervals: &mut Intervals,
    ) -> Option<Self> {
        let in_state = parameters(joint, reals, |unknown| unknown.places.clone());
        let found = Choice::new(log_density, &in_state);
        if !found.is_hierarchical() {
            return None;
        }
        let is_among = |chosen: &[Parameter], unknown: &Unknown| {
            chosen.iter().any(|one| one.coordinates.contains(&unknown.places.start))
        };
        let mut is_rest = vec![false; joint.dim()];
        rest.iter().for_each(|unknown| is_rest[unknown.places.start] = true);
        let effects = || reals.iter().filter(|one| is_among(found.latent(), one));
        let is_exact =
            2 * effects().filter(|one| is_rest[one.places.start]).count() < effects().count();
        let is_member = |one: &&Unknown| {
            is_rest[one.places.start]
                || is_among(found.latent(), one)
                || is_among(found.scales(), one)
        };
        let members: Vec<&Unknown> = reals.iter().copied().filter(is_member).collect();

        let values: Vec<Expr> = members.iter().flat_map(|one| one.values()).collect();
        let cone = network.cone(&values).ok().filter(|cone| cone.size <= LARGEST)?;
        let (block, log_density) =
            Block::new(&members, network, &cone, intervals, |mover| mover.moved(log_density));
        let (mut end, mut scales) = (0, Vec::new());
        let mut in_block = parameters(joint, &members, |unknown| {
            let own = end..end + unknown.domain.coordinates(&unknown.values()).len();
            scales.extend(own.clone().filter(|_| is_among(found.scales(), unknown)));
            end = own.end;
            own
        });
        // What the block takes as given belongs to no parameter, but the whitening must reach it.
        let coordinates = block.inputs..block.inputs;
        in_block.push(Parameter { name: String::new(), coordinates, is_affine: false });
        let choice = Choice::new(log_density, &in_block);
        let latent = LatentBlock::new(log_density, &choice, block.gradient.cost())?;
        Some(Self { block, latent, scales, is_exact })
    }

    /// One group's workspace for a `whitening` of the latent block.
    pub fn map(
        &self,
        whitening: &Whitening,
        simd: SimdLevel,
    ) -> Result<Whitened<'_>, AlgorithmError> {
        Ok(Whitened::new(self.latent.transport(whitening, simd)?, self.block.dim))
    }
}

/// The parameters that `unknowns` belong to, given the consecutive inputs of each in turn.
fn parameters(
    joint: &Joint,
    unknowns: &[&Unknown],
    mut inputs: impl FnMut(&Unknown) -> std::ops::Range<usize>,
) -> Vec<Parameter> {
    let parameter = |members: &[&Unknown]| {
        let ranges = members.iter().map(|unknown| inputs(unknown));
        Parameter {
            name: joint.names[members[0].parameter].clone(),
            coordinates: ranges.reduce(|first, last| first.start..last.end).unwrap_or_default(),
            is_affine: members.iter().all(|unknown| unknown.is_unbounded()),
        }
    };
    unknowns.chunk_by(|a, b| a.parameter == b.parameter).map(parameter).collect()
}
