//! The engine with the real kernels.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ndarray::s;

use super::assert_same;
use crate::algorithm::Algorithm;
use crate::kernel::{Auto, Metropolis, Nuts, Slice};
use crate::lanes::SimdLevel;
use crate::moves::{MarkovChain, Move};
use crate::target::builtin::{Component, CorrelatedNormal, Funnel, Mixture};
use crate::target::{Density, Differentiable, Failure};
use crate::{Adapt, Handle, Run, Sampler, Status};

fn assert_reproducible(algorithm: &impl Algorithm) {
    let sampler = Sampler::new(1).chains(19).warmup(30).draws(12);
    let expected = sampler.clone().threads(1).run(algorithm).unwrap();
    for (threads, simd) in [(2, SimdLevel::detect()), (5, *SimdLevel::available().last().unwrap())]
    {
        assert_same(
            &sampler.clone().threads(threads).simd(simd).run(algorithm).unwrap(),
            &expected,
        );
    }
    let sampler = sampler.adapt(Adapt::Independent);
    let all = sampler.run(algorithm).unwrap();
    let some = sampler.first_chain(3).chains(5).run(algorithm).unwrap();
    assert_eq!(some.draws(), all.draws().slice(s![3..8, .., ..]));
}

#[test]
fn threads_simd_levels_and_neighbouring_chains_change_no_draw() {
    let target = CorrelatedNormal::new(3, 0.8);
    assert_reproducible(&Auto::new(&target));
    assert_reproducible(&Metropolis::new(&target));
    assert_reproducible(&Slice::new(&target));
}

#[test]
fn meetings_that_threads_share_change_no_draw() {
    let wide = Differentiable::new(2001, |x, gradient| {
        let common = x.iter().sum::<f64>() / 20.0;
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x - common / 20.0);
        -0.5 * (common * common + x.iter().map(|x| x * x).sum::<f64>())
    });
    let (kernel, sampler) = (Auto::new(&wide), Sampler::new(1).warmup(60).draws(3));
    let expected = sampler.clone().threads(1).run(&kernel).unwrap();
    let slowest = *SimdLevel::available().last().unwrap();
    assert_same(&sampler.threads(24).simd(slowest).run(&kernel).unwrap(), &expected);
}

#[test]
fn each_stored_draw_belongs_to_its_density() {
    let target = Density::new(2, |x| -x[0] * x[0] - x[1].abs());
    let run =
        Sampler::new(0).chains(2).warmup(20).draws(43).thin(2).run(&Slice::new(&target)).unwrap();
    let [lp, first, second] = ["lp__", "x[1]", "x[2]"].map(|name| run.column(name).unwrap());
    assert_eq!(lp, -(&first * &first) - second.mapv(f64::abs));
}

#[test]
fn a_closure_cancelled_in_mid_trajectory_resumes_bit_for_bit() {
    let (calls, folder) = (AtomicU64::new(0), tempfile::tempdir().unwrap());
    let run = |sampler: Sampler, cancel_after: u64| {
        let (handle, cancel_at) = (Handle::new(), calls.load(Relaxed) + cancel_after);
        let target = Differentiable::new(2, |x, gradient| {
            if calls.fetch_add(1, Relaxed) == cancel_at {
                handle.cancel();
            }
            gradient.copy_from_slice(&[-x[0], -4.0 * x[1]]);
            -0.5 * x[0] * x[0] - 2.0 * x[1] * x[1]
        });
        sampler.handle(handle.clone()).run(&Nuts::new(&target)).unwrap()
    };
    let sampler = Sampler::new(2).chains(5).target_ess(300.0).save_warmup(true);
    let saving = sampler.clone().checkpoint_file(folder.path().join("checkpoint"));
    let mut attempts = (0..).map(|_| run(saving.clone(), 400)).enumerate();
    let (stops, resumed) = attempts.find(|(_, run)| run.outcome().status == Status::Done).unwrap();
    assert!(stops >= 3);
    assert_same(&resumed, &run(sampler, u64::MAX / 2));
}

#[track_caller]
fn assert_warned(run: &Run, cause: &str) {
    assert!(
        run.verdict() != crate::diag::Verdict::Converged && run.to_string().contains(cause),
        "{run}"
    );
}

#[test]
fn full_trees_and_slow_energy_are_warned_of() {
    let (sampler, normal) = (Sampler::new(0).chains(8).draws(500), CorrelatedNormal::new(3, 0.5));
    let healthy = sampler.run(&Nuts::new(&normal)).unwrap();
    assert!(healthy.warnings().is_empty(), "{healthy}");
    assert_warned(&sampler.run(&Nuts::new(&normal).max_depth(1)).unwrap(), "tree depth");
    assert_warned(&sampler.run(&Nuts::new(&Funnel::new(30))).unwrap(), "E-BFMI");
}

