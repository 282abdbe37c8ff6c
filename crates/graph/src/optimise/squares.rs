//! Sufficient statistics: ‖Xβ - y‖² needs only the triangular factor of `[X y]`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::affine::{Affines, Expander};
use super::qr;
use super::term::Term;
use crate::graph::{self, Graph};
use crate::matrix::Opened;
use crate::{Expr, Op};

const MIN_ROWS: usize = 8;
/// A linear predictor of up to this many atoms is spelled out in every row that has it.
const NARROW: u8 = 16;
/// The entries that are factorised at once, if a data matrix comes in batches. They fit a cache.
const BATCH: usize = 100_000;

/// What multiplies the square of a residual.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scale {
    One,
    Times(Expr),
    Over(Expr),
    TimesSquare(Expr),
    OverSquare(Expr),
}

impl Scale {
    fn apply(self, sum: Expr) -> Expr {
        match self {
            Scale::One => sum,
            Scale::Times(x) => sum * x,
            Scale::Over(x) => sum / x,
            Scale::TimesSquare(x) => sum * x.square(),
            Scale::OverSquare(x) => sum / x.square(),
        }
    }
}

fn scaled_square(graph: &Graph, term: Expr) -> Option<(Scale, Expr)> {
    let parts = |x: Expr| x.id().map(|id| (graph.op(id), graph.operands(id)));
    let squared = |x: Expr| parts(x).and_then(|(op, x)| (op == Op::Square).then(|| x[0]));
    match parts(term)? {
        (Op::Square, &[inner]) => Some(match parts(inner)? {
            (Op::Div, &[residual, by]) if !by.is_constant() => (Scale::OverSquare(by), residual),
            (Op::Recip, &[by]) => (Scale::OverSquare(by), Expr::ONE),
            // The older operand is the one that rows could share.
            (Op::Mul, &[by, residual]) if !by.is_constant() => (Scale::TimesSquare(by), residual),
            _ => (Scale::One, inner),
        }),
        (Op::Div, &[square, by]) => Some((Scale::Over(by), squared(square)?)),
        (Op::Mul, &[a, b]) => squared(b)
            .map(|b| (Scale::Times(a), b))
            .or_else(|| Some((Scale::Times(b), squared(a)?))),
        _ => None,
    }
}

struct Family {
    scale: Scale,
    sign: f64,
    /// The place of each term, and its residual.
    members: Vec<(usize, Expr)>,
}

/// Returns the terms that are left alone, and the weighted sums that replace the others.
pub(super) fn compress(mut terms: Vec<Term>) -> (Vec<Term>, Vec<(f64, Expr)>) {
    let mut sums = Vec::new();
    for family in graph::read(|graph| families(graph, &terms)) {
        let Some(rows) = graph::read(|graph| shorten(graph, residuals(graph, &family, &terms)))
        else {
            continue;
        };
        let sum = Expr::dot((0..rows.len()).map(|row| rows.expr(row)).map(|x| (x, x)));
        sums.push((family.sign, family.scale.apply(sum)));
        family.members.iter().for_each(|&(place, _)| terms[place].weight = 0.0);
    }
    terms.retain(|term| term.weight != 0.0);
    (terms, sums)
}

fn families(graph: &Graph, terms: &[Term]) -> Vec<Family> {
    let (mut families, mut places) = (Vec::new(), FxHashMap::default());
    for (place, term) in terms.iter().enumerate().filter(|(_, term)| term.weight.is_finite()) {
        let Some((scale, residual)) = scaled_square(graph, term.node) else { continue };
        let family = *places.entry((scale, term.weight < 0.0)).or_insert_with(|| {
            families.push(Family { scale, sign: term.weight.signum(), members: Vec::new() });
            families.len() - 1
        });
        families[family].members.push((place, residual));
    }
    families.retain(|family| family.members.len() >= MIN_ROWS);
    families
}

/// The family's residuals, each times the root of its weight.
fn residuals(graph: &Graph, family: &Family, terms: &[Term]) -> Affines {
    let roots = || family.members.iter().map(|member| member.1);
    let mut expander = Expander::new();
    roots().filter_map(Expr::id).for_each(|id| expander.add_use(id));
    expander.settle(graph, &graph.cone(roots(), |id| !graph.is_linear(id)), NARROW, None);
    let (mut rows, mut entries) = (Affines::default(), Vec::new());
    for &(place, residual) in &family.members {
        let root = (terms[place].weight.abs().sqrt(), residual);
        let constant = expander.expand(graph, root, false, &mut entries);
        rows.push(constant, entries.drain(..));
    }
    rows
}

/// Rows with the same sum of squares, if they are cheaper than a loop over the original terms.
fn shorten(graph: &Graph, rows: Affines) -> Option<Affines> {
    let opened = Opened::among(graph, rows.entries().iter().map(|entry| entry.0));
    if rows.entries().iter().any(|entry| opened.contains(entry.0)) {
        return shorten_in_batches(graph, &rows, opened);
    }
    let atoms: FxHashSet<_> =
        rows.entries().iter().filter(|entry| entry.1 != 0.0).map(|entry| entry.0).collect();
    let is_lost = |atom| !atoms.contains(&atom) && graph.may_fail(Expr::node(atom));
    if rows.entries().iter().any(|entry| entry.1 == 0.0 && is_lost(entry.0)) {
        return None;
    }
    if 2 * atoms.len() > rows.len() {
        // A prior on parameters themselves is too little work for a loop to repay.
        let plain = atoms.iter().all(|&atom| graph.op(atom) == Op::Input);
        return (plain && rows.entries().len() <= 2 * rows.len()).then_some(rows);
    }
    qr::triangular_factor(&rows, (rows.entries().len() + rows.len()) * 2 / 3)
}

/// The same for rows of a data matrix, of which only a batch is spelled out at any time.
fn shorten_in_batches(graph: &Graph, rows: &Affines, opened: Opened) -> Option<Affines> {
    let (mut batch, mut entries, mut full) = (Affines::default(), Vec::new(), BATCH);
    let (mut fallible, mut original) = (FxHashSet::default(), rows.len());
    for row in 0..rows.len() {
        let (mut constant, atoms) = rows.get(row);
        for &(atom, weight) in atoms {
            let mut add = |factor: f64, part: Expr| match part.id() {
                Some(id) if weight * factor != 0.0 => entries.push((id, weight * factor)),
                Some(id) => fallible.extend(graph.may_fail(part).then_some(id)),
                None => constant += weight * factor * f64::from_bits(part.bits()),
            };
            if opened.contains(atom) {
                graph.data_row_parts(atom, add)
            } else {
                add(1.0, Expr::node(atom))
            }
        }
        original += entries.len();
        batch.push(constant, entries.drain(..));
        if batch.entries().len() >= full || row + 1 == rows.len() {
            batch = qr::triangular_factor(&batch, original)?;
            full = BATCH.max(4 * batch.entries().len());
        }
    }
    for (atom, _) in batch.entries().iter().filter(|entry| entry.1 != 0.0) {
        fallible.remove(atom);
    }
    // The factor is spelled out, which takes several times the work and memory for each entry.
    (fallible.is_empty() && batch.entries().len() <= original / 4).then_some(batch)
}
