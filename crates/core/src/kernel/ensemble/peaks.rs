//! The distinct peaks that the climbs have reached.

use serde::{Deserialize, Serialize};

use super::chart::Chart;
use super::mixture::{Component, Mixture};
use super::policy::{linear, peaks as policy};
use crate::algorithm::Notice;
use crate::kernel::warmup::policy::modes::VISIBLE_SHARE;
use crate::kernel::warmup::{harmless_deficit, window_error};

/// Those that may hold mass, heaviest first, each with the number of climbs that ended there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Peaks(Vec<(Component, usize)>);

fn squared_distance(from: &Component, to: &Component) -> f64 {
    from.standardise(&to.centre, &mut vec![0.0; to.centre.len()])
}

impl Peaks {
    pub fn new<'a>(found: impl Iterator<Item = &'a Component>) -> Self {
        let (mut found, mut peaks) = (Vec::from_iter(found), Self::default());
        found.sort_by(|a, b| b.log_weight.total_cmp(&a.log_weight));
        for new in found {
            let dim = new.centre.len();
            let is_same = |old: &Component| {
                squared_distance(old, new) < linear(policy::SAME, dim)
                    && (old.log_volume - new.log_volume).abs() < window_error(dim)
            };
            if let Some((_, climbs)) = peaks.0.iter_mut().find(|(old, _)| is_same(old)) {
                *climbs += 1;
            } else if peaks.0.len() < policy::MOST && !peaks.outweigh(new) {
                peaks.0.push((new.clone(), 1));
            }
        }
        peaks
    }

    /// Moves the peaks to the part of the `widest` chart that suits them, and returns that.
    pub fn fold(&mut self, widest: &Chart) -> Chart {
        let chart = widest.suited_to(self.0.iter().map(|(peak, _)| peak));
        self.0.iter_mut().for_each(|(peak, _)| *peak = chart.fold_peak(peak));
        chart
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn heaviest(&self) -> Option<&Component> {
        self.0.first().map(|(peak, _)| peak)
    }

    /// Whether the mass of `peak` is negligible, whatever the error of its estimate.
    pub fn outweigh(&self, peak: &Component) -> bool {
        let margin = harmless_deficit() + window_error(peak.centre.len());
        self.heaviest().is_some_and(|best| best.log_weight - peak.log_weight > margin)
    }

    pub fn mixture(&self) -> Option<Mixture> {
        let least = self.heaviest()?.log_weight + libm::log(policy::LEAST_ODDS);
        let floored = |(peak, _): &(Component, _)| Component {
            log_weight: peak.log_weight.max(least),
            ..peak.clone()
        };
        Some(Mixture::new(self.0.iter().map(floored).collect()))
    }

    /// A note if there are several modes. Chains that jump between them agree even if there are
    /// more, so it is a warning if some were found only once.
    pub fn notice(&self, fitted: &Mixture) -> Option<Notice> {
        let least = self.heaviest()?.log_weight + libm::log(VISIBLE_SHARE);
        let mut left = Vec::from_iter(self.0.iter().filter(|(peak, _)| peak.log_weight > least));
        let apart = linear(policy::APART, self.heaviest()?.centre.len());
        let distances = |a, b| [squared_distance(a, b), squared_distance(b, a)];
        // The climbs that ended in each mode.
        let mut modes: Vec<usize> = Vec::new();
        while let Some((first, _)) = left.first() {
            // Peaks on one ridge are joined by the components that were fitted along it.
            let (mut ridge, mut links) = (vec![first], Vec::from_iter(&fitted.components));
            let is_linked = |a, b| distances(a, b).iter().all(|&distance| distance < apart);
            while let Some(at) =
                links.iter().position(|link| ridge.iter().any(|on| is_linked(on, link)))
            {
                ridge.push(links.swap_remove(at));
            }
            let is_near = |a, b| distances(a, b).iter().any(|&distance| distance < apart);
            let is_here = |peak| is_near(first, peak) || ridge.iter().any(|on| is_linked(on, peak));
            let (here, others): (Vec<&(Component, usize)>, _) =
                left[1..].iter().partition(|one| is_here(&one.0));
            modes.push(left[0].1 + here.iter().map(|(_, climbs)| climbs).sum::<usize>());
            left = others;
        }
        let finding = format!(
            "warm-up found {} separate modes, and proposes jumps between them",
            modes.len()
        );
        let rare = modes.iter().filter(|&&climbs| climbs == 1).count();
        (modes.len() > 1).then(|| {
            if rare > 1 || modes.len() == policy::MOST {
                let doubt = "The search was not exhaustive, so the draws may leave others out. \
                    Use more chains, or narrow the priors";
                Notice::new("other_mode", format!("{finding}. {doubt}"))
            } else {
                Notice::note("several_modes", finding)
            }
        })
    }
}
