//! The functions of whole vectors and arrays.

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Halt, Outcome, check_size};
use mcmc_model::linear::{self, reorder};
use mcmc_model::value::{Matrix, Value};

use super::Whole::{Always, Never};
use super::elementwise::product;
use super::{Arity, Body, Entry, IF_ALL, Whole};
use crate::library::array::{describe, long};
use crate::library::forms::sum;
use crate::library::{Array, demand, shared};

type Dims = Outcome<Vec<usize>>;
type Elements = Outcome<Vec<Expr>>;

const ONE: Arity = Arity::of(1);
const TWO: Arity = Arity::of(2);

const fn entry(
    names: &'static [&'static str],
    (arity, whole): (Arity, Whole),
    dims: fn(&[Array]) -> Dims,
    elements: fn(&mut Context, &[Array]) -> Elements,
) -> Entry {
    Entry { names, arity, whole, body: Body::Arrays(dims, elements) }
}

pub static TABLE: &[Entry] = &[
    entry(&["length"], (ONE, Always), scalar, |_, x| Ok(vec![count(x[0].elements.len())])),
    entry(&["dim"], (ONE, Always), |x| Ok(long(&[sizes(&x[0]).len()])), |_, x| Ok(sizes(&x[0]))),
    entry(
        &["c"],
        (Arity::ANY, IF_ALL),
        |x| Ok(long(&[all(x).count()])),
        |_, x| Ok(all(x).collect()),
    ),
    entry(
        &[":"],
        (TWO, Always),
        |x| Ok(long(&[sequence(x)?.1])),
        |_, x| {
            let (first, length) = sequence(x)?;
            Ok((0..length).map(|step| first + count(step)).collect())
        },
    ),
    entry(
        &["rep"],
        (TWO, Whole::If(0, 0)),
        |x| Ok(long(&[repeats(x)?.1])),
        |_, x| {
            Ok(match &repeats(x)?.0[..] {
                &[times] => x[0].elements.repeat(times),
                each => x[0]
                    .elements
                    .iter()
                    .zip(each)
                    .flat_map(|(&x, &n)| std::iter::repeat_n(x, n))
                    .collect(),
            })
        },
    ),
    entry(&["sum"], (Arity::ANY, IF_ALL), scalar, |_, x| Ok(vec![all(x).sum()])),
    entry(&["prod"], (Arity::ANY, IF_ALL), scalar, |_, x| {
        Ok(vec![all(x).fold(Expr::ONE, product)])
    }),
    entry(&["max"], (Arity::ANY, IF_ALL), statistic::<1>, |_, x| {
        Ok(Vec::from_iter(all(x).reduce(Expr::max)))
    }),
    entry(&["min"], (Arity::ANY, IF_ALL), statistic::<1>, |_, x| {
        Ok(Vec::from_iter(all(x).reduce(Expr::min)))
    }),
    entry(&["mean"], (ONE, Never), statistic::<1>, |_, x| {
        Ok(vec![sum(&x[0].elements) / x[0].elements.len() as f64])
    }),
    entry(&["sd"], (ONE, Never), statistic::<2>, |context, x| {
        Ok(shared!(context, "sd", x[0].to_vector())?.scalars())
    }),
    entry(&["inprod", "inprod2"], (TWO, IF_ALL), paired, |_, x| {
        Ok(vec![linear::dot(&x[0].elements, &x[1].elements)])
    }),
    entry(
        &["interp.lin"],
        (Arity::of(3), Never),
        |x| point_among(x).and_then(|_| paired(&x[1..])),
        interpolate,
    ),
    entry(&["dinterval"], (TWO, Always), point_among, |_, x| {
        Ok(vec![x[1].elements.iter().map(|cut| cut.lt(x[0].first())).sum()])
    }),
    entry(&["sort"], (ONE, IF_ALL), ordering, |_, x| Ok(reorder(&x[0].elements, &x[0].elements))),
    entry(&["order"], (ONE, Always), ordering, |_, x| Ok(order(&x[0].elements))),
    entry(&["rank"], (Arity(1, 2), Always), ordering, |_, x| {
        let (v, Some(place)) = (&x[0].elements, x.get(1)) else {
            return Ok(order(&order(&x[0].elements)));
        };
        let chosen = place.first().pick(v);
        Ok(vec![v.iter().map(|x| x.le(chosen)).sum()])
    }),
    entry(&["ranked"], (TWO, Whole::If(0, 0)), ordering, |_, x| {
        Ok(vec![x[1].first().pick(&reorder(&x[0].elements, &x[0].elements))])
    }),
    entry(&["t"], (ONE, IF_ALL), transposed, |_, x| {
        let [rows, cols] = rows_and_columns(&x[0], false)?;
        Ok(linear::transpose(&Matrix::new(rows, cols, x[0].elements.clone())).elements)
    }),
    entry(
        &["%*%"],
        (TWO, IF_ALL),
        |x| factors(x).map(|[rows, _, cols]| long(&[rows, cols])),
        multiply,
    ),
    entry(&["inverse"], (ONE, Never), square, |context, x| {
        Ok(shared!(context, "inverse_spd", x[0].to_square().into())?.scalars())
    }),
    entry(
        &["logdet"],
        (ONE, Never),
        |x| square(x).and(scalar(x)),
        |context, x| Ok(shared!(context, "log_determinant_spd", x[0].to_square().into())?.scalars()),
    ),
    entry(&["mexp"], (ONE, Never), square, |_, x| {
        Ok(linear::exponential(&x[0].to_square()).elements)
    }),
];

