//! Expressions, indexing, assignment and loops on constants.

use crate::harness::{assert_density, assert_refused, model_of_x, run};

const CONTAINERS: &str = "
    vector[4] v = [10, 20, 30, 40]';
    matrix[2, 3] m = [[1, 2, 3], [4, 5, 6]];
    array[2, 3] int a = {{1, 2, 3}, {4, 5, 6}};
    array[2] vector[2] w = {[1, 2]', [3, 4]'};
    tuple(real, array[2] int) t = (1, {2, 3});
    array[2] tuple(int, vector[2]) u = {(1, w[1]), (2, w[2])};";

#[track_caller]
fn assert_prints(cases: &[(&str, &str)]) {
    for (statements, expected) in cases {
        assert_eq!(run("", &format!("{CONTAINERS} {statements}")), *expected, "{statements}");
    }
}

#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        assert_prints(&[(&format!("print({expression});"), expected)]);
    }
}

#[test]
fn operators_have_stans_precedence_and_integer_arithmetic() {
    assert_values(&[
        ("1 + 2 * 3 - 4 - 5", "-2"),
        ("-2 ^ 2", "-4"),
        ("2 ^ 3 ^ 2", "512"),
        ("2 ^ -1 * 4", "2"),
        ("7 / 2, \" \", -7 / 2, \" \", -7 % 2, \" \", 7 / 2.0", "3 -3 -1 3.5"),
        ("2 * 7 %/% 2", "6"),
        ("1 < 2 == 1", "1"),
        ("1 || 0 && 0", "1"),
        ("!0 + 1", "2"),
        ("0 ? 1 : 0 ? 2 : 3", "3"),
        ("(1 ? 1 : 2.0) / 2", "0.5"),
        ("{1, 2.0}[1] / 2", "0.5"),
        ("v' * v", "3000"),
        ("2 / w[1], 6 / m[, 1:1]", "[2,1][[6],[1.5]]"),
        ("-w[1] .^ 2", "[-1,-4]"),
        ("[[2, 0], [0, 4]] \\ w[1] * 2", "[1,1]"),
        ("1_000 + 1e0_2 + .5 + 2.", "1102.5"),
        ("0 && a[9, 9]", "0"),
        ("1 || a[9, 9]", "1"),
        ("1 ? 5 : a[9, 9]", "5"),
    ]);
}

#[test]
fn every_kind_of_index_reads() {
    assert_values(&[
        ("v[2:3], v[:1], v[4:], v[:], v[]", "[20,30][10][40][10,20,30,40][10,20,30,40]"),
        ("v[{4, 1, 4}]", "[40,10,40]"),
        ("v[3:2], v[5:4], v[1:0]", "[][][]"),
        ("v[2:4][2]", "30"),
        ("m[2], m[2][3], m[2, 3]", "[4,5,6]66"),
        ("m[, 2]' * m[:, 3]", "36"),
        ("m[2, 2:3] * m[1:2, 1]", "29"),
        ("m[{2, 1}, {3, 1}]", "[[6,4],[3,1]]"),
        ("m[2:2]", "[[4,5,6]]"),
        ("m[1:2][2]", "[4,5,6]"),
        ("dims(m[2:1]), dims(m[, 3:2])", "[0,3][2,0]"),
        ("a[, 2], a[2, 2:], a[{2}, {1, 1}]", "[2,5][5,6][[4,4]]"),
        ("a[:][2]", "[4,5,6]"),
        ("w[, 2], w[2, {2, 1}]", "[2,4][4,3]"),
        ("{m, 2 * m}[:, 2, 2:3]", "[[5,6],[10,12]]"),
        ("v[a[1]][a[1, 2]]", "20"),
        ("t.1, t.2[2], u[2].2[1]", "133"),
        ("((1, (2, 3)), 4).1.2.1", "2"),
    ]);
}

