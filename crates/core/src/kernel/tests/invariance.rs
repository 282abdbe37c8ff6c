//! One harness for all kernels: expectations must match exact ones within the Monte Carlo error,
//! which is measured between independent chains.

use std::ops::Range;

use mcmc_numerics::linear::mean;

use super::warped::Warped;
use super::{run, z_score};
use crate::algorithm::{
    Adapt, Algorithm, AlgorithmError, Choice, DrawLayout, Evaluations, Group, SerialRun, Setup,
    Stretch, Tuning, decode, encode,
};
use crate::internal::{Limits, NutsBlock};
use crate::kernel::start::Starts;
use crate::kernel::{Auto, Ensemble, Hmc, MetricKind, Metropolis, Nuts, Slice, Tempering};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::{Purpose, Stream};
use crate::target::builtin::{Banana, Component, CorrelatedNormal, Funnel, Mixture};
use crate::target::{Differentiable, Evaluator, Fault, LaneTarget, Variable};

const CHAINS: u64 = 32;
/// Student's t with 31 degrees of freedom passes this once in 45,000 times.
const LIMIT: f64 = 5.0;

type Moment = (fn(f64, f64) -> f64, f64);

/// Targets, each with exact expectations of functions of its first two coordinates.
fn cases() -> Vec<(Box<dyn LaneTarget>, Vec<Moment>)> {
    let parts = [(1.0, -1.0, 0.8), (3.0, 0.5, 1.0)];
    let parts = parts.map(|(weight, mean, scale)| Component { weight, mean, scale });
    let half_normal = Differentiable::new(2, |x: &[f64], gradient: &mut [f64]| {
        gradient.copy_from_slice(&[-x[0], -x[1] / 100.0]);
        if x[0] > 0.0 { -x[0] * x[0] / 2.0 - x[1] * x[1] / 200.0 } else { f64::NAN }
    });
    let beyond_two: Moment = (|x, _| f64::from(x.abs() > 2.0), 0.045_500_263_896_358_4);
    vec![
        (
            Box::new(CorrelatedNormal::new(4, 0.9)),
            vec![(|x, _| x, 0.0), (|_, y| y * y, 1.0), (|x, y| x * y, 0.9), beyond_two],
        ),
        (
            Box::new(Banana::new(0.3)),
            vec![(|_, y| y, 0.0), (|_, y| y * y, 1.18), (|x, y| x * x * y, 0.6), beyond_two],
        ),
        (
            Box::new(Funnel::new(3).scale(0.7)),
            vec![(|v, _| v, 0.0), (|v, _| v * v, 0.49), (|v, y| y * y * libm::exp(-v), 1.0)],
        ),
        (
            Box::new(Mixture::new(2, parts)),
            vec![(|x, _| x, 0.125), (|x, _| x * x, 1.3475), (|x, y| x * y, 0.4375)],
        ),
        (
            Box::new(half_normal),
            vec![(|x, _| x, 0.797_884_560_802_865_4), (|_, y| y * y, 100.0), beyond_two],
        ),
    ]
}

fn worst_error(run: &SerialRun, moments: &[Moment]) -> f64 {
    let chains = || run.column("x[1]").unwrap().iter().zip(run.column("x[2]").unwrap());
    let error = |(function, exact): &Moment| {
        let estimate =
            |(x, y): (&Vec<f64>, &Vec<f64>)| mean(x.iter().zip(y).map(|(&x, &y)| function(x, y)));
        z_score(&chains().map(estimate).collect::<Vec<_>>(), *exact)
    };
    moments.iter().map(error).max_by(f64::total_cmp).unwrap()
}

fn errors(sample: impl Fn(&dyn LaneTarget, &Setup) -> SerialRun) -> Vec<f64> {
    let setup = Setup::new(1, CHAINS);
    cases()
        .iter()
        .map(|(target, moments)| worst_error(&sample(&**target, &setup), moments))
        .collect()
}

#[track_caller]
fn assert_invariant(sample: impl Fn(&dyn LaneTarget, &Setup) -> SerialRun) {
    let errors = errors(sample);
    assert!(errors.iter().all(|&error| error < LIMIT), "off by {errors:.1?} standard errors");
}

#[test]
fn nuts_is_invariant() {
    assert_invariant(|target, setup| run(&Nuts::new(target), setup, 1500));
}

#[test]
fn nuts_is_invariant_with_deep_and_cut_trees() {
    assert_invariant(|target, setup| {
        run(&Nuts::new(target).metric(MetricKind::Diagonal).step_size(0.2).max_depth(4), setup, 600)
    });
}

