//! The interpreter loop. With one row it runs a model's tape; with many, one tile of a loop.

use std::ops::Range;

use mcmc_numerics::lanes::{LANES, Lanes, Mask};
use mcmc_numerics::math::{self, fma};
use mcmc_numerics::random::Stream;
use mcmc_numerics::simd::{Simd, f64x8};

use super::code::{Instruction, Slot, Step};
use super::lane_by_lane::{self, Memory};
use super::machine::Registers;
use crate::Op;

/// This many exponentials at once fill the pipelines of AVX-512, and fit its registers.
const ABREAST: usize = 4;

/// Slots without bounds checks, which would be a third of the time of a short instruction.
struct Slots<'a, S, const ROWS: usize>(S, &'a mut [[Lanes; ROWS]]);

impl<S: Simd, const ROWS: usize> Slots<'_, S, ROWS> {
    #[inline(always)]
    fn get(&self, slot: Slot, row: usize) -> f64x8<S> {
        debug_assert!((slot as usize) < self.1.len());
        // SAFETY: A tape's slots are verified to be below its count, and `execute` checks that
        // the registers have that many.
        unsafe { self.1.get_unchecked(slot as usize)[row].load(self.0) }
    }

    #[inline(always)]
    fn set(&mut self, slot: Slot, row: usize, value: f64x8<S>) {
        debug_assert!((slot as usize) < self.1.len());
        // SAFETY: As in `get`.
        unsafe { self.1.get_unchecked_mut(slot as usize)[row] = value.into() };
    }

    /// Long sums run in four strands, so that no addition waits for the one before.
    #[inline(always)]
    fn combine(&self, row: usize, k: &[f64], scaled: &[Slot], products: &[Slot]) -> f64x8<S> {
        let mut sum = f64x8::splat(self.0, k[0]);
        let (factor_fours, factors) = k[1..].as_chunks::<4>();
        let (scaled_fours, scaled) = scaled.as_chunks::<4>();
        let (product_fours, products) = products.as_chunks::<8>();
        if !scaled_fours.is_empty() || !product_fours.is_empty() {
            let zero = f64x8::splat(self.0, -0.0);
            let mut strands = [sum, zero, zero, zero];
            for (slots, factors) in scaled_fours.iter().zip(factor_fours) {
                for i in 0..4 {
                    strands[i] = fma(self.get(slots[i], row), factors[i], strands[i]);
                }
            }
            for slots in product_fours {
                for i in 0..4 {
                    let (a, b) = (self.get(slots[2 * i], row), self.get(slots[2 * i + 1], row));
                    strands[i] = fma(a, b, strands[i]);
                }
            }
            sum = (strands[0] + strands[1]) + (strands[2] + strands[3]);
        }
        for (&slot, &factor) in scaled.iter().zip(factors) {
            sum = fma(self.get(slot, row), factor, sum);
        }
        for &[a, b] in products.as_chunks::<2>().0 {
            sum = fma(self.get(a, row), self.get(b, row), sum);
        }
        sum
    }
}

