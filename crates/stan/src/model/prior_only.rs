//! A program without its likelihood.

use mcmc_data::Remark;
use mcmc_data::hints::listed;
use mcmc_model::factor::Role;
use mcmc_model::formulas::Formulas;

use super::ModelError;
use super::instance::Instance;
use crate::Program;
use crate::interpret::Interpreter;
use crate::ir::block_variables;

/// Of more guessed roles, the user hears only the first.
const MOST_GUESSES: usize = 5;

impl Program {
    /// Has its models sample the prior alone. One whose prior is improper is then refused.
    pub fn leave_out_likelihood(&mut self) {
        self.is_prior_only = true;
    }
}

impl Instance {
    /// Refuses an improper prior, and says where the likelihood was told from it by a guess.
    pub fn examine_prior(&self) -> Result<Vec<Remark>, ModelError> {
        let (mut factors, declared) = self.factors_and_parameters(Formulas::Careful)?;
        let improper = factors.improper(&declared);
        if let Some(first) = improper.first() {
            let message = format!(
                "the prior cannot be sampled, because that of {} is improper; state a proper one, \
                 or declare both bounds",
                listed(improper.iter().map(|one| &*one.name))
            );
            return Err(self.program.sources.error(first.span, message).into());
        }
        let remark = |(span, role)| {
            let message = match role {
                Role::Likelihood => "this is left out, on the guess that it is likelihood",
                _ => "this is kept, on the guess that it is prior",
            };
            Remark::warning("guessed_role", self.quote(message, span))
        };
        Ok(factors.guesses().into_iter().take(MOST_GUESSES).map(remark).collect())
    }

    /// Ends a run that kept a ledger.
    pub fn drop_likelihood(&self, run: &mut Interpreter<'_>) {
        let mut eraser = run.context.leave_out_likelihood();
        [run.fatal, run.printing] = [run.fatal, run.printing].map(|x| eraser.apply(&[x])[0]);
        for declaration in block_variables(&self.program.transformed_parameters) {
            let value = run.get(declaration.slot);
            let mut erased = eraser.apply(&value.scalars()).into_iter();
            let value = value.map_keeping_type(&mut |x| erased.next().unwrap_or(x));
            run.set(declaration.slot, value);
        }
    }
}
