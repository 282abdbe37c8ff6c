//! Slice sampling of one coordinate in each lane.

use crate::kernel::slice::{Bracket, SliceStep};
use crate::lanes::{LANES, Lanes, Mask};
use crate::random::Stream;
use crate::target::Fault;

/// The first interval, in standard deviations.
pub(super) const WIDTH: f64 = 3.0;
/// The most widths that an interval spans.
pub(in crate::kernel) const MOST_WIDTHS: usize = 32;

pub(in crate::kernel) struct Slicer<'a, F> {
    /// The log density in some lanes.
    pub evaluate: F,
    pub active: Mask,
    pub streams: &'a mut [Stream; LANES],
}

impl<F: FnMut(&[Lanes], Mask) -> Result<Lanes, Fault>> Slicer<'_, F> {
    pub fn update(
        &mut self,
        position: &mut [Lanes],
        log_density: &mut Lanes,
        coordinate: usize,
        width: Lanes,
    ) -> Result<(), Fault> {
        self.update_within(position, log_density, coordinate, (width, MOST_WIDTHS))
    }

    /// With an interval of at most so many widths. One width only shrinks.
    pub fn update_within(
        &mut self,
        position: &mut [Lanes],
        log_density: &mut Lanes,
        coordinate: usize,
        (width, most_widths): (Lanes, usize),
    ) -> Result<(), Fault> {
        let (start, mut searching) = (position[coordinate], self.active);
        let (mut brackets, mut steps) = ([Bracket::default(); LANES], [SliceStep::Stayed; LANES]);
        for lane in searching.iter() {
            let stream = &mut self.streams[lane];
            let level = log_density[lane] - stream.exponential();
            brackets[lane] =
                Bracket::stepping_out(start[lane], level, (width[lane], most_widths), stream);
            steps[lane] = brackets[lane].probe(stream);
        }
        loop {
            for lane in searching.iter() {
                position[coordinate][lane] = match steps[lane] {
                    SliceStep::Evaluate(point) | SliceStep::Moved(point) => point,
                    SliceStep::Stayed => start[lane],
                };
                searching.set(lane, matches!(steps[lane], SliceStep::Evaluate(_)));
            }
            if searching.is_empty() {
                return Ok(());
            }
            let density = (self.evaluate)(position, searching)?;
            for lane in searching.iter() {
                steps[lane] = brackets[lane].next(density[lane], &mut self.streams[lane]);
                if let SliceStep::Moved(_) = steps[lane] {
                    log_density[lane] = density[lane];
                }
            }
        }
    }
}
