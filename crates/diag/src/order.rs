//! Draws in ascending order, by a counting sort that takes a few passes whatever their number.
//!
//! A rough distribution function spreads the draws over as many buckets, which leaves each within a
//! few places of its own. The spread decides only the speed: comparisons of the draws have the last word.

use std::hint::select_unpredictable;

use crate::ranks::sorted_quantile;
use crate::sums::{all, mapped};

/// The draws from which the centre and the scale are guessed.
const SAMPLE: usize = 31;

/// With this scale, in interquartile ranges, a normal distribution fills the buckets most evenly.
const SCALE: f64 = 1.25;

/// A fuller bucket is sorted by itself, since insertion takes quadratic time.
const CROWDED: u32 = 24;

/// Values in ascending order, and the positions that they came from.
pub(crate) struct Order {
    values: Vec<f64>,
    positions: Vec<u32>,
}

impl Order {
    pub fn new(values: &[f64]) -> Self {
        let count = u32::try_from(values.len()).expect("a variable has under 2^32 draws");
        if values.len() > 2 * SAMPLE && all(values, f64::is_finite) {
            return Self::by_insertion(values, &nearly_sorted(values));
        }
        let mut positions = Vec::from_iter(0..count);
        positions.sort_unstable_by(|&a, &b| values[a as usize].total_cmp(&values[b as usize]));
        Self { values: positions.iter().map(|&at| values[at as usize]).collect(), positions }
    }