fn count(n: usize) -> Expr {
    Expr::constant(n as f64)
}

fn all(x: &[Array]) -> impl Iterator<Item = Expr> {
    x.iter().flat_map(|x| x.elements.iter().copied())
}

fn sizes(x: &Array) -> Vec<Expr> {
    if x.dims.is_empty() { vec![Expr::ONE] } else { x.dims.iter().copied().map(count).collect() }
}

fn scalar(_: &[Array]) -> Dims {
    Ok(Vec::new())
}

fn statistic<const LEAST: usize>(x: &[Array]) -> Dims {
    demand(all(x).nth(LEAST - 1).is_some(), || format!("it needs {LEAST} or more elements"))?;
    scalar(x)
}

fn paired(x: &[Array]) -> Dims {
    demand(x[0].long_dims() == x[1].long_dims(), || {
        format!(
            "the sizes must match, but are those of {} and {}",
            describe(&x[0].dims),
            describe(&x[1].dims)
        )
    })?;
    scalar(x)
}

fn point_among(x: &[Array]) -> Dims {
    x[0].expect(x[0].elements.len() == 1, "the first argument", "a scalar")?;
    x[1].length("the second argument").and(scalar(x))
}

/// A vector gives a vector. With a place in it, as in WinBUGS, it gives a scalar.
fn ordering(x: &[Array]) -> Dims {
    let length = x[0].length("the argument")?;
    let Some(place) = x.get(1) else { return Ok(long(&[length])) };
    place.expect(place.elements.len() == 1, "the second argument", "a scalar").and(scalar(x))
}

fn square(x: &[Array]) -> Dims {
    x[0].side("the argument").map(|side| long(&[side, side]))
}

fn fixed_whole(x: Expr) -> Outcome<f64> {
    match x.as_constant() {
        Some(x) if x.fract() == 0.0 => Ok(x),
        Some(x) if !x.is_nan() => Err(Halt::Invalid(format!("{x} is not a whole number"))),
        _ => Err(Halt::Invalid("the length of the result must follow from the data".into())),
    }
}

/// The first number and the length. Unlike R's, a sequence never falls.
fn sequence(x: &[Array]) -> Outcome<(f64, usize)> {
    x.iter().try_for_each(|end| end.expect(end.elements.len() == 1, "each end", "a scalar"))?;
    let (first, last) = (fixed_whole(x[0].first())?, fixed_whole(x[1].first())?);
    Ok((first, check_size(&[(last - first + 1.0) as usize])?))
}

