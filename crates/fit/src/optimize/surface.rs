//! Climbs to the very top by L-BFGS, with a climb in each lane.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use mcmc_core::algorithm::Setup;
use mcmc_core::internal::{Lbfgs, Site, Starts};
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Block, Evaluator, LaneTarget, Variable};
use rayon::prelude::*;

use crate::{Error, ErrorKind, Handle, Result};

/// Every end is kept, and compared with the summits.
pub const MOST_STARTS: u64 = 10_000;
/// A promised gain below this share of the log density is lost in rounding.
const ROUNDING: f64 = 1e-15;
/// A climb that begins afresh and gains less than this share has ended.
const SETTLED: f64 = 1e-12;
/// Heights that differ by less than this share, or by [`NEGLIGIBLE`], are the same.
const LEVEL: f64 = 1e-10;
const NEGLIGIBLE: f64 = 1e-7;
/// More secants take fewer steps, but in many dimensions they cost more than the gradient.
const SECANT_NUMBERS: usize = 10_000;
const SECANTS: [usize; 2] = [8, 40];
/// The step over which a climb that begins afresh looks for flat coordinates.
const PROBE: f64 = 1e-3;

/// Whether `height` is as high as `top`, as far as a climb can tell.
pub fn is_level(height: f64, top: f64) -> bool {
    height >= top - NEGLIGIBLE.max(LEVEL * top.abs())
}

/// Where a climb ended.
pub struct End {
    pub site: Site,
    /// Whether it could gain no more, and did not just run out of trials.
    pub has_settled: bool,
}

/// The density, and the limits on climbing it.
pub struct Landscape<'a> {
    pub target: &'a dyn LaneTarget,
    pub seed: u64,
    pub simd: SimdLevel,
    pub most_trials: u64,
    pub handle: &'a Handle,
    pub deadline: Option<Instant>,
    pub gradients: AtomicU64,
}

impl Landscape<'_> {
    pub fn surface(&self) -> Surface<'_> {
        let position = vec![Lanes::ZERO; self.target.dim()];
        let (evaluator, variables) = (self.target.evaluator(self.simd), self.target.variables());
        let (gradient, held) = (position.clone(), Vec::new());
        Surface { landscape: self, evaluator, variables, position, gradient, held }
    }

    pub fn gradients(&self) -> u64 {
        self.gradients.load(Ordering::Relaxed)
    }

    /// The ends of `count` climbs, which start where as many chains would.
    pub fn climb_from(&self, starts: &Starts, count: u64, has_init: bool) -> Result<Vec<End>> {
        let refusal = |error| Error::of_run(mcmc_engine::Error::from(error).into(), has_init);
        starts.check(self.target.dim()).map_err(refusal)?;
        let mut setup = Setup::new(self.seed, count);
        setup.simd = self.simd;
        let groups: Vec<_> = setup.groups(self.target.lanes_per_group()).collect();
        let climb = |chains: &std::ops::Range<u64>| {
            let (mut surface, lanes) = (self.surface(), (chains.end - chains.start) as usize);
            let mut search = starts.search(self.target, &setup, chains);
            let found = search.find(&mut *surface.evaluator, Mask::first(lanes), true);
            let found = found.map_err(refusal)?;
            let points: Vec<_> = (0..lanes).map(|lane| lane_of(&found, lane)).collect();
            surface.climb(&points, search.budget())
        };
        let ends: Vec<Result<_>> = groups.par_iter().map(climb).collect();
        Ok(ends.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten().collect())
    }
}

/// `from + t (to - from)`
pub fn on_line(from: &[f64], to: &[f64], t: f64) -> Vec<f64> {
    from.iter().zip(to).map(|(a, b)| a + t * (b - a)).collect()
}

fn lane_of(vector: &[Lanes], lane: usize) -> Vec<f64> {
    vector.iter().map(|lanes| lanes[lane]).collect()
}

/// One thread's view of a [`Landscape`]. Its methods take at most one point for each lane.
pub struct Surface<'a> {
    pub landscape: &'a Landscape<'a>,
    evaluator: Box<dyn Evaluator + 'a>,
    variables: Vec<Variable>,
    position: Vec<Lanes>,
    gradient: Vec<Lanes>,
    /// The coordinates that climbs leave as they are.
    pub held: Vec<usize>,
}

