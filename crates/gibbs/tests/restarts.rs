//! Warm-up restarts a chain for the mass of its region, and not for its density.

use mcmc_core::algorithm::{Adapt, SerialRun, Setup, sample_serially};
use mcmc_gibbs::{Gibbs, Joint, Method};
use mcmc_graph::{Expr, Graph};

/// Two modes far apart, of which the third and seventh chains start in the second. That has
/// `log_mass` against the first's 0; its 60 labels are free where the first's are all but fixed.
fn two_modes(log_mass: f64, width: f64, adapt: Adapt, restore_every: Option<u64>) -> SerialRun {
    let sweep = Graph::new().record(|| {
        let mut joint = Joint::new();
        let x = joint.real("x", f64::NEG_INFINITY, f64::INFINITY);
        let is_second = x.gt(5000.0);
        let second = log_mass - libm::log(width) - 0.5 * ((x - 1e4) / width).square();
        let labels = (0..60).map(|_| {
            is_second.select(-std::f64::consts::LN_2, -50.0 * joint.integer("z", 0.0, 1.0))
        });
        let log_density = is_second.select(second, -0.5 * x.square()) + Expr::sum(labels);
        joint.compile(log_density, Method::Gibbs).unwrap()
    });
    let start = |x| [vec![Some(x)], vec![None; 60]].concat();
    let gibbs = Gibbs::new(&sweep).starts([0.0, 0.0, 1e4, 0.0].map(start).to_vec());
    let mut setup = Setup::new(1, 10);
    (setup.warmup, setup.adapt) = (Some(200), adapt);
    sample_serially(&gibbs, &setup, 5, restore_every).unwrap()
}

fn chains_in_second_mode(run: &SerialRun) -> usize {
    run.column("x").unwrap().iter().filter(|chain| chain[0] > 5000.0).count()
}

#[test]
fn a_mode_of_negligible_mass_is_left_and_reported() {
    let run = two_modes(-100.0, 1.0, Adapt::Pooled, None);
    assert_eq!((chains_in_second_mode(&run), run.warmup), (0, 200));
    assert!(run.tuning.notices[0].message.contains("chains 3, 7 from"));
    assert_eq!(two_modes(-100.0, 1.0, Adapt::Pooled, Some(13)).draws, run.draws);
    assert_eq!(chains_in_second_mode(&two_modes(-100.0, 1.0, Adapt::Independent, None)), 2);
}

#[test]
fn a_mode_of_low_density_and_equal_mass_is_kept() {
    let run = two_modes(0.0, 100.0, Adapt::Pooled, None);
    assert_eq!((chains_in_second_mode(&run), run.tuning.notices.len()), (2, 0));
}
