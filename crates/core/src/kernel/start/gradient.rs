//! Catches a wrong hand-written gradient, in a number of calls that hardly grows with the dimension.
//!
//! The slope along one random direction is compared with differences of the density. A mismatch is
//! halved down to one coordinate. It counts only if differences to both sides and of several
//! lengths agree with each other, which kinks, noise and rounding do not, and at several points.

use crate::random::{Purpose, Stream};

/// Each difference is this much longer than the last. They are tried from the middle outwards.
const RATIO: f64 = 6.0;
const ORDER: [usize; 9] = [4, 2, 6, 0, 8, 3, 5, 1, 7];
/// The least change in the log density that is asked of one coordinate, and the same relative to it.
const LEAST_CHANGE: [f64; 2] = [2e-7, 1e-13];
/// A coordinate with next to no slope is moved as if it had this much.
const LEAST_SLOPE: f64 = 1e-3;
/// Errors below this share of one coordinate's slope may be a solver's, and cost a sampler little.
const TOLERANCE: f64 = 0.05;
/// So many lengths in a row must give the same error, to within this share of it.
const LENGTHS: usize = 3;
const AGREEMENT: f64 = 0.2;
/// The further points at which a coordinate must be wrong, and how far off they lie.
const CONFIRMATIONS: usize = 2;
const OFFSET: f64 = 0.1;

/// The log density, or NaN, with its gradient written to the second argument.
type Function<'a> = dyn FnMut(&[f64], &mut [f64]) -> f64 + 'a;

struct Probe<'a, 'f> {
    function: &'a mut Function<'f>,
    point: Vec<f64>,
    density: f64,
    gradient: Vec<f64>,
}

impl Probe<'_, '_> {
    fn go_to(&mut self, point: Vec<f64>) {
        self.gradient.fill(0.0);
        self.density = (self.function)(&point, &mut self.gradient);
        self.point = point;
    }

    /// The slope by differences along `direction`, which begins at the coordinate `first`, if that
    /// is surely not the gradient's.
    fn contradiction(&mut self, first: usize, direction: &[f64]) -> Option<f64> {
        let claimed: f64 = direction.iter().zip(&self.gradient[first..]).map(|(v, g)| v * g).sum();
        let shortest = LEAST_CHANGE[0].max(LEAST_CHANGE[1] * self.density.abs());
        let (mut errors, mut unused) = ([[f64::NAN; 2]; ORDER.len()], self.gradient.clone());
        for at in ORDER {
            let length = shortest * libm::pow(RATIO, at as f64);
            errors[at] = [length, -length].map(|length| {
                let mut moved = self.point.clone();
                moved[first..].iter_mut().zip(direction).for_each(|(x, v)| *x += length * v);
                unused.fill(0.0);
                let change = (self.function)(&moved, &mut unused) - self.density;
                // No change at all may be a density of low precision.
                if change == 0.0 { f64::NAN } else { change / length - claimed }
            });
            if (errors[at][0] + errors[at][1]).abs() / 2.0 < TOLERANCE {
                return None;
            }
        }
        errors.windows(LENGTHS).find_map(|run| {
            let error = (run[0][0] + run[0][1]) / 2.0;
            let agrees = |other: &f64| (other - error).abs() < AGREEMENT * error.abs();
            // Along many coordinates, curvature sets the two sides apart.
            let is_steady = |sides: &[f64; 2]| match direction {
                [_] => sides.iter().all(agrees),
                _ => agrees(&((sides[0] + sides[1]) / 2.0)),
            };
            run.iter().all(is_steady).then_some(claimed + error)
        })
    }

    /// The step in a coordinate that should change the log density by 1.
    fn unit(&self, coordinate: usize) -> f64 {
        self.gradient[coordinate].abs().max(LEAST_SLOPE).recip()
    }
}

