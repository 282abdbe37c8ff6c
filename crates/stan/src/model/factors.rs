//! The model as factors, and the coordinates of its stored draws.

use mcmc_graph::{Expr, Graph};
use mcmc_model::constraint::{Structure, Transform};
use mcmc_model::context::{Context, Halt};
use mcmc_model::factor::{Checks, Compiled, Declared, Factors, Joint, NotPointwise, Observations};
use mcmc_model::formulas::Formulas;
use mcmc_model::span::{Located, Stop};
use mcmc_model::stack::on_large_stack;

use super::instance::Instance;
use super::{ModelError, variables};
use crate::interpret::unconstrained;

impl Instance {
    /// Runs the log density once more, with a ledger.
    pub fn factors(&self, formulas: Formulas) -> Result<Factors, ModelError> {
        Ok(self.factors_and_parameters(formulas)?.0)
    }

    /// See [`Factors::into_observations`].
    pub fn observations(&self) -> Result<Observations, ModelError> {
        let (factors, declared) = self.factors_and_parameters(Formulas::Careful)?;
        let explain = |why: NotPointwise| {
            let span = match why {
                NotPointwise::Unassigned(span) => span,
                NotPointwise::NoObservations => {
                    declared.first().map(|one| one.span).unwrap_or_default()
                }
            };
            self.program.sources.error(span, why.to_string()).into()
        };
        on_large_stack(|| factors.into_observations(&declared).map_err(explain))
    }

    pub fn continuous_coordinates(&self) -> Result<Vec<usize>, ModelError> {
        let record = || -> Located<Vec<usize>> {
            let mut parameters = self.interpreter().bind_parameters(unconstrained, Expr::input)?;
            parameters.retain(|one| {
                !one.declaration.sized.unsized_type().is_integral()
                    && !matches!(one.transform, Transform::Structure(Structure::UnitVector))
            });
            Ok(parameters.into_iter().flat_map(|one| one.coordinates).collect())
        };
        on_large_stack(|| Graph::new().record(record).map_err(|stop| self.error(&stop)))
    }

    /// See [`Factors::joint`].
    pub fn joint(&self, draws: &[&[f64]]) -> Result<Joint, ModelError> {
        let (mut factors, declared) = self.factors_and_parameters(Formulas::Careful)?;
        on_large_stack(|| {
            let joint = factors.joint(&declared, draws);
            joint.map_err(|why| self.program.sources.error(why.span, why.message).into())
        })
    }

    /// See [`Factors::checks`]. The `wanted` scalars of the parameters are counted as they are stored.
    pub fn checks(&self, wanted: &[usize]) -> Result<Checks, ModelError> {
        let (mut factors, declared) = self.factors_and_parameters(Formulas::Careful)?;
        let mut scalars = Vec::new();
        declared.iter().for_each(|one| variables::flatten(&one.value, &mut scalars));
        let wanted: Vec<Expr> = wanted.iter().map(|&at| scalars[at]).collect();
        on_large_stack(|| Ok(factors.checks(&declared, &wanted)))
    }

    pub fn factors_and_parameters(
        &self,
        formulas: Formulas,
    ) -> Result<(Factors, Vec<Declared>), ModelError> {
        let mut declared = Vec::new();
        let run = || -> Located<(Context, usize)> {
            let mut run = self.interpreter();
            (run.drops_constants, run.context.formulas) = (true, formulas);
            run.keep_ledger();
            let parameters = self.run_parameters(&mut run, Expr::input)?;
            declared.extend(parameters.iter().map(|one| Declared {
                name: one.declaration.name.to_string(),
                span: one.declaration.span,
                value: run.get(one.declaration.slot).clone(),
                transform: one.transform.clone(),
                coordinates: one.coordinates.clone(),
                is_integer: one.declaration.sized.unsized_type().is_integral(),
            }));
            run.run_block(&self.program.model)?;
            run.context.conditions.extend(Some(run.fatal.is_zero()).filter(|x| !x.is(1.0)));
            Ok((run.context, parameters.last().map_or(0, |last| last.coordinates.end)))
        };
        let explain = |stop: Box<Stop>| match stop.halt {
            Halt::NeedsValues => {
                let message = "the model has no fixed list of factors, because this needs values \
                               that vary from draw to draw";
                self.program.sources.error(stop.span, message).into()
            }
            _ => self.error(&stop),
        };
        let factors = on_large_stack(|| Factors::record(run).map_err(explain))?;
        Ok((factors, declared))
    }

    /// The map from the stored scalars of the parameters to their unconstrained coordinates.
    pub fn unconstraining(&self) -> Result<Compiled, ModelError> {
        let record = || -> Located<Compiled> {
            let (mut run, mut inputs, mut coordinates) = (self.interpreter(), 0, Vec::new());
            for declaration in &self.program.parameters {
                let (shape, transform) =
                    (run.shape(declaration)?, run.transform(&declaration.sized)?);
                let value = variables::from_stored(&shape, |place| Expr::input(inputs + place));
                inputs += shape.count();
                let free = transform.coordinates(&mut run.context, &value);
                coordinates.extend(free.map_err(|halt| halt.at(declaration.span))?);
                run.set(declaration.slot, value);
            }
            let is_valid = run.context.conditions.iter().copied().fold(Expr::ONE, Expr::and);
            coordinates.iter_mut().for_each(|x| *x = is_valid.select(*x, Expr::NAN));
            Ok(Compiled::new(inputs, &coordinates))
        };
        on_large_stack(|| Graph::new().record(record).map_err(|stop| self.error(&stop)))
    }
}
