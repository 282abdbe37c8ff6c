//! Kronrod's rule of 21 nodes, with Gauss's rule on ten of them for its error. The cell with the
//! greatest error is halved until the errors add up to less than the tolerance.
//!
//! Cells divide a variable `s` from 0 to 1. Towards an infinite limit, the distance is `s / (1 - s)`.

use mcmc_numerics::lanes::{LANES, Lanes, Mask};
use mcmc_numerics::simd::{Simd, dispatch, f64x8};

use super::Controls;
use super::integrand::{Integrand, Interval, spend};

/// The nodes from 0 to 1 of the rule from -1 to 1, each with Kronrod's and Gauss's weight.
const NODES: [[f64; 3]; 11] = [
    [0.0, 0.1494455540029169, 0.0],
    [0.14887433898163122, 0.14773910490133849, 0.29552422471475287],
    [0.2943928627014602, 0.14277593857706009, 0.0],
    [0.4333953941292472, 0.13470921731147334, 0.26926671930999635],
    [0.5627571346686047, 0.12349197626206584, 0.0],
    [0.6794095682990244, 0.10938715880229764, 0.21908636251598204],
    [0.7808177265864169, 0.0931254545836976, 0.0],
    [0.8650633666889845, 0.07503967481091996, 0.1494513491505806],
    [0.9301574913557082, 0.054755896574351995, 0.0],
    [0.9739065285171717, 0.032558162307964725, 0.06667134430868814],
    [0.9956571630258081, 0.011694638867371874, 0.0],
];

/// The most cells in one integral.
const MOST_CELLS: usize = 2000;
/// An integrand that seems to be zero is searched in this many.
const SEARCHED: usize = 64;
/// After more halvings, the nodes of a cell would round to its ends.
const DEEPEST: u32 = 44;

#[derive(Clone, Copy, Default)]
struct Cell {
    start: f64,
    width: f64,
}

/// For the value or for one derivative.
#[derive(Clone, Copy, Default)]
struct Estimate<T> {
    total: T,
    error: T,
    size: T,
}

/// The cells of one lane.
#[derive(Default)]
struct Partition {
    cells: Vec<Cell>,
    /// Those of each cell in turn.
    estimates: Vec<Estimate<f64>>,
    sums: Vec<Estimate<f64>>,
}

enum Verdict {
    Converged,
    Halve(usize),
    Failed,
}

/// Adds the integrals to `totals`, and returns the lanes in which they have converged.
pub fn add(integrand: &mut Integrand, part: &Interval, totals: &mut [Lanes], lanes: Mask) -> Mask {
    let results = integrand.values.len();
    let mut partitions: [Partition; LANES] = Default::default();
    let mut found = vec![Estimate::default(); results];
    let (mut running, mut converged) = (lanes, Mask::NONE);
    let mut halves = [[Cell { start: 0.0, width: 1.0 }; LANES]; 2];
    let mut new = 1;
    while running.any() {
        for cells in &halves[..new] {
            running = dispatch!(integrand.simd.level(), simd => {
                estimate(simd, integrand, part, cells, &mut found, running)
            });
            running &=
                spend(Lanes::from_fn(|lane| if running.contains(lane) { 21.0 } else { 0.0 }));
            running.iter().for_each(|lane| partitions[lane].push(cells[lane], &found, lane));
        }
        new = 2;
        for lane in running.iter() {
            let partition = &mut partitions[lane];
            match partition.judge(&integrand.controls, results) {
                Verdict::Halve(place) => {
                    [halves[0][lane], halves[1][lane]] = partition.halve(place, results);
                    continue;
                }
                Verdict::Converged => {
                    let sums = totals.iter_mut().zip(&partition.sums);
                    sums.for_each(|(to, sum)| to[lane] += sum.total);
                    converged.set(lane, true);
                }
                Verdict::Failed => {}
            }
            running.set(lane, false);
        }
    }
    converged
}

