//! An algorithm behind trait objects, so that the scheduler is compiled only once.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use mcmc_core::algorithm::{
    Algorithm, AlgorithmError, Dwell, Evaluations, Group, Setup, Stretch, Tuning, decode, encode,
};
use mcmc_core::target::Fault;
use mcmc_core::work::time_shared;

use crate::error::on_behalf_of;
use crate::lock::lock;
use crate::workers::Workers;
use crate::{Checkpoint, Error, Plan, Ranks};

/// An [`Algorithm`] with its shared state.
pub(crate) trait Schedule: Sync {
    /// Restores a group from `saved`, or starts it.
    fn group(
        &self,
        chains: Range<u64>,
        saved: Option<&[u8]>,
    ) -> Result<Box<dyn Runner + '_>, AlgorithmError>;

    fn window(&self) -> Option<u64>;

    /// Holds a meeting of all ranks, once every group has [reported](Runner::report). Returns
    /// how long it had work for several threads.
    fn meet(&self, ranks: &dyn Ranks, workers: &Workers) -> Result<Duration, Error>;

    fn tuning(&self) -> Tuning;

    fn save(&self) -> Result<Vec<u8>, AlgorithmError>;
}

/// A [`Group`] that knows its [`Schedule`].
pub(crate) trait Runner: Send {
    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault>;

    fn report(&self);

    fn apply(&mut self) -> Result<(), Fault>;

    fn save(&self) -> Result<Vec<u8>, AlgorithmError>;

    fn evaluations(&self) -> Evaluations;

    fn dwells(&self) -> Vec<Dwell>;
}

pub(crate) struct Scheduled<'a, A: Algorithm> {
    algorithm: &'a A,
    setup: Setup,
    shared: RwLock<A::Shared>,
    /// Each group's reports, by its first chain.
    reports: Mutex<BTreeMap<u64, Vec<A::Report>>>,
}

impl<'a, A: Algorithm> Scheduled<'a, A> {
    pub fn new(algorithm: &'a A, plan: &Plan, resume: Option<&Checkpoint>) -> Result<Self, Error> {
        let mut setup = plan.setup.clone();
        // Chains that warm up again must not replay the random numbers of their earlier draws.
        let repeats = resume.map_or(0, Checkpoint::warmups_to_repeat);
        setup.seed ^= u64::from(repeats).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mut shared = algorithm.plan(&setup)?;
        if let Some(Checkpoint { state, .. }) = resume.filter(|saved| saved.is_current()) {
            shared = decode(&state.shared)?;
        }
        Ok(Self { algorithm, setup, shared: RwLock::new(shared), reports: Mutex::default() })
    }

    fn shared(&self) -> RwLockReadGuard<'_, A::Shared> {
        self.shared.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<A: Algorithm> Schedule for Scheduled<'_, A> {
    fn group(
        &self,
        chains: Range<u64>,
        saved: Option<&[u8]>,
    ) -> Result<Box<dyn Runner + '_>, AlgorithmError> {
        let (first_chain, shared) = (chains.start, self.shared());
        let group = match saved {
            Some(saved) => self.algorithm.restore(&self.setup, &shared, chains, saved)?,
            None => self.algorithm.start(&self.setup, &shared, chains)?,
        };
        Ok(Box::new(Running { scheduled: self, first_chain, group }))
    }

    fn window(&self) -> Option<u64> {
        self.algorithm.window(&self.shared())
    }

    fn meet(&self, ranks: &dyn Ranks, workers: &Workers) -> Result<Duration, Error> {
        let local = std::mem::take(&mut *lock(&self.reports));
        let mut reports: Vec<_> = local.into_values().flatten().collect();
        if ranks.count() > 1 {
            let all = ranks.share(encode(&reports).map_err(Error::from))?;
            reports.clear();
            for bytes in all {
                reports.extend(decode::<Vec<A::Report>>(&bytes)?);
            }
        }
        let shared = &mut *self.shared.write().unwrap_or_else(PoisonError::into_inner);
        on_behalf_of(&self.setup.chains, || {
            let meet = || self.algorithm.meet(&self.setup, shared, reports);
            Ok(workers.install(|| time_shared(meet)).1)
        })
    }

    fn tuning(&self) -> Tuning {
        self.algorithm.tuning(&self.shared())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&*self.shared())
    }
}

struct Running<'a, A: Algorithm + 'a> {
    scheduled: &'a Scheduled<'a, A>,
    first_chain: u64,
    group: A::Group<'a>,
}

impl<A: Algorithm> Runner for Running<'_, A> {
    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        self.group.advance(stretch)
    }

    fn report(&self) {
        let reports = self.group.reports();
        lock(&self.scheduled.reports).insert(self.first_chain, reports);
    }

    fn apply(&mut self) -> Result<(), Fault> {
        self.group.apply(&self.scheduled.shared())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        self.group.save()
    }

    fn evaluations(&self) -> Evaluations {
        self.group.evaluations()
    }

    fn dwells(&self) -> Vec<Dwell> {
        self.group.dwells()
    }
}
