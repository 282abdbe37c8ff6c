//! The model as factors, and the coordinates of its stored draws.

use mcmc_core::target::Block;
use mcmc_graph::{Expr, Graph};
use mcmc_model::constraint::{Structure, Transform};
use mcmc_model::context::{Context, Halt};
use mcmc_model::factor::{Checks, Compiled, Declared, Factors, Joint, NotPointwise, Observations};
use mcmc_model::formulas::Formulas;
use mcmc_model::span::{Located, Stop};
use mcmc_model::stack::on_large_stack;

use crate::ModelError;
use crate::binding::{self, Parameter, unconstrained};
use crate::instance::Instance;
use crate::language::Manner;

impl Instance {
    /// Runs the log density once more, with a ledger.
    pub(crate) fn factors(&self, formulas: Formulas) -> Result<Factors, ModelError> {
        Ok(self.factors_and_parameters(formulas)?.0)
    }

    /// See [`Factors::into_observations`].
    pub(crate) fn observations(&self) -> Result<Observations, ModelError> {
        let (factors, declared) = self.factors_and_parameters(Formulas::Careful)?;
        let explain = |why: NotPointwise| {
            let span = match why {
                NotPointwise::Unassigned(span) => span,
                NotPointwise::NoObservations => {
                    declared.first().map(|one| one.span).unwrap_or_default()
                }
            };
            self.sources().error(span, why.to_string()).into()
        };
        on_large_stack(|| factors.into_observations(&declared).map_err(explain))
    }

    pub(crate) fn continuous_coordinates(&self) -> Result<Vec<usize>, ModelError> {
        let record = || -> Located<Vec<usize>> {
            let mut parameters =
                binding::bind(&mut *self.start(), unconstrained, None, Expr::input)?;
            parameters.retain(|one| {
                !one.is_integer()
                    && !matches!(
                        one.declaration.transform,
                        Transform::Structure(Structure::UnitVector)
                    )
            });
            Ok(parameters.into_iter().flat_map(|one| one.coordinates).collect())
        };
        on_large_stack(|| Graph::new().record(record).map_err(|stop| self.error(&stop)))
    }

    /// See [`Factors::joint`].
    pub(crate) fn joint(&self, draws: &[&[f64]]) -> Result<Joint, ModelError> {
        let (mut factors, declared) = self.factors_and_parameters(Formulas::Careful)?;
        on_large_stack(|| {
            let joint = factors.joint(&declared, draws);
            joint.map_err(|why| self.sources().error(why.span, why.message).into())
        })
    }

    /// See [`Factors::checks`]. The `wanted` scalars of the parameters are counted as they are stored.
    pub(crate) fn checks(&self, wanted: &[usize]) -> Result<Checks, ModelError> {
        let (mut factors, declared, stored) = self.with_ledger(Formulas::Careful)?;
        let wanted: Vec<Expr> = wanted.iter().map(|&at| stored[at]).collect();
        on_large_stack(|| Ok(factors.checks(&declared, &wanted)))
    }

    pub(crate) fn factors_and_parameters(
        &self,
        formulas: Formulas,
    ) -> Result<(Factors, Vec<Declared>), ModelError> {
        let (factors, declared, _) = self.with_ledger(formulas)?;
        Ok((factors, declared))
    }

    /// Also gives the stored scalars of the parameters.
    fn with_ledger(
        &self,
        formulas: Formulas,
    ) -> Result<(Factors, Vec<Declared>, Vec<Expr>), ModelError> {
        let (mut declared, mut stored) = (Vec::new(), Vec::new());
        let run = || -> Located<(Context, usize)> {
            let manner = Manner { drops_constants: true, ..Manner::default() };
            let mut run = self.start_recording(formulas, true, manner);
            let parameters = self.run_density(&mut *run, Expr::input)?;
            let dim = binding::dim(&parameters);
            declared.extend(parameters.into_iter().map(into_declared));
            stored = run.scalars(Block::Parameters)?;
            let (context, journal) = run.state();
            context.conditions.extend(Some(journal.fatal.is_zero()).filter(|x| !x.is(1.0)));
            Ok((std::mem::take(context), dim))
        };
        let explain = |stop: Box<Stop>| match stop.halt {
            Halt::NeedsValues => {
                let message = "the model has no fixed list of factors, because this needs values \
                               that vary from draw to draw";
                self.sources().error(stop.span, message).into()
            }
            _ => self.error(&stop),
        };
        let factors = on_large_stack(|| Factors::record(run).map_err(explain))?;
        Ok((factors, declared, stored))
    }

    /// The map from the stored scalars of the parameters to their unconstrained coordinates.
    pub(crate) fn unconstraining(&self) -> Result<Compiled, ModelError> {
        let record = || -> Located<Compiled> {
            let (mut run, mut coordinates) = (self.start(), Vec::new());
            binding::bind_stored(&mut *run, Expr::input, |context, transform, value| {
                transform.coordinates(context, value).map(|free| coordinates.extend(free))
            })?;
            let inputs = run.scalars(Block::Parameters)?.len();
            let is_valid = run.state().0.conditions.iter().copied().fold(Expr::ONE, Expr::and);
            coordinates.iter_mut().for_each(|x| *x = is_valid.select(*x, Expr::NAN));
            Ok(Compiled::new(inputs, &coordinates))
        };
        on_large_stack(|| Graph::new().record(record).map_err(|stop| self.error(&stop)))
    }
}

pub fn into_declared(parameter: Parameter) -> Declared {
    Declared {
        is_integer: parameter.is_integer(),
        name: parameter.declaration.name.to_string(),
        span: parameter.declaration.span,
        has_whole_prior: parameter.declaration.has_whole_prior,
        value: parameter.value,
        transform: parameter.declaration.transform,
        coordinates: parameter.coordinates,
    }
}
