//! Rounding in a full conditional must not pass for a feature of the posterior.

use mcmc_core::algorithm::{SerialRun, Setup, sample_serially};
use mcmc_gibbs::{Gibbs, Joint, Method};
use mcmc_graph::{Expr, Graph};

/// Two effects with wide priors, whose sum alone is known, to within 0.01.
fn confounded(prior_scale: f64) -> SerialRun {
    let sweep = Graph::new().record(|| {
        let mut joint = Joint::new();
        let [a, b] = ["a", "b"].map(|name| joint.real(name, f64::NEG_INFINITY, f64::INFINITY));
        let priors = (a / prior_scale).square() + (b / prior_scale).square();
        joint.compile(-0.5 * (priors + ((a + b) / 0.01).square()), Method::Gibbs).unwrap()
    });
    sample_serially(&Gibbs::new(&sweep), &Setup::new(1, 8), 1000, None).unwrap()
}

/// Whether independent normal draws around zero have this variance, within five standard errors.
fn has_variance(draws: impl Iterator<Item = f64>, variance: f64) -> bool {
    let (sum, count) = draws.fold((0.0, 0.0), |(sum, count), x| (sum + x * x, count + 1.0));
    (sum / count / variance - 1.0).abs() < 5.0 * f64::sqrt(2.0 / count)
}

#[test]
fn no_prior_is_so_wide_that_a_spread_comes_out_wrong() {
    for scale in [1.0, 1e3, 1e4, 1e5, 5e5, 1e6, 1e9] {
        let run = confounded(scale);
        let [a, b] = ["a", "b"].map(|name| run.column(name).unwrap().concat());
        assert!(has_variance(a.iter().zip(&b).map(|(a, b)| a + b), 1e-4), "{scale}");
        let is_frozen = run.column("b").unwrap().iter().all(|chain| chain[0] == chain[999]);
        let is_right = has_variance(b.into_iter(), scale * scale / 2.0);
        assert!(is_right || (scale > 1e4 && is_frozen), "{scale}");
    }
}

#[test]
fn a_scale_that_cancels_from_a_square_has_no_false_peak_at_zero() {
    // Effects that are built from standard normals, and then standardised again.
    let sweep = Graph::new().record(|| {
        let mut joint = Joint::new();
        let mean = joint.real("mean", f64::NEG_INFINITY, f64::INFINITY);
        let scale = joint.real("scale", 0.0, f64::INFINITY);
        let squares = (0..8).map(|_| {
            let effect = mean + scale * joint.real("raw", f64::NEG_INFINITY, f64::INFINITY);
            ((effect - mean) / scale).square()
        });
        let log_density = -0.5 * (Expr::sum(squares) + mean.square()) - scale;
        joint.compile(log_density, Method::GibbsAndNuts).unwrap()
    });
    let run = sample_serially(&Gibbs::new(&sweep), &Setup::new(2, 16), 1000, None).unwrap();
    // The scale is exponential, so one run in 60,000 has a draw this small.
    let least = run.column("scale").unwrap().concat().into_iter().fold(1.0, f64::min);
    assert!(least > 1e-9, "{least}");
}
