//! What the end of warm-up makes of the modes: an atlas to jump in, and words about the rest.

use mcmc_numerics::linear::Matrix;

use super::charting::{Charting, Site, atlas_of};
use super::group::{Budget, Scouts};
use super::home::Home;
use super::lenient::Lenient;
use crate::algorithm::{Evaluations, Notice, Setup};
use crate::kernel::chains::Chains;
use crate::kernel::hamiltonian::atlas::{Atlas, quantile};
use crate::kernel::hamiltonian::frame::Frame;
use crate::kernel::hamiltonian::pool::Pool;
use crate::kernel::hamiltonian::report::Report;
use crate::kernel::hamiltonian::settings::HamiltonianSettings;
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::shape::Shape;
use crate::kernel::warmup::policy::{atlas as policy, scouts::EXAMPLES};
use crate::kernel::warmup::{Mode, OtherModes, Parameters, Region, jumps_between};
use crate::lanes::{Lanes, Mask};
use crate::random::{Purpose, Stream};
use crate::target::Fault;

/// What the last meeting knows.
pub(in crate::kernel::hamiltonian) struct LastMeeting<'a> {
    pub settings: &'a HamiltonianSettings<'a>,
    pub setup: &'a Setup,
    pub frame: &'a Frame,
    pub pool: &'a Pool,
    pub reports: &'a [Report],
}

/// The modes that were charted.
pub(super) struct Charted {
    /// Those that the chains are to sample, the heaviest first. There are none if jumps do not work.
    pub taken: Vec<Site>,
    left: Vec<Site>,
    is_complete: bool,
}

impl LastMeeting<'_> {
    pub(super) fn parameters(&self, points: &[&[f64]]) -> Parameters {
        let (target, simd) = (self.settings.target, self.setup.simd);
        let points = Matrix::from_rows(target.dim(), points.iter().map(|at| at.iter().copied()));
        let own = self.frame.own(target, points, simd);
        Parameters::of(target, &own.rows().collect::<Vec<_>>(), simd)
    }

    /// Charts the modes that `places` lead to, and counts the `evaluations` of that.
    pub(super) fn chart(
        &self,
        home: &Home,
        places: &[Vec<f64>],
        is_split: bool,
        evaluations: &mut Evaluations,
    ) -> Option<Charted> {
        let Self { settings, setup, pool, .. } = *self;
        let mut chains = Chains::new(settings.target, setup, &setup.chains);
        chains.whitened = self.frame.transport(settings.target, setup.simd).ok()?;
        let at_home: Vec<Lanes> = home.region.state.iter().copied().map(Lanes::splat).collect();
        let mut attempt = || -> Result<Option<Charted>, Fault> {
            let mut scouts = Scouts {
                settings,
                simd: setup.simd,
                target: Lenient::new(&mut chains, &at_home, Mask::ALL)?,
                streams: &mut Stream::group(setup.seed, setup.chains.start, Purpose::Scout),
                home,
                pool,
                metric: &LaneMetric::new(Shape::lanes(at_home.len()), &[&pool.metric]),
                budget: Budget::default(),
            };
            let Some(Charting { mut sites, is_complete }) = scouts.chart(places, is_split)? else {
                return Ok(None);
            };
            // Masses mean little if the region that many chains are in has escaped the charts.
            let is_stray =
                |report: &&Report| !sites.iter().any(|site| site.chart.holds(&report.position));
            if self.reports.iter().filter(is_stray).count() as f64
                > policy::STRAYS * self.reports.len() as f64
            {
                return Ok(None);
            }
            let atlas = atlas_of(&sites);
            let mut heavy = atlas.shares().partition_point(|&share| share > policy::LEAST_SHARE);
            // Bumps that run into each other are better crossed by trajectories.
            if !(sites[..heavy].iter().any(|site| site.is_apart)
                && scouts.can_jump(&sites[..heavy])?)
            {
                heavy = 0;
            }
            Ok(Some(Charted { left: sites.split_off(heavy), taken: sites, is_complete }))
        };
        // Without an atlas the chains stay as they are, and the warnings stand.
        let charted = attempt().ok().flatten();
        *evaluations = chains.evaluations;
        charted
    }
}

