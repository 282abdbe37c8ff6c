//! Running until converged.

use std::time::Duration;

use ndarray::Array3;

use super::toy::Toy;
use super::{Checkpoints, assert_same};
use crate::diag::{Criteria, Shortfall};
use crate::kernel::Slice;
use crate::target::Density;
use crate::{Batch, Handle, Memory, Plan, Run, Sampler, Sink, SinkError, Status};

/// Counts the values that checks read back, and calls its hook before each read.
#[derive(Default)]
pub struct Metered<'a>(pub Memory, pub usize, pub Option<&'a (dyn Fn() + Sync)>);

impl Sink for Metered<'_> {
    fn begin(&mut self, plan: &Plan, marks: &[Vec<u8>]) -> Result<(), SinkError> {
        self.0.begin(plan, marks)
    }

    fn draws(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        self.0.draws(batch)
    }

    fn can_read(&self) -> bool {
        true
    }

    fn read(&mut self, columns: &[usize]) -> Result<Array3<f64>, SinkError> {
        self.2.iter().for_each(|hook| hook());
        self.0.read(columns).inspect(|values| self.1 += values.len())
    }

    fn commit(&mut self, sync: bool) -> Result<Vec<u8>, SinkError> {
        self.0.commit(sync)
    }
}

fn run_capped(toy: &Toy<'_>) -> Run {
    Sampler::new(1).max_draws(3000).run(toy).unwrap()
}

#[test]
fn a_run_ends_soon_after_the_criteria_are_met_whatever_the_threads() {
    let (toy, sampler) = (Toy::new(8, 0.9), Sampler::new(1).target_ess(3000.0));
    let run = sampler.clone().threads(1).run(&toy).unwrap();
    assert_same(&sampler.threads(3).run(&toy).unwrap(), &run);
    assert_eq!(run.outcome().status, Status::Done);
    let criteria = Criteria::new(3000.0);
    assert!(run.summary().iter().all(|summary| criteria.shortfall(summary).is_none()));
    // The autocorrelation time is 19, and checks are at most a quarter apart.
    let needed = 3000.0 * 19.0 / 16.0;
    assert!((0.8..1.5).contains(&(run.outcome().iterations as f64 / needed)));
}

#[test]
fn the_screen_spares_most_exact_checks() {
    let toy = Toy::new(8, 0.9);
    let (mut read, mut last) = (0, 0);
    for seed in 0..8 {
        let mut sink = Metered::default();
        let outcome = Sampler::new(seed).run_into(&toy, &mut sink).unwrap();
        (read, last) = (read + sink.1, last + 2 * 16 * outcome.iterations as usize);
    }
    // Without the screen, the checks would read 6.5 times as much as the last one.
    assert!(read < 2 * last, "{read} against {last}");
}

#[test]
fn a_failure_that_the_screen_does_not_watch_is_found() {
    // The last of 40 parameters has two modes, and the chains begin in both.
    let target = Density::new(40, |x| {
        let from_mode = x[39].abs() - 1e3;
        -0.5 * (x[..39].iter().map(|x| x * x).sum::<f64>() + from_mode * from_mode)
    });
    let start = |mode| [vec![Some(0.0); 39], vec![Some(mode)]].concat();
    let kernel = Slice::new(&target).starts(vec![start(-1e3), start(1e3)]);
    let sampler = Sampler::new(0).chains(2).warmup(0).target_ess(50.0).max_draws(500);
    let mut sink = (Memory::default(), Checkpoints::default());
    let outcome = sampler.checkpoint_every(Duration::MAX).run_into(&kernel, &mut sink).unwrap();
    assert_eq!(outcome.shortfalls[0].0, "x[40]");
    assert_eq!(sink.1.0[0].state.position.history.suspects[0], 40);
}

#[test]
fn among_many_columns_a_failure_of_location_or_scale_is_found_first() {
    let outputs: [fn(u64, f64) -> [f64; 3]; 2] = [
        |chain, x| [x, x + (chain % 2) as f64, 0.0],
        |chain, x| [x, x * (1 + chain % 2) as f64, 0.0],
    ];
    for output in outputs {
        let (toy, mut sink) = (Toy { noise: 300, ..Toy::new(8, 0.0) }, Metered::default());
        let sampler = Sampler::new(0).max_draws(320);
        let outcome = sampler.run_into(&toy.with_output(output), &mut sink).unwrap();
        assert!(matches!(&outcome.shortfalls[..], [(name, Shortfall::Rhat(_))] if name == "y"));
        // The check at the cap reads all columns, and each before it two at most.
        let earlier = sink.1 / 16 - 302 * 320;
        let lengths: usize =
            (64..128).step_by(8).chain((128..256).step_by(16)).chain([256, 288]).sum();
        assert!((2 * 256..=2 * lengths).contains(&earlier), "{earlier}");
    }
}

