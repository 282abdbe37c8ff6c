//! The functions that follow from a distribution: `dnorm`, `pnorm`, `qnorm` and `logdensity.norm`.

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Halt, Outcome};
use mcmc_model::library::branch;
use mcmc_model::library::parts::Side;

use crate::library::{Array, Distribution, Law, Limits, distribution};

#[derive(Clone, Copy, PartialEq)]
pub enum Aspect {
    LogDensity,
    Density,
    Probability,
    Quantile,
}

const PREFIXES: [(&str, Aspect); 4] = [
    ("logdensity.", Aspect::LogDensity),
    ("d", Aspect::Density),
    ("p", Aspect::Probability),
    ("q", Aspect::Quantile),
];

pub fn find(name: &str) -> Option<(Distribution, Aspect)> {
    PREFIXES.into_iter().find_map(|(prefix, aspect)| {
        let found = distribution(&format!("d{}", name.strip_prefix(prefix)?))?;
        let has_tails = found.can_be_truncated() && found.is_proper();
        (has_tails || aspect == Aspect::LogDensity).then_some((found, aspect))
    })
}

/// The law whose arguments follow the outcome in `x`.
pub fn law(distribution: Distribution, x: &[Array]) -> Law<'_> {
    Law { distribution, arguments: &x[1..], limits: Limits::default() }
}

/// What `compute` gives where all that it demands holds, and `otherwise` elsewhere.
fn unless_rejected(
    otherwise: Expr,
    compute: impl FnOnce(&mut Context) -> Outcome<Expr>,
) -> Outcome<Expr> {
    let mut context = Context::default();
    match compute(&mut context) {
        Ok(value) => {
            let holds = context.conditions.into_iter().fold(Expr::ONE, Expr::and);
            Ok(branch(holds, || value, || otherwise))
        }
        Err(Halt::Reject(_)) => Ok(otherwise),
        Err(halt) => Err(halt),
    }
}

/// It is -∞ outside the support.
pub fn log_density(distribution: Distribution, x: &[Array]) -> Outcome<Expr> {
    let law = law(distribution, x);
    unless_rejected(Expr::NEG_INFINITY, |context| Ok(law.terms(context, &x[0])?.total(false)))
}

impl Aspect {
    pub fn name(self, distribution: Distribution) -> String {
        format!("{}{}", PREFIXES[self as usize].0, &distribution.name()[1..])
    }

    /// The value for a distribution of one number. It is NaN where the parameters are not valid.
    pub fn on_scalars(self, distribution: Distribution, x: &[Expr]) -> Option<Expr> {
        let (one, (&y, parameters)) = (distribution.univariate()?, x.split_first()?);
        let logarithm = || match y {
            Expr::NAN => Ok(y),
            _ => log_density(distribution, &Vec::from_iter(x.iter().copied().map(Array::scalar))),
        };
        let value = unless_rejected(Expr::NAN, |context| {
            one.scalar.check(context, parameters)?;
            match self {
                Aspect::LogDensity => logarithm(),
                Aspect::Density => logarithm().map(Expr::exp),
                Aspect::Probability => Ok(one.scalar.tail(y, parameters, Side::Lower).exp()),
                Aspect::Quantile => Ok(one.quantile(y, parameters)),
            }
        });
        Some(value.unwrap_or(Expr::NAN))
    }
}
