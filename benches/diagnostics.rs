//! The diagnostics of one variable, for chains that mix quickly and slowly.

use criterion::{BenchmarkId, Criterion, Throughput};
use mcmc_engine::diag::{Summary, ess_bulk, rhat};
use mcmc_engine::ndarray::Array2;
use mcmc_engine::random::{Purpose, Stream};

pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("diagnostics");
    for (length, correlation) in [(250, 0.0), (10_000, 0.99)] {
        let (mut stream, mut x) = (Stream::new(0, 0, Purpose::Shared), 0.0);
        let draws = Array2::from_shape_simple_fn((16, length), || {
            x = correlation * x + stream.normal();
            x
        });
        let id = |name| BenchmarkId::new(name, length);
        group.throughput(Throughput::Elements(draws.len() as u64));
        group.bench_function(id("rhat"), |bencher| bencher.iter(|| rhat(draws.view())));
        group.bench_function(id("ess_bulk"), |bencher| bencher.iter(|| ess_bulk(draws.view())));
        group.bench_function(id("summary"), |bencher| {
            bencher.iter(|| Summary::new("x", draws.view(), None));
        });
    }
    group.finish();
}
