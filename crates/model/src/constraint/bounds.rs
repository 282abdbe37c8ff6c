//! Bounds, offsets and multipliers, which act on each scalar alone.

use mcmc_graph::Expr;

use super::{Transform, Violation};
use crate::context::{Context, Outcome};
use crate::value::Value;

/// How many nodes behind a bound are searched for an infinite constant.
const SEARCHED_NODES: usize = 64;

/// The arguments of a transform for each scalar of a value. A short list repeats.
pub(super) enum Limits {
    None,
    Bounds { lower: Vec<Bound>, upper: Vec<Bound> },
    Affine { offset: Vec<Expr>, multiplier: Vec<Expr> },
}

#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub value: Expr,
    /// 0 where the bound is the infinity that limits nothing.
    binds: Expr,
}

impl Bound {
    fn new(value: Expr, open_end: f64) -> Bound {
        let may_be_open = mentions_infinity(value);
        Bound {
            value,
            binds: if may_be_open { value.equals(open_end).is_zero() } else { Expr::ONE },
        }
    }
}

/// Whether `x` is infinite by design, as `limit - mu` is for an infinite `limit`. Other bounds
/// that depend on parameters are spared a test at each evaluation.
fn mentions_infinity(x: Expr) -> bool {
    let mut found = vec![x];
    for next in 0..SEARCHED_NODES {
        let Some(node) = found.get(next) else { break };
        found.extend(node.operands().into_iter().take(SEARCHED_NODES));
    }
    found.iter().any(|x| x.as_constant().is_some_and(f64::is_infinite))
}

pub(super) fn at<T: Copy>(repeating: &[T], place: usize) -> T {
    if let [only] = repeating { *only } else { repeating[place % repeating.len()] }
}

/// A selection that builds only the branches that can be taken.
fn choose<const N: usize>(
    condition: Expr,
    yes: impl FnOnce() -> [Expr; N],
    no: impl FnOnce() -> [Expr; N],
) -> [Expr; N] {
    match condition.as_constant() {
        Some(0.0) => no(),
        Some(_) => yes(),
        None => {
            let (yes, no) = (yes(), no());
            std::array::from_fn(|i| condition.select(yes[i], no[i]))
        }
    }
}

impl Transform {
    pub(super) fn limits(&self, value: &Value) -> Result<Limits, Violation> {
        let scalars = |limit: &Option<Value>, absent: f64, role: &str| {
            let Some(limit) = limit else { return Ok(vec![Expr::constant(absent)]) };
            let (sizes, own_sizes) = (value.dims(), limit.dims());
            if sizes.ends_with(&own_sizes) || sizes.contains(&0) {
                return Ok(limit.scalars());
            }
            Err(Violation::of_sizes(
                format!("sizes that end in those of its {role}, {own_sizes:?}"),
                format!("{sizes:?}"),
            ))
        };
        let bounds = |limit, open_end, role| -> Result<Vec<Bound>, Violation> {
            let values = scalars(limit, open_end, role)?;
            Ok(values.into_iter().map(|value| Bound::new(value, open_end)).collect())
        };
        Ok(match self {
            Transform::Bounds { lower, upper } => Limits::Bounds {
                lower: bounds(lower, f64::NEG_INFINITY, "lower bound")?,
                upper: bounds(upper, f64::INFINITY, "upper bound")?,
            },
            Transform::Affine { offset, multiplier } => Limits::Affine {
                offset: scalars(offset, 0.0, "offset")?,
                multiplier: scalars(multiplier, 1.0, "multiplier")?,
            },
            _ => Limits::None,
        })
    }
}

impl Limits {
    /// Replaces coordinates by their constrained values.
    pub fn constrain(
        &self,
        context: &mut Context,
        scalars: &mut [Expr],
        jacobian: &mut Vec<Expr>,
    ) -> Outcome<()> {
        for (place, scalar) in scalars.iter_mut().enumerate() {
            let [value, log_slope] = match self {
                Limits::None => break,
                Limits::Bounds { lower, upper } => {
                    bounded(context, *scalar, at(lower, place), at(upper, place))?
                }
                Limits::Affine { offset, multiplier } => {
                    affine(context, *scalar, at(offset, place), at(multiplier, place))?
                }
            };
            *scalar = value;
            jacobian.push(log_slope);
        }
        Ok(())
    }

    pub fn unconstrain(&self, place: usize, x: Expr) -> Expr {
        match self {
            Limits::None => x,
            Limits::Bounds { lower, upper } => coordinate(x, at(lower, place), at(upper, place)),
            Limits::Affine { offset, multiplier } => {
                (x - at(offset, place)) / at(multiplier, place)
            }
        }
    }
}

/// The value and the logarithm of its slope.
fn bounded(context: &mut Context, x: Expr, lower: Bound, upper: Bound) -> Outcome<[Expr; 2]> {
    let (low, high) = (lower.value, upper.value);
    let one_sided = low.is(f64::NEG_INFINITY) || high.is(f64::INFINITY);
    if !one_sided || (low.is_constant() && high.is_constant()) {
        context.require(low.lt(high), || {
            format!("the lower bound, {low}, must be less than the upper bound, {high}")
        })?;
    }
    Ok(within(x, lower, upper))
}

fn within(x: Expr, lower: Bound, upper: Bound) -> [Expr; 2] {
    let (low, high) = (lower.value, upper.value);
    let between = || {
        let width = high - low;
        [low + width * x.inv_logit(), width.log() + (x - 2.0 * x.log1p_exp())]
    };
    choose(
        lower.binds,
        || choose(upper.binds, between, || [low + x.exp(), x]),
        || choose(upper.binds, || [high - x.exp(), x], || [x, Expr::ZERO]),
    )
}

fn coordinate(x: Expr, lower: Bound, upper: Bound) -> Expr {
    let (above, below) = (|| (x - lower.value).log(), || (upper.value - x).log());
    choose(
        lower.binds,
        || choose(upper.binds, || [above() - below()], || [above()]),
        || choose(upper.binds, || [below()], || [x]),
    )[0]
}

/// The number at the coordinate `x` between bounds that may be infinite, and its log Jacobian.
pub fn interval(x: Expr, lower: Expr, upper: Expr) -> [Expr; 2] {
    within(x, Bound::new(lower, f64::NEG_INFINITY), Bound::new(upper, f64::INFINITY))
}

/// The inverse of [`interval`].
pub fn interval_coordinate(x: Expr, lower: Expr, upper: Expr) -> Expr {
    coordinate(x, Bound::new(lower, f64::NEG_INFINITY), Bound::new(upper, f64::INFINITY))
}

fn affine(context: &mut Context, x: Expr, offset: Expr, multiplier: Expr) -> Outcome<[Expr; 2]> {
    if offset.is_constant() {
        context
            .require(offset.is_finite(), || format!("the offset must be finite, not {offset}"))?;
    }
    context.require(multiplier.gt(0.0).and(multiplier.is_finite()), || {
        format!("the multiplier must be positive and finite, not {multiplier}")
    })?;
    Ok([offset + multiplier * x, multiplier.log()])
}
