//! Distributions over categories, of counts in them, and of their probabilities.

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Outcome};
use mcmc_model::library::parts::{Domain, Terms, categorical, log_factorial, terms};
use mcmc_model::linear;
use mcmc_model::value::Value;

use super::continuous::normal;
use super::general::Rank::*;
use super::general::{General, general};
use super::scalar::check;
use super::{Entry, Support};
use crate::library::forms::{Weights, log_of, note_simplex, shares, sum};
use crate::library::{Array, shared};

/// How far from 1 the sum of observed shares may be, as after rounding to two decimals.
const ROUNDED_SHARES: f64 = 0.05;
/// How far from 0 a row of intensities may sum, as in JAGS.
const ROUNDED_INTENSITIES: f64 = 1e-6;

pub static TABLE: &[Entry] = &[
    general(
        &["dcat"],
        General {
            parameters: &[("pi", Vector)],
            support: |x| categories(x[0].elements.len()),
            density: |context, y, x| category(context, y.first(), &x[0].elements),
            draw: Some(|context, x| Ok(vec![draw_category(context, &x[0].elements)?])),
            typical: |_, x| Ok(vec![heaviest(&x[0].elements)]),
            factor: Some(("categorical", |_, x| Ok(vec![Value::vector(shares(&x[0].elements))]))),
            ..CATEGORY
        },
    ),
    general(
        &["dordered.logit"],
        General {
            density: |context, y, x| {
                let [mu, cutpoints] = ordinal(x);
                let y = Value::Int(y.first());
                Ok(terms(shared!(context, "ordered_logistic_lpmf", y, mu, cutpoints)?.scalar()))
            },
            draw: Some(|context, x| {
                let [mu, cutpoints] = ordinal(x);
                Ok(shared!(context, "ordered_logistic_rng", mu, cutpoints)?.scalars())
            }),
            factor: Some(("ordered_logistic", |_, x| Ok(ordinal(x).into()))),
            ..ORDINAL
        },
    ),
    general(
        &["dordered.probit"],
        General {
            density: |context, y, x| {
                let [mu, cutpoints] = ordinal(x);
                let y = Value::Int(y.first());
                Ok(terms(shared!(context, "ordered_probit_lpmf", y, mu, cutpoints)?.scalar()))
            },
            draw: Some(|context, x| {
                let [mu, cutpoints] = ordinal(x);
                Ok(shared!(context, "ordered_probit_rng", mu, cutpoints)?.scalars())
            }),
            factor: Some(("ordered_probit", |_, x| Ok(ordinal(x).into()))),
            ..ORDINAL
        },
    ),
    general(
        &["dmstate"],
        General {
            parameters: &[
                ("the first state", Number),
                ("the time", Number),
                ("the intensity", Square),
            ],
            support: |x| categories(x[2].elements.len().isqrt()),
            density: |context, y, x| {
                let logs: Vec<Expr> = transitions(context, x)?.into_iter().map(Expr::log).collect();
                Ok(terms(y.first().pick(&logs)))
            },
            draw: Some(|context, x| {
                let chances = transitions(context, x)?;
                Ok(vec![draw_category(context, &chances)?])
            }),
            ..CATEGORY
        },
    ),
    general(
        &["dnormmix"],
        General {
            outcome: Number,
            parameters: &[("mu", Vector), ("tau", Vector), ("pi", Vector)],
            density: mixture,
            draw: Some(|context, x| {
                let component = draw_category(context, &x[2].elements)?;
                let [mu, tau] = [0, 1].map(|place| component.pick(&x[place].elements));
                Ok(shared!(context, "normal_rng", mu.into(), tau.sqrt().recip().into())?.scalars())
            }),
            typical: |_, x| Ok(vec![heaviest(&x[2].elements).pick(&x[0].elements)]),
            ..General::BLANK
        },
    ),
    general(
        &["dmulti"],
        General {
            parameters: &[("pi", Vector), ("n", Number)],
            is_discrete: true,
            support: |x| Support::Counts { most: x[1].first(), total: x[1].first() },
            density: multinomial,
            draw: Some(|context, x| {
                let (chances, n) =
                    (Value::vector(shares(&x[0].elements)), Value::Int(x[1].first()));
                Ok(shared!(context, "multinomial_rng", chances, n)?.scalars())
            }),
            typical: |_, x| Ok(apportioned(&x[0].elements, x[1].first())),
            factor: Some(("multinomial", |_, x| Ok(vec![Value::vector(shares(&x[0].elements))]))),
            ..General::BLANK
        },
    ),
    general(
        &["dsample"],
        General {
            parameters: &[("pi", Vector), ("n", Number)],
            is_discrete: true,
            support: |x| Support::Counts { most: Expr::ONE, total: x[1].first() },
            density: |context, y, x| {
                require_total(context, y, x[1].first())?;
                let all = *subsets(context, x)?[0].last().expect("there is the empty subset");
                let each =
                    y.elements.iter().zip(&x[0].elements).map(|(y, &pi)| y.mul_or_zero(log_of(pi)));
                Ok(terms(each.sum()) - all)
            },
            draw: Some(draw_subset),
            typical: |_, x| {
                Ok((0..x[0].elements.len()).map(|at| x[1].first().gt(at as f64)).collect())
            },
            ..General::BLANK
        },
    ),
    general(
        &["ddirch", "ddirich"],
        General {
            parameters: &[("alpha", Vector)],
            support: |_| Support::Simplex,
            density: dirichlet,
            draw: Some(|context, x| {
                let alpha = Value::vector(x[0].elements.iter().copied().filter(|a| !a.is(0.0)));
                let mut drawn = shared!(context, "dirichlet_rng", alpha)?.scalars().into_iter();
                let share =
                    |a: &Expr| if a.is(0.0) { *a } else { drawn.next().unwrap_or(Expr::NAN) };
                Ok(x[0].elements.iter().map(share).collect())
            }),
            typical: |_, x| Ok(shares(&x[0].elements)),
            factor: Some(("dirichlet", |_, x| Ok(vec![x[0].to_vector()]))),
            ..General::BLANK
        },
    ),
];

