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
        all.push(Lu::of(simd, &a).solve(simd, &gram));
        all.extend(eigen(simd, &gram).into_iter().chain(svd(simd, &a)));
        all.into_iter().flat_map(|x| x.elements).collect::<Vec<_>>()
    };
    let expected = results(SimdLevel::detect());
    assert!(SimdLevel::available().into_iter().all(|simd| results(simd) == expected));
}
