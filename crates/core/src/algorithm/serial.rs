//! The plainest way to run an algorithm, which tests compare cleverer schedules with.

use std::ops::Range;

use super::{
    Algorithm, AlgorithmError, Evaluations, Group, Recording, Rows, Setup, Stretch, Tally, Tuning,
};

/// The results of [`sample_serially`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SerialRun {
    /// The stored statistics' names, then those of the outputs' scalars.
    pub names: Vec<String>,
    /// The draws by column, then chain, then iteration.
    pub draws: Vec<Vec<Vec<f64>>>,
    /// The totals after warm-up, by chain and then statistic.
    pub tallies: Vec<Vec<Tally>>,
    /// The length of warm-up.
    pub warmup: u64,
    /// What warm-up chose.
    pub tuning: Tuning,
    /// The evaluations of warm-up, start included.
    pub warmup_evaluations: Evaluations,
    /// The evaluations after warm-up.
    pub sampling_evaluations: Evaluations,
}

impl SerialRun {
    /// Each chain's draws of the column called `name`.
    pub fn column(&self, name: &str) -> Option<&[Vec<f64>]> {
        self.names.iter().position(|known| known == name).map(|column| &self.draws[column][..])
    }
}

/// Warms up and makes `draws` iterations on the calling thread, keeping everything in memory.
///
/// With `restore_every`, each group is replaced by a restored copy of itself after that many
/// iterations, again and again. A correct algorithm then gives the same draws.
pub fn sample_serially<A: Algorithm>(
    algorithm: &A,
    setup: &Setup,
    draws: u64,
    restore_every: Option<u64>,
) -> Result<SerialRun, AlgorithmError> {
    Ok(sample_and_share(algorithm, setup, draws, restore_every)?.0)
}

/// The same, with all that warm-up has learnt.
pub(crate) fn sample_and_share<A: Algorithm>(
    algorithm: &A,
    setup: &Setup,
    draws: u64,
    restore_every: Option<u64>,
) -> Result<(SerialRun, A::Shared), AlgorithmError> {
    let layout = algorithm.layout();
    layout.validate()?;
    let recording = Recording::everything(&layout);
    let mut shared = algorithm.plan(setup)?;
    let mut members = Vec::new();
    for chains in setup.groups(layout.group_size) {
        let group = algorithm.start(setup, &shared, chains.clone())?;
        members.push(Member { algorithm, setup, chains, group, spent: Evaluations::default() });
    }
    let blank = |chains| vec![vec![Tally::default(); layout.statistics.len()]; chains];

    let (mut warmup, unrecorded) = (0, Recording { thin: None, ..recording.clone() });
    while let Some(length) = algorithm.window(&shared) {
        for member in &mut members {
            let (window, mut tallies) = (warmup..warmup + length, blank(member.len()));
            member.advance(&shared, window, &unrecorded, &mut tallies, restore_every)?;
        }
        warmup += length;
        let reports = members.iter().flat_map(|member| member.group.reports()).collect();
        algorithm.meet(setup, &mut shared, reports);
        for Member { group, chains, .. } in &mut members {
            group
                .apply(&shared)
                .map_err(|fault| AlgorithmError::from_fault(chains.start, fault))?;
        }
    }
    let warmup_evaluations = spent(&members);

    let (mut columns, mut all_tallies) = (vec![Vec::new(); recording.columns()], Vec::new());
    for member in &mut members {
        let mut tallies = blank(member.len());
        let part = member.advance(&shared, 0..draws, &recording, &mut tallies, restore_every)?;
        columns.iter_mut().zip(part).for_each(|(column, chains)| column.extend(chains));
        all_tallies.extend(tallies);
    }
    let statistics = recording.statistics.iter().map(|&at| layout.statistics[at].name.clone());
    let outputs = layout.variables.iter().flat_map(|variable| variable.element_names());
    let run = SerialRun {
        names: statistics.chain(outputs).collect(),
        draws: columns,
        tallies: all_tallies,
        warmup,
        tuning: algorithm.tuning(&shared),
        warmup_evaluations,
        sampling_evaluations: spent(&members) - warmup_evaluations,
    };
    Ok((run, shared))
}

struct Member<'a, A: Algorithm + 'a> {
    algorithm: &'a A,
    setup: &'a Setup,
    chains: Range<u64>,
    group: A::Group<'a>,
    /// The evaluations of the groups that this one was restored from.
    spent: Evaluations,
}

impl<A: Algorithm> Member<'_, A> {
    fn len(&self) -> usize {
        (self.chains.end - self.chains.start) as usize
    }

    fn advance(
        &mut self,
        shared: &A::Shared,
        mut iterations: Range<u64>,
        recording: &Recording,
        tallies: &mut [Vec<Tally>],
        restore_every: Option<u64>,
    ) -> Result<Vec<Vec<Vec<f64>>>, AlgorithmError> {
        let mut draws = vec![vec![Vec::new(); self.len()]; recording.columns()];
        let mut rows = Rows::default();
        let pause = |begun| restore_every.is_some_and(|every| begun >= every.max(1));
        while !iterations.is_empty() {
            let mut stretch =
                Stretch::new(iterations.clone(), recording, &mut rows, tallies, &pause);
            let advanced = self.group.advance(&mut stretch);
            advanced.map_err(|fault| AlgorithmError::from_fault(self.chains.start, fault))?;
            iterations.start = stretch.iterations().end;
            let filled = stretch.rows();
            drop(stretch);
            for (column, chains) in draws.iter_mut().enumerate() {
                for (lane, series) in chains.iter_mut().enumerate() {
                    series.extend_from_slice(&rows.series(column, lane)[..filled]);
                }
            }
            if restore_every.is_some() {
                self.spent += self.group.evaluations();
                let (chains, saved) = (self.chains.clone(), self.group.save()?);
                self.group = self.algorithm.restore(self.setup, shared, chains, &saved)?;
            }
        }
        Ok(draws)
    }
}

fn spent<A: Algorithm>(members: &[Member<'_, A>]) -> Evaluations {
    let mut total = Evaluations::default();
    for member in members {
        total += member.spent;
        total += member.group.evaluations();
    }
    total
}
