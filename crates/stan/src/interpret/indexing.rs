//! Reads and writes parts of values. An index may differ from lane to lane.

use std::borrow::Cow;
use std::sync::Arc;

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Halt, Outcome, check_size};
use mcmc_model::value::{Matrix, Value};

/// An evaluated index for one dimension or tuple, counted from 1.
pub(super) enum Selector {
    Single(Expr),
    Multiple(Vec<Expr>),
    Range(Option<f64>, Option<f64>),
}

static WHOLE: Selector = Selector::Range(None, None);

impl Selector {
    pub fn is_single(&self) -> bool {
        matches!(self, Selector::Single(_))
    }

    fn indices(&self, context: &Context, size: usize) -> Outcome<Cow<'_, [Expr]>> {
        Ok(match *self {
            Selector::Single(ref index) => std::slice::from_ref(index).into(),
            Selector::Multiple(ref indices) => indices.into(),
            Selector::Range(lower, upper) => {
                let (lower, upper) = (lower.unwrap_or(1.0), upper.unwrap_or(size as f64));
                if upper < lower {
                    return Ok(Cow::default());
                }
                let places = place(context, lower, size)?..=place(context, upper, size)?;
                places.map(|place| Expr::constant(place as f64 + 1.0)).collect()
            }
        })
    }
}

#[inline]
fn place(context: &Context, index: f64, size: usize) -> Outcome<usize> {
    #[cold]
    fn out_of_range(context: &Context, index: f64, size: usize) -> Halt {
        let hint = if index == f64::from(i32::MIN) { "; was it ever assigned?" } else { "" };
        let message = format!("the index is {index}, but must be between 1 and {size}{hint}");
        if context.indices_vary { Halt::Reject(message) } else { Halt::Invalid(message) }
    }
    let fits = index >= 1.0 && index <= size as f64;
    if fits { Ok(index as usize - 1) } else { Err(out_of_range(context, index, size)) }
}

/// Rejects the lanes whose index is out of range, unless none can be.
fn require_in_range(context: &mut Context, index: Expr, size: usize) -> Outcome<()> {
    if size == 0 {
        return Err(Halt::Invalid("an empty container has no element to index".into()));
    }
    if !context.range(index).is_ok_and(|(least, most)| least >= 1.0 && most <= size as f64) {
        context.record_condition(index.ge(1.0).and(index.le(size as f64)));
    }
    Ok(())
}

/// `yes` in the lanes where `condition` holds, and `no`, which has the same sizes, in the others.
pub(super) fn blend(condition: Expr, yes: Value, no: &Value) -> Value {
    if condition.is(1.0) {
        return yes;
    }
    let mut no = no.scalars().into_iter();
    yes.map_keeping_type(&mut |yes| condition.select(yes, no.next().unwrap_or(Expr::NAN)))
}

/// The part of `value` that `selectors` name.
pub(super) fn read(context: &mut Context, value: &Value, selectors: &[Selector]) -> Outcome {
    let [first, rest @ ..] = selectors else { return Ok(value.clone()) };
    match (value, first) {
        (Value::Array(items) | Value::Tuple(items), Selector::Single(index)) => {
            read_item(context, items, *index, rest)
        }
        (Value::Array(items), _) => {
            let indices = first.indices(context, items.len())?;
            let items = indices.iter().map(|&index| {
                let item = read_item(context, items, index, rest)?;
                check_size(&[indices.len(), item.count()]).map(|_| item)
            });
            items.collect::<Outcome<Vec<_>>>().map(Value::array)
        }
        (Value::Complex(parts), _) => {
            let real = read(context, &parts[0], selectors)?;
            Ok(Value::complex(real, read(context, &parts[1], selectors)?))
        }
        (Value::Matrix(matrix), _) => {
            read_matrix(context, matrix, first, rest.first().unwrap_or(&WHOLE))
        }
        (_, Selector::Single(index)) => {
            read_element(context, value.elements(), *index).map(Value::Real)
        }
        _ => {
            let elements = value.elements();
            let indices = first.indices(context, elements.len())?;
            let chosen = indices.iter().map(|&index| read_element(context, elements, index));
            let chosen = Arc::new(chosen.collect::<Outcome<Vec<_>>>()?);
            Ok(if let Value::Vector(_) = value {
                Value::Vector(chosen)
            } else {
                Value::RowVector(chosen)
            })
        }
    }
}

#[inline]
fn read_element(context: &mut Context, elements: &[Expr], index: Expr) -> Outcome<Expr> {
    match index.as_constant() {
        Some(index) => Ok(elements[place(context, index, elements.len())?]),
        None => require_in_range(context, index, elements.len()).map(|()| index.pick(elements)),
    }
}

fn read_item(context: &mut Context, items: &[Value], index: Expr, rest: &[Selector]) -> Outcome {
    if let Some(index) = index.as_constant() {
        let item = &items[place(context, index, items.len())?];
        return read(context, item, rest);
    }
    require_in_range(context, index, items.len())?;
    let options =
        items.iter().map(|item| read(context, item, rest)).collect::<Outcome<Vec<_>>>()?;
    let mut scalars: Vec<_> = options.iter().map(|option| option.scalars().into_iter()).collect();
    Ok(options[0].map_keeping_type(&mut |_| {
        index.pick(&scalars.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>())
    }))
}