/// What is wrong with the gradient of `function` near `point`, if anything surely is.
pub(crate) fn wrong_gradient(
    function: &mut Function<'_>,
    point: &[f64],
    name: impl FnOnce(usize) -> String,
) -> Option<String> {
    let stream = &mut Stream::new(0, 0, Purpose::Probe);
    let mut probe = Probe { function, point: Vec::new(), density: 0.0, gradient: point.to_vec() };
    probe.go_to(point.to_vec());
    let sign = |stream: &mut Stream| if stream.below(2) == 0 { 1.0 } else { -1.0 };
    let along = |i| probe.unit(i) * (1.0 + stream.uniform()) * sign(stream);
    let direction: Vec<f64> = (0..point.len()).map(along).collect();
    let mut suspects = 0..point.len();
    probe.contradiction(0, &direction).filter(|_| !suspects.is_empty())?;
    while suspects.len() > 1 {
        let half = suspects.start..suspects.start + suspects.len() / 2;
        let is_wrong = probe.contradiction(half.start, &direction[half.clone()]).is_some();
        suspects = if is_wrong { half } else { half.end..suspects.end };
    }
    let (coordinate, mut slopes) = (suspects.start, (0.0, 0.0));
    for left in (0..=CONFIRMATIONS).rev() {
        let offset = if left == 0 { 0.0 } else { OFFSET };
        let near = point.iter().zip(&direction);
        probe.go_to(near.map(|(x, v)| x + offset * v.abs().min(1.0) * stream.normal()).collect());
        if !probe.density.is_finite() && left > 0 {
            continue;
        }
        let unit = probe.unit(coordinate);
        slopes = (probe.gradient[coordinate], probe.contradiction(coordinate, &[unit])? / unit);
    }
    Some(format!(
        "the gradient is wrong: along {} it gives a slope of {:.3e}, but differences of the log \
         density give {:.3e}. Correct it, or sample without it",
        name(coordinate),
        slopes.0,
        slopes.1
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on a sum of one `term` for each coordinate, and the calls that it took.
    fn verdict(point: &[f64], term: impl Fn(usize, f64) -> (f64, f64)) -> (Option<String>, usize) {
        let mut calls = 0;
        let function = &mut |point: &[f64], gradient: &mut [f64]| {
            calls += 1;
            gradient.iter_mut().enumerate().for_each(|(i, slope)| *slope = term(i, point[i]).1);
            point.iter().enumerate().map(|(i, &x)| term(i, x).0).sum()
        };
        let verdict = wrong_gradient(function, point, |i| format!("<{i}>"));
        (verdict, calls)
    }

    fn start(seed: u64, dim: usize) -> Vec<f64> {
        let mut stream = Stream::new(seed, 0, Purpose::Start);
        (0..dim).map(|_| 4.0 * stream.uniform() - 2.0).collect()
    }

    #[test]
    fn one_wrong_slope_is_named_in_few_calls() {
        for (dim, factor) in [(1, -1.0), (5, 0.0), (30, 1.2), (10_000, 2.0)] {
            let term = |i, x: f64| (-x * x / 2.0, if i == dim / 3 { -factor * x } else { -x });
            let (message, calls) = verdict(&start(1, dim), term);
            assert!(message.unwrap().contains(&format!("<{}>", dim / 3)) && calls < 400, "{calls}");
        }
        assert_eq!(verdict(&start(1, 10_000), |_, x| (-x * x / 2.0, -x)), (None, 3));
    }

    #[test]
    fn a_right_gradient_raises_no_alarm() {
        type Term = fn(usize, f64) -> (f64, f64);
        let terms: [Term; 5] = [
            |_, x| (-x.abs(), -x.signum()),
            |_, x| (-x * x / 2.0 + 1e-4 * libm::sin(1e9 * x), -x),
            |_, x| (f64::from((-x * x / 2.0) as f32), -x),
            |_, x| (-1.002 * x * x / 2.0, -x),
            |i, x| {
                let precision = libm::pow(10.0, 18.0 - 6.0 * (i % 5) as f64);
                (-precision * x * x / 2.0, -precision * x)
            },
        ];
        for (kind, term) in terms.into_iter().enumerate() {
            let points = (0..200).map(|seed| start(seed, 1 + seed as usize % 20));
            for point in points.chain([vec![0.0; 3]]) {
                assert_eq!(verdict(&point, term).0, None, "{kind} at {point:?}");
            }
        }
    }
}