#[test]
fn hmc_is_invariant() {
    assert_invariant(|target, setup| run(&Hmc::new(target), setup, 1500));
}

#[test]
fn hmc_is_invariant_with_a_tuning_for_each_chain() {
    assert_invariant(|target, setup| {
        let setup = Setup { adapt: Adapt::Independent, warmup: Some(150), ..setup.clone() };
        run(&Hmc::new(target), &setup, 800)
    });
}

#[test]
fn the_automatic_choice_is_invariant() {
    assert_invariant(|target, setup| run(&Auto::new(target), setup, 1000));
}

#[test]
fn whitened_chains_are_invariant() {
    assert_invariant(|target, setup| {
        let run = run(&Auto::new(&Warped(target)), setup, 1000);
        assert_eq!(run.tuning.choices["whitening"], Choice::Text(Warped::NAME.into()));
        run
    });
}

#[test]
fn metropolis_is_invariant() {
    assert_invariant(|target, setup| run(&Metropolis::new(target), setup, 5000));
}

#[test]
fn the_ensemble_is_invariant() {
    assert_invariant(|target, setup| run(&Ensemble::new(target), setup, 3000));
}

#[test]
fn the_ensemble_is_invariant_with_poor_proposals() {
    let alone = Setup { adapt: Adapt::Independent, warmup: Some(90), ..Setup::new(1, CHAINS) };
    assert_invariant(|target, _| run(&Ensemble::new(target), &alone, 10_000));
}

#[test]
fn slice_sampling_is_invariant() {
    assert_invariant(|target, setup| run(&Slice::new(target), setup, 1500));
}

#[test]
fn tempering_is_invariant() {
    assert_invariant(|target, setup| run(&Tempering::new(target), setup, 600));
}

/// A target that keeps its gradient to itself.
struct Opaque<'t>(&'t dyn LaneTarget);

impl LaneTarget for Opaque<'_> {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn variables(&self) -> Vec<Variable> {
        self.0.variables()
    }

    fn evaluator(&self, simd: SimdLevel) -> Box<dyn Evaluator + '_> {
        self.0.evaluator(simd)
    }

    fn has_gradient(&self) -> bool {
        false
    }
}

#[test]
fn tempering_is_invariant_with_slices() {
    assert_invariant(|target, setup| run(&Tempering::new(&Opaque(target)), setup, 600));
}

#[test]
fn a_nuts_block_is_invariant_between_other_updates() {
    assert_invariant(|target, setup| run(&Sweep { target, corrected: true }, setup, 600));
}

#[test]
fn a_kernel_without_its_hastings_ratio_fails() {
    let errors = errors(|target, setup| run(&Sweep { target, corrected: false }, setup, 600));
    assert!(errors.iter().any(|&error| error > 2.0 * LIMIT), "{errors:.1?}");
}

#[test]
fn a_million_draws_of_a_correlated_pair_have_the_right_covariance() {
    let target = CorrelatedNormal::new(2, 0.95);
    let nuts = Nuts::new(&target).metric(MetricKind::Diagonal);
    let run = run(&nuts, &Setup::new(2, CHAINS), 1_000_000 / CHAINS);
    let error =
        worst_error(&run, &[(|x, _| x * x, 1.0), (|_, y| y * y, 1.0), (|x, y| x * y, 0.95)]);
    assert!(error < LIMIT, "{error}");
}

/// Two standard deviations down a funnel, where steps must be twenty times shorter than at its centre.
const NECK: Moment = (|v, _| f64::from(v < -6.0), 0.022_750_131_948_179_2);

#[test]
fn tuned_kernels_find_the_mass_in_a_funnels_neck() {
    let (target, setup) = (Funnel::new(3), Setup::new(4, CHAINS));
    for run in [run(&Nuts::new(&target), &setup, 3000), run(&Auto::new(&target), &setup, 3000)] {
        let error = worst_error(&run, &[NECK, (|v, _| v * v, 9.0)]);
        assert!(error < LIMIT, "{error}");
    }
}

#[test]
fn a_chain_with_packed_coordinates_finds_the_neck_too() {
    let funnel = Differentiable::new(2, |x: &[f64], gradient: &mut [f64]| {
        let precision = libm::exp(-x[0]);
        let half_square = x[1] * x[1] * precision / 2.0;
        gradient.copy_from_slice(&[half_square - 0.5 - x[0] / 9.0, -x[1] * precision]);
        -half_square - x[0] / 2.0 - x[0] * x[0] / 18.0
    });
    let run = run(&Auto::new(&funnel), &Setup::new(5, CHAINS), 2000);
    let error = worst_error(&run, &[NECK, (|v, _| v * v, 9.0)]);
    assert!(error < LIMIT, "{error}");
}