impl Charted {
    /// The atlas, unless the chains are all in the only mode that counts.
    pub fn atlas(&self, reports: &[Report]) -> Atlas {
        let is_astray =
            |report: &Report| self.left.iter().any(|site| site.chart.holds(&report.position));
        let is_needed = self.taken.len() > 1 || reports.iter().any(is_astray);
        atlas_of(if is_needed { &self.taken } else { &[] })
    }

    /// Starts that share the chains among the modes by mass. A chain that no chart explains stays
    /// where it is, so that R-hat sees it.
    pub fn starts(&self, atlas: &Atlas, reports: &[Report]) -> Vec<(usize, Vec<f64>)> {
        let start = |chain| (chain, self.draw(atlas, chain, reports.len()).to_vec());
        let is_moved =
            |&chain: &usize| !atlas.charts().is_empty() && self.explains(&reports[chain].position);
        (0..reports.len()).filter(is_moved).map(start).collect()
    }

    fn explains(&self, point: &[f64]) -> bool {
        self.taken.iter().chain(&self.left).any(|site| site.chart.holds(point))
    }

    /// Brings the modes that have no chain up to date.
    pub fn review(&self, others: &mut OtherModes, home: &Home, reports: &[Report]) {
        if !self.taken.is_empty() {
            others.forget_reached(|mode| self.explains(&mode.region.state));
            // That a light mode trapped chains hints at heavier ones, but those have been sought.
            if self.is_complete {
                others.forget_traps();
            }
        }
        let is_missed = |site: &&Site| {
            let is_visited = home.holds(&site.region.state, site.region.log_density)
                || reports.iter().any(|report| site.chart.holds(&report.position));
            site.is_apart && !(self.taken.is_empty() && is_visited)
        };
        for Site { region, chart, .. } in self.left.iter().filter(is_missed) {
            others.add(Mode {
                region: region.clone(),
                centre: chart.centre.clone(),
                was_left: false,
            });
        }
    }

    /// All that the chains will sample, and some of its points.
    pub fn region(&self) -> Option<(Region, Matrix)> {
        let (Site { region, .. }, atlas) = (self.taken.first()?, atlas_of(&self.taken));
        let log_mass = region.log_mass - libm::log(atlas.shares()[0]);
        let draws = (0..EXAMPLES).map(|number| self.draw(&atlas, number, EXAMPLES).iter().copied());
        let whole = Region::new(region.log_density, log_mass, 0.0, region.state.clone());
        Some((whole, Matrix::from_rows(region.state.len(), draws)))
    }

    /// One of `count` draws that are shared among the modes by mass.
    fn draw(&self, atlas: &Atlas, number: usize, count: usize) -> &[f64] {
        let rank = (number as f64 + 0.5) / count as f64;
        let draws = &self.taken[quantile(atlas.shares(), rank)].draws;
        draws.row(draws.height() - 1 - number % draws.height())
    }

    /// A note on the jumps, and a warning if they may leave modes out.
    pub fn notices(&self, meeting: &LastMeeting<'_>) -> Vec<Notice> {
        let Some(first) = self.taken.first() else { return Vec::new() };
        let centres = self.taken.iter().map(|site| &site.chart.centre[..]);
        let parameters = meeting.parameters(&centres.chain(first.draws.rows()).collect::<Vec<_>>());
        let is_twin = |site: &Site| (site.height - first.height).abs() < policy::TWINS;
        let is_symmetric = self.taken.iter().all(is_twin);
        let note = (self.taken.len() > 1)
            .then(|| jumps_between(atlas_of(&self.taken).shares(), is_symmetric, &parameters));
        let doubt = "warm-up was still finding new modes when its search ended, so the draws may \
            leave some out. Rule out those that you do not mean with a constraint or a firmer prior";
        note.into_iter()
            .chain((!self.is_complete).then(|| Notice::new("other_mode", doubt)))
            .collect()
    }
}
