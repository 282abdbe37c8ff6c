//! Bridge sampling. A proposal is fitted to half of the chains and bridged to the other half, both
//! ways, since draws that have shaped a proposal would bias the estimate.

mod clusters;
mod estimator;
mod proposal;
mod search;
mod space;
mod warp;

use mcmc_core::lanes::SimdLevel;
use mcmc_core::random::{Purpose, Stream};
use rayon::prelude::*;

use self::estimator::Bridge;
use self::proposal::Proposal;
use self::space::{Evaluated, Space};
use super::posterior::Posterior;
use super::{Estimate, Method};
use crate::{Error, Result, Warning};

/// The proposal's draws come in blocks, each with a stream of its own.
const BLOCK: usize = 256;
/// The blocks that show how many are needed, and the most that one half gets.
const BLOCKS: [usize; 2] = [8, 512];
/// An error that no decision could feel, beyond which more draws are not worth their time.
const SMALL_ERROR: f64 = 0.003;
/// The operations that each half may spend on proposals, which take a few tenths of a second.
const BUDGET: usize = 400_000_000;
/// The halves' errors are correlated, since each has shaped the other's proposal. The correlation
/// lies between 0 and 1, and the middle is never far off.
const CORRELATION: f64 = 0.5;
/// With fewer effective terms on one side, the error itself is poorly known.
const LEAST_TERMS: f64 = 25.0;
/// Beyond this error the logarithm is too far from linear for the error to hold.
const LARGEST_ERROR: f64 = 0.2;
/// The standard errors by which the halves may differ.
const AGREEMENT: f64 = 5.0;

pub(super) fn estimate(posterior: &Posterior<'_>, seed: u64, simd: SimdLevel) -> Result<Estimate> {
    let (chains, halves) = halves(posterior.points.height(), posterior.chains);
    let bridge = |half: usize| {
        let seeds = [seed, half as u64];
        let (space, proposal) = search::best(posterior, &halves[half], seeds, simd)
            .ok_or("no proposal could be fitted to the draws")?;
        cross(&space, &proposal, (&space.draws(&halves[1 - half], false), chains), seeds)
            .ok_or("the proposal and the posterior have no points in common")
    };
    let (a, b) = rayon::join(|| bridge(0), || bridge(1));
    let (a, b) = (a.map_err(Error::failed)?, b.map_err(Error::failed)?);
    let shared = 2.0 * CORRELATION * (a.posterior_variance * b.posterior_variance).sqrt();
    // However well the proposal fits, the draws cannot show a region that would hold under one.
    let unseen = 1.0 / posterior.points.height() as f64;
    let mcse = libm::hypot(0.5 * (a.variance() + b.variance() + shared).sqrt(), unseen);

    let (terms, gap) = (a.terms.min(b.terms), (a.log_evidence - b.log_evidence).abs());
    let mut warnings = Vec::new();
    if terms < LEAST_TERMS || mcse > LARGEST_ERROR {
        let message = format!(
            "The draws and the density fitted to them overlap poorly: the estimate rests on about \
             {terms:.0} heavy weights, and its error may be understated. Take more draws."
        );
        warnings.push(Warning::new("poor_overlap", message));
    } else if gap > AGREEMENT * (a.variance() + b.variance()).sqrt() + SMALL_ERROR {
        let message = format!(
            "The two halves of the draws give log evidences {gap:.2} apart, which is more than \
             their errors explain. Take more draws."
        );
        warnings.push(Warning::new("halves_disagree", message));
    }
    let log_evidence = 0.5 * (a.log_evidence + b.log_evidence);
    Ok(Estimate { method: Method::Bridge, log_evidence, mcse, warnings })
}

/// The chains of each half, and its rows. An odd number of chains is cut in the middle of each.
fn halves(rows: usize, chains: usize) -> (usize, [Vec<usize>; 2]) {
    let length = rows / chains;
    let is_even = chains.is_multiple_of(2);
    let half_of =
        |row: usize| if is_even { row / length / (chains / 2) } else { row % length * 2 / length };
    let half = |half| (0..rows).filter(|&row| half_of(row) == half).collect();
    (if is_even { chains / 2 } else { chains }, [half(0), half(1)])
}

/// Bridges from a proposal to the draws that it has not seen, which are of so many `chains`.
fn cross(
    space: &Space<'_>,
    proposal: &Proposal,
    (held_out, chains): (&Evaluated, usize),
    [seed, half]: [u64; 2],
) -> Option<Bridge> {
    let of_posterior = proposal.log_ratios(held_out);
    let block = |number: usize| {
        let mut stream = Stream::new(seed, 2 * (1 + number as u64) + half, Purpose::Probe);
        let points = proposal.draw(BLOCK, &mut stream);
        proposal.log_ratios(&space.evaluate(points, false))
    };
    let blocks = |range: std::ops::Range<usize>| -> Vec<f64> {
        range.into_par_iter().flat_map_iter(block).collect()
    };
    let mut of_proposal = blocks(0..BLOCKS[0]);
    let pilot = Bridge::new(&of_posterior, chains, &of_proposal);
    let excess =
        pilot.map_or(f64::INFINITY, |pilot| pilot.variance() / (SMALL_ERROR * SMALL_ERROR));
    let mut affordable = BUDGET / (BLOCK * (space.cost().unwrap_or(0) + proposal.cost()));
    if space.cost().is_none() {
        // It may be a simulator, and more calls than there are draws gain little.
        affordable = affordable.min(of_posterior.len() / BLOCK);
    }
    let wanted = (BLOCKS[0] as f64 * excess) as usize;
    of_proposal.extend(blocks(BLOCKS[0]..wanted.min(affordable).min(BLOCKS[1])));
    Bridge::new(&of_posterior, chains, &of_proposal)
}
