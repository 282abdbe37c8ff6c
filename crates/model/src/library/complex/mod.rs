//! The functions of complex numbers.
//!
//! A function that only moves or adds elements is the real one, applied to each part. One that
//! multiplies two arguments is the real one four times.

mod decompositions;

use decompositions::*;
use mcmc_graph::Expr;

use super::algebra::decompositions::member;
use super::operators::{elementwise, like};
use super::scalar::elementwise::zip;
use super::sizes::{require_product, require_square};
use super::{Builtin, builtin, find};
use crate::complex::{Complex, elementary, fourier};
use crate::context::{Context, Outcome};
use crate::linear::complex::ComplexMatrix;
use crate::value::Value;

/// Stands for the signatures of the real function, with complex numbers for any of their reals.
pub const LIFTED: &str = "lifted";

const PART: &str = "(complexes) -> each real";
const MEASURE: &str = "(complex) -> real";
const SCALAR: &str = "(complex) -> complex";
const VECTOR: &str = "(complex_vector) -> complex_vector";
const MATRIX: &str = "(complex_matrix) -> complex_matrix";
const VALUES: &str = "(complex_matrix) -> complex_vector";
const EIGEN: &str = "(complex_matrix) -> tuple(complex_matrix, complex_vector)";

/// A function that is linear in its first `$count` arguments together.
macro_rules! linear {
    ($name:literal, $count:literal) => {
        builtin($name, LIFTED, |context, x| by_parts($name, context, x, $count))
    };
}

macro_rules! bilinear {
    ($name:literal) => {
        builtin($name, LIFTED, |context, x| product($name, context, x))
    };
}

/// A function that adds up squares, which in Stan are those of the moduli.
macro_rules! squares {
    ($name:literal) => {
        builtin($name, LIFTED, |context, x| {
            let parts = by_parts($name, context, x, 1)?;
            let total = elementwise(&parts.real_part(), &parts.imaginary_part(), &|a, b| a + b)?;
            Ok(Value::complex(total.real_part(), total.imaginary_part()))
        })
    };
}

macro_rules! size {
    ($name:literal) => {
        builtin($name, LIFTED, |context, x| real($name, context, &[x[0].real_part()]))
    };
}

macro_rules! scalar {
    ($name:ident) => {
        builtin(stringify!($name), SCALAR, |_, x| Ok(elementary::$name(Complex::of(&x[0])).into()))
    };
}

/// The functions that have no real form.
pub static OWN: &[Builtin] = &[
    builtin(
        "to_complex",
        "() -> complex; (real) -> complex; (numbers, numbers) -> each complex",
        |_, x| match x {
            [re, im] => Ok(Value::complex(zip(re, im, |re, _| re)?, zip(re, im, |_, im| im)?)),
            _ => Ok(x.first().map_or(Complex::ZERO, Complex::of).into()),
        },
    ),
    builtin("get_real", PART, |_, x| Ok(x[0].real_part())),
    builtin("get_imag", PART, |_, x| Ok(x[0].imaginary_part())),
    builtin("conj", "(complexes) -> each complex", |_, x| Ok(conj(&x[0]))),
    builtin("arg", MEASURE, |_, x| Ok(elementary::arg(Complex::of(&x[0])).into())),
    builtin("norm", MEASURE, |_, x| Ok(Complex::of(&x[0]).norm().into())),
    builtin("polar", "(real, real) -> complex", |_, x| {
        Ok(elementary::polar(x[0].scalar(), x[1].scalar()).into())
    }),
    scalar!(proj),
    builtin("fft", VECTOR, |_, x| Ok(by_columns(&x[0], fourier::forward))),
    builtin("inv_fft", VECTOR, |_, x| Ok(by_columns(&x[0], fourier::inverse))),
    builtin("fft2", MATRIX, |context, x| both_ways(context, &x[0], fourier::forward)),
    builtin("inv_fft2", MATRIX, |context, x| both_ways(context, &x[0], fourier::inverse)),
    builtin("eigenvalues", VALUES, |_, x| eigenvalues(&x[0])),
    builtin("eigenvectors", MATRIX, |_, x| member(eigen(&x[0]), 0)),
    builtin("eigendecompose", EIGEN, |_, x| eigen(&x[0])),
    builtin(
        "complex_schur_decompose",
        "(complex_matrix) -> tuple(complex_matrix, complex_matrix)",
        |_, x| schur(&x[0]),
    ),
    builtin("complex_schur_decompose_u", MATRIX, |_, x| member(schur(&x[0]), 0)),
    builtin("complex_schur_decompose_t", MATRIX, |_, x| member(schur(&x[0]), 1)),
];

