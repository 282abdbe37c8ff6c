//! What a check has to go by.

use mcmc_core::work::Interrupt;
use mcmc_diag::StickyValue;
use ndarray::Array3;

use super::screen::Monitor;
use super::survey::Survey;
use crate::workers::Workers;
use crate::{Error, Ranks};

/// Reads columns of this rank's draws from the sink.
type Reader<'a> = &'a (dyn Fn(&[usize]) -> Result<Array3<f64>, Error> + Sync);

/// The draws so far, with every chain at the same iteration.
pub(crate) struct Evidence<'a> {
    pub iterations: u64,
    pub thin: u64,
    pub sticky_values: Vec<StickyValue>,
    /// Each local group's running statistics, unless its checkpoint had none.
    pub monitors: Option<Vec<&'a Monitor>>,
    pub surveys: Vec<&'a Survey<'a>>,
    pub read: Reader<'a>,
    /// Hears what share of the columns an exact check has done.
    pub tell: &'a dyn Fn(f64),
    pub workers: &'a Workers,
    pub interrupt: &'a Interrupt,
    pub ranks: &'a dyn Ranks,
}

impl Evidence<'_> {
    /// The draws that each chain has kept.
    pub fn draws(&self) -> u64 {
        self.iterations.div_ceil(self.thin)
    }
}
