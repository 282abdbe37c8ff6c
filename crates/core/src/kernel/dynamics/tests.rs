//! Smaller steps, with no warm-up to hide a step size that is far too large.

use super::{FixedTrajectory, Point, System, Transition, Trees};
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::shape::Shape;
use crate::kernel::tests::z_score;
use crate::kernel::warmup::policy::refinement::most_steps;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::{Purpose, Stream};
use crate::target::builtin::Funnel;
use crate::target::{Differentiable, LaneTarget};

const GROUPS: u64 = 256;
/// The mean of so many chains passes this about once in a million times.
const LIMIT: f64 = 5.0;
const DEPTH: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Steps {
    Plain,
    Refined,
    Unchecked,
}

#[derive(Clone, Copy, Debug)]
enum Kernel {
    Nuts,
    Hmc,
}

const KERNELS: [Kernel; 2] = [Kernel::Nuts, Kernel::Hmc];

/// The first coordinate after each transition of a group's `lanes`, and what the transition did.
fn sample(
    target: &dyn LaneTarget,
    (kernel, steps): (Kernel, Steps),
    (group, lanes): (u64, Mask),
    step_size: f64,
    draws: usize,
) -> Vec<(Lanes, Transition)> {
    let (dim, simd) = (target.dim(), SimdLevel::detect());
    let shape = Shape::lanes(dim);
    let (metric, mut evaluator) =
        (LaneMetric::diagonal(vec![Lanes::splat(1.0); dim]), target.evaluator(simd));
    let mut system = System { simd, evaluator: &mut *evaluator, metric: &metric };
    let mut streams = Stream::group(1, group * LANES as u64, Purpose::Kernel);
    let mut point = Point::zeros(shape);
    point.parts().0.fill(Lanes::splat(0.5));
    system.evaluate(&mut point, lanes).unwrap();

    let (mut trees, mut flight) = (Trees::new(shape), FixedTrajectory::new(shape));
    trees.refines = steps != Steps::Plain;
    flight.most_steps = trees.refines.then_some(most_steps(DEPTH));
    trees.refiner.skips_checks = steps == Steps::Unchecked;
    flight.refiner.skips_checks = steps == Steps::Unchecked;
    flight.transition.step_size = Lanes::splat(step_size);
    let draw = |_| {
        let transition = match kernel {
            Kernel::Nuts => {
                trees.begin(simd, lanes, &point, &Lanes::splat(step_size), &mut streams);
                while trees.busy().any() {
                    trees.step(&mut system, &[DEPTH; LANES], &mut point, &mut streams).unwrap();
                }
                trees.transition
            }
            Kernel::Hmc => {
                let strides = std::array::from_fn(|lane| 2 * u32::from(lanes.contains(lane)));
                let watch = &mut |_, _, _: &Point, _: &Lanes| {};
                flight.fly(&mut system, strides, &mut point, &mut streams, watch).unwrap();
                flight.transition
            }
        };
        (point.position()[0], transition)
    };
    (0..draws).map(draw).collect()
}

/// By how many standard errors the chance of a funnel's neck, of its far end, or its mean is missed.
fn funnel_error(method: (Kernel, Steps)) -> f64 {
    // Many short chains, since the few that plain steps leave stuck would blur the error of long ones.
    const DRAWS: usize = 600;
    const BURN_IN: usize = 400;
    let [mut necks, mut ends, mut means] = [const { Vec::new() }; 3];
    for group in 0..GROUPS {
        let draws =
            sample(&Funnel::new(2).scale(2.0), method, (group, Mask::ALL), 0.8, BURN_IN + DRAWS);
        for lane in 0..LANES {
            let heights = || draws[BURN_IN..].iter().map(|(v, _)| v[lane]);
            necks.push(heights().filter(|&v| v < -4.0).count() as f64 / DRAWS as f64);
            ends.push(heights().filter(|&v| v < -6.0).count() as f64 / DRAWS as f64);
            means.push(heights().sum::<f64>() / DRAWS as f64);
        }
    }
    z_score(&necks, 0.022_750_131_948_179_2)
        .max(z_score(&ends, 0.001_349_898_031_630_09))
        .max(z_score(&means, 0.0))
}

