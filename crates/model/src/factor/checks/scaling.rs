//! The priors that power-scaling raises: those that the user chose, at the top of the hierarchy.
//!
//! Raising the density of group effects too would always look like a conflict (Kallioinen and
//! others 2024). That density depends on parameters, or is a standard normal on what they scale.

use mcmc_graph::{Expr, Op, ancestors, linear_parts};
use rustc_hash::FxHashSet;

use crate::constraint::Transform;
use crate::factor::{Declared, Distribution, Factor, Form, Role};
use crate::value::Value;

pub fn log_prior(factors: &[Factor], declared: &[Declared]) -> Expr {
    let multiplied = multiplied(factors);
    let is_effect = |one: &&Declared| {
        !matches!(one.transform, Transform::Bounds { .. })
            && one.value.count() > 1
            && one.value.scalars().iter().any(|x| multiplied.contains(x))
    };
    let effects: FxHashSet<Expr> =
        declared.iter().filter(is_effect).flat_map(|one| one.value.scalars()).collect();
    let is_chosen = |density: &Distribution| {
        let mut arguments = density.arguments.iter().flat_map(Value::scalars);
        let is_effect = density.outcome.as_scalar().is_some_and(|x| effects.contains(&x));
        density.form == Form::Density
            && arguments.all(Expr::is_constant)
            && !(is_effect && is_standard_normal(density))
    };
    let priors = factors.iter().filter(|one| one.role == Role::Prior);
    let chosen = priors.filter(|one| one.distribution.as_ref().is_some_and(is_chosen));
    Expr::sum(chosen.map(|one| one.sampled))
}

fn is_standard_normal(density: &Distribution) -> bool {
    match (&*density.family, &density.arguments[..]) {
        ("normal", [Value::Real(location), Value::Real(scale)]) => {
            location.is(0.0) && scale.is(1.0)
        }
        (family, _) => family == "std_normal",
    }
}

/// The nodes that are multiplied by something that varies, alone or within a sum, on their way to
/// a distribution.
fn multiplied(factors: &[Factor]) -> FxHashSet<Expr> {
    let mut roots = Vec::new();
    for factor in factors.iter().filter(|one| one.role != Role::Jacobian) {
        match &factor.distribution {
            Some(one) => one.arguments.iter().for_each(|x| x.for_each(&mut |x| roots.push(x))),
            None => roots.push(factor.sampled),
        }
    }
    let mut found = FxHashSet::default();
    for node in ancestors(&roots).into_iter().rev() {
        let is_within = found.contains(&node);
        match (node.op(), &node.operands()[..]) {
            (Some(Op::Mul), &[a, b]) if !a.is_constant() && !b.is_constant() => {
                found.extend([a, b])
            }
            (Some(Op::Dot), operands) => found.extend(&operands[usize::from(!is_within)..]),
            _ if is_within => _ = linear_parts(node, |_, part| _ = found.insert(part)),
            _ => {}
        }
    }
    found
}
