//! Complex variables: declarations, promotion, data, coordinates and what is stored.

use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_stan::{Data, Model, Program};

use crate::harness::{assert_density, assert_refused, compile, model_of_x, printed, run};

#[test]
fn ints_and_reals_become_complex_where_they_must() {
    let functions = "int kind(real x) { return 1; } int kind(complex x) { return 2; }
        real norm(vector x) { return -1; }";
    for (statements, expected) in [
        ("complex z; print(z); z = 2; z *= 1.5i; print(z);", "(NaN,NaN) (0,3)"),
        ("print(kind(1), kind(1i), norm([1]'), norm(3 + 4i));", "12-125"),
        ("tuple(complex, array[2] complex) t = (1, {2, 3}); print(t);", "((1,0),[(2,0),(3,0)])"),
        (
            "complex_matrix[2, 2] m = [[1, 2], [3, 4]]; m[2] = [5i, 6]; m[1, 2] += 1e1i; print(m);",
            "[[(1,0),(2,10)],[(0,5),(6,0)]]",
        ),
        ("print(to_complex(2^700, 2^700) / to_complex(0, 2^700));", "(1,-1)"),
        ("for (z in [[1, 2i], [3, 4]]) print(z);", "(1,0) (3,0) (0,2) (4,0)"),
        ("complex_vector[2] a = [1, 2i]', b = a; b[1] = 0; print(a);", "[(1,0),(0,2)]"),
        ("print(proj(to_complex(1, negative_infinity())), (1 + 2i)^2);", "(inf,-0)(-3,4)"),
    ] {
        assert_eq!(run(functions, statements), expected, "{statements}");
    }
}

#[test]
fn a_complex_number_is_refused_where_a_real_is_needed() {
    for (body, cause) in [
        ("real y = 2i;", "must be `real`, not `complex`"),
        ("target += 2i;", "a complex number cannot be added"),
        ("x ~ normal(1i, 1);", "does not take (real, complex, int)"),
        ("print(1i < 2);", "`<` does not take `complex` and `int`"),
        ("if (1i) print(1);", "a condition must be `int`"),
        ("print(lgamma(1i));", "does not take (complex)"),
        ("print(head([1i], 1i));", "does not take"),
        ("target += abs([1i, 2] + [1i]);", "the sizes must match"),
        ("target += abs(eigenvalues([[1, 2]]));", "must be square"),
        ("target += abs(eigenvalues_sym([[1, 2i], [3i, 1]]));", "symmetry"),
    ] {
        assert_refused(&model_of_x("", body), cause);
    }
    assert_refused("parameters { complex<lower=0> z; }", "cannot have a constraint");
}

#[test]
fn complex_variables_pass_through_branches_and_loops_on_parameters() {
    let body = "complex_vector[2] z = [1, x * 1i]';
        if (x > 0) z[1] = z[2];
        while (abs(z[2]) < 1) z[2] *= 8;
        target += get_imag(sum(z));";
    assert_density(&model_of_x("", body), |x| {
        let slope = f64::from(x > 0.0) + if x.abs() < 1.0 { 8.0 } else { 1.0 };
        (slope * x, slope)
    });
}

#[test]
fn data_give_each_number_as_its_two_parts() {
    let text = "data { int n; complex z; array[n] complex a; complex_matrix[2, 2] m; }
        transformed data { print(n, z, a, m[2, 1]); }";
    let json = r#"{"z": [1, 2], "a": [[3, 4]], "m": [[[0, 0], [0, 0]], [[5, 6], [0, 0]]]}"#;
    let (program, data) = (Program::parse(text, "m.stan").unwrap(), Data::from_json(json, "d"));
    let lines = printed(|| drop(Model::compile(&program, &data.unwrap(), 1).unwrap()));
    assert_eq!(lines, ["1(1,2)[(3,4)](5,6)"]);
}

#[test]
fn each_real_part_has_the_coordinate_before_its_imaginary_part() {
    let model = compile(
        "parameters { complex_matrix[2, 2] m; } model { target += get_real(m[2, 1] * (2 - 3i)); }",
    );
    let (point, mut slope) = ([Lanes::ZERO; 8], [Lanes::ZERO; 8]);
    model.evaluator(SimdLevel::detect()).gradient(&point, Mask::ALL, &mut slope).unwrap();
    assert_eq!(slope.map(|x| x[0]), [0.0, 0.0, 2.0, 3.0, 0.0, 0.0, 0.0, 0.0]);
    let variables = model.variables();
    let stored = Vec::from_iter(variables.iter().map(|one| (&*one.name, one.len())));
    assert_eq!(stored, [("m.real", 4), ("m.imag", 4)]);
}
