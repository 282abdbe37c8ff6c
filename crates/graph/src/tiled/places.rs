//! Where each entry of a leaf is stored, and the order of the rows.

use rustc_hash::FxHashMap;

use super::layout::DENSE_ONE_IN;
use crate::graph::{Graph, NodeId};
use crate::matrix::Opened;
use crate::node_map::NodeMap;
use crate::optimise::Affines;
use crate::{Expr, Op};

/// Rows are dealt from this many places, so that neighbours seldom add to the same derivative.
const STREAMS: usize = 8;
/// This many inputs and their derivatives stay in the first cache, in whatever order they come.
const CACHED_INPUTS: usize = 128;

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// Among the leaf's constants, being this number.
    Constant(f64),
    /// In this one of the leaf's dense columns.
    Dense(usize),
    /// Among the sparse columns, as an input that `count` rows have.
    Sparse { input: u32, count: u32 },
}

/// Where the entries of one leaf go.
pub(super) struct Places {
    /// The leaf's number in a row.
    pub leaf: usize,
    pub atoms: FxHashMap<NodeId, Place>,
    /// The data rows that stand for the elements of their vectors.
    pub opened: Opened,
    /// For the elements of each such vector.
    pub bundles: FxHashMap<NodeId, Vec<Place>>,
}

impl Places {
    /// Places the `atoms` of all `rows`, and returns the input of each dense column too.
    pub fn new(
        graph: &Graph,
        leaf: usize,
        atoms: impl Iterator<Item = NodeId> + Clone,
        rows: usize,
        mut input_of: impl FnMut(NodeId) -> u32,
    ) -> (Places, Vec<u32>) {
        let (opened, mut counts) = (Opened::among(graph, atoms.clone()), NodeMap::new(0));
        for atom in atoms {
            counts[if opened.contains(atom) { graph.data_row(atom).0 } else { atom }] += 1;
        }
        let (mut atoms, mut bundles, mut dense) = (Vec::new(), Vec::new(), Vec::new());
        counts.sweep_back(graph.len() as NodeId, |counts, id| {
            let count: usize = counts[id];
            if graph.op(id) == Op::Bundle {
                graph.children(id).for_each(|element| counts[element] += count);
                bundles.push(id);
            } else {
                atoms.push((id, count));
            }
        });
        let place = |(atom, count): (NodeId, usize)| {
            let input = input_of(atom);
            // A dense column gives the rows without the atom zero times it, which may be NaN.
            if count < rows && (DENSE_ONE_IN * count < rows || graph.may_fail(Expr::node(atom))) {
                return (atom, Place::Sparse { input, count: count as u32 });
            }
            dense.push(input);
            (atom, Place::Dense(dense.len() - 1))
        };
        let atoms: FxHashMap<_, _> = atoms.into_iter().rev().map(place).collect();
        let place =
            |x: &Expr| x.id().map_or(Place::Constant(f64::from_bits(x.bits())), |id| atoms[&id]);
        let of_bundle = |id| (id, graph.operands(id).iter().map(place).collect());
        let bundles = bundles.into_iter().map(of_bundle).collect();
        (Places { leaf, atoms, opened, bundles }, dense)
    }
}

/// The row for each place in the tiles. Those that share a rare input come close together.
pub(super) fn order_of_rows(
    all: &Affines,
    per_row: usize,
    rows: usize,
    places: &[Places],
) -> impl Fn(usize) -> usize + use<> {
    let mut sorted = Vec::new();
    // A data matrix is read fastest in its own order.
    if let Some(widest) = places.iter().max_by_key(|places| places.atoms.len())
        && widest.atoms.len() > CACHED_INPUTS
        && places.iter().all(|places| places.bundles.is_empty())
    {
        let rarity = |entry: &(NodeId, f64)| match widest.atoms[&entry.0] {
            Place::Sparse { input, count } => Some((count, input)),
            _ => None,
        };
        let rarest =
            |row: &usize| all.get(row * per_row + widest.leaf).1.iter().filter_map(rarity).min();
        sorted.extend(0..rows);
        sorted.sort_by_cached_key(|row| rarest(row).map(|(_, input)| input));
    }
    let length = rows / STREAMS;
    move |place| {
        let is_dealt = place < length * STREAMS;
        let rank = if is_dealt { place % STREAMS * length + place / STREAMS } else { place };
        if sorted.is_empty() { rank } else { sorted[rank] }
    }
}
