//! From a stored draw back to the sampler's point.

use mcmc_data::Data;
use mcmc_model::constraint::Structure;
use mcmc_model::constraint::Transform;
use mcmc_model::context::Halt;
use mcmc_model::stack::on_large_stack;
use mcmc_model::value::Value;

use crate::instance::Instance;

/// Past this coordinate a value may be so near its bound that rounding hides the distance.
const MAX_COORDINATE: f64 = 15.0;

type Coordinates = Result<Vec<f64>, Halt>;

pub fn point(
    instance: &Instance,
    draw: &Data,
    unbind: fn(&Transform, &Value) -> Coordinates,
) -> Option<Vec<f64>> {
    on_large_stack(|| instance.coordinates(draw, unbind)).ok()?.into_iter().collect()
}

/// The unconstrained coordinates, unless the value has lost some of them.
pub fn coordinates(transform: &Transform, value: &Value) -> Coordinates {
    let free = transform.unconstrain(value)?;
    let is_kept = match transform {
        Transform::None | Transform::Affine { .. } => true,
        // A unit vector's radius is sampled, but not stored.
        Transform::Structure(Structure::UnitVector) | Transform::Tuple(_) => false,
        Transform::Bounds { lower, upper } if lower.is_none() || upper.is_none() => {
            free.iter().all(|&x| x > -MAX_COORDINATE)
        }
        _ => free.iter().all(|x| x.abs() < MAX_COORDINATE),
    };
    if is_kept { Ok(free) } else { Err(Halt::NeedsValues) }
}
