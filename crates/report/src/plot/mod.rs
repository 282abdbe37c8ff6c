//! Plots as SVG documents whose size does not grow with the number of draws.

mod autocorrelation;
mod canvas;
mod colours;
mod comparison;
mod density;
mod pairs;
mod rank;
mod scale;
mod series;
mod trace;

pub(crate) use autocorrelation::autocorrelation;
pub(crate) use comparison::{distribution, intervals, prior};
pub(crate) use density::density;
pub(crate) use pairs::pair;
pub(crate) use rank::rank;
pub(crate) use scale::Scale;
pub(crate) use series::Series;
pub(crate) use trace::trace;
