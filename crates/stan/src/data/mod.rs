//! Joins the `data` block to the user's values.

mod bind;
#[cfg(test)]
mod tests;

pub(crate) use bind::bind;
use mcmc_data::Declared;
use rustc_hash::FxHashMap;

use crate::ir::{Declaration, Expression, ExpressionKind, SizedType, Slot};
use crate::types::Type;

/// The declarations of a block without their syntax.
pub(crate) fn declared(block: &[Declaration]) -> Vec<Declared<'_>> {
    let names: FxHashMap<Slot, &str> = block.iter().map(|one| (one.slot, &*one.name)).collect();
    let name_of = |expression: &Expression| match expression.kind {
        ExpressionKind::Variable(slot) => names.get(&slot).copied(),
        _ => None,
    };
    let mut all = Vec::new();
    for Declaration { name, sized, .. } in block {
        let (mut declared, mut sized) = (Declared::new(name), sized);
        while let SizedType::Array(size, element) = sized {
            declared.sizes.push(name_of(size));
            sized = element;
        }
        if let SizedType::Element { ty, sizes, .. } = sized {
            declared.sizes.extend(sizes.iter().map(name_of));
            declared.is_integer = *ty == Type::Int;
        }
        all.push(declared);
    }
    all
}
