//! Joins the `data` block to the user's values.

mod bind;
#[cfg(test)]
mod tests;

pub(crate) use bind::bind;
use mcmc_data::Declared;
use mcmc_model::types::Type;
use rustc_hash::FxHashMap;

use crate::Program;
use crate::ir::{Constraint, Declaration, Expression, ExpressionKind, SizedType, Slot};

/// Declarations without their syntax. Their sizes and bounds may name the program's data.
pub(crate) fn declared<'a>(
    program: &'a Program,
    declarations: impl IntoIterator<Item = &'a Declaration>,
) -> Vec<Declared<'a>> {
    let names: FxHashMap<Slot, &str> =
        program.data.iter().map(|one| (one.slot, &*one.name)).collect();
    let name_of = |expression: &Expression| match expression.kind {
        ExpressionKind::Variable(slot) => names.get(&slot).copied(),
        _ => None,
    };
    let mut all = Vec::new();
    for Declaration { name, sized, .. } in declarations {
        let (mut declared, mut sized) = (Declared::new(name), sized);
        while let SizedType::Array(size, element) = sized {
            declared.sizes.push(name_of(size));
            sized = element;
        }
        if let SizedType::Element { ty, sizes, constraint } = sized {
            declared.sizes.extend(sizes.iter().map(name_of));
            declared.sizes.extend(ty.is_complex().then_some(None));
            declared.is_integer = *ty == Type::Int;
            if let Constraint::Bounds { lower, upper } = &**constraint {
                declared.upper = upper.as_ref().and_then(name_of);
                let is_one = |lower: &Expression| matches!(lower.kind, ExpressionKind::Int(1));
                declared.is_index = declared.is_integer
                    && declared.sizes.len() == 1
                    && lower.as_ref().map_or(declared.upper.is_some(), is_one);
            }
        }
        all.push(declared);
    }
    all
}

impl Program {
    /// The names that the `data` block declares.
    pub fn data_names(&self) -> impl Iterator<Item = &str> {
        self.data.iter().map(|declaration| &*declaration.name)
    }
}
