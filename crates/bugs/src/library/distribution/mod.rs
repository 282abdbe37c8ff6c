//! The distributions by name.

mod categories;
mod continuous;
mod density;
mod discrete;
mod elliptical;
mod general;
mod law;
mod observable;
mod quantile;
mod scalar;

pub use density::LogDensity;
use general::General;
pub use law::{Law, Limits, Support};
use observable::Observable;
pub use observable::interval_of;
use scalar::Univariate;

use super::Arity;

static TABLES: &[&[Entry]] =
    &[continuous::TABLE, discrete::TABLE, categories::TABLE, elliptical::TABLE, observable::TABLE];

struct Entry {
    /// JAGS's name, and then the others.
    names: &'static [&'static str],
    kind: Kind,
}

enum Kind {
    /// Of one number, given numbers. It has tails.
    Univariate(Univariate),
    /// With a vector or a matrix among its parameters.
    General(General),
    /// A function whose value may be observed.
    Observable(Observable),
}

/// A distribution that was found in the library.
#[derive(Clone, Copy)]
pub struct Distribution(&'static Entry);

fn entries() -> impl Iterator<Item = &'static Entry> {
    TABLES.iter().copied().flatten()
}

/// The distribution with this name or alias.
pub fn distribution(name: &str) -> Option<Distribution> {
    entries().find(|entry| entry.names.contains(&name)).map(Distribution)
}

/// Every name and alias.
pub fn distribution_names() -> impl Iterator<Item = &'static str> {
    entries().flat_map(|entry| entry.names).copied()
}

impl Distribution {
    /// JAGS's name for it.
    pub fn name(self) -> &'static str {
        self.0.names[0]
    }

    pub(in crate::library) fn arity(self) -> Arity {
        match &self.0.kind {
            Kind::Univariate(one) => Arity::of(one.scalar.parameters().len()),
            Kind::General(general) => Arity::of(general.parameters.len()),
            Kind::Observable(observable) => observable.function().arity(),
        }
    }

    /// Says what is wrong with this number of arguments.
    pub fn check_arity(self, count: usize) -> Result<(), String> {
        self.arity().check(self.name(), count)
    }

    /// Whether its outcomes are whole numbers, whatever its arguments.
    pub fn is_discrete(self) -> bool {
        match &self.0.kind {
            Kind::Univariate(one) => one.scalar.is_discrete(),
            Kind::General(general) => general.is_discrete,
            Kind::Observable(observable) => matches!(observable, Observable::Interval),
        }
    }

    /// Whether `T(,)` may follow it.
    pub fn can_be_truncated(self) -> bool {
        self.univariate().is_some()
    }

    /// Whether it can be drawn from.
    pub fn is_proper(self) -> bool {
        match &self.0.kind {
            Kind::Univariate(one) => one.scalar.is_proper(),
            Kind::General(general) => general.draw.is_some(),
            Kind::Observable(_) => true,
        }
    }

    pub(in crate::library) fn univariate(self) -> Option<&'static Univariate> {
        if let Kind::Univariate(one) = &self.0.kind { Some(one) } else { None }
    }
}

impl std::fmt::Debug for Distribution {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for Distribution {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}
