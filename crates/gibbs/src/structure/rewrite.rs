//! Substitution that costs only as much as it changes, and drops checks that cannot fail.

use mcmc_graph::{Expr, Op};
use rustc_hash::FxHashMap;

use super::intervals::Intervals;
use super::traversal::bottom_up;

/// Some replacements of nodes, and all the images that have followed from them so far.
#[derive(Default)]
pub struct Rewrite {
    images: FxHashMap<Expr, Expr>,
}

impl Rewrite {
    pub fn of(old: Expr, new: Expr) -> Self {
        let mut rewrite = Self::default();
        rewrite.replace(old, new);
        rewrite
    }

    pub fn replace(&mut self, old: Expr, new: Expr) {
        self.images.insert(old, new);
    }

    /// The image of `root`. Nodes for which `is_affected` fails stay as they are.
    pub fn apply(
        &mut self,
        root: Expr,
        intervals: &mut Intervals,
        is_affected: impl Fn(Expr) -> bool,
    ) -> Expr {
        let is_done = |this: &Self, node| !is_affected(node) || this.images.contains_key(&node);
        bottom_up(self, root, is_done, |this, node, old| {
            let new: Vec<Expr> = old.iter().map(|&operand| this.image(operand)).collect();
            let image = match new[..] {
                // Rows share their divisor, and a product is far cheaper than a quotient.
                [a, b]
                    if node.op() == Some(Op::Div) && !b.is_constant() && !intervals.of(b).whole =>
                {
                    a * b.recip()
                }
                _ if new == old => node,
                _ => node.with_operands(&new),
            };
            let image = intervals.simplify(image);
            this.images.insert(node, image);
        });
        self.image(root)
    }

    fn image(&self, expr: Expr) -> Expr {
        self.images.get(&expr).copied().unwrap_or(expr)
    }
}
