//! Normal densities as one routine with their covariance, whose adjoint is one inverse.

use std::sync::Arc;

use mcmc_graph::{Expr, Routine, Runner};
use mcmc_numerics::lanes::SimdLevel;
use mcmc_numerics::linear::Normal;

use super::{Covariance, lane_by_lane};

/// Also takes `count` residuals, and a weight for each *term*. Also gives the terms, which are the
/// factor's log determinant and the squares, and then the gradient of their weighted sum.
///
/// The weights are a forecast of the terms' adjoints. Where it holds, one call serves both passes.
#[derive(Clone)]
pub(super) struct Density {
    pub covariance: Covariance,
    pub count: usize,
}

impl Density {
    /// The inputs before the weights.
    fn arguments(&self) -> usize {
        self.covariance.sources + self.covariance.size * self.count
    }

    /// The outputs before the gradient.
    fn values(&self) -> usize {
        self.covariance.size + 1 + self.count
    }
}

impl Routine for Density {
    fn outputs(&self) -> usize {
        self.values() + self.arguments()
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let mut entries = self.covariance.entries.machine(simd);
        let mut normal = Normal::new(self.covariance.size, self.count);
        lane_by_lane(move |inputs, wanted, results| {
            let (arguments, weights) = inputs.split_at(self.arguments());
            let (sources, residuals) = arguments.split_at(self.covariance.sources);
            entries.fill(sources, &mut normal.covariance().vectors);
            normal.factorise(simd, residuals.iter().copied());
            results.extend(normal.pivots());
            results.push(normal.pivots().map(libm::log).sum());
            results.extend((0..self.count).map(|n| normal.square(n)));
            if wanted > self.values() {
                normal.pull_back(simd, weights[0], &weights[1..]);
                results.resize(self.values() + sources.len(), 0.0);
                let adjoints = &mut results[self.values()..];
                entries.pull_back(sources, &normal.covariance().vectors, adjoints);
                results.extend(normal.residual_adjoints());
            }
        })
    }

    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        let (arguments, weights) = inputs.split_at(self.arguments());
        let seeds = &output_adjoints[self.covariance.size..self.values()];
        let mut results = match seeds == weights {
            true => outputs.to_vec(),
            false => Expr::call(Arc::new(self.clone()), &[arguments, seeds].concat()),
        };
        results.extend(weights.iter().map(|_| Expr::ZERO));
        results.split_off(self.values())
    }

    fn cost(&self) -> usize {
        self.covariance.cost(3, self.count)
    }
}
