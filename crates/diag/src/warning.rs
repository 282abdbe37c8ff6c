//! A warning or note, and the settings that it advises changing.

use std::fmt;

use serde::Serialize;

/// A setting of a run that a warning may advise changing. A message speaks of it in plain words,
/// and each front end adds its own way to set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Setting {
    /// The acceptance that the step size is tuned to.
    TargetAccept,
    /// A step size that is not tuned.
    StepSize,
    /// The greatest depth of a tree.
    MaxDepth,
    /// The length of warm-up.
    Warmup,
    /// The starting values.
    Init,
}

impl Setting {
    /// The option's name, such as `max_depth`.
    pub fn name(self) -> &'static str {
        match self {
            Self::TargetAccept => "target_accept",
            Self::StepSize => "step_size",
            Self::MaxDepth => "max_depth",
            Self::Warmup => "warmup",
            Self::Init => "init",
        }
    }
}

/// Something that casts doubt on a run. A note has the same form, and casts none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// A stable name for programs, such as `divergences`.
    pub code: String,
    /// What happened and what to do.
    pub message: String,
    /// The settings that the message advises changing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<Setting>,
}

impl Warning {
    /// One that advises no setting.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), settings: Vec::new() }
    }

    pub(crate) fn advising(mut self, settings: impl IntoIterator<Item = Setting>) -> Self {
        self.settings.extend(settings);
        self
    }

    /// The message, followed by its settings as a front end would `spell` them.
    pub fn with_help(&self, spell: impl Fn(Setting) -> String) -> String {
        let names: Vec<String> = self.settings.iter().map(|&setting| spell(setting)).collect();
        match &names[..] {
            [] => self.message.clone(),
            _ => format!("{}. See {}.", self.message.trim_end_matches('.'), names.join(", ")),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
