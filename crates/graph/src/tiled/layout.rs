//! The leaves of a loop, stored tile by tile.

use rustc_hash::FxHashMap;

use super::block::Block;
use crate::graph::{self, Graph, NodeId};
use crate::matrix::Opened;
use crate::node_map::NodeMap;
use crate::optimise::Affines;
use crate::{Expr, Op};

/// The rows in a tile. A value of a tile takes 1 kB, so a typical body stays in the first cache.
pub(crate) const TILE: usize = 16;

/// Rows are dealt from this many places, so that neighbours seldom add to the same derivative.
const STREAMS: usize = 8;

/// Coefficients are stored with their zeros if at least one in this many is not zero.
pub(crate) const DENSE_ONE_IN: usize = 4;

pub(crate) type Column = [f64; TILE];

/// One multiple of an input for each row of a tile.
pub(crate) struct SparseColumn {
    pub inputs: [u32; TILE],
    pub factors: Column,
}

/// What a leaf turns out to be, once all rows are seen.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Constant(f64),
    /// The same in every row: the loop's input with this number.
    Uniform(usize),
    /// The varying leaf with this number.
    Varying(usize),
}

/// A leaf that differs from row to row.
pub(super) struct Leaf {
    /// Its constants, among the columns of a tile. A column for each of `dense` follows.
    pub column: usize,
    /// The inputs that many of its rows have.
    pub dense: Vec<u32>,
    /// Whether it depends on any input.
    pub is_active: bool,
}

pub(super) struct TiledLeaves {
    pub tiles: usize,
    /// The number of inputs. The uniform leaves come first.
    pub inputs: usize,
    pub uniform: usize,
    pub leaves: Vec<Leaf>,
    columns: Vec<Column>,
    columns_per_tile: usize,
    sparse: Vec<SparseColumn>,
    /// Where the sparse columns of each leaf of each tile begin.
    sparse_starts: Vec<u32>,
}

impl TiledLeaves {
    /// Also returns the role of each leaf of a row, and the loop's inputs.
    pub fn new(all: &Affines, per_row: usize, rows: usize) -> (TiledLeaves, Vec<Role>, Vec<Expr>) {
        let of_leaf = |leaf: usize| (0..rows).map(move |row| all.get(row * per_row + leaf));
        let (mut inputs, mut varying) = (Vec::new(), Vec::new());
        let role = |leaf: usize| {
            let (constant, entries) = all.get(leaf);
            if !of_leaf(leaf)
                .all(|other| other.0.total_cmp(&constant).is_eq() && other.1 == entries)
            {
                varying.push(leaf);
                return Role::Varying(varying.len() - 1);
            }
            let expr = all.expr(leaf);
            let mut number = || {
                inputs.iter().position(|&input| input == expr).unwrap_or_else(|| {
                    inputs.push(expr);
                    inputs.len() - 1
                })
            };
            expr.as_constant().map_or_else(|| Role::Uniform(number()), Role::Constant)
        };
        let roles = (0..per_row).map(role).collect();

        let mut layout = TiledLeaves::empty(rows / TILE, inputs.len());
        let mut numbers = FxHashMap::default();
        let mut place_atoms = |graph: &Graph, leaf: usize| {
            let atoms = of_leaf(leaf).flat_map(|row| row.1).map(|entry| entry.0);
            let Census { counts, bundles, opened } = Census::new(graph, atoms);
            let (column, mut dense) = (layout.columns_per_tile, Vec::new());
            let place = |(atom, count): (NodeId, usize)| {
                let input = *numbers.entry(atom).or_insert_with(|| {
                    inputs.push(Expr::node(atom));
                    inputs.len() as u32 - 1
                });
                // A dense column gives the rows without the atom zero times it, which may be NaN.
                if count < rows && (DENSE_ONE_IN * count < rows || graph.may_fail(Expr::node(atom)))
                {
                    return (atom, Place::Sparse(input));
                }
                dense.push(input);
                (atom, Place::Dense(column + dense.len()))
            };
            let atoms: FxHashMap<_, _> = counts.into_iter().map(place).collect();
            layout.columns_per_tile += 1 + dense.len();
            layout.leaves.push(Leaf { column, dense, is_active: !atoms.is_empty() });
            let place = |x: &Expr| {
                x.id().map_or(Place::Constant(f64::from_bits(x.bits())), |id| atoms[&id])
            };
            let of_bundle = |id| (id, graph.operands(id).iter().map(place).collect());
            let bundles = bundles.into_iter().map(of_bundle).collect();
            Places { leaf, atoms, bundles, opened }
        };
        let places: Vec<_> =
            graph::read(|graph| varying.into_iter().map(|leaf| place_atoms(graph, leaf)).collect());

        // A row with fewer entries than its neighbours is padded with multiples of a zero of its own.
        let padding = std::array::from_fn(|row| (inputs.len() + row) as u32);
        graph::read(|graph| layout.fill(graph, all, per_row, &places, padding));
        if !layout.sparse.is_empty() {
            inputs.extend([Expr::ZERO; TILE]);
        }
        layout.inputs = inputs.len();
        (layout, roles, inputs)
    }

    fn empty(tiles: usize, uniform: usize) -> TiledLeaves {
        TiledLeaves {
            tiles,
            inputs: 0,
            uniform,
            leaves: Vec::new(),
            columns: Vec::new(),
            columns_per_tile: 0,
            sparse: Vec::new(),
            sparse_starts: vec![0],
        }
    }