/// Applies the rule to a cell of each lane, and returns the lanes in which all values were finite.
#[inline(always)]
fn estimate<S: Simd>(
    simd: S,
    integrand: &mut Integrand,
    part: &Interval,
    cells: &[Cell; LANES],
    found: &mut [Estimate<Lanes>],
    mut lanes: Mask,
) -> Mask {
    let radius = Lanes(cells.map(|cell| 0.5 * cell.width)).load(simd);
    let centre = Lanes(cells.map(|cell| cell.start)).load(simd) + radius;
    let (bounded, width) = (part.bounded.load(simd), part.width.load(simd));
    found.fill(Estimate::default());
    for place in -10..=10_i32 {
        let [node, kronrod, gauss] = NODES[place.unsigned_abs() as usize];
        let s = centre + radius * node.copysign(place.into());
        let stretch = bounded.select(width, 1.0 / (1.0 - s));
        let x = part.origin.load(simd) + part.direction.load(simd) * s * stretch;
        let weight = radius * bounded.select(width, stretch * stretch);
        lanes = integrand.evaluate(x, f64x8::splat(simd, f64::NAN), lanes);
        if lanes.is_empty() {
            break;
        }
        for (Estimate { total, error, size }, value) in found.iter_mut().zip(&integrand.values) {
            let term = weight * value.load(simd);
            *total = (total.load(simd) + term * kronrod).into();
            *error = (error.load(simd) + term * (kronrod - gauss)).into();
            *size = (size.load(simd) + term.abs() * kronrod).into();
        }
    }
    lanes
}

impl Partition {
    fn push(&mut self, cell: Cell, found: &[Estimate<Lanes>], lane: usize) {
        self.cells.push(cell);
        self.estimates.extend(found.iter().map(|Estimate { total, error, size }| Estimate {
            total: total[lane],
            error: error[lane].abs(),
            size: size[lane],
        }));
    }

    /// Removes a cell, and returns its halves.
    fn halve(&mut self, place: usize, results: usize) -> [Cell; 2] {
        self.estimates.drain(place * results..(place + 1) * results);
        let Cell { start, width } = self.cells.remove(place);
        [start, start + 0.5 * width].map(|start| Cell { start, width: 0.5 * width })
    }

    fn judge(&mut self, controls: &Controls, results: usize) -> Verdict {
        self.sums.clear();
        self.sums.resize(results, Estimate::default());
        for cell in self.estimates.chunks_exact(results) {
            for (sum, part) in self.sums.iter_mut().zip(cell) {
                sum.total += part.total;
                sum.error += part.error;
                sum.size += part.size;
            }
        }
        let size = self.sums[0].size;
        let narrowest = libm::ldexp(1.0, -(controls.halvings.min(DEEPEST) as i32));
        let is_divisible = |place: &usize| self.cells[*place].width > narrowest;
        // Cells are listed from the oldest on, so this search halves the widest.
        if controls.is_blank(size) && self.cells.len() < SEARCHED && is_divisible(&0) {
            return Verdict::Halve(0);
        }

        let allowed = |result: usize| controls.allowed(self.sums[result].size, size);
        let excess = |result: &usize| self.sums[*result].error / allowed(*result);
        let Some(worst) = greatest(0..results, excess).filter(|worst| excess(worst) > 1.0) else {
            let is_finite = self.sums.iter().all(|sum| sum.size.is_finite());
            return if is_finite { Verdict::Converged } else { Verdict::Failed };
        };
        let error = |place: &usize| self.estimates[place * results + worst].error;
        let places = 0..self.cells.len();
        let fixed: f64 = places.clone().filter(|x| !is_divisible(x)).map(|x| error(&x)).sum();
        match greatest(places.filter(is_divisible), error) {
            Some(place) if fixed <= allowed(worst) && self.cells.len() < MOST_CELLS => {
                Verdict::Halve(place)
            }
            _ => Verdict::Failed,
        }
    }
}

fn greatest(places: impl Iterator<Item = usize>, key: impl Fn(&usize) -> f64) -> Option<usize> {
    places.max_by(|a, b| key(a).total_cmp(&key(b)))
}
