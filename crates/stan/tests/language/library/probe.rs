//! Runs Stan expressions on a pool of arguments, for the tests of the matrix functions.

use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::LaneTarget;
use mcmc_stan::{Data, Model, Program};

/// The program around an expression, with its helpers and arguments.
pub const PROGRAM: &str = include_str!("../../../../model/tests/fixtures/matrices.stan");

/// Expressions with the value and the slope that Stan gives.
pub const MATRICES: &str = include_str!("../../../../model/tests/fixtures/matrices.txt");

/// The same two for complex numbers, with NumPy's values.
pub const COMPLEX_PROGRAM: &str = include_str!("../../../../model/tests/fixtures/complex.stan");
pub const COMPLEX: &str = include_str!("../../../../model/tests/fixtures/complex.txt");

/// The step of the finite differences.
const STEP: f64 = 1e-6;

/// The coordinates at which the fixtures were recorded.
pub fn point(size: usize) -> Vec<f64> {
    (1..=size).map(|i| 0.7 * libm::sin(i as f64)).collect()
}

/// The model, or the message that refuses it.
pub fn compile(source: &str) -> Result<Model, String> {
    let program = Program::parse(source, "test.stan").map_err(|error| error.to_string())?;
    let mut data = Data::new();
    data.set_array("point", &[11], point(11));
    Model::compile(&program, &data, 1).map_err(|error| error.to_string())
}

pub fn around(expression: &str) -> String {
    PROGRAM.replace("EXPRESSION", expression)
}

/// The log density at [`point`], and its slope along a fixed direction.
#[derive(Debug, PartialEq)]
pub struct Measurement {
    pub value: f64,
    pub slope: f64,
    /// The slope again, from neighbouring points in other lanes.
    pub difference: f64,
}

pub fn measure(model: &Model, simd: SimdLevel) -> Measurement {
    let direction = |i: usize| libm::cos(1.7 * i as f64);
    let steps = Lanes([0.0, STEP, -STEP, 0.0, 0.0, 0.0, 0.0, 0.0]);
    let around = |(i, x): (usize, f64)| steps.map(|step| x + step * direction(i));
    let position: Vec<Lanes> = point(model.dim()).into_iter().enumerate().map(around).collect();
    let mut gradient = position.clone();
    let value = model.evaluator(simd).gradient(&position, Mask::first(3), &mut gradient).unwrap();
    Measurement {
        value: value[0],
        slope: gradient.iter().enumerate().map(|(i, x)| x[0] * direction(i)).sum(),
        difference: (value[1] - value[2]) / (2.0 * STEP),
    }
}

/// The last output of a model at [`point`], in eight times `rounds` draws.
pub fn last_output(model: &Model, rounds: usize) -> Vec<Vec<f64>> {
    let sizes: Vec<usize> = model.variables().iter().map(|x| x.shape.iter().product()).collect();
    let position: Vec<Lanes> = point(model.dim()).into_iter().map(Lanes::splat).collect();
    let mut outputs = vec![Lanes::ZERO; sizes.iter().sum()];
    let mut series = vec![Vec::new(); sizes[sizes.len() - 1]];
    let mut streams = Stream::group(1, 0, Purpose::Output);
    let mut evaluator = model.evaluator(SimdLevel::detect());
    for _ in 0..rounds {
        evaluator.outputs(&position, Mask::ALL, &mut streams, &mut outputs).unwrap();
        series.iter_mut().rev().zip(outputs.iter().rev()).for_each(|(all, new)| all.extend(new.0));
    }
    series
}

/// The cases of a fixture, each with its value and its slope.
pub fn cases(fixture: &str) -> impl Iterator<Item = (&str, f64, f64)> {
    fixture.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let fields: Vec<&str> = line.split("; ").collect();
        let case = fields[0].split(" === ").next().unwrap();
        (case, fields[1].parse().unwrap(), fields[2].parse().unwrap())
    })
}

pub fn is_near(found: f64, expected: f64, tolerance: f64) -> bool {
    (found - expected).abs() <= tolerance * expected.abs().max(1.0)
}

impl Measurement {
    /// Whether it agrees with reference figures, and with its own finite difference.
    pub fn matches(&self, value: f64, slope: f64) -> bool {
        let rounding = 1e-13 * value.abs() / STEP;
        is_near(self.value, value, 1e-10)
            && is_near(self.slope, slope, 1e-8)
            && is_near(self.difference, self.slope, 1e-5 + rounding)
    }
}
