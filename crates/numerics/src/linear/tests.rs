use super::*;
use crate::lanes::SimdLevel;
use crate::random::{Purpose, Stream};

fn random(rows: usize, cols: usize) -> Dense {
    let mut a = Dense::filled(rows, cols, 0.0);
    Stream::new(1, cols as u64, Purpose::Shared).fill_normal(&mut a.elements);
    a
}

#[test]
fn eigenvectors_are_orthonormal_and_satisfy_their_equation() {
    for (height, size) in [(3, 1), (5, 2), (0, 4), (2, 9), (60, 40)] {
        let matrix = Matrix::from_rows(size, [random(height, size).elements]).gram(1.0);
        let (values, vectors) = matrix.clone().eigen();
        let diagonal = vectors.times_transpose(&matrix).times_transpose(&vectors);
        for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
            assert!((dot(vectors.row(i), vectors.row(j)) - f64::from(i == j)).abs() < 1e-13);
            assert!((diagonal.row(i)[j] - f64::from(i == j) * values[i]).abs() < 1e-11);
        }
    }
}

#[test]
fn a_triangle_keeps_the_products_of_the_columns() {
    let simd = SimdLevel::detect();
    for (rows, cols) in [(1, 3), (3, 5), (4, 4), (70, 9)] {
        let (a, mut r) = (random(rows, cols), random(rows, cols));
        triangularise(simd, &mut r);
        let r = Dense::from_fn(rows, cols, |i, j| if i > j { 0.0 } else { r[(i, j)] });
        let [before, after] = [a, r].map(|x| multiply(simd, &x.transpose(), &x).elements);
        assert!(before.iter().zip(after).all(|(x, y)| (x - y).abs() < 1e-12));
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let results = |simd| {
        let a = random(37, 37);
        let gram = multiply(simd, &a, &a.transpose());
        let mut all = vec![cholesky(simd, &gram), exponential(simd, &a)];
        all.push(cholesky_adjoint(simd, &all[0], &a));
        all.push(Lu::of(simd, &a).solve(simd, &gram));
        all.extend(eigen(simd, &gram).into_iter().chain(svd(simd, &a)));
        all.into_iter().flat_map(|x| x.elements).collect::<Vec<_>>()
    };
    let expected = results(SimdLevel::detect());
    assert!(SimdLevel::available().into_iter().all(|simd| results(simd) == expected));
}

/// Sizes around those of a panel, a strip and a block of the elimination.
const SIZES: [usize; 9] = [0, 1, 7, 8, 17, 24, 25, 50, 131];

fn plain_product(a: &Dense, b: &Dense) -> Dense {
    Dense::from_fn(a.rows, b.cols, |i, j| (0..a.cols).map(|k| a[(i, k)] * b[(k, j)]).sum())
}

fn lower(a: &Dense) -> Dense {
    Dense::from_fn(a.rows, a.cols, |i, j| if i >= j { a[(i, j)] } else { 0.0 })
}

fn definite(size: usize) -> Dense {
    let a = random(size, 2 * size);
    plain_product(&a, &a.transpose())
}

#[track_caller]
fn assert_near(a: &Dense, b: &Dense) {
    assert_eq!((a.rows, a.cols), (b.rows, b.cols));
    let error = Dense::from_fn(a.rows, a.cols, |i, j| a[(i, j)] - b[(i, j)]).magnitude();
    assert!(error <= 1e-10 * b.magnitude(), "{error} at {} by {}", a.rows, a.cols);
}

#[test]
fn blocked_products_are_the_plain_ones() {
    for (rows, cols) in SIZES.into_iter().zip(SIZES.into_iter().rev()) {
        for terms in [0, 3, 1100] {
            let (a, b) = (random(rows, terms), random(terms, cols));
            assert_near(&multiply(SimdLevel::detect(), &a, &b), &plain_product(&a, &b));
        }
    }
}

#[test]
fn factors_and_solutions_give_back_what_they_came_from() {
    let simd = SimdLevel::detect();
    for size in SIZES {
        let (k, a, b) = (definite(size), random(size, size), random(size, 29));
        let l = cholesky(simd, &lower(&k));
        assert_near(&plain_product(&l, &l.transpose()), &k);
        assert_near(&plain_product(&l, &solve_lower(simd, &l, &b)), &b);
        assert_near(&plain_product(&a, &Lu::of(simd, &a).solve(simd, &b)), &b);
    }
}

/// Since `k = l lᵀ`, the seed is the lower triangle of `(k̄ + k̄ᵀ) l`.
#[test]
fn the_adjoint_of_a_factorisation_undoes_that_of_its_product() {
    let simd = SimdLevel::detect();
    for size in SIZES {
        let (l, seed) = (cholesky(simd, &lower(&definite(size))), random(size, size));
        let adjoint = lower(&cholesky_adjoint(simd, &l, &seed));
        let both = Dense::from_fn(size, size, |i, j| adjoint[(i, j)] + adjoint[(j, i)]);
        assert_near(&lower(&plain_product(&both, &l)), &lower(&seed));
    }
}
