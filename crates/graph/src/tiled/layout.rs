//! The leaves of a loop, stored tile by tile.

use rustc_hash::FxHashMap;

use super::block::Block;
use super::places::{Place, Places, order_of_rows};
use crate::Expr;
use crate::graph::{self, Graph, NodeId};
use crate::optimise::Affines;

/// The rows in a tile. A value of a tile takes 1 kB, so a typical body stays in the first cache.
pub(crate) const TILE: usize = 16;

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
    /// Copies of a row pad the last tile.
    pub rows: usize,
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
            if !of_leaf(leaf).all(|other| is_same(other, all.get(leaf))) {
                let is_twin =
                    |&other: &usize| of_leaf(leaf).zip(of_leaf(other)).all(|(a, b)| is_same(a, b));
                return Role::Varying(varying.iter().position(is_twin).unwrap_or_else(|| {
                    varying.push(leaf);
                    varying.len() - 1
                }));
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

        let mut layout = TiledLeaves::empty(rows, inputs.len());
        // A row with fewer entries than its neighbours is padded with multiples of a zero of its own.
        let padding = std::array::from_fn(|row| (inputs.len() + row) as u32);
        inputs.extend([Expr::ZERO; TILE]);
        let mut numbers = FxHashMap::default();
        let mut number = |atom: NodeId| {
            *numbers.entry(atom).or_insert_with(|| {
                inputs.push(Expr::node(atom));
                inputs.len() as u32 - 1
            })
        };
        graph::read(|graph| {
            let place = |leaf: usize| {
                let atoms = of_leaf(leaf).flat_map(|row| row.1).map(|entry| entry.0);
                let (places, dense) = Places::new(graph, leaf, atoms, rows, &mut number);
                let (column, is_active) = (layout.columns_per_tile, !places.atoms.is_empty());
                layout.columns_per_tile += 1 + dense.len();
                layout.leaves.push(Leaf { column, dense, is_active });
                places
            };
            let places: Vec<_> = varying.into_iter().map(place).collect();
            layout.fill(graph, all, per_row, &places, padding);
        });
        layout.inputs = inputs.len();
        (layout, roles, inputs)
    }

    fn empty(rows: usize, uniform: usize) -> TiledLeaves {
        TiledLeaves {
            rows,
            tiles: rows.div_ceil(TILE),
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
        let order = order_of_rows(all, per_row, self.rows, places);
        for tile in 0..self.tiles {
            let columns = &mut self.columns[tile * self.columns_per_tile..];
            for (leaf, places) in self.leaves.iter().zip(places) {
                let first_sparse = self.sparse.len();
                for row in 0..TILE {
                    let source = order((tile * TILE + row).min(self.rows - 1));
                    let (constant, entries) = all.get(source * per_row + places.leaf);
                    columns[leaf.column][row] = constant;
                    let mut next = first_sparse;
                    let mut add = |place: Place, factor: f64| match place {
                        Place::Constant(value) => columns[leaf.column][row] += factor * value,
                        Place::Dense(at) => columns[leaf.column + 1 + at][row] += factor,
                        Place::Sparse { input, .. } => {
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
        let mut doubled = TiledLeaves::empty(self.rows, 2 * self.uniform);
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

fn is_same(a: (f64, &[(NodeId, f64)]), b: (f64, &[(NodeId, f64)])) -> bool {
    a.0.total_cmp(&b.0).is_eq() && a.1 == b.1
}
