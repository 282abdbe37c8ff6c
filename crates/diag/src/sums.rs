//! Passes over a slice on the CPU's widest vectors. Sums have one order, whatever the CPU.

use mcmc_numerics::lanes::{LANES, Lanes};
use mcmc_numerics::simd::{Simd, f64x8};

/// Evaluates an expression, which must be inlined, with the CPU's best instruction set.
macro_rules! vectorized {
    ($simd:pat => $work:expr) => {
        mcmc_numerics::dispatch!(mcmc_numerics::lanes::SimdLevel::detect().level(), $simd => $work)
    };
}
pub(crate) use vectorized;

/// The products at this many lags share one pass.
pub(crate) const LAGS_IN_A_PASS: usize = 4;

/// Each value under `transform`.
#[inline]
pub(crate) fn mapped<T: Copy + Default>(values: &[f64], transform: impl Fn(f64) -> T) -> Vec<T> {
    let mut results = vec![T::default(); values.len()];
    vectorized!(_ => for (result, &x) in results.iter_mut().zip(values) {
        *result = transform(x);
    });
    results
}

/// For how many values `condition` holds.
#[inline]
pub(crate) fn count(values: &[f64], condition: impl Fn(f64) -> bool) -> usize {
    vectorized!(_ => {
        let mut count = 0;
        for &x in values {
            count += usize::from(condition(x));
        }
        count
    })
}

/// Whether `condition` holds for all values. It looks at every one.
#[inline]
pub(crate) fn all(values: &[f64], condition: impl Fn(f64) -> bool) -> bool {
    count(values, condition) == values.len()
}

/// The least and the greatest value, NaNs aside.
pub(crate) fn extent(values: &[f64]) -> (f64, f64) {
    let (vectors, rest) = values.as_chunks();
    let (low, high): (Lanes, Lanes) = vectorized!(simd => {
        let mut low = f64x8::splat(simd, f64::INFINITY);
        let mut high = -low;
        for &vector in vectors {
            let x = Lanes(vector).load(simd);
            (low, high) = (x.min(low), x.max(high));
        }
        (low.into(), high.into())
    });
    let low = rest.iter().copied().chain(low.0).fold(f64::INFINITY, f64::min);
    (low, rest.iter().copied().chain(high.0).fold(f64::NEG_INFINITY, f64::max))
}

/// The mean, which is exact for equal values because it sums differences from the first.
pub(crate) fn mean(values: &[f64]) -> f64 {
    vectorized!(simd => mean_on(simd, values))
}

/// The unbiased variance, or zero for a single value.
pub(crate) fn variance(values: &[f64]) -> f64 {
    squares_about(values, mean(values)) / (values.len().max(2) - 1) as f64
}

/// The sum of the squared distances from `center`.
pub(crate) fn squares_about(values: &[f64], center: f64) -> f64 {
    vectorized!(simd => sum_of_powers::<_, 2>(simd, values, center))
}

/// Subtracts its own mean from each stretch of `length` values, and returns the means.
pub(crate) fn center_each(values: &mut [f64], length: usize) -> Vec<f64> {
    let mut means = vec![0.0; values.len().div_ceil(length)];
    vectorized!(simd => {
        for (stretch, mean) in values.chunks(length).zip(&mut means) {
            *mean = mean_on(simd, stretch);
        }
        for (stretch, &mean) in values.chunks_mut(length).zip(&means) {
            let (vectors, rest) = stretch.as_chunks_mut();
            for vector in vectors {
                *vector = Lanes::from(Lanes(*vector).load(simd) - mean).0;
            }
            rest.iter_mut().for_each(|x| *x -= mean);
        }
    });
    means
}

/// The sums of `x[t] * x[t + lag]` within each stretch of `length` values, for the lags from
/// `first` on, which is less than `length`.
pub(crate) fn lagged_products(
    values: &[f64],
    length: usize,
    first: usize,
) -> [f64; LAGS_IN_A_PASS] {
    const WINDOW: usize = LANES + LAGS_IN_A_PASS - 1;
    vectorized!(simd => {
        let zero = f64x8::splat(simd, 0.0);
        let lanes = Lanes(std::array::from_fn(|lane| lane as f64)).load(simd);
        let mut sums = [zero; LAGS_IN_A_PASS];
        for start in (0..values.len()).step_by(length) {
            let (mut at, end) = (start, start + length - first);
            while at + WINDOW <= end {
                let (x, late) = (load(simd, &values[at..]), &values[at + first..][..WINDOW]);
                for (lag, sum) in sums.iter_mut().enumerate() {
                    *sum += x * load(simd, &late[lag..]);
                }
                at += LANES;
            }
            // The last vectors reach into the next stretch, which is masked.
            while at < end {
                let x = load(simd, &values[at..]);
                for (lag, sum) in sums.iter_mut().enumerate() {
                    let late = load(simd, values.get(at + first + lag..).unwrap_or_default());
                    let is_within = (lanes + lag as f64).simd_lt((end - at) as i64 as f64);
                    *sum += is_within.select(x * late, zero);
                }
                at += LANES;
            }
        }
        let mut totals = [0.0; LAGS_IN_A_PASS];
        for (result, sum) in totals.iter_mut().zip(sums) {
            *result = total(sum.into());
        }
        totals
    })
}

/// The first values, with zeros for any that are lacking.
#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f64]) -> f64x8<S> {
    #[cold]
    fn padded(values: &[f64]) -> Lanes {
        Lanes(std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0)))
    }
    match values.first_chunk() {
        Some(&vector) => Lanes(vector).load(simd),
        None => padded(values).load(simd),
    }
}

#[inline(always)]
fn mean_on<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let origin = values.first().copied().filter(|x| x.is_finite()).unwrap_or(0.0);
    origin + sum_of_powers::<S, 1>(simd, values, origin) / values.len() as f64
}

/// The sum of the differences from `origin`, or of their squares.
#[inline(always)]
fn sum_of_powers<S: Simd, const POWER: u8>(simd: S, values: &[f64], origin: f64) -> f64 {
    // With two sums, an addition need not wait for the one before.
    let (vectors, rest) = values.as_chunks();
    let (mut sum, mut other) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for &vector in vectors {
        let x = Lanes(vector).load(simd) - origin;
        (sum, other) = (other, sum + if POWER == 2 { x * x } else { x });
    }
    let mut sum = total((sum + other).into());
    for x in rest.iter().map(|x| x - origin) {
        sum += if POWER == 2 { x * x } else { x };
    }
    sum
}

#[inline(always)]
pub(crate) fn total(Lanes([a, b, c, d, e, f, g, h]): Lanes) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}
