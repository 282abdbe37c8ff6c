//! A run's settings, resolved against its algorithm and its machines.

use std::ops::Range;
use std::time::Duration;

use mcmc_core::algorithm::{DrawLayout, Notice, Recording, Setup, Statistic};
use mcmc_core::lanes::SimdLevel;
use mcmc_core::target::{Block, Variable};
use mcmc_diag::{Column, Role};

use crate::{Bytes, Error, Ranks, SamplerSettings};

/// The numbers that a chain holds for each parameter: points, sums for warm-up, and a checkpoint's
/// copy of them. Metropolis has somewhat more, and NUTS several times as many.
const LEAST_COPIES: u64 = 16;

/// What a run is going to do, and what its draws consist of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The settings as given.
    pub settings: SamplerSettings,
    /// The sampler's statistics that are stored. They are the first columns.
    pub statistics: Vec<Statistic>,
    /// The variables that are stored. Their scalars are the other columns.
    pub variables: Vec<Variable>,
    /// The global numbers of all chains, counted from 0.
    pub chains: Range<u64>,
    /// The chains that this process runs.
    pub local_chains: Range<u64>,
    /// This process among `ranks`, counted from 0.
    pub rank: usize,
    /// The number of processes.
    pub ranks: usize,
    /// The threads of this process.
    pub threads: usize,
    /// The number of superchains, if the chains form any.
    pub superchains: Option<usize>,
    /// The iterations of each chain after which sampling ends at the latest.
    pub max_iterations: u64,
    /// Whether the run makes checkpoints.
    pub checkpoints: bool,
    /// The time between them.
    pub checkpoint_every: Option<Duration>,
    /// Whether the run continues from one.
    pub resumes: bool,
    /// What the user should hear before the run, such as that threads sit idle.
    pub notices: Vec<Notice>,
    pub(crate) layout: DrawLayout,
    pub(crate) recording: Recording,
    pub(crate) setup: Setup,
}

impl Plan {
    pub(crate) fn new(
        settings: &SamplerSettings,
        layout: DrawLayout,
        simd: SimdLevel,
        threads: usize,
        ranks: &dyn Ranks,
    ) -> Result<Self, Error> {
        settings.validate()?;
        layout.validate()?;
        let mut setup = Setup::new(settings.seed, settings.chains);
        setup.chains = settings.first_chain..settings.first_chain + settings.chains;
        setup.superchains = settings.resolved_superchains();
        setup.warmup = settings.warmup;
        setup.adapt = settings.adapt;
        setup.simd = simd;

        let (variables, outputs) = select(&layout.variables, settings.keep.as_deref())?;
        let statistics = Recording::everything(&layout).statistics;
        let size = layout.group_size as u64;
        let groups = settings.chains.div_ceil(size);
        let first_chain_of = |rank: usize| {
            let group = (rank as u64 * groups).div_ceil(ranks.count() as u64);
            settings.first_chain + (group * size).min(settings.chains)
        };
        let cap = settings.max_draws.unwrap_or_else(|| default_cap(settings, &layout));
        Ok(Self {
            settings: settings.clone(),
            statistics: statistics.iter().map(|&at| layout.statistics[at].clone()).collect(),
            variables,
            chains: setup.chains.clone(),
            local_chains: first_chain_of(ranks.rank())..first_chain_of(ranks.rank() + 1),
            rank: ranks.rank(),
            ranks: ranks.count(),
            threads,
            superchains: setup.superchains.map(|count| count as usize),
            max_iterations: settings.draws.unwrap_or(cap),
            checkpoints: false,
            checkpoint_every: None,
            resumes: false,
            notices: idle_threads(groups, &layout, (threads * ranks.count()) as u64)
                .into_iter()
                .collect(),
            recording: Recording { thin: Some(settings.thin), statistics, outputs },
            layout,
            setup,
        })
    }

