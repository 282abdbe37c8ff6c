//! One gradient of a compiled Stan model for a group of chains, at each SIMD level.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use mcmc_engine::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_engine::random::{Purpose, Stream};
use mcmc_engine::target::LaneTarget;
use mcmc_stan::{Data, Model, Program};

const ROWS: usize = 1000;
const PREDICTORS: usize = 5;

const DATA: &str = "data { int N; int K; matrix[N, K] x; vector[N] y; array[N] int hit; }";

/// The shapes that the optimiser treats differently: sums of squares, rows, and a recurrence.
const MODELS: [(&str, &str); 3] = [
    (
        "linear",
        "parameters { vector[K] beta; real<lower=0> sigma; }
         model { y ~ normal(x * beta, sigma); }",
    ),
    ("logistic", "parameters { vector[K] beta; } model { hit ~ bernoulli_logit(x * beta); }"),
    (
        "smoothing",
        "parameters { real<lower=0, upper=1> gain; real<lower=0> sigma; }
         model {
           real level = 0;
           for (n in 1:N) { y[n] ~ normal(level, sigma); level += gain * (y[n] - level); }
         }",
    ),
];

fn data(stream: &mut Stream) -> Data {
    let mut normals = |count| Vec::from_iter((0..count).map(|_| stream.normal()));
    let mut data = Data::new();
    data.set_array("N", &[], vec![ROWS as f64]);
    data.set_array("K", &[], vec![PREDICTORS as f64]);
    data.set_array("x", &[ROWS, PREDICTORS], normals(ROWS * PREDICTORS));
    data.set_array("y", &[ROWS], normals(ROWS));
    data.set_array("hit", &[ROWS], normals(ROWS).iter().map(|&z| f64::from(z > 0.0)).collect());
    data
}

pub fn bench(criterion: &mut Criterion) {
    let mut stream = Stream::new(0, 0, Purpose::Shared);
    let data = data(&mut stream);
    let mut group = criterion.benchmark_group("gradients");
    group.throughput(Throughput::Elements(LANES as u64));
    for (name, text) in MODELS {
        let program = Program::parse(&format!("{DATA} {text}"), name).expect("a valid model");
        let model = Model::compile(&program, &data, 0).expect("fitting data");
        let point = Vec::from_iter((0..model.dim()).map(|_| Lanes::from_fn(|_| stream.normal())));
        let mut gradient = point.clone();
        for simd in SimdLevel::available() {
            let mut evaluator = model.evaluator(simd);
            group.bench_function(BenchmarkId::new(name, simd), |bencher| {
                bencher.iter(|| evaluator.gradient(black_box(&point), Mask::ALL, &mut gradient));
            });
        }
    }
    group.finish();
}
