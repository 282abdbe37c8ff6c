//! Makes a function of plain matrices a node of the graph, run for one lane at a time.
//!
//! A large matrix fills SIMD registers by itself, and one lane's copy takes an eighth of the cache.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use mcmc_graph::{Expr, Routine, Runner};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::linear::Dense;

use crate::value::Matrix;

/// How many recent routines are searched for an equal one, whose calls the graph can then share.
const REMEMBERED: usize = 16;

/// The inputs or outputs that are moved together, which fit in the first-level cache.
const TILE: usize = 128;

thread_local! {
    static RECENT: RefCell<Vec<Weak<Bound>>> = RefCell::default();
}

/// A function from matrices to matrices.
pub struct Kernel {
    /// It must return for any numbers, NaN included.
    pub value: fn(SimdLevel, &[Dense]) -> Vec<Dense>,
    /// The adjoint of the input at a place.
    pub adjoint: fn(&Call, usize) -> Matrix,
    /// See [`Routine::first_order_only`].
    pub first_order_only: Option<&'static str>,
}

/// One use of a kernel, as the reverse pass sees it.
pub struct Call {
    pub inputs: Vec<Matrix>,
    pub outputs: Vec<Matrix>,
    /// The adjoints of the outputs.
    pub seeds: Vec<Matrix>,
}

/// A kernel with the constants among its inputs filled in.
struct Bound {
    kernel: &'static Kernel,
    constants: Vec<Dense>,
    /// For each input, the places of its other elements.
    open: Vec<Vec<usize>>,
    output_sizes: Vec<(usize, usize)>,
}

/// The constants of a matrix, with zeros for its other elements.
pub fn constants_of(a: &Matrix) -> Dense {
    let elements = a.elements.iter().map(|x| x.as_constant().unwrap_or(0.0)).collect();
    Dense { rows: a.rows, cols: a.cols, elements }
}

pub fn to_matrix(a: &Dense) -> Matrix {
    Matrix::new(a.rows, a.cols, a.elements.iter().copied().map(Expr::from).collect())
}

impl Kernel {
    /// The results, which have these numbers of rows and columns.
    pub fn apply<const N: usize>(
        &'static self,
        inputs: &[&Matrix],
        output_sizes: [(usize, usize); N],
    ) -> [Matrix; N] {
        let constants: Vec<Dense> = inputs.iter().map(|a| constants_of(a)).collect();
        let is_open = |x: &Expr| !x.is_constant();
        let nodes: Vec<Expr> =
            inputs.iter().flat_map(|a| &a.elements).copied().filter(is_open).collect();
        let outputs = if nodes.is_empty() {
            (self.value)(SimdLevel::detect(), &constants).iter().map(to_matrix).collect()
        } else {
            let places = |a: &&Matrix| {
                (0..a.elements.len()).filter(|&at| is_open(&a.elements[at])).collect()
            };
            let open = inputs.iter().map(places).collect();
            let bound = Bound { kernel: self, constants, open, output_sizes: output_sizes.into() };
            let bound = bound.shared();
            bound.as_outputs(&Expr::call(bound.clone(), &nodes))
        };
        outputs.try_into().expect("a kernel gives as many results as its caller expects")
    }
}

impl Bound {
    fn equals(&self, other: &Bound) -> bool {
        let same = |(a, b): (&Dense, &Dense)| {
            let bits = |x: &f64| x.to_bits();
            a.rows == b.rows && a.elements.iter().map(bits).eq(b.elements.iter().map(bits))
        };
        std::ptr::eq(self.kernel, other.kernel)
            && (&self.output_sizes, &self.open) == (&other.output_sizes, &other.open)
            && self.constants.iter().zip(&other.constants).all(same)
    }

    fn shared(self) -> Arc<Bound> {
        RECENT.with_borrow_mut(|recent| {
            let twin = recent.iter().filter_map(Weak::upgrade).find(|known| known.equals(&self));
            twin.unwrap_or_else(|| {
                let bound = Arc::new(self);
                recent.truncate(REMEMBERED - 1);
                recent.insert(0, Arc::downgrade(&bound));
                bound
            })
        })
    }

    /// Replaces one lane's inputs by its outputs.
    fn run(&self, simd: SimdLevel, arguments: &mut [Dense], numbers: &mut Vec<f64>) {
        let mut rest = &numbers[..];
        for (argument, open) in arguments.iter_mut().zip(&self.open) {
            if open.len() == argument.elements.len() {
                argument.elements.copy_from_slice(&rest[..open.len()]);
            } else {
                open.iter().zip(rest).for_each(|(&place, &x)| argument.elements[place] = x);
            }
            rest = &rest[open.len()..];
        }
        numbers.clear();
        (self.kernel.value)(simd, arguments).iter().for_each(|x| numbers.extend(&x.elements));
    }

    fn as_outputs(&self, mut elements: &[Expr]) -> Vec<Matrix> {
        let matrix = |&(rows, cols): &(usize, usize)| {
            let own = elements.split_off(..rows * cols).expect("each output has its elements");
            Matrix::new(rows, cols, own.to_vec())
        };
        self.output_sizes.iter().map(matrix).collect()
    }
}

impl Routine for Bound {
    fn outputs(&self) -> usize {
        self.output_sizes.iter().map(|(rows, cols)| rows * cols).sum()
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let mut arguments = self.constants.clone();
        // A lane's numbers are a cache line apart, so all lanes are moved in one pass each way.
        let mut by_lane: [Vec<f64>; LANES] = Default::default();
        Box::new(move |inputs: &[Lanes], outputs: &mut [Lanes], lanes: Mask| {
            lanes.iter().for_each(|lane| by_lane[lane].clear());
            for tile in inputs.chunks(TILE) {
                lanes.iter().for_each(|lane| by_lane[lane].extend(tile.iter().map(|x| x[lane])));
            }
            for lane in lanes.iter() {
                self.run(simd, &mut arguments, &mut by_lane[lane]);
            }
            for (tile, start) in outputs.chunks_mut(TILE).zip((0..).step_by(TILE)) {
                for lane in lanes.iter() {
                    tile.iter_mut().zip(&by_lane[lane][start..]).for_each(|(to, &x)| to[lane] = x);
                }
            }
        })
    }

    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        let mut nodes = inputs.iter();
        let whole = |(constants, open): (&Dense, &Vec<usize>)| {
            let mut input = to_matrix(constants);
            open.iter().zip(&mut nodes).for_each(|(&place, &node)| input.elements[place] = node);
            input
        };
        let call = Call {
            inputs: self.constants.iter().zip(&self.open).map(whole).collect(),
            outputs: self.as_outputs(outputs),
            seeds: self.as_outputs(output_adjoints),
        };
        let mut adjoints = Vec::with_capacity(inputs.len());
        for (input, open) in self.open.iter().enumerate().filter(|(_, open)| !open.is_empty()) {
            let adjoint = (self.kernel.adjoint)(&call, input);
            adjoints.extend(open.iter().map(|&place| adjoint.elements[place]));
        }
        adjoints
    }

    fn first_order_only(&self) -> Option<&'static str> {
        self.kernel.first_order_only
    }

    fn cost(&self) -> usize {
        let first = &self.constants[0];
        (first.rows.min(first.cols) + 8) * self.outputs().max(first.elements.len())
    }
}
