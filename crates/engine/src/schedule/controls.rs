//! The choices that do not change the draws.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::{Checkpoint, Handle};

#[derive(Clone, Debug, Default)]
pub(crate) struct Controls {
    pub checkpoint_every: Option<Duration>,
    pub checkpoint_file: Option<PathBuf>,
    pub max_time: Option<Duration>,
    pub resume: Option<Arc<Checkpoint>>,
    pub handle: Handle,
    pub use_current_pool: bool,
}
