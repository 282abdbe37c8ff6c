//! A move with a starting state and a list of numbers to record, as an engine runs it.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Move;
use super::tuning::Scales;
use super::update::{Context, Progress};
use crate::algorithm::{
    Algorithm, AlgorithmError, Choice, DrawLayout, Evaluations, Group, Setup, Statistic, Stretch,
    Tally, Tuning, decode, encode,
};
use crate::random::{Purpose, Stream};
use crate::target::{Failure, Fault, Variable};

const DEFAULT_WARMUP: u64 = 1000;
const START_ATTEMPTS: usize = 100;

type Recorder<'a, S> = Box<dyn Fn(&S, &mut [f64]) + Sync + 'a>;

/// Chains over any state that can be serialised, one [`Move`] to an iteration.
///
/// Each chain tunes its own moves, for 1,000 iterations unless the run says otherwise, and never
/// after warm-up. A move named `x` reports its acceptance rate as the statistic `accept_x__`.
pub struct MarkovChain<'a, S> {
    start: Box<dyn Fn(&mut Stream) -> S + Sync + 'a>,
    transition: Move<'a, S>,
    variables: Vec<Variable>,
    recorders: Vec<Recorder<'a, S>>,
    /// The distinct names of the steps, and the position of each step's name among them.
    blocks: Vec<String>,
    block_of_step: Vec<usize>,
}

impl<'a, S> MarkovChain<'a, S> {
    /// Chains that begin at `start`, which is called again while a move's density is not finite.
    pub fn new(start: impl Fn(&mut Stream) -> S + Sync + 'a, transition: Move<'a, S>) -> Self {
        let (mut blocks, mut positions) = (Vec::new(), std::collections::HashMap::new());
        let block_of_step = transition.steps.iter().map(|step| {
            *positions.entry(&step.name).or_insert_with(|| {
                blocks.push(step.name.clone());
                blocks.len() - 1
            })
        });
        let block_of_step = block_of_step.collect();
        let (variables, recorders) = (Vec::new(), Vec::new());
        Self { start: Box::new(start), transition, variables, recorders, blocks, block_of_step }
    }

    /// Stores a real number with each draw.
    #[must_use]
    pub fn record(self, name: impl Into<String>, value: impl Fn(&S) -> f64 + Sync + 'a) -> Self {
        self.record_variable(Variable::scalar(name), move |state, out| out[0] = value(state))
    }

    /// Stores a whole number with each draw.
    #[must_use]
    pub fn record_integer(
        self,
        name: impl Into<String>,
        value: impl Fn(&S) -> i32 + Sync + 'a,
    ) -> Self {
        let variable = Variable { integer: true, ..Variable::scalar(name) };
        self.record_variable(variable, move |state, out| out[0] = value(state).into())
    }

    /// Stores a variable of any shape with each draw. `write` fills it, first index fastest.
    #[must_use]
    pub fn record_variable(
        mut self,
        variable: Variable,
        write: impl Fn(&S, &mut [f64]) + Sync + 'a,
    ) -> Self {
        self.variables.push(variable);
        self.recorders.push(Box::new(write));
        self
    }

    fn can_diverge(&self) -> bool {
        self.transition.steps.iter().any(|step| step.update.can_diverge())
    }

    fn running(
        &self,
        transition: Move<'a, S>,
        saved: Position<S>,
        warmup: u64,
    ) -> RunningChain<'_, 'a, S> {
        RunningChain {
            chain: self,
            transition,
            position: saved,
            warmup,
            progress: Progress::default(),
            acceptance: vec![Tally::default(); self.blocks.len()],
            statistics: vec![0.0; self.blocks.len() + usize::from(self.can_diverge())],
            outputs: vec![0.0; self.variables.iter().map(Variable::len).sum()],
        }
    }
}

/// The length of warm-up and, once it is over, each chain's report.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    length: u64,
    steps: Option<Vec<MeanSteps>>,
}

/// For each step of a move that is tuned, the mean length of its steps.
type MeanSteps = Vec<Option<f64>>;

impl<'a, S: Send + Serialize + DeserializeOwned> Algorithm for MarkovChain<'a, S> {
    type Shared = Warmup;
    type Report = MeanSteps;
    type Group<'c>
        = RunningChain<'c, 'a, S>
    where
        Self: 'c;

    fn layout(&self) -> DrawLayout {
        let rates = self.blocks.iter().map(|name| Statistic::tallied(format!("accept_{name}__")));
        let divergent = self.can_diverge().then(|| Statistic::integer("divergent__"));
        DrawLayout::new(1, rates.chain(divergent).collect(), self.variables.clone())
    }

    fn plan(&self, setup: &Setup) -> Result<Warmup, AlgorithmError> {
        self.transition.check().map_err(AlgorithmError::Settings)?;
        let mut names = std::collections::HashSet::new();
        if let Some(Variable { name, .. }) = self.variables.iter().find(|v| !names.insert(&v.name))
        {
            return Err(AlgorithmError::Settings(format!("`{name}` is recorded twice")));
        }
        if names.is_empty() {
            return Err(AlgorithmError::Settings(
                "the chain records nothing; call `record`".into(),
            ));
        }
        Ok(Warmup { length: setup.warmup.unwrap_or(DEFAULT_WARMUP), steps: None })
    }

