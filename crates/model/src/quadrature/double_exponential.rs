//! The tanh-sinh and exp-sinh rules (Takahasi and Mori 1974): trapezoids in a variable `t` in which
//! the integrand falls off doubly exponentially. Each level halves their width.
//!
//! Far out, formulas overflow or `x` rounds to the limit. A value that is not finite is passed over
//! there, but only once a node before it has shown that the rest is negligible.

use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

use mcmc_numerics::lanes::{Lanes, Mask};
use mcmc_numerics::simd::{Simd, dispatch, f64x8};

use super::integrand::{Integrand, Interval, spend};

/// The greatest `|t|`, where a node is 1e-275 of the width from a limit.
const FARTHEST: f64 = 6.0;
/// Up to this `|t|`, within 1e-13 of a limit or up to 7e6, nodes are visited whatever came before.
const ALWAYS: f64 = 3.0;
/// Below this `|t|`, farther than 1e-5 from a limit or up to 300, every value must be finite.
const MIDDLE: f64 = 2.0;
/// Coarser levels may agree by chance.
const FIRST_TRUSTED: u32 = 3;
/// An integrand that seems to be zero is searched up to this level, whose nodes are kept.
const SEARCHED: u32 = 8;
/// One that still matters beside a node where it is not finite is given up at this level.
const LAST_WITH_OPEN_END: u32 = 6;
/// This level has 12 million nodes.
const FINEST: u32 = 20;

#[derive(Clone, Copy)]
struct Node {
    /// The distance to the nearer limit as a share of a finite width, and its derivative by `t`.
    bounded: [f64; 2],
    /// The distance from the only finite limit, and its derivative.
    unbounded: [f64; 2],
}

impl Node {
    fn new(t: f64) -> Self {
        let (height, rate) = (FRAC_PI_2 * libm::sinh(t), FRAC_PI_2 * libm::cosh(t));
        let (share, distance) = (1.0 / (1.0 + libm::exp(2.0 * height.abs())), libm::exp(height));
        Node {
            bounded: [share, 2.0 * rate * share * (1.0 - share)],
            unbounded: [distance, rate * distance],
        }
    }

    fn at(t: f64, level: u32) -> Self {
        const PER_UNIT: f64 = (1 << SEARCHED) as f64;
        static KEPT: LazyLock<Vec<Node>> = LazyLock::new(|| {
            let places = 0..=(2.0 * FARTHEST * PER_UNIT) as u32;
            places.map(|place| Node::new(f64::from(place) / PER_UNIT - FARTHEST)).collect()
        });
        if level <= SEARCHED { KEPT[((t + FARTHEST) * PER_UNIT) as usize] } else { Node::new(t) }
    }
}

/// What is known of one sign of `t`.
#[derive(Clone, Copy)]
struct Side {
    sign: f64,
    /// The greatest `|t|` whose term was not negligible.
    matters: Lanes,
    /// The least at which the integrand was not finite.
    fails: Lanes,
}

/// The sums for the value or for one derivative.
#[derive(Clone, Copy, Default)]
struct Sum {
    total: Lanes,
    previous: Lanes,
    size: Lanes,
    /// The error allowed, as of the last level.
    allowed: Lanes,
}