impl<const ROWS: usize> Registers<'_, ROWS> {
    /// Runs the instructions of `part`. The inputs must be in their slots.
    #[inline(always)]
    pub fn execute<S: Simd>(
        &mut self,
        simd: S,
        part: Range<usize>,
        active: Mask,
        mut streams: Option<&mut [Stream; LANES]>,
    ) {
        let tape = self.tape.code();
        assert_eq!(self.slots.len(), tape.slots as usize);
        let (constants, list) = (&tape.constants[..], &tape.list[..]);
        let mut slots = Slots(simd, &mut self.slots);
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        for &Instruction { ref step, out } in
            &tape.instructions[part.start..part.end.min(tape.instructions.len())]
        {
            macro_rules! each_row {
                ($($operand:ident)* => $value:expr) => {
                    for row in 0..ROWS {
                        $(let $operand = slots.get($operand, row);)*
                        slots.set(out, row, $value);
                    }
                };
            }
            // A tile's exponentials run side by side. Each result goes on to `$finish`.
            macro_rules! exponentials {
                ($x:ident => $exponent:expr, $row:ident $power:ident => $finish:expr) => {
                    for first in (0..ROWS / ABREAST).map(|block| block * ABREAST) {
                        let mut exponents = [zero; ABREAST];
                        for (i, exponent) in exponents.iter_mut().enumerate() {
                            let $x = slots.get($x, first + i);
                            *exponent = $exponent;
                        }
                        let powers = math::exp_each(exponents);
                        for (i, &$power) in powers.iter().enumerate() {
                            let $row = first + i;
                            slots.set(out, $row, $power);
                            $finish;
                        }
                    }
                };
            }
            let is_tile = S::IS_WIDE && ROWS.is_multiple_of(ABREAST);
            match *step {
                Step::Unary(Op::Exp, x) if is_tile => exponentials!(x => x, row power => {}),
                Step::Unary(Op::ExpNegAbs, x) if is_tile => {
                    exponentials!(x => -x.abs(), row small => {})
                }
                Step::Logistic { a, reciprocal } if is_tile => {
                    exponentials!(a => -a.abs(), row small => slots.set(reciprocal, row, one / (one + small)))
                }
                Step::Affine { a, k } => {
                    let [k0, k1] = first(constants, k);
                    each_row!(a => fma(a, k1, k0))
                }
                Step::Affine2 { a, b, k } => {
                    let [k0, k1, k2] = first(constants, k);
                    each_row!(a b => fma(b, k2, fma(a, k1, k0)))
                }
                Step::ScaleAdd { a, b, k } => {
                    let [k] = first(constants, k);
                    each_row!(a b => fma(a, k, b))
                }
                Step::Add(a, b) => each_row!(a b => a + b),
                Step::Sub(a, b) => each_row!(a b => a - b),
                Step::Mul(a, b) => each_row!(a b => a * b),
                Step::MulAdd(a, b, c) => each_row!(a b c => fma(a, b, c)),
                Step::MulSub(a, b, c) => each_row!(a b c => fma(-a, b, c)),
                Step::Dot2(a, b, c, d) => each_row!(a b c d => fma(c, d, a * b)),
                Step::Logistic { a, reciprocal } => {
                    for row in 0..ROWS {
                        let small = math::exp_nonpositive(-slots.get(a, row).abs());
                        slots.set(out, row, small);
                        slots.set(reciprocal, row, one / (one + small));
                    }
                }
                Step::Combine { list: start, k, scaled, products } => {
                    let k = &constants[k as usize..][..=scaled as usize];
                    let (scaled, rest) = list[start as usize..].split_at(scaled as usize);
                    for row in 0..ROWS {
                        let sum = slots.combine(row, k, scaled, &rest[..2 * products as usize]);
                        slots.set(out, row, sum);
                    }
                }
                Step::Unary(op, x) => match op {
                    Op::Abs => each_row!(x => x.abs()),
                    Op::Sqrt => each_row!(x => x.sqrt()),
                    Op::Recip => each_row!(x => one / x),
                    Op::Exp => each_row!(x => math::exp(x)),
                    Op::ExpNegAbs => each_row!(x => math::exp_nonpositive(-x.abs())),
                    Op::Log => each_row!(x => math::log(x)),
                    Op::Log1p => each_row!(x => math::log1p(x)),
                    Op::Floor => each_row!(x => x.floor()),
                    Op::NonNegative => each_row!(x => x.simd_lt(0.0).select(zero + f64::NAN, x)),
                    Op::Shift => each_row!(x => x.is_finite().select(x, zero)),
                    Op::Require => {
                        each_row!(x => x.simd_eq(0.0).select(zero - f64::INFINITY, zero))
                    }
                    _ => {
                        apply_long(simd, op, slots.1.as_flattened_mut(), ROWS, [x, x, out], active)
                    }
                },
                Step::Binary(op, a, b) => match op {
                    Op::Gap => each_row!(a b => a.simd_eq(b).select(zero, a - b)),
                    Op::MulOrZero => each_row!(a b => a.simd_eq(0.0).select(zero, a * b)),
                    Op::Div => each_row!(a b => a / b),
                    Op::Quotient => each_row!(a b => (a / b).trunc()),
                    Op::Min => each_row!(a b => a.simd_eq(a).select(b.min(a), b)),
                    Op::Max => each_row!(a b => a.simd_eq(a).select(b.max(a), b)),
                    Op::Less => each_row!(a b => a.simd_lt(b).select(one, zero)),
                    Op::LessOrEqual => each_row!(a b => a.simd_le(b).select(one, zero)),
                    Op::Equal => each_row!(a b => a.simd_eq(b).select(one, zero)),
                    _ => {
                        apply_long(simd, op, slots.1.as_flattened_mut(), ROWS, [a, b, out], active)
                    }
                },
                Step::Select(a, b, c) => each_row!(a b c => a.simd_eq(0.0).select(c, b)),
                Step::ScaleIfNegative(a, b, c) => {
                    each_row!(a b c => a.simd_lt(0.0).select(b * c, c))
                }
                Step::ScaleIfPositive(a, b, c) => {
                    each_row!(a b c => a.simd_gt(0.0).select(b * c, c))
                }
                Step::LaneByLane { op, list: start, count, attachment } => {
                    let memory = Memory { values: slots.1.as_flattened_mut(), rows: ROWS, active };
                    let operands = &list[start as usize..][..count as usize];
                    if op == Op::Pick {
                        memory.pick(operands, out);
                    } else {
                        let function = &tape.attachments[attachment as usize];
                        let arguments = &mut self.workspace.arguments;
                        memory.apply(function, operands, out, arguments, streams.as_deref_mut());
                    }
                }
                Step::Call(number) => {
                    let values = slots.1.as_flattened_mut();
                    self.workspace.call(&tape.calls, number as usize, values, active);
                }
            }
        }
    }
}