    fn fill(
        &mut self,
        graph: &Graph,
        all: &Affines,
        per_row: usize,
        places: &[Places],
        padding: [u32; TILE],
    ) {
        self.columns = vec![[0.0; TILE]; self.tiles * self.columns_per_tile];
        let stream_length = self.tiles * TILE / STREAMS;
        for tile in 0..self.tiles {
            let columns = &mut self.columns[tile * self.columns_per_tile..];
            for (leaf, places) in self.leaves.iter().zip(places) {
                let first_sparse = self.sparse.len();
                for row in 0..TILE {
                    let dealt = tile * TILE + row;
                    let source = dealt % STREAMS * stream_length + dealt / STREAMS;
                    let (constant, entries) = all.get(source * per_row + places.leaf);
                    columns[leaf.column][row] = constant;
                    let mut next = first_sparse;
                    let mut add = |place: Place, factor: f64| match place {
                        Place::Constant(value) => columns[leaf.column][row] += factor * value,
                        Place::Dense(column) => columns[column][row] += factor,
                        Place::Sparse(input) => {
                            if next == self.sparse.len() {
                                self.sparse
                                    .push(SparseColumn { inputs: padding, factors: [0.0; TILE] });
                            }
                            self.sparse[next].inputs[row] = input;
                            self.sparse[next].factors[row] = factor;
                            next += 1;
                        }
                    };
                    for &(atom, factor) in entries {
                        if places.opened.contains(atom) {
                            let (bundle, data) = graph.data_row(atom);
                            for (x, &place) in data.coefficients().zip(&places.bundles[&bundle]) {
                                add(place, factor * x);
                            }
                        } else {
                            add(places.atoms[&atom], factor);
                        }
                    }
                }
                self.sparse_starts.push(self.sparse.len() as u32);
            }
        }
    }

    /// The varying leaves that depend on an input.
    pub fn active(&self) -> Vec<usize> {
        (0..self.leaves.len()).filter(|&leaf| self.leaves[leaf].is_active).collect()
    }

    /// The same rows with a tangent for each input and each active leaf. The tangents of the
    /// uniform inputs follow those, and so do the other inputs' and the leaves'.
    pub fn with_tangents(&self) -> TiledLeaves {
        let own = (0..self.leaves.len()).map(|leaf| (leaf, false));
        let sources: Vec<_> =
            own.chain(self.active().into_iter().map(|leaf| (leaf, true))).collect();
        let shift = |is_tangent| if is_tangent { self.inputs as u32 } else { self.uniform as u32 };
        let mut doubled = TiledLeaves::empty(self.tiles, 2 * self.uniform);
        doubled.inputs = 2 * self.inputs;
        for &(leaf, is_tangent) in &sources {
            let Leaf { dense, is_active, .. } = &self.leaves[leaf];
            let column = doubled.columns_per_tile;
            doubled.columns_per_tile += 1 + dense.len();
            let dense = dense.iter().map(|input| input + shift(is_tangent)).collect();
            doubled.leaves.push(Leaf { column, dense, is_active: *is_active });
        }
        for tile in 0..self.tiles {
            for &(leaf, is_tangent) in &sources {
                let Block { constants, dense, sparse, .. } = self.block(tile, leaf);
                doubled.columns.push(if is_tangent { [0.0; TILE] } else { *constants });
                doubled.columns.extend(dense);
                doubled.sparse.extend(sparse.iter().map(|column| SparseColumn {
                    inputs: column.inputs.map(|input| input + shift(is_tangent)),
                    factors: column.factors,
                }));
                doubled.sparse_starts.push(doubled.sparse.len() as u32);
            }
        }
        doubled
    }

    /// A leaf in one tile.
    #[inline(always)]
    pub fn block(&self, tile: usize, leaf: usize) -> Block<'_> {
        let Leaf { column, dense: places, .. } = &self.leaves[leaf];
        let first = tile * self.columns_per_tile + column;
        let starts = &self.sparse_starts[tile * self.leaves.len() + leaf..][..2];
        let sparse = &self.sparse[starts[0] as usize..starts[1] as usize];
        let dense = &self.columns[first + 1..][..places.len()];
        Block { constants: &self.columns[first], dense, places, sparse }
    }

    /// How many numbers a run reads, counting the sparse ones twice.
    pub fn numbers(&self) -> usize {
        TILE * (self.columns.len() + 2 * self.sparse.len())
    }
}

#[derive(Clone, Copy)]
enum Place {
    /// Among the leaf's constants, being this number.
    Constant(f64),
    /// In this column of each tile.
    Dense(usize),
    /// Among the sparse columns, as this input.
    Sparse(u32),
}

/// Where the entries of one leaf go.
struct Places {
    /// The leaf's number in a row.
    leaf: usize,
    atoms: FxHashMap<NodeId, Place>,
    /// For the elements of each vector that an opened data row multiplies.
    bundles: FxHashMap<NodeId, Vec<Place>>,
    opened: Opened,
}

/// The atoms of one leaf in all rows, with the elements of its vector in place of a data row.
struct Census {
    /// How often each comes, in the order of the graph.
    counts: Vec<(NodeId, usize)>,
    bundles: Vec<NodeId>,
    opened: Opened,
}

impl Census {
    fn new(graph: &Graph, atoms: impl Iterator<Item = NodeId> + Clone) -> Census {
        let (opened, mut counts) = (Opened::among(graph, atoms.clone()), NodeMap::new(0));
        for atom in atoms {
            counts[if opened.contains(atom) { graph.data_row(atom).0 } else { atom }] += 1;
        }
        let mut census = Census { counts: Vec::new(), bundles: Vec::new(), opened };
        counts.sweep_back(graph.len() as NodeId, |counts, id| {
            let count = counts[id];
            if graph.op(id) == Op::Bundle {
                graph.children(id).for_each(|element| counts[element] += count);
                census.bundles.push(id);
            } else {
                census.counts.push((id, count));
            }
        });
        census.counts.reverse();
        census
    }
}
