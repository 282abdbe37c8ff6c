//! Slice sampling of one coordinate in each lane, by stepping out and shrinking (Neal 2003).

use crate::lanes::{LANES, Lanes, Mask};
use crate::random::Stream;
use crate::target::Fault;

/// The first interval, in standard deviations.
pub(super) const WIDTH: f64 = 3.0;
/// The most widths that an interval spans.
const MOST_WIDTHS: usize = 32;

pub(super) struct Slicer<'a, F> {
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
        let (active, start) = (self.active, position[coordinate]);
        let (mut level, mut ends, mut steps) = (Lanes::ZERO, [start; 2], [[0; LANES]; 2]);
        for lane in active.iter() {
            let stream = &mut self.streams[lane];
            level[lane] = log_density[lane] - stream.exponential();
            ends[0][lane] -= width[lane] * stream.uniform();
            ends[1][lane] = ends[0][lane] + width[lane];
            steps[0][lane] = stream.below(MOST_WIDTHS);
            steps[1][lane] = MOST_WIDTHS - 1 - steps[0][lane];
        }
        let in_slice = |density: Lanes| {
            Mask::from_fn(|lane| density[lane].is_finite() && density[lane] > level[lane])
        };

        for ((end, steps), direction) in ends.iter_mut().zip(steps).zip([-1.0, 1.0]) {
            let mut widening = active;
            for taken in 0.. {
                widening &= Mask::from_fn(|lane| taken < steps[lane]);
                if widening.is_empty() {
                    break;
                }
                position[coordinate] = *end;
                let density = (self.evaluate)(position, widening)?;
                widening &= in_slice(density);
                widening.iter().for_each(|lane| end[lane] += direction * width[lane]);
            }
        }

        position[coordinate] = start;
        let mut searching = active;
        while searching.any() {
            for lane in searching.iter() {
                let (low, high) = (ends[0][lane], ends[1][lane]);
                let trial = low + (high - low) * self.streams[lane].uniform();
                // Once rounding leaves no room, the chain stays where it was.
                let has_room = low < trial && trial < high;
                position[coordinate][lane] = if has_room { trial } else { start[lane] };
                searching.set(lane, has_room);
                ends[usize::from(trial > start[lane])][lane] = trial;
            }
            let density = (self.evaluate)(position, searching)?;
            let found = searching & in_slice(density);
            found.iter().for_each(|lane| log_density[lane] = density[lane]);
            searching &= !found;
        }
        Ok(())
    }
}
