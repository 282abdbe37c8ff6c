//! Iterations of each kernel after warm-up, for one group of chains on a cheap target.

use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput};
use mcmc_engine::algorithm::Algorithm;
use mcmc_engine::kernel::{Hmc, Metropolis, Nuts, Slice};
use mcmc_engine::lanes::LANES;
use mcmc_engine::target::builtin::CorrelatedNormal;
use mcmc_engine::{Discard, Sampler};

pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("kernels");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(LANES as u64));
    for dim in [10, 100] {
        let target = CorrelatedNormal::new(dim, 0.5);
        iterate(&mut group, BenchmarkId::new("nuts", dim), &Nuts::new(&target));
        iterate(&mut group, BenchmarkId::new("hmc", dim), &Hmc::new(&target));
        iterate(&mut group, BenchmarkId::new("metropolis", dim), &Metropolis::new(&target));
        iterate(&mut group, BenchmarkId::new("slice", dim), &Slice::new(&target));
    }
    group.finish();
}

fn iterate(group: &mut BenchmarkGroup<'_, WallTime>, id: BenchmarkId, kernel: &impl Algorithm) {
    group.bench_function(id, |bencher| {
        bencher.iter_custom(|iterations| {
            let sampler =
                Sampler::new(0).chains(LANES as u64).threads(1).warmup(200).draws(iterations);
            let outcome = sampler.run_into(kernel, &mut Discard).expect("a healthy target");
            Duration::from_secs_f64(outcome.seconds.sampling)
        });
    });
}
