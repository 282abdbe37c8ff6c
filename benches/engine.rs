//! Whole runs, warm-up and the start of threads included, over chains and threads.

use criterion::{BenchmarkId, Criterion, Throughput};
use mcmc_engine::kernel::Nuts;
use mcmc_engine::target::builtin::CorrelatedNormal;
use mcmc_engine::{Discard, Sampler};

const DRAWS: u64 = 250;

pub fn bench(criterion: &mut Criterion) {
    let target = CorrelatedNormal::new(10, 0.5);
    let kernel = Nuts::new(&target);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut group = criterion.benchmark_group("engine");
    group.bench_function("empty run", |bencher| {
        let sampler = Sampler::new(0).warmup(0).draws(0);
        bencher.iter(|| sampler.run_into(&kernel, &mut Discard).expect("a healthy target"));
    });
    group.bench_function("until converged", |bencher| {
        bencher.iter(|| Sampler::new(0).run(&kernel).expect("a healthy target"));
    });
    for chains in [16, 64, 256] {
        group.throughput(Throughput::Elements(chains * DRAWS));
        for threads in (0..=cores.ilog2()).map(|power| 1 << power) {
            let sampler = Sampler::new(0).chains(chains).threads(threads).draws(DRAWS);
            group.bench_function(
                BenchmarkId::new(format!("{chains} chains"), threads),
                |bencher| {
                    bencher.iter(|| {
                        sampler.run_into(&kernel, &mut Discard).expect("a healthy target")
                    });
                },
            );
        }
    }
    group.finish();
}
