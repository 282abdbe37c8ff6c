//! Tempering weighs modes that no other kernel crosses between, and finds the evidence.

use super::{chain_means, run, z_score};
use crate::algorithm::{Algorithm, Choice, SerialRun, Setup, sample_serially};
use crate::kernel::{LadderSummary, Tempering};
use crate::lanes::SimdLevel;
use crate::random::Stream;
use crate::target::builtin::{Component, Mixture};
use crate::target::{Density, Differentiable, Evaluator, LaneTarget, Variable};

/// A quarter of the mass at (-4, -4) with a deviation of 0.1, and the rest at (5, 5) with 0.5. All
/// of it is e^7.
fn two_modes(x: &[f64], gradient: &mut [f64]) -> f64 {
    let parts =
        [(0.25, -4.0, 0.1), (0.75, 5.0, 0.5)].map(|(weight, mean, scale): (f64, f64, f64)| {
            let squares: f64 = x.iter().map(|x| (x - mean) * (x - mean)).sum();
            let variance = scale * scale;
            let height = libm::log(weight / (std::f64::consts::TAU * variance));
            (height - squares / (2.0 * variance), mean, variance)
        });
    // The modes do not overlap.
    let (log_density, mean, variance) = parts[usize::from(parts[1].0 > parts[0].0)];
    gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = (mean - x) / variance);
    log_density + 7.0
}

/// A target that says that its prior is normal, with a deviation of 4.
struct WithPrior<T>(T);

impl<T: LaneTarget> LaneTarget for WithPrior<T> {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn variables(&self) -> Vec<Variable> {
        self.0.variables()
    }

    fn evaluator(&self, simd: SimdLevel) -> Box<dyn Evaluator + '_> {
        self.0.evaluator(simd)
    }

    fn draw_from_prior(&self, stream: &mut Stream, point: &mut [f64]) -> bool {
        point.fill_with(|| 4.0 * stream.normal());
        true
    }

    fn log_prior(&self, point: &[f64], gradient: &mut [f64]) -> Option<f64> {
        gradient.iter_mut().zip(point).for_each(|(slope, x)| *slope = -x / 16.0);
        let constant = libm::log(16.0 * std::f64::consts::TAU) / 2.0;
        Some(point.iter().map(|x| -x * x / 32.0 - constant).sum())
    }
}

fn summary(kernel: &Tempering<'_>, run: &SerialRun) -> LadderSummary {
    let statistics = kernel.layout().statistics;
    let totals = |name: &str| {
        let index = statistics.iter().position(|known| known.name == name)?;
        Some(run.tallies.iter().map(|chain| chain[index]).collect())
    };
    LadderSummary::new(totals).unwrap()
}

#[track_caller]
fn assert_weighs(target: &dyn LaneTarget, explorer: &str, reference: &str) {
    let kernel = Tempering::new(target);
    // About one replica in 25 arrives in the narrow mode, so each chain needs a hundred and more.
    let run = run(&kernel, &Setup::new(1, 16), 3000);
    assert_eq!(run.tuning.choices["explorer"], Choice::Text(explorer.into()));
    assert_eq!(run.tuning.choices["reference"], Choice::Text(reference.into()));
    let shares = chain_means(&run, "x[1]", |x| f64::from(x < 0.0));
    assert!(z_score(&shares, 0.25) < 5.0 && shares.iter().all(|&x| x > 0.0), "{shares:?}");
    assert_eq!(chain_means(&run, "mode__", |mode| mode - 1.0), shares);
    let ladder = summary(&kernel, &run);
    assert!((ladder.log_evidence - 7.0).abs() < 5.0 * ladder.mcse, "{ladder:?}");
    assert!(ladder.mcse < 0.1 && ladder.notice().is_note, "{ladder:?}");
}

#[test]
fn far_modes_get_their_shares_and_the_evidence_is_right() {
    let smooth = Differentiable::new(2, two_modes);
    assert_weighs(&Density::new(2, |x| two_modes(x, &mut [])), "slice", "logistic");
    assert_weighs(&smooth, "nuts", "logistic");
    assert_weighs(&WithPrior(smooth), "nuts", "prior");
}

#[test]
fn a_spike_that_no_rung_leads_into_gets_its_share() {
    let parts = [(0.9, 1.0), (0.1, 0.05)];
    let target =
        Mixture::new(10, parts.map(|(weight, scale)| Component { weight, mean: 0.0, scale }));
    let kernel = Tempering::new(&target);
    let (setup, draws) = (Setup::new(1, 16), 500);
    let run = run(&kernel, &setup, draws);
    let (shares, squares) =
        (chain_means(&run, "mode__", |x| x - 1.0), chain_means(&run, "x[1]", |x| x * x));
    assert!(z_score(&shares, 0.1) < 5.0 && z_score(&squares, 0.90025) < 5.0, "{shares:?}");
    assert!(run.tuning.notices.iter().all(|notice| notice.is_note), "{:?}", run.tuning.notices);
    assert!(run.draws == sample_serially(&kernel, &setup, draws, Some(37)).unwrap().draws);
}

#[test]
fn one_curved_mode_is_not_divided() {
    let banana = Density::new(2, |x| -x[0] * x[0] / 2.0 - 2.0 * libm::pow(x[1] - x[0] * x[0], 2.0));
    let run = run(&Tempering::new(&banana), &Setup::new(1, 16), 10);
    assert!(!run.tuning.choices.contains_key("mode_shares"), "{:?}", run.tuning);
}

#[test]
fn the_reference_widens_to_a_far_posterior_and_may_overhang_its_support() {
    let far = Density::new(1, |x| if x[0] > 1000.0 { 1000.0 - x[0] } else { f64::NAN });
    let kernel = Tempering::new(&far).starts(vec![vec![Some(1005.0)]]);
    let ladder = summary(&kernel, &run(&kernel, &Setup::new(2, 32), 1000));
    assert!(ladder.log_evidence.abs() < 5.0 * ladder.mcse && ladder.mcse < 0.1, "{ladder:?}");
}

#[test]
fn a_short_run_warns_of_its_few_round_trips() {
    let target = Differentiable::new(2, two_modes);
    let kernel = Tempering::new(&target);
    for warmup in [0, 1, 33] {
        let run = run(&kernel, &super::with_warmup(Setup::new(3, 2), warmup), 10);
        assert_eq!(run.warmup, warmup);
        assert_eq!(summary(&kernel, &run).notice().code, "few_round_trips");
    }
}

#[test]
fn restored_ladders_go_on_as_before() {
    let (plain, smooth) =
        (Density::new(2, |x| two_modes(x, &mut [])), WithPrior(Differentiable::new(2, two_modes)));
    for kernel in [Tempering::new(&plain), Tempering::new(&smooth)] {
        let setup = Setup::new(4, 11);
        let (whole, broken) =
            (run(&kernel, &setup, 40), sample_serially(&kernel, &setup, 40, Some(7)).unwrap());
        assert!(whole.draws == broken.draws && whole.tallies == broken.tallies);
    }
}
