//! The exact draws that are made of gamma variables: their powers, betas and Dirichlets.

use std::ops::Range;

use mcmc_core::internal::policy::contest::TINY_SHAPE;
use mcmc_core::lanes::Lanes;
use mcmc_core::random::Stream;
use mcmc_core::target::Fault;
use mcmc_graph::{Expr, Machine, Tape};
use rustc_hash::FxHashMap;

use super::{Chains, Options, Runner, Step, improper};
use crate::Update;
use crate::joint::{Domain, Unknown};
use crate::structure::{Intervals, Part};

/// Draws with a tiny shape can round to a bound, where densities are not finite.
const LEAST: f64 = 1e-300;
const BELOW_ONE: f64 = 1.0 - f64::EPSILON / 2.0;

/// A value that stands for all between it and a bound, which are too near that to be represented.
#[derive(Clone, Copy)]
struct Edge {
    distance: f64,
    /// With a greater shape, next to no mass is so near the bound.
    shape: f64,
}

/// The first is above the least number that [`Intervals`] knows. The second is 2⁻⁴⁶.
const NEAR_ZERO: Edge = Edge { distance: 1e-90, shape: TINY_SHAPE };
const NEAR_ONE: Edge = Edge { distance: 64.0 * f64::EPSILON, shape: 0.4 };

/// A slice step needs many numbers between this edge and 1. It is 2⁻³⁶.
const WIDE_NEAR_ONE: Edge = Edge { distance: 65_536.0 * f64::EPSILON, ..NEAR_ONE };

impl Edge {
    fn may_have_mass(self, shape: Expr, intervals: &mut Intervals) -> bool {
        let least = intervals.of(shape).low;
        least.is_nan() || least < self.shape
    }
}

#[derive(Clone, Copy)]
enum Family {
    /// The unknown to the power of half this is gamma, with a shape and a rate.
    Gamma(i32),
    /// The unknown is the first of two shares, or all of them, each with a concentration.
    Shares,
}

/// A full conditional of one of these families.
pub struct GammaConditional {
    draw: Draw,
    parameters: Vec<Expr>,
}

/// What gives the values next to a bound their mass. See [`GammaConditional::edge_terms`].
pub struct EdgeTerm {
    pub shape: Expr,
    pub term: Expr,
}

impl EdgeTerm {
    /// For a probability that is sliced, whose conditional has these parts. The term spreads the
    /// mass near 1 evenly from an edge on, since most of it may be too near to be represented.
    pub fn of_sliced(unknown: &Unknown, parts: &[Part], intervals: &mut Intervals) -> Option<Self> {
        let x = unknown.is_real_between(0.0, 1.0).then(|| unknown.values()[0])?;
        let logarithms = [x.log1m(), (1.0 - x).log()].map(|base| Some((base, 2)));
        let own = parts.iter().filter(|part| logarithms.contains(&part.as_power()));
        let power = Expr::sum(own.map(|part| part.coefficient));
        let (shape, distance) = (power + 1.0, WIDE_NEAR_ONE.distance);
        let is_there = x.gt(1.0 - distance).and(shape.gt(0.0));
        let term = is_there.select(power * (libm::log(distance) - x.log1m()) - shape.log(), 0.0);
        WIDE_NEAR_ONE.may_have_mass(shape, intervals).then_some(Self { shape, term })
    }
}

#[derive(Clone)]
struct Draw {
    name: String,
    places: Range<usize>,
    family: Family,
    parameters: usize,
    /// The places of the shapes whose variables are stopped at an [`Edge`].
    edges: Vec<usize>,
}

impl Draw {
    /// Whether this is the shape of the second share of a beta, which the state does not hold.
    fn is_complement(&self, shape: usize) -> bool {
        shape == self.places.len()
    }

