//! Updates, one after another, the integers that add to running totals.

use mcmc_core::algorithm::{AlgorithmError, decode, encode};
use mcmc_core::lanes::Lanes;
use mcmc_core::target::Fault;
use mcmc_graph::{Expr, Machine, Tape};

use super::{Chains, Options, Runner, Step};

/// While it runs, the totals follow the state.
pub struct Tallied {
    totals: Tape,
    count: usize,
    members: Vec<Member>,
}

/// An integer's step, which finds in each total what the other integers add.
pub struct Member {
    step: Box<dyn Step>,
    /// The places of its totals, and what it adds to them.
    places: Vec<usize>,
    parts: Tape,
}

impl Member {
    pub fn new(step: Box<dyn Step>, parts: impl IntoIterator<Item = (usize, Expr)>) -> Self {
        let (places, parts): (_, Vec<Expr>) = parts.into_iter().unzip();
        Self { step, places, parts: Tape::compile(&parts) }
    }

    fn add(&self, sign: f64, parts: &mut Machine<'_>, chains: &mut Chains) {
        parts.run(&chains.state, &mut [], chains.active);
        for (output, &place) in self.places.iter().enumerate() {
            let (total, part) = (chains.state[place], parts.output(output));
            chains.state[place] = Lanes::from_fn(|lane| total[lane] + sign * part[lane]);
        }
    }
}

impl Tallied {
    pub fn new(sums: &[Expr], members: Vec<Member>) -> Self {
        Self { totals: Tape::compile(sums), count: sums.len(), members }
    }
}

impl Step for Tallied {
    fn runner(&self, options: Options) -> Box<dyn Runner + '_> {
        let members = self.members.iter();
        let members =
            members.map(|one| (one.step.runner(options), one.parts.machine(options.simd)));
        let totals = self.totals.machine(options.simd);
        Box::new(Running { step: self, totals, members: members.collect() })
    }

    fn cost(&self) -> usize {
        let members = self.members.iter().map(|one| one.step.cost() + 2 * one.parts.cost());
        self.totals.cost() + members.sum::<usize>()
    }
}

struct Running<'a> {
    step: &'a Tallied,
    totals: Machine<'a>,
    members: Vec<(Box<dyn Runner + 'a>, Machine<'a>)>,
}

impl Runner for Running<'_> {
    fn update(&mut self, chains: &mut Chains) -> Result<(), Fault> {
        // These belong to the enumeration that closes the sweep.
        let reported = (chains.report.enumerated_terms, chains.report.summed_terms);
        let dim = chains.state.len();
        self.totals.run(&chains.state, &mut [], chains.active);
        chains.state.extend((0..self.step.count).map(|total| self.totals.output(total)));
        let mut members = self.step.members.iter().zip(&mut self.members);
        let outcome = members.try_for_each(|(member, (runner, parts))| {
            member.add(-1.0, parts, chains);
            runner.update(chains).map(|()| member.add(1.0, parts, chains))
        });
        chains.state.truncate(dim);
        (chains.report.enumerated_terms, chains.report.summed_terms) = reported;
        outcome
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        let saved = self.members.iter().map(|(runner, _)| runner.save());
        encode(&saved.collect::<Result<Vec<_>, _>>()?)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), AlgorithmError> {
        let saved: Vec<Vec<u8>> = decode(saved)?;
        if saved.len() != self.members.len() {
            return Err(AlgorithmError::State("the saved chains had other steps".into()));
        }
        self.members.iter_mut().zip(saved).try_for_each(|((runner, _), own)| runner.restore(&own))
    }
}
