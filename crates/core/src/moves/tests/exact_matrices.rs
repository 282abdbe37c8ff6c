//! Kernels on six states, against transition matrices worked out from their definitions.

use crate::finite::FiniteChain;
use crate::moves::{Move, Proposed, Scan};
use crate::random::{Purpose, Stream};

/// The target on a grid of two rows and three columns; a state is `3 * row + column`.
const WEIGHTS: [f64; 6] = [1.0, 6.0, 2.0, 7.0, 0.5, 3.0];
/// The proposal steps forward around the states with this probability, and otherwise back.
const FORWARD: f64 = 0.7;

fn matrix(entry: impl Fn(usize, usize) -> f64) -> FiniteChain {
    let rows: Vec<Vec<_>> = (0..6).map(|i| (0..6).map(|j| entry(i, j)).collect()).collect();
    FiniteChain::new(&rows).unwrap()
}

fn blend(share: f64, first: &FiniteChain, second: &FiniteChain) -> FiniteChain {
    matrix(|i, j| share * first.rows()[i][j] + (1.0 - share) * second.rows()[i][j])
}

fn circling(from: usize, to: usize) -> f64 {
    [0.0, FORWARD, 0.0, 0.0, 0.0, 1.0 - FORWARD][(6 + to - from) % 6]
}

fn hastings_matrix(proposal: impl Fn(usize, usize) -> f64) -> FiniteChain {
    let moving = |i: usize, j: usize| proposal(i, j).min(proposal(j, i) * WEIGHTS[j] / WEIGHTS[i]);
    let leaving = |i: usize| (0..6).filter(|&j| j != i).map(|j| moving(i, j)).sum::<f64>();
    matrix(|i, j| if i == j { (1.0 - leaving(i)).max(0.0) } else { moving(i, j) })
}

/// The target among the states that share the row (site 0) or the column (site 1) of `state`.
fn conditional(state: usize, site: usize) -> [f64; 6] {
    let shares = |other: usize| [other / 3 == state / 3, other % 3 == state % 3][site];
    let total: f64 = (0..6).filter(|&other| shares(other)).map(|other| WEIGHTS[other]).sum();
    std::array::from_fn(|other| f64::from(shares(other)) * WEIGHTS[other] / total)
}

fn gibbs_matrix(site: usize) -> FiniteChain {
    matrix(|i, j| conditional(i, site)[j])
}

fn log_density(state: &usize) -> f64 {
    libm::log(WEIGHTS[*state])
}

fn circle(from: usize, stream: &mut Stream) -> (usize, f64) {
    let to = (from + if stream.uniform() < FORWARD { 1 } else { 5 }) % 6;
    (to, libm::log(circling(to, from) / circling(from, to)))
}

fn hastings() -> Move<'static, usize> {
    Move::hastings("circle", log_density, |state, stream| {
        let log_ratio;
        (*state, log_ratio) = circle(*state, stream);
        log_ratio
    })
}

fn redraw(state: &mut usize, site: usize, stream: &mut Stream) {
    *state = crate::moves::choose(&conditional(*state, site), stream);
}

fn gibbs(site: usize) -> Move<'static, usize> {
    Move::gibbs("site", move |state, stream| redraw(state, site, stream))
}

fn keeps_the_target(exact: &FiniteChain) -> bool {
    exact.step(&WEIGHTS).iter().zip(WEIGHTS).all(|(after, before)| (after - before).abs() < 1e-12)
}

/// Whether each of the 36 transition counts is within 4.5 binomial standard errors.
fn follows(mut kernel: Move<'_, usize>, exact: &FiniteChain) -> bool {
    let (mut state, mut stream) = (0, Stream::new(1, 0, Purpose::Kernel));
    let mut counts = [[0.0; 6]; 6];
    for _ in 0..200_000 {
        let from = state;
        kernel.apply(&mut state, &mut stream).unwrap();
        counts[from][state] += 1.0;
    }
    counts.iter().zip(exact.rows()).all(|(counts, row)| {
        let visits: f64 = counts.iter().sum();
        let close = |(count, p): (&f64, &f64)| {
            (count - visits * p).abs() <= 4.5 * (visits * p * (1.0 - p)).sqrt() + 1e-9
        };
        visits > 1000.0 && counts.iter().zip(row).all(close)
    })
}

#[track_caller]
fn check(kernel: Move<'_, usize>, exact: &FiniteChain, reversible: bool) {
    assert!(keeps_the_target(exact) && exact.is_irreducible());
    assert_eq!(exact.has_detailed_balance(&WEIGHTS), reversible);
    assert!(follows(kernel, exact));
}

#[test]
fn metropolis_hastings_follows_its_matrix() {
    check(hastings(), &hastings_matrix(circling), true);
    let uniform = Move::metropolis("any", log_density, |state, stream| *state = stream.below(6));
    check(uniform, &hastings_matrix(|_, _| 1.0 / 6.0), true);
}

#[test]
fn leaving_out_the_hastings_ratio_is_caught() {
    let broken =
        Move::metropolis("circle", log_density, |state, stream| *state = circle(*state, stream).0);
    assert!(!follows(broken, &hastings_matrix(circling)));
}

#[test]
fn a_local_move_follows_the_same_matrix() {
    let propose = |from: &usize, stream: &mut Stream| {
        let (to, log_ratio) = circle(*from, stream);
        Proposed::new(to, log_density(&to) - log_density(from)).log_hastings(log_ratio)
    };
    check(
        Move::local("circle", propose, |state, to| *state = to),
        &hastings_matrix(circling),
        true,
    );
}

#[test]
fn the_independence_sampler_follows_its_matrix() {
    let proposal = [0.3, 0.1, 0.2, 0.1, 0.1, 0.2];
    let draw =
        |state: &mut usize, stream: &mut Stream| *state = crate::moves::choose(&proposal, stream);
    let kernel = Move::independence("any", log_density, draw, |state| libm::log(proposal[*state]));
    check(kernel, &hastings_matrix(|_, to| proposal[to]), true);
}

#[test]
fn a_systematic_scan_keeps_the_target_without_detailed_balance() {
    let exact = gibbs_matrix(0).then(&gibbs_matrix(1));
    check(Move::cycle([gibbs(0), gibbs(1)]), &exact, false);
    check(Move::gibbs_sweep("sites", 2, Scan::Systematic, redraw), &exact, false);
}

#[test]
fn a_random_scan_is_reversible() {
    let (rows, columns) = (gibbs_matrix(0), gibbs_matrix(1));
    check(Move::mixture([(3.0, gibbs(0)), (1.0, gibbs(1))]), &blend(0.75, &rows, &columns), true);
    let exact = blend(0.5, &rows, &columns).power(2);
    check(Move::gibbs_sweep("sites", 2, Scan::Random, redraw), &exact, true);
}

#[test]
fn metropolis_within_gibbs_sees_what_the_other_moves_did() {
    let inner = Move::mixture([(1.0, gibbs(1)), (0.0, gibbs(0)), (1.0, hastings())]);
    let kernel = Move::cycle([hastings(), gibbs(0), inner]).repeat(2);
    let circling = hastings_matrix(circling);
    let once = circling.then(&gibbs_matrix(0)).then(&blend(0.5, &gibbs_matrix(1), &circling));
    check(kernel, &once.power(2), false);
}
