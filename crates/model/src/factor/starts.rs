//! The densities that a program puts directly on its parameters, from which scouts draw starts.
//!
//! Every `_lpdf` of a parameter counts, wherever its result goes. So a component of a mixture
//! counts too, which suits a search for modes.

use std::ops::Range;

use mcmc_graph::{DrawFunction, Expr};
use mcmc_numerics::random::Stream;
use rustc_hash::FxHashMap;

use crate::constraint::Structure;
use crate::constraint::Transform;
use crate::context::Outcome;
use crate::library::univariate::rows::{at, length};
use crate::value::{Shape, Value};

/// The densities that are kept for one number. More are a likelihood written backwards.
const MOST_DENSITIES: u8 = 4;
/// The draws that may fall outside the bounds before a number is left as it is.
const ATTEMPTS: usize = 16;

/// The coordinates of a constant value.
pub type Unbinder = fn(&Transform, &Value) -> Outcome<Vec<f64>>;

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    Constant(f64),
    /// The value of the parameter that has this coordinate.
    Parameter(usize),
}

/// One family with the same arguments, on each of some consecutive numbers.
struct Stretch {
    places: Range<usize>,
    family: DrawFunction,
    arguments: Vec<Argument>,
}

/// A parameter that has a coordinate for each of its numbers, under a constant transform.
struct Declared {
    places: Range<usize>,
    /// What each number must meet on its own. A short list repeats.
    transforms: Vec<Transform>,
    /// The order of its vectors and their size, if they have one.
    order: Option<(Transform, usize)>,
}

/// Collects the priors while the log density is recorded.
#[derive(Default)]
pub struct Recorder {
    /// The coordinate of each parameter's node, and how many densities it has.
    nodes: FxHashMap<Expr, (usize, u8)>,
    declared: Vec<Declared>,
    stretches: Vec<Stretch>,
}

impl Recorder {
    /// Listens for densities of the parameter that has this `value` and these coordinates.
    pub fn watch(&mut self, value: &Value, transform: &Transform, places: Range<usize>) {
        let numbers = |limit: &Option<Value>| -> Vec<Option<Value>> {
            let Some(limit) = limit else { return vec![None] };
            limit.scalars().into_iter().map(|x| Some(Value::Real(x))).collect()
        };
        let each = |first, second, make: fn(Option<Value>, Option<Value>) -> Transform| {
            let (first, second) = (numbers(first), numbers(second));
            let is_fixed = first.iter().chain(&second).flatten().all(|x| x.scalar().is_constant());
            let count = if is_fixed { first.len().max(second.len()) } else { 0 };
            let pairs = first.into_iter().cycle().zip(second.into_iter().cycle()).take(count);
            pairs.map(|(first, second)| make(first, second)).collect()
        };
        let order = || Some((transform.clone(), *value.dims().last()?));
        let (transforms, order): (Vec<_>, _) = match transform {
            Transform::None => (vec![Transform::None], None),
            Transform::Bounds { lower, upper } => {
                (each(lower, upper, |lower, upper| Transform::Bounds { lower, upper }), None)
            }
            Transform::Affine { offset, multiplier } => {
                let affine = |offset, multiplier| Transform::Affine { offset, multiplier };
                (each(offset, multiplier, affine), None)
            }
            Transform::Structure(Structure::Ordered) => (vec![Transform::None], order()),
            Transform::Structure(Structure::PositiveOrdered) => {
                let lower = Some(Value::Real(Expr::ZERO));
                (vec![Transform::Bounds { lower, upper: None }], order())
            }
            _ => return,
        };
        if !transforms.is_empty() && !places.is_empty() {
            let nodes = value.scalars().into_iter().zip(places.clone());
            self.nodes.extend(nodes.map(|(node, place)| (node, (place, 0))));
            self.declared.push(Declared { places, transforms, order });
        }
    }