    fn stop_at_edges(&self, drawn: &mut [f64]) {
        for &shape in &self.edges {
            if !self.is_complement(shape) {
                drawn[shape] = drawn[shape].max(NEAR_ZERO.distance);
            } else if drawn[shape] <= NEAR_ONE.distance {
                drawn[0] = 1.0 - NEAR_ONE.distance;
            }
        }
    }
}

impl GammaConditional {
    /// Whether the domain is that of one of the families.
    pub fn suits(unknown: &Unknown) -> bool {
        unknown.domain == Domain::Simplex
            || unknown.is_real_between(0.0, 1.0)
            || unknown.is_real_between(0.0, f64::INFINITY)
    }

    /// The conditional with these parts, for an unknown that [`Self::suits`].
    pub fn recognise(name: &str, unknown: &Unknown, parts: &[Part]) -> Option<Self> {
        let values = unknown.values();
        let x = values[0];
        let mut logarithms: FxHashMap<Expr, usize> =
            values.iter().map(|x| x.log()).zip(0..).collect();
        let is_probability = unknown.is_real_between(0.0, 1.0);
        if is_probability {
            logarithms.extend([(x.log1m(), 1), ((1.0 - x).log(), 1)]);
        }
        let mut shapes = vec![Expr::ONE; values.len() + usize::from(is_probability)];
        let mut others = Vec::new();
        for part in parts {
            match part.as_power()? {
                (base, 2) if let Some(&place) = logarithms.get(&base) => {
                    shapes[place] += part.coefficient
                }
                (base, halves) => others.push((base, halves, part.coefficient)),
            }
        }
        let (family, parameters) = match (unknown.is_real_between(0.0, f64::INFINITY), &others[..])
        {
            (false, []) => (Family::Shares, shapes),
            (true, &[(base, halves, coefficient)]) if base == x => {
                (Family::Gamma(halves), vec![shapes[0] * (2.0 / f64::from(halves)), -coefficient])
            }
            _ => return None,
        };
        let (name, places) = (name.into(), unknown.places.clone());
        let draw = Draw { name, places, family, parameters: parameters.len(), edges: Vec::new() };
        Some(Self { draw, parameters })
    }

    /// Stops the draws at an edge wherever a shape varies and may be small, and returns what the
    /// unknowns in each such shape must add to the log density.
    ///
    /// Within `d` of the bound, a density `xᵃ⁻¹` has the mass `dᵃ / a`. Read as a point like any
    /// other, the edge would lack that divisor, and so would keep the shape from being small.
    pub fn edge_terms(&mut self, intervals: &mut Intervals) -> Vec<EdgeTerm> {
        let shapes = match self.draw.family {
            Family::Gamma(2) => &self.parameters[..1],
            Family::Gamma(_) => &[],
            Family::Shares => &self.parameters[..],
        };
        let (first, mut terms) = (self.draw.places.start, Vec::new());
        for (place, &shape) in shapes.iter().enumerate() {
            let (edge, is_there) = match self.draw.is_complement(place) {
                true => (NEAR_ONE, Expr::input(first).ge(1.0 - NEAR_ONE.distance)),
                false => (NEAR_ZERO, Expr::input(first + place).le(NEAR_ZERO.distance)),
            };
            if !shape.is_constant() && edge.may_have_mass(shape, intervals) {
                self.draw.edges.push(place);
                terms.push(EdgeTerm { shape, term: is_there.select(-shape.log(), 0.0) });
            }
        }
        terms
    }

    /// Whether much of the mass is so near a bound that no unconstrained coordinate reaches it.
    pub fn has_tiny_shape(&self) -> bool {
        let shapes = match self.draw.family {
            Family::Gamma(_) => &self.parameters[..1],
            Family::Shares => &self.parameters[..],
        };
        shapes.iter().any(|shape| shape.as_constant().is_some_and(|shape| shape < TINY_SHAPE))
    }

    pub fn update(&self) -> Update {
        match self.draw.family {
            Family::Gamma(2) => Update::Gamma,
            Family::Gamma(-2) => Update::InverseGamma,
            Family::Gamma(_) => Update::GammaPower,
            Family::Shares if self.draw.places.len() < self.draw.parameters => Update::Beta,
            Family::Shares => Update::Dirichlet,
        }
    }
}

