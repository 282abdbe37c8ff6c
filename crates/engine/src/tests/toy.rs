//! An algorithm whose autocorrelation is known, and into whose iterations a test can reach.

use std::ops::Range;

use crate::algorithm::{
    Algorithm, AlgorithmError, DrawLayout, Evaluations, Group, Setup, Statistic, Stretch, Tuning,
    decode, encode,
};
use crate::random::{Purpose, Stream};
use crate::target::{Block, Fault, Variable};

pub const WINDOWS: [u64; 4] = [3, 0, 10, 7];
pub const WARMUP: u64 = 20;

type Output<'a> = Box<dyn Fn(u64, f64) -> [f64; 3] + Sync + 'a>;
type Hook<'a> = Box<dyn Fn(u64, u64) -> Result<(), String> + Sync + 'a>;

/// Each chain is a standard normal AR(1) process, which every meeting moves by all chains' states.
pub struct Toy<'a> {
    pub group_size: usize,
    pub correlation: f64,
    /// The parameters `x` and `y` and the derived `z`, from the chain's number and state.
    pub output: Output<'a>,
    pub integer_y: bool,
    /// The number of parameters before `x`, which are independent draws.
    pub noise: usize,
    /// Whether a statistic that is always 7 comes before the others.
    pub gained_statistic: bool,
    /// Called with the chain and the iterations that it has made, warm-up included.
    pub hook: Hook<'a>,
}

impl<'a> Toy<'a> {
    pub fn new(group_size: usize, correlation: f64) -> Self {
        let output = Box::new(|_, x: f64| [x, x * x, -x]);
        let hook = Box::new(|_, _| Ok(()));
        Self {
            group_size,
            correlation,
            output,
            integer_y: false,
            noise: 0,
            gained_statistic: false,
            hook,
        }
    }

    pub fn with_output(self, output: impl Fn(u64, f64) -> [f64; 3] + Sync + 'a) -> Self {
        Self { output: Box::new(output), ..self }
    }

    pub fn with_hook(self, hook: impl Fn(u64, u64) -> Result<(), String> + Sync + 'a) -> Self {
        Self { hook: Box::new(hook), ..self }
    }
}

pub struct Chains<'a> {
    toy: &'a Toy<'a>,
    first: u64,
    /// Each chain's stream, state and iterations.
    states: Vec<(Stream, f64, u64)>,
    evaluations: Evaluations,
}

impl Algorithm for Toy<'_> {
    /// The meetings held, and a sum that depends on the order of the chains.
    type Shared = (usize, f64);
    type Report = f64;
    type Group<'a>
        = Chains<'a>
    where
        Self: 'a;

    fn layout(&self) -> DrawLayout {
        let all = [
            Statistic::real("gained__"),
            Statistic::real("lp__"),
            Statistic::tallied("divergent__"),
        ];
        let statistics = all[usize::from(!self.gained_statistic)..].to_vec();
        let y = Variable { integer: self.integer_y, ..Variable::scalar("y") };
        let z = Variable { block: Block::GeneratedQuantities, ..Variable::scalar("z") };
        let noise = (1..=self.noise).map(|index| Variable::scalar(format!("w{index}")));
        let variables = noise.chain([Variable::scalar("x"), y, z]).collect();
        DrawLayout::new(self.group_size, statistics, variables)
    }

    fn plan(&self, _setup: &Setup) -> Result<Self::Shared, AlgorithmError> {
        Ok((0, 0.0))
    }

    fn start<'a>(
        &'a self,
        setup: &Setup,
        _: &Self::Shared,
        chains: Range<u64>,
    ) -> Result<Chains<'a>, AlgorithmError> {
        let state = |chain| {
            let start = Stream::new(setup.seed, setup.start_number(chain), Purpose::Start).normal();
            (Stream::new(setup.seed, chain, Purpose::Kernel), start, 0)
        };
        let (first, states) = (chains.start, chains.map(state).collect());
        Ok(Chains { toy: self, first, states, evaluations: Evaluations::default() })
    }

    fn restore<'a>(
        &'a self,
        _: &Setup,
        _: &Self::Shared,
        chains: Range<u64>,
        saved: &[u8],
    ) -> Result<Chains<'a>, AlgorithmError> {
        Ok(Chains {
            toy: self,
            first: chains.start,
            states: decode(saved)?,
            evaluations: Evaluations::default(),
        })
    }

    fn window(&self, shared: &Self::Shared) -> Option<u64> {
        WINDOWS.get(shared.0).copied()
    }

    fn meet(&self, _setup: &Setup, shared: &mut Self::Shared, reports: Vec<f64>) {
        *shared = (shared.0 + 1, reports.iter().fold(shared.1, |sum, x| 0.9 * sum + 1e-3 * x));
    }

    fn tuning(&self, _shared: &Self::Shared) -> Tuning {
        Tuning::new("toy")
    }
}

impl Group for Chains<'_> {
    type Shared = (usize, f64);
    type Report = f64;

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        let Toy { correlation, output, hook, .. } = self.toy;
        let noise = (1.0 - correlation * correlation).sqrt();
        // The first lane runs to the end of the stretch before the next begins.
        for (lane, (stream, x, made)) in self.states.iter_mut().enumerate() {
            let chain = self.first + lane as u64;
            while stretch.begin(lane) {
                hook(chain, *made).map_err(|message| Fault { lane, message })?;
                (*x, *made) = (correlation * *x + noise * stream.normal(), *made + 1);
                self.evaluations.log_density += 1;
                let mut outputs = Vec::from_iter((0..self.toy.noise).map(|_| stream.normal()));
                outputs.extend(output(chain, *x));
                let all = [7.0, -0.5 * *x * *x, f64::from(*x > 2.0)];
                let statistics = &all[usize::from(!self.toy.gained_statistic)..];
                if let Some(row) = stretch.finish(lane, statistics) {
                    stretch.set_chain_outputs(lane, row, &outputs);
                }
            }
        }
        Ok(())
    }

    fn reports(&self) -> Vec<f64> {
        self.states.iter().map(|(_, x, _)| *x).collect()
    }

    fn apply(&mut self, shared: &Self::Shared) -> Result<(), Fault> {
        self.states.iter_mut().for_each(|(_, x, _)| *x += shared.1);
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.states)
    }

    fn evaluations(&self) -> Evaluations {
        self.evaluations
    }
}
