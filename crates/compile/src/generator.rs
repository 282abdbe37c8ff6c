//! A program's outputs for draws that were made earlier.

use mcmc_core::lanes::SimdLevel;
use mcmc_core::target::Variable;
use mcmc_model::stack::on_large_stack;

use crate::ModelError;
use crate::SourceError;
use crate::instance::Instance;
use crate::outputs::{Derived, Deriving};

/// Computes transformed parameters and generated quantities from stored parameters, to the bits
/// that sampling gives. The log density is never run.
pub struct Generator {
    instance: Instance,
    derived: Derived,
}

impl Generator {
    /// Compiles the outputs alone.
    pub fn new(instance: Instance) -> Result<Self, ModelError> {
        on_large_stack(|| Ok(Self { derived: Derived::compile(&instance)?, instance }))
    }

    /// The outputs, of which the parameters come first and are also the inputs.
    pub fn variables(&self) -> &[Variable] {
        &self.derived.variables
    }

    /// For each scalar of the parameters, whether it is read. The others are computed anew.
    pub fn is_sampled(&self) -> &[bool] {
        &self.derived.is_sampled
    }

    /// The workspace of one group. One that `checks` fails at a draw that is out of bounds, or
    /// whose transformed parameters are rejected.
    pub fn evaluator(&self, simd: SimdLevel, checks: bool) -> Deriving<'_> {
        self.derived.evaluator(&self.instance, simd, checks)
    }

    /// Why each draw has to be interpreted, which is far slower, if it has.
    pub fn slow_path_note(&self) -> Option<SourceError> {
        self.derived.interpreted_because().map(|cause| self.instance.slow_path_note(cause))
    }

    /// What was said of the data.
    pub fn remarks(&self) -> Vec<mcmc_data::Remark> {
        self.instance.remarks()
    }

    /// The labels in the data that were coded as indices, and the variables that they name.
    pub fn labels(&self) -> &[mcmc_data::Coding] {
        self.instance.joined.labels()
    }
}
