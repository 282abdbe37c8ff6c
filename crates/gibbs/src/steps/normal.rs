//! Exact draws of a jointly normal block, by a sparse factorisation of its precision (Rue 2001).
//!
//! The factorisation is written as expressions once, so a hierarchy or a chain of any length
//! costs time in proportion to its size, on all lanes.

use std::collections::BTreeMap;

use mcmc_core::lanes::Lanes;
use mcmc_core::target::Fault;
use mcmc_graph::{Expr, Machine, Tape};
use mcmc_whiten::{Factor, Pattern};

use super::{Chains, Options, Runner, Step, improper};
use crate::structure::{LiveFactor, Part};

/// A factorisation may take this many products, and so many more for each entry of the precision.
const PRODUCTS: usize = 400_000;
const PRODUCTS_PER_ENTRY: usize = 20;

/// A pivot below this share of its entry on the diagonal has lost nearly all its digits.
const LEAST_PIVOT: f64 = 1e-12;

/// A sum of products that is still being collected.
type Pending = Vec<(Expr, Expr)>;

/// A quadratic log density, by its gradient in the current state and its precision.
pub struct Quadratic {
    /// The block's places in the state, in increasing order.
    places: Vec<usize>,
    gradient: Vec<Pending>,
    /// The lower triangle.
    precision: BTreeMap<(usize, usize), Pending>,
}

impl Quadratic {
    pub fn recognise(places: &[usize], parts: &[Part]) -> Option<Self> {
        let (mut gradient, mut precision) =
            (vec![Pending::new(); places.len()], BTreeMap::<_, Pending>::new());
        // A factor's row, and its value in the current state.
        let linear = |factor: LiveFactor| {
            let row = places.binary_search(&factor.base.as_input()?).ok()?;
            Some((row, if factor.is_change { Expr::ZERO } else { factor.base }))
        };
        for &Part { coefficient, ref factors } in parts {
            let ((i, x), (j, y)) = match factors[..] {
                [only] if only.halves == 2 => {
                    gradient[linear(only)?.0].push((coefficient, Expr::ONE));
                    continue;
                }
                [only] if only.halves == 4 => (linear(only)?, linear(only)?),
                [a, b] if a.halves == 2 && b.halves == 2 => (linear(a)?, linear(b)?),
                _ => return None,
            };
            gradient[i].push((coefficient, y));
            gradient[j].push((coefficient, x));
            let sign = Expr::constant(if i == j { -2.0 } else { -1.0 });
            precision.entry((i.max(j), i.min(j))).or_default().push((sign, coefficient));
        }
        Some(Self { places: places.to_vec(), gradient, precision })
    }

    /// Where the factor has entries, unless it costs too much.
    fn pattern(&self) -> Option<Pattern> {
        let ties = self.precision.keys().filter(|(i, j)| i != j);
        let pairs: Vec<[u32; 2]> = ties.map(|&(i, j)| [i as u32, j as u32]).collect();
        let budget = PRODUCTS + PRODUCTS_PER_ENTRY * self.precision.len();
        Pattern::new(self.places.len(), &pairs, budget).filter(|one| one.products() <= budget)
    }

    /// A draw, as a function of the state and of standard normal `noise`.
    fn draw(self, noise: &[Expr]) -> Option<Vec<Expr>> {
        let pattern = self.pattern()?;
        let mut matrix = vec![Expr::ZERO; pattern.size() + pattern.entries()];
        for ((i, j), products) in self.precision {
            matrix[pattern.place(i as u32, j as u32)] = Expr::dot(products);
        }
        let factor = Factor::with_scales(&pattern, &matrix, 0.0, scale);
        let mut changes = vec![Expr::ZERO; pattern.size()];
        for (row, products) in (0..).zip(self.gradient) {
            changes[pattern.turn(row)] = Expr::dot(products);
        }
        factor.apply_transposed(&pattern, &mut changes);
        changes.iter_mut().zip(noise).for_each(|(change, &noise)| *change += noise);
        factor.apply(&pattern, &mut changes);
        let value = |(row, &place)| Expr::input(place) + changes[pattern.turn(row)];
        Some((0..).zip(&self.places).map(value).collect())
    }
}

/// The scale for a pivot and its inverse. The scale is 0 where the pivot is mostly rounding error
/// and would give a wrong spread. That number then stays put, and the others are drawn given it.
/// The choice depends on the unknowns outside the block alone, so it keeps the target.
fn scale(pivot: Expr, diagonal: Expr) -> [Expr; 2] {
    let root = pivot.sqrt();
    if pivot == diagonal {
        return [root.recip(), root];
    }
    let is_lost = diagonal.gt(0.0).and(pivot.lt(LEAST_PIVOT * diagonal));
    [is_lost.select(0.0, root.recip()), root]
}

pub struct NormalBlock {
    /// The new values, their sum, and the diagonal of the precision. The noise follows the state.
    tape: Tape,
    /// Each number's place in the state, and the name of its parameter.
    members: Vec<(usize, String)>,
}

impl NormalBlock {
    /// The step for a state of `dim` numbers, unless the factorisation costs too much.
    pub fn new<'a>(
        quadratic: Quadratic,
        dim: usize,
        name: impl Fn(usize) -> &'a str,
    ) -> Option<Self> {
        let members: Vec<_> =
            quadratic.places.iter().map(|&place| (place, name(place).into())).collect();
        let entry =
            |row| Expr::dot(quadratic.precision.get(&(row, row)).cloned().unwrap_or_default());
        let diagonal: Vec<Expr> = (0..members.len()).map(entry).collect();
        let noise: Vec<Expr> = (dim..dim + members.len()).map(Expr::input).collect();
        let values = quadratic.draw(&noise)?;
        let sum = Expr::sum(values.iter().copied());
        Some(Self { tape: Tape::in_order_of_use(&[values, vec![sum], diagonal].concat()), members })
    }
}

impl Step for NormalBlock {
    fn runner(&self, Options { simd, .. }: Options) -> Box<dyn Runner + '_> {
        Box::new(Running { members: &self.members, machine: self.tape.machine(simd) })
    }

    fn cost(&self) -> usize {
        self.tape.cost()
    }
}

struct Running<'a> {
    members: &'a [(usize, String)],
    machine: Machine<'a>,
}

impl Runner for Running<'_> {
    fn update(&mut self, chains: &mut Chains) -> Result<(), Fault> {
        let (dim, size) = (chains.state.len(), self.members.len());
        chains.state.resize(dim + size, Lanes::ZERO);
        for lane in chains.active.iter() {
            chains.streams[lane]
                .fill_normal(chains.state[dim..].iter_mut().map(|noise| &mut noise[lane]));
        }
        self.machine.run(&chains.state, &mut [], chains.active);
        chains.state.truncate(dim);

        let mut drawn = chains.active;
        for lane in
            chains.active.iter().filter(|&lane| !self.machine.output(size)[lane].is_finite())
        {
            let precisions = (size + 1..).map(|output| self.machine.output(output)[lane]);
            if let Some(((_, name), _)) =
                self.members.iter().zip(precisions).find(|pair| pair.1 <= 0.0)
            {
                return Err(improper(name, lane));
            }
            // The factorisation has overflowed. That depends on the other unknowns alone, so
            // staying put keeps the target.
            drawn.set(lane, false);
        }
        for (output, &(place, _)) in self.members.iter().enumerate() {
            let (new, old) = (self.machine.output(output), chains.state[place]);
            chains.state[place] =
                Lanes::from_fn(|lane| if drawn.contains(lane) { new } else { old }[lane]);
        }
        Ok(())
    }
}