#[test]
fn two_modes_without_jumps_never_get_a_clean_verdict() {
    let mode = |mean| Component { weight: 0.5, mean, scale: 1.0 };
    let target = Mixture::new(2, [mode(-8.0), mode(8.0)]);
    let starts = || vec![vec![Some(-8.0); 2], vec![Some(8.0); 2]];
    for (seed, chains) in [(0, 2), (1, 16), (2, 80)] {
        let sampler = Sampler::new(seed).chains(chains).max_draws(400);
        assert_warned(&sampler.run(&Nuts::new(&target).starts(starts())).unwrap(), "Not converged");
        assert_warned(
            &sampler.run(&Metropolis::new(&target).starts(starts())).unwrap(),
            "Not converged",
        );
    }
}

#[test]
fn a_centred_funnel_never_gets_a_clean_verdict() {
    let target = Funnel::new(10);
    for seed in 0..2 {
        let sampler = Sampler::new(seed).chains(8).max_draws(500);
        assert_warned(&sampler.run(&Auto::new(&target)).unwrap(), "Not converged");
    }
}

#[test]
fn an_improper_posterior_never_gets_a_clean_verdict() {
    // Only the sum is identified.
    let ridge = Density::new(2, |x| -0.5 * (x[0] + x[1]) * (x[0] + x[1]));
    for (seed, chains) in [(0, 4), (1, 80)] {
        let sampler = Sampler::new(seed).chains(chains).warmup(200).max_draws(1500);
        assert_warned(&sampler.run(&Metropolis::new(&ridge)).unwrap(), "Not converged");
    }
}

#[test]
fn many_chains_shorten_the_wait() {
    let target = CorrelatedNormal::new(2, 0.5);
    let [few, many] = [16, 256].map(|chains| {
        let sampler = Sampler::new(3).chains(chains).target_ess(10_000.0);
        let outcome = sampler.run(&Metropolis::new(&target)).unwrap().outcome().clone();
        assert_eq!(outcome.status, Status::Done);
        outcome.iterations
    });
    assert!(4 * many <= few, "{many} against {few}");
}

#[test]
fn a_library_users_rejections_are_counted_exactly_and_judged_by_their_kind() {
    let sampler = Sampler::new(0).chains(4).warmup(0).draws(500);
    let (calls, starts) = (AtomicU64::new(0), vec![vec![Some(0.0)]]);
    let walled = Density::new(1, |x: &[f64]| {
        if x[0] > 1.0 {
            calls.fetch_add(1, Relaxed);
            return Err(Failure::Reject(format!("{} is too high", x[0])));
        }
        Ok(-0.5 * x[0] * x[0])
    });
    let run = sampler.run(&Metropolis::new(&walled).starts(starts.clone())).unwrap();
    let [rejected] = &run.outcome().rejections[..] else { panic!("{run}") };
    // Each chain calls the density again for a few of its messages.
    let explained = calls.load(Relaxed) - rejected.count;
    assert!(rejected.count > 100 && (4..4 * 20).contains(&explained), "{run}");
    assert!(run.notes().iter().any(|note| note.message.contains("is too high")), "{run}");

    let broken = Density::new(1, |x: &[f64]| if x[0] > 1.0 { f64::NAN } else { -x[0] * x[0] });
    assert_warned(&sampler.run(&Slice::new(&broken).starts(starts)).unwrap(), "density is NaN");
}

#[test]
fn moves_count_their_rejections() {
    let density = |x: &Vec<f64>, gradient: &mut [f64]| {
        gradient[0] = -x[0];
        if x[0] > 1.0 { Err(Failure::Reject("too high".into())) } else { Ok(-0.5 * x[0] * x[0]) }
    };
    let run = |transition: Move<'_, Vec<f64>>| {
        let chain = MarkovChain::new(|_| vec![0.0], transition).record("x", |x| x[0]);
        Sampler::new(0).chains(2).warmup(100).draws(200).run(&chain).unwrap()
    };
    let nuts = run(Move::nuts("x", |x: &mut Vec<f64>| &mut x[..], density));
    assert_warned(&nuts, "too high");
    assert_eq!(nuts.outcome().divergences(), 0);
    let langevin = run(Move::langevin("x", |x: &mut Vec<f64>| &mut x[..], density, 1.0));
    assert!(langevin.notes()[0].message.contains("too high"), "{langevin}");
}
