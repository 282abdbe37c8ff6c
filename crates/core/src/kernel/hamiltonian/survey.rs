//! Charts how well a fixed trajectory would mix, for each length.
//!
//! A survey notes the position at several points along each trajectory. That gives, for every
//! length at once, the autocorrelation that HMC would have in each coordinate and in its distance
//! from the centre. ChEES (Hoffman, Radul and Sountsov 2021) climbs a related criterion by
//! gradient steps, which takes many more iterations.

use mcmc_numerics::linear::mean;
use serde::{Deserialize, Serialize};

use super::mixing::{MOVE_COST, Mixing, Move, correlations};
use crate::kernel::dynamics::Point;
use crate::kernel::warmup::policy::trajectory as policy;
use crate::work::share;

/// Trajectories of one length, with stops at which the watched coordinates are noted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Survey {
    watched: Vec<usize>,
    stops: u32,
    /// The strides from one stop to the next.
    spacing: u32,
}

impl Survey {
    pub fn new(watched: Vec<usize>, strides: u32) -> Self {
        let spacing = strides.div_ceil(policy::MOST_STOPS).max(1);
        Self { watched, stops: (strides / spacing).max(1), spacing }
    }

    pub fn strides(&self) -> u32 {
        self.stops * self.spacing
    }

    /// The numbers for one stop: its weight, then the coordinates.
    fn stop_len(&self) -> usize {
        1 + self.watched.len()
    }

    /// Adds a path on which every stop is still the start, with no weight.
    pub fn set_out(&self, paths: &mut Vec<f64>, point: &Point, lane: usize) {
        for _ in 0..=self.stops {
            paths.push(0.0);
            paths.extend(self.watched.iter().map(|&i| point.coordinate(i, lane)));
        }
    }

    /// Fills in the last path's stop, if this stride ends at one.
    pub fn pass(&self, paths: &mut [f64], stride: u32, point: &Point, weight: f64, lane: usize) {
        if stride.is_multiple_of(self.spacing) {
            let from_end = (self.stops + 1 - stride / self.spacing) as usize * self.stop_len();
            let start = paths.len() - from_end;
            paths[start] = weight.min(1.0);
            let slots = paths[start + 1..].iter_mut();
            slots.zip(&self.watched).for_each(|(slot, &i)| *slot = point.coordinate(i, lane));
        }
    }

    /// Evaluates all chains' paths, which were flown with this step size.
    pub fn chart(&self, chains: &[&[f64]], step_size: f64) -> Chart {
        let path_len = (self.stops as usize + 1) * self.stop_len();
        let paths: Vec<&[f64]> =
            chains.iter().flat_map(|paths| paths.chunks_exact(path_len)).collect();
        let at = |column: usize, stop: usize| {
            let offset = stop * self.stop_len();
            let step = |path: &&[f64]| Move {
                from: path[column],
                to: path[offset + column],
                weight: path[offset],
            };
            correlations(&paths.iter().map(step).collect::<Vec<_>>())
        };
        let curve = |column| (0..=self.stops as usize).map(|stop| at(column, stop)).collect();
        Chart {
            curves: share(1..self.stop_len(), MOVE_COST * paths.len() * self.stops as usize, curve),
            interval: 2.0 * step_size * f64::from(self.spacing),
            paths: paths.len(),
        }
    }
}

/// Each watched coordinate's two autocorrelations at each stop.
pub(super) struct Chart {
    curves: Vec<Vec<[f64; 2]>>,
    /// The time between stops.
    interval: f64,
    paths: usize,
}

impl Chart {
    /// The longest duration that the chart covers.
    pub fn horizon(&self) -> f64 {
        self.interval * self.curves.first().map_or(0, |curve| curve.len() - 1) as f64
    }

    /// The mixing of trajectories whose duration is uniform within `duration * (1 ± variation)`.
    pub fn mixing(&self, duration: f64, variation: f64) -> Mixing {
        const NODES: [f64; 5] = [-0.8, -0.4, 0.0, 0.4, 0.8];
        let stop = |node: f64| duration * (1.0 + variation * node) / self.interval;
        let average = |curve: &Vec<[f64; 2]>| {
            [0, 1].map(|moment| mean(NODES.map(|node| interpolate(curve, moment, stop(node)))))
        };
        Mixing::worst(&self.curves.iter().map(average).collect::<Vec<_>>(), self.paths)
    }
}

/// The parabola through the three nearest stops. Autocorrelation is even in time.
fn interpolate(curve: &[[f64; 2]], moment: usize, stop: f64) -> f64 {
    let stop = stop.min((curve.len() - 1) as f64);
    let middle = ((stop + 0.5) as usize).min(curve.len() - 2);
    let [before, here, after] =
        [middle.abs_diff(1), middle, middle + 1].map(|at| curve[at][moment]);
    let offset = stop - middle as f64;
    here + offset * (after - before + offset * (after - 2.0 * here + before)) / 2.0
}
