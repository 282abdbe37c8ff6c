//! Joins a large covariance matrix, its factorisation and the uses of the factor into one routine,
//! so that no matrix is held for eight chains. The uses are normal densities, or products with it.
//!
//! The run records them as ordinary nodes and only takes notes, since it cannot know what else will
//! use the factor. So whatever analyses the record sees no difference.

mod density;
mod product;

use std::sync::Arc;

use mcmc_graph::{Entrywise, Expr, Op, Routine, Runner, Substitution, ancestors};
use mcmc_numerics::lanes::{LANES, Lanes, Mask};

use super::{NARROW, diagonal, log_diagonal};
use crate::value::Matrix;
use density::Density;
use product::Product;

/// The factorisations of a run that were too large to unroll.
#[derive(Default)]
pub struct Factorisations(Vec<Factorisation>);

struct Factorisation {
    matrix: Matrix,
    factor: Matrix,
    /// The residuals of its densities, end to end, and the square of each once standardised.
    residuals: Vec<Expr>,
    squares: Vec<Expr>,
    /// The outcomes that they stand for.
    outcomes: usize,
    /// The vectors that the factor multiplies, end to end, and the results.
    noise: Vec<Expr>,
    products: Vec<Expr>,
}

impl Factorisations {
    /// Notes that `factor` is the Cholesky factor of `matrix`.
    pub(crate) fn note(&mut self, matrix: &Matrix, factor: &Matrix) {
        if self.find(factor).is_none() && call_of(factor).is_some() {
            let (matrix, factor) = (matrix.clone(), factor.clone());
            let [residuals, squares, noise, products] = Default::default();
            let outcomes = 0;
            self.0.push(Factorisation {
                matrix,
                factor,
                residuals,
                squares,
                outcomes,
                noise,
                products,
            });
        }
    }

    /// Notes a density of so many `outcomes`, with the squares of `factor⁻¹ residuals`.
    pub(crate) fn note_density(
        &mut self,
        factor: &Matrix,
        outcomes: usize,
        residuals: &Matrix,
        squares: &[Expr],
    ) {
        let Some(known) = self.find(factor) else { return };
        known.outcomes += outcomes;
        for (column, &square) in squares.iter().enumerate().filter(|(_, x)| !x.is_constant()) {
            known.residuals.extend(residuals.column(column));
            known.squares.push(square);
        }
    }

    /// Notes a matrix product, of which `a` may be a factor.
    pub(crate) fn note_product(&mut self, a: &Matrix, b: &[Expr], product: &Matrix) {
        if let Some(known) = self.find(a).filter(|_| product.cols < NARROW) {
            known.noise.extend(b);
            known.products.extend(&product.elements);
        }
    }

    fn find(&mut self, factor: &Matrix) -> Option<&mut Factorisation> {
        let may_be = |known: &Matrix| known.elements.last() == factor.elements.last();
        self.0.iter_mut().rev().find(|known| may_be(&known.factor) && known.factor == *factor)
    }

    /// The same log density and conditions, with each factor that has no other use fused.
    pub fn fuse(&self, log_density: Expr, conditions: Vec<Expr>) -> (Expr, Vec<Expr>) {
        let mut fused: Vec<Fused> = self.0.iter().filter_map(Factorisation::fused).collect();
        while !fused.is_empty() {
            let terms = fused.iter().flat_map(|one| one.terms.iter().copied());
            let pivots = fused.iter().flat_map(|one| one.pivots.iter().copied());
            let mut results = Substitution::new(pivots.chain(terms.clone())).apply(&conditions);
            results.extend(Substitution::new(terms).apply(&[log_density]));
            let mut calls = ancestors(&results);
            calls.retain(|node| node.op() == Some(Op::Call));
            if fused.extract_if(.., |one| calls.contains(&one.call)).count() == 0 {
                return (results.pop().expect("the log density is there"), results);
            }
        }
        (log_density, conditions)
    }
}

