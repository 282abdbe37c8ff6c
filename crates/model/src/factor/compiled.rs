//! Expressions of a model, ready to be evaluated at many points.

use mcmc_graph::{Expr, Tape};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::random::{Purpose, Stream};

/// A function from one list of numbers to another.
pub struct Compiled {
    tape: Tape,
    inputs: usize,
    outputs: usize,
}

impl Compiled {
    /// Compiles `outputs`, which are expressions of the current graph's first `inputs` inputs.
    pub fn new(inputs: usize, outputs: &[Expr]) -> Self {
        Compiled { tape: Tape::compile(outputs), inputs, outputs: outputs.len() }
    }

    /// How many numbers it takes.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// How many numbers it gives.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The code, for a caller that has its points in lanes.
    pub fn tape(&self) -> &Tape {
        &self.tape
    }

    /// The outputs at one point. Panics unless it has [`Compiled::inputs`] numbers.
    pub fn at(&self, point: &[f64]) -> Vec<f64> {
        self.at_each([point]).next().expect("there is one point")
    }

    /// [`Compiled::at`] for each of `points`, which are taken a group of lanes at a time.
    pub fn at_each<P: AsRef<[f64]>>(
        &self,
        points: impl IntoIterator<Item = P>,
    ) -> impl Iterator<Item = Vec<f64>> {
        self.drawn_at_each(points, (0, 0))
    }

    /// The same for expressions that draw random numbers, from the streams of this seed and number.
    pub fn drawn_at_each<P: AsRef<[f64]>>(
        &self,
        points: impl IntoIterator<Item = P>,
        (seed, number): (u64, u64),
    ) -> impl Iterator<Item = Vec<f64>> {
        let mut streams = Stream::group(seed, number * LANES as u64, Purpose::Probe);
        let (mut points, mut machine) =
            (points.into_iter(), self.tape.machine(SimdLevel::detect()));
        let mut inputs = vec![Lanes::ZERO; self.inputs];
        let mut outputs = vec![Lanes::ZERO; self.outputs];
        let mut waiting = 0..0;
        std::iter::from_fn(move || {
            if waiting.is_empty() {
                waiting = 0..0;
                for (lane, point) in points.by_ref().take(LANES).enumerate() {
                    let point = point.as_ref();
                    assert_eq!(point.len(), inputs.len(), "a point has the wrong size");
                    inputs.iter_mut().zip(point).for_each(|(input, &x)| input[lane] = x);
                    waiting.end += 1;
                }
                if !waiting.is_empty() {
                    machine.run_drawing(
                        &inputs,
                        &mut outputs,
                        Mask::first(waiting.end),
                        &mut streams,
                    );
                }
            }
            let lane = waiting.next()?;
            Some(outputs.iter().map(|output| output[lane]).collect())
        })
    }
}