#[test]
fn a_run_of_fixed_length_reports_its_diagnostics() {
    let handle = Handle::new();
    // A slow warm-up makes the run look for itself early.
    let toy = Toy::new(8, 0.5).with_hook(|chain, made| {
        if (chain, made) == (0, 0) {
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    });
    Sampler::new(0).draws(2000).handle(handle.clone()).run(&toy).unwrap();
    let progress = handle.progress().unwrap();
    assert_eq!(progress.expected, Some(2000));
    assert!((0.99..1.5).contains(&progress.worst_rhat.unwrap()));
    // The autocorrelation time is 3, and the first look comes within 200 draws.
    assert!((16.0 * 16.0 / 6.0..16.0 * 2000.0 / 2.0).contains(&progress.lowest_ess.unwrap()));
}

#[test]
fn heavy_tails_do_not_delay_stopping() {
    // Ranks are the same after a monotone map, but the running moments are useless.
    let length = |map: fn(f64) -> f64| {
        let toy = Toy::new(8, 0.9).with_output(|_, x| [map(x), 1.0, 0.0]);
        (0..4).map(|seed| Sampler::new(seed).run(&toy).unwrap().outcome().iterations).sum::<u64>()
    };
    assert!(2 * length(|x| libm::exp(3.0 * x)) < 3 * length(|x| x));
}

#[test]
fn chains_that_disagree_run_to_the_cap_and_keep_their_draws() {
    let run =
        run_capped(&Toy::new(8, 0.5).with_output(|chain, x| [x, x + (chain % 2) as f64, 0.0]));
    assert_eq!((run.outcome().status, run.draws().dim()), (Status::NotConverged, (16, 3000, 3)));
    assert!(matches!(&run.outcome().shortfalls[..], [(name, Shortfall::Rhat(_))] if name == "y"));
    assert!(run.to_string().contains("worst y"));
}

#[test]
fn constants_rare_labels_and_derived_quantities_do_not_block_stopping() {
    let outputs: [fn(u64, f64) -> [f64; 3]; 4] = [
        |chain, x| [x, 1.0, chain as f64],
        |_, x| [x, f64::from(x > 0.0), f64::NAN],
        |chain, x| [x, f64::from(chain == 0 && x > 2.5), 0.0],
        |_, x| [1.0 + f64::EPSILON * x.round(), (2.0 * x).round(), 0.0],
    ];
    for output in outputs {
        let run = run_capped(&Toy { integer_y: true, ..Toy::new(8, 0.3).with_output(output) });
        assert_eq!(run.outcome().status, Status::Done);
        assert!(run.outcome().iterations < 500);
    }
}

#[test]
fn labels_frozen_at_different_values_block_stopping() {
    let toy = Toy::new(8, 0.3).with_output(|chain, x| [x, f64::from(chain == 3), 0.0]);
    let run = run_capped(&Toy { integer_y: true, ..toy });
    assert_eq!(run.outcome().shortfalls, [("y".into(), Shortfall::Frozen)]);
}

#[test]
fn parameters_that_overflow_or_never_move_are_no_success() {
    let notice = |output: fn(u64, f64) -> [f64; 3]| {
        let run = run_capped(&Toy::new(8, 0.3).with_output(output));
        assert_eq!(run.outcome().status, Status::NotConverged);
        run.outcome().notices[0].code.clone()
    };
    assert_eq!(notice(|_, x| [x, if x > 2.0 { f64::INFINITY } else { x }, 0.0]), "not_finite");
    assert_eq!(notice(|_, x| [1.0, 2.0, x]), "never_moved");
}

#[test]
fn the_default_cap_follows_the_target_and_the_chains() {
    let cap = |sampler: Sampler| sampler.plan(&Toy::new(8, 0.5)).unwrap().max_iterations;
    assert_eq!(cap(Sampler::new(0).chains(2)), 100_000);
    assert_eq!(cap(Sampler::new(0).target_ess(5000.0)), 500_000);
    assert_eq!(cap(Sampler::new(0).chains(4096)), 10_000);
}

#[test]
fn superchains_share_starts_as_the_diagnostics_group_them() {
    let setup = Sampler::new(0).chains(100).plan(&Toy::new(8, 0.5)).unwrap().setup;
    for chain in 0..100 {
        assert_eq!(
            setup.start_number(chain as u64),
            crate::diag::superchain_of(chain, 100, 16) as u64
        );
    }
}
