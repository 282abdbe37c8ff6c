//! Sorts the entries of a matrix by their formulas.

use mcmc_numerics::lanes::{LANES, Mask};

use crate::graph::{self, Graph, NodeId};
use crate::node_map::NodeMap;
use crate::tiled::TILE;
use crate::{Expr, Op};

/// A node with this many users is computed once, outside the loop.
const SHARED: usize = 8;
/// One that such a share of the entries use is part of their formula, and need not be gathered.
const COMMON_SHARE: usize = 16;
/// An entry with a longer formula, such as a long dot product, stays in the graph.
const MOST_TOKENS: usize = 96;
/// So do those of further formulas, which bounds the search.
const MOST_FORMULAS: usize = 32;

/// A step of a formula in postfix order.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token {
    Constant,
    Gathered,
    Common(Expr),
    /// The result of an earlier `Apply`.
    Again(usize),
    Apply {
        op: Op,
        detail: u32,
        operands: usize,
    },
}

/// The entries of one formula.
#[derive(Default)]
pub(super) struct Alike {
    pub shape: Vec<Token>,
    /// The vectors that hold some, padded to whole tiles.
    pub places: Vec<(u32, Mask)>,
    /// For each constant or gathered leaf, its value in each place. Idle lanes repeat another.
    pub leaves: Vec<Vec<[Expr; LANES]>>,
}

impl Alike {
    fn add(&mut self, vector: u32, lane: usize, leaves: &[Expr]) {
        if self.places.last().is_none_or(|last| last.0 != vector) {
            self.places.push((vector, Mask::NONE));
            self.leaves.resize(leaves.len(), Vec::new());
            self.leaves.iter_mut().zip(leaves).for_each(|(all, &x)| all.push([x; LANES]));
        }
        let last = self.places.len() - 1;
        self.places[last].1.set(lane, true);
        self.leaves.iter_mut().zip(leaves).for_each(|(all, &x)| all[last][lane] = x);
    }

    fn is_worth_a_loop(&self) -> bool {
        let entries: usize = self.places.iter().map(|place| place.1.count()).sum();
        self.places.len() >= TILE && 4 * entries >= LANES * self.places.len()
    }

    fn pad(&mut self) {
        let length = self.places.len().next_multiple_of(TILE);
        self.places.resize(length, (self.places[0].0, Mask::NONE));
        self.leaves.iter_mut().for_each(|all| all.resize(length, all[0]));
    }
}

/// The formulas that are worth a loop, and the lanes of each vector that none of them covers.
pub(super) fn group(vectors: &[(usize, [Expr; LANES])]) -> (Vec<Alike>, Vec<Mask>) {
    let mut groups: Vec<Alike> = Vec::new();
    graph::read(|graph| {
        let mut reader = Reader::new(graph, vectors);
        for (vector, (_, entries)) in (0..).zip(vectors) {
            for (lane, &entry) in entries.iter().enumerate() {
                if !reader.read_entry(entry) {
                    continue;
                }
                let known = groups.iter().position(|group| group.shape == reader.shape);
                let at = known.unwrap_or(groups.len());
                if at == groups.len() && at < MOST_FORMULAS {
                    groups.push(Alike { shape: reader.shape.clone(), ..Alike::default() });
                }
                groups.get_mut(at).into_iter().for_each(|x| x.add(vector, lane, &reader.leaves));
            }
        }
    });
    groups.retain(Alike::is_worth_a_loop);
    let mut others = vec![Mask::ALL; vectors.len()];
    for group in &mut groups {
        for (vector, lanes) in &mut group.places {
            others[*vector as usize] &= !*lanes;
            *vector = vectors[*vector as usize].0 as u32;
        }
        group.pad();
    }
    (groups, others)
}

struct Reader<'a> {
    graph: &'a Graph,
    uses: NodeMap<u32>,
    /// The uses that make a node common.
    common: usize,
    shape: Vec<Token>,
    leaves: Vec<Expr>,
    applied: Vec<NodeId>,
}

impl<'a> Reader<'a> {
    fn new(graph: &'a Graph, vectors: &[(usize, [Expr; LANES])]) -> Self {
        let (entries, mut uses) = (vectors.iter().flat_map(|x| x.1), NodeMap::new(0));
        let cone = graph.cone(entries.clone(), |id| !may_be_looped(graph.op(id)));
        let operands = cone.into_iter().flat_map(|id| graph.children(id));
        operands.chain(entries.filter_map(Expr::id)).for_each(|id| uses[id] += 1);
        let common = LANES * vectors.len() / COMMON_SHARE;
        Reader { graph, uses, common, shape: vec![], leaves: vec![], applied: vec![] }
    }

    /// Whether the entry has a formula, which is then in `shape` and `leaves`.
    fn read_entry(&mut self, entry: Expr) -> bool {
        self.shape.clear();
        self.leaves.clear();
        self.applied.clear();
        self.read(entry, MOST_TOKENS) && !self.applied.is_empty()
    }

    fn read(&mut self, x: Expr, depth: usize) -> bool {
        let graph = self.graph;
        let token = match x.id().map(|id| (id, self.uses[id] as usize)) {
            None => Token::Constant,
            Some((_, uses)) if uses >= self.common => Token::Common(x),
            Some((id, uses)) if uses >= SHARED || !may_be_looped(graph.op(id)) => Token::Gathered,
            Some((id, _)) if let Some(number) = self.applied.iter().position(|&x| x == id) => {
                Token::Again(number)
            }
            Some((id, _)) => {
                let operands = graph.operands(id);
                if depth == 0 || !operands.iter().all(|&operand| self.read(operand, depth - 1)) {
                    return false;
                }
                self.applied.push(id);
                Token::Apply {
                    op: graph.op(id),
                    detail: graph.detail(id),
                    operands: operands.len(),
                }
            }
        };
        self.leaves.extend(matches!(token, Token::Constant | Token::Gathered).then_some(x));
        self.shape.push(token);
        self.shape.len() <= MOST_TOKENS
    }
}

/// Branches stay in the graph too, where a way not taken cannot spoil a derivative.
fn may_be_looped(op: Op) -> bool {
    use Op::*;
    !matches!(op, Input | Call | Output | DataRow | Random | Pick | Select | Min | Max | MulOrZero)
}
