//! The modes that warm-up knows of but has no chain in, and whether they cast doubt on the run.

use mcmc_numerics::linear::mean;
use serde::{Deserialize, Serialize};

use super::policy::modes as policy;
use super::region::Region;
use super::restart::Restarts;
use crate::algorithm::Notice;
use crate::kernel::chains::{lane_of, set_lane};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::{Purpose, Stream};
use crate::target::{Block, LaneTarget, Variable};

/// The variables that a message names.
const NAMED: usize = 3;

/// How far in log mass a mode can lie below the chains' and still draw a warning.
pub(in crate::kernel) fn harmless_deficit() -> f64 {
    -libm::log(policy::HARMLESS_SHARE)
}

/// A region apart from the chains'.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::kernel) struct Mode {
    pub region: Region,
    /// The mean of its draws, or else one of them.
    pub centre: Vec<f64>,
    /// Whether a chain was there before it was restarted.
    pub was_left: bool,
}

/// The modes that have no chain.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::kernel) struct OtherModes(Vec<Mode>);

/// The names of the parameters' scalars, and their values at some points.
pub struct Parameters {
    /// Those of another block are left out.
    pub variables: Vec<Variable>,
    /// For each point, every scalar of the variables.
    pub values: Vec<Vec<f64>>,
}

impl Parameters {
    /// What `target` would store for `points`, with NaN for what it cannot.
    pub(in crate::kernel) fn of(
        target: &dyn LaneTarget,
        points: &[&[f64]],
        simd: SimdLevel,
    ) -> Self {
        let (variables, mut evaluator) = (target.variables(), target.evaluator(simd));
        let mut position = vec![Lanes::ZERO; target.dim()];
        let mut values = Vec::new();
        for points in points.chunks(LANES) {
            points.iter().enumerate().for_each(|(lane, at)| set_lane(&mut position, lane, at));
            let mut out = vec![Lanes::splat(f64::NAN); variables.iter().map(Variable::len).sum()];
            let streams = &mut Stream::group(0, 0, Purpose::Output);
            // A derived quantity that fails here must not end a run that never goes there.
            let _ = evaluator.outputs(&position, Mask::first(points.len()), streams, &mut out);
            values.extend((0..points.len()).map(|lane| lane_of(&out, lane).collect()));
        }
        Self { variables, values }
    }
}

/// One scalar in another mode and in the chains.
struct Difference {
    name: String,
    there: f64,
    here: f64,
    /// In standard deviations of the chains.
    distance: f64,
}

impl Difference {
    fn contrast(&self) -> String {
        format!("{} is {} against {}", self.name, rounded(self.there), rounded(self.here))
    }
}

impl OtherModes {
    /// Remembers a mode, if it is among the heaviest.
    pub fn add(&mut self, mode: Mode) {
        self.0.push(mode);
        self.0.retain(|mode| !mode.region.most.is_nan());
        self.0.sort_by(|a, b| b.region.log_mass.total_cmp(&a.region.log_mass));
        self.0.truncate(policy::MOST_MODES);
    }

    /// Forgets the modes that the chains have reached since.
    pub fn forget_reached(&mut self, mut is_reached: impl FnMut(&Mode) -> bool) {
        self.0.retain(|mode| !is_reached(mode));
    }

    /// From now on they are judged by their mass alone, whether or not chains were stuck there.
    pub fn forget_traps(&mut self) {
        self.0.iter_mut().for_each(|mode| mode.was_left = false);
    }

    /// A point in each.
    pub fn places(&self) -> impl Iterator<Item = &[f64]> {
        self.0.iter().map(|mode| &mode.region.state[..])
    }