/// NUTS, and then a proposal that multiplies the first coordinate.
#[derive(Clone, Copy)]
struct Sweep<'t> {
    target: &'t dyn LaneTarget,
    corrected: bool,
}

const SWEEP_WARMUP: u64 = 150;

struct SweepGroup<'t> {
    corrected: bool,
    evaluator: Box<dyn Evaluator + 't>,
    state: (Vec<Lanes>, [Stream; LANES], NutsBlock),
}

impl Sweep<'_> {
    fn group(&self, state: (Vec<Lanes>, [Stream; LANES], NutsBlock)) -> SweepGroup<'_> {
        SweepGroup {
            corrected: self.corrected,
            evaluator: self.target.evaluator(SimdLevel::detect()),
            state,
        }
    }
}

impl Algorithm for Sweep<'_> {
    type Shared = Option<u64>;
    type Report = ();
    type Group<'a>
        = SweepGroup<'a>
    where
        Self: 'a;

    fn layout(&self) -> DrawLayout {
        DrawLayout::new(LANES, Vec::new(), self.target.variables())
    }

    fn plan(&self, _: &Setup) -> Result<Option<u64>, AlgorithmError> {
        Ok(Some(SWEEP_WARMUP))
    }

    fn start(
        &self,
        setup: &Setup,
        _: &Option<u64>,
        chains: Range<u64>,
    ) -> Result<SweepGroup<'_>, AlgorithmError> {
        let streams = Stream::group(setup.seed, chains.start, Purpose::Kernel);
        let mut evaluator = self.target.evaluator(setup.simd);
        let position = Starts::default().search(self.target, setup, &chains).find(
            &mut *evaluator,
            Mask::ALL,
            true,
        )?;
        Ok(self.group((
            position,
            streams,
            NutsBlock::new(self.target.dim(), SWEEP_WARMUP, Limits::default()),
        )))
    }

    fn restore(
        &self,
        _: &Setup,
        _: &Option<u64>,
        _: Range<u64>,
        saved: &[u8],
    ) -> Result<SweepGroup<'_>, AlgorithmError> {
        Ok(self.group(decode(saved)?))
    }

    fn window(&self, shared: &Option<u64>) -> Option<u64> {
        *shared
    }

    fn meet(&self, _: &Setup, shared: &mut Option<u64>, _: Vec<()>) {
        *shared = None;
    }

    fn tuning(&self, _: &Option<u64>) -> Tuning {
        Tuning::new("sweep")
    }
}

impl Group for SweepGroup<'_> {
    type Shared = Option<u64>;
    type Report = ();

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        let (position, streams, block) = &mut self.state;
        while stretch.begin_all() {
            let moved = block.transition(
                SimdLevel::detect(),
                &mut *self.evaluator,
                position,
                Mask::ALL,
                streams,
            )?;
            let (before, log_factor) = (position[0], Lanes::from_fn(|lane| streams[lane].normal()));
            position[0] = Lanes::from_fn(|lane| before[lane] * libm::exp(log_factor[lane]));
            let proposed = self.evaluator.log_density(position, Mask::ALL)?;
            for (lane, stream) in streams.iter_mut().enumerate() {
                let hastings = if self.corrected { log_factor[lane] } else { 0.0 };
                let accept =
                    stream.exponential() > moved.log_density[lane] - proposed[lane] - hastings;
                position[0][lane] = if accept { position[0][lane] } else { before[lane] };
            }
            if let Some(row) = stretch.finish_all(&[]) {
                stretch.set_outputs(row, position);
            }
        }
        Ok(())
    }

    fn reports(&self) -> Vec<()> {
        vec![(); LANES]
    }

    fn apply(&mut self, _: &Option<u64>) -> Result<(), Fault> {
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.state)
    }

    fn evaluations(&self) -> Evaluations {
        Evaluations::default()
    }
}

#[test]
fn a_restored_nuts_block_goes_on_as_before() {
    let (sweep, setup) = (Sweep { target: &Banana::new(0.5), corrected: true }, Setup::new(3, 8));
    let restored = crate::algorithm::sample_serially(&sweep, &setup, 20, Some(7)).unwrap();
    assert_eq!(restored.draws, run(&sweep, &setup, 20).draws);
}