fn read_matrix(
    context: &mut Context,
    matrix: &Matrix,
    rows: &Selector,
    columns: &Selector,
) -> Outcome {
    if let (Selector::Single(row), Selector::Range(None, None)) = (rows, columns)
        && let Some(row) = row.as_constant()
    {
        // Loops over observations take a row of predictors each time round.
        let row = place(context, row, matrix.rows)?;
        context.matrices.note_read(matrix, row);
        return Ok(Value::row_vector(matrix.row(row)));
    }
    let element = |context: &mut Context, row: Expr, column: Expr| match column.as_constant() {
        Some(column) => {
            let column = matrix.column(place(context, column, matrix.cols)?);
            read_element(context, column, row)
        }
        None => {
            let options = (0..matrix.cols).map(|j| read_element(context, matrix.column(j), row));
            let options = options.collect::<Outcome<Vec<_>>>()?;
            read_element(context, &options, column)
        }
    };
    if let (Selector::Single(row), Selector::Single(column)) = (rows, columns) {
        return element(context, *row, *column).map(Value::Real);
    }
    let (row_indices, column_indices) =
        (rows.indices(context, matrix.rows)?, columns.indices(context, matrix.cols)?);
    let mut elements = Vec::with_capacity(check_size(&[row_indices.len(), column_indices.len()])?);
    for &column in column_indices.iter() {
        for &row in row_indices.iter() {
            elements.push(element(context, row, column)?);
        }
    }
    Ok(match (rows.is_single(), columns.is_single()) {
        (true, _) => Value::RowVector(Arc::new(elements)),
        (_, true) => Value::Vector(Arc::new(elements)),
        _ => Matrix::new(row_indices.len(), column_indices.len(), elements).into(),
    })
}

/// Overwrites, in `lanes`, the part of `target` that `selectors` name.
pub(super) fn write(
    context: &mut Context,
    target: &mut Value,
    selectors: &[Selector],
    value: Value,
    lanes: Expr,
) -> Outcome<()> {
    let [first, rest @ ..] = selectors else {
        if !target.same_sizes(&value) {
            return Err(mismatch(&target.dims(), &value));
        }
        *target = blend(lanes, value, target);
        return Ok(());
    };
    match target {
        Value::Array(items) | Value::Tuple(items) => {
            let (indices, items) = (first.indices(context, items.len())?, Arc::make_mut(items));
            let sources =
                if first.is_single() { std::slice::from_ref(&value) } else { value.items() };
            if sources.len() != indices.len() {
                return Err(mismatch(&[indices.len()], &value));
            }
            indices.iter().zip(sources).try_for_each(|(&index, source)| {
                each_place(context, index, items.len(), lanes, |context, place, lanes| {
                    write(context, &mut items[place], rest, source.clone(), lanes)
                })
            })
        }
        Value::Vector(elements) | Value::RowVector(elements) => {
            let indices = first.indices(context, elements.len())?;
            if indices.len() != value.elements().len() {
                return Err(mismatch(&[indices.len()], &value));
            }
            write_elements(
                context,
                &mut Arc::make_mut(elements)[..],
                &indices,
                value.elements(),
                lanes,
            )
        }
        Value::Matrix(matrix) => {
            let columns = rest.first().unwrap_or(&WHOLE);
            write_matrix(context, Arc::make_mut(matrix), first, columns, &value, lanes)
        }
        Value::Complex(parts) => {
            let [real, imaginary] = Arc::make_mut(parts);
            write(context, real, selectors, value.real_part(), lanes)?;
            write(context, imaginary, selectors, value.imaginary_part(), lanes)
        }
        Value::Int(_) | Value::Real(_) => unreachable!("the checker counts indices"),
    }
}

fn write_matrix(
    context: &mut Context,
    matrix: &mut Matrix,
    rows: &Selector,
    columns: &Selector,
    value: &Value,
    lanes: Expr,
) -> Outcome<()> {
    let (row_indices, column_indices) =
        (rows.indices(context, matrix.rows)?, columns.indices(context, matrix.cols)?);
    let sizes = [row_indices.len(), column_indices.len()];
    let fits = match value {
        Value::Matrix(source) => [source.rows, source.cols] == sizes,
        _ => value.elements().len() == sizes[0] * sizes[1],
    };
    if !fits {
        return Err(mismatch(&sizes, value));
    }
    let sources = value.elements().chunks(sizes[0].max(1));
    column_indices.iter().zip(sources).try_for_each(|(&column, source)| {
        each_place(context, column, matrix.cols, lanes, |context, place, lanes| {
            let column = &mut matrix.elements[place * matrix.rows..][..matrix.rows];
            write_elements(context, column, &row_indices, source, lanes)
        })
    })
}

fn write_elements(
    context: &mut Context,
    elements: &mut [Expr],
    indices: &[Expr],
    sources: &[Expr],
    lanes: Expr,
) -> Outcome<()> {
    indices.iter().zip(sources).try_for_each(|(&index, &source)| {
        each_place(context, index, elements.len(), lanes, |_, place, lanes| {
            elements[place] = lanes.select(source, elements[place]);
            Ok(())
        })
    })
}

/// Visits each place that `index` may name, with those of `lanes` in which it does.
#[inline]
fn each_place(
    context: &mut Context,
    index: Expr,
    size: usize,
    lanes: Expr,
    mut visit: impl FnMut(&mut Context, usize, Expr) -> Outcome<()>,
) -> Outcome<()> {
    if let Some(index) = index.as_constant() {
        let place = place(context, index, size)?;
        return visit(context, place, lanes);
    }
    require_in_range(context, index, size)?;
    (0..size)
        .try_for_each(|place| visit(context, place, lanes.and(index.equals(place as f64 + 1.0))))
}

#[cold]
fn mismatch(sizes: &[usize], value: &Value) -> Halt {
    let found = value.dims();
    Halt::Invalid(if sizes == found {
        "the two sides of the assignment have members of different sizes".into()
    } else {
        format!("the left side of the assignment has size {sizes:?}, but the right has {found:?}")
    })
}