/// Adds the integrals to `totals`, and returns the lanes in which they have converged.
pub fn add(integrand: &mut Integrand, part: &Interval, totals: &mut [Lanes], lanes: Mask) -> Mask {
    let (controls, mut sums) = (integrand.controls, vec![Sum::default(); integrand.values.len()]);
    let last = controls.halvings.min(FINEST);
    let mut sides =
        [1.0, -1.0].map(|sign| Side { sign, matters: Lanes::ZERO, fails: Lanes::splat(f64::MAX) });
    let (mut running, mut converged) = (lanes, Mask::NONE);
    for level in 0..=last {
        for sum in &mut sums {
            sum.previous = sum.total;
            (sum.total, sum.size) = (sum.total.map(|x| 0.5 * x), sum.size.map(|x| 0.5 * x));
        }
        let gap = libm::ldexp(1.0, -(level as i32));
        for side in &mut sides {
            let nodes = dispatch!(integrand.simd.level(), simd => {
                side.sweep(simd, integrand, part, &mut sums, (level, gap), running)
            });
            running &= spend(nodes);
        }
        for lane in running.iter() {
            let size = sums[0].size[lane];
            sums.iter_mut()
                .for_each(|sum| sum.allowed[lane] = controls.allowed(sum.size[lane], size));
            let agrees =
                |sum: &Sum| (sum.total[lane] - sum.previous[lane]).abs() <= sum.allowed[lane];
            let least = if controls.is_blank(size) { SEARCHED } else { FIRST_TRUSTED };
            let is_closed = sides.iter().all(|side| side.matters[lane] + gap < side.fails[lane]);
            let is_hopeless = sides.iter().any(|side| side.is_hopeless(lane));
            if is_hopeless || !is_closed && level >= LAST_WITH_OPEN_END || !size.is_finite() {
                running.set(lane, false);
            } else if is_closed && level >= least.min(last).max(1) && sums.iter().all(agrees) {
                totals.iter_mut().zip(&sums).for_each(|(to, sum)| to[lane] += sum.total[lane]);
                running.set(lane, false);
                converged.set(lane, true);
            }
        }
        if running.is_empty() {
            break;
        }
    }
    converged
}

impl Side {
    fn is_hopeless(&self, lane: usize) -> bool {
        self.fails[lane] < self.matters[lane].max(MIDDLE) || self.matters[lane] == FARTHEST
    }

    /// Adds the nodes that are new at a level, from the middle outwards, and counts them.
    #[inline(always)]
    fn sweep<S: Simd>(
        &mut self,
        simd: S,
        integrand: &mut Integrand,
        part: &Interval,
        sums: &mut [Sum],
        (level, gap): (u32, f64),
        lanes: Mask,
    ) -> Lanes {
        let (zero, controls) = (f64x8::splat(simd, 0.0), integrand.controls);
        let blank = Mask::from_fn(|lane| controls.is_blank(sums[0].size[lane]));
        let stride = if level == 0 { gap } else { 2.0 * gap };
        let (mut t, mut nodes) = (if level == 0 && self.sign > 0.0 { 0.0 } else { gap }, zero);
        while t <= FARTHEST {
            let near = Mask::from(self.matters.load(simd).simd_gt(t - 2.0 * gap));
            let searched = if level == 0 { Mask::NONE } else { blank };
            let active = if t <= ALWAYS { lanes } else { lanes & (near | searched) };
            if active.is_empty() {
                break;
            }
            let [x, xc, weight] = self.place(simd, part, Node::at(self.sign * t, level));
            let finite = integrand.evaluate(x, xc, active).load(simd);
            let mut matters = Mask::NONE;
            for (sum, value) in sums.iter_mut().zip(&integrand.values) {
                let term = finite.select(weight * value.load(simd), zero);
                let size = sum.size.load(simd) + term.abs() * gap;
                (sum.total, sum.size) = ((sum.total.load(simd) + term * gap).into(), size.into());
                let is_large = term.abs().simd_gt(size * controls.relative.max(f64::EPSILON));
                matters |= (is_large & term.abs().simd_gt(sum.allowed.load(simd))).into();
            }
            let here = f64x8::splat(simd, t);
            let (outermost, first_failure) = (self.matters.load(simd), self.fails.load(simd));
            let fails = active.load(simd) & !finite & first_failure.simd_gt(t);
            self.matters =
                (matters.load(simd) & outermost.simd_lt(t)).select(here, outermost).into();
            self.fails = fails.select(here, first_failure).into();
            nodes = active.load(simd).select(nodes + 1.0, nodes);
            t += stride;
        }
        nodes.into()
    }

    /// `x`, `xc` and the weight at a node.
    #[inline(always)]
    fn place<S: Simd>(&self, simd: S, part: &Interval, node: Node) -> [f64x8<S>; 3] {
        let (bounded, width) = (part.bounded.load(simd), part.width.load(simd));
        let limit = if self.sign > 0.0 { part.upper } else { part.lower }.load(simd);
        let xc = width * (self.sign * node.bounded[0]);
        let away = part.origin.load(simd) + part.direction.load(simd) * node.unbounded[0];
        [
            bounded.select(limit - xc, away),
            bounded.select(xc, f64x8::splat(simd, f64::NAN)),
            bounded.select(width * node.bounded[1], f64x8::splat(simd, node.unbounded[1])),
        ]
    }
}
