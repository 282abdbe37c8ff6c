//! Eigenvalues and eigenvectors of a symmetric matrix, by reduction to tridiagonal form and
//! implicit QR steps with Wilkinson's shift (Golub and Van Loan 2013, section 8.3).

use super::Dense;
use super::product::{add_columns, dot};
use super::qr::Reflection;
use crate::lanes::SimdLevel;

/// Two or three steps for each eigenvalue are usual.
const MAX_STEPS_FOR_EACH: usize = 30;

/// The eigenvalues in ascending order, as a column, and the eigenvectors, from the lower triangle.
pub fn eigen(simd: SimdLevel, lower: &Dense) -> [Dense; 2] {
    let failure = || [1, lower.rows].map(|cols| Dense::filled(lower.rows, cols, f64::NAN));
    decompose(simd, lower).unwrap_or_else(failure)
}

fn decompose(simd: SimdLevel, lower: &Dense) -> Option<[Dense; 2]> {
    let size = lower.rows;
    let scale = Some(lower.magnitude()).filter(|x| !x.is_nan())?.max(f64::MIN_POSITIVE);
    let a = Dense::from_fn(size, size, |i, j| lower[(i.max(j), i.min(j))] / scale);
    let mut form = Tridiagonal::of(simd, a);
    form.diagonalise()?;
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&i, &j| form.diagonal[i].total_cmp(&form.diagonal[j]));
    Some([
        Dense::from_fn(size, 1, |i, _| form.diagonal[order[i]] * scale),
        Dense::from_fn(size, size, |i, j| form.basis[(i, order[j])]),
    ])
}

/// A symmetric matrix in an orthonormal basis that makes it tridiagonal.
struct Tridiagonal {
    diagonal: Vec<f64>,
    below: Vec<f64>,
    basis: Dense,
}

impl Tridiagonal {
    fn of(simd: SimdLevel, mut a: Dense) -> Tridiagonal {
        let size = a.rows;
        let (mut below, mut reflections) = (Vec::new(), Vec::new());
        for next in 1..size {
            let (reflection, image) = Reflection::of(&a.column(next - 1)[next..]);
            let (v, weight) = (&reflection.direction, reflection.weight);
            // Reflecting on both sides subtracts `v wᵀ + w vᵀ`.
            let mut w = vec![0.0; v.len()];
            add_columns(simd, &mut w, &a.elements[next * size + next..], size, v);
            let along = 0.5 * weight * dot(&w, v);
            w.iter_mut().zip(v).for_each(|(w, v)| *w = weight * (*w - along * v));
            let both = [&v[..], &w].concat();
            for (j, (v_j, w_j)) in (next..).zip(v.iter().zip(&w)) {
                add_columns(simd, &mut a.column_mut(j)[next..], &both, v.len(), &[-w_j, -v_j]);
            }
            below.push(image);
            reflections.push(reflection);
        }
        let basis = Reflection::product(simd, &reflections, size, size);
        Tridiagonal { diagonal: (0..size).map(|i| a[(i, i)]).collect(), below, basis }
    }

    fn diagonalise(&mut self) -> Option<()> {
        for _ in 0..=MAX_STEPS_FOR_EACH * self.diagonal.len() {
            for (below, pair) in self.below.iter_mut().zip(self.diagonal.windows(2)) {
                let relative = *below / f64::EPSILON;
                if relative * relative <= pair[0].abs() + pair[1].abs() {
                    *below = 0.0;
                }
            }
            let Some(last) = self.below.iter().rposition(|&x| x != 0.0) else { return Some(()) };
            let first = self.below[..last].iter().rposition(|&x| x == 0.0).map_or(0, |at| at + 1);
            self.step(first, last + 1);
        }
        None
    }

    /// One QR step on the rows `first..=last`, which chases a bulge down the diagonal.
    fn step(&mut self, first: usize, last: usize) {
        let Tridiagonal { diagonal: d, below: e, basis } = self;
        let (half_gap, corner) = (0.5 * (d[last - 1] - d[last]), e[last - 1]);
        let root = libm::hypot(half_gap, corner);
        let shift = d[last] - corner * (corner / (half_gap + root.copysign(half_gap)));
        let (mut kept, mut bulge) = (d[first] - shift, e[first]);
        for k in first..last {
            let length = libm::hypot(kept, bulge);
            if bulge == 0.0 {
                break;
            }
            let (c, s) = (kept / length, -bulge / length);
            let upper = [c * d[k] - s * e[k], c * e[k] - s * d[k + 1]];
            let lower = [s * d[k] + c * e[k], s * e[k] + c * d[k + 1]];
            d[k] = c * upper[0] - s * upper[1];
            e[k] = c * lower[0] - s * lower[1];
            d[k + 1] = s * lower[0] + c * lower[1];
            if k > first {
                e[k - 1] = length;
            }
            if k + 1 < last {
                (kept, bulge) = (e[k], -s * e[k + 1]);
                e[k + 1] *= c;
            }
            basis.rotate((k, k + 1), c, s);
        }
    }
}
