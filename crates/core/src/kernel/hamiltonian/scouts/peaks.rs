//! The closer search for peaks, once a posterior has shown more than one.

use mcmc_numerics::linear::{Matrix, add_scaled, dot};

use super::group::Scouts;
use crate::kernel::MetricKind;
use crate::kernel::dynamics::{Point, System};
use crate::kernel::hamiltonian::atlas::Chart;
use crate::kernel::hamiltonian::step_size::guess_step;
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::metric::Metric;
use crate::kernel::shape::Shape;
use crate::kernel::warmup::policy::{atlas as policy, metric::ALWAYS_DENSE};
use crate::kernel::warmup::{Climbers, Costs, Sample, Waypoint, window_error};
use crate::lanes::{LANES, Mask};
use crate::target::Fault;

/// A mode as its top shows it.
pub(super) struct Peak {
    /// Laplace's approximation.
    pub chart: Chart,
    pub height: f64,
    /// A point of its own, which the centre of a mode under a spike is not.
    pub start: Vec<f64>,
    /// Whether chains or their scouts had led there before the search.
    pub was_known: bool,
    /// The climbs that came to it from outside.
    pub arrivals: u32,
}

impl Scouts<'_> {
    /// Climbs from `starts`, and adds what is new to `peaks`.
    pub(super) fn climb_to_peaks(
        &mut self,
        peaks: &mut Vec<Peak>,
        starts: Vec<Vec<f64>>,
        were_known: bool,
    ) -> Result<(), Fault> {
        let dim = self.home.centre.len();
        let (mut climbers, mut point) = (Climbers::new(dim), Point::zeros(Shape::lanes(dim)));
        let (mut waiting, mut origins) = (starts.iter(), [&[][..]; LANES]);
        loop {
            for (lane, start) in (!climbers.active()).iter().zip(&mut waiting) {
                (climbers.lanes[lane], origins[lane]) = (Some(self.climber(start.clone())), start);
            }
            if climbers.active().is_empty() {
                return Ok(());
            }
            climbers
                .advance(|offset, lanes, force| self.evaluate(&mut point, offset, lanes, force))?;
            for (slot, origin) in climbers.lanes.iter_mut().zip(origins) {
                let ended = slot.take_if(|climber| climber.has_ended(policy::MOST_TRIALS));
                if let Some(climber) = ended.filter(|climber| climber.has_converged()) {
                    self.arrive(peaks, climber.into_best(), origin, were_known)?;
                }
            }
        }
    }

    fn arrive(
        &mut self,
        peaks: &mut Vec<Peak>,
        top: Waypoint,
        origin: &[f64],
        was_known: bool,
    ) -> Result<(), Fault> {
        let (place, height) = (self.place(&top.position), top.density);
        let is_same = |peak: &&mut Peak| {
            (peak.height - height).abs() < policy::SAME_HEIGHT
                && peak.chart.squared_distance(&place) < policy::SAME_PLACE
        };
        if let Some(peak) = peaks.iter_mut().find(is_same) {
            peak.arrivals += u32::from(!peak.chart.holds(origin));
        } else if height + top.log_volume + 2.0 * window_error(place.len()) > self.least_mass()
            && peaks.len() < policy::MOST_PEAKS
            && let Some((chart, force)) = self.sketch(place, height)?
            // A climb whose steps have shrunk on a slope also counts as converged.
            && dot(&force, &force) / 2.0 < policy::SAME_HEIGHT
        {
            peaks.push(Peak { start: chart.centre.clone(), chart, height, was_known, arrivals: 1 });
        }
        Ok(())
    }

    /// A mode without a top of its own around `place`, such as a wide one under a spike.
    pub(super) fn shoulder(&mut self, place: &[f64]) -> Result<Option<Peak>, Fault> {
        let density = self.density_at(place)?;
        let Some((mut chart, force)) = self.sketch(place.to_vec(), density)? else {
            return Ok(None);
        };
        // Newton's step leads to where the top would be.
        let rise = dot(&force, &force) / 2.0;
        let top = chart.place(force);
        if self.density_at(&top)? > density + rise / 2.0 {
            (chart.centre, chart.log_mass) = (top, chart.log_mass + rise);
        }
        Ok(Some(Peak {
            chart,
            start: place.to_vec(),
            height: density,
            was_known: true,
            arrivals: 1,
        }))
    }

    fn density_at(&mut self, place: &[f64]) -> Result<f64, Fault> {
        let mut point = Point::zeros(Shape::lanes(place.len()));
        point.set_chain(0, place);
        self.evaluate_at(&mut point, Mask::first(1))?;
        Ok(point.log_density[0])
    }

    /// The normal whose gradients change like those close to `centre`, and the force there under
    /// its metric. There is none at a saddle.
    fn sketch(
        &mut self,
        centre: Vec<f64>,
        height: f64,
    ) -> Result<Option<(Chart, Vec<f64>)>, Fault> {
        let (dim, metric) = (centre.len(), self.pool.metric.clone());
        let mut chart = Chart { centre, metric, step_size: guess_step(dim, 0.0), log_mass: 0.0 };
        let (mut point, mut force) = (Point::zeros(Shape::lanes(dim)), Vec::new());
        let mut misfit = 0.0;
        for distance in policy::PROBES {
            let metric = LaneMetric::new(point.shape, &[&chart.metric]);
            let (mut places, mut forces) = (Matrix::zeros(0, dim), Matrix::zeros(0, dim));
            for _ in 0..1 + 2 * dim.min(ALWAYS_DENSE as usize) / LANES {
                for (lane, stream) in self.streams.iter_mut().enumerate() {
                    let offset = (0..dim).map(|_| distance * stream.normal()).collect();
                    point.set_chain(lane, &chart.place(offset));
                }
                System { simd: self.simd, evaluator: &mut self.target, metric: &metric }
                    .evaluate(&mut point, Mask::ALL)?;
                for lane in (0..LANES).filter(|&lane| point.is_sound(lane)) {
                    places.push(point.of_chain(lane));
                    forces.push(point.force().iter().map(|slope| slope[lane]));
                }
            }
            if places.height() < LANES / 2 {
                return Ok(None);
            }
            force = forces.column_means();
            (chart.metric, misfit) = self.fit_metric(&places, &forces, &chart.metric);
        }
        chart.log_mass = height + chart.metric.log_determinant();
        let is_saddle = dim as f64 <= ALWAYS_DENSE && misfit > policy::SADDLE;
        Ok((chart.log_mass.is_finite() && !is_saddle).then_some((chart, force)))
    }

    /// A metric for points and their forces under the `old` one, and what it leaves unexplained.
    pub(super) fn fit_metric(
        &self,
        places: &Matrix,
        forces: &Matrix,
        old: &Metric,
    ) -> (Metric, f64) {
        // A jump needs every correlation, even one that would not repay its cost in a trajectory.
        let kind = match self.settings.metric {
            MetricKind::Auto if places.width() as f64 <= ALWAYS_DENSE => MetricKind::Dense,
            kind => kind,
        };
        let sample = Sample::new([vec![places.centred()], vec![forces.centred()]], old);
        let costs = Costs { step: self.pool.step_cost(self.settings), steps: f64::MAX };
        let metric = sample.fit(kind, old, costs, self.simd);
        let misfit = sample.misfit(&metric);
        (metric, misfit)
    }

    /// Climbs until no peak of real mass has turned up for a while. Returns whether each such peak
    /// that it added was reached twice: by Good and Turing's rule, few others are then left.
    /// Returns `None` if there are too many to chart.
    pub(super) fn search_closely(&mut self, peaks: &mut Vec<Peak>) -> Result<Option<bool>, Fault> {
        let mut in_vain = 0;
        for _ in 0..policy::MOST_ROUNDS {
            let known = peaks.len();
            let charts: Vec<&Chart> = heavy(peaks).map(|(_, peak)| &peak.chart).collect();
            let patience = policy::PATIENCE.of(charts.len());
            let is_complete = heavy(peaks).all(|(_, peak)| peak.was_known || peak.arrivals > 1);
            if charts.is_empty()
                || charts.len() > policy::MOST_CHARTS
                || known >= policy::MOST_PEAKS
            {
                break;
            } else if in_vain >= patience * if is_complete { 1 } else { policy::PERSISTENCE } {
                return Ok(Some(is_complete));
            }
            let starts = (0..policy::ROUND).map(|_| self.start_among(&charts)).collect();
            self.climb_to_peaks(peaks, starts, false)?;
            let has_news = heavy(peaks).any(|(number, _)| number >= known);
            in_vain = if has_news { 0 } else { in_vain + policy::ROUND };
        }
        Ok(None)
    }

    /// A random point for a climb to start from, given the modes so far.
    fn start_among(&mut self, charts: &[&Chart]) -> Vec<f64> {
        let stream = &mut self.streams[0];
        let [own, one, other] = [(); 3].map(|()| charts[stream.below(charts.len())]);
        let mut point = own.centre.clone();
        let [first, second] = [(); 2].map(|()| stream.below(point.len()));
        match stream.below(8) {
            // Labels that can be swapped, signs that can be flipped, and modes in a lattice.
            0 if first != second => point.swap(first, second),
            1 => point.iter_mut().filter(|_| stream.below(2) == 0).for_each(|x| *x = -*x),
            2 if charts.len() > 1 => {
                add_scaled(&mut point, 1.0, &one.centre);
                add_scaled(&mut point, -1.0, &other.centre);
            }
            3 if charts.len() > 1 => {
                for (x, end) in point.iter_mut().zip(&one.centre) {
                    *x += (3.0 * stream.uniform() - 1.0) * (end - *x);
                }
            }
            0..6 => point.iter_mut().for_each(|x| *x = policy::START_SPREAD * stream.normal()),
            _ => return self.start(0, &own.centre, &own.metric),
        }
        point
    }
}

/// The peaks that may have a share worth jumping to, with their numbers.
pub(super) fn heavy(peaks: &[Peak]) -> impl Iterator<Item = (usize, &Peak)> {
    let most = peaks.iter().map(|peak| peak.chart.log_mass).fold(f64::NEG_INFINITY, f64::max);
    let least = most + libm::log(policy::LEAST_SHARE);
    peaks.iter().enumerate().filter(move |(_, peak)| peak.chart.log_mass > least)
}