    fn by_insertion(unsorted: &[f64], keys: &[u64]) -> Self {
        let mut positions: Vec<u32> = keys.iter().map(|&key| key as u32).collect();
        let mut values: Vec<f64> = positions.iter().map(|&at| unsorted[at as usize]).collect();
        let mut next = 1;
        while let Some(sorted) = values[next - 1..].array_windows().position(|[a, b]| a > b) {
            next += sorted + 1;
            let mut at = next - 1;
            while at > 0 && values[at - 1] > values[at] {
                values.swap(at - 1, at);
                positions.swap(at - 1, at);
                at -= 1;
            }
        }
        Self { values, positions }
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn quantile(&self, probability: f64) -> f64 {
        sorted_quantile(&self.values, probability)
    }

    /// The order of the distances of finite values from `center`, by merging the two sides.
    pub fn fold(&self, center: f64) -> Self {
        // The bits of distances compare as they do, and sooner.
        let distances = mapped(&self.values, |x| (x - center).abs().to_bits());
        let (count, split) = (distances.len(), self.values.partition_point(|&x| x < center));
        let (mut values, mut positions) = (vec![0.0; count], vec![0; count]);
        let mut put = |place: usize, from: usize| {
            (values[place], positions[place]) =
                (f64::from_bits(distances[from]), self.positions[from]);
        };
        let distance = |index: usize| distances.get(index).copied().unwrap_or(u64::MAX);
        // Each step waits for the one before, so one merge works outwards and another inwards.
        let (mut below, mut above) = (split.wrapping_sub(1), split);
        let (mut lowest, mut highest) = (0, count.wrapping_sub(1));
        for near in 0..count.div_ceil(2) {
            let goes_down = distance(below) < distance(above);
            put(near, select_unpredictable(goes_down, below, above));
            below = below.wrapping_sub(usize::from(goes_down));
            above += usize::from(!goes_down);

            let is_low = (lowest < split) & (distances[lowest] >= distances[highest]);
            put(count - 1 - near, select_unpredictable(is_low, lowest, highest));
            lowest += usize::from(is_low);
            highest = highest.wrapping_sub(usize::from(!is_low));
        }
        Self { values, positions }
    }

    /// Puts in each value's position the `score` of twice its average rank, a whole number.
    #[inline]
    pub fn scores(&self, score: impl Fn(usize) -> f64) -> Vec<f64> {
        let (mut scores, mut lower) = (vec![0.0; self.values.len()], 0);
        while let Some((&value, higher)) = self.values[lower..].split_first() {
            if higher.first() != Some(&value) {
                scores[self.positions[lower] as usize] = score(2 * lower + 2);
                lower += 1;
                continue;
            }
            let ties = 1 + higher.iter().take_while(|&&x| x == value).count();
            let score = score(2 * lower + ties + 1);
            self.positions[lower..][..ties].iter().for_each(|&at| scores[at as usize] = score);
            lower += ties;
        }
        scores
    }
}

/// Keys whose low halves are the positions of the finite `values`, in nearly ascending order.
fn nearly_sorted(values: &[f64]) -> Vec<u64> {
    let shares = shares_below(values);
    let bucket = |share: u32| ((u64::from(share) * values.len() as u64) >> 32) as usize;
    let mut places = vec![0_u32; values.len()];
    shares.iter().for_each(|&share| places[bucket(share)] += 1);
    let (mut start, mut crowded) = (0, Vec::new());
    for place in &mut places {
        let count = std::mem::replace(place, start);
        if count > CROWDED {
            crowded.push(start as usize..(start + count) as usize);
        }
        start += count;
    }
    let mut keys = vec![0; values.len()];
    for (position, &share) in shares.iter().enumerate() {
        let place = &mut places[bucket(share)];
        keys[*place as usize] = u64::from(share) << 32 | position as u64;
        *place += 1;
    }
    bubble(&mut keys);
    let value = |&key: &u64| values[key as u32 as usize];
    for bucket in crowded {
        keys[bucket].sort_unstable_by(|a, b| value(a).total_cmp(&value(b)));
    }
    keys
}

/// A guess at the share of the values below each, in 32 bits. It never falls as the value rises,
/// because no rounded operation in it does.
fn shares_below(values: &[f64]) -> Vec<u32> {
    const TWO_TO_52: f64 = (1_u64 << 52) as f64;
    const HALF: f64 = i32::MAX as f64;
    let mut sample: [f64; SAMPLE] = std::array::from_fn(|at| values[at * (values.len() / SAMPLE)]);
    sample.sort_unstable_by(f64::total_cmp);
    let (center, range) = (sample[SAMPLE / 2], sample[3 * SAMPLE / 4] - sample[SAMPLE / 4]);
    let range = if range > 0.0 { range } else { sample[SAMPLE - 1] - sample[0] };
    let inverse = (SCALE * range).clamp(1e-300, 1e300).recip();
    mapped(values, |x| {
        let distance = (x - center).abs() * inverse;
        let inner = HALF - HALF / (1.0 + distance + distance * distance);
        // The sum has its whole part in the last bits.
        (TWO_TO_52 + HALF + inner.copysign(x - center)).to_bits() as u32
    })
}

/// Three passes of a bubble sort at once. They settle most buckets, without a branch to mispredict.
fn bubble(keys: &mut [u64]) {
    let mut held = [0; 3];
    let mut carry = |mut key: u64| {
        for held in &mut held {
            (key, *held) = (key.min(*held), key.max(*held));
        }
        key
    };
    for &key in &keys[..3] {
        carry(key);
    }
    for at in 3..keys.len() {
        keys[at - 3] = carry(keys[at]);
    }
    let last = keys.len() - 3;
    keys[last..].iter_mut().for_each(|key| *key = carry(u64::MAX));
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn assert_sorts(order: &Order, values: &[f64]) {
        assert!(order.values.is_sorted());
        assert!(order.positions.iter().map(|&at| &values[at as usize]).eq(&order.values));
        let mut positions = order.positions.clone();
        positions.sort_unstable();
        assert!(positions.into_iter().eq(0..values.len() as u32));
    }

    #[test]
    fn draws_of_any_shape_are_sorted_and_folded() {
        let shapes: [fn(f64) -> f64; 8] = [
            |u| u,
            |u| libm::exp(1400.0 * (u - 0.5)),
            |u| (u - 0.5) * f64::MAX * 2.0,
            |u| (3.0 * u).floor(),
            |u| f64::from(u > 0.99),
            |u| -f64::from(u > 0.7),
            |u| (2.0 * u).floor() * 1e9 + u,
            |u| 1.0 + 100.0 * f64::EPSILON * u,
        ];
        let mut stream = Xoshiro256PlusPlus::seed_from_u64(1);
        for shape in shapes {
            for count in [1, 2, 63, 64, 1001, 5000] {
                let values: Vec<f64> = (0..count).map(|_| shape(stream.random())).collect();
                let order = Order::new(&values);
                assert_sorts(&order, &values);
                for center in [0.0, 0.5, 1.0].map(|probability| order.quantile(probability)) {
                    assert_sorts(&order.fold(center), &mapped(&values, |x| (x - center).abs()));
                }
            }
        }
    }
}
