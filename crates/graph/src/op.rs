//! The primitive operations, with their meaning for one number.

use mcmc_numerics::special::{digamma, log_phi, log_phi_derivative};

/// What a node computes from its operands. Truth values are 1 and 0; any other number is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A number supplied when the graph is run.
    Input,
    /// `-x`
    Neg,
    /// `|x|`
    Abs,
    /// `√x`
    Sqrt,
    /// `x²`
    Square,
    /// `1 / x`
    Recip,
    /// `eˣ`
    Exp,
    /// `eˣ - 1`
    Expm1,
    /// `exp(-|x|)`, which the logistic functions share.
    ExpNegAbs,
    /// `log x`
    Log,
    /// `log(1 + x)`
    Log1p,
    /// `log(1 + eˣ)`
    Log1pExp,
    /// `1 / (1 + e⁻ˣ)`
    InvLogit,
    /// `tanh x`
    Tanh,
    /// `log |Γ(x)|`
    Lgamma,
    /// The derivative of [`Op::Lgamma`].
    Digamma,
    /// `log Φ(x)`, the standard normal log CDF.
    LogPhi,
    /// The derivative of [`Op::LogPhi`].
    LogPhiSlope,
    /// Rounds down.
    Floor,
    /// `x`, or NaN if it is negative: what is left of the square of a square root.
    NonNegative,
    /// `x` if it is finite, otherwise 0; a constant as far as derivatives go.
    Shift,
    /// 0 if `x` is true, otherwise -∞: a condition as a term of a log density.
    Require,
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a - b`, but 0 for equal infinities.
    Gap,
    /// `a b`
    Mul,
    /// `a b`, but 0 if `a` is 0, whatever `b` holds.
    MulOrZero,
    /// `a / b`
    Div,
    /// `a / b`, rounded towards zero.
    Quotient,
    /// `aᵇ`
    Pow,
    /// The lesser, or the one that is not NaN.
    Min,
    /// The greater, or the one that is not NaN.
    Max,
    /// `log(eᵃ + eᵇ)`
    LogSumExp,
    /// `a < b`
    Less,
    /// `a ≤ b`
    LessOrEqual,
    /// `a = b`
    Equal,
    /// `b` if `a` is true, otherwise `c`.
    Select,
    /// `b c` if `a` is negative, otherwise `c`: the last step of the logistic function.
    ScaleIfNegative,
    /// The sum of all operands. The optimiser takes each of them for a row of data.
    Sum,
    /// `c + c₁ x₁ + c₂ x₂ + …` for the operands `c, c₁, x₁, c₂, x₂, …`, each `c` a constant.
    Linear,
    /// `c + a₁ b₁ + a₂ b₂ + …` for the operands `c, a₁, b₁, a₂, b₂, …`.
    Dot,
    /// The operand at the place that the first one names, or NaN if there is none.
    Pick,
    /// A [`Special`](crate::Special) function.
    Special,
    /// Calls a [`crate::DrawFunction`] on the other operands, if the first is true.
    Random,
    /// A run of a [`Routine`](crate::Routine). Only [`Op::Output`] nodes use it.
    Call,
    /// One result of its operand, a call.
    Output,
    /// The elements of a vector. It has no value, and only [`Op::DataRow`] nodes use it.
    Bundle,
    /// A row of a large data matrix times its operand, a bundle.
    /// [`linear_parts`](crate::linear_parts) gives the coefficients and the elements.
    DataRow,
}

impl Op {
    /// The value for plain numbers.
    ///
    /// # Panics
    /// For the operations that need more than their operands.
    #[inline(always)]
    pub(crate) fn fold(self, x: &[f64]) -> f64 {
        let log1p_exp = |x: f64| x.max(0.0) + libm::log1p(libm::exp(-x.abs()));
        let choose = |condition: bool, yes: f64, no: f64| if condition { yes } else { no };
        match self {
            Op::Neg => -x[0],
            Op::Abs => x[0].abs(),
            Op::Sqrt => x[0].sqrt(),
            Op::Square => x[0] * x[0],
            Op::Recip => 1.0 / x[0],
            Op::Exp => libm::exp(x[0]),
            Op::Expm1 => libm::expm1(x[0]),
            Op::ExpNegAbs => libm::exp(-x[0].abs()),
            Op::Log => libm::log(x[0]),
            Op::Log1p => libm::log1p(x[0]),
            Op::Log1pExp => log1p_exp(x[0]),
            Op::InvLogit => {
                let small = libm::exp(-x[0].abs());
                choose(x[0] < 0.0, small, 1.0) / (1.0 + small)
            }
            Op::Tanh => libm::tanh(x[0]),
            Op::Lgamma => libm::lgamma(x[0]),
            Op::Digamma => digamma(x[0]),
            Op::LogPhi => log_phi(x[0]),
            Op::LogPhiSlope => log_phi_derivative(x[0]),
            Op::Floor => x[0].floor(),
            Op::NonNegative => choose(x[0] < 0.0, f64::NAN, x[0]),
            Op::Shift => choose(x[0].is_finite(), x[0], 0.0),
            Op::Require => choose(x[0] != 0.0, 0.0, f64::NEG_INFINITY),
            Op::Add => x[0] + x[1],
            Op::Sub => x[0] - x[1],
            Op::Gap => choose(x[0] == x[1], 0.0, x[0] - x[1]),
            Op::Mul => x[0] * x[1],
            Op::MulOrZero => choose(x[0] == 0.0, 0.0, x[0] * x[1]),
            Op::Div => x[0] / x[1],
            Op::Quotient => (x[0] / x[1]).trunc(),
            Op::Pow => libm::pow(x[0], x[1]),
            Op::Min => libm::fmin(x[0], x[1]),
            Op::Max => libm::fmax(x[0], x[1]),
            Op::LogSumExp => libm::fmax(x[0], x[1]) + log1p_exp(-Op::gap(x[0], x[1]).abs()),
            Op::Less => f64::from(x[0] < x[1]),
            Op::LessOrEqual => f64::from(x[0] <= x[1]),
            Op::Equal => f64::from(x[0] == x[1]),
            Op::Select => choose(x[0] != 0.0, x[1], x[2]),
            Op::ScaleIfNegative => choose(x[0] < 0.0, x[1] * x[2], x[2]),
            Op::Sum => x.iter().sum(),
            Op::Linear | Op::Dot => {
                x[1..].chunks(2).fold(x[0], |sum, pair| sum + pair[0] * pair[1])
            }
            Op::Pick => picked(x[0], x.len() - 1).map_or(f64::NAN, |place| x[place + 1]),
            Op::Input
            | Op::Special
            | Op::Random
            | Op::Call
            | Op::Output
            | Op::Bundle
            | Op::DataRow => {
                unreachable!("{self:?} is not a function of its operands alone")
            }
        }
    }

    fn gap(a: f64, b: f64) -> f64 {
        if a == b { 0.0 } else { a - b }
    }
}

/// The place, from 0, of the option that `index` names among `options`, counted from 1.
#[inline]
pub(crate) fn picked(index: f64, options: usize) -> Option<usize> {
    (index >= 1.0 && index <= options as f64).then(|| index as usize - 1)
}
