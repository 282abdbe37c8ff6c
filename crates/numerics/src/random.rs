//! Random streams, one for each chain and purpose.
//!
//! The samplers here use only IEEE arithmetic and the `libm` crate, so a stream gives the same
//! numbers on every machine.

#[cfg(test)]
mod tests;
mod ziggurat;

use std::convert::Infallible;

use rand::{Rng, SeedableRng, TryRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};
use serde::{Deserialize, Serialize};

use crate::lanes::LANES;

/// What a stream is used for. Separate streams keep one use from shifting another's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Purpose {
    /// The transitions of a chain.
    Kernel,
    /// The starting point of a chain or superchain.
    Start,
    /// Derived outputs, such as generated quantities.
    Output,
    /// Quantities that all chains share, such as random transformed data.
    Shared,
    /// Trials on a copy of a chain, which measure and never move it.
    Probe,
    /// Extra chains that look for other modes.
    Scout,
}

/// A xoshiro256++ generator (Blackman and Vigna 2021) that belongs to one chain.
///
/// It is a [`rand::Rng`], so `rand`'s distributions accept it too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stream(Xoshiro256PlusPlus);

impl Stream {
    /// The stream of the chain with the global number `chain`, counted from 0.
    pub fn new(seed: u64, chain: u64, purpose: Purpose) -> Self {
        // The first three words are one-to-one in the arguments, so no two streams start alike.
        let mix = |word: u64| SplitMix64::seed_from_u64(word).next_u64();
        let first = mix(seed);
        let second = mix(first ^ chain);
        let third = mix(second ^ purpose as u64);
        // The generator's first output is made of words 0 and 3, which here depend on everything.
        let words = [third, second, first, mix(third)];
        Self(Xoshiro256PlusPlus::from_seed(std::array::from_fn(|byte| {
            words[byte / 8].to_le_bytes()[byte % 8]
        })))
    }

    /// The streams of eight consecutive chains, one for each lane.
    pub fn group(seed: u64, first_chain: u64, purpose: Purpose) -> [Self; LANES] {
        std::array::from_fn(|lane| Self::new(seed, first_chain.wrapping_add(lane as u64), purpose))
    }

    /// A uniform draw strictly between 0 and 1.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        unit_interval(self.next_u64())
    }

    /// A uniform draw from `0..count`, by Lemire's (2019) unbiased method.
    ///
    /// # Panics
    /// If `count` is zero.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        assert!(count > 0, "cannot draw from an empty range");
        let count = count as u64;
        loop {
            let product = u128::from(self.next_u64()) * u128::from(count);
            let low = product as u64;
            if low >= count || low >= count.wrapping_neg() % count {
                return (product >> 64) as usize;
            }
        }
    }

    /// A standard normal draw.
    #[inline]
    pub fn normal(&mut self) -> f64 {
        ziggurat::layers().draw(self)
    }

    /// Overwrites `values` with standard normal draws, in order.
    #[inline]
    pub fn fill_normal<'a>(&mut self, values: impl IntoIterator<Item = &'a mut f64>) {
        let layers = ziggurat::layers();
        values.into_iter().for_each(|value| *value = layers.draw(self));
    }

    /// An exponential draw with rate 1.
    #[inline]
    pub fn exponential(&mut self) -> f64 {
        -libm::log(self.uniform())
    }

    /// A gamma draw with rate 1 (Marsaglia and Tsang 2000), or NaN unless `shape` is positive and
    /// finite. It can underflow to zero for a tiny shape, which [`Self::log_gamma`] does not.
    pub fn gamma(&mut self, shape: f64) -> f64 {
        if !(shape > 0.0 && shape.is_finite()) {
            return f64::NAN;
        }
        if shape < 1.0 {
            return libm::exp(self.log_gamma(shape));
        }
        let offset = shape - 1.0 / 3.0;
        let slope = 1.0 / (9.0 * offset).sqrt();
        loop {
            let z = self.normal();
            let root = 1.0 + slope * z;
            if root <= 0.0 {
                continue;
            }
            let (cube, square, u) = (root * root * root, z * z, self.uniform());
            if u < 1.0 - 0.0331 * square * square
                || libm::log(u) < 0.5 * square + offset * (1.0 - cube + libm::log(cube))
            {
                return offset * cube;
            }
        }
    }

    /// The logarithm of a gamma draw with rate 1.
    pub fn log_gamma(&mut self, shape: f64) -> f64 {
        if shape > 0.0 && shape < 1.0 {
            libm::log(self.gamma(shape + 1.0)) - self.exponential() / shape
        } else {
            libm::log(self.gamma(shape))
        }
    }
}

/// The midpoint of the one of 2^52 equal cells of (0, 1) that the top bits select.
#[inline(always)]
fn unit_interval(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | (bits >> 12)) - (1.0 - f64::EPSILON / 2.0)
}

impl TryRng for Stream {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}
