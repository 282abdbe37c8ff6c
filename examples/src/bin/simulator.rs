//! Infers a rod's diffusivity and heat loss with an expensive simulator, embedded as a [`Target`].
//!
//! Usage: `simulator [CHAINS [THREADS [DRAWS [CHECKPOINT]]]]`. With the `mpi` feature, start it
//! with `mpirun`: it shows how a program that owns MPI lends the engine a communicator.

#![allow(clippy::print_stdout)]

use std::error::Error;

use mcmc_engine::kernel::Ensemble;
use mcmc_engine::random::{Purpose, Stream};
use mcmc_engine::target::{Declared, Failure, Parameter, Target, Variable};
use mcmc_engine::{Memory, Ranks, Run, Sampler};

const CELLS: usize = 400;
const STEPS: usize = 10_000;
const SENSORS: [usize; 6] = [5, 15, 30, 50, 80, 120];
const SENSOR_NOISE: f64 = 0.01;

/// Each chain gets its own clone, so the simulator may keep its grids between calls.
#[derive(Clone)]
struct Rod {
    readings: [f64; SENSORS.len()],
    temperature: Vec<f64>,
    next: Vec<f64>,
}

impl Rod {
    /// A rod whose readings are simulated from known values.
    fn with_truth(diffusivity: f64, loss: f64) -> Self {
        let (temperature, next) = (vec![0.0; CELLS], vec![0.0; CELLS]);
        let mut rod = Self { readings: [0.0; SENSORS.len()], temperature, next };
        let mut noise = Stream::new(0, 0, Purpose::Shared);
        rod.readings = rod.simulate(diffusivity, loss).map(|x| x + SENSOR_NOISE * noise.normal());
        rod
    }

    /// Heats one end, by explicit finite differences, and reads the sensors.
    fn simulate(&mut self, diffusivity: f64, loss: f64) -> [f64; SENSORS.len()] {
        // Starting above zero keeps the far end out of the slow subnormal numbers.
        self.temperature.fill(0.1);
        (self.temperature[0], self.next[0], self.next[CELLS - 1]) = (1.0, 1.0, 0.1);
        let kept = 1.0 - 2.0 * diffusivity - loss / STEPS as f64;
        for _ in 0..STEPS {
            for (next, around) in self.next[1..].iter_mut().zip(self.temperature.windows(3)) {
                *next = kept * around[1] + diffusivity * (around[0] + around[2]);
            }
            std::mem::swap(&mut self.temperature, &mut self.next);
        }
        SENSORS.map(|cell| self.temperature[cell])
    }
}

impl Target for Rod {
    fn parameters(&self) -> Vec<Variable> {
        vec![Variable::array("x", [2])]
    }

    fn log_density(&mut self, point: &[f64]) -> Result<f64, Failure> {
        let predicted = self.simulate(point[0], point[1]);
        let errors = predicted.iter().zip(&self.readings).map(|(x, y)| (x - y) / SENSOR_NOISE);
        Ok(errors.map(|error| -0.5 * error * error).sum())
    }
}

fn sample(ranks: &dyn Ranks) -> Result<(), Box<dyn Error>> {
    let argument = |position| std::env::args().nth(position);
    let mut sampler = Sampler::new(1);
    sampler = sampler.chains(argument(1).map_or(Ok(4), |chains| chains.parse())?);
    if let Some(threads) = argument(2) {
        sampler = sampler.threads(threads.parse()?);
    }
    if let Some(draws) = argument(3) {
        sampler = sampler.draws(draws.parse()?);
    }
    if let Some(path) = argument(4) {
        sampler = sampler.checkpoint_file(path);
    }

    let parameters = [
        // The simulator is unstable from 0.5 on.
        Parameter::new("diffusivity").bounds(0.0, 0.49),
        Parameter::new("loss").bounds(0.0, 10.0),
    ];
    let posterior = Declared::new(parameters, Rod::with_truth(0.2, 1.5))?;
    let kernel = Ensemble::new(&posterior);
    let mut memory = Memory::default();
    let outcome = sampler.run_across(&kernel, &mut memory, ranks)?;
    if ranks.rank() == 0 {
        let calls =
            outcome.evaluations.warmup.log_density + outcome.evaluations.sampling.log_density;
        let seconds = outcome.seconds.warmup + outcome.seconds.sampling;
        // The outcome covers every rank, but the memory holds only this rank's chains.
        println!("{}", Run::new(&sampler.plan_across(&kernel, ranks)?, outcome, &memory));
        println!("{calls} evaluations in {seconds:.3} s");
    }
    Ok(())
}

#[cfg(not(feature = "mpi"))]
fn main() -> Result<(), Box<dyn Error>> {
    sample(&mcmc_engine::Alone)
}

#[cfg(feature = "mpi")]
fn main() -> Result<(), Box<dyn Error>> {
    use mcmc_engine::mpi::Over;
    use mcmc_engine::mpi::rsmpi::traits::Communicator;
    use mcmc_engine::mpi::rsmpi::{Threading, initialize_with_threading};

    let (universe, _) = initialize_with_threading(Threading::Funneled).ok_or("MPI is in use")?;
    sample(&Over(&universe.world().duplicate()))
}