const CATEGORY: General = General { outcome: Number, is_discrete: true, ..General::BLANK };

const ORDINAL: General = General {
    parameters: &[("mu", Number), ("the cutpoints", Vector)],
    support: |x| categories(x[1].elements.len() + 1),
    typical: |_, x| Ok(vec![1.0 + Expr::sum(x[1].elements.iter().map(|cut| cut.lt(x[0].first())))]),
    ..CATEGORY
};

fn ordinal(x: &[Array]) -> [Value; 2] {
    [x[0].first().into(), x[1].to_vector()]
}

fn categories(count: usize) -> Support {
    Support::Between(Expr::ONE, (count as f64).into())
}

fn category(context: &mut Context, y: Expr, pi: &[Expr]) -> Outcome<Terms> {
    let weights = Weights::new(context, "pi", pi)?;
    let log_weight = match y.as_constant() {
        Some(_) => log_of(y.pick(&weights.parts)),
        None => y.pick(&Vec::from_iter(weights.parts.iter().copied().map(log_of))),
    };
    Ok(terms(log_weight) - weights.log_total)
}

fn draw_category(context: &mut Context, pi: &[Expr]) -> Outcome<Expr> {
    let parts = Weights::new(context, "pi", pi)?.parts;
    context.require(sum(&parts).gt(0.0), || "pi must not be 0 throughout".into())?;
    Ok(context.random(|stream, pi| categorical(stream, pi.iter().copied()), &parts))
}

/// The place of the first of the greatest weights, counted from 1.
fn heaviest(weights: &[Expr]) -> Expr {
    let step = |(place, most): (Expr, Expr), (&weight, next): (&Expr, u32)| {
        (weight.gt(most).select(f64::from(next), place), most.max(weight))
    };
    weights.iter().zip(1..).fold((Expr::ONE, weights[0]), step).0
}

/// Whole numbers in proportion to the weights, which sum to `total`.
fn apportioned(weights: &[Expr], total: Expr) -> Vec<Expr> {
    let (mut share, mut given) = (Expr::ZERO, Expr::ZERO);
    let count = |next: Expr| {
        share += next;
        let so_far = (total * share + 0.5).floor();
        so_far - std::mem::replace(&mut given, so_far)
    };
    shares(weights).into_iter().map(count).collect()
}

/// The chance of each state after some time in a Markov process.
fn transitions(context: &mut Context, x: &[Array]) -> Outcome<Vec<Expr>> {
    let (first, time, intensity) = (x[0].first(), x[1].first(), x[2].to_square());
    check(context, "the time", Domain::NonNegative, time)?;
    let states = intensity.rows;
    context.require(first.ge(1.0).and(first.le(states as f64)), || {
        format!("the first state is {first}, but must be from 1 to {states}")
    })?;
    for row in 0..states {
        for (_, rate) in intensity.row(row).enumerate().filter(|&(column, _)| column != row) {
            check(context, "an intensity off the diagonal", Domain::NonNegative, rate)?;
        }
        let total = Expr::sum(intensity.row(row));
        context.require(total.abs().le(ROUNDED_INTENSITIES), || {
            format!("row {} of the intensity sums to {total}, but must sum to 0", row + 1)
        })?;
    }
    let chances = linear::exponential(&intensity.map(|rate| rate.mul_or_zero(time)));
    Ok((0..states).map(|state| first.pick(chances.column(state)).max(0.0)).collect())
}

