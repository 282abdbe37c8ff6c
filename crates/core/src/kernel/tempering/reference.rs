//! The distribution at the hot end of the ladder, which is normalised and can be drawn exactly.

use mcmc_numerics::linear::median;
use serde::{Deserialize, Serialize};

use super::policy;
use crate::kernel::chains::{lane_of, set_lane};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::math::{exp, log1p};
use crate::random::{Purpose, Stream};
use crate::simd::dispatch;
use crate::target::LaneTarget;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Reference {
    /// The target's own [prior](LaneTarget::log_prior).
    Prior,
    /// Independent coordinates. A logistic is what a uniform prior is between bounds, has the tail
    /// of a logarithm, and is log-concave, so that it adds no modes to the rungs.
    Fitted(Vec<Logistic>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Logistic {
    centre: f64,
    scale: f64,
    log_scale: f64,
}

impl Logistic {
    fn new(centre: f64, scale: f64) -> Self {
        Self { centre, scale, log_scale: libm::log(scale) }
    }

    /// Matches two far quantiles of the `draws`, and is broad if they are too few.
    fn covering(mut draws: Vec<f64>) -> Self {
        draws.retain(|x| x.is_finite());
        draws.sort_by(f64::total_cmp);
        let beyond = (policy::PRIOR_TAIL * draws.len() as f64) as usize;
        let ends = (beyond > 0).then(|| (draws[beyond], draws[draws.len() - 1 - beyond]));
        let fitted = ends.map(|(low, high)| {
            Self::new(low.midpoint(high), (high - low) / (2.0 * logit(1.0 - policy::PRIOR_TAIL)))
        });
        fitted
            .filter(|one| one.log_scale.is_finite())
            .unwrap_or(Self::new(0.0, policy::BROAD_SCALE))
    }
}

fn logit(chance: f64) -> f64 {
    libm::log(chance / (1.0 - chance))
}

impl Reference {
    /// The prior if the target gives its density, and else one that covers what draws it gives.
    pub fn new(target: &dyn LaneTarget, seed: u64) -> Self {
        let mut point = vec![0.0; target.dim()];
        if target.log_prior(&point, &mut []).is_some() {
            return Self::Prior;
        }
        let mut stream = Stream::new(seed, 0, Purpose::Probe);
        let mut draws = vec![Vec::new(); point.len()];
        for _ in 0..policy::PRIOR_DRAWS {
            point.fill(f64::NAN);
            if target.draw_from_prior(&mut stream, &mut point) {
                draws.iter_mut().zip(&point).for_each(|(draws, &x)| draws.push(x));
            }
        }
        Self::Fitted(draws.into_iter().map(Logistic::covering).collect())
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Prior => "prior",
            Self::Fitted(_) => "logistic",
        }
    }

    /// Widens a fitted reference where most of the posterior's `points` are far outside it, and says
    /// whether it did. It never narrows, and so cannot forget a mode.
    pub fn widen(&mut self, points: &[&[f64]]) -> bool {
        let Self::Fitted(coordinates) = self else { return false };
        let mut has_changed = false;
        for (place, one) in coordinates.iter_mut().enumerate() {
            let distance = median(points.iter().map(|point| (point[place] - one.centre).abs()));
            if distance.is_finite() && distance > policy::MOST_SCALES_AWAY * one.scale {
                (*one, has_changed) = (Logistic::new(one.centre, distance / 2.0), true);
            }
        }
        has_changed
    }
}

/// A reference as one group evaluates it.
pub(super) struct ReferenceEvaluator<'a> {
    reference: Reference,
    target: &'a dyn LaneTarget,
    simd: SimdLevel,
    point: Vec<f64>,
    slopes: Vec<f64>,
    /// Each coordinate's last value and its log density, since a slice step changes only one.
    terms: Vec<(Lanes, Lanes)>,
}

impl<'a> ReferenceEvaluator<'a> {
    pub fn new(reference: Reference, target: &'a dyn LaneTarget, simd: SimdLevel) -> Self {
        let point = vec![0.0; target.dim()];
        let terms = vec![(Lanes::splat(f64::NAN), Lanes::ZERO); point.len()];
        Self { reference, target, simd, slopes: point.clone(), point, terms }
    }

    pub fn change_to(&mut self, reference: Reference) {
        *self = Self::new(reference, self.target, self.simd);
    }

    pub fn draw(&mut self, position: &mut [Lanes], active: Mask, streams: &mut [Stream; LANES]) {
        for lane in active.iter() {
            let stream = &mut streams[lane];
            if let Reference::Fitted(coordinates) = &self.reference {
                for (x, one) in self.point.iter_mut().zip(coordinates) {
                    *x = one.centre + one.scale * logit(stream.uniform());
                }
            } else {
                self.target.draw_from_prior(stream, &mut self.point);
            }
            set_lane(position, lane, &self.point);
        }
    }

    /// The log density, with its derivatives in `gradient` unless that is empty.
    pub fn evaluate(&mut self, position: &[Lanes], active: Mask, gradient: &mut [Lanes]) -> Lanes {
        let Reference::Fitted(coordinates) = &self.reference else {
            return self.prior(position, active, gradient);
        };
        let terms = &mut self.terms;
        dispatch!(self.simd.level(), simd => {
            let (mut sum, one) = (Lanes::ZERO.load(simd), Lanes::splat(1.0).load(simd));
            for (place, (x, logistic)) in position.iter().zip(coordinates).enumerate() {
                let (last, term) = &mut terms[place];
                let is_new = (0..LANES).fold(false, |any, lane| any | (last[lane] != x[lane]));
                if is_new || !gradient.is_empty() {
                    let z = (x.load(simd) - logistic.centre) / logistic.scale;
                    let odds = exp(-z.abs());
                    (*last, *term) = (*x, (-z.abs() - log1p(odds) * 2.0 - logistic.log_scale).into());
                    if let Some(slope) = gradient.get_mut(place) {
                        *slope = ((one - odds) / ((one + odds) * logistic.scale)).copysign(-z).into();
                    }
                }
                sum += term.load(simd);
            }
            sum.into()
        })
    }

    fn prior(&mut self, position: &[Lanes], active: Mask, gradient: &mut [Lanes]) -> Lanes {
        let (mut density, slopes) = (Lanes::ZERO, &mut self.slopes[..gradient.len()]);
        for lane in active.iter() {
            self.point.iter_mut().zip(lane_of(position, lane)).for_each(|(to, x)| *to = x);
            slopes.fill(0.0);
            density[lane] = self.target.log_prior(&self.point, slopes).unwrap_or(f64::NAN);
            set_lane(gradient, lane, slopes);
        }
        density
    }
}
