//! Slice sampling of one coordinate in each lane, by stepping out and shrinking (Neal 2003).

use super::group::Walker;
use crate::algorithm::Stretch;
use crate::kernel::chains::Chains;
use crate::lanes::{LANES, Lanes, Mask};
use crate::target::{Evaluator, Fault};

/// The most widths that an interval spans.
const MOST_WIDTHS: usize = 32;

pub(super) fn update(
    chains: &mut Chains<'_>,
    stretch: &mut Stretch<'_>,
    walker: &mut Walker,
    coordinate: usize,
    width: Lanes,
) -> Result<(), Fault> {
    let Walker { position, log_density, streams } = walker;
    let (active, start) = (chains.active, position[coordinate]);
    let (mut level, mut ends, mut steps) = (Lanes::ZERO, [start; 2], [[0; LANES]; 2]);
    for lane in active.iter() {
        let stream = &mut streams.kernel[lane];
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
            let density = chains.log_density(position, widening)?;
            chains.count_rejections(stretch, position, widening, &density);
            widening &= in_slice(density);
            widening.iter().for_each(|lane| end[lane] += direction * width[lane]);
        }
    }

    position[coordinate] = start;
    let mut searching = active;
    while searching.any() {
        for lane in searching.iter() {
            let (low, high) = (ends[0][lane], ends[1][lane]);
            let trial = low + (high - low) * streams.kernel[lane].uniform();
            // Once rounding leaves no room, the chain stays where it was.
            let has_room = low < trial && trial < high;
            position[coordinate][lane] = if has_room { trial } else { start[lane] };
            searching.set(lane, has_room);
            ends[usize::from(trial > start[lane])][lane] = trial;
        }
        let density = chains.log_density(position, searching)?;
        chains.count_rejections(stretch, position, searching, &density);
        let found = searching & in_slice(density);
        found.iter().for_each(|lane| log_density[lane] = density[lane]);
        searching &= !found;
    }
    Ok(())
}
