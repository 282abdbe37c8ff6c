//! What a scan reports, and what the totals say about the ladder and the evidence.
//!
//! Between two rungs lies a stepping stone at their mean power. With `l` the log of the target over
//! the reference and `h` half the gap, the ratio of the rungs' normalising constants is
//! `E_lower[exp(h l)] / E_upper[exp(-h l)]` (Meng and Wong 1996; Xie and others 2011). Both weights
//! have a finite variance. Rungs are independent, so a product of weights has the product of means.

use mcmc_numerics::linear::mean;

use super::policy::{FEWEST_ROUND_TRIPS, PRODUCTS};
use crate::algorithm::{Notice, Statistic, Tally};
use crate::lanes::Lanes;

const ROUND_TRIP: &str = "round_trip__";
const BARRIER: &str = "barrier__";
const OFFSET: &str = "stone_offset__";
/// The statistics that come before the weights.
const LEADING: usize = 6;

/// The products of the weights from beneath, and then of those from above.
fn weight_names() -> impl Iterator<Item = String> {
    let side = |side| (1..=PRODUCTS).map(move |number| format!("stone_{side}_{number}__"));
    ["up", "down"].into_iter().flat_map(side)
}

pub(super) fn statistics() -> Vec<Statistic> {
    let leading: [Statistic; LEADING] = [
        Statistic::real("lp__"),
        Statistic::integer("divergent__"),
        Statistic::integer(ROUND_TRIP),
        Statistic::integer("mode__"),
        Statistic::tallied(BARRIER),
        Statistic::tallied(OFFSET),
    ];
    leading.into_iter().chain(weight_names().map(Statistic::tallied)).collect()
}

/// What one scan of a group's ladders found.
#[derive(Default)]
pub(super) struct Scan {
    pub log_density: Lanes,
    pub diverged: Lanes,
    /// 1 if a replica has arrived from the reference.
    pub round_trip: Lanes,
    /// The number of the draw's mode, from 1.
    pub mode: Lanes,
    /// The sum of all pairs' chances to reject a swap.
    pub barrier: Lanes,
    /// What centring has taken off the log evidence.
    offset: f64,
    log_weights: [[Lanes; PRODUCTS]; 2],
}

impl Scan {
    /// Takes in the log ratios at the lower and the upper replica of a pair.
    pub fn weigh(&mut self, pair: usize, gap: f64, centre: f64, ratios: [&Lanes; 2]) {
        self.offset += gap * centre;
        for ((side, ratio), half) in self.log_weights.iter_mut().zip(ratios).zip([0.5, -0.5]) {
            let sum = &mut side[pair % PRODUCTS];
            *sum = Lanes::from_fn(|lane| sum[lane] + half * gap * (ratio[lane] - centre));
        }
    }

    /// The values of [`statistics`].
    pub fn statistics(&self) -> [Lanes; LEADING + 2 * PRODUCTS] {
        let Self { log_density, diverged, round_trip, mode, barrier, offset, .. } = *self;
        let leading = [log_density, diverged, round_trip, mode, barrier, Lanes::splat(offset)];
        std::array::from_fn(|index| match index.checked_sub(LEADING) {
            Some(weight) => self.log_weights.as_flattened()[weight].map(libm::exp),
            None => leading[index],
        })
    }
}

/// How a run of [`Tempering`](super::Tempering) went, and the evidence from its ladders.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LadderSummary {
    /// How many replicas came from the reference to the target after warm-up, in all chains.
    pub round_trips: u64,
    /// The sum over neighbouring rungs of the chance that a swap is rejected.
    pub barrier: f64,
    /// The log of the integral of the density as the target gives it. That is the log evidence if
    /// it keeps all constants.
    pub log_evidence: f64,
    /// Its standard error, by a jackknife over the chains. It is NaN for one chain.
    pub mcse: f64,
}

impl LadderSummary {
    /// Reads each chain's `totals` of the statistics, by name. Another kernel's give `None`, and so
    /// do those of a run without draws.
    pub fn new(totals: impl Fn(&str) -> Option<Vec<Tally>>) -> Option<Self> {
        let pooled = |name| Some(pool(&totals(name)?)).filter(|all| all.count > 0);
        let (trips, barrier, offset) = (pooled(ROUND_TRIP)?, pooled(BARRIER)?, pooled(OFFSET)?);
        let weights: Vec<_> = weight_names().map(|name| totals(&name)).collect::<Option<_>>()?;
        let pools: Vec<Tally> = weights.iter().map(|chains| pool(chains)).collect();
        let without = |chain: Option<usize>| -> f64 {
            let term = |(index, (all, chains)): (usize, (&Tally, &Vec<Tally>))| {
                let own = chain.and_then(|chain| chains.get(chain)).copied().unwrap_or_default();
                let log_mean = libm::log((all.sum - own.sum) / (all.count - own.count) as f64);
                if index < PRODUCTS { log_mean } else { -log_mean }
            };
            pools.iter().zip(&weights).enumerate().map(term).sum()
        };
        let others: Vec<f64> = (0..weights[0].len()).map(|chain| without(Some(chain))).collect();
        let centre = mean(others.iter().copied());
        let spread = mean(others.iter().map(|x| (x - centre) * (x - centre)));
        Some(Self {
            round_trips: trips.sum as u64,
            barrier: barrier.mean(),
            log_evidence: offset.mean() + without(None),
            mcse: (spread * (others.len() - 1) as f64).sqrt(),
        })
    }

    /// The round trips and the barrier in words: a note, or a warning if the trips are too few.
    pub fn notice(&self) -> Notice {
        let Self { round_trips, barrier, .. } = self;
        let facts = format!(
            "round trips between the reference and the posterior: {round_trips}, over a barrier \
             of {barrier:.1}"
        );
        if *round_trips >= FEWEST_ROUND_TRIPS {
            return Notice::note("round_trips", facts);
        }
        let advice = "to find and weigh the modes; draw more";
        let message = format!("{facts}. It takes {FEWEST_ROUND_TRIPS} or more {advice}");
        Notice::new("few_round_trips", message)
    }
}

fn pool(chains: &[Tally]) -> Tally {
    let add = |a: Tally, b: &Tally| Tally { count: a.count + b.count, sum: a.sum + b.sum };
    chains.iter().fold(Tally::default(), add)
}
