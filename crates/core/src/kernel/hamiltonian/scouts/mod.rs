//! Looks for modes that the chains have missed.
//!
//! Once warm-up knows the chains' own region, each chain sends out climbers from its position, from
//! the prior, and from several scales. Nearly all of them come home. The best that does not is
//! [weighed](weighing) by sampling there. If that shows several modes, the last meeting looks for
//! all their [peaks] and [charts](charting) them.

mod charting;
mod conclusion;
mod exploration;
mod group;
mod home;
mod lenient;
mod peaks;
mod search;
mod spikes;
mod weighing;

pub(super) use conclusion::LastMeeting;
pub(super) use exploration::Exploration;
pub(super) use group::Scouts;
pub(super) use home::Home;
pub(super) use lenient::Lenient;