    /// The name and role of each column.
    pub fn columns(&self) -> Vec<Column> {
        let statistics = self.statistics.iter().map(|statistic| Column::named(&statistic.name));
        let scalars = self.variables.iter().flat_map(|variable| {
            let role = match variable.block {
                Block::Parameters => Role::Parameter,
                _ => Role::Derived,
            };
            variable.element_names().map(move |name| Column::new(name, role))
        });
        statistics.chain(scalars).collect()
    }

    /// What the algorithm is told of the run.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// A low estimate of the memory that this process's chains need, without the target's own.
    pub fn least_memory(&self) -> Bytes {
        let parameters = self.layout.variables.iter().filter(|of| of.block == Block::Parameters);
        let scalars: u64 = parameters.map(|variable| variable.len() as u64).sum();
        let chains = self.local_chains.end - self.local_chains.start;
        Bytes(scalars.saturating_mul(chains * LEAST_COPIES * size_of::<f64>() as u64))
    }

    /// The chains of each of this process's groups.
    pub(crate) fn local_groups(&self) -> Vec<Range<u64>> {
        let groups = self.setup.groups(self.layout.group_size);
        groups.filter(|chains| self.local_chains.contains(&chains.start)).collect()
    }
}

/// The kept variables, and the positions of their scalars among all outputs.
fn select(all: &[Variable], keep: Option<&[String]>) -> Result<(Vec<Variable>, Vec<usize>), Error> {
    // A tuple or a complex number is stored in parts, such as `z.real`, and its name means them all.
    // In BUGS, `alpha` and `alpha.c` are two variables.
    let means = |name: &str, variable: &Variable| {
        let is_part = variable.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
        variable.name == name || is_part && all.iter().all(|other| other.name != name)
    };
    let is_known = |name: &&String| all.iter().any(|variable| means(name, variable));
    if let Some(name) = keep.into_iter().flatten().find(|name| !is_known(name)) {
        let names: Vec<_> = all.iter().take(20).map(|variable| variable.name.as_str()).collect();
        let more = if all.len() > names.len() { ", ..." } else { "" };
        return Err(Error::Settings(format!(
            "there is no variable `{name}` to keep; the variables are {}{more}",
            names.join(", ")
        )));
    }
    let (mut kept, mut outputs, mut offset) = (Vec::new(), Vec::new(), 0);
    for variable in all {
        if keep.is_none_or(|names| names.iter().any(|name| means(name, variable))) {
            kept.push(variable.clone());
            outputs.extend(offset..offset + variable.len());
        }
        offset += variable.len();
    }
    Ok((kept, outputs))
}

/// The algorithm's cap suits the default settings. A higher target raises it, and more chains
/// lower it, to a tenth at most, so that a hopeless run does not fill the disk.
fn default_cap(settings: &SamplerSettings, layout: &DrawLayout) -> u64 {
    let for_target = (settings.target_ess / SamplerSettings::DEFAULT_TARGET_ESS).max(1.0);
    let for_chains =
        (SamplerSettings::DEFAULT_CHAINS as f64 / settings.chains as f64).clamp(0.1, 1.0);
    (layout.max_draws as f64 * for_target * for_chains).round() as u64
}

/// The fewest chains that keep so many threads busy.
pub(crate) fn chains_for(threads: u64, layout: &DrawLayout) -> u64 {
    threads.div_ceil(layout.threads_per_group.max(1) as u64) * layout.group_size as u64
}

fn idle_threads(groups: u64, layout: &DrawLayout, threads: u64) -> Option<Notice> {
    let each = layout.threads_per_group.max(1) as u64;
    (groups.saturating_mul(each) < threads).then(|| {
        let idle = threads - groups * each;
        let chains = chains_for(threads, layout);
        let verb = if idle == 1 { "has" } else { "have" };
        let message = format!(
            "{idle} of {threads} threads {verb} no chain to run; {chains} chains would use them all"
        );
        Notice::note("idle_threads", message)
    })
}
