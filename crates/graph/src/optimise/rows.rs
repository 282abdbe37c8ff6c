//! Finds the rows that differ only in their data and in the parameters that they pick.

use rustc_hash::{FxHashMap, FxHashSet};

use super::affine::{Affines, Expander};
use super::levels;
use super::ownership::Ownership;
use super::shape::{Operand, Shape};
use super::term::Term;
use crate::graph::{self, Graph, NodeId};
use crate::node_map::NodeMap;
use crate::tiled::{self, TILE};
use crate::{Expr, Op};

/// A shared linear node of up to this many atoms is spelled out in every row that has it.
const NARROW: u8 = 4;
/// This many rows outside a loop cost as much as a tile within it.
const MIN_PADDED: usize = 4;
/// Rows of up to this many entries count as equally wide.
const ALIKE_ENTRIES: usize = 63;

#[derive(Default)]
struct Group {
    leaves: Affines,
    /// The range of each row's terms.
    rows: Vec<(u32, u32)>,
    /// The logarithm, rounded down, of the entries in a row.
    width: u32,
}

/// The sum of `terms` and `checks`, as weighted parts of which some are loops.
pub(super) fn roll(mut terms: Vec<Term>, mut checks: Vec<Expr>, rows: u32) -> Vec<(f64, Expr)> {
    let mut seen = FxHashSet::default();
    checks.retain(|&check| seen.insert(check));
    let (groups, mut unrolled) = graph::read(|graph| {
        let mut ownership = Ownership::new(graph, &terms, rows);
        if !checks.is_empty() {
            let checked = checks.iter().zip(ownership.rows_checked(graph, &checks)).zip(rows..);
            terms.extend(checked.map(|((&node, row), own)| Term {
                weight: 1.0,
                node,
                row: row.unwrap_or(own),
            }));
            ownership = Ownership::new(graph, &terms, rows + checks.len() as u32);
        }
        let is_shared =
            |term: &mut Term| !term.node.id().is_some_and(|id| ownership.is_private(id));
        let unrolled: Vec<Term> = terms.extract_if(.., is_shared).collect();
        // Rows were numbered from the last to the first.
        terms.sort_by_key(|term| std::cmp::Reverse(term.row));
        (group_by_shape(graph, &ownership, &terms), unrolled)
    });

    let mut parts = Vec::new();
    for (shape, mut group) in groups {
        let (count, left) = (group.rows.len(), group.rows.len() % TILE);
        let rolled = if count > TILE && left >= MIN_PADDED { count } else { count - left };
        if rolled > 0 {
            let leaves_per_row = group.leaves.len() / count;
            levels::merge(&mut group.leaves, leaves_per_row, rolled);
            parts.push((1.0, tiled::sum_over_rows(shape, &group.leaves, leaves_per_row, rolled)));
        }
        for &(start, end) in &group.rows[rolled..] {
            unrolled.extend(&terms[start as usize..end as usize]);
        }
    }
    parts.extend(unrolled.iter().map(|term| (term.weight, term.node)));
    parts
}

fn group_by_shape(graph: &Graph, ownership: &Ownership, terms: &[Term]) -> Vec<(Shape, Group)> {
    let mut expander = Expander::new();
    expander.settle(graph, &ownership.cone, NARROW, Some(ownership));

    let mut reader = RowReader {
        graph,
        ownership,
        expander,
        numbers: NodeMap::new(None),
        applied: 0,
        entries: Vec::new(),
        shape: Shape::default(),
        leaves: Affines::default(),
    };
    let (mut groups, mut places) = (Vec::<(Shape, Group)>::new(), FxHashMap::default());
    let (mut place, mut start) = (0, 0);
    for row in terms.chunk_by(|a, b| a.row == b.row) {
        reader.read(row);
        // A tile is as wide as its widest row, so rows of very different widths are kept apart.
        let width = reader.leaves.entries().len().max(ALIKE_ENTRIES).ilog(4);
        let is_other =
            |(shape, group): &(Shape, Group)| (shape, group.width) != (&reader.shape, width);
        if groups.get(place).is_none_or(is_other) {
            let places = places.entry(width).or_insert_with(FxHashMap::default);
            place = places.get(&reader.shape).copied().unwrap_or_else(|| {
                places.insert(reader.shape.clone(), groups.len());
                groups.push((reader.shape.clone(), Group { width, ..Group::default() }));
                groups.len() - 1
            });
        }
        let group = &mut groups[place].1;
        group.leaves.append(&mut reader.leaves);
        group.rows.push((start, start + row.len() as u32));
        start += row.len() as u32;
    }
    groups
}

