//! The instructions that take one lane at a time.

use mcmc_numerics::lanes::{LANES, Lanes, Mask};
use mcmc_numerics::random::Stream;

use super::code::Slot;
use crate::graph::Attachment;
use crate::op::picked;

/// A machine's slots, whatever their number of rows.
pub(super) struct Memory<'a> {
    pub values: &'a mut [Lanes],
    pub rows: usize,
    pub active: Mask,
}

impl Memory<'_> {
    fn get(&self, slot: Slot, row: usize, lane: usize) -> f64 {
        self.values[slot as usize * self.rows + row][lane]
    }

    #[inline(never)]
    pub fn pick(self, operands: &[Slot], out: Slot) {
        let (index, options) = (operands[0], &operands[1..]);
        for row in 0..self.rows {
            self.values[out as usize * self.rows + row] = Lanes::from_fn(|lane| {
                let place = picked(self.get(index, row, lane), options.len());
                place.map_or(f64::NAN, |place| self.get(options[place], row, lane))
            });
        }
    }

    /// Applies a special function or a sampler.
    #[inline(never)]
    pub fn apply(
        self,
        function: &Attachment,
        operands: &[Slot],
        out: Slot,
        arguments: &mut Vec<f64>,
        mut streams: Option<&mut [Stream; LANES]>,
    ) {
        for row in 0..self.rows {
            let mut result = Lanes::splat(f64::NAN);
            for lane in self.active.iter() {
                arguments.clear();
                arguments.extend(operands.iter().map(|&slot| self.get(slot, row, lane)));
                result[lane] = match (function, &mut streams) {
                    (Attachment::Special(special), _) => (special.value)(arguments),
                    (Attachment::DrawFunction(sampler), Some(streams))
                        if arguments[0] != 0.0 && !arguments.iter().any(|x| x.is_nan()) =>
                    {
                        sampler(&mut streams[lane], &arguments[1..])
                    }
                    _ => f64::NAN,
                };
            }
            self.values[out as usize * self.rows + row] = result;
        }
    }
}

#[inline(never)]
pub(super) fn pow(mut result: Lanes, lanes: Mask, base: Lanes, exponent: Lanes) -> Lanes {
    lanes.iter().for_each(|lane| result[lane] = libm::pow(base[lane], exponent[lane]));
    result
}
