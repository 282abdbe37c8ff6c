use std::collections::BTreeSet;

use super::*;

/// Kolmogorov's statistic, which true draws take above 2.3 once in 20,000 times.
fn distance(draws: impl Iterator<Item = f64>, cdf: impl Fn(f64) -> f64) -> f64 {
    let mut levels: Vec<f64> = draws.map(cdf).collect();
    levels.sort_by(f64::total_cmp);
    let count = levels.len() as f64;
    let gap = |(rank, level): (usize, &f64)| (level - (rank as f64 + 0.5) / count).abs();
    levels.iter().enumerate().map(gap).fold(0.0, f64::max) * count.sqrt()
}

fn draws(count: usize, draw: impl Fn(&mut Stream) -> f64) -> impl Iterator<Item = f64> {
    let mut stream = Stream::new(1, 0, Purpose::Kernel);
    (0..count).map(move |_| draw(&mut stream))
}

/// Whether `count` is within five standard errors of a Poisson mean.
fn is_plausible(count: usize, expected: f64) -> bool {
    (count as f64 - expected).abs() < 5.0 * expected.sqrt()
}

#[test]
fn seeds_chains_and_purposes_give_streams_that_share_no_numbers() {
    let mut seen = BTreeSet::new();
    for seed in [0, 1, 2, 3, u64::MAX] {
        for chain in 0..4 {
            for purpose in [Purpose::Kernel, Purpose::Start, Purpose::Output, Purpose::Shared] {
                let mut stream = Stream::new(seed, chain, purpose);
                assert!((0..100).all(|_| seen.insert(stream.next_u64())));
            }
        }
    }
}

#[test]
fn the_first_draws_of_many_chains_are_uniform_and_unrelated() {
    for seed in [0, 1, u64::MAX] {
        let first = |chain| Stream::new(seed, chain, Purpose::Kernel).uniform();
        assert!(distance((0..10_000).map(first), |u| u) < 2.3);
        let gaps = (0..10_000).map(|chain| (first(chain + 1) - first(chain)).rem_euclid(1.0));
        assert!(distance(gaps, |u| u) < 2.3);
    }
}

#[test]
fn uniform_draws_avoid_both_ends() {
    assert!(unit_interval(0) > 0.0 && unit_interval(u64::MAX) < 1.0);
}

#[test]
fn normal_draws_are_right_in_the_bulk_and_beyond_the_last_layer() {
    let cdf = |x: f64| libm::erfc(-x / std::f64::consts::SQRT_2) / 2.0;
    assert!(distance(draws(100_000, Stream::normal), cdf) < 2.3);
    let far: Vec<f64> = draws(4_000_000, Stream::normal).filter(|x| x.abs() > 3.7).collect();
    assert!(is_plausible(far.len(), 8e6 * cdf(-3.7)), "{}", far.len());
    assert!(distance(far.into_iter(), |x| cdf(-x.abs()) / cdf(-3.7)) < 2.3);
}

#[test]
fn gamma_draws_match_closed_forms() {
    assert!(distance(draws(50_000, Stream::exponential), |x| -libm::expm1(-x)) < 2.3);
    assert!(distance(draws(50_000, |stream| stream.gamma(0.5)), |x| libm::erf(x.sqrt())) < 2.3);
    let of_shape_two = |x: f64| 1.0 - (1.0 + x) * libm::exp(-x);
    assert!(distance(draws(50_000, |stream| stream.gamma(2.0)), of_shape_two) < 2.3);
    // For a tiny shape the distribution function is x to that power.
    let tiny = draws(50_000, |stream| stream.log_gamma(1e-6));
    assert!(distance(tiny, |log| libm::exp(1e-6 * log)) < 2.3);
}

#[test]
fn whole_numbers_are_equally_likely() {
    let mut counts = [0; 7];
    draws(70_000, |stream| stream.below(7) as f64).for_each(|value| counts[value as usize] += 1);
    assert!(counts.iter().all(|&count| is_plausible(count, 1e4)), "{counts:?}");
}