/// Draws unknowns that are independent given the rest of the state.
pub struct GammaDraws {
    parameters: Tape,
    draws: Vec<Draw>,
}

impl GammaDraws {
    pub fn new(conditionals: Vec<GammaConditional>) -> Self {
        let (draws, parameters): (_, Vec<_>) =
            conditionals.into_iter().map(|one| (one.draw, one.parameters)).unzip();
        Self { parameters: Tape::in_order_of_use(&parameters.concat()), draws }
    }
}

impl Step for GammaDraws {
    fn runner(&self, Options { simd, .. }: Options) -> Box<dyn Runner + '_> {
        let parameters = vec![Lanes::ZERO; self.draws.iter().map(|draw| draw.parameters).sum()];
        let machine = self.parameters.machine(simd);
        Box::new(Running { draws: &self.draws, machine, parameters, numbers: Vec::new() })
    }

    fn cost(&self) -> usize {
        self.parameters.cost()
    }
}

struct Running<'a> {
    draws: &'a [Draw],
    machine: Machine<'a>,
    parameters: Vec<Lanes>,
    numbers: Vec<f64>,
}

impl Runner for Running<'_> {
    fn update(&mut self, chains: &mut Chains) -> Result<(), Fault> {
        self.machine.run(&chains.state, &mut self.parameters, chains.active);
        let (mut rest, numbers) = (&self.parameters[..], &mut self.numbers);
        for draw in self.draws {
            let own;
            (own, rest) = rest.split_at(draw.parameters);
            for lane in chains.active.iter() {
                numbers.clear();
                numbers.extend(own.iter().map(|parameter| parameter[lane]));
                if numbers.iter().any(|&parameter| parameter <= 0.0) {
                    return Err(improper(&draw.name, lane));
                }
                // Overflow depends on the other unknowns alone, so staying put keeps the target.
                if !numbers.iter().all(|parameter| parameter.is_finite()) {
                    continue;
                }
                let stream = &mut chains.streams[lane];
                match draw.family {
                    Family::Gamma(halves) => {
                        numbers[0] = gamma_root(numbers[0], numbers[1], halves, stream)
                    }
                    Family::Shares => draw_shares(numbers, stream),
                }
                draw.stop_at_edges(numbers);
                let values = &mut chains.state[draw.places.clone()];
                values.iter_mut().zip(&*numbers).for_each(|(value, &drawn)| value[lane] = drawn);
            }
        }
        Ok(())
    }
}

fn gamma_root(shape: f64, rate: f64, halves: i32, stream: &mut Stream) -> f64 {
    let root = match halves {
        2 => stream.gamma(shape) / rate,
        -2 => rate / stream.gamma(shape),
        _ => libm::exp((stream.log_gamma(shape) - libm::log(rate)) * 2.0 / f64::from(halves)),
    };
    let least = libm::pow(LEAST, 2.0 / f64::from(halves.abs().max(2)));
    root.clamp(least, 1.0 / least)
}

/// Replaces concentrations by a Dirichlet draw.
fn draw_shares(numbers: &mut [f64], stream: &mut Stream) {
    if numbers.iter().any(|&concentration| concentration >= 1.0) {
        numbers.iter_mut().for_each(|number| *number = stream.gamma(*number));
    } else {
        // All the gamma draws could underflow.
        numbers.iter_mut().for_each(|number| *number = stream.log_gamma(*number));
        let highest = numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        numbers.iter_mut().for_each(|number| *number = libm::exp(*number - highest));
    }
    let sum: f64 = numbers.iter().sum();
    let most = if numbers.len() > 1 { BELOW_ONE } else { 1.0 };
    numbers.iter_mut().for_each(|number| *number = (*number / sum).clamp(LEAST, most));
}
