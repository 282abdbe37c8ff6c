//! Second derivatives: the Hessian times a vector, and the whole Hessian where it is sparse.

mod colouring;
mod pattern;

use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};

use self::colouring::Colour;
pub(crate) use self::pattern::dependence;
use crate::derivative::{Order, pull_back};
use crate::{Expr, Graph, Machine, Tape};

/// Why there are no second derivatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HessianError {
    /// The variables pass through an operation that has first derivatives only.
    #[error("{0} has no second derivatives")]
    FirstOrderOnly(&'static str),
    /// See [`SparseHessian::MAX_NONZEROS`].
    #[error("the Hessian has more than {} entries that are not zero", SparseHessian::MAX_NONZEROS)]
    TooDense,
    /// See [`Graph::MAX_OPERANDS`].
    #[error("the second derivatives take more than {} operands", Graph::MAX_OPERANDS)]
    TooLarge,
}

/// The gradient of `expr`, and its Hessian times `direction`, by `variables` as in
/// [`gradient`](crate::gradient). Together they cost a few gradients.
pub fn hessian_product(
    expr: Expr,
    variables: &[Expr],
    direction: &[Expr],
) -> Result<[Vec<Expr>; 2], HessianError> {
    assert_eq!(variables.len(), direction.len(), "a direction has a number for each variable");
    let gradient = checked(&[expr], &[Expr::ONE], variables)?;
    let product = checked(&gradient, direction, variables)?;
    Ok([gradient, product])
}

fn checked(roots: &[Expr], seeds: &[Expr], variables: &[Expr]) -> Result<Vec<Expr>, HessianError> {
    match pull_back(roots, seeds, variables, Order::Second) {
        (_, Some(name)) => Err(HessianError::FirstOrderOnly(name)),
        _ if Graph::is_full() => Err(HessianError::TooLarge),
        (derivatives, None) => Ok(derivatives),
    }
}

/// The lower triangle of a Hessian, compiled. The graph says which entries may differ from zero.
///
/// A run takes one [product](hessian_product) for each set of columns that can be told apart in
/// their sum (Coleman and Moré 1984). A hierarchy needs a few, however many groups it has.
pub struct SparseHessian {
    /// From the inputs, followed by a direction, to the product.
    product: Tape,
    inputs: usize,
    size: usize,
    entries: Vec<(u32, u32)>,
    colours: Vec<Colour>,
}

impl SparseHessian {
    /// The most entries, of both triangles, which keeps the lanes of one run within about 1.3 GB.
    pub const MAX_NONZEROS: usize = 40_000_000;

    /// The Hessian by distinct `variables` of `expr`, a function of the first `inputs` inputs.
    pub fn compile(expr: Expr, variables: &[Expr], inputs: usize) -> Result<Self, HessianError> {
        let size = variables.len();
        let direction: Vec<Expr> = (inputs..inputs + size).map(Expr::input).collect();
        let [gradient, product] = hessian_product(expr, variables, &direction)?;
        let (mut entries, mut nonzeros) = (Vec::new(), 0);
        for (row, columns) in (0..).zip(dependence(&gradient, variables)) {
            nonzeros += columns.len();
            if nonzeros > Self::MAX_NONZEROS {
                return Err(HessianError::TooDense);
            }
            let before = columns.into_iter().take_while(|&column| column < row);
            entries.extend(before.chain([row]).map(|column| (row, column)));
        }
        let colours = colouring::colour(size, &entries);
        Ok(Self { product: Tape::compile(&product), inputs, size, entries, colours })
    }

    /// The row and column of each entry, sorted. The diagonal is always among them.
    pub fn entries(&self) -> &[(u32, u32)] {
        &self.entries
    }

    /// Roughly how many vector operations one run takes.
    pub fn cost(&self) -> usize {
        self.colours.len() * self.product.cost() + self.entries.len()
    }

    /// The value of each of the [entries](Self::entries) at one point. Panics unless that has a
    /// number for each input.
    pub fn at(&self, point: &[f64]) -> Vec<f64> {
        let inputs: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
        let mut values = vec![Lanes::ZERO; self.entries.len()];
        self.machine(SimdLevel::detect()).run(&inputs, &mut values, Mask::first(1));
        values.iter().map(|value| value[0]).collect()
    }

    /// A workspace in which to run it.
    pub fn machine(&self, simd: SimdLevel) -> HessianMachine<'_> {
        let inputs = vec![Lanes::ZERO; self.inputs + self.size];
        HessianMachine { hessian: self, product: self.product.machine(simd), inputs }
    }
}

/// Runs a [`SparseHessian`] for one group of chains.
pub struct HessianMachine<'a> {
    hessian: &'a SparseHessian,
    product: Machine<'a>,
    inputs: Vec<Lanes>,
}

impl HessianMachine<'_> {
    /// Computes a value for each of the [entries](SparseHessian::entries), in the `active` lanes
    /// at least. An entry that is not finite may spoil others.
    pub fn run(&mut self, inputs: &[Lanes], values: &mut [Lanes], active: Mask) {
        let count = self.hessian.inputs;
        self.inputs[..count].copy_from_slice(inputs);
        for Colour { columns, readings } in &self.hessian.colours {
            let direction = &mut self.inputs[count..];
            direction.fill(Lanes::ZERO);
            columns.iter().for_each(|&column| direction[column as usize] = Lanes::splat(1.0));
            self.product.run(&self.inputs, &mut [], active);
            for &(entry, row) in readings {
                values[entry as usize] = self.product.output(row as usize);
            }
        }
    }
}
