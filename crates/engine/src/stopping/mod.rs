//! Running until converged.
//!
//! Checks come at fixed, geometrically spaced numbers of draws ([`calendar`]). Each [`check`] first asks the
//! running statistics ([`screen`]), which can only say "not yet". Then it computes the exact
//! diagnostics ([`exact`]), the likeliest failures first ([`survey`]), until one fails.

mod calendar;
mod check;
mod ending;
mod evidence;
mod exact;
mod rule;
mod screen;
mod survey;
mod thinning;

pub(crate) use calendar::History;
pub(crate) use check::Outlook;
pub(crate) use ending::Ending;
pub(crate) use evidence::Evidence;
pub(crate) use rule::Rule;
pub(crate) use screen::Monitor;
pub(crate) use survey::Survey;
pub(crate) use thinning::TRIAL;
