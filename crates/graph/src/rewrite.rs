//! Copies of expressions with some nodes replaced.

use rustc_hash::FxHashMap;

use crate::graph::{self, Attachment, NodeId};
use crate::node_map::NodeMap;
use crate::{Expr, Op};

/// Remembers the image of each node, so that every node is rewritten once.
pub(crate) struct Rewriter {
    images: NodeMap<Option<Expr>>,
    call_results: FxHashMap<NodeId, Vec<Expr>>,
}

impl Rewriter {
    pub fn new() -> Self {
        Self { images: NodeMap::new(None), call_results: FxHashMap::default() }
    }

    pub fn replace(&mut self, old: Expr, new: Expr) {
        if let Some(id) = old.id() {
            self.images[id] = Some(new);
        }
    }

    fn image(&self, expr: Expr) -> Expr {
        expr.id().and_then(|id| self.images[id]).unwrap_or(expr)
    }

    /// The images of `roots`. `rule` sees each node with its operation and the images of its
    /// operands, and may name a replacement.
    pub fn rewrite(
        &mut self,
        roots: &[Expr],
        mut rule: impl FnMut(Expr, Op, &[Expr]) -> Option<Expr>,
    ) -> Vec<Expr> {
        let cone = graph::read(|g| g.cone(roots.iter().copied(), |id| self.images[id].is_some()));
        let mut operands = Vec::new();
        for id in cone {
            if self.images[id].is_some() {
                continue;
            }
            let (op, detail, changed) = graph::read(|graph| {
                operands.clear();
                operands.extend(graph.operands(id).iter().map(|&operand| self.image(operand)));
                (graph.op(id), graph.detail(id), operands != graph.operands(id))
            });
            let image = match op {
                Op::Call if changed => self.call_again(id, detail, &operands),
                Op::Output => match operands[0].id().and_then(|id| self.call_results.get(&id)) {
                    Some(results) => results[detail as usize],
                    None => Expr::node(id),
                },
                _ => match rule(Expr::node(id), op, &operands) {
                    Some(replacement) => replacement,
                    None if changed => Expr::build(op, detail, &operands),
                    None => Expr::node(id),
                },
            };
            self.images[id] = Some(image);
        }
        roots.iter().map(|&root| self.image(root)).collect()
    }

    fn call_again(&mut self, id: NodeId, detail: u32, inputs: &[Expr]) -> Expr {
        if let Attachment::Routine(routine) = graph::read(|graph| graph.attached(detail).clone()) {
            self.call_results.insert(id, Expr::call(routine, inputs));
        }
        Expr::node(id)
    }
}

/// Replaces nodes wherever they occur, folding what becomes constant.
///
/// With a constant for every input it evaluates expressions, one operation at a time.
pub struct Substitution(Rewriter);

impl Substitution {
    /// The substitution of the second of each pair for the first.
    pub fn new(replacements: impl IntoIterator<Item = (Expr, Expr)>) -> Self {
        let mut rewriter = Rewriter::new();
        replacements.into_iter().for_each(|(old, new)| rewriter.replace(old, new));
        Self(rewriter)
    }

    /// Adds a replacement. Nothing that is computed from `old` may have been substituted in yet.
    pub fn replace(&mut self, old: Expr, new: Expr) {
        self.0.replace(old, new);
    }

    /// `expressions` after the substitution. Work done in earlier calls is not repeated.
    pub fn apply(&mut self, expressions: &[Expr]) -> Vec<Expr> {
        self.0.rewrite(expressions, |_, _, _| None)
    }
}

/// Every node that `roots` are computed from, and they themselves, with operands before users.
pub fn ancestors(roots: &[Expr]) -> Vec<Expr> {
    let cone = graph::read(|graph| graph.cone(roots.iter().copied(), |_| false));
    cone.into_iter().map(Expr::node).collect()
}
