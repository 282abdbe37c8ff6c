//! A checkpoint as bytes: [`MAGIC`], the format's number, a [`Header`], a [`State`] and a CRC-32.

use std::ops::Range;

use mcmc_core::algorithm::{Adapt, Tally};
use mcmc_core::target::Variable;
use serde::{Deserialize, Serialize};

use crate::ranks::pack;
use crate::stopping::{History, Monitor};
use crate::{CheckpointError, PhaseEvaluations, SamplerSettings, Seconds};

pub(super) const MAGIC: &[u8; 8] = b"MCMCCKPT";

/// It rises when [`State`] or anything in it changes. Later versions must go on reading this one.
const FORMAT: u32 = 2;

/// What is saved by name, as JSON, and so can gain fields that have defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Header {
    pub settings: SamplerSettings,
    /// The statistics that are columns of the draws, which format 1 does not say.
    pub stored_statistics: Option<Vec<String>>,
    /// The thinning that the run has chosen, if it has.
    pub chosen_thin: Option<u64>,
}

/// What is saved compactly, by position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    /// The names of all statistics, in the order of the tallies.
    pub statistics: Vec<String>,
    pub variables: Vec<Variable>,
    /// The [`STATE_FORMAT`](mcmc_core::algorithm::STATE_FORMAT) of `shared` and the groups' bytes.
    pub state_format: u32,
    pub shared: Vec<u8>,
    pub position: Position,
    pub groups: Vec<(GroupRecord, Vec<u8>)>,
    pub marks: Vec<Vec<u8>>,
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

/// What format 1 has in place of a header, by position.
#[derive(Serialize, Deserialize)]
struct FormatOneSettings {
    seed: u64,
    chains: u64,
    first_chain: u64,
    warmup: Option<u64>,
    save_warmup: bool,
    thin: u64,
    adapt: Adapt,
    superchains: Option<u64>,
    keep: Option<Vec<String>>,
    draws: Option<u64>,
    target_ess: f64,
    max_draws: Option<u64>,
}

pub(super) fn write(header: &Header, state: &State) -> Vec<u8> {
    let header = serde_json::to_string(header).expect("a header is plain data");
    let mut bytes = [MAGIC.as_slice(), &FORMAT.to_le_bytes(), &pack(&(header, state))].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub(super) fn read(bytes: &[u8]) -> Result<(Header, State), CheckpointError> {
    let (format, content) = unseal(bytes).ok_or(CheckpointError::Damaged)?;
    let (header, state) = match format {
        1 => postcard::from_bytes(content).map(|(settings, state): (FormatOneSettings, _)| {
            (serde_json::json!({ "settings": settings }).to_string(), state)
        }),
        FORMAT => postcard::from_bytes(content),
        _ => return Err(CheckpointError::Newer(format)),
    }
    .map_err(|_| CheckpointError::Damaged)?;
    // The checksum holds, so a header that makes no sense here made sense to its writer.
    let header = serde_json::from_str(&header)
        .map_err(|error| CheckpointError::UnknownSetting(error.to_string()))?;
    Ok((header, state))
}

/// The format's number and what follows it, if the checksum holds.
pub(super) fn unseal(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (sealed, sum) = bytes.split_last_chunk()?;
    let (format, content) = sealed.strip_prefix(MAGIC)?.split_first_chunk()?;
    let intact = crc32fast::hash(sealed) == u32::from_le_bytes(*sum);
    intact.then_some((u32::from_le_bytes(*format), content))
}