/// The complex forms of real functions. Those that take any type, such as `rep_array`, need none.
pub static OVERLOADS: &[Builtin] = &[
    linear!("add", 2),
    linear!("subtract", 2),
    linear!("minus", 1),
    linear!("plus", 1),
    linear!("transpose", 1),
    bilinear!("multiply"),
    bilinear!("elt_multiply"),
    builtin("divide", LIFTED, |_, x| match [x[0].dims().len(), x[1].dims().len()] {
        [1 | 2, 2] => divide_by_matrix(x),
        _ => pairwise(x, |a, b| a / b),
    }),
    builtin("mdivide_right", LIFTED, |_, x| divide_by_matrix(x)),
    builtin("elt_divide", LIFTED, |_, x| pairwise(x, |a, b| a / b)),
    builtin("pow", LIFTED, |_, x| pairwise(x, elementary::pow)),
    builtin("elt_pow", LIFTED, |_, x| pairwise(x, elementary::pow)),
    builtin("logical_eq", LIFTED, |_, x| Ok(Value::Int(equal(x)))),
    builtin("logical_neq", LIFTED, |_, x| Ok(Value::Int(equal(x).is_zero()))),
    builtin("abs", PART, |_, x| {
        zip(&x[0].real_part(), &x[0].imaginary_part(), |re, im| elementary::abs(Complex { re, im }))
    }),
    scalar!(exp),
    scalar!(log),
    scalar!(log10),
    scalar!(sqrt),
    scalar!(sin),
    scalar!(cos),
    scalar!(tan),
    scalar!(asin),
    scalar!(acos),
    scalar!(atan),
    scalar!(sinh),
    scalar!(cosh),
    scalar!(tanh),
    scalar!(asinh),
    scalar!(acosh),
    scalar!(atanh),
    size!("size"),
    size!("rows"),
    size!("cols"),
    linear!("to_vector", 1),
    linear!("to_row_vector", 1),
    linear!("to_matrix", 1),
    linear!("to_array_1d", 1),
    linear!("to_array_2d", 1),
    linear!("rep_vector", 1),
    linear!("rep_row_vector", 1),
    linear!("rep_matrix", 1),
    linear!("diag_matrix", 1),
    linear!("add_diag", 2),
    linear!("head", 1),
    linear!("tail", 1),
    linear!("segment", 1),
    linear!("row", 1),
    linear!("col", 1),
    linear!("block", 1),
    linear!("sub_row", 1),
    linear!("sub_col", 1),
    linear!("diagonal", 1),
    linear!("append_row", 2),
    linear!("append_col", 2),
    linear!("reverse", 1),
    linear!("cumulative_sum", 1),
    linear!("sum", 1),
    linear!("trace", 1),
    builtin("prod", LIFTED, |_, x| {
        Ok(Complex::all_of(&x[0]).into_iter().fold(Complex::ONE, |a, b| a * b).into())
    }),
    // Stan takes these conjugates from Eigen, and so has none for arrays, rows or columns.
    builtin("dot_product", LIFTED, |context, x| match &x[0] {
        Value::Complex(_) => product("dot_product", context, &[conj(&x[0]), x[1].clone()]),
        _ => product("dot_product", context, x),
    }),
    builtin("symmetrize_from_lower_tri", LIFTED, |_, x| Ok(square(&x[0])?.mirrored().into())),
    squares!("dot_self"),
    squares!("rows_dot_self"),
    squares!("columns_dot_self"),
    bilinear!("rows_dot_product"),
    bilinear!("columns_dot_product"),
    bilinear!("diag_pre_multiply"),
    bilinear!("diag_post_multiply"),
    builtin("eigendecompose_sym", EIGEN, |context, x| hermitian_eigen(context, &x[0])),
    builtin("eigenvectors_sym", MATRIX, |context, x| member(hermitian_eigen(context, &x[0]), 0)),
    builtin("eigenvalues_sym", VALUES, |context, x| member(hermitian_eigen(context, &x[0]), 1)),
    builtin("svd", "(complex_matrix) -> tuple(complex_matrix, vector, complex_matrix)", |_, x| {
        svd(&x[0])
    }),
    builtin("svd_U", MATRIX, |_, x| member(svd(&x[0]), 0)),
    builtin("singular_values", "(complex_matrix) -> vector", |_, x| member(svd(&x[0]), 1)),
    builtin("svd_V", MATRIX, |_, x| member(svd(&x[0]), 2)),
];