fn mixture(context: &mut Context, y: &Array, x: &[Array]) -> Outcome<Terms> {
    let weights = Weights::new(context, "pi", &x[2].elements)?;
    let mut each = Vec::new();
    for (place, (&mu, &tau)) in x[0].elements.iter().zip(&x[1].elements).enumerate() {
        check(context, "tau", Domain::Positive, tau)?;
        each.push(weights.log_share(place) + normal(y.first(), [mu, tau]).total(false));
    }
    Ok(terms(Expr::log_sum_exp(each)))
}

fn require_total(context: &mut Context, counts: &Array, n: Expr) -> Outcome<()> {
    check(context, "n", Domain::Count, n)?;
    let total = sum(&counts.elements);
    let holds = if total == n { Expr::ONE } else { total.equals(n) };
    context.require(holds, || format!("the counts sum to {total}, but n is {n}"))
}

fn multinomial(context: &mut Context, y: &Array, x: &[Array]) -> Outcome<Terms> {
    let (weights, n) = (Weights::new(context, "pi", &x[0].elements)?, x[1].first());
    require_total(context, y, n)?;
    let counted = || y.elements.iter().zip(&weights.parts).filter(|(count, _)| !count.is(0.0));
    let each = counted().map(|(count, &part)| count.mul_or_zero(log_of(part)));
    let orders = counted().map(|(&count, _)| log_factorial(count));
    Ok(terms(each.sum()) - n.mul_or_zero(weights.log_total) + log_factorial(n) - Expr::sum(orders))
}

/// For each place, the logarithm of the weight of all subsets of 0 to n of the items from there on.
fn subsets(context: &mut Context, x: &[Array]) -> Outcome<Vec<Vec<Expr>>> {
    let (pi, n) = (&x[0].elements, context.known(x[1].first())?);
    context.require((0.0..=pi.len() as f64).contains(&n).into(), || {
        format!("n is {n}, but must be from 0 to {}", pi.len())
    })?;
    mcmc_model::context::check_size(&[pi.len(), n as usize])?;
    let mut table = vec![vec![Expr::NEG_INFINITY; n as usize + 1]; pi.len() + 1];
    table.iter_mut().for_each(|row| row[0] = Expr::ZERO);
    for (place, &weight) in pi.iter().enumerate().rev() {
        check(context, "pi", Domain::Positive, weight)?;
        for size in 1..=(n as usize).min(pi.len() - place) {
            let later = &table[place + 1];
            table[place][size] = later[size].log_add_exp(log_of(weight) + later[size - 1]);
        }
    }
    Ok(table)
}

/// Takes each item with its chance given how many are still wanted.
fn draw_subset(context: &mut Context, x: &[Array]) -> Outcome<Vec<Expr>> {
    let (table, mut wanted) = (subsets(context, x)?, x[1].first());
    let take = |rows: &[Vec<Expr>]| {
        let [all, without] = [0, 1].map(|row| (wanted + 1.0).pick(&rows[row]));
        let taken = context.random(|stream, _| stream.uniform(), &[]).gt((without - all).exp());
        wanted -= taken;
        taken
    };
    Ok(table.windows(2).map(take).collect())
}

/// A concentration that is the constant 0 leaves its share at 0.
fn dirichlet(context: &mut Context, y: &Array, x: &[Array]) -> Outcome<Terms> {
    let (mut kept, mut alpha) = (Vec::new(), Vec::new());
    for ((&share, &a), place) in y.elements.iter().zip(&x[0].elements).zip(1..) {
        if a.is(0.0) {
            context.require(share.is_zero(), || {
                format!("element {place} is {share}, but must be 0, as that of alpha is")
            })?;
        } else {
            kept.push(share);
            alpha.push(a);
        }
    }
    // JAGS takes rounded data as they are, and the library wants a sum of 1.
    let total = sum(&kept).as_constant().filter(|total| (total - 1.0).abs() <= ROUNDED_SHARES);
    let total = total.unwrap_or(1.0);
    let stretch = Expr::constant(libm::log(total)).mul_or_zero(sum(&alpha) - alpha.len() as f64);
    let outcome = Value::vector(kept.iter().map(|&share| share / total));
    let density = shared!(context, "dirichlet_lpdf", outcome, Value::vector(alpha))?;
    note_simplex(context, &kept);
    Ok(terms(density.scalar()) + stretch)
}