#[test]
fn a_funnels_neck_has_its_mass_only_with_smaller_steps_that_are_checked() {
    for kernel in KERNELS {
        let [refined, plain, unchecked] = [Steps::Refined, Steps::Plain, Steps::Unchecked]
            .map(|steps| funnel_error((kernel, steps)));
        let is_told_apart = refined < LIMIT && plain.min(unchecked) > LIMIT;
        assert!(is_told_apart, "{kernel:?}: {refined}, {plain}, {unchecked}");
    }
}

/// One lane's positions and gradient counts.
fn trace(draws: &[(Lanes, Transition)], lane: usize) -> Vec<[f64; 2]> {
    draws.iter().map(|(x, transition)| [x[lane], transition.steps[lane]]).collect()
}

#[test]
fn a_lane_is_refined_alike_with_and_without_neighbours() {
    for kernel in KERNELS {
        let [together, alone] = [Mask::ALL, Mask::lane(5)].map(|lanes| {
            trace(&sample(&Funnel::new(4), (kernel, Steps::Refined), (0, lanes), 0.8, 500), 5)
        });
        assert_eq!(together, alone);
    }
}

#[test]
fn walls_and_jumps_are_not_refined() {
    let rough = Differentiable::new(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -x[0];
        let jump = if x[0] > 1.0 { 20.0 } else { 0.0 };
        if x[0] > -1.0 { -x[0] * x[0] / 2.0 - jump } else { f64::NEG_INFINITY }
    });
    for kernel in KERNELS {
        let [plain, refined] = [Steps::Plain, Steps::Refined]
            .map(|steps| trace(&sample(&rough, (kernel, steps), (0, Mask::ALL), 0.4, 500), 0));
        // HMC flies a trajectory over the jump once more to find that out.
        let most_cost = if matches!(kernel, Kernel::Nuts) { 1.0 } else { 2.0 };
        for ([x, steps], [same_x, more_steps]) in plain.into_iter().zip(refined) {
            assert!(x == same_x && more_steps <= most_cost * steps, "{kernel:?}");
        }
    }
}

#[test]
fn a_missing_gradient_is_a_divergence_that_costs_little() {
    let broken = Differentiable::new(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = if x[0] < 1.0 { -x[0] } else { f64::NAN };
        -x[0] * x[0] / 2.0
    });
    for kernel in KERNELS {
        let draws = sample(&broken, (kernel, Steps::Refined), (0, Mask::ALL), 0.4, 500);
        let diverged = draws.iter().filter(|(_, transition)| transition.diverged()[0] > 0.0);
        let steps: Vec<f64> = diverged.map(|(_, transition)| transition.steps[0]).collect();
        // Four halvings of four steps take at most 124 in all; every halving would take 2,000.
        assert!(steps.len() > 20 && steps.iter().all(|&steps| steps < 150.0), "{steps:?}");
    }
}

#[test]
fn a_steep_slope_beside_a_plain_never_diverges() {
    // A stride may bounce off the slope halfway, and have no force at either end.
    let slopes = Differentiable::new(1, |x: &[f64], gradient: &mut [f64]| {
        let (below, above) = (x[0].min(0.0), (x[0] - 1.0).max(0.0));
        gradient[0] = -1e3 * below - 1e-4 * above;
        -(1e3 * below * below + 1e-4 * above * above) / 2.0
    });
    for kernel in KERNELS {
        let divergences = |steps| -> f64 {
            let group = |group| sample(&slopes, (kernel, steps), (group, Mask::ALL), 0.4, 5);
            (0..50).flat_map(group).flat_map(|(_, transition)| transition.diverged().0).sum()
        };
        assert!(divergences(Steps::Plain) > 10.0, "{kernel:?}");
        assert_eq!(divergences(Steps::Refined), 0.0, "{kernel:?}");
    }
}
