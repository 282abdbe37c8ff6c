//! The entries of a large matrix as one loop, for one chain at a time.
//!
//! The entries of a covariance matrix are mostly one formula, on a few parameters and each entry's
//! own data. A routine that takes those parameters, and fills its matrix with vectors along the
//! columns, spares the graph from holding every entry for eight chains.

mod machine;
mod reader;

use mcmc_numerics::lanes::{LANES, Lanes, Mask};

pub use machine::EntrywiseMachine;

use crate::node_map::NodeMap;
use crate::tiled::TILE;
use crate::{Expr, Tape, gradient};
use reader::{Alike, Token};

/// A place among the vectors, and a lane in it, as `LANES * place + lane`.
type Position = u32;

/// Vectors of entries, as a function of some inputs.
#[derive(Default)]
pub struct Entrywise {
    constants: Vec<(Position, f64)>,
    /// The entries that are inputs themselves, with their numbers.
    copies: Vec<(Position, u32)>,
    formulas: Vec<Formula>,
}

/// The entries that differ only in their leaves.
struct Formula {
    /// The vectors that hold some, and in which lanes.
    places: Vec<(u32, Mask)>,
    leaves: Vec<Leaf>,
    value: Tape,
    /// From the leaves and then the entry's adjoint, the adjoint of each leaf that is not data.
    adjoints: Tape,
}

/// What a leaf is in each of a formula's places.
enum Leaf {
    Data(Vec<Lanes>),
    Common(u32),
    Gathered(Vec<[u32; LANES]>),
}

struct Inputs {
    nodes: Vec<Expr>,
    numbers: NodeMap<Option<u32>>,
}

impl Inputs {
    fn number(&mut self, node: Expr) -> u32 {
        *self.numbers[node.id().expect("an input is a node")].get_or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }
}

impl Entrywise {
    /// The function that gives these vectors at these places, and the nodes that are its inputs.
    pub fn new(vectors: &[(usize, [Expr; LANES])]) -> (Entrywise, Vec<Expr>) {
        let mut inputs = Inputs { nodes: Vec::new(), numbers: NodeMap::new(None) };
        let (groups, others) = reader::group(vectors);
        let formulas = groups.into_iter().map(|alike| Formula::new(alike, &mut inputs)).collect();
        let mut entrywise = Entrywise { formulas, ..Entrywise::default() };
        for (&(place, entries), lanes) in vectors.iter().zip(others) {
            for lane in lanes.iter() {
                let position = (LANES * place + lane) as Position;
                match entries[lane].as_constant() {
                    Some(value) => entrywise.constants.push((position, value)),
                    None => entrywise.copies.push((position, inputs.number(entries[lane]))),
                }
            }
        }
        (entrywise, inputs.nodes)
    }

    /// Roughly how many vector operations one chain's entries and adjoints take.
    pub fn cost(&self) -> usize {
        let each = |formula: &Formula| formula.value.cost() + formula.adjoints.cost();
        let looped: usize = self.formulas.iter().map(|one| one.places.len() * each(one) / 2).sum();
        looped + self.constants.len() + 2 * self.copies.len()
    }
}

impl Formula {
    fn new(Alike { shape, places, leaves: columns, .. }: Alike, inputs: &mut Inputs) -> Formula {
        let (mut leaves, mut stand_ins, mut columns) = (vec![], vec![], columns.into_iter());
        let mut stand_in = |leaf| {
            leaves.push(leaf);
            stand_ins.push(Expr::placeholder());
            stand_ins[stand_ins.len() - 1]
        };
        let (mut stack, mut applied) = (Vec::new(), Vec::new());
        for token in shape {
            let mut column = || columns.next().expect("each leaf has its column");
            let node = match token {
                Token::Common(node) => stand_in(Leaf::Common(inputs.number(node))),
                Token::Gathered => {
                    let numbers = column().into_iter().map(|all| all.map(|x| inputs.number(x)));
                    stand_in(Leaf::Gathered(numbers.collect()))
                }
                Token::Constant => match column() {
                    same if same.as_flattened().iter().all(|&x| x == same[0][0]) => same[0][0],
                    data => {
                        let numbers = |all: [Expr; LANES]| Lanes::from(all.map(Expr::bits));
                        stand_in(Leaf::Data(data.into_iter().map(numbers).collect()))
                    }
                },
                Token::Again(number) => applied[number],
                Token::Apply { op, detail, operands } => {
                    applied.push(Expr::build(op, detail, &stack.split_off(stack.len() - operands)));
                    applied[applied.len() - 1]
                }
            };
            stack.push(node);
        }
        let (entry, seed) = (stack[0], Expr::placeholder());
        let varying = stand_ins.iter().zip(&leaves).filter(|(_, x)| !matches!(x, Leaf::Data(_)));
        let adjoints = gradient(seed * entry, &varying.map(|(&x, _)| x).collect::<Vec<_>>());
        let value = Tape::between(&stand_ins, &[entry]);
        stand_ins.push(seed);
        debug_assert!(places.len() % TILE == 0);
        Formula { places, leaves, value, adjoints: Tape::between(&stand_ins, &adjoints) }
    }
}
