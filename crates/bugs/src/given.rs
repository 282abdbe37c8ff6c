//! What a model asks of its data, and what they say of each variable.
//!
//! BUGS declares nothing, so the sizes and indices that a table only implies are read off the loops.

use mcmc_data::{Coding, Data, DataError, Declared};

use crate::syntax::{Expression, ExpressionKind, Reference, Relation, Rule, Tree};
use crate::table::Table;

/// How the relations use a variable.
#[derive(Clone, Default)]
struct Usage {
    is_defined: bool,
    is_stochastic: bool,
    /// For each dimension, the variable up to which its indices run from 1.
    sizes: Vec<Size>,
    /// The variable and the dimension of which its elements are indices, if they are.
    indexes: Option<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Unseen,
    Named(usize),
    Unclear,
}

/// The data with what they only imply, and the labels in them that were coded as indices.
pub fn completed(tree: &Tree, data: &Data) -> Result<(Data, Vec<Coding>), DataError> {
    let usages = usages(tree);
    let size = |size: &Size| match *size {
        Size::Named(at) if !usages[at].is_defined => Some(&*tree.names[at]),
        _ => None,
    };
    let declared = |at: usize| {
        let (mut declared, usage) = (Declared::new(&tree.names[at]), &usages[at]);
        declared.sizes = usage.sizes.iter().map(size).collect();
        (declared.is_index, declared.is_integer) =
            (usage.indexes.is_some(), usage.indexes.is_some());
        declared.upper =
            usage.indexes.and_then(|(of, dimension)| size(usages[of].sizes.get(dimension)?));
        declared
    };
    let is_spare =
        |name: String| data.contains(&name) && tree.names.iter().all(|one| **one != name);
    // A table observes a matrix in columns such as `y1` and `y2`.
    let is_in_columns = |at: usize| {
        let first_column = |mark: &str| format!("{}{}", tree.names[at], mark);
        usages[at].is_stochastic
            && usages[at].sizes.len() == 2
            && ["1", ".1", "_1", "[1]"].map(first_column).into_iter().any(is_spare)
    };
    let is_asked =
        |&at: &usize| data.contains(&tree.names[at]) || !usages[at].is_defined || is_in_columns(at);
    let (asked, unknown): (Vec<usize>, Vec<usize>) = (0..usages.len()).partition(is_asked);
    let data = data.completed(&Vec::from_iter(asked.into_iter().map(declared)))?;
    let unknown = Vec::from_iter(unknown.into_iter().map(declared));
    let labels = data.codings().iter().map(|one| one.clone().applied_to(&unknown)).collect();
    Ok((data, labels))
}

/// By variable.
pub fn tables(tree: &Tree, data: &Data) -> Result<Vec<Option<Table>>, DataError> {
    let table = |name: &str| {
        let (dims, values) = data.entry(name)?.with_gaps()?;
        Ok(Table::from_data(&dims, &values))
    };
    tree.names.iter().map(|name| data.contains(name).then(|| table(name)).transpose()).collect()
}

fn usages(tree: &Tree) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); tree.names.len()];
    for relation in tree.data.iter().chain(&tree.model) {
        usages[relation.target.variable].is_defined = true;
        usages[relation.target.variable].is_stochastic |= relation.stochastic().is_some();
        let mut reader = Reader { usages: &mut usages, relation };
        reader.reference(&relation.target);
        match &relation.rule {
            Rule::Deterministic(value) => reader.expression(value),
            Rule::Stochastic(own) => {
                let parts = own.arguments.iter().chain(own.limits.iter().flatten());
                parts.for_each(|part| reader.expression(part));
            }
        }
    }
    usages
}

struct Reader<'a> {
    usages: &'a mut [Usage],
    relation: &'a Relation,
}

impl Reader<'_> {
    fn expression(&mut self, expression: &Expression) {
        match &expression.kind {
            ExpressionKind::Reference(reference) => self.reference(reference),
            ExpressionKind::Call(_, parts) => parts.iter().for_each(|part| self.expression(part)),
            _ => {}
        }
    }

    fn reference(&mut self, Reference { variable, indices, .. }: &Reference) {
        let sizes = &mut self.usages[*variable].sizes;
        sizes.resize(sizes.len().max(indices.len()), Size::Unseen);
        for (dimension, index) in indices.iter().enumerate() {
            let Some(index) = index else { continue };
            let own = match &index.kind {
                ExpressionKind::Reference(inner) => {
                    self.usages[inner.variable].indexes.get_or_insert((*variable, dimension));
                    self.reference(inner);
                    continue;
                }
                &ExpressionKind::Counter(depth) => size_of(&self.relation.loops[depth].values),
                _ => size_of(index),
            };
            let size = &mut self.usages[*variable].sizes[dimension];
            *size = if *size == Size::Unseen || *size == own { own } else { Size::Unclear };
        }
    }
}

/// The `N` of `1:N`.
fn size_of(range: &Expression) -> Size {
    if let ExpressionKind::Range(ends) = &range.kind
        && let [ExpressionKind::Number(1.0), ExpressionKind::Reference(last)] =
            [&ends[0].kind, &ends[1].kind]
        && last.indices.is_empty()
    {
        return Size::Named(last.variable);
    }
    Size::Unclear
}
