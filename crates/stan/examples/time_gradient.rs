//! Prints the seconds that a model's gradient takes for each of eight chains, near the origin.
//!
//! `time_gradient MODEL DATA`. `scripts/time_gradients.py` sets this beside a peer.

use std::error::Error;
use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::LaneTarget;
use mcmc_stan::{Data, Model, Program};

/// The quickest batch counts. Each is short, so that some have a core to themselves.
const BATCH: Duration = Duration::from_micros(300);
const TOTAL: Duration = Duration::from_millis(60);

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, data] = &arguments[..] else { return Err("give a model and its data".into()) };
    let model = Model::compile(&Program::read(model)?, &Data::read(data)?, 1)?;
    let mut stream = Stream::new(1, 0, Purpose::Shared);
    let position: Vec<Lanes> =
        (0..model.dim()).map(|_| Lanes::from_fn(|_| 0.4 * stream.uniform() - 0.2)).collect();
    let (mut evaluator, mut gradient) = (model.evaluator(SimdLevel::detect()), position.clone());
    let mut time = |count: u32| {
        let start = Instant::now();
        for _ in 0..count {
            evaluator
                .gradient(&position, Mask::ALL, &mut gradient)
                .map_err(|fault| fault.message)?;
        }
        Ok::<_, String>(start.elapsed())
    };
    let mut count = 1;
    while time(count)? < BATCH {
        count *= 2;
    }
    let (start, mut least) = (Instant::now(), Duration::MAX);
    while start.elapsed() < TOTAL {
        least = least.min(time(count)?);
    }
    writeln!(stdout(), "{:e}", least.as_secs_f64() / f64::from(count) / LANES as f64)?;
    Ok(())
}
