//! The exponential of a small matrix in all lanes at once, as compartment models need for each dose.
//!
//! It scales and squares a Taylor polynomial, which unlike a Padé approximant needs no pivots.
//! The polynomial is evaluated by the method of Paterson and Stockmeyer (1973).

use std::sync::Arc;

use mcmc_graph::{Expr, Routine, Runner};
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::simd::{dispatch, f64x8};

use super::exponential::adjoint;
use crate::value::Matrix;

/// The most rows for which all lanes' powers stay in cache.
pub const MAX_ROWS: usize = 16;

/// The powers that are kept: 0 to 4.
const POWERS: usize = 5;

/// Twenty terms are exact to rounding up to a norm of 1.
const BLOCKS: usize = 5;

struct Exponential {
    size: usize,
}

pub fn small_exponential(a: &Matrix) -> Matrix {
    thread_local! {
        // The graph shares equal calls only of the very same routine.
        static ROUTINES: [Arc<Exponential>; MAX_ROWS + 1] =
            std::array::from_fn(|size| Arc::new(Exponential { size }));
    }
    let routine = ROUTINES.with(|routines| Arc::clone(&routines[a.rows]));
    Matrix::new(a.rows, a.rows, Expr::call(routine, &a.elements))
}

impl Routine for Exponential {
    fn outputs(&self) -> usize {
        self.size * self.size
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let size = self.size;
        let zeros = vec![Lanes::ZERO; size * size];
        let mut powers: [Vec<Lanes>; POWERS] = std::array::from_fn(|_| zeros.clone());
        (0..size).for_each(|i| powers[0][i * size + i] = Lanes::splat(1.0));
        let (mut result, mut next) = (zeros.clone(), zeros);
        let coefficients: [f64; 4 * BLOCKS] =
            std::array::from_fn(|k| 1.0 / (1..=k).map(|factor| factor as f64).product::<f64>());
        Box::new(move |a: &[Lanes], outputs: &mut [Lanes], lanes: Mask| {
            let squarings = Lanes::from_fn(|lane| squarings(a, size, lane));
            let scale = squarings.map(|n| if n.is_nan() { n } else { libm::ldexp(1.0, -n as i32) });
            for (scaled, x) in powers[1].iter_mut().zip(a) {
                *scaled = Lanes::from_fn(|lane| x[lane] * scale[lane]);
            }
            for k in 2..POWERS {
                let (lower, higher) = powers.split_at_mut(k);
                multiply_add(simd, size, &mut higher[0], [&lower[k - 1], &lower[1]], &[], &[]);
            }
            result.fill(Lanes::ZERO);
            for block in coefficients.chunks(4).rev() {
                multiply_add(simd, size, &mut next, [&result, &powers[4]], block, &powers);
                std::mem::swap(&mut result, &mut next);
            }
            for done in 0.. {
                let unfinished = lanes & Mask::from_fn(|lane| f64::from(done) < squarings[lane]);
                if unfinished.is_empty() {
                    break;
                }
                multiply_add(simd, size, &mut next, [&result, &result], &[], &[]);
                for (old, new) in result.iter_mut().zip(&next) {
                    unfinished.iter().for_each(|lane| old[lane] = new[lane]);
                }
            }
            outputs.copy_from_slice(&result[..outputs.len()]);
        })
    }

    fn adjoints(&self, inputs: &[Expr], _: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        let square = |elements: &[Expr]| Matrix::new(self.size, self.size, elements.to_vec());
        adjoint(&square(inputs), &square(output_adjoints)).elements
    }

    fn first_order_only(&self) -> Option<&'static str> {
        Some("a matrix exponential")
    }

    fn cost(&self) -> usize {
        100 + 24 * self.size * self.outputs()
    }
}

/// How many halvings bring one lane's 1-norm below 1, or NaN if it is not finite.
fn squarings(a: &[Lanes], size: usize, lane: usize) -> f64 {
    let sums = a.chunks(size.max(1)).map(|column| column.iter().map(|x| x[lane].abs()).sum());
    let norm =
        sums.fold(0.0, |most: f64, sum: f64| if sum.is_nan() || sum > most { sum } else { most });
    if norm.is_finite() { libm::frexp(norm).1.max(0).into() } else { f64::NAN }
}

/// Sets `result` to `a b` plus each weight times its matrix.
fn multiply_add(
    level: SimdLevel,
    size: usize,
    result: &mut [Lanes],
    [a, b]: [&[Lanes]; 2],
    weights: &[f64],
    matrices: &[Vec<Lanes>],
) {
    dispatch!(level.level(), simd => {
        for j in 0..size {
            for i in 0..size {
                let mut sum = f64x8::splat(simd, 0.0);
                for (k, right) in b[j * size..][..size].iter().enumerate() {
                    sum += a[k * size + i].load(simd) * right.load(simd);
                }
                for (&weight, matrix) in weights.iter().zip(matrices) {
                    sum += matrix[j * size + i].load(simd) * weight;
                }
                result[j * size + i] = sum.into();
            }
        }
    });
}