#[test]
fn every_kind_of_index_writes() {
    assert_prints(&[
        ("v[2:3] = w[1]; print(v);", "[10,1,2,40]"),
        ("v[{4, 1}] = w[1]; print(v);", "[2,20,30,1]"),
        ("v[{1, 1}] = w[1]; print(v);", "[2,20,30,40]"),
        ("v[2:] = v[:3]; print(v);", "[10,10,20,30]"),
        ("v[3:2] = v[1:0]; print(v);", "[10,20,30,40]"),
        ("m[1] = m[2]; m[2][1] = 0; print(m);", "[[4,5,6],[0,5,6]]"),
        ("m[, 3] = w[1]; print(m);", "[[1,2,1],[4,5,2]]"),
        ("m[{2, 1}, 2:] = m[, :2]; print(m);", "[[1,4,5],[4,1,2]]"),
        ("m[2][{3, 1}] = [7, 8]; print(m);", "[[1,2,3],[8,5,7]]"),
        ("a[, 2] = {0, 9}; print(a);", "[[1,0,3],[4,9,6]]"),
        ("a[1, a[1]] = {3, 1, 2}; print(a[1]);", "[3,1,2]"),
        ("w[, 1] = {7, 8}; print(w);", "[[7,2],[8,4]]"),
        ("t.2[1] = 9; u[2].2[1] = 0; print(t, u[2], w[2]);", "(1,[9,3])(2,[0,4])[3,4]"),
        ("array[3] real r = a[1]; r[1] /= 2; print(r, a[1]);", "[0.5,2,3][1,2,3]"),
        ("real p = 1, q = p + 1; (p, q) = (q, p); print(p, q);", "21"),
        ("(v[1], (a[1, 1], w[2])) = (5, u[2]); print(v[1], a[1, 1]);", "52"),
    ]);
}

#[test]
fn an_empty_variable_takes_the_sizes_of_its_value_unless_it_is_stored() {
    assert_prints(&[
        ("vector[0] e = v; print(e);", "[10,20,30,40]"),
        ("array[0] int e; e = append_array(e, {7}); print(e);", "[7]"),
        ("matrix[0, 2] e = m[1:0]; print(cols(e));", "3"),
    ]);
    assert_refused("model { vector[0] e = [1]'; e = [1, 2]'; }", "has size [1]");
    assert_refused("generated quantities { vector[0] e = [1]'; }", "has size [0]");
    assert_refused("generated quantities { vector[0] e; { e = [1]'; } }", "has size [0]");
    let some_lanes = model_of_x("", "vector[0] e; if (x > 0) e = [x, x]'; target += sum(e);");
    assert_density(&some_lanes, |x| if x > 0.0 { (2.0 * x, 2.0) } else { (0.0, 0.0) });
}

#[test]
fn compound_assignment_applies_its_operator() {
    assert_prints(&[
        ("int n = 7; n += 2; n -= 1; n *= 2; n /= 3; print(n);", "5"),
        ("v += 2; v[1:2] -= w[1]; v /= 2; print(v);", "[5.5,10,16,21]"),
        ("v[3:] .*= w[1]; v[:2] ./= w[1]; print(v);", "[10,10,30,80]"),
        ("v[{1, 1}] += w[1]; print(v[1]);", "12"),
        ("matrix[2, 2] s = m[, :2]; s *= s; print(s);", "[[9,12],[24,33]]"),
        ("t.2[2] *= 2; print(t);", "(1,[2,6])"),
    ]);
}

#[test]
fn loops_run_break_and_continue() {
    assert_prints(&[
        ("for (i in 2:4) print(i); for (i in 1:0) print(i);", "2 3 4"),
        ("for (y in m) print(y);", "1 4 2 5 3 6"),
        ("for (row in a) for (y in row[2:]) print(y);", "2 3 5 6"),
        ("for (y in w[2]') print(y); for (pair in u) print(pair.1);", "3 4 1 2"),
        ("for (i in 1:9) { if (i % 2) continue; if (i > 4) break; print(i); }", "2 4"),
        ("for (i in 1:2) for (j in 1:9) { if (j > i) break; print(i, j); }", "11 21 22"),
        ("int n = 0; while (1) { n += 1; if (n < 3) continue; break; } print(n);", "3"),
        ("for (i in 1:2) { real y; print(is_nan(y)); y = i; }", "1 1"),
        ("if (0) print(1); else if (0) print(2); else print(3);", "3"),
        ("if (1) if (0) print(1); else print(2);", "2"),
        ("profile(\"part\") { real y = 2; print(y); }", "2"),
    ]);
}

#[test]
fn failing_statements_say_where_and_why() {
    for (statements, cause) in [
        ("print(v[5]);", "m.stan:8:7: the index is 5, but must be between 1 and 4"),
        ("print(m[0, 1]);", "the index is 0"),
        ("print(v[2:5]);", "the index is 5"),
        ("int n; print(v[n]);", "was it ever assigned?"),
        ("v = w[1];", "has size [4], but the right has [2]"),
        ("m[1] = v';", "but the right has [4]"),
        ("print(v + w[1]);", "size"),
        ("print({v, w[1]});", "the elements differ in size"),
        ("vector[-1] e;", "must not be negative"),
        ("reject(\"v[1] is \", v[1]);", "v[1] is 10"),
        ("fatal_error(\"stop at \", t);", "stop at (1,[2,3])"),
        ("real<lower=0> s = -1;", "`s`"),
        ("print(1 / 0);", "zero"),
    ] {
        assert_refused(&format!("transformed data {{ {CONTAINERS}\n{statements} }}"), cause);
    }
}
