//! The draws depend on the seed and the settings alone, and making them allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use super::{run, with_warmup};
use crate::algorithm::{Adapt, Algorithm, SerialRun, Setup, sample_serially};
use crate::kernel::{Auto, Ensemble, Hmc, MetricKind, Metropolis, Nuts, Slice, Tempering};
use crate::lanes::SimdLevel;
use crate::random::Stream;
use crate::target::builtin::{CorrelatedNormal, Funnel};
use crate::target::{Failure, Target, Variable};

/// Calls a generic check with each kernel.
macro_rules! for_each_kernel {
    ($check:ident, $target:expr) => {{
        let target = $target;
        $check(&Nuts::new(&target));
        $check(&Nuts::new(&target).metric(MetricKind::LowRank).target_accept(0.98));
        $check(&Hmc::new(&target).metric(MetricKind::Dense));
        $check(&Auto::new(&target));
        $check(&Metropolis::new(&target));
        $check(&Ensemble::new(&target));
        $check(&Slice::new(&target));
    }};
}

fn bits(run: &SerialRun, chains: std::ops::Range<usize>) -> Vec<u64> {
    let values = run.draws.iter().flat_map(|column| column[chains.clone()].iter().flatten());
    values.map(|value| value.to_bits()).collect()
}

#[test]
fn every_simd_level_gives_the_same_bits() {
    fn check(algorithm: &impl Algorithm) {
        let at = |simd| {
            bits(&run(algorithm, &Setup { simd, ..with_warmup(Setup::new(5, 19), 60) }, 20), 0..19)
        };
        let runs: Vec<_> = SimdLevel::available().into_iter().map(at).collect();
        assert!(runs.iter().all(|run| *run == runs[0]));
    }
    for_each_kernel!(check, Funnel::new(5).scale(1.0));
    check(&Tempering::new(&Funnel::new(5).scale(1.0)));
}

#[test]
fn pauses_and_restores_change_nothing() {
    fn check(algorithm: &impl Algorithm) {
        for setup in [
            Setup::new(6, 11),
            Setup { adapt: Adapt::Independent, ..with_warmup(Setup::new(6, 11), 70) },
        ] {
            let unbroken = run(algorithm, &setup, 100);
            let broken = sample_serially(algorithm, &setup, 100, Some(5)).unwrap();
            assert!(bits(&unbroken, 0..11) == bits(&broken, 0..11));
            assert_eq!(unbroken.tuning, broken.tuning);
            assert_eq!(unbroken.sampling_evaluations, broken.sampling_evaluations);
        }
    }
    for_each_kernel!(check, Funnel::new(3).scale(1.5));
}

#[test]
fn an_independent_chain_ignores_its_neighbours() {
    fn check(algorithm: &impl Algorithm) {
        let among = |chains| {
            let setup =
                Setup { adapt: Adapt::Independent, chains, ..with_warmup(Setup::new(7, 1), 200) };
            run(algorithm, &setup, 30)
        };
        assert!(bits(&among(0..19), 5..10) == bits(&among(5..10), 0..5));
        assert!(bits(&among(0..8), 3..4) == bits(&among(3..4), 0..1));
    }
    for_each_kernel!(check, CorrelatedNormal::new(6, 0.9));
}

/// A standard normal, perhaps with a random output.
#[derive(Clone)]
struct Noisy(bool);

impl Target for Noisy {
    const HAS_GRADIENT: bool = true;

    fn parameters(&self) -> Vec<Variable> {
        vec![Variable::scalar("x")]
    }

    fn log_density(&mut self, point: &[f64]) -> Result<f64, Failure> {
        Ok(-point[0] * point[0] / 2.0)
    }

    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        gradient[0] = -point[0];
        self.log_density(point)
    }

    fn derived(&self) -> Vec<Variable> {
        self.0.then(|| Variable::scalar("noise")).into_iter().collect()
    }

    fn derive(&mut self, _: &[f64], stream: &mut Stream, out: &mut [f64]) -> Result<(), Failure> {
        out[0] = stream.normal();
        Ok(())
    }
}

#[test]
fn random_outputs_differ_between_chains_and_leave_the_draws_alone() {
    let [plain, noisy] =
        [false, true].map(|noise| run(&Nuts::new(&Noisy(noise)), &Setup::new(8, 2), 20));
    assert_eq!(plain.column("x"), noisy.column("x"));
    let noise = noisy.column("noise").unwrap();
    assert!(noise[0].iter().all(|value| !noise[1].contains(value)));
}

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the ones that `System` asks for.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from `System.alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn iterations_allocate_nothing() {
    fn check(algorithm: &impl Algorithm) {
        let allocations = |draws| {
            let before = ALLOCATIONS.get();
            run(algorithm, &Setup::new(9, 8), draws);
            ALLOCATIONS.get() - before
        };
        let (few, many) = (allocations(100), allocations(2100));
        // A tree that is deeper than all before it adds a level to the stack, ten times at most.
        assert!(few > 0 && many <= few + 10, "{few} and {many}");
    }
    for_each_kernel!(check, CorrelatedNormal::new(4, 0.5));
}
