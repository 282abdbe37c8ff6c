//! Many points at once, and derived outputs.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use mcmc::*;

use crate::{density, normal, sample};

/// The context keeps the most points that came at once.
unsafe extern "C" fn many(
    context: *mut c_void,
    count: i64,
    points: *const f64,
    lp: *mut f64,
    gradients: *mut f64,
) -> i32 {
    // SAFETY: the pointers are as `ManyFn` promises, and the context is the test's.
    unsafe {
        (*context.cast::<AtomicI64>()).fetch_max(count, Relaxed);
        for at in 0..count as usize {
            let gradient = if gradients.is_null() { gradients } else { gradients.add(2 * at) };
            normal(null_mut(), points.add(2 * at), lp.add(at), gradient);
        }
    }
    0
}

#[test]
fn many_points_at_once_give_the_draws_of_one_at_a_time() {
    for kernel in [MCMC_NUTS, MCMC_MH] {
        let most = AtomicI64::new(0);
        let context = (&raw const most).cast_mut().cast();
        let together = Density { evaluate: None, evaluate_many: Some(many), context, ..density() };
        let options = Options { kernel, chains: 11, draws: 50, ..Options::default() };
        assert_eq!(sample(together, options).draws(c"b"), sample(density(), options).draws(c"b"));
        assert_eq!(most.load(Relaxed), 8);
    }
}

#[test]
fn derived_outputs_are_stored_with_their_draws() {
    unsafe extern "C" fn derive(_: *mut c_void, x: *const f64, seed: u64, out: *mut f64) -> i32 {
        // SAFETY: the pointers are as `DeriveFn` promises.
        unsafe { out.cast::<[f64; 2]>().write([*x + *x.add(1), seed as f64]) };
        0
    }
    let names = c"sum, seed, unset".as_ptr();
    let density = Density { derive: Some(derive), derived_names: names, ..density() };
    let options = Options { chains: 3, draws: 40, ..Options::default() };
    let run = sample(density, options);
    let sums: Vec<f64> = run.draws(c"a").iter().zip(run.draws(c"b")).map(|(a, b)| a + b).collect();
    assert_eq!((run.draws(c"sum"), run.info().scalars), (&sums[..], 5));
    assert!(run.draws(c"unset").iter().all(|value| value.is_nan()));

    let seeds = run.draws(c"seed");
    assert_eq!(seeds.iter().map(|seed| seed.to_bits()).collect::<BTreeSet<_>>().len(), 120);
    assert_eq!(seeds, sample(density, Options { threads: 1, ..options }).draws(c"seed"));
}

#[test]
fn declared_parameters_are_in_their_own_units_and_derive_without_further_calls() {
    /// Three successes in three trials. The context counts the calls.
    unsafe extern "C" fn coin(
        calls: *mut c_void,
        p: *const f64,
        lp: *mut f64,
        _: *mut f64,
        out: *mut f64,
    ) -> i32 {
        // SAFETY: the pointers are as `DerivingFn` promises, and the context is the test's.
        unsafe {
            (*calls.cast::<AtomicI64>()).fetch_add(1, Relaxed);
            (*lp, *out) = (3.0 * log(*p), 1.0 - *p);
            i32::from(*p <= 0.0 || *p >= 1.0)
        }
    }
    fn log(x: f64) -> f64 {
        #[allow(clippy::disallowed_methods, reason = "no test compares its bits")]
        x.ln()
    }
    let p = Parameter {
        name: c"p".as_ptr(),
        lower: 0.0,
        upper: 1.0,
        prior: MCMC_UNIFORM,
        mean: 0.0,
        sd: 0.0,
        has_reference: 0,
        reference: 0.0,
    };
    let calls = AtomicI64::new(0);
    let density = Density {
        dim: 1,
        parameters: &raw const p,
        evaluate_deriving: Some(coin),
        derived_names: c"q".as_ptr(),
        context: (&raw const calls).cast_mut().cast(),
        ..Density::default()
    };
    let run = sample(density, Options::default());
    run.assert_mean(0, 0.8);
    assert!(run.draws(c"p").iter().zip(run.draws(c"q")).all(|(p, q)| 1.0 - p == *q));
    assert!(calls.load(Relaxed) <= run.info().evaluations);

    let mut evidence = Evidence::default();
    // SAFETY: the run and the density's context are alive.
    let status = unsafe { mcmc_run_density_evidence(run.2, &density, 1, 1, &mut evidence) };
    assert_eq!((status, evidence.warnings), (MCMC_OK, 0));
    assert!((evidence.log_evidence - log(0.25)).abs() < 4.5 * evidence.mcse);

    let outside = sample(Density { starts: &1.5, start_count: 1, ..density }, Options::default());
    assert!(outside.0 == MCMC_BAD_INPUT && outside.1.contains("bounds of `p`"), "{}", outside.1);
}
