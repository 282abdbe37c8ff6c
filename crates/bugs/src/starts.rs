//! The user's starting values, of which any element may be left out.

use mcmc_compile::ModelError;
use mcmc_compile::language::Declaration;
use mcmc_data::Data;
use mcmc_graph::Expr;
use mcmc_model::constraint::{Structure, Transform, is_integral};
use mcmc_model::value::Value;

use crate::plan::Plan;
use crate::syntax::Tree;
use crate::table::{are_alike, describe, place_in_data};

/// The start of a parameter whose variable is among the `starts`. What they leave open is a node.
pub fn value(
    (tree, plan): (&Tree, &Plan),
    starts: &Data,
    declaration: &Declaration,
) -> Result<Option<Value>, ModelError> {
    let Declaration { number, name, shape, transform, span, .. } = declaration;
    let (group, entry) = (&plan.groups[*number], starts.entry(name)?);
    let (table, (dims, values)) = (&plan.tables[group.variable], entry.with_gaps()?);
    // Values that are named one by one need not reach the last element.
    let is_part =
        dims.len() == table.dims.len() && dims.iter().zip(&table.dims).all(|(a, b)| a <= b);
    if !is_part && !are_alike(&dims, &table.dims) {
        let (wanted, found) = (describe(&table.dims), describe(&dims));
        return Err(entry.violation(name.to_string(), wanted, found).into());
    }
    let dims = if is_part { &dims } else { &table.dims };
    let offsets = group.members.iter().map(|&(_, offset)| offset as usize);
    let given = |offset| place_in_data(&table.dims, offset, dims).map_or(f64::NAN, |at| values[at]);
    let mut numbers = Vec::from_iter(offsets.clone().map(given));
    if let Transform::Structure(structure) = transform {
        if !mend(*structure, &mut numbers) {
            return Ok(None);
        }
    } else {
        let is_whole = is_integral(shape);
        for ((x, offset), bounds) in numbers.iter_mut().zip(offsets).zip(declaration.bounds()) {
            let [lower, upper] = bounds.map(|end| end.as_constant().unwrap_or(f64::NAN));
            if *x < lower || *x > upper || is_whole && x.fract().abs() > 0.0 {
                let element = table.element_name(name, offset);
                let kind = if is_whole { "a whole number" } else { "a number" };
                let message = format!(
                    "the starting value of {element} is {x}, but must be {kind} from {} to {}",
                    lower.max(f64::NEG_INFINITY),
                    upper.min(f64::INFINITY)
                );
                return Err(tree.sources.error(*span, message).into());
            }
            // There is no coordinate on a bound, where JAGS may start, nor within unknown ones.
            if lower.is_nan() || upper.is_nan() || !is_whole && (*x == lower || *x == upper) {
                *x = f64::NAN;
            }
        }
    }
    let mut scalars =
        numbers.into_iter().map(|x| if x.is_nan() { Expr::placeholder() } else { x.into() });
    Ok(Some(shape.undefined().map_keeping_type(&mut |_| scalars.next().unwrap_or(Expr::NAN))))
}

/// Undoes the rounding of typed values, and says whether they then have coordinates.
fn mend(structure: Structure, numbers: &mut [f64]) -> bool {
    let total: f64 = numbers.iter().sum();
    match structure {
        Structure::Simplex if numbers.contains(&0.0) => return false,
        Structure::Simplex if total > 0.0 => numbers.iter_mut().for_each(|x| *x /= total),
        Structure::SumToZeroVector => {
            let mean = total / numbers.len() as f64;
            numbers.iter_mut().for_each(|x| *x -= mean);
        }
        _ => {}
    }
    !total.is_nan()
}
