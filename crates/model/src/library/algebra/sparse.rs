//! Matrices in compressed sparse row form: values `w`, their columns `v`, and row starts `u`.

use mcmc_graph::Expr;

use crate::context::{Context, Outcome, check_size};
use crate::library::sizes::{require, require_equal};
use crate::library::{Builtin, builtin};
use crate::value::{Matrix, Value};

pub static TABLE: &[Builtin] = &[
    builtin("csr_extract", "(matrix) -> tuple(vector, int[], int[])", |_, x| {
        Ok(Value::tuple(extract(&x[0].matrix())))
    }),
    builtin("csr_extract_w", "(matrix) -> vector", |_, x| Ok(extract(&x[0].matrix())[0].clone())),
    builtin("csr_extract_v", "(matrix) -> int[]", |_, x| Ok(extract(&x[0].matrix())[1].clone())),
    builtin("csr_extract_u", "(matrix) -> int[]", |_, x| Ok(extract(&x[0].matrix())[2].clone())),
    builtin("csr_to_dense_matrix", "(int, int, vector, int[], int[]) -> matrix", |context, x| {
        let sparse = Sparse::read(context, x)?;
        check_size(&[sparse.rows, sparse.cols])?;
        let mut dense = Matrix::filled(sparse.rows, sparse.cols, Expr::ZERO);
        for i in 0..sparse.rows {
            sparse.row(i).for_each(|(j, value)| dense[(i, j)] = value);
        }
        Ok(dense.into())
    }),
    builtin(
        "csr_matrix_times_vector",
        "(int, int, vector, int[], int[], vector) -> vector",
        |context, x| {
            let (sparse, b) = (Sparse::read(context, x)?, x[5].elements());
            require_equal(("the size of the vector", b.len()), ("the columns", sparse.cols))?;
            let element = |i| Expr::dot(sparse.row(i).map(|(j, value)| (value, b[j])));
            Ok(Value::vector((0..sparse.rows).map(element)))
        },
    ),
];

/// An element that depends on parameters counts as not zero, so the sizes are fixed.
fn extract(a: &Matrix) -> [Value; 3] {
    let (mut values, mut columns, mut starts) = (Vec::new(), Vec::new(), vec![Value::int(1)]);
    for i in 0..a.rows {
        for (value, j) in a.row(i).zip(1..).filter(|(value, _)| !value.is(0.0)) {
            values.push(value);
            columns.push(Value::int(j));
        }
        starts.push(Value::int(values.len() + 1));
    }
    [Value::vector(values), Value::array(columns), Value::array(starts)]
}

/// Checked arguments, with places counted from 0.
struct Sparse<'a> {
    rows: usize,
    cols: usize,
    values: &'a [Expr],
    columns: Vec<usize>,
    starts: Vec<usize>,
}

impl<'a> Sparse<'a> {
    fn read(context: &mut Context, x: &'a [Value]) -> Outcome<Self> {
        let (rows, cols, values) = (context.size(&x[0])?, context.size(&x[1])?, x[2].elements());
        let columns = places(context, &x[3], "v", cols)?;
        let starts = places(context, &x[4], "u", values.len() + 1)?;
        require_equal(("the size of v", columns.len()), ("that of w", values.len()))?;
        require_equal(("the size of u", starts.len()), ("one more than the rows", rows + 1))?;
        require(starts.is_sorted(), || "the row starts in u must not decrease".into())?;
        require_equal(
            ("the end of u", starts[rows] + 1),
            ("one past the end of w", values.len() + 1),
        )?;
        Ok(Sparse { rows, cols, values, columns, starts })
    }

    fn row(&self, i: usize) -> impl Iterator<Item = (usize, Expr)> {
        (self.starts[i]..self.starts[i + 1]).map(|at| (self.columns[at], self.values[at]))
    }
}

fn places(context: &mut Context, array: &Value, name: &str, most: usize) -> Outcome<Vec<usize>> {
    let place = |(item, at): (&Value, usize)| {
        let place = context.known(item.scalar())?;
        require((1.0..=most as f64).contains(&place), || {
            format!("{name}[{at}] must be from 1 to {most}, but is {place}")
        })?;
        Ok(place as usize - 1)
    };
    array.items().iter().zip(1..).map(place).collect()
}
