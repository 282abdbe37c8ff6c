//! A model's latent block, which is analysed only if warm-up asks for it.

use std::sync::OnceLock;

use mcmc_core::algorithm::AlgorithmError;
use mcmc_core::internal::{Transport, Whitener, Whitening};
use mcmc_core::lanes::SimdLevel;
use mcmc_core::target::LaneTarget;
use mcmc_graph::{Expr, Graph};
use mcmc_model::constraint::{Structure, Transform};
use mcmc_model::formulas::Formulas;
use mcmc_model::stack::on_large_stack;
use mcmc_numerics::linear::Matrix;
use mcmc_whiten::{Choice, LatentBlock, Parameter};

use crate::instance::Trace;
use crate::{Model, ModelError};

pub struct Latent {
    choice: Choice,
    block: OnceLock<Option<LatentBlock>>,
}

impl Latent {
    /// `None` if the trace has too little that could be latent.
    pub fn of(trace: &Trace) -> Option<Self> {
        let parameters = trace.parameters.iter().map(|one| Parameter {
            name: one.declaration.name.to_string(),
            coordinates: one.coordinates.clone(),
            is_affine: is_affine(&one.declaration.transform),
        });
        let log_density = trace.density_needs_values.is_none().then(|| log_density(trace))?;
        let choice = Choice::new(log_density, &parameters.collect::<Vec<_>>());
        (!choice.is_empty()).then(|| Self { choice, block: OnceLock::new() })
    }
}

fn is_affine(transform: &Transform) -> bool {
    match transform {
        Transform::None | Transform::Affine { .. } => true,
        Transform::Structure(Structure::SumToZeroVector | Structure::SumToZeroMatrix) => true,
        Transform::Tuple(members) => members.iter().all(is_affine),
        Transform::Bounds { .. } | Transform::Structure(_) => false,
    }
}

fn log_density(trace: &Trace) -> Expr {
    Expr::sum(trace.context.terms.iter().copied())
}

impl Model {
    /// The latent normal block that warm-up will whiten from the start, in a line, if there is one.
    pub fn latent_block(&self) -> Option<String> {
        self.is_hierarchical().then(|| self.block().map(LatentBlock::describe))?
    }

    fn block(&self) -> Option<&LatentBlock> {
        let Latent { choice, block } = self.latent.as_ref()?;
        let analyse = || {
            let log_density = log_density(&self.instance.trace(Formulas::Quick)?);
            let cost = self.gradient_cost().unwrap_or(0);
            Ok::<_, ModelError>(LatentBlock::new(log_density, choice, cost))
        };
        block.get_or_init(|| on_large_stack(|| Graph::new().record(analyse)).ok()?).as_ref()
    }
}

impl Whitener for Model {
    fn is_hierarchical(&self) -> bool {
        self.latent.as_ref().is_some_and(|latent| latent.choice.is_hierarchical())
    }

    fn fit(&self, points: &Matrix, simd: SimdLevel) -> Option<Whitening> {
        self.block()?.fit(points, simd)
    }

    fn transport(
        &self,
        whitening: &Whitening,
        simd: SimdLevel,
    ) -> Result<Box<dyn Transport + '_>, AlgorithmError> {
        let lacking = || AlgorithmError::State("this model has no block to whiten".into());
        self.block().ok_or_else(lacking)?.transport(whitening, simd)
    }
}
