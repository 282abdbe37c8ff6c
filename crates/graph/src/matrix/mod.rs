//! Products of a large data matrix with a vector, which leave the matrix where it is.
//!
//! Each row's product is one node, [`Op::DataRow`]. Loops and sums of squares read its coefficients
//! straight from the matrix. The rows that are left run together, as one [`Product`].

mod product;

use std::hash::Hasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

use self::product::Packed;
pub(crate) use self::product::Product;
use crate::graph::{self, Graph, NodeId};
use crate::node_map::NodeMap;
use crate::optimise::MAX_COPIES;
use crate::tiled::DENSE_ONE_IN;
use crate::{Expr, Op};

/// A row of a matrix, which shares the matrix's memory.
#[derive(Clone)]
pub struct DataRow {
    elements: Arc<dyn AsRef<[Expr]> + Send + Sync>,
    first: u32,
    stride: u32,
}

impl DataRow {
    /// Row `row`, from 0, of a matrix of `rows` rows whose columns lie end to end in `elements`.
    pub fn new(elements: Arc<dyn AsRef<[Expr]> + Send + Sync>, row: usize, rows: usize) -> Self {
        assert!(row < rows && u32::try_from(rows).is_ok(), "the matrix must have the row");
        DataRow { elements, first: row as u32, stride: rows as u32 }
    }

    /// A node among them reads as NaN.
    #[inline]
    pub(crate) fn coefficients(&self) -> impl Iterator<Item = f64> {
        let elements = (*self.elements).as_ref().iter().skip(self.first as usize);
        elements.step_by(self.stride as usize).map(|x| f64::from_bits(x.bits()))
    }
}

/// A vector, ready to be multiplied by many [`DataRow`]s.
#[derive(Clone, Copy)]
pub struct Multiplicand(NodeId);

impl Multiplicand {
    /// `None` if all its elements are constant, since its products are then plain numbers.
    pub fn new(vector: &[Expr]) -> Option<Self> {
        let varies = !vector.iter().all(|x| x.is_constant());
        varies.then(|| Expr::intern(Op::Bundle, vector).id())?.map(Multiplicand)
    }

    /// The dot product as one node, in which zero times NaN is NaN. Equal rows give the same node.
    /// `None` for a row that is better spelled out: one mostly of zeros, or not of finite constants.
    ///
    /// # Panics
    /// If the sizes differ.
    pub fn times(self, row: DataRow) -> Option<Expr> {
        let (mut hasher, mut width, mut filled) = (FxHasher::default(), 0, 0);
        hasher.write_u32(self.0);
        for x in row.coefficients() {
            if !x.is_finite() {
                return None;
            }
            // Round numbers differ in their high bits alone, which a multiplication would lose.
            hasher.write_u64(x.to_bits() ^ (x.to_bits() >> 32));
            (width, filled) = (width + 1, filled + usize::from(x != 0.0));
        }
        graph::write(|graph| {
            assert_eq!(width, graph.operands(self.0).len(), "the row must fit the vector");
            (DENSE_ONE_IN * filled >= width).then(|| graph.add_row(self.0, row, hasher.finish()))
        })
    }
}

/// What a graph keeps of data matrices.
#[derive(Default)]
pub(crate) struct Matrices {
    /// By the `detail` of their nodes.
    rows: Vec<DataRow>,
    /// The nodes, by a hash of their coefficients and their vector.
    nodes: HashTable<(u32, NodeId)>,
    /// The rows of each product so far. A value, its gradient and their tapes share one copy.
    packed: Vec<(Vec<u32>, Arc<Packed>)>,
}

impl Graph {
    fn add_row(&mut self, bundle: NodeId, row: DataRow, hash: u64) -> Expr {
        let (hash, operands) = (hash as u32, [Expr::node(bundle)]);
        let twin = |&(known, id): &(u32, NodeId)| {
            known == hash
                && self.operands(id) == operands
                && self.data_row(id).1.coefficients().eq(row.coefficients())
        };
        if let Some(&(_, id)) = self.matrices.nodes.find(graph::widen(hash), twin) {
            return Expr::node(id);
        }
        let node = self.push(Op::DataRow, self.matrices.rows.len() as u32, &operands);
        if let Some(id) = node.id() {
            let Matrices { rows, nodes, .. } = &mut self.matrices;
            rows.push(row);
            nodes.insert_unique(graph::widen(hash), (hash, id), |known| graph::widen(known.0));
        }
        node
    }

    /// The [`Op::Bundle`] and the row of an [`Op::DataRow`].
    #[inline]
    pub(crate) fn data_row(&self, id: NodeId) -> (NodeId, &DataRow) {
        let bundle = self.operands(id)[0].id().expect("a data row's operand is a bundle");
        (bundle, &self.matrices.rows[self.detail(id) as usize])
    }

    /// Visits each element of an [`Op::DataRow`]'s vector with its coefficient.
    #[inline]
    pub(crate) fn data_row_parts(&self, id: NodeId, mut visit: impl FnMut(f64, Expr)) {
        let (bundle, row) = self.data_row(id);
        row.coefficients().zip(self.operands(bundle)).for_each(|(factor, &x)| visit(factor, x));
    }
}

/// The data rows that come so seldom among some atoms that each use can have its own copy.
pub(crate) struct Opened(NodeMap<u8>);

impl Opened {
    pub fn among(graph: &Graph, atoms: impl Iterator<Item = NodeId>) -> Self {
        let mut uses = NodeMap::new(0_u8);
        for id in atoms.filter(|&id| graph.op(id) == Op::DataRow) {
            uses[id] = uses[id].saturating_add(1);
        }
        Opened(uses)
    }

    #[inline]
    pub fn contains(&self, id: NodeId) -> bool {
        (1..=MAX_COPIES).contains(&self.0[id])
    }
}

/// The product of a known row with another bundle, folded if that is constant.
pub(crate) fn rebuild(row: u32, bundle: Expr) -> Expr {
    let Some(id) = bundle.id() else { return Expr::NAN };
    graph::write(|graph| {
        if graph.children(id).next().is_some() {
            return graph.intern(Op::DataRow, row, &[bundle]);
        }
        let pairs = graph.matrices.rows[row as usize].coefficients().zip(graph.operands(id));
        Expr::constant(pairs.map(|(factor, x)| factor * f64::from_bits(x.bits())).sum())
    })
}