/// How often the whole vector or each of its elements is repeated, and the length of the result.
fn repeats(x: &[Array]) -> Outcome<(Vec<usize>, usize)> {
    let times = |&times: &Expr| match fixed_whole(times)? {
        times if times < 0.0 => {
            Err(Halt::Invalid(format!("nothing can be repeated {times} times")))
        }
        times => check_size(&[times as usize]),
    };
    let times: Vec<usize> = x[1].elements.iter().map(times).collect::<Outcome<_>>()?;
    let length = match times[..] {
        [times] => check_size(&[times, x[0].elements.len()])?,
        _ => paired(x).map(|_| times.iter().sum())?,
    };
    Ok((times, length))
}

/// The places of the elements from the least to the greatest, counted from 1. Ties keep their order.
fn order(keys: &[Expr]) -> Vec<Expr> {
    reorder(&Vec::from_iter((1..=keys.len()).map(count)), keys)
}

/// Level beyond the first and the last point.
fn interpolate(context: &mut Context, x: &[Array]) -> Elements {
    let (at, knots, values) = (x[0].first(), &x[1].elements, &x[2].elements);
    let mut result = values[0];
    for (knots, values) in knots.windows(2).zip(values.windows(2)) {
        context.require(knots[0].lt(knots[1]), || "the second argument must rise".into())?;
        let share = (at - knots[0]) / (knots[1] - knots[0]);
        let between =
            at.ge(knots[1]).select(values[1], values[0] + share * (values[1] - values[0]));
        result = at.le(knots[0]).select(result, between);
    }
    Ok(vec![result])
}

/// A vector is a row if `is_row`, and otherwise a column.
fn rows_and_columns(x: &Array, is_row: bool) -> Outcome<[usize; 2]> {
    match (&x.dims[..], &x.long_dims()[..]) {
        (&[rows, cols], _) | (_, &[rows, cols]) => Ok([rows, cols]),
        (_, [] | [_]) => Ok(if is_row { [1, x.elements.len()] } else { [x.elements.len(), 1] }),
        _ => x.expect(false, "an argument", "a vector or a matrix").map(|()| [0, 0]),
    }
}

/// A vector becomes a row, so that `v %*% t(v)` is never taken for the inner product.
fn transposed(x: &[Array]) -> Dims {
    let [rows, cols] = rows_and_columns(&x[0], false)?;
    Ok(if cols == 1 && rows != 1 { vec![1, rows] } else { long(&[cols, rows]) })
}

/// The rows, the shared size and the columns of a product. A vector lies whichever way conforms.
fn factors(x: &[Array]) -> Outcome<[usize; 3]> {
    let ways = |x: &Array, is_row| {
        let [rows, cols] = rows_and_columns(x, is_row)?;
        Ok([[rows, cols], if rows.min(cols) == 1 { [cols, rows] } else { [rows, cols] }])
    };
    let (left, right): (Outcome<_>, Outcome<_>) = (ways(&x[0], true), ways(&x[1], false));
    let (left, right) = (left?, right?);
    let mut pairs = right.iter().flat_map(|b| left.iter().map(move |a| (a, b)));
    pairs.find(|(a, b)| a[1] == b[0]).map(|(a, b)| [a[0], a[1], b[1]]).ok_or_else(|| {
        Halt::Invalid(format!("{} cannot multiply {}", describe(&x[0].dims), describe(&x[1].dims)))
    })
}

fn multiply(context: &mut Context, x: &[Array]) -> Elements {
    let [rows, shared, cols] = factors(x)?;
    let left = Value::from(Matrix::new(rows, shared, x[0].elements.clone()));
    let right = Value::from(Matrix::new(shared, cols, x[1].elements.clone()));
    Ok(shared!(context, "multiply", left, right)?.scalars())
}
