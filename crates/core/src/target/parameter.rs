//! A parameter as its user declares it, and the coordinate in which it is sampled.

use mcmc_numerics::special::{inv_log_phi, inv_phi, log_phi, phi};

use super::Probit;

/// `log √(2π)`.
const LOG_ROOT_TWO_PI: f64 = 0.918_938_533_204_672_7;
/// Chains start this much closer to a reference point than they would to the prior's centre.
const REFERENCE_SPREAD: f64 = 0.05;

/// A parameter's prior. Its bounds cut it, and it is normalised again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Prior {
    /// Flat, and so improper unless there are two bounds.
    #[default]
    Uniform,
    /// Flat in the logarithm.
    LogUniform,
    /// With this mean and standard deviation.
    Normal(f64, f64),
    /// With this mean and standard deviation of the logarithm.
    LogNormal(f64, f64),
}

/// A real parameter of a [`Declared`](super::Declared) target.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub(super) name: String,
    bounds: [f64; 2],
    prior: Prior,
    reference: Option<f64>,
}

impl Parameter {
    /// One with no bounds and a flat prior.
    pub fn new(name: impl Into<String>) -> Self {
        let bounds = [f64::NEG_INFINITY, f64::INFINITY];
        Self { name: name.into(), bounds, prior: Prior::Uniform, reference: None }
    }

    /// Keeps it strictly between these, of which either may be infinite.
    #[must_use]
    pub fn bounds(self, lower: f64, upper: f64) -> Self {
        Self { bounds: [lower, upper], ..self }
    }

    /// Replaces the flat prior.
    #[must_use]
    pub fn prior(self, prior: Prior) -> Self {
        Self { prior, ..self }
    }

    /// Starts the chains near this value, and not all over the prior.
    #[must_use]
    pub fn reference(self, value: f64) -> Self {
        Self { reference: Some(value), ..self }
    }
}

/// The map from a sampled coordinate to a parameter.
///
/// The coordinate is shifted and scaled, so that the usual starts cover the prior, and then put
/// within the `ends`. That gives the *level*: the parameter or its logarithm, whichever the prior
/// is flat or normal in. Two ends are kept by Φ, under which a flat prior is normal.
#[derive(Clone, Debug)]
pub(super) struct Transform {
    bounds: [f64; 2],
    is_logarithmic: bool,
    ends: [f64; 2],
    normal: Option<(f64, f64)>,
    /// The logarithm of the prior's integral, which is infinite if it is improper.
    log_mass: f64,
    shift: f64,
    scale: f64,
}

/// What a coordinate stands for. Slopes are derivatives by the coordinate.
pub(super) struct Image {
    pub value: f64,
    pub slope: f64,
    /// With the Jacobian.
    pub log_prior: f64,
    pub prior_slope: f64,
}

