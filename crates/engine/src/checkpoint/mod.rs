//! The saved state of a run, as bytes and as a file.

mod format;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use format::Header;
pub(crate) use format::{GroupRecord, Position, State};
use mcmc_core::algorithm::{DrawLayout, STATE_FORMAT, Statistic, Tally};

use crate::files::{create_anew, rename, sync_file, sync_folder};
use crate::{CheckpointError, Error, Phase, Plan, SamplerSettings};

/// All that is needed to continue a run bit for bit, on any number of threads and ranks.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    header: Header,
    pub(crate) state: State,
    fell_back: bool,
}

impl Checkpoint {
    /// The first bytes of every checkpoint.
    pub const MAGIC: &[u8; 8] = format::MAGIC;

    pub(crate) fn new(plan: &Plan, chosen_thin: Option<u64>, state: State) -> Self {
        let stored_statistics = Some(names(&plan.statistics).map(String::from).collect());
        let header = Header { settings: plan.settings.clone(), stored_statistics, chosen_thin };
        Self { header, state, fell_back: false }
    }

    /// The settings of the run.
    pub fn settings(&self) -> &SamplerSettings {
        &self.header.settings
    }

    /// What [`Sink::commit`](crate::Sink::commit) returned on each rank.
    pub fn marks(&self) -> &[Vec<u8>] {
        &self.state.marks
    }

    /// The names of the statistics that its kernel has.
    pub fn statistics(&self) -> &[String] {
        &self.state.statistics
    }

    /// Whether [`load`](Self::load) found the latest checkpoint missing or damaged, and gave this.
    pub fn fell_back(&self) -> bool {
        self.fell_back
    }

    /// Whether this version's algorithms can read the saved chains.
    pub fn is_current(&self) -> bool {
        self.state.state_format == STATE_FORMAT
    }

    pub(crate) fn chosen_thin(&self) -> Option<u64> {
        self.header.chosen_thin
    }

    /// How often the chains will have warmed up again, once they are resumed from here.
    pub(crate) fn warmups_to_repeat(&self) -> u32 {
        self.state.position.repeated_warmups + u32::from(!self.is_current())
    }

    /// How many draws of `phase` the chain with the global number `chain` has kept.
    pub fn draws(&self, phase: Phase, chain: u64) -> u64 {
        self.group_of(chain).map_or(0, |(record, _)| record.draws[phase as usize])
    }

    pub(crate) fn group_of(&self, chain: u64) -> Option<&(GroupRecord, Vec<u8>)> {
        let groups = &self.state.groups;
        let group = groups.get(groups.partition_point(|(record, _)| record.chains.end <= chain));
        group.filter(|(record, _)| record.chains.contains(&chain))
    }

    /// The iterations after warm-up of the chains that have made the most.
    pub(crate) fn furthest(&self) -> u64 {
        let records = self.state.groups.iter().map(|(record, _)| record);
        records.map(|record| record.iterations[Phase::Sampling as usize]).max().unwrap_or(0)
    }

    /// The books on the group of `chain`, with a tally for each of `statistics`. One that the kernel
    /// has gained starts empty.
    pub(crate) fn record_of(&self, chain: u64, statistics: &[Statistic]) -> Option<GroupRecord> {
        let mut record = self.group_of(chain)?.0.clone();
        let place = |name| self.state.statistics.iter().position(|saved| saved == name);
        let places: Vec<_> = names(statistics).map(place).collect();
        for tallies in &mut record.tallies {
            let tally = |place: &Option<usize>| place.map_or(Tally::default(), |at| tallies[at]);
            *tallies = places.iter().map(tally).collect();
        }
        Some(record)
    }

    /// Keeps the columns that the draws so far have: a statistic that the kernel has gained since
    /// is only tallied.
    pub(crate) fn keep_columns(&self, layout: &mut DrawLayout) {
        let stored = self.stored_statistics(layout);
        for statistic in &mut layout.statistics {
            statistic.stored = stored.contains(&statistic.name.as_str());
        }
    }

