use std::f64::consts::PI;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;

fn chain(size: usize, entry: impl Fn(usize, usize) -> f64) -> FiniteChain {
    let rows: Vec<Vec<_>> = (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect();
    FiniteChain::new(&rows).unwrap()
}

/// A walk on a circle that stays, or steps either way, with the given probabilities.
fn circle(size: usize, back: f64, stay: f64, forward: f64) -> FiniteChain {
    chain(size, |i, j| match (j + size - i) % size {
        0 => stay,
        1 => forward,
        offset if offset == size - 1 => back,
        _ => 0.0,
    })
}

/// A walk on a line that stays put instead of stepping off either end.
fn line(size: usize, up: f64) -> FiniteChain {
    chain(size, |i, j| {
        up * f64::from(j == (i + 1).min(size - 1))
            + (1.0 - up) * f64::from(j == i.saturating_sub(1))
    })
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-11 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn two_states_match_their_closed_forms() {
    let chain = FiniteChain::new(&[[0.9, 0.1], [0.5, 0.5]]).unwrap();
    assert_close(chain.spectral_gap().unwrap(), 0.6);
    for steps in [0, 1, 2, 13, u64::MAX] {
        assert_close(chain.power(steps).rows()[0][0], (5.0 + libm::pow(0.4, steps as f64)) / 6.0);
    }
    assert!(chain.has_detailed_balance(&[5.0, 1.0]) && !chain.has_detailed_balance(&[1.0, 1.0]));
}

#[test]
fn a_gamblers_ruin_has_two_absorbing_states_and_a_transient_class() {
    let ruin = chain(5, |i, j| match i {
        0 | 4 => f64::from(i == j),
        _ => 0.5 * f64::from(i.abs_diff(j) == 1),
    });
    let classes: Vec<_> =
        ruin.classes().into_iter().map(|c| (c.states, c.recurrent, c.period)).collect();
    let middle = (vec![1, 2, 3], false, Some(2));
    assert_eq!(classes, [(vec![0], true, Some(1)), middle, (vec![4], true, Some(1))]);
    assert_eq!(ruin.stationary(), [[1.0, 0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 1.0]]);
    assert_eq!((ruin.is_irreducible(), ruin.spectral_gap()), (false, Some(0.0)));
    assert_close(ruin.power(1000).rows()[1][4], 0.25);
}

#[test]
fn periods_are_those_of_the_cycles() {
    assert_eq!(circle(7, 0.0, 0.0, 1.0).period(), Some(7));
    assert_eq!(circle(8, 0.5, 0.0, 0.5).period(), Some(2));
    assert_eq!(circle(7, 0.5, 0.0, 0.5).period(), Some(1));
    let differing = chain(4, |i, j| f64::from(j == [1, 0, 2, 2][i]));
    assert_eq!((differing.period(), differing.classes()[2].period), (None, None));
}

#[test]
fn an_irreversible_walk_has_the_gap_of_its_complex_eigenvalues() {
    for size in [3, 4, 9, 60] {
        let walk = circle(size, 0.1, 0.5, 0.4);
        let angle = 2.0 * PI / size as f64;
        let modulus = libm::hypot(0.5 + 0.5 * libm::cos(angle), 0.3 * libm::sin(angle));
        assert_close(walk.spectral_gap().unwrap(), 1.0 - modulus);
        assert!(!walk.is_reversible() && circle(size, 0.25, 0.5, 0.25).is_reversible());
    }
}

#[test]
fn strong_drift_costs_no_accuracy() {
    // The stationary probabilities span 399 orders of magnitude.
    let walk = line(200, 0.99);
    assert!(walk.is_reversible());
    assert_close(walk.stationary()[0][99], 98.0 / 99.0 * libm::pow(99.0, -100.0));
    assert_close(
        walk.spectral_gap().unwrap(),
        1.0 - 2.0 * 0.0099_f64.sqrt() * libm::cos(PI / 200.0),
    );
}

#[test]
fn repeated_eigenvalues_and_leaking_cycles_do_not_stall_the_gap() {
    for size in 2..40 {
        // The next state is either the same or a fresh draw, so all other eigenvalues are 1/2.
        let lazy = |i: usize, j: usize| {
            (j + 1) as f64 / (size * (size + 1)) as f64 + 0.5 * f64::from(i == j)
        };
        let cycle = |i: usize, j: usize| match (i == size - 1, j == size - 1) {
            (true, absorbed) => f64::from(absorbed),
            (false, true) => 0.5,
            (false, false) => 0.5 * f64::from(j == (i + 1) % (size - 1)),
        };
        for entry in [&lazy as &dyn Fn(usize, usize) -> f64, &cycle] {
            let row = |i| (0..size).map(|j| entry(i, j)).collect();
            let rows: Vec<Vec<f64>> = (0..size).map(row).collect();
            assert_close(FiniteChain::new(&rows).unwrap().spectral_gap().unwrap(), 0.5);
        }
    }
}

#[test]
fn a_transient_class_can_set_the_gap() {
    let leaking = FiniteChain::new(&[[0.0, 1.0, 0.0], [0.81, 0.0, 0.19], [0.0, 0.0, 1.0]]).unwrap();
    assert_close(leaking.spectral_gap().unwrap(), 0.1);
    assert_eq!(FiniteChain::new(&[[1.0]]).unwrap().spectral_gap(), Some(1.0));
}

#[test]
fn random_sparse_chains_agree_with_their_powers() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for size in (1..=9).cycle().take(500) {
        let mut rows = vec![vec![0.0; size]; size];
        for row in &mut rows {
            (0..rng.random_range(1..4)).for_each(|_| row[rng.random_range(0..size)] += 1.0);
            normalise(row);
        }
        let chain = FiniteChain::new(&rows).unwrap();
        let reaches =
            |i: usize, j: usize| (0..9).any(|steps| chain.power(steps).rows()[i][j] > 0.0);
        for class in chain.classes() {
            let root = class.states[0];
            let mutual: Vec<_> =
                (0..size).filter(|&j| reaches(root, j) && reaches(j, root)).collect();
            assert_eq!(class.states, mutual);
        }
        let stationary = chain.stationary();
        for distribution in &stationary {
            chain
                .step(distribution)
                .iter()
                .zip(distribution)
                .for_each(|(a, b)| assert_close(*a, *b));
        }
        let gap = chain.spectral_gap().unwrap();
        if gap > 0.0 {
            let distance = |row: &Vec<f64>| -> f64 {
                row.iter().zip(&stationary[0]).map(|(a, b)| (a - b).abs()).sum()
            };
            let worst = chain.power(20).rows().iter().map(distance).fold(0.0, f64::max);
            assert!(worst + 1e-12 >= libm::pow(1.0 - gap, 20.0), "{rows:?}");
        }
    }
}

#[test]
fn a_path_takes_each_transition_with_its_probability() {
    let walk = circle(4, 0.1, 0.6, 0.3);
    let path: Vec<_> =
        walk.path(2, &mut Xoshiro256PlusPlus::seed_from_u64(1)).take(100_000).collect();
    assert_eq!(path[0], 2);
    let mut counts = [[0.0; 4]; 4];
    path.windows(2).for_each(|pair| counts[pair[0]][pair[1]] += 1.0);
    for (counts, row) in counts.iter().zip(walk.rows()) {
        let visits: f64 = counts.iter().sum();
        for (count, p) in counts.iter().zip(row) {
            assert!((count - visits * p).abs() <= 4.5 * (visits * p * (1.0 - p)).sqrt());
        }
    }
}

#[test]
fn a_refusal_names_the_row_and_the_reason() {
    let refusal = |rows: &[&[f64]]| FiniteChain::new(rows).unwrap_err().to_string();
    assert_eq!(refusal(&[]), "the matrix has no rows");
    assert_eq!(refusal(&[&[1.0, 0.0], &[0.3, 0.6]]), "row 2 sums to 0.9, not 1");
    assert!(refusal(&[&[1.0, 0.0], &[1.0]]).starts_with("row 2 has 1 entries"));
    assert!(refusal(&[&[-0.5, 1.5], &[1.0, 0.0]]).starts_with("row 1, column 1 is -0.5"));
    assert!(refusal(&[&[1.0, 0.0], &[0.0, f64::NAN]]).starts_with("row 2, column 2 is NaN"));
    assert!(refusal(&[&[0.9, 0.5], &[0.1, 0.5]]).contains("transpose"));
}
