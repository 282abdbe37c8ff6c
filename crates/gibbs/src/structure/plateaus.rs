//! Finds positive numbers whose density near zero is that of a vague gamma prior alone, because the
//! likelihood levels off there. Their logarithms have a tail that is hundreds of units long.

use mcmc_core::internal::policy::contest::TINY_SHAPE;
use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_graph::{Expr, Op, Tape};
use rustc_hash::FxHashMap;

use crate::joint::{Domain, Joint, Unknown};

/// Values between which the density must follow its power, to within this much of its logarithm.
/// The first stands for all below it.
pub const PLATEAU: [f64; 2] = [1e-100, 1e-50];
const TOLERANCE: f64 = 1e-3;
/// Each probe evaluates the whole density.
const MOST_PROBES: usize = 256;

/// The place of each such number, with the shape `a` of its density `x^(a - 1)`.
pub fn plateaus(joint: &Joint, log_density: Expr) -> FxHashMap<usize, f64> {
    let is_positive = |place| joint.unknown_at(place).is_real_between(0.0, f64::INFINITY);
    let candidate = |(weight, term): (f64, Expr)| {
        let is_tiny = weight > -1.0 && weight + 1.0 < TINY_SHAPE && term.op() == Some(Op::Log);
        let place = is_tiny.then(|| term.operands()[0].as_input())??;
        is_positive(place).then_some((place, weight + 1.0))
    };
    let terms = mcmc_graph::terms(log_density).1.into_iter();
    let candidates: Vec<_> = terms.filter_map(candidate).take(MOST_PROBES).collect();
    if candidates.is_empty() {
        return FxHashMap::default();
    }
    let tape = Tape::compile(&[log_density]);
    let mut machine = tape.machine(SimdLevel::default());
    let mut state = ordinary_state(joint);
    let is_level = |&(place, shape): &(usize, f64)| {
        let usual = std::mem::replace(&mut state[place], Lanes::from_fn(|lane| PLATEAU[lane % 2]));
        machine.run(&state, &mut [], Mask::first(2));
        state[place] = usual;
        let rise = machine.output(0)[1] - machine.output(0)[0];
        (rise - (shape - 1.0) * libm::log(PLATEAU[1] / PLATEAU[0])).abs() < TOLERANCE
    };
    candidates.into_iter().filter(is_level).collect()
}

/// Where the other unknowns are while one is probed. If that is impossible, nothing is found.
pub(super) fn ordinary_state(joint: &Joint) -> Vec<Lanes> {
    joint.unknowns.iter().flat_map(middle).map(Lanes::splat).collect()
}

fn middle(unknown: &Unknown) -> Vec<f64> {
    let known = |x: Expr| x.as_constant().unwrap_or(f64::NAN);
    if let Domain::Integer(lower, upper) = unknown.domain {
        return vec![1f64.max(known(lower)).min(known(upper))];
    }
    // At exactly zero a coefficient would hide what it multiplies, and equal ones a change.
    let coordinate = 0.1 + 0.05 * (unknown.places.start % 7) as f64;
    let count = unknown.places.len() - usize::from(unknown.domain == Domain::Simplex);
    unknown
        .domain
        .point(&vec![Expr::constant(coordinate); count])
        .values
        .into_iter()
        .map(known)
        .collect()
}
