//! A program without its likelihood.

use mcmc_data::Remark;
use mcmc_data::hints::listed;
use mcmc_model::factor::Role;
use mcmc_model::formulas::Formulas;

use crate::ModelError;
use crate::instance::Instance;

/// Of more guessed roles, the user hears only the first.
const MOST_GUESSES: usize = 5;

impl Instance {
    /// Refuses an improper prior, and says where the likelihood was told from it by a guess.
    pub(crate) fn examine_prior(&self) -> Result<Vec<Remark>, ModelError> {
        let (mut factors, declared) = self.factors_and_parameters(Formulas::Careful)?;
        let improper = factors.improper(&declared);
        if let Some(first) = improper.first() {
            let message = format!(
                "the prior cannot be sampled, because that of {} is improper; state a proper one, \
                 or declare both bounds",
                listed(improper.iter().map(|one| &*one.name))
            );
            return Err(self.sources().error(first.span, message).into());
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
}
