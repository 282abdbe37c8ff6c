//! The rules by which a step size follows the rate of acceptance.

use crate::kernel::warmup::policy::step_size as policy;

/// The step size that suits a normal target whose metric leaves this misfit.
pub(super) fn guess_step(dim: usize, misfit: f64) -> f64 {
    policy::NORMAL_STEP / ((dim.max(1) as f64).sqrt() * (1.0 + 2.0 * misfit.min(10.0))).sqrt()
}

/// The factor that takes a step size from one acceptance rate to another, given that the error in
/// energy grows with its square.
pub(super) fn step_factor(accept: f64, target: f64) -> f64 {
    (libm::log(target) / libm::log(accept.clamp(1e-9, 1.0 - 1e-9)))
        .sqrt()
        .clamp(policy::FACTORS[0], policy::FACTORS[1])
}

/// A chain's correction of a step size that does not suit where it is.
pub(super) fn own_step(step_size: f64, accept: f64) -> f64 {
    let factor = policy::OWN_FACTORS
        .iter()
        .find(|(below, _)| accept < *below)
        .map_or(policy::OWN_GROWTH, |rule| rule.1);
    (step_size * factor).clamp(1e-100, 1e100)
}

/// A cautious share of such a factor, for the final kernel. Near the limit of stability the error
/// in energy grows faster than its square law.
pub(super) fn damped(factor: f64) -> f64 {
    if factor > 1.0 { factor.sqrt() } else { factor.sqrt().min(factor / policy::UNDAMPED_FALL) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The acceptance of a kernel whose error in energy has this power of the step size.
    fn accept(step: f64, power: f64) -> f64 {
        libm::exp(-0.1 * libm::pow(step, power))
    }

    #[test]
    fn one_update_is_exact_under_the_square_law() {
        for step in [1.0, 1.5, 2.0, 4.0] {
            let next = step * step_factor(accept(step, 2.0), 0.8);
            assert!((accept(next, 2.0) - 0.8).abs() < 1e-12, "from {step}");
        }
    }

    #[test]
    fn damped_updates_converge_under_a_steeper_law() {
        for (start, power) in [(0.1, 2.0), (10.0, 2.0), (0.3, 4.0), (3.0, 4.0)] {
            let update = |step: f64, _| step * damped(step_factor(accept(step, power), 0.8));
            let end = (0..25).fold(start, update);
            assert!((accept(end, power) - 0.8).abs() < 0.01, "from {start}, power {power}: {end}");
        }
    }

    #[test]
    fn a_chain_brings_a_hopeless_step_into_range_and_then_keeps_it() {
        for start in [1e-3, 1e6] {
            let end = (0..40).fold(start, |step, _| own_step(step, accept(step, 2.0)));
            assert_eq!(own_step(end, accept(end, 2.0)), end);
            assert!(accept(end, 2.0) >= 0.4, "from {start}: {end}");
        }
    }
}
