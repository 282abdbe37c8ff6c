//! Which of the constants that a prior needs its program has already added.
//!
//! They are recognised by value, since `+ log(2)`, `T[0, ]` and a subtracted `_lccdf` all fold to
//! a number, and may stand in any statement.

use super::{Factor, Role};

/// A constant may have been typed to three digits.
const TYPED: f64 = 5e-4;
/// Among the many sums of needs, only one that is equal but for rounding is no accident.
const ROUNDING: f64 = 1e-8;

/// A constant that gives a part of the prior mass 1.
#[derive(Clone, Copy)]
pub(super) struct Need {
    /// The place of its parameter among the declarations.
    pub parameter: usize,
    pub amount: f64,
    /// Whether it is the whole prior, which has no statement to stand in.
    pub is_uniform: bool,
    /// Whether a truncation or the like limits the same number.
    pub is_walled: bool,
}

/// Removes the needs that are met. Returns whether the prior has constants besides.
pub(super) fn settle(needs: &mut Vec<Need>, factors: &[Factor]) -> bool {
    let formulas = factors.iter().filter(|one| one.distribution.is_none());
    let mut constants: Vec<(f64, &Factor)> = formulas
        .filter(|one| one.role != Role::Jacobian)
        .map(|one| (mcmc_graph::terms(one.sampled).0, one))
        .filter(|pair| pair.0 != 0.0)
        .collect();
    constants.sort_by_key(|(_, one)| one.role != Role::Prior);
    let of_prior: f64 = constants.iter().filter(|x| x.1.role == Role::Prior).map(|x| x.0).sum();
    if is_near(of_prior, needs.iter().map(|need| need.amount).sum(), ROUNDING) {
        needs.clear();
    }
    let mut has_others = false;
    for (constant, factor) in constants {
        // Beside densities of data alone, `log(2)` is theirs.
        let is_of_data = factor.role == Role::Likelihood && !factor.role_is_guessed;
        let is_taken = take(needs, constant, |need| need.is_uniform || !is_of_data);
        has_others |= !is_taken && factor.role == Role::Prior && factor.sampled.is_constant();
    }
    has_others
}

fn is_near(a: f64, b: f64, tolerance: f64) -> bool {
    (a - b).abs() <= tolerance * a.abs().max(b.abs())
}

/// Removes needs that sum to `constant`: one, several that are equal, or those of some consecutive
/// parameters.
fn take(needs: &mut Vec<Need>, constant: f64, may_meet: impl Fn(&Need) -> bool) -> bool {
    let open: Vec<usize> = (0..needs.len()).filter(|&at| may_meet(&needs[at])).collect();
    let amount = |at: &usize| needs[*at].amount;
    let groups: Vec<&[usize]> =
        open.chunk_by(|&a, &b| needs[a].parameter == needs[b].parameter).collect();
    let single = |tolerance| {
        open.iter().find(|at| is_near(amount(at), constant, tolerance)).map(|&at| vec![at])
    };
    let consecutive = || {
        let sums: Vec<f64> = groups.iter().map(|group| group.iter().map(amount).sum()).collect();
        let runs = (0..sums.len()).flat_map(|from| (from..sums.len()).map(move |to| from..to + 1));
        let mut runs =
            runs.filter(|run| is_near(sums[run.clone()].iter().sum(), constant, ROUNDING));
        runs.next().map(|run| groups[run].concat())
    };
    let equal = || {
        groups.iter().find_map(|group| {
            let (each, count) = (amount(&group[0]), (constant / amount(&group[0])).round());
            let twins = open.iter().copied().filter(|at| is_near(amount(at), each, ROUNDING));
            let twins: Vec<usize> = twins.take(count as usize).collect();
            is_near(each * twins.len() as f64, constant, ROUNDING).then_some(twins)
        })
    };
    let met = single(ROUNDING).or_else(consecutive).or_else(equal).or_else(|| single(TYPED));
    let Some(met) = met else { return false };
    let mut places = 0..;
    needs.retain(|_| places.next().is_some_and(|at| met.binary_search(&at).is_err()));
    true
}
