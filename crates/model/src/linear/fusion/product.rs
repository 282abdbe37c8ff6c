//! Vectors times a Cholesky factor, as one routine with its covariance.

use std::sync::Arc;

use mcmc_graph::{Expr, Routine, Runner};
use mcmc_numerics::lanes::SimdLevel;
use mcmc_numerics::linear::Correlated;

use super::{Covariance, lane_by_lane};

/// Also takes the vectors, and gives their products.
#[derive(Clone)]
pub(super) struct Product {
    pub covariance: Covariance,
    /// In all the vectors together.
    pub scalars: usize,
    /// Whether it then takes the products' adjoints, and in their place gives those of the vectors
    /// and the sources. To factorise again costs less than to keep eight factors.
    pub is_adjoint: bool,
}

impl Routine for Product {
    fn outputs(&self) -> usize {
        let Covariance { size, sources, .. } = self.covariance;
        size + self.scalars + if self.is_adjoint { sources } else { 0 }
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let mut entries = self.covariance.entries.machine(simd);
        let mut correlated = Correlated::new(self.covariance.size);
        lane_by_lane(move |inputs, _, results| {
            let (sources, vectors) = inputs.split_at(self.covariance.sources);
            entries.fill(sources, &mut correlated.covariance().vectors);
            results.extend(correlated.factorise(simd));
            if !self.is_adjoint {
                return correlated.multiply(simd, vectors, results);
            }
            let adjoint = correlated.pull_back(simd, vectors.split_at(self.scalars), results);
            let start = results.len();
            results.resize(start + sources.len(), 0.0);
            entries.pull_back(sources, &adjoint.vectors, &mut results[start..]);
        })
    }

    fn adjoints(&self, inputs: &[Expr], _: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        if self.is_adjoint {
            return vec![Expr::NAN; inputs.len()];
        }
        let (size, adjoint) = (self.covariance.size, Product { is_adjoint: true, ..self.clone() });
        let results = Expr::call(Arc::new(adjoint), &[inputs, &output_adjoints[size..]].concat());
        let (of_vectors, of_sources) = results[size..].split_at(self.scalars);
        [of_sources, of_vectors].concat()
    }

    fn cost(&self) -> usize {
        let vectors = self.scalars / self.covariance.size;
        self.covariance.cost(if self.is_adjoint { 3 } else { 1 }, vectors)
    }
}
