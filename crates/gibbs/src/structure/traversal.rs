//! Visiting the nodes of a graph, and noting a value for each.

use mcmc_graph::Expr;

/// Visits the nodes behind `root` that are not done yet, operands first, with their operands.
/// A visit must make its node done. There is no recursion, since recurrences are deep.
pub fn bottom_up<S>(
    state: &mut S,
    root: Expr,
    is_done: impl Fn(&S, Expr) -> bool,
    mut visit: impl FnMut(&mut S, Expr, Vec<Expr>),
) {
    let is_due = |state: &S, node: Expr| !node.is_constant() && !is_done(state, node);
    if !is_due(state, root) {
        return;
    }
    let mut path = vec![(root, root.operands(), 0)];
    while let Some((_, operands, seen)) = path.last_mut() {
        if let Some(&operand) = operands.get(*seen) {
            *seen += 1;
            if is_due(state, operand) {
                path.push((operand, operand.operands(), 0));
            }
        } else if let Some((node, operands, _)) = path.pop() {
            visit(state, node, operands);
        }
    }
}

/// A value for some of the nodes of a graph that is still growing.
pub(super) struct Table<T>(pub(super) Vec<Option<T>>);

impl<T: Copy> Table<T> {
    pub(super) fn get(&self, node: Expr) -> Option<T> {
        *self.0.get(node.index()?)?
    }

    pub(super) fn set(&mut self, node: Expr, value: T) {
        let Some(index) = node.index() else { return };
        if index >= self.0.len() {
            self.0.resize(index + 1, None);
        }
        self.0[index] = Some(value);
    }
}
