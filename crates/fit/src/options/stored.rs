//! The options as `run.json` keeps them, under the same names.

use mcmc_store::Settings;
use serde_json::{Value, json};

use super::{Chains, Init, Length, Options, values};
use crate::{Error, Result};

impl Options {
    /// The radius of random starts, if one was given.
    pub(crate) fn radius(&self) -> Option<f64> {
        if let Some(Init::Radius(radius)) = self.init { Some(radius) } else { None }
    }

    /// The variables to store, unless all are.
    pub(crate) fn kept(&self) -> Option<Vec<String>> {
        (!self.keep.is_empty()).then(|| values::names(&self.keep))
    }

    /// Refuses the options that `job` would ignore.
    pub(crate) fn allow_only(&self, allowed: &[&str], job: &str) -> Result {
        let (given, default) = (json!(self), json!(Self::default()));
        let is_idle = |name: &&&str| !allowed.contains(name) && given[**name] != default[**name];
        Self::NAMES.iter().find(is_idle).map_or(Ok(()), |&name| {
            Err(Error::bad_input(format!("`{name}` does not apply to `{job}`")).naming([name]))
        })
    }

    /// `set` holds the values of the data that were given one by one.
    pub(crate) fn to_settings(&self, set: &[String]) -> Result<Settings> {
        if self.first_chain.is_some() && self.seed.is_none() {
            let message = "`first_chain` needs the `seed` that the other chains have";
            return Err(Error::bad_input(message).naming(["first_chain", "seed"]));
        }
        if self.chains == Chains::Auto && self.first_chain.is_some() {
            let message = "`first_chain` needs a number of `chains`, or jobs could share chains";
            return Err(Error::bad_input(message).naming(["first_chain", "chains"]));
        }
        let mut entries = json!(Self {
            // A file of starting values is among the inputs.
            init: self.radius().map(Init::Radius),
            first_chain: self.first_chain.or(Some(1)),
            thin: self.thin.or(Some(1)),
            // A cap that has no effect now must not hold back a later extension to a target ESS.
            max_draws: self.max_draws.filter(|_| self.draws.is_none()),
            ..self.clone()
        });
        // Fields that were assigned directly have passed no parser yet.
        Self::from_entries(&entries)?;
        entries["keep"] = json!(self.kept());
        entries["auto_thin"] = json!(self.thin.is_none());
        entries["chains"] = json!(self.chains.count().unwrap_or(Settings::AUTO_CHAINS));
        entries["set"] = json!(set);
        let mut settings: Settings = serde_json::from_value(entries)
            .map_err(|_| Error::bad_input("the target ESS must be a positive number"))?;
        settings.other.remove("seed");
        Ok(settings)
    }

    pub(crate) fn from_settings(settings: &Settings) -> Result<Self> {
        let mut entries = json!(settings);
        if settings.chains == Settings::AUTO_CHAINS {
            entries["chains"] = json!(Chains::Auto);
        }
        Self::from_entries(&entries)
    }

    fn from_entries(entries: &Value) -> Result<Self> {
        let mut options = Self::default();
        for (name, value) in entries.as_object().into_iter().flatten() {
            let is_empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
            if !matches!(name.as_str(), "set" | "checkpoint_every" | "auto_thin") && !is_empty {
                options.set_value(name, value)?;
            }
        }
        Ok(options)
    }
}

impl Length {
    /// The settings of a stored run, with this length.
    pub(crate) fn applied_to(&self, stored: &Settings) -> Result<Settings> {
        let mut settings = stored.clone();
        if self.draws.is_some() && (self.target_ess.is_some() || self.max_draws.is_some()) {
            let message = "`draws` cannot be used with `target_ess` or `max_draws`";
            return Err(Error::bad_input(message).naming(Self::NAMES.iter().copied()));
        }
        if *self != Self::default() {
            Options::from_entries(&json!(self))?;
            settings.draws = self.draws;
            settings.target_ess = self.target_ess.unwrap_or(settings.target_ess);
            settings.max_draws = self.max_draws.or(settings.max_draws);
        }
        Ok(settings)
    }
}
