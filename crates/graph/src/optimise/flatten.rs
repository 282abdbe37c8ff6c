//! Spreads a log density into weighted terms, and remembers which came from one observation.

use super::term::Term;
use crate::graph;
use crate::node_map::NodeMap;
use crate::{Expr, Op};

/// A sum of more terms than this is taken to run over observations.
const MAX_ROW_TERMS: u8 = 32;
const UNSEEN: u32 = u32::MAX;
const SEVERAL: u32 = u32::MAX - 1;

pub(super) struct Flat {
    pub constant: f64,
    pub terms: Vec<Term>,
    /// Terms whose weights came to zero. One that is not finite must still reject the point.
    pub cancelled: Vec<Expr>,
    /// Every term's row is below this.
    pub rows: u32,
}

pub(super) fn flatten(expr: Expr) -> Flat {
    let mut flat = Flat { constant: 0.0, terms: Vec::new(), cancelled: Vec::new(), rows: 0 };
    let mut pending = vec![(1.0, expr)];
    while !pending.is_empty() {
        let start = flat.terms.len();
        flat.add(&std::mem::take(&mut pending));
        // A long dot product, such as `dot_self` of residuals, is a sum over observations too.
        let is_long = |id| graph::read(|g| g.op(id) == Op::Dot && g.operands(id).len() > 32);
        for term in flat.terms.extract_if(start.., |term| term.node.id().is_some_and(is_long)) {
            let operands = term.node.operands();
            let products = operands[1..].chunks_exact(2).map(|pair| pair[0] * pair[1]);
            pending.push((term.weight, Expr::sum(products) + operands[0]));
        }
    }
    let weightless = flat.terms.extract_if(.., |term| term.weight == 0.0).map(|term| term.node);
    flat.cancelled.extend(weightless.filter(|node| node.may_fail()));
    flat
}

impl Flat {
    fn new_row(&mut self) -> u32 {
        self.rows += 1;
        self.rows - 1
    }

    fn add(&mut self, roots: &[(f64, Expr)]) {
        graph::read(|graph| {
            let cone = graph.cone(roots.iter().map(|root| root.1), |id| !graph.is_linear(id));
            let widths = graph.linear_widths(cone.iter().copied());
            let mut reached = NodeMap::new((0.0, UNSEEN));
            let reach =
                |flat: &mut Flat, reached: &mut NodeMap<_>, weight: f64, to: Expr, row| match to
                    .id()
                    .map(|id| &mut reached[id])
                {
                    Some((total, known)) => {
                        *total += weight;
                        *known = if *known == UNSEEN || *known == row { row } else { SEVERAL };
                    }
                    None => flat.constant += weight * f64::from_bits(to.bits()),
                };
            roots
                .iter()
                .for_each(|&(weight, root)| reach(self, &mut reached, weight, root, SEVERAL));

            let start = self.terms.len();
            for &id in cone.iter().rev() {
                let (weight, row) = reached[id];
                if row == UNSEEN {
                    continue;
                }
                let row = if row == SEVERAL { self.new_row() } else { row };
                let is_long = widths[id] > MAX_ROW_TERMS;
                if !(is_long || graph.spreads(id, weight)) {
                    self.terms.push(Term { weight, node: Expr::node(id), row });
                    continue;
                }
                let over_rows = graph.op(id) == Op::Sum || is_long;
                let row = if over_rows { SEVERAL } else { row };
                graph.linear_parts(id, |factor, part| {
                    reach(self, &mut reached, weight * factor, part, row);
                });
            }
            self.terms[start..].reverse();
        });
    }
}