impl Transform {
    pub fn new(parameter: &Parameter) -> Result<Self, &'static str> {
        let (is_logarithmic, normal) = match parameter.prior {
            Prior::Uniform => (false, None),
            Prior::LogUniform => (true, None),
            Prior::Normal(mean, sd) => (false, Some((mean, sd))),
            Prior::LogNormal(mean, sd) => (true, Some((mean, sd))),
        };
        let [lower, upper] = parameter.bounds;
        let bounds = [if is_logarithmic && lower < 0.0 { 0.0 } else { lower }, upper];
        if bounds[0].partial_cmp(&upper) != Some(std::cmp::Ordering::Less) {
            return Err("its bounds leave no value that its prior allows");
        }
        if normal.is_some_and(|(mean, sd)| !(mean.is_finite() && sd.is_finite() && sd > 0.0)) {
            return Err("its prior needs a finite mean and a positive, finite standard deviation");
        }
        let ends = if is_logarithmic { bounds.map(libm::log) } else { bounds };
        let log_mass = libm::log(ends[1] - ends[0]);
        let mut map =
            Self { bounds, is_logarithmic, ends, normal, log_mass, shift: 0.0, scale: 1.0 };
        if let Some((mean, sd)) = normal {
            let (_, log_top, ratio) = map.cut(mean, sd);
            map.log_mass = libm::log(sd) + LOG_ROOT_TWO_PI + log_top + libm::log1p(-ratio);
            let [low, high] = [-1.0, 1.0].map(|z| map.quantile(phi(z)));
            (map.shift, map.scale) = ((low + high) / 2.0, (high - low) / 2.0);
        }
        if let Some(value) = parameter.reference {
            let coordinate =
                map.coordinate(value).ok_or("its reference is not strictly within its bounds")?;
            map.shift += map.scale * coordinate;
            let is_free =
                normal.is_none() && !is_logarithmic && ends.iter().all(|end| end.is_infinite());
            map.scale *= REFERENCE_SPREAD * if is_free && value != 0.0 { value.abs() } else { 1.0 };
        }
        if !(map.scale > 0.0 && map.image(0.0).log_prior.is_finite()) {
            return Err(
                "its bounds are too wide or too narrow beside its prior for double precision",
            );
        }
        Ok(map)
    }

    pub fn is_proper(&self) -> bool {
        self.log_mass.is_finite()
    }

    pub fn probit(&self) -> Option<Probit> {
        let Self { shift, scale, ends, .. } = *self;
        ends.iter().all(|end| end.is_finite()).then_some(Probit { shift, scale })
    }

    /// Rounding puts a far coordinate on a bound.
    pub fn admits(&self, value: f64) -> bool {
        self.bounds[0] < value && value < self.bounds[1]
    }

    /// The sign that puts the ends in a normal's lower tail, where Φ is precise; log Φ at the top
    /// end; and Φ at the bottom over Φ at the top.
    fn cut(&self, mean: f64, sd: f64) -> (f64, f64, f64) {
        let [low, high] = self.ends.map(|end| (end - mean) / sd);
        let (sign, bottom, top) = if low > -high { (-1.0, -high, -low) } else { (1.0, low, high) };
        (sign, log_phi(top), libm::exp(log_phi(bottom) - log_phi(top)))
    }

    /// The coordinate below which a proper prior has this `share`.
    pub fn quantile(&self, share: f64) -> f64 {
        let Some((mean, sd)) = self.normal else {
            return (inv_phi(share) - self.shift) / self.scale;
        };
        let (sign, log_top, ratio) = self.cut(mean, sd);
        let share = if sign < 0.0 { 1.0 - share } else { share };
        let z = inv_log_phi(log_top + libm::log(ratio + share * (1.0 - ratio)));
        self.of_level(mean + sign * sd * z)
    }

    pub fn coordinate(&self, value: f64) -> Option<f64> {
        let level = if self.is_logarithmic { libm::log(value) } else { value };
        self.admits(value).then(|| self.of_level(level))
    }

    fn of_level(&self, level: f64) -> f64 {
        let [low, high] = self.ends;
        let free = match (low.is_finite(), high.is_finite()) {
            (true, true) if level - low < high - level => inv_phi((level - low) / (high - low)),
            (true, true) => -inv_phi((high - level) / (high - low)),
            (true, false) => libm::log(level - low),
            (false, true) => -libm::log(high - level),
            (false, false) => level,
        };
        (free - self.shift) / self.scale
    }

    pub fn image(&self, coordinate: f64) -> Image {
        let (free, [low, high]) = (self.shift + self.scale * coordinate, self.ends);
        // The level, the logarithm of its derivative by `free`, and the derivative of that.
        let (level, log_rate, bend) = match (low.is_finite(), high.is_finite()) {
            (true, true) => {
                let gap = (high - low) * phi(-free.abs());
                let log_rate = libm::log(high - low) - free * free / 2.0 - LOG_ROOT_TWO_PI;
                (if free < 0.0 { low + gap } else { high - gap }, log_rate, -free)
            }
            (true, false) => (low + libm::exp(free), free, 1.0),
            (false, true) => (high - libm::exp(-free), -free, -1.0),
            (false, false) => (free, 0.0, 0.0),
        };
        let rate = self.scale * libm::exp(log_rate);
        let (z, sd) = self.normal.map_or((0.0, 1.0), |(mean, sd)| ((level - mean) / sd, sd));
        let constant = libm::log(self.scale) - if self.is_proper() { self.log_mass } else { 0.0 };
        let value = if self.is_logarithmic { libm::exp(level) } else { level };
        Image {
            value,
            slope: if self.is_logarithmic { rate * value } else { rate },
            log_prior: constant + log_rate - z * z / 2.0,
            prior_slope: self.scale * bend - rate * z / sd,
        }
    }
}
