//! What the writer and the reader of a part agree on.

/// Stands for NaN in an integer column, as it does in Stan and R.
pub(super) const UNDEFINED_INTEGER: i32 = i32::MIN;

/// Opens the `created_by` entry of every part.
pub(super) const CREATOR: &str = "mcmc-engine";

/// The key in a part's metadata that names its run and phase.
pub(super) const OWNER_KEY: &str = "mcmc_engine_run";

/// Opens and ends every Parquet file.
pub(super) const MAGIC: &[u8] = b"PAR1";
