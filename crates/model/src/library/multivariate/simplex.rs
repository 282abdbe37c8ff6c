//! The Dirichlet distribution, and counts in categories.

use mcmc_graph::Expr;

use super::{density, log_gamma_draw, paired, vectors};
use crate::constraint::Structure;
use crate::constraint::{log_softmax, require_structure};
use crate::context::{Context, Outcome};
use crate::library::scalar::formulas::{dirichlet_around_mean, log_rising_factorial};
use crate::library::sizes::{require_elements, require_equal, require_positive};
use crate::library::univariate::sampling::binomial;
use crate::library::{Builtin, builtin};
use crate::value::Value;

const COUNTS: &str = "(int[], vector) -> real";
const COUNTS_DRAW: &str = "(vector, int) -> int[]";

pub static TABLE: &[Builtin] = &[
    builtin("dirichlet_lpdf", "(vectors, vectors) -> real", dirichlet),
    builtin("dirichlet_rng", "(vector) -> vector", |context, x| {
        dirichlet_draw(context, &x[0]).map(Value::vector)
    }),
    builtin("multinomial_lpmf", COUNTS, |context, x| {
        let log_chances: Vec<Expr> = chances(context, &x[1])?.iter().map(|p| p.log()).collect();
        multinomial(context, &x[0], &log_chances)
    }),
    builtin("multinomial_rng", COUNTS_DRAW, |context, x| {
        let chances = chances(context, &x[0])?;
        multinomial_draw(context, chances, &x[1])
    }),
    builtin("multinomial_logit_lpmf", COUNTS, |context, x| {
        multinomial(context, &x[0], &log_softmax(x[1].elements()))
    }),
    builtin("multinomial_logit_rng", COUNTS_DRAW, |context, x| {
        let chances: Vec<Expr> = log_softmax(x[0].elements()).into_iter().map(Expr::exp).collect();
        multinomial_draw(context, &chances, &x[1])
    }),
    builtin("dirichlet_multinomial_lpmf", COUNTS, dirichlet_multinomial),
    builtin("dirichlet_multinomial_rng", COUNTS_DRAW, |context, x| {
        let chances = dirichlet_draw(context, &x[0])?;
        multinomial_draw(context, &chances, &x[1])
    }),
];

fn chances<'a>(context: &mut Context, x: &'a Value) -> Outcome<&'a [Expr]> {
    require_structure(context, "the probabilities", Structure::Simplex, x).map(|()| x.elements())
}

fn require_concentrations(context: &mut Context, x: &Value) -> Outcome<()> {
    let mut all = vectors(x).iter().flat_map(Value::elements);
    all.try_for_each(|&x| require_positive(context, "a concentration", x))
}

fn require_count(context: &mut Context, count: Expr) -> Outcome<()> {
    context.require(count.ge(0.0), || format!("a count must not be negative, but is {count}"))
}

fn counts(context: &mut Context, x: &Value, categories: usize) -> Outcome<Vec<Expr>> {
    let counts = x.scalars();
    require_equal(("the number of counts", counts.len()), ("that of categories", categories))?;
    counts.iter().try_for_each(|&count| require_count(context, count))?;
    Ok(counts)
}

fn total(x: &[Expr]) -> Expr {
    Expr::sum(x.iter().copied())
}

/// The logarithm of the number of sequences with these counts.
fn log_arrangements(counts: &[Expr]) -> Expr {
    (total(counts) + 1.0).lgamma() - Expr::sum(counts.iter().map(|&n| (n + 1.0).lgamma()))
}

fn dirichlet(context: &mut Context, x: &[Value]) -> Outcome {
    require_structure(context, "the outcome", Structure::Simplex, &x[0])?;
    require_concentrations(context, &x[1])?;
    let mut terms = Vec::new();
    for [shares, alpha] in paired(&x[0], &x[1])? {
        let (parts, sum) = (shares.iter().copied().zip(alpha.iter().copied()), total(alpha));
        let each = parts.clone().map(|(p, a)| (a - 1.0).mul_or_zero(p.log()));
        let normaliser = sum.lgamma() - Expr::sum(alpha.iter().map(|a| a.lgamma()));
        let plain: Vec<Expr> = each.chain([normaliser]).collect();
        let whole =
            context.at_any_shape(sum, true, || total(&plain), || dirichlet_around_mean(parts, sum));
        terms.extend(whole.map_or(plain, |whole| vec![whole]));
    }
    density(context, terms)
}

fn dirichlet_draw(context: &mut Context, alpha: &Value) -> Outcome<Vec<Expr>> {
    require_concentrations(context, alpha)?;
    let log_sizes: Vec<Expr> =
        alpha.elements().iter().map(|&a| log_gamma_draw(context, a)).collect();
    Ok(log_softmax(&log_sizes).into_iter().map(Expr::exp).collect())
}

fn multinomial(context: &mut Context, x: &Value, log_chances: &[Expr]) -> Outcome {
    let counts = counts(context, x, log_chances.len())?;
    let each = counts.iter().zip(log_chances).map(|(n, &log_chance)| n.mul_or_zero(log_chance));
    density(context, each.chain([log_arrangements(&counts)]))
}

fn dirichlet_multinomial(context: &mut Context, x: &[Value]) -> Outcome {
    let alpha = x[1].elements();
    let counts = counts(context, &x[0], alpha.len())?;
    require_concentrations(context, &x[1])?;
    let each = alpha.iter().zip(&counts).map(|(&a, &n)| log_rising_factorial(a, n));
    let all = log_rising_factorial(total(alpha), total(&counts));
    density(context, each.chain([-all, log_arrangements(&counts)]))
}

/// Each category takes a binomial share of the trials that are left.
fn multinomial_draw(context: &mut Context, chances: &[Expr], trials: &Value) -> Outcome {
    require_elements(chances)?;
    let mut left = trials.scalar();
    require_count(context, left)?;
    context.require(total(chances).gt(0.0), || "the probabilities must not be NaN".into())?;
    let mut from_here = chances.to_vec();
    (1..chances.len()).rev().for_each(|k| from_here[k - 1] = from_here[k] + chances[k - 1]);
    let mut counts = Vec::with_capacity(chances.len());
    for (&chance, &rest) in chances.iter().zip(&from_here) {
        let share = rest.gt(0.0).select(chance / rest, 0.0);
        let count = context.random(|stream, x| binomial(stream, x[0], x[1]), &[left, share]);
        left -= count;
        counts.push(Value::Int(count));
    }
    Ok(Value::array(counts))
}