/// The call that gave a factor, unless it was unrolled.
fn call_of(factor: &Matrix) -> Option<Expr> {
    let last = factor.elements.last().filter(|last| last.op() == Some(Op::Output))?;
    Some(last.operands()[0])
}

/// What replaces the nodes of a factorisation.
struct Fused {
    call: Expr,
    terms: Vec<(Expr, Expr)>,
    /// These have no derivatives, and so serve only conditions.
    pivots: Vec<(Expr, Expr)>,
}

impl Factorisation {
    /// Unless it has no uses, or uses of both kinds.
    fn fused(&self) -> Option<Fused> {
        if self.squares.is_empty() == self.products.is_empty() {
            return None;
        }
        let (covariance, mut inputs) = Covariance::of(&self.matrix);
        let (routine, replaced): (Arc<dyn Routine>, Vec<Expr>) = if self.products.is_empty() {
            let count = self.squares.len();
            inputs.extend(&self.residuals);
            inputs.push(Expr::constant(-(self.outcomes as f64)));
            inputs.extend(std::iter::repeat_n(Expr::constant(-0.5), count));
            let terms = [&[log_diagonal(&self.factor)], &self.squares[..]].concat();
            (Arc::new(Density { covariance, count }), terms)
        } else {
            inputs.extend(&self.noise);
            let product = Product { covariance, scalars: self.noise.len(), is_adjoint: false };
            (Arc::new(product), self.products.clone())
        };
        let mut outputs = Expr::call(routine, &inputs).into_iter();
        Some(Fused {
            call: call_of(&self.factor)?,
            pivots: diagonal(&self.factor).zip(&mut outputs).collect(),
            terms: replaced.into_iter().zip(outputs).collect(),
        })
    }
}

/// A covariance as a function of its *sources*, which are the first inputs of a fused routine. The
/// first outputs are the diagonal of its factor.
#[derive(Clone)]
struct Covariance {
    entries: Arc<Entrywise>,
    sources: usize,
    size: usize,
}

impl Covariance {
    /// It lays the lower triangle out in panels.
    fn of(matrix: &Matrix) -> (Covariance, Vec<Expr>) {
        let (size, width) = (matrix.rows, matrix.rows.next_multiple_of(LANES));
        let entry = |i, j| if j <= i && i < size { matrix[(i, j)] } else { (i == j).into() };
        let panel = |top: usize| {
            let vector = move |j| std::array::from_fn(|lane| entry(top + lane, j));
            (0..top + LANES).map(move |j| (top / LANES * width + j, vector(j)))
        };
        let vectors: Vec<_> = (0..width).step_by(LANES).flat_map(panel).collect();
        let (entries, sources) = Entrywise::new(&vectors);
        (Covariance { entries: Arc::new(entries), sources: sources.len(), size }, sources)
    }

    /// The cost for eight chains of work like so many factorisations, on so many vectors.
    fn cost(&self, factorisations: usize, vectors: usize) -> usize {
        let each = factorisations * self.size / 6 + 8 + vectors;
        self.size * self.size * each + LANES * self.entries.cost()
    }
}

/// A runner for `work`, which takes one lane's inputs and the number of outputs that are wanted, and
/// appends at least those.
fn lane_by_lane<'a>(mut work: impl FnMut(&[f64], usize, &mut Vec<f64>) + Send + 'a) -> Runner<'a> {
    let (mut numbers, mut results) = (Vec::new(), Vec::new());
    Box::new(move |inputs: &[Lanes], outputs: &mut [Lanes], lanes: Mask| {
        for lane in lanes.iter() {
            numbers.clear();
            numbers.extend(inputs.iter().map(|x| x[lane]));
            results.clear();
            work(&numbers, outputs.len(), &mut results);
            outputs.iter_mut().zip(&results).for_each(|(output, &x)| output[lane] = x);
        }
    })
}
