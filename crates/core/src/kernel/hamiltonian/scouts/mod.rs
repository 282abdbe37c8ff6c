//! Looks for modes that the chains have missed.
//!
//! Once warm-up knows the chains' own region, each chain sends out climbers from its position, from
//! the prior, and from several scales. Nearly all of them come home. The best that does not is
//! [weighed](weighing) by sampling there.

mod exploration;
mod group;
mod home;
mod lenient;
mod search;
mod weighing;

pub(super) use exploration::Exploration;
pub(super) use group::Scouts;
pub(super) use home::Home;
pub(super) use lenient::Lenient;