    /// A warning about the heaviest mode that may matter, or else a note about the heaviest.
    /// `states` are some points of the `chains`' region.
    pub fn notice(
        &self,
        chains: &Region,
        states: &[&[f64]],
        parameters: impl FnOnce(&[&[f64]]) -> Parameters,
    ) -> Option<Notice> {
        let modes: Vec<_> =
            self.0.iter().filter(|mode| odds(mode, chains) > policy::HARMLESS_SHARE).collect();
        modes.first()?;
        let there = modes.iter().map(|mode| &mode.centre[..]);
        let Parameters { variables, values } =
            parameters(&there.chain(states.iter().copied()).collect::<Vec<_>>());
        let (there, here) = values.split_at(modes.len());
        let judged = modes.into_iter().zip(there).map(|(mode, there)| {
            let differences = differences(&variables, there, here);
            let distance = differences.first().map_or(0.0, |widest| widest.distance);
            (mode, differences, matters(mode, chains, distance))
        });
        // Of equal keys the first is taken.
        let (mode, differences, matters) = judged.min_by_key(|(.., matters)| !matters)?;
        let finding = describe(mode, chains, &differences);
        Some(if matters {
            let remedy = "The draws leave it out. Rule it out with a constraint or a firmer prior, \
                or start the chains there to see what it implies";
            Notice::new("other_mode", format!("{finding}. {remedy}"))
        } else {
            Notice::note("other_mode", format!("{finding}. That is too little to matter"))
        })
    }
}

/// A mode that a chain's scout has found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Find {
    pub(super) mode: Mode,
    /// The chain's own region, weighed in the same way, and some of its states.
    pub(super) home: Region,
    pub(super) examples: Vec<Vec<f64>>,
}

/// The modes that a kernel which cannot climb leaves out: those that restarts leave behind, and
/// those that its scouts find.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LeftModes(Option<Notice>);

impl LeftModes {
    /// Takes in the judgement of a meeting. A warning, once given, stands.
    pub fn record(
        &mut self,
        restarts: &Restarts,
        regions: &[Region],
        negligible: &[bool],
        parameters: impl FnOnce(&[&[f64]]) -> Parameters,
    ) {
        let mut left = OtherModes::default();
        for chain in restarts.leaving() {
            let region = regions[chain].clone();
            left.add(Mode { centre: region.state.clone(), region, was_left: true });
        }
        let healthy = || regions.iter().zip(negligible).filter(|(_, is)| !**is).map(|(one, _)| one);
        let states: Vec<&[f64]> = healthy().map(|region| &region.state[..]).collect();
        if self.0.is_none()
            && let Some(best) = healthy().max_by(|a, b| a.least.total_cmp(&b.least))
        {
            self.0 = left.notice(best, &states, parameters);
        }
    }

    /// Takes in what scouts have found.
    pub fn receive<'a>(
        &mut self,
        finds: impl Iterator<Item = &'a Find> + Clone,
        parameters: impl FnOnce(&[&[f64]]) -> Parameters,
    ) {
        let mut found = OtherModes::default();
        finds.clone().for_each(|find| found.add(find.mode.clone()));
        let Some(best) = finds.max_by(|a, b| a.home.least.total_cmp(&b.home.least)) else { return };
        let states: Vec<&[f64]> = best.examples.iter().map(Vec::as_slice).collect();
        let notices =
            self.0.take().into_iter().chain(found.notice(&best.home, &states, parameters));
        self.0 = notices.min_by_key(|notice| notice.is_note);
    }

    /// The warning, if one of them may matter.
    pub fn notice(&self) -> Option<Notice> {
        self.0.clone()
    }
}

/// Whether leaving a mode out may show in a probability or, from `distance` standard deviations
/// away, in a variance.
fn matters(mode: &Mode, chains: &Region, distance: f64) -> bool {
    let is_trap = mode.was_left && chains.log_mass - mode.region.log_mass < harmless_deficit();
    is_trap || odds(mode, chains) * (distance * distance / 2.0).max(1.0) > policy::VISIBLE_SHARE
}

/// The most that a mode may weigh against the chains' region.
fn odds(mode: &Mode, chains: &Region) -> f64 {
    libm::exp(mode.region.most - chains.least)
}

