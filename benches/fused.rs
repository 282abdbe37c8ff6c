//! Compiled models beside the same gradients written by hand as one pass over lanes.
//!
//! The ratio within each pair is what interpreting tiles costs.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion};
use mcmc_engine::lanes::{Lanes, Mask, SimdLevel};
use mcmc_engine::random::{Purpose, Stream};
use mcmc_engine::simd::{Simd, dispatch, f64x8};
use mcmc_engine::target::LaneTarget;
use mcmc_numerics::math::{exp, exp_nonpositive, fma, log};
use mcmc_stan::{Data, Model, Program};

const ROWS: usize = 2048;
const DIM: usize = 5;
/// How many factors between 1 and 2 share a logarithm.
const ROWS_PER_LOG: usize = 64;

const LOGISTIC: &str = "
    data { int N; matrix[N, 5] x; array[N] int hit; }
    parameters { vector[5] beta; }
    model { hit ~ bernoulli_logit(x * beta); }";
const MIXTURE: &str = "
    data { int N; vector[N] y; }
    parameters { vector[2] mean; vector[2] log_sd; real log_odds; }
    model {
      for (n in 1:N) {
        target += log_sum_exp(log_odds + normal_lupdf(y[n] | mean[1], exp(log_sd[1])),
                              normal_lupdf(y[n] | mean[2], exp(log_sd[2])));
      }
    }";

type Point = [Lanes; DIM];
/// The log density and its gradient.
type Gradient = (Lanes, Point);

/// Each row is already multiplied by -1 for a hit, so that its term is -log(1 + exp(row · beta)).
#[inline(always)]
fn logistic<S: Simd>(simd: S, rows: &[[f64; DIM]], beta: &Point) -> Gradient {
    let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    let (mut total, mut slopes) = (zero, [zero; DIM]);
    for rows in rows.chunks(ROWS_PER_LOG) {
        let mut product = one;
        for row in rows {
            let mut eta = zero;
            for (beta, &x) in beta.iter().zip(row) {
                eta = fma(beta.load(simd), x, eta);
            }
            let small = exp_nonpositive(-eta.abs());
            let probability = eta.simd_lt(0.0).select(small, one) / (one + small);
            (product, total) = (product * (one + small), total - eta.max(zero));
            for (slope, &x) in slopes.iter_mut().zip(row) {
                *slope = fma(-probability, x, *slope);
            }
        }
        total -= log(product);
    }
    (total.into(), slopes.map(Lanes::from))
}

#[inline(always)]
fn mixture<S: Simd>(simd: S, y: &[f64], point: &Point) -> Gradient {
    let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    let [mean_a, mean_b, log_sd_a, log_sd_b, log_odds] = point.map(|x| x.load(simd));
    let (inverse_a, inverse_b) = (exp(-log_sd_a), exp(-log_sd_b));
    let (mut total, mut share, mut moments) = (zero, zero, [zero; 4]);
    for rows in y.chunks(ROWS_PER_LOG) {
        let mut product = one;
        for &y in rows {
            let (a, b) = ((y - mean_a) * inverse_a, (y - mean_b) * inverse_b);
            let (log_a, log_b) =
                (fma(a * a, -0.5, log_odds - log_sd_a), fma(b * b, -0.5, -log_sd_b));
            let small = exp_nonpositive(-(log_a - log_b).abs());
            let weight = log_a.simd_lt(log_b).select(small, one) / (one + small);
            (product, total, share) =
                (product * (one + small), total + log_a.max(log_b), share + weight);
            let (pull_a, pull_b) = (weight * a, (one - weight) * b);
            moments = [
                moments[0] + pull_a,
                moments[1] + pull_b,
                fma(pull_a, a, moments[2]),
                fma(pull_b, b, moments[3]),
            ];
        }
        total += log(product);
    }
    let by_log_sd = [moments[2] - share, moments[3] - (y.len() as f64 - share)];
    let slopes =
        [moments[0] * inverse_a, moments[1] * inverse_b, by_log_sd[0], by_log_sd[1], share];
    (total.into(), slopes.map(Lanes::from))
}

pub fn bench(criterion: &mut Criterion) {
    let mut stream = Stream::new(0, 0, Purpose::Shared);
    let x: Vec<[f64; DIM]> = (0..ROWS).map(|_| std::array::from_fn(|_| stream.normal())).collect();
    let y: Vec<f64> = (0..ROWS).map(|_| stream.normal()).collect();
    let signed: Vec<_> = x.iter().zip(&y).map(|(row, y)| row.map(|x| -y.signum() * x)).collect();
    let point: Point = std::array::from_fn(|_| Lanes::from_fn(|_| 0.3 * stream.normal()));
    let mut data = Data::new();
    data.set_array("N", &[], vec![ROWS as f64]);
    data.set_array("x", &[ROWS, DIM], x.concat());
    data.set_array("hit", &[ROWS], y.iter().map(|&y| f64::from(y > 0.0)).collect());
    data.set_array("y", &[ROWS], y.clone());

    let level = SimdLevel::detect();
    let by_hand: [&dyn Fn(&Point) -> Gradient; 2] = [
        &|point| dispatch!(level.level(), simd => logistic(simd, &signed, point)),
        &|point| dispatch!(level.level(), simd => mixture(simd, &y, point)),
    ];
    let mut group = criterion.benchmark_group("fused");
    for ((name, text), by_hand) in
        [("logistic", LOGISTIC), ("mixture", MIXTURE)].into_iter().zip(by_hand)
    {
        let program = Program::parse(text, name).expect("a valid model");
        let model = Model::compile(&program, &data, 0).expect("fitting data");
        let (mut evaluator, mut gradient) = (model.evaluator(level), point);
        evaluator.gradient(&point, Mask::ALL, &mut gradient).expect("no fatal error");
        for (compiled, fused) in gradient.iter().zip(by_hand(&point).1) {
            assert!((compiled[0] - fused[0]).abs() < 1e-8, "the two compute different gradients");
        }
        group.bench_function(BenchmarkId::new(name, "compiled"), |bencher| {
            bencher.iter(|| evaluator.gradient(black_box(&point), Mask::ALL, &mut gradient));
        });
        group.bench_function(BenchmarkId::new(name, "by hand"), |bencher| {
            bencher.iter(|| by_hand(black_box(&point)));
        });
    }
    group.finish();
}