/// The functions that are long enough to pay for a call, which keeps the loop above small.
#[inline(never)]
fn apply_long<S: Simd>(
    simd: S,
    op: Op,
    values: &mut [Lanes],
    rows: usize,
    slots: [Slot; 3],
    active: Mask,
) {
    let [a, b, out] = slots.map(|slot| slot as usize * rows);
    simd.vectorize(
        #[inline(always)]
        || {
            for row in 0..rows {
                let x = values[a + row].load(simd);
                values[out + row] = Lanes::from(match op {
                    Op::Expm1 => math::expm1(x),
                    Op::Tanh => math::tanh(x),
                    Op::Lgamma => math::lgamma(x),
                    Op::Digamma => math::digamma(x),
                    Op::LogPhi => math::log_phi(x),
                    Op::LogPhiSlope => math::log_phi_derivative(x),
                    Op::Pow => pow(x, values[b + row].load(simd), active),
                    _ => unreachable!("{op:?} has been lowered"),
                });
            }
        },
    );
}

#[inline(always)]
fn first<const N: usize>(constants: &[f64], start: u32) -> [f64; N] {
    *constants[start as usize..].first_chunk().expect("the compiler stored them")
}

/// Small whole exponents go by repeated squaring, which is exact where the result can be.
#[inline(always)]
fn pow<S: Simd>(base: f64x8<S>, exponent: f64x8<S>, active: Mask) -> f64x8<S> {
    const MAX_SQUARED: f64 = 64.0;
    let (zero, one) = (f64x8::splat(base.simd, 0.0), f64x8::splat(base.simd, 1.0));
    let is_whole = exponent.floor().simd_eq(exponent);
    let by_squaring = is_whole & exponent.abs().simd_le(MAX_SQUARED);
    let by_logarithm = base.simd_gt(0.0) & exponent.is_finite() & !is_whole;

    let (mut result, mut square, mut left) = (one, base, by_squaring.select(exponent.abs(), zero));
    while !left.simd_eq(0.0).all_true() {
        let half = (left * 0.5).floor();
        result = (half + half).simd_lt(left).select(result * square, result);
        (square, left) = (square * square, half);
    }
    if (Mask::from(exponent.simd_lt(0.0)) & active).any() {
        result = exponent.simd_lt(0.0).select(one / result, result);
    }
    if (Mask::from(by_logarithm) & active).any() {
        let logarithm = math::log(by_logarithm.select(base, one));
        result = by_logarithm.select(math::exp(exponent * logarithm), result);
    }
    let rare = !Mask::from(by_squaring | by_logarithm) & active;
    if rare.is_empty() {
        return result;
    }
    lane_by_lane::pow(result.into(), rare, base.into(), exponent.into()).load(base.simd)
}