    fn start(
        &self,
        setup: &Setup,
        warmup: &Warmup,
        chains: Range<u64>,
    ) -> Result<Self::Group<'_>, AlgorithmError> {
        let (chain, mut transition) = (chains.start, self.transition.clone());
        let mut starts = Stream::new(setup.seed, setup.start_number(chain), Purpose::Start);
        let mut reason = String::new();
        for _ in 0..START_ATTEMPTS {
            let mut state = (self.start)(&mut starts);
            let refusal = transition.steps.iter_mut().find_map(|step| {
                step.update.admit(&mut state).err().map(|failure| (&step.name, failure))
            });
            match refusal {
                None => {
                    for step in transition.steps.iter_mut().filter(|_| chain == setup.chains.start)
                    {
                        if let Some(why) = step.update.check_gradient(&mut state) {
                            return Err(AlgorithmError::Settings(format!(
                                "move `{}`: {why}",
                                step.name
                            )));
                        }
                    }
                    let stream = Stream::new(setup.seed, chain, Purpose::Kernel);
                    let position = Position { state, stream, iteration: 0 };
                    return Ok(self.running(transition, position, warmup.length));
                }
                Some((name, Failure::Reject(why))) => reason = format!("move `{name}`: {why}"),
                Some((_, Failure::Fatal(message))) => {
                    return Err(AlgorithmError::Target { chain, message });
                }
            }
        }
        Err(AlgorithmError::NoStart { chain, reason })
    }

    fn restore(
        &self,
        _: &Setup,
        warmup: &Warmup,
        _: Range<u64>,
        saved: &[u8],
    ) -> Result<Self::Group<'_>, AlgorithmError> {
        let (position, tunings): (Position<S>, Vec<Vec<u8>>) = decode(saved)?;
        let mut transition = self.transition.clone();
        if tunings.len() != transition.steps.len() {
            return Err(AlgorithmError::State("the saved chain was made of other moves".into()));
        }
        for (step, saved) in transition.steps.iter_mut().zip(tunings) {
            step.update.restore(&saved)?;
        }
        Ok(self.running(transition, position, warmup.length))
    }

    fn window(&self, warmup: &Warmup) -> Option<u64> {
        warmup.steps.is_none().then_some(warmup.length)
    }

    fn meet(&self, _: &Setup, warmup: &mut Warmup, reports: Vec<MeanSteps>) {
        warmup.steps = Some(reports);
    }

    fn tuning(&self, warmup: &Warmup) -> Tuning {
        let mut tuning = Tuning::new("moves");
        for (index, step) in self.transition.steps.iter().enumerate() {
            let steps: Vec<_> =
                warmup.steps.iter().flatten().filter_map(|chain| chain[index]).collect();
            if !steps.is_empty() {
                tuning = tuning.with(&format!("step_{}", step.name), Choice::Numbers(steps));
            }
        }
        tuning
    }
}

#[derive(Serialize, Deserialize)]
struct Position<S> {
    state: S,
    stream: Stream,
    iteration: u64,
}

/// One chain of a [`MarkovChain`].
pub struct RunningChain<'c, 'a, S> {
    chain: &'c MarkovChain<'a, S>,
    transition: Move<'a, S>,
    position: Position<S>,
    warmup: u64,
    progress: Progress,
    acceptance: Vec<Tally>,
    statistics: Vec<f64>,
    outputs: Vec<f64>,
}

impl<S> RunningChain<'_, '_, S> {
    fn iterate(&mut self) -> Result<(), Failure> {
        let Position { state, stream, iteration } = &mut self.position;

        self.progress.diverged = false;
        self.transition
            .run(state, &mut Context::new(stream, *iteration, self.warmup, &mut self.progress))?;
        *iteration += 1;

        self.acceptance.fill(Tally::default());
        for (step, &block) in self.transition.steps.iter().zip(&self.chain.block_of_step) {
            self.acceptance[block].count += step.acceptance.count;
            self.acceptance[block].sum += step.acceptance.sum;
        }
        let values = self.acceptance.iter().map(Tally::mean).chain([self.progress.diverged.into()]);
        self.statistics.iter_mut().zip(values).for_each(|(statistic, value)| *statistic = value);
        Ok(())
    }
}

impl<S: Send + Serialize> Group for RunningChain<'_, '_, S> {
    type Shared = Warmup;
    type Report = MeanSteps;

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        std::mem::swap(&mut self.progress.rejections, &mut stretch.rejections);
        while stretch.begin(0) {
            self.iterate().map_err(|failure| Fault { lane: 0, message: failure.to_string() })?;
            if let Some(row) = stretch.finish(0, &self.statistics) {
                let mut rest = &mut self.outputs[..];
                for (variable, write) in self.chain.variables.iter().zip(&self.chain.recorders) {
                    let out;
                    (out, rest) = rest.split_at_mut(variable.len());
                    write(&self.position.state, out);
                }
                stretch.set_chain_outputs(0, row, &self.outputs);
            }
        }
        std::mem::swap(&mut self.progress.rejections, &mut stretch.rejections);
        Ok(())
    }

    fn reports(&self) -> Vec<MeanSteps> {
        let mean = |scales: &Scales| match scales.coordinates.len() {
            0 => scales.overall.scale(),
            length => scales.steps().sum::<f64>() / length as f64,
        };
        vec![self.transition.steps.iter().map(|step| step.update.scales().map(mean)).collect()]
    }

    fn apply(&mut self, _: &Warmup) -> Result<(), Fault> {
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        let tunings = self.transition.steps.iter().map(|step| step.update.save());
        encode(&(&self.position, tunings.collect::<Result<Vec<_>, _>>()?))
    }

    fn evaluations(&self) -> Evaluations {
        self.progress.evaluations
    }
}