/// Splits one row after another into its shape and its leaves.
struct RowReader<'a> {
    graph: &'a Graph,
    ownership: &'a Ownership,
    expander: Expander,
    /// Which `Apply` of its row computed each private node.
    numbers: NodeMap<Option<u16>>,
    applied: u16,
    entries: Vec<(NodeId, f64)>,
    shape: Shape,
    leaves: Affines,
}

impl RowReader<'_> {
    fn read(&mut self, row: &[Term]) {
        self.shape.0.clear();
        self.applied = 0;
        for term in row {
            self.private_node(term.node.id().expect("constant terms are not rolled"));
            // Logarithms merge into that of a product only if their weights are equal, so the
            // rows with the usual weights stay apart from the repeated ones.
            if matches!(term.weight.abs(), 1.0 | 0.5) && self.has_logarithm(term.node) {
                self.shape.0.push(Operand::Times(term.weight.into()));
            } else {
                self.scale(term.weight);
            }
        }
        self.apply(Op::Add, 0, row.len());
    }

    fn has_logarithm(&self, node: Expr) -> bool {
        let op = node.id().map(|id| self.graph.op(id));
        matches!(op, Some(Op::Log | Op::Log1p | Op::Log1pExp | Op::LogSumExp))
    }

    fn scale(&mut self, factor: f64) {
        self.shape.0.push(Operand::Scale);
        self.leaves.push(factor, []);
    }

    fn apply(&mut self, op: Op, detail: u32, operands: usize) {
        self.shape.0.push(Operand::Apply { op, detail, operands: operands as u32 });
        self.applied += 1;
    }

    fn private_node(&mut self, id: NodeId) {
        if let Some(number) = self.numbers[id] {
            return self.shape.0.push(Operand::Again(number));
        }
        if self.graph.is_linear(id) && self.graph.op(id) != Op::Div {
            let parts = self.affine(Expr::node(id), true);
            self.apply(Op::Add, 0, parts);
        } else if self.graph.op(id) == Op::DataRow {
            self.leaves.push(0.0, [(id, 1.0)]);
            self.shape.0.push(Operand::Leaf);
            self.apply(Op::Add, 0, 1);
        } else {
            let operands = self.graph.operands(id);
            operands.iter().for_each(|&operand| self.operand(operand));
            self.apply(self.graph.op(id), self.graph.detail(id), operands.len());
        }
        self.numbers[id] = Some(self.applied - 1);
    }

    fn operand(&mut self, operand: Expr) {
        match operand.id() {
            Some(id) if self.ownership.is_private(id) && !self.graph.is_linear(id) => {
                self.private_node(id)
            }
            _ => match self.affine(operand, false) {
                1 => {}
                parts => self.apply(Op::Add, 0, parts),
            },
        }
    }

    /// Pushes the leaf of `expr` and then its scaled private nodes, and returns how many that is.
    fn affine(&mut self, expr: Expr, open: bool) -> usize {
        let start = self.entries.len();
        let constant = self.expander.expand(self.graph, (1.0, expr), open, &mut self.entries);
        let is_shared = |entry: &mut (NodeId, f64)| !self.ownership.is_private(entry.0);
        if self.entries[start..].iter_mut().all(is_shared) {
            self.leaves.push(constant, self.entries.drain(start..));
        } else {
            self.leaves.push(constant, self.entries.extract_if(start.., is_shared));
        }
        self.shape.0.push(Operand::Leaf);
        let end = self.entries.len();
        for place in start..end {
            let (id, factor) = self.entries[place];
            self.private_node(id);
            self.scale(factor);
        }
        self.entries.truncate(start);
        1 + end - start
    }
}
