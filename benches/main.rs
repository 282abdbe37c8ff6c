//! Criterion benchmarks: `cargo bench -p mcmc-benches [-- gradients|fused|kernels|diagnostics|engine]`.

mod diagnostics;
mod engine;
mod fused;
mod gradients;
mod kernels;

use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    gradients::bench(&mut criterion);
    fused::bench(&mut criterion);
    kernels::bench(&mut criterion);
    diagnostics::bench(&mut criterion);
    engine::bench(&mut criterion);
    criterion.final_summary();
}