impl Surface<'_> {
    fn place(&mut self, points: &[Vec<f64>]) -> Result<Mask> {
        let Landscape { handle, deadline, .. } = self.landscape;
        if handle.is_cancelled() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::new(ErrorKind::Stopped, "the search for the mode was stopped"));
        }
        for (lane, point) in points.iter().enumerate() {
            self.position.iter_mut().zip(point).for_each(|(lanes, &x)| lanes[lane] = x);
        }
        Ok(Mask::first(points.len()))
    }

    pub fn sites(&mut self, points: Vec<Vec<f64>>) -> Result<Vec<Site>> {
        let active = self.place(&points)?;
        let density = self.evaluator.gradient(&self.position, active, &mut self.gradient);
        let density = density.map_err(Error::failed)?;
        self.held.iter().for_each(|&at| self.gradient[at] = Lanes::ZERO);
        self.landscape.gradients.fetch_add(points.len() as u64, Ordering::Relaxed);
        let site = |(lane, position)| Site {
            position,
            gradient: lane_of(&self.gradient, lane),
            density: density[lane],
        };
        Ok(points.into_iter().enumerate().map(site).collect())
    }

    /// The log density at some places [on a line](on_line).
    pub fn along(&mut self, from: &[f64], to: &[f64], places: &[f64]) -> Result<Vec<f64>> {
        let sites = self.sites(places.iter().map(|&t| on_line(from, to, t)).collect())?;
        Ok(sites.iter().map(|site| site.density).collect())
    }

    /// Every scalar of the variables.
    pub fn outputs(&mut self, point: &[f64]) -> Result<Vec<f64>> {
        let active = self.place(&[point.to_vec()])?;
        let mut outputs = vec![Lanes::ZERO; self.variables.iter().map(Variable::len).sum()];
        let mut streams = Stream::group(self.landscape.seed, 0, Purpose::Output);
        let done = self.evaluator.outputs(&self.position, active, &mut streams, &mut outputs);
        done.map_err(Error::failed)?;
        Ok(lane_of(&outputs, 0))
    }

    /// The constrained scalars of the parameters.
    pub fn parameters(&mut self, point: &[f64]) -> Result<Vec<f64>> {
        let active = self.place(&[point.to_vec()])?;
        let parameters = self.variables.iter().filter(|one| one.block == Block::Parameters);
        let mut scalars = vec![Lanes::ZERO; parameters.map(Variable::len).sum()];
        if self.evaluator.parameters(&self.position, active, &mut scalars) {
            return Ok(lane_of(&scalars, 0));
        }
        Ok(self.outputs(point)?[..scalars.len()].to_vec())
    }

    /// The names of those for which `chosen` holds.
    pub fn names(&self, chosen: &[bool]) -> Vec<String> {
        let names = self.variables.iter().flat_map(Variable::element_names);
        names.zip(chosen).filter(|(_, is_chosen)| **is_chosen).map(|(name, _)| name).collect()
    }

    /// Caps the work of later evaluations by that at `point`, for looking far from it.
    pub fn limit_work_near(&mut self, point: &[f64]) -> Result<Lanes> {
        const MARGIN: f64 = 100.0;
        self.evaluator.limit_work(Some(Lanes::splat(f64::INFINITY)));
        self.sites(vec![point.to_vec()])?;
        let cap = Lanes::splat(MARGIN * self.evaluator.work()[0].max(MARGIN));
        self.evaluator.limit_work(Some(cap));
        Ok(cap)
    }

    /// The end of a climb from each point that is not rejected.
    ///
    /// Secants from far away can stall a climb, so it begins afresh until that gains nothing. The
    /// first round keeps out of places that need more work than `cap`.
    pub fn climb(&mut self, points: &[Vec<f64>], cap: Lanes) -> Result<Vec<Option<End>>> {
        self.evaluator.limit_work(Some(cap));
        let sites = self.sites(points.to_vec())?.into_iter();
        let begin = |site: Site| site.is_finite().then_some(End { site, has_settled: false });
        let mut ends: Vec<Option<End>> = sites.map(begin).collect();
        let mut trials = vec![self.landscape.most_trials; ends.len()];
        self.round(&mut ends, &mut trials, false)?;
        self.evaluator.limit_work(None);
        while self.round(&mut ends, &mut trials, true)? {}
        self.evaluator.limit_work(Some(cap));
        Ok(ends)
    }

    /// Lengthens a new search's steps where the slope hardly changes. In units of 1, a mean that is
    /// millions short of its mode promises a gain that is lost in rounding.
    fn stretch_flat_coordinates(&mut self, search: &mut Lbfgs) -> Result {
        let Site { position, gradient, .. } = &search.best;
        let uphill = position.iter().zip(gradient).map(|(x, slope)| x + PROBE.copysign(*slope));
        let probe = self.sites(vec![uphill.collect()])?.remove(0);
        for (at, (slope, next)) in gradient.iter().zip(probe.gradient).enumerate() {
            let variance = PROBE / (slope - next).abs();
            if variance.is_finite() && variance > 1.0 {
                search.variances[at] = variance;
                search.step[at] = (variance * search.step[at]).clamp(-1.0, 1.0);
            }
        }
        Ok(())
    }

    /// Takes each unsettled climb as far as one search goes. Returns whether there was any.
    fn round(
        &mut self,
        ends: &mut [Option<End>],
        trials: &mut [u64],
        may_settle: bool,
    ) -> Result<bool> {
        let memory = (SECANT_NUMBERS / self.position.len().max(1)).clamp(SECANTS[0], SECANTS[1]);
        let mut searches = Vec::with_capacity(LANES);
        for (lane, end) in ends.iter_mut().enumerate() {
            if let Some(End { site, .. }) = end.take_if(|end| !end.has_settled && trials[lane] > 0)
            {
                let mut search = Lbfgs::new(site, 1.0).remembering(memory);
                if may_settle {
                    self.stretch_flat_coordinates(&mut search)?;
                }
                searches.push((lane, search.best.density, search));
            }
        }
        let has_any = !searches.is_empty();
        while !searches.is_empty() {
            let is_spent = |search: &Lbfgs| {
                let gain = search.expected_gain();
                !gain.is_finite() || gain <= ROUNDING * search.best.density.abs().max(1.0)
            };
            let is_over = |(lane, _, search): &mut (usize, f64, Lbfgs)| {
                trials[*lane] == 0 || is_spent(search)
            };
            for (lane, before, search) in searches.extract_if(.., is_over) {
                let is_still = search.best.density - before <= SETTLED * before.abs().max(1.0);
                let has_settled = may_settle && is_still && is_spent(&search);
                ends[lane] = Some(End { site: search.best, has_settled });
            }
            if !searches.is_empty() {
                let sites = self.sites(searches.iter().map(|one| one.2.trial()).collect())?;
                for ((lane, _, search), site) in searches.iter_mut().zip(sites) {
                    search.observe(site);
                    trials[*lane] -= 1;
                }
            }
        }
        Ok(has_any)
    }
}