fn real(name: &str, context: &mut Context, x: &[Value]) -> Outcome {
    find(name).expect("each overload has a real form").call(context, x)
}

fn by_parts(name: &str, context: &mut Context, x: &[Value], count: usize) -> Outcome {
    let mut on = |part: fn(&Value) -> Value| {
        let arguments = x[..count].iter().map(part).chain(x[count..].iter().cloned());
        real(name, context, &Vec::from_iter(arguments))
    };
    Ok(Value::complex(on(Value::real_part)?, on(Value::imaginary_part)?))
}

fn product(name: &str, context: &mut Context, x: &[Value]) -> Outcome {
    let is_complex = |x: &Value| match x {
        Value::Array(items) => matches!(items.first(), Some(Value::Complex(_))),
        _ => matches!(x, Value::Complex(_)),
    };
    let [[a, b], [c, d]] = [&x[0], &x[1]].map(|z| [z.real_part(), z.imaginary_part()]);
    let mut times = |x: &Value, y: &Value| real(name, context, &[x.clone(), y.clone()]);
    let re = times(&a, &c)?;
    Ok(match (is_complex(&x[0]), is_complex(&x[1])) {
        (false, _) => Value::complex(re, times(&a, &d)?),
        (_, false) => Value::complex(re, times(&b, &c)?),
        _ => Value::complex(
            elementwise(&re, &times(&b, &d)?, &|ac, bd| ac - bd)?,
            elementwise(&times(&a, &d)?, &times(&b, &c)?, &|ad, bc| ad + bc)?,
        ),
    })
}

/// Applies `function` element by element, where a scalar goes with each element of a container.
fn pairwise(x: &[Value], function: fn(Complex, Complex) -> Complex) -> Outcome {
    let spread = |own: &Value, other: &Value| -> Outcome {
        let widened = |part: Value| zip(&part, &other.real_part(), |own, _| own);
        Ok(Value::complex(widened(own.real_part())?, widened(own.imaginary_part())?))
    };
    let (a, b) = (spread(&x[0], &x[1])?, spread(&x[1], &x[0])?);
    let pairs = Complex::all_of(&a).into_iter().zip(Complex::all_of(&b));
    Ok(Complex::fill(&a, pairs.map(|(a, b)| function(a, b))))
}

fn conj(z: &Value) -> Value {
    Value::complex(z.real_part(), z.imaginary_part().map(&mut |x| -x))
}

fn equal(x: &[Value]) -> Expr {
    let (a, b) = (Complex::of(&x[0]), Complex::of(&x[1]));
    a.re.equals(b.re).and(a.im.equals(b.im))
}

fn square(x: &Value) -> Outcome<ComplexMatrix> {
    let a = ComplexMatrix::of(x);
    require_square(&a.re).map(|()| a)
}

fn divide_by_matrix(x: &[Value]) -> Outcome {
    let (b, a) = (ComplexMatrix::of(&x[0]), square(&x[1])?);
    require_product(&b.re, &a.re)?;
    let (ComplexMatrix { re, im }, model) = (b.over(&a), x[0].real_part());
    Ok(Value::complex(like(&model, re), like(&model, im)))
}

type Transform = fn(&[Complex]) -> Vec<Complex>;

fn by_columns(x: &Value, transform: Transform) -> Value {
    Complex::fill(x, Complex::all_of(x).chunks(x.dims()[0].max(1)).flat_map(transform))
}

fn both_ways(context: &mut Context, x: &Value, transform: Transform) -> Outcome {
    let mut turn = |x: &Value| by_parts("transpose", context, &[by_columns(x, transform)], 1);
    let halfway = turn(x)?;
    turn(&halfway)
}