/// The scalars that stand out most in another mode, the furthest first.
fn differences(variables: &[Variable], there: &[f64], here: &[Vec<f64>]) -> Vec<Difference> {
    let scalars =
        variables.iter().flat_map(|variable| (0..variable.len()).map(move |at| (variable, at)));
    let mut found: Vec<_> = scalars
        .enumerate()
        .filter(|(_, (variable, _))| variable.block == Block::Parameters)
        .map(|(i, scalar)| {
            let centre = mean(here.iter().map(|values| values[i]));
            let variance =
                mean(here.iter().map(|values| (values[i] - centre) * (values[i] - centre)));
            (scalar, there[i], centre, (there[i] - centre).abs() / variance.sqrt())
        })
        .filter(|&(.., distance)| distance > policy::APART)
        .collect();
    found.sort_by(|a, b| b.3.total_cmp(&a.3));
    let named = found.into_iter().take(NAMED).map(|((variable, at), there, here, distance)| {
        Difference { name: variable.element_name(at), there, here, distance }
    });
    named.collect()
}

fn describe(mode: &Mode, chains: &Region, differences: &[Difference]) -> String {
    let opening = if mode.was_left {
        "warm-up moved chains out of a separate region, such as a minor mode"
    } else {
        "warm-up found a separate region, such as another mode, that no chain is in"
    };
    let place = if !differences.is_empty() {
        let list = differences.iter().map(Difference::contrast).collect::<Vec<_>>().join(", ");
        format!("There {list} in the chains")
    } else if mode.region.log_density > chains.log_density {
        "It is a narrower peak within each parameter's range".into()
    } else {
        "No single parameter tells it from the chains".into()
    };
    let log_odds = mode.region.log_mass - chains.log_mass;
    let share = match 1.0 / (1.0 + libm::exp(-log_odds)) {
        0.995.. => "nearly all".into(),
        share @ 0.01.. => format!("roughly {:.0}%", 100.0 * share),
        _ => format!("roughly 1e{:.0}", log_odds / std::f64::consts::LN_10),
    };
    format!("{opening}. {place}. It holds {share} of the mass")
}

/// The note of chains that jump between modes with these `shares`, the heaviest first. `parameters`
/// has the centre of each, and then some draws of the first.
pub(in crate::kernel) fn jumps_between(
    shares: &[f64],
    is_symmetric: bool,
    parameters: &Parameters,
) -> Notice {
    let (centres, first) = parameters.values.split_at(shares.len());
    let percent = |share: f64| format!("{:.*}%", usize::from(share < 0.01), 100.0 * share);
    let describe = |(&share, centre): (&f64, &Vec<f64>)| match differences(
        &parameters.variables,
        centre,
        first,
    )
    .first()
    {
        Some(widest) => format!("{} where {}", percent(share), widest.contrast()),
        None => format!("{} within its range", percent(share)),
    };
    let list: Vec<_> = shares.iter().zip(centres).skip(1).take(NAMED).map(describe).collect();
    let which = if list.len() + 1 < shares.len() { "the next" } else { "the rest" };
    let meaning = if is_symmetric {
        "They are equally high, as when labels can be swapped, so a summary of one component mixes \
        them all. An ordering constraint would tell the components apart"
    } else {
        "A mean over them may lie where there is little mass, so look at the densities"
    };
    let message = format!(
        "the posterior has {} modes, and the chains jump between them. The heaviest holds roughly \
        {} of the mass, and {which} {}. {meaning}",
        shares.len(),
        percent(shares[0]),
        list.join(", ")
    );
    Notice::note("several_modes", message)
}

/// To four significant digits.
fn rounded(value: f64) -> String {
    let scientific = format!("{value:.3e}");
    match scientific.parse::<f64>() {
        Ok(plain) if plain == 0.0 || (1e-3..1e6).contains(&plain.abs()) => plain.to_string(),
        _ => scientific,
    }
}
