//! Exact draws from distributions that have no convenient quantile function.

use std::f64::consts::{PI, TAU};

use libm::{exp, log, sin};
use mcmc_numerics::random::Stream;

/// Counts with a smaller mean or number of trials are simulated event by event.
const SMALL: f64 = 24.0;

pub fn logistic(stream: &mut Stream) -> f64 {
    let u = stream.uniform();
    log(u / (1.0 - u))
}

/// For any positive degrees of freedom.
pub fn chi_square(stream: &mut Stream, nu: f64) -> f64 {
    2.0 * stream.gamma(0.5 * nu)
}

/// A ratio of gamma draws, taken in logarithms because tiny shapes underflow.
pub fn beta(stream: &mut Stream, a: f64, b: f64) -> f64 {
    let log_a = stream.log_gamma(a);
    1.0 / (1.0 + exp(stream.log_gamma(b) - log_a))
}

pub fn bernoulli(stream: &mut Stream, chance: f64) -> f64 {
    f64::from(stream.uniform() < chance)
}

/// Halves the trials at their median, which is a beta draw (Devroye 1986, chapter X).
pub fn binomial(stream: &mut Stream, mut trials: f64, mut chance: f64) -> f64 {
    if !trials.is_finite() || chance.is_nan() {
        return f64::NAN;
    }
    let mut successes = 0.0;
    while trials > SMALL && chance > 0.0 && chance < 1.0 {
        let rank = (0.5 * trials).ceil();
        let (below, above) = (stream.gamma(rank), stream.gamma(trials + 1.0 - rank));
        let median = below / (below + above);
        if median < chance {
            successes += rank;
            (trials, chance) = (trials - rank, (chance - median) / (1.0 - median));
        } else {
            (trials, chance) = (rank - 1.0, chance / median);
        }
    }
    if trials > SMALL {
        return if chance > 0.0 { successes + trials } else { successes };
    }
    (0..trials as u32).fold(successes, |sum, _| sum + bernoulli(stream, chance))
}

/// Skips to a late event, whose time is a gamma draw (Ahrens and Dieter 1974).
pub fn poisson(stream: &mut Stream, mut rate: f64) -> f64 {
    if !rate.is_finite() {
        return rate;
    }
    let mut events = 0.0;
    while rate > SMALL {
        let skipped = (0.875 * rate).floor();
        let time = stream.gamma(skipped);
        if time >= rate {
            return events + binomial(stream, skipped - 1.0, rate / time);
        }
        events += skipped;
        rate -= time;
    }
    let (threshold, mut product) = (exp(-rate), stream.uniform());
    while product > threshold {
        product *= stream.uniform();
        events += 1.0;
    }
    events
}

/// A Poisson count whose rate is a gamma draw.
pub fn neg_binomial(stream: &mut Stream, shape: f64, scale: f64) -> f64 {
    let rate = scale * stream.gamma(shape);
    poisson(stream, rate)
}

/// The marked balls among those `drawn` from an urn. Drawn and marked balls can swap roles, so the
/// fewer of them are followed one by one.
pub fn hypergeometric(stream: &mut Stream, drawn: f64, marked: f64, total: f64) -> f64 {
    (0..drawn.min(marked) as u32).fold(0.0, |found, step| {
        found + bernoulli(stream, (drawn.max(marked) - found) / (total - f64::from(step)))
    })
}

/// An angle with mean zero. The density exp(-2κ sin²(t/2)) lies under a constant, and under the
/// normal curve exp(-2κ t²/π²); the closer of them gives the proposals.
pub fn von_mises(stream: &mut Stream, kappa: f64) -> f64 {
    if !(kappa >= 0.0 && kappa.is_finite()) {
        return f64::NAN;
    }
    loop {
        let (angle, envelope) = if kappa < 0.5 {
            (TAU * (stream.uniform() - 0.5), 0.0)
        } else {
            let z = stream.normal();
            (0.5 * PI * z / kappa.sqrt(), 0.5 * z * z)
        };
        let half_chord = sin(0.5 * angle);
        if angle.abs() < PI
            && stream.exponential() > 2.0 * half_chord * half_chord * kappa - envelope
        {
            return angle;
        }
    }
}

/// A place, counted from 1, with a probability in proportion to its weight.
pub fn categorical(stream: &mut Stream, weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let threshold = stream.uniform() * weights.clone().sum::<f64>();
    let mut sum = 0.0;
    let reaches = |weight| {
        sum += weight;
        sum >= threshold
    };
    weights.clone().position(reaches).map_or(f64::NAN, |place| place as f64 + 1.0)
}
