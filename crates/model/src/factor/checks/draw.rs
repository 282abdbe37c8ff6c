//! Draws from a factor's distribution, by the library's own samplers.

use mcmc_graph::Expr;

use crate::context::Context;
use crate::factor::Distribution;
use crate::value::Value;
use crate::{library, signature};

/// The tries at a draw within limits. Half of a distribution is then missed once in 65,000 draws.
const ATTEMPTS: usize = 16;

/// Random nodes for the scalars of the outcome, if the library can draw from the family.
pub fn draw(distribution: &Distribution) -> Option<Vec<Expr>> {
    let Distribution { family, outcome, arguments, .. } = distribution;
    let (mut family, mut arguments) = (&**family, arguments.clone());
    match (family, &arguments[..]) {
        ("binomial_logit", [trials, logit]) => {
            let chance = logit.as_scalar()?.inv_logit();
            (family, arguments) = ("binomial", vec![trials.clone(), chance.into()]);
        }
        // These densities read from the outcome what their samplers must be told.
        ("lkj_corr" | "lkj_corr_cholesky", _) => {
            arguments.insert(0, Value::int(*outcome.dims().first()?));
        }
        ("multinomial" | "multinomial_logit" | "dirichlet_multinomial", _) => {
            arguments.push(Value::Int(Expr::sum(outcome.scalars())));
        }
        _ => {}
    }
    let sampler = library::find(&format!("{family}_rng"))?;
    // A user's density may share its name with one of the library's.
    let takes = |one: &signature::Signature| one.parameters.len() == arguments.len();
    signature::parse(sampler.signatures())?.iter().any(takes).then_some(())?;
    let drawn = sampler.call(&mut Context::default(), &arguments).ok()?.scalars();
    (drawn.len() == outcome.count()).then_some(drawn)
}

/// The first of some draws of a scalar that lies from `least` to `most`, or else NaN.
pub fn draw_within(distribution: &Distribution, (least, most): (Expr, Expr)) -> Option<Expr> {
    if least.is(f64::NEG_INFINITY) && most.is(f64::INFINITY) {
        return Some(draw(distribution)?[0]);
    }
    (0..ATTEMPTS).try_fold(Expr::NAN, |later, _| {
        let x = draw(distribution)?[0];
        Some(x.ge(least).and(x.le(most)).select(x, later))
    })
}
