//! The saved state of a run, as bytes and as a file.

use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use mcmc_core::algorithm::{STATE_FORMAT, Tally};
use mcmc_core::target::Variable;
use serde::{Deserialize, Serialize};

use crate::files::{create_anew, sync_folder};
use crate::ranks::pack;
use crate::stopping::{History, Monitor};
use crate::{CheckpointError, Error, Phase, PhaseEvaluations, Plan, SamplerSettings, Seconds};

/// The version of [`State`] and everything in it. Later versions must go on reading this one.
const FORMAT: u32 = 1;

/// All that is needed to continue a run bit for bit, on any number of threads and ranks.
#[derive(Clone, Debug)]
pub struct Checkpoint(pub(crate) State);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub settings: SamplerSettings,
    pub statistics: Vec<String>,
    pub variables: Vec<Variable>,
    /// The [`STATE_FORMAT`] of `shared` and the groups' bytes.
    pub state_format: u32,
    pub shared: Vec<u8>,
    pub position: Position,
    pub groups: Vec<(GroupRecord, Vec<u8>)>,
    pub marks: Vec<Vec<u8>>,
    #[serde(skip)]
    pub fell_back: bool,
}

/// Where the run as a whole stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    /// The warm-up iterations up to the latest meeting.
    pub met_at: u64,
    /// How often the chains have had to warm up again, because their saved state was too old.
    pub repeated_warmups: u32,
    pub history: History,
    pub seconds: Seconds,
}

/// What the engine knows of one group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct GroupRecord {
    pub chains: Range<u64>,
    /// The iterations made, by phase.
    pub iterations: [u64; 2],
    /// The draws sent to the sink, by phase.
    pub draws: [u64; 2],
    pub tallies: Vec<Vec<Tally>>,
    pub evaluations: PhaseEvaluations,
    pub monitor: Option<Monitor>,
}

impl Checkpoint {
    /// The first bytes of every checkpoint.
    pub const MAGIC: &[u8; 8] = b"MCMCCKPT";

    /// The settings of the run.
    pub fn settings(&self) -> &SamplerSettings {
        &self.0.settings
    }

    /// What [`Sink::commit`](crate::Sink::commit) returned on each rank.
    pub fn marks(&self) -> &[Vec<u8>] {
        &self.0.marks
    }

    /// Whether [`load`](Self::load) found the latest checkpoint missing or damaged, and gave this.
    pub fn fell_back(&self) -> bool {
        self.0.fell_back
    }

    /// Whether this version's algorithms can read the saved chains.
    pub fn is_current(&self) -> bool {
        self.0.state_format == STATE_FORMAT
    }

    /// How often the chains will have warmed up again, once they are resumed from here.
    pub(crate) fn warmups_to_repeat(&self) -> u32 {
        self.0.position.repeated_warmups + u32::from(!self.is_current())
    }

    /// How many draws of `phase` the chain with the global number `chain` has kept.
    pub fn draws(&self, phase: Phase, chain: u64) -> u64 {
        self.group_of(chain).map_or(0, |(record, _)| record.draws[phase as usize])
    }

    pub(crate) fn group_of(&self, chain: u64) -> Option<&(GroupRecord, Vec<u8>)> {
        let groups = &self.0.groups;
        let group = groups.get(groups.partition_point(|(record, _)| record.chains.end <= chain));
        group.filter(|(record, _)| record.chains.contains(&chain))
    }

    /// The iterations after warm-up of the chains that have made the most.
    pub(crate) fn furthest(&self) -> u64 {
        let records = self.0.groups.iter().map(|(record, _)| record);
        records.map(|record| record.iterations[Phase::Sampling as usize]).max().unwrap_or(0)
    }

    /// Refuses a plan that is not the same run, at the same or a greater length.
    pub(crate) fn check(&self, plan: &Plan) -> Result<(), Error> {
        let statistics = plan.layout.statistics.iter().map(|statistic| &statistic.name);
        let groups = self.0.groups.iter().map(|(record, _)| record.chains.clone());
        let problem = if let Some(setting) = plan.settings.difference(self.settings()) {
            format!("the {setting} differs from the checkpoint's")
        } else if self.0.variables != plan.variables {
            "the stored variables differ from the checkpoint's".into()
        } else if !statistics.eq(&self.0.statistics)
            || !groups.eq(plan.setup.groups(plan.layout.group_size))
        {
            "the checkpoint was made with another kernel or kind of target".into()
        } else if self.furthest() > plan.max_iterations {
            let (made, asked) = (self.furthest(), plan.max_iterations);
            format!("the run has made {made} iterations already, more than the {asked} asked for")
        } else {
            return Ok(());
        };
        Err(Error::Mismatch(problem))
    }

    /// Eight bytes `MCMCCKPT`, the format's version, the state, and a CRC-32 of all that.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [Self::MAGIC.as_slice(), &FORMAT.to_le_bytes(), &pack(&self.0)].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, CheckpointError> {
        let (format, state) = open(bytes).ok_or(CheckpointError::Damaged)?;
        match format {
            format if format > FORMAT => Err(CheckpointError::Newer(format)),
            _ => postcard::from_bytes(state).map(Self).map_err(|_| CheckpointError::Damaged),
        }
    }

    /// Replaces the file at `path` atomically, and keeps the old one as `<path>.previous`.
    /// With `sync`, the new file survives a loss of power.
    pub fn save(&self, path: &Path, sync: bool) -> Result<(), CheckpointError> {
        let replace = || {
            let partial = beside(path, ".partial");
            let mut file = create_anew(&partial)?;
            file.write_all(&self.to_bytes())?;
            if sync {
                file.sync_all()?;
            }
            // A damaged file must not displace the good one before it.
            if fs::read(path).is_ok_and(|old| open(&old).is_some()) {
                fs::rename(path, beside(path, ".previous"))?;
            }
            fs::rename(partial, path)?;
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
                .map_or(lost, |Self(state)| Ok(Some(Self(State { fell_back: true, ..state })))),
            latest => latest,
        }
    }
}

/// The format and the state's bytes, if the checksum holds.
fn open(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (content, sum) = bytes.split_last_chunk()?;
    let (format, state) = content.strip_prefix(Checkpoint::MAGIC)?.split_first_chunk()?;
    let intact = crc32fast::hash(content) == u32::from_le_bytes(*sum);
    intact.then_some((u32::from_le_bytes(*format), state))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