    /// Takes in a call of a family's `_lpdf`, whose arguments' sizes are known to match.
    pub fn note(&mut self, family: DrawFunction, arguments: &[Value]) {
        if self.nodes.is_empty() {
            return;
        }
        let first = self.stretches.len();
        for row in 0..arguments.iter().find_map(length).unwrap_or(1) {
            let variate = at(&arguments[0], row);
            // Observations are most of the rows, and are not worth looking up.
            if variate.is_constant() {
                return;
            }
            let Some(&(place, count @ ..MOST_DENSITIES)) = self.nodes.get(&variate) else {
                continue;
            };
            let argument = |value| {
                let node = at(value, row);
                let parameter = || Some(Argument::Parameter(self.nodes.get(&node)?.0));
                node.as_constant().map(Argument::Constant).or_else(parameter)
            };
            let arguments: Option<Vec<_>> = arguments[1..].iter().map(argument).collect();
            let Some(arguments) = arguments else { continue };
            self.nodes.insert(variate, (place, count + 1));
            match self.stretches[first..].last_mut() {
                Some(last) if last.places.end == place && last.arguments == arguments => {
                    last.places.end += 1;
                }
                _ => self.stretches.push(Stretch { places: place..place + 1, family, arguments }),
            }
        }
    }

    /// The priors, as draws of the coordinates that `unbind` gives.
    pub fn finish(self, unbind: Unbinder) -> Priors {
        let Self { declared, mut stretches, .. } = self;
        // What depends on other parameters is drawn after them.
        let depends = |argument: &Argument| matches!(argument, Argument::Parameter(_));
        stretches.sort_by_key(|stretch| stretch.arguments.iter().any(depends));
        Priors { declared, stretches, unbind }
    }
}

/// Draws starting points from the densities on the parameters.
pub struct Priors {
    declared: Vec<Declared>,
    stretches: Vec<Stretch>,
    unbind: Unbinder,
}

impl Priors {
    /// Overwrites the coordinates that have a prior, and returns whether there were any.
    pub fn draw(&self, stream: &mut Stream, point: &mut [f64]) -> bool {
        let (mut values, mut seen) = (vec![f64::NAN; point.len()], vec![0; point.len()]);
        for Stretch { places, family, arguments } in &self.stretches {
            let value = |argument: &Argument| match *argument {
                Argument::Constant(x) => x,
                Argument::Parameter(place) => values[place],
            };
            let arguments: Vec<f64> = arguments.iter().map(value).collect();
            for place in places.clone().filter(|_| arguments.iter().all(|x| x.is_finite())) {
                // Each of a number's densities has the same chance to be the one that stays.
                seen[place] += 1;
                if stream.below(seen[place]) > 0 {
                    continue;
                }
                let owner =
                    &self.declared[self.declared.partition_point(|one| one.places.end <= place)];
                let transform =
                    &owner.transforms[(place - owner.places.start) % owner.transforms.len()];
                let drawn = (0..ATTEMPTS).find_map(|_| {
                    let x = family(stream, &arguments);
                    Some((x, self.coordinates(transform, &Value::Real(x.into()))?[0]))
                });
                if let Some((x, coordinate)) = drawn {
                    values[place] = x;
                    if owner.order.is_none() {
                        point[place] = coordinate;
                    }
                }
            }
        }
        for Declared { places, order, .. } in &self.declared {
            let Some((transform, size)) = order else { continue };
            let vectors = values[places.clone()].chunks_mut(*size);
            for (numbers, point) in vectors.zip(point[places.clone()].chunks_mut(*size)) {
                numbers.sort_by(f64::total_cmp);
                let mut numbers = numbers.iter().map(|&x| Expr::constant(x));
                let next = &mut |_| numbers.next().unwrap_or(Expr::NAN);
                let vector = Shape::Vector(*size).undefined().map_keeping_type(next);
                self.coordinates(transform, &vector).inspect(|free| point.copy_from_slice(free));
            }
        }
        values.iter().any(|x| !x.is_nan())
    }

    fn coordinates(&self, transform: &Transform, value: &Value) -> Option<Vec<f64>> {
        (self.unbind)(transform, value).ok().filter(|free| free.iter().all(|x| x.is_finite()))
    }
}
