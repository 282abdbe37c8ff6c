//! The kinds of update, and which of them a sweep may use.

use std::fmt;

/// Which updates a [`Sweep`](crate::Sweep) is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Exact draws where the full conditional has a known form, and slice steps elsewhere.
    Gibbs,
    /// As [`Method::Gibbs`], but one NUTS block for the real parameters with no known form.
    /// Warm-up may whiten a hierarchy, whose effects and scales then join that block.
    GibbsAndNuts,
    /// A random-walk Metropolis step for each number.
    Metropolis,
    /// A slice step for each number, to check the exact draws against.
    Slice,
}

/// How an unknown is updated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// An exact draw of an integer, from the density at each of its values.
    Enumeration,
    /// An exact draw of a block of this many jointly normal numbers.
    Normal(usize),
    /// An exact draw of a gamma variable, such as a precision or a rate.
    Gamma,
    /// An exact draw of an inverse-gamma variable, such as a variance.
    InverseGamma,
    /// An exact draw of another power of a gamma variable, such as a standard deviation.
    GammaPower,
    /// An exact draw of a probability.
    Beta,
    /// An exact draw of a simplex.
    Dirichlet,
    /// An exact draw of a precision matrix.
    Wishart,
    /// A slice step on an integer.
    DiscreteSlice,
    /// A slice step on a real number.
    Slice,
    /// A random-walk Metropolis step.
    Metropolis,
    /// A NUTS transition of all the unknowns with this update.
    Nuts,
}

impl fmt::Display for Update {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Update::Enumeration => "exact enumeration",
            Update::Normal(1) => "exact normal",
            Update::Normal(size) => return write!(formatter, "exact normal, block of {size}"),
            Update::Gamma => "exact gamma",
            Update::InverseGamma => "exact inverse gamma",
            Update::GammaPower => "exact power of a gamma",
            Update::Beta => "exact beta",
            Update::Dirichlet => "exact Dirichlet",
            Update::Wishart => "exact Wishart",
            Update::DiscreteSlice => "discrete slice",
            Update::Slice => "slice",
            Update::Metropolis => "Metropolis",
            Update::Nuts => "NUTS",
        })
    }
}