    fn stored_statistics(&self, layout: &DrawLayout) -> Vec<&str> {
        if let Some(stored) = &self.header.stored_statistics {
            return stored.iter().map(String::as_str).collect();
        }
        let is_tallied =
            |name: &str| layout.statistics.iter().any(|now| now.name == name && !now.stored);
        self.state.statistics.iter().map(String::as_str).filter(|name| !is_tallied(name)).collect()
    }

    /// Chains that are restored need the kernel that saved them. Those that warm up again need only
    /// one that fills their columns.
    fn suits_kernel(&self, plan: &Plan) -> bool {
        let groups = self.state.groups.iter().map(|(record, _)| record.chains.clone());
        groups.eq(plan.setup.groups(plan.layout.group_size))
            && names(&plan.statistics).eq(self.stored_statistics(&plan.layout))
            && (!self.is_current() || names(&plan.layout.statistics).eq(&self.state.statistics))
    }

    /// Refuses a plan that is not the same run, at the same or a greater length.
    pub(crate) fn check(&self, plan: &Plan) -> Result<(), Error> {
        let problem = if let Some(setting) = plan.settings.difference(self.settings()) {
            format!("the {setting} differs from the checkpoint's")
        } else if self.state.variables != plan.variables {
            "the stored variables differ from the checkpoint's".into()
        } else if !self.suits_kernel(plan) {
            "the checkpoint was made with another kernel or kind of target".into()
        } else if self.furthest() > plan.max_iterations {
            let (made, asked) = (self.furthest(), plan.max_iterations);
            format!("the run has made {made} iterations already, more than the {asked} asked for")
        } else {
            return Ok(());
        };
        Err(Error::Mismatch(problem))
    }

    /// Eight bytes `MCMCCKPT`, the format's version, the settings, the state, and a CRC-32.
    pub fn to_bytes(&self) -> Vec<u8> {
        format::write(&self.header, &self.state)
    }

    /// The inverse of [`to_bytes`](Self::to_bytes), of this version or any earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, CheckpointError> {
        format::read(bytes).map(|(header, state)| Self { header, state, fell_back: false })
    }

    /// Replaces the file at `path` atomically, and keeps the old one as `<path>.previous`.
    /// With `sync`, the new file survives a loss of power.
    pub fn save(&self, path: &Path, sync: bool) -> Result<(), CheckpointError> {
        let replace = || {
            let partial = beside(path, ".partial");
            let mut file = create_anew(&partial)?;
            file.write_all(&self.to_bytes())?;
            if sync {
                sync_file(&file)?;
            }
            // A damaged file must not displace the good one before it.
            if fs::read(path).is_ok_and(|old| format::unseal(&old).is_some()) {
                rename(path, &beside(path, ".previous"))?;
            }
            rename(&partial, path)?;
            if sync {
                sync_folder(&path.with_file_name("."))?;
            }
            Ok(())
        };
        replace().map_err(|source| CheckpointError::Io { path: path.into(), source })
    }

    /// Reads what [`save`](Self::save) wrote, or the one before if that is missing or damaged.
    /// Returns `None` if neither exists.
    pub fn load(path: &Path) -> Result<Option<Self>, CheckpointError> {
        let read = |path: PathBuf| match fs::read(&path) {
            Ok(bytes) => Self::from_bytes(&bytes).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(source) => Err(CheckpointError::Io { path, source }),
        };
        match read(path.into()) {
            lost @ (Ok(None) | Err(CheckpointError::Damaged)) => read(beside(path, ".previous"))?
                .map_or(lost, |previous| Ok(Some(Self { fell_back: true, ..previous }))),
            latest => latest,
        }
    }
}

fn names(statistics: &[Statistic]) -> impl Iterator<Item = &str> {
    statistics.iter().map(|statistic| statistic.name.as_str())
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
